"""Reading labelled or raw sequences in any of the formats."""

from collections.abc import Iterator, Sequence

from loglinear.files import FilePath
from loglinear.formats.columns import read_columns
from loglinear.formats.conllu import read_conllu
from loglinear.formats.crfsuite_data import read_crfsuite
from loglinear.formats.running_text import read_segmented, read_slashed, read_slashed_characters
from loglinear.formats.sentence import Sentence, SentenceRequest
from loglinear.formats.text import reader_named, suffix_of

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


def _with_partial_labels(sentence: Sentence) -> Sentence:
    sentence.labels = [
        None if label == "?" else set(label.split("|")) if "|" in label.strip("|") else label
        for label in sentence.labels
    ]
    return sentence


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
) -> Iterator[Sentence]:
    """Read sentences lazily from a file, or from standard input if `path` is `-`.

    `label` is the label's column: a position from 0 (default: the last), or a CoNLL-U name (default: UPOS).
    `columns` names CoNLL-U's input columns (default: FORM). `n_columns` is how many input columns a model
    takes, so that with `labelled=False` a gold column is told apart and left out. `partial` reads `?` as
    None and `A|B` as a set.

    >>> path = getfixture("tmp_path") / "train.txt"
    >>> _ = path.write_text("2 B-QTY\\neggs B-NAME\\n")
    >>> [(sentence.tokens, sentence.labels) for sentence in read_sentences(path)]
    [(['2', 'eggs'], ['B-QTY', 'B-NAME'])]
    """
    format = format or sequence_format(path)
    reader = reader_named(format, SEQUENCE_FORMATS)
    if columns and format != "conllu":
        raise ValueError(f"only CoNLL-U has named input columns, not the {format} format")
    if label is not None and format not in ("columns", "conllu"):
        raise ValueError(f"the {format} format has no label column to choose")
    sentences = reader(SentenceRequest(path, encoding, labelled, label, columns, n_columns))
    return map(_with_partial_labels, sentences) if partial else sentences
