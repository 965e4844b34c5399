"""Penalties with more columns than rows, where the rows are kept in place of their sums."""

import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from squarely import estimators
from squarely.design import bind
from squarely.design.splits import Split
from squarely.linear.penalised import gathering
from squarely.linear.penalised.gathering import Unsummed
from tests import exact
from tests.linear.test_penalised import KINDS, assert_optimal, table
from tests.reference import assert_digits

pytestmark = pytest.mark.filterwarnings(
    "error::squarely.ConvergenceWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::squarely.ExtrapolationWarning",
)


def frame(rows=30, columns=120):
    x, y = table(rows, columns)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def messy():
    """Gaps, weights of 0, long integers, a category, and a level that only a dropped row has."""
    data, each = frame(36), np.arange(36)
    data["x5"], data["x6"] = data.x5 + 1e9, 1_700_000_000_000_000_000 + each**2
    data["x7"], data["x8"], data["x9"] = 2.5, data.x0, 1.0 * (each == 7)
    data = data.assign(g=np.array(list("cab"))[each % 3], w=each % 5 * 0.7, site=each // 3)
    data.loc[3, ["x2", "g"]], data.loc[8, "g"], data.loc[11, "site"] = (np.nan, "z"), None, np.nan
    return data


def assert_same(found, expected, digits=7):
    assert (found.terms, found.selected) == (expected.terms, expected.selected)
    for name in ("n", "dropped", "missing", "ranges"):
        assert getattr(found, name) == getattr(expected, name)
    for name in ("alpha", "coef", "r2", "mse"):
        assert_digits(getattr(found, name), getattr(expected, name), digits)
    for name in ("alphas", "cv_mse", "cv_se"):
        assert_digits(getattr(found.path, name), getattr(expected.path, name), digits)
    ours, theirs = found.path.standardized, expected.path.standardized
    np.testing.assert_allclose(ours, theirs, atol=10.0**-digits * abs(theirs).max())


@pytest.fixture
def summed(monkeypatch):
    """Makes a fit from sums, however few its rows."""

    def fit(function, *data, **options):
        with monkeypatch.context() as patch:
            patch.setattr(gathering, "_NARROW", np.inf)
            return function(*data, **options)

    return fit


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ . - site - w", {}),
        ("y ~ . - site - w", {"weights": "w", "cluster": "site", "folds": 3, "choose": "1se"}),
        ("y ~ . - site - w + x1^3 + x3:g", {"standardize": False, "seed": 4}),
        ("y ~ . - site - w - x5 - x6", {"intercept": False, "weights": "w"}),
        ("y ~ . - site - w", {"positive": True}),
    ],
)
def test_rows_give_what_their_sums_give(summed, kind, formula, options):
    fit, data = KINDS[kind][0], messy()
    found, expected = fit(formula, data, **options), summed(fit, formula, data, **options)
    assert isinstance(found.moments, Unsummed) != isinstance(expected.moments, Unsummed)
    assert_same(found, expected, 6)
    assert_digits(found.loss_at(found.path.coef[5]), expected.loss_at(found.path.coef[5]), 9)
    assert "summed" not in vars(found.moments)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [3, 109, 110])
def test_on_both_sides_of_the_switch(summed, kind, rows):
    fit, data = KINDS[kind][0], table(rows, 110)
    found = fit(*data)
    assert isinstance(found.moments, Unsummed) == (rows < 110)
    assert_same(found, summed(fit, *data), 6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("intercept", "weighted"), [(True, False), (True, True), (False, True)])
def test_it_is_scikit_learns(kind, intercept, weighted):
    (x, y), (ours, theirs) = table(25, 400), KINDS[kind]
    weights = np.arange(25) % 4 * 1.5 if weighted else None
    found = ours(x, y, alpha=0.4, standardize=False, intercept=intercept, weights=weights)
    model = theirs(0.4, fit_intercept=intercept).fit(x, y, sample_weight=weights)
    assert_digits(found.coef, [model.intercept_] * intercept + [*model.coef_], 7.5)
    assert_digits(found.mse, np.average((model.predict(x) - y) ** 2, weights=weights), 7)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.integers(2, 30),
    st.floats(-7, 0),
    st.sampled_from([1, 1, 0.5, 0]),
    st.booleans(),
)
def test_the_answer_is_optimal_even_with_ties(seed, rows, size, l1_ratio, standardize):
    random = np.random.default_rng(seed)
    x = random.integers(0, 2 + seed % 3, (rows, 250)).astype(float)
    y = random.integers(0, 5, rows) + 1.0
    assert_optimal(sq.lasso(x, y, alpha=10**size, l1_ratio=l1_ratio, standardize=standardize), x, y)


