import datetime
import io
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, train_test_split

import loglinear as ll
from loglinear.features.base import Names
from loglinear.features.batch import Batch
from loglinear.features.table import conversion
from loglinear.features.table.cells import number_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.formats.rows.reader import read_examples

pytestmark = pytest.mark.filterwarnings("ignore::loglinear.UnseenCellWarning")

PEOPLE = {
    "age": [23, 35, None, 61, 35],
    "height": [1.7, 1.62, 1.8, None, 0.7],
    "zip": ["007", "120", "007", "350", None],
    "country": ["NA", "FR", None, "FR", "missing"],
    "member": [True, False, True, True, False],
    "joined": [datetime.date(2020, 1, day) for day in (1, 2, 1, 3, 2)],
}


def fit(X, weights=None, **parameters):
    return ll.Table(**parameters).fitted(Batch.of_rows(X), None, weights)


def read(table, X):
    """Each row's attributes by name, followed by its numbers."""
    names = Names(Vocabulary(growing=True), Vocabulary())
    batch = Batch.of_rows(X)
    encoded, spelt = table.encode(batch, names), names.nodes.names()
    rows = [[] for _ in range(batch.size)]
    for i, row in enumerate(rows):
        if encoded.nodes is not None:
            row += [spelt[k] for k in encoded.nodes.between(i, i + 1).ids]
        if encoded.matrix is not None:
            row += encoded.matrix[i].round(6).tolist()
    return rows


def forms(folder):
    """PEOPLE in every form that a user might have it."""
    frame = pd.DataFrame(PEOPLE)
    found = [PEOPLE, frame, frame.convert_dtypes(), pl.DataFrame(PEOPLE), frame.to_dict("records")]
    found.append(frame.astype({"height": np.float32, "joined": "datetime64[ns]", "country": "category"}))
    found.append(pl.DataFrame(PEOPLE).cast({"height": pl.Float32}))
    for text in (frame.to_csv(index=False), pl.DataFrame(PEOPLE).write_csv()):
        (folder / "people.csv").write_text(text)
        found.append(read_examples(folder / "people.csv", labelled=False).rows)
    return found


def row_of(X, i):
    return {name: cells[i : i + 1] for name, cells in X.items()} if isinstance(X, dict) else X[i : i + 1]


def test_names_are_readable_and_in_order():
    assert fit(PEOPLE, ignore=["joined", "height"]).levels() == {
        "age": ["age<30", "age∈[30,60)", "age≥60", "age=missing"],
        "zip": ["zip=007", "zip=120", "zip=350", "zip=missing"],
        "country": ["country=FR", "country=NA", 'country="missing"', "country=missing"],
        "member": ["member=False", "member=True"],
    }
    assert fit([[10], [9]], categorical=[0]).levels() == {"x0": ["x0=9", "x0=10"]}


@pytest.mark.parametrize("parameters", [{"crosses": True}, {"bins": None}, {"categorical": ["age", "height"]}])
def test_every_form_of_a_table_gives_the_same_features(tmp_path, parameters):
    table = fit(PEOPLE, **parameters)
    expected = read(table, PEOPLE)
    for X in forms(tmp_path):
        assert fit(X, **parameters) == table
        assert read(table, X) == expected
        assert [read(table, row_of(X, i))[0] for i in range(5)] == expected


def test_a_columns_type_is_fixed_by_training():
    table = fit({"code": ["007", "12", "NA"], "size": ["1", "NA", " 20 "]})
    later = {"code": ["12", "007", "7", "NA"], "size": ["007", "?", "1e3", "-inf"]}
    assert read(table, later) == [
        ["code=12", "size<20"],
        ["code=007", "size=missing"],
        ["size≥20"],
        ["code=NA", "size<20"],
    ]
    with pytest.raises(ValueError, match="row 1, column 'size': 'big' is not a number"):
        read(table, {"code": ["12", "12"], "size": ["1", "big"]})
    with pytest.raises(ValueError, match="row 0, column 'size': 'big' is not a number"):
        read(table, [{"size": "big"}])


