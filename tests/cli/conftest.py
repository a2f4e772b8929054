import io
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from reference import toy_words

from loglinear.cli import main

SUMMARY = "Read ", "  Label: ", "  Input: ", "  First: ", "  Count: "


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a command in this process. It must end with `status`, or with `fails` end in one line with that text."""

    def run(line, stdin="", fails=None, status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        err = "".join(each for each in err.splitlines(True) if not each.startswith("Compiling"))
        if fails is None:
            assert (stop.value.code or 0) == status, err
        else:
            err = "".join(each for each in err.splitlines(True) if not each.startswith(SUMMARY))
            assert stop.value.code == 1 and err.count("\n") == 1 and fails in err, err
        return Result(stop.value.code, out, err)

    return run


@pytest.fixture
def columns():
    """Write train.txt and test.txt: a word, its last character and a span label."""
    for name, seed in (("train.txt", 0), ("test.txt", 1)):
        sentences = zip(*toy_words(80, seed, ["O", "B-X", "I-X"]), strict=True)
        lines = ("".join(f"{w} {w[-1]} {label}\n" for w, label in zip(*each, strict=True)) for each in sentences)
        Path(name).write_text("\n".join(lines))
