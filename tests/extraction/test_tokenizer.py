import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loglinear.text.tokenizer import Tokenizer

ANY_TEXT = st.text(st.characters() | st.sampled_from(" \t\n\0a1é\u0301\u200d😀🇫中\ud800"))


@pytest.mark.parametrize(
    "tokens",
    [
        "买|了|iPhone|15|。",
        "500|mg|/|día",
        " (|a|-|b| -| €|5|)",
        "cafe\u0301|,|हिन्दी|!|!",
        "a|👨‍👩‍👧|👍🏽|🇫🇷|🇩🇪|1️⃣|a",
        "東|京|タ|ワ|ー|へ|서|울|에|ที่|นี่",
    ],
)
def test_default_tokens(tokens):
    assert Tokenizer()(tokens.replace("|", "")) == tokens.split("|")


@given(st.lists(st.text("abZ019 \t.-_")))
def test_ascii_agrees_with_a_regex(texts):
    ours, theirs = Tokenizer().cut(texts), Tokenizer(r"[a-zA-Z]+|[0-9]+|\S").cut(texts)
    assert [word.strip() for word in ours.words] == theirs.words
    assert ours.starts.tolist() == theirs.starts.tolist()
    assert ours.places.tolist() == theirs.places.tolist()


@given(st.lists(ANY_TEXT))
def test_tokens_are_all_of_the_text_but_its_white_space(texts):
    tokens = Tokenizer().cut(texts)
    for text, words, first in zip(texts, tokens.sequences(), tokens.starts[:-1], strict=True):
        assert words == Tokenizer()(text)
        words = [word.removeprefix(" ") for word in words]
        assert "".join(words) == "".join(text.split())
        assert words == [text[a:b] for a, b in tokens.places[first : first + len(words)]]


def test_regex_keeps_its_flags_and_ignores_groups_and_empty_matches():
    tokenizer = Tokenizer(**Tokenizer(re.compile("(a)?b*", re.IGNORECASE)).state())
    assert tokenizer("AB-b") == ["AB", "b"]


@pytest.mark.parametrize("pattern", ["(", 3, b"a", re.compile(b"a")])
def test_bad_tokenizer(pattern):
    with pytest.raises(ValueError, match="regular expression"):
        Tokenizer(pattern)
