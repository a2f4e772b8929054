import io
import json

import pytest
from sklearn.datasets import load_svmlight_file

from loglinear.formats.classification import read_examples

TABLE = "code,size,sold\n007,1.5,yes\nNA,2,no\n"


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
        ",code,size,sold\n0,007,1.5,yes\n1,NA,2,no",
    ],
)
def test_tables_as_people_save_them(saved, content):
    examples = read_examples(saved(content, "a.csv"))
    assert (examples.rows, examples.labels) == ({"code": ["007", "NA"], "size": ["1.5", "2"]}, ["yes", "no"])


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


def test_csv_output_stays_text(saved):
    examples = read_examples(saved("x,prediction\n=1+1,-2\n", "a.csv"), labelled=False)
    assert written(examples, ["@a"], [[1.0]], ["@a"]) == "x,prediction,prediction_,p(@a)\n'=1+1,-2,'@a,1\n"


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "Sales\n" + TABLE, {}, "line 1.*title"),
        ("a.csv", "Sales,,\n" + TABLE, {}, "line 1.*title"),
        ("a.csv", TABLE + TABLE, {}, "line 4.*repeated"),
        ("a.csv", TABLE + "1,2\n", {}, "line 4: found 2"),
        ("a.csv", TABLE + "1,2,\n", {}, "line 4.*empty"),
        ("a.csv", TABLE + '1,2,"no\n1,2,no\n', {}, "line 4.*quoted"),
        ("a.csv", TABLE.replace("1.5", '"1,500"'), {}, "line 2.*thousands"),
        ("a.csv", "1,yes\n2,yes\n", {}, "--no-header"),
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
        ("a.txt", "", {}, "--format"),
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


def test_events(saved):
    path = saved("3 yes sunny heat:0.5 a:b\n", "a.events")
    examples = read_examples(path, counts=True)
    assert (examples.rows, examples.labels, examples.weights) == (
        [{"sunny": 1, "heat": 0.5, "a:b": 1}],
        ["yes"],
        [3],
    )
    for later in (path, saved("sunny heat:0.5 a:b\n", "b.events")):
        assert read_examples(later, counts=True, labelled=False, classes=["yes"]).rows == examples.rows


def test_documents(saved):
    path = saved("a\tone two\n")
    assert read_examples(path, "text").labels == ["a"]
    assert read_examples(path, "text", labelled=False).rows == ["one two"]
    assert read_examples(saved("one\n\ntwo"), "text", labelled=False).rows == ["one", "", "two"]
    saved(b"\0", "set/.DS_Store")
    root = saved("word\t2\n", "set/a/1.txt").parents[1]
    assert read_examples(root).rows == [{"word": 2}]
    saved("Prose.", "set/b/1.txt")
    examples = read_examples(root)
    assert (examples.kind, examples.labels) == ("text", ["a", "b"])
    assert written(examples, "xy") == "file,prediction\na/1.txt,x\nb/1.txt,y\n"
