"""Small inputs, against certified and exact answers."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import squarely as sq
from tests import exact
from tests.reference import DATA, HARD, NIST, assert_digits, nist, numeric_columns

pytestmark = pytest.mark.filterwarnings("ignore::squarely.AliasWarning")


def both_forms(case, path, target):
    """The fit from arrays, and from a formula on the file."""
    data, weights = numeric_columns(path), case.get("weights")
    options = {"degree": case["degree"], "intercept": case["intercept"]}
    x = np.column_stack([data[name] for name in case["features"]])
    yield sq.fit(x, data[target], weights=weights and data[weights], **options)
    yield sq.fit(f"{target} ~ {' + '.join(case['features'])}", path, weights=weights, **options)


@pytest.mark.parametrize("name", NIST)
def test_nist(name):
    case, path = nist(name)
    for fit in both_forms(case, path, "y"):
        for figure in ("coef", "std_err", "sigma", "r2"):
            assert_digits(getattr(fit, figure), case[figure], 13)
        assert_digits(fit.f, case["f"] or np.inf, 12)


@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_cases(case):
    for fit in both_forms(case, DATA / "hard" / case["file"], case["target"]):
        for figure, expected in case["expect"].items():
            assert_digits(getattr(fit, figure), expected, 13)


@pytest.mark.parametrize(
    "formula", ["x + x^2 + x^3", "x^3 + x + I(x*x)", "I(x^2) + poly(x, 3)", "x**3 + x**2 + x"]
)
def test_polynomials_are_centred_however_they_are_spelled(formula):
    x = 1.7e9 + np.arange(40.0)
    y = np.sin(np.arange(40) / 9)
    fit = sq.fit(f"y ~ {formula}", {"x": x, "y": y})
    truth = exact.fit(exact.powers(x, 3), y)
    order = [fit.terms.index(term) for term in ("Intercept", "x", "x^2", "x^3")]
    assert_digits(fit.coef[order], truth.coef, 13)
    assert_digits(fit.std_err[order], truth.std_err, 13)
    assert_digits(fit.predict(x), exact.design(exact.powers(x, 3)) @ truth.exact_coef, 13)


def test_powers_without_their_lower_ones_are_not_shifted():
    x, y = np.arange(1990, 2020), np.cos(np.arange(30))
    fit = sq.fit("y ~ 0 + x + x^3", {"x": x, "y": y})
    exact.assert_close(fit, exact.fit(exact.powers(x, 3)[::2], y, intercept=False), 13)


def test_a_power_of_an_aliased_column_keeps_its_raw_coefficient():
    rng = np.random.default_rng(1)
    a, b, y = rng.integers(50, 90, (3, 30))
    with pytest.warns(sq.AliasWarning, match="c is a linear combination of a, b"):
        fit = sq.fit("y ~ a + b + c + c^2", {"a": a, "b": b, "c": a + b, "y": y})
    truth = exact.fit([a, b, (a + b) ** 2], y)
    assert_digits(fit.coef, np.insert(truth.coef, 3, np.nan), 13)
    assert_digits(fit.std_err, np.insert(truth.std_err, 3, np.nan), 13)


def test_a_float32_total_is_aliased_but_a_float32_polynomial_is_not():
    rng = np.random.default_rng(2)
    a, b, y = rng.uniform(10, 99, (3, 60)).astype(np.float32)
    assert sq.fit(np.column_stack([a, b, a + b]), y).aliased == ["x3"]
    years = a + np.float32(1950)
    exact.assert_close(sq.fit(years, y, degree=9), exact.fit(exact.powers(years, 9), y), 12)


@pytest.mark.parametrize("x_unit", [1e-300, 1e-160, 1, 1e160, 1e300])
@pytest.mark.parametrize(("y_unit", "w_unit"), [(1e-5, 1e-300), (1e5, 1e300), (1, 1)])
def test_no_unit_is_too_large_or_small(x_unit, y_unit, w_unit):
    x, y, w = np.random.default_rng(3).uniform(1, 2, (3, 20)) * [[x_unit], [y_unit], [w_unit]]
    exact.assert_close(sq.fit(x, y, weights=w), exact.fit([x], y, w), 13)


def test_zeros_are_exact():
    assert sq.fit([0.1, 0.2, 0.7], [0.2, 0.4, 1.4]).coef.tolist() == [0, 2]
    assert sq.fit([1, 2, 3, 4, 5], [4, 1, 0, 1, 4]).slope == 0


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(8, 70),
    offsets=st.lists(st.sampled_from([0, 1e3, -1e7]), min_size=1, max_size=4),
    unit=st.sampled_from([1e-9, 1, 1e12]),
    weighted=st.booleans(),
    intercept=st.booleans(),
)
def test_random_designs(seed, rows, offsets, unit, weighted, intercept):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(rows, len(offsets))) + offsets) * unit
    y = x.sum(1) / unit + rng.normal(size=rows)
    weights = rng.integers(0, 5, rows) * 0.3 if weighted else None
    assume(weights is None or np.count_nonzero(weights) > len(offsets) + 2)
    fit = sq.fit(x, y, weights=weights, intercept=intercept)
    exact.assert_close(fit, exact.fit(x.T, y, weights, intercept), 13)
