import collections
import json
import random
from pathlib import Path

import pytest

from loglinear.formats.reading import Reading
from loglinear.formats.span_data import is_span_data, read_span_records, span_lines
from loglinear.formats.spans.units import UNITS
from loglinear.formats.spans.writing import TOOLS
from loglinear.formats.texts import record_blocks
from loglinear.models.alignment import labelled_tokens
from loglinear.models.entities import Entity

TEXT = "to New York"
CITY, IMPORTED = {"start": 3, "end": 11, "label": "CITY"}, {"start": 0, "end": 2, "label": "OLD"}


@pytest.fixture
def saved(tmp_path):
    def save(*records):
        (path := tmp_path / "data.json").write_text("".join(json.dumps(each) + "\n" for each in records))
        return path

    return save


def annotation(start, end, text, **others):
    value = {"start": start, "end": end, "text": text, "labels": ["CITY"]}
    return {"result": [{"type": "relation"}, {"type": "labels", "to_name": "t", "value": value}], **others}


def region(start, end, text=TEXT):
    return {"start": start, "end": end, "text": text[start:end], "labels": ["CITY"]}


def task(text, *annotations):
    return {"id": 7, "data": {"body": text, "rank": 1}, "annotations": annotations}


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "text": TEXT, "label": [[2, 11, "CITY"]], "Comments": []},
        {"data": TEXT, "labels": [[3.0, 11, "CITY"]]},
        {"text": TEXT, "entities": [{"label": "CITY", "start_offset": 3, "end_offset": 11}], "label": ["x"]},
        {"text": TEXT, "spans": [{"start": 3, "end": 11, "label": "CITY"}], "answer": "accept"},
        [task(TEXT, annotation(0, 2, "to", was_cancelled=True), annotation(3, 11, "New York"))],
        [task(TEXT, annotation(0, 2, "to"), annotation(3, 11, "New York", ground_truth=True))],
        [{"text": TEXT, "annotation_id": 1, "ner": [{"start": 3, "end": 11, "labels": ["CITY"]}]}],
        [
            {
                "data": {"text": TEXT},
                "completions": [annotation(0, 2, "to", skipped=True), annotation(3, 11, "New York")],
            }
        ],
        [task(TEXT, annotation(2, 11, "New  York"), annotation(3, 11, "New\u00a0York"))],
        [[TEXT, {"entities": [[3, 11, "CITY"]]}]],
        [TEXT, {"entities": [[3, 11, "CITY"]], "cats": {}}],
        {"classes": ["CITY"], "annotations": [None, [TEXT, {"entities": [[3, 11, "CITY"]]}]]},
        {"text": TEXT, "ents": [CITY], "tokens": [{"start": 0, "end": 2}]},
        {"text": TEXT, "tokens": [{"start": 0, "end": 2}], "ner": [CITY]},
        {"sentence": TEXT, "entities": [CITY]},
        {"text": TEXT, "answer": "accept", "spans": [CITY | {"answer": "accept"}, IMPORTED | {"answer": "reject"}]},
        # The annotator's spans win over those that were imported with the text.
        {"id": 1, "text": TEXT, "spans": [IMPORTED], "answer": "reject", "label": [[3, 11, "CITY"]], "Comments": []},
        {"id": 1, "text": TEXT, "entities": [IMPORTED], "label": [[3, 11, "CITY"]]},
        {"id": 1, "text": TEXT, "label": [[0, 2, "OLD"]], "entities": [CITY], "relations": [], "Comments": []},
        {"text": TEXT, "label": [[0, 2, "OLD"]], "Comments": [], "spans": [CITY], "answer": "accept"},
        [
            {
                "text": TEXT,
                "entities": [IMPORTED],
                "old": [region(0, 2)],
                "id": 1,
                "ner": [region(3, 11)],
                "annotation_id": 1,
            }
        ],
    ],
)
def test_each_tools_export(saved, record):
    assert is_span_data(path := saved(record))
    assert [each[:2] for each in read_span_records(path)] == [(TEXT, [(3, 11, "CITY")])]


