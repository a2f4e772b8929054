"""Files of unlabelled text, which hold raw lines or are in a format of sequences."""

import bisect
import stat
from array import array
from collections.abc import Iterator, MutableSequence, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from loglinear.errors import InputError, Setting, check_choice
from loglinear.files import FilePath
from loglinear.formats.detection import RECORD_FORMATS, unlabelled_format
from loglinear.formats.evidence import Evidence
from loglinear.formats.reading import Reading
from loglinear.formats.sequences.sentence import TokenLayout
from loglinear.formats.sources import place_name, read_lines, source_name
from loglinear.formats.texts import record_blocks

_FORMATS = "lines", "columns", "conllu", "slashed", "slashed-characters", *RECORD_FORMATS


class UnlabelledFiles:
    """The raw lines or token sequences of some files, which each iteration reads anew. Labels are left out.

    `reading` is how the training data was read, and `format` names that of these files, or is "lines". By default,
    the first lines of each file show which it is.
    """

    def __init__(self, paths: Sequence[FilePath], reading: Reading, format: str | None = None) -> None:
        if format is not None:
            check_choice("unlabelled_format", format, *_FORMATS)
        self._paths, self._reading = paths, reading
        self._formats = [format or _format_of(path, reading) for path in paths]
        self._places: MutableSequence[Any] = []
        self._starts: list[int] = []

    def __iter__(self) -> Iterator[Any]:
        by_line = self._reading.task != "extract" and set(self._formats).isdisjoint(RECORD_FORMATS)
        self._places, self._starts = array("q") if by_line else [], []
        for path, format in zip(self._paths, self._formats, strict=True):
            self._starts.append(len(self._places))
            for place, item in _items(path, format, self._reading):
                self._places.append(place)
                yield item
            if self._starts[-1] == len(self._places):
                raise _empty(path)

    def place(self, number: int) -> str:
        """The file and line of the item of this number, which has been read."""
        return place_name(self._paths[bisect.bisect(self._starts, number) - 1], self._places[number])


def can_be_read_again(path: FilePath) -> bool:
    """Whether the path names a file or a folder, and not a pipe. One that names nothing is an error."""
    return path != "-" and stat.S_IFMT(Path(path).stat().st_mode) in (stat.S_IFREG, stat.S_IFDIR)


def _empty(path: FilePath) -> InputError:
    return InputError(f"{source_name(path)} is empty: it holds no text")


def _format_of(path: FilePath, training: Reading) -> str:
    """The format that a file's name or its first lines show."""
    if training.task == "extract":
        return "lines"
    if not can_be_read_again(path):
        raise InputError(
            f"{source_name(path)} can be read only once, so name its format with ", Setting("unlabelled_format")
        )
    file = Evidence(path, {"encoding": training.encoding}, False)
    format = unlabelled_format(file, training)
    if format not in RECORD_FORMATS and not any(text.strip() for _, text in read_lines(path, training.encoding)):
        raise _empty(path)
    return format


def _items(path: FilePath, format: str, training: Reading) -> Iterator[tuple[Any, Any]]:
    """The place of each text, line or sequence that is not blank, and the item itself."""
    if training.task == "extract":
        return ((place, text) for place, text, _ in chain.from_iterable(record_blocks(path, training)) if text.strip())
    if format == "lines":
        return ((line, text) for line, text in read_lines(path, training.encoding) if text.strip())
    reading = training if format == training.format else Reading(format, training.encoding)
    width = training.width or 1
    reading = replace(reading, tokens=TokenLayout(reading.width, reading.spaced))
    sentences = (each for each in reading.sentences(path, labelled=False) if each.tokens)
    return ((each.line, _first_columns(each.tokens, width)) for each in sentences)


def _first_columns(tokens: list[Any], width: int) -> list[Any]:
    if isinstance(tokens[0], str) or len(tokens[0]) <= width:
        return tokens
    return [token[0] for token in tokens] if width == 1 else [token[:width] for token in tokens]
