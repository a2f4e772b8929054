import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import toy_rows

import loglinear as ll

FILES = {
    "a.csv": "sky,wind,label\ngrey,9,rain\nblue,1,sun\n",
    "a.tsv": "sky\tlabel\ngrey\train\nblue\tsun\n",
    "a.jsonl": '{"text": "grey sky", "label": "rain"}\n{"text": "blue sky", "label": "sun"}\n',
    "a.txt --format text": "rain\tgrey sky\nsun\tblue sky\n",
    "b.txt": "__label__rain grey sky\nblue sky __label__sun\n",
    "c.csv": "__label__rain , grey sky\n__label__sun , blue sky\n",
    "a.events": "rain grey wind:2\nsun blue\n",
    "b.events --counts": "3 rain grey\n3 sun blue\n",
    "a.libsvm": "-1 1:2\n+1 2:2\n",
    "b.csv --no-header --label 0": "rain,grey\nsun,blue\n",
}


@pytest.mark.parametrize("model", ["logistic", "maxent", "naive-bayes"])
@pytest.mark.parametrize("source", FILES)
def test_every_model_learns_from_every_format(run, source, model):
    name = source.split()[0]
    Path(name).write_text(FILES[source])
    run(f"train {source} -o model --model {model}")
    scores = json.loads(run(f"evaluate model {name} --json --report page.html").out)
    assert scores["accuracy"] == scores["roc_auc"] == 1 and scores["log_loss"] < 0.69
    predicted = run(f"predict model {name}").out
    assert predicted == run("predict model", FILES[source]).out
    assert predicted.rstrip('"}\n').endswith("1" if "libsvm" in name else "sun")
    assert "Confusion" in run(f"evaluate model {name}").out and "Strongest" in run("inspect model").out
    assert "add up to" in run(f"predict model {name} --explain").out


def test_a_folder_for_each_class(run):
    for label, text in (("rain", "grey sky"), ("sun", "blue sky")):
        Path("docs", label).mkdir(parents=True)
        Path("docs", label, "1.txt").write_text(text)
    run("train docs -o model --ngrams 2")
    assert run("predict model docs").out == "file,prediction\nrain/1.txt,rain\nsun/1.txt,sun\n"
    assert run("predict model", "so blue\n").out == "so blue\tsun\n"


def test_predict_keeps_rows_finds_columns_and_writes_safe_cells(run):
    Path("a.csv").write_text("id,code,n,y\n1,007,2,=bad()\n2,7,2,good\n3,NA,0,other\n")
    run("train a.csv -o model --label y --ignore id --weight n")
    rows = list(csv.reader(io.StringIO(run("predict model -p", "code,id\n7,@x\n007,2\nnew,3\n").out)))
    assert [row[:3] for row in rows[:3]] == [
        ["code", "id", "prediction"],
        ["7", "'@x", "good"],
        ["007", "2", "'=bad()"],
    ]
    assert list(map(float, rows[3][3:])) == pytest.approx([0.5, 0.5, 0], abs=1e-6)
    assert "code=007,good" in run("inspect model --weights").out
    run("train a.csv -o model --label z", fails="has no column 'z'")


