"""Learning from unlabelled text, by word vectors and from a teacher."""

import numpy as np
import pytest

import loglinear as ll

_RANDOM = np.random.default_rng(0)
NAMES = {kind: ["".join(_RANDOM.choice(list("abcdefghij"), 6)) for _ in range(60)] for kind in ("DISH", "CITY")}
CUES = {"DISH": ["eat", "cook", "tasty"], "CITY": ["visit", "near", "sunny"]}


def labelled(names):
    """Sentences that give no sign of a name's kind."""
    pairs = [(["the", name], ["O", f"B-{kind}"]) for kind in NAMES for name in NAMES[kind][names]]
    return [tokens for tokens, _ in pairs], [labels for _, labels in pairs]


TRAIN, TEST = labelled(slice(20)), labelled(slice(20, None))
TEXT = [[cue, name, "now"] for kind in NAMES for name in NAMES[kind] for cue in CUES[kind]]


@pytest.mark.parametrize("kind", [ll.CRF, ll.MEMM])
def test_words_that_only_unlabelled_text_has_are_tagged(kind, tmp_path):
    assert kind().fit(*TRAIN).score(*TEST) < 0.85
    kind().fit(*TRAIN, unlabelled=iter(TEXT)).save(tmp_path / "m")
    assert ll.load(tmp_path / "m").score(*TEST) == 1


def test_raw_lines_give_the_same_model_as_tokens():
    lines = ["\ufeff", *(" ".join(tokens) + "\r\n" for tokens in TEXT)]
    by_lines, by_tokens = (ll.CRF().fit(*TRAIN, unlabelled=each) for each in (lines, TEXT))
    assert by_lines.objective_ == pytest.approx(by_tokens.objective_)


def test_an_extractor_learns_from_texts():
    def spans(y):
        return [[(4, 10, labels[1][2:])] for labels in y]

    extractor = ll.Extractor().fit(map(" ".join, TRAIN[0]), spans(TRAIN[1]), unlabelled=map(" ".join, TEXT))
    assert extractor.score(map(" ".join, TEST[0]), spans(TEST[1])) == 1


def test_a_hashed_model_keeps_no_word_of_the_text(tmp_path):
    ll.CRF(buckets=1 << 16).fit(*TRAIN, unlabelled=TEXT).save(tmp_path / "m")
    model = ll.load(tmp_path / "m")
    assert model.score(*TEST) == 1
    assert NAMES["DISH"][30] not in model.model_.features.parts[-1].words.names()


def test_a_fitted_tagger_teaches():
    teacher = ll.CRF().fit(*labelled(slice(None)))
    assert ll.CRF().fit(*TRAIN, unlabelled=TEST[0]).score(*TEST) < 0.85
    assert ll.MEMM().fit(*map(iter, TRAIN), unlabelled=map(" ".join, TEST[0] * 5), teacher=teacher).score(*TEST) == 1


def test_a_teacher_is_trained_on_features_that_the_model_does_not_keep():
    vectors = ll.Embeddings([*NAMES["DISH"], *NAMES["CITY"]], np.eye(2).repeat(60, axis=0))
    model = ll.CRF().fit(*TRAIN, unlabelled=TEST[0] * 5, teacher=vectors)
    assert model.score(*TEST) > 0.95
    assert [part.kind for part in model.model_.features.parts] == ["template", "learnt-vectors"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"unlabelled": []}, "unlabelled is empty"),
        ({"unlabelled": [" \n", []]}, "unlabelled is empty"),
        ({"unlabelled": "text.txt"}, r"pass open\(path"),
        ({"unlabelled": [["a"], 7]}, "in the unlabelled data, .*sequence 1"),
        ({"teacher": "some/encoder"}, "teacher needs text to label"),
        ({"teacher": 7, "unlabelled": TEXT}, "teacher must be"),
        ({"teacher": ll.CRF(), "unlabelled": TEXT}, "not fitted"),
        ({"teacher": ([["a"]], [["NN"]]), "unlabelled": TEXT}, "not those of the training data"),
        ({"teacher": ([["a", "b"]], [["B-DISH", "E-DISH"]]), "unlabelled": [[("a", "b")]]}, "has 2 columns"),
        ({"teacher": ([list("abc")], [["B-DISH", "E-DISH", "O"]]), "unlabelled": TEXT}, "the scheme iobes"),
    ],
)
def test_refusals(arguments, message):
    if isinstance(arguments.get("teacher"), tuple):
        arguments = arguments | {"teacher": ll.CRF().fit(*arguments["teacher"])}
    with pytest.raises(ValueError, match=message):
        ll.CRF().fit(*TRAIN, **arguments)


def test_a_warm_start_cannot_learn_new_vectors():
    with pytest.raises(ll.InputError, match="warm start keeps"):
        ll.CRF(warm_start=True).fit(*TRAIN).fit(*TRAIN, unlabelled=TEXT)
