"""The calls of training that `CRF` and `MEMM` share."""

from collections.abc import Sequence
from typing import Any, Self

from loglinear.estimators.solver_mixin import SolverMixin
from loglinear.estimators.tagger import TaggerEstimator
from loglinear.training import Corpus
from loglinear.training.tuning import C2_GRID


class SolverTagger(SolverMixin, TaggerEstimator):
    """A tagger whose weights a solver finds."""

    threshold: float | None

    def decoding(self) -> dict[str, Any]:
        return {"threshold": self.threshold}

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, documents: Any = None
    ) -> Self:
        """Learn from more data without the earlier data, adding any new features and labels.

        A quadratic around the present weights stands in for the earlier data (online Laplace), so a run of calls comes
        near one `fit` on everything. `classes` lists labels that this data lacks, and `documents` is as for `fit`.
        """
        return self._update(Corpus(X, y, sample_weight, documents=documents), classes)

    def tune(
        self,
        X: Any,
        y: Any,
        c1: Sequence[float] | float | None = None,
        c2: Sequence[float] | float = C2_GRID,
        cv: int = 3,
        sample_weight: Any = None,
        *,
        threshold: Sequence[float] | str | None = None,
        documents: Any = None,
        unlabelled: Any = None,
    ) -> Self:
        """Choose the penalties, and perhaps the threshold, by cross-validation, set them, and fit with them.

        Labels that mark spans are judged by span F1, and others by accuracy.

        Parameters
        ----------
        X, y, sample_weight, documents, unlabelled
            The training data, as for `fit`. It is encoded once.
        c1, c2 : sequence of float
            The penalties to try, in every pair. `c1` defaults to the present one alone.
        cv : int
            The number of folds. Afterwards, `tuning_` has each pair's loss and its error, which for spans is 1 − F1.
        threshold : sequence of float or "auto", optional
            The values of the parameter `threshold` to try. "auto" tries those from 0.1 to 0.8.

        Examples
        --------
        >>> import loglinear as ll
        >>> X, y = [["to", "Rome"], ["at", "home"]] * 6, [["O", "B-LOC"], ["O", "O"]] * 6
        >>> ll.CRF().tune(X, y, c2=[1, 0.1], threshold="auto").threshold
        0.5
        """
        return self._tune(
            Corpus(X, y, sample_weight, documents=documents, unlabelled=unlabelled), c1, c2, cv, threshold
        )
