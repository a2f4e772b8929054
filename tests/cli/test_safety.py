"""Inputs are never written over, and users' text cannot steer a terminal."""

import sys
from pathlib import Path

import pytest

from loglinear.cli import main

HOSTILE = "\x1b]0;title\x07\x9b2J"


@pytest.mark.parametrize(
    "line",
    [
        "evaluate model a.txt --lexicon c=lex.txt --report lex.txt",
        "evaluate model a.txt --lexicon c=lex.txt --report link",
        "evaluate model a.txt --report model",
        "evaluate model docs --report docs/A/1",
        "train docs -o docs/A/1",
        "train a.txt -o lex.txt --lexicon c=lex.txt",
        "train a.txt -o lex.txt --embeddings lex.txt",
        "train a.txt -o out --template lex.txt --checkpoint lex.txt",
        "train a.txt -o out --warm-start model --checkpoint model",
        "train a.txt -o out --checkpoint out",
        "train old.unfinished -o old",
        "compare a.txt --test lex.txt --plot lex.txt",
        "convert model model",
    ],
)
def test_no_output_replaces_an_input(run, line):
    Path("docs/A").mkdir(parents=True)
    files = [Path(name) for name in ("model", "a.txt", "lex.txt", "docs/A/1", "old.unfinished")]
    for path in files:
        path.write_text("kept")
    Path("link").symlink_to("lex.txt")
    run(line, fails="also an input")
    assert {path.read_text() for path in files} == {"kept"}


@pytest.mark.parametrize(("stream", "mode", "line"), [("stdin", "r", "train - -o a"), ("stdout", "a", "predict m a")])
def test_a_redirected_stream_counts_as_its_file(capsys, stream, mode, line):
    Path("a").write_text("a X\n")
    with Path("a").open(mode) as file, pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sys, stream, file)
        main(line.split())
    assert "is also" in capsys.readouterr().err and Path("a").read_text() == "a X\n"


@pytest.mark.parametrize(
    "line",
    [
        "predict model a.txt",
        "predict model a.txt --explain",
        "predict model a.txt --spans",
        "evaluate model a.txt",
        "evaluate model a.txt --json",
        "inspect model",
        "inspect model --weights",
        "inspect model --template",
    ],
)
def test_escape_codes_are_spelt_out_on_a_terminal(run, monkeypatch, line):
    Path("a.txt").write_text(f"{HOSTILE} B-{HOSTILE}\nb O\n", "utf-8")
    Path("template").write_text(f"U{HOSTILE}:%x[0,0]\n", "utf-8")
    run("train a.txt -o model --template template")
    assert run("predict model a.txt").out.startswith(f"{HOSTILE} B-{HOSTILE} B-{HOSTILE}\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = run(line).out.replace("\x1b[1m", "").replace("\x1b[0m", "")
    assert "\\x9b2J" in shown and shown.replace("\n", "").isprintable()


def test_a_usage_error_spells_out_escape_codes_too(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = run(f"inspect model '{HOSTILE}'", status=2).err
    assert "title" in shown and shown.replace("\n", "").isprintable()
