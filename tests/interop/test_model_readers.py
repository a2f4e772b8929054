import gzip
import pickle
import subprocess
import sys

import numpy as np
import pycrfsuite
import pytest
from liblinear import liblinearutil

import loglinear as ll
from loglinear.explain.weight_lists import weight_list
from loglinear.interop.opening import open_model, parse_model


def blocks(path):
    return [[line.split("\t") for line in block.split("\n")] for block in path.read_text().strip().split("\n\n")]


def number(field):
    return float(field.replace("/", " ").split()[-1])


def test_crfsuite_model_predicts_as_crfsuite_does(crfsuite_file, data):
    crf, tagger = ll.load(crfsuite_file), pycrfsuite.Tagger()
    tagger.open(str(crfsuite_file))
    assert crf.classes_.tolist() == tagger.labels()
    assert crf.scheme_ is None
    for items, labels, marginals in zip(data[0], crf.predict(data[0]), crf.predict_proba(data[0]), strict=True):
        assert labels == tagger.tag(items)
        theirs = [[tagger.marginal(label, t) for label in tagger.labels()] for t in range(len(items))]
        np.testing.assert_allclose(marginals, theirs, atol=1e-12)


def test_a_foreign_model_is_an_ordinary_one(crfsuite_file, data, tmp_path):
    crf, (X, y) = ll.load(crfsuite_file), data
    assert [best[0][0] for best in crf.predict_nbest(X, 2)] == crf.predict(X)
    assert "word:" in str(crf.explain(X[0]))
    crf.save(tmp_path / "ours")
    assert ll.load(tmp_path / "ours").predict(X) == crf.predict(X)
    assert any(labels[0] == "I-X" for labels in crf.predict(X))
    assert all(labels[0] == "O" for labels in crf.predict(X, [["O"] + [None] * (len(x) - 1) for x in X]))
    crf.set_params(warm_start=True, c1=0.05, c2=0.1).fit(X, y)
    cold = ll.CRF(c1=0.05, c2=0.1).fit(X, y)
    assert crf.history_[0].objective < 0.6 * cold.history_[0].objective


@pytest.mark.parametrize("name", ["basic", "rich"])
def test_crfpp_reference_files(corpora, name):
    folder = corpora / "interop"
    crf, expected = ll.load(folder / f"crfpp.{name}.model.txt"), blocks(folder / f"crfpp.{name}.v2.out")
    X = [[row[:2] for row in block[1:]] for block in expected]
    assert crf.predict(X) == [[row[3].split("/")[0] for row in block[1:]] for block in expected]
    for marginals, block in zip(crf.predict_proba(X), expected, strict=True):
        np.testing.assert_allclose(marginals, [list(map(number, row[4:])) for row in block[1:]], atol=2e-6)
    ranked = [path for paths in crf.predict_nbest(X, 3) for path in paths]
    for (labels, probability), block in zip(ranked, blocks(folder / f"crfpp.{name}.n3.out"), strict=True):
        assert labels == [row[3] for row in block[1:]]
        assert probability == pytest.approx(number(block[0][0]), abs=2e-6)


@pytest.mark.parametrize("name", ["basic", "rich"])
def test_wapiti_reference_files(corpora, name):
    folder = corpora / "interop"
    model, expected = open_model(folder / f"wapiti.{name}.model"), blocks(folder / f"wapiti.{name}.out")
    X = [[row[:2] for row in block] for block in expected]
    assert model.predict(X) == [[row[3] for row in block] for block in expected]
    for marginals, block in zip(model.predict_proba(X), blocks(folder / f"wapiti.{name}.post.out"), strict=True):
        np.testing.assert_allclose(marginals.max(axis=1), [number(row[4]) for row in block[1:]], atol=2e-6)
    for head, *rows in blocks(folder / f"wapiti.{name}.n3.out"):
        score = model.path_scores([[row[:2] for row in rows]], [[row[3] for row in rows]])
        assert score[0] == pytest.approx(number(head[0]), abs=2e-6)


