"""From raw text to a fitted classifier, against TfidfVectorizer and scikit-learn's logistic regression."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed

# The peer gets the features and the penalty that make it as accurate as our defaults.
WORDS = {"sublinear_tf": True}
CHARACTERS = WORDS | {"analyzer": "char", "ngram_range": (1, 2)}
C = 10
# Its fastest solvers on these corpora, each at the loosest tolerance that keeps its accuracy.
SOLVERS = {"newton-cg": 1e-4, "saga": 1e-2}


def run(folder: Path) -> Iterator[Row]:
    yield from _compare("20 Newsgroups", corpora.newsgroups, folder, WORDS)
    yield from _compare("R8", corpora.reuters, folder, WORDS)
    yield from _compare("TNEWS", corpora.headlines, folder, CHARACTERS)


def _compare(name: str, read: Any, folder: Path, options: dict[str, Any]) -> Iterator[Row]:
    (X, y), (X_test, y_test) = read(folder, "train"), read(folder, "test")
    ll.MaxEntClassifier(ll.Text()).fit(X[::20], y[::20]).predict_proba(X[:1])  # Loads the compiled code.
    ours, model = timed(partial(ll.MaxEntClassifier(ll.Text()).fit, X, y))

    vectorizer = TfidfVectorizer(**options)
    reading, matrix = timed(partial(vectorizer.fit_transform, X))
    fits = [
        timed(partial(LogisticRegression(C=C, solver=solver, tol=tol, random_state=0).fit, matrix, y))
        for solver, tol in SOLVERS.items()
    ]
    solving, fastest = min(fits, key=lambda fit: fit[0])
    peer = make_pipeline(vectorizer, fastest)
    defaults = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X, y)
    accuracies = [each.score(X_test, y_test) for each in (model, peer, defaults)]
    note = "accuracy {:.4f} against {:.4f}; {:.4f} at scikit-learn's defaults".format(*accuracies)
    yield Row(
        f"Raw text to fitted model, {name}", f"scikit-learn {fastest.solver}", reading + solving, ours, note
    )

    theirs, ours = (timed(partial(each.predict_proba, X_test))[0] for each in (peer, model))
    yield Row(f"Classify the test documents, {name}", "scikit-learn", theirs, ours)
