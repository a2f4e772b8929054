"""`Encoder`, on tiny random transformers."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file
from sklearn.base import clone
from tiny_models import CITIES, FOODS, PIECES, UNSEEN, X, Y, write_tokenizer

import loglinear as ll
from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.vectors.transformer import Transformer

SIZES = {"hidden_size": 16, "num_hidden_layers": 6, "num_attention_heads": 2, "vocab_size": len(PIECES)}
OWN_SETTINGS = {
    "bert": {"intermediate_size": 16, "max_position_embeddings": 20},
    "roberta": {"intermediate_size": 16, "max_position_embeddings": 20},
    "distilbert": {"hidden_dim": 16, "max_position_embeddings": 20},
    "gpt2": {"max_position_embeddings": 20},
    "t5": {"d_ff": 16, "d_kv": 8},
}


def write_transformer(kind="bert", seed=0, **saving):
    torch.manual_seed(seed)
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **SIZES, **OWN_SETTINGS[kind]))
    network.save_pretrained("tiny", **saving)
    write_tokenizer("tiny")
    return network.eval()


def reference(network, pieces, layers):
    """The states of the pieces, from the whole network and with no padding."""
    ids = torch.tensor([[PIECES.index(piece) for piece in ("[CLS]", *pieces, "[SEP]")]])
    with torch.inference_mode():
        states = network(ids, output_hidden_states=True).hidden_states
    return np.hstack([states[layer][0, 1:-1].numpy() for layer in layers])


def states_of(sequences, **options):
    return ll.Encoder("tiny", **options)._states(Batch.of_sequences(sequences), training=False)


def edit_configuration(**entries):
    path = Path("tiny/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@pytest.fixture
def encoded_rows(monkeypatch):
    """The number of rows in each call of the transformer."""
    sizes, original = [], Transformer.mean_states

    def counting(self, passages, size, *rest):
        sizes.append(size)
        return original(self, passages, size, *rest)

    monkeypatch.setattr(Transformer, "mean_states", counting)
    return sizes


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_a_token_gets_the_mean_of_its_pieces(kind):
    network = write_transformer(kind, max_shard_size="8KB")
    found = states_of([["see", "Romeville", "\u200b", " ."], [], ["PARIS"], [""], ["see", "PARIS"]])
    see, rome, ville, stop = reference(network, ["see", "Rome", "##ville", "."], (3, 5))
    headline, other = reference(network, ["Paris"], (3, 5)), reference(network, ["see", "[UNK]"], (3, 5))
    np.testing.assert_allclose(found, [see, (rome + ville) / 2, 0 * see, stop, *headline, 0 * see, *other], atol=3e-3)


def test_a_long_sequence_is_read_in_overlapping_windows():
    network, words = write_transformer(), (CITIES + FOODS) * 3
    # A window holds 16 pieces, of which 2 at an inner edge are only context.
    windows = [reference(network, words[first : first + 16], [2]) for first in (0, 12, 20)]
    expected = np.vstack([windows[0][:14], windows[1][2:14], windows[2][6:]])
    np.testing.assert_allclose(states_of([words], layers=[2]), expected, atol=3e-3)


@pytest.mark.parametrize("kind", OWN_SETTINGS)
def test_each_family_reads_long_input_whatever_is_beside_it(kind):
    write_transformer(kind)
    sequences = [["see", "a"], ["Rome" + "s" * 90, *CITIES * 9], ["." * 5000]]
    together = states_of(sequences)
    assert together.any(axis=1).all()
    np.testing.assert_allclose(together, np.vstack([states_of([each]) for each in sequences]), atol=5e-3, rtol=2e-3)


def test_a_document_gets_the_mean_of_the_last_layer():
    network = write_transformer()
    found = ll.Encoder("tiny")._states(Batch.of_rows(["see Fetas", ""]), training=False)
    expected = reference(network, ["see", "Feta", "##s"], [6]).mean(axis=0)
    np.testing.assert_allclose(found, [expected, 0 * expected], atol=3e-3)
    model = ll.LogisticRegression(features=ll.Encoder("tiny")).fit(["see Rome", "see Feta", ""], [0, 1, 1])
    assert list(model.predict(["see Rome", "see Feta"])) == [0, 1]


def test_the_columns_are_uncorrelated_in_training():
    write_transformer()
    words = np.random.default_rng(0).choice(CITIES + FOODS, (40, 9)).tolist()
    batch = Batch.of_sequences(words)
    encoder = ll.Encoder("tiny").fitted(batch, [word in CITIES for word in batch.rows])
    covariance = np.cov(np.asarray(encoder.encode(batch, Names.empty([])).matrix).T)
    np.testing.assert_allclose(covariance, np.diag(np.diag(covariance)), atol=2e-3 * covariance.max())
    assert covariance.trace() > 1


def test_a_saved_model_opens_without_pytorch_and_answers_alike(capfd):
    write_transformer()
    capfd.readouterr()
    model = ll.CRF(ll.Encoder("tiny")).fit(X, Y)
    assert capfd.readouterr().err == ""
    model.save("m.model")
    for copy in (ll.load("m.model"), pickle.loads(pickle.dumps(model))):
        with ThreadPoolExecutor(3) as pool:
            for found in pool.map(copy.predict_proba, [UNSEEN] * 3):
                np.testing.assert_allclose(np.vstack(found), np.vstack(model.predict_proba(UNSEEN)), atol=1e-5)
    script = "import sys, loglinear as ll; repr(ll.load('m.model').model_.features); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "tokenizers", "huggingface_hub"} & set(imported)
    write_transformer(seed=1)
    with pytest.raises(ll.InputError, match="has the encoder changed"):
        ll.load("m.model").predict(X)


def test_clones_encode_each_sequence_once(encoded_rows):
    write_transformer()
    estimator = ll.CRF(ll.Encoder("tiny"))
    for fold in (0, 1, 0):
        clone(estimator).fit(X[fold::2], Y[fold::2]).predict(X[1 - fold :: 2])
    assert sum(encoded_rows) == np.size(X)
    assert len(pickle.dumps(estimator)) < 2000


def test_prediction_stores_twice_what_training_did(encoded_rows):
    write_transformer()
    model = ll.CRF(ll.Encoder("tiny")).fit(X[3:5], Y[3:5])
    others = [["a", word, "."] for word in CITIES]
    model.predict(others)
    encoded_rows.clear()
    model.predict(others)
    assert sum(encoded_rows) == np.size(others[4:])


def test_a_configuration_cannot_name_code():
    write_transformer()
    expected = states_of(X)
    Path("tiny/own.py").write_text("open('ran', 'w')")
    names = dict.fromkeys(("attn_implementation", "_attn_implementation_internal"), "unknown")
    edit_configuration(auto_map={"AutoModel": "own.Model", "AutoConfig": "own.Config"}, **names)
    np.testing.assert_array_equal(states_of(X), expected)
    edit_configuration(model_type="own")
    with pytest.raises(ll.InputError, match="is never run"):
        ll.Encoder("tiny").check()
    assert not Path("ran").exists()


def test_bad_weights_and_layers_are_refused():
    write_transformer()
    for layers in ([], [0], [7], 3, [1.5]):
        with pytest.raises(ll.InputError, match=r"layers must list layers of tiny from 1 to 6"):
            ll.Encoder("tiny", layers=layers).check()
    path = Path("tiny/model.safetensors")
    save_file({name: array for name, array in load_file(path).items() if ".layer.1." not in name}, path)
    ll.Encoder("tiny", layers=[1]).check()
    with pytest.raises(ll.InputError, match=r"lack encoder\.layer\.1"):
        ll.Encoder("tiny").check()
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ll.InputError, match=r"model\.safetensors of tiny is damaged"):
        ll.Encoder("tiny").check()
    path.rename("tiny/pytorch_model.bin")
    with pytest.raises(ll.InputError, match="other formats can run code"):
        ll.Encoder("tiny").check()
