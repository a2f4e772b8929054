"""Telling the comment lines above a sentence in columns from tokens such as `#` and `#tag`."""

import re
from collections.abc import Collection
from itertools import takewhile

from loglinear.formats.sources import split_fields

# These are comments even if they have as many columns as a token, as `# id = 1` may.
_METADATA = re.compile(r"# +(?:[\w.-]+ +=(?: |$)|id +\S+\s+\S|newdoc\b)|#(?:begin|end) document\b")
_HASHTAG = re.compile(r"#+[^\s#=:]+")


def count_comments(lines: list[str], widths: Collection[int]) -> int:
    """How many of a paragraph's lines are comments above its first token.

    A line that starts with `#` is a token if it has the columns of the sentence's other tokens. Where there are
    none to go by, `widths` are the numbers of columns that a token may have, if they are known.
    """
    marked = list(takewhile(lambda line: line.startswith("#"), lines))
    token = next((line for line in lines[len(marked) :] if line[0] not in " \t"), None)

    def is_comment(line: str) -> bool:
        if _METADATA.match(line):
            return True
        if _HASHTAG.fullmatch(line):  # If it lacks a label, that is an error to report.
            return False
        cells = len(split_fields(line))
        if token is None:
            fits = cells in widths or "\t" in line or (not widths and cells <= 2)
            return not fits and not _HASHTAG.fullmatch(split_fields(line)[0])
        if "\t" in token:
            return line.count("\t") != token.count("\t") and ("\t" not in line or cells != len(split_fields(token)))
        return cells != len(split_fields(token))

    return max((number for number, line in enumerate(marked, 1) if is_comment(line)), default=0)
