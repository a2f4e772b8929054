"""A record's prediction is the same alone, in a batch and in any order."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import loglinear as ll
from loglinear.features.batch import take_rows

pytestmark = pytest.mark.filterwarnings("ignore::loglinear.UnseenCellWarning")

ROWS = 12
PARIS = datetime.timezone(datetime.timedelta(hours=1))
POOLS = {
    "aware": [datetime.datetime(2024, 3, 1, hour, tzinfo=PARIS) for hour in (0, 1, 13)],
    "naive": [datetime.datetime(2024, 3, 1, 0, 0, 0, micro) for micro in (0, 1, 500_000)],
    "date": [datetime.date(2024, 3, day) for day in (1, 2, 3)],
    "duration": [datetime.timedelta(seconds=seconds) for seconds in (-1, 0.25, 86_400)],
    "long": [2**53, 2**53 + 1, 2**62 + 1],
    "medium": [2**24, 2**24 + 1, 7],
    "fraction": [0.1, 0.7, -0.0, 0.0],
    "decimal": [Decimal("2.50"), Decimal("0.10"), Decimal("3.00")],
    "truth": [True, False],
    "text": ["a", "A", "007", "NA"],
}
TYPES = {"medium": pa.int32(), "aware": pa.timestamp("us", "Europe/Paris"), "fraction": pa.float32()}
CLASSIFIERS = [ll.LogisticRegression, ll.MaxEntClassifier, ll.NaiveBayes]
WORDS = ["Rome", "rome", "New", "York", "2", "figs", "北京", "é", "e-mail", "!"]
VECTORS = ll.Embeddings(["rome", "york", "figs"], [[1, 0], [0.5, 0.25], [0, 2]])
CITIES = ll.Lexicon(["Rome", "New York"])


def arrow(columns):
    return pa.table({name: pa.array(cells, TYPES.get(name)) for name, cells in columns.items()})


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


NULLABLE = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
NULLABLE |= {pa.float32(): pd.Float32Dtype(), pa.string(): pd.StringDtype()}
FORMS = {
    "pandas": lambda columns: arrow(columns).to_pandas(),
    "nullable": lambda columns: arrow(columns).to_pandas(types_mapper=NULLABLE.get),
    "pandas-arrow": lambda columns: arrow(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "category": lambda columns: arrow(columns).to_pandas(types_mapper=NULLABLE.get).astype("category"),
    "object": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars": lambda columns: pl.from_arrow(arrow(columns)),
    "arrow": arrow,
    "columns": dict,
    "arrays": lambda columns: {name: cells.to_numpy() for name, cells in arrow(columns).to_pandas().items()},
    "records": records,
    "lists": lambda columns: [list(row.values()) for row in records(columns)],
    "array": lambda columns: np.array([list(row.values()) for row in records(columns)], object),
}


def drawn(pool, random, size=ROWS):
    """Every item of the pool, and then more at random."""
    return [pool[i] for i in random.permutation([*range(len(pool)), *random.integers(len(pool), size=size)][:size])]


def check(predict, X, random, size=ROWS):
    together = predict(X)
    order = random.permutation(size)
    for chosen in [order, order[:2], order[2:5], *order[:, None]]:
        for row, answer in zip(chosen, predict(take_rows(X, chosen)), strict=True):
            np.testing.assert_allclose(answer, together[row], atol=1e-12, err_msg=f"row {row} among {chosen}")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", POOLS)
def test_each_type_of_column_in_each_form(name, form):
    random = np.random.default_rng(0)
    X = FORMS[form]({name: drawn([*POOLS[name], None], random), "x": drawn([0.5, 1.5], random)})
    for features in [ll.Table(categorical=[0])] + [ll.Table(bins=None)] * (name in ("medium", "fraction", "decimal")):
        check(ll.NaiveBayes(features).fit(X, np.arange(ROWS) % 3).predict_proba, X, random)


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_whole_tables_with_cells_that_training_lacked(seed, form):
    random = np.random.default_rng(seed)
    training = FORMS[form]({name: drawn(pool[:-1], random) for name, pool in POOLS.items()})
    X = FORMS[form]({name: drawn([*pool, None], random) for name, pool in POOLS.items()})
    features = ll.Table(crosses=True, categorical=[4], numeric=[7])
    check(CLASSIFIERS[seed % 3](features=features).fit(training, np.arange(ROWS) % 3).predict_proba, X, random)


@pytest.mark.parametrize("name", ["aware", "naive", "date", "duration", "long", "medium", "truth"])
def test_a_cell_is_the_same_category_in_every_form(name):
    columns = {name: [*POOLS[name], None]}
    labels = list(range(len(columns[name])))
    model = ll.NaiveBayes(ll.Table(categorical=[0])).fit(columns, labels)
    for form in FORMS.keys() - ({"pandas", "arrays"} if name == "long" else set()):  # They hold it as a float.
        assert model.predict(FORMS[form](columns)).tolist() == labels, form


@pytest.mark.parametrize(
    "spellings",
    [
        ["2024-03-01 01:00:00+01:00", "2024-03-01T00:00:00Z"],
        ["86400000000 microseconds", "1 day, 0:00:00", "1 days 00:00:00"],
    ],
)
def test_times_as_text_match_times_as_values(spellings):
    value = POOLS["aware"][1] if "2024" in spellings[0] else POOLS["duration"][2]
    for text in spellings:
        assert ll.NaiveBayes(ll.Table()).fit([["a"], [text]], [0, 1]).predict([[value]]) == [1]
        assert ll.NaiveBayes(ll.Table()).fit([["a"], [value]], [0, 1]).predict([[text]]) == [1]


def test_cells_that_are_equal_but_spelt_differently():
    random = np.random.default_rng(0)
    X = {"a": drawn([1, True, 1.0, 0, False, Decimal("2.5"), Decimal("2.50"), 2**60, float(2**60), "1"], random)}
    check(ll.NaiveBayes(ll.Table(categorical="a")).fit(X, np.arange(ROWS)).predict_proba, X, random)


def test_each_dict_spells_its_keys_in_its_own_way():
    random = np.random.default_rng(0)
    model = ll.NaiveBayes(ll.Table()).fit({"town": ["a", "b"], "n": [1, 2]}, [0, 1])
    pool = [{"town": "a"}, {"Town": "b", "n": 1}, {" town": "b", "N": 2, "id": 3}, {"TOWN": "a", "town": "b"}, {}]
    check(model.predict_proba, drawn(pool, random), random)
    for X in ([{"city": "a"}], [{"town": "a"}, {"city": "a"}]):
        with pytest.raises(ValueError, match="lacks the columns"):
            model.predict(X)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "form", [np.array, np.float32, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix, pd.DataFrame, pl.DataFrame]
)
def test_matrices(kind, form):
    random = np.random.default_rng(0)
    X = form(random.random((ROWS, 3)) * random.integers(2, size=(ROWS, 3)))
    check(kind().fit(X, np.arange(ROWS) % 3).predict_proba, X, random)


def sentences(random):
    return [random.choice(WORDS, length).tolist() for length in drawn([0, 1, 2, 5], random)]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    ("features", "form"),
    [
        (None, " ".join),
        ([ll.Text((1, 2), (2, 3), min_count=2), VECTORS, CITIES], " ".join),
        (None, lambda words: ["bias", *words]),
        (None, lambda words: {word: len(word) if len(words) > 2 else word for word in words}),
    ],
)
def test_documents_lists_and_dicts(kind, features, form):
    random = np.random.default_rng(0)
    training, X = (list(map(form, sentences(random))) for _ in range(2))
    check(kind(features=features).fit(training, np.arange(ROWS) % 3).predict_proba, X, random)


@pytest.mark.parametrize(
    ("model", "token"),
    [
        (ll.CRF(["words", VECTORS, CITIES]), str),
        (ll.CRF(), lambda word: {"word": word, "size": len(word)}),
        (ll.CRF(ll.Table()), lambda word: {"word": word, "size": len(word)}),
        (ll.MEMM(tag_dictionary=2), str),
        (ll.MEMM("words", order=2, beam=2, buckets=64), lambda word: (word, word[0])),
        (ll.HMM(), str),
    ],
)
def test_taggers(model, token):
    random = np.random.default_rng(0)
    training, X = ([list(map(token, words)) for words in sentences(random)] for _ in range(2))
    model.fit(training[:6], [random.integers(3, size=len(tokens)).tolist() for tokens in training[:6]])
    check(model.predict_proba, X, random)
    check(model.predict, X, random)


def test_extractor():
    random = np.random.default_rng(0)
    model = ll.Extractor().fit(["2 figs", "Rome !"] * 5, [[(2, 6, "FOOD")], [(0, 4, "CITY")]] * 5)

    def spans(texts):
        return [[(span.start, span.end, span.probability) for span in found] for found in model.predict(texts)]

    X = list(map(" ".join, sentences(random)))
    assert any(spans(X))
    check(spans, X, random)
