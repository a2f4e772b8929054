"""An iteration of the classic solvers, against NLTK's and CRFsuite's."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nltk.classify import MaxentClassifier

import loglinear as ll
from benchmarks import corpora
from benchmarks.crfsuite_peer import crfsuite, dicts
from benchmarks.harness import Row, timed

_EPOCHS = 10


def _an_iteration(model: Any, X: Any, y: Any) -> float:
    """With the solver's own setting up shared among them."""
    return min(model.fit(X, y).history_[-1].seconds / model.n_iter_ for _ in range(3))


def run(folder: Path) -> Iterator[Row]:
    texts, topics = (side[:1000] for side in corpora.reuters(folder, "train"))
    rows = [dict.fromkeys(text.split(), True) for text in texts]
    for solver in ("gis", "iis"):
        pairs = list(zip(rows, topics, strict=True))
        one, three = (
            timed(lambda n=n, s=solver, p=pairs: MaxentClassifier.train(p, s, trace=0, max_iter=n))[0] for n in (2, 4)
        )
        ours = _an_iteration(ll.MaxEntClassifier(c2=0, solver=solver, max_iter=30, all_states=False), rows, topics)
        yield Row(
            f"An iteration of {solver.upper()}, 1,000 R8 documents", "NLTK", (three - one) / 2, ours, "the same weights"
        )

    template = ll.Template(corpora.chunking_template(folder))
    (X, y), (test, gold) = corpora.chunking(folder, "train"), corpora.chunking(folder, "test")
    X, test = dicts(template, X), dicts(template, test)
    for solver, algorithm in (("sgd", "l2sgd"), ("perceptron", "ap")):
        with tempfile.TemporaryDirectory() as scratch:
            theirs = crfsuite(X, y, Path(scratch, "model"), algorithm, max_iterations=_EPOCHS)
            predicted = list(map(theirs.tagger.tag, test))
        crf = ll.CRF(c2=1, solver=solver, max_iter=_EPOCHS)
        ours = _an_iteration(crf, X, y)
        f1 = [ll.score_tags(gold, each).f1 for each in (predicted, crf.predict(test))]
        note = f"F1 after {_EPOCHS}: {f1[0]:.2%} / {f1[1]:.2%}"
        epoch = sum(each["time"] for each in theirs.iterations) / len(theirs.iterations)
        yield Row(f"An epoch of `{solver}`, CoNLL-2000", f"CRFsuite `{algorithm}`", epoch, ours, note)
