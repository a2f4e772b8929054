"""Files of word vectors and of Brown clusters."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
from tiny_models import CITIES, FOODS, PIECES, UNSEEN, UNSEEN_LABELS, X, Y, table

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.pretrained import sources

ROWS = list(zip(PIECES, table(), strict=True))
HEADER = f"{len(PIECES)} 12\n".encode()
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in ROWS).encode()
BINARY = HEADER + b"".join(word.encode() + b" " + row.tobytes() + b"\n" for word, row in ROWS)
BROWN = "".join(f"{bits}\t{word}\t7\n" for bits, words in (("0010", CITIES), ("110", FOODS)) for word in words).encode()
VECTOR_FILES = {
    "glove.txt": GLOVE,
    "word2vec.vec": HEADER + GLOVE,
    "word2vec.bin": BINARY,
    "no-newlines.bin.gz": gzip.compress(HEADER + b"".join(word.encode() + b" " + row.tobytes() for word, row in ROWS)),
}


def fitted(name, content):
    Path(name).write_bytes(content)
    return ll.Pretrained(name).fitted(Batch.of_sequences(X), np.ravel(Y)).parts[0]


@pytest.mark.parametrize(("name", "content"), (VECTOR_FILES | {"paths": BROWN}).items(), ids=[*VECTOR_FILES, "paths"])
def test_a_file_teaches_unseen_words_and_needs_no_extra(name, content, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    Path(name).write_bytes(content)
    ll.CRF(ll.Pretrained(Path(name))).fit(X, Y).save("m.model")
    assert ll.load("m.model").predict(UNSEEN) == UNSEEN_LABELS


@pytest.mark.parametrize("name", VECTOR_FILES)
def test_a_large_file_is_cut_to_its_first_words_and_components(name, monkeypatch, caplog):
    monkeypatch.setattr(sources, "_MOST_WORDS", 10)
    monkeypatch.setattr(sources, "MOST_DIMENSIONS", 4)
    embeddings = fitted(name, VECTOR_FILES[name])
    assert embeddings.words.names() == PIECES[:10]
    assert (embeddings.vectors.shape, embeddings.vectors.dtype) == ((10, 4), np.int8)
    assert "Using the first 10 words" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("v.bin", BINARY[:-9], "truncated or damaged after 23"),
        ("v.bin.gz", gzip.compress(BINARY)[:-30], "truncated or damaged"),
        ("v.bin", b"\xba\x16\x4f\x2f", "not in word2vec's binary format"),
        ("v.txt", b"", "holds 0 word vectors"),
        ("paths", BROWN + b"012\tword\n", "line 13: expected a path"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused(name, content, problem):
    with pytest.raises(ValueError, match=problem):
        fitted(name, content)


def test_clusters_alone_are_refused_for_a_classifier():
    Path("paths").write_bytes(BROWN)
    with pytest.raises(ll.InputError, match="need a tagger"):
        ll.LogisticRegression(features=ll.Pretrained("paths")).fit(["Rome", "Feta"], [0, 1])
