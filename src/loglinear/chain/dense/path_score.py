"""The score of a given path, and the counts of the labels, pairs and edge features on it."""

import numpy as np

from loglinear.chain.edges import Edges
from loglinear.kernels.jit import jit


@jit
def score_paths(
    node: np.ndarray, starts: np.ndarray, pairs: np.ndarray, edges: Edges, path: np.ndarray, out: np.ndarray
) -> None:
    for s in range(len(out)):
        score = 0.0
        for t in range(starts[s], starts[s + 1]):
            score += node[t, path[t]]
            if t > starts[s]:
                score += pairs[path[t - 1], path[t]]
                if len(edges.offsets):
                    for k in range(edges.offsets[t], edges.offsets[t + 1]):
                        j = _entry(edges, edges.ids[k], path[t - 1] * node.shape[1] + path[t])
                        score += edges.values[k] * edges.scores[j] if j >= 0 else 0.0
        out[s] = score


@jit
def subtract_paths(
    starts: np.ndarray,
    weights: np.ndarray,
    edges: Edges,
    path: np.ndarray,
    node_counts: np.ndarray,
    pair_counts: np.ndarray,
    edge_counts: np.ndarray,
) -> None:
    """Subtract what each path counts, times its sequence's weight, from the three counts."""
    for s in range(len(starts) - 1):
        for t in range(starts[s], starts[s + 1]):
            node_counts[t, path[t]] -= weights[s]
            if t > starts[s]:
                pair_counts[path[t - 1], path[t]] -= weights[s]
                if len(edges.offsets):
                    for k in range(edges.offsets[t], edges.offsets[t + 1]):
                        j = _entry(edges, edges.ids[k], path[t - 1] * node_counts.shape[1] + path[t])
                        if j >= 0:
                            edge_counts[j] -= weights[s] * edges.values[k]


@jit(inline=True)
def _entry(edges: Edges, matrix: int, cell: int) -> int:
    """The index in `edges.cells` at which the matrix holds the cell, or -1."""
    low, high = edges.starts[matrix], edges.starts[matrix + 1]
    while low < high:
        middle = (low + high) // 2
        if edges.cells[middle] == cell:
            return middle
        low, high = (middle + 1, high) if edges.cells[middle] < cell else (low, middle)
    return -1
