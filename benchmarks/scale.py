"""Large corpora: memory and time as CoNLL-2000 is multiplied, and two worker processes against two threads."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import dask.bag
import numpy as np
from distributed import Client, LocalCluster

import loglinear as ll
from benchmarks import corpora
from benchmarks.harness import LOGLINEAR, Row, measured, timed

_ITERATIONS = 20


def _copies(folder: Path, scratch: Path, count: int) -> list[Path]:
    """Each copy spells a fifth of the word types in its own way, so that features keep growing."""
    lines = gzip.decompress((folder / "conll2000/train.txt.gz").read_bytes()).decode().split("\n")
    paths = [scratch / f"{copy}.txt" for copy in range(count)]
    for copy, path in enumerate(paths):
        varied = (
            f"{copy}~{x}" if copy and x and zlib.crc32(f"{x.split()[0]} {copy}".encode()) % 5 == 0 else x for x in lines
        )
        path.write_text("\n".join(varied))
    return paths


def run(folder: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        paths, template, model = _copies(folder, scratch, 50), scratch / "template", scratch / "model"
        template.write_text(corpora.chunking_template(folder))
        first = None
        for count in (1, 10, 50):
            command = (
                *LOGLINEAR,
                "train",
                *paths[:count],
                "-o",
                model,
                "--template",
                template,
                "--max-iter",
                _ITERATIONS,
            )
            seconds, peak = measured(*command, anonymous=True)
            first, weights = first or seconds, ll.load(model).n_weights_
            work = f"{count * 0.211727:.1f} million tokens"
            yield Row(
                f"{work}: memory outside mapped files",
                "1 GB + 150 bytes a weight",
                1000 + 150e-6 * weights,
                peak,
                f"{weights:,} weights",
                "MB",
            )
            yield Row(f"{work}: `train`, {_ITERATIONS} iterations", f"{count} × the first", count * first, seconds)
        yield from _cluster(paths[:10], ll.Template.from_file(template))


def _cluster(paths: list[Path], template: ll.Template) -> Iterator[Row]:
    def sequences(path: Path) -> list[tuple[list[str], list[str]]]:
        return [(each.tokens, each.labels) for each in ll.read_sentences(path)]

    def on_threads() -> ll.CRF:
        return ll.CRF(template, n_jobs=2).fit(*zip(*(each for path in paths for each in sequences(path)), strict=True))

    threads, local = timed(on_threads)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        ll.CRF(template, tol=0.1).fit(*_bags(paths[:2], sequences))  # The workers import and load what they need.
        workers, spread = timed(lambda: ll.CRF(template).fit(*_bags(paths, sequences)))
    note = f"objectives {local.objective_:,.2f} / {spread.objective_:,.2f}"
    yield Row("2.1 million tokens, read and trained by two Dask workers", "our two threads", threads, workers, note)
    passes = [np.median(np.diff([step.seconds for step in each.history_])) for each in (local, spread)]
    note = f"{spread.n_weights_:,} weights: {4e-6 * spread.n_weights_:.1f} MB to each worker and as much back"
    yield Row("The same: an iteration", "our two threads", *passes, note)


def _bags(paths: list[Path], sequences: object) -> tuple[object, object]:
    pairs = dask.bag.from_delayed([dask.delayed(sequences)(path) for path in paths])
    return pairs.pluck(0), pairs.pluck(1)
