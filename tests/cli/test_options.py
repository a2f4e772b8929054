"""No option is accepted and then ignored: it changes the result, or it is refused."""

import json
import re
import shlex
from pathlib import Path

import pytest
import typer
from table_samples import convert_table

import loglinear as ll
from loglinear.cli import app, main
from loglinear.formats.format_options import FORMAT_OPTIONS, READING_OPTIONS

COMMANDS = typer.main.get_command(app)
ROWS = [("x", 1, "red hat", "A"), ("z", 2, "blue cap", "B"), ("x", 3, "blue hat", "B"), ("z", 1, "red cap", "A")] * 2
DATA = {
    "columns": "a p B-X\nb q I-X\nc q O\n\nb q O\na p B-X\n\nc p O\n\nc p B-X\n\n" * 2,
    "conllu": "1\ta\tl\tX\tx\t_\t0\t_\t_\t_\n2\tb\tm\tY\ty\t_\t1\t_\t_\t_\n\n" * 4
    + "1\ta\tm\tY\tz\t_\t0\t_\t_\t_\n2\tb\tm\tY\tx\t_\t1\t_\t_\t_\n\n" * 2,
    "token-lists": '{"tokens": ["a", "b", "c"], "tags": [0, 1, 2], "k": ["p", "q", "q"]}\n' * 3
    + '{"tokens": ["b", "a"], "tags": [2, 0], "k": ["q", "p"]}\n{"tokens": ["c"], "tags": [0], "k": ["p"]}\n' * 2
    + '{"tokens": ["c"], "tags": [2], "k": ["p"]}\n',
    "token-rows": "sent,word,k,tag\n" + "1,a,p,0\n1,b,q,1\n1,c,q,2\n2,b,q,2\n2,a,p,0\n3,c,p,2\n4,c,p,0\n" * 2,
    "parallel": {"seq.in": "a b c\nb a\nc\nc\n" * 2, "seq.out": "B-X I-X O\nO B-X\nO\nB-X\n" * 2},
    "segmented": "我 爱 北京\n北京 很 大\n" * 2,
    "slashed": "a/X b/Y\nb/Y a/Y\na/Y b/Y\n" * 2,
    "slashed-characters": "我/r 北京/n\n北京/n 大/a\n" * 2,
    "crfsuite": "X\ta\nY\tb\n\nY\ta\tb\n\nZ\ta\nY\tb\n\nX\ta:3\tc\n\n" * 9,
    "spans": '{"text": "to Rome", "body": "in a bc", "label": [[3, 7, "C"]]}\n' * 4,
    "csv": "k,n,t,label\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS),
    "jsonl": "".join(json.dumps(dict(zip(("k", "n", "t", "label"), row, strict=True))) + "\n" for row in ROWS),
    "libsvm": "1 1:1\n2 2:1\n2 1:1 2:2\n" * 2,
    "text": "A\tred hat\nB\tblue cap\nB\tblue hat\n" * 2,
    "fasttext": "__label__A red hat\n__label__B blue cap\n__label__B blue hat\n" * 2,
    "folders": {"A/1": "red hat", "A/2": "red cap", "B/1": "blue cap", "B/2": "blue hat"},
    "events": "A red\nB blue\nB blue red:2\n" * 2,
}
DATA["parquet"] = DATA["xlsx"] = DATA["csv"]
# A value for each option that is not its default. Some formats need their own.
VALUES = {
    "--encoding": "utf-16",
    "--label": {"conllu": "XPOS", "columns": "0", "": "k"},
    "--columns": "LEMMA",
    "--label-names": "B-X,I-X,O",
    "--text": {"spans": "body", "": "t"},
    "--weight": "n",
    "--ignore": "k",
    "--decimal": "x",
    "--thousands": "x",
    "--template": {"": "template"},
    "--features": {"segmented": "words", "slashed-characters": "words", "": "characters"},
    "--lexicon": "c=words",
    "--embeddings": "vectors",
    "--pretrained": "vectors",
    "--encoder": "./missing",
    "--unlabelled": "words",
    "--threshold": "1",
    "--dictionary": "words",
    "--tokenizer": ".",
    "--cross": "k,t",
    "--categorical": "n",
    "--numeric": "n",
    "--values": "binary",
    "--scheme": {"segmented": "iob2", "slashed-characters": "iob2", "": "iobes"},
    "--forbid": "'no such'",
    "--class-weight": "balanced=2",
    "--solver": "perceptron",
    "--solvers": "perceptron",
    "--model": "memm",
    "--models": "memm",
    "--line-search": "golden",
    "--prior": "exponential",
    "--decode": "other",
    "--to": "prodigy",
    "--positive": "other",
    "--holdout": "0.5",
    "--bins": "0",
    "--min-count": "12",
    "--max-iter": "1",
    "--tol": "0.9",
    "--top": "0",
    "--dev": "missing",
    "--test": "missing",
    "--predictions": "missing",
    "--warm-start": "missing",
}
# These say where or how quickly the work is done, or seed whatever is random. Other tests cover them.
OF_THE_RUN = {"--help", "--output", "--format", "--jobs", "--quiet", "--seed", "--spill", "--checkpoint", "--scheduler"}
OF_THE_RUN |= {"--force", "--report", "--mistakes", "--plot"}
# These are obeyed, but the data above cannot show it, in the formats named or, if none is, in any.
SO_ALREADY = {
    "train": {
        "--partial": "",
        "--all-transitions": "",
        "--seen-states": "",
        "--all-states": "",
        "--threshold": "columns parallel spans",
        "--split-sentences": "spans",
        "--cross-paragraphs": "spans",
    },
    "predict": {
        "--uncertain-first": "",
        "--gold": "",
        "--counts": "events",
        "--columns": "conllu",
        "--spans": "spans",
        "--label": "token-lists token-rows conllu csv parquet xlsx jsonl",
    },
}


