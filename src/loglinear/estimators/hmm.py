"""The hidden Markov model."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from loglinear.errors import check_number
from loglinear.estimators.base import keep_fit, keep_untrained, read_only, training_options, warm_start_of
from loglinear.estimators.crf import CRF
from loglinear.estimators.tagger import TaggerEstimator
from loglinear.models.taggers.hmm import HMMModel
from loglinear.models.taggers.tagger import Sequences
from loglinear.training import Corpus, train
from loglinear.training.recipes.hmm import MAX_ITER, TOLERANCE, HMMRecipe, hmm_from_tables


@dataclass(eq=False, repr=False)
class HMM(TaggerEstimator):
    """A hidden Markov model of tokens, which are strings or integers, and their labels.

    Parameters
    ----------
    order : 1 or 2
        How many earlier labels a label depends on.
    interpolation : sequence of float, optional
        The weights of unigrams, bigrams and, in second order, trigrams of labels. None uses deleted interpolation.
    tag_dictionary : bool
        Whether to leave out a word's very unlikely labels.
    beam, scheme, forbidden
        Pruning and constraints, as for `MEMM`.
    n_states, max_iter, tol, random_state
        For a fit without labels: the number of states, when Baum-Welch stops, and the seed of its random start.
    warm_start : bool
        Whether Baum-Welch starts from the present tables.

    Examples
    --------
    >>> import loglinear as ll
    >>> hmm = ll.HMM().fit([["2", "eggs"], ["4", "pears"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> hmm.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    order: int = 2
    _: KW_ONLY
    interpolation: Sequence[float] | None = None
    tag_dictionary: bool = True
    beam: int | None = None
    scheme: str | None = "auto"
    forbidden: Any = None
    n_states: int | None = None
    max_iter: int = MAX_ITER
    tol: float = TOLERANCE
    warm_start: bool = False
    random_state: Any = 0

    recipe_class = HMMRecipe

    def fit(self, X: Sequences, y: Sequences | None = None, sample_weight: Any = None) -> Self:
        """Count the labelled sequences or, with no `y`, run Baum-Welch, which gives a model of first order."""
        with training_options(self) as options:
            keep_fit(self, train(self.to_recipe(), Corpus(X, y, sample_weight), options, start=warm_start_of(self)))
        return self

    @classmethod
    def from_tables(cls, start: Any, transitions: Any, emissions: Any, states: Any = None, symbols: Any = None) -> Self:
        """A model with the probabilities `start[i]`, `transitions[i, j]` and `emissions[i, symbol]`.

        The states and the symbols are named 0, 1, 2 and so on, unless they are given. Calling `fit(X)` on the result
        runs Baum-Welch from these tables.

        Examples
        --------
        >>> import loglinear as ll
        >>> hmm = ll.HMM.from_tables([1, 0], [[0, 1], [1, 0]], [[0.5, 0.5], [0, 1]], ["A", "B"], ["x", "y"])
        >>> hmm.predict([["y", "y", "x"]])
        [['A', 'B', 'A']]
        """
        keep_untrained(hmm := cls(1, warm_start=True), hmm_from_tables(start, transitions, emissions, states, symbols))
        return hmm

    def decoding(self) -> dict[str, Any]:
        return {"beam": self.beam, "tag_dictionary": bool(self.tag_dictionary)}

    def to_model(self) -> HMMModel:
        model = super().to_model()
        assert isinstance(model, HMMModel)
        return model

    @property
    def start_(self) -> np.ndarray:
        """P(label) at the first token."""
        return read_only(self.to_model().dense("first")[0])

    @property
    def transitions_(self) -> np.ndarray:
        """P(label | previous label), as [previous, label]."""
        return read_only(self.to_model().dense("pairs"))

    @property
    def emissions_(self) -> np.ndarray:
        """P(symbol | label), as [label, symbol], with the columns in the order of `symbols_`."""
        return read_only(self.to_model().dense("nodes").T)

    @property
    def symbols_(self) -> list[Any]:
        """The words, in the order of the columns of `emissions_`."""
        return self.to_model().symbols

    @property
    def interpolation_(self) -> list[float]:
        """The weights of unigrams, bigrams and trigrams that were used."""
        return self.to_model().record.interpolation or [0.0, 1.0]

    def joint_log_probability(self, X: Sequences, y: Sequences) -> np.ndarray:
        """log P(x, y) for each sequence."""
        return self.to_model().path_scores(X, y)

    def marginal_log_probability(self, X: Sequences) -> np.ndarray:
        """log P(x) for each sequence: the sum of P(x, y) over the paths that the constraints allow."""
        return self.to_model().log_likelihood(X)

    def generate(self, length: int, random_state: Any = 0) -> tuple[list[Any], list[Any]]:
        """A random sequence, as its tokens and their labels."""
        check_number("length", length, whole=True)
        return self.to_model().generate(length, np.random.default_rng(random_state))

    def to_crf(self) -> CRF:
        """The CRF that predicts the same: its weights are the logarithms of these probabilities."""
        keep_untrained(crf := CRF(scheme=self.scheme_, forbidden=self.forbidden), self.to_model().to_crf())
        return crf
