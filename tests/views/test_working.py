"""The printed steps lead to the printed answer, and that answer is the right one."""

import decimal
import re
import tracemalloc
import warnings
from fractions import Fraction
from itertools import pairwise
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import squarely as sq
from squarely.views.working.maths import mathml
from tests import exact
from tests.reference import DATA, HARD, R
from tests.views.reader import Reader, calculate

HOURS, SCORES = [1, 2, 3, 4, 5], [52, 58, 67, 70, 83]
CARS, MTCARS = DATA / "r" / "cars.csv", DATA / "r" / "mtcars.csv"
BEYOND = "can't give all of their digits"


def read(text):
    assert max(map(cell_len, text.splitlines())) <= 80
    reader = Reader(text)
    assert BEYOND not in reader.text
    reader.check()
    return reader


def worked(x, y, weights=None, **options):
    fit = sq.fit(x, y, weights=weights, **options)
    return read(fit.explain(x, y, weights=weights))


def assert_right(reader, x, y, weights=None, intercept=True):
    truth, found = exact.fit([x], y, weights, intercept), reader.answers()
    v = np.ones(len(y)) if weights is None else weights
    design = exact.design([x], intercept)
    misses = abs(np.array([Fraction(float(each)) for each in y]) - design @ truth.exact_coef)
    mse, mae = float(truth.loss) / v.sum(), float((misses * v).sum()) / v.sum()
    expected = {"w": truth.coef[-1], "MSE": mse, "RMSE": mse**0.5, "MAE": mae, "R²": truth.r2}
    expected |= {"b": truth.coef[0]} if intercept else {}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=6e-6, abs=1e-9)


def test_five_points_as_by_hand():
    reader = worked(HOURS, SCORES)
    for formula in [
        "∂L / ∂b = -2 Σ(y − w·x − b) = 0",
        "∂L / ∂w = -2 Σx(y − w·x − b) = 0",
        "x̄ = Σx / n = 15 / 5 = 3",
        "w = Σ(x − x̄)(y − ȳ) / Σ(x − x̄)² = 74 / 10 = 7.4",
        "b = ȳ − w·x̄ = 66 − 7.4 × 3 = 43.8",
        "MSE = Σe² / n = 18.4 / 5 = 3.68",
        "MAE = Σ|e| / n = 8 / 5 = 1.6",
    ]:
        assert formula in reader.formulas
    assert reader.table("The residuals")["e"][:5] == ["0.8", "-0.6", "1.0", "-3.4", "2.2"]
    assert list(reader.answers()) == ["x̄", "ȳ", "w", "b", "MSE", "RMSE", "MAE", "R²"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("= 7.4\n", "= 7.41\n"), ("11.56", "11.59"), (" 51.2 ", " 51.3 "), ("   -14", "   -15")],
)
def test_the_reader_notices_a_wrong_step(right, wrong):
    text = sq.fit(HOURS, SCORES).explain(HOURS, SCORES)
    assert right in text
    with pytest.raises(AssertionError):
        read(text.replace(right, wrong))


@pytest.mark.parametrize("start", [0, -40, 2011, 1_700_000_000])
@pytest.mark.parametrize("n", [3, 7, 20, 21, 300])
def test_x_far_from_zero(start, n):
    random = np.random.default_rng(n)
    x = start + np.cumsum(random.integers(1, 4, n))
    y = np.round(50 - 1.37 * (x - start) + random.normal(size=n), 1)
    assert_right(worked(x, y), x, y)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.integers(3, 25),
    seed=st.integers(0, 999),
    offset=st.sampled_from([0, 100, 1e6]),
    noise=st.sampled_from([1e-5, 1, 1e3]),
    decimals=st.sampled_from([2, 6, None]),
    weighted=st.booleans(),
    intercept=st.booleans(),
)
def test_any_line(n, seed, offset, noise, decimals, weighted, intercept):
    random = np.random.default_rng(seed)
    x = offset + random.uniform(-5, 5, n)
    y = 3 + random.normal() * x + noise * random.normal(size=n)
    x, y = (x, y) if decimals is None else (x.round(decimals), y.round(decimals))
    weights = random.integers(1, 30, n) / 4 if weighted else None
    assert_right(worked(x, y, weights, intercept=intercept), x, y, weights, intercept)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e14, 1e200])
def test_extreme_magnitudes(scale):
    reader = worked(np.array(HOURS) * scale, np.array(SCORES) * scale)
    assert reader.figure("w") == Fraction("7.4")
    assert reader.figure("MSE") == Fraction("3.68") * Fraction(str(scale)) ** 2


def test_a_perfect_fit_shows_no_rounding_noise():
    reader = worked([0.1, 0.2, 0.3, 0.7], [0.3, 0.6, 0.9, 2.1])
    assert [reader.answers()[name] for name in ("w", "b", "MSE", "MAE", "R²")] == [3, 0, 0, 0, 1]
    assert "e-" not in reader.text


