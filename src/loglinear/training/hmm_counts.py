"""Estimating an HMM's probabilities by counting in labelled sequences."""

from typing import Any

import numpy as np
from scipy import sparse

from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.encoded import Rows
from loglinear.features.symbols import CLUES, PREFIX, Guesser
from loglinear.features.template.template import Template
from loglinear.features.vocabulary import Vocabulary
from loglinear.objectives.shard import Shard
from loglinear.training.encoding import EncodedCorpus
from loglinear.training.sparsity import count_pairs
from loglinear.weights.histories import history_count, join_history, split_history
from loglinear.weights.layout import Tables
from loglinear.weights.table import WeightTable

# These values were chosen on the development split of the English Web Treebank.
_RARE = 10  # A word that occurs no more often than this stands in for the unknown words.
_CLUE_STRENGTH, _LOWER_STRENGTH, _WORD_STRENGTH = 6.0, 1.0, 0.5  # pseudo-counts for smoothing
_CUTOFF = 3e-3  # A guessed label is dropped if it has less than this share of the best label's probability.
_WORDS_AT_ONCE = 4096


def _leave_one_out(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """A relative frequency with one occurrence left out."""
    return np.divide(count - 1, total - 1, out=np.zeros(len(count)), where=total > 1)


def count_transitions(corpus: EncodedCorpus, order: int, mixture: Any) -> tuple[Tables, np.ndarray]:
    """The tables of transition probabilities, and the weights with which they mix unigrams, bigrams and trigrams.

    If `mixture` does not give the weights, deleted interpolation finds them: each longest n-gram votes for the order
    that best predicts it once it is left out (Brants 2000).
    """
    labels = len(corpus.names.labels)

    def history(shard: Shard) -> Rows:
        """Unlike a weight's history, this one counts the start of the sequence as a previous label."""
        return Rows.one_each(join_history(shard.previous(labels, 2) * (order == 2), shard.previous(labels), labels))

    longest = count_pairs(corpus, history, (history_count(labels, 2) if order == 2 else labels + 1, labels))
    rows, cells, counts = longest.attributes(), longest.cells, longest.values
    _, previous = split_history(rows, labels)
    pairs = np.bincount(previous * labels + cells, counts, (labels + 1) * labels).reshape(-1, labels)
    label_counts, previous_totals, history_totals = (
        pairs.sum(axis=0),
        pairs.sum(axis=1),
        np.bincount(rows, counts)[rows],
    )
    if mixture is None:
        estimates = [
            _leave_one_out(label_counts[cells], np.full(len(cells), label_counts.sum())),
            _leave_one_out(pairs[previous, cells], previous_totals[previous]),
            _leave_one_out(counts, history_totals),
        ]
        mixture = np.bincount(np.argmax(estimates[: order + 1], axis=0), counts, order + 1)
        mixture[0] = max(mixture[0], 1e-6 * mixture.sum())  # So that no pair of labels is impossible.
    mixture = np.array(mixture, np.float64) / np.sum(mixture)
    unigrams = label_counts / label_counts.sum()
    bigrams = np.divide(
        pairs, previous_totals[:, None], out=np.tile(unigrams, (labels + 1, 1)), where=previous_totals[:, None] > 0
    )
    share = mixture[0] / mixture[:2].sum() if mixture[0] else 0.0
    mixed = share * unigrams + (1 - share) * bigrams
    tables = {"pairs": WeightTable.of_dense(mixed[:-1]), "first": WeightTable.of_dense(mixed[-1:])}
    if order == 2:  # "first" alone scores the first label.
        tables["triples"] = longest.with_values(counts / history_totals).where(previous < labels)
    return tables, mixture


def count_emissions(corpus: EncodedCorpus) -> tuple[WeightTable, Guesser]:
    """The table of P(word | label) and the guesser of unknown words, whose guesses also smooth the known words."""
    words = [name.removeprefix(PREFIX) for name in corpus.names.nodes.names()]
    table = count_pairs(corpus, "nodes", (len(words), len(corpus.names.labels)))
    counts = sparse.csr_array((table.values, table.cells, table.starts), table.shape)
    frequency, guesser = counts.sum(axis=1), _fit_guesser(words, counts)
    parts = []
    for first in range(0, len(words), _WORDS_AT_ONCE):
        span = slice(first, first + _WORDS_AT_ONCE)
        seen = counts[span].toarray()
        smoothed = seen + _WORD_STRENGTH * guesser.probabilities(words[span])
        smoothed[(seen == 0) & (smoothed < _CUTOFF * smoothed.max(axis=1, keepdims=True))] = 0
        parts.append(sparse.csr_array(smoothed * (frequency[span] / smoothed.sum(axis=1))[:, None]))
    table = WeightTable.of_sparse(sparse.vstack(parts))
    return table.with_values(table.values / np.bincount(table.cells, table.values)[table.cells]), guesser


def _fit_guesser(words: list[str], counts: Any) -> Guesser:
    """Count the labels of each clue to a word, such as its suffix, from the [word, label] `counts`."""
    template, clues = Template(CLUES), Vocabulary(growing=True)
    rows: Any = template.encode(Batch(words), Names(clues, clues)).nodes
    frequency, lines = counts.sum(axis=1), len(rows.ids) // len(words)
    # A rare word votes once, however often it occurs.
    votes = np.repeat(((frequency <= _RARE) / np.maximum(frequency, 1))[:, None], lines, 1)
    votes[:, -1] = np.maximum(frequency, 1) ** -0.5
    by_clue = sparse.csr_array(rows._replace(values=votes.reshape(-1)).matrix(len(clues)).T @ counts)
    by_clue.eliminate_zeros()
    strengths = np.array([_CLUE_STRENGTH] * (lines - 1) + [_LOWER_STRENGTH])
    return Guesser(template, clues.frozen(), Rows.of_matrix(by_clue), strengths, counts.sum(axis=0), _CUTOFF)
