"""The ready-made taggers with default settings, on words alone."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nltk.tag import PerceptronTagger, tnt
from nltk.tag.sequential import AffixTagger, DefaultTagger

import loglinear as ll
from benchmarks import corpora
from benchmarks.crfsuite_peer import crfsuite, dicts
from benchmarks.harness import Row, timed


def run(folder: Path) -> Iterator[Row]:
    yield from _against_nltk(corpora.english(folder, "train"), corpora.english(folder, "test"))
    for work, features, read, split, measure in (
        ("English XPOS", "words", corpora.english, "test", "accuracy"),
        ("Spanish NER", "words", corpora.spanish, "testb", "f1"),
        ("Chinese segmentation", "characters", corpora.chinese, "test", "f1"),
    ):
        (X, y), (test, gold), template = read(folder, "train"), read(folder, split), ll.ready_made(features)
        ll.CRF(features, tol=0.1).fit(X[:2000], y[:2000])
        seconds, crf = timed(lambda features=features, X=X, y=y: ll.CRF(features, iobes=False, margin=0).fit(X, y))
        with tempfile.TemporaryDirectory() as scratch:
            # Its features are built as they are appended, and the time of building them is taken off.
            building = timed(lambda template=template, X=X: sum(len(dicts(template, [tokens])) for tokens in X))[0]
            items = (dicts(template, [tokens])[0] for tokens in X)
            parameters = {"c2": template.penalties["crf"], "feature.possible_transitions": True}
            theirs = crfsuite(items, y, Path(scratch, "model"), **parameters)
            predicted = list(map(theirs.tagger.tag, dicts(template, test))), crf.predict(test)
        scores = [getattr(ll.score_tags(gold, each), measure) for each in predicted]
        note = f"{measure.replace('f1', 'F1')} {scores[0]:.2%} / {scores[1]:.2%}; "
        note += f"objective {theirs.objective:,.1f} / {crf.objective_:,.1f}"
        yield Row(f"{work}, CRF: train", "CRFsuite, same features", theirs.seconds - building, seconds, note)


def _against_nltk(train: Any, test: Any) -> Iterator[Row]:
    pairs = [list(zip(*each, strict=True)) for each in zip(*train, strict=True)]

    def trained_tnt() -> Any:
        # Releases of NLTK whose TnT has no model of unknown words need one given.
        knows_suffixes = any("suffix" in name for name in itertools.chain(dir(tnt), dir(tnt.TnT)))
        unknown = None if knows_suffixes else AffixTagger(pairs, backoff=DefaultTagger("NN"))
        tagger = tnt.TnT(unknown, Trained=True, C=True) if unknown else tnt.TnT(C=True)
        tagger.train(pairs)
        return tagger

    def trained_perceptron() -> Any:
        tagger = PerceptronTagger(load=False)
        tagger.train(pairs)
        return tagger

    for kind, peer, make in ((ll.HMM, "NLTK TnT", trained_tnt), (ll.MEMM, "NLTK perceptron", trained_perceptron)):
        kind().fit(train[0][:2000], train[1][:2000]).predict(test[0][:9])
        (theirs, tagger), (ours, model) = timed(make), timed(lambda kind=kind: kind().fit(*train), 2)
        tagging, tagged = timed(lambda tagger=tagger: tagger.tag_sents(test[0]))
        seconds, predicted = timed(lambda model=model: model.predict(test[0]))
        scores = [
            ll.score_tags(test[1], each).accuracy for each in ([[tag for _, tag in row] for row in tagged], predicted)
        ]
        yield Row(
            f"English XPOS, {kind.__name__}: train", peer, theirs, ours, f"accuracy {scores[0]:.2%} / {scores[1]:.2%}"
        )
        yield Row(f"English XPOS, {kind.__name__}: tag", peer, tagging, seconds, "25,094 tokens, at the first call")
