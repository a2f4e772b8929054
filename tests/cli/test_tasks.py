"""The functions behind the commands, and how each interface words what they raise."""

import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from loglinear.errors import InputError
from loglinear.tasks.options import PredictOptions, TrainOptions
from loglinear.tasks.predicting import predict_on_files
from loglinear.tasks.training import cross_validate, train_on_files

pytestmark = pytest.mark.usefixtures("columns")


def test_python_and_the_command_line_give_the_same_answers(run):
    run("train train.txt -o by-command --c2 0.3")
    model, out = train_on_files(["train.txt"], "by-task", TrainOptions(c2=0.3)).model, io.StringIO()
    predict_on_files(model, ["test.txt"], out, PredictOptions(probabilities=True))
    assert out.getvalue() == run("predict by-command test.txt -p").out
    assert cross_validate(["train.txt"], TrainOptions(cv=2)).text() in run("train train.txt -o model --cv 2").out


def test_each_interface_spells_a_parameter_in_its_own_way(run):
    with pytest.raises(InputError, match="n_states does not apply to CRF"):
        train_on_files(["train.txt"], "model", TrainOptions(model="crf", n_states=2))
    run("train train.txt -o model --model crf --states 2", fails="--states does not apply to CRF")
    assert "raise --max-iter" in run("train train.txt -o model --max-iter 1").err
    Path("a.csv").write_text("x,y\n1,a\n2,a\n3,b\n4,b\n")
    assert "use a --c2 above 0" in run("train a.csv -o model --c2 0").err
    Path("b.csv").write_text("1,yes\n2,yes\n")
    run("train b.csv -o model", fails="use --no-header")


def test_each_whole_sentence_is_answered_before_more_is_read(monkeypatch):
    model = train_on_files(["train.txt"], "model").model
    arrivals, answered, out = [b"a a\n\nb b\n", b"c c\n", b"\nd d\n", b""], [], io.StringIO()

    def read1(size):
        answered.append(out.getvalue().count("\n\n"))
        return arrivals.pop(0)

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=SimpleNamespace(read1=read1)))
    predict_on_files(model, ["-"], out)
    assert answered == [0, 1, 1, 2]
    assert [each.count("\n") + 1 for each in out.getvalue().strip().split("\n\n")] == [1, 2, 1]
