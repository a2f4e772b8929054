"""From raw text to a fitted classifier, against TfidfVectorizer and scikit-learn's logistic regression."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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


class Stop(NamedTuple):
    """When both sides stop, and the peer's fastest solver for that."""

    name: str
    ours: dict[str, Any]
    theirs: dict[str, Any]


CONVERGED = Stop("default tolerances", {}, {"solver": "newton-cg"})
# The loosest powers of ten that cost neither side any accuracy.
EARLY = Stop("stopped at full accuracy", {"tol": 0.1}, {"solver": "saga", "tol": 0.01, "random_state": 0})


def run(folder: Path) -> Iterator[Row]:
    yield from _compare("20 Newsgroups", partial(corpora.newsgroups, folder), WORDS, [CONVERGED, EARLY])
    yield from _compare("R8", partial(corpora.reuters, folder), WORDS, [CONVERGED, EARLY])
    yield from _compare("TNEWS", partial(corpora.headlines, folder), CHARACTERS, [EARLY])


def _compare(name: str, read: Any, options: dict[str, Any], stops: list[Stop]) -> Iterator[Row]:
    (X, y), test = read("train"), read("test")
    ll.MaxEntClassifier(ll.Text()).fit(X[::5], y[::5]).predict_proba(X[:1])  # Loads the compiled code.
    # The default model, by a solver that gets there much sooner than the default one.
    defaults = LogisticRegression(solver="saga", tol=1e-3, random_state=0)
    baseline = make_pipeline(TfidfVectorizer(), defaults).fit(X, y).score(*test)

    vectorizer = TfidfVectorizer(**options)
    reading, matrix = timed(partial(vectorizer.fit_transform, X))
    for stop in stops:
        ours, model = timed(partial(ll.MaxEntClassifier(ll.Text(), **stop.ours).fit, X, y))
        solving, regression = timed(partial(LogisticRegression(C=C, **stop.theirs).fit, matrix, y))
        peer = make_pipeline(vectorizer, regression)
        note = (
            f"accuracy {model.score(*test):.4f} against {peer.score(*test):.4f}; "
            f"scikit-learn's default model gets {baseline:.4f}"
        )
        work = f"Raw text to fitted model, {name}, {stop.name}"
        yield Row(work, f"scikit-learn {regression.solver}", reading + solving, ours, note)

    theirs, ours = (timed(partial(each.predict_proba, test[0]))[0] for each in (peer, model))
    yield Row(f"Classify the test documents, {name}", "scikit-learn", theirs, ours)
