"""Logistic regression against R, statsmodels, scikit-learn and answers in closed form."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

import squarely as sq
from squarely.kernels import logistic as kernel
from squarely.kernels.inputs import inputs_for
from squarely.kernels.newton import newton_step
from tests.reference import DATA, R, as_r_names, assert_digits

INFERT = DATA / "r" / "infert.csv"


def made(rows, columns=3, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    scores = x @ rng.normal(size=(columns, classes)) / columns**0.5
    return x, (scores + rng.gumbel(size=scores.shape)).argmax(1)


def newton(x, y, family=sm.Logit):
    return family(y, sm.add_constant(x)).fit(method="newton", tol=1e-13, disp=False)


@pytest.mark.parametrize("read", [str, pd.read_csv])
def test_infert_matches_r(read):
    expected = R["infert"]
    model = sq.logistic(expected["formula"], read(INFERT))
    assert as_r_names(model.terms) == expected["terms"]
    for name in ("coef", "std_err", "z", "p", "deviance", "null_deviance", "loglik", "aic", "bic"):
        assert_digits(getattr(model, name), expected[name], 11)
    assert_digits(model.odds_ratio, np.exp(expected["coef"]), 11)
    assert (model.n, model.df_resid, model.positive) == (248, 241, 1)
    reach = 1.959963984540054 * np.array(expected["std_err"])
    assert_digits(model.conf_int().upper, expected["coef"] + reach, 10)


def test_a_two_by_two_table_has_its_odds_ratio():
    table = {"g": ["a", "a", "b", "b"], "y": ["no", "yes", "no", "yes"], "n": [30, 10, 5, 15]}
    model = sq.logistic("y ~ g", table, weights="n")
    assert_digits(model.odds_ratio, [1 / 3, 9], 13)
    assert_digits(model.std_err[1], math.sqrt(1 / 30 + 1 / 10 + 1 / 5 + 1 / 15), 10)
    assert_digits(model.predict_proba({"g": ["b"]}), [[0.25, 0.75]], 13)
    assert_digits(sq.logistic("y ~ 1", table, weights="n").coef, [math.log(25 / 35)], 13)


def test_several_classes_match_statsmodels():
    x, y = made(500, classes=4)
    model, theirs = sq.logistic(x, np.array(list("abcd"))[y]), newton(x, y, sm.MNLogit)
    assert_digits(model.coef, theirs.params.T, 10)
    assert_digits(model.std_err, theirs.bse.T, 9)
    assert_digits([model.aic, model.bic], [theirs.aic, theirs.bic], 12)
    assert model.table()["class"].tolist() == [*"bbbbccccdddd"]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_penalised_fits_match_scikit_learn(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    x, y = (x[y < 3], y[y < 3]) if name == "digits" else (x, y)
    theirs = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(x, y)
    model = sq.logistic(x, y, l2=2, standardize=False)
    assert_allclose(model.predict_proba(x), theirs.predict_proba(x), atol=1e-8)
    assert (model.predict(x) == theirs.predict(x)).all()
    assert np.isnan(model.std_err).all() and math.isnan(model.aic)


def test_the_penalty_is_on_standardised_columns():
    x, y = made(200, 2)
    x = x * [1e4, 1e-3] + [5, 7]
    raw = np.column_stack([x, x[:, 0] ** 2])
    theirs = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-13)
    theirs.fit((raw - raw.mean(0)) / raw.std(0), y)
    model = sq.logistic("y ~ a + b + a^2", {"a": x[:, 0], "b": x[:, 1], "y": y}, l2=10)
    assert_digits(model.coef[1:] * raw.std(0), theirs.coef_[0], 8)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 2.0**40)])
def test_units_and_origin_make_no_difference(scale, offset):
    x, y = made(300)
    x = np.round(x * 64) / 64
    model, theirs = sq.logistic(x * scale + offset, y), newton(x, y)
    assert_digits(model.coef[1:] * scale, theirs.params[1:], 11)
    assert_digits(model.std_err[1:] * scale, theirs.bse[1:], 9)
    assert_digits(model.predict_proba(x * scale + offset)[:, 1], theirs.predict(), 11)


def test_long_integers_keep_their_last_digits():
    x, y = made(200, 1)
    counts = np.round(x[:, 0] * 20).astype(int)
    model, theirs = sq.logistic(counts + 2**60, y), newton(counts, y)
    assert_digits(model.coef[1], theirs.params[1], 11)
    assert_digits(model.predict_proba(counts + 2**60)[:, 1], theirs.predict(), 11)


def test_a_cubic_in_calendar_years():
    years = np.arange(400) % 40 + 1985
    y = np.random.default_rng(1).random(400) < 0.5 + 0.3 * np.sin(years / 6)
    theirs = newton(np.vander(years - 2005, 4, True)[:, 1:], y)
    model = sq.logistic(years, y, degree=3)
    assert_digits(model.predict_proba(years)[:, 1], theirs.predict(), 10)
    assert_digits([model.coef[3], model.std_err[3]], [theirs.params[3], theirs.bse[3]], 9)


def test_nearly_collinear_columns():
    x, y = made(300, 2)
    x = np.round(x * 1024) / 1024
    model, theirs = sq.logistic(x @ [[1, 1], [0, 2.0**-24]], y), newton(x, y)
    assert_digits(model.coef[2] * 2.0**-24, theirs.params[2], 7)
    assert_digits(model.std_err[2] * 2.0**-24, theirs.bse[2], 7)


def test_the_later_of_collinear_columns_is_aliased():
    x, y = made(200, 2)
    with pytest.warns(sq.AliasWarning, match="x3 is a linear combination of.* x1, x2"):
        model = sq.logistic(np.column_stack([x, x.sum(1)]), y)
    theirs = newton(x, y)
    assert_digits(model.coef, [*theirs.params, None], 10)
    assert model.aliased == ["x3"] and model.aic == pytest.approx(theirs.aic)


def test_without_an_intercept():
    x, y = made(200, 2)
    model, theirs = sq.logistic(x + 1, y, intercept=False), sm.Logit(y, x + 1).fit(disp=False)
    assert_digits([model.coef, model.std_err], [theirs.params, theirs.bse], 9)
    assert model.null_deviance == pytest.approx(400 * math.log(2))


@pytest.mark.parametrize("far", [1e4, 99_999_999])
def test_a_far_outlier_is_not_separation(far):
    x, y = made(200, 1)
    theirs = newton(x, y)
    model = sq.logistic(np.append(x, far), np.append(y, theirs.params[1] > 0))
    assert_digits(model.coef, theirs.params, 8)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ noise + apart", "Perfect separation of y: apart tells 'yes' from the rest"),
        ("y ~ tied", "Quasi-complete separation of y: tied tells"),
        ("y ~ noise + rare", r"Quasi-complete separation of y: rare\[T.z\] tells"),
        ("y ~ noise + first", r"Quasi-complete .* combination of first\[T..\], first\[T..\] tells"),
        ("y ~ noise + mixed", "Perfect separation of y: a combination of (noise|mixed), "),
    ],
)
def test_separation_is_named(formula, message):
    noise, apart = 30 * np.sin(np.arange(40.0) ** 2), np.arange(40)
    table = {"y": ["no"] * 20 + ["yes"] * 20, "noise": noise, "apart": apart}
    table |= {"tied": apart - (apart > 19), "mixed": apart + 9 * noise}
    table |= {"rare": [*"bc" * 19, "z", "z"], "first": [*"bc" * 19, "a", "a"]}
    with pytest.raises(sq.SeparationError, match=f"{message}.*l2=1"):
        sq.logistic(formula, table)
    assert abs(sq.logistic(formula, table, l2=1).coef).max() < 10


def is_separated(x, y):
    """By linear programming: whether some direction harms no row and helps one."""
    x, classes = sm.add_constant(x, has_constant="add"), np.eye(y.max() + 1)
    margins = np.array(
        [np.kron(classes[a] - b, row) for row, a in zip(x, y, strict=True) for b in classes]
    )
    return linprog(-margins.sum(0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-7


@pytest.mark.filterwarnings("ignore::squarely.AliasWarning")
@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.integers(4, 30), st.integers(1, 3), st.integers(2, 3), st.integers(0, 10**6))
def test_separation_is_found_exactly_when_it_is_there(rows, columns, classes, seed):
    x, y = made(rows, columns, classes, seed)
    x, y = np.round(x) if seed % 2 else x, np.unique(y, return_inverse=True)[1]
    if not y.any():
        return
    if is_separated(x, y):
        with pytest.raises(sq.SeparationError):
            sq.logistic(x, y)
    else:
        misses = sq.logistic(x, y).predict_proba(x) - np.eye(y.max() + 1)[y]
        assert_allclose(misses.T @ sm.add_constant(x), 0, atol=1e-9)


def test_many_rows_in_any_form(tmp_path):
    x, y = made(70_000)
    frame = pd.DataFrame(x, columns=[*"abc"]).assign(
        y=np.array(["no", "yes"])[y], g=[*"pq"] * 35_000
    )
    frame.loc[::1000, "a"], frame.loc[5, "y"] = np.nan, None
    frame.to_parquet(path := tmp_path / "rows.parquet")
    used = frame.dropna()
    theirs = newton(used[[*"abc"]].assign(g=1.0 * (used.g == "q")), used.y == "yes")
    for data in (frame, path, (frame[at : at + 9000] for at in range(0, 70_000, 9000))):
        model = sq.logistic("y ~ a + b + c + g", data)
        assert_digits(model.coef, theirs.params, 10)
        assert_digits(model.std_err, theirs.bse, 7)
        assert (model.dropped, model.missing) == (71, {"a": 70, "y": 1})
    assert_digits(
        sq.logistic(x.astype("f4"), y).coef, newton(x.astype("f4").astype(float), y).params, 10
    )
    with pytest.raises(sq.SeparationError, match="x4 tells"):
        sq.logistic(np.column_stack([x, y * (x[:, 0] > 3)]), y)


def test_weights_are_repeats():
    x, y = made(60, 2, 3)
    counts = np.arange(60) % 4
    model = sq.logistic(x, y, weights=counts)
    theirs = newton(x.repeat(counts, 0), y.repeat(counts), sm.MNLogit)
    assert_digits([model.coef, model.std_err], [theirs.params.T, theirs.bse.T], 9)
    assert model.n == 45 and model.loglik == pytest.approx(theirs.llf)
    assert_digits(sq.logistic(x, y, weights=counts * 1e-200).coef, model.coef, 11)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], ["a", "a", None], {}, "only one class, 'a'"),
        ([1, 2, np.inf], [0, 1, 0], {}, "infinite at row 2"),
        ([1, 2, 3], [0, 1], {}, "lengths differ"),
        ([1, 2, 3], [0, 1, 0], {"l2": -1}, "l2 must be"),
        ([1, 2, 3], [0, 1, 0], {"weights": [1, -1, 1]}, "negative"),
        ([], [], {}, "empty"),
        (range(2000), np.arange(2000) / 7, {}, "too many to be classes"),
        (range(40), np.arange(40) / 7, {}, "amounts rather than classes"),
    ],
)
def test_bad_input(x, y, options, message):
    with pytest.raises(sq.SquarelyError, match=message):
        sq.logistic(x, y, **options)


def test_kernels_give_the_same_bits_in_both_forms():
    x, y = made(300, 2, 3)
    arrays, form = [x, y, np.linspace(0.5, 2, 300)], np.array([[0, 0.5, -1], [1, 1, 2.0]])
    coef, nothing = np.array([[0.3, -9, 2], [1, 0.5, -4]]), np.zeros((0, 0))
    rest = 0, 300, form, coef, True, False
    sums = kernel.newton_sums(math.inf, inputs_for(arrays, math.inf), *rest)
    assert (sums == kernel.newton_sums.interpret(arrays, *rest)).all()
    arguments = sums, coef, nothing, np.eye(3)
    assert (newton_step(math.inf, *arguments)[0] == newton_step.interpret(*arguments)[0]).all()


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [(150, 250, 2), (900, 42, 7)])
def test_many_penalised_coefficients(shape, intercept, standardize, monkeypatch):
    monkeypatch.setattr("squarely.models.logistic.fitting.fit_passes", None)
    x, y = made(*shape)
    x, weights = (x + x[:, :1] + 2) * np.geomspace(0.1, 10, shape[1]), np.arange(len(y)) % 3
    x[:, 3], x[:, 4], x[0, 0] = 0.1, 0, np.nan
    model = sq.logistic(x, y, l2=2, standardize=standardize, intercept=intercept, weights=weights)
    x, y = x.repeat(weights, 0), y.repeat(weights)
    sizes = x.std(0) if intercept else np.sqrt(np.mean(x * x, 0))
    sizes = np.where((sizes > 1e-9) & standardize, sizes, 1)
    theirs = LogisticRegression(C=0.5, fit_intercept=intercept, solver="newton-cholesky", tol=1e-13)
    chances = theirs.fit(x / sizes, y).predict_proba(x / sizes)
    coef = theirs.coef_[0] if shape[2] == 2 else theirs.coef_[1:] - theirs.coef_[0]
    assert_allclose(model.coef[..., intercept:] * sizes, coef, atol=1e-9)
    assert_allclose(model.predict_proba(x), chances, atol=1e-10)
    assert model.loglik == pytest.approx(np.log(chances[np.arange(len(y)), y]).sum(), 1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 2.0**40)])
def test_many_coefficients_in_any_units(scale, offset):
    x, y = made(300, 36, 8)
    x = np.round(x * 64) / 64
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-13).fit(x / x.std(0), y)
    model, chances = sq.logistic(x * scale + offset, y, l2=1), theirs.predict_proba(x / x.std(0))
    assert_allclose(model.predict_proba(x * scale + offset), chances, atol=1e-10)


@pytest.mark.parametrize(("columns", "classes"), [(2, 2), (2, 3), (36, 8)])
def test_a_faint_penalty_shares_out_collinear_columns(columns, classes):
    """Amounts in the billions and their total. The least penalty leaves none on a + b - total."""
    x, y = made(1500, columns, classes)
    x = np.round(x * 1e9)
    model = sq.logistic(np.column_stack([x, x[:, :2].sum(1)]), y, l2=1, standardize=False)
    coef = np.atleast_2d(newton(x / 1e9, y, sm.MNLogit).params.T)[:, 1:]
    total = coef[:, :2].sum(1, keepdims=True) / 3
    expected = np.hstack([coef[:, :2] - total, coef[:, 2:], total])
    assert_allclose(model.coefficients[:, 1:] * 1e9, expected, atol=1e-10)


def test_the_faintest_penalty_on_a_repeated_column():
    model = sq.logistic([[1, 1], [2, 2], [3, 3]], [0, 1, 0], l2=1e-30)
    assert_allclose(model.coef, [math.log(1 / 2), 0, 0], atol=1e-14)


def test_a_faint_penalty_still_holds_the_small_columns():
    x, y = made(200, 3)
    start, rest = np.round(x[:, 0] * 1e8) + 17e8, x[:, 1:] @ [[1, 1], [0, 1e-10]]
    model = sq.logistic(np.column_stack([start, start + 3600, rest]), y, l2=1, standardize=False)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-11)
    slope, *others = theirs.fit(np.column_stack([(start - 17e8) / 1e3, rest]), y).coef_[0]
    assert_digits(model.coef[1:], [slope / 2e3, slope / 2e3, *others], 8)


@pytest.mark.parametrize("term", ["b^2", "b:c", "rounded"])
def test_a_term_that_is_constant_gets_no_coefficient(term):
    x, y = made(200, 2)
    sign = np.sign(x[:, 1])
    table = {"y": y, "a": x[:, 0], "b": 0.3 * sign, "c": 0.7 * sign}
    table["rounded"] = (x[:, 1] / 9 + 0.3) - x[:, 1] / 9
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-13).fit(
        x[:, :1] / x[:, 0].std(), y
    )
    expected = [*theirs.intercept_, theirs.coef_[0, 0] / x[:, 0].std(), 0]
    assert_allclose(sq.logistic(f"y ~ a + {term}", table, l2=1).coef, expected, atol=1e-10)


def test_many_classes_and_no_features():
    model = sq.logistic("y ~ 1", {"y": [0] * 3 + [*range(300)] * 3}, l2=1)
    assert_allclose(model.coef, math.log(1 / 2), 1e-12)