def options_of(command):
    parameters = COMMANDS.commands[command].params
    return {each.opts[0]: each for each in parameters if each.opts[0].startswith("--")}


@pytest.fixture
def outcome(capsys, monkeypatch):
    """What a command prints and the weights that it saves, or None if it refuses."""
    monkeypatch.setattr(typer.main, "get_command", lambda _: COMMANDS)  # Building them is most of a short run.

    def outcome(line):
        Path("out").unlink(missing_ok=True)
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert stop.value.code in (0, None, 1), err
        if stop.value.code:
            return None
        if line.startswith("compare"):  # The second column is the time.
            return [re.sub(r"\s[\d.e-]+\s", " ", row, count=1).split() for row in out.splitlines()]
        if not Path("out").exists():
            return out
        saved = ll.load("out")
        return out, list(getattr(saved, "tagger_", saved).weights().rows())

    return outcome


@pytest.fixture
def files(run, format):
    content = DATA[format]
    for name, text in content.items() if isinstance(content, dict) else [("", content)]:
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(text, "utf-8")
    convert_table("data", format)
    for name, text in {"template": "U:%x[0,0]\n", "words": "a\nRome\n北\n", "vectors": "a 1 2\nRome 2 1\n"}.items():
        Path(name).write_text(text, "utf-8")
    run(f"train data --format {format} -o model")


LINES = {
    "train": "train data --format {} -o out --jobs 1 --max-iter 20",
    "predict": "predict model data",
    "evaluate": "evaluate model data",
    "compare": "compare data --format {} --jobs 1 --max-iter 20",
    "inspect": "inspect model",
}


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("format", FORMAT_OPTIONS)
def test_an_option_changes_the_result_or_is_refused(outcome, format):
    ignored = []
    for command, line in LINES.items():
        line = line.format(format)
        plain = outcome(line)
        assert plain
        for flag, option in options_of(command).items():
            # Beside a file that is not text, the encoding is still that of any word list.
            if flag in OF_THE_RUN or (flag == "--encoding" and format in ("parquet", "xlsx")):
                continue
            value = VALUES.get(flag, "2")
            value = value.get(format, value[""]) if isinstance(value, dict) else value
            spellings = [flag, *option.secondary_opts] if option.is_flag else [f"{flag} {value}"]
            results = [outcome(f"{line} {spelling}") for spelling in spellings]
            if command != "inspect" and flag[2:] in set(READING_OPTIONS) - set(FORMAT_OPTIONS[format]):
                assert results == [None] * len(results), (command, flag)
            formats = SO_ALREADY.get(command, {}).get(flag)
            if results == [plain] * len(results) and formats != "" and format not in (formats or "").split():
                ignored.append(f"{command} {flag}")
    assert not ignored


def test_the_manual_has_the_table_of_options():
    manual = Path(__file__).parents[2].joinpath("docs", "command-line.md").read_text("utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| ((?:`--[a-z-]+` )+)\|$", manual, re.MULTILINE)
    listed = {
        format: tuple(re.findall(r"[a-z_]+", options.replace("--", "").replace("-", "_"))) for format, options in rows
    }
    assert listed == {format: options for format, options in FORMAT_OPTIONS.items() if options}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate test.txt --scheme iob2", "--scheme needs a model"),
        ("evaluate test.txt --lexicon c=test.txt", "--lexicon needs a model"),
        ("train train.txt -o out --warm-start model --model memm", "cannot go on from a CRF"),
        ("train train.txt -o out --solver perceptron --c2 1", "does not apply to the perceptron"),
        ("compare train.txt --models hmm --c2 1", "--c2 does not apply to hmm"),
        ("inspect model --weights --top 1", "--top does not apply to --weights"),
        ("predict model test.txt --seed 1", "only with --sample"),
    ],
)
def test_an_option_that_another_makes_void_is_refused(run, columns, line, message):
    run("train train.txt -o model --tol 0.5")
    run(line, fails=message)
