"""The record of a training run that python-crfsuite keeps in `Trainer.logparser`."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from loglinear.chain.inference import Inference
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded
from loglinear.kernels.offsets import owners
from loglinear.models.crf import CRFModel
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


def holdout_scores(model: CRFModel, shard: Shard) -> dict[str, Any]:
    """How the model does on held-out data, under python-crfsuite's names."""
    assert shard.starts is not None
    node = model.node_scores(Encoded(shard.inputs["nodes"]), Batch(shard.labels, shard.starts))
    guesses, count = Inference(node, shard.starts, model._transitions).best_path(), len(model.labels)
    right = guesses == shard.labels
    counts = (np.bincount(each, minlength=count) for each in (guesses[right], guesses, shard.labels))
    rates = precision_recall_fscore_support(shard.labels, guesses, labels=range(count), zero_division=0.0)[:3]
    scores = map(LabelScore, *(column.tolist() for column in (*counts, *rates)))
    sequences = len(shard.starts) - 1
    items = Fraction(int(right.sum()), len(right))
    instances = Fraction(sequences - len(np.unique(owners(shard.starts)[~right])), sequences)
    return {
        "scores": {label: score for label, score in zip(model.labels, scores, strict=True) if score.ref},
        **{f"avg_{name}": float(rate.mean()) for name, rate in zip(("precision", "recall", "f1"), rates, strict=True)},
        "item_accuracy": items,
        "item_accuracy_float": float(items),
        "instance_accuracy": instances,
        "instance_accuracy_float": float(instances),
    }
