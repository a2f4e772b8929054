"""The `Reading` of a file: what `formats.detection` decides, with the user's options and what a model saved."""

from dataclasses import replace

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.detection import decide_columns, decide_format, later_format
from loglinear.formats.evidence import Evidence
from loglinear.formats.format_options import FORMAT_OPTIONS, check_format_options
from loglinear.formats.reading import TASKS, Reading
from loglinear.formats.rows.examples import RowLayout
from loglinear.formats.rows.label_types import type_of_labels
from loglinear.formats.rows.number_formats import TEXT
from loglinear.formats.rows.table_files import TABLE_FORMATS
from loglinear.formats.sequences.sentence import TokenLayout
from loglinear.formats.sources import reader_named, suffix_of
from loglinear.models.base import FittedModel, Model
from loglinear.tasks import model_inputs
from loglinear.tasks.options import ReadingOptions, TrainOptions

_ALIASES = {"brat": "spans", "tsv": "csv", "conll": "columns"}
_COLUMN_OPTIONS = ("text", "weight", "ignore", "header", "counts")


def reading_for_training(
    path: FilePath, options: ReadingOptions, training: TrainOptions = TrainOptions(), classifier: bool | None = None
) -> Reading:
    """How to read a training file. `classifier` says whether the model is one, if that has been chosen."""
    hints = {name: value for name, value in training.given().items() if name in ("template", "model")}
    file = Evidence(path, options.given() | hints, classifier)
    format = _ALIASES.get(options.format or "", options.format) or decide_format(file)
    reading = _with_options(Reading(format, named=bool(options.format), suffix=suffix_of(path)), options)
    return replace(reading, given=tuple(file.given), **decide_columns(format, file))


def reading_for_model(model: FittedModel, path: FilePath, options: ReadingOptions) -> Reading:
    """How to read a file for a model: as its training data was read, unless the options or the file's name differ."""
    linear = model.linear_model
    reading = Reading.from_state(model.record.reading or {"format": model_inputs.natural_format(model)})
    task = reading.task
    file = Evidence(path, options.given(), task == "classify")
    takes_documents = task == "classify" and model_inputs.row_kind(linear) == "text"
    format = options.format or later_format(file, reading, takes_documents)
    format = _ALIASES.get(format, format)
    if format != reading.format and {format, reading.format} <= set(TABLE_FORMATS):  # The columns are the same.
        reading = replace(reading, format=format, decimal=None, thousands=None)
    if format != reading.format:
        trained, reading = reading, Reading(format, width=reading.width if task == "classify" else None)
        reading.label_names, reading.stored_label_names = trained.label_names, trained.stored_label_names
        if reading.task != task:
            raise ValueError(f"the model is one to {task}, and the {format} format holds data to {reading.task}")
    if format == "libsvm":
        reading.width = linear.features.column_count
    # Release 0.2.0 saved some options that the format ignored.
    unused = {name: getattr(Reading(format), name) for name in _COLUMN_OPTIONS if name not in FORMAT_OPTIONS[format]}
    reading = _with_options(replace(reading, **unused), options)
    if format == "conllu" and options.label:
        reading = replace(reading, **decide_columns(format, file))
    if task == "tag":
        width = reading.width or model_inputs.token_width(linear)[0]
        return replace(reading, tokens=TokenLayout(width, reading.spaced, set(map(str, model.labels))))
    if task == "classify":
        return replace(reading, rows=_row_layout(reading, linear), label_type=type_of_labels(model.labels))
    return reading


def _with_options(reading: Reading, options: ReadingOptions) -> Reading:
    """The reading with the user's options in place of its own, once they are known to suit its format."""
    given = options.given()
    reader_named(reading.format, TASKS)
    check_format_options(reading.format, given)
    if options.pins:
        options.refuse(["gold"], "does not apply with ", Setting("pins"), ", which needs a label for every token")
    if "decimal" in given or "thousands" in given:
        reading = replace(reading, decimal=None, thousands=None)
    changes = {"partial" if name == "pins" else name: value for name, value in given.items() if name != "format"}
    return replace(reading, given=tuple(given), **changes)


def _row_layout(reading: Reading, model: Model) -> RowLayout:
    kind, columns = model_inputs.row_kind(model), model_inputs.table_columns(model)
    if kind == "table" and "text" in reading.given:
        raise InputError(Setting("text"), " does not apply to this model, which reads a table and not documents")
    decimals = {name: TEXT for name, has_numbers in columns.items() if not has_numbers} | reading.decimals
    # A model that was fitted to an array reads its columns by position, whatever a file calls them.
    inputs = [] if all(map(str.isdigit, columns)) else list(columns)
    shared = model_inputs.labels_that_are_features(model) if reading.format == "events" else []
    return RowLayout(kind, reading.delimiter, decimals, inputs, shared)
