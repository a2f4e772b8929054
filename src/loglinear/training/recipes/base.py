"""What every recipe provides. `loglinear.training.train` is written against these classes alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from loglinear.errors import check_choice, check_number
from loglinear.features.base import Features
from loglinear.features.registry import features_of
from loglinear.kernels.threads import Threads
from loglinear.models.base import FittedModel, Model
from loglinear.models.record import Record
from loglinear.objectives.local import LocalObjective
from loglinear.objectives.passes import Keep, unmoved
from loglinear.objectives.protocols import CorpusObjective
from loglinear.registry import MODELS
from loglinear.solvers.driver import Run, Step
from loglinear.solvers.problem import Problem
from loglinear.training.corpus import Corpus, Labelled
from loglinear.training.encoding import EncodedCorpus, encode_corpus
from loglinear.training.options import Options, Settings
from loglinear.weights.layout import Layout, Tables

# These options have no effect on the model, so it does not record them.
_UNRECORDED_OPTIONS = "n_jobs", "spill", "checkpoint", "callback", "warn"


class Fit(NamedTuple):
    """The result of training: the model, the iterations that led to it, and what a later update can start from."""

    model: FittedModel
    history: list[Step] | None = None
    curvature: Tables | None = None


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """What a model is. The fields are parameters of the model's estimator, which describes them."""

    name: ClassVar[str]  # the model's key in `loglinear.registry.MODELS`
    option_names: ClassVar[tuple[str, ...]] = ()  # the fields of `Options` that apply to the model

    def record(self, options: Options | None = None, **facts: Any) -> Record:
        """A record of these `facts`, and of the settings with which the model can be trained again."""
        options = options or Options()
        settings = {name: getattr(options, name) for name in self.option_names if name not in _UNRECORDED_OPTIONS}
        settings = {name: value for name, value in settings.items() if value is not None} | self.settings()
        if not isinstance(settings.get("features", ""), str):
            del settings["features"]  # The model holds its own.
        parameters = {name: _as_json(value) for name, value in settings.items()}
        return Record(MODELS[self.name].estimator_name, parameters, **facts)


@dataclass(frozen=True, kw_only=True)
class CountingRecipe(Recipe, ABC):
    """A model whose probabilities come from counts, with no solver."""

    @abstractmethod
    def count(self, corpus: Corpus, options: Options, previous: Model | None) -> Fit:
        """Fit the model. Only expectation-maximisation starts from a `previous` one."""


@dataclass(frozen=True, kw_only=True)
class SolverRecipe(Recipe, ABC):
    """A model whose weights a solver finds. A subclass supplies its `tables`, `layout`, `objective` and `model`."""

    features: Any = None
    c1: float = 0.0
    c2: float | str = "auto"
    class_weight: Any = None
    prior: str = "gaussian"
    buckets: int | None = None

    option_names = tuple(Options.names())
    penalty_key: ClassVar[str]  # the key under which features suggest a value for c2
    partial_labels: ClassVar[bool] = False
    least_class_weight: ClassVar[float] = 0

    def __post_init__(self) -> None:
        check_number("buckets", self.buckets or 0, most=2**31 - 1, whole=True)
        check_choice("prior", self.prior, "gaussian", "exponential")
        self.penalties(None)

    @property
    def history_length(self) -> int:
        """How many earlier labels a label's score depends on."""
        return 0

    @abstractmethod
    def labelled(self, corpus: Corpus, features: Features) -> Iterable[Labelled]:
        """The corpus, checked and cut into batches."""

    def starting_features(self, corpus: Corpus, previous: Model | None) -> Features:
        """The recipe's features, which are yet to be fitted, or those of the model that a fit goes on from."""
        return previous.features if previous else features_of(self.features)

    def encode(self, corpus: Corpus, options: Options, previous: Model | None, classes: Iterable[Any]) -> EncodedCorpus:
        """The corpus as numbers, here or on the workers of a Dask cluster."""
        features = self.starting_features(corpus, previous)
        features.check()
        if corpus.is_on_cluster:
            from loglinear.training.dask.corpus import encode_on_cluster

            return encode_on_cluster(self, features, corpus, options, previous)
        return self.encode_batches(features, self.labelled(corpus, features), previous, classes, options.new_spill())

    def encode_batches(
        self,
        features: Features,
        data: Iterable[Labelled],
        previous: Model | None,
        classes: Iterable[Any],
        keep: Keep = unmoved,
        already_fitted: bool = False,
    ) -> EncodedCorpus:
        """Encode batches in this process, which may be one of a cluster's workers."""
        settings = {"partial_labels": self.partial_labels, "already_fitted": already_fitted}
        return encode_corpus(
            features, data, self.history_length, previous, classes, self.buckets or 0, keep, **settings
        )

    def margin_for(self, features: Features, previous: Model | None = None) -> float:
        """By how much each true label should outscore the others in training."""
        return 0.0

    def with_fixed_margin(self, features: Features) -> Self:
        """This recipe with a margin that no longer depends on its penalties."""
        return self

    def marks_spans(self, corpus: EncodedCorpus) -> bool:
        """Whether the model should be judged by its spans, rather than by its labels."""
        return False

    def penalties(self, features: Features | None, margin: float = 0) -> tuple[float, float]:
        """The L1 and L2 penalties. The `features` may suggest the second, which a margin raises."""
        c2 = self.c2
        if isinstance(c2, str) and c2 == "auto":
            c2 = 1 + margin / 3
            if features and self.penalty_key in features.penalties:
                c2 *= features.penalties[self.penalty_key] * features.penalty_factor
            c2 = 0.0 if self.prior == "exponential" else round(c2, 6)
        check_number("c1", self.c1)
        check_number("c2", c2)
        return float(self.c1), float(c2)

    def with_penalties(self, c1: float, c2: float) -> Self:
        """This recipe with other penalties."""
        return replace(self, c1=c1, c2=c2)

    @abstractmethod
    def tables(self, corpus: EncodedCorpus) -> Tables:
        """The weights that the data calls for, all zero."""

    def adapt_tables(self, tables: Tables, corpus: EncodedCorpus) -> Tables:
        """Tables that came from another model, perhaps another tool's, in the form that the objective needs."""
        return tables

    @abstractmethod
    def layout(self, corpus: EncodedCorpus, tables: Tables, owners: np.ndarray | None) -> Layout:
        """The tables arranged as one vector of weights. `owners` ties some of them together."""

    @abstractmethod
    def objective(
        self, corpus: EncodedCorpus, threads: Threads, layout: Layout, class_weights: np.ndarray | None = None
    ) -> LocalObjective:
        """The loss of the corpus's own shards."""

    def tolerance(self, problem: Problem[CorpusObjective], options: Options) -> float | None:
        """The solver's tolerance, or None to let it choose."""
        return options.tol

    def examine(
        self, problem: Problem[CorpusObjective], run: Run, corpus: EncodedCorpus, options: Options
    ) -> dict[str, Any]:
        """Further facts for the record, which can be found only while the data is at hand."""
        return {}

    @abstractmethod
    def model(self, corpus: EncodedCorpus, tables: Tables, record: Record) -> Model:
        """The fitted model that has these weights."""


def _as_json(value: Any) -> Any:
    """A parameter as JSON values. A dict's keys need not be strings, and an object such as a generator is None."""
    if isinstance(value, dict):
        return {"items": _as_json(list(value.items()))}
    if isinstance(value, set | frozenset):
        return sorted(map(_as_json, value), key=repr)
    if isinstance(value, list | tuple | np.ndarray):
        return [_as_json(each) for each in value]
    return value if isinstance(value, str | int | float | np.generic) else None
