import datetime
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import loglinear as ll

LETTER = "Ana left\r\n\r\nLi Wei\r\n"


@pytest.fixture(autouse=True)
def models():
    X, y = [["Ana", "left", "."], ["Li", "Wei", "'s", "dog", "."]], [["B-P", "O", "O"], ["B-P", "I-P", "O", "O", "O"]]
    crf = ll.CRF().fit(X, y)
    crf.save("tagger")
    ll.Extractor.from_tagger(crf).save("extractor")


def records(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize("model", ["tagger", "extractor"])
def test_a_file_as_one_text(run, model):
    Path("a.md").write_bytes(LETTER.encode())
    expected = {"id": "a.md", "text": LETTER, "label": [[0, 3, "P"], [12, 18, "P"]]}
    assert records(run(f"predict {model} a.md --whole")) == [expected]
    assert records(run(f"predict {model} --whole", "Ana\nLi Wei\n"))[0]["label"] == [[0, 3, "P"], [4, 10, "P"]]
    run(f"predict {model} a.md --whole --text body", fails="--text does not apply")


def test_a_folder(run):
    Path("mail/old").mkdir(parents=True)
    run("predict extractor mail", fails="has no files")
    for name, text in {"b.txt": LETTER, "old/a": "", ".DS_Store": "\0"}.items():
        Path("mail", name).write_bytes(text.encode())
    found = records(run("predict extractor mail"))
    assert [(each["id"], len(each["label"])) for each in found] == [("b.txt", 2), ("old/a", 0)]
    assert records(run("predict tagger mail --raw")) == found
    Path("mail/c.txt").write_bytes(b"ok\n\xff")
    run("predict extractor mail", fails="c.txt, line 2: this is not utf-8")


def test_a_column_of_a_table(run):
    Path("a.csv").write_text('id,body\n007,"Ana left.\nLi Wei"\n8,\n')
    run("predict extractor a.csv", fails="a.csv, line 1: name the column of texts with --text; it has 'id', 'body'")
    first, second = records(run("predict extractor a.csv --text body"))
    assert (first["id"], first["label"]) == ("007", [[0, 3, "P"], [10, 16, "P"]]) and second["id"] == "8"
    assert records(run("predict extractor a.csv --format spans"))[0]["text"] == "id,body"
    columns = {"text": ["Ana", None], "day": [datetime.date(2020, 1, 2)] * 2, "size": [1.5, float("nan")]}
    pyarrow.parquet.write_table(pa.table(columns), "a.parquet")
    assert records(run("predict tagger a.parquet --raw")) == [
        {"text": "Ana", "day": "2020-01-02", "size": 1.5, "label": [[0, 3, "P"]]},
        {"text": "", "day": "2020-01-02", "size": None, "label": []},
    ]
    run("predict extractor a.parquet --text size", fails="row 1: expected text in the column 'size'")


def test_raw_lines_for_a_tagger(run):
    run("predict tagger", "Li Wei's dog left.\n", fails="--raw")
    assert records(run("predict tagger --raw", "Li Wei's dog left.\n"))[0]["label"] == [[0, 6, "P"]]
    run("predict extractor --raw", fails="always reads raw text")


def test_training_options_are_saved(run):
    Path("a.jsonl").write_text('{"text": "Ana left.", "label": [[0, 3, "P"]]}\n')
    run("train a.jsonl -o m --cross-paragraphs --no-split-sentences --class-weight P=2")
    loaded = ll.load("m")
    assert (loaded.cross_paragraphs, loaded.split_sentences, loaded.tagger.class_weight) == (True, False, {"P": 2})
    assert loaded.model_.cutting.crosses_paragraphs and loaded.model_.cutting.split_above is None
