"""`loglinear.crfsuite` beside python-crfsuite and sklearn-crfsuite, call by call; and saving and opening our models."""

import gc
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pycrfsuite
import sklearn_crfsuite.metrics
import usaddress
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed
from loglinear import crfsuite

SENTENCES = 1000
ADDRESSES = [
    "123 Main St. Suite 100 Chicago, IL",
    "1600 Pennsylvania Ave NW, Washington, DC 20500",
    "PO Box 17, Nome AK",
]
METRICS = {
    "flat_accuracy_score": {},
    "flat_f1_score": {"average": "weighted"},
    "flat_classification_report": {},
    "sequence_accuracy_score": {},
}
MODULES = pycrfsuite, crfsuite
SKLEARN_MODULES = sklearn_crfsuite, crfsuite


def _race(
    work: str,
    subjects: Any,
    call: Callable[[Any], Any],
    *,
    peer: str = "python-crfsuite",
    calls: int = 1,
    rounds: int = 5,
    same: Callable[[Any, Any], Any] | None = None,
) -> Row:
    """`call` on the peer's subject and on ours. They take turns, so that a busy moment costs both.

    The time is that of one of the `calls` that it makes. `same` must hold of the two results.
    """
    gc.freeze()  # Or each timing would first walk all the data.
    theirs, ours = zip(*([timed(partial(call, each)) for each in subjects] for _ in range(rounds)), strict=True)
    gc.unfreeze()
    if same and not same(theirs[0][1], ours[0][1]):
        raise AssertionError(f"the answers differ: {work}")
    seconds = (min(each for each, _ in side) / calls for side in (theirs, ours))
    return Row(work, peer, *seconds, "same answers" if same else "")


def _opened(module: Any, path: Path) -> Any:
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


def _first_tag(module: str) -> Any:
    script = f"import {module} as m, sys; tagger = m.Tagger(); tagger.open(sys.argv[1]); print(tagger.tag([['a']]))"
    return subprocess.check_output([sys.executable, "-c", script, usaddress.MODEL_PATH])


def _tagging(work: str, path: Path, sequences: list[Any], prepared: bool = False) -> Row:
    given = [list(map(module.ItemSequence, sequences)) if prepared else sequences for module in MODULES]
    subjects = [(_opened(module, path).tag, own) for module, own in zip(MODULES, given, strict=True)]
    return _race(f"Tagger.tag, {work}", subjects, lambda each: list(map(*each)), calls=len(sequences), same=eq)


def _tagger(name: str, path: Path, X: list[Any]) -> Iterator[Row]:
    def in_memory(module: Any) -> list[str]:
        tagger = module.Tagger()
        tagger.open_inmemory(data)
        return tagger.tag(X[0])

    def marginals(tagger: Any) -> list[float]:
        return [tagger.marginal(label, t) for items in X for t, label in enumerate(tagger.tag(items))]

    def probabilities(tagger: Any) -> list[float]:
        return [tagger.probability(tagger.tag(items)) for items in X]

    data, taggers = path.read_bytes(), [_opened(module, path) for module in MODULES]
    name += f" ({len(data) / 1e6:.2g} MB)"
    yield _race(f"Tagger.open and a tag, {name}", MODULES, lambda module: _opened(module, path).tag(X[0]), same=eq)
    yield _race(f"Tagger.open_inmemory and a tag, {name}", MODULES, in_memory, same=eq)
    yield _race(f"Tagger.set, {name}", taggers, lambda tagger: list(map(tagger.set, X)), calls=len(X))
    yield _race(f"Tagger.tag and each token's marginal, {name}", taggers, marginals, calls=len(X), same=np.allclose)
    yield _race(f"Tagger.tag and probability, {name}", taggers, probabilities, calls=len(X), same=np.allclose)


def _trainer(X: list[Any], y: list[Any], path: Path) -> Iterator[Row]:
    def appended(module: Any, count: int = len(X), algorithm: str = "lbfgs") -> Any:
        trainer = module.Trainer(algorithm, verbose=False)
        for items, labels in zip(X[:count], y[:count], strict=True):
            trainer.append(items, labels)
        return trainer

    def train(count: int, algorithm: str, module: Any) -> None:
        trainer = appended(module, count, algorithm)
        trainer.train(str(path))
        ends[module] = "{loss:.2f} after {num}".format(**trainer.logparser.last_iteration)

    ends: dict[Any, str] = {}
    yield _race("ItemSequence, a sentence", MODULES, lambda module: list(map(module.ItemSequence, X)), calls=len(X))
    yield _race("Trainer.append, a sentence", MODULES, appended, calls=len(X))
    for algorithm in ("lbfgs", "l2sgd", "ap"):
        for count, rounds in (10, 5), (len(X), 1):
            work = f"Trainer.append and train, {algorithm}, {count:,} sentences"
            row = _race(work, MODULES, partial(train, count, algorithm), rounds=rounds)
            yield row._replace(note=f"loss {ends[crfsuite]} against {ends[pycrfsuite]}")


