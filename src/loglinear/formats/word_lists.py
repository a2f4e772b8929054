"""A word list: an entry a line."""

import re

from loglinear.files import FilePath
from loglinear.formats.sources import bad_line, read_blocks

# What may follow a word in a segmenter's dictionary: a count and any tag, or a tag in lower case.
_COUNT_AND_TAG = re.compile(r"[ \t]++(?:[0-9]+(?:[ \t]+[A-Za-z_]+)?|[a-z]+)$", re.MULTILINE)
_REMOVED = re.compile(r"[ \t]0+(?:[ \t]+[A-Za-z_]+)?$", re.MULTILINE)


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


def read_dictionary(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """Read the words of a segmenter's dictionary. As in jieba's, a count, a tag or both may follow each word.

    A word whose count is 0 is left out, since that is how jieba is told not to keep a word whole.

    >>> from pathlib import Path
    >>> _ = Path("words.txt").write_text("云计算 5 n\\n凯特琳 nz\\n台中\\n今天天气 0\\n", "utf-8")
    >>> read_dictionary("words.txt")
    ['云计算', '凯特琳', '台中']
    """
    words: list[str] = []
    for first, block in read_blocks(path, encoding):
        if " " in block or "\t" in block:
            lines = map(str.strip, block.split("\n"))
            block = _COUNT_AND_TAG.sub("", "\n".join("" if _REMOVED.search(line) else line for line in lines))
        if "\t" in block:
            line = first + block.count("\n", 0, block.index("\t"))
            raise bad_line(path, line, "expected a word, and perhaps its count and its tag")
        words += filter(None, map(str.strip, block.split("\n")))
    return words
