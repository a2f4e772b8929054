"""Logistic regression: the time to get within 1e-5 of the optimum, against the fastest peer.

Every solver, ours too, runs at the loosest of a row of tolerances that gets there. There is no intercept, since
LIBLINEAR would penalise it.
"""

import gzip
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import glum
import numpy as np
import skglm
from liblinear import liblinearutil
from scipy.special import logsumexp
from sklearn import datasets, linear_model
from sklearn.feature_extraction.text import TfidfVectorizer

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed

Fit = Callable[[float], np.ndarray]  # from a tolerance to `coef_`
_TOLERANCES = [10 ** (-half / 2) for half in range(2, 21)]


def _solvers(X: Any, y: np.ndarray, C: float, l1: bool) -> dict[str, Fit]:
    options = {"C": C, "l1_ratio": float(l1), "fit_intercept": False}
    binary, narrow = y.max() == 1, X.shape[1] < 1000

    def of_scikit_learn(name: str) -> Fit:
        return lambda tol: (
            linear_model.LogisticRegression(solver=name, tol=tol, max_iter=300, **options).fit(X, y).coef_
        )

    def of_liblinear(kind: int) -> Fit:
        threads = f" -m {os.cpu_count()}" * (kind != 7 and hasattr(liblinearutil.parameter(), "nr_thread"))

        def fit(tol: float) -> np.ndarray:
            model = liblinearutil.train(2 * y - 1, X, f"-s {kind} -c {C} -e {tol} -q{threads}")
            return np.ctypeslib.as_array(model.w, (1, X.shape[1])) * model.get_labels()[0]

        return fit

    def of_glum(tol: float) -> np.ndarray:
        settings = {"alpha": 1 / (C * len(y)), "l1_ratio": float(l1), "fit_intercept": False, "gradient_tol": tol}
        return glum.GeneralizedLinearRegressor(family="binomial", **settings).fit(X, y).coef_[None]

    def of_skglm(tol: float) -> np.ndarray:
        return (
            skglm.SparseLogisticRegression(1 / (C * len(y)), tol=tol, fit_intercept=False, max_iter=99).fit(X, y).coef_
        )

    names = (
        ["liblinear"] * bool(binary) + ([] if l1 else ["newton-cg", "lbfgs", *["newton-cholesky"] * narrow]) + ["saga"]
    )
    solvers = {f"scikit-learn {name}": of_scikit_learn(name) for name in names}
    if binary:
        kinds = () if isinstance(X, np.ndarray) else (6,) if l1 else (0, 7)
        solvers = {f"LIBLINEAR -s {kind}": of_liblinear(kind) for kind in kinds} | solvers
        solvers |= ({"glum": of_glum} if narrow else {}) | ({"skglm": of_skglm} if l1 else {})
    return {"ours": lambda tol: ll.LogisticRegression(tol=tol, **options).fit(X, y).coef_} | solvers


def race(work: str, X: Any, y: np.ndarray, C: float, l1: bool = False) -> Row:
    def objective(coef: np.ndarray) -> float:
        scores = X @ (np.vstack([0 * coef, coef]) if len(coef) == 1 else coef).T
        penalty = np.abs(coef).sum() if l1 else (coef**2).sum() / 2
        return (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]).sum() + penalty / C

    solvers, times = _solvers(X, y, C, l1), {}
    goal = objective(solvers["ours"](1e-9)) * (1 + 1e-5)
    for name, fit in solvers.items():
        fastest = min([math.inf, *(seconds for other, seconds in times.items() if other != "ours")])
        if name in ("skglm", "glum"):
            fit(0.1)  # They compile or load on first use.
        for tol in _TOLERANCES:
            seconds, coef = timed(lambda fit=fit, tol=tol: fit(tol))
            if objective(coef) <= goal:
                times[name] = min(seconds, timed(lambda fit=fit, tol=tol: fit(tol), 3 if seconds < 2 else 1)[0])
            if name in times or seconds > 1.5 * fastest:
                break
    ours, peer = times.pop("ours"), min(times, key=times.__getitem__)
    default = timed(lambda: solvers["ours"](None), 2)[0]
    return Row(work, peer, times[peer], ours, f"{default:.2g} s at our default tolerance")


def _libsvm(path: Path) -> tuple[Any, np.ndarray]:
    with gzip.open(path) as stream:
        X, y = datasets.load_svmlight_file(stream)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, (y > 0).astype(int)


def run(folder: Path) -> Iterator[Row]:
    texts, groups = corpora.newsgroups(folder, "train")
    news, topic = TfidfVectorizer().fit_transform(texts), np.unique(groups, return_inverse=True)[1]
    yield race("20 Newsgroups, 20 classes, C=10", news, topic, 10)
    yield race("20 Newsgroups, two classes, C=10", news, topic // 10, 10)
    yield race("20 Newsgroups, two classes, L1, C=10", news, topic // 10, 10, l1=True)
    yield race("a9a, C=1", *_libsvm(folder / "a9a/a9a.gz"), 1)
    yield race("w8a, L1, C=1", *_libsvm(folder / "w8a/w8a.gz"), 1, l1=True)
    yield race(
        "Dense 300,000 × 100, C=1", *datasets.make_classification(300_000, 100, n_informative=50, random_state=0), 1
    )
    X, y = datasets.load_iris(return_X_y=True)
    yield race("Iris, C=1", X, y, 1)
    models = linear_model.LogisticRegression().fit(X, y), ll.LogisticRegression().fit(X, y)
    theirs, ours = (
        timed(lambda m=model: [m.predict_proba(X[:1]) for _ in range(1000)], 3)[0] / 1000 for model in models
    )
    yield Row("`predict_proba` on one row", "scikit-learn", theirs, ours)