def test_what_pandas_makes_of_a_csv_file_is_still_recognised():
    cells = {"code": ["007", "012"], "price": ["2.50", "NA"]}
    frame = pd.read_csv(io.StringIO("code,price\n007,2.50\n012,NA\n"))
    assert read(fit(cells, ignore="price"), frame) == [["code=007"], ["code=012"]]
    assert read(fit(frame, ignore="code", categorical="price"), cells) == [["price=2.5"], ["price=missing"]]


def test_long_integers_stay_apart_as_categories():
    frame = pd.DataFrame({"id": [2**60, 2**60 + 1], "x": [0.5, 0.5]})
    table = fit(frame, categorical="id", ignore="x")
    assert read(table, frame[1:]) == [[f"id={2**60 + 1}"]]
    assert read(table, [{"id": 2**60 + 2}]) == [[]]


def test_a_frames_categorical_type_is_kept():
    assert fit(pd.DataFrame({"deck": pd.Categorical([3, 1])})).levels() == {"deck": ["deck=1", "deck=3"]}


def test_a_stray_word_among_numbers_is_reported():
    with pytest.warns(UserWarning, match="'size' holds numbers but also '12 kg'"):
        fit({"size": [*map(str, range(50)), "12 kg"]})


def test_columns_are_found_by_name_or_else_by_position():
    frame = pd.DataFrame({"a": ["x", "y"], "id": [1, 2], "b": ["y", "z"]})
    table, expected = fit(frame, ignore="id"), [["a=x", "b=y"], ["a=y", "b=z"]]
    for X in (frame[["b", "a"]], frame.assign(label=0), frame.to_numpy(), frame.to_numpy().tolist()):
        assert read(table, X) == expected
    assert read(table, [{"b": "y"}, {"a": "new", "b": "z"}]) == [["b=y"], ["b=z"]]
    assert read(table, []) == read(table, frame[:0]) == []
    assert read(fit(frame.to_numpy(), ignore=1), frame) == [["x0=x", "x2=y"], ["x0=y", "x2=z"]]
    numbered = pd.DataFrame(frame.to_numpy())
    assert read(fit(numbered, ignore=1), numbered[[2, 1, 0]]) == [["x0=x", "x2=y"], ["x0=y", "x2=z"]]
    for X in (frame[["a", "id"]], frame.add_suffix("2"), [{"c": "y"}]):
        with pytest.raises(ValueError, match=r"lacks the columns .*'b'"):
            read(table, X)
    with pytest.raises(ValueError, match="X has 2 columns, but the model was trained with 3"):
        read(table, [["x", "y"]])


def test_numbers_that_are_kept_take_the_median_where_missing_was_seen_and_else_the_mean():
    table = fit({"a": [1.0, None, 2.0, 90.0], "b": [1, 2, 3, 3], "c": ["x"] * 4}, bins=None)
    assert (table.column_count, table.column_names(), table.levels()) == (2, ["a", "b"], {"c": ["c=x"]})
    assert read(table, {"a": [None, 5], "b": [7, None], "c": ["x", "y"]}) == [["a=missing", "c=x", 2, 7], [5, 2.25]]
    with pytest.raises(ValueError, match="row 0, column 'b' is infinity"):
        read(table, [[1, np.inf, "x"]])


def test_encoding_leaves_the_input_alone():
    X = np.array([[1.0, np.nan], [np.nan, 2.0]])
    read(fit(X, bins=None), X)
    assert np.isnan(X).sum() == 2


def test_crosses_pair_the_attributes_of_a_row():
    X = np.random.default_rng(0).integers(0, 30, (3000, 8))
    singles = read(fit(X), X)
    assert read(fit(X, crosses=True), X) == [
        row + [" & ".join(pair) for pair in itertools.combinations(row, 2)] for row in singles
    ]
    listed = read(fit(X, crosses=[(5, 1), (1, 5)]), X)
    assert listed == [[*row, f"{row[1]} & {row[5]}"] for row in singles]


def test_a_crossed_name_can_be_looked_up_by_its_spelling():
    table = fit(PEOPLE, crosses=[("age", "member")])
    names = Names(Vocabulary.of(["age∈[30,60) & member=False"]), Vocabulary())
    assert np.diff(table.encode(Batch.of_rows(PEOPLE), names).nodes.known().offsets).tolist() == [0, 1, 0, 0, 1]


