"""Ways in which programs written for python-crfsuite pass it files and share it among threads."""

import pickle
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pycrfsuite
import pytest

from loglinear import crfsuite
from loglinear.crfsuite import decoder

both_modules = pytest.mark.parametrize("module", [crfsuite, pycrfsuite])
ITEMS = [["a"], ["b"]]


def trainer_of(module, labels, **parameters):
    trainer = module.Trainer(params=parameters, verbose=False)
    trainer.append(ITEMS, labels)
    return trainer


@both_modules
def test_training_fills_an_open_temporary_file(module):
    with tempfile.NamedTemporaryFile(buffering=0) as held:
        for labels in (["A", "B"], ["C", "D"]):
            trainer_of(module, labels).train(held.name)
            held.seek(0)
            with (tagger := module.Tagger()).open_inmemory(contents := held.read()):
                assert tagger.tag(ITEMS) == labels and contents == Path(held.name).read_bytes()


@both_modules
def test_paths_may_be_bytes_and_the_iterations_unset(module):
    trainer = trainer_of(module, ["A", "B"], max_iterations=None)
    trainer.train(b"")
    trainer.train(b"model")
    with (tagger := module.Tagger()).open(b"model"):
        tagger.dump(b"dump")
        assert tagger.tag(ITEMS) == ["A", "B"] and "A --> B" in Path("dump").read_text()


def test_the_estimator_takes_a_path_as_bytes():
    crfsuite.CRF(model_filename=b"model").fit([ITEMS], [["A", "B"]])
    opened = crfsuite.CRF(model_filename=b"model")
    assert pickle.loads(pickle.dumps(opened)).predict_single(ITEMS) == opened.predict_single(ITEMS) == ["A", "B"]


@both_modules
@pytest.mark.parametrize("method", ["dump", "info"])
def test_a_closed_tagger_cannot_be_dumped(module, method):
    with pytest.raises(RuntimeError, match="Tagger is closed"):
        getattr(module.Tagger(), method)()


def test_threads_inside_one_tagger_share_no_buffers(crfsuite_file, data, monkeypatch):
    crf, kernel = crfsuite.CRF(model_filename=crfsuite_file), decoder.tag_item_list
    expected = [crf.predict_marginals_single(items) for items in data[0][:2]]
    barrier, tables = threading.Barrier(2, timeout=60), set()

    def overlapping(*arguments):
        tables.add(id(arguments[2][5]))
        labels = kernel(*arguments)
        barrier.wait()
        return labels

    monkeypatch.setattr(decoder, "tag_item_list", overlapping)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(crf.predict_marginals_single, data[0][:2])) == expected
        tables.clear()
        list(pool.map(crf.tagger_.tag, data[0][:2]))
    assert len(tables) == 2


def test_the_current_sequence_is_the_last_that_any_thread_set(crfsuite_file, data):
    ours, theirs = crfsuite.Tagger(), pycrfsuite.Tagger()
    with ours.open(crfsuite_file), theirs.open(str(crfsuite_file)), ThreadPoolExecutor(1) as pool:
        ours.set(data[0][1])
        pool.submit(ours.set, data[0][0]).result()
        assert ours.tag() == theirs.tag(data[0][0])
        assert ours.marginal("O", 0) == pytest.approx(theirs.marginal("O", 0))