@pytest.mark.parametrize(
    ("template", "c1", "c2", "objective"),
    [
        ("crfpp.basic.template", 0, 1 / 8, 10.331735),
        ("wapiti.basic.pattern", 0.05, 0.125, 16.538653),
        ("wapiti.rich.pattern", 0.05, 0.125, 11.948718),
    ],
)
def test_training_reaches_the_other_tools_optimum(corpora, template, c1, c2, objective):
    rows = blocks(corpora / "interop/toy.train.txt")
    crf = ll.CRF(ll.Template.from_file(corpora / "interop" / template), c1, c2, tol=1e-10, all_states=True)
    crf.fit([[row[:2] for row in block] for block in rows], [[row[2] for row in block] for block in rows])
    assert crf.objective_ == pytest.approx(objective, abs=1e-4)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_crfpp_scores_by_hand(crfpp_bytes, line_end):
    model = parse_model(crfpp_bytes.replace(b"\n", line_end))
    paths = [["A", "A"], ["A", "B"], ["B", "B"]]
    assert model.path_scores([["y", "y"]] * 3, paths).tolist() == [0.5 + 2 * 0.25, 0.5 + 2 * 2 + 3, 2 + 2 * 2 - 2]
    assert model.record.columns == 1


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_wapiti_scores_by_hand(wapiti_bytes, line_end):
    model = parse_model(wapiti_bytes.replace(b"\n", line_end))
    scores = model.path_scores([["é", "Y"], ["é", "z"], ["e", "z"]], [["A", "B"], ["A", "B"], ["B", "A"]])
    assert scores.tolist() == [0.5 + 16 + 2 + 4 + 8, 0.5 + 16 + 2 + 4, 0.5]


def test_wapiti_without_patterns(wapiti_model, tmp_path):
    model = parse_model(wapiti_model([], [b"ux", b"b", b"*y"], {0: 1, 3: 2, 7: 4, 9: 8}))
    X = [[("ux", "b", "*y"), ("b", "*y", "unew")], [("ux",), ("ux",)], [(), ()]]
    model.save(tmp_path / "ours")
    for each in (model, open_model(tmp_path / "ours")):
        assert each.path_scores(X, [["A", "B"]] * 3).tolist() == [1 + 2 + 4 + 8, 1, 0]


def test_warm_starts_begin_at_the_files_weights(crfpp_bytes, wapiti_bytes, wapiti_model, tmp_path):
    observations = wapiti_model([], [b"ux", b"b", b"*y"], {0: 1, 3: 2, 7: 4})
    words, lists, y = ([["é", "y"], ["x", "new"]], [[["ux"], ["b", "*y"]], [["unew"], ["b"]]], [["A", "B"], ["B", "A"]])
    for contents, X in ((crfpp_bytes, words), (wapiti_bytes, words), (observations, lists)):
        (tmp_path / "m").write_bytes(contents)
        crf = ll.load(tmp_path / "m")
        loss = -crf.log_probability(X, y).sum()
        crf.set_params(warm_start=True, c2=1e-9).fit(X, y)
        assert crf.history_[0].objective == pytest.approx(loss, abs=1e-5)
        assert crf.predict(X) == y


LIBLINEAR = b"solver_type L2R_LR\nnr_class 2\nlabel 1 -1\nnr_feature 2\nbias -1\nw\n0.5 \n-0.25 \n"


@pytest.fixture
def text_models(crfpp_bytes, wapiti_bytes):
    return {"crfpp": crfpp_bytes, "wapiti": wapiti_bytes, "liblinear": LIBLINEAR}


@pytest.mark.parametrize("tool", ["crfpp", "wapiti", "liblinear"])
def test_a_text_model_that_an_editor_has_saved(text_models, tool, tmp_path):
    clean, path = text_models[tool], tmp_path / "m"
    expected = list(weight_list(parse_model(clean)).rows())
    path.write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n") + b"\r\n ")
    assert list(ll.load(path).weights().rows()) == expected
    with pytest.raises(ValueError, match="no line end, so it may be truncated; if it is whole, add one"):
        parse_model(clean.rstrip())


@pytest.mark.parametrize(
    ("tool", "old", "new", "message"),
    [
        ("crfpp", b"0.25", b"0,25", "line 27 should be weights, such as -0.25, not '0,25'"),
        ("crfpp", b"0 U:x", b"0\tU:x", r"line 18 should be a number, a space .* not '0\\tU:x'"),
        ("crfpp", b"100\n", b"100 \n", "no further spaces, not 'version: 100 "),
        ("wapiti", b"3=0x1.0", b"3=0x1,0", "line 15 should be index=weight, not '3=0x1,0"),
        ("wapiti", b"1:B,", b"1:Bb,", "line 8 should be a length, .* not '1:Bb,'"),
        ("liblinear", b"-0.25", b"-1.#IND", "line 8 should be weights, such as -0.25, not '-1.#IND '"),
    ],
)
def test_a_bad_line_of_a_text_model_is_named(text_models, tool, old, new, message):
    with pytest.raises(ValueError, match=message):
        parse_model(text_models[tool].replace(old, new))


def test_a_decimal_weight_of_wapitis_is_not_read_as_hexadecimal(wapiti_model):
    model = parse_model(wapiti_model([b"u:%x[0,0]"], [b"u:a"], {0: 1}).replace(float(1).hex().encode(), b"10.5"))
    assert model.path_scores([["a"]], [["A"]]).tolist() == [10.5]


