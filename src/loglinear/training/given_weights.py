"""Tables of weights that a user gives, rather than trains."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.base import Features, Names
from loglinear.features.batch import cell_string
from loglinear.features.dicts import Items
from loglinear.features.functions import Functions
from loglinear.features.matrix import Matrix
from loglinear.features.registry import features_of
from loglinear.features.template.ready_made import ready_made
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.strings import Strings
from loglinear.models.classifier import Classifier
from loglinear.models.labels import plain_label
from loglinear.training.encoding import EncodedCorpus
from loglinear.weights.layout import Tables
from loglinear.weights.specs import BLOCKS
from loglinear.weights.table import LARGEST_WEIGHT, WeightTable, are_summable


def given_tables(
    given: Any, labels: Sequence[Any], order: int, weights: Any, transitions: Any
) -> tuple[EncodedCorpus, Tables]:
    """A corpus with no examples, which holds the `given` features and the names, and the tables of these weights."""
    features: Features = (
        Items() if given is None else ready_made(given) if isinstance(given, str) else features_of(given)
    )
    names = Names(Vocabulary(growing=True), Vocabulary(growing=True), list(map(plain_label, labels)), order)
    count = len(names.labels)

    def cell(label: Any) -> int:
        if label not in names.labels:
            raise ValueError(f"{label!r} is not among the labels")
        return names.labels.index(label)

    tables = {}
    if isinstance(features, Functions):
        if isinstance(weights, Mapping) and set(weights) != set(features.names):
            raise InputError(Setting("weights"), f" must name the functions {features.names}, not {list(weights)}")
        values = np.array(
            [weights[name] for name in features.names] if isinstance(weights, Mapping) else weights, float
        )
        if values.shape != (len(features.names),):
            raise InputError(
                Setting("weights"), f" must have one number for each of the {len(features.names)} functions"
            )
        for name, ties in features.ties(names).items():
            _, width = BLOCKS[name].shape(names, cell_order=order)
            tables[name] = WeightTable.of_entries(ties.ids, ties.cells, values[ties.groups], (len(ties.ids), width))
    elif isinstance(weights, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in weights):
        ids = names.nodes.ids(Strings.of(cell_string(attribute) for attribute, _ in weights))
        cells = [cell(label) for _, label in weights]
        tables["nodes"] = WeightTable.of_entries(ids, cells, list(weights.values()), (len(names.nodes), count))
    else:
        raise InputError(Setting("weights"), " must map (attribute, label) to a number, unless features is Functions")
    if isinstance(transitions, Mapping):
        entries = [cell(pair[0]) for pair in transitions], [cell(pair[1]) for pair in transitions]
        tables["pairs"] = WeightTable.of_entries(*entries, list(transitions.values()), (count, count))
    elif transitions is not None:
        tables["pairs"] = WeightTable.of_dense(np.array(transitions, np.float64, ndmin=2))
    if not all(are_summable(table.values) for table in tables.values()):
        problem = f" must be finite and within ±{LARGEST_WEIGHT:g}; to rule a pair of labels out, use "
        raise InputError(Setting("weights"), problem, Setting("forbidden"))
    return EncodedCorpus(features, names.frozen(), []), tables


def classifier_from_coefficients(coef: Any, intercept: Any, classes: Any) -> Classifier:
    """A classifier of numbered columns, from arrays that are shaped as scikit-learn's `coef_` and `intercept_`."""
    coef = np.array(coef, np.float64, ndmin=2)
    rows = np.column_stack([coef, np.broadcast_to(intercept, len(coef))])
    rows = np.vstack([np.zeros_like(rows), rows]) if len(rows) == 1 else rows
    labels = list(range(len(rows)) if classes is None else map(plain_label, classes))
    tables = {"matrix": WeightTable.of_dense(rows.T[:-1]), "bias": WeightTable.of_dense(rows.T[-1:])}
    return Classifier(Matrix(coef.shape[1]), Names.empty(labels), tables)
