import csv
import io
import json
import random
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loglinear import read_sentences
from loglinear.formats import sources
from loglinear.formats.rows import delimited

NAMES = ["O", "B-LOC"]
LISTS = {"id": ["a", "b"], "tokens": [["to", "Rome"], ["Oslo"]], "pos": [[3, 4], [4]], "ner_tags": [[-100, 1], [1]]}
ROWS = {"Sentence #": ["s 1", None, "s 2"], "Word": ["to", "Rome", "Oslo"], "POS": list("TNN"), "Tag": [-100, 1, 1]}
EXPECTED = [(["to", "Rome"], [None, "B-LOC"]), (["Oslo"], ["B-LOC"])]


def pairs(*args, **options):
    return [(sentence.tokens, sentence.labels) for sentence in read_sentences(*args, **options)]


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("columns", [LISTS, ROWS])
@pytest.mark.parametrize(
    "held", [dict, records, pd.DataFrame, pl.DataFrame, pa.table, lambda columns: pa.table(columns).to_pandas()]
)
def test_data_in_memory(columns, held):
    assert pairs(held(columns), label_names=NAMES) == EXPECTED


@pytest.mark.parametrize("columns", [LISTS, ROWS])
def test_files(saved, tmp_path, columns):
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    lines, listed = "\n".join(map(json.dumps, records(columns))), json.dumps(records(columns), indent=1)
    for path in (tmp_path / "a.parquet", saved(lines, "a.jsonl"), saved(listed, "a.json")):
        assert pairs(path, label_names=NAMES) == EXPECTED


@pytest.mark.parametrize("kind", ["Sequence", "List", None])
def test_label_names_come_from_metadata(tmp_path, kind):
    label = {"names": NAMES, "_type": "ClassLabel"}
    features = {"id": {"dtype": "string"}, "ner_tags": {"feature": label, "_type": kind} if kind else [label]}
    table = pa.table(LISTS, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(table, tmp_path / "a.parquet")
    objects = {"ner_tags": SimpleNamespace(feature=SimpleNamespace(names=NAMES))}
    dataset = SimpleNamespace(features=objects, to_dict=lambda: LISTS)
    assert pairs(tmp_path / "a.parquet") == pairs(table) == pairs(dataset) == EXPECTED
    assert pairs(table, label_names="xy")[1][1] == ["y"]


def test_any_two_lists_and_a_choice_of_columns():
    assert pairs({"slots": [["O", "O", "B-X"]], "utterance": [list("abc")]}) == [(list("abc"), ["O", "O", "B-X"])]
    assert pairs(LISTS, columns=["tokens", "ner_tags"], label="pos")[1] == ([("Oslo", "1")], ["4"])
    assert pairs(ROWS, columns=["word", "pos"], label=3)[1] == ([("Oslo", "N")], ["1"])


def test_empty_rows_part_sentences_if_no_column_does(saved):
    path = saved("word,tag\nNA,O\n,O\n,\nOslo,B-LOC\n", "a.csv")
    assert pairs(path) == [(["NA", " "], ["O", "O"]), (["Oslo"], ["B-LOC"])]
    assert pairs(pd.read_csv(path, keep_default_na=False)) == pairs(path)
    quoted = saved('"word"\t"tag"\n"NA"\t"O"\n""\t"O"\n\n"Oslo"\t"B-LOC"\n', "a.tsv")
    assert pairs(quoted) == pairs(path)


def test_documents_come_from_marks_or_from_a_column():
    marked = {"tokens": [["-DOCSTART-"], ["a"], ["b"], ["-DOCSTART-"], ["c"]], "tags": [["O"]] * 5}
    in_rows = {"sent": [1, 1, 2, 3, 4], "word": ["-DOCSTART-", "a", "b", "-DOCSTART-", "c"], "tag": ["O"] * 5}
    numbered = {"doc_id": [1, None, 2], "sent": [0, 1, 1], "word": list("abc"), "tag": ["O"] * 3}
    listed = {"document_id": [1, 1, 2], "tokens": [["a"], ["b"], ["c"]], "tags": [["O"]] * 3}
    for data in (marked, in_rows, numbered, listed):
        a, b, c = read_sentences(data)
        assert (a.tokens, b.tokens, c.tokens) == (["a"], ["b"], ["c"]) and a.document == b.document != c.document


GOOD = '{"tokens": ["a", "b"], "tags": [0, 1]}\n\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD + '{"tokens": ["a"], "tags": [0, 1]}', "line 3: 'tags' has 2 items, but 'tokens' has 1"),
        ("a.jsonl", GOOD + '{"tokens": ["a"]}', "line 3: 'tags' is missing"),
        ("a.jsonl", GOOD + '{"tokens": "a", "tags": [0]}', "line 3: 'tokens' must be a list"),
        ("a.jsonl", GOOD + '{"tokens": ["a"], "tags": [2]}', "line 3: the label 2 has no name.*label_names"),
        ("a.jsonl", '{"tokens": ["a"], "upos": [0], "xpos": [1]}', "with label: 'upos', 'xpos'"),
        ("a.csv", "sent,word,tag\n1,a,O\n\n1,b,\n", "line 4: a label in 'tag' is empty.*partial"),
    ],
)
def test_errors_name_the_line_and_the_cause(saved, name, content, message):
    with pytest.raises(ValueError, match=message):
        pairs(saved(content, name), label_names=NAMES)


def test_random_token_rows_are_read_as_written_in_batches_of_any_size(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCKS_IN_BATCH", 1)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 2)
    draw = random.Random(0)
    for _ in range(150):
        monkeypatch.setattr(sources, "_BLOCK_BYTES", draw.choice([1, 20, 4096]))
        way, stream, expected = draw.choice(["every", "first", "none"]), io.StringIO(), []
        writer = csv.writer(stream, delimiter=draw.choice(",;\t"))
        writer.writerow(["sent"] * (way != "none") + ["word", "tag"])
        for number in range(draw.randint(1, 5)):
            words = draw.choices(["a", ",", '"', "NA", "007", " ", "#", "a b"], k=draw.randint(1, 4))
            expected.append((words, draw.choices("OB", k=len(words)), stream.getvalue().count("\n") + 1))
            for i, row in enumerate(zip(*expected[-1][:2], strict=True)):
                writer.writerow([number if way == "every" or not i else ""] * (way != "none") + list(row))
            stream.write("\n" * (way == "none" or draw.random() < 0.3))
        found = read_sentences(saved(stream.getvalue(), "a.csv"), "token-rows")
        assert [(each.tokens, each.labels, each.line) for each in found] == expected, stream.getvalue()


@pytest.mark.parametrize("format", [None, "token-lists", "token-rows"])
def test_any_records_are_read_or_refused_by_name(saved, format):
    draw, outcomes = random.Random(1), set()
    values = [None, 1, 1.5, True, "a", "", [], ["a"], ["a"], [0], [None], ["a", 1], [["a"]], [{}], {"a": 1}]
    for _ in range(400):
        keys = draw.sample(["tokens", "tags", "sent", "doc_id", "x"], draw.randint(0, 4))
        text = "".join(json.dumps({key: draw.choice(values) for key in keys}) + "\n" for _ in range(draw.randint(1, 2)))
        try:
            assert all(len(tokens) == len(labels) for tokens, labels in pairs(saved(text, "a.jsonl"), format)), text
            outcomes.add("read")
        except ValueError as error:
            assert "a.jsonl" in str(error), text
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
