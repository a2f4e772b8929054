"""The record of a training run that python-crfsuite keeps in `Trainer.logparser`."""

from dataclasses import dataclass, field
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from loglinear.chain.dense.inference import DenseInference
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.kernels.offsets import owners
from loglinear.metrics.counts import Matches
from loglinear.models.taggers.crf import CRFModel
from loglinear.objectives.shard import Shard


@dataclass
class TrainingLog:
    iterations: list[dict[str, Any]] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    featgen_num_features: int | None = None
    featgen_seconds: float | None = None
    training_seconds: float | None = None

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None


class LabelScore(NamedTuple):
    match: int
    model: int
    ref: int
    precision: float
    recall: float
    f1: float


def _label_score(match: int, model: int, ref: int) -> LabelScore:
    matches = Matches(match, model, ref)
    return LabelScore(match, model, ref, matches.precision, matches.recall, matches.f1)


def holdout_scores(model: CRFModel, shard: Shard) -> dict[str, Any]:
    """How the model does on held-out data, under python-crfsuite's names."""
    assert shard.starts is not None
    node = model.node_scores(Encoded(shard.inputs["nodes"]), Batch(shard.labels, shard.starts))
    guesses = DenseInference(node, shard.starts, model.transitions).best_path()
    right, count = guesses == shard.labels, len(model.labels)
    counts = (np.bincount(each, minlength=count).tolist() for each in (guesses[right], guesses, shard.labels))
    scores = list(map(_label_score, *counts))
    sequences = len(shard.starts) - 1
    items = Fraction(int(right.sum()), len(right))
    instances = Fraction(sequences - len(np.unique(owners(shard.starts)[~right])), sequences)
    return {
        "scores": {label: score for label, score in zip(model.labels, scores, strict=True) if score.ref},
        **{f"avg_{name}": sum(map(attrgetter(name), scores)) / count for name in ("precision", "recall", "f1")},
        "item_accuracy": items,
        "item_accuracy_float": float(items),
        "instance_accuracy": instances,
        "instance_accuracy_float": float(instances),
    }