def test_a_perfect_fit_to_computed_values():
    x = 2000 + np.random.default_rng(0).normal(size=50)
    assert worked(x, 3 * x + 0.1).answers()["MSE"] == 0


def test_dates_are_days():
    data = {"day": np.arange("2024-01-01", "2024-01-06", dtype="M8[D]"), "y": SCORES}
    reader = read(sq.fit("y ~ day", data).explain(data))
    assert reader.answers()["x̄"] == 19725 and "are in days" in reader.text


def test_a_test_set_is_not_in_the_working():
    reader = read(sq.fit("dist ~ speed", CARS, test_size=0.2).explain(CARS))
    assert "n = 40 rows" in reader.text


def test_it_says_when_the_printed_digits_cannot_be_enough():
    x = 1e6 + np.random.default_rng(0).uniform(size=9)
    y = np.sin(9 * x)
    with mock.patch("squarely.views.working.rounding._MOST", 7):
        assert BEYOND in Reader(sq.fit(x, y).explain(x, y)).text


def test_a_constant_target_has_no_r2():
    reader = worked(HOURS, [0.1] * 5)
    assert "R²" not in reader.answers()
    assert "undefined, since y does not vary" in reader.text and "is flat" in reader.text


@pytest.mark.parametrize("name", ["cars", "trees", "trees_no_intercept", "warpbreaks", "women"])
def test_the_answers_are_rs(name):
    case, path = R[name], DATA / "r" / f"{name}.csv"
    reader = read(sq.fit(case["formula"], path).explain(path))
    answers = reader.answers()
    coef = reader.tables.get("The coefficients", {}).get("β") or [answers.get("b"), answers["w"]]
    assert [float(each) for each in coef if each] == pytest.approx(case["coef"], rel=6e-6)
    assert answers["R²"] == pytest.approx(case["r2"], abs=6e-7)


@pytest.mark.parametrize(
    "formula",
    ["mpg ~ 1", "mpg ~ wt * cyl", "log(mpg) ~ log(hp)", "mpg ~ wt^2", "mpg ~ 0 + cyl + wt:hp"],
)
@pytest.mark.parametrize("weights", [None, "qsec"])
def test_other_models(formula, weights):
    fit = sq.fit(formula, MTCARS, weights=weights)
    assert read(fit.explain(MTCARS)).answers()["MSE"] == pytest.approx(fit.mse, rel=6e-6)


@pytest.mark.parametrize("degree", [2, 3, 4])
@pytest.mark.parametrize("first", [2011, -2030])
def test_a_polynomial_in_calendar_years(degree, first):
    x = np.arange(first, first + 12)
    y = np.round(50 + np.random.default_rng(degree).normal(size=12).cumsum(), 1)
    reader, truth = worked(x, y, degree=degree), exact.fit(exact.powers(x, degree), y)
    table = reader.table("The coefficients")
    origin = -calculate(table["term"][1], x=0)
    assert first <= origin < first + 12
    centred = np.polynomial.Polynomial([Fraction(each) for each in table["β"]])
    raw = centred(np.polynomial.Polynomial([-origin, Fraction(1)])).coef.astype(float)
    assert raw == pytest.approx(truth.coef, rel=1e-5)
    written = re.search(r"gives: y = (.*?) \d\. The", reader.text)[1]
    found = calculate(re.sub(r"\^(\d)", r"**\1", written), x=int(x[0]))
    assert float(found) == pytest.approx(float(reader.table("The residuals")["ŷ"][0]), abs=0.01)


def test_years_with_a_category():
    data = {"year": [*range(2015, 2021)] * 2, "shop": ["a"] * 6 + ["b"] * 6}
    data["sales"] = [3, 4, 4, 7, 8, 8, 1, 5, 6, 9, 9, 14]
    reader = read(sq.fit("sales ~ year * shop + year^2", data).explain(data))
    assert reader.table("The coefficients")["term"][-1] == "(year - 2018):shop[b]"


def test_two_levels_give_the_difference_of_their_means():
    data = {"g": list("aabb"), "y": [1, 2, 5, 8]}
    reader = read(sq.fit("y ~ g", data).explain(data))
    assert reader.answers()["w"] == 5 and "from the baseline's" in reader.text


def test_dropped_rows_are_not_in_the_tables():
    data = {"x": [1, 2, None, 4, 5, 6], "y": [2, 3, 9, 4, 8, 7], "w": [1, 0, 1, 2, 1, 3]}
    reader = read(sq.fit("y ~ x", data, weights="w").explain(data))
    assert reader.table("The residuals")["row"] == ["1", "4", "5", "6", "Σ"]
    assert "Dropped 2 of 6 rows" in reader.text and "n = 4 rows" in reader.text


def test_aliased_columns_are_named_and_left_out():
    data = {"a": HOURS, "twice": [2 * each for each in HOURS], "y": SCORES}
    with pytest.warns(sq.AliasWarning):
        reader = read(sq.fit("y ~ a + twice", data).explain(data))
    assert "Left out of the working: twice." in reader.text
    assert reader.table("The coefficients") == {"term": ["Intercept", "a"], "β": ["43.8", "7.4"]}


