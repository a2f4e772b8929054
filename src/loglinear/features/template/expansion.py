"""Expanding template lines over tokens without building their strings.

A *view* is a series of cell functions, such as `lower|suffix:2`. A *piece* is a string that a name is made of: literal
text, or one view of one distinct cell, which is computed once. A name's fingerprint then takes one multiplication for
each piece, and only a name that is new to the vocabulary is spelled out.
"""

import itertools
import numbers
from typing import Any

import numpy as np

from loglinear.errors import InputError
from loglinear.features.batch import Batch, cell_string
from loglinear.features.template.ascii_functions import ascii_code
from loglinear.features.template.cell_functions import cell_function
from loglinear.features.template.program import FROM_START, FROM_TOKEN, LITERAL, Program
from loglinear.features.template.syntax import Step
from loglinear.features.vocabulary import Vocabulary
from loglinear.kernels.addresses import address_of, copy_bytes
from loglinear.kernels.cpython.cell_reader import CELLS, PIECES, read_cells
from loglinear.kernels.hash_table import ABSENT, empty_table, insert, values_of
from loglinear.kernels.jit import jit
from loglinear.kernels.strings import Strings, join_fingerprints

_TOKENS_AT_ONCE = 4096  # The fingerprints of this many tokens stay in the processor's cache.


class Expander:
    """Expands a program, and caches the pieces of the cells that it has seen. Only one thread at a time may use it.

    `nbytes` is the size of the cache.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._functions = {
            step: cell_function(*step) for views in program.views for steps, _ in views for step in steps
        }
        self._code = [ascii_code(steps for steps, _ in views) for views in program.views]
        self._slots = [empty_table(127) for _ in program.columns]  # from a cell's fingerprint to its first piece
        self._window = np.empty(len(program.sources), np.int64)
        self._counts = np.zeros(3, np.intp)
        self._pieces = np.empty((0, 2), np.int64)
        self._data, self._offsets = np.empty(0, np.uint8), np.zeros(1, np.int64)
        self.nbytes = 0
        self._append(program.literals)
        # The placeholders for k tokens before the first token, and then for k after the last.
        places = [(side, k) for side in "-+" for k in range(1, program.reach + 1)]
        firsts = [
            self._append([self._placeholder(*place, *view) for place in places for view in views])
            + len(views) * np.arange(len(places))
            for views in program.views
        ]
        self._outside = np.array(firsts, np.int64).reshape(len(program.columns), len(places))

    def _placeholder(self, side: str, distance: int, steps: tuple[Step, ...], wapiti: bool) -> str:
        if not wapiti:
            return f"_B{side}{distance}"  # Functions do not apply to CRF++'s placeholders.
        text = f"_x{side}{distance if distance < 5 else '#'}"
        for step in steps:
            text = self._functions[step](text)
        return text

    @property
    def size(self) -> int:
        """The number of pieces."""
        return int(self._counts[PIECES])

    def read(self, batch: Batch) -> np.ndarray:
        """The number of each cell's first piece, as a (columns, tokens) array. The cell's other views follow it."""
        out = np.empty((len(self._slots), len(batch.rows)), np.int64)
        for slot, cells in enumerate(self._program.cells(batch)):
            views, own = len(self._program.views[slot]), out[slot]
            done = missed = 0
            while done < len(cells):
                tables = self._slots[slot], self._counts, self._pieces, self._data, self._offsets
                done, more, room = read_cells(cells, done, self._code[slot], views, *tables, own)
                missed += more
                if room:
                    self._reserve(views, room)
                    self._reserve_cells(slot, 1)
            if missed:
                rows = np.flatnonzero(own == ABSENT).tolist()
                own[rows] = self._learn(slot, _as_strings(cells, rows, batch))
        return out

    def _learn(self, slot: int, cells: list[str]) -> list[int]:
        """The first pieces of cells that are new, or that compiled code cannot read."""
        views, distinct = self._program.views[slot], list(dict.fromkeys(cells))
        keys = Strings.of(distinct).fingerprints()
        firsts = values_of(self._slots[slot], keys)
        unknown = firsts == ABSENT
        if new := list(itertools.compress(distinct, unknown.tolist())):
            firsts[unknown] = self._append(self._views_of(slot, new)) + len(views) * np.arange(len(new))
            self._reserve_cells(slot, len(new))
            insert(self._slots[slot], keys, firsts)
            self._counts[CELLS] += len(new)
        return list(map(dict(zip(distinct, firsts.tolist(), strict=True)).__getitem__, cells))

    def _views_of(self, slot: int, new: list[str]) -> list[str]:
        views = self._program.views[slot]
        results: dict[tuple[Step, ...], list[str]] = {(): new}
        texts = [""] * (len(new) * len(views))
        for view, (steps, _) in enumerate(views):
            for done in range(1, len(steps) + 1):
                if steps[:done] not in results:
                    results[steps[:done]] = list(map(self._functions[steps[done - 1]], results[steps[: done - 1]]))
            texts[view :: len(views)] = results[steps]
        return texts

    def _append(self, texts: list[str]) -> int:
        strings, first = Strings.of(texts), self.size
        self._reserve(len(texts), len(strings.data))
        used, stop = self._offsets[first], first + len(texts)
        self._pieces[first:stop] = strings.pieces()
        self._data[used : used + len(strings.data)] = strings.data
        self._offsets[first + 1 : stop + 1] = strings.offsets[1:] + used
        self._counts[PIECES] = stop
        return first

    def _reserve(self, pieces: int, size: int) -> None:
        self._data = _grown(self._data, self._offsets[self.size] + size)
        self._pieces = _grown(self._pieces, self.size + pieces)
        if len(self._offsets) <= len(self._pieces):
            self._offsets = _grown(self._offsets, len(self._pieces) + 1)
        self._count_bytes()

    def _reserve_cells(self, slot: int, cells: int) -> None:
        old, needed = self._slots[slot], 2 * (int(self._counts[CELLS]) + cells)
        if needed > len(old):
            self._slots[slot] = empty_table(needed)
            filled = old[:, 1] != 0
            insert(self._slots[slot], old[filled, 0], old[filled, 1].astype(np.int32) - 1)
            self._count_bytes()

    def _count_bytes(self) -> None:
        tables: list[np.ndarray] = [self._data, self._pieces, self._offsets, *self._slots]
        self.nbytes = sum(table.nbytes for table in tables)

    def expand(
        self, lines: tuple[np.ndarray, np.ndarray], cells: np.ndarray, starts: np.ndarray, vocabulary: Vocabulary
    ) -> np.ndarray:
        """The id of each line's name at each token, as a (tokens, lines) array."""
        n_tokens, n_lines = cells.shape[1], len(lines[0]) - 1
        source = (*lines, cells, self._outside, starts)
        parts = []
        for first in range(0, n_tokens or 1, _TOKENS_AT_ONCE):
            fingerprints = np.empty((min(_TOKENS_AT_ONCE, n_tokens - first), n_lines), np.int64)
            _fingerprints(*source, first, self._pieces, self._program.sources, self._window, fingerprints)

            def spell(positions: np.ndarray, first: int = first) -> Strings:
                return self._spell(source, positions + first * n_lines)

            parts.append(vocabulary.ids_by_fingerprint(fingerprints.reshape(-1), spell))
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(n_tokens, n_lines)

    def _spell(self, source: tuple[np.ndarray, ...], positions: np.ndarray) -> Strings:
        offsets = np.zeros(len(positions) + 1, np.int64)
        _spell(*source, positions, self._data, self._offsets, np.empty(0, np.uint8), offsets)
        names = Strings(np.empty(offsets[-1], np.uint8), offsets)
        _spell(*source, positions, self._data, self._offsets, *names)
        return names


