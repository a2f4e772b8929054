"""The kernels that read strings, against plain Python."""

import unicodedata

import numpy as np
import pytest

import loglinear as ll
from loglinear.kernels.strings import BASE, PRIME, Strings
from loglinear.text.document_words import split_words


@pytest.mark.parametrize("length", [0, 1, 63, 64, 65, 128, 200])
def test_a_fingerprint_is_the_polynomial_of_the_bytes(length):
    text = np.random.default_rng(length).bytes(length)
    expected = sum((byte + 1) * pow(BASE, k, PRIME) for k, byte in enumerate(reversed(text))) % PRIME
    assert Strings.of([text]).fingerprints().tolist() == [expected]
    assert Strings.of([text]).pieces().tolist() == [[expected, pow(BASE, length, PRIME)]]


def test_only_letters_digits_and_symbols_are_words_in_every_range_of_utf8():
    points = [*range(0x80, 0x900), *range(0xA000, 0xA800), *range(0x1F000, 0x1F700), *range(0xE0000, 0xE0200)]
    characters = list(map(chr, points))
    expected = [each for each in characters if unicodedata.category(each)[0] in "LMNPS"]
    assert split_words(Strings.of([" ".join(characters)])).strings.tolist() == expected


def test_a_new_name_at_the_end_of_a_sequence_is_spelled_from_that_sequence():
    model = ll.CRF(ll.Template("U:%x[0,0]/%x[1,0]")).fit([["a"], ["b"], ["c", "d"]], [["X"], ["Y"], ["X", "Y"]])
    assert {row[0] for row in model.weights().rows()} == {"U:a/_B+1", "U:b/_B+1", "U:c/d", "U:d/_B+1"}
