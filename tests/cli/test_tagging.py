import gzip
import json
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

import loglinear as ll

pytestmark = pytest.mark.usefixtures("columns")


def blocks(text):
    return [[line.split() for line in block.split("\n")] for block in text.strip().split("\n\n")]


@pytest.mark.parametrize(
    "options", ["", "--model memm --order 2 --tag-dictionary 5", "--model hmm", "--solver sgd --min-count 2"]
)
def test_train_predict_evaluate_and_inspect_agree(run, options):
    trained = run(f"train train.txt -o model {options}")
    assert not trained.out and "Saved model: 3 labels" in trained.err
    predicted = run("predict model test.txt").out
    given, rows = blocks(Path("test.txt").read_text()), blocks(predicted)
    assert [[row[:-1] for row in block] for block in rows] == given
    X = [[tuple(row[:2]) for row in block] for block in given]
    assert [[row[-1] for row in block] for block in rows] == ll.load("model").predict(X)
    Path("predicted.txt").write_text(predicted)
    scores, of_file = (json.loads(run(f"evaluate {each} --json").out) for each in ("model test.txt", "predicted.txt"))
    assert scores.pop("unknown_words")["rate"] == 0 and scores == of_file and 0.6 < scores["accuracy"] < 1
    assert f"{scores['f1']:.2%}" in run("evaluate model test.txt").out
    assert "Strongest features" in run("inspect model").out


def test_the_printed_template_trains_the_same_model(run):
    run("train train.txt -o ready --c2 0.5")
    Path("template").write_text(run("inspect ready --template").out)
    run("train train.txt -o copied --template template --c2 0.5")
    assert run("inspect ready --weights").out == run("inspect copied --weights").out
    assert "Ucolumn1:" in Path("template").read_text()


def test_files_as_people_save_them_train_the_same_model(run):
    text = Path("train.txt").read_text().replace("w1", "#").replace("w2", "\u3000").replace("w3", "é")
    Path("clean").write_text(text)
    Path("windows").write_bytes(b"\xef\xbb\xbf" + text.rstrip("\n").replace("\n", "\r\n").encode())
    Path("packed.gz").write_bytes(gzip.compress(text.replace(" ", "\t").encode("utf-16")))
    for i, source in enumerate(["clean", "windows", "packed.gz --encoding utf-16", "-"]):
        run(f"train {source} -o 模型{i}", stdin=text)
        assert Path(f"模型{i}").read_bytes() == Path("模型0").read_bytes()


def test_conllu_gives_the_form_alone(run):
    Path("a.conllu").write_text(
        "# text\n1-2\tab" + "\t_" * 8 + "\n1\ta\tl\tX\tx\t_\t0\t_\t_\t_\n2\tb\tm\tY\ty\t_\t1\t_\t_\t_\n\n"
    )
    run("train a.conllu -o model --label xpos")
    assert ll.load("model").predict([["a", "b"]]) == [["x", "y"]]
    blank = Path("a.conllu").read_text().replace("\tx\t", "\t_\t").replace("\ty\t", "\t_\t")
    assert run("predict model", blank).out == Path("a.conllu").read_text()
    Path("words.txt").write_text("a\nb\n")
    assert blocks(run("predict model words.txt").out) == [[["a", "x"], ["b", "y"]]]


