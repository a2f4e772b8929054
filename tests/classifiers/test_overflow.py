"""Feature values that are finite, but whose scores are not."""

import numpy as np
import pytest
from reference import toy_rows

import loglinear as ll


@pytest.mark.parametrize("classes", [2, 3])
def test_the_row_whose_scores_overflow_is_named(classes):
    model = ll.LogisticRegression().fit(*toy_rows(classes=classes))
    with pytest.raises(ValueError, match=r"row 1: .* overflow"):
        model.predict_proba(np.outer([1, 1e305, 1], [1, 0, 0, 0]))
