"""Training spaCy's entity recogniser with its own settings for a CPU, and tagging given tokens with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin

from benchmarks.corpora import Tagged

_SENTENCES_PER_DOC = 10  # as `spacy convert` advises


def _docs(vocabulary: Any, data: Tagged, labelled: bool) -> Iterator[Doc]:
    for first in range(0, len(data.X), _SENTENCES_PER_DOC):
        X, y = (side[first : first + _SENTENCES_PER_DOC] for side in (data.X, data.y))
        words, starts = [word for tokens in X for word in tokens], [not t for tokens in X for t in range(len(tokens))]
        labels = [label for own in y for label in own] if labelled else None
        yield Doc(vocabulary, words, sent_starts=starts, ents=labels)


def trained(training: Tagged, dev: Tagged, folder: Path) -> Any:
    """The best model of a run that goes on until 1,600 steps bring no gain on `dev`. The labels must be IOB2."""
    vocabulary = spacy.blank("en").vocab
    for name, data in (("train", training), ("dev", dev)):
        DocBin(docs=_docs(vocabulary, data, labelled=True)).to_disk(folder / f"{name}.spacy")
    init_config(lang="en", pipeline=["ner"], optimize="efficiency").to_disk(folder / "config.cfg")
    train(
        folder / "config.cfg",
        folder,
        overrides={f"paths.{name}": f"{folder}/{name}.spacy" for name in ("train", "dev")},
    )
    return spacy.load(folder / "model-best")


def tagged(nlp: Any, data: Tagged) -> list[list[str]]:
    tokens = (token for doc in nlp.pipe(_docs(nlp.vocab, data, labelled=False)) for token in doc)
    labels = (f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O" for token in tokens)
    return [[next(labels) for _ in own] for own in data.X]
