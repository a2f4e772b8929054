"""The loss behind a maximum entropy distribution: a softmax over one row, whose labels are the outcomes."""

from functools import cached_property

import numpy as np

from loglinear.kernels.threads import Threads
from loglinear.objectives.curvature.hessian import Hessian
from loglinear.objectives.protocols import Evaluation, SupportsCurvature


class DistributionObjective(SupportsCurvature):
    """log Σ prior · exp(w · excess), where `excess[outcome, constraint]` is a function's value less its target.

    That is the negative log likelihood of any data that meets the targets.
    """

    dtype = np.dtype(np.float64)
    threads = Threads()
    is_small = True

    def __init__(self, excess: np.ndarray, log_prior: np.ndarray) -> None:
        self._excess, self._log_prior, self.size = excess, log_prior, excess.shape[1]

    @cached_property
    def scales(self) -> np.ndarray:
        return np.ones(self.size)

    def log_probabilities(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """The log probability of each outcome, and log Z."""
        scores = self._excess @ weights + self._log_prior
        log_z = scores.max() + np.log(np.exp(scores - scores.max()).sum())
        return scores - log_z, float(log_z)

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        logarithms, log_z = self.log_probabilities(weights)
        return Evaluation(log_z - self._log_prior.min() + 1, np.exp(logarithms) @ self._excess)

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        p = np.exp(self.log_probabilities(weights)[0])
        centred = (self._excess - p @ self._excess) * np.sqrt(p)[:, None]
        hessian = Hessian(centred.T @ centred)
        return hessian if chosen is None else hessian.among(chosen)

    def affords_hessian(self) -> bool:
        return True

    def refine(self) -> bool:
        return False
