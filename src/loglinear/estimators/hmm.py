"""The hidden Markov model."""

import numbers
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from loglinear.estimators.base import check_number, read_only
from loglinear.estimators.crf import CRF
from loglinear.estimators.tagger import Tagging
from loglinear.features.base import Names
from loglinear.features.symbols import PREFIX, Symbols
from loglinear.features.vocabulary import Vocabulary
from loglinear.models.labels import plain_label
from loglinear.models.taggers.hmm import HMMModel
from loglinear.models.taggers.markov import check_order
from loglinear.models.taggers.tagger import Sequences
from loglinear.solvers.driver import Step
from loglinear.training import hmm_counts
from loglinear.training.baum_welch import improve, random_tables, tables_of
from loglinear.training.encoding import Labelled, labelled_sequences, read_corpus


@dataclass(eq=False, repr=False)
class HMM(Tagging):
    """A hidden Markov model of tokens (strings or integers) and their labels, fitted by counting.

    - `order`: how many earlier labels a label depends on.
    - `interpolation`: the weights of unigrams, bigrams and, in second order, trigrams of labels. By default
      deleted interpolation finds them.
    - `tag_dictionary`: leave out a word's very unlikely labels. `beam`: keep only so many states a token.
    - `n_states`, `max_iter`, `tol`, `warm_start`, `random_state`: for `fit` without labels.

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
    max_iter: int = 500
    tol: float = 1e-6
    warm_start: bool = False
    random_state: Any = 0

    def fit(self, X: Sequences, y: Sequences | None = None, sample_weight: Any = None) -> Self:
        """Count or, with no `y`, run Baum-Welch, which gives a model of first order.

        Baum-Welch starts from the present tables if `warm_start`, and otherwise from random ones for `n_states`.
        """
        check_order(self.order, 0)
        if y is None:
            X = [
                list(tokens) if isinstance(tokens, Iterable) and not isinstance(tokens, str) else tokens for tokens in X
            ]
            blank = ([0] * len(tokens) if isinstance(tokens, list) else [] for tokens in X)
            return self._fit_unlabelled(list(labelled_sequences(X, blank, sample_weight)))
        given = self.interpolation
        if given is not None and not (np.shape(given) == (self.order + 1,) and min(given) >= 0 < sum(given) < np.inf):
            raise ValueError(f"interpolation must be {self.order + 1} weights, of unigrams first, not {given!r}")
        kinds: set[type] = set()

        def noted(part: Labelled) -> Labelled:
            kinds.update(map(type, part.batch.rows))
            return part

        corpus = read_corpus(Symbols(), map(noted, labelled_sequences(X, y, sample_weight)), self.order)
        check_order(self.order, len(corpus.names.labels))
        tables, mixture = hmm_counts.transitions(corpus, self.order, given)
        tables["nodes"], guesser = hmm_counts.emissions(corpus)
        record = self._record(n_weights=sum(table.size for table in tables.values()), interpolation=mixture.tolist())
        fields = self._tagger_fields(replace(corpus, features=Symbols(guesser)), record)
        return self._adopt(
            HMMModel(
                tables=tables, trigram_weight=float(mixture[2:].sum()), integer_symbols=_are_integers(kinds), **fields
            )
        )

    def _fit_unlabelled(self, data: list[Labelled]) -> Self:
        check_number("max_iter", self.max_iter, whole=True)
        check_number("tol", self.tol)
        steps, started = improve(self._start(data), [(part.batch, part.weights) for part in data]), time.perf_counter()
        history: list[Step] = []
        for iteration in range(self.max_iter + 1):
            model, loss = next(steps)
            converged = bool(history) and history[-1].objective - loss <= self.tol * loss
            history.append(Step(iteration, loss, time.perf_counter() - started))
            if converged:
                break
        if not converged:
            warnings.warn("Baum-Welch stopped before converging; raise max_iter", ConvergenceWarning, stacklevel=3)
        self.history_ = history
        return self._adopt(
            replace(
                model,
                record=self._record(
                    n_weights=sum(table.size for table in model.tables.values()),
                    objective=loss,
                    n_iter=iteration,
                    converged=converged,
                ),
            )
        )

    def _start(self, data: list[Labelled]) -> HMMModel:
        if self.warm_start and "model_" in self.__dict__:
            old = self.model_
            tables = {name: old.tables[name] for name in ("first", "pairs", "nodes")}
            return HMMModel(Symbols(), old.names._replace(order=1), tables, integer_symbols=old.integer_symbols)
        if self.n_states is None:
            raise ValueError("without y, give n_states, or start from given tables with HMM.from_tables")
        check_number("n_states", self.n_states, 1, 10_000, whole=True)
        corpus = read_corpus(Symbols(), data, 1)
        size = len(corpus.names.nodes)
        frequencies = corpus.total(lambda shard: np.bincount(shard.inputs["nodes"].ids, shard.row_weights(), size))
        tables = random_tables(self.n_states, frequencies, np.random.default_rng(self.random_state))
        integers = _are_integers({type(token) for part in data for token in part.batch.rows})
        return HMMModel(
            Symbols(), corpus.names._replace(labels=list(range(self.n_states))), tables, integer_symbols=integers
        )

    @classmethod
    def from_tables(cls, start: Any, transitions: Any, emissions: Any, states: Any = None, symbols: Any = None) -> Self:
        """A model with `start[i]`, `transitions[i, j]` and `emissions[i, symbol]`. Names default to 0, 1, 2...

        `fit(X)` on the result runs Baum-Welch from these tables.

        >>> import loglinear as ll
        >>> hmm = ll.HMM.from_tables([1, 0], [[0, 1], [1, 0]], [[0.5, 0.5], [0, 1]], ["A", "B"], ["x", "y"])
        >>> hmm.predict([["y", "y", "x"]])
        [['A', 'B', 'A']]
        """
        start, transitions, emissions = (np.array(each, np.float64) for each in (start, transitions, emissions))
        states = list(range(start.size) if states is None else map(plain_label, states))
        symbols = list(range(emissions.shape[-1]) if symbols is None else map(plain_label, symbols))
        shapes = (len(states),), (len(states), len(states)), (len(states), len(set(map(str, symbols))))
        for name, table, shape in zip(
            ("start", "transitions", "emissions"), (start, transitions, emissions), shapes, strict=True
        ):
            if table.shape != shape:
                raise ValueError(f"{name} must have the shape {shape}, not {table.shape}")
            if not (np.all(table >= 0) and np.allclose(table.sum(axis=-1), 1, atol=1e-6)):
                raise ValueError(f"each row of {name} must hold probabilities that sum to 1")
        names = Names(Vocabulary.of(f"{PREFIX}{symbol}" for symbol in symbols), Vocabulary(), states, 1)
        integers = _are_integers(set(map(type, symbols)))
        model = HMMModel(Symbols(), names, tables_of(start, transitions, emissions), integer_symbols=integers)
        return cls(1, warm_start=True)._given(model)

    def _decoding(self, record: dict[str, Any]) -> dict[str, Any]:
        return super()._decoding(record) | {"beam": self.beam, "tag_dictionary": bool(self.tag_dictionary)}

    @property
    def start_(self) -> np.ndarray:
        """P(label) at the first token."""
        return read_only(self._model.dense("first")[0])

    @property
    def transitions_(self) -> np.ndarray:
        """P(label | previous label), as [previous, label]."""
        return read_only(self._model.dense("pairs"))

    @property
    def emissions_(self) -> np.ndarray:
        """P(symbol | label), as [label, symbol], with the columns in the order of `symbols_`."""
        return read_only(self._model.dense("nodes").T)

    @property
    def symbols_(self) -> list[Any]:
        """The words, in the order of the columns of `emissions_`."""
        return self._model.symbols

    @property
    def interpolation_(self) -> list[float]:
        """The weights of unigrams, bigrams and trigrams that were used."""
        return self._model.record.get("interpolation", [0.0, 1.0])

    def joint_log_probability(self, X: Sequences, y: Sequences) -> np.ndarray:
        """log P(x, y) for each sequence."""
        return self._model.path_scores(X, y)

    def marginal_log_probability(self, X: Sequences) -> np.ndarray:
        """log P(x) for each sequence: the sum of P(x, y) over the paths that the constraints allow."""
        return self._model.log_likelihood(X)

    def generate(self, length: int, random_state: Any = 0) -> tuple[list[Any], list[Any]]:
        """A random sequence, as its tokens and their labels."""
        check_number("length", length, whole=True)
        return self._model.generate(length, np.random.default_rng(random_state))

    def to_crf(self) -> CRF:
        """The CRF that predicts the same: its weights are the logarithms of these probabilities."""
        return CRF(scheme=self.scheme_, forbidden=self.forbidden)._given(self._model.to_crf())


def _are_integers(kinds: set[type]) -> bool:
    return all(issubclass(kind, numbers.Integral) and kind is not bool for kind in kinds)
