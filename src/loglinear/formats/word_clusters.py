"""Brown clusters as Liang's `wcluster` writes them: a path of bits, a word and perhaps its count, between tabs."""

import re
from collections.abc import Iterator

from loglinear.files import FilePath
from loglinear.formats.sources import bad_line, read_lines

_LINE = re.compile(r"([01]+)\t([^\t]+)(?:\t\d+)?")


def holds_clusters(path: FilePath) -> bool:
    """Whether the first line of a file is that of a file of clusters."""
    return bool(_LINE.fullmatch(next((line for _, line in read_lines(path, "utf-8") if line), "")))


def read_clusters(path: FilePath) -> Iterator[tuple[str, str]]:
    """Each word and its path from the root."""
    for number, line in read_lines(path, "utf-8"):
        if found := _LINE.fullmatch(line):
            yield found[2], found[1]
        elif line:
            raise bad_line(path, number, "expected a path of 0 and 1, a tab and a word")