def test_other_files_are_not_span_data(saved):
    for label in ("x", ["x"], []):
        assert not is_span_data(saved({"text": "a", "label": label}))
    assert not is_span_data(saved("word"))
    choice = {"result": [{"type": "choices", "value": {"choices": ["x"]}}]}
    assert not is_span_data(saved([task(TEXT), task(TEXT, choice)]))
    assert not is_span_data(saved({"text": TEXT, "entities": [CITY], "label": ["x"], "Comments": []}))
    assert not is_span_data(saved({"text": TEXT, "spans": [CITY], "_view_id": "classification", "answer": "accept"}))
    assert not is_span_data(saved({"tokens": ["a"], "ner_tags": [0], "spans": []}))
    assert is_span_data(saved([task(TEXT), task(TEXT, choice), task(TEXT, annotation(0, 2, "to"))]))
    assert is_span_data(saved({"text": "a", "label": []}, {"text": "a", "label": [[0, 1, "X"]]}))


def test_rejected_records_are_left_out_aloud(saved):
    path = saved({"text": "a", "answer": "accept"}, *[{"text": "b", "spans": [], "answer": "reject"}] * 2)
    with pytest.warns(UserWarning, match="line 2 and 1 more: left out"):
        assert read_span_records(path) == [("a", [], f"{path}, line 1")]


@pytest.mark.parametrize("shift", [0, 2])
def test_saved_text_settles_how_emoji_were_counted(saved, shift):
    path = saved([task("😀😀北\n京市长", annotation(2 + shift, 5 + shift, "北\\n京"))])
    assert read_span_records(path)[0].spans == [(2, 5, "CITY")]


def test_without_saved_text_the_file_shows_it(saved):
    unclear = {"text": "😀在北京市", "label": [[3, 5, "X"]]}
    with pytest.warns(UserWarning, match="line 1 and 1 more: read as counting UTF-16"):
        records = read_span_records(saved({"text": "😀 Rome", "label": [[3, 7, "X"]]}, unclear))
    assert [record.spans for record in records] == [[(2, 6, "X")], [(2, 4, "X")]]
    records = read_span_records(saved({"text": "😀 Rome", "label": [[2, 6, "X"]]}, unclear))
    assert [record.spans for record in records] == [[(2, 6, "X")], [(3, 5, "X")]]
    with pytest.raises(ValueError, match=r"line 1: nothing shows .* if the span is '京市', .* if it is '北京'"):
        read_span_records(saved(unclear))
    with pytest.warns(UserWarning, match="line 1: read as counting UTF-16"):
        assert read_span_records(saved(unclear | {"Comments": []}))[0].spans == [(2, 4, "X")]
    assert read_span_records(saved([unclear["text"], {"entities": unclear["label"]}]))[0].spans == [(3, 5, "X")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (
            [task(TEXT, annotation(0, 2, "to"), annotation(3, 6, "New"))],
            r"record 1 \(id 7\): its 2 annotations disagree",
        ),
        ([task(TEXT, {"result": [{"type": "taxonomy", "value": {"start": 0, "end": 2}}]})], "the label of"),
        ([task(TEXT)], "no labelled records"),
        ({"text": TEXT, "label": [[3, "6", "X"]]}, "whole numbers"),
        ({"text": TEXT, "spans": [{"start": 3, "end": 6}]}, "line 1: the label of"),
        ({"a": TEXT, "b": "", "label": []}, "if the text is under 'a' or 'b', give text"),
        ({"text": TEXT}, "expected a list of spans"),
        ({"label": []}, "expected a string"),
        (3, "expected a JSON object"),
    ],
)
def test_bad_records_are_named(saved, record, message):
    with pytest.raises(ValueError, match=message):
        read_span_records(saved(record))


@pytest.mark.parametrize("tool", ["doccano", "prodigy", "label-studio", "spacy"])
@pytest.mark.parametrize("offsets", ["characters", "utf-16", "graphemes"])
def test_what_is_written_reads_back(tmp_path, tool, offsets):
    records = [('👍🏾 "a"\u2028\r\nb', [Entity(3, 6, "X", '"a"', 0.5), Entity(9, 10, "Y", "b", 1)]), ("", [])]
    (path := tmp_path / "out.json").write_text("".join(span_lines(records, tool, offsets)), "utf-8")
    read = read_span_records(path, predictions=True, offsets=offsets)
    assert [each[:2] for each in read] == [(text, [span[:3] for span in spans]) for text, spans in records]


