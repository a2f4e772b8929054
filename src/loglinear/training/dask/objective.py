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
from loglinear.objectives.local import LocalObjective, typical_sizes
from loglinear.objectives.protocols import CorpusObjective, Evaluation
from loglinear.objectives.softmax import SoftmaxObjective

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
    """A task that returns a value. It keeps Dask from searching tuples and dicts for further tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def shared(value: Any) -> Any:
    """A future of the value. The scheduler can make it again, whereas scattered data is lost with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return connected().submit(_Opaque(value), pure=False)


def _added(*parts: Any) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(None if each[0] is None else _added(*each) for each in zip(*parts, strict=True))
    return sum(parts[1:], parts[0])


def tree_sum(futures: list[Any]) -> Any:
    """The sum of futures of numbers, arrays or tuples, in a fixed order. Only a few partial sums reach this process."""
    client = connected()
    while len(futures) > _FAN_IN:
        futures = [client.submit(_added, *futures[i : i + _FAN_IN]) for i in range(0, len(futures), _FAN_IN)]
    return _added(*client.gather(futures, direct=_is_direct(client)))


class ClusterObjective(CorpusObjective):
    """The sum of the workers' objectives, whose futures are `parts`. `sample` is the objective of a few examples."""

    def __init__(self, parts: list[Any], sample: LocalObjective, threads: Threads) -> None:
        self._futures, self._sample, self.threads = parts, sample, threads
        self.layout, self.labels, self.size = sample.layout, sample.labels, sample.size
        facts = operator.attrgetter("rows", "entries", "convex", "dtype", "value_range", "is_small")
        rows, entries, convex, dtypes, self._ranges, small = zip(
            *connected().gather(connected().map(facts, parts)), strict=True
        )
        self.rows, self.entries, self.convex, self.is_small = sum(rows), sum(entries), all(convex), all(small)
        self.dtype = np.result_type(*dtypes)
        self.has_fisher, self.pass_cost = sample.has_fisher, sample.pass_cost * self.rows / sample.rows
        self._affords = self._total(lambda part, _: int(not part.affords_hessian())) == 0

    def _total(self, function: Callable[[LocalObjective, Any], Any], weights: np.ndarray | None = None) -> Any:
        """The sum of `function(part, weights)` over the workers' objectives."""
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

        def evaluate_part(part: LocalObjective, given: np.ndarray) -> tuple[Any, ...]:
            loss, *vectors = part.evaluate(given, diagonal)
            return loss, *(None if each is None else each.astype(dtype, copy=False) for each in vectors)

        loss, gradient, curvature = self._total(evaluate_part, weights)
        return Evaluation(loss, gradient.astype(np.float64), curvature.astype(np.float64) if diagonal else None)

    def refine(self) -> bool:
        single, self.dtype = self.dtype == np.float32, np.dtype(np.float64)
        return single

    @cached_property
    def scales(self) -> np.ndarray:
        if self.value_range == (1.0, 1.0):
            return np.ones(self.size)
        return typical_sizes(*self._total(lambda part, _: part.moments()))

    @cached_property
    def value_range(self) -> tuple[float, float]:
        return min(low for low, _ in self._ranges), max(high for _, high in self._ranges)

    @cached_property
    def total_weight(self) -> float:
        return self._total(lambda part, _: part.total_weight)

    def fisher(self, weights: np.ndarray, chosen: np.ndarray, draws: float) -> np.ndarray:
        return np.array(self._total(lambda part, given: part.fisher(given, chosen, draws), weights))

    def affords_hessian(self) -> bool:
        return self._affords

    def hessian(self, weights: np.ndarray, chosen: np.ndarray | None = None) -> Hessian:
        if not isinstance(self._sample, SoftmaxObjective):
            return super().hessian(weights, chosen)
        self.refine()
        means, count = self._sample.design.means, len(self._futures)

        def hessian_with_common_means(part: LocalObjective, given: np.ndarray) -> tuple[np.ndarray, Any]:
            assert isinstance(part, SoftmaxObjective)
            part.design.means = means
            matrix, shifts = part.hessian(given, chosen)
            return matrix, shifts if shifts is None else shifts / count

        return Hessian(*self._total(hessian_with_common_means, weights))


def _run(function: Callable[[LocalObjective, Any], Any], part: LocalObjective, weights: Any, single: bool) -> Any:
    if not single:
        part.refine()
    with part.threads:
        return function(part, None if weights is None else weights.astype(np.float64))
