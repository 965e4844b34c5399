"""Inputs large enough for the fast kernel and for threads, against exact arithmetic."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import squarely as sq
from tests import exact
from tests.reference import DATA, HARD, assert_digits, numeric_columns

pytestmark = pytest.mark.filterwarnings("ignore::squarely.AliasWarning")


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_cases_repeated(case, sort):
    data, expect = numeric_columns(DATA / "hard" / case["file"]), case["expect"]
    repeats = 2_000_000 // len(data[case["target"]])
    grow = (lambda a: np.repeat(a, repeats)) if sort else (lambda a: np.tile(a, repeats))
    fit = sq.fit(
        np.array([grow(data[name]) for name in case["features"]]).T,
        grow(data[case["target"]]),
        degree=case["degree"],
        intercept=case["intercept"],
        weights=case["weights"] and grow(data[case["weights"]]),
    )
    coef = np.array(expect["coef"], float)
    n, rank = expect["n"], np.count_nonzero(~np.isnan(coef))
    shrink = np.sqrt((n - rank) / (n * repeats - rank))
    errors = np.array(expect["std_err"], float) * shrink if n > rank else 0 * coef
    assert fit.n == n * repeats
    assert_digits(fit.std_err, errors, 10)
    assert_digits(fit.sigma, (expect["sigma"] or 0) * shrink * np.sqrt(repeats), 10)
    assert_digits(fit.r2, expect["r2"], 10)
    assert (np.isnan(fit.coef) == np.isnan(coef)).all()
    assert not (abs(fit.coef - coef) > 1e-10 * np.maximum(abs(coef), errors * fit.n**0.5)).any()


def plain(rng, rows):
    return rng.normal(size=(rows, 5))


def outlier_first(rng, rows):
    x = plain(rng, rows)
    x[0] = [1e9, -1e7, 0, 1e3, 1]
    return x


def collinear(gap):
    def make(rng, rows):
        x = plain(rng, rows)
        x[:, 3] = x[:, 0] - x[:, 1] + gap * x[:, 3]
        return x

    return make


DESIGNS = {
    "plain": plain,
    "offset": lambda rng, rows: plain(rng, rows) + np.array([1e9, -1e5, 0, 1e11, 7]),
    "rescaled": lambda rng, rows: plain(rng, rows) * [1e-30, 1e30, 1, 1e-8, 1e100],
    "sorted": lambda rng, rows: np.sort(rng.lognormal(size=(rows, 5)), axis=0),
    "outlier first": outlier_first,
    "float32": lambda rng, rows: plain(rng, rows).astype(np.float32) + np.float32(100),
    "few values": lambda rng, rows: rng.choice([0.1, 0.3, 0.7], (rows, 5), p=[0.9, 0.05, 0.05]),
    "nanoseconds": lambda rng, rows: 1_760_000_000 * 10**9 + rng.integers(0, 10**5, (rows, 5)),
    "all of int64": lambda rng, rows: rng.integers(-(2**63), 2**63 - 1, (rows, 5)),
    **{f"collinear {gap}": collinear(gap) for gap in (3e-2, 1e-2, 1e-3, 1e-6, 1e-9)},
}


@pytest.mark.parametrize("noise", [1, 2e-2, 1e-7])
@pytest.mark.parametrize("name", DESIGNS)
def test_random_designs(name, noise):
    rng = np.random.default_rng(len(name))
    x = DESIGNS[name](rng, 10_007)
    centred = (x - x[5]).astype(float)
    y = (centred / centred.std(0)).sum(1) + noise * rng.normal(size=len(x))
    weights = rng.uniform(0.1, 9, len(x)) if len(name) % 2 else None
    grown = [None if a is None else np.repeat(a, 30, 0) for a in (x, y, weights)]
    fit = sq.fit(grown[0], grown[1], weights=grown[2])
    exact.assert_close(fit, exact.fit(x.T, y, weights, repeats=30))


@pytest.mark.parametrize("degree", [2, 5, 13])
def test_polynomials(degree):
    rng = np.random.default_rng(degree)
    x = np.sort(rng.integers(2000 * 64, 2030 * 64, 2000)) / 64
    y = np.sin(x / 5) + rng.normal(size=len(x))
    fit = sq.fit(np.repeat(x, 500), np.repeat(y, 500), degree=degree)
    exact.assert_close(fit, exact.fit(exact.powers(x, degree), y, repeats=500))


@pytest.mark.parametrize("features", [1, 2, 3, 6, 7, 9, 33, 130, 300])
@pytest.mark.parametrize("order", "CF")
def test_every_width_with_gaps(features, order):
    rng = np.random.default_rng(features)
    rows = 2_000_000 // features**2 + 5000 + features
    x = np.asarray(rng.normal(size=(rows, features)), order=order)
    y = x @ rng.normal(size=features) + rng.normal(size=rows)
    x[rng.integers(0, rows, 9), -1] = y[-1] = np.nan
    x[-1] = 50  # a dropped row must not widen the range
    kept = ~np.isnan(x[:, -1] + y)
    design = np.column_stack([np.ones(kept.sum()), x[kept]])
    coef, loss = np.linalg.lstsq(design, y[kept])[:2]
    variances = np.linalg.inv(design.T @ design).diagonal() * loss / (kept.sum() - features - 1)
    fit = sq.fit(x, y)
    np.testing.assert_allclose(fit.coef, coef, atol=1e-12)
    assert_digits(fit.std_err, np.sqrt(variances), 11)
    assert list(fit.ranges.values()) == list(zip(x[kept].min(0), x[kept].max(0), strict=True))


@pytest.mark.parametrize("kind", ["perfect", "aliased", "constant"])
def test_wide_problems_that_are_not_plain(kind):
    rng = np.random.default_rng(0)
    x, planted = rng.integers(-99, 99, (900, 280)), rng.integers(1, 9, 281).astype(float)
    if kind != "perfect":
        x[:, 200], planted[201] = x[:, 3] + x[:, 9] if kind == "aliased" else 4, np.nan
    fit = sq.fit(x, planted[0] + x @ np.nan_to_num(planted[1:]))
    assert_digits(fit.coef, planted, 14)
    assert fit.sigma == 0


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", ">f8", "masked"])
def test_the_input_is_never_copied_whole(dtype, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # each converts a slice of its own
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 99, (1_500_000, 8), np.int8), rng.random(1_500_000)
    x = np.ma.masked_equal(x, 0) if dtype == "masked" else x.astype(dtype)
    sq.fit(x[:200_000], y[:200_000])
    tracemalloc.start()
    sq.fit(x[:, ::2], y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


@pytest.mark.parametrize("form", ["masked", "objects", "nulls"])
def test_gaps_in_any_form_leave_the_same_rows(form):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 99, (600_000, 4)).astype(float), rng.integers(0, 99, 600_000)
    gaps = x == 0
    given = {
        "masked": lambda: np.ma.masked_array(x, gaps),
        "objects": lambda: np.where(gaps, None, x),
        "nulls": lambda: pl.DataFrame(np.where(gaps, np.nan, x)).fill_nan(None),
    }[form]()
    kept = ~gaps.any(1)
    fit = sq.fit(given, y)
    design = np.c_[np.ones(kept.sum()), x[kept]]
    np.testing.assert_allclose(fit.coef, np.linalg.lstsq(design, y[kept])[0], 1e-9, 1e-12)
    assert np.array_equal(np.isnan(fit.predict(given)), ~kept)