@pytest.mark.parametrize("counted_before", [False, True])
@pytest.mark.parametrize(("old", "new"), [("é", "e\u0301"), ("\n", "\r\n")])
def test_spans_keep_their_words_when_accents_or_line_ends_were_saved_anew(old, new, counted_before):
    original, words = "José\nflew to Orléans today", ["José", "Orléans"]
    saved = original.replace(old, new)
    counted, words = (original, words) if counted_before else (saved, [word.replace(old, new) for word in words])
    spans = [[counted.index(word), counted.index(word) + len(word), "X"] for word in words]
    Path("a.jsonl").write_text(json.dumps({"text": saved, "label": spans}))
    (record,) = read_span_records("a.jsonl")
    assert record.text == saved
    assert [saved[start:end] for start, end, _ in record.spans] == [
        "José".replace(old, new),
        "Orléans".replace(old, new),
    ]


def test_a_span_with_a_stray_space_does_not_shift_its_text():
    text = "Hi\r\nI flew to Rome. Bye"
    Path("a.jsonl").write_text(json.dumps({"text": text, "label": [[13, 18, "CITY "]]}))
    (record,) = read_span_records("a.jsonl")
    assert [(record.text[start:end].strip(), label) for start, end, label in record.spans] == [("Rome", "CITY ")]


def test_an_annotator_may_remove_every_imported_span(saved):
    doccano = {"id": 1, "text": TEXT, "entities": [IMPORTED], "label": [], "Comments": []}
    short = {"text": TEXT, "entities": [IMPORTED], "id": 1, "annotation_id": 3}
    assert [record.spans for record in read_span_records(saved(doccano, short))] == [[], []]


def test_json_min_is_read_as_the_full_export_is(saved):
    def row(id, annotation_id, *regions):
        return {"title": "York", "body": TEXT, "id": id, "label": list(regions), "annotation_id": annotation_id}

    rows = [row(1, 4, region(3, 11)), row(2, None), row(1, 5, region(2, 11)), row(3, 6), {"body": TEXT, "id": 4}]
    with pytest.warns(UserWarning, match=r"record 2 \(id 2\) and 1 more: left out"):
        assert [each[:2] for each in read_span_records(saved(rows))] == [(TEXT, [(3, 11, "CITY")]), (TEXT, [])]
    with pytest.raises(ValueError, match=r"record 1 \(id 1\): its 2 annotations disagree"):
        read_span_records(saved([row(1, 4, region(3, 11)), row(1, 5)]))


def test_the_saved_words_show_which_field_is_the_text(saved):
    data = {"t": "a summary", "text": "to Old Town", "body": TEXT}
    tasks = [{"data": data, "annotations": [each]} for each in ({"result": []}, annotation(3, 11, "New York"))]
    assert [record.text for record in read_span_records(saved(tasks))] == [TEXT, TEXT]
    assert read_span_records(saved(tasks), text="text")[1].spans[0].saved == "New York"


def test_a_region_with_no_label_or_with_two(saved):
    spans = [region(0, 2) | {"labels": []}, region(3, 11) | {"labels": ["X", "Y"]}]
    (record,) = read_span_records(saved([{"text": TEXT, "label": spans, "annotation_id": 1}]))
    assert record.spans == [(0, 2, None), (3, 11, "X"), (3, 11, "Y")]


def test_prodigys_answers_about_one_text_are_merged(saved):
    def answer(verdict, *spans, text="Rome or Oslo soup", **others):
        listed = [{"start": start, "end": start + 4, "label": "CITY"} for start in spans]
        return {"text": text, "spans": listed, "_is_binary": True, "answer": verdict} | others

    def spans(*records):
        return [record.spans for record in read_span_records(saved(*records))]

    rome, oslo = (0, 4, "CITY"), (8, 12, "CITY")
    binary = answer("accept", 0), answer("reject", 13), answer("accept", 8), answer("accept", 0)
    assert spans(*binary) == [[rome, (5, 7, None), oslo, (13, 17, None)]]
    assert spans(*binary, answer("accept", 0, _is_binary=False)) == [[rome, oslo]]
    assert spans(answer("accept", 0, 13, _is_binary=False), answer("reject", 13)) == [[rome, (13, 17, None)]]
    with pytest.warns(UserWarning, match="line 1: left out"):
        assert spans(answer("reject", 0), answer("accept", text="soup")) == [[]]