def test_the_ways_of_predicting(run):
    run("train train.txt -o model")
    crf, text, X = ll.load("model"), "w2 2\nw5 5\n", [[("w2", "2"), ("w5", "5")]]
    assert float(blocks(run("predict model -p", text).out)[0][0][-1]) == pytest.approx(
        crf.predict_proba(X)[0][0].max(), abs=1e-6
    )
    ranked = [
        (float(block[0][2]), [row[-1] for row in block[1:]])
        for block in blocks(run("predict model --nbest 3", text).out)
    ]
    assert ranked == [(pytest.approx(p, rel=1e-5), path) for path, p in crf.predict_nbest(X, 3)[0]]
    assert json.loads(run("predict model --spans", text).out)["spans"] == [
        span._asdict() for span in crf.predict_spans(X)[0]
    ]
    assert f"{crf.entropy(X)[0]:.6g}" in run("predict model --entropy --decode posterior", text).out
    assert len(blocks(run("predict model --sample 4", text).out)) == 4
    assert f"add up to {crf.explain(X[0]).score:.6g}" in run("predict model --explain", text).out
    assert [row[-1] for row in blocks(run("predict model --pins", "w2 2 O\nw5 5 O|O\n").out)[0]] == ["O", "O"]
    assert blocks(run("predict model --forbid 'B-X I-X' --scheme iob2", text).out)[0][1][-1] != "I-X"
    assert run("predict model --uncertain-first", "w0 0\n\n" + 5 * text).out.startswith("w2")
    run("predict model --pins --scheme iob2", "w1 1 ?\n\nw2 2 O\nw5 5 I-X\n", fails="standard input, line 3, token 2")
    run("predict model --nbest 2 --spans", text, fails="--spans does not apply to --nbest")


def test_training_control(run):
    assert "mean" in run("train train.txt -o model --cv 3 --class-weight balanced").out
    assert "accuracy" in run("train train.txt -o model --holdout 0.25").out
    assert run("train train.txt -o tuned --tune").out.endswith(f"--c2 {ll.load('tuned').c2:g}\n")
    run("train train.txt -o stopped --dev test.txt --patience 2 --checkpoint state --spill .")
    assert ll.load("stopped").n_iter_ < ll.load("model").n_iter_ and not Path("state").exists()
    Path("more.txt").write_text("new n B-Y\nw1 1 ?\nw2 2 O|B-X\n")
    run("train train.txt more.txt -o model --warm-start model --partial")
    assert ll.load("model").classes_.tolist() == ["B-X", "B-Y", "I-X", "O"]


def test_an_interrupt_leaves_the_earlier_model_alone(run, monkeypatch):
    def interrupt(step):
        raise KeyboardInterrupt

    Path("model").write_text("earlier")
    monkeypatch.setattr("loglinear.cli.train.progress", lambda quiet: nullcontext(interrupt))
    run("train train.txt -o model", status=130)
    assert Path("model").read_text() == "earlier" and ll.load("model.unfinished").n_iter_ == 1


def test_embeddings_and_lexicons_are_in_the_model(run):
    Path("a.txt").write_text("cat N\n\nruns V\n\nRome C\n")
    Path("vectors").write_text("3 2\ncat 5 0\ndog 5 0\nruns 0 5\n")
    Path("cities").write_text("Rome\n")
    Path("template").write_text("B")
    run("train a.txt -o model --template template --embeddings vectors --lexicon city=cities --c2 0.01")
    Path("cities").write_text("Oslo\n")
    assert run("predict model --lexicon city=cities", "dog\n\nOslo\n").out.split() == ["dog", "N", "Oslo", "C"]


def test_segmenting_and_slashed_text(run):
    Path("cut.txt").write_text("我 爱 北京\n北京 很 大\n")
    Path("words").write_text("很大\n")
    run("train cut.txt -o model --format segmented")
    assert run("predict model", "北京很大\n\n我爱 北京\n").out == "北京 很 大\n\n我 爱 北京\n"
    assert run("predict model --dictionary words", "北京很大\n").out == "北京 很大\n"
    scores = json.loads(run("evaluate model - --json", "北京 很大\n").out)
    assert scores["f1"] == pytest.approx(0.4) and scores["unknown_words"]["rate"] == 0.5
    for format, raw in (("slashed", "我 爱 北京"), ("slashed-characters", "我爱北京")):
        run(f"train - -o model --format {format}", "我/r 爱/v 北京/ns\n")
        assert run("predict model", raw).out == "我/r 爱/v 北京/ns\n"


