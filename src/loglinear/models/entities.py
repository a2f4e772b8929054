"""The spans that an extractor finds in a text."""

from typing import NamedTuple


class Entity(NamedTuple):
    """A labelled span. `text` is the input's `[start:end]`, and `probability` that of exactly this span and label."""

    start: int
    end: int
    label: str
    text: str
    probability: float
