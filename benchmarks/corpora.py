"""The public corpora, as laid out in `docs/benchmarks.md`."""

import gzip
import json
import tarfile
from pathlib import Path
from typing import Any

from loglinear.formats.sequences.reader import read_sentences

Data = tuple[list[Any], list[Any]]


def sentences(path: Path, format: str | None = None, **options: Any) -> Data:
    read = list(read_sentences(path, format, **options))
    return [each.tokens for each in read], [each.labels for each in read]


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