def test_the_lasso_keeps_the_first_of_identical_columns():
    x, y = table(20, 70)
    found = sq.lasso(np.tile(x, 5), y)
    assert not found.path.coef[:, 71:].any()
    assert_digits(found.coef[:71], sq.lasso(x, y, alpha=found.alpha).coef, 12)


@pytest.mark.parametrize("name", ["offset", "smooth", "one huge column"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [2.0**-30, 4])
def test_ridge_keeps_its_digits(name, intercept, alpha):
    x, y = table(9, 104)
    if name == "smooth":
        x = np.exp(-((np.linspace(0, 1, 104) - np.linspace(0.3, 0.7, 9)[:, None]) ** 2))
    x = (
        x + 1e9
        if name == "offset"
        else x * np.where(np.arange(104) == 3, 1e9 if "huge" in name else 1, 1)
    )
    rows, targets = exact.design(list(x.T), False), exact.design([y], False)[:, 0]
    means, mean = rows.sum(0) / 9 * intercept, targets.sum() / 9 * intercept
    rows = rows - means
    dual = exact.invert((rows @ rows.T + np.diag([Fraction(alpha)] * 9)).tolist())
    slopes = rows.T @ (dual @ (targets - mean))
    found = sq.ridge(x, y, alpha=alpha, standardize=False, intercept=intercept)
    truth = np.array([mean - means @ slopes] * intercept + [*slopes], float)
    assert_digits(found.coef, truth, 9 if name == "offset" and not intercept else 12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["outlier", "stamps", "tiny", "huge"])
def test_hard_cross_validation(summed, kind, name):
    (x, y), fit, options = table(20, 104), KINDS[kind][0], {"alpha": [3, 0.1], "folds": 3}
    if name == "outlier":
        x[11, 1] = 1e12
    elif name == "stamps":  # whose terms cancel
        x, options = x + 1e7, options | {"intercept": False, "standardize": False}
    else:
        size = 1e-150 if name == "tiny" else 1e150
        x, y, options = x * size, y * size, {"weights": np.full(20, 1 / size)}
    assert_same(fit(x, y, **options), summed(fit, x, y, **options), 6)


@pytest.mark.parametrize("rows", [36, 150])
def test_any_source(tmp_path, rows):
    dd = pytest.importorskip("dask.dataframe")
    data = frame(rows).assign(g=np.repeat(list("cab"), rows // 3))
    data.to_csv(tmp_path / "rows.csv", index=False)
    whole = sq.lasso("y ~ .", data)
    pieces = (data[top : top + 7] for top in range(0, rows, 7))
    for source in tmp_path / "rows.csv", pieces, dd.from_pandas(data, npartitions=4):
        found = sq.lasso("y ~ .", source)
        assert isinstance(found.moments, Unsummed) == (rows == 36)
        assert_digits(found.coef, whole.coef, 8)
        assert_digits(found.path.cv_mse, whole.path.cv_mse, 8)


def test_the_moments_are_those_of_the_rows():
    batch = next(bind("y ~ . - site - w", messy(), weights="w", groups="site").batches())
    found, expected = Unsummed.of(batch), batch.moments()
    for name in expected._fields:
        np.testing.assert_equal(getattr(found, name), getattr(expected, name))


def test_saved_pickled_and_shown(tmp_path):
    data = messy()
    found = sq.lasso("y ~ . - site - w + x1^3", data, weights="w")
    copied, data = pickle.loads(pickle.dumps(found)), data.dropna()
    found.save(tmp_path / "model.json")
    for other in sq.load(tmp_path / "model.json"), copied:
        assert str(other) == str(found)
        assert (other.predict(data) == found.predict(data)).all()
        assert_same(other, found)
    found.report(tmp_path / "report.html", data)


def test_the_model_has_its_own_copy_of_the_rows():
    x, y = table(20, 110)
    expected, found = sq.ridge(x, y, alpha=50).mse, sq.ridge(x, y, alpha=50)
    x[:] = y[:] = 0
    assert found.mse == expected


def test_no_penalty_and_nothing_to_fit():
    x, y = table(6, 110)
    with pytest.warns(sq.AliasWarning):
        assert len(sq.ridge(x, y, alpha=0).aliased) == 105
    for fit in sq.ridge, sq.lasso:
        assert fit(x, np.full(6, 3.0)).coef.tolist() == [3] + [0] * 110
        assert fit(0 * x, np.arange(6)).coef.tolist() == [2.5] + [0] * 110
        assert fit(x[:1], [3], alpha=1).coef.tolist() == [3] + [0] * 110
        assert_digits(fit(x, y, alpha=1e308).predict(x), np.full(6, y.mean()), 14)
        assert_digits(fit(x, y, alpha=1e-300).predict(x), y, 12)


def test_bad_rows():
    x, y = table(6, 110)
    with pytest.raises(sq.DataError, match="empty"):
        sq.lasso("y ~ .", frame()[:0])
    with pytest.raises(sq.DataError, match="No rows are left"):
        sq.lasso(x, y, weights=np.zeros(6))
    with pytest.raises(sq.DataError, match="Give an alpha"):
        sq.lasso(x[:2], y[:2])
    with pytest.raises(sq.DataError, match="row 0 is negative"):
        sq.ridge(x, y, weights=np.arange(6) - 1)
    x[4, 2] = np.inf
    with pytest.raises(sq.DataError, match=r"x3.*row 4"):
        sq.ridge(x, y)
    x[4, 2] = np.nan
    with pytest.raises(sq.DataError, match="contains NaN, in x3"):
        estimators.Lasso().fit(x, y)


@pytest.mark.parametrize("kind", KINDS)
def test_memory_grows_with_the_rows_and_not_their_sums(kind):
    (x, y), fit = table(30, 3000), KINDS[kind][0]
    fit(x[:, :200], y)  # which compiles
    tracemalloc.start()
    try:
        found = fit(x, y)
        assert str(found)
        assert len(found.path) == 100
        assert estimators.Ridge().fit(x, y).score(x, y) > 0.99
        assert tracemalloc.get_traced_memory()[1] < 3000**2 * 8
    finally:
        tracemalloc.stop()


def spectra(rows=60, columns=400):
    """Twelve overlapping peaks and a little noise, so that the columns' scales are far apart."""
    random, places = np.random.default_rng(0), np.linspace(0, 1, columns)
    amounts = random.lognormal(size=(rows, 12))
    x = amounts @ np.exp(-(((places - random.uniform(0, 0.6, (12, 1))) / 0.08) ** 2))
    return x + 1e-4 * random.normal(size=x.shape), amounts[:, 0] + 0.05 * random.normal(size=rows)


@pytest.mark.parametrize("name", ["spectra", "repeated rows"])
def test_ridge_is_a_fit_to_each_fold_though_the_scales_are_far_apart(name):
    x, y = spectra() if name == "spectra" else table(40, 300)
    if name != "spectra":
        x = np.tile(x[:20], (2, 1)) * np.geomspace(1, 1e-8, 300)
    path, folds = sq.ridge(x, y, standardize=False).path, Split(5).parts(next(bind(x, y).batches()))
    for at in (20, 60, 99):
        squares = 0
        for held in (folds == fold for fold in range(5)):
            model = sq.ridge(x[~held], y[~held], alpha=path.alphas[at], standardize=False)
            squares += ((model.predict(x[held]) - y[held]) ** 2).sum()
        assert_digits(path.cv_mse[at], squares / len(y), 6)


@pytest.mark.filterwarnings("ignore::squarely.ConvergenceWarning")
def test_a_penalty_below_rounding_overflows_nothing(summed):
    options = {"alpha": [1e-3, 1e-16, 1e-18], "l1_ratio": 0.5, "standardize": False}
    for found in sq.lasso(*spectra(), **options), summed(sq.lasso, *spectra(), **options):
        assert np.isfinite(found.curve.mse).all()
        assert found.cv_mse < 0.01
