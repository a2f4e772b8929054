"""What is fetched and when, what is said about it, and what happens when it fails."""

import gzip
import json
import logging
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from tiny_models import UNSEEN, UNSEEN_LABELS, X, Y

import loglinear as ll
from loglinear import progress
from loglinear.features.batch import Batch
from loglinear.pretrained.presets import PRESETS, HubTable, PackagedClusters


@pytest.fixture
def preset(hub, monkeypatch):
    Path("data").mkdir()
    clusters = json.dumps({"Paris": 0b1101, "Feta": 0b10, "see": 0})
    Path("data/xx_lexeme_cluster.json.gz").write_bytes(gzip.compress(clusters.encode()))
    monkeypatch.setitem(sys.modules, "spacy_lookups_data", SimpleNamespace(__file__="__init__.py"))
    tables = [HubTable("acme/tiny", hub.commit, dimensions=count) for count in (8, 3)]
    monkeypatch.setitem(PRESETS, "xx", [PackagedClusters("xx"), *tables])
    return ll.Pretrained("xx")


def test_a_preset_mixes_its_sources(preset):
    clusters, *tables = preset.fitted(Batch.of_sequences(X), np.ravel(Y)).parts
    assert (clusters.words.names(), clusters.paths) == (["Paris", "Feta"], ["1011", "0100"])
    assert [table.dimensions for table in tables] == [8, 3]
    assert [part.kind for part in preset.fitted(Batch.of_rows(["Rome", "Feta"]), [0, 1]).parts] == ["pieces"] * 2


def test_a_prepared_preset_needs_neither_the_network_nor_the_download(preset, hub):
    assert not hub.requests
    preset.check()
    shutil.rmtree(hub.cache)
    hub.requests.clear()
    assert ll.CRF(preset).fit(X, Y).predict(UNSEEN) == UNSEEN_LABELS
    assert not hub.requests


def test_a_damaged_preparation_is_made_again(preset):
    preset.check()
    prepared = {path: path.read_bytes() for path in Path("assets").rglob("*") if path.is_file()}
    assert len(prepared) == 3
    for path, content in prepared.items():
        path.write_bytes(content[:-20] + b"?" * 20)
    preset.check()
    assert prepared == {path: path.read_bytes() for path in prepared}


def test_a_model_that_was_fetched_works_offline(hub):
    hub.error = OSError("no route\nto host")
    with pytest.raises(ConnectionError, match=r"^cannot fetch acme/tiny from Hugging Face: no route$"):
        ll.Pretrained("acme/tiny").check()
    hub.error = None
    ll.Pretrained("acme/tiny").check()
    hub.error = OSError("no route")
    assert ll.CRF(ll.Pretrained("acme/tiny")).fit(X, Y).predict(UNSEEN) == UNSEEN_LABELS


def test_a_damaged_download_says_how_to_fetch_it_again(hub):
    (hub.served / "model.safetensors").write_bytes(b"<html>")
    with pytest.raises(ll.InputError, match=r"is damaged .* `hf download acme/tiny model.safetensors"):
        ll.Pretrained("acme/tiny").check()


def test_a_download_is_announced_and_its_progress_shown(caplog, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    ll.Pretrained("acme/tiny").check()
    assert [line for line in caplog.messages if "safetensors" in line] == [
        "Fetching model.safetensors of acme/tiny from Hugging Face (5 MB)",
        "Fetching model.safetensors of acme/tiny: 25%",
    ]


def test_messages_go_to_standard_error_unless_silenced(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        with progress.silenced():
            progress.announce("hidden")
        progress.announce("100% shown")
    assert capsys.readouterr().err == "100% shown\n"


@pytest.mark.parametrize(
    ("name", "problem", "requests"),
    [
        ("english", "named 'english'; the presets are en, es", ["listing"]),
        ("data/glove.txt.gz", "no file or folder", []),
        ("./private/model", "no folder or Hugging Face model", []),
        (None, "takes a name or a path", []),
    ],
)
def test_an_unknown_name_is_refused_and_a_path_is_never_sent(name, problem, requests, hub):
    with pytest.raises(ll.InputError, match=problem):
        ll.Pretrained(name).check()
    assert hub.requests == requests


@pytest.mark.parametrize(
    ("features", "module", "extra"),
    [
        (ll.Pretrained("en"), "spacy_lookups_data", "pretrained"),
        (ll.Pretrained("acme/tiny"), "tokenizers", "pretrained"),
        (ll.Encoder("acme/tiny"), "transformers", "transformers"),
    ],
)
def test_a_missing_extra_is_named(features, module, extra, monkeypatch, hub):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"needs {module}: pip install 'loglinear\[{extra}\]'"):
        features.check()
    assert not hub.requests
