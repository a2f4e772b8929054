"""A damaged model is a ValueError, or else predicts. `HYPOTHESIS_PROFILE=long` is the long run."""

import contextlib
import copy
import json
import re
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loglinear as ll
from loglinear import crfsuite
from loglinear.interop.opening import parse_model
from loglinear.models import file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

MAX_BYTES = 200_000_000  # Far above what these files need, and far below what a false header would ask for.
TOKENS, LABELS = [["to", "New", "York"], ["é", "Y"], ["x"]], [["O", "B-C", "I-C"], ["B-C", "O"], ["O"]]
ITEMS = [[{"word": word, "noise": -0.5, "v": np.ones(2)} for word in words] for words in TOKENS]
ROWS = [{"age": 23, "sex": "m"}, {"age": 61, "sex": "f"}, {"age": None, "sex": "m"}]
MATRIX, CLASSES = np.arange(6.0).reshape(3, 2), ["a", "b", "c"]
LIBLINEAR = b"solver_type L2R_LR\nnr_class 3\nlabel 3 1 2\nnr_feature 2\nbias 1\nw\n1 2 3 \n-4 5e-1 6 \n7 8 9 \n"

OURS = {
    "items": lambda: (ll.CRF(forbidden=[("O", "O")]), ITEMS, LABELS),
    "template": lambda: (ll.CRF(ll.Template("U:%x[-1,0|suffix:2]\nB:%w[@1,0]\nB")), TOKENS, LABELS),
    "hashed": lambda: (ll.CRF([ll.Template("U:%x[0,0]"), ll.Lexicon(["New York"])], buckets=16), TOKENS, LABELS),
    "memm": lambda: (ll.MEMM(ll.Template("U:%x[0,0]\nB:%x[0,0]\nB"), order=2, tag_dictionary=1), TOKENS, LABELS),
    "hmm": lambda: (ll.HMM(), TOKENS, LABELS),
    "logistic": lambda: (ll.LogisticRegression(), MATRIX, CLASSES),
    "table": lambda: (ll.MaxEntClassifier(ll.Table(crosses=True)), ROWS, CLASSES),
    "text": lambda: (ll.NaiveBayes(ll.Text()), list(map(" ".join, TOKENS)), CLASSES),
    "extractor": lambda: (ll.Extractor(), ["to New York"], [[(3, 11, "C")]]),
}
FOREIGN = ["crfsuite", "crfpp", "wapiti", "liblinear"]


@pytest.fixture(scope="module")
def sound(request, crfpp_bytes, wapiti_bytes, tmp_path_factory):
    """A model file's bytes, and input for it."""
    path = tmp_path_factory.mktemp("sound") / "model"
    if request.param in OURS:
        estimator, X, y = OURS[request.param]()
        estimator.fit(X, y).save(path)
        data = path.read_bytes()
    elif request.param == "crfsuite":
        X = [[{"word": word, "noise": -0.5} for word in words] for words in TOKENS]
        ll.convert(ll.CRF().fit(X, LABELS), path)
        data = path.read_bytes()
    else:
        texts = {"crfpp": (crfpp_bytes, TOKENS), "wapiti": (wapiti_bytes, TOKENS), "liblinear": (LIBLINEAR, MATRIX)}
        data, X = texts[request.param]
    use(data, X)
    return data, X, path


def use(data, X):
    model = parse_model(data)
    model.predict(X)
    if hasattr(model, "predict_proba"):
        model.predict_proba(X)
    if hasattr(model, "predict_nbest"):
        model.predict_nbest(X, 2)
    if data.startswith(b"lCRF"):
        tagger = crfsuite.Tagger()
        tagger.open_inmemory(data)
        tagger.tag(X[0])
        tagger.info()


def survives(data, X):
    tracemalloc.start()
    try:
        with contextlib.suppress(ValueError):
            use(data, X)
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES
    finally:
        tracemalloc.stop()


NUMBERS = st.sampled_from([0, 1, 2, 3, -1, 255, 2072, 10**5, 10**9, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 10**30])
TEXTS = st.sampled_from(["", "\n", "\n\n", " ", "nan", "inf", "1e308", "0x1p9999", "%", "*", "B", "U", "é", "\0"])


