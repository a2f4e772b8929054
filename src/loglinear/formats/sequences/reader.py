"""Reading labelled or raw sequences in any of the formats."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, starmap
from typing import NamedTuple

from loglinear.files import FilePath
from loglinear.formats.format_options import check_format_options
from loglinear.formats.sequences.columns import columns_parser
from loglinear.formats.sequences.conllu import conllu_parser
from loglinear.formats.sequences.crfsuite_data import crfsuite_parser
from loglinear.formats.sequences.document_marks import DocumentMark, paragraphs_and_marks
from loglinear.formats.sequences.running_text import refusing_misused_slashes, segmented_parser, slashed_parser
from loglinear.formats.sequences.sentence import Parser, Sentence, SentenceRequest, TokenLayout
from loglinear.formats.sources import Piece, line_batches, paragraph_batches, reader_named, suffix_of


class _SequenceFormat(NamedTuple):
    pieces: Callable[[FilePath, str], Iterator[Iterable[Piece]]]  # cuts a file into the text of each sentence
    parser: Callable[[SentenceRequest], Parser]


SEQUENCE_FORMATS = {
    "columns": _SequenceFormat(paragraphs_and_marks, columns_parser),
    "conllu": _SequenceFormat(paragraph_batches, conllu_parser),
    "segmented": _SequenceFormat(line_batches, segmented_parser),
    "slashed": _SequenceFormat(line_batches, slashed_parser),
    "slashed-characters": _SequenceFormat(line_batches, partial(slashed_parser, characters=True)),
    # A space may end a line's last attribute, as in `char= `.
    "crfsuite": _SequenceFormat(partial(paragraph_batches, trim="\t"), crfsuite_parser),
}


def sentence_batches(format: str, request: SentenceRequest) -> Iterator[list[Sentence]]:
    """The sentences and document marks that each read completes. A batch never waits for more input than it holds."""
    pieces, parser = SEQUENCE_FORMATS[format]
    parse = parser(request)
    return (list(filter(None, starmap(parse, batch))) for batch in pieces(request.path, request.encoding))


def each_sentence(format: str, request: SentenceRequest) -> Iterator[Sentence]:
    """The sentences of a file, each parsed when it is asked for."""
    pieces, parser = SEQUENCE_FORMATS[format]
    texts: Iterator[Piece] = chain.from_iterable(pieces(request.path, request.encoding))
    if request.labelled and pieces is line_batches:
        texts = refusing_misused_slashes(texts, request.path, tagged=format != "segmented")
    return (each for each in starmap(parser(request), texts) if each and type(each) is not DocumentMark)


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

    Each has its `tokens` and `labels`, and a `document`, which is what `documents=` takes. It is an id that the
    sentences after a `-DOCSTART-` or a `# newdoc` share, or None. A `-DOCSTART-` is not itself a sentence.

    Parameters
    ----------
    format : str, optional
        One of columns, conllu, segmented, slashed, slashed-characters and crfsuite. By default the file's name says.
    label : int or str, optional
        The label's column: a position from 0 (default: the last), or a CoNLL-U name (default: UPOS).
    columns : list of str
        CoNLL-U's input columns (default: FORM).
    n_columns : int, optional
        How many input columns a model takes, so that with `labelled=False` a gold column is told apart and left out.
    partial : bool
        Read the label `?` as None and `A|B` as a set. In CoNLL-U, also read `_` as None, except in FEATS and MISC,
        whose `_` and `|` are part of the label.
    gold : bool, optional
        With `labelled=False`, whether slashed lines have tags. By default a line has them if it looks so, or if one
        of its tags is among the labels of `layout`.
    layout : TokenLayout, optional
        What a trained model expects.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("train.txt").write_text("2 B-QTY\\neggs B-NAME\\n")
    >>> [(sentence.tokens, sentence.labels) for sentence in read_sentences("train.txt")]
    [(['2', 'eggs'], ['B-QTY', 'B-NAME'])]
    """
    format = format or sequence_format(path)
    reader_named(format, SEQUENCE_FORMATS)
    given = {"columns": columns, "label": label is not None, "partial": partial, "gold": gold is not None}
    check_format_options(format, [name for name, value in given.items() if value])
    layout = layout or (None if labelled else TokenLayout(n_columns))
    return each_sentence(
        format, SentenceRequest(path, encoding, labelled, label, columns, n_columns, partial, gold, layout)
    )
