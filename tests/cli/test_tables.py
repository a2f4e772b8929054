import csv
import io
import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import loglinear as ll
from loglinear.tasks.predicting import predict_on_files

FRAME = pd.DataFrame(
    {"id": ["007", "b", "c", "d"], "sold": [True, False] * 2, "size": [1.5, 20, 2.5, None], "job": ["a", "b", "a", "b"]}
)
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel"}


@pytest.mark.parametrize("trained", WRITERS)
def test_a_table_means_the_same_in_every_format(run, trained):
    for format, writer in WRITERS.items():
        getattr(FRAME.set_axis([9, 2, 5, 3]), writer)(f"a.{format}")
    run(f"train a.{trained} -o model --label sold --ignore id")
    answers = []
    for format in WRITERS:
        assert json.loads(run(f"evaluate model a.{format} --json").out)["accuracy"] == 1
        Path("found.csv").write_text(run(f"predict model a.{format} -p").out)
        assert '"accuracy": 1.0' in run(f"evaluate a.{format} --label sold --predictions found.csv --json").out
        answers.append(pd.read_csv("found.csv")[[*FRAME, "prediction", "p(True)"]])
    assert answers[0].equals(answers[1]) and answers[0].equals(answers[2]) and answers[0][[*FRAME]].equals(FRAME)


def test_parquet_gives_back_what_the_model_cannot_read(run):
    pd.DataFrame({"id": [2**62 + 1, 2], "tags": [["é"], []], "x": ["a", "b"], "y": [0, 1]}).to_parquet("a.parquet")
    run("train a.parquet -o model --model logistic --ignore id", fails="the column 'tags' holds list")
    run("train a.parquet -o model --model logistic --ignore id,tags")
    assert list(csv.reader(io.StringIO(run("predict model a.parquet").out)))[1] == [
        str(2**62 + 1),
        '["é"]',
        "a",
        "0",
        "0",
    ]


def test_a_tsv_file_with_a_stray_quote_trains(run):
    Path("a.tsv").write_text('text\tlabel\n"Great" soup\tpos\ncold chips\tneg\n')
    run("train a.tsv -o model --label label --text text")
    assert json.loads(run("evaluate model a.tsv --json").out)["accuracy"] == 1


def test_uncertain_rows_come_first_and_whole(run):
    Path("a.csv").write_text("x,y\na,p\na,p\nb,q\nb,q\nc,p\nc,q\n")
    run("train a.csv -o model")
    plain, ordered = (run(f"predict model -p {flag}", "id,x\n1,a\n2,c\n").out for flag in ("", "--uncertain-first"))
    assert ordered.splitlines() == [plain.splitlines()[line] for line in (0, 2, 1)]
    assert run("predict model --uncertain-first", "id,x\n").out == "id,x,prediction\n"


def test_rows_of_csv_are_answered_as_they_arrive(run, monkeypatch):
    Path("a.csv").write_text("x,y\na,p\nb,q\n")
    run("train a.csv -o model")
    out, seen, pieces = io.StringIO(), [], iter([b"id,x\n", b"1,a\n", b'"2\n', b'2",b\n', b"\n", b"3\n"])

    class Pipe(io.BytesIO):
        def read1(self, size):
            seen.append(out.getvalue())
            return next(pieces, b"")

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe()))
    with pytest.raises(ValueError, match="standard input, line 6: found 1 cells"):
        predict_on_files("model", ["-"], out)
    assert seen[2] == "id,x,prediction\n1,a,p\n" and seen[4] == seen[2] + '"2\n2",b,q\n'


def test_a_long_file_gives_the_model_of_its_lists(run):
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=700).round(3), "code": random.choice(["007", "7", "é"], 700)}
    columns |= {"gaps": random.choice(["1", "2.5", "NA", ""], 700), "y": random.choice(["a", "b"], 700)}
    lists = {name: list(map(str, cells)) for name, cells in columns.items()}
    pd.DataFrame(lists).to_csv("a.csv", index=False)
    with mock.patch("loglinear.formats.sources._BLOCK_BYTES", 500):
        examples = ll.read_examples("a.csv")
        written = run("train a.csv a.csv -o model --cv 2") and run("predict model a.csv").out
    assert examples.labels == lists.pop("y") and examples.rows == lists
    assert examples.rows["x"][-1:3:-7] == lists["x"][-1:3:-7] and pd.DataFrame(examples.rows).equals(
        pd.DataFrame(lists)
    )
    ours, plain = (ll.MaxEntClassifier(ll.Table()).fit(X, examples.labels) for X in (examples.rows, lists))
    assert ours.predict_proba(examples.rows) == pytest.approx(plain.predict_proba(lists))
    assert pd.read_csv(io.StringIO(written)).prediction.tolist() == ll.load("model").predict(lists).tolist()
