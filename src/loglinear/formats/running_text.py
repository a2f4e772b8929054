"""A sentence a line: words parted by spaces, bare or as `word/TAG`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from loglinear.chain.words import cut_words, word_edges
from loglinear.formats.sentence import Sentence, SentenceRequest
from loglinear.formats.text import bad_line, read_lines, split_fields


@lru_cache(maxsize=4096)
def _character_labels(length: int, tag: str = "") -> tuple[str, ...]:
    positions = "S" if length == 1 else "B" + "M" * (length - 2) + "E"
    return tuple(f"{position}-{tag}" if tag else position for position in positions)


class _Line(Sentence):
    __slots__ = ()

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        if extra:
            raise ValueError(f"running text has no place for {', '.join(extra)}; use the columns format")
        return self._joined(labels) + "\n"

    def _joined(self, labels: Sequence[Any]) -> str:
        return " ".join([f"{word}/{label}" for word, label in zip(self.tokens, labels, strict=True)])


class _Characters(_Line):
    __slots__ = ()

    def _joined(self, labels: Sequence[Any]) -> str:
        words, first = [], 0
        for word in cut_words([self.text], *word_edges(labels))[0]:
            if not word.isspace():
                tag = labels[first][2:]
                words.append(f"{word}/{tag}" if tag else word)
                first += len(word)
        return " ".join(words)


def read_segmented(request: SentenceRequest) -> Iterator[Sentence]:
    for line, text in read_lines(request.path, request.encoding):
        words = text.split()
        if not request.labelled:
            yield _Characters(list("".join(words)), [], text, request.path, line)
        elif words:
            labels = list(chain.from_iterable(map(_character_labels, map(len, words))))
            yield _Characters(list("".join(words)), labels, "".join(words), request.path, line)


def _slashed_lines(request: SentenceRequest, characters: bool) -> Iterator[tuple[int, str, list[str], list[str]]]:
    """Each line's number, its text without tags, its words and, if they were asked for, their tags."""
    tagged = False
    for line, text in read_lines(request.path, request.encoding):
        items = text.split() if characters else split_fields(text)
        parts = [item.rpartition("/") for item in items]
        words, tags = [part[0] for part in parts], [part[2] for part in parts]
        complete = all(words) and all(tags)
        if request.labelled:
            if not complete:
                item = next(item for item, part in zip(items, parts, strict=True) if not all(part))
                raise bad_line(request.path, line, f"expected word/TAG, found {item[:40]!r}")
            if items:
                yield line, "".join(words), words, tags
            continue
        # One item with a slash, such as a date or an unspaced sentence,
        # is raw text unless tagged lines precede it.
        if items:
            tagged = complete and (tagged or len(items) > 1)
        yield (line, "".join(words), words, []) if tagged else (line, text, items, [])


def read_slashed(request: SentenceRequest) -> Iterator[Sentence]:
    for line, _, words, tags in _slashed_lines(request, characters=False):
        yield _Line(words, tags, " ".join(words), request.path, line)


def read_slashed_characters(request: SentenceRequest) -> Iterator[Sentence]:
    for line, text, words, tags in _slashed_lines(request, characters=True):
        labels = list(chain.from_iterable(map(_character_labels, map(len, words), tags)))
        yield _Characters(list("".join(words)), labels, text, request.path, line)
