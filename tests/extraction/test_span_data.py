import json
from pathlib import Path

import pytest

from loglinear.formats.span_data import is_span_data, read_span_records, span_lines
from loglinear.models.entities import Entity

TEXT = "to New York"


@pytest.fixture
def saved(tmp_path):
    def save(*records):
        (path := tmp_path / "data.json").write_text("".join(json.dumps(each) + "\n" for each in records))
        return path

    return save


def annotation(start, end, text, **others):
    value = {"start": start, "end": end, "text": text, "labels": ["CITY"]}
    return {"result": [{"type": "relation"}, {"type": "labels", "to_name": "t", "value": value}], **others}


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
    ],
)
def test_each_tools_export(saved, record):
    assert is_span_data(path := saved(record))
    assert [each[:2] for each in read_span_records(path)] == [(TEXT, [(3, 11, "CITY")])]


def test_other_files_are_not_span_data(saved):
    for label in ("x", ["x"], []):
        assert not is_span_data(saved({"text": "a", "label": label}))
    assert not is_span_data(saved("word"))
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
    with pytest.warns(UserWarning, match="line 1: read as counting an emoji as one"):
        assert read_span_records(saved(unclear))[0].spans == [(3, 5, "X")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([task(TEXT, annotation(0, 2, "York"))], r"record 1 \(id 7\): .* the text there is 'to'"),
        ([task(TEXT, annotation(0, 2, "to"), annotation(3, 6, "New"))], "2 annotations disagree"),
        ([task(TEXT, {"result": [{"type": "taxonomy", "value": {"start": 0, "end": 2}}]})], "the label of"),
        ([task(TEXT)], "no labelled records"),
        ({"text": TEXT, "label": [[3, "6", "X"]]}, "whole numbers"),
        ({"text": TEXT, "spans": [{"start": 3, "end": 6, "labels": ["X", "Y"]}]}, "one label"),
        ({"text": TEXT}, "expected a list of spans"),
        ({"label": []}, "expected a string"),
        (3, "expected a JSON object"),
    ],
)
def test_bad_records_are_named(saved, record, message):
    with pytest.raises(ValueError, match=message):
        read_span_records(saved(record))


@pytest.mark.parametrize("tool", ["doccano", "prodigy", "label-studio"])
def test_what_is_written_reads_back(tmp_path, tool):
    records = [('😀 "a"\u2028\nb', [Entity(2, 5, "X", '"a"', 0.5)]), ("", [])]
    (path := tmp_path / "out.json").write_text("".join(span_lines(records, tool)), "utf-8")
    read = read_span_records(path, predictions=True)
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
    assert [(record.text[start:end], label) for start, end, label in record.spans] == [(word, "X") for word in words]


def test_a_span_with_a_stray_space_does_not_shift_its_text():
    text = "Hi\r\nI flew to Rome. Bye"
    Path("a.jsonl").write_text(json.dumps({"text": text, "label": [[13, 18, "CITY "]]}))
    (record,) = read_span_records("a.jsonl")
    assert [(record.text[start:end].strip(), label) for start, end, label in record.spans] == [("Rome", "CITY ")]
