"""The estimates of curvature that precondition the solvers, against their definitions."""

import itertools

import numpy as np
import pytest
from reference import Enumeration, finite_differences, problem_of, toy_items, toy_rows
from scipy import sparse

import loglinear as ll
from loglinear.features.encoded import Rows
from loglinear.objectives.curvature.fisher import Fisher


@pytest.fixture
def chain():
    """A CRF's objective, whose weights for labels and for pairs of labels both meet real values."""
    objective = problem_of(
        ll.CRF(ll.Template("U:%x[0,0]\nB:%x[0,0]\nB")),
        [[item["word"] for item in items] for items in toy_items(8)[0]],
        toy_items(8)[1],
        np.linspace(0.5, 2, 8),
    ).objective
    (shard,), random = objective.shards, np.random.default_rng(0)
    inputs = {name: Rows(*rows[:2], random.uniform(0.5, 2, len(rows.ids))) for name, rows in shard.inputs.items()}
    return type(objective)(objective.layout, objective.labels, [shard._replace(inputs=inputs)], objective.threads)


def features(objective, t, previous, label):
    """The value of each weight's feature at token `t` of the data. `previous` is None at a sequence's start."""
    inputs, labels, parts = objective.shards[0].inputs, objective.labels, []
    for name, table in objective.layout.tables.items():
        values = np.zeros(table.shape)
        if name == "pairs":
            if previous is not None:
                values[previous, label] = 1
        elif name != "edges" or previous is not None:
            offsets, ids, given = inputs[name]
            for k in range(offsets[t], offsets[t + 1]):
                values[ids[k], previous * labels + label if name == "edges" else label] += given[k]
        parts.append(values.flat[table.keys()])
    return np.concatenate(parts)


def path_features(objective, first, path):
    return sum(features(objective, first + t, *pair) for t, pair in enumerate(itertools.pairwise([None, *path])))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifiers_diagonal_is_that_of_the_hessian(classes, container):
    X, y = toy_rows(classes=classes)
    problem = problem_of(ll.LogisticRegression(), container(X), y, np.linspace(0.5, 2, len(y)))
    weights = np.random.default_rng(0).normal(size=problem.size)
    hessian = finite_differences(lambda w: problem.evaluate(w).gradient, weights)
    np.testing.assert_allclose(problem.evaluate(weights, diagonal=True).diagonal, hessian.diagonal(), rtol=1e-6)


def test_a_chains_diagonal_sums_the_variances_of_single_labels(chain):
    """A pair's variance is taken as that of either label, where the other is the true one."""
    (shard,), weights, expected = chain.shards, np.random.default_rng(0).normal(size=chain.size), np.zeros(chain.size)
    for (first, stop), weight in zip(itertools.pairwise(shard.starts), shard.weights, strict=True):
        paths = Enumeration(range(3), stop - first, lambda path, a=first: weights @ path_features(chain, a, path))
        for (i, label), p in np.ndenumerate(paths.marginals()):
            t = first + i
            squares = features(chain, t, shard.labels[t - 1] if i else None, label) ** 2
            if t + 1 < stop:
                following = shard.labels[t + 1]
                squares += (features(chain, t + 1, label, following) - features(chain, t + 1, None, following)) ** 2
            expected += weight * p * (1 - p) * squares
    np.testing.assert_allclose(chain.evaluate(weights, diagonal=True).diagonal, expected, atol=1e-9)


def test_the_fisher_matrix_sums_a_product_for_each_run_of_wrong_labels(chain):
    (shard,), random = chain.shards, np.random.default_rng(0)
    chosen = np.flatnonzero(np.arange(chain.size) % 5 != 1)
    fisher, expected = Fisher(chain.layout, chain.labels, chosen), np.zeros((len(chosen), len(chosen)))
    found = np.zeros_like(expected, np.float32)
    for _ in range(5):
        drawn, kept = random.integers(3, size=shard.size, dtype=np.int32), random.random(shard.size) < 0.8
        fisher.add(shard, drawn, shard.labels, kept, 0.3, found)
        for (first, stop), weight in zip(itertools.pairwise(shard.starts), shard.weights, strict=True):
            true = path_features(chain, first, shard.labels[first:stop])
            for wrong, tokens in itertools.groupby(range(first, stop), (drawn != shard.labels).__getitem__):
                run, changed = list(tokens), shard.labels.copy()
                changed[run] = drawn[run]
                if wrong and kept[run[0]]:
                    change = (path_features(chain, first, changed[first:stop]) - true)[chosen]
                    expected += 0.3 * weight * np.outer(change, change)
    assert expected.any()
    np.testing.assert_allclose(found, np.tril(expected), atol=1e-4)
