"""Inverse prediction, against Fieller's formula and exact arithmetic. The data is invented."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import stdtrit

import squarely as sq
from tests import exact
from tests.reference import assert_digits

X = np.linspace(1, 10, 15)
NOISE = np.random.default_rng(0).normal(size=15)


def fieller(x, y, new, w, new_weight=1.0, level=0.95):
    """The textbook's closed form for a line."""
    x_mean, y_mean = np.average(x, weights=w), np.average(y, weights=w)
    sxx = (w * (x - x_mean) ** 2).sum()
    slope = (w * (x - x_mean) * (y - y_mean)).sum() / sxx
    variance = (w * (y - y_mean - slope * (x - x_mean)) ** 2).sum() / (len(x) - 2)
    k = stdtrit(len(x) - 2, (1 + level) / 2) ** 2 * variance
    g, d = k / (slope**2 * sxx), (new - y_mean) / slope
    half = math.sqrt(k / slope**2 * (d**2 / sxx + (1 - g) * (1 / w.sum() + 1 / new_weight)))
    return x_mean + d, x_mean + (d - half) / (1 - g), x_mean + (d + half) / (1 - g)


def answer(found):
    return found.x, found.lower, found.upper


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([-50, -1, 0.4, 3, 1e4]), st.floats(2, 9), st.floats(0.5, 0.99))
def test_lines_match_fieller(slope, at, level):
    y = 2 + slope * X + NOISE / 2
    fit = sq.fit(X, y)
    new = float(fit.predict([at])[0])
    found = fit.invert(new, level)
    assert_digits(answer(found), fieller(X, y, new, np.ones(15), level=level), 10)
    assert isinstance(found.x, float) and float(found) == found.x
    assert found.bounded and not found.extrapolated


def test_a_weighted_fit_needs_the_new_weight():
    y, w = 3 * X + X * NOISE / 5, X**-2
    fit = sq.fit(X, y, weights=w)
    with pytest.raises(sq.OptionError, match="weight"):
        fit.invert(9)
    found = fit.invert([9, 21], weights=[1 / 9, 1 / 49])
    expected = [fieller(X, y, 9, w, 1 / 9), fieller(X, y, 21, w, 1 / 49)]
    assert_digits(np.transpose(answer(found)), expected, 11)
    for bad in (0, -1, math.nan, [1, 2, 3]):
        with pytest.raises(sq.DataError, match="weight"):
            fit.invert([9, 21], weights=bad)


@pytest.mark.parametrize(
    ("x", "degree", "noise"),
    [(X, 2, 0.1), (X + 2000, 3, 0.1), (X * 60 + 1.7e9, 2, 0.1), (X, 6, 1e-3), (X, 2, 1e-9)],
)
def test_polynomials_against_exact_arithmetic(x, degree, noise):
    y = X + 0.08 * X**2 + noise * NOISE
    found, truth = sq.fit(x, y, degree=degree).invert(8.0), exact.fit(exact.powers(x, degree), y)
    df = 14 - degree
    reach = Fraction(float(stdtrit(df, 0.975))) ** 2 * truth.loss / df

    def miss_and_band(at):
        row = np.array([Fraction(at) ** k for k in range(degree + 1)])
        return row @ truth.exact_coef - 8, reach * (1 + row @ truth.inverse @ row)

    step = max(1e-10 * (found.upper - found.lower), 2 * np.spacing(found.upper))
    assert miss_and_band(found.x - step)[0] < 0 < miss_and_band(found.x + step)[0]
    for end, outward in ((found.lower, -step), (found.upper, step)):
        (inner, band), (outer, far_band) = map(miss_and_band, (end - outward, end + outward))
        assert inner**2 < band and outer**2 > far_band


