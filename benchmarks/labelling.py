"""What labelling the least certain examples first gains over labelling at random, at equal numbers of tokens.

Run it as `python -m benchmarks.labelling DATA_FOLDER`. Every score is on development data.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

import loglinear as ll
from benchmarks import corpora
from loglinear.tasks.tagging import least_certain_first

_POOL, _SEEDS = 4000, 3
_BUDGETS = 1000, 2500, 5000, 7500, 10_000  # The tokens that are labelled after each round. The first is random.
_ORDERS: dict[str, Callable[[Any, list[Any]], Any]] = {
    "Random": lambda _, X: np.arange(len(X)),
    "By `entropy`": lambda model, X: np.argsort(-model.entropy(X), kind="stable"),
    "`--uncertain-first`": lambda model, X: least_certain_first(list(range(len(X))), model.uncertainty(X), X),
}


def _as_texts(X: list[Any], y: list[Any]) -> corpora.Data:
    """Sequences with IOB2 labels as texts with spans."""
    records = []
    for words, labels in zip(X, y, strict=True):
        spans: list[Any] = []
        for start, word, label in zip(accumulate((len(w) + 1 for w in words), initial=0), words, labels, strict=False):
            if label != "O":
                spans.append((start if label[0] == "B" else spans.pop()[0], start + len(word), label[2:]))
        records.append(spans)
    return list(map(" ".join, X)), records


def _tasks(folder: Path) -> Iterator[tuple[str, Any, corpora.Data, corpora.Data]]:
    crf = ll.CRF(n_jobs=1)
    yield "CoNLL-2003, F1", crf, *(corpora.entities(folder, split)[:2] for split in ("train", "testa"))
    yield "English UPOS, accuracy", crf, *(corpora.english(folder, split, "UPOS") for split in ("train", "dev"))
    parts = (_as_texts(X, y) for X, y, _ in corpora.restaurants(folder, dev=True))
    yield "MIT restaurant, extractor, F1", ll.Extractor(crf), *parts


def _score(model: Any, X: list[Any], y: list[Any]) -> float:
    if isinstance(model, ll.Extractor):
        return model.score(X, y)
    scores = ll.score_tags(y, model.predict(X))
    return scores.f1 if scores.spans else scores.accuracy


def _trial(model: Any, train: corpora.Data, dev: corpora.Data, order: Callable[..., Any], seed: int) -> list[float]:
    """The score after each round of labelling."""
    (X, y), scores = train, []
    lengths = np.array([len(each.split() if isinstance(each, str) else each) for each in X])
    pool, count = np.random.default_rng(seed).permutation(len(X))[:_POOL], 0
    for budget in _BUDGETS:
        if count:
            pool[count:] = pool[count:][order(model, [X[i] for i in pool[count:]])]
        count = int(np.abs(lengths[pool].cumsum() - budget).argmin()) + 1
        model.fit([X[i] for i in pool[:count]], [y[i] for i in pool[:count]])
        scores.append(100 * _score(model, *dev))
    return scores


def main(folder: Path) -> None:
    print(f"| Work | Order | {' | '.join(f'{budget:,}' for budget in _BUDGETS[1:])} |\n|---|---|{'--:|' * 4}")
    for work, model, train, dev in _tasks(folder):
        for name, order in _ORDERS.items():
            scores = np.mean([_trial(model, train, dev, order, seed) for seed in range(_SEEDS)], axis=0)
            print(f"| {work} | {name} | {' | '.join(f'{score:.1f}' for score in scores[1:])} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
