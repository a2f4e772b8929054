"""A sentence a line: words parted by spaces, bare or as `word/TAG`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, filterfalse, islice
from typing import Any

from loglinear.formats.sequences.sentence import Sentence, SentenceRequest
from loglinear.formats.sources import Watched, bad_line, read_lines, split_fields
from loglinear.text.word_cutting import cut_words, word_edges

# The People's Daily corpus brackets a name of several words: [中央/n 电台/n]nt
_BRACKETED = re.compile(r"(?<!\S)\[((?:[^\s\[\]]+/\w++\s++)++[^\s\[\]]+/\w++)\]/?\w*(?!\S)")
_LINES_JUDGED = 20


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
        words = list(filterfalse(str.isspace, cut_words([self.text], *word_edges(labels))[0]))
        if len("".join(labels)) == len(labels):  # None has a tag.
            return " ".join(words)
        tags = (labels[first][2:] for first in accumulate(map(len, words), initial=0))
        return " ".join([f"{word}/{tag}" if tag else word for word, tag in zip(words, tags, strict=False)])


def _lines(request: SentenceRequest, tagged: bool) -> Iterator[tuple[int, str]]:
    """Refuses labelled text whose slashes would pass for characters of words."""
    lines = read_lines(request.path, request.encoding)
    head = list(islice(lines, _LINES_JUDGED if request.labelled and not isinstance(request.path, Watched) else 0))
    counts = [(len(text.split()), text.count("/")) for _, text in head if text.strip()]
    # Each line has one vote, so that a few addresses or dates do not speak for the file.
    votes = sum(items == 1 and slashes > 1 if tagged else 2 * slashes + 1 >= max(items, 2) for items, slashes in counts)
    if sum(slashes for _, slashes in counts) > 2 and 3 * votes > 2 * len(counts):
        problem = "words must be parted by spaces, not slashes"
        hint = "" if tagged else "; for word/TAG, use --format slashed-characters"
        raise bad_line(request.path, next(line for line, text in head if "/" in text), problem + hint)
    return chain(head, lines)


def read_segmented(request: SentenceRequest) -> Iterator[Sentence]:
    for line, text in _lines(request, tagged=False):
        words = text.split()
        if not request.labelled:
            yield _Characters(list("".join(words)), [], text, request.path, line)
        elif words:
            labels = list(chain.from_iterable(map(_character_labels, map(len, words))))
            yield _Characters(list("".join(words)), labels, "".join(words), request.path, line)


def _slashed_lines(request: SentenceRequest, characters: bool) -> Iterator[tuple[int, str, list[str], list[str]]]:
    """Each line's number, its text without tags, its words and, if they were asked for, their tags."""
    split = str.split if characters else split_fields
    known = {label[2:] if characters else label for label in (request.layout.labels if request.layout else ())}
    for line, text in _lines(request, tagged=True):
        items = split(_BRACKETED.sub(r"\1", text) if "]" in text else text)
        parts = [item.rpartition("/") for item in items]
        words, tags = [part[0] for part in parts], [part[2] for part in parts]
        complete = all(words) and all(tags)
        if request.labelled or request.gold:
            if not complete:
                item = next(item for item, part in zip(items, parts, strict=True) if not all(part))
                raise bad_line(request.path, line, f"expected word/TAG, found {item[:40]!r}")
            if items or not request.labelled:
                yield line, "".join(words), words, tags if request.labelled else []
            continue
        # A date or an unspaced sentence may have a slash too. With no tags to go by, a lone item is taken for one.
        tagged = request.gold is None and complete and (not known.isdisjoint(tags) if known else len(items) > 1)
        yield (line, "".join(words), words, []) if tagged else (line, text, split(text), [])


def read_slashed(request: SentenceRequest) -> Iterator[Sentence]:
    for line, _, words, tags in _slashed_lines(request, characters=False):
        yield _Line(words, request.labels_of(tags), " ".join(words), request.path, line)


def read_slashed_characters(request: SentenceRequest) -> Iterator[Sentence]:
    for line, text, words, tags in _slashed_lines(request, characters=True):
        labels = list(chain.from_iterable(map(_character_labels, map(len, words), tags)))
        yield _Characters(list("".join(words)), labels, text, request.path, line)
