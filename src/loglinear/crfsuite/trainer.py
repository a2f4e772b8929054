"""python-crfsuite's `BaseTrainer` and `Trainer`."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from loglinear.crfsuite.item_sequence import ItemSequence
from loglinear.crfsuite.parameters import Parameter, algorithm_named
from loglinear.crfsuite.training import Example, Fit, shard_of
from loglinear.crfsuite.training_log import TrainingLog, holdout_scores
from loglinear.features.base import Names
from loglinear.features.vocabulary import Vocabulary
from loglinear.files import FilePath, replacing
from loglinear.formats.export import crfsuite_bytes
from loglinear.formats.foreign import check_label_count, text_of
from loglinear.kernels.threads import Threads
from loglinear.models.crf import CRFModel
from loglinear.solvers.driver import Step


class BaseTrainer:
    """Collects sequences and trains on them. All progress goes to `message`.

    `n_jobs`, which python-crfsuite lacks, is the number of threads; -1 is one for each core.

    >>> trainer = BaseTrainer("lbfgs", {"c2": 0.1}, verbose=False)
    >>> trainer.append([["two"], ["eggs"]], ["QTY", "NAME"])
    >>> trainer.train("recipes.crfsuite")
    """

    n_jobs: int | None = -1
    verbose = True
    logparser: TrainingLog | None = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        """As in python-crfsuite, a subclass works even if it does not call `__init__`."""
        trainer = super().__new__(cls)
        BaseTrainer.select(trainer, "lbfgs")
        BaseTrainer.clear(trainer)
        return trainer

    def __init__(
        self, algorithm: str | None = None, params: Mapping[str, Any] | None = None, verbose: bool = True
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        self.set_params(params or {})
        self.verbose = verbose

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose "lbfgs", "l2sgd" or "ap". The parameters go back to their defaults."""
        self._algorithm = algorithm_named(algorithm, type)
        self._values = {name: parameter.default for name, parameter in self._algorithm.parameters.items()}

    def params(self) -> list[str]:
        return list(self._values)

    def get_params(self) -> dict[str, Any]:
        return dict(self._values)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def get(self, name: str) -> Any:
        self._parameter(name)
        return self._values[name]

    def set(self, name: str, value: Any) -> None:
        self._values[name] = self._parameter(name).cast(name, value)

    def help(self, name: str) -> str:
        return self._parameter(name).help

    def _parameter(self, name: str) -> Parameter:
        if name not in self._values:
            raise ValueError(f"Parameter not found: {name}; this algorithm has {', '.join(self._values)}")
        return self._algorithm.parameters[name]

    def clear(self) -> None:
        """Forget the sequences."""
        self._examples: list[Example] = []
        self._attributes, self._labels = Vocabulary(growing=True), dict[str, int]()

    def append(self, xseq: Iterable[Any], yseq: Iterable[str], group: int = 0) -> None:
        """Add a sequence. `train` can hold out those of one `group`."""
        labels = [text_of(label) if isinstance(label, bytes) else label for label in yseq]
        for label in labels:
            if not isinstance(label, str):
                raise TypeError(f"a label must be a string, not {label!r:.60}")
        sequence = ItemSequence(xseq, number=len(self._examples))
        rows = sequence.rows
        if rows.size != len(labels):
            raise ValueError(f"The numbers of items and labels differ: |x| = {rows.size}, |y| = {len(labels)}")
        ids = [self._labels.setdefault(label, len(self._labels)) for label in labels]
        self._examples.append(Example(rows._replace(ids=self._attributes.ids(sequence.names)), ids, group))

    def train(self, model: FilePath, holdout: int = -1) -> None:
        """Train, and write the file `model` unless it is "". The group `holdout` is only reported on."""
        if model == "":
            self._fitted(holdout)
            return
        with replacing(model) as stream:  # A path that cannot be written fails now, not after the training.
            stream.write(crfsuite_bytes(self._fitted(holdout)))
        self._report("end", "Stored the model\n")

    def _fitted(self, holdout: int) -> CRFModel:
        log = self.logparser = TrainingLog()
        training = [each for each in self._examples if each.labels and (holdout < 0 or each.group != holdout)]
        held = [each for each in self._examples if each.labels and holdout >= 0 and each.group == holdout]
        self._report("start", f"Training on {len(training):,} sequences, with {len(held):,} held out\n")
        try:
            if not training:
                raise ValueError("there is nothing to train on; append a sequence first")
            check_label_count(len(self._labels))
        except ValueError as error:
            self._report("prepare_error", f"{error}\n")
            raise
        names = Names(self._attributes.frozen(), Vocabulary(), list(map(str, self._labels)), 1)
        held_out, started = shard_of(held) if held else None, time.perf_counter()

        def on_step(step: Step) -> None:
            weights = fit.run.weights
            info = {
                "num": step.iteration,
                "loss": float(step.objective),
                "feature_norm": float(np.einsum("i,i", weights, weights)) ** 0.5,
                "active_features": int(np.count_nonzero(weights)),
                "time": step.seconds - fit.run.history[-2].seconds,
                **(holdout_scores(fit.model(), held_out) if held_out else {"scores": {}}),
            }
            log.iterations.append(info)
            accuracy = f"  held-out accuracy {info['item_accuracy_float']:.4f}" if held_out else ""
            text = f"Iteration {step.iteration:<4} loss {step.objective:.6f}  {info['active_features']:,} active"
            self._report("iteration", f"{text}{accuracy}\n", info)

        with Threads(self.n_jobs) as threads:
            fit = Fit(names, shard_of(training), self._values, threads)
            log.featgen_num_features, log.featgen_seconds = (
                len(fit.run.weights),
                time.perf_counter() - started,
            )
            self._report("featgen_progress", f"{len(names.nodes):,} attributes, {len(names.labels):,} labels\n", 100)
            self._report("featgen_end", f"Number of features: {log.featgen_num_features}\n")
            self._report("prepared", f"Solver: {self._algorithm.solver}\n")
            fit.solve(self._algorithm.solver, on_step)
        log.training_seconds = time.perf_counter() - started - log.featgen_seconds
        self._report("optimization_end", f"Stopped ({fit.run.reason}) after {log.training_seconds:.3f} s\n")
        return fit.model()

    def _report(self, event: str, text: str, *details: Any) -> None:
        assert self.logparser is not None
        self.logparser.log.append(text)
        self._event = event, details
        self.message(text)

    def message(self, message: str) -> None:
        if self.verbose:
            print(message, end="")


class Trainer(BaseTrainer):
    """A trainer that, if `verbose`, hands each message to an `on_` method. `logparser` keeps the iterations.

    >>> trainer = Trainer(params={"max_iterations": 2}, verbose=False)
    >>> trainer.append([["two"], ["eggs"]], ["QTY", "NAME"])
    >>> trainer.train("")
    >>> trainer.logparser.last_iteration["num"]
    2
    """

    def message(self, message: str) -> None:
        if self.verbose:
            event, details = self._event
            getattr(self, f"on_{event}")(message, *details)

    def _show(self, log: str, *details: Any) -> None:
        print(log, end="")

    on_start = on_featgen_progress = on_featgen_end = on_prepared = on_prepare_error = _show
    on_iteration = on_optimization_end = on_end = _show
