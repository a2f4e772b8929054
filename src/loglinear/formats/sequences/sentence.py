"""What every reader of sequences is asked for, and what it yields."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.sources import place_name


@dataclass(frozen=True)
class TokenLayout:
    """What a trained tagger expects, so that each sentence of a later file can be read without the others."""

    width: int | None = None  # the input columns of a token
    spaced: bool = False  # whether training had spaces inside its cells, so that TABs alone parted them
    labels: Collection[str] = ()


@dataclass(frozen=True)
class SentenceRequest:
    """The arguments of `read_sentences`."""

    path: FilePath
    encoding: str
    labelled: bool
    label: str | int | None
    columns: Sequence[str]
    n_columns: int | None
    partial: bool
    gold: bool | None
    layout: TokenLayout | None  # None for training data, from which it is decided

    def labels_of(self, cells: list[str], choices: bool = True) -> list[Any]:
        """The labels as they were asked for. Without `choices`, a `|` is part of a label."""
        if not self.labelled or not self.partial:
            return cells if self.labelled else []
        return [
            None if cell == "?" else set(cell.split("|")) if choices and "|" in cell.strip("|") else cell
            for cell in cells
        ]


@dataclass(slots=True)
class Sentence:
    """One sequence. `labels` is empty unless they were asked for; `text` is the input it was read from.

    `document` is the file and line of the `-DOCSTART-` or `# newdoc` that opened its document, or None if none did.
    """

    tokens: list[Any]
    labels: list[Any]
    text: str
    path: FilePath
    line: int
    weight: float = 1.0
    document: str | None = None

    @property
    def where(self) -> str:
        """The file and first line, for messages."""
        return place_name(self.path, self.line)

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        """The input with a label, and any extra values, added to each token; ready to be written out."""
        return append_columns(self.text.split("\n"), "\t", labels, *extra.values())


# A format's parser turns a paragraph or a line, with its line number, into a sentence if it holds one.
Parser = Callable[[int, str], Sentence | None]


def append_columns(lines: Sequence[str], separator: str, *columns: Sequence[Any]) -> str:
    rows = zip(lines, *(map(str, column) for column in columns), strict=True)
    return "\n".join(map(separator.join, rows)) + "\n\n"


def tokens_of(columns: list[list[str]]) -> list[Any]:
    """Plain strings for one input column, tuples for several."""
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def split_grid(text: str, separator: str, width: int) -> list[list[str]] | None:
    """The columns of lines that each have `width` cells, none empty; otherwise None.

    Each line end becomes a cell of its own, so one split does all the work, and the lines are even exactly if
    those cells come at regular steps.
    """
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    breaks, step = text.count("\n"), width + 1
    if len(cells) != breaks * step + width or cells[width::step].count("\n") != breaks or not all(cells):
        return None
    return [cells[i::step] for i in range(width)]
