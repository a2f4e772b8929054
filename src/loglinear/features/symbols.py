"""The observations of an HMM: a known word or, for an unknown word, a guess from its shape and its ending."""

from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.errors import InputError
from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Encoded, Rows
from loglinear.features.template.template import Template
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.jit import jit
from loglinear.kernels.offsets import offsets_of

PREFIX = "U="
IMPOSSIBLE = -1000.0  # a finite score whose exponential is 0

# The clues to an unknown word's label, least specific first. The last is counted on all words, the others on rare ones.
CLUES = """\
Uany
Ukind:%x[0,0|shape|prefix:1]
Ushape:%x[0,0|shape|prefix:4]
Usuffix1:%x[0,0|shape|prefix:4]/%x[0,0|lower|suffix:1]
Usuffix2:%x[0,0|shape|prefix:4]/%x[0,0|lower|suffix:2]
Usuffix3:%x[0,0|shape|prefix:4]/%x[0,0|lower|suffix:3]
Usuffix4:%x[0,0|shape|prefix:4]/%x[0,0|lower|suffix:4]
Usuffix5:%x[0,0|shape|prefix:4]/%x[0,0|lower|suffix:5]
Ulower:%x[0,0|lower]
"""


class Guesser(NamedTuple):
    """The model of unknown words. It estimates P(label | word) by successive abstraction.

    The counts of each clue are smoothed by the estimate from the less specific clues before it.
    """

    template: Template
    clues: Vocabulary
    counts: Rows  # how often each label occurs with each clue
    strengths: np.ndarray  # for each line of the template, how many counts the estimate before it is worth
    totals: np.ndarray  # how often each label occurs in training
    cutoff: float  # a label is pruned if its probability is below this fraction of the best label's

    def probabilities(self, tokens: list[Any]) -> np.ndarray:
        ids = self.template.encode(Batch(tokens), Names(self.clues, self.clues)).nodes.ids  # type: ignore[union-attr]
        out = np.repeat(self.totals[None] / self.totals.sum(), len(tokens), 0)
        _smooth_by_clues(ids.reshape(len(tokens), len(self.strengths)), *self.counts, self.strengths, out)
        return out

    def emissions(self, tokens: list[Any], prune: bool) -> np.ndarray:
        """P(word | label) by Bayes' rule, as though each word had been seen once."""
        guess = self.probabilities(tokens)
        if prune:
            guess[guess < self.cutoff * guess.max(axis=1, keepdims=True)] = 0
        return guess / self.totals


class Symbols(Features):
    """An HMM's features. A known word is an attribute, and an unknown word has its guessed log emissions as columns."""

    kind = "symbols"

    def __init__(self, guesser: Guesser | None = None, prune: bool = True) -> None:
        self.guesser, self.prune = guesser, prune
        self._word = Template(f"{PREFIX}%x[0,0]")

    def look_up(self, batch: Batch, names: Names, prune: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The id of each token, the positions of the unknown tokens, and those tokens' emission probabilities."""
        ids = self._word.encode(batch, names).nodes.ids  # type: ignore[union-attr]
        unknown = np.flatnonzero(ids < 0)
        if not len(unknown):
            return ids, unknown, np.empty((0, len(names.labels)))
        if self.guesser is None:
            raise InputError(batch.where(unknown[0]), f": the model has no symbol {batch.rows[unknown[0]]!r:.60}")
        return ids, unknown, self.guesser.emissions([batch.rows[row] for row in unknown.tolist()], prune)

    def encode(self, batch: Batch, names: Names) -> Encoded:
        ids, unknown, emissions = self.look_up(batch, names, self.prune)
        matrix = np.zeros((len(ids), self.column_count)) if self.guesser else None
        if matrix is not None and len(unknown):
            matrix[unknown] = finite_log(emissions)
        return Encoded(Rows.uniform(ids[:, None]), matrix=matrix)

    @property
    def column_count(self) -> int:
        return len(self.guesser.totals) if self.guesser else 0

    def column_names(self) -> list[str]:
        return [f"unknown word[{column}]" for column in range(self.column_count)]

    def state(self) -> dict[str, Any]:
        if self.guesser is None:
            return {}
        template, clues, (offsets, labels, counts), *others = self.guesser
        arrays = [np.diff(offsets), labels, counts, *others]
        return {"text": template.text, "clues": clues.state(), "arrays": arrays, "prune": self.prune}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        if not state:
            return cls()
        lengths, labels, counts, strengths, totals, cutoff = state["arrays"]
        clues, offsets = Vocabulary.from_state(state["clues"]), offsets_of(lengths, len(labels))
        numbers = np.concatenate([counts, strengths, totals])
        fits = len(lengths) == len(clues) and labels.shape == counts.shape and numbers.ndim == 1
        if not (fits and np.all((labels >= 0) & (labels < len(totals))) and np.all((numbers > 0) & (numbers < 1e300))):
            raise ValueError("the model of unknown words is malformed")
        counts = Rows(offsets, labels.astype(np.int32), counts.astype(np.float64))
        others = strengths.astype(np.float64), totals.astype(np.float64), min(float(cutoff), 1.0)
        return cls(Guesser(Template(state["text"]), clues, counts, *others), bool(state["prune"]))


def finite_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities, out=np.full(probabilities.shape, IMPOSSIBLE), where=probabilities > 0)


@jit
def _smooth_by_clues(
    clues: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    strengths: np.ndarray,
    out: np.ndarray,
) -> None:
    for word in range(len(clues)):
        # The estimate is out[word] / scale, which avoids rescaling it at each clue.
        scale = 1.0
        for line in range(len(strengths)):
            clue = clues[word, line]
            if clue >= 0:
                unit = scale / strengths[line]
                for k in range(offsets[clue], offsets[clue + 1]):
                    out[word, labels[k]] += unit * counts[k]
                    scale += unit * counts[k]
        for label in range(out.shape[1]):
            out[word, label] *= 1 / scale
