"""How a label's history, the one or two labels before it, is written as one number.

In first order, a history is the previous label. In second order, it is `earlier · (labels + 1) + previous`, in which
the extra label number `labels` stands for the start of the sequence. Where a table's cells depend on the history,
as those of "edges" do, a cell is `history · labels + label`.
"""

from typing import TypeVar

import numpy as np

Numbers = TypeVar("Numbers", int, np.ndarray)


def history_count(labels: int, order: int) -> int:
    """The number of histories of this order."""
    return labels if order == 1 else (labels + 1) ** 2


def join_history(earlier: Numbers, previous: Numbers, labels: int) -> Numbers:
    """The second-order history in which `previous` follows `earlier`."""
    return earlier * (labels + 1) + previous


def split_history(history: Numbers, labels: int) -> tuple[Numbers, Numbers]:
    """The earlier and the previous label of a second-order history."""
    return history // (labels + 1), history % (labels + 1)


def renumber_histories(histories: np.ndarray, order: int, new_numbers: np.ndarray, labels: int) -> np.ndarray:
    """The same histories among a new number of `labels`, where the old label i has become `new_numbers[i]`."""
    if order == 1:
        return new_numbers[histories]
    with_start = np.append(new_numbers, labels)
    earlier, previous = split_history(histories, len(new_numbers))
    return join_history(with_start[earlier], with_start[previous], labels)
