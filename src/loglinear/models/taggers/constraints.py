"""Which paths a tagger may take."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.chain.recoding import Recoding
from loglinear.chain.schemes import Masks, scheme_masks
from loglinear.errors import InputError, Setting


class Constraints(NamedTuple):
    """Scores of first states, pairs and last states: 0 where one is allowed, and -inf where it is not."""

    first: np.ndarray
    pairs: np.ndarray
    last: np.ndarray

    @classmethod
    def of(cls, masks: Masks) -> Self:
        return cls(*(np.where(mask, 0.0, -np.inf) for mask in masks))


def legal_paths(
    labels: Sequence[Any], scheme: str | None, forbidden: list[Any], recoding: Recoding | None = None
) -> Constraints:
    """The constraints that a span scheme and a list of forbidden pairs put on these labels, or on their states."""
    count = len(labels)
    first, pairs, last = np.ones(count, bool), np.ones((count, count), bool), np.ones(count, bool)
    if scheme is not None:
        first, pairs, last = (np.array(each) for each in scheme_masks(scheme, labels))
    for pair in forbidden:
        if isinstance(pair, str) or len(pair) != 2 or not all(label in labels for label in pair):
            raise InputError(Setting("forbidden"), f" must list pairs of the model's labels, not {pair!r}")
        pairs[labels.index(pair[0]), labels.index(pair[1])] = False
    if recoding:
        own, of = recoding.masks(), recoding.label_of_state
        first, pairs, last = own[0] & first[of], own[1] & pairs[np.ix_(of, of)], own[2] & last[of]
    return Constraints.of((first, pairs, last))
