"""Going through a user's texts a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from loglinear.errors import InputError, Place
from loglinear.kernels.batching import map_batches

Result = TypeVar("Result")

_CHARACTERS_AT_ONCE = 1 << 15
_BATCHES_AT_ONCE = 24
# A third of the work on text is making Python's objects, which only one thread can do at a time.
_MOST_THREADS = 4


def text_batches(texts: Iterable[str], characters: int = _CHARACTERS_AT_ONCE) -> Iterator[tuple[list[str], int]]:
    """Yield lists of whole texts of about `characters` in all, each with the number of texts that came before it."""
    if type(texts) is not list and (
        isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or hasattr(texts, "columns")
    ):
        raise ValueError(f"expected a list of texts, not {texts!r:.60}; for a single text, pass [text]")
    held: list[str] = []
    size = first = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(Place(number, unit="text"), f" must be a string, not {text!r:.60}")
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
    """Concatenate the results of `work` on each of the `text_batches`."""
    return map_batches(work, text_batches(texts, characters), n_jobs, _MOST_THREADS, _BATCHES_AT_ONCE, _MOST_THREADS)
