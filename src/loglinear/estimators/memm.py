"""The maximum entropy Markov model."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from loglinear.estimators.base import dev_corpus
from loglinear.estimators.solver_tagger import SolverTagger
from loglinear.training import Corpus
from loglinear.training.recipes.memm import MEMMRecipe


@dataclass(eq=False, repr=False)
class MEMM(SolverTagger):
    """A maximum entropy Markov model: a tagger that classifies each token, given the labels before it.

    It trains faster than a `CRF` and answers the same calls. It takes a `CRF`'s parameters except `margin`, and
    three more. If pruning removes every path of a sequence, that sequence is decoded again with no pruning.
    `iobes` is False by default, since it did not help an MEMM on development data.

    Parameters
    ----------
    order : 1 or 2
        How many earlier labels a label depends on.
    beam : int, optional
        Keep only this many states at each token. With None, decoding is exact.
    tag_dictionary : int, optional
        A word seen at least this many times in training may take only the labels that it had in training.

    Examples
    --------
    >>> import loglinear as ll
    >>> memm = ll.MEMM(order=2).fit([["2", "eggs"], ["some", "salt"]], [["QTY", "NAME"], ["QTY", "NAME"]])
    >>> memm.predict([["3", "figs"]])
    [['QTY', 'NAME']]
    """

    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    solver: str = "auto"
    _: KW_ONLY
    order: int = 1
    beam: int | None = None
    tag_dictionary: int | None = None
    class_weight: Any = None
    min_count: float = 1
    all_transitions: bool = True
    all_states: bool = False
    scheme: str | None = "auto"
    forbidden: Any = None
    threshold: float | None = None
    iobes: bool | str = False

    recipe_class = MEMMRecipe

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        dev: tuple[Any, ...] | None = None,
        *,
        documents: Any = None,
        unlabelled: Any = None,
        teacher: Any = None,
    ) -> Self:
        """Find the weights that minimise the penalised negative log-likelihood. `CRF.fit` describes the arguments."""
        corpus = Corpus(X, y, sample_weight, documents=documents, unlabelled=unlabelled, teacher=teacher)
        return self.fit_corpus(corpus, dev_corpus(dev, "documents"))

    def decoding(self) -> dict[str, Any]:
        return super().decoding() | {"beam": self.beam}
