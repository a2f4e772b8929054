"""Operations on one padded row of a C-ordered matrix, shared by the kernels of every layer."""

from typing import Any

import numpy as np

from loglinear.kernels.jit import jit
from loglinear.kernels.simd import LANES, exp, filled, larger, largest, load, store, total


@jit(inline=True)
def row_maximum(matrix: np.ndarray, row: int) -> float:
    peak = load(matrix, (row, 0))
    for at in range(LANES, matrix.shape[1], LANES):
        peak = larger(peak, load(matrix, (row, at)))
    return largest(peak)


@jit(inline=True)
def exponentiate(scores: np.ndarray, row: int, shift: float, out: np.ndarray, out_row: int) -> float:
    """out[out_row] = exp(scores[row] − shift). Return the sum of that row."""
    mass = filled(out, 0)
    for at in range(0, scores.shape[1], LANES):
        value = exp(load(scores, (row, at)) - shift)
        store(out, (out_row, at), value)
        mass += value
    return total(mass)


@jit(inline=True)
def scale_row(matrix: np.ndarray, row: int, factor: float, out: np.ndarray, out_row: int) -> None:
    for at in range(0, matrix.shape[1], LANES):
        store(out, (out_row, at), load(matrix, (row, at)) * factor)


@jit(inline=True)
def add_row(matrix: np.ndarray, row: int, factor: float, out: np.ndarray, out_row: int) -> None:
    """out[out_row] += factor · matrix[row]"""
    for at in range(0, matrix.shape[1], LANES):
        store(out, (out_row, at), load(out, (out_row, at)) + load(matrix, (row, at)) * factor)


@jit(inline=True)
def fill_row(matrix: np.ndarray, row: int, value: float) -> None:
    for at in range(0, matrix.shape[1], LANES):
        store(matrix, (row, at), filled(matrix, value))


# A tile is up to four vectors of a row, kept in registers while many rows are accumulated into it.
TILE = 4 * LANES
Tile = tuple[Any, Any, Any, Any]


@jit(inline=True)
def tile_of(like: np.ndarray, value: float) -> Tile:
    vector = filled(like, value)
    return vector, vector, vector, vector


@jit(inline=True)
def plus_scaled(tile: Tile, matrix: np.ndarray, row: int, at: int, factor: float) -> Tile:
    """tile + factor · matrix[row, at:]"""
    a, b, c, d = tile
    rest = matrix.shape[1] - at
    a += load(matrix, (row, at)) * factor
    if rest > LANES:
        b += load(matrix, (row, at + LANES)) * factor
        if rest > 2 * LANES:
            c += load(matrix, (row, at + 2 * LANES)) * factor
            if rest > 3 * LANES:
                d += load(matrix, (row, at + 3 * LANES)) * factor
    return a, b, c, d


@jit(inline=True)
def max_shifted(tile: Tile, matrix: np.ndarray, row: int, at: int, shift: float) -> Tile:
    """max(tile, shift + matrix[row, at:])"""
    a, b, c, d = tile
    rest = matrix.shape[1] - at
    a = larger(a, load(matrix, (row, at)) + shift)
    if rest > LANES:
        b = larger(b, load(matrix, (row, at + LANES)) + shift)
        if rest > 2 * LANES:
            c = larger(c, load(matrix, (row, at + 2 * LANES)) + shift)
            if rest > 3 * LANES:
                d = larger(d, load(matrix, (row, at + 3 * LANES)) + shift)
    return a, b, c, d


@jit(inline=True)
def tile_sum(left: Tile, right: Tile) -> Tile:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2], left[3] + right[3]


@jit(inline=True)
def store_tile(matrix: np.ndarray, row: int, at: int, tile: Tile) -> None:
    rest = matrix.shape[1] - at
    store(matrix, (row, at), tile[0])
    if rest > LANES:
        store(matrix, (row, at + LANES), tile[1])
        if rest > 2 * LANES:
            store(matrix, (row, at + 2 * LANES), tile[2])
            if rest > 3 * LANES:
                store(matrix, (row, at + 3 * LANES), tile[3])


@jit(inline=True)
def add_tile(matrix: np.ndarray, row: int, at: int, tile: Tile, factor: float) -> None:
    """matrix[row, at:] += factor · tile"""
    scaled = tile[0] * factor, tile[1] * factor, tile[2] * factor, tile[3] * factor
    store_tile(matrix, row, at, plus_scaled(scaled, matrix, row, at, 1.0))
