"""python-crfsuite's `BaseTrainer` and `Trainer`."""

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from loglinear.crfsuite.examples import TrainingSequences
from loglinear.crfsuite.parameters import Parameter, algorithm_named
from loglinear.crfsuite.training import train_as_crfsuite
from loglinear.crfsuite.training_log import TrainingLog, holdout_scores
from loglinear.features.dicts import Items
from loglinear.files import FilePath, replacing
from loglinear.interop.export import crfsuite_bytes
from loglinear.models.base import MAX_LABELS
from loglinear.models.taggers.crf import CRFModel
from loglinear.training.solving import Solving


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
        """The names of the algorithm's parameters."""
        return list(self._values)

    def get_params(self) -> dict[str, Any]:
        """The value of each parameter."""
        return dict(self._values)

    def set_params(self, params: Mapping[str, Any]) -> None:
        """Set several parameters."""
        for name, value in params.items():
            self.set(name, value)

    def get(self, name: str) -> Any:
        """The value of a parameter."""
        self._parameter(name)
        return self._values[name]

    def set(self, name: str, value: Any) -> None:
        """Set a parameter. A number may be given as a string. `max_iterations=None` means the default."""
        parameter = self._parameter(name)
        is_unset = value is None and name == "max_iterations"
        self._values[name] = parameter.default if is_unset else parameter.cast(name, value)

    def help(self, name: str) -> str:
        """What a parameter does here, if anything."""
        return self._parameter(name).help

    def _parameter(self, name: str) -> Parameter:
        if name not in self._values:
            raise ValueError(f"Parameter not found: {name}; this algorithm has {', '.join(self._values)}")
        return self._algorithm.parameters[name]

    def clear(self) -> None:
        """Forget the sequences."""
        self._examples = TrainingSequences()

    def append(self, xseq: Iterable[Any], yseq: Iterable[str], group: int = 0) -> None:
        """Add a sequence. `train` can hold out those of one `group`."""
        self._examples.add(xseq, yseq, group)

    def train(self, model: FilePath | bytes, holdout: int = -1) -> None:
        """Train, and write the file `model` unless it is "". The group `holdout` is only reported on."""
        if not (path := os.fsdecode(model)):
            self._fitted(holdout)
            return
        with replacing(path) as stream:  # A path that cannot be written fails now, not after the training.
            stream.write(crfsuite_bytes(self._fitted(holdout)))
        self._report("end", "Stored the model\n")

    def _fitted(self, holdout: int) -> CRFModel:
        log = self.logparser = TrainingLog()
        names, training, held_out = self._examples.split(holdout)
        counts = len(training.weights), len(held_out.weights)
        self._report("start", f"Training on {counts[0]:,} sequences, with {counts[1]:,} held out\n")
        if not training.size:
            self._refuse("there is nothing to train on; append a sequence first")
        if len(names.labels) > MAX_LABELS:
            self._refuse(f"there are {len(names.labels):,} labels, and a model can have {MAX_LABELS:,}")
        started = time.perf_counter()

        def on_start(solving: Solving) -> None:
            log.featgen_num_features, log.featgen_seconds = solving.layout.size, time.perf_counter() - started
            self._report("featgen_progress", f"{len(names.nodes):,} attributes, {len(names.labels):,} labels\n", 100)
            self._report("featgen_end", f"Number of features: {log.featgen_num_features}\n")
            self._report("prepared", f"Solver: {self._algorithm.solver}\n")

        def on_step(solving: Solving) -> None:
            weights, (before, step) = solving.run.weights, solving.run.history[-2:]
            model = CRFModel(Items(), names, solving.layout.filled(weights)) if held_out.size else None
            info = {
                "num": step.iteration,
                "loss": float(step.objective),
                "feature_norm": float(np.einsum("i,i", weights, weights)) ** 0.5,
                "active_features": int(np.count_nonzero(weights)),
                "time": step.seconds - before.seconds,
                **(holdout_scores(model, held_out) if model else {"scores": {}}),
            }
            log.iterations.append(info)
            accuracy = f"  held-out accuracy {info['item_accuracy_float']:.4f}" if held_out.size else ""
            text = f"Iteration {step.iteration:<4} loss {step.objective:.6f}  {info['active_features']:,} active"
            self._report("iteration", f"{text}{accuracy}\n", info)

        model = train_as_crfsuite(names, training, self._algorithm.solver, self._values, self.n_jobs, on_start, on_step)
        log.training_seconds = time.perf_counter() - started - (log.featgen_seconds or 0)
        self._report("optimization_end", f"Stopped after {log.training_seconds:.3f} s\n")
        return model

    def _refuse(self, reason: str) -> NoReturn:
        self._report("prepare_error", f"{reason}\n")
        raise ValueError(reason)

    def _report(self, event: str, text: str, *details: Any) -> None:
        assert self.logparser is not None
        self.logparser.log.append(text)
        self._event = event, details
        self.message(text)

    def message(self, message: str) -> None:
        """Receive each line of progress. A subclass can send them elsewhere."""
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
        """Print the message. `on_iteration` is also given its `info`, and `on_featgen_progress` a percentage."""
        print(log, end="")

    on_start = on_featgen_progress = on_featgen_end = on_prepared = on_prepare_error = _show
    on_iteration = on_optimization_end = on_end = _show
