"""Refusing a job that cannot fit in memory, and moving arrays to disk so that it can."""

import contextlib
import functools
import mmap
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from loglinear.files import FilePath

_CHUNK = 1 << 28


@functools.cache
def machine_memory() -> float:
    """The lowest of the memory limits of this machine, container and process, in bytes."""
    limits = [float("inf")]
    with contextlib.suppress(AttributeError, ImportError, ValueError):  # Windows has neither call.
        import resource

        limits += [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, what: str, advice: str) -> None:
    """Raise `MemoryError` if the job described by `what` needs `size` bytes and the machine has fewer."""
    if size > machine_memory():
        raise MemoryError(
            f"{what} needs about {size / 1e9:,.1f} GB, and there are {machine_memory() / 1e9:,.1f}; {advice}"
        )


class Spill:
    """Moves arrays to memory-mapped files in `folder`, once `allowance` bytes have stayed in memory.

    The files have no names, so the system frees them with the last array, even after `kill -9`.
    """

    def __init__(self, folder: FilePath | None = None, allowance: float = 0) -> None:
        self._folder, self._allowance = folder, allowance
        self._lock, self._free = threading.Lock(), np.empty(0, np.uint8)
        self._file: Any = None

    def __call__(self, held: Any) -> Any:
        """A copy of `held` whose arrays are on disk. They may be nested in dicts and named tuples.

        An object that has the method `with_arrays` is given a function that moves one array, of any shape.
        """
        if isinstance(held, dict):
            return {name: self(part) for name, part in held.items()}
        if isinstance(held, tuple):
            return type(held)(*map(self, held))
        if hasattr(held, "with_arrays"):
            return held.with_arrays(self._moved)
        # The user still holds a dense matrix, so moving it would free nothing.
        return self._moved(held) if isinstance(held, np.ndarray) and held.ndim == 1 else held

    def _moved(self, array: np.ndarray) -> np.ndarray:
        if not array.size or _is_mapped(array):
            return array
        with self._lock:
            self._allowance -= array.nbytes
            return array if self._allowance >= 0 else self._written(array)

    def _written(self, array: np.ndarray) -> np.ndarray:
        if array.nbytes > len(self._free):
            self.close()
            size = max(array.nbytes, _CHUNK)
            try:
                self._file = tempfile.TemporaryFile(dir=self._folder, prefix="loglinear-")  # noqa: SIM115
            except OSError as error:  # Name the folder, since the user has never seen the temporary name.
                raise OSError(error.errno, error.strerror, os.fspath(self._folder or tempfile.gettempdir())) from None
            self._file.truncate(size)
            self._free = np.frombuffer(mmap.mmap(self._file.fileno(), size), np.uint8)
        # Written rather than assigned, so that a full disk is an error and not a bus fault.
        self._file.write(np.ascontiguousarray(array).data)
        self._file.seek(gap := -array.nbytes % 64, os.SEEK_CUR)
        self._file.flush()
        moved, self._free = self._free[: array.nbytes], self._free[array.nbytes + gap :]
        return moved.view(array.dtype).reshape(array.shape)

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # A failed write was reported when it happened.
                self._file.close()

    __del__ = close

    def __reduce__(self) -> tuple[Any, ...]:
        return Spill, (self._folder, self._allowance)


def _is_mapped(array: np.ndarray) -> bool:
    base: Any = array
    while isinstance(base, np.ndarray) and base.base is not None:
        base = base.base
    return not isinstance(base, np.ndarray)
