"""The table that a statistician expects of a logistic regression."""

import math
from statistics import NormalDist

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.explain.listing import Listing
from loglinear.models.base import Model


def summary(model: Model, level: float = 0.95) -> Listing:
    """The coefficients with their standard errors, Wald tests, and confidence intervals at `level`."""
    if model.record.separated:
        raise ValueError("perfect separation: the coefficients have no finite estimate, and so no standard errors")
    if not (found := model.record.statistics):
        raise ValueError("a summary needs an unpenalised fit (C=math.inf) in one process, of 2,000 weights at most")
    if not 0 < level < 1:
        raise InputError(Setting("level"), f" must be between 0 and 1, not {level!r}")
    coefficient, error = found["coefficients"].reshape(-1), found["errors"].reshape(-1)
    z, margin = coefficient / error, NormalDist().inv_cdf((1 + level) / 2) * error
    with np.errstate(over="ignore"):
        odds_ratio = np.exp(coefficient)
    notes = [
        f"Log odds against the class {model.labels[0]}; low and high bound the coefficient at {100 * level:g}%.",
        f"Log likelihood: {-(model.record.objective or 0):.6g}.",
    ]
    for key, title in (("references", "Reference levels"), ("collinear", "Left out as collinear with other columns")):
        notes += [f"{title}: {', '.join(found[key])}."] * bool(found[key])
    if not model.record.converged:
        notes.append("The fit did not converge.")
    columns = {
        "class": [label for label in model.labels[1:] for _ in found["terms"]],
        "term": found["terms"] * (len(model.labels) - 1),
        "coefficient": coefficient,
        "odds_ratio": odds_ratio,
        "std_error": error,
        "z": z,
        "p": np.array([math.erfc(abs(each) / math.sqrt(2)) for each in z]),
        "low": coefficient - margin,
        "high": coefficient + margin,
    }
    return Listing(columns, notes, collinear=found["collinear"], references=found["references"])
