"""The CRF on CoNLL-2000 with CRF++'s 19 chunking templates, and on other shapes of data."""

import gzip
import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import loglinear as ll
from benchmarks import corpora
from benchmarks.crfsuite_peer import crfsuite, dicts, to_objective
from benchmarks.harness import LOGLINEAR, Row, measured, timed


def run(folder: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _chunking(folder, Path(scratch))
        yield from _commands(folder, Path(scratch))
        yield from _shapes(folder, Path(scratch))


def _chunking(folder: Path, scratch: Path) -> Iterator[Row]:
    template = ll.Template(corpora.chunking_template(folder))
    (X, y), (test, gold) = corpora.chunking(folder, "train"), corpora.chunking(folder, "test")
    X, test = dicts(template, X), dicts(template, test)
    ll.CRF(tol=1e-2).fit(X, y).predict(test[:1])
    theirs = crfsuite(X, y, scratch / "theirs", c2=1)
    for jobs in (-1, 1):
        seconds, crf = timed(
            lambda jobs=jobs: ll.CRF(c2=1, all_transitions=False, scheme=None, n_jobs=jobs).fit(X, y), 2
        )
        f1 = [ll.score_tags(gold, each).f1 for each in (list(map(theirs.tagger.tag, test)), crf.predict(test))]
        note = f"objective {theirs.objective:,.2f} / {crf.objective_:,.2f}; "
        note += f"weights {theirs.weights:,} / {crf.n_weights_:,}"
        work = "Train from dicts, c2=1" + ", one thread" * (jobs == 1)
        yield Row(work, "CRFsuite", theirs.seconds, seconds, f"{note}; F1 {f1[0]:.2%} / {f1[1]:.2%}")
    tagging = timed(lambda: list(map(theirs.tagger.tag, test)), 5)[0]
    crf.set_params(n_jobs=-1)
    yield Row("Tag dicts, in a batch", "CRFsuite", tagging, timed(lambda: crf.predict(test), 5)[0], "47,377 tokens")
    yield Row(
        "Tag dicts, a sentence a call", "CRFsuite", tagging, timed(lambda: [crf.predict([x]) for x in test], 5)[0]
    )
    crf.save(scratch / "ours")
    yield Row(
        "The model on disk",
        "CRFsuite",
        *((scratch / name).stat().st_size / 1e6 for name in ("theirs", "ours")),
        unit="MB",
    )
    theirs = crfsuite(X, y, scratch / "theirs", c1=0.1, c2=0.1, max_iterations=100)
    seconds = to_objective(X, y, theirs.objective, c1=0.1, c2=0.1)[0]
    yield Row(
        "Train, c1=c2=0.1",
        "CRFsuite, 100 iterations",
        theirs.seconds,
        seconds,
        f"to its objective, {theirs.objective:,.1f}",
    )


def _commands(folder: Path, scratch: Path) -> Iterator[Row]:
    train, test, one, template, ours, theirs = (
        scratch / name for name in ("train", "test", "one", "template", "a", "b")
    )
    for path in (train, test):
        path.write_bytes(gzip.decompress((folder / f"conll2000/{path.name}.txt.gz").read_bytes()))
    one.write_text(test.read_text().partition("\n\n")[0])
    template.write_text(corpora.chunking_template(folder))
    learn, tag = (Path(sys.executable).with_name(name) for name in ("crf_learn", "crf_test"))
    peaks = (
        measured(learn, "-m", 8, template, train, theirs),
        measured(*LOGLINEAR, "train", train, "-o", ours, "--template", template),
    )
    yield Row(
        "Peak memory of `train`",
        "crf_learn",
        peaks[0][1],
        peaks[1][1],
        "it keeps every label for every attribute",
        "MB",
    )

    def best(*command: object) -> float:
        return min(measured(*command)[0] for _ in range(3))

    crf, X, start = ll.load(ours), corpora.chunking(folder, "test")[0], best(tag, "-m", theirs, one)
    note = "its start-up is not counted"
    yield Row(
        "Tag columns with the template",
        "crf_test",
        best(tag, "-m", theirs, test) - start,
        timed(lambda: crf.predict(X), 5)[0],
        note,
    )
    yield Row(
        "`predict` on 211,727 tokens",
        "crf_test",
        best(tag, "-m", theirs, train),
        best(*LOGLINEAR, "predict", ours, train),
    )
    ranked = best(tag, "-n", 10, "-m", theirs, test), best(*LOGLINEAR, "predict", ours, test, "--nbest", 10)
    yield Row("`predict --nbest 10` on 47,377 tokens", "crf_test", *ranked)
    sure = best(tag, "-v", 1, "-m", theirs, train), best(*LOGLINEAR, "predict", ours, train, "--probabilities")
    yield Row("`predict --probabilities` on 211,727 tokens", "crf_test", *sure)
    yield Row("`predict` on one sentence", "crf_test", start, best(*LOGLINEAR, "predict", ours, one))
    yield Row("`--help`", "crf_test", best(tag, "--version"), best(*LOGLINEAR, "--help"))
    command = *LOGLINEAR, "train", one, "-o", ours
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "cache")):
        yield Row("`train` on one sentence", "its own first run, which compiles", measured(*command)[0], best(*command))


def _shapes(folder: Path, scratch: Path) -> Iterator[Row]:
    template, (X, y) = ll.Template(corpora.chunking_template(folder)), corpora.chunking(folder, "train")
    words, tags = (side[::8] for side in corpora.english(folder, "train"))
    joined = [
        list(map("{}|{}".format, *each))
        for each in zip(tags, corpora.english(folder, "train", "FEATS")[1][::8], strict=True)
    ]
    million = [
        list(itertools.chain(*side)) * 5 for side in (dicts(ll.Template("U0:%x[0,0]\nU1:%x[0,1]\nU2:%x[1,1]"), X), y)
    ]
    for work, items, labels, limit in (
        ("50 sentences", dicts(template, X[:50]), y[:50], {}),
        (
            f"{len(set(itertools.chain(*joined)))} labels (XPOS with FEATS, an eighth of the corpus)",
            dicts(ll.ready_made("words"), words),
            joined,
            {"max_iterations": 10},
        ),
        ("one sequence of a million tokens", [million[0]], [million[1]], {"max_iterations": 15}),
    ):
        theirs = crfsuite(items, labels, scratch / "theirs", c2=1, **limit)
        peer = f"CRFsuite, {limit['max_iterations']} iterations" if limit else "CRFsuite"
        yield Row(
            f"Train, {work}",
            peer,
            theirs.seconds,
            to_objective(items, labels, theirs.objective, c2=1)[0],
            "to its objective",
        )
