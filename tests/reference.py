"""Slow, obvious twins of the fast code, and small data to compare them on."""

import itertools
import math

import numpy as np
from scipy.special import logsumexp

from loglinear.kernels.threads import Threads
from loglinear.training import Corpus, Options
from loglinear.training.solving import Solving


class Enumeration:
    """Every path of one sequence, given a function that scores a path."""

    def __init__(self, labels, length, score):
        self.labels, self.length = list(labels), length
        scores = {path: score(path) for path in itertools.product(self.labels, repeat=length)}
        self.scores = {path: value for path, value in scores.items() if value > -math.inf}
        self.log_z = logsumexp(list(self.scores.values())) if self.scores else -math.inf
        self.p = {path: math.exp(value - self.log_z) for path, value in self.scores.items()}

    def chance(self, holds):
        return sum(p for path, p in self.p.items() if holds(path))

    def marginals(self):
        out = np.zeros((self.length, len(self.labels)))
        for path, p in self.p.items():
            out[range(self.length), list(map(self.labels.index, path))] += p
        return out

    def edge_marginals(self):
        out = np.zeros((max(self.length - 1, 0), len(self.labels), len(self.labels)))
        for path, p in self.p.items():
            for t, pair in enumerate(itertools.pairwise(map(self.labels.index, path))):
                out[t][pair] += p
        return out

    def entropy(self):
        return -sum(p * (self.scores[path] - self.log_z) for path, p in self.p.items())

    def check_ranking(self, ranked, n):
        """Paths that tie may come in either order."""
        assert len({tuple(path) for path, _ in ranked}) == len(ranked) == min(n, len(self.scores))
        best = sorted(self.scores.values(), reverse=True)[:n]
        np.testing.assert_allclose([self.scores[tuple(path)] for path, _ in ranked], best, rtol=1e-12, atol=1e-8)
        np.testing.assert_allclose([p for _, p in ranked], np.exp(np.array(best) - self.log_z), atol=1e-7)


def spans_in(path):
    """conlleval's spans of IOB labels, as (type, start, end)."""
    spans = []
    for t, label in enumerate(path):
        if label[0] == "I" and t and path[t - 1][2:] == label[2:]:
            spans[-1] = (*spans[-1][:2], t + 1)
        elif label != "O":
            spans.append((label[2:], t, t + 1))
    return spans


def is_iob2(path):
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(("O", *path)))


def toy_words(count=30, seed=0, labels="ABC"):
    """Words that hint at their labels, and labels that hint at the next."""
    random = np.random.default_rng(seed)
    X, y = [], []
    for _ in range(count):
        states = np.cumsum(random.choice([0, 1, 1, 1, 2], random.integers(1, 7))) % len(labels)
        X.append([f"w{2 * state + random.integers(4)}" for state in states])
        y.append([labels[state] for state in states])
    return X, y


def toy_items(count=30, seed=0, labels="ABC"):
    X, y = toy_words(count, seed, labels)
    random = np.random.default_rng(seed)
    return [[{"word": word, "size": random.random(), "bias": 1} for word in words] for words in X], y


def toy_rows(count=80, width=4, classes=3, seed=0):
    """Features in [0, 1), and labels drawn from a softmax of them."""
    random = np.random.default_rng(seed)
    X = random.random((count, width))
    return X, np.argmax(
        (X - 0.5) @ random.normal(0, 2, (width, classes)) + random.gumbel(size=(count, classes)), axis=1
    )


def problem_of(estimator, X, y, sample_weight=None, n_jobs=1):
    recipe, options = estimator.to_recipe(), Options.from_settings(vars(estimator))
    corpus = recipe.encode(Corpus(X, y, sample_weight), options, None, ())
    return Solving(recipe, corpus, options, Threads(n_jobs)).problem


def finite_differences(function, point, step=1e-5):
    return np.array([(function(point + e) - function(point - e)) / (2 * step) for e in step * np.eye(len(point))])
