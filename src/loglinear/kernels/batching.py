"""Working through a stream of batches, on threads if there are enough batches to pay for them."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from loglinear.kernels.threads import Threads, thread_count

Result = TypeVar("Result")


def map_batches(
    work: Callable[..., Iterable[Result]],
    batches: Iterator[tuple[Any, ...]],
    n_jobs: int | None,
    fewest: int = 2,
    at_once: int = 0,
    most_threads: int = sys.maxsize,
) -> list[Result]:
    """Concatenate the results of `work(*batch)`, in the order of the batches.

    Threads start only if there are `fewest` batches. They then share out `at_once` batches at a time, or one each.
    """
    if n_jobs == 1:
        return _in_turn(work, batches)
    ahead = list(itertools.islice(batches, fewest))
    if len(ahead) < fewest or (count := min(thread_count(n_jobs), most_threads)) == 1:
        return _in_turn(work, itertools.chain(ahead, batches))
    results: list[Result] = []
    with Threads(count) as threads:
        while ahead := [*ahead, *itertools.islice(batches, max(count, at_once, fewest) - len(ahead))]:
            cuts = sorted({len(ahead) * part // count for part in range(count + 1)})
            for part in threads.map(
                functools.partial(_in_turn, work), (ahead[a:b] for a, b in itertools.pairwise(cuts))
            ):
                results += part
            ahead = []
    return results


def _in_turn(work: Callable[..., Iterable[Result]], batches: Iterable[tuple[Any, ...]]) -> list[Result]:
    results: list[Result] = []
    for batch in batches:
        results.extend(work(*batch))
    return results
