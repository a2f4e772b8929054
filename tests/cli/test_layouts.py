import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loglinear.formats.reading import Reading
from loglinear.formats.unlabelled_text import UnlabelledFiles
from loglinear.interop.opening import open_model

SENTENCES = [[("to", "O"), ("Rome", "B-LOC")], [("Oslo", "B-LOC"), ("won", "O"), ("it", "O")]] * 5


def lines(token, above="", below="\n"):
    """The sentences, with each token spelt by a format string of the sentence's number s, its own n, w and t."""
    return "".join(
        above.format(s=s)
        + "".join(
            token.format(s=s, n=n, w=w, t=t, first=f"Sentence: {s}" * (n == 1)) for n, (w, t) in enumerate(each, 1)
        )
        + below
        for s, each in enumerate(SENTENCES)
    )


def records(tag=str):
    return [
        {"id": s, "tokens": [w for w, _ in each], "ner_tags": [tag(t) for _, t in each], "meta": {"a": [s]}}
        for s, each in enumerate(SENTENCES)
    ]


def json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


LAYOUTS = {
    "numbered.txt": (lines("{n}\t{w}\t{t}\n"), ""),
    "exponents.txt": (lines("{n}E+00\t{w}\t{t}\n"), ""),
    "quoted.tsv": (lines('"{w}"\t"{t}"\n'), ""),
    "quoted.txt": ('"n" "word" "tag"\n' + lines('{n} "{w}" "{t}"\n'), ""),
    "ignored.txt": (lines("{n} {w} {t}\n"), "--ignore 0"),
    "chosen.txt": (lines("{s} {t} {w} x\n"), "--columns 2 --label 1"),
    "label-first.txt": (lines("{t}\t{w}\n"), ""),
    "comments.txt": (lines("{w}\t{t}\n", "# id = {s}\n"), ""),
    "studio.conll": ("-DOCSTART- -X- O\n" + lines("{w} -X- _ {t}\n"), "--columns 0"),
    "headed.tsv": ("word\ttag\n" + lines("{w}\t{t}\n"), "--label tag"),
    "reordered.tsv": ("tag\tword\tnote\n" + lines("{t}\t{w}\t{s}\n"), ""),
    "headed.txt": ("a b\n" + lines("{t} {w}\n"), "--header --label a"),
    "header.tsv": ("sent\tword\ttag\n" + lines("{s}\t{w}\t{t}\n", below=""), ""),
    "tokens.csv": ("Sentence #,Word,POS,Tag\n" + lines("{first},{w},X,{t}\n", below=""), ""),
    "named.csv": ("a;b;c\n" + lines("{s};{w};{t}\n", below=""), "--sentence a"),
    "bare.csv": (lines("{s},{n},{w},{t}\n", below=""), "--sentence 0 --no-header"),
    "gaps.csv": ("token,label\n" + lines("{w},{t}\n"), ""),
    "hf.jsonl": (json_lines(records()), ""),
    "integers.jsonl": (json_lines(records(["O", "B-LOC"].index)), "--label-names O,B-LOC"),
    "misc.conllu": (lines("{n}\t{w}\t_\tX\t_\t_\t0\troot\t_\tA=b|name={t}\n", "# sent_id = {s}\n"), "--label name"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_model_that_plain_columns_give(run, name):
    content, options = LAYOUTS[name]
    Path(name).write_text(content)
    Path("plain.txt").write_text("-DOCSTART- O\n" * ("DOCSTART" in content) + lines("{w} {t}\n"))
    run("train plain.txt -o plain")
    shown = run(f"train {name} -o m {options}").err
    assert "First: to/O Rome/B-LOC\n  Count: 10 sentences, 25 tokens\n" in shown
    assert run("inspect m --weights").out == run("inspect plain --weights").out
    assert json.loads(run(f"evaluate m {name} --json").out)["f1"] == 1
    assert run("predict m --format columns", "to\nRome\n").out == "to\tO\nRome\tB-LOC\n\n"

    found = [json.loads(line)["spans"] for line in run(f"predict m {name} --spans").out.splitlines()]
    assert [[span["start"] for span in spans] for spans in found] == [[1], [0]] * 5
    plain, by_doubt = (run(f"predict m {name} {option}").out for option in ("", "--uncertain-first"))
    assert sorted(by_doubt.split("\n")) == sorted(line for line in plain.split("\n") if "DOCSTART" not in line)
    if not name.endswith(".conllu"):
        given, written = (list(filter(None, text.split("\n"))) for text in (content, plain))
        assert all(after.startswith(before.removesuffix("}")) for before, after in zip(given, written, strict=True))


def test_a_numbered_model_takes_files_with_or_without_numbers_and_labels(run):
    Path("a.txt").write_text(LAYOUTS["numbered.txt"][0])
    assert "Input: column 1\n" in run("train a.txt -o m").err
    for given in ("1\tto\tO\n2\tRome\tO\n", "1\tto\n2\tRome\n", "to\tO\nRome\tO\n", "1 to\n2 Rome\n"):
        assert [line.split()[-1] for line in run("predict m", given).out.strip().split("\n")] == ["O", "B-LOC"]
    run("predict m", "1 to a b\n", fails="line 1: found 4 columns, but the training file has 3")


def test_quotes_are_never_learnt_as_part_of_a_label(run):
    content = LAYOUTS["quoted.tsv"][0]
    run("train - -o m", content, fails='the labels, such as "O", would keep their quotes')
    Path("a.tsv").write_text(content)
    assert "with cells in quotes" in run("train a.tsv -o m").err
    assert run("predict m", '"to"\n"Rome"\n').out == '"to"\tO\n"Rome"\tB-LOC\n\n'


@pytest.mark.parametrize("names", [["tokens", "ner_tags"], ["a", "b"]])
def test_lists_in_the_cells_of_csv_train_a_tagger(run, names):
    rows = [[each["id"], each["tokens"], each["ner_tags"]] for each in records()]
    with Path("a.csv").open("w") as stream:
        csv.writer(stream).writerows([["id", *names], *rows])
    assert "First: to/O Rome/B-LOC\n  Count: 10 sentences" in run("train a.csv -o m").err
    found = list(map(json.loads, run("predict m a.csv").out.splitlines()))
    assert [(each["id"], each["prediction"]) for each in found] == [(str(id), tags) for id, _, tags in rows]
    assert json.loads(run("evaluate m a.csv --json").out)["f1"] == 1


def test_lists_beside_a_column_of_classes_are_inputs(run):
    Path("a.csv").write_text("tokens,pos,label\n" + "['a' 'b'],['X' 'Y'],yes\n['c' 'd'],['X' 'X'],no\n" * 3)
    assert "rows of a table to classify" in run("train a.csv -o m").err


def test_a_model_that_saw_no_quotes_refuses_quoted_cells_and_names_the_option_for_prose(run):
    Path("a.txt").write_text(lines("{w} {t}\n"))
    Path("a.csv").write_text("id,body\n7,to Rome\n")
    run("train a.txt -o m")
    run(
        "predict m",
        '"to"\n"Rome"\n',
        fails="line 1: the model takes a token a line, but this looks like cells in quotes",
    )
    run("predict m a.csv --text body", fails="add --raw")
    assert json.loads(run("predict m a.csv --text body --raw").out)["label"] == [[3, 7, "LOC"]]


@pytest.mark.parametrize("header", ["sent,word,tag", "group,x,label"])
def test_labels_that_look_like_formulas_are_escaped_and_still_scored(run, header):
    Path("a.csv").write_text(header + "\n" + "".join(f"{s},(,-LRB-\n{s},a,@DT\n" for s in range(5)))
    run("train a.csv -o m")
    Path("out.csv").write_text(written := run("predict m a.csv").out)
    for table in (written, run("inspect m --weights").out):
        cells = {cell for row in csv.reader(io.StringIO(table)) for cell in row}
        assert cells.isdisjoint(["-LRB-", "@DT"]) and not cells.isdisjoint(["'-LRB-", "'@DT"])
    assert json.loads(run("evaluate a.csv --predictions out.csv --json").out)["accuracy"] == 1


def test_a_tsv_with_no_header_may_start_with_a_quoted_tab_and_its_only_positive_label(run):
    Path("a.tsv").write_text('"a\tb"\tx\tpos\nc\ty\tneg\nd\ty\tneg\n')
    assert "Count: 3 examples, 2 labels" in run("train a.tsv --format csv --no-header -o m").err


def test_a_template_keeps_the_columns_where_they_are(run):
    Path("a.txt").write_text(LAYOUTS["numbered.txt"][0])
    Path("template").write_text("U0:%x[0,1]\n")
    assert "Input: columns 0, 1\n" in run("train a.txt -o m --template template").err
    assert "U0:Rome" in run("inspect m --weights").out


def test_an_ignore_that_an_earlier_release_saved_but_did_not_obey_is_not_obeyed(run):
    Path("a.txt").write_text(lines("{w} x {t}\n"))
    run("train a.txt -o m")
    model, expected = open_model("m"), run("predict m a.txt -p").out
    reading = {name: model.record.reading[name] for name in ("format", "label", "width", "suffix")} | {"ignore": ["0"]}
    replace(model, record=replace(model.record, reading=reading)).save("old")
    assert run("predict old a.txt -p").out == expected


def test_records_come_back_whole_with_whatever_is_asked_for(run):
    Path("a.jsonl").write_text(LAYOUTS["hf.jsonl"][0])
    Path("a.csv").write_text(LAYOUTS["tokens.csv"][0])
    run("train a.jsonl -o m")
    for options, added in {"-p --entropy": ["probabilities", "entropy"], "--nbest 1": ["rank", "probability"]}.items():
        found = map(json.loads, run(f"predict m a.jsonl {options}").out.splitlines())
        for before, after in zip(records(), found, strict=True):
            assert after == before | {"prediction": before["ner_tags"]} | {name: after[name] for name in added}
        header, *rows = csv.reader(io.StringIO(run(f"predict m a.csv {options}").out))
        assert header[4:] == ["prediction", *(name.replace("ies", "y") for name in added)]
        assert all(len(row) == 7 and row[3] == row[4] for row in rows) and len(rows) == 25
    ranked = map(json.loads, run("predict m a.jsonl --spans --uncertain-first").out.splitlines())
    assert sorted(each["meta"]["a"] for each in ranked) == [[s] for s in range(10)]
    empty = run("predict m", '{"id": 7, "tokens": []}\n').out
    assert json.loads(empty) == {"id": 7, "tokens": [], "prediction": []}
    for name in ("a.jsonl", "a.csv"):
        Path(f"out-{name}").write_text(run(f"predict m {name}").out)
        assert json.loads(run(f"evaluate {name} --predictions out-{name} --json").out)["f1"] == 1


def test_the_names_in_parquet_are_kept_and_unknown_labels_are_not_scored(run):
    rows = records(["O", "B-LOC"].index)
    rows[0]["ner_tags"][0] = -100
    features = {"ner_tags": {"feature": {"names": ["O", "B-LOC"], "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), "a.parquet")
    Path("a.jsonl").write_text(json_lines(rows))
    assert "First: to/? Rome/B-LOC" in run("train a.parquet -o m --holdout 0.5").err
    scores = json.loads(run("evaluate m a.jsonl --json --report a.html").out)
    assert scores["accuracy"] == scores["f1"] == 1
    assert "--label-names" in run("train a.jsonl -o m").err


def test_unlabelled_records_give_their_tokens():
    Path("a.jsonl").write_text('{"id": 1, "tokens": ["to", "Rome"]}\n')
    Path("a.csv").write_text("sent,word\n1,to\n1,Rome\n")
    pq.write_table(pa.table({"tokens": [["to", "Rome"]]}), "a.parquet")
    assert list(UnlabelledFiles(["a.jsonl", "a.csv", "a.parquet"], Reading("columns"))) == [["to", "Rome"]] * 3


def test_parallel_files(run):
    Path("seq.in").write_text(lines("{w} "))
    Path("seq.out").write_text(lines("{t} "))
    assert "Count: 10 sentences" in run("train seq.in seq.out -o m").err
    assert json.loads(run("evaluate m . --json").out)["f1"] == 1
    assert run("predict m", "to Rome\n").out == "to\tO\nRome\tB-LOC\n\n"
    run("train seq.in -o seq.out", fails="also an input")


def rows(line, header=""):
    return header + "".join(line.format(n=n, odd=n % 2, age=20 + n) for n in range(40))


MISREAD = {
    "reviews.tsv": ("Review\tLiked\nGreat soup and kind staff.\t1\nCold chips and a wait.\t0\n", "--format csv"),
    "spaced.data": ("age job sold\n31 cook yes\n45 clerk no\n28 cook yes\n", "--format csv"),
    "unbroken.txt": ("a O\nb B-X\n" * 600, "--format columns"),
    "header.txt": ("name label\n" + lines("{w} {t}\n"), "--header"),
    "title.txt": ("My corpus\n\nword tag\n" + lines("{w} {t}\n"), "line 3) look like a header"),
    "tag-first.txt": (rows("N w{n}\nV v{n}\n\n"), "--label 0"),
    "scored.txt": (rows("a O 0.{n}1\n\n"), "measurements"),
    "json.txt": ('{"tokens": ["a"], "tags": ["O"]}\n', "token-lists"),
    "text-last.csv": ("type,text\nham,see you at six\nspam,win a prize now\nham,on my way home\n", "--label type"),
    "ids.csv": (rows("{odd},x,r{n}\n", "sold,job,id\n"), "--label sold"),
    "launches.csv": ("hot,launch\n" + "".join(f"{n % 2},{n}\n" for n in range(12)), "--label hot"),
    "prices.csv": (rows("{odd},{n}.5\n", "sold,price\n"), "measurements, not classes"),
    "ages.csv": (rows("{odd},{age}\n" * 3, "sold,age\n"), "measurements, not classes"),
    "tags.csv": ("id,form_,y\n" + lines("{s},{w},{t}\n", below=""), "--sentence"),
    "shuffled.csv": (rows("{odd},w,O\n", "sent,word,tag\n"), "--sentence"),
}


@pytest.mark.parametrize("name", MISREAD)
def test_an_implausible_reading_stops_training_and_names_the_option(run, name):
    content, remedy = MISREAD[name]
    Path(name).write_text(content)
    assert name in run(f"train {name} -o m", fails=remedy).err and not Path("m").exists()
    run(f"train {name} -o m --force --max-iter 1")


def test_what_only_a_pipe_or_an_option_can_misread(run):
    run("train - -o m", LAYOUTS["numbered.txt"][0], fails="--ignore 0")
    run("train - -o m --format csv --no-header", rows("{n},{odd}\n", "size,sold\n"), fails="use --header")
    run("train - -o m --format text", rows("{odd}\tsome words\n", "label\ttext\n"), fails="--format csv")


def test_a_table_is_described(run):
    Path("a.csv").write_text("age;job;sold\n31,5;cook;yes\n45;clerk;no\n28;cook;yes\n")
    assert run("train a.csv -o m").err.splitlines()[:5] == [
        "Read a.csv as csv: rows of a table to classify, ';' between cells, a decimal comma in age.",
        "  Label: sold (yes, no)",
        "  Input: age, job",
        "  First: yes <- age=31.5, job=cook",
        "  Count: 3 examples, 2 labels",
    ]
    assert run("train a.csv -o m -q").err == ""
