"""An HMM's guess at the label of a word that it has not seen."""

import numpy as np

import loglinear as ll
from loglinear.features.encoded import Rows
from loglinear.features.symbols import Guesser
from loglinear.features.vocabulary import Vocabulary


def test_each_clues_counts_are_smoothed_by_the_estimate_before_it():
    template = ll.Template("U1:%x[0,0|suffix:1]\nU2:%x[0,0|suffix:2]")
    counts, totals = np.array([[4.0, 0, 1], [0, 3, 2]]), np.array([10.0, 30, 60])
    rows = Rows(np.array([0, 2, 4]), np.array([0, 2, 1, 2], np.int32), counts[counts > 0])
    guesser = Guesser(template, Vocabulary.of(["U1:g", "U2:ng"]), rows, np.array([2.0, 7]), totals, 0.0)
    prior = totals / 100
    by_one_letter = (counts[0] + 2 * prior) / (5 + 2)
    by_two_letters = (counts[1] + 7 * by_one_letter) / (5 + 7)
    np.testing.assert_allclose(guesser.probabilities(["cat", "dog", "sing"]), [prior, by_one_letter, by_two_letters])