def _estimator(path: Path, X: list[Any], y: list[Any]) -> Iterator[Row]:
    def score(name: str, count: int, module: Any) -> Any:
        return getattr(module.metrics, name)(y[:count], predicted[:count], **METRICS[name])

    def pickled(crf: Any) -> list[str]:
        return pickle.loads(pickle.dumps(crf)).predict_single(X[0])

    race = partial(_race, peer="sklearn-crfsuite", rounds=3)
    crfs = [module.CRF(model_filename=str(path)) for module in SKLEARN_MODULES]
    predicted = crfs[1].predict(X)
    yield race(f"CRF.predict, {len(X):,} sentences", crfs, lambda crf: crf.predict(X), same=np.array_equal)
    yield race(f"CRF.predict_marginals, {len(X):,} sentences", crfs, lambda crf: crf.predict_marginals(X))
    for name in METRICS:
        for count in (10, len(X)):
            yield race(f"{name}, {count:,} sentences", SKLEARN_MODULES, partial(score, name, count), same=eq)
    crfs = [module.CRF(c1=0.1, c2=0.1, max_iterations=50) for module in SKLEARN_MODULES]
    yield race("CRF.fit, 300 sentences, c1=c2=0.1", crfs, lambda crf: crf.fit(X[:300], y[:300]))
    yield race("Pickle that CRF, unpickle it and predict", crfs, pickled, same=eq)


def _saving(name: str, theirs: Any, ours: Any, rows: Any, folder: Path) -> Iterator[Row]:
    """Against the faster of pickle and joblib. Ours alone waits for the disk, and checks what it reads."""

    def against(peer: str, save: Any, load: Any) -> tuple[Row, Row]:
        race = partial(_race, peer=f"scikit-learn, {peer}", rounds=3)
        saved = race(f"save, {name}", [save, partial(ours.save, our_path)], lambda each: each())
        sizes = f"{our_path.stat().st_size / 1e6:.2g} MB against {their_path.stat().st_size / 1e6:.2g} MB"
        loads = [load, partial(ll.load, our_path)]
        loaded = race(f"load and predict, {name}", loads, lambda each: each().predict(rows), same=np.array_equal)
        return saved._replace(note=sizes), loaded

    their_path, our_path = folder / "theirs", folder / "ours"
    pickled = against(
        "pickle", lambda: their_path.write_bytes(pickle.dumps(theirs)), lambda: pickle.loads(their_path.read_bytes())
    )
    dumped = against("joblib", partial(joblib.dump, theirs, their_path), partial(joblib.load, their_path))
    for pair in zip(pickled, dumped, strict=True):
        yield min(pair, key=lambda row: row.theirs)


def _classifiers(folder: Path, scratch: Path) -> Iterator[Row]:
    texts, labels = corpora.reuters(folder, "test")
    theirs = make_pipeline(CountVectorizer(ngram_range=(1, 2)), MultinomialNB()).fit(texts, labels)
    ours = ll.NaiveBayes(ll.Text(words=(1, 2), values="count")).fit(texts, labels)
    yield from _saving("naive Bayes on words and pairs", theirs, ours, texts[:1], scratch)
    for classes, width in (3, 20), (20, 100_000):
        weights, theirs = np.random.default_rng(0).normal(size=(classes, width)), LogisticRegression()
        theirs.coef_, theirs.intercept_, theirs.classes_ = weights, np.zeros(classes), np.arange(classes)
        ours = ll.LogisticRegression.from_coefficients(weights, theirs.intercept_, theirs.classes_.tolist())
        yield from _saving(f"logistic regression, {classes} × {width:,}", theirs, ours, weights[:1], scratch)


def run(folder: Path) -> Iterator[Row]:
    addresses = [usaddress.tokens2features(usaddress.tokenize(text)) for text in ADDRESSES] * 200
    yield _tagging("usaddress's model and nested dicts", Path(usaddress.MODEL_PATH), addresses)
    yield from _tagger("usaddress", Path(usaddress.MODEL_PATH), addresses)
    yield _race("Start Python, open that model and tag", ["pycrfsuite", "loglinear.crfsuite"], _first_tag, same=eq)

    template = ll.Template(corpora.chunking_template(folder))
    crf = ll.CRF(template, all_transitions=False, tol=1e-2).fit(*corpora.chunking(folder, "train"))
    tokens, y = (each[:SENTENCES] for each in corpora.chunking(folder, "test"))
    lists = list(map(template.attributes, tokens))
    dicts = [[dict(name.split(":", 1) for name in item) for item in items] for items in lists]
    with tempfile.TemporaryDirectory() as scratch:
        path, our_path = Path(scratch, "chunker.crfsuite"), Path(scratch, "chunker.model")
        ll.convert(crf, path)
        yield _tagging("CoNLL-2000 sentence of dicts", path, dicts)
        yield _tagging("CoNLL-2000 sentence of lists", path, lists)
        yield _tagging("CoNLL-2000 sentence as an ItemSequence", path, lists, prepared=True)
        yield _tagging("five tokens of dicts", path, [items[:5] for items in dicts])
        yield _tagging("one token of lists", path, [items[:1] for items in lists])
        yield from _tagger("CoNLL-2000", path, dicts)
        taggers = [_opened(module, path) for module in MODULES]
        yield _race("Tagger.info, CoNLL-2000", taggers, lambda tagger: vars(tagger.info()), rounds=1, same=eq)
        yield from _estimator(path, dicts, y)
        yield from _trainer(dicts, y, Path(scratch, "trained"))
        crf.save(our_path)
        uses = [lambda: _opened(pycrfsuite, path).tag(lists[0]), lambda: ll.load(our_path).predict(tokens[:1])[0]]
        yield _race("load and predict, CoNLL-2000", uses, lambda use: use(), same=eq)
        yield from _classifiers(folder, Path(scratch))
