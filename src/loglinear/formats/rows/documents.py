"""Documents: one a line with its label, or one a file in a folder for each class."""

import re
from itertools import takewhile
from pathlib import Path

from loglinear.formats.rows.examples import CsvExamples, ExampleRequest, Examples
from loglinear.formats.rows.exports import warn_of_left_out
from loglinear.formats.sources import bad_line, read_blocks, read_lines
from loglinear.text.numbers import UNSIGNED_DECIMAL

_FREQUENCY = re.compile(rf"([^\t]+)\t *({UNSIGNED_DECIMAL})\s*")
_FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)([^ \t\v\f]*)[ \t]*")
# What operating systems and editors leave among a user's files.
_LITTER = re.compile(r"\..*|__MACOSX|(?:eh)?thumbs\.db|desktop\.ini|icon\r|~\$.*|.*~", re.IGNORECASE)


def read_labelled_lines(request: ExampleRequest) -> Examples:
    lines = dict(read_lines(request.path, request.encoding))
    filled = {line: text for line, text in lines.items() if text.strip()}
    if not request.labelled:
        records = list(lines.values())
        classes, parts = {"?", *map(str, request.classes)}, (text.partition("\t") for text in records)
        documents = [
            rest if tab and (first.strip() in classes if request.gold is None else request.gold) else first + tab + rest
            for first, tab, rest in parts
        ]
        return Examples("text", documents, [], records)
    result = Examples("text", [], [], list(filled.values()))
    for line, text in filled.items():
        label, tab, document = text.partition("\t")
        if not tab or not label.strip():
            raise bad_line(request.path, line, "expected a label, a TAB and the text")
        result.labels.append(label.strip())
        result.rows.append(document)
    return result


def read_fasttext(request: ExampleRequest) -> Examples:
    """In fastText's lines, a label is any word that starts with `__label__`. A line with none is not gold."""
    lines: list[int] = []
    result, total = Examples("text", [], [], [], place=lines.__getitem__), 0
    for line, text in read_lines(request.path, request.encoding):
        parts = _FASTTEXT_LABEL.split(text)
        if request.labelled:
            total += bool(text.strip())
            if len(parts) == 1:
                continue
            if len(labels := dict.fromkeys(parts[1::2])) > 1:
                problem = (
                    f"it has {len(labels)} labels, {list(labels)!r:.60}, but a classifier learns one for each line"
                )
                raise bad_line(request.path, line, problem)
            if not parts[1]:
                raise bad_line(request.path, line, "expected a label right after __label__")
            result.labels.append(parts[1])
        result.rows.append("".join(parts[::2]).strip())
        result.records.append(text)
        lines.append(line)
    if request.labelled:
        warn_of_left_out(request.path, len(result), total, "lines, which have no __label__")
    return result


def _frequencies(text: str) -> dict[str, float] | None:
    """A document's word counts, if every line is a word, a TAB and a number."""
    counts: dict[str, float] = {}
    for line in filter(str.strip, text.split("\n")):
        if not (match := _FREQUENCY.fullmatch(line)):
            return None
        counts[match[1]] = counts.get(match[1], 0.0) + float(match[2])
    return counts


def files_in(root: Path) -> list[Path]:
    """The user's own files under a folder, in order, relative to it."""
    found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(map(_LITTER.fullmatch, path.parts)))


def read_folders(request: ExampleRequest) -> Examples:
    root = Path(request.path)
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder")
    files = files_in(root)
    if request.labelled and (loose := [path for path in files if len(path.parts) == 1]):
        raise ValueError(f"{root / loose[0]} has no class: each file belongs in a folder named after its class")
    texts = ["".join(block for _, block in read_blocks(root / path, request.encoding)) for path in files]
    labels = [path.parts[0] for path in files] if request.labelled else []
    records = [[path.as_posix() for path in files]]
    counts = [] if request.kind == "text" else list(takewhile(lambda each: each is not None, map(_frequencies, texts)))
    if request.kind == "features" and len(counts) < len(files):
        raise ValueError(f"{root / files[len(counts)]}: the model takes a word, a TAB and its count on each line")
    if request.kind == "features" or (len(counts) == len(files) and any(counts)):
        return CsvExamples("features", counts, labels, records, header=["file"])
    return CsvExamples("text", texts, labels, records, header=["file"])
