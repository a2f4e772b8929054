"""A model with `buckets` keeps no word of its training data."""

import pickle

import numpy as np
import pytest

import loglinear as ll
from loglinear.models import file

pytestmark = pytest.mark.filterwarnings("ignore::loglinear.UnseenCellWarning")

SECRETS = ["zebulon", "quixote", "31415926"]
TOKENS, TAGS = [["zebulon", "quixote"], ["31415926", "zebulon"]] * 2, [["B-A", "O"], ["O", "B-A"]] * 2
TEXTS, LABELS = list(map(" ".join, TOKENS)), [0, 1] * 2
ROWS = [{"name": "zebulon", "id": 31415926, "age": 3}, {"name": "quixote", "id": None, "age": 5}] * 2
LATER_ROWS = [*ROWS, {"name": "ZEBULON", "id": "3.1415926e7"}, {"name": "new", "id": 1, "age": 9}]
LATER_TOKENS = [*TOKENS, ["quixote", "new", "zebulon"]]
CASES = {
    "table": (ll.MaxEntClassifier, {"features": ll.Table(crosses=True, categorical="id")}, ROWS, LABELS, LATER_ROWS),
    "text": (ll.LogisticRegression, {}, [*TEXTS, "quixote"], [*LABELS, 1], ["quixote new zebulon"]),
    "union": (ll.MaxEntClassifier, {"features": [ll.Text(min_count=2), ll.Lexicon(["x"])]}, TEXTS, LABELS, TEXTS),
    "lists": (ll.MaxEntClassifier, {}, TOKENS, LABELS, LATER_TOKENS),
    "crf": (ll.CRF, {}, TOKENS, TAGS, LATER_TOKENS),
    "memm": (ll.MEMM, {"tag_dictionary": 1}, TOKENS, TAGS, LATER_TOKENS),
}


def contents(tree):
    """All the text and arrays of a parsed file, decompressed."""
    if isinstance(tree, dict):
        return contents(list(tree.items()))
    if isinstance(tree, list | tuple):
        return b" ".join(map(contents, tree))
    return tree.tobytes() if isinstance(tree, np.ndarray) else str(tree).encode()


def leaks(model, path):
    model.save(path)
    saved = contents(file.parse(path.read_bytes())) + pickle.dumps(model)
    return [word for word in SECRETS if word.encode() in saved.lower()]


@pytest.mark.parametrize("name", CASES)
def test_no_word_is_kept_and_the_answers_are_the_same(name, tmp_path):
    kind, parameters, X, y, later = CASES[name]
    plain, hashed = (kind(**parameters, buckets=buckets).fit(X, y) for buckets in (None, 2**18))
    assert leaks(plain, tmp_path / "plain") == SECRETS
    assert leaks(hashed, tmp_path / "hashed") == []
    loaded, expected = ll.load(tmp_path / "hashed"), np.vstack(plain.predict_proba(later))
    for model in (hashed, loaded, pickle.loads(pickle.dumps(hashed))):
        np.testing.assert_allclose(np.vstack(model.predict_proba(later)), expected, atol=1e-4)
    assert leaks(loaded.partial_fit(X, y), tmp_path / "more") == []


def test_an_extractor_keeps_no_word(tmp_path):
    spans = [[(0, 7, "A")], [(9, 16, "A")]] * 2
    assert leaks(ll.Extractor().fit(TEXTS, spans), tmp_path / "plain") == SECRETS
    model = ll.Extractor(ll.MEMM(buckets=2**16, tag_dictionary=1)).fit(TEXTS, spans)
    assert [[span.text for span in found] for found in model.predict(TEXTS[:2])] == [["zebulon"]] * 2
    assert leaks(model, tmp_path / "hashed") == []
