"""Scoring the spans that a model finds in held-out data, which has been encoded once."""

from collections.abc import Sequence

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.kernels.offsets import offsets_of
from loglinear.kernels.threads import Threads
from loglinear.models.base import Model
from loglinear.models.taggers.tagger import Tagger
from loglinear.objectives.shard import Shard
from loglinear.training.encoding import EncodedCorpus

_TOKENS_AT_ONCE = 4096


class HeldOutSpans:
    """Counts the right, predicted and true spans. A span that covers a token of unknown label is not counted."""

    def __init__(self, corpus: EncodedCorpus, threads: Threads) -> None:
        self._pieces = [piece for shard in corpus.shards for piece in shard.pieces(_TOKENS_AT_ONCE)]
        self._threads = threads

    def counts(self, model: Model, thresholds: Sequence[float] = ()) -> np.ndarray:
        """A row of (right, predicted, true) for each threshold, or one row for the model's own predictions."""
        assert isinstance(model, Tagger)
        return np.sum(self._threads.map(lambda piece: _counts(model, piece, thresholds), self._pieces), axis=0)


def span_error(counts: np.ndarray) -> np.ndarray:
    """1 − F1, from counts whose last axis holds (right, predicted, true)."""
    return 1 - 2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1e-300)


def _counts(model: Tagger, shard: Shard, thresholds: Sequence[float]) -> np.ndarray:
    starts, rules, matrix = shard.bounds(), model.span_rules, shard.inputs.get("matrix")
    matrix = matrix.matrix(model.features.column_count) if isinstance(matrix, Rows) else matrix
    encoded = Encoded(shard.inputs.get("nodes"), shard.inputs.get("edges"), matrix)
    chain = model.inference(Batch(shard.labels, starts, encoded=encoded), None, relaxed=True)
    if thresholds or model.threshold:
        found, probabilities = model.spans_in(chain, min(thresholds, default=None))
    else:
        found = np.column_stack(rules.find(chain.best_path(), starts))
        probabilities = np.ones(len(found))
    true = np.column_stack(rules.find(shard.labels, starts))
    unknown_before, token_weights = offsets_of(shard.labels < 0), shard.row_weights()

    def weights(spans: np.ndarray) -> np.ndarray:
        return token_weights[spans[:, 0]] * (unknown_before[spans[:, 0]] == unknown_before[spans[:, 1]])

    true_from = np.full((shard.size, 3), -1)
    true_from[true[:, 0]] = true
    is_right = np.all(true_from[found[:, 0]] == found, axis=1)
    kept = (probabilities >= np.array(thresholds or [0.0])[:, None]) * weights(found)
    return np.column_stack([kept @ is_right, kept.sum(axis=1), np.full(len(kept), weights(true).sum())])
