import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import loglinear as ll
from benchmarks.extraction import addresses
from loglinear.chain.dense.best_spans import best_spans
from loglinear.chain.dense.inference import DenseInference
from loglinear.chain.edges import Transitions
from loglinear.chain.inference import Inference
from loglinear.chain.schemes import SpanRules
from loglinear.kernels.simd import padded
from loglinear.models.alignment import labelled_tokens

TEXTS, SPANS = addresses(60, 0)


@pytest.fixture(scope="module")
def parser():
    return ll.Extractor().fit(TEXTS, SPANS)


def test_parses_new_addresses(parser):
    assert parser.score(*addresses(1500, 1)) > 0.95
    assert parser.classes_.tolist() == sorted({span[2] for own in SPANS for span in own})


def test_a_batch_answers_as_single_texts_do(parser):
    texts = [*addresses(4000, 2)[0], "", " "][::-1]
    for text, spans in list(zip(texts, parser.predict(iter(texts)), strict=True))[::17]:
        assert spans == parser.predict([text])[0]


@given(st.lists(st.text(st.characters() | st.sampled_from(" \t\n1a\u0301😀中\ud800"))))
def test_offsets_index_the_text_as_given(parser, texts):
    for text, spans in zip(texts, parser.predict(texts), strict=True):
        assert all(text[span.start : span.end] == span.text != "" for span in spans)
        assert all(0 <= span.probability <= 1 for span in spans)
        assert all(left.end <= right.start for left, right in itertools.pairwise(spans))


def test_probability_and_entropy_against_all_paths():
    extractor = ll.Extractor(ll.CRF(c2=2)).fit(["a b c d"], [[(0, 3, "X"), (4, 5, "X")]])
    paths = extractor.tagger_.predict_nbest([["a", "b", "c"]], 27)[0]
    first, second = extractor.predict(["a  b c"])[0]
    assert (first.text, second.text) == ("a  b", "c")  # Neighbours of one type stay apart.
    agreeing = [p for labels, p in paths if labels[:2] == ["B-X", "I-X"] and labels[2] != "I-X"]
    assert first.probability == pytest.approx(sum(agreeing))
    assert extractor.entropy(["a b c", ""]) == pytest.approx([-sum(p * np.log(p) for _, p in paths), 0])


def test_white_space_and_repeats_are_repaired():
    spans = [(4, 9, "B"), (0, 4, "A"), (0, 3, "A")]
    assert labelled_tokens(["one\t 北京 \n"], [spans]) == ([["one", "北", "京"]], [["B-A", "B-B", "I-B"]])


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 2, "X")], "cuts the token 'New'"),
        ([(5, 8, "X")], "cuts the token 'York'"),
        ([(0, 9, "X")], "an edge in no token"),
        ([(8, 9, "X")], "an edge in no token"),
        ([(0, 8, "X"), (4, 8, "Y")], "overlaps the span 'York'"),
        ([(4, 10, "X")], "outside the text"),
        ([(-5, 8, "X")], "outside the text"),
        ([(3, 4, "X")], "only white space"),
        ([(3, 0, "X")], "covers nothing"),
        ([(0.5, 3, "X")], "whole numbers"),
        ([(0, 3, 1)], "must be a string"),
        ((0, 3, "X"), "a span must be"),
        (None, "expected a list"),
    ],
)
def test_a_bad_span_names_its_record(spans, message):
    with pytest.raises(ValueError, match=f"^second: .*{message}"):
        ll.Extractor(tokenizer=r"\w+", misaligned="error").fit(
            ["", "New York!"], [[], spans], where=["first", "second"]
        )


