"""What a model's features show of the input that it takes, for a model that has no record of a training file."""

from typing import TYPE_CHECKING, cast

from loglinear.features.matrix import Matrix
from loglinear.features.table.cells import number_of
from loglinear.features.union import parts_of
from loglinear.kernels.strings import Strings
from loglinear.models.base import FittedModel, Model

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.taggers.tagger import Tagger

_ROW_KINDS = {"table": "table", "matrix": "table", "items": "features", "functions": "features", "custom": "features"}


def natural_format(fitted: FittedModel) -> str:
    """The format to assume for a model that Python or another tool made."""
    if fitted.kind == "extractor":
        return "spans"
    model = fitted.linear_model
    first = parts_of(model.features)[0]
    if model.kind != "classifier":
        if ready_made_name(model) == "characters" and "" in cast("Tagger", model).span_rules.types:
            return "segmented"
        return "crfsuite" if first.kind == "items" else "columns"
    if isinstance(first, Matrix):
        return "csv" if first.columns else "libsvm"
    return {"table": "csv", "text": "text", "features": "events"}[row_kind(model)]


def ready_made_name(model: Model) -> str | None:
    """The name of the ready-made set that is among a tagger's features, if one is."""
    from loglinear.features.template.ready_made import SETS
    from loglinear.features.template.template import Template

    texts = [part.text for part in parts_of(model.features) if isinstance(part, Template)]
    return next((name for name, each in SETS.items() for text in texts if text.startswith(each.first_column)), None)


def reads_documents(model: FittedModel) -> bool:
    """Whether a tagger's answer for a sentence depends on the rest of its document."""
    return any(part.kind == "document" for part in parts_of(model.linear_model.features))


def row_kind(model: Model) -> str:
    """Whether a classifier's rows are those of a "table", "text" or "features"."""
    kinds = [_ROW_KINDS.get(part.kind, "text") for part in parts_of(model.features)]
    return next(kind for kind in ("table", "text", "features") if kind in kinds)


def table_columns(model: Model) -> dict[str, bool]:
    """Whether each column that a classifier reads holds numbers."""
    columns: dict[str, bool] = {}
    for part in parts_of(model.features):
        if isinstance(part, Matrix):
            columns |= dict.fromkeys(part.columns or (), True)
        for column in part.state()["columns"] if part.kind == "table" else ():
            has_numbers = all(number_of(each) is not None for each in column.get("categories", ()))
            columns[column["name"]] = column.get("numbers", has_numbers)  # Hashed categories say so themselves.
    return columns


def labels_that_are_features(model: Model) -> list[str]:
    """The labels that are also names of features. A model with hashed features has no names, and so none."""
    labels, vocabulary = list(map(str, model.labels)), model.names.nodes
    if vocabulary.buckets or not len(vocabulary):
        return []
    return [label for label, id in zip(labels, vocabulary.ids(Strings.of(labels)), strict=True) if id >= 0]


def token_width(model: Model) -> tuple[int | None, bool]:
    """How many columns of a token a tagger reads, if that is known, and whether its training data had no more."""
    from loglinear.features.template.template import Template

    parts = parts_of(model.features)
    if any(part.is_code or part.kind == "items" for part in parts):
        return None, False
    if model.record.columns:  # CRF++ saves the width of its training data.
        return model.record.columns, True
    templates = [part for part in parts if isinstance(part, Template)]
    width = max((column for template in templates for column in template.columns), default=0) + 1
    # A ready-made template reads every column of its training data.
    return width, ready_made_name(model) is not None