def test_bins_hold_equal_shares():
    X = np.random.default_rng(0).lognormal(size=(1000, 1))
    assert np.unique(read(fit(X), X), return_counts=True)[1].tolist() == [100] * 10


def test_a_column_of_mostly_one_value_keeps_its_resolution():
    X = np.concatenate([np.zeros(9100), np.arange(1, 901)])[:, None]
    assert sorted(np.unique(read(fit(X), X), return_counts=True)[1]) == [100] * 9 + [9100]


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=30), st.integers(2, 12))
def test_a_value_lies_in_the_bin_that_it_is_named_by(values, bins):
    table = fit({"v": values}, bins=bins)
    for value, (name,) in zip(values, read(table, {"v": values}), strict=True):
        bounds = name[1:].replace("<", "-inf,").replace("∞", "inf").strip("∈≥[()").split(",")
        low, high = map(float, [*bounds, "inf"][:2])
        assert value >= low or value == pytest.approx(low, rel=1e-6, abs=0)
        assert value < high or high == np.inf


@given(
    st.lists(st.tuples(st.none() | st.integers(-5, 20), st.sampled_from("abc"), st.integers(0, 4))),
    st.sampled_from([None, 2, 5]),
)
def test_a_weight_is_that_many_copies(rows, bins):
    rows = [(1, "a", 1), *rows]
    X, weights = [row[:2] for row in rows], [row[2] for row in rows]
    copies = [row for row, weight in zip(X, weights, strict=True) for _ in range(weight)]
    assert fit(X, np.array(weights), bins=bins) == fit(copies, bins=bins)


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        (PEOPLE, {"bins": 1}, "bins is 1"),
        (PEOPLE, {"ignore": ["agee"]}, "ignore names the column 'agee'"),
        (PEOPLE, {"ignore": list(PEOPLE)}, "no column"),
        (PEOPLE, {"numeric": ["age"], "categorical": [0]}, "'age' is in both"),
        (PEOPLE, {"numeric": ["country"]}, "row 1, column 'country': 'FR' is not a number"),
        (PEOPLE, {"crosses": ["age", "zip"]}, "pairs of different columns"),
        (PEOPLE, {"crosses": [("age", "zip")], "numeric": "age"}, "'age' is ignored or kept numeric"),
        (np.zeros((2, 200)), {"crosses": True}, "19,900 pairs"),
        ([[1, 2], [3]], {}, "row 1 has 1 cells"),
        (["text"], {}, "row 0 is 'text'"),
        ([{"a": 1}, [1]], {}, r"row 1 is \[1\]"),
        ([{"a": 1}, {"a": [1]}], {}, "row 1, column 'a'.*neither a number nor a category"),
        ({"a": [1], "b": [1, 2]}, {}, "differ in length"),
        ({1: [1], "1": [1]}, {}, "two columns named '1'"),
        (sparse.eye_array(2).tocsr(), {}, "not a csr_array"),
    ],
)
def test_bad_input_is_named(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **parameters)


def test_a_damaged_state_is_refused():
    state = fit(PEOPLE, crosses=True).state()
    with pytest.raises(ValueError, match="a cross names a column that is not there"):
        ll.Table.from_state(state | {"crosses": [[0, 6]]})
    state["columns"][0]["edges"] = np.array([2.0, 1.0])
    with pytest.raises(ValueError, match="out of order"):
        ll.Table.from_state(state)


def test_parameters_follow_scikit_learn():
    table = fit(PEOPLE, bins=3, ignore=("zip",))
    assert repr(table) == "Table(bins=3, ignore=('zip',))"
    assert clone(table) == ll.Table(3, ignore=["zip"]) != table == pickle.loads(pickle.dumps(table))
    before = read(table, PEOPLE)
    assert read(table.set_params(bins=2), PEOPLE) == before
    with pytest.raises(ValueError, match="no parameter 'bin'"):
        table.set_params(bin=2)


