"""The classification exports of annotation tools, and fastText's lines. All the labels here are made up."""

import contextlib
import io
import json
import random
import warnings

import pandas as pd
import pytest

import loglinear as ll
from loglinear.errors import InputWarning
from loglinear.tasks.evaluating import evaluate_on_files
from loglinear.tasks.options import PredictOptions
from loglinear.tasks.predicting import predict_on_files
from loglinear.tasks.training import train_on_files

TEXTS = ["a late goal", "rain again", "shares fell"]
GOLD = ["a late goal", "shares fell"], ["sport", "money"]


def choice(*labels, control="topic"):
    return {"from_name": control, "to_name": "body", "type": "choices", "value": {"choices": list(labels)}}


def tasks(*annotations, key="annotations"):
    data = ({"body": text, "topic": "imported", "source": "wire"} for text in TEXTS)
    return [{"id": i, "data": each, key: own} for i, (each, own) in enumerate(zip(data, annotations, strict=True))]


def short(number, label=None, annotation=1):
    chosen = {"topic": label} if label else {}
    saved = {"annotator": 1, "annotation_id": annotation if label else None, "lead_time": 2.5}
    return {"text": TEXTS[number], "label": "imported", "id": number, **chosen, **saved}


def prodigy(*fields):
    return [{"text": text, "_input_hash": i, **own} for i, (text, own) in enumerate(zip(TEXTS, fields, strict=True))]


SPORT, MONEY = {"result": [choice("sport")]}, {"result": [choice("money")]}
EXPORTS = {
    "doccano": [
        {"id": i, "text": TEXTS[i], "source": "wire", "label": label, "Comments": []}
        for i, label in enumerate([["sport"], [], ["money"]])
    ],
    "old doccano": [{"id": i, "data": TEXTS[i], "label": own} for i, own in enumerate([["sport"], [], ["money"]])],
    "tasks": tasks([SPORT, SPORT], [], [SPORT, MONEY | {"ground_truth": True}]),
    "skipped task": tasks([SPORT], [SPORT | {"was_cancelled": True}], [MONEY, {"result": []}]),
    "completions": tasks([SPORT], [], [MONEY], key="completions"),
    "json-min": [short(0, "sport"), short(1), short(2, "money")],
    "binary": prodigy(
        {"label": "sport", "answer": "accept"},
        {"label": "sport", "answer": "reject"},
        {"label": "money", "answer": "accept"},
    ),
    "choice": prodigy(
        {"label": "imported", "accept": ["sport"], "answer": "accept"},
        {"label": "imported", "accept": ["sport"], "answer": "ignore"},
        {"label": "imported", "accept": ["money"], "answer": "accept"},
    ),
}
EXPORTS["no hashes"] = [{key: each[key] for key in ("text", "label", "answer")} for each in EXPORTS["binary"]]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.filterwarnings("ignore::loglinear.errors.InputWarning")
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_learnt_scored_and_given_back(saved, tmp_path, name):
    path = (
        saved(json.dumps(EXPORTS[name], indent=1), "a.json")
        if "task" in name
        else saved(lines(EXPORTS[name]), "a.jsonl")
    )
    with pytest.warns(InputWarning, match="left out 1 of 3"):
        examples = ll.read_examples(path)
    assert (examples.rows, examples.labels) == GOLD
    model = train_on_files([path], tmp_path / "model").model
    scored = evaluate_on_files(model, [path])
    assert scored.predicted == scored.data.y == GOLD[1]
    for uncertain_first, order in ((False, [0, 1, 2]), (True, [1])):
        predict_on_files(model, [path], out := io.StringIO(), PredictOptions(uncertain_first=uncertain_first))
        back = list(map(json.loads, out.getvalue().splitlines()))
        found = {EXPORTS[name].index(record): label for record in back for label in [record.pop("prediction")]}
        assert list(found)[: len(order)] == order and (found[0], found[2], len(found)) == ("sport", "money", 3)


@pytest.mark.parametrize("name", ["doccano", "json-min"])
def test_an_export_as_csv(saved, name):
    frame = pd.DataFrame(EXPORTS[name])
    if name == "doccano":
        frame["label"] = frame["label"].map("#".join)
    else:
        frame = frame.drop(columns="label").sort_index(axis=1)
    with pytest.warns(InputWarning, match="left out 1 of 3"):
        examples = ll.read_examples(saved(frame.to_csv(index=False), "a.csv"))
    assert (examples.rows, examples.labels) == GOLD