def test_a_frames_model_reads_its_csv_and_inspect_prints_the_summary(run):
    X, y = toy_rows(200, 2, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    frame.assign(y=y).to_csv("a.csv", index=False)
    model = ll.LogisticRegression(C=np.inf).fit(frame, y)
    model.save("python")
    assert json.loads(run("evaluate python a.csv --json").out)["accuracy"] == model.score(frame, y)
    Path("b.csv").write_text(run("predict python a.csv").out)
    assert json.loads(run("evaluate a.csv --predictions b.csv --json").out)["accuracy"] == model.score(frame, y)
    run("train a.csv -o model --c2 0")
    assert str(model.summary()).splitlines()[2].split()[1:] in [
        line.split()[1:] for line in run("inspect model").out.splitlines()
    ]
    assert "naive-bayes" in run("compare a.csv").out and "Chosen" in run("train a.csv -o model --tune --crosses").out


def test_a_model_of_documents_reads_them_in_any_format(run):
    Path("a.txt").write_text("rain\tgrey sky\nsun\tblue sky\n")
    run("train a.txt --format text -o model")
    for name, content in {"b.csv": "text\nblue\n", "b.json": '[{"text": "blue"}]', "c.csv": "id,text\n1,blue"}.items():
        Path(name).write_text(content)
    assert run("predict model b.csv").out == "text,prediction\nblue,sun\n"
    assert run("predict model b.json").out == '{"text": "blue", "prediction": "sun"}\n'
    run("predict model c.csv", fails="c.csv: name the column of documents with --text; it has 'id', 'text'")
    assert run("predict model c.csv --text TEXT").out.endswith("1,blue,sun\n")
    Path("docs").mkdir()
    Path("docs/1.txt").write_text("blue")
    assert run("predict model docs").out == "file,prediction\n1.txt,sun\n"
    Path("a.txt").rename("a.csv")
    run("train a.csv --format text -o model")
    assert run("predict model b.csv").out.endswith("\nblue\tsun\n")


def test_a_column_of_documents_is_not_taken_for_categories(run):
    rows = ["the sky is grey and it will stay so all day long,rain", "the sky is as blue as anyone ever saw it,sun"]
    Path("a.csv").write_text("\n".join(["text,label", *rows]))
    run("train a.csv -o model --dev a.csv")
    assert run("predict model", "text\ngrey\nblue\n").out == "text,prediction\ngrey,rain\nblue,sun\n"
    Path("a.csv").write_text("\n1,".join(["id,text,label", *rows]))
    assert "each cell of 'text' is one category" in run("train a.csv -o model").err


def test_respelt_labels_columns_and_categories(run):
    Path("a.csv").write_text("sky,wind,label\ngrey,9,rain\nblue,1,sun\n")
    run("train a.csv -o model")
    clean, typed = (run("predict model -p", text).out for text in ("sky,wind\ngrey,9\n", "SKY, Wind\n Grey ,9\n"))
    assert typed == clean.replace("sky,wind", "SKY,Wind").replace("grey", "Grey")
    Path("b.csv").write_text("sky,wind,label\ngrey,9,Rain\ngrey,high,rain\n")
    run("evaluate model a.csv b.csv", fails="b.csv, line 3, column 'wind'")
    assert "'rain' and 'Rain' are two classes" in run("train a.csv b.csv -o model").err


def test_an_identifier_in_groups_of_digits_is_one_category_in_every_file(run):
    def chances(*cells):
        lines = run("predict model -p", "id,n\n" + "".join(f"{cell},1\n" for cell in cells)).out
        return lines.splitlines()[1].split(",")[2:]

    for code, other in (("192.168.100.200", "10.0.0.1"), ("555 123 456", "unknown"), ("555 123 456", "555 000 111")):
        Path("a.csv").write_text(f"id,n,label\n{code},1,a\n{other},1,b\n")
        run("train a.csv -o model --categorical id")
        assert chances(code) == chances(code, "new") != chances("new")


def test_an_option_of_tables_keeps_a_lone_column_a_table(run):
    Path("a.csv").write_text("city,label\nSan Francisco Bay,us\nRio de Janeiro,br\n")
    run("train a.csv -o model --categorical city")
    assert "city=Rio de Janeiro" in run("inspect model --weights").out


def test_labels_in_json_keep_their_spaces(run):
    ll.MaxEntClassifier(ll.Text()).fit(["good", "bad"], [" up", " down"]).save("model")
    Path("a.jsonl").write_text('{"text": "good", "label": " up"}\n')
    assert '"accuracy": 1.0' in run("evaluate model a.jsonl --json").out


def test_a_named_format_holds_if_the_model_does_not_know_its_training_files_name(run):
    Path("a.csv").write_text("rain\tgrey sky\nsun\tblue sky\n")
    run("train a.csv --format text -o model")
    estimator = ll.load("model")
    del estimator.model_.record.reading["suffix"]
    estimator.save("model")
    assert run("predict model a.csv").out == "rain\tgrey sky\train\nsun\tblue sky\tsun\n"


@pytest.mark.parametrize(
    ("labels", "kind"), [("0 1", int), ("-1 10", int), ("False True", bool), ("007 7", str), ("+1 2", str)]
)
@pytest.mark.parametrize("options", ["--cv 2", "--tune", "--dev a.csv", "--model naive-bayes"])
def test_labels_are_what_pandas_reads_and_are_written_back_as_they_were(run, labels, kind, options):
    first, second = labels.split()
    Path("a.csv").write_text("x,label\n" + f"a,{first}\nb,{second}\n" * 6)
    run(f"train a.csv -o model {options}" + f" --class-weight={first}=1.5" * ("bayes" not in options))
    frame = pd.read_csv("a.csv", dtype={"label": str} if kind is str else None)
    assert (ll.load("model").predict(frame) == frame.label).all()
    assert run("predict model a.csv").out.splitlines()[1:3] == [f"a,{first},{first}", f"b,{second},{second}"]
    scores = json.loads(run(f"evaluate model a.csv --json --positive={first}").out)
    assert (scores["accuracy"], scores["positive"]) == (1, first)
    assert "x=b" in run(f"inspect model --label={second}").out


def test_a_warm_start_keeps_the_type_of_the_models_labels_while_it_can(run):
    Path("a.csv").write_text("x,label\na,2\nb,10\n")
    Path("b.csv").write_text("x,label\na,2\nb,10\nc,other\n")
    run("train a.csv -o numbers --class-weight 2=1.1")
    ll.LogisticRegression(features=ll.Table()).fit({"x": ["a", "b"]}, ["2", "10"]).save("strings")
    for start, data, expected in (
        ("numbers", "a", [2, 10]),
        ("strings", "a", ["2", "10"]),
        ("numbers", "b", ["2", "10"]),
    ):
        run(f"train {data}.csv -o model --warm-start {start}")
        model = ll.load("model")
        assert model.predict({"x": ["a", "b"]}).tolist() == expected and len(model.classes_) == 2 + (data == "b")


def test_the_pr_area_is_that_of_the_rarer_label_and_says_so(run):
    Path("a.csv").write_text("x,label\n" + "a,fraud\n" * 5 + "a,ok\n" * 15)
    assert "rarer label, fraud" in run("train a.csv -o model --cv 2").out
    for option, row in (("", "PR AUC of fraud 0.2500"), ("--positive ok", "PR AUC of ok 0.7500")):
        assert row in " ".join(run(f"evaluate model a.csv {option}").out.split())
