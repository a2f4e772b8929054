"""`loglinear.crfsuite` beside python-crfsuite: the same calls on the same model file."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pycrfsuite
import usaddress

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed
from loglinear import crfsuite

PEER = "python-crfsuite"
TRAINING_SENTENCES = 1500
ADDRESSES = [
    "123 Main St. Suite 100 Chicago, IL",
    "1600 Pennsylvania Ave NW, Washington, DC 20500",
    "PO Box 17, Nome AK",
]


def _opened(module: Any, path: Any) -> Any:
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


def _compared(work: str, of_module: Callable[[Any], Callable[[], Any]], calls: int = 0) -> Row:
    """The two take turns, so that a busy moment costs both. With `calls`, the time is that of one."""
    functions = [of_module(module) for module in (pycrfsuite, crfsuite)]
    rounds = [[timed(function) for function in functions] for _ in range(5)]
    theirs, ours = (min(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    if rounds[0][0][1] != rounds[0][1][1]:
        raise AssertionError(f"the answers differ: {work}")
    scale, unit = (1e6 / calls, "µs") if calls else (1, "s")
    return Row(work, PEER, theirs * scale, ours * scale, "same answers", unit)


def _tagging(work: str, path: Any, sequences: list[Any], prepared: bool = False) -> Row:
    def of_module(module: Any) -> Callable[[], Any]:
        tag = _opened(module, path).tag
        given = list(map(module.ItemSequence, sequences)) if prepared else sequences
        return lambda: list(map(tag, given))

    return _compared(f"Tagger.tag, {work}", of_module, len(sequences))


def _marginals(path: Path, sequences: list[Any]) -> Row:
    def of_module(module: Any) -> Callable[[], Any]:
        tagger = _opened(module, path)
        return lambda: [
            [round(tagger.marginal(label, t), 6) for t, label in enumerate(tagger.tag(items))] for items in sequences
        ]

    return _compared("Tagger.tag, and each token's marginal", of_module, len(sequences))


def _training(X: list[Any], y: list[Any], path: Path) -> Row:
    def train(module: Any, count: int) -> float:
        trainer = module.Trainer(verbose=False)
        for items, labels in zip(X[:count], y[:count], strict=True):
            trainer.append(items, labels)
        trainer.train(str(path))
        return trainer.logparser.last_iteration["loss"]

    train(crfsuite, 10)
    theirs, their_loss = timed(lambda: train(pycrfsuite, TRAINING_SENTENCES))
    ours, our_loss = timed(lambda: train(crfsuite, TRAINING_SENTENCES))
    note = f"objective {our_loss:.2f} against {their_loss:.2f}"
    return Row(f"Trainer, {TRAINING_SENTENCES:,} CoNLL-2000 sentences", PEER, theirs, ours, note)


def run(folder: Path) -> Iterator[Row]:
    addresses = [usaddress.tokens2features(usaddress.tokenize(text)) for text in ADDRESSES] * 500
    yield _tagging("usaddress's model and nested dicts", usaddress.MODEL_PATH, addresses)

    template = ll.Template(corpora.chunking_template(folder))
    (X, y), (test, _) = corpora.chunking(folder, "train"), corpora.chunking(folder, "test")
    lists = list(map(template.attributes, test))
    dicts = [[dict(name.split(":", 1) for name in item) for item in items] for items in lists]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "chunker.crfsuite")
        ll.convert(ll.CRF(template, all_transitions=False, tol=1e-2).fit(X, y), path)
        yield _tagging("CoNLL-2000 sentence of dicts", path, dicts)
        yield _tagging("CoNLL-2000 sentence of lists", path, lists)
        yield _tagging("CoNLL-2000 sentence as an ItemSequence", path, lists, prepared=True)
        yield _tagging("five tokens of dicts", path, [items[:5] for items in dicts])
        yield _tagging("one token of lists", path, [items[:1] for items in lists])
        yield _marginals(path, dicts)
        work = f"Open a {path.stat().st_size / 1e6:.0f} MB model and tag a sentence"
        yield _compared(work, lambda module: lambda: _opened(module, path).tag(lists[0]))
        yield _training(list(map(template.attributes, X[:TRAINING_SENTENCES])), y, path)
