import pytest
from hypothesis import given
from hypothesis import strategies as st

import loglinear as ll
from loglinear.formats.sequences.reader import read_sentences
from loglinear.models.taggers.segmentation import character_labels, segment

SENTENCES = [["我", "爱", "天安门"], ["北京", "大学", "在", "北京"], ["天安门", "在", "北京"]]
SCHEMES = {
    "bmes": lambda word: "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E",
    "bi": lambda word: "B" + "I" * (len(word) - 1),
    "joint": lambda word: [f"{label}-{'nv'[word in '爱在']}" for label in SCHEMES["bmes"](word)],
}


@pytest.fixture(scope="module", params=SCHEMES)
def model(request):
    y = [[label for word in words for label in SCHEMES[request.param](word)] for words in SENTENCES]
    return ll.CRF("characters").fit([list("".join(words)) for words in SENTENCES], y).model_


def test_cuts_as_it_was_taught(model):
    texts = list(map("".join, SENTENCES)) * 11_000
    assert segment(model, iter(texts), n_jobs=3) == SENTENCES * 11_000
    assert character_labels(model, texts[:2000]) == model.predict(map(list, texts[:2000]))


def test_white_space_parts_words_and_the_model_knows(model):
    assert segment(model, ["", " \t", "北 京\n"]) == [[], [" \t"], ["北", " ", "京", "\n"]]
    assert character_labels(model, ["北 京"])[0][1][0] in "BS"


def test_dictionary_words_are_kept_whole(model):
    (words,) = segment(model, ["北京大学在北京"], {"北京大学", "北京大"})
    assert words == ["北京大学", "在", "北京"]
    assert segment(model, ["北京"], ll.Lexicon(["北"])) == [["北", "京"]]
    assert segment(model, ["北京 大学"], ["北京大学"]) == [["北京", " ", "大学"]]


@given(st.lists(st.text(st.characters() | st.sampled_from("北京 \u3000\n\u0301😀\ud800"))), st.booleans())
def test_nothing_is_lost(model, texts, listed):
    for text, words in zip(texts, segment(model, texts, ["京北"] if listed else None), strict=True):
        assert "".join(words) == text
        assert all(word.isspace() or word.split() == [word] for word in words)
        assert not listed or words.count("京北") == text.count("京北")


def test_files_are_cut_in_the_same_places(model, tmp_path):
    (path := tmp_path / "raw.txt").write_text("我爱北京大学 天安门\n", "utf-8")
    (sentence,) = read_sentences(path, "segmented", labelled=False)
    line = sentence.annotated(character_labels(model, [sentence.text], ["爱北"])[0])
    words = segment(model, [sentence.text], ["爱北"])[0]
    assert [item.partition("/")[0] for item in line.split()] == [word for word in words if word != " "]


def test_a_model_without_long_words_keeps_them_whole_too():
    model = ll.CRF("characters").fit([list("在北京大学")], [list("SBEBE")]).model_
    assert segment(model, ["在北京大学在"], ["北京大学"]) == [["在", "北京大学", "在"]]
    assert character_labels(model, ["在北京大"], ["北京大"]) == [list("SBME")]


@pytest.mark.parametrize("name", ["MEMM", "HMM"])
def test_other_taggers(name):
    y = [list("".join(map(SCHEMES["bmes"], words))) for words in SENTENCES]
    tagger = getattr(ll, name)().fit([list("".join(words)) for words in SENTENCES], y)
    assert tagger.segment(["我爱北京大学 京", ""], ["北京大学"]) == [["我", "爱", "北京大学", " ", "京"], []]


def test_refusals(model):
    with pytest.raises(ValueError, match=r"pass \[text\]"):
        segment(model, "北京")
    with pytest.raises(ValueError, match="but one is 'NOUN'"):
        segment(ll.CRF().fit([["a"]], [["NOUN"]]).model_, ["a"])
