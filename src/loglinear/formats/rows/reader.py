"""Reading rows to classify in any of the formats."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.format_options import check_format_options
from loglinear.formats.json_records import JSON_SUFFIXES, is_one_document
from loglinear.formats.rows.documents import read_fasttext, read_folders, read_labelled_lines
from loglinear.formats.rows.events import read_events
from loglinear.formats.rows.examples import ExampleRequest, Examples, RowLayout
from loglinear.formats.rows.json_lines import read_json_lines
from loglinear.formats.rows.table_files import TABLE_FORMATS, TABLE_SUFFIXES
from loglinear.formats.rows.tables import read_table, table_example_batches
from loglinear.formats.sources import TextBlock, read_blocks, reader_named, source_name, suffix_of


def _read_libsvm(request: ExampleRequest) -> Examples:
    from loglinear.formats.rows.libsvm import read_libsvm  # No other reader needs Numba, which is slow to import.

    return read_libsvm(request)


EXAMPLE_FORMATS: dict[str, Callable[[ExampleRequest], Examples]] = {
    **{format: partial(read_table, format) for format in TABLE_FORMATS},
    "jsonl": read_json_lines,
    "libsvm": _read_libsvm,
    "text": read_labelled_lines,
    "fasttext": read_fasttext,
    "folders": read_folders,
    "events": read_events,
}
_BY_SUFFIX = {
    **TABLE_SUFFIXES,
    **dict.fromkeys(JSON_SUFFIXES, "jsonl"),
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".events": "events",
}


def example_format(path: FilePath) -> str | None:
    """The format that a file's name suggests, if any."""
    return "folders" if Path(path).is_dir() else _BY_SUFFIX.get(suffix_of(path))


def unknown_format(path: FilePath) -> InputError:
    """The error for a file of rows whose name suggests no format."""
    choices = ", ".join(EXAMPLE_FORMATS)
    return InputError(f"name the format of {source_name(path)} with ", Setting("format"), f": {choices}")


def example_batches(format: str, request: ExampleRequest) -> Iterator[Examples]:
    """A trained model's input in batches, each as soon as it has arrived, where the format allows that."""
    if format in TABLE_FORMATS:
        yield from table_example_batches(format, request)
        return
    read = EXAMPLE_FORMATS[format]
    # JSON lines can be read in pieces only if the model knows its columns, since a record may leave some out.
    if format == "folders" or (format == "jsonl" and not request.columns):
        yield read(request)
        return
    blocks = read_blocks(request.path, request.encoding)
    for line, text in blocks:
        if format == "jsonl" and is_one_document(text):
            text = "".join(chain([text], (rest for _, rest in blocks)))
        if format in ("text", "fasttext") or text.strip():
            yield read(replace(request, path=TextBlock(request.path, line, text)))


def read_examples(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    labelled: bool = True,
    label: str | None = None,
    text: str | None = None,
    weight: str | None = None,
    ignore: Collection[str] = (),
    header: bool = True,
    counts: bool = False,
    columns: Sequence[str] = (),
    classes: Collection[Any] = (),
    n_features: int | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    gold: bool | None = None,
    layout: RowLayout | None = None,
) -> Examples:
    """Read rows to classify from a file, a folder, or standard input if `path` is `-`.

    Parameters
    ----------
    format : str, optional
        One of csv, parquet, xlsx, jsonl, libsvm, text, fasttext, folders and events. By default the file's name says
        which. The exports of doccano, Label Studio and Prodigy are jsonl or csv.
    labelled : bool
        If False, gold labels may be there or not, and are left out.
    label, text, weight, ignore : optional
        The names of columns of a table or JSON lines. With `header=False` the names are "0", "1" and so on.
    counts : bool
        Whether events start with a count.
    decimal, thousands : str, optional
        The marks in a CSV file's numbers.
    gold : bool, optional
        Whether lines of text or events have labels. By default a line has one if it starts with one of the `classes`.
    columns, layout, classes, n_features : optional
        To read input for a trained model, pass the training data's `label`, `columns` and `layout`, and the model's
        `classes` and `n_features`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("train.csv").write_text("code,size,sold\\n007,1.5,yes\\n")
    >>> examples = read_examples("train.csv")
    >>> examples.rows, examples.labels
    ({'code': ['007'], 'size': ['1.5']}, ['yes'])
    """
    format = format or example_format(path)
    if format is None:
        raise unknown_format(path)
    reader = reader_named(format, EXAMPLE_FORMATS)
    named = {"label": label, "text": text, "weight": weight, "decimal": decimal, "thousands": thousands, "gold": gold}
    switches = {"ignore": ignore, "header": not header, "counts": counts}
    check_format_options(format, [name for name, value in named.items() if value is not None])
    check_format_options(format, [name for name, value in switches.items() if value])
    layout = layout or (None if labelled else RowLayout())
    options = label, text, weight, ignore, header, counts, columns, classes, n_features, decimal, thousands, gold
    return reader(ExampleRequest(path, encoding, labelled, *options, layout))
