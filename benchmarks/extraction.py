"""Raw text to spans against usaddress, segmentation against jieba, and what a large lexicon costs."""

import itertools
import logging
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import Row, timed
from loglinear.chain.schemes import SpanRules
from loglinear.metrics.spans import score_spans
from loglinear.models.lexicons import with_lexicon
from loglinear.models.taggers.segmentation import segment

_SYLLABLES = [onset + rest for onset in "bcdfghklmnprstvw" for rest in ("a", "en", "il", "or", "ash", "ing")]


def _name(chance: random.Random) -> str:
    return "".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3))).title()


def addresses(count: int, seed: int) -> tuple[list[str], list[list[tuple[int, int, str]]]]:
    """Made-up US addresses and their parts. Nearly every name and number is new, which is our slow case."""
    chance, texts, spans = random.Random(seed), [], []
    for _ in range(count):
        parts = [  # the label, the text, what follows it, and how often it is there
            ("Recipient", f"{_name(chance)} {_name(chance)}", ", ", 0.1),
            ("AddressNumber", str(chance.randint(1, 9999)), " ", 1),
            ("StreetNamePreDirectional", chance.choice(["N", "S.", "East", "W"]), " ", 0.3),
            ("StreetName", " ".join(_name(chance) for _ in range(chance.choice([1, 1, 2]))), " ", 1),
            ("StreetNamePostType", chance.choice(["St", "Ave.", "Road", "Blvd", "Lane"]), ", ", 1),
            ("Occupancy", f"{chance.choice(['Apt', 'Suite', '#'])} {chance.randint(1, 400)}", ", ", 0.3),
            ("PlaceName", chance.choice(["", "", "New ", "Fort "]) + _name(chance), ", ", 1),
            ("StateName", chance.choice(["IL", "NY", "CA", "Texas", "Ohio"]), " ", 1),
            ("ZipCode", f"{chance.randrange(100_000):05}", "", 0.9),
        ]
        text, own = "", []
        for label, part, gap, share in parts:
            if chance.random() < share:
                own.append((len(text), len(text) + len(part), label))
                text += part + gap
        texts.append(text)
        spans.append(own)
    return texts, spans


def as_raw_text(X: list[list[str]], y: list[list[str]], gap: str = " ") -> tuple[list[str], list[Any]]:
    """Tokens and labels as texts and spans of characters."""
    labels = sorted({label for own in y for label in own})
    rules, spans = SpanRules(labels), []
    for tokens, own in zip(X, y, strict=True):
        starts = np.cumsum([0] + [len(token) + len(gap) for token in tokens]).tolist()
        found = zip(*rules.find(np.searchsorted(labels, own), np.array([0, len(own)])), strict=True)
        spans.append([(starts[a], starts[b] - len(gap), rules.types[kind]) for a, b, kind in found])
    return list(map(gap.join, X)), spans


def _addresses() -> Iterator[Row]:
    import usaddress

    extractor = ll.Extractor().fit(*addresses(2000, 0))
    note = f"F1 {extractor.score(*addresses(1000, 1)):.1%} on made-up addresses"
    seeds = itertools.count(2)

    def best(work: Any) -> float:
        """On new addresses each time."""
        return min(timed(partial(work, addresses(10_000, next(seeds))[0]))[0] for _ in range(3))

    theirs = best(lambda texts: [usaddress.parse(text) for text in texts])
    yield Row("Parse 10,000 addresses in a batch", "usaddress", theirs, best(extractor.predict), note)
    yield Row("The same on one thread", "usaddress", theirs, best(extractor.model_.predict))
    ours = best(lambda texts: [extractor.predict([text]) for text in texts])
    yield Row("The same, one a call", "usaddress", theirs, ours)


def _spanish(folder: Path) -> Iterator[Row]:
    train, test = corpora.spanish(folder, "train"), corpora.spanish(folder, "testb")
    texts, spans = as_raw_text(*test)
    crf = ll.CRF().fit(*train)
    columns = score_spans(spans, as_raw_text(test[0], crf.predict(test[0]))[1]).overall.f1
    raw = ll.Extractor().fit(*as_raw_text(*train)).score(texts, spans)
    note = f"F1 {raw:.2%} against {columns:.2%}"
    yield Row(
        "Spanish NER from raw text: 100 − F1", "ours, from columns", 100 - 100 * columns, 100 - 100 * raw, note, "%"
    )
    yield from _lexicon(train, test[0] * 4, crf)


def _lexicon(train: corpora.Data, X: list[list[str]], plain: Any) -> Iterator[Row]:
    texts, spans = as_raw_text(*train)
    names = [text[a:b] for text, own in zip(texts, spans, strict=True) for a, b, _ in own]
    chance, words = random.Random(0), sorted({word for tokens in train[0] for word in tokens})
    entries = names + [" ".join(chance.choices(words, k=chance.randint(2, 3))) for _ in range(10**6 - len(names))]
    crf = ll.CRF(["words", ll.Lexicon(names, "names", ignore_case=True)], tol=1e-2).fit(*train)
    with tempfile.TemporaryDirectory() as scratch:
        with_lexicon(crf.model_, "names", entries).save(path := Path(scratch, "large.model"))
        loading, _ = timed(lambda: ll.load(path).predict(X[:1]), 2)
        large = ll.load(path)
    yield Row("Load a model with a lexicon of a million entries", "the target", 2.0, loading)
    without, ours = (timed(lambda model=model: model.predict(X), 5)[0] for model in (plain, large))
    yield Row("Tag with that lexicon", "ours, with none", without, ours, f"{ours / without - 1:+.0%}")


def _chinese(folder: Path) -> Iterator[Row]:
    import jieba

    jieba.setLogLevel(logging.WARNING)
    # A few iterations give a model of the full size, which is what its speed depends on.
    model = (
        ll.CRF("characters", callback=lambda step: step.iteration >= 25).fit(*corpora.chinese(folder, "train")).model_
    )
    texts = list(map("".join, corpora.chinese(folder, "test")[0]))
    theirs, _ = timed(lambda: list(map(jieba.lcut, texts)), 3)
    for work, n_jobs in ("Segment the PKU test", -1), ("The same on one thread", 1):
        ours, _ = timed(partial(segment, model, texts, n_jobs=n_jobs), 5)
        yield Row(work, "jieba", theirs, ours, f"{sum(map(len, texts)) / ours:,.0f} characters/s")


def run(folder: Path) -> Iterator[Row]:
    yield from _addresses()
    yield from _spanish(folder)
    yield from _chinese(folder)
