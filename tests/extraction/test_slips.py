"""Spans that cut a token, overlap or miss their text, and the ways in which Python users give spans."""

import random
import warnings

import pytest

import loglinear as ll
from loglinear.metrics import score_spans
from loglinear.models.alignment import labelled_tokens
from loglinear.text.slips import SlipsFound

CITIES = ["Rome", "Oslo", "Bern", "Lima", "Kyiv"]
TEXTS = [f"{verb} to {city} today" for verb in ("fly", "run", "sit") for city in CITIES]
SPANS = [[(7, 11, "CITY")]] * len(TEXTS)
SLIPPED = ["fly to Doha today", "fly to New York today"], [[(8, 11, "CITY")], [(7, 15, "CITY"), (11, 15, "NAME")]]


def labels_of(text, spans, misaligned):
    with pytest.warns(SlipsFound):
        return labelled_tokens([text, *TEXTS], [spans, *SPANS], misaligned=misaligned)[1][0]


@pytest.mark.parametrize(
    ("spans", "unknown", "expanded"),
    [
        ([(4, 11, "X")], "O ? ? O", "O B-X I-X O"),
        ([(0, 2, "Y"), (3, 5, "X")], "B-Y ? O O", "B-Y B-X O O"),
        ([(3, 11, "X"), (7, 11, "Y")], "O ? ? O", "O B-X I-X O"),
        ([(3, 11, "X"), (7, 15, "Y")], "O ? ? ?", "O ? ? ?"),
        ([(3, 6, "X"), (3, 6, "Y")], "O ? O O", "O ? O O"),
        ([(3, 4, "X"), (4, 6, "Y")], "O ? O O", "O ? O O"),
        ([(12, 16, "X")], "O O O ?", "O O O ?"),
        ([(2, 3, "X"), (4, 4, "X")], "O O O O", "O O O O"),
        ([{"start": 0, "end": 2, "label": "X", "text": "New"}], "? ? O O", "? ? O O"),
    ],
)
def test_the_labels_under_a_slip(spans, unknown, expanded):
    for misaligned, expected in (("unknown", unknown), ("expand", expanded)):
        assert " ".join(label or "?" for label in labels_of("to New York now", spans, misaligned)) == expected


def test_known_labels_are_those_of_the_spans_that_fit_and_stand_alone():
    chance, text = random.Random(0), "ab cd ef gh ij kl"
    for _ in range(300):
        spans = {(start, start + chance.choice([1, 2, 2, 5]), "X") for start in chance.choices(range(0, 13, 3), k=3)}
        fitting = [span for span in spans if span[1] % 3 == 2]
        expected = ["O"] * 6
        for start, end, _ in spans:
            expected[start // 3 : end // 3 + 1] = [None] * (end // 3 + 1 - start // 3)
        for start, end, _ in fitting:
            if sum(other[0] < end and start < other[1] for other in spans) == 1:
                expected[start // 3 : end // 3 + 1] = ["B-X"] + ["I-X"] * (end // 3 - start // 3)
        with warnings.catch_warnings(action="ignore"):
            assert labelled_tokens([text, *TEXTS], [spans, *SPANS], misaligned="unknown")[1][0] == expected


@pytest.mark.parametrize("tagger", [None, ll.CRF(solver="perceptron"), ll.MEMM(), ll.HMM()])
def test_every_tagger_trains_and_one_warning_lists_the_slips(tagger):
    with pytest.warns(SlipsFound) as caught:
        extractor = ll.Extractor(tagger).fit(TEXTS + SLIPPED[0], SPANS + SLIPPED[1], [2] * 17)
    (summary,) = [str(each.message).split("\n") for each in caught if each.category is SlipsFound]
    assert summary[0].startswith("3 of 18 spans do not fit") and len(summary) == 4
    assert summary[1] == "text 15: the span 'oha' (8, 11, 'CITY') cuts the token 'Doha'"
    assert list(extractor.classes_) == ["CITY"]
    assert [span.text for span in extractor.predict(["run to Doha today"])[0]] == ["Doha"]


@pytest.mark.parametrize("tagger", [ll.CRF(), ll.MEMM()])
def test_slips_in_development_data_are_called_that(tagger):
    with pytest.warns(SlipsFound, match="^in the development data, 3 of 18"):
        extractor = ll.Extractor(tagger).fit(TEXTS, SPANS, dev=(TEXTS + SLIPPED[0], SPANS + SLIPPED[1]))
    assert extractor.score(TEXTS, SPANS) == 1


def test_wrong_offsets_are_refused_but_nested_spans_are_not():
    with pytest.raises(ll.InputError, match=r"15 of 15 spans .* offsets must be wrong"):
        ll.Extractor().fit(TEXTS, [[(7, 10, "CITY")]] * 15)
    nested = [[(7, 11, "CITY"), (7, 17, "WHEN")]] * 15
    with pytest.warns(SlipsFound, match="30 of 45"):
        extractor = ll.Extractor().fit(TEXTS * 2, SPANS + nested)
    assert extractor.score(TEXTS, nested) == pytest.approx(2 / 3)
    assert extractor.score(TEXTS, [[(7, 10, "CITY")]] * 15) == 0


def test_the_choice_is_checked_and_saved(tmp_path):
    with pytest.raises(ll.InputError, match="misaligned must be 'unknown', 'expand' or 'error'"):
        ll.Extractor(misaligned="skip").fit(TEXTS, SPANS)
    ll.Extractor(misaligned="expand").fit(TEXTS, SPANS).save(tmp_path / "m")
    assert ll.load(tmp_path / "m").misaligned == "expand"


def test_stretches_of_unknown_labels():
    partial = [(0, 7, None), (7, 11, "CITY"), (11, 17, None)]
    assert labelled_tokens(TEXTS[:1], [partial])[1] == [[None, None, "B-CITY", None]]
    scores = score_spans([partial], [[(0, 3, "CITY"), (4, 11, "CITY")]]).overall
    assert (scores.correct, scores.predicted, scores.gold) == (0, 1, 1)
    with pytest.raises(ValueError, match="no word is known to lie outside a span"):
        ll.Extractor().fit(TEXTS, [partial] * 15)


@pytest.mark.parametrize(
    "spans",
    [
        {"entities": [(7, 11, "CITY")]},
        [{"start": 7, "end": 11, "label": "CITY"}, {"start": 0, "end": 3, "label": "CITY", "answer": "reject"}],
        [{"start": 7, "end": 11, "entity_group": "CITY", "score": 0.9}],
        [{"start": 2, "end": 3, "start_char": 7, "end_char": 11, "label": "CITY"}],
        {"ents": [{"start_offset": 7, "end_offset": 11, "type": "CITY"}]},
    ],
)
def test_spans_as_dicts_and_as_spacys_pairs(spans):
    assert labelled_tokens(TEXTS[:1], [spans])[1] == [["O", "O", "B-CITY", "O"]]
    pairs = [(text, spans) for text in TEXTS]
    extractor = ll.Extractor().fit(pairs)
    assert extractor.score(pairs) == extractor.score([{"text": TEXTS[0], "spans": SPANS[0]}]) == 1
    with pytest.raises(ValueError, match="give the spans of each text"):
        extractor.score(TEXTS)
