import subprocess
import sys
from pathlib import Path
from unittest import mock

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from reference import toy_items, toy_rows, toy_words

import loglinear as ll
from loglinear.formats.reading import Reading
from loglinear.tasks.options import TrainOptions
from loglinear.tasks.training import train_on_files
from loglinear.training.dask.files import dataset_on_cluster

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def bags(*sides):
    return [db.from_sequence(side, npartitions=5) for side in sides]


@pytest.mark.parametrize(
    "make",
    [
        lambda: ll.CRF(ll.Template("U:%x[0,0]\nB:%x[0,0]\nB"), min_count=3, tol=1e-6),
        lambda: ll.MEMM(order=2, class_weight="balanced", tol=1e-6),
    ],
)
def test_taggers_reach_the_same_model(client, make):
    X, y = toy_words(40)
    X, y, weights = [*X, ["late"]], [*y, ["0"]], np.linspace(1, 2, 41).tolist()
    local, spread = make().fit(X, y, weights), make().fit(*bags(X, y, weights))
    assert spread.n_weights_ == local.n_weights_ and spread.predict(X) == local.predict(X)
    assert spread.objective_ == pytest.approx(local.objective_, rel=1e-5)


def test_states_documents_and_vectors_reach_the_workers(client):
    X, y = toy_words(40, labels=["O", "B-X", "I-X"])
    X, documents = [[word.title() for word in words] for words in X], [at // 4 for at in range(40)]
    crf = ll.CRF(scheme="iob2")
    local = crf.fit(X, y, documents=documents, unlabelled=X).predict(X, documents=documents)
    crf.fit(*bags(X, y), documents=bags(documents)[0], unlabelled=X)
    assert "S-X" in crf.states_ and any(name.startswith("Uelsewhere") for name in crf.weights()["feature"])
    assert crf.score(X, local, documents=documents) > 0.9


def test_classifiers_take_arrays_frames_and_bags(client):
    X, y = toy_rows(200)
    X *= [1, 1e3, 1e-2, 1]
    frame = pd.DataFrame(X, columns=list("abcd")).assign(e=np.where(X[:, 0] > 0.5, "high", "low"), y=y)
    parted, rows = dd.from_pandas(frame, npartitions=3), [row[0] for row in toy_items(200)[0]]
    for model, local, spread in [
        (ll.LogisticRegression(), (X, y), (da.from_array(X, (50, 2)), da.from_array(y, 50))),
        (
            ll.LogisticRegression(features=ll.Table()),
            (frame.drop(columns="y"), y),
            (parted.drop(columns="y"), parted["y"]),
        ),
        (ll.MaxEntClassifier(), (rows, y), bags(rows, y.tolist())),
    ]:
        assert model.fit(*local).objective_ == pytest.approx(model.fit(*spread).objective_, rel=1e-5)
    with pytest.raises(ValueError, match="does not run on a cluster"):
        ll.MaxEntClassifier(solver="sgd").fit(*spread)


def test_the_command_line_reads_on_the_workers(client):
    X, y = toy_words(40)
    Path("a.txt").write_text("\n".join("".join(map("{} {}\n".format, *each)) for each in zip(X, y, strict=True)))
    command = ["train", "a.txt", "-o", "model", "--tol", "1e-6", "--scheduler", client.scheduler.address]
    subprocess.run([sys.executable, "-m", "loglinear", *command], check=True)
    assert ll.load("model").objective_ == pytest.approx(ll.CRF().fit(X, y).objective_, rel=1e-5)


def test_the_workers_read_documents(client):
    Path("a.txt").write_text("-DOCSTART- O\n\nmr O\nLee B-X\n\nsee O\nLee B-X\n\nsee O\nIt O\n\n" * 5)
    with dataset_on_cluster(client.scheduler.address, ["a.txt"], Reading("columns")) as data:
        first, second = (part.compute() for part in data.documents)
    assert (len(first), len(second)) == (9, 6) and set(first).isdisjoint(second)
    model = train_on_files(["a.txt"], "model", TrainOptions(scheduler=client.scheduler.address)).model
    assert "Uelsewhere:capitalised" in model.names.nodes.names()


@pytest.mark.parametrize(
    ("setting", "reachable", "direct"),
    [(False, True, False), (True, True, True), (None, True, True), (None, False, False)],
)
def test_data_goes_straight_to_the_workers_only_where_it_may_and_can(client, monkeypatch, setting, reachable, direct):
    X, y = toy_rows(50)
    routes = set()
    with Client(client.scheduler.address, direct_to_workers=setting):
        for name in ("scatter_to_workers", "gather_from_workers"):

            def spy(*arguments, name=name, real=getattr(distributed.client, name), **keywords):  # noqa: B008
                routes.add(name)
                return real(*arguments, **keywords)

            monkeypatch.setattr(distributed.client, name, spy)
        if not reachable:
            monkeypatch.setattr(distributed.comm, "connect", mock.AsyncMock(side_effect=OSError("Timed out")))
        spread = ll.LogisticRegression().fit(da.from_array(X, 25), da.from_array(y, 25))
    assert routes == ({"scatter_to_workers", "gather_from_workers"} if direct else set())
    assert spread.objective_ == pytest.approx(ll.LogisticRegression().fit(X, y).objective_, rel=1e-5)


def test_killing_a_worker_changes_nothing_but_the_time(client):
    X = [
        [[f"{i}:{t}:{k}" for k in range(60)] + [word] for t, word in enumerate(words)]
        for i, words in enumerate(toy_words(90)[0])
    ]
    y, workers = toy_words(90)[1], list(client.cluster.workers.values())

    def kill(step):
        if step.iteration in (2, 4):
            workers[step.iteration // 2 - 1].process.process._process.kill()

    before = {worker.pid for worker in workers}
    assert ll.CRF(callback=kill).fit(*bags(X, y)).objective_ == pytest.approx(ll.CRF().fit(X, y).objective_, rel=1e-6)
    assert not before & {worker.pid for worker in workers}
