import json
import random

import numpy as np
import pytest

from loglinear import read_sentences
from loglinear.formats.sequences.list_cells import list_in


@pytest.mark.parametrize("spell", [str, json.dumps, lambda x: str(np.array(x)), lambda x: str(list(np.array(x)))])
def test_a_list_is_read_however_it_was_spelt(spell):
    draw, pieces = random.Random(0), ["a", "é", "😀", " ", "'", '"', "\\", ",", "]", "[", "\n", "...", "\xa0", "/"]
    for _ in range(200):
        words = ["".join(draw.choices(pieces, k=draw.randint(0, 4))) for _ in range(draw.randint(0, 30))]
        numbers = draw.choices([0, 7, 12, -100], k=len(words))
        for items in (words, numbers, list(map(float, numbers))):
            assert list_in(spell(items)) == items


@pytest.mark.parametrize("cell", ["[", "[sic]", "['a' 'b]", "[1] and [2]", "['a''b']", "['\\x']", "[" * 5000 + "]"])
def test_other_text_stays_text(cell):
    assert list_in(cell) == cell


def test_a_list_that_numpy_shortened_is_refused(saved):
    path = saved(f"tokens,tags\n['a'],[0]\n['b'],[1]\n{np.array(['a'] * 2000)},{np.zeros(2000, int)}\n", "a.csv")
    with pytest.raises(ValueError, match=r"line 4: 'tokens' must be a list.*NumPy saved it"):
        list(read_sentences(path))


def test_a_frame_may_hold_its_lists_as_text():
    (sentence,) = read_sentences({"tokens": ["['to' 'Rome']"], "tags": ["[0 1]"]}, label_names=["O", "B-LOC"])
    assert (sentence.tokens, sentence.labels) == (["to", "Rome"], ["O", "B-LOC"])
