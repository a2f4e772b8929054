"""A JSON record of a text, whichever tool wrote it, and what was decided about a file of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from loglinear.errors import InputError, Setting
from loglinear.files import FilePath
from loglinear.formats.json_records import JsonRecord
from loglinear.formats.sources import bad_line, place_name
from loglinear.formats.spans.answers import SHORT_EXPORT_KEYS, JsonObject, is_task, tool_of
from loglinear.text.spans import Marked, as_marked

USUAL_TEXT_KEYS = ("text", "data")


class SpacyPair(JsonObject):
    """spaCy's `(text, annotations)` as one record, with the text under "text"."""


@dataclass
class SpanLayout:
    """How span data is read. Reading fills in what the user left open, and a model saves that."""

    text: str | None = None  # the key of the text
    is_text_named: bool = False  # whether every record must have that key; otherwise it is used where it is present
    offsets: str | None = None  # the unit, if the user gave one
    controls: list[str] = field(default_factory=list)  # Label Studio's names of the Labels and Text tags


@dataclass(slots=True)
class Annotated:
    """A text with its spans as the file counts them."""

    text: str
    spans: list[Marked]
    where: str
    tool: str | None = None
    rejected: tuple[Marked, ...] = ()
    is_partial: bool = False  # whether nothing is known of the text outside its spans
    source: FilePath = ""


def span_objects(path: FilePath, records: Iterable[JsonRecord]) -> Iterator[tuple[int | str, JsonObject]]:
    """The records as objects. spaCy's pairs may also stand in a list under "annotations", with nulls among them."""
    for place, record in records:
        if type(record) is not dict:
            yield place, _pair(record, path, place)
        elif "classes" in record and "text" not in record and isinstance(pairs := record.get("annotations"), list):
            for number, pair in enumerate(pairs, 1):
                if pair is not None:
                    yield f"record {number}", _pair(pair, path, f"record {number}")
        else:
            yield place, record


def _pair(record: object, path: FilePath, place: int | str) -> SpacyPair:
    match record:
        case [str(text), dict(annotations)]:
            return SpacyPair(annotations, text=text)
        case [str(text), list(spans)]:
            return SpacyPair(entities=spans, text=text)
    raise bad_line(path, place, 'expected a JSON object, or a pair such as ["a text", {"entities": []}]')


def record_name(path: FilePath, place: int | str, record: JsonObject) -> str:
    return f"{place_name(path, place)} (id {record['id']!r:.40})" if "id" in record else place_name(path, place)


def own_fields(record: JsonObject) -> JsonObject:
    """The part of a record that holds its text."""
    return record["data"] if is_task(record) else record


def string_keys(record: JsonObject) -> list[str]:
    """The keys that may hold a record's text."""
    return [key for key, value in own_fields(record).items() if type(value) is str and key not in SHORT_EXPORT_KEYS]


def text_key(record: JsonObject, layout: SpanLayout) -> str:
    """The key of a record's text: the layout's, a usual one, or that of the only string in a Label Studio task."""
    fields = own_fields(record)
    for key in [layout.text] if layout.is_text_named else (layout.text, *USUAL_TEXT_KEYS):
        if key is not None and isinstance(fields.get(key), str):
            return key
    keys = [] if layout.is_text_named else string_keys(record)
    if len(keys) == 1 and tool_of(record) == "label-studio":
        return keys[0]
    problem = f"expected a string under the key {layout.text or 'text'!r}"
    if not keys:
        raise ValueError(problem)
    raise InputError(problem, "; if the text is under ", " or ".join(map(repr, keys[:8])), ", give ", Setting("text"))


def marked_spans(values: Iterable[object]) -> list[Marked]:
    """The spans of a list. A region of Label Studio is a span for each of its labels, and unknown if it has none."""
    spans = []
    for value in values:
        if type(value) is dict and type(labels := value.get("labels")) is list and len(labels) != 1:
            unknown = [as_marked(value | {"labels": ["?"]})._replace(label=None)]
            spans += [as_marked(value | {"labels": [label]}) for label in labels] or unknown
        else:
            spans.append(as_marked(value))
    return spans
