"""A model that a release saved opens in every later one, and answers as it did.

The files are never rewritten. A new format version gets a new folder: run this module with that folder's path,
from a scratch folder and with `tests` on Python's path.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import loglinear as ll
from loglinear.features.vectors.clusters import Clusters

TOKENS, LABELS = [["2", "ripe", "figs"], ["New", "potatoes"]], [["B-Q", "O", "B-N"], ["B-N", "I-N"]]
TEMPLATE = ll.Template("U:%x[0,0|lower|suffix:2]\nB:%x[0,0|shape]\nB")
ROWS, TEXTS = [{"age": 20, "town": "Rome"}, {"age": 60, "town": "Oslo"}], ["Good food 好吃", "Bad food"]
MODELS = {
    "crf": (ll.CRF([TEMPLATE, ll.Lexicon(["figs"]), ll.Embeddings(["new"], [[1, 2]])]), TOKENS, LABELS),
    "crf-hashed": (ll.CRF(buckets=7), [[{"a": 1, "b": "x"}, {"a": 2}]], [[0, 1]]),
    "memm": (ll.MEMM(TEMPLATE, order=2, tag_dictionary=1), TOKENS, LABELS),
    "hmm": (ll.HMM(), TOKENS, LABELS),
    "logistic": (ll.LogisticRegression(), [[0, 1], [1, 0], [1, 1]], [0, 1, 2]),
    "maxent": (ll.MaxEntClassifier(ll.Table(crosses=True)), ROWS, ["no", "yes"]),
    "naive-bayes": (ll.NaiveBayes(ll.Text(), kind="bernoulli"), TEXTS, ["+", "-"]),
    "extractor": (ll.Extractor(), ["2 ripe figs"], [[(0, 1, "Q"), (7, 11, "N")]]),
    "crf-states": (ll.CRF(["words", Clusters.of([("figs", "01"), ("ripe", "10")])], threshold=0.3), TOKENS, LABELS),
    "crf-pieces": (ll.CRF(ll.Pretrained("tiny")), TOKENS, LABELS),
}
VECTORS = "crf-states", "crf-pieces"  # Their vectors are worked out in single precision.
FURTHER_DATA = {"crf-states": {"documents": [0, 0], "unlabelled": ["3 ripe figs", "3 new figs"]}}


def answers(name, model):
    X = MODELS[name][1] + [["3", "Unseen", "figs"]] * (MODELS[name][1] is TOKENS)
    if name == "extractor":
        return [span.probability for span in model.predict(X)[0]]
    return np.vstack(model.predict_proba(X)).reshape(-1).tolist()


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*/*.model")), ids=lambda path: path.stem)
def test_it_opens_and_answers_as_it_did(path):
    if path.stem == "crf-pieces":
        pytest.importorskip("tokenizers")
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    assert expected and answers(path.stem, ll.load(path)) == pytest.approx(
        expected, abs=1e-12 if path.stem not in VECTORS else 1e-6
    )


if __name__ == "__main__":
    from tiny_models import write_model

    folder, found = Path(sys.argv[1]), {}
    write_model("tiny")
    for name, (model, X, y) in MODELS.items():
        model.fit(X, y, **FURTHER_DATA.get(name, {})).save(folder / f"{name}.model")
        found[name] = answers(name, model)
    (folder / "answers.json").write_text(json.dumps(found) + "\n")
