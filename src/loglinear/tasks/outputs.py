"""Refusing, before any work is done, to write over an input."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from loglinear.files import FilePath, check_output

_BRAT = (".txt", ".ann")


def check_outputs(inputs: Iterable[FilePath | None], *outputs: FilePath | None) -> None:
    """Fail if writing one of the `outputs`, or standard output, would change an input or another output."""
    paths = [path for path in inputs if path]
    piped, written = _file_behind(sys.stdin) if "-" in paths else None, _file_behind(sys.stdout)
    for path in paths if written else ():
        if written == (piped if path == "-" else _identity(path)):
            raise ValueError(f"standard output is also the input {path}; write to another file")
    # Either of brat's two files stands for both.
    pairs = [[Path(path).with_suffix(each) for each in _BRAT] for path in paths if Path(path).suffix in _BRAT]
    paths += [each for pair in pairs if all(map(Path.is_file, pair)) for each in pair]
    for number, output in enumerate(outputs):
        if output:
            check_output(output, [*paths, *outputs[:number]])
            folders = Path(output).resolve().parents if Path(output).is_file() else ()
            if (piped and piped == _identity(output)) or any(Path(path).resolve() in folders for path in paths):
                raise ValueError(f"{output} is also an input; write to another file")


def _identity(file: FilePath | int) -> tuple[int, int] | None:
    """The device and inode of a regular file, which are the same under all its names."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _file_behind(stream: TextIO) -> tuple[int, int] | None:
    try:
        return _identity(stream.fileno())
    except OSError:  # The stream is in memory.
        return None
