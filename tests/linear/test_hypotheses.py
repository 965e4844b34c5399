"""Tests of equations and comparisons of models, against R, statsmodels and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from tests import exact
from tests.reference import DATA, R, assert_digits

CARS = pd.read_csv(DATA / "r" / "mtcars.csv")
FORMULA = "mpg ~ wt + hp + cyl + wt:hp"


def cars(right, data=CARS, **options):
    return sq.fit(f"mpg ~ {right}", data, **options)


@pytest.fixture(scope="module")
def fit():
    return sq.fit(FORMULA, CARS)


def test_against_r(fit):
    case = R["mtcars"]
    for at, term in enumerate(fit.terms):
        found = fit.test(f"{term} = 0")
        expected = [case[name][at] for name in ("coef", "std_err", "t", "p")]
        assert_digits([*found.estimate, *found.std_err, *found.t, found.p], expected, 9)
    whole, table = fit.test("cyl"), case["anova2"]
    assert_digits([whole.df, whole.f, whole.p], [table[k][2] for k in ("df", "f", "p")], 9)
    assert_digits(fit.test("wt = hp = wt:hp = 0; cyl = 0").f, case["f"], 9)


@pytest.mark.parametrize("weights", [None, "disp"])
@pytest.mark.parametrize("kind", ["classical", "HC1", "HC3", "cluster"])
def test_against_statsmodels(kind, weights):
    import statsmodels.formula.api as smf

    model = smf.wls(FORMULA, CARS, weights=CARS[weights] if weights else 1.0)
    more = {"cov_kwds": {"groups": CARS.carb}} if kind == "cluster" else {}
    peer = model.fit(cov_type=kind.replace("classical", "nonrobust"), **more)
    text = "wt = 2 * hp - 5, cyl[T.c6] = cyl[T.c8]"
    ours = sq.fit(FORMULA, CARS, weights=weights, se=kind, cluster="carb" if more else None)
    found, expected = ours.test(text), peer.f_test(text)
    assert_digits([found.f, found.p], [expected.fvalue, expected.pvalue], 8)
    assert (found.df, found.df_error, found.se) == (2, expected.df_denom, kind)


@pytest.mark.parametrize("unit", [1.0, 2.0**-200])
def test_a_cubic_in_years_against_exact_arithmetic(unit):
    x = np.arange(2001.0, 2021)
    y = ((x - 2010) ** 3 / 100 + np.random.default_rng(0).normal(size=20)) * unit
    matrix = np.array([[1, 2005, 2005**2, 2005**3], [0, 1, 2 * 2015, 3 * 2015**2]], object)
    truth = exact.fit(exact.powers(x, 3), y)
    gaps = matrix @ truth.exact_coef - Fraction(unit)
    inverse = exact.invert((matrix @ truth.inverse @ matrix.T).tolist())
    found = sq.fit(x, y, degree=3).test((matrix.astype(float), unit))
    assert_digits(found.f, float(gaps @ inverse @ gaps / 2 / (truth.loss / 16)), 12)
    assert_digits(found.estimate, gaps.astype(float), 12)


@pytest.mark.parametrize(
    "same",
    [
        "wt - 2*hp = 1",
        "(wt - 1) / 2 == hp",
        "-(-wt) = 1e0 + hp * 2",
        "WT ＝ 2×`hp`＋1，",
        "wt = 2*hp + 1, 0.1 * wt = 0.2 * hp + 0.1, hp = hp",
        ["wt = hp + hp + 1"],
        ([0, 1, -2, 0, 0, 0], 1),
        (np.array([[0, 3, -6, 0, 0, 0]]), [3]),
    ],
)
def test_spellings(fit, same):
    row = np.array([0, 1, -2, 0, 0, 0])
    found = fit.test(same)
    assert found.df == 1
    assert_digits(found.f, (row @ fit.coef - 1) ** 2 / (row @ fit.cov @ row), 10)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(-9, 9), min_size=7, max_size=7).filter(lambda row: any(row[:6])))
def test_a_matrix_is_written_as_text_that_reads_back(row):
    fit = sq.fit(FORMULA, CARS)
    found = fit.test((row[:6], row[6]))
    assert_digits(fit.test(found.equations).f, found.f, 13)
    assert_digits(found.estimate, [fit.coef @ row[:6] - row[6]], 10)


def test_names_may_hold_signs_and_spaces():
    data = CARS.rename(columns={"wt": "wt (t)", "hp": "a-b, c", "qsec": "2020"})
    fit = cars("`wt (t)` + `a-b, c` + `2020` + log(disp) + drat + drat^2", data)
    found = fit.test("wt (t) = 0,a-b, c=0, `2020`, log(disp), drat, drat^2")
    assert_digits(found.t, fit.t[1:], 12)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("wtt = 0", "no term 'wtt'. Did you mean 'wt'"),
        ("__import__('os') = 0", "no term"),
        ("wt * hp = 0", "linear"),
        ("1 / wt = 0", "linear"),
        ("wt / 0 = 1", "not finite"),
        ("wt > 0", "equalities"),
        ("wt =", "ends too soon"),
        ("(wt = 0", "'=' at character 5"),
        ("2 wt = 0", "'wt' at character 3"),
        ("2 * cyl = 0", "several coefficients"),
        ("wt = 0, wt = 1", "contradict"),
        ("wt = 1e9, wt = 1e9 + 1", "contradict"),
        ("", "says nothing"),
        ("1 = 1", "says nothing"),
        pytest.param("(" * 999, "limit", id="deep"),
        pytest.param("cyl = " * 20_000, "limit", id="long"),
        ([1, 0], "a column for each of the 6"),
        ((np.eye(6), [1, 2]), "2 right-hand sides for 6"),
        (None, "NoneType"),
    ],
)
def test_mistakes(fit, bad, message):
    with pytest.raises(sq.SquarelyError, match=message):
        fit.test(bad)


def test_aliased_perfect_and_saturated_fits():
    with pytest.warns(sq.AliasWarning):
        fit = cars("wt + I(2 * wt) + hp")
    assert_digits(fit.test("wt = hp").f, cars("wt + hp").test("wt = hp").f, 12)
    with pytest.raises(sq.DataError, match="aliased"):
        fit.test("I(2 * wt) = 0")
    perfect = sq.fit(np.arange(9), np.arange(9) * 0.1)
    assert math.isnan(perfect.test("x = 0.1").p) and perfect.test("x = 0.2").p == 0
    assert "no test" in str(sq.fit([1, 2], [1, 3]).test("x = 0"))


def test_a_chain_of_models_gives_the_sequential_anova_of_r():
    chain = ["1", "wt", "wt + hp", "wt + hp + cyl", "wt + hp + cyl + wt:hp"]
    table, case = sq.compare(*map(cars, chain)), R["mtcars"]
    for name in ("df", "f", "p"):
        assert_digits(table[name], [None, *case["anova1"][name][:-1]], 9)
    for name in ("n", "df_resid", "r2", "adj_r2", "sigma", "aic", "bic"):
        assert_digits(table[name][-1], case[name], 9)
    backwards = sq.compare([cars(each) for each in chain[::-1]])
    assert_digits(backwards["f"][1:], table["f"][:0:-1], 13)


def test_weighted_models_against_r():
    path, case = DATA / "r" / "states_weighted.csv", R["states_weighted"]
    formulas = "Life_Exp ~ Murder + HS_Grad", case["formula"]
    table = sq.compare(*(sq.fit(each, path, weights="Population") for each in formulas))
    assert_digits(table["f"][1], case["anova1"]["f"][2], 9)


MODELS = [
    *("1", "wt", "0 + wt", "hp + qsec", "wt + hp", "wt * hp", "wt + wt^2", "log(wt) + hp + qsec"),
    *("cyl", "0 + cyl", "0 + cyl + wt", "cyl * wt", "0 + cyl:wt", "gear", "log(gear)", "C(gear)"),
    *("I(wt + 2 * hp)", "I(wt / hp)", "I(wt - 3)", "cyl + C(am)", "cyl * C(am)", "cyl + wt:cyl"),
    *("wt:hp + wt:cyl", "wt:hp + wt:cyl + qsec", "0 + wt + hp + qsec"),
]


def test_there_is_an_f_test_just_where_the_columns_are_nested():
    fits = [cars(each) for each in MODELS]
    targets = np.random.default_rng(0).normal(size=(14, len(CARS)))
    # The fitted values of random targets span a model's columns.
    spans = [
        np.array([cars(each, CARS.assign(mpg=y)).predict(CARS) for y in targets]) for each in MODELS
    ]
    for a, mine in zip(fits, spans, strict=True):
        for b, theirs in zip(fits, spans, strict=True):
            if a.rank < b.rank:
                nested = np.linalg.matrix_rank(np.r_[mine, theirs], 1e-9) == b.rank
                f = (a.mse / b.mse - 1) * b.df_resid / (b.rank - a.rank) if nested else math.nan
                found = sq.compare(a, b)["f"][1]
                assert found == pytest.approx(f, rel=1e-9, nan_ok=True), (a.formula, b.formula)


def test_arrays_are_matched_by_value_and_not_by_position():
    x, y = CARS[["wt", "hp", "qsec"]].to_numpy(), CARS.mpg.to_numpy()
    expected = sq.compare(cars("hp"), cars("wt + hp"))["f"]
    assert_digits(sq.compare(sq.fit(x[:, 1], y), sq.fit(x[:, :2], y))["f"], expected, 12)
    assert_digits(sq.compare(sq.fit(x[:, 1], y), cars("wt + hp"))["f"], expected, 12)
    other = sq.compare(sq.fit(x[:, :2], y), sq.fit(CARS[["disp", "drat", "qsec"]].to_numpy(), y))
    assert np.isnan(other["f"]).all() and "no F test" in other.note


def test_fits_of_other_rows_are_refused():
    assert CARS.mpg[0] == CARS.mpg[1]
    gaps = CARS.assign(hp=CARS.hp.mask(CARS.index == 0), qsec=CARS.qsec.mask(CARS.index == 1))
    for a, b, message in [
        (cars("wt", gaps), cars("wt + hp", gaps), r"different rows \(32 and 31"),
        (cars("wt", CARS[1:]), cars("hp", CARS[:-1]), "different rows.*mpg differ"),
        (cars("wt + hp", gaps), cars("wt + qsec", gaps), "different rows.*wt differ"),
        (cars("wt"), sq.fit("log(mpg) ~ wt", CARS), "different targets"),
        (cars("wt"), cars("wt + hp", weights="disp"), "different weights"),
        (cars("wt", weights=CARS.hp), cars("hp", weights=CARS.hp[::-1].to_numpy()), "weights"),
    ]:
        with pytest.raises(sq.DataError, match=message):
            sq.compare(a, b)
    for wrong in ([], [cars("wt")], [cars("wt"), "mpg ~ hp"]):
        with pytest.raises(sq.OptionError):
            sq.compare(*wrong)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_same_rows_in_other_chunks_are_accepted_and_one_swap_is_not(offset):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400_001, 4)) + offset, columns=["y", "a", "b", "c"])
    small = sq.fit("y ~ a", [data[300_000:-1], data[:7], data[7:300_000]])
    large = sq.fit("y ~ a + b + c", data[:-1])
    assert_digits(sq.compare(small, large)["f"][1], large.test("b, c").f, 7)
    with pytest.raises(sq.DataError, match="different rows"):
        sq.compare(small, sq.fit("y ~ a + b", data[1:]))
