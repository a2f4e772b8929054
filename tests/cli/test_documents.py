import io
import json
import random
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import loglinear as ll
from loglinear.formats.datasets import read_dataset
from loglinear.formats.reading import Reading
from loglinear.tasks.model_inputs import reads_documents
from loglinear.tasks.predicting import predict_on_files


def news(count, seed):
    """Documents in which only the first sentence shows what a name is."""
    draw, text = random.Random(seed), ""
    for _ in range(count):
        name = "".join(draw.choices("bcdfgaeiou", k=6)).title()
        sign, kind = draw.choice([("mr", "PER"), ("in", "LOC")])
        text += f"-DOCSTART- -X- O\n\n{sign} O\n{name} B-{kind}\n\n" + f"see O\n{name} B-{kind}\n\n" * 2
    return text


@pytest.fixture
def trained(run):
    Path("train.txt").write_text(news(80, 0))
    Path("test.txt").write_text(news(20, 1))
    run("train train.txt -o m")
    read = list(ll.read_sentences("test.txt"))
    return ll.load("m"), [each.tokens for each in read], [each.document for each in read]


@pytest.mark.parametrize(
    "mark", ["-DOCSTART- -X- O O\n\n", "-DOCSTART- -DOCSTART- O\n", "-DOCSTART-\n\n", "-docstart-\tO\n"]
)
def test_a_mark_opens_a_document_and_is_no_sentence(mark):
    Path("a").write_text(f"a X\n\n{mark}b X\n\nc X\n{mark}d X\n\n{mark}")
    read, height = list(ll.read_sentences("a")), mark.count("\n")
    assert [each.tokens for each in read] == [["a"], ["b"], ["c"], ["d"]]
    assert [each.line for each in read] == [1, 3 + height, 5 + height, 6 + 2 * height]
    assert [each.document for each in read] == [None, "a, line 3", "a, line 3", f"a, line {6 + height}"]


def test_newdoc_opens_a_document_whose_id_differs_between_files():
    word = "1\tGo\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
    for name in "ab":
        Path(name).write_text(f"# newdoc id = 1\n{word}# text = newdoc\n{word}# newdoc\n{word}")
    Path("c").write_text(word)
    documents = read_dataset(["a", "b", "c"], Reading("conllu")).documents
    assert [documents.index(each) for each in documents] == [0, 0, 2, 3, 3, 5, 6] and documents[-1] is None
    assert read_dataset(["c"], Reading("conllu")).documents is None


def test_folds_keep_documents_whole_unless_they_are_too_few():
    Path("a").write_text(news(10, 0))
    data = read_dataset(["a"], Reading("columns"))
    for kept, held in [*data.folds(5), data.holdout(0.2)]:
        assert len(held) == 6 and set(kept.documents).isdisjoint(held.documents)
    assert [len(held) for _, held in data.folds(15)] == [2] * 15


def test_which_models_learn_from_documents(run, trained):
    Path("template").write_text("U:%x[0,0]\nB\n")
    for options, expected in {
        "": True,
        "--model memm --dev test.txt": True,
        "--warm-start m": True,
        "--no-documents": False,
        "--template template": False,
        "--template template --documents": True,
        "--model hmm": False,
    }.items():
        run(f"train train.txt -o other {options}")
        assert reads_documents(ll.load("other").model_) == expected, options
    run("train train.txt -o other --model hmm --documents", fails="--documents does not apply")
    run("train - -o other --documents", "a X\n", fails="--documents needs data that marks them")


def test_scores_come_from_whole_documents(run, trained):
    scores = json.loads(run("evaluate m test.txt --json --report page.html").out)
    (crf, X, documents), gold = trained, [each.labels for each in ll.read_sentences("test.txt")]
    f1 = ll.score_tags(gold, crf.predict(X, documents=documents)).f1
    assert (scores["f1"], scores["sequences"]) == (f1, 60) and f1 > ll.score_tags(gold, crf.predict(X)).f1
    held_out = (run(f"train train.txt -o other --cv 2 {own}").out for own in ("", "--no-documents"))
    with_documents, without = (float(out.splitlines()[-2].split()[1]) for out in held_out)
    assert with_documents > without + 0.05
    row = run("compare train.txt --test test.txt --models crf,hmm").out.splitlines()[1]
    assert float(row.split()[-1]) == pytest.approx(f1, abs=1e-4)


def test_every_mode_of_predict_sees_documents(run, trained):
    crf, X, documents = trained
    assert crf.predict(X) != crf.predict(X, documents=documents)
    lines, labels = Path("test.txt").read_text().splitlines(), chain(*crf.predict(X, documents=documents))
    expected = [line and f"{line} {'O' if 'DOCSTART' in line else next(labels)}" for line in lines]
    assert run("predict m test.txt").out.splitlines() == expected

    def numbers(options, start, column=-1):
        rows = run(f"predict m test.txt {options}").out.splitlines()
        return pytest.approx([float(row.split()[column]) for row in rows if row.startswith(start)], rel=1e-4, abs=1e-6)

    assert numbers("--entropy", "#") == crf.entropy(X, documents=documents).tolist()
    assert numbers("--nbest 1", "#") == [paths[0][1] for paths in crf.predict_nbest(X, 1, documents=documents)]
    assert numbers("-p", ("mr", "in", "see")) == [own[0].max() for own in crf.predict_proba(X, documents=documents)]
    spans = [json.loads(line)["spans"] for line in run("predict m test.txt --spans").out.splitlines()]
    assert spans == [[span._asdict() for span in own] for own in crf.predict_spans(X, documents=documents)]
    drawn = [line.split()[-1] for line in run("predict m test.txt --sample 1").out.splitlines() if "B-" in line]
    assert drawn == [paths[0][1] for paths in crf.sample(X, 1, np.random.default_rng(0), documents=documents)]
    assert "elsewhere" in run("predict m test.txt --explain").out


@pytest.mark.parametrize("options, answered", [("", [1, 1, 1, 4, 4]), ("--no-documents", [1, 3, 4, 5, 6])])
def test_a_pipe_waits_only_for_a_model_that_reads_documents(run, trained, monkeypatch, options, answered):
    run(f"train train.txt -o m {options}")
    pieces, out, seen = ["a\n\n", "-DOCSTART-\n\nb\n\n", "c\n\n", "-DOCSTART-\n\n", "d\n\n", ""], io.StringIO(), []

    class Pipe:
        def read1(self, _):
            seen.append(out.getvalue().count("\n\n"))
            return pieces.pop(0).encode()

    monkeypatch.setattr("sys.stdin", type("Input", (), {"buffer": Pipe()}))
    predict_on_files("m", ["-"], out)
    assert seen[1:] == answered and out.getvalue().count("\n\n") == 6