def test_spans_in_and_out(run):
    records = [
        {"text": f"go to {city} now", "label": [[6, 6 + len(city), "CITY"]]} for city in ("Rome", "New York", "Lima")
    ]
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    run("train a.jsonl -o model")
    assert json.loads(run("predict model", "go to Oslo now\n").out)["label"] == [[6, 10, "CITY"]]
    Path("b.json").write_text(run("predict model a.jsonl --to prodigy --uncertain-first").out)
    for command in ("model a.jsonl --report page.html", "a.jsonl --predictions b.json"):
        assert json.loads(run(f"evaluate {command} --json").out)["exact_match"] == 1
    assert "CITY" in run("inspect model").out


def test_other_tools_models_and_data(run):
    Path("data").write_text("X\ta\tb:2\nY\tc\n\n")
    run("train data -o model --format crfsuite")
    run("convert model theirs --to crfsuite")
    assert run("predict theirs data").out == run("predict model data").out == "X\ta\tb:2\tX\nY\tc\tY\n\n"
    assert "CRFsuite" in run("inspect theirs").out


def test_the_report_keeps_text_as_text(run):
    run("train train.txt -o model")
    Path("odd.txt").write_text("<script>alert(1)</script> 1 <b>\nw1 1 O\n")
    run("evaluate model odd.txt --report page.html")
    page = Path("page.html").read_text()
    assert "<mark>&lt;script&gt;" in page and "<script" not in page and "<b>" not in page and "Calibration" in page


def test_compare_races_models_and_solvers(run):
    assert [line.split()[0] for line in run("compare train.txt").out.splitlines()] == ["name", "crf", "memm", "hmm"]
    out = run("compare train.txt --solvers lbfgs,iis,perceptron,adam --test test.txt --max-iter 9 --plot race.png").out
    assert "crf iis" in out and "not 'adam'" in out and Path("race.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train missing -o out", "missing: No such file"),
        ("train train.txt -o train.txt", "also an input"),
        ("train train.txt -o nowhere/model", "cannot write nowhere/model"),
        ("train train.txt -o .", "is a folder"),
        ("train ragged -o out", "ragged, line 2: found 2 columns"),
        ("train train.txt words -o out", "words, line 1: found 2 columns, but train.txt, line 1 has 3"),
        ("train empty -o out", "nothing to train on"),
        ("train latin -o out", "--encoding"),
        ("train train.txt -o out --template leaky", "train.txt, line 1, token 1 of the sentence has 2 input columns"),
        ("train train.txt -o out --model hmm --c2 1", "--c2 does not apply to HMM"),
        ("train train.txt -o out --bins 3", "--bins does not apply"),
        ("train train.txt -o out --model logistic", "--format"),
        ("predict train.txt test.txt", "not a loglinear model"),
        ("evaluate model words", "reads column 1"),
        ("evaluate model foreign", "knows none of the data's labels"),
    ],
)
def test_a_failure_is_one_clear_line(run, line, message):
    files = {
        "ragged": "a b O\na O\n",
        "words": "a O\n",
        "empty": "",
        "latin": "é O\n",
        "leaky": "U:%x[0,2]",
        "foreign": "a b Z\n",
    }
    for name, text in files.items():
        Path(name).write_text(text, "latin-1")
    run("train train.txt -o model --max-iter 1")
    run(line, fails=message)
    assert not Path("out").exists()


def test_predict_answers_a_pipe_at_once_without_scikit_learn(run):
    run("train train.txt -o model")
    command = [sys.executable, "-X", "importtime", "-m", "loglinear", "predict", "model"]
    with (
        Path("imports").open("w") as log,
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, text=True) as child,
    ):
        for word in ("w1", "w5"):
            print(f"{word} 1\n", file=child.stdin, flush=True)
            assert child.stdout.readline().startswith(word) and child.stdout.readline() == "\n"
    assert "numba" in Path("imports").read_text() and "sklearn" not in Path("imports").read_text()


def test_help_imports_nothing_heavy_and_the_demo_runs(run):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "loglinear", "--help"], capture_output=True, text=True
    )
    assert "train" in done.stdout and "numpy" not in done.stderr
    assert "loglinear train" in run("demo").out


