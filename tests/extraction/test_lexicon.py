import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.formats.word_lists import read_word_list
from loglinear.models.lexicons import with_lexicon


def slow_marks(entries, tokens, ignore_case):
    def plain(text):
        return "".join((text.casefold() if ignore_case else text).split())

    known, marks = set(map(plain, entries)), ""
    while (at := len(marks)) < len(tokens):
        sizes = [
            stop - at
            for stop in range(at + 1, len(tokens) + 1)
            if plain(tokens[at]) and plain(tokens[stop - 1]) and plain("".join(tokens[at:stop])) in known
        ]
        marks += "O" if not sizes else "S" if sizes[-1] == 1 else "B" + "I" * (sizes[-1] - 2) + "E"
    return marks


@settings(max_examples=300)
@given(
    st.lists(st.text("aaaA ß中", max_size=5), max_size=12),
    st.lists(st.lists(st.text("aaaA s中\0\ud800", max_size=2), max_size=9), max_size=3),
    st.booleans(),
)
def test_agrees_with_trying_every_run(entries, sequences, ignore_case):
    marks = ll.Lexicon(entries, ignore_case=ignore_case).find(Batch.of_sequences(sequences))
    expected = "".join(slow_marks(entries, tokens, ignore_case) for tokens in sequences)
    assert "".join("OBIES"[mark] for mark in marks) == expected


def test_a_large_list_finds_its_entries_and_nothing_else():
    lexicon = ll.Lexicon(f"{number} th" for number in range(0, 40_000, 2))
    tokens = [token for number in range(40_000) for token in (str(number), "th")]
    assert "".join(lexicon.marks(tokens)) == "BEOO" * 20_000


@pytest.mark.parametrize("entry", ["St. Ives", ("St", ".", "Ives")])
def test_any_tokenisation_matches(entry):
    lexicon = pickle.loads(pickle.dumps(ll.Lexicon([entry])))
    assert lexicon.marks([("St.", "N"), ("Ives", "N")]) == ["B", "E"]
    assert "".join(lexicon.marks(list("St. Ives"))) == "BIIIIIIE"
    assert lexicon.marks(["St.", "Ivesham"]) == lexicon.marks(["st.", "ives"]) == ["O", "O"]


def test_saved_with_the_model_and_replaced_without_training(tmp_path):
    X, y = [[word] for word in ("ab", "cd", "ef", "gh")], [["DRUG"], ["DRUG"], ["O"], ["O"]]
    ll.CRF(["words", ll.Lexicon(["AB", "cd", "xy"], "drug", True)]).fit(X, y).save(tmp_path / "m")
    model = ll.load(tmp_path / "m").model_
    assert with_lexicon(model, "drug", ["ZW"]).predict([["xy"], ["zw"]]) == [["O"], ["DRUG"]]
    assert model.predict([["xy"], ["zw"]]) == [["DRUG"], ["O"]]
    with pytest.raises(ValueError, match="no lexicons named 'city'; it has 'drug'"):
        with_lexicon(model, "city", [])


@pytest.mark.parametrize(
    ("entries", "message"),
    [("a.txt", "list of entries"), (["a", None], "entry 1"), (["a", "b" * 1001], "entry 1"), (["\0"], "NUL")],
)
def test_bad_entries(entries, message):
    with pytest.raises(ValueError, match=message):
        ll.Lexicon(entries)


def test_bad_tokens():
    with pytest.raises(ValueError, match="sequence 0, token 1"):
        ll.Lexicon(["a"]).marks(["a", {"word": "a"}])


def test_word_list(tmp_path):
    (path := tmp_path / "list.txt").write_bytes("\ufeffSão Paulo \t\r\n\r\n#1".encode())
    assert read_word_list(path) == ["São Paulo", "#1"]
    path.write_text("a\nb\t3\n")
    with pytest.raises(ValueError, match="line 2: expected one entry a line"):
        read_word_list(path)
