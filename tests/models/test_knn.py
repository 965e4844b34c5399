import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import squarely as sq
from squarely.kernels import nearest
from squarely.models import holding
from squarely.models.knn.index import Index


def by_sorting(x, queries, k):
    squares = ((queries[:, None] - x) ** 2).sum(2)
    rows = squares.argsort(kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squares, rows, 1)), rows


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "digits", "diabetes"])
def test_predictions_are_scikit_learns(name, weights):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x = x[:, x[::2].std(0) > 0]
    kind = KNeighborsRegressor if name == "diabetes" else KNeighborsClassifier
    peer = make_pipeline(StandardScaler(), kind(7, weights=weights)).fit(x[::2], y[::2])
    task = "regression" if name == "diabetes" else "classification"
    model = sq.knn(x[::2], y[::2], k=7, weights=weights, task=task)
    np.testing.assert_allclose(model.predict(x[1::2]), peer.predict(x[1::2]), rtol=1e-10)
    if name != "diabetes":
        expected = peer.predict_proba(x[1::2])
        np.testing.assert_allclose(model.predict_proba(x[1::2]), expected, atol=1e-10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.integers(1, 9), st.integers(1, 40), st.sampled_from([1, 3, 1000]))
def test_the_search_is_exact_and_ties_go_to_the_earlier_row(n, features, k, values):
    random = np.random.default_rng(n)
    x, queries = (random.integers(0, values, (size, features)).astype(float) for size in (n, 20))
    model = sq.knn(x + 2.0**45, np.zeros(n), k=min(k, n), standardize=False)
    found, expected = model.neighbors(queries + 2.0**45), by_sorting(x, queries, k)
    np.testing.assert_array_equal(found, expected)


def test_many_features_are_searched_exactly():
    random = np.random.default_rng(0)
    x, queries = (random.integers(0, 3, (size, 25)).astype(float) for size in (1001, 131))
    model = sq.knn(x + 2.0**45, np.zeros(len(x)), k=9, standardize=False)
    np.testing.assert_array_equal(model.neighbors(queries + 2.0**45), by_sorting(x, queries, 9))


def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    x = np.random.default_rng(0).normal(size=(600, 3))
    scale = np.array([0.3, 0.0, 7.0])
    answers = []
    for compiled in (True, False):
        for name in ("divide", "bound", "search"):
            kernel = getattr(nearest, name)
            way = (lambda _, *a, k=kernel: k(np.inf, *a)) if compiled else None
            monkeypatch.setattr(nearest, name, way or (lambda _, *a, k=kernel: k.interpret(*a)))
        answers.append([Index.of(x[:n], scale).nearest(x[:9] + 0.1, 4) for n in (70, 600)])
        monkeypatch.undo()
    np.testing.assert_array_equal(*answers)
    expected = by_sorting(x * scale, (x[:9] + 0.1) * scale, 4)[1]
    np.testing.assert_array_equal(answers[0][1][1], expected)


@pytest.mark.parametrize(
    ("standardize", "units"), [(True, [1e-200, 1e200]), (False, 1e250), (False, 1e-250)]
)
def test_extreme_units_change_nothing(standardize, units):
    x = np.random.default_rng(1).normal(size=(60, 2))
    plain, scaled = (sq.knn(each, x[:, 0], standardize=standardize) for each in (x, x * units))
    np.testing.assert_array_equal(scaled.predict(1.1 * x * units), plain.predict(1.1 * x))


def test_rows_at_no_distance_take_all_the_weight():
    model = sq.knn([0, 0, 1, 4], [1.0, 2.0, 9.0, 3.0], k=3, weights="distance")
    assert model.predict([0, 3]) == pytest.approx([1.5, (3 + 9 / 2 + 1 / 3) / (1 + 1 / 2 + 1 / 3)])


