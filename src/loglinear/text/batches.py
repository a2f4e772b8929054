"""Going through a user's texts a batch at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from loglinear.kernels.threads import Threads, thread_count

Result = TypeVar("Result")

_CHARACTERS_AT_ONCE = 1 << 15
_BATCHES_AT_ONCE = 24
# A third of the work on text is making Python's objects, which only one thread can do at a time.
_MOST_THREADS = 4


def text_batches(texts: Iterable[str], characters: int = _CHARACTERS_AT_ONCE) -> Iterator[tuple[list[str], int]]:
    """Whole texts, checked to be strings, about so many characters at a time, and how many came before."""
    if type(texts) is not list and (
        isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or hasattr(texts, "columns")
    ):
        raise ValueError(f"expected a list of texts, not {texts!r:.60}; for a single text, pass [text]")
    held: list[str] = []
    size = first = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"text {number} must be a string, not {text!r:.60}")
        held.append(text)
        size += len(text) + 1
        if size >= characters:
            yield held, first
            held, size, first = [], 0, number + 1
    if held:
        yield held, first


def over_texts(
    work: Callable[[list[str], int], list[Result]],
    texts: Iterable[str],
    n_jobs: int | None = 1,
    characters: int = _CHARACTERS_AT_ONCE,
) -> list[Result]:
    """What `work` gives for each of `text_batches`, end to end. Threads start only if there are many."""

    def in_turn(batches: Iterable[tuple[list[str], int]]) -> list[Result]:
        results: list[Result] = []
        for batch in batches:
            results += work(*batch)
        return results

    batches = text_batches(texts, characters)
    ahead = list(itertools.islice(batches, _BATCHES_AT_ONCE))
    if len(ahead) < _MOST_THREADS or (count := min(thread_count(n_jobs), _MOST_THREADS)) == 1:
        return in_turn(itertools.chain(ahead, batches))
    results: list[Result] = []
    with Threads(count) as threads:
        while ahead:
            cuts = [len(ahead) * part // count for part in range(count + 1)]
            for part in threads.map(in_turn, [ahead[a:b] for a, b in itertools.pairwise(cuts)]):
                results += part
            ahead = list(itertools.islice(batches, _BATCHES_AT_ONCE))
    return results
