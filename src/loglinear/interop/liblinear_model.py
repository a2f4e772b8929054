"""LIBLINEAR's model: a few header lines, `w`, and a row of weights for each feature."""

import re

import numpy as np

from loglinear.features.base import Names
from loglinear.features.matrix import Matrix
from loglinear.features.vocabulary import Vocabulary
from loglinear.interop.foreign_models import bounded_weights, check_label_count, parse_weights
from loglinear.models.classifier import Classifier
from loglinear.models.record import Record
from loglinear.weights.table import WeightTable

_LOGISTIC = {b"L2R_LR", b"L1R_LR", b"L2R_LR_DUAL"}
_SOLVER = re.compile(rb"solver_type\s+(\w{1,40})\s")
_HEADER = re.compile(
    rb"\s*nr_class\s+(\d{1,9})\s+label((?:\s+-?\d{1,10})++)\s+nr_feature\s+(\d{1,10})"
    rb"\s+bias\s+(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)\s+w\s"
)


def read(data: bytes) -> Classifier:
    if (solver := _SOLVER.match(data)) and solver[1] not in _LOGISTIC:
        raise ValueError(
            f"its solver, {solver[1].decode()}, makes an SVM, which has no probabilities; "
            "train with -s 0, 6 or 7, or with `loglinear train`"
        )
    if not solver or not (header := _HEADER.match(data, solver.end())):
        raise ValueError("its header should give solver_type, nr_class, label, nr_feature and bias, and then w")
    labels, width, bias = list(map(int, header[2].split())), int(header[3]), float(header[4])
    check_label_count(len(labels))
    if len(labels) != int(header[1]):
        raise ValueError(f"it lists {len(labels)} labels, and nr_class is {int(header[1])}")
    bounded_weights(np.array(bias))
    binary = len(labels) == 2
    shape = width + (bias >= 0), len(labels) - binary
    weights = parse_weights(data, header.end(), shape[0] * shape[1]).reshape(shape)

    def table(rows: np.ndarray) -> WeightTable:
        return WeightTable.full(np.ones(len(rows), bool), len(labels), binary).with_values(
            bounded_weights(rows.ravel())
        )

    tables = {"matrix": table(weights[:width])} | ({"bias": table(bias * weights[width:])} if bias >= 0 else {})
    parameters = {"fit_intercept": bias >= 0, "l1_ratio": float(solver[1] == b"L1R_LR")}
    record = Record("LogisticRegression", parameters, "LIBLINEAR", weights.size)
    # Of two labels, LIBLINEAR's vector scores the first and a tie goes to the second; we do the reverse.
    names = Names(Vocabulary(), Vocabulary(), labels[::-1] if binary else labels)
    return Classifier(Matrix(width), names, tables, record, one_vs_rest=not binary)