@pytest.mark.filterwarnings("ignore::loglinear.errors.InputWarning")
@pytest.mark.parametrize("name", ["doccano", "json-min", "choice"])
def test_a_model_from_python_reads_an_export(saved, name):
    model, path = ll.MaxEntClassifier(ll.Text()).fit(*GOLD).model_, saved(lines(EXPORTS[name]), "a.jsonl")
    assert evaluate_on_files(model, [path]).scores.accuracy == 1
    predict_on_files(model, [path], out := io.StringIO())
    assert json.loads(out.getvalue().splitlines()[2])["prediction"] == "money"


def test_one_of_several_questions_is_chosen(saved):
    both = [{"result": [choice("sport"), choice("good", control="mood")]}]
    path = saved(lines(tasks(both, both, both)), "a.jsonl")
    assert ll.read_examples(path, label="mood").labels == ["good"] * 3
    with pytest.raises(ValueError, match="choices for 'topic', 'mood'; name one with label"):
        ll.read_examples(path)


def test_prodigys_answers_may_be_the_classes(saved):
    path = saved(
        lines(prodigy(*({"label": "sport", "answer": each} for each in ("accept", "ignore", "reject")))), "a.jsonl"
    )
    with pytest.warns(InputWarning):
        examples = ll.read_examples(path, label="answer")
        with pytest.raises(ValueError, match=r"one accepted label.*label='answer'"):
            ll.read_examples(path)
    assert (examples.rows, examples.labels) == (GOLD[0], ["accept", "reject"])


def test_plain_records_with_a_tools_words_are_no_export(saved):
    quiz = [{"text": "x", "answer": answer, "label": 1} for answer in ("reject", "Paris")]
    assert ll.read_examples(saved(lines(quiz), "a.jsonl")).rows["answer"] == ["reject", "Paris"]
    assert ll.read_examples(saved('{"data": {"a": 2}, "label": 1}', "a.jsonl")).rows == [{"a": 2}]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (tasks([SPORT], [SPORT, MONEY], [MONEY]), "line 2: its 2 annotations disagree"),
        ([short(0, "sport"), short(1, "sport"), short(1, "money", 2)], "line 2: its 2 annotations disagree"),
        ([short(0, "sport"), short(1, {"choices": ["a", "b"]})], "line 2: it has 2 labels"),
        ([{"text": "a", "label": ["x"]}, {"text": "b", "label": ["x", "y"]}], "line 2: it has 2 labels"),
        (tasks([], [], []), "no labelled records"),
        ([{"title": "a", "body": "b", "label": ["x"]}], "documents with text; it has 'title', 'body'"),
    ],
)
def test_what_cannot_be_gold_is_named(saved, records, message):
    with pytest.raises(ValueError, match=message):
        ll.read_examples(saved(lines(records), "a.jsonl"))


def test_a_damaged_export_is_read_or_refused_by_name(saved):
    draw, refused = random.Random(0), 0

    def damaged(value):
        if draw.random() < 0.04:
            return draw.choice([None, 3, "", "x", [], {}, [[]], [{}], {"choices": 1}, ["a", "b"]])
        if isinstance(value, dict):
            return {key: damaged(each) for key, each in value.items() if draw.random() > 0.03}
        return list(map(damaged, value)) if isinstance(value, list) else value

    for _ in range(600):
        path = saved(lines(map(damaged, draw.choice(list(EXPORTS.values())))), "a.jsonl")
        with warnings.catch_warnings(action="ignore"):
            try:
                examples = ll.read_examples(path)
                assert len(examples.labels) == len(examples) > 0
            except ValueError as error:
                assert "a.jsonl" in str(error)
                refused += 1
            with contextlib.suppress(ValueError):
                assert len(ll.read_examples(path, labelled=False)) == 3
    assert 0 < refused < 600


def test_fasttext_lines(saved):
    path = saved("__label__sport a late goal\n\nrain again\nshares\t__label__money fell a__label__b\n")
    with pytest.warns(InputWarning, match="left out 1 of 3"):
        examples = ll.read_examples(path, "fasttext")
    assert (examples.rows, examples.labels) == (["a late goal", "shares\tfell a__label__b"], ["sport", "money"])
    assert ll.read_examples(path, "fasttext", labelled=False).rows[:3] == ["a late goal", "", "rain again"]
    for line, problem in (("__label__a __label__b c", "it has 2 labels"), ("__label__ a", "expected a label")):
        with pytest.raises(ValueError, match=f"line 2: {problem}"):
            ll.read_examples(saved(f"__label__a b\n{line}\n"), "fasttext")
