"""What solvers may ask of a loss. Every loss is an `Objective`, and each solver names the further protocol it needs.

A class declares a protocol by inheriting from it, so that mypy checks the class and `supports` recognises it.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from loglinear.kernels.threads import Threads
from loglinear.objectives.curvature.design import Design
from loglinear.objectives.curvature.hessian import Hessian, Operator
from loglinear.objectives.passes import BoundShard, Scratch
from loglinear.objectives.shard import Shard
from loglinear.weights.layout import Layout, Views


class Evaluation(NamedTuple):
    loss: float
    gradient: np.ndarray
    diagonal: Any = None  # an estimate of the Hessian's diagonal, if it was asked for


class Objective(Protocol):
    """A loss with no penalty, as a function of a vector of `size` weights."""

    size: int
    dtype: np.dtype  # the precision in which the loss is now computed
    threads: Threads
    is_small: bool  # whether an evaluation is so cheap that the problem can be solved closely

    @cached_property
    def scales(self) -> np.ndarray:
        """The typical size of each weight's feature values."""

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation: ...

    def refine(self) -> bool:
        """Switch to float64, and return whether that gained any precision."""


class SupportsCurvature(Objective, Protocol):
    """An objective with second derivatives, which by default are differences of gradients."""

    def hessian_operator(self, weights: np.ndarray) -> Operator:
        """The function that multiplies a vector by the Hessian at `weights`."""
        self.refine()
        gradient, scale = self.evaluate(weights).gradient, self.scales

        def times(vector: np.ndarray) -> np.ndarray:
            step = 1e-6 / max(np.abs(vector * scale).max(), 1e-300)
            return (self.evaluate(weights + step * vector).gradient - gradient) / step

        return times

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        """The Hessian among the `chosen` weights, or among all."""
        chosen = np.arange(self.size) if chosen is None else chosen
        times = self.hessian_operator(weights)
        matrix = np.array([times(np.eye(1, self.size, index)[0])[chosen] for index in chosen.tolist()])
        return Hessian((matrix + matrix.T) / 2)

    def affords_hessian(self) -> bool:
        """Whether forming and factoring the Hessian takes a few milliseconds, or no longer than some passes."""
        return False

    def passes_per_hessian(self) -> float:
        """How many passes take as long as forming the Hessian, where that is long enough to matter."""
        return 0.0

    def whitener(self, ridge: float) -> Operator | None:
        """A preconditioner for the last `hessian_operator` that is better than a diagonal, if there is one."""
        return None


class CorpusObjective(SupportsCurvature, Protocol):
    """The weighted sum of the losses of a corpus's examples, in this process or on a cluster."""

    layout: Layout
    labels: int
    rows: int  # the number of tokens, or of a classifier's rows
    entries: int  # the number of feature values
    convex: bool  # false if some labels are only partly known
    pass_cost: float  # roughly the nanoseconds that an evaluation takes on one core
    has_fisher: bool  # whether `fisher` covers the input, which it does not for dense columns or tied weights

    @cached_property
    def total_weight(self) -> float:
        """The weight of the rows whose label is known."""

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """The least and the greatest feature value."""

    def fisher(self, weights: np.ndarray, chosen: np.ndarray, draws: float) -> np.ndarray:
        """The lower triangle of the Hessian among the `chosen` weights, estimated from `draws` sampled labellings."""


class SupportsCounts(CorpusObjective, Protocol):
    """An objective that counts its features, for iterative scaling."""

    total_levels: int  # how many levels of `feature_totals` are worth a pass each

    def observed(self) -> np.ndarray:
        """Each feature's count under the true labels."""

    def feature_totals(self, most: int) -> np.ndarray:
        """Up to `most` ascending levels, to one of which each example's total of feature values is rounded up."""

    def expected_by_total(self, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The expected counts as [level, weight], for the levels that `feature_totals` last returned."""


class SupportsSteps(CorpusObjective, Protocol):
    """An objective that can be evaluated on a few examples at a time, for `Stepwise`."""

    shards: Sequence[Shard]

    def bind(self, shard: Shard) -> BoundShard: ...

    def scratch(self, batches: Iterable[BoundShard], counts: np.ndarray) -> Scratch: ...

    def prepare(self, packed: Views) -> Any: ...

    def add_gradient(self, batch: BoundShard, prepared: Any, scratch: Scratch, /) -> float:
        """Add the batch's gradient to `scratch.counts`, and return its loss."""

    def decode(self, batch: BoundShard, prepared: Any, scratch: Scratch, /) -> np.ndarray:
        """The batch's best labels."""

    def add_label_counts(
        self, batch: BoundShard, prepared: Any, scratch: Scratch, /, *terms: tuple[np.ndarray, int]
    ) -> None:
        """For each term (labels, sign), add the features' counts under those labels, times the sign."""

    def error_rate(self, weights: np.ndarray) -> float:
        """The share, by weight, of the known labels that differ from the best ones."""


class SupportsDual(CorpusObjective, Protocol):
    """A softmax of independent rows, for `Dual`."""

    shards: Sequence[Shard]
    blank: np.ndarray

    def loss(self, weights: np.ndarray) -> float:
        """The loss alone, which is cheaper than `evaluate`."""


class SupportsDesign(SupportsSteps, Protocol):
    """An objective whose exact Hessian comes from a design matrix, for less than a gradient for each weight."""

    @cached_property
    def design(self) -> Design:
        """The design matrix."""

    def row_curvatures(self, weights: np.ndarray) -> np.ndarray:
        """For two labels, the D of the Hessian Xᵀ D X, whose X is `design.columns`."""

    def largest_change(self, direction: np.ndarray) -> float:
        """The most that a step changes the log odds of any two labels of any row."""


def supports(objective: Objective, protocol: type) -> bool:
    """Whether the objective declares the protocol. `isinstance` would compute its cached properties to find out."""
    return protocol in type(objective).__mro__