@pytest.mark.parametrize(
    ("text", "given", "offsets", "words"),
    [
        ("😀😀 to Rome now", (8, 13), None, "Rome"),
        ("❤️私は東京へ", (3, 5), "graphemes", "東京"),
        ("❤️私は東京へ", (3, 5), None, "は東"),
        ("😀在北京市", (3, 5), "utf-16", "北京"),
        ("😀在北京市", (3, 5), "characters", "京市"),
        ("👨‍👩‍👧🇮🇹\r\nRome", (3, 7), "graphemes", "Rome"),
        ("क्षमा दिल्ली", (4, 7), "graphemes", "दिल्ली"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*read as counting UTF-16")
def test_the_unit_of_offsets(saved, text, given, offsets, words):
    ((start, end, _),) = read_span_records(saved({"text": text, "label": [[*given, "X"]]}), offsets=offsets)[0].spans
    assert text[start:end] == words


def test_written_offsets_are_those_that_each_tool_counts():
    record = [("😀𠮷 Rome", [(3, 7, "CITY")])]
    ((start, end, _),) = json.loads(*span_lines(record, "doccano"))["label"]
    assert record[0][0].encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le") == "Rome"
    assert json.loads(*span_lines(record, "prodigy"))["spans"][0]["start"] == 3
    assert (
        json.loads("".join(span_lines(record, "label-studio")))[0]["predictions"][0]["result"][0]["value"]["end"] == 7
    )
    with pytest.raises(ValueError, match="offsets must be 'characters', 'utf-16' or 'graphemes'"):
        span_lines(record, "doccano", "bytes")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n {"text": "a", "label": []},\n\n {"text": "a",\n  "label": [[0, 1]]}\n]', "line 4, record 2: a span must"),
        ('[\n {"text": "a", "label": []},\n {"text": "a",\n  "label": [0, 1}\n]', r"line 4: expected one JSON"),
        ('[\n {"text": "a", "label": []}\n {"text": "a", "label": []}\n]', "line 3: .*Expecting ',' delimiter"),
        ('{"text": "a", "label": []\n{"text": "a", "label": []}\n', "line 1: expected one JSON"),
        ('\n{"text": "a", "label": []}\n\n{"text": "a"}\n', "line 4: expected a list of spans"),
    ],
)
def test_errors_name_the_line_at_fault(content, message):
    Path("a.json").write_text(content)
    with pytest.raises(ValueError, match=f"^a.json, {message}"):
        read_span_records("a.json")


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_is_read_however_it_is_laid_out(indent):
    record, pair = {"text": TEXT, "spans": [CITY]}, [TEXT, {"entities": [[3, 11, "CITY"]]}]
    for values in ([[record, record]], [[pair, pair]], [record, record], [[record], [], [record]]):
        Path("a.json").write_text("\r\n".join(json.dumps(value, indent=indent) for value in values), "utf-8-sig")
        assert [each[:2] for each in read_span_records("a.json")] == [(TEXT, [(3, 11, "CITY")])] * 2


def brat(text, annotations, name="a"):
    Path("corpus").mkdir(exist_ok=True)
    Path(f"corpus/{name}.txt").write_bytes(text.encode())
    Path(f"corpus/{name}.ann").write_bytes(annotations.encode())
    return f"corpus/{name}.ann"


OTHER_LINES = (
    "R1\tIn Arg1:T1 Arg2:T2\t\nE1\tGo:T1\nA1\tOld T1\nN1\tRef T1 W:5\tx\n#1\tAnnotatorNotes T1\tok\n*\tEquiv T1 T2\n"
)


