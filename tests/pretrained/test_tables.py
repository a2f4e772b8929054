"""Vectors from the embedding table of a model in a folder."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.base import clone
from tiny_models import CITIES, FOODS, PIECES, TABLE_NAME, UNSEEN, UNSEEN_LABELS, X, Y, table, write_model

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.features.vectors import pieces
from loglinear.hub import Repository
from loglinear.text.piece_tokenizer import PieceTokenizer

WORDS = ["Paris", "Romeville", "Fetas", "see", "xyzzy"]


def vectors_in(name):
    return ll.Pretrained(name).fitted(Batch.of_sequences(X), np.ravel(Y)).parts[0]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_a_word_is_the_mean_of_its_centred_pieces():
    rows = dict(zip(PIECES, unit(table() - table().mean(axis=0)), strict=True))
    cut = [["Paris"], ["Rome", "##ville"], ["Feta", "##s"], ["see"], ["[UNK]"]]
    expected = unit(np.array([np.mean([rows[piece] for piece in word], axis=0) for word in cut]))
    found = vectors_in(write_model()).vectors_of(WORDS)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.02)  # The axes are rotated.


def test_odd_words():
    vectors = vectors_in(write_model()).vectors_of
    np.testing.assert_array_equal(vectors(["PARIS", " .", "a\ud800"]), vectors(["Paris", ".", "a"]))
    assert not vectors(["", " ", "\u200b"]).any()
    assert vectors([]).shape == (0, 12)


def test_a_saved_model_needs_no_source_and_knows_words_that_training_never_saw():
    estimator = ll.CRF(ll.Pretrained(write_model()))
    for copy in (clone(estimator), pickle.loads(pickle.dumps(estimator))):
        assert repr(copy) == "CRF(features=Pretrained('tiny'))"
    estimator.fit(X, Y).save("m.model")
    Path("tiny").rename("gone")
    for model in (estimator, ll.load("m.model"), pickle.loads(pickle.dumps(estimator))):
        assert model.predict(UNSEEN) == UNSEEN_LABELS
    script = "import sys, loglinear as ll; repr(ll.load('m.model').model_.features); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"tokenizers", "huggingface_hub", "safetensors", "torch"} & set(imported)


def test_a_classifier_gets_the_mean_vector():
    documents, labels = [f"see {word}." for word in CITIES[:4] + FOODS[:4]], ["city"] * 4 + ["food"] * 4
    model = ll.LogisticRegression(features=ll.Pretrained(write_model())).fit(documents, labels)
    assert list(model.predict(["see Bern", "see Kale"])) == ["city", "food"]


def as_model2vec():
    order = np.random.default_rng(1).permutation(len(PIECES))
    weights = np.linspace(0.1, 1, len(PIECES))
    write_model("other", {"embeddings": table()[order], "mapping": np.argsort(order), "weights": weights})


def as_static_embedding():
    write_model("other/0_StaticEmbedding", {"embedding.weight": table().astype(np.float16)})


def as_padded_shards():
    write_model("other", {"norm.weight": np.ones(3)})
    Path("other/model.safetensors").rename("other/1.safetensors")
    save_file({"model.embed_tokens.weight": np.vstack([table(), table() + 9])}, "other/2.safetensors")
    files = {"norm.weight": "1.safetensors", "model.embed_tokens.weight": "2.safetensors"}
    Path("other/model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))


def as_bfloat16():
    data = (table().view(np.uint32) >> 16).astype("<u2").tobytes()
    header = json.dumps({"wte.weight": {"dtype": "BF16", "shape": table().shape, "data_offsets": [0, len(data)]}})
    Path(write_model("other"), "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header.encode() + data
    )


def with_only_a_vocabulary():
    Path(write_model("other"), "tokenizer.json").unlink()
    Path("other/vocab.txt").write_text("\n".join(PIECES) + "\n")


def with_padding_and_truncation():
    path = Path(write_model("other"), "tokenizer.json")
    truncation = {"direction": "Right", "max_length": 1, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"truncation": truncation, "padding": padding}))


@pytest.mark.parametrize(
    "write",
    [
        as_model2vec,
        as_static_embedding,
        as_padded_shards,
        as_bfloat16,
        with_only_a_vocabulary,
        with_padding_and_truncation,
    ],
)
def test_every_layout_gives_the_same_vectors(write):
    write()
    np.testing.assert_array_equal(vectors_in("other").vectors_of(WORDS), vectors_in(write_model()).vectors_of(WORDS))


def test_a_byte_level_tokenizer_sees_a_leading_space_and_no_special_piece():
    vocabulary = {piece: number for number, piece in enumerate(["a", "Ġ", "Ġa", "<", ">", "<a>"])}
    # The vocabulary of a byte-level tokenizer holds a character for each byte.
    for code in [*range(33, 127), *range(161, 173), *range(174, 324)]:
        vocabulary.setdefault(chr(code), len(vocabulary))
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tree = {
        "version": "1.0",
        "added_tokens": [{"id": 5, "content": "<a>", "special": True} | flags],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": ["Ġ a"]},
    }
    Path("tokenizer.json").write_text(json.dumps(tree))
    offsets, ids = PieceTokenizer.of(Repository(".")).cut_words(["a", " a", "", "<a>"])
    assert (offsets.tolist(), ids.tolist()) == ([0, 1, 2, 2, 6], [2, 2, 1, 3, 0, 4])


def test_threads_share_a_cache_that_overflows(monkeypatch):
    words = [city + "s" * count for city in CITIES for count in range(8)]
    expected = vectors_in(write_model()).vectors_of(words)
    monkeypatch.setattr(pieces, "_MOST_CACHED_WORDS", 10)
    vectors, random = vectors_in("tiny"), np.random.default_rng(0)
    draws = [random.integers(len(words), size=size) for size in random.integers(20, size=300)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda draw: vectors.vectors_of([words[at] for at in draw]), draws))
    np.testing.assert_array_equal(np.vstack(found), expected[np.concatenate(draws)])


@pytest.mark.parametrize(
    ("tensors", "problem"),
    [
        ({"conv.weight": table()}, "no table of word embeddings"),
        ({TABLE_NAME: table()[:5]}, "no usable table"),
        ({TABLE_NAME: table() * np.nan}, "not finite"),
    ],
)
def test_an_unusable_table_is_refused(tensors, problem):
    with pytest.raises(ll.InputError, match=problem):
        ll.Pretrained(write_model(tensors=tensors)).check()


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_truncated_or_missing_file_is_named_even_after_the_folder_was_prepared(file):
    ll.Pretrained(write_model()).check()
    path = Path("tiny", file)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ll.InputError, match=f"^{file} of tiny is damaged.*$"):
        ll.Pretrained("tiny").check()
    path.unlink()
    with pytest.raises(ll.InputError, match=f"tiny has no {file}"):
        ll.Pretrained("tiny").check()
