"""Baum-Welch, which fits a first-order HMM to unlabelled sequences by expectation-maximisation."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from loglinear.chain.inference import Expectations, Inference
from loglinear.features.batch import Batch
from loglinear.kernels.offsets import ends
from loglinear.models.taggers.hmm import HMMModel
from loglinear.weights.layout import Tables
from loglinear.weights.table import WeightTable


def hmm_tables(start: np.ndarray, transitions: np.ndarray, emissions: np.ndarray) -> Tables:
    """An HMM's tables, from `start[label]`, `transitions[previous, label]` and `emissions[label, symbol]`."""
    return {
        "first": WeightTable.of_dense(start[None]),
        "pairs": WeightTable.of_dense(transitions),
        "nodes": WeightTable.of_dense(emissions.T),
    }


def random_hmm_tables(states: int, frequencies: np.ndarray, random: np.random.Generator) -> Tables:
    """Starting tables, near the symbols' `frequencies`. They are random, since equal states would stay equal."""
    rows = random.random((1, states)) + 0.5, random.random((states, states)) + 0.5
    start, transitions, emissions = (
        each / each.sum(axis=1, keepdims=True)
        for each in (*rows, frequencies * (random.random((states, len(frequencies))) + 0.1))
    )
    return hmm_tables(start[0], transitions, emissions)


def _expectations(weights: np.ndarray, chain: Inference, _: Batch) -> list[Expectations]:
    return [chain.expectations(weights)]


def baum_welch(model: HMMModel, data: list[tuple[Batch, np.ndarray]]) -> Iterator[tuple[HMMModel, float]]:
    """Yield `model` and then each re-estimate of it, with its negative log likelihood, which never rises.

    `data` pairs each batch with the weights of its sequences.
    """
    labels = len(model.labels)
    words = [model.features.look_up(batch, model.names, True)[0] for batch, _ in data]
    while True:
        loss, pairs, first = 0.0, np.zeros((labels, labels)), np.zeros((1, labels))
        emitted = np.zeros((len(model.names.nodes), labels))
        for (batch, weights), ids in zip(data, words, strict=True):
            (found,) = model.answer(batch, None, functools.partial(_expectations, weights))
            loss -= found.log_z @ weights
            pairs += found.pair_counts[:, :labels]
            first += found.marginals[ends(batch.bounds())[0], :labels].sum(axis=0)
            np.add.at(emitted, ids, found.marginals[:, :labels])
        yield model, float(loss)
        counts = {"first": (first, 1), "pairs": (pairs, 1), "nodes": (emitted, 0)}
        tables = {}
        for name, (table, axis) in counts.items():  # A state that is never visited keeps its probabilities.
            total = table.sum(axis=axis, keepdims=True)
            tables[name] = WeightTable.of_dense(np.divide(table, total, out=model.dense(name), where=total > 0))
        model = replace(model, tables=tables)
