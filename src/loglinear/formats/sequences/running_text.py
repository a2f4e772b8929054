"""A sentence a line: words parted by spaces, bare or as `word/TAG`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, filterfalse, islice
from typing import Any

from loglinear.errors import Setting
from loglinear.files import FilePath
from loglinear.formats.sequences.sentence import Parser, Sentence, SentenceRequest
from loglinear.formats.sources import Piece, bad_line, split_fields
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


def refusing_misused_slashes(lines: Iterator[Piece], path: FilePath, tagged: bool) -> Iterator[Piece]:
    """The lines of labelled text, unless the first few have slashes that would pass for characters of words."""
    head = list(islice(lines, _LINES_JUDGED))
    counts = [(len(text.split()), text.count("/")) for _, text in head if text.strip()]
    # Each line has one vote, so that a few addresses or dates do not speak for the file.
    votes = sum(items == 1 and slashes > 1 if tagged else 2 * slashes + 1 >= max(items, 2) for items, slashes in counts)
    if sum(slashes for _, slashes in counts) > 2 and 3 * votes > 2 * len(counts):
        problem = "words must be parted by spaces, not slashes"
        hint = () if tagged else ("; for word/TAG, use ", Setting("format", "slashed-characters"))
        raise bad_line(path, next(line for line, text in head if "/" in text), problem, *hint)
    yield from chain(head, lines)


def segmented_parser(request: SentenceRequest) -> Parser:
    def parse(line: int, text: str) -> Sentence | None:
        words = text.split()
        if not request.labelled:
            return _Characters(list("".join(words)), [], text, request.path, line)
        labels = list(chain.from_iterable(map(_character_labels, map(len, words))))
        return _Characters(list("".join(words)), labels, "".join(words), request.path, line) if words else None

    return parse


def slashed_parser(request: SentenceRequest, characters: bool = False) -> Parser:
    """The parser of `word/TAG` lines, whose tokens are words or, with `characters`, the characters of words."""
    split = str.split if characters else split_fields
    known = {label[2:] if characters else label for label in (request.layout.labels if request.layout else ())}

    def parse(line: int, text: str) -> Sentence | None:
        items = split(_BRACKETED.sub(r"\1", text) if "]" in text else text)
        if request.labelled and not items:
            return None
        parts = [item.rpartition("/") for item in items]
        words, tags = [part[0] for part in parts], [part[2] for part in parts]
        complete, must_have_tags = all(words) and all(tags), request.labelled or request.gold
        if must_have_tags and not complete:
            item = next(item for item, part in zip(items, parts, strict=True) if not all(part))
            raise bad_line(request.path, line, f"expected word/TAG, found {item[:40]!r}")
        # A date or an unspaced sentence may have a slash too. With no tags to go by, a lone item is taken for one.
        has_tags = must_have_tags or (
            request.gold is None and complete and (not known.isdisjoint(tags) if known else len(items) > 1)
        )
        text, words = ("".join(words), words) if has_tags else (text, split(text))
        if not characters:
            return _Line(words, request.labels_of(tags), " ".join(words), request.path, line)
        labels = list(chain.from_iterable(map(_character_labels, map(len, words), tags))) if request.labelled else []
        return _Characters(list("".join(words)), labels, text, request.path, line)

    return parse
