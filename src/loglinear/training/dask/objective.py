"""An objective whose shards are on the workers of a Dask cluster."""

import asyncio
import operator
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from loglinear.kernels.threads import Threads
from loglinear.objectives.curvature.hessian import Hessian
from loglinear.objectives.local import Evaluation, LocalObjective, typical_sizes

_FAN_IN = 4
_SECONDS_TO_CONNECT = 2
_reaches_workers: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


def connected() -> Any:
    """The client that the user started. Nothing here starts a cluster, or listens on a network."""
    try:
        from distributed import default_client
    except ImportError:
        raise ImportError("training on a cluster needs Dask: pip install 'loglinear[dask]'") from None
    try:
        return default_client()
    except ValueError:
        raise ValueError("X is a Dask collection; start a client first: dask.distributed.Client()") from None


def _is_direct(client: Any) -> bool:
    """Whether data should go straight between the client and the workers, rather than through the scheduler.

    The client's `direct_to_workers` decides. If that is not set, the workers are tried once, since the direct route
    is quicker but a firewall may block it.
    """
    if client.direct_to_workers is not None:
        return client.direct_to_workers
    if client not in _reaches_workers:
        _reaches_workers[client] = client.sync(_can_connect, client, list(client.nthreads()))
    return _reaches_workers[client]


async def _can_connect(client: Any, workers: list[str]) -> bool:
    from distributed.comm import connect

    async def answers(worker: str) -> bool:
        try:
            await (await connect(worker, _SECONDS_TO_CONNECT, **client.connection_args)).close()
        except OSError:
            return False
        return True

    return bool(workers) and all(await asyncio.gather(*map(answers, workers)))


class _Opaque:
    """Keeps Dask from looking inside tuples and dicts."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def shared(value: Any) -> Any:
    """A future of the value that the scheduler can make again. Scattered data is lost with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return connected().submit(_Opaque(value), pure=False)


def _added(*parts: Any) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(None if each[0] is None else _added(*each) for each in zip(*parts, strict=True))
    return sum(parts[1:], parts[0])


def tree_sum(futures: list[Any]) -> Any:
    """Of numbers, arrays or tuples of them, added in a fixed order. At most a few reach this process."""
    client = connected()
    while len(futures) > _FAN_IN:
        futures = [client.submit(_added, *futures[i : i + _FAN_IN]) for i in range(0, len(futures), _FAN_IN)]
    return _added(*client.gather(futures, direct=_is_direct(client)))


class ClusterObjective(LocalObjective):
    """The sum of the objectives that are the futures `parts`. `sample` is one over a few of the examples."""

    is_local = False

    def __init__(self, parts: list[Any], sample: Any, threads: Threads) -> None:
        self._futures, self._sample, self.threads = parts, sample, threads
        self.layout, self.labels, self.size = sample.layout, sample.labels, sample.size
        facts = operator.attrgetter("rows", "entries", "convex", "dtype", "value_range", "is_small")
        rows, entries, convex, dtypes, ranges, small = zip(
            *connected().gather(connected().map(facts, parts)), strict=True
        )
        self.rows, self.entries, self.convex, self.is_small = sum(rows), sum(entries), all(convex), all(small)
        self.dtype = np.result_type(*dtypes)
        self.value_range = min(low for low, _ in ranges), max(high for _, high in ranges)
        self._affords = self._total(lambda part, _: int(not part.affords_hessian())) == 0

    def _total(self, function: Callable[[Any, Any], Any], weights: np.ndarray | None = None) -> Any:
        """Σ function(part, weights)"""
        client, single = connected(), self.dtype == np.float32

        def summed(given: Any) -> Any:
            return tree_sum([client.submit(_run, function, part, given, single, pure=False) for part in self._futures])

        if weights is None:
            return summed(None)
        weights = weights.astype(self.dtype, copy=False)
        try:  # Scattering is quicker than a task, but what is scattered is lost if its worker dies.
            return summed(client.scatter(weights, direct=_is_direct(client), hash=False))
        except (CancelledError, KeyError, OSError):
            return summed(shared(weights))

    def evaluate(self, weights: np.ndarray, diagonal: bool = False) -> Evaluation:
        dtype = self.dtype

        def narrow(part: Any, given: np.ndarray) -> tuple[Any, ...]:
            loss, *vectors = part.evaluate(given, diagonal)
            return loss, *(None if each is None else each.astype(dtype, copy=False) for each in vectors)

        loss, *vectors = self._total(narrow, weights)
        return Evaluation(loss, *(None if each is None else each.astype(np.float64) for each in vectors))  # type: ignore[arg-type]

    def refine(self) -> bool:
        single, self.dtype = self.dtype == np.float32, np.dtype(np.float64)
        return single

    @cached_property
    def scales(self) -> np.ndarray:
        if self.value_range == (1.0, 1.0):
            return np.ones(self.size)
        return typical_sizes(*self._total(lambda part, _: part.moments()))

    @property
    def has_fisher(self) -> bool:
        return self._sample.has_fisher

    @property
    def pass_cost(self) -> float:
        return self._sample.pass_cost * self.rows / self._sample.rows

    @cached_property
    def total_weight(self) -> float:
        return self._total(lambda part, _: part.total_weight)

    def fisher(self, weights: np.ndarray, chosen: np.ndarray, draws: float) -> np.ndarray:
        return np.array(self._total(lambda part, given: part.fisher(given, chosen, draws), weights))

    def affords_hessian(self) -> bool:
        return self._affords

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        if not self._sample.has_hessian:
            return super().hessian(weights, chosen)
        self.refine()
        means = self._sample.design.means

        def centred_alike(part: Any, given: np.ndarray) -> tuple[np.ndarray, Any]:
            part.design.means = means
            matrix, shifts = part.hessian(given, chosen)
            return matrix, shifts if shifts is None else shifts / count

        count = len(self._futures)
        return Hessian(*self._total(centred_alike, weights))


def _run(function: Callable[[Any, Any], Any], part: Any, weights: Any, single: bool) -> Any:
    if not single:
        part.refine()
    with part.threads:
        return function(part, None if weights is None else weights.astype(np.float64))
