"""The `-DOCSTART-` lines with which the CoNLL corpora open each document."""

import re
from collections.abc import Iterable, Iterator, Sequence

from loglinear.files import FilePath
from loglinear.formats.sequences.sentence import Aside
from loglinear.formats.sources import Piece, paragraph_batches

MARK_WORD = re.compile(r"[-<]{0,2}DOCSTART[->]{0,2}|[-<]{1,2}[Dd]oc[Ss]tart[->]{0,2}")
# Corpora differ in the other columns of the line, and in whether a blank line follows it.
_MARK = re.compile(rf'^((?!# )(?:.*[ \t])?"?(?:{MARK_WORD.pattern})"?(?:[ \t].*)?$\n?)', re.MULTILINE)
NEW_DOCUMENT = re.compile(r"^#\s*(?:newdoc|begin document)\b", re.MULTILINE)


class MarkText(str):
    """The text of a line that has been found to be a mark."""

    __slots__ = ()


class DocumentMark(Aside):
    """The line that opens a document. It has no tokens, and is kept only to be written back."""

    __slots__ = ()

    def written(self, facts: Sequence[str], extra: Sequence[str]) -> str:
        """The line with as many new columns as a token gets, since tools such as conlleval need even columns."""
        line, separator = self.text.rstrip("\n"), "\t" if "\t" in self.text else " "
        cells = [line, "O", *["1.000000"] * len(extra)]
        return separator.join(cells) + ("\n" if self.text.endswith("\n") else "\n\n")


def has_mark(text: str) -> bool:
    return ("DOCSTART" in text or "ocstart" in text or "ocStart" in text) and _MARK.search(text) is not None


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
                yield line, MarkText(part) if number % 2 else part.removesuffix("\n")
            line += part.count("\n")