def test_a_model_in_another_encoding_is_reported(crfpp_bytes, wapiti_model):
    for data in (crfpp_bytes.replace(b"U:x", b"U:\xe9"), wapiti_model([b"u:%x[0,0]"], [b"u:\xe9"], {0: 1})):
        with pytest.warns(UserWarning, match="not UTF-8"):
            model = parse_model(data)
        assert model.path_scores([[b"\xe9".decode("utf-8", "surrogateescape")]], [["A"]])[0] >= 1


@pytest.mark.parametrize("classes", [[1, -1], [0, 1], [3, 1, 2], [7]])
@pytest.mark.parametrize("options", ["-s 0", "-s 6 -B 2.5", "-s 7 -B 0"])
def test_liblinear_model_predicts_as_liblinear_does(classes, options, tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 4)), np.resize(classes, 60)
    X[:, 0] += y
    X[-1] = 0  # a tie, unless there is a bias
    rows = [dict(enumerate(row, 1)) for row in X.tolist()]
    liblinearutil.save_model(str(tmp_path / "m"), liblinearutil.train(y.tolist(), rows, f"{options} -q"))
    theirs, ours = liblinearutil.load_model(str(tmp_path / "m")), open_model(tmp_path / "m")
    labels, _, probabilities = liblinearutil.predict([], rows, theirs, "-b 1 -q")
    assert ours.predict(X) == labels
    order = [ours.labels.index(label) for label in theirs.get_labels()]
    np.testing.assert_allclose(ours.predict_proba(X)[:, order], probabilities, atol=1e-12)


@pytest.mark.parametrize("classes", [[1, -1], [0, 1], [1, 0]])
def test_a_liblinear_model_goes_on_from_its_own_optimum(classes, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.resize(classes, 60)
    X[:, 0] += y
    rows = [dict(enumerate(row, 1)) for row in X.tolist()]
    liblinearutil.save_model(str(tmp_path / "m"), liblinearutil.train(y.tolist(), rows, "-s 0 -c 2 -B 1 -R -e 1e-9 -q"))
    model = ll.load(tmp_path / "m")
    probabilities = model.predict_proba(X)[:, model.classes_.argsort()]
    model.set_params(warm_start=True, C=2).fit(X, y)
    assert model.history_[0].objective == pytest.approx(model.objective_)
    np.testing.assert_allclose(model.predict_proba(X), probabilities, atol=1e-5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"d\0\0\0\0\0\0\0" + bytes(40), "binary CRF.. model.*crf_learn -t"),
        (b"solver_type L2R_L2LOSS_SVC_DUAL\nnr_class 2\n", "SVM.*-s 0"),
        (b"svm_type c_svc\n", "LIBSVM"),
        (b"#mdl#1#0\n#rdr#0/0/0\n", "MEMM.*model='memm'"),
        (b"#mdl#0#0\n#rdr#0/0/1\n", "maxent"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(b"#mdl#", mtime=0), "gunzip"),
        (b"", "it is empty"),
        (b"He PRP B-NP\n", "not a loglinear model, nor one of CRFsuite"),
        (b"\x89loglinear\n\1\0\0\0", "line ends were changed"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("\ufeffversion: 100\n".encode("utf-16-le"), "UTF-16"),
        (b"#mdl#2#0\n#rdr#0/0/0\n#qrk#99999999999\n", "truncated"),
        (b"solver_type L2R_LR\nnr_class 2\nlabel 1 0\nnr_feature 2000000000\nbias -1\nw\n1\n", "has 1 weights"),
    ],
)
def test_refusals_name_the_file_and_the_way_out(data, message, tmp_path):
    (tmp_path / "m").write_bytes(data)
    with pytest.raises(ValueError, match=f"cannot open .*m: .*{message}"):
        ll.load(tmp_path / "m")


def test_opening_and_tagging_do_not_import_scikit_learn(crfsuite_file):
    script = (
        "import sys; from loglinear.crfsuite import Tagger\n"
        "from loglinear.interop.opening import open_model\n"
        "open_model(sys.argv[1]); tagger = Tagger(); tagger.open(sys.argv[1]); tagger.tag([['a']])\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, crfsuite_file], check=True, cwd=ll.__path__[0] + "/..")


def test_inspect_lists_the_weights_of_one_label(crfpp_bytes, tmp_path):
    (tmp_path / "m").write_bytes(crfpp_bytes)

    def inspected(*options):
        command = [sys.executable, "-m", "loglinear", "inspect", tmp_path / "m", "--weights", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stdout.splitlines() or done.stderr

    assert inspected("--label", "A")[1:] == ["U:_B-1,,A,0.5", "U:x,,A,1.0", "(transition),A,A,0.25", "B,A,A,0.25"]
    assert "no label 'C'" in inspected("--label", "C")
    assert "not both" in inspected("--template")
