"""Dual coordinate ascent."""

import numpy as np
import pytest
from sklearn.base import clone

import loglinear as ll


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 40])
@pytest.mark.parametrize("c2", [0.001, 0.3, 30])
def test_the_dual_reaches_the_optimum(c2, classes, intercept):
    random = np.random.default_rng(0)
    y = random.integers(0, classes, 300)
    X = [[f"w{word}" for word in random.integers(0, 200 + 9 * label, label % 7 + i % 5)] for i, label in enumerate(y)]
    weights = random.random(300) * 2
    for model in (ll.MaxEntClassifier(c2=c2, min_count=2), ll.LogisticRegression(C=0.5 / c2, class_weight={0: 0})):
        model.set_params(fit_intercept=intercept, class_weight=None if intercept else model.class_weight)
        dual, lbfgs = (clone(model).set_params(solver=name, tol=1e-8).fit(X, y, weights) for name in ("dual", "lbfgs"))
        assert dual.converged_ and dual.objective_ == pytest.approx(lbfgs.objective_, rel=1e-6)