def test_refusals(parser):
    for call, message in [
        (lambda: parser.predict("1 Main St"), r"pass \[text\]"),
        (lambda: parser.predict(["a", None]), "text 1 must be a string"),
        (lambda: ll.Extractor().fit(["a"], []), "1 texts but 0 lists"),
        (lambda: ll.Extractor().fit(["a"], [[]]), "no text has a span"),
        (lambda: ll.Extractor().fit(["ab"] * 8, [[(0, 1, "X")]] * 8), "text 4: .*\nand 3 more"),
        (lambda: ll.Extractor(ll.CRF).fit(TEXTS, SPANS), "tagger must be"),
        (lambda: clone(parser).fit(TEXTS, SPANS, dev=(["ab"], [[(0, 1)]])), "development data, text 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        clone(parser).predict(["a"])


def test_one_file_holds_everything(tmp_path):
    tagger = ll.CRF(["words", ll.Lexicon(["IL", "Ohio"], "state")], c2=0.5)
    extractor = ll.Extractor(tagger, r"[^\s,]+").fit(TEXTS, SPANS, dev=addresses(9, 1))
    extractor.save(tmp_path / "m")
    loaded = ll.load(tmp_path / "m")
    assert isinstance(loaded, ll.Extractor) and loaded.tagger.c2 == 0.5
    refitted = clone(loaded).fit(TEXTS, SPANS, dev=addresses(9, 1))
    for copy in (loaded, pickle.loads(pickle.dumps(extractor)), refitted):
        assert copy.predict(TEXTS) == extractor.predict(TEXTS)
    assert loaded.set_lexicon("state", []).predict(TEXTS) != extractor.predict(TEXTS)
    script = (
        "import sys; from loglinear.interop.opening import open_model\n"
        "assert open_model(sys.argv[1]).predict(['1 Main St'])[0] and 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "m"], check=True)


@pytest.mark.parametrize("name", ["MEMM", "HMM"])
@pytest.mark.parametrize("order", [1, 2])
def test_other_taggers(tmp_path, name, order):
    extractor = ll.Extractor(getattr(ll, name)(order=order)).fit(TEXTS, SPANS)
    extractor.save(tmp_path / "m")
    loaded, (texts, spans) = ll.load(tmp_path / "m"), addresses(50, 1)
    assert loaded.predict([*texts, "", "😀"]) == extractor.predict([*texts, "", "😀"])
    assert loaded.score(texts, spans) > 0.8 and loaded.entropy(texts).min() > 0
    assert type(loaded.tagger).__name__ == name and loaded.tagger.order == order


def test_grid_search_reaches_the_default_tagger():
    search = GridSearchCV(ll.Extractor(), {"tagger__c2": [1000, 0.1]}, cv=2).fit(TEXTS, SPANS)
    assert search.best_estimator_.tagger_.c2 == 0.1


def test_weights_count():
    texts, spans = ["a", "a"], [[(0, 1, "X")], [(0, 1, "Y")]]
    for weights, label in ([3, 1], "X"), ([1, 3], "Y"):
        assert ll.Extractor().fit(texts, spans, weights).predict(["a"])[0][0].label == label


def test_an_interrupted_fit_keeps_what_it_reached():
    def interrupt(step):
        if step.iteration == 8:
            raise KeyboardInterrupt

    extractor = ll.Extractor(ll.CRF(callback=interrupt))
    with pytest.raises(KeyboardInterrupt):
        extractor.fit(TEXTS, SPANS)
    assert extractor.score(TEXTS, SPANS) > 0.5 and not extractor.converged_


@pytest.mark.parametrize("names", ["O B-X I-X B-Y I-Y", "O B-X I-X E-X S-X B-Y E-Y"])
@pytest.mark.parametrize("scale", [1, 20])
def test_the_short_cut_to_spans_agrees_with_the_general_way(names, scale):
    random, rules = np.random.default_rng(0), SpanRules(labels := names.split())
    node = np.full((300, padded(len(labels))), -np.inf)
    node[:, : len(labels)] = scale * random.normal(size=(300, len(labels)))
    pairs = random.normal(size=(len(labels),) * 2) + 2 * rules.continues
    pairs[0, 2] = -np.inf
    chain = DenseInference(node, np.array([0, 0, 1, 3, 100, 100, 300]), Transitions(pairs))
    spans, probabilities = best_spans(node, chain.starts, chain.transitions, rules)
    assert spans.tolist() == np.column_stack(rules.find(chain.best_path(), chain.starts)).tolist()
    assert probabilities == pytest.approx(Inference.best_spans(chain, rules)[1])
    assert best_spans(node, chain.starts, Transitions(1000 * pairs), rules) is None


def test_features_of_label_pairs_take_the_general_way():
    extractor = ll.Extractor(ll.CRF(ll.Template("U:%x[0,0|shape]\nB1:%x[-1,0|shape]\nB"))).fit(TEXTS, SPANS)
    expected = extractor.tagger_.predict_spans(labelled_tokens(TEXTS, SPANS)[0])
    for ours, theirs in zip(extractor.predict(TEXTS), expected, strict=True):
        assert [(s.label, s.probability) for s in ours] == [(s.label, s.probability) for s in theirs]


def test_entities_are_freed(parser):
    parser.predict(TEXTS)
    label = parser.model_.labels[0]
    before = sys.getallocatedblocks(), sys.getrefcount(label)
    for _ in range(50):
        parser.predict(TEXTS)
    assert sys.getallocatedblocks() < before[0] + 1000 and sys.getrefcount(label) == before[1]
