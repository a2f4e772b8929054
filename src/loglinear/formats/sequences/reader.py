"""Reading labelled or raw sequences in any of the formats."""

from collections.abc import Iterator, Sequence

from loglinear.files import FilePath
from loglinear.formats.format_options import check_format_options
from loglinear.formats.sequences.columns import read_columns
from loglinear.formats.sequences.conllu import read_conllu
from loglinear.formats.sequences.crfsuite_data import read_crfsuite
from loglinear.formats.sequences.running_text import read_segmented, read_slashed, read_slashed_characters
from loglinear.formats.sequences.sentence import Sentence, SentenceRequest, TokenLayout
from loglinear.formats.sources import reader_named, suffix_of

SEQUENCE_FORMATS = {
    "columns": read_columns,
    "conllu": read_conllu,
    "segmented": read_segmented,
    "slashed": read_slashed,
    "slashed-characters": read_slashed_characters,
    "crfsuite": read_crfsuite,
}


def sequence_format(path: FilePath) -> str:
    """The format that a file's name suggests."""
    return "conllu" if suffix_of(path) == ".conllu" else "columns"


def read_sentences(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    labelled: bool = True,
    label: str | int | None = None,
    columns: Sequence[str] = (),
    n_columns: int | None = None,
    partial: bool = False,
    gold: bool | None = None,
    layout: TokenLayout | None = None,
) -> Iterator[Sentence]:
    """Read sentences lazily from a file, or from standard input if `path` is `-`.

    `label` is the label's column: a position from 0 (default: the last), or a CoNLL-U name (default: UPOS).
    `columns` names CoNLL-U's input columns (default: FORM). `n_columns` is how many input columns a model
    takes, so that with `labelled=False` a gold column is told apart and left out. `partial` reads `?` as
    None and `A|B` as a set. In CoNLL-U it also reads `_` as None, except in FEATS and MISC, whose `_` and `|` are
    part of the label. With `labelled=False`, `gold` says whether slashed lines have tags; by default a line has
    them if it looks so, or if it has a tag among the labels of `layout`, which is what a trained model expects.

    >>> path = getfixture("tmp_path") / "train.txt"
    >>> _ = path.write_text("2 B-QTY\\neggs B-NAME\\n")
    >>> [(sentence.tokens, sentence.labels) for sentence in read_sentences(path)]
    [(['2', 'eggs'], ['B-QTY', 'B-NAME'])]
    """
    format = format or sequence_format(path)
    reader = reader_named(format, SEQUENCE_FORMATS)
    given = {"columns": columns, "label": label is not None, "partial": partial, "gold": gold is not None}
    check_format_options(format, [name for name, value in given.items() if value])
    layout = layout or (None if labelled else TokenLayout(n_columns))
    return reader(SentenceRequest(path, encoding, labelled, label, columns, n_columns, partial, gold, layout))
