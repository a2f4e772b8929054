"""Pretrained knowledge, unlabelled text and teachers on the command line."""

import gzip
import json
import random
from pathlib import Path

import pytest

import loglinear as ll
from loglinear import progress
from loglinear.formats.reading import Reading
from loglinear.formats.unlabelled_text import UnlabelledFiles

NAMES = ["".join(random.Random(seed).choices("abcdefghijklmnop", k=6)) for seed in range(80)]
CITIES, FOODS = NAMES[:40], NAMES[40:]


def sentences(count, seed, frames=("to", "eat"), names=slice(None)):
    draw = random.Random(seed)
    kinds = [(frames[0], CITIES[names], "B-LOC"), (frames[1], FOODS[names], "B-FOOD")]
    return [
        [(frame, "O"), (draw.choice(words), label), ("now", "O")]
        for frame, words, label in draw.choices(kinds, k=count)
    ]


def write(name, data):
    Path(name).write_text("".join("".join(f"{word} {label}\n" for word, label in each) + "\n" for each in data))


def weights(path):
    return list(ll.load(path).weights().rows())


@pytest.fixture(autouse=True)
def files(run):
    """The test file has names that only the vectors and the unlabelled text show, in a frame that tells nothing."""
    write("train.txt", sentences(60, 0, ("see", "see"), slice(20)))
    write("test.txt", sentences(40, 1, ("see", "see"), slice(20, None)))
    write("more.txt", more := sentences(600, 2))
    Path("raw.txt").write_text("".join(" ".join(word for word, _ in each) + "\n" for each in more))
    Path("vectors.txt").write_text(
        "".join(f"{word} {int(word in CITIES)} {int(word in FOODS)}\n" for word in CITIES + FOODS)
    )
    records = (
        {"text": f"see {each[1][0]} now", "label": [[4, 4 + len(each[1][0]), each[1][1][2:]]]}
        for each in sentences(60, 0, names=slice(20))
    )
    Path("spans.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))


@pytest.mark.parametrize("model", ["crf", "memm"])
@pytest.mark.parametrize(
    "option", ["--pretrained vectors.txt", "--unlabelled raw.txt", "--unlabelled more.txt --teacher wise"]
)
def test_each_supplement_teaches_words_that_training_lacks(run, model, option):
    run("train more.txt -o wise")
    scores = []
    for own in ("", option):
        run(f"train train.txt -o m --model {model} {own}")
        scores.append(json.loads(run("evaluate m test.txt --json").out)["f1"])
    assert scores[0] < 0.85 and scores[1] > 0.95


@pytest.mark.parametrize(
    "option", ["--pretrained vectors.txt", "--unlabelled raw.txt", "--unlabelled raw.jsonl --teacher wise"]
)
def test_an_extractor_takes_each_supplement(run, option):
    Path("raw.jsonl").write_text(
        "".join(json.dumps({"text": line}) + "\n" for line in Path("raw.txt").read_text().splitlines())
    )
    run("train more.txt -o wise")
    run(f"train spans.jsonl -o m {option}")
    found = run("predict m", "".join(f"see {word} now\n" for word in CITIES[20:] + FOODS[20:])).out.splitlines()
    assert [json.loads(line)["label"][0][2] for line in found] == ["LOC"] * 20 + ["FOOD"] * 20


def test_every_form_of_unlabelled_text_gives_the_same_model(run):
    data = sentences(600, 2)
    write("wrong.txt", [[(word, "B-NONSENSE") for word, _ in each] for each in data])
    Path("bare.gz").write_bytes(gzip.compress("\n".join("".join(f"{w}\n" for w, _ in each) for each in data).encode()))
    write("a.txt", data[:100])
    Path("b.txt").write_text("".join(Path("raw.txt").read_text().splitlines(True)[100:]))
    run("train train.txt -o expected --unlabelled raw.txt")
    for given in ("more.txt", "wrong.txt", "bare.gz", "a.txt --unlabelled b.txt", "- --unlabelled-format columns"):
        run(f"train train.txt -o m --unlabelled {given}", Path("more.txt").read_text())
        assert weights("m") == weights("expected"), given


WORD = "1\tGo\t_\tVERB\t_\t_\t_\t_\t_\t_\n"


@pytest.mark.parametrize(
    ("format", "width", "text", "expected"),
    [
        ("columns", 1, "a b c\n\nd e\n", ["a b c", "d e"]),
        ("columns", 1, "12 Mill Road\n7 High Street\n", ["12 Mill Road", "7 High Street"]),
        ("columns", 1, "北京天气\n上海\n", ["北京天气", "上海"]),
        ("columns", 1, "a X\nb Y\n", [["a", "b"]]),
        ("columns", 1, "-DOCSTART-\n\na p q X\nb p q Y\n", [["a", "b"]]),
        ("columns", 2, "a p X\n\nb q Y\n", [[("a", "p")], [("b", "q")]]),
        ("columns", 2, "a p\n\nb q\n", [[("a", "p")], [("b", "q")]]),
        ("conllu", 1, f"# text = Go\n{WORD}", [["Go"]]),
        ("conllu", 1, "1 egg\nsome fine salt\n", ["1 egg", "some fine salt"]),
        ("slashed", 1, "a/X b/Y\n", [["a", "b"]]),
        ("slashed", 1, "add 1/2 cup\n", ["add 1/2 cup"]),
    ],
)
def test_the_first_lines_show_the_format_of_unlabelled_text(format, width, text, expected):
    Path("u").write_text(text, "utf-8")
    files = UnlabelledFiles(["u"], Reading(format, width=width))
    assert list(files) == list(files) == expected


def test_every_fold_gets_the_supplements(run):
    write("train.txt", [[("see", "O"), (w, "B-LOC" if w in CITIES else "B-FOOD")] for w in CITIES + FOODS])
    for option in ("--unlabelled raw.txt", "--pretrained vectors.txt"):
        assert float(run(f"train train.txt -o m --cv 2 {option}").out.splitlines()[-2].split()[1]) > 0.97


def test_inspect_shows_what_the_model_is_made_of(run):
    run("train train.txt -o m --unlabelled raw.txt --pretrained vectors.txt --threshold 0.3 --margin 2")
    out = run("inspect m").out
    facts = dict(line.split(None, 1) for line in out.split("\n\n")[0].splitlines()[1:])
    assert (facts["margin"], facts["threshold"]) == ("2", "0.3") and facts["labels"] == "3: B-FOOD B-LOC O"
    assert "S-LOC" in facts["states"] and facts["features"].count("dimensions") == 2
    model = ll.load("m").model_
    rows = [line.split() for line in out.split("Strongest transitions\n")[1].split("\n\n")[0].splitlines()]
    before, after = divmod(int(model.dense("pairs").argmax()), model.dense("pairs").shape[1])
    assert [model.states[before], model.states[after]] in [row[:2] for row in rows[1:3]]


def test_quiet_silences_progress(run, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr("logging.root.handlers", [])
    assert "Reading unlabelled" in run("train train.txt -o m --unlabelled raw.txt").err
    assert not run("train train.txt -o m --unlabelled raw.txt --quiet").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--unlabelled empty.txt", "empty.txt is empty"),
        ("--unlabelled raw.txt --unlabelled empty.txt --unlabelled-format lines", "empty.txt is empty"),
        ("--unlabelled missing.txt", "missing.txt: No such file"),
        ("--unlabelled damaged.txt", "damaged.txt, line 2402: found 3 columns"),
        ("--unlabelled -", "name its format with --unlabelled-format"),
        ("--unlabelled - --unlabelled-format lines --cv 2", "--cv reads --unlabelled more than once"),
        ("--unlabelled raw.txt --unlabelled-format csv", "--unlabelled-format must be 'lines'"),
        ("--unlabelled-format lines", "applies only with --unlabelled"),
        ("--unlabelled raw.txt --model hmm", "--unlabelled does not apply to --model hmm"),
        ("--unlabelled raw.txt -o raw.txt", "raw.txt is also an input"),
        ("--pretrained vectors.txt -o vectors.txt", "vectors.txt is also an input"),
        ("--pretrained missing.txt", "there is no file or folder missing.txt"),
        ("--pretrained vectors.txt --model hmm", "--pretrained does not apply to --model hmm"),
        ("--encoder name --model hmm", "--encoder does not apply to --model hmm"),
        ("--teacher name", "--teacher needs text to label; give that with --unlabelled"),
        ("--teacher missing.model --unlabelled raw.txt", "missing.model: No such file"),
        ("--teacher name --unlabelled raw.txt --tune", "--tune and --teacher cannot be used together"),
        ("--margin 2 --model memm", "--margin does not apply to MEMM"),
        ("--iobes --model hmm", "--iobes does not apply to HMM"),
    ],
)
def test_bad_input_gets_one_line(run, options, message):
    Path("empty.txt").write_text("\n \n")
    Path("damaged.txt").write_text(Path("more.txt").read_text() + "a O\nb c O\n")
    run(f"train train.txt -o m {options}", "a b c\n", fails=message)
    assert not Path("m").exists()


def test_an_error_of_the_teacher_names_the_unlabelled_line(run):
    Path("wide.txt").write_text("to p O\nRome q B-LOC\n")
    Path("narrow.txt").write_text("\n\nto Rome at once\n")
    run("train wide.txt -o wise")
    line = "train wide.txt -o m --teacher wise --unlabelled wide.txt --unlabelled narrow.txt"
    run(line, fails="narrow.txt, line 3 has 1 column")
