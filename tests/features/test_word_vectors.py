"""Dense features that are folded by word, and their scale."""

import numpy as np
import pytest
from reference import finite_differences, problem_of, toy_words

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.features.folded import FoldedMatrix, VectorLookup
from loglinear.features.vectors.clusters import Clusters
from loglinear.kernels.memory import Spill

RANDOM = np.random.default_rng(0)


def test_a_folded_matrix_acts_as_the_whole_one():
    vectors, rows, own = RANDOM.normal(size=(5, 3)), RANDOM.integers(5, size=(2, 9), dtype=np.int32), np.eye(9, 2)
    folded = Spill()(FoldedMatrix([VectorLookup(vectors, rows), VectorLookup(own)]))
    whole = np.hstack([vectors[rows[0]], vectors[rows[1]], own])
    assert folded.lookups[0].vectors.base is not None and np.array_equal(folded[2:6], whole[2:6])
    weights, scores, counts = RANDOM.normal(size=(8, 8)), np.zeros((9, 8)), np.zeros((8, 8))
    folded.add_product(weights, scores)
    folded.add_transposed_product(scores, counts)
    np.testing.assert_allclose(scores, whole @ weights)
    np.testing.assert_allclose(counts, whole.T @ scores)


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_the_gradient(kind):
    X, y = toy_words(8)
    words = sorted({word for tokens in X for word in tokens})
    vectors = ll.Embeddings(words, RANDOM.normal(size=(len(words), 3)))
    vectors.neighbour_dimensions = 2
    problem = problem_of(kind([ll.Template("U:%x[0,0]\nB"), vectors]), X, y)
    point = RANDOM.normal(size=problem.size)
    expected = finite_differences(lambda weights: problem.evaluate(weights).loss, point)
    np.testing.assert_allclose(problem.evaluate(point).gradient, expected, atol=1e-5)


def words_with_vectors():
    labels = RANDOM.integers(2, size=300)
    return [[f"w{number}"] for number in range(300)], labels[:, None], RANDOM.normal(size=(300, 20))


def test_the_vectors_own_scale_and_offset_make_no_difference():
    X, y, vectors = words_with_vectors()
    vectors[:, 0] += 3 * y[:, 0]
    found = [
        ll.CRF(ll.Embeddings(np.ravel(X).tolist(), each)).fit(X, y).predict_proba(X)
        for each in (vectors, 1e4 * vectors + 1e4)
    ]
    np.testing.assert_allclose(*found, atol=0.01)


def test_vectors_that_are_noise_are_turned_down():
    X, y, noise = words_with_vectors()
    factors = [
        ll.CRF(ll.Embeddings(np.ravel(X).tolist(), each)).fit(X, y).model_.features.scale.factor
        for each in (noise, noise + y)
    ]
    assert factors[0] < factors[1] / 3


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_kept_scores_are_those_of_the_features(kind):
    X, y = toy_words(30)
    words = sorted({word for tokens in X for word in tokens})[1:]
    vectors = ll.Embeddings(words, RANDOM.normal(size=(len(words), 3)))
    vectors.neighbour_dimensions = 2
    clusters = Clusters.of((word, f"{number:03b}") for number, word in enumerate(words))
    for features in (["words", clusters, vectors], [clusters], [ll.Template("B:%x[0,0]"), vectors]):
        model = kind(features).fit(X, y).model_
        for tokens in [["unseen", *X[0]], *X[:9], []]:
            batch = Batch.of_sequences([tokens, X[1]])
            np.testing.assert_allclose(model.scores(batch)[0], model.node_scores(model.encode(batch), batch), atol=1e-9)
