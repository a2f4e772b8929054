"""How accurate the taggers are with each option: `python -m benchmarks.accuracy DATA_FOLDER [PART ...]`.

Every model sees words alone, and has default settings but for the option named. `--dev` scores the development splits.
"""

import argparse
import functools
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import loglinear as ll
from benchmarks import corpora
from benchmarks.corpora import Tagged
from benchmarks.harness import timed

ENCODER = ll.Encoder("google-bert/bert-base-cased")  # One object, so that each sentence is encoded once.
_DRAWS = 3
_SPEED_TABLE = "| Tagger | F1 | Training | Tokens a second | Notes |\n|---|--:|--:|--:|---|"
_OPTION_TABLE = "| Corpus | Option | Without | With |\n|---|---|--:|--:|"


def _score(gold: list[Any], predicted: list[Any]) -> float:
    """Span F1 or, for plain tags, accuracy."""
    scores = ll.score_tags(gold, predicted)
    return 100 * (scores.f1 if scores.spans else scores.accuracy)


def _speed_row(name: str, test: Tagged, seconds: float, tag: Callable[[], Any], note: str = "") -> str:
    tokens, (first, predicted) = sum(map(len, test.X)), timed(tag)
    best = min(first, timed(tag, 5 if first < 1 else 1)[0])
    note = "; ".join(filter(None, [note, f"{tokens / first:,.0f} a second at the first call"]))
    return f"| {name} | {_score(test.y, predicted):.2f} | {seconds:,.1f} s | {tokens / best:,.0f} | {note} |"


def _our_row(name: str, train: Tagged, test: Tagged, features: Any = None, documents: bool = True) -> str:
    own = [each.documents if documents else None for each in (train, test)]
    warm = ll.CRF(features, tol=0.5).fit(train.X[:1500], train.y[:1500], documents=own[0] and own[0][:1500])
    warm.predict(train.X[:9])  # That compiled the kernels, and fetched any sources.
    seconds, crf = timed(lambda: ll.CRF(features).fit(train.X, train.y, documents=own[0]), 2)
    with tempfile.TemporaryDirectory() as scratch:
        crf.save(path := Path(scratch, "model"))
        opening, crf = timed(lambda: ll.load(path), 3)
        note = f"{path.stat().st_size / 1e6:.0f} MB, opens in {opening:.2f} s"
    if documents:
        note += f"; F1 {_score(test.y, ll.CRF.from_model(crf.model_).predict(test.X)):.2f} on lone sentences"
        crf = ll.CRF.from_model(crf.model_.pruned())  # A fresh model, which has kept no word's scores.
    return _speed_row(name, test, seconds, lambda: crf.predict(test.X, documents=own[1]), note)


def speed(folder: Path, dev: bool) -> Iterator[str]:
    """Our fast taggers and CRFsuite on CoNLL-2003."""
    from benchmarks.crfsuite_peer import crfsuite, tutorial_features

    train, test = corpora.entities(folder, "train"), corpora.entities(folder, "testa" if dev else "testb")
    yield _SPEED_TABLE
    yield _our_row("loglinear, without documents", train, test, documents=False)
    yield _our_row("loglinear", train, test)
    yield _our_row("loglinear, pretrained", train, test, ll.Pretrained("en"))
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
        theirs = crfsuite(map(tutorial_features, train.X), train.y, Path(scratch, "model"), **settings)
        yield _speed_row(
            "CRFsuite", test, theirs.seconds, lambda: [theirs.tagger.tag(tutorial_features(each)) for each in test.X]
        )


def spacy(folder: Path, dev: bool) -> Iterator[str]:
    """spaCy's recogniser on CoNLL-2003. It stops early on the development split, which we do not use."""
    from benchmarks import spacy_peer

    train, held_out, test = (
        corpora.entities(folder, split) for split in ("train", "testa", "testa" if dev else "testb")
    )
    with tempfile.TemporaryDirectory() as scratch:
        seconds, nlp = timed(lambda: spacy_peer.trained(train, held_out, Path(scratch)))
    yield _speed_row("spaCy", test, seconds, lambda: spacy_peer.tagged(nlp, test))