@pytest.mark.parametrize(
    ("text", "annotations"),
    [
        ("Hi\nto New York", f"T1\tCITY 6 14\tNew York\n\n{OTHER_LINES}"),
        ("Hi\r\nto New York", "T1\tCITY 7 15\tNew York\r\n"),
        ("Hi\r\nto New York", "T1 CITY 6 14 New York"),
        ("\ufeffHi\nto New York", "\ufeffT1\tCITY 6 14\tNew York"),
        ("\ufeffHi\nto New York", "T1\tCITY 7 15\tNew York"),
        ("to New\nYork", "T1\tCITY 3 6;7 11\tNew York\n"),
        ("to New\nYork", "T1\tCITY 3 11\tNew\nYork\n"),
        ("😀 to New York", "T1\tCITY 6 14\tNew York\n"),
    ],
)
def test_brat(text, annotations):
    for path in (brat(text, annotations), "corpus/a.txt", "corpus"):
        assert is_span_data(path)
        (record,) = read_span_records(path)
        ((start, end, label),) = record.spans
        assert (record.text, text[start:end].split(), label) == (text, ["New", "York"], "CITY")
        assert record.spans[0].saved is None
    assert read_span_records(brat(text, "".join(span_lines([record], "brat")))) == [record]


def test_brats_slips_and_errors_name_their_lines():
    brat("North and South Korea", "T1\tX 0 5;16 21\tNorth Korea\nT2\tX 6 8\tan\n")
    Path("corpus/b.txt").write_text("not labelled")
    with pytest.warns(UserWarning, match="b.txt: left out"):
        texts, spans, where = zip(*read_span_records("corpus"), strict=True)
    with pytest.raises(ValueError, match=r"a.ann, line 1: .* is in pieces.*\n.*a.ann, line 2: .* cuts the token 'and'"):
        labelled_tokens(texts, spans, where=where)
    with pytest.raises(ValueError, match=r"c.ann, line 3: expected an annotation"):
        read_span_records(brat("Rome", "T1\tX 0 4\tRome\n\nT2\tX 0\tRome\n", "c"))


ODD_VALUES = [
    None,
    True,
    -1,
    2.5,
    10**20,
    "",
    "😀é\r\n",
    [],
    [None],
    [[]],
    {},
    [{}],
    ["a"],
    [[0, 1, "X"]],
    float("inf"),
]


def damaged(value, chance):
    """A copy of a JSON value with one part replaced or removed."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = damaged(value[key], chance)
    if chance.random() < 0.15:
        del copy[key]
    return copy


@pytest.mark.filterwarnings("ignore::loglinear.errors.InputWarning")
def test_damaged_files_are_read_or_refused_by_name():
    text, chance = "😀e\u0301\r\n York", random.Random(0)
    full = task(text, annotation(6, 10, "York")) | {"predictions": [annotation(6, 10, "York")]}
    exports = [
        [json.loads(json.dumps(full))],
        [{"text": text, "id": 1, "ner": [region(6, 10, text)], "annotation_id": each} for each in (1, 2)],
        [{"text": text, "spans": [CITY], "tokens": [CITY], "_is_binary": True, "answer": "accept"}] * 2,
        [{"text": text, "label": [[7, 11, "X"]], "Comments": []}, [text, {"entities": [[6, 10, "X"]]}]],
    ]
    outcomes = collections.Counter()
    for _ in range(1200):
        path, content = "a.json", json.dumps(damaged(chance.choice(exports), chance), indent=chance.choice([None, 1]))
        if chance.random() < 0.15:
            path, content = brat(text, ""), f"T1\tX 0 1;6 10\t😀 York\nT2\tX 6 10\tYork\n{OTHER_LINES}"
        if path != "a.json" or chance.random() < 0.15:
            at = chance.randrange(len(content))
            content = content[:at] + chance.choice(['"', "]", "[", ";", "\n", "9", "", "\t"]) + content[at + 1 :]
        Path(path).write_text(content, "utf-8")
        is_span_data(path)
        try:
            records = read_span_records(path, predictions=chance.random() < 0.2, offsets=chance.choice([None, *UNITS]))
            labelled_tokens(*list(zip(*records, strict=True))[:2], None, [each.where for each in records], "expand")
            for block in record_blocks(path, Reading("spans")):
                "".join(span_lines([(each.text, [], each.fields) for each in block], chance.choice(TOOLS[:4])))
            outcomes["read"] += 1
        except ValueError as error:
            assert path in str(error), content
            outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 200
