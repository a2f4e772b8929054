"""The operating point on the command line."""

import json
from pathlib import Path

import pytest

import loglinear as ll
from loglinear.cli.terminal import progress
from loglinear.tasks.options import TrainOptions
from loglinear.tasks.training import train_on_files

pytestmark = pytest.mark.usefixtures("columns")


def scores(run, options, data="test.txt"):
    return json.loads(run(f"evaluate m {data} --json {options}").out)


@pytest.fixture
def spans(columns):
    for name in ("train", "test"):
        with Path(f"{name}.jsonl").open("w") as out:
            for each in ll.read_sentences(f"{name}.txt"):
                text, found = "", []
                for (word, _), label in zip(each.tokens, each.labels, strict=True):
                    found += [[len(text), len(text) + len(word), "X"]] * (label == "B-X")
                    text += f"{word} "
                print(json.dumps({"text": text, "label": found}), file=out)


@pytest.mark.parametrize("model, suffix", [("crf", "txt"), ("memm", "txt"), ("hmm", "txt"), ("crf", "jsonl")])
def test_each_row_by_threshold_is_the_evaluation_at_that_threshold(run, spans, model, suffix):
    run(f"train train.{suffix} -o m --model {model}")
    rows = scores(run, "--by-threshold", f"test.{suffix}")["by_threshold"]
    assert rows[0]["recall"] > rows[-1]["recall"]
    for row in rows[::3]:
        own = scores(run, f"--threshold {row.pop('threshold')}", f"test.{suffix}")
        assert row == {name: own[name] for name in row}
    assert "By threshold" in run(f"evaluate m test.{suffix} --by-threshold --report page.html").out
    assert "By threshold" in Path("page.html").read_text()


@pytest.mark.parametrize("suffix, options", [("txt", ""), ("txt", "--spans"), ("txt", "-p"), ("jsonl", "")])
def test_predict_obeys_the_saved_threshold_unless_given_another(run, spans, suffix, options):
    run(f"train train.{suffix} -o plain")
    run(f"train train.{suffix} -o strict --threshold 0.95")

    def predicted(model, threshold=""):
        return run(f"predict {model} test.{suffix} {options} {threshold and '--threshold'} {threshold}").out

    assert predicted("strict") == predicted("plain", "0.95") != predicted("plain") == predicted("strict", "none")
    assert predicted("strict", "0.1") == predicted("plain", "0.1") != predicted("strict")


@pytest.mark.parametrize("data, options", [("train.txt", ""), ("train.txt", "--model memm"), ("train.jsonl", "")])
def test_the_chosen_options_train_the_tuned_model(run, spans, data, options):
    chosen = run(f"train {data} -o tuned --tune --threshold auto {options}").out.splitlines()[-1]
    assert "--threshold" in chosen and ("--margin" in chosen) == (not options)
    run(f"train {data} -o again {chosen} {options}")
    assert run("inspect tuned").out == run("inspect again").out


def test_progress_shows_f1_on_development_data_that_marks_spans(capsys):
    Path("plain.txt").write_text("a X\nb Y\n")
    for data, words in (("train.txt", "dev F1"), ("plain.txt", "dev error")):
        steps = []
        train_on_files([data], "m", TrainOptions(dev=data), progress=steps.append)
        with progress() as report:
            report(steps[-1]._replace(seconds=10, dev_error=0.25))
        assert f"{words} {'75' if 'F1' in words else '25'}.00%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train train.txt -o out --threshold auto", "--threshold auto applies only with --tune"),
        ("train train.txt -o out --threshold 2", "--threshold must be a probability"),
        ("train train.txt -o out --threshold high", "--threshold takes a probability"),
        ("predict m test.txt --threshold auto", "--threshold must be a probability"),
        ("predict m test.txt --threshold 0.5 --nbest 2", "--threshold does not apply to --nbest"),
        ("predict m test.txt --threshold 0.5 --decode posterior", "does not apply to --decode posterior"),
        ("predict plain plain.txt --threshold 0.5", "do not mark spans"),
        ("evaluate plain plain.txt --by-threshold", "--by-threshold needs a model whose labels mark spans"),
    ],
)
def test_a_threshold_that_cannot_apply_is_refused(run, line, message):
    Path("plain.txt").write_text("a X\nb Y\n")
    run("train train.txt -o m --tol 0.5")
    run("train plain.txt -o plain")
    run(line, fails=message)