def encoder(folder: Path, dev: bool) -> Iterator[str]:
    """A frozen BERT on CoNLL-2003."""
    train, test = corpora.entities(folder, "train"), corpora.entities(folder, "testa" if dev else "testb")
    ENCODER.check()
    seconds, crf = timed(lambda: ll.CRF(ENCODER).fit(train.X, train.y, documents=train.documents))
    tagging, predicted = timed(lambda: crf.predict(test.X, documents=test.documents))
    rate = sum(map(len, test.X)) / tagging
    yield f"| loglinear, encoder | {_score(test.y, predicted):.2f} | {seconds:,.1f} s | {rate:,.0f} | |"


def presets(folder: Path, dev: bool) -> Iterator[str]:
    """The presets on Spanish entities and on English parts of speech."""
    yield _OPTION_TABLE
    for name, preset, read, splits in (
        ("Spanish entities", "es", corpora.spanish, ("train", "testa" if dev else "testb")),
        ("English XPOS, accuracy", "en", corpora.english, ("train", "dev" if dev else "test")),
    ):
        train, (X, y) = (read(folder, split) for split in splits)
        plain, helped = (_score(y, ll.CRF(each).fit(*train).predict(X)) for each in (None, ll.Pretrained(preset)))
        yield f'| {name} | `Pretrained("{preset}")` | {plain:.2f} | {helped:.2f} |'


def _of_draws(train: Tagged, test: Tagged, size: int, features: Any = None, reads: bool = False, **more: Any) -> float:
    """The mean score of models that each learn from `size` random sentences, and perhaps read the others."""
    scores = []
    for seed in range(_DRAWS):
        order = random.Random(seed).sample(range(len(train.X)), len(train.X))
        X, y = ([side[at] for at in order] for side in (train.X, train.y))
        crf = ll.CRF(features).fit(X[:size], y[:size], unlabelled=X[size:] if reads else None, **more)
        scores.append(_score(test.y, crf.predict(test.X)))
    return statistics.mean(scores)


def little(folder: Path, dev: bool) -> Iterator[str]:
    """A few hundred labelled sentences."""
    entities = corpora.entities(folder, "train"), corpora.entities(folder, "testa" if dev else "testb")
    for name, data in (("CoNLL-2003", entities), ("MIT restaurant", corpora.restaurants(folder, dev))):
        plain, helped = (_of_draws(*data, 200, reads=reads) for reads in (False, True))
        yield f"| {name}, 200 sentences | `unlabelled` | {plain:.2f} | {helped:.2f} |"
    plain, helped = (_of_draws(*entities, 500, features) for features in (None, ll.Pretrained("en")))
    yield f'| CoNLL-2003, 500 sentences | `Pretrained("en")` | {plain:.2f} | {helped:.2f} |'


def teacher(folder: Path, dev: bool) -> Iterator[str]:
    """A frozen BERT as the teacher of a fast model."""
    data = corpora.entities(folder, "train"), corpora.entities(folder, "testa" if dev else "testb")
    score = functools.partial(_of_draws, *data, 500, ll.Pretrained("en"))
    yield f"| The same, with that preset | `teacher` | {score():.2f} | {score(reads=True, teacher=ENCODER):.2f} |"


PARTS = {part.__name__: part for part in (speed, spacy, encoder, presets, little, teacher)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; docs/benchmarks.md gives its layout")
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--dev", action="store_true", help="score the development splits, not the test splits")
    arguments = parser.parse_args()
    for part in [PARTS[name] for name in arguments.parts or PARTS]:
        for line in part(arguments.data, arguments.dev):
            print(line, flush=True)
