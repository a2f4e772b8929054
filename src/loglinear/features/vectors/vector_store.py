"""A temporary file of the vectors that an encoder has computed, so that tuning computes them only once."""

import os
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO

import numpy as np


class VectorStore:
    """Arrays of float16 by key. Threads may share it. The file has no name, and vanishes with the store.

    Training may store any amount. Prediction may store twice as much as training did, which covers held-out data but
    keeps a long-running service from filling the disk.
    """

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._file: IO[bytes] | None = None
        self._places: dict[bytes, tuple[int, int]] = {}
        self._size = self._allowance = 0

    def _own_lock(self) -> threading.Lock:
        if self._process != os.getpid():  # A forked process must not write into its parent's file.
            self._reset()
        return self._lock

    def get(self, key: bytes) -> np.ndarray | None:
        """The numbers that were stored under the key, flattened, or None."""
        with self._own_lock():
            if self._file is None or key not in self._places:
                return None
            start, size = self._places[key]
            self._file.seek(start)
            return np.frombuffer(self._file.read(size), np.float16)

    def put(self, key: bytes, vectors: np.ndarray, training: bool) -> None:
        with self._own_lock(), suppress(OSError):  # On a full disk, the vectors are computed again.
            if key in self._places or not (training or vectors.nbytes <= self._allowance) or not vectors.size:
                return
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(self._size)
            if self._file.write(vectors.tobytes()) == vectors.nbytes:
                self._places[key] = self._size, vectors.nbytes
                self._size += vectors.nbytes
                self._allowance += 2 * vectors.nbytes if training else -vectors.nbytes
