"""The one place that turns a file, a gzipped file or standard input into text."""

import codecs
import gzip
import io
import math
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath

MAX_LINE_LENGTH = 50_000_000
_BLOCK_BYTES = 1 << 18
# Files that were joined bring a byte-order mark each. One that stands alone is a token, as in corpora from the web.
_JOINED_MARK = re.compile(r"^\ufeff(?=\S)", re.MULTILINE)

Reader = TypeVar("Reader")


Piece = tuple[int, str]  # the number of a line, and the text that starts there


@dataclass(frozen=True)
class TextBlock:
    """Some whole lines of a file, which any reader takes in place of the file's path."""

    path: FilePath
    line: int
    text: str

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def source_name(path: FilePath) -> str:
    """What messages call the input."""
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def place_name(path: FilePath, line: int | str) -> str:
    """What messages call a place in a file. `line` is a number, or words such as "record 3"."""
    return f"{source_name(path)}, {line}" if isinstance(line, str) else f"{source_name(path)}, line {line}"


def bad_line(path: FilePath, line: int | str, *problem: object) -> InputError:
    """The error for a problem at a line of a file. The problem comes in parts, as an `InputError` takes it."""
    return InputError(f"{place_name(path, line)}: ", *problem)


def suffix_of(path: FilePath) -> str:
    """The extension that tells a file's format: `.csv` for `data.CSV.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def reader_named(name: str, readers: Mapping[str, Reader]) -> Reader:
    if name not in readers:
        raise ValueError(f"unknown format {name!r}; choose from {', '.join(readers)}")
    return readers[name]


def parse_number(text: str, what: str, path: FilePath, line: int | str, minimum: float = -math.inf) -> float:
    """A finite number, or an error that says what it was meant to be."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise bad_line(path, line, f"{what} must be a finite number, not {text[:40]!r}")
    if number < minimum:
        raise bad_line(path, line, f"{what} must be at least {minimum:g}, not {text}")
    return number


def open_binary(path: FilePath) -> Any:
    """A context manager for the bytes of a file, a gzipped file or standard input."""
    if os.fspath(path) == "-":
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if os.fspath(path).lower().endswith(".gz") else Path(path).open("rb")


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown text encoding {encoding!r}") from None
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)


def read_blocks(path: FilePath, encoding: str) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each ended by LF, with the number of the first; a pipe's come as they arrive."""
    if isinstance(path, TextBlock):
        yield path.line, path.text
        return
    decoder = _decoder(encoding)
    not_text = InputError(
        f"this is not {encoding} text; give the file's ", Setting("encoding"), ", such as cp1252 or utf-16"
    )
    line, unfinished, length, more = 1, [""], 0, True
    with open_binary(path) as stream:
        while more:
            try:
                data = stream.read1(_BLOCK_BYTES)
                more = bool(data)
                text = decoder.decode(data, final=not more)
            except UnicodeError as error:
                good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                raise bad_line(path, line + good.count(b"\n"), not_text) from None
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise bad_line(path, line, f"damaged gzip data ({error})") from None
            if "\0" in text:
                raise bad_line(path, line + text.count("\n", 0, text.index("\0")), "found a NUL, so ", not_text)
            if not more and (length or text) and not text.endswith("\n"):
                text += "\n"
            whole, newline, rest = text.rpartition("\n")
            length += text.index("\n") if newline else len(text)
            if length > MAX_LINE_LENGTH:
                raise bad_line(path, line, f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            if newline:
                block = "".join([*unfinished, whole, newline])
                if "\ufeff" in block:
                    block = _JOINED_MARK.sub("", block.removeprefix("\ufeff") if line == 1 else block)
                yield line, block
                line, unfinished, length = line + text.count("\n"), [], len(rest)
            unfinished.append(rest)


def line_batches(path: FilePath, encoding: str) -> Iterator[Iterable[Piece]]:
    """The lines that each read of the file completes, with their numbers."""
    return (enumerate(block[:-1].split("\n"), first) for first, block in read_blocks(path, encoding))


def read_lines(path: FilePath, encoding: str) -> Iterator[Piece]:
    """Each line's number and text."""
    return chain.from_iterable(line_batches(path, encoding))


def paragraph_batches(path: FilePath, encoding: str, trim: str = " \t") -> Iterator[Iterable[Piece]]:
    """The runs of non-blank lines that each read completes. Lines lose the `trim` characters that end them."""
    line, held = 1, []
    for _, block in read_blocks(path, encoding):
        if any(character + "\n" in block for character in trim):
            block = "\n".join([text.rstrip(trim) for text in block.split("\n")])
        held.append(block)
        if block[0] == "\n" or "\n\n" in block:
            *pieces, rest = "".join(held).split("\n\n")
            held, batch = [rest], []
            for piece in pieces:
                if text := piece.lstrip("\n"):
                    batch.append((line + len(piece) - len(text), text))
                line += piece.count("\n") + 2
            yield batch
    piece = "".join(held)
    if text := piece.lstrip("\n"):
        yield [(line + len(piece) - len(text), text[:-1])]


def split_fields(line: str) -> list[str]:
    """Split on spaces and TABs alone: other white space, such as U+3000, can be a token."""
    return list(filter(None, line.replace("\t", " ").split(" ")))
