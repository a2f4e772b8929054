"""The recipe of a hidden Markov model: counting if there are labels, and Baum-Welch if there are none."""

import numbers
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loglinear.errors import InputError, NotConverged, Setting, check_number
from loglinear.features.base import Names
from loglinear.features.symbols import PREFIX, Symbols
from loglinear.features.vocabulary import Vocabulary
from loglinear.models.base import Model
from loglinear.models.labels import plain_label
from loglinear.models.taggers.decoding import with_decoding
from loglinear.models.taggers.hmm import HMMModel
from loglinear.models.taggers.markov import check_order
from loglinear.solvers.driver import Step
from loglinear.training.baum_welch import baum_welch, hmm_tables, random_hmm_tables
from loglinear.training.corpus import Corpus, Labelled, labelled_sequences
from loglinear.training.encoding import encode_corpus
from loglinear.training.hmm_counts import count_emissions, count_transitions
from loglinear.training.options import Options
from loglinear.training.recipes.base import CountingRecipe, Fit
from loglinear.training.states import scheme_of

MAX_ITER, TOLERANCE = 500, 1e-6  # the defaults of Baum-Welch


@dataclass(frozen=True, kw_only=True)
class HMMRecipe(CountingRecipe):
    """A generative model of tokens and their labels. `loglinear.HMM` describes the parameters."""

    order: int = 2
    interpolation: Sequence[float] | None = None
    tag_dictionary: bool = True
    beam: int | None = None
    scheme: str | None = "auto"
    forbidden: Any = None
    n_states: int | None = None

    name = "hmm"
    option_names = "max_iter", "tol", "random_state"

    def __post_init__(self) -> None:
        check_order(self.order, 0)

    def count(self, corpus: Corpus, options: Options, previous: Model | None) -> Fit:
        fit = self._from_labels(corpus, options) if corpus.y is not None else self._by_em(corpus, options, previous)
        assert isinstance(fit.model, HMMModel)
        pruning = {"beam": self.beam, "tag_dictionary": bool(self.tag_dictionary)}
        return fit._replace(model=with_decoding(fit.model, self.scheme, self.forbidden, **pruning))

    def _from_labels(self, corpus: Corpus, options: Options) -> Fit:
        given = self.interpolation
        if given is not None and not (np.shape(given) == (self.order + 1,) and min(given) >= 0 < sum(given) < np.inf):
            raise InputError(
                Setting("interpolation"), f" must be {self.order + 1} weights, of unigrams first, not {given!r}"
            )
        token_types: set[type] = set()

        def note_types(part: Labelled) -> Labelled:
            token_types.update(map(type, part.batch.rows))
            return part

        encoded = encode_corpus(Symbols(), map(note_types, labelled_sequences(corpus)), self.order)
        check_order(self.order, len(encoded.names.labels))
        tables, mixture = count_transitions(encoded, self.order, given)
        tables["nodes"], guesser = count_emissions(encoded)
        n_weights = sum(table.size for table in tables.values())
        record = self.record(options, n_weights=n_weights, interpolation=mixture.tolist(), scheme=scheme_of(encoded))
        model = HMMModel(Symbols(guesser), encoded.names, tables, record, trigram_weight=float(mixture[2:].sum()))
        return Fit(replace(model, integer_symbols=_are_integers(token_types)))

    def _by_em(self, corpus: Corpus, options: Options, previous: Model | None) -> Fit:
        X = [list(each) if isinstance(each, Iterable) and not isinstance(each, str) else each for each in corpus.X]
        blank = ([0] * len(tokens) if isinstance(tokens, list) else [] for tokens in X)
        data = list(labelled_sequences(replace(corpus, X=X, y=blank)))
        if isinstance(previous, HMMModel):
            tables = {name: previous.tables[name] for name in ("first", "pairs", "nodes")}
            start = HMMModel(
                Symbols(), previous.names._replace(order=1), tables, integer_symbols=previous.integer_symbols
            )
        else:
            start = self._random_model(data, options)
        steps, started = baum_welch(start, [(part.batch, part.weights) for part in data]), time.perf_counter()
        tolerance, history = TOLERANCE if options.tol is None else options.tol, list[Step]()
        for iteration in range((MAX_ITER if options.max_iter is None else options.max_iter) + 1):
            model, loss = next(steps)
            converged = bool(history) and history[-1].objective - loss <= tolerance * loss
            history.append(Step(iteration, loss, time.perf_counter() - started))
            if converged:
                break
        else:
            options.warn(NotConverged("Baum-Welch stopped before converging; raise ", Setting("max_iter")))
        n_weights = sum(table.size for table in model.tables.values())
        record = self.record(options, n_weights=n_weights, objective=loss, n_iter=iteration, converged=converged)
        return Fit(replace(model, record=record), history)

    def _random_model(self, data: list[Labelled], options: Options) -> HMMModel:
        if self.n_states is None:
            raise InputError(
                "without y, give ", Setting("n_states"), ", or start from given tables with HMM.from_tables"
            )
        check_number("n_states", self.n_states, 1, 10_000, whole=True)
        encoded = encode_corpus(Symbols(), data, 1)
        size = len(encoded.names.nodes)
        frequencies = encoded.total(lambda shard: np.bincount(shard.inputs["nodes"].ids, shard.row_weights(), size))
        tables = random_hmm_tables(self.n_states, frequencies, np.random.default_rng(options.random_state))
        integers = _are_integers({type(token) for part in data for token in part.batch.rows})
        names = encoded.names._replace(labels=list(range(self.n_states)))
        return HMMModel(Symbols(), names, tables, integer_symbols=integers)


def hmm_from_tables(start: Any, transitions: Any, emissions: Any, states: Any, symbols: Any) -> HMMModel:
    """The model that has these probabilities, once they are checked."""
    given = {"start": start, "transitions": transitions, "emissions": emissions}
    tables = {name: np.array(table, np.float64) for name, table in given.items()}
    states = list(range(tables["start"].size) if states is None else map(plain_label, states))
    symbols = list(range(tables["emissions"].shape[-1]) if symbols is None else map(plain_label, symbols))
    shapes = (len(states),), (len(states), len(states)), (len(states), len(set(map(str, symbols))))
    for (name, table), shape in zip(tables.items(), shapes, strict=True):
        if table.shape != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {table.shape}")
        if not (np.all(table >= 0) and np.allclose(table.sum(axis=-1), 1, atol=1e-6)):
            raise ValueError(f"each row of {name} must hold probabilities that sum to 1")
    names = Names(Vocabulary.of(f"{PREFIX}{symbol}" for symbol in symbols), Vocabulary(), states, 1)
    return HMMModel(Symbols(), names, hmm_tables(**tables), integer_symbols=_are_integers(set(map(type, symbols))))


def _are_integers(types: set[type]) -> bool:
    return all(issubclass(each, numbers.Integral) and each is not bool for each in types)