@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_cases(case):
    path, formula = DATA / "hard" / case["file"], f"{case['target']} ~ {'+'.join(case['features'])}"
    with warnings.catch_warnings(action="ignore"):
        fit = sq.fit(formula, path, **{k: case[k] for k in ("degree", "intercept", "weights")})
    text = fit.explain(path)
    reader = Reader(text) if fit.rank > 8 else read(text)
    assert float(reader.figure("RMSE")) == pytest.approx(fit.rmse, rel=6e-6, abs=0)


def test_a_wide_model_is_shortened_and_says_so():
    x = np.random.default_rng(0).normal(size=(60, 35))
    text = sq.fit(x[:, 1:], x[:, 0]).explain(x[:, 1:], x[:, 0])
    assert "first 5 of 35 columns" in Reader(text).text and "5 more" in text
    assert len(text.splitlines()) < 200


def test_chunks_change_nothing_and_rows_are_not_kept():
    def peak(rows):
        x = np.arange(rows) % 100.0
        y = x + np.arange(rows) % 7
        fit, cuts = sq.fit(x, y), [0, 3, 5, *range(5000, rows, 5000), rows - 1, rows]
        parts = [{"x": x[a:b], "y": y[a:b]} for a, b in pairwise(cuts)]
        whole = fit.explain(x, y)
        tracemalloc.start()
        text = fit.explain(parts)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert text == whole
        assert read(text).table("The residuals")["row"][-3:] == [str(rows - 1), str(rows), "Σ"]
        return most

    peak(10_000)  # the first imports what it needs
    assert peak(200_000) - peak(50_000) < 150_000  # a byte a row


@pytest.mark.parametrize(
    ("x", "y"),
    [(HOURS[:4], SCORES[:4]), (HOURS, SCORES[::-1]), (HOURS, [52, 58, 67, 70, 84])],
)
def test_other_rows_are_refused(x, y):
    with pytest.raises(sq.DataError, match="very rows"):
        sq.fit(HOURS, SCORES).explain(x, y)


def test_other_points_on_a_perfect_line_are_refused():
    with pytest.raises(sq.DataError, match="very rows"):
        sq.fit([1, 2, 3], [2, 4, 6]).explain([1, 2, 4], [2, 4, 8])


def test_mistakes_name_their_remedy():
    fit = sq.fit(HOURS, SCORES, weights=HOURS)
    with pytest.raises(sq.DataError, match="weights="):
        fit.explain(HOURS, SCORES)
    with pytest.raises(sq.SquarelyError, match="needs the data"):
        fit.explain(None)
    with pytest.raises(sq.OptionError, match="zh"):
        fit.explain(HOURS, SCORES, lang="fr")


def test_the_callers_decimal_context_does_not_matter():
    fit = sq.fit("dist ~ speed", CARS)
    usual = fit.explain(CARS)
    with decimal.localcontext(prec=3, traps=[decimal.FloatOperation, decimal.Inexact]):
        assert fit.explain(CARS) == usual


@pytest.mark.parametrize("formula", ["mpg ~ wt", "mpg ~ 0 + wt", "mpg ~ wt^2 + cyl"])
def test_chinese_has_the_terms_and_the_same_formulas(formula):
    fit = sq.fit(formula, MTCARS, weights="hp")
    chinese, english = fit.explain(MTCARS, lang="zh"), fit.explain(MTCARS)
    for term in ("最小二乘法", "损失函数", "均方误差", "均方根误差", "平均绝对误差", "决定系数"):
        assert term in chinese
    assert not re.search(r"[a-z]{4}", chinese.replace("Squarely", ""))
    assert re.findall(r"(?m)^    .*", chinese) == re.findall(r"(?m)^    .*", english)


@pytest.mark.parametrize("formula", ["mpg ~ wt", "mpg ~ wt + hp"])
def test_a_notebook_gets_well_formed_mathml_with_the_same_figures(formula):
    text = sq.fit(formula, MTCARS).explain(MTCARS)
    page = ElementTree.fromstring(text._repr_html_())
    typeset = [p for p in page.iter("p") if p.get("class") == "maths"]
    figures = [[mn.text for mn in p.iter("mn")][-1:] for p in typeset]
    assert len(typeset) == len(Reader(text).formulas)
    assert all([result.lstrip("-")] in figures for _, _, result in Reader(text).sums())
    pairs = [each for tag in ("mfrac", "msup") for each in page.iter(tag)]
    assert {len(each) for each in pairs} == {2}


def test_a_power_sits_on_its_whole_bracket():
    (power,) = ElementTree.fromstring(mathml("{1}/{Σ(a − b)²}")).iter("msup")
    assert ["".join(each.itertext()) for each in power] == ["(a−b)", "2"]
    assert "".join(ElementTree.fromstring(mathml("1.5e-7")).itertext()) == "1.5×10−7"
