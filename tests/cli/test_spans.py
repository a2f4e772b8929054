"""Span data in `train`, `predict` and `evaluate`, and the table of mistakes."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest

from loglinear.metrics.spans import span_mistakes

TEXTS = [f"{verb} to {city} now" for verb in ("fly", "run", "sit") for city in ("Rome", "Oslo", "Bern", "Lima")]


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def records_in(text):
    return [json.loads(line) for line in text.splitlines()]


def table(name, delimiter=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def f1(result):
    return json.loads(result.out)["f1"]


@pytest.fixture
def cities(run):
    write_lines("a.jsonl", [{"text": text, "label": [[7, 11, "CITY"]]} for text in TEXTS])
    run("train a.jsonl -o m")


def test_slips_are_listed_once_and_a_line_each(run, cities):
    slips = [{"id": 5, "text": "to Oslo", "label": [[4, 7, "CITY"]]}, {"text": "to\nBern", "label": [[0, 6, "CITY"]]}]
    write_lines("slips.jsonl", slips)
    lines = run("train a.jsonl slips.jsonl -o m --cv 2 -q").err.splitlines()
    assert lines[0].startswith("warning: 2 of 14 spans do not fit") and lines[1:] == [
        "  slips.jsonl, line 1 (id 5): the span 'slo' (4, 7, 'CITY') cuts the token 'Oslo'",
        "  slips.jsonl, line 2: the span 'to\\nBer' (0, 6, 'CITY') cuts the token 'Bern'",
    ]
    assert "offsets must be wrong" in run("train slips.jsonl -o m", status=1).err
    assert "widened" in run("train slips.jsonl -o m --misaligned expand").err
    assert run("train a.jsonl slips.jsonl -o m --misaligned error -q", status=1).err.count("cuts the token") == 2


def test_options_of_spans_are_refused_elsewhere(run, columns):
    run("train train.txt -o m --misaligned expand -q", fails="--misaligned applies only to spans")
    run("train train.txt -o m --offsets utf-16 -q", fails="--offsets does not apply")


def test_label_studios_tasks_come_back_for_their_own_project(run):
    def done(text):
        value = {"start": 7, "end": 11, "text": text[7:11], "labels": ["CITY"]}
        result = [{"from_name": "ner", "to_name": "shown", "type": "labels", "value": value}]
        return {"data": {"source": "mail", "body": text}, "completions": [{"result": result}]}

    write_lines("done.json", [list(map(done, TEXTS))])
    tasks = [{"id": 7, "data": {"source": "x", "body": TEXTS[0]}, "annotations": []}, {"id": 8, "data": {"text": "to"}}]
    write_lines("todo.json", [tasks])
    run("train done.json -o m")
    for line, stdin in (("todo.json", ""), ("--uncertain-first", json.dumps(tasks, indent=1))):
        first, second = sorted(json.loads(run(f"predict m {line}", stdin).out), key=lambda task: task["id"])
        (region,) = first.pop("predictions")[0]["result"]
        assert first == tasks[0] and second.pop("predictions") and second == tasks[1]
        assert (region["from_name"], region["to_name"], region["value"]["text"]) == ("ner", "shown", "Rome")
    assert len(json.loads(run("predict m todo.json todo.json").out)) == 4


@pytest.mark.parametrize("tool", ["", "doccano", "prodigy", "label-studio", "spacy"])
def test_every_field_survives_and_the_predictions_are_what_is_scored(run, cities, tool):
    given = [{"id": n, "meta": {"n": [n]}, "text": TEXTS[n], "entities": [[7, 11 + 4 * n, "CITY"]]} for n in (0, 1)]
    write_lines("b.jsonl", [record | {"label": "trip"} for record in given])
    out = run(f"predict m b.jsonl -p --uncertain-first {tool and '--to'} {tool}").out
    if tool == "label-studio":
        back = [task["data"] for task in json.loads(out)]
    else:
        back = [each[1] | {"text": each[0]} if tool == "spacy" else each for each in records_in(out)]
    for record, found in zip(given, sorted(back, key=lambda each: each["id"]), strict=True):
        assert all(
            found.get(f"input_{key}", found[key]) == value for key, value in (record | {"label": "trip"}).items()
        )
    assert out.count('"score": 0.' if tool in ("prodigy", "label-studio") else '"probabilities": [0.') == 2
    Path("out.json").write_text(out)
    assert f1(run("evaluate b.jsonl --predictions out.json --json")) == 0.5


def test_a_tools_records_come_back_in_its_own_form_and_unit(run, cities):
    def answer(record, options=""):
        return json.loads(run(f"predict m {options}", json.dumps(record)).out)

    text = "👍🏾 to Rome now"
    assert answer({"text": text})["label"][-1] == [6, 10, "CITY"]
    assert answer({"text": text, "label": [], "Comments": []})["label"][-1] == [8, 12, "CITY"]
    assert answer({"text": text}, "--to doccano --offsets graphemes")["label"][-1] == [5, 9, "CITY"]
    assert answer([TEXTS[0], {"id": 1}]) == [TEXTS[0], {"id": 1, "entities": [[7, 11, "CITY"]]}]
    tokens = [{"start": 0, "end": 6}, {"start": 7, "end": 11}]
    (span,) = answer({"text": TEXTS[0], "tokens": tokens, "_input_hash": 1})["spans"]
    assert (span["token_start"], span["token_end"], span["text"]) == (1, 1, "Rome")


def test_a_model_remembers_the_unit_that_it_was_told(run):
    write_lines("a.jsonl", [{"text": f"❤️{text}", "label": [[8, 12, "CITY"]]} for text in TEXTS])
    run("train a.jsonl -o m --offsets graphemes")
    assert f1(run("evaluate m a.jsonl --json")) == 1
    assert {record["label"][0][0] for record in records_in(run("predict m a.jsonl --to doccano").out)} == {8}
    assert records_in(run("predict m a.jsonl --to prodigy").out)[0]["spans"][0]["start"] == 9


def test_brat(run):
    Path("corpus").mkdir()
    for number, text in enumerate(TEXTS):
        Path(f"corpus/{number}.txt").write_bytes(f"Hi\r\n{text}\r\n".encode())
        Path(f"corpus/{number}.ann").write_text(f"T1\tCITY 11 15\t{text[7:11]}\n")
    run("train corpus -o m")
    assert json.loads(run("evaluate m corpus/0.txt corpus/0.ann corpus/1.ann --json").out)["gold"] == 2
    run("evaluate m corpus/0.ann --mistakes corpus/0.txt", fails="is also an input")
    assert run("predict m corpus/0.txt --to brat").out == "T1\tCITY 11 15\tRome\n"
    Path("out.jsonl").write_text(out := run("predict m corpus").out)
    assert {record["id"] for record in records_in(out)} == {f"{number}.txt" for number in range(12)}
    assert f1(run("evaluate corpus --predictions out.jsonl --json")) == 1


def test_gold_spans_are_scored_as_given(run, cities):
    nested = {"text": TEXTS[0], "label": [[7, 11, "CITY"], [4, 11, "CITY"], [8, 11, "CITY"], [12, 16, "CITY"]]}
    binary = {"text": "to Rome or to Oslo now", "spans": [[3, 7, "CITY"]], "_is_binary": True, "answer": "accept"}
    write_lines("b.jsonl", [nested, binary])
    result = run("evaluate m b.jsonl --json --report page.html")
    assert [json.loads(result.out)[name] for name in ("precision", "recall")] == [1, 0.4]
    assert "line 1: the span 'now' (12, 16, 'CITY') lies outside the text" in result.err


def test_binary_answers_train_beside_whole_ones(run, cities):
    write_lines(
        "b.jsonl", [{"text": "Bern or Doha", "spans": [[8, 12, "CITY"]], "_is_binary": True, "answer": "accept"}]
    )
    summary = run("train b.jsonl a.jsonl -o m --cv 2").err
    assert "None" not in summary and "13 spans" in summary
    assert "no word is known to lie outside a span" in run("train b.jsonl -o m", status=1).err


def test_the_mistakes_of_an_extractor(run):
    text = "=1+1 New York or Rome, Oslo"
    write_lines("gold.jsonl", [{"id": 3, "text": text, "label": [[0, 4, "SUM"], [5, 13, "CITY"], [17, 21, "CITY"]]}])
    write_lines("out.jsonl", [{"text": text, "label": [[9, 13, "CITY"], [17, 21, "NAME"], [23, 27, "CITY"]]}])
    run("evaluate gold.jsonl --predictions out.jsonl --mistakes wrong.csv")
    rows = table("wrong.csv")
    assert [list(row.values())[1:6] for row in rows] == [
        ["missed", "SUM", "", "'=1+1", ""],
        ["wrong boundary", "CITY", "CITY", "New York", "York"],
        ["wrong type", "CITY", "NAME", "Rome", "Rome"],
        ["spurious", "", "CITY", "", "Oslo"],
    ]
    assert (rows[1]["where"], rows[1]["context"]) == ("gold.jsonl, line 1 (id 3)", "'=1+1 [New York] or Rome, Oslo")
    run("evaluate gold.jsonl --predictions out.jsonl --mistakes gold.jsonl", fails="is also an input")


def test_the_mistakes_of_taggers_and_classifiers(run):
    Path("a.txt").write_text("to O O\n\nin O O\nNew B-X O\nYork I-X B-X\n")
    run("evaluate a.txt --mistakes wrong.tsv")
    assert [list(row.values()) for row in table("wrong.tsv", "\t")] == [
        ["a.txt, line 3", "wrong boundary", "X", "X", "New York", "York", "in [New York]", "1", "3", "2", "3"]
    ]
    Path("b.txt").write_text("we PRON PRON\n@run VERB NOUN\n")
    run("evaluate b.txt --mistakes wrong.csv")
    assert [list(row.values()) for row in table("wrong.csv")] == [
        ["b.txt, line 1", "1", "'@run", "VERB", "NOUN", "we [@run]"]
    ]
    write_lines("c.jsonl", [{"text": text, "label": text} for text in ("sun", "rain")] * 3)
    write_lines("d.jsonl", [{"text": "sun", "label": "sun"}, {"text": "+sun\nsun", "label": "rain"}])
    run("train c.jsonl -o m")
    run("evaluate m d.jsonl --mistakes wrong.csv")
    assert [list(row.values())[1:] for row in table("wrong.csv")] == [["rain", "sun", "'+sun sun"]]


def test_each_wrong_span_is_in_one_mistake():
    chance = random.Random(0)

    def spans():
        return {(at, at + chance.randint(1, 4), chance.choice("XY")) for at in chance.choices(range(12), k=4)}

    def overlap(one, other):
        return one[0] < other[1] and other[0] < one[1]

    for _ in range(500):
        gold, predicted = spans(), spans()
        mistakes = span_mistakes(gold, predicted)
        assert Counter(each.gold for each in mistakes if each.gold) == Counter(gold - predicted)
        assert Counter(each.predicted for each in mistakes if each.predicted) == Counter(predicted - gold)
        for kind, one, other in (each for each in mistakes if each.gold and each.predicted):
            assert overlap(one, other) and kind == ("wrong type" if one[:2] == other[:2] else "wrong boundary")
        missed = [each.gold for each in mistakes if each.kind == "missed"]
        assert not any(overlap(one, each.predicted) for each in mistakes if each.kind == "spurious" for one in missed)
