import io
import json
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from loglinear.formats.rows.examples import CsvExamples
from loglinear.formats.rows.reader import read_examples
from loglinear.formats.writing import write_csv

TABLE = "code,size,sold\n007,1.5,yes\nNA,2,no\n"
BAD_SPARSE_ROWS = ["1:1", "a 1:1", "1 2", "1 1:", "1 :1", "1 1:1:1", "1 1:1x", "1 1:.", "1 1:1..", "1 1:1e999", "1 1:-"]


def written(examples, *results):
    stream = io.StringIO()
    examples.write(stream, *results)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace("1.5", '"1,5"'),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", ",\r\n\r\n,,,\r\n"),
        "Sales\n" + TABLE,
        "\n,,\nSales in May,,\n,,\n" + TABLE,
        "code,size,sold,,\n007,1.5,yes,,see below\nNA,2,no,,\n",
        "sep=;\r\n" + TABLE.replace(",", ";").replace(".", ","),
        "\ufeffsep=|\n" + TABLE.replace(",", "|"),
        TABLE.replace("\nNA", "\n\ufeffNA"),
        ",code,size,sold\n0,007,1.5,yes\n1,NA,2,no",
    ],
)
def test_tables_as_people_save_them(saved, content):
    examples = read_examples(saved(content, "a.csv"))
    assert (examples.rows, examples.labels) == ({"code": ["007", "NA"], "size": ["1.5", "2"]}, ["yes", "no"])


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ['"1,520.5"', "870", "NA"], ["1520.5", "870", "NA"]),
        (",", ['"1,200,000"', '"1,500"'], ["1200000", "1500"]),
        (";", ["1.520,5", "-0,25"], ["1520.5", "-0.25"]),
        (";", ["1\xa0520,5", "1,500"], ["1520.5", "1.500"]),
        (";", ["1'520.5", "7"], ["1520.5", "7"]),
        (";", ["1.200.000", "1.500"], ["1200000", "1500"]),
        (";", ["1.520", "2.5"], ["1.520", "2.5"]),
        (";", ["1,2,3", "1,2"], ["1,2,3", "1,2"]),
    ],
)
def test_thousands_separators_are_read_where_they_are_plain(saved, delimiter, cells, expected):
    content = "".join(f"{cell}{delimiter}{i}\n" for i, cell in enumerate(["x", *cells]))
    assert read_examples(saved(content, "a.csv")).rows == {"x": expected}


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "Size ,SOLD,Cafe\u0301\n1,no,x\n"), ("a.json", '[\n{"Size ": 1,\n"SOLD": "no", "Cafe\u0301": "x"}]')],
)
def test_columns_are_found_in_another_spelling(saved, name, content):
    examples = read_examples(saved(content, name), label="sold", columns=["café", "size", "sold"])
    assert (examples.rows, examples.labels) == ({"café": ["x"], "size": ["1"]}, ["no"])
    assert "SOLD" in written(examples, ["no"])


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        ("1.500", {"decimal": ","}, "1500"),
        ("1.500", {"thousands": "."}, "1500"),
        ("1.500", {"decimal": "."}, "1.500"),
        ("1,500", {"thousands": ","}, "1500"),
        ("1_500,5", {"thousands": "_"}, "1500.5"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_stated_marks_are_obeyed(saved, cell, options, expected, labelled):
    examples = read_examples(saved(f"x;y\n{cell};a\n", "a.csv"), label="y", labelled=labelled, **options)
    assert examples.rows == {"x": [expected]}


def test_a_later_file_obeys_the_layout_of_the_training_file(saved):
    train = read_examples(saved("x;code;y\n1.250.000;1,2;a\n412.305;none given;b\n", "a.csv"))
    later = read_examples(saved("x;code\n850.000;1,2\n", "b.csv"), labelled=False, layout=train.layout)
    assert later.rows == {"x": ["850000"], "code": ["1,2"]}


def test_table_options(saved):
    path = saved(TABLE, "a.csv")
    examples = read_examples(path, label="code", weight="size")
    assert (examples.rows, examples.weights) == ({"sold": ["yes", "no"]}, [1.5, 2])
    assert read_examples(path, text="code").rows == ["007", "NA"]
    assert list(read_examples(path, ignore=["code"]).rows) == ["size"]


def test_headerless_prediction_without_the_label(saved):
    train = read_examples(saved("yes,1,a\n", "a.csv"), header=False, label="0")
    later = read_examples(saved("1,a\n", "b.csv"), header=False, labelled=False, label="0", columns=train.columns)
    assert later.rows == train.rows == {"1": ["1"], "2": ["a"]}


@given(st.lists(st.tuples(*[st.text('a1-=,;"\n ', max_size=3)] * 2), min_size=1, max_size=9), st.sampled_from(",;"))
def test_csv_is_written_as_it_would_be_cell_by_cell(rows, delimiter):
    first, best = map(list, zip(*rows, strict=True))
    expected = io.StringIO()
    write_csv(expected, rows, delimiter)
    with mock.patch("loglinear.formats.rows.examples._CELLS_AT_ONCE", 2):
        assert written(CsvExamples("table", {}, [], [first], delimiter=delimiter), best) == expected.getvalue()


def test_csv_output_stays_text(saved):
    examples = read_examples(saved("x,prediction\n=1+1,-2\n", "a.csv"), labelled=False)
    assert written(examples, ["@a"], [[1.0]], ["@a"]) == "x,prediction,prediction_,p(@a)\n'=1+1,-2,'@a,1\n"


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "Sales,May\n" + TABLE, {}, "line 1.*title"),
        ("a.csv", "a,,c\n1,2,3\n", {}, "line 1: column 1 has no name"),
        ("a.csv", "a,b,\n1,2,3\n", {}, "line 1: column 2 has no name.*label"),
        ("a.csv", 'a,b\n"1\n1",2\n\n3,4\n5,6,\n', {}, "line 6: found 3"),
        ("a.csv", TABLE + TABLE, {}, "line 4.*repeated"),
        ("a.csv", TABLE + "1,2\n", {}, "line 4: found 2"),
        ("a.csv", TABLE + "1,2,\n", {}, "line 4.*empty"),
        ("a.csv", TABLE + '1,2,"no\n1,2,no\n', {}, "line 4.*quoted"),
        ("a.csv", TABLE.replace("1.5", '"1,500"'), {}, "line 2.*thousands"),
        ("a.csv", "a;b;c\n1.520;0,5;x\n", {}, "line 2: '1.520'.*thousands"),
        ("a.csv", "a;c\n1.520;x\n2;x\n", {}, "line 2: '1.520'.*decimal="),
        ("a.csv", TABLE, {"decimal": ","}, "line 2: '1.5'.*decimal mark ','"),
        ("a.csv", TABLE, {"decimal": ",", "thousands": ","}, "other than the decimal"),
        ("a.csv", "a;c\n1.5;x\n2,5;x\n", {}, "line 3: '2,5'.*decimal mark"),
        ("a.csv", "sep=;\na;b\n1;2\n3\n", {}, "line 4: found 1"),
        ("a.csv", TABLE + "Total,3.5,\n", {}, "line 4.*totals"),
        ("a.csv", TABLE.encode("utf-16"), {}, "line 1.*encoding.*utf-16"),
        ("a.json", '[{"label": 1, "t": "a"}, {"t": "b"}]', {}, "record 2.*missing"),
        *(("a.svm", f"1 1:1\n\n{row}\n", {}, "line 3.*pairs") for row in BAD_SPARSE_ROWS),
        ("a.csv", "1,yes\n2,yes\n", {}, "header=False"),
        ("a.csv", TABLE, {"label": "y"}, "no column 'y'"),
        ("a.csv", TABLE, {"weight": "code"}, "line 3.*weight"),
        ("a.jsonl", '{"label": 1, "t": "a"}\n{"t": "b"}', {}, "line 2.*missing"),
        ("a.jsonl", "[\n", {}, "line 1.*JSON"),
        ("a.svm", "1 1:1\n1 0:1\n", {}, "line 2.*start at 1"),
        ("a.svm", "1 2:1 2:1\n", {}, "ascend"),
        ("a.svm", "1 2:nan\n", {}, "finite"),
        ("a.svm", "1 99999999999:1\n", {}, "limit"),
        ("a.events", "x a\n", {"counts": True}, "count"),
        ("a.txt", "no tab\n", {"format": "text"}, "line 1.*TAB"),
        ("a.txt", "", {}, "with format"),
    ],
)
def test_bad_input_is_named(saved, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_examples(saved(content, name), **options)


def test_json_lines(saved):
    path = saved('{"label": 1, "t": "好", "n": 2}\n\n{"label": "b", "t": "x", "n": null}\n', "a.jsonl")
    assert read_examples(path).rows == {"t": ["好", "x"], "n": ["2", ""]}
    examples = read_examples(path, ignore=["n"])
    assert (examples.kind, examples.rows, examples.labels) == ("text", ["好", "x"], ["1", "b"])
    first = json.loads(written(examples, "bb", [[1], [1]], "b").split("\n")[0])
    assert first == {"label": 1, "t": "好", "n": 2, "prediction": "b", "probabilities": {"b": 1}}
    assert read_examples(saved('{"label": 1, "f": {"a": 2}}', "b.jsonl")).rows == [{"a": 2}]


def test_libsvm(saved):
    path = saved("+1 1:.5 3:-2e1 \n-1\n1.0 2:1 # note\n", "a.svm")
    examples = read_examples(path)
    assert examples.rows.toarray().tolist() == load_svmlight_file(path)[0].toarray().tolist()
    assert examples.labels == ["1", "-1", "1"]
    bare = read_examples(saved("12:1\n1:4 3:1\n", "b.svm"), labelled=False, n_features=2)
    assert bare.rows.toarray().tolist() == [[0, 0], [4, 0]]
    assert written(bare, [1, -1]) == "12:1\t1\n1:4 3:1\t-1\n"


def test_libsvm_numbers_round_as_in_python(saved):
    random = np.random.default_rng(0)
    numbers = random.normal(size=1000) * 10.0 ** random.integers(-9, 20, 1000)
    texts = [format(number, style) for number in numbers for style in ("", ".3f", "+.15g", ".16g", ".2E")]
    texts += ["5.", "-.5", "007", "1e-999", "9" * 30]
    path = saved("".join(f"{text}\t2:{text}#\n" for text in texts), "a.svm")
    examples = read_examples(path)
    assert examples.rows.data.tolist() == list(map(float, examples.labels)) == list(map(float, texts))
    assert read_examples(saved("", "b.svm")).rows.shape == (0, 0)
    assert read_examples(saved("? 1:2", "c.svm"), labelled=False).rows.toarray().tolist() == [[2]]


def test_events(saved):
    path = saved("3 yes sunny heat:0.5 a:b\n", "a.events")
    examples = read_examples(path, counts=True)
    assert (examples.rows, examples.labels, examples.weights) == ([{"sunny": 1, "heat": 0.5, "a:b": 1}], ["yes"], [3])
    for later in (path, saved("sunny heat:0.5 a:b\n", "b.events")):
        assert read_examples(later, counts=True, labelled=False, classes=["yes"]).rows == examples.rows


def test_documents(saved):
    path = saved("a\tone two\n")
    assert read_examples(path, "text").labels == ["a"]
    assert read_examples(path, "text", labelled=False, classes=["a"]).rows == ["one two"]
    assert read_examples(path, "text", labelled=False, gold=True).rows == ["one two"]
    assert read_examples(path, "text", labelled=False, classes=["b"]).rows == ["a\tone two"]
    assert read_examples(saved("one\n\ntwo"), "text", labelled=False).rows == ["one", "", "two"]
    for litter in (".DS_Store", "Thumbs.db", "a/Desktop.ini", "a/1.txt~", "a/~$1.docx", "__MACOSX/a/1.txt"):
        saved(b"\0", f"set/{litter}")
    root = saved("word\t2\n", "set/a/1.txt").parents[1]
    assert read_examples(root).rows == [{"word": 2}]
    saved("Prose.", "set/b/1.txt")
    examples = read_examples(root)
    assert (examples.kind, examples.labels) == ("text", ["a", "b"])
    assert written(examples, "xy") == "file,prediction\na/1.txt,x\nb/1.txt,y\n"


def test_a_comma_in_text_does_not_make_decimal_points_doubtful(saved):
    examples = read_examples(saved("x;note;y\n1.125;rooms 1,2;a\n2.25;1,2;b\n", "a.csv"))
    assert examples.rows == {"x": ["1.125", "2.25"], "note": ["rooms 1,2", "1,2"]}


def test_a_labels_position_may_be_an_integer(saved):
    assert read_examples(saved(TABLE, "a.csv"), label=1).labels == ["1.5", "2"]
