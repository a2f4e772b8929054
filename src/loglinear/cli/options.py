"""The arguments and options that several commands share."""

from typing import Annotated

from typer import Argument

from loglinear.cli.flags import Flag, comma_separated, pairs


def _lexicons(values: list[str]) -> dict[str, str]:
    return dict(pairs(values, "--lexicon", "=", "NAME=FILE"))


def _label_pairs(values: list[str]) -> list[tuple[str, str]]:
    return pairs(values, "--forbid", None, "two labels with a space between them")


def _threshold(values: list[str]) -> float | str:
    try:
        return values[-1] if values[-1] in ("auto", "none") else float(values[-1])
    except ValueError:
        raise ValueError(f"--threshold takes a probability, auto or none, not {values[-1]!r}") from None


ModelFile = Annotated[
    str, Argument(metavar="MODEL", help="A model of ours, or of CRFsuite, CRF++, Wapiti or LIBLINEAR.")
]
_FORMATS = (
    "To tag: columns, conllu, token-lists, token-rows, parallel, segmented, slashed, slashed-characters, crfsuite. "
    "To extract: spans. "
    "To classify: csv, parquet, xlsx, jsonl, libsvm, text, fasttext, folders, events. "
    "The file's name or the model suggests one."
)
READING = (
    Flag("format", "NAME", _FORMATS),
    Flag("encoding", "NAME", "The input's encoding. Output is always UTF-8."),
    Flag("label", "COLUMN", "The label's name, or position from 0. CoNLL-U: a field, or a key of MISC or FEATS."),
    Flag("label_names", "NAMES", "Tagging: the names of the integer labels 0, 1, 2...", parse=comma_separated),
    Flag("columns", "COLUMNS", "Tagging: the input columns, with the word's first.", parse=comma_separated),
    Flag("sentence", "COLUMN", "A token a row: the column that tells sentences apart."),
    Flag("text", "COLUMN", "Read this column as a document, and no other. Spans: the key of the text."),
    Flag("ignore", "COLUMNS", "Columns that are not input.", parse=comma_separated),
    Flag("header", None, "Without a header, columns are named 0, 1, 2..."),
    Flag("counts", None, "Events start with a count."),
    Flag("decimal", "MARK", "CSV: the decimal mark, a point or a comma."),
    Flag("thousands", "MARK", "CSV: the mark between groups of three digits."),
    Flag("offsets", "UNIT", "Spans: offsets count characters, utf-16 or graphemes."),
)
FORCE = Flag("force", None, "Train even if the data seems to have been misread.")
WEIGHT = Flag("weight", "COLUMN", "The column of each row's weight.")
TEMPLATES = (
    Flag("template", "FILE", "A CRF++ template, or Wapiti's patterns."),
    Flag("features", "NAME", "A ready-made set: words or characters."),
)
DOCUMENTS = Flag("documents", None, "See a word elsewhere in its marked document. Default: with no --template.")
LEXICONS = Flag("lexicons", "NAME=FILE", "A word list, an entry a line.", ("--lexicon",), _lexicons)
PENALTIES = (
    Flag("c1", "X", "The L1 penalty. Default: 0."),
    Flag("c2", "X", "The L2 penalty. Default: what suits the features, or 1."),
)
DECODING = (
    Flag("scheme", "NAME", "Keep predictions well formed: auto, iob1, iob2, iobes, bmes or none."),
    Flag("forbidden", "'A B'", "Never predict the label B after A.", ("--forbid",), _label_pairs),
    Flag("beam", "N", "MEMM, HMM: keep the N best states at each token."),
    Flag("threshold", "P", "Predict the spans this probable. Or none; with --tune, auto.", parse=_threshold),
)
JOBS = Flag("n_jobs", "N", "The number of threads. Default: one for each core.", ("--jobs",))
SEED = Flag("random_state", "N", "The seed of whatever is random.", ("--seed",))
