"""Reading labelled or raw sequences in any of the formats."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, starmap
from typing import Any

from loglinear.files import FilePath
from loglinear.formats.detection import decide_columns, decide_unlabelled_columns, sequence_format
from loglinear.formats.evidence import Evidence
from loglinear.formats.format_options import check_format_options
from loglinear.formats.sequences.columns import column_batches
from loglinear.formats.sequences.conllu import conllu_parser
from loglinear.formats.sequences.crfsuite_data import crfsuite_parser
from loglinear.formats.sequences.parallel import parallel_batches
from loglinear.formats.sequences.record_sources import frame_batch
from loglinear.formats.sequences.running_text import refusing_misused_slashes, segmented_parser, slashed_parser
from loglinear.formats.sequences.sentence import Aside, Parser, Sentence, SentenceRequest, TokenLayout
from loglinear.formats.sequences.token_lists import token_list_batches
from loglinear.formats.sequences.token_rows import token_row_batches
from loglinear.formats.sources import Piece, line_batches, paragraph_batches, read_lines, reader_named

Batches = Iterator[Iterable[Sentence | None]]


def _paragraphs(parser: Callable[[SentenceRequest], Parser], request: SentenceRequest, trim: str = " \t") -> Batches:
    parse = parser(request)
    return (starmap(parse, batch) for batch in paragraph_batches(request.path, request.encoding, trim))


def _lines(parser: Callable[[SentenceRequest], Parser], request: SentenceRequest, tagged: bool = True) -> Batches:
    batches: Iterable[Iterable[Piece]] = line_batches(request.path, request.encoding)
    if request.labelled and not request.streams:
        batches = [refusing_misused_slashes(read_lines(request.path, request.encoding), request.path, tagged)]
    parse = parser(request)
    return (starmap(parse, batch) for batch in batches)


# Each reader gives what each read of the file completes.
SEQUENCE_FORMATS: dict[str, Callable[[SentenceRequest], Batches]] = {
    "columns": column_batches,
    "conllu": partial(_paragraphs, conllu_parser),
    "token-lists": token_list_batches,
    "token-rows": token_row_batches,
    "parallel": parallel_batches,
    "segmented": partial(_lines, segmented_parser, tagged=False),
    "slashed": partial(_lines, slashed_parser),
    "slashed-characters": partial(_lines, partial(slashed_parser, characters=True)),
    "crfsuite": partial(_paragraphs, crfsuite_parser, trim="\t"),  # A space may end an attribute, as in `char= `.
}


def sentence_batches(format: str, request: SentenceRequest) -> Iterator[list[Sentence]]:
    """The sentences and `Aside`s that each read completes. A batch never waits for more input than it holds."""
    return (list(filter(None, batch)) for batch in SEQUENCE_FORMATS[format](replace(request, streams=True)))


def each_sentence(format: str, request: SentenceRequest) -> Iterator[Sentence]:
    """The sentences of a file, each parsed when it is asked for."""
    found = chain.from_iterable(SEQUENCE_FORMATS[format](request))
    return (each for each in found if each and not isinstance(each, Aside))


def read_sentences(
    path: FilePath | Any,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    labelled: bool = True,
    label: str | int | None = None,
    columns: Sequence[str | int] = (),
    ignore: Sequence[str | int] = (),
    sentence: str | int | None = None,
    header: bool | None = None,
    label_names: Sequence[str] = (),
    n_columns: int | None = None,
    partial: bool = False,
    gold: bool | None = None,
    layout: TokenLayout | None = None,
) -> Iterator[Sentence]:
    """Read sentences lazily from a file, from standard input if `path` is `-`, or from data in memory.

    Each has its `tokens` and `labels`, and a `document`, which is what `documents=` takes. It is an id that the
    sentences after a `-DOCSTART-` or a `# newdoc` share, or None. A `-DOCSTART-` is not itself a sentence.

    A file's layout is decided as `loglinear train` decides it. So token numbers, a header with usual names and quotes
    around every cell are left out, and span tags in the first column are the labels.

    Parameters
    ----------
    path : path, data frame, Hugging Face Dataset, dict of columns or list of dicts
        Data in memory has a sentence a record, in lists of tokens and of labels, or else a token a row.
    format : str, optional
        One of columns, conllu, token-lists, token-rows, parallel, segmented, slashed, slashed-characters and
        crfsuite. By default the file's name and its first records say which.
    label : int or str, optional
        The label's column, by name or by position from 0. The default is the last, UPOS in CoNLL-U, or one with a
        usual name such as `ner_tags`. In CoNLL-U it may also be a key of MISC or FEATS.
    columns, ignore : list of str or int
        The input columns, and those to leave out. By default the columns format gives every column but the label,
        and other formats give the words alone.
    sentence : int or str, optional
        With a token a row, the column that tells sentences apart. It may be empty where a sentence goes on.
    header : bool, optional
        Whether the first line names the columns. By default it does in token-rows, and in columns if it has usual
        names such as `word` and `tag`.
    label_names : list of str
        The names of the integer labels 0, 1, 2 and so on, if the data does not hold them. The label -100 is None.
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
    >>> records = [{"tokens": ["to", "Rome", "."], "ner_tags": [0, 1, -100]}]
    >>> next(read_sentences(records, label_names=["O", "B-LOC"])).labels
    ['O', 'B-LOC', None]
    """
    frame = None if isinstance(path, str | os.PathLike) else frame_batch(path)
    named = {"label": label, "sentence": sentence, "header": header, "gold": gold}
    listed = {"columns": columns, "ignore": ignore, "label_names": label_names, "partial": partial}
    given: dict[str, Any] = {name: each for name, each in named.items() if each is not None}
    given |= {name: each for name, each in listed.items() if each}
    file = Evidence("the data" if frame else path, given | {"encoding": encoding}, False, frame)
    format = format or sequence_format(file)
    reader_named(format, SEQUENCE_FORMATS)
    if frame and format not in ("token-lists", "token-rows"):
        raise ValueError(f"data in memory is read as token-lists or token-rows, not as {format}")
    check_format_options(format, given)
    if format != "columns" or (labelled and not layout):
        options = given | decide_columns(format, file)
    else:
        options = given | ({} if layout else decide_unlabelled_columns(file, n_columns))
    layout = layout or (None if labelled else TokenLayout(n_columns))
    request = SentenceRequest(file.path, encoding, labelled, n_columns=n_columns, layout=layout, frame=frame, **options)
    return each_sentence(format, request)
