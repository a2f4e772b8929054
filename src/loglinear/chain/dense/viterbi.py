"""The best path of a first-order chain with shared transitions, a vector of labels at a time."""

import math

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd_rows import TILE, max_shifted, plus_scaled, store_tile, tile_of


@jit
def viterbi(node: np.ndarray, starts: np.ndarray, pairs: np.ndarray, best: np.ndarray, path: np.ndarray) -> int:
    """best[t, j] = node[t, j] + maxᵢ (best[t − 1, i] + pairs[i, j]). Ties go to the lowest label.

    Returns the number of sequences that have no path.
    """
    labels = len(pairs)
    impossible = 0
    for s in range(len(starts) - 1):
        first, stop = starts[s], starts[s + 1]
        for t in range(first, stop):
            for at in range(0, node.shape[1], TILE):
                tile = tile_of(best, 0.0 if t == first else -math.inf)
                for i in range(0 if t == first else labels):
                    tile = max_shifted(tile, pairs, i, at, best[np.uint64(t - 1), np.uint64(i)])
                store_tile(best, t, at, plus_scaled(tile, node, t, at, 1.0))
        # Finding each choice again on the way back is cheaper than recording them all.
        label = 0
        for t in range(stop - 1, first - 1, -1):
            following, top = np.uint64(label), -math.inf
            for i in range(labels):
                score = best[np.uint64(t), i] + (pairs[i, following] if t + 1 < stop else 0.0)
                if score > top:
                    label, top = i, score
            path[t] = label
            impossible += t + 1 == stop and top == -math.inf
    return impossible
