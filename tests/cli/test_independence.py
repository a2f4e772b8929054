"""A record's prediction is the same alone, in a batch and in any order."""

import random
import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from table_samples import convert_table

import loglinear as ll
from loglinear.formats.format_options import FORMAT_OPTIONS

TAGGERS, CLASSIFIERS = ("crf", "memm", "hmm"), ("logistic", "maxent", "naive-bayes")


class Case(NamedTuple):
    """Each of the `records` is one that the others might sway. A folder's records are its files."""

    format: str
    training: str | dict[str, str]
    records: list[str]
    header: str = ""
    options: str = ""


def conllu(*words):
    return "".join(f"{i}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for i, (word, tag) in enumerate(words, 1)) + "\n"


CASES = {
    "prices": Case(
        "csv",
        "price;code;y\n412.305;1,2;lo\n1.250.000;new;hi\n90.500;1,2;lo\n2.000.000;3,4;hi\n",
        ["850.000;1,2\n", "1.250.000;new\n", "1.900,5;3,4\n", "7;1,2\n"],
        "price;code\n",
    ),
    "delimiters": Case("csv", "tag,y\na;b,lo\nc,hi\n", ["a;b\n", "c\n", "c;d\n", "a\tb\n"], "tag\n"),
    "no header": Case("csv", "a;b,lo\nc,hi\n", ["a;b\n", "c\n", "c;d\n"], options="--no-header"),
    "json text": Case(
        "jsonl",
        '{"t": "12 eggs", "label": "lo"}\n{"t": "figs", "label": "hi"}\n',
        ['{"t": 12}\n', '{"t": "figs"}\n', '{"T": "eggs"}\n'],
    ),
    "json table": Case(
        "jsonl",
        '{"n": 1, "label": "lo"}\n{"n": 9, "label": "hi"}\n{"label": "hi"}\n',
        ['{"n": 1}\n', '{"n": "9"}\n', '{"N": 1}\n', "{}\n"],
    ),
    "json features": Case(
        "jsonl",
        '{"f": ["a"], "label": "lo"}\n{"f": {"b": 2}, "label": "hi"}\n',
        ['{"f": ["a"]}\n', '{"f": {"b": 1}}\n'],
    ),
    "parquet": Case("parquet", "n,k,y\n1,a,lo\n9,b,hi\n", ["1,a\n", "9.5,b\n", ",007\n"], "n,k\n"),
    "xlsx": Case("xlsx", "n,k,y\n1,a,lo\n9,b,hi\n", ["1,a\n", "9.5,b\n", ",007\n"], "n,k\n"),
    "fasttext": Case("fasttext", "__label__lo refund\n__label__hi please\n", ["__label__lo please\n", "refund\n"]),
    "libsvm": Case("libsvm", "1 1:1\n2 2:1\n", ["1:1\n", "2 2:1\n", "1:1 9:1\n"]),
    "text": Case("text", "lo\trefund\nhi\tplease\n", ["refund\tplease\n", "lo\tplease\n", "refund\n"]),
    "events": Case("events", "lo a b\nhi c\n", ["lo a\n", "hi c\n", "? b\n", "a c\n", "c\n"]),
    "counts": Case("events", "2 lo a b\n1 hi c\n", ["2 lo a\n", "1 hi c\n", "a b c\n"], options="--counts"),
    "documents": Case("folders", {"lo/1": "eggs 2", "hi/1": "figs"}, ["eggs\t2\n", "figs and eggs", ""]),
    "frequencies": Case("folders", {"lo/1": "eggs\t2", "hi/1": "figs\t1"}, ["eggs\t2\n", "figs\t3", ""]),
    "columns": Case("columns", "a X\nb Y\n\nb Y\n", ["a\nb\n\n", "b Y\na X\n\n", "a\tX\n\n", "a b\tX\nb\tY\n\n"]),
    "spaced tokens": Case(
        "columns",
        "New York\tX\nis\tY\n",
        ["New York\tX\nNew York\tX\n\n", "New York\n\n", "is\nNew York\n\n", "is Y\n\n"],
    ),
    "conllu": Case("conllu", conllu("aX", "bY"), [conllu("a_", "b_"), conllu("bY"), "# note\n" + conllu("aX")]),
    "comments": Case("columns", "a X\n# Y\n", ["# id = 1\na\n\n", "# Y\n\n", "#\n\n", "#a\na\n\n", "# Y\na X\n\n"]),
    "numbered": Case("columns", "1 a X\n2 b Y\n", ["1 a\n2 b\n\n", "b Y\n\n", "a\n\n", "1 a X\n\n"]),
    "token lists": Case(
        "token-lists",
        '{"tokens": ["a", "b"], "tags": ["X", "Y"]}\n',
        ['{"tokens": ["a"]}\n', '{"Tokens": ["b", "a"], "id": 2}\n', '{"tokens": [], "words": ["a"]}\n'],
    ),
    "token rows": Case("token-rows", "word,tag\na,X\nb,Y\n", ["a\nb\n\n", "b\n\n", "a;b\n\n"], "word\n"),
    "parallel": Case("parallel", {"seq.in": "a b\n", "seq.out": "X Y\n"}, ["a b\n", "b\n", "a/X\n"]),
    "segmented": Case("segmented", "我 爱 北京\n", ["我爱北京\n", "北京 我\n", "1/2/3\n", "\n"]),
    "slashed": Case("slashed", "a/X b/Y\n", ["a/X b/Y\n", "1/2\n", "a/X\n", "a b\n", "1/2 3/4\n"]),
    "slashed-characters": Case("slashed-characters", "我/r 北京/n\n", ["我/r 北京/n\n", "我/北京\n", "我/r\n"]),
    "crfsuite": Case("crfsuite", "X\ta\nY\tb\n", ["X\ta\n\n", "?\tb\n?\ta:2\n\n"]),
    "spans": Case(
        "spans",
        '{"text": "to Rome", "label": [[3, 7, "C"]]}\n',
        ['{"text": "to Oslo"}\n', '{"text": "to Rome", "label": [[3, 7, "C"]]}\n', '{"data": {"text": "Rome"}}\n'],
    ),
}
ROWS = ("csv", "parquet", "xlsx", "fasttext", "jsonl", "libsvm", "text", "events", "folders")


def write(name, content):
    if isinstance(content, dict):
        shutil.rmtree(name, ignore_errors=True)
    for path, text in content.items() if isinstance(content, dict) else [("", content)]:
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_text(text, "utf-8")


def test_every_format_has_a_case():
    assert {case.format for case in CASES.values()} == set(FORMAT_OPTIONS)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        (name, model)
        for name, case in CASES.items()
        for model in (CLASSIFIERS if case.format in ROWS else TAGGERS)
        if (name, model) != ("crfsuite", "hmm")  # An HMM takes words, not attributes.
    ],
)
def test_a_record_is_predicted_alike_alone_and_among_others(run, name, model):
    case = CASES[name]
    write("train", case.training)
    convert_table("train", case.format)
    run(f"train train -o model --format {case.format} --model {model} {case.options}")
    lines_of_text = case.format in ("segmented", "slashed", "slashed-characters")
    detail = "--to prodigy" if case.format == "spans" else "" if lines_of_text else "-p"
    path = "new.jsonl" if case.format == "spans" else "new"

    def answers(records):
        if case.format == "folders":
            write(path, {str(number): record for number, record in enumerate(records)})
            return [line.partition(",")[2] for line in run(f"predict model {path} -p").out.splitlines()[1:]]
        write(path, case.header + "".join(records))
        convert_table(path, case.format)
        return run(f"predict model {path} {detail}").out.splitlines()[bool(case.header) :]

    alone, draws = {record: answers([record]) for record in case.records}, random.Random(0)
    assert all(alone.values())
    for batch in (case.records, case.records[::-1], draws.choices(case.records, k=8)):
        assert answers(batch) == [line for record in batch for line in alone[record]]


