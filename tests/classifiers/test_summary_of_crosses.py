"""A summary with crosses has treatment coding, as statsmodels' formulas do."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import logit

import loglinear as ll


def check(frame, label, formula, **parameters):
    model = ll.LogisticRegression(C=math.inf, features=ll.Table(**parameters))
    table = model.fit(frame.drop(columns=label), frame[label]).summary()
    theirs = logit(f"{label} ~ {formula}", frame).fit(disp=False, tol=1e-12)
    names = [re.sub(r"(?:C\()?(\w+)\)?\[(?:T\.)?(.*?)\]", r"\1=\2", name) for name in theirs.params.index]
    rows = {frozenset(name.replace("Intercept", "intercept").split(":")): row for row, name in enumerate(names)}
    order = [rows[frozenset(term.split(" & "))] for term in table["term"]]
    assert sorted(order) == list(range(len(names)))
    np.testing.assert_allclose(table["coefficient"], theirs.params.iloc[order], atol=1e-6)
    np.testing.assert_allclose(table["std_error"], theirs.bse.iloc[order], atol=1e-6)
    assert table.collinear == []
    return table


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("crosses", "formula"),
    [([("a", "b")], "a * b + c + x"), ([("b", "a"), ("c", "b")], "a * b + b * c + x"), (True, "(a + b + c) ** 2 + x")],
)
def test_any_crosses_in_any_order(seed, crosses, formula):
    random = np.random.default_rng(seed)
    columns = {
        name: random.choice(levels, 600) for name, levels in {"a": [*"pqr"], "b": [*"st"], "c": [*"vwz"]}.items()
    }
    frame = pd.DataFrame(columns | {"x": random.normal(size=600), "y": random.integers(2, size=600)})
    table = check(frame[random.permutation(frame.columns)], "y", formula, crosses=crosses, numeric="x")
    assert sorted(table.references) == ["a=p", "b=s", "c=v"]


@pytest.mark.parametrize("columns", [["Pclass", "Sex"], ["Sex", "Pclass"]])
def test_titanic(corpora, columns):
    frame = pd.read_csv(next((corpora / "titanic").glob("*.csv*")))[[*columns, "Survived"]]
    table = check(frame, "Survived", "C(Pclass) * Sex", crosses=[columns], categorical="Pclass")
    assert table["coefficient"][0] == pytest.approx(3.412, abs=5e-4)
