"""The `-DOCSTART-` lines with which the CoNLL corpora open each document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.sequences.sentence import Sentence
from loglinear.formats.sources import Piece, paragraph_batches

# Corpora differ in the other columns of the line, and in whether a blank line follows it.
_MARK = re.compile(r"^((?:.*[ \t])?-(?:DOCSTART|docstart)-(?:[ \t].*)?$\n?)", re.MULTILINE)


class DocumentMark(Sentence):
    """The line that opens a document. It has no tokens, and is kept only to be written back."""

    __slots__ = ()

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        """The line with as many new columns as a token gets, since tools such as conlleval need even columns."""
        line, separator = self.text.rstrip("\n"), "\t" if "\t" in self.text else " "
        cells = [line, *map(str, labels), *(str(values[0]) for values in extra.values())]
        return separator.join(cells) + ("\n" if self.text.endswith("\n") else "\n\n")


def has_mark(text: str) -> bool:
    return ("-DOCSTART-" in text or "-docstart-" in text) and _MARK.search(text) is not None


def paragraphs_and_marks(path: FilePath, encoding: str) -> Iterator[Iterable[Piece]]:
    """As `paragraph_batches`, with each mark as a piece of its own. A mark keeps its line end if a token follows."""
    return map(_marks_apart, paragraph_batches(path, encoding))


def _marks_apart(paragraphs: Iterable[Piece]) -> Iterator[Piece]:
    for line, text in paragraphs:
        if not has_mark(text):
            yield line, text
            continue
        for number, part in enumerate(_MARK.split(text)):
            if part:
                yield line, part if number % 2 else part.removesuffix("\n")
            line += part.count("\n")
