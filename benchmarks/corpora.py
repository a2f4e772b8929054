"""The public corpora, as laid out in `docs/benchmarks.md`."""

import gzip
import json
import tarfile
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from loglinear.formats.sequences.reader import read_sentences

Data = tuple[list[Any], list[Any]]


def sentences(path: Path, format: str | None = None, **options: Any) -> Data:
    read = list(read_sentences(path, format, **options))
    return [each.tokens for each in read], [each.labels for each in read]


class Tagged(NamedTuple):
    X: list[list[str]]
    y: list[list[str]]
    documents: list[Any]


def entities(folder: Path, split: str) -> Tagged:
    """CoNLL-2003's words, with its IOB1 labels turned into the IOB2 that spaCy needs."""
    read = list(read_sentences(folder / f"conll2003/eng.{split}.gz"))
    y = [
        [
            "B" + own[1:] if own[0] == "I" and own[1:] != before[1:] else own
            for before, own in pairwise(["O", *each.labels])
        ]
        for each in read
    ]
    return Tagged([[token[0] for token in each.tokens] for each in read], y, [each.document for each in read])


def restaurants(folder: Path, dev: bool) -> tuple[Tagged, Tagged]:
    """MIT restaurant's training and test sets. For development, every fourth training sentence is the test."""
    X, y = sentences(folder / "mit-restaurant/train.txt.gz")
    if not dev:
        return Tagged(X, y, []), Tagged(*sentences(folder / "mit-restaurant/test.txt.gz"), [])
    return Tagged(*([own for at, own in enumerate(side) if at % 4] for side in (X, y)), []), Tagged(X[::4], y[::4], [])


def chunking(folder: Path, split: str) -> Data:
    return sentences(folder / f"conll2000/{split}.txt.gz")


def chunking_template(folder: Path) -> str:
    return gzip.decompress((folder / "crfpp-examples/chunking/template.gz").read_bytes()).decode()


def spanish(folder: Path, split: str) -> Data:
    X, y = sentences(folder / f"conll2002-es/esp.{split}.gz", encoding="latin-1")
    return [[token[0] for token in tokens] for tokens in X], y


def english(folder: Path, split: str, label: str = "XPOS") -> Data:
    return sentences(folder / f"ud-en-ewt/en_ewt-ud-{split}.conllu.gz", label=label)


def chinese(folder: Path, split: str) -> Data:
    if split == "test":
        return sentences(folder / "pku-seg/pku_test_gold.utf8.gz", "segmented")
    X, y = sentences(folder / "pku-seg/199801.txt.gz", "slashed-characters")
    return X, [[label[0] for label in labels] for labels in y]


def newsgroups(folder: Path, split: str) -> Data:
    with tarfile.open(folder / "20news-bydate/20news-bydate.tar.gz") as archive:
        found = sorted(
            (member.name, archive.extractfile(member).read().decode("latin-1"))
            for member in archive
            if member.isfile() and f"bydate-{split}" in member.name
        )
    return [text for _, text in found], [name.split("/")[-2] for name, _ in found]


def reuters(folder: Path, split: str) -> Data:
    with gzip.open(folder / f"r8/r8-{split}-all-terms.txt.gz", "rt") as lines:
        rows = [line.rstrip().split("\t") for line in lines]
    return [text for _, text in rows], [label for label, _ in rows]


def headlines(folder: Path, split: str) -> Data:
    with gzip.open(folder / f"tnews/{split}.json.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    return [row["sentence"] for row in rows], [row["label"] for row in rows]
