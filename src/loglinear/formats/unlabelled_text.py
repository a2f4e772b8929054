"""Files of unlabelled text, which hold raw lines or are in a format of sequences."""

import bisect
import stat
from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import fmean, mode
from typing import Any

from loglinear.errors import InputError, Setting, check_choice
from loglinear.files import FilePath
from loglinear.formats.detection import sequence_format
from loglinear.formats.evidence import Evidence
from loglinear.formats.reading import Reading
from loglinear.formats.sequences.conllu import FIELDS
from loglinear.formats.sequences.document_marks import has_mark
from loglinear.formats.sequences.sentence import TokenLayout
from loglinear.formats.sources import place_name, read_lines, source_name, split_fields, suffix_of
from loglinear.formats.texts import record_blocks

_LINES_JUDGED = 1000
_AGREEMENT = 0.9  # Below 1, so that a damaged line of columns is reported, and does not turn the file into raw lines.
_LONGEST_MEAN_TOKEN = 12  # Longer lines with no spaces are sentences of a script that has none.
_OF_RECORDS = "token-lists", "token-rows"
_FORMATS = "lines", "columns", "conllu", "slashed", "slashed-characters", *_OF_RECORDS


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
        by_line = self._reading.task != "extract" and set(self._formats).isdisjoint(_OF_RECORDS)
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
    if (found := sequence_format(Evidence(path, {"encoding": training.encoding}, False))) in _OF_RECORDS:
        return found
    if training.format in _OF_RECORDS and suffix_of(path) == training.suffix:
        return training.format
    lines = (text for _, text in read_lines(path, training.encoding))
    if (first := next(filter(str.strip, lines), None)) is None:
        raise _empty(path)
    head = list(map(split_fields, [first, *islice(lines, _LINES_JUDGED - 1)]))
    rows = list(filter(None, head))
    if suffix_of(path) == ".conllu" or (training.format == "conllu" and _most(map(_is_conllu, rows))):
        return "conllu"
    if training.format.startswith("slashed") and _most(all("/" in item for item in row) for row in rows):
        return training.format
    return "columns" if _are_columns(rows, [] in head, training.width or 1) else "lines"


def _most(votes: Iterable[bool]) -> bool:
    return fmean(votes) >= _AGREEMENT


def _is_conllu(row: list[str]) -> bool:
    return row[0].startswith("#") or (row[0][0].isdigit() and len(row) >= len(FIELDS))


def _are_columns(rows: list[list[str]], has_blank_lines: bool, training_width: int) -> bool:
    """Whether the lines are equally wide, and are either parted into sentences or as wide as the training data."""
    rows = [row for row in rows if not has_mark(" ".join(row))] or rows
    width = mode(map(len, rows))
    if not _most(len(row) == width for row in rows):
        return False
    if width == 1:
        return has_blank_lines and fmean(len(row[0]) for row in rows) <= _LONGEST_MEAN_TOKEN
    return has_blank_lines or width in (training_width, training_width + 1)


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
