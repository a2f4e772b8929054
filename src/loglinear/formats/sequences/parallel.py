"""A sentence a line in `seq.in`, and its labels on the same line of `seq.out`."""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path

from loglinear.errors import InputError
from loglinear.files import FilePath
from loglinear.formats.sequences.sentence import Sentence, SentenceRequest
from loglinear.formats.sources import bad_line, line_batches, place_name, read_lines, source_name, split_fields

_ENDING = re.compile(r"\.(?:in|out)(?=(?:\.gz)?$)")


def token_file(path: FilePath) -> FilePath:
    """The file of tokens, given either file of the pair or the folder that holds them."""
    if Path(path).is_dir():
        return next((each for each in Path(path).glob("seq.in.gz")), Path(path) / "seq.in")
    return _ENDING.sub(".in", str(path))


def label_file(path: FilePath) -> FilePath:
    """The file of labels, given either file of the pair or the folder that holds them."""
    name, found = _ENDING.subn(".out", str(token_file(path)))
    if not found:
        raise InputError(f"{source_name(path)} has no file of labels: name the pair NAME.in and NAME.out")
    return name


def paired_files(paths: Iterable[FilePath]) -> list[FilePath]:
    """Both files of each pair that the paths name one of, since no output may replace either."""
    return [
        each
        for path in paths
        if _ENDING.search(str(path))
        for each in (token_file(path), label_file(path))
        if Path(each).is_file()
    ]


def parallel_batches(request: SentenceRequest) -> Iterator[Iterable[Sentence | None]]:
    """The sentences that each read of the file of tokens completes. They are written back as columns."""
    path = token_file(request.path)
    other = label_file(path) if request.labelled else ""
    label_lines = read_lines(other, request.encoding) if other else iter(())

    def parse(line: int, text: str) -> Sentence | None:
        tokens, labels = split_fields(text), split_fields(next(label_lines, (0, ""))[1])
        if other and len(labels) != len(tokens):
            problem = f"found {len(labels)} labels, but {place_name(path, line)} has {len(tokens)} tokens"
            raise bad_line(other, line, problem)
        return Sentence(tokens, request.labels_of(labels), "\n".join(tokens), path, line) if tokens else None

    for batch in line_batches(path, request.encoding):
        yield list(starmap(parse, batch))
    for line, text in label_lines:
        if text.strip():
            raise bad_line(other, line, f"found labels, but {source_name(path)} has ended")