@pytest.mark.filterwarnings("ignore::squarely.ExtrapolationWarning")
@pytest.mark.parametrize("options", [{"se": "HC3"}, {"intercept": False}, {"cluster": X // 2}])
@pytest.mark.parametrize("degree", [1, 2])
def test_the_band_meets_y_at_both_ends(degree, options):
    fit = sq.fit(X, X + 0.05 * X**2 + NOISE / 5, degree=degree, **options)
    y = np.linspace(1.5, 14, 9)
    found = fit.invert(y)
    assert_digits(fit.predict(found.x), y, 13)
    assert_digits(fit.interval(found.lower).upper, y, 12)
    assert_digits(fit.interval(found.upper).lower, y, 12)


def test_the_ends_of_the_range_are_in_it():
    for degree in (1, 2, 3):
        fit = sq.fit(X, 0.3 * X + 0.07 * X**2 + NOISE / 50, degree=degree)
        found = fit.invert(fit.predict(X))
        assert_digits(found.x, X, 13)
        assert not found.extrapolated.any()


def test_a_weak_slope_leaves_the_interval_unbounded():
    fit = sq.fit(X, 0.02 * X + NOISE)
    found = fit.invert(fit.predict([5.0])[0])
    assert fit.p[1] > 0.05
    assert (found.lower, found.upper, found.bounded) == (-math.inf, math.inf, False)
    assert "unbounded" in str(found)
    barely = 1 - fit.p[1] * 1.0001
    expected = fieller(X, 0.02 * X + NOISE, found.y, np.ones(15), level=barely)
    assert_digits(answer(fit.invert(found.y, barely)), expected, 8)


def test_a_line_goes_beyond_its_range_with_a_flag():
    fit = sq.fit(X, 2 * X + NOISE)
    with pytest.warns(sq.ExtrapolationWarning, match="1 to 10"):
        found = fit.invert([10, 1e9, math.nan])
    assert found.extrapolated.tolist() == [False, True, False]
    assert_digits(np.transpose(answer(found))[1], fieller(X, 2 * X + NOISE, 1e9, np.ones(15)), 11)
    assert np.isnan(answer(found)).tolist() == [[False, False, True]] * 3


def test_no_solution_and_several_are_errors():
    fit = sq.fit(X, (X - 4) ** 2, degree=2)
    with pytest.raises(sq.DataError, match=r"No solution.*y = 40.*1 to 10.*to 36"):
        fit.invert([25, 40])
    with pytest.raises(sq.DataError, match="No solution"):
        fit.invert(-1)
    with pytest.raises(sq.DataError, match=r"Several solutions.*x = 2, 6\."):
        fit.invert(4)
    with pytest.raises(sq.DataError, match=r"Several solutions.*x = 1, 7\."):
        fit.invert(9)
    assert_digits(answer(fit.invert(25)), [9, 9, 9], 13)  # the other root, -1, is out of range
    assert_digits(fit.invert(0).x, 4, 7)
    assert_digits(sq.fit(X, (X - 5) ** 3, degree=3).invert(0).x, 5, 4)


def test_the_interval_covers_a_far_branch_that_could_also_give_y():
    fit = sq.fit(X, (X - 4) ** 2 + NOISE, degree=2)
    found = fit.invert(fit.predict([1.0])[0] + 0.5)
    assert found.lower < 1 < 6.5 < found.x < found.upper


@pytest.mark.parametrize(
    ("written", "forward"),
    [
        ("log(x)", np.log),
        ("log10(x + 1)", lambda x: np.log10(x + 1)),
        ("log1p(x)", np.log1p),
        ("sqrt(x)", np.sqrt),
        ("exp(-x / 5)", lambda x: np.exp(-x / 5)),
        ("I(1000 / (x + 273.15))", lambda x: 1000 / (x + 273.15)),
        ("I(7 - 2 * x + 1)", lambda x: 8 - 2 * x),
        ("I(x^0.3)", lambda x: x**0.3),
        ("I(x^-1)", lambda x: 1 / x),
        ("I(1.1^x)", lambda x: 1.1**x),
    ],
)
def test_transformations_are_undone(written, forward):
    u = forward(X)
    y = np.exp((u - u.mean()) / u.std() + NOISE / 50)
    found = sq.fit(f"log(y) ~ {written}", {"x": X, "y": y}).invert(1.2)
    x, *ends = forward(np.array(answer(found)))
    assert_digits([x, *sorted(ends)], fieller(u, np.log(y), math.log(1.2), np.ones(15)), 10)
    assert found.lower < found.x < found.upper
    assert "values of y and x" in " ".join(str(found).split())


@pytest.mark.filterwarnings("ignore::squarely.ExtrapolationWarning")
def test_a_transformation_bounds_the_answer():
    roots = sq.fit("y ~ sqrt(x)", {"x": X, "y": np.sqrt(X) + NOISE / 5})
    assert roots.invert(0.3).lower == 0
    with pytest.raises(sq.DataError, match="No x gives y = -2"):
        roots.invert(-2)
    assert sq.fit("y ~ I(1/x)", {"x": X, "y": 1 / X + NOISE / 9}).invert(0.12).upper == math.inf
    with pytest.raises(sq.DataError, match="logarithm"):
        sq.fit("log(y) ~ x", {"x": X, "y": X}).invert(-1)
    ratio = sq.fit("y ~ I(a / b)", {"a": X, "b": np.full(15, 2), "y": X}).invert(3)
    assert (ratio.feature, ratio.x) == ("I(a / b)", 1.5)


def test_dates():
    days = np.datetime64("2024-01-01") + np.arange(15)
    found = sq.fit("y ~ day", {"day": days, "y": 2.0 * np.arange(15)}).invert(7)
    assert found.x == 19723 + 3.5
    assert found.dates()[0] == np.datetime64("2024-01-04T12:00")
    assert "2024-01-04T12:00:00" in str(found)


def test_no_spare_rows_give_no_interval():
    assert_digits(answer(sq.fit([1, 3], [2, 6]).invert(4)), [2, None, None], 14)
    assert sq.fit(X, X).invert([]).x.shape == (0,)


@pytest.mark.filterwarnings("ignore::squarely.AliasWarning")
@pytest.mark.parametrize(
    ("formula", "y", "message"),
    [
        ("y ~ x + z", 1, "one numeric predictor"),
        ("y ~ x + g", 1, "one numeric predictor"),
        ("y ~ 1", 1, "one numeric predictor"),
        ("y ~ sin(x)", 1, "single x"),
        ("y ~ I(1 / z)", 1, "single z"),
        ("same ~ x", 1, "flat"),
        ("y ~ same", 1, "flat"),
        ("y ~ x", math.inf, "infinite"),
        ("y ~ x", "4", "text"),
        ("y ~ x", [[1, 2]], "shape"),
    ],
)
def test_refusals(formula, y, message):
    data = {"x": X, "y": X + NOISE, "z": NOISE, "g": X > 5, "same": np.ones(15)}
    with pytest.raises(sq.SquarelyError, match=message):
        sq.fit(formula, data).invert(y)