def chances(run, text, options=""):
    return run(f"predict model -p {options}", text).out.splitlines()[-1].replace(";", "\t").split("\t")[-1]


def test_a_price_is_read_as_in_training_or_refused(run):
    write("a.csv", CASES["prices"].training)
    assert "a decimal comma in price" in run("train a.csv -o model --bins 0").err
    grouped, bare, small = (chances(run, f"price;code\n{price};new\n") for price in ("850.000", "850000", "850"))
    assert grouped == bare != small == chances(run, "price;code\n850.000;new\n", "--decimal .")
    run("predict model", "price;code\n850.5;new\n", fails="line 2: '850.5' in column 'price'")
    run("predict model", "price,code\n850.000,new\n", fails="--decimal")


def test_a_model_with_no_saved_number_format_refuses_a_doubtful_number(run):
    frame = pd.DataFrame({"price": [1.0, 9e5], "code": ["1,2", "x"]})
    ll.MaxEntClassifier(ll.Table()).fit(frame, ["lo", "hi"]).save("model")
    run("predict model", "price;code\n1.250.000;x\n850.000;x\n", fails="line 3: '850.000'")
    assert chances(run, "price;code\n1;1,2\n") != chances(run, "price;code\n1;new\n")
    assert chances(run, "price;code\n950.000;x\n", "--thousands .") == chances(run, "price;code\n950000;x\n")


def test_a_first_word_is_dropped_only_if_it_is_a_label(run):
    run("train - -o model --format text", CASES["text"].training)
    assert chances(run, "refund\tplease") == chances(run, "refund please") != chances(run, "please")
    assert chances(run, "refund\tplease", "--gold") == chances(run, "lo\tplease") == chances(run, "please")


def test_a_name_that_is_both_a_label_and_a_feature_is_not_guessed_at(run):
    run("train - -o model --format events", "rain rain cold\nsun warm\n")
    run("predict model", "rain warm\n", fails="both a label and a feature")
    assert chances(run, "rain warm", "--gold") == chances(run, "warm") != chances(run, "rain warm", "--no-gold")
