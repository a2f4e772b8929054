import numpy as np
import pytest

import loglinear as ll


def test_four_outcomes_and_the_loaded_die():
    found = ll.maxent_distribution([1, 2, 3, 4], [(lambda x: x <= 2, 0.4)])
    np.testing.assert_allclose(found.probabilities, [0.2, 0.2, 0.3, 0.3], atol=1e-12)
    assert found.multipliers == pytest.approx([np.log(2 / 3)])
    assert found.entropy == pytest.approx(ll.entropy([2, 2, 3, 3]))
    die = ll.maxent_distribution(range(1, 7), [(float, 4.5)])
    np.testing.assert_allclose(die.probabilities, [0.05435, 0.07877, 0.11416, 0.16545, 0.23977, 0.34749], atol=5e-6)


@pytest.mark.parametrize(("mean", "spread"), [(0.5, 1), (1000, 0.5)])
def test_a_mean_and_a_variance_give_the_normal(mean, spread):
    grid = mean + np.linspace(-12, 12, 481)
    found = ll.maxent_distribution(grid, [(float, mean), (lambda x: (x - mean) ** 2, spread**2)])
    normal = np.exp(-(((grid - mean) / spread) ** 2) / 2)
    np.testing.assert_allclose(found.probabilities, normal / normal.sum(), atol=1e-9)


def test_a_prior_redundant_constraints_and_none():
    assert ll.maxent_distribution("abc", prior=[1, 3, 0]).probabilities.tolist() == pytest.approx([0.25, 0.75, 0])
    constraints = [(lambda x: x == "a", 0.5), (lambda x: x != "a", 0.5), (lambda x: 1, 1)]
    assert ll.maxent_distribution("abc", constraints, [9, 1, 3]).probabilities == pytest.approx([0.5, 0.125, 0.375])


def test_constraints_can_force_a_zero():
    assert ll.maxent_distribution(range(1, 7), [(float, 6)]).probabilities.tolist() == [0, 0, 0, 0, 0, 1]
    found = ll.maxent_distribution("abcd", [(lambda x: x == "a", 0.3), (lambda x: x in "ab", 0.3)])
    assert found.probabilities == pytest.approx([0.3, 0, 0.35, 0.35]) and found.probabilities[1] == 0


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([(float, 7)], "cannot be met: float ranges from 1 to 6"),
        ([(lambda x: x == 1, 0.6), (lambda x: x == 2, 0.6)], "contradict"),
        ([(lambda x: 1 / (x - 3), 0)], "failed on 3"),
    ],
)
def test_constraints_that_cannot_be_met_say_so(constraints, message):
    with pytest.raises(ValueError, match=message):
        ll.maxent_distribution(range(1, 7), constraints)
