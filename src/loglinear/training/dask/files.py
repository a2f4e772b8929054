"""Files that the workers of a Dask cluster read for themselves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.datasets import Dataset, read_dataset
from loglinear.formats.reading import Reading


class _Partitions(list[Any]):
    def to_delayed(self, optimize_graph: bool) -> list[Any]:
        return self


@contextmanager
def dataset_on_cluster(address: str, paths: Sequence[FilePath], reading: Reading) -> Iterator[Dataset]:
    """A data set whose parts the workers of the cluster at `address` read.

    Each worker must find the files at the same paths. If there are more threads than files, they split each file.
    """
    try:
        from dask import delayed
        from distributed import Client
    except ImportError:
        raise ImportError("training on a cluster needs Dask: pip install 'loglinear[dask]'") from None
    if "-" in paths or reading.task == "extract":
        raise InputError(
            Setting("scheduler"), " trains taggers and classifiers on files, not on spans or standard input"
        )
    paths = [str(Path(path).absolute()) for path in paths]
    with Client(address) as client:
        kind = "sequences"
        if reading.task == "classify":
            facts = client.gather(client.map(_kind_and_reading, paths, reading=reading))
            kind, reading = facts[0]
            if len({each.label_type for _, each in facts}) > 1:
                reading = replace(reading, label_type="text")
            reading = replace(reading, width=max(each.width or 0 for _, each in facts) or None)
        shares = -(-sum(client.nthreads().values()) // len(paths)) or 1
        parts = [
            delayed(_read_share, nout=3)(path, reading, share, shares) for path in paths for share in range(shares)
        ]
        X, y, weights = (_Partitions(part[i] for part in parts) for i in range(3))
        yield Dataset(reading, X, y, weights, kind=kind)


def _kind_and_reading(path: FilePath, reading: Reading) -> tuple[str, Reading]:
    data = read_dataset([path], reading)
    return data.kind, data.reading


def _read_share(path: str, reading: Reading, share: int, shares: int) -> tuple[Any, Any, Any]:
    data = read_dataset([path], reading)
    data = data.take(np.arange(len(data) * share // shares, len(data) * (share + 1) // shares))
    return data.X, data.targets, data.weights
