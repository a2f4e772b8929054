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
from loglinear.formats.plausibility import check_plausible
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
        has_documents = reading.task == "tag" and client.submit(_marks_documents, paths, reading, pure=False).result()
        if reading.task == "classify":
            facts = client.gather(client.map(_kind_and_reading, paths, reading=reading))
            kind, reading = facts[0]
            if len({each.label_type for _, each in facts}) > 1:
                reading = replace(reading, label_type="text")
            reading = replace(reading, width=max(each.width or 0 for _, each in facts) or None)
        else:
            reading = client.submit(_kind_and_reading, paths[0], reading).result()[1]
        shares = -(-sum(client.nthreads().values()) // len(paths)) or 1
        parts = [
            delayed(_read_share, nout=4)(path, reading, share, shares) for path in paths for share in range(shares)
        ]
        X, y, weights, documents = (_Partitions(part[i] for part in parts) for i in range(4))
        yield Dataset(reading, X, y, weights, kind=kind, documents=documents if has_documents else None)


def _marks_documents(paths: list[str], reading: Reading) -> bool:
    return read_dataset(paths, reading, lazily=True).documents is not None


def _kind_and_reading(path: FilePath, reading: Reading) -> tuple[str, Reading]:
    data = read_dataset([path], reading, lazily=True)
    if not reading.tokens and not reading.rows:
        check_plausible(data)
    return data.kind, data.reading


def _read_share(path: str, reading: Reading, share: int, shares: int) -> tuple[Any, Any, Any, Any]:
    data = read_dataset([path], reading)
    data = data.take(np.arange(*(_cut(data, len(data) * each // shares) for each in (share, share + 1))))
    return data.X, data.targets, data.weights, data.documents or [None] * len(data)


def _cut(data: Dataset, place: int) -> int:
    """The first place, from this one on, that parts no document."""
    ids = data.documents or ()
    while 0 < place < len(ids) and ids[place] is not None and ids[place] == ids[place - 1]:
        place += 1
    return place
