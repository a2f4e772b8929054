"""A fitted hidden MarkovTagger model. Its tables hold probabilities, and its scores are their logarithms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.edges import NO_EDGES, add_ends
from loglinear.chain.inference import Inference, NoPath
from loglinear.chain.lattice.inference import LatticeInference
from loglinear.features.batch import Batch
from loglinear.features.symbols import PREFIX, Symbols, finite_log
from loglinear.kernels.jit import jit
from loglinear.kernels.simd import padded
from loglinear.models.taggers.crf import CRFModel
from loglinear.models.taggers.markov import MarkovTagger
from loglinear.weights.table import WeightTable

# Without the tag dictionary, this is the count given to a known word with a label that it never had.
_UNSEEN = 1e-6


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities, out=np.full(probabilities.shape, -np.inf), where=probabilities > 0)


@dataclass(eq=False, repr=False)
class HMMModel(MarkovTagger):
    """A fitted hidden Markov model, whose tables hold P(word | label), P(first label) and P(label | previous).

    After a pair of labels that has trigram probabilities, those get the share `trigram_weight`, and bigrams the rest.
    """

    kind = "hmm"
    score_meaning = "log P(tokens, labels)"
    features: Symbols
    trigram_weight: float = 0.0
    tag_dictionary: bool = True
    integer_symbols: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = isinstance(self.features, Symbols) and self.features.column_count in (0, len(self.labels))
        if (
            not fits
            or not 0 <= self.trigram_weight <= 1
            or "nodes" not in self.tables
            or any(np.any(t.values < 0) for t in self.tables.values())
        ):
            raise ValueError("an HMM needs symbols, and tables of probabilities")

    def pruned(self) -> "HMMModel":
        """A copy without probabilities of zero. A symbol that no label emits stays in the vocabulary."""
        return replace(self, tables={name: table.where(table.values != 0) for name, table in self.tables.items()})

    def as_weights(self, values: np.ndarray) -> np.ndarray:
        return _log(values)

    def history_scores(self, single: np.ndarray, previous: np.ndarray, triples: np.ndarray) -> np.ndarray:
        share = self.trigram_weight
        return _log(np.vstack([single, (1 - share) * single[previous] + share * triples]))

    def emissions(self, batch: Batch, prune: bool) -> np.ndarray:
        """log P(token | label), padded with -inf. With `prune`, a known word has only its labels from training."""
        ids, unknown, guessed = self.features.look_up(batch, self.names, prune)
        node, table = self._floor(prune)[None].repeat(len(ids), 0), self.tables["nodes"]
        _look_up(ids, table.starts, table.cells, self._log_emissions, node)
        node[unknown, : len(self.labels)] = _log(guessed)
        return node

    def _floor(self, prune: bool) -> np.ndarray:
        floor = np.full(padded(len(self.labels)), -np.inf)
        if self.features.guesser and not prune:
            floor[: len(self.labels)] = np.log(_UNSEEN / self.features.guesser.totals)
        return floor

    @cached_property
    def _log_emissions(self) -> np.ndarray:
        return _log(self.tables["nodes"].values)

    def inference(self, batch: Batch, mask: np.ndarray | None, relaxed: bool) -> Inference:
        node, starts = self.emissions(batch, self.tag_dictionary and not relaxed), batch.bounds()
        if mask is not None:
            node += mask
        add_ends(node, starts, self.end_constraints)
        beam = 0 if relaxed else self.beam or 0
        if beam or self.names.order == 2:
            return LatticeInference(node, starts, self.histories, NO_EDGES, beam=beam)
        add_ends(node, starts, self._ends)
        return DenseInference(node, starts, self.transitions)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.vstack([_log(self.dense("first")), np.zeros(len(self.labels))])

    def local_scores(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        node = self.emissions(batch, self.tag_dictionary)[:, : len(self.labels)]
        return node[0] + self._ends[0], node[1:, None, :] + _log(self.dense("pairs"))

    @property
    def additive_tables(self) -> dict[str, WeightTable]:
        return {}

    def other_terms(self, batch: Batch, path: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        earlier = np.concatenate([[len(self.labels)] * 2, path])
        rows = self.histories.rows[earlier[:-2], earlier[1:-1]]
        emitted = self.emissions(batch, self.tag_dictionary)[np.arange(len(path)), path]
        return {"(emission)": emitted, "(transition)": self.histories.scores[rows, path]}

    @cached_property
    def symbols(self) -> list[Any]:
        """The words or integers that the model knows."""
        words = [name.removeprefix(PREFIX) for name in self.names.nodes.names()]
        return list(map(int, words)) if self.integer_symbols else words

    def log_likelihood(self, X: Any) -> np.ndarray:
        """Each sequence's log P(tokens), summed over all paths."""

        def answer(chain: Inference, _: Batch) -> Any:
            try:
                return chain.log_partition()
            except NoPath:
                if len(chain.starts) > 2:
                    raise
                return [-math.inf]

        return np.array(self.ask(X, None, None, answer))

    def generate(self, length: int, random: np.random.Generator) -> tuple[list[Any], list[Any]]:
        """Draw one sequence of symbols and its labels from the model."""
        labels, table = len(self.labels), self.tables["nodes"]
        node = np.zeros((length, padded(labels)))
        node[:, labels:], starts = -np.inf, np.array([0, length])
        add_ends(node, starts, self.end_constraints)
        path = LatticeInference(node, starts, self.histories, NO_EDGES).sample(1, random)[0]
        words, emitted = np.empty(length, np.int64), table.attributes()
        for label in np.unique(path):
            own, at = table.cells == label, path == label
            words[at] = random.choice(emitted[own], at.sum(), p=table.values[own] / table.values[own].sum())
        return [self.symbols[word] for word in words], [self.labels[label] for label in path]

    def to_crf(self) -> CRFModel:
        """A CRF that gives each path the same probability, given the tokens."""
        if self.names.order != 1:
            raise ValueError("a CRF is of first order, so only an HMM(order=1) converts to one")
        labels, words = len(self.labels), self.tables["nodes"].dense()
        floor = np.exp(self._floor(self.tag_dictionary)[:labels])
        scores = {
            "nodes": np.where(words > 0, words, floor),
            "pairs": self.dense("pairs"),
            "first": self.dense("first"),
        }
        tables = {name: WeightTable.of_dense(finite_log(each)) for name, each in scores.items()}
        if self.features.guesser:
            tables["matrix"] = WeightTable.of_dense(np.eye(labels))
        features = Symbols(self.features.guesser, self.tag_dictionary)
        return CRFModel(features, self.names, tables, scheme=self.scheme, forbidden=self.forbidden)


@jit
def _look_up(ids: np.ndarray, starts: np.ndarray, cells: np.ndarray, scores: np.ndarray, node: np.ndarray) -> None:
    for t in range(len(ids)):
        if ids[t] >= 0:
            for k in range(starts[ids[t]], starts[ids[t] + 1]):
                if scores[k] > -math.inf:
                    node[t, cells[k]] = scores[k]
