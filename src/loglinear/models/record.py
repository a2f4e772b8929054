"""What a model remembers of how it was trained."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Record:
    """How a model came to be. A fact is None where it does not apply or is not known."""

    estimator: str | None = None  # the name of the class that `load` returns
    parameters: dict[str, Any] = field(default_factory=dict)  # that class's parameters, as JSON values
    source: str | None = None  # the other tool that trained the model
    n_weights: int | None = None
    n_rows: int | None = None  # the tokens or rows that the model learnt from
    scheme: str | None = None  # the span scheme that the training labels followed

    solver: str | None = None
    c1: float | None = None
    c2: float | None = None
    margin: float | None = None
    objective: float | None = None
    n_iter: int | None = None
    converged: bool | None = None

    interpolation: list[float] | None = None  # an HMM's weights of unigrams, bigrams and trigrams
    separated: bool | None = None  # whether an unpenalised logistic regression had no finite optimum
    statistics: dict[str, Any] | None = None  # its coefficients and standard errors, if it had one

    reading: dict[str, Any] | None = None  # how the training files were read
    words: np.ndarray | None = None  # digests of their words, by which `evaluate` tells unknown words
    columns: int | None = None  # the number of input columns that CRF++ recorded

    def state(self) -> dict[str, Any]:
        return {name: fact for name, fact in vars(self).items() if fact is not None}
