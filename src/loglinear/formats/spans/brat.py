"""brat's standoff format: a text in a `.txt` file, and its annotations in the `.ann` file of the same name."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from loglinear.errors import Setting
from loglinear.files import FilePath
from loglinear.formats.sources import bad_line, read_lines
from loglinear.formats.spans.records import Annotated
from loglinear.text.spans import Marked, same_words

_PIECE = r"\d{1,18} +\d{1,18}"
_SPAN = re.compile(rf"T\S*[ \t]+(\S+)[ \t]+({_PIECE}(?:; ?{_PIECE})*)(?:[ \t](.*))?")
# Relations, events, attributes, normalisations, notes and equivalences, none of which is a span.
_OTHER = re.compile(r"([REAMN]\d\S*|#\S*|\*)[ \t]")
_WORDS_OF_A_LINE = re.compile(r"\S(?:[^\n\r]*\S)?")


def is_brat(path: FilePath) -> bool:
    """Whether a path is a `.ann` file, a `.txt` file with one beside it, or a folder that holds one."""
    path = Path(path)
    if path.is_dir():
        return any(name.endswith(".ann") for _, _, names in os.walk(path) for name in names)
    return path.suffix == ".ann" or (path.suffix == ".txt" and path.with_suffix(".ann").is_file())


def brat_texts(path: FilePath) -> list[Path]:
    """The `.txt` files that a path stands for. Hidden files, which editors and archives leave, are passed over."""
    if not (path := Path(path)).is_dir():
        return [path.with_suffix(".txt") if path.suffix == ".ann" else path]
    found = (each for each in path.rglob("*") if each.suffix in (".txt", ".ann") and not each.name.startswith("."))
    return sorted({each.with_suffix(".txt") for each in found})


def exact_text(path: Path, encoding: str) -> str:
    """A file's text with its line ends and byte-order mark, all of which brat counts."""
    data = path.read_bytes()
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(f"unknown text encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise bad_line(path, line, f"this is not {encoding} text; give the file's ", Setting("encoding")) from None


def read_document(path: Path, encoding: str) -> Annotated | None:
    """A `.txt` file with its spans, or None if it has no `.ann` file."""
    annotations, text = path.with_suffix(".ann"), exact_text(path, encoding)
    if not annotations.is_file():
        return None
    lines = [(line, words) for line, words in read_lines(annotations, encoding) if words.strip()]
    spans: list[Marked] = []
    for line, words in lines:
        if match := _SPAN.fullmatch(words.lstrip()):
            spans.append(_marked(text, match, line))
        elif _continues(spans, text, words):
            spans[-1] = spans[-1]._replace(text=f"{spans[-1].text} {words}")
        elif not _OTHER.match(words.lstrip()):
            problem = f"expected an annotation such as 'T1<TAB>CITY 3 7<TAB>Rome', not {words!r:.60}"
            raise bad_line(annotations, line, problem)
    return Annotated(text, spans, str(annotations), "brat")


def _continues(spans: list[Marked], text: str, words: str) -> bool:
    """Whether a line goes on with the text of the span before it, as scripts write one that has a line break."""
    return bool(spans) and "\n" in (covered := text[spans[-1].start : spans[-1].end]) and words.strip() in covered


def _marked(text: str, match: re.Match[str], line: int) -> Marked:
    """brat cuts a span into pieces at each line end. Only pieces with words between them make a span with gaps."""
    label, offsets, saved = match.groups()
    pieces = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    start, end = min(piece[0] for piece in pieces), max(piece[1] for piece in pieces)
    words = "".join(text[slice(*piece)] for piece in pieces)
    if len(pieces) == 1 or same_words(words, text[start:end]):
        return Marked(start, end, label, saved or None, line)
    if saved and not same_words(saved, words):  # The offsets may count other units, which the saved text will show.
        return Marked(start, end, label, saved, line)
    return Marked(start, end, label, None, line, has_gaps=True)


def _pieces(text: str, span: Sequence[Any]) -> list[tuple[int, int]]:
    """The part of a span on each of its lines."""
    return [match.span() for match in _WORDS_OF_A_LINE.finditer(text, span[0], span[1])]


def annotation_lines(
    text: str, spans: Sequence[Any], offsets: Callable[[int], int], probabilities: bool
) -> Iterator[str]:
    """The lines of a `.ann` file. The function `offsets` counts a position, and a probability is written as a note."""
    for number, span in enumerate(spans, 1):
        pieces, label = _pieces(text, span), "_".join(span[2].split())
        places = ";".join(f"{offsets(start)} {offsets(end)}" for start, end in pieces)
        yield f"T{number}\t{label} {places}\t{' '.join(text[start:end] for start, end in pieces)}\n"
        if probabilities:
            yield f"#{number}\tAnnotatorNotes T{number}\tprobability {span.probability:.6f}\n"