def test_categories_gaps_and_the_summary():
    data = {"a": [0, 2, 0, 2, None], "g": list("uuvvu"), "y": list("pqrsp")}
    model = sq.knn("y ~ a + g", data, k=1)
    new = {"a": [2, None], "g": ["v", "u"]}
    assert model.predict(new)[0] == "s" and np.isnan(model.predict(new)[1])
    distances, rows = sq.knn("y ~ a + g", data, k=4).neighbors(new)
    np.testing.assert_allclose(distances[0] ** 2, [0, 2, 4, 6])
    assert rows.tolist() == [[3, 1, 2, 0], [-1] * 4]
    assert "standardised" in str(model) and "Dropped 1 of 5" in str(model)


def test_the_model_keeps_its_own_rows():
    x, y = np.arange(9.0)[:, None], np.arange(9.0)
    model = sq.knn(x, y, k=1)
    x[:], y[:] = 0, 0
    assert model.predict([7]) == [7]


def test_saving_says_that_the_file_holds_the_rows(tmp_path):
    with pytest.warns(sq.SquarelyWarning, match="holds all 9 training rows"):
        sq.knn(np.arange(9.0), np.arange(9.0)).save(tmp_path / "model.json")


def test_each_k_is_scored_by_leaving_one_out():
    x, y = datasets.load_wine(return_X_y=True)
    table = sq.knn(x, y, standardize=False, task="classification").by_k(3)
    peers = [KNeighborsClassifier(k).fit(x, y) for k in (1, 2, 3)]
    assert table["accuracy"].tolist() == [np.mean(peer.predict(None) == y) for peer in peers]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "whole number"),
        ({"k": 2.5}, "whole number"),
        ({"k": 4}, "smaller k"),
        ({"weights": [1, 1, 1]}, "'uniform' or"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sq.SquarelyError, match=message):
        sq.knn([1, 2, 3], [1.5, 2, 3], **options)


def test_a_distance_that_overflows_is_refused():
    with pytest.raises(sq.DataError, match="too large"):
        sq.knn([1, 2, 3], [1.5, 2, 3], k=1).predict([1e200])


@pytest.mark.parametrize("fit", ["knn", "tree"])
def test_what_will_not_fit_is_refused(fit, monkeypatch):
    monkeypatch.setattr(holding, "free_memory", lambda: 1e6)
    x = np.broadcast_to(np.arange(100.0), (50_000, 100))
    with pytest.raises(sq.LimitError, match="in memory"):
        getattr(sq, fit)(x, np.arange(50_000.0))


@pytest.mark.parametrize("offset", [0, 2.0**40])
def test_scaling_many_features_parts_no_ties(offset):
    random = np.random.default_rng(0)
    x, queries = (random.integers(0, 3, (n, 14)) * 1.0 for n in (2000, 70))
    x[0] += 1e6  # which the rough copies are measured from
    scale = np.full(14, 0.3)
    squares = np.cumsum(((queries[:, None] - x) * scale) ** 2, 2)[:, :, -1]
    found = Index.of(x + offset, scale).nearest(queries + offset, 9)[1]
    np.testing.assert_array_equal(found, squares.argsort(kind="stable")[:, :9])


def test_a_tree_built_on_threads_is_exact():
    x = np.random.default_rng(0).integers(0, 90, (9000, 2)) * 1.0
    found = Index.of(x, np.ones(2)).nearest(x[:50] + 0.5, 6)[1]
    np.testing.assert_array_equal(found, by_sorting(x, x[:50] + 0.5, 6)[1])


def test_a_feature_that_only_rounding_varies_is_ignored():
    a, b = np.random.default_rng(0).normal(size=(2, 99)) / 9
    x = np.column_stack([a, (b + 0.3) - b])
    assert np.ptp(x[:, 1]) > 0
    found = sq.knn(x, b).neighbors(x)[1]
    np.testing.assert_array_equal(found, by_sorting(x[:, :1], x[:, :1], 5)[1])
