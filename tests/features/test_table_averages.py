"""A blank that training did not have, and an unseen category, contribute their column's average effect."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import loglinear as ll
from loglinear.features.batch import Batch
from loglinear.features.table.averages import one_warning_of_unseen_cells
from loglinear.training.encoding import inputs_by_table

pytestmark = pytest.mark.filterwarnings("ignore::loglinear.UnseenCellWarning")

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "age": RANDOM.integers(20, 70, 20).tolist(),
    "town": RANDOM.choice(["a", "a", "b", "c"], 20).tolist(),
    "sex": RANDOM.choice(["f", "m"], 20).tolist(),
    "debt": (RANDOM.integers(0, 3, 20) ** 2).tolist(),
}
LABELS, WEIGHTS = RANDOM.integers(3, size=20), RANDOM.integers(1, 4, 20)
ROW = {name: cells[0] for name, cells in COLUMNS.items()}
TABLE = ll.Table(bins=3, crosses=True, numeric=["debt"])
MODELS = [
    ll.LogisticRegression(features=TABLE),
    ll.MaxEntClassifier(TABLE),
    ll.MaxEntClassifier(TABLE, c1=0.3),
    ll.MaxEntClassifier(TABLE, buckets=2**20),
    ll.NaiveBayes(TABLE),
    ll.NaiveBayes(TABLE, kind="bernoulli"),
    ll.NaiveBayes([ll.Table(bins=None, ignore=[2, 3]), ll.Table(bins=None, ignore=[0, 1])], kind="bernoulli"),
]


@pytest.mark.parametrize("model", MODELS)
def test_the_score_is_the_mean_over_the_columns_training_values(model, tmp_path):
    model.fit(COLUMNS, LABELS, WEIGHTS).save(tmp_path / "model")
    for gaps in [{"age": None}, {"town": "new"}, {"sex": ""}, {"debt": None}, {"age": "NA", "town": "new"}]:
        values = itertools.product(*(COLUMNS[name] for name in gaps))
        filled = [ROW | dict(zip(gaps, each, strict=True)) for each in values]
        weights = np.prod(list(itertools.product(WEIGHTS, repeat=len(gaps))), axis=1)
        expected = np.average(model.model_.scores(filled), axis=0, weights=weights)
        for each in (model, ll.load(tmp_path / "model")):
            np.testing.assert_allclose(each.model_.scores([ROW, ROW | gaps])[1], expected, atol=1e-10)
        assert model.explain(ROW | gaps, 1)["contribution"].sum() == pytest.approx(expected[1])


def test_explain_names_the_averages():
    model = ll.MaxEntClassifier(ll.Table(crosses=[("town", "sex")])).fit(COLUMNS, LABELS)
    features = set(model.explain(ROW | {"town": "new", "sex": "m"})["feature"])
    assert features >= {"town=(average)", "town=(average) & sex=m", "sex=m"}


def test_one_warning_counts_the_cells():
    model = ll.MaxEntClassifier(TABLE).fit(COLUMNS | {"sex": [None, *COLUMNS["sex"][1:]]}, LABELS)
    with pytest.warns(ll.UnseenCellWarning, match="^4 cells") as caught:
        model.predict([ROW | {"age": None, "debt": None}, ROW | {"sex": None}, ROW | {"age": None, "town": "new"}])
    assert [each.message.counts for each in caught] == [{"age": 2, "town": 1, "debt": 1}]


def test_the_warnings_of_many_batches_add_up():
    model = ll.MaxEntClassifier(TABLE).fit(COLUMNS, LABELS)
    with pytest.warns(ll.UnseenCellWarning) as caught, one_warning_of_unseen_cells():
        for _ in range(3):
            model.predict([ROW | {"age": None}])
    assert [each.message.counts for each in caught] == [{"age": 3}]


def test_further_training_sees_the_same_averages():
    model = ll.MaxEntClassifier(ll.Table(bins=3, crosses=[("town", "sex")])).fit(COLUMNS, LABELS).model_
    rows = [ROW | {"age": None}, ROW, ROW | {"town": "new"}]
    nodes = inputs_by_table(model.encode(Batch.of_rows(rows)))["nodes"]
    np.testing.assert_allclose(nodes.matrix(len(model.names.nodes)) @ model.dense("nodes"), model.scores(rows))


def test_rows_share_the_average_of_many_categories():
    ids = [f"id{number}" for number in range(1000)]
    model = ll.NaiveBayes(ll.Table(crosses=True)).fit({"a": ids, "b": ids}, np.arange(1000) % 2).model_
    (averages,) = model.encode(Batch.of_rows([{"a": "new", "b": "new"}] * 500)).averages
    assert (len(averages.rows.ids), len(averages.mixtures.ids)) == (3 * 500, 3 * 1000)


def test_a_model_of_version_1_refuses_a_blank_that_it_has_no_bin_for():
    model = ll.load(Path(__file__).parents[1] / "saved/version-1/maxent.model")
    with pytest.raises(ValueError, match=r"row 1, column 'age' is blank.*train the model again"):
        model.predict([{"age": 20, "town": "Rome"}, {"age": None, "town": "Rome"}])
    assert model.explain({"age": 20, "town": "new"})["feature"] == ["age<60"]


def test_adult_with_two_columns_blank(corpora):
    train, test = (
        pd.read_csv(corpora / f"adult/adult-{split}.csv.gz", header=None, comment="|") for split in ("train", "test")
    )
    model = ll.MaxEntClassifier(ll.Table(ignore=[14])).fit(train, train[14])
    test[[10, 11]] = np.nan
    assert model.score(test, test[14].str.rstrip(".")) >= 0.83
