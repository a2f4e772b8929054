"""A word list: an entry a line."""

from loglinear.files import FilePath
from loglinear.formats.sources import bad_line, read_blocks


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """Read a word list: the lines that are not blank, without the white space around them.

    >>> from pathlib import Path
    >>> _ = Path("cities.txt").write_text("New York\\n\\n Paris\\n")
    >>> read_word_list("cities.txt")
    ['New York', 'Paris']
    """
    entries: list[str] = []
    for first, block in read_blocks(path, encoding):
        lines = list(map(str.strip, block.split("\n")))
        # A second column, such as a count, would keep every entry from ever matching.
        for number, line in enumerate(lines if "\t" in block else (), first):
            if "\t" in line:
                raise bad_line(path, number, "expected one entry a line, but found columns; keep only one")
        entries += filter(None, lines)
    return entries