def _as_strings(cells: list[Any], rows: list[int], batch: Batch) -> list[str]:
    chosen = list(map(cells.__getitem__, rows))
    if set(map(type, chosen)) == {str}:
        return chosen
    for row in rows:
        if not isinstance(cells[row], str | numbers.Integral):
            raise InputError(batch.where(row), f": a template reads strings, not {cells[row]!r:.60}")
    return list(map(cell_string, chosen))


def _grown(buffer: np.ndarray, size: int) -> np.ndarray:
    """`buffer`, or a longer copy if it has no room for `size` rows."""
    if size > len(buffer):
        buffer, old = np.empty((2 * size, *buffer.shape[1:]), buffer.dtype), buffer
        buffer[: len(old)] = old
    return buffer


@jit(inline=True)
def _piece(pieces: np.ndarray, k: Any, cells: np.ndarray, outside: np.ndarray, t: int, first: int, stop: int) -> Any:
    """The piece that entry k of the program stands for at token t, in the sequence that spans [first, stop)."""
    slot, view, origin = pieces[k, 1], pieces[k, 2], pieces[k, 3]
    if slot == LITERAL:
        return np.uint64(view)
    at = pieces[k, 0] + (t if origin == FROM_TOKEN else first if origin == FROM_START else stop)
    if first <= at < stop:
        return np.uint64(cells[np.uint64(slot), np.uint64(at)] + view)
    return np.uint64(outside[slot, first - at - 1 if at < first else outside.shape[1] // 2 + at - stop] + view)


@jit(inline=True)
def _sequence_of(starts: np.ndarray, t: int) -> int:
    low, high = 0, len(starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if starts[middle] <= t else (low, middle)
    return low


@jit
def _fingerprints(
    lines: np.ndarray,
    pieces: np.ndarray,
    cells: np.ndarray,
    outside: np.ndarray,
    starts: np.ndarray,
    first: int,
    known: np.ndarray,
    sources: np.ndarray,
    window: np.ndarray,
    out: np.ndarray,
) -> None:
    sequence = _sequence_of(starts, first)
    for row in range(len(out)):
        while starts[sequence + 1] <= first + row:
            sequence += 1
        begin, end = starts[sequence], starts[sequence + 1]
        for source in range(len(sources)):
            window[source] = _piece(sources, source, cells, outside, first + row, begin, end)
        for line in range(out.shape[1]):
            fingerprint, head = 0, np.uint64(lines[line])
            for k in range(head, np.uint64(lines[line + 1])):
                piece = np.uint64(window[np.uint64(pieces[k, 4])] + pieces[k, 2])
                own = known[piece, 0]
                fingerprint = own if k == head else join_fingerprints(fingerprint, known[piece, 1], own)
            out[row, line] = fingerprint


@jit
def _spell(
    lines: np.ndarray,
    pieces: np.ndarray,
    cells: np.ndarray,
    outside: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
    out_offsets: np.ndarray,
) -> None:
    """Write the names at these (token · lines + line) positions, or only measure them if `out` is empty."""
    used = 0
    sequence = _sequence_of(starts, positions[0] // (len(lines) - 1))
    for i in range(len(positions)):
        t, line = positions[i] // (len(lines) - 1), positions[i] % (len(lines) - 1)
        while starts[sequence + 1] <= t:
            sequence += 1
        for k in range(np.uint64(lines[line]), np.uint64(lines[line + 1])):
            piece = np.int64(_piece(pieces, k, cells, outside, t, starts[sequence], starts[sequence + 1]))
            size = offsets[piece + 1] - offsets[piece]
            if len(out):
                copy_bytes(address_of(out, used), address_of(data, offsets[piece]), size)
            used += size
        out_offsets[i + 1] = used