@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_a_warm_start_keeps_the_penalty_of_the_ready_made_features(run, kind):
    run(f"train train.txt -o first --model {kind}")
    run("train train.txt -o second --warm-start first")
    first, second = (ll.load(name).model_.record for name in ("first", "second"))
    assert second.c2 == first.c2 != 1
    assert second.objective == pytest.approx(first.objective, rel=1e-3)


def test_an_extractors_report_has_missed_entities_and_their_confusion(run):
    Path("a.jsonl").write_text('{"text": "go to Rome", "label": [[6, 10, "CITY"]]}\n' * 3)
    Path("b.jsonl").write_text('{"text": "go to", "label": [[0, 2, "CITY"]]}\n')
    run("train a.jsonl -o model")
    run("evaluate model b.jsonl --report page.html")
    sections = dict(part.split("</h2>") for part in Path("page.html").read_text().split("<h2>")[1:])
    assert "<mark>go</mark> to" in sections["Missed entities"]
    cells = re.findall(r">([^<]+)</td>", sections["Confusion"])
    assert cells == ["(no span)", "0", "0", "CITY", "1", "0"]


def test_an_extractor_reads_the_text_under_a_named_key(run):
    Path("a.jsonl").write_text('{"text": "other words", "body": "to Rome", "label": [[3, 7, "CITY"]]}\n')
    run("train a.jsonl -o model --text body")
    record = json.loads(run("predict model a.jsonl").out)
    assert (record["text"], record["label"], record["input_text"]) == ("to Rome", [[3, 7, "CITY"]], "other words")
    assert json.loads(run("predict model --text t", '{"t": "to Oslo"}').out)["text"] == "to Oslo"
    run("predict model a.jsonl --text t", fails="line 1: expected a string under the key 't'")


@pytest.mark.parametrize("tagger", [ll.CRF(), ll.MEMM(ll.Template("U:%x[0,0]")), ll.HMM()], ids=["crf", "memm", "hmm"])
def test_a_tagger_saved_from_python_does_not_take_prose_for_a_token(run, tagger):
    tagger.fit([["Li", "ran"]], [["PER", "O"]]).save("model")
    for prose in ("Li ran\n", "\nLi flew to Rome\n", "Li ran\nAna flew home\n"):
        run("predict model", prose, fails="--format slashed")
    assert run("predict model --format slashed", "Li ran\n").out == "Li/PER ran/O\n"
    assert run("predict model --format columns", "Li NNP\n").out == "Li NNP PER\n\n"


def test_uncertain_first_goes_by_entropy_per_token_and_puts_repeats_last(run, columns):
    run("train train.txt -o model")
    crf, X = ll.load("model"), [each.tokens for each in ll.read_sentences("test.txt")]
    X = list(map(list, dict.fromkeys(map(tuple, X))))
    per_token = crf.entropy(X) / list(map(len, X))
    assert crf.uncertainty([*X, []]).tolist() == pytest.approx([*per_token, 0])
    expected = [X[i] for i in (-per_token).argsort(kind="stable")] + [X[per_token.argmax()]]
    text = "".join("".join(map("{0[0]} {0[1]}\n".format, tokens)) + "\n" for tokens in [*X, expected[0]])
    Path("sorted.txt").write_text(run("predict model --uncertain-first", text).out)
    assert [each.tokens for each in ll.read_sentences("sorted.txt")] == expected


def test_an_extractor_sorts_texts_by_entropy_per_token(run):
    Path("a.jsonl").write_text('{"text": "to Rome", "label": [[3, 7, "CITY"]]}\n' * 3)
    run("train a.jsonl -o model")
    extractor, texts = ll.load("model"), ["to to to to to to Rome", "Zug", ""]
    entropy = extractor.entropy(texts)
    assert entropy[0] > entropy[1] and extractor.uncertainty(texts).tolist() == pytest.approx(entropy / [7, 1, 1])
    lines = run("predict model --uncertain-first", "\n".join(texts[:2])).out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == texts[1::-1]