@st.composite
def damaged_bytes(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        # Much of a binary file is empty hash tables, so damage aims at what is not.
        runs = [found.span() for found in re.finditer(rb"[0-9]+|[^\0]", data)] or [(0, 0)]
        start, stop = draw(st.sampled_from(runs))
        how = draw(st.sampled_from(["word", "number", "text", "byte", "remove", "repeat", "truncate"]))
        if how == "word":
            stop, new = start + 4, struct.pack("<I", draw(NUMBERS) % 2**32)
        elif how in ("number", "text"):
            new = str(draw(NUMBERS if how == "number" else TEXTS)).encode()
        elif how == "byte":
            stop, new = start + 1, draw(st.binary(min_size=1, max_size=1))
        else:
            stop = len(data) if how == "truncate" else start + draw(st.integers(1, 24))
            new = data[start:stop] * 2 * (how == "repeat")
        data = data[:start] + new + data[stop:]
    return data


def places(tree):
    """Every (container, key) in a tree of dicts and lists."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


VALUES = NUMBERS | TEXTS | st.sampled_from([None, True, 0.5, 1e308, float("nan"), [], {}, [0], [[]], ["a", "b"]])


def damaged_array(draw, array):
    how = draw(st.sampled_from(["entry", "entry", "reverse", "shorten", "lengthen", "type", "shape"]))
    if how == "entry" and array.size:
        extremes = st.sampled_from([np.nan, np.inf, 1.7e308, -1.7e308])
        value = draw(extremes if array.dtype.kind == "f" else NUMBERS.map(lambda number: min(number, 2**63 - 1)))
        array.flat[draw(st.integers(0, array.size - 1))] = np.array(value).astype(array.dtype)
        return array
    if how == "type":
        return array.astype(draw(st.sampled_from(["b1", "i1", "u2", "i8", "f4", "f8"])))
    flat = array.reshape(-1)
    return {"reverse": flat[::-1], "shorten": flat[:-1], "lengthen": np.tile(flat, 2)}.get(how, flat[:, None])


@st.composite
def damaged_tree(draw, tree):
    tree = copy.deepcopy(tree)
    for _ in range(draw(st.integers(1, 2))):
        # How a model was trained is the larger part of a small tree, and the part that matters least.
        found = [(parent, key) for parent, key in places(tree) if "max_iter" not in list(map(str, parent))]
        if not found:
            break
        parent, key = draw(st.sampled_from(found))
        how = draw(st.sampled_from(["change", "change", "remove", "copy"]))
        if how == "remove":
            del parent[key]
        elif how == "copy":
            other, other_key = draw(st.sampled_from(found))
            parent[key] = copy.deepcopy(other[other_key])
        elif isinstance(parent[key], np.ndarray):
            parent[key] = damaged_array(draw, parent[key])
        else:
            parent[key] = copy.deepcopy(draw(VALUES))
    return tree


@pytest.mark.parametrize("sound", FOREIGN, indirect=True)
@given(st.data())
def test_damaged_bytes_of_other_tools(sound, data):
    survives(data.draw(damaged_bytes(sound[0])), sound[1])


@pytest.mark.parametrize("sound", [*FOREIGN, "template"], indirect=True)
def test_every_truncation_is_refused(sound):
    for size in range(len(sound[0])):
        with pytest.raises(ValueError):
            parse_model(sound[0][:size])


@pytest.mark.parametrize("sound", ["template"], indirect=True)
@given(st.data())
def test_any_damage_to_our_bytes_is_refused(sound, data):
    if (damaged := data.draw(damaged_bytes(sound[0]))) != sound[0]:
        with pytest.raises(ValueError):
            parse_model(damaged)


@pytest.mark.parametrize("sound", OURS, indirect=True)
@given(st.data())
def test_damaged_contents_under_a_valid_checksum(sound, data):
    original, X, path = sound
    file.write(path, data.draw(damaged_tree(file.parse(original))))
    survives(path.read_bytes(), X)


@pytest.mark.parametrize("sound", ["template"], indirect=True)
@given(st.data())
def test_damaged_descriptions_of_arrays_under_a_valid_checksum(sound, data):
    head = struct.Struct("<12sIQQ")
    magic, version, _, size = head.unpack_from(sound[0])
    tree = json.dumps(data.draw(damaged_tree(json.loads(sound[0][head.size : head.size + size])))).encode()
    body = tree + sound[0][head.size + size : -4]
    body = head.pack(magic, version, head.size + len(body) + 4, len(tree)) + body
    survives(body + struct.pack("<I", zlib.crc32(body)), sound[1])
