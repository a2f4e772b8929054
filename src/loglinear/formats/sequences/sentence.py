"""What every reader of sequences is asked for, and what it yields."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.sources import place_name

BLANK_TOKEN = " "  # what an empty cell is read as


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
    encoding: str = "utf-8"
    labelled: bool = True
    label: str | int | None = None
    columns: Sequence[str | int] = ()
    n_columns: int | None = None
    partial: bool = False
    gold: bool | None = None
    layout: TokenLayout | None = None  # None for training data, from which it is decided
    ignore: Sequence[str | int] = ()
    sentence: str | int | None = None
    header: bool | None = None
    label_names: Sequence[str] = ()
    streams: bool = False  # whether each batch must be answered before more is read
    frame: Any = None  # data in memory, which `path` then only names
    # These are what an earlier file showed, as `Reading` describes them. A reader passes what it finds to `remember`.
    file_width: int | None = None
    heading: Sequence[str] = ()
    quoted: bool = False
    stored_label_names: Sequence[str] = ()
    remember: Callable[[dict[str, Any]], None] = lambda facts: None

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

    `document` is an id that the sentences of one document share, or None if the file marks no documents.
    """

    tokens: list[Any]
    labels: list[Any]
    text: str
    path: FilePath
    line: int | str
    weight: float = 1.0
    document: str | None = None

    @property
    def where(self) -> str:
        """The file and first line, for messages."""
        return place_name(self.path, self.line)

    def annotated(self, labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        """The input with a label, and any extra values, added to each token; ready to be written out."""
        return append_columns(self.text.split("\n"), "\t", labels, *extra.values())

    def remarked(self, remark: str, facts: Mapping[str, Any], labels: Sequence[Any], **extra: Sequence[Any]) -> str:
        """As `annotated`, with something said of the whole sentence: the `facts`, or in plain text the `remark`."""
        return f"# {remark}\n{self.annotated(labels, **extra)}"

    @property
    def fields(self) -> Mapping[str, Any]:
        """The input's ids and other fields, by name."""
        return {}


class Aside(Sentence):
    """Input that is no sentence, such as a header or a comment. It is kept only to be written back."""

    __slots__ = ()

    def written(self, facts: Sequence[str], extra: Sequence[str]) -> str:
        """The text to write among sentences that get the `facts` and the `extra` values of these names."""
        return self.text + "\n\n"


class Header(Aside):
    """The line that names the columns."""

    __slots__ = ()

    def written(self, facts: Sequence[str], extra: Sequence[str]) -> str:
        return ("\t" if "\t" in self.text else " ").join([self.text, "prediction", *extra]) + "\n"


# A format's parser turns a paragraph or a line, with its line number, into a sentence if it holds one.
Parser = Callable[[int, str], Sentence | None]


def append_columns(lines: Sequence[str], separator: str, *columns: Sequence[Any]) -> str:
    rows = zip(lines, *(map(str, column) for column in columns), strict=True)
    return "\n".join(map(separator.join, rows)) + "\n\n"


def tokens_of(columns: list[list[str]]) -> list[Any]:
    """Plain strings for one input column, tuples for several."""
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


@cache
def _column_slices(width: int) -> list[slice]:
    return [slice(i, None, width + 1) for i in range(width)]


def split_grid(text: str, separator: str, width: int) -> list[list[str]] | None:
    """The columns of lines that each have `width` cells, none empty; otherwise None.

    Each line end becomes a cell of its own, so one split does all the work, and the lines are even exactly if
    those cells come at regular steps.
    """
    spread = text.replace("\n", f"{separator}\n{separator}")
    cells, breaks, step = spread.split(separator), (len(spread) - len(text)) // 2, width + 1
    if len(cells) != breaks * step + width or cells[width::step].count("\n") != breaks or not all(cells):
        return None
    return list(map(cells.__getitem__, _column_slices(width)))
