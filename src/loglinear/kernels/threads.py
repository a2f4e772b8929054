"""A thread pool that lives for one fit. Work is divided in a fixed way, so results never depend on timing."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeVar

from loglinear.errors import InputError, Setting

Part = TypeVar("Part")
Result = TypeVar("Result")

# Waking a thread for fewer numbers than this costs more than it saves.
_SMALLEST_SLICE = 30_000


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` means. As in scikit-learn, None is one, -1 every core and -2 all but one."""
    if n_jobs is None or n_jobs > 0:
        return n_jobs or 1
    if n_jobs == 0:
        raise InputError(Setting("n_jobs"), " is 0; give a number of threads, or -1 for every core")
    # joblib sets this variable in each of its workers, to that worker's share of the cores.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, (min(_cores(), int(share)) if share.isdecimal() else _cores()) + 1 + n_jobs)


@functools.cache
def _cores() -> int:
    import joblib  # It knows a container's share of the machine.

    return joblib.cpu_count()


class _SerialBlas:
    """Keeps BLAS to one thread while any fit runs, because its idle threads spin on the cores we use."""

    def __init__(self) -> None:
        self._controller: Any = None
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def acquire(self) -> None:
        with self._lock:
            if self._controller is None:
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController().select(user_api="blas")
            if not self._users:
                self._limit = self._controller.limit(limits=1)
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_serial_blas.reset)


class _Pool:
    """Worker threads that start when first needed. `ThreadPoolExecutor` refuses work once the main thread has ended."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[threading.Thread] = []
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[Any], Any], Any] | None] = SimpleQueue()

    def start(self, wanted: int) -> bool:
        """Start up to `wanted` workers in all. Return whether any is running."""
        while len(self._workers) < min(wanted, self._size):
            worker = threading.Thread(target=self._work, name=f"loglinear_{len(self._workers)}", daemon=True)
            try:
                worker.start()
            except RuntimeError:  # The system allows no more threads, or Python is shutting down.
                self._size = len(self._workers)
            else:
                self._workers.append(worker)
        return bool(self._workers)

    def submit(self, function: Callable[[Part], Result], part: Part) -> Future[Result]:
        future: Future[Result] = Future()
        self._tasks.put((future, function, part))
        return future

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        if not (task := self._tasks.get()):
            return False
        future, function, part = task
        try:
            future.set_result(function(part))
        except BaseException as error:
            future.set_exception(error)
        return True

    def shutdown(self) -> None:
        """Drop the tasks that have not begun, and wait for the others."""
        with suppress(Empty):
            while True:
                self._tasks.get_nowait()
        for _ in self._workers:
            self._tasks.put(None)
        for worker in self._workers:
            worker.join()


class Threads:
    """A context in which `map` runs its parts in parallel. Outside the context they run one after another."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self.count = thread_count(n_jobs)
        self._pool: _Pool | None = None

    def __enter__(self) -> Self:
        _serial_blas.acquire()
        if self.count > 1:
            self._pool = _Pool(self.count - 1)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
        _serial_blas.release()

    def map(self, function: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
        parts = list(parts)
        if self._pool is None or len(parts) < 2 or not self._pool.start(len(parts) - 1):
            return [function(part) for part in parts]
        others = [self._pool.submit(function, part) for part in parts[1:]]
        return [function(parts[0]), *(other.result() for other in others)]

    def over_range(self, size: int, kernel: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call `kernel(first, stop, *arguments)` on slices that cover `range(size)`."""
        count = min(self.count, size // _SMALLEST_SLICE)
        if count < 2:
            return [kernel(0, size, *arguments)]
        cuts = [size * part // count for part in range(count + 1)]
        return self.map(lambda bounds: kernel(*bounds, *arguments), itertools.pairwise(cuts))