def test_a_saved_model_predicts_the_same(tmp_path):
    table = ll.Table(crosses=True, numeric=["height"])
    model = ll.MaxEntClassifier(table).fit(pd.DataFrame(PEOPLE), list("ababb"))
    model.save(tmp_path / "model")
    loaded = ll.load(tmp_path / "model")
    assert loaded.features == model.model_.features
    np.testing.assert_allclose(loaded.predict_proba(pl.DataFrame(PEOPLE)), model.predict_proba(PEOPLE))


def test_grid_search_sets_the_bins():
    search = GridSearchCV(ll.MaxEntClassifier(ll.Table()), {"features__bins": [2, 6]}, cv=3)
    assert search.fit(*load_iris(return_X_y=True)).best_params_ == {"features__bins": 6}


@pytest.mark.parametrize(("crosses", "least"), [(False, 0.9295), (True, 0.9573)])
def test_iris(crosses, least):
    X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), test_size=0.2, random_state=0)
    model = ll.MaxEntClassifier(ll.Table(crosses=crosses)).fit(X, y)
    assert f1_score(y_test, model.predict(X_test), average="macro") >= least


def test_adult(corpora):
    train, test = (
        pd.read_csv(corpora / f"adult/adult-{split}.csv.gz", header=None, comment="|") for split in ("train", "test")
    )
    model = ll.MaxEntClassifier(ll.Table(ignore=[14])).fit(train, train[14])
    assert model.score(test, test[14].str.rstrip(".")) >= 0.86


def test_names_and_categories_are_found_in_another_spelling():
    table = fit({"Town": ["São Paulo", "Sa\u0303o\xa0Paulo", "ab", "AB"], "n": ["x"] * 4})
    assert table.levels()["Town"] == ["Town=AB", "Town=São Paulo", "Town=ab"]
    typed = ["SÃO  PAULO ", "AB", "Ab"]
    expected = [["Town=São Paulo", "n=x"], ["Town=AB", "n=x"], ["n=x"]]
    for X in ([{" town": each, "n": "X"} for each in typed], pd.DataFrame({"N": "ｘ", "TOWN": typed})):
        assert read(table, X) == expected
        assert read(table, X[:1]) == expected[:1]


@pytest.mark.parametrize("odd", ["", "NA", "nA", "#DIV/0!", "１２", " 4", "1e3", "1_0", "-nan", "inf", "-07", "1\n2"])
def test_a_column_of_text_is_read_as_its_cells_are(odd, monkeypatch):
    for cells in ([odd, "1", "-2.5"] * 30, [".5", odd] * 40):
        table = fit({"a": cells})
        with monkeypatch.context() as patch:
            patch.setattr(conversion, "_MANY_CELLS", 1000)
            expected = read(fit({"a": cells}), {"a": cells})
        assert read(table, {"a": cells}) == expected
        is_numeric = not any("=" in level.removesuffix("=missing") for level in table.levels()["a"])
        assert is_numeric == (odd not in ("1_0", "-nan", "-07", "1\n2"))
    assert (number_of("１２．５"), number_of("−3")) == (12.5, -3)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_every_kind_of_text_in_pandas(dtype):
    frame = pd.DataFrame({"a": ["x", None, "y", "x"]}, dtype=dtype)
    assert read(fit(frame), frame) == [["a=x"], ["a=missing"], ["a=y"], ["a=x"]]


def test_amounts_with_a_unit_are_not_taken_for_categories_in_silence():
    with pytest.warns(UserWarning, match=r"'price' holds numbers but also '\$1,000'"):
        fit({"price": [f"${amount:,}" for amount in range(1000, 1030)]})


def test_full_width_codes_keep_their_zeros():
    assert fit({"a": ["００７", "７"] * 40}).levels()["a"] == ["a=００７", "a=７"]


@pytest.mark.parametrize("cells", [np.float32([0.1, 0.7]), np.array([1, 2], "m8[s]"), np.array([True, False])])
def test_declared_categories_are_spelt_as_their_values_are(cells):
    frame = pd.DataFrame({"a": cells})
    assert fit(frame.astype("category")).levels() == fit(frame, categorical=["a"]).levels()
