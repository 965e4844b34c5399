"""Robust errors, intervals and tables on designs where float64 fails, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import squarely as sq
from tests import exact
from tests.reference import assert_digits

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "year": RNG.integers(1990, 2025, 48),
        "a": RNG.integers(0, 999, 48) / 8,
        "g": RNG.choice(list("pqr"), 48),
        "firm": np.arange(48) % 9,
        "w": RNG.integers(1, 9, 48) / 4,
        "y": RNG.integers(0, 9999, 48) / 16,
    }
).assign(b=lambda d: d.a + RNG.integers(0, 99, 48) / 2**30, twice=lambda d: 2 * d.a)
FORMULA = "y ~ year + year^2 + year^3 + a + b + g"
COLUMNS = [*exact.powers(DATA.year, 3), DATA.a, DATA.b, DATA.g == "q", DATA.g == "r"]
TRUTH = exact.fit(COLUMNS, DATA.y, DATA.w)
X, (W, Y) = exact.design(COLUMNS), exact.design([DATA.w, DATA.y], False).T


def covariance(kind):
    scores, n, k = X * (W * (Y - X @ TRUTH.exact_coef))[:, None], *X.shape
    if kind == "classical":
        return TRUTH.inverse * TRUTH.loss / (n - k)
    if kind == "cluster":
        scores = np.array([scores[DATA.firm == firm].sum(0) for firm in range(9)])
    free = 1 - W * (X @ TRUTH.inverse * X).sum(1)
    share = {"HC1": Fraction(n, n - k), "HC2": 1 / free, "HC3": 1 / free**2}.get(kind, 1)
    share = Fraction(9, 8) * Fraction(n - 1, n - k) if kind == "cluster" else share
    return TRUTH.inverse @ (scores.T * share) @ scores @ TRUTH.inverse


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC1", "HC2", "HC3", "cluster"])
def test_errors_with_weights_gaps_aliases_and_chunks(kind):
    junk = DATA.iloc[:4].assign(
        y=[np.nan, 1e9, 5, 5], w=[1, 0, 1, 1], firm=77, g=["s", "t", None, "p"]
    )
    junk.loc[3, "firm" if kind == "cluster" else "a"] = np.nan
    chunks = iter([DATA.iloc[:5], junk, DATA.iloc[5:]])
    options = {"cluster": "firm"} if kind == "cluster" else {"se": kind}
    with pytest.warns(sq.AliasWarning, match="twice is a linear combination of a\\."):
        fit = sq.fit(FORMULA + " + twice", chunks, weights="w", **options)
    expected = covariance(kind)
    assert (fit.n, fit.dropped, fit.se) == (48, 4, kind)
    assert_digits(fit.std_err, [*map(exact.root, expected.diagonal()), None], 10)
    assert_digits(fit.cov[:-1, :-1], expected, 9)
    slopes = TRUTH.exact_coef[1:]
    assert_digits(fit.f, float(slopes @ exact.invert(expected[1:, 1:].tolist()) @ slopes / 7), 10)
    found, t = fit.interval(DATA, "confidence"), stats.t.ppf(0.975, 8 if kind == "cluster" else 40)
    assert_digits(
        (found.upper - found.fit) / t, list(map(exact.root, (X @ expected * X).sum(1))), 10
    )


@pytest.mark.parametrize("options", [{"se": "HC3"}, {"cluster": "firm"}])
def test_large_data_against_statsmodels(options):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(300_000, 4)), columns=list("abcy"))
    data = data.assign(y=data.y * data.a, firm=np.sort(rng.integers(0, 5000, len(data))))
    groups = {"groups": data.firm} if "cluster" in options else None
    theirs = smf.ols("y ~ a + b + c", data).fit(
        cov_type=options.get("se", "cluster"), cov_kwds=groups
    )
    fit = sq.fit("y ~ a + b + c", data, **options)
    assert_digits(fit.std_err, theirs.bse, 10)
    assert_digits(fit.f, theirs.fvalue, 9)


def test_only_what_rests_on_a_row_of_leverage_1_is_undefined():
    lone = pd.concat([DATA, DATA.iloc[:1].assign(g="z")])
    fit, rest = (sq.fit("y ~ a + g", data, se="HC3") for data in (lone, DATA))
    assert_digits(fit.std_err, [*rest.std_err, None], 12)
    assert np.isnan(fit.f)
    assert np.isnan(fit.interval(lone, "confidence").upper).tolist() == [False] * 48 + [True]


def test_too_few_clusters():
    assert np.isnan(sq.fit("y ~ year + a + w", DATA, cluster="g").f)
    with pytest.raises(sq.DataError, match="one cluster"):
        sq.fit(DATA.a, DATA.y, cluster=["one"] * 48)


def loss(*places):
    return exact.fit([COLUMNS[at] for at in places], DATA.y, DATA.w).loss


def test_anova_and_vif_are_about_the_raw_terms():
    terms = [[0], [1], [2], [3], [4], [5, 6]]
    others = [[at for at in range(7) if at not in term] for term in terms]
    fit = sq.fit(FORMULA, DATA, weights="w")
    assert_digits(fit.anova(2)["sum_sq"][:-1], [loss(*rest) - TRUTH.loss for rest in others], 10)
    in_turn = [loss(*range(term[0])) - loss(*range(term[-1] + 1)) for term in terms]
    assert_digits(fit.anova(1)["sum_sq"][:-1], in_turn, 10)
    backwards = sq.fit("y ~ year^3 + year^2 + year", DATA, weights="w").anova()["sum_sq"][:-1]
    assert_digits(backwards, -np.diff([loss(), loss(2), loss(2, 1), loss(2, 1, 0)]), 10)
    for at in range(5):
        alone, beside = (
            exact.fit([COLUMNS[k] for k in rest], COLUMNS[at], DATA.w) for rest in ([], others[at])
        )
        assert_digits(fit.vif()["vif"][at], alone.loss / beside.loss, 10)


def test_standardised_coefficients_are_those_of_standardised_columns():
    numbers = DATA[["y", "year", "a"]]
    theirs = smf.ols("y ~ year + a", (numbers - numbers.mean()) / numbers.std()).fit()
    table = sq.fit("y ~ year + a", numbers * [1e200, 1, 1e-9]).standardized()
    assert_digits(table["coef"], theirs.params[1:], 11)
    assert_digits(table["std_err"], theirs.bse[1:], 11)


@pytest.mark.parametrize("likeness", [0, 5, 1e3, 1e6])
def test_leverage_keeps_13_digits_in_a_wide_model(likeness):
    rng = np.random.default_rng(2)
    x = rng.integers(0, 999, (40, 9)) + likeness * rng.integers(0, 999, (40, 1))
    x[0] *= 1000
    y, g = rng.integers(0, 999, 40), np.arange(40) % 2
    data = pd.DataFrame(x).add_prefix("x").assign(y=y, g=g == 1)
    design = exact.design([*x.T, g])
    leverage = (design @ exact.fit([*x.T, g], y).inverse * design).sum(1)
    assert_digits(sq.fit("y ~ .", data).check(data).leverage, leverage, 13)


def test_the_vif_of_a_category_with_many_levels():
    data = DATA.assign(g=np.arange(48) % 12)
    dummies = pd.get_dummies(data.g, drop_first=True)
    r = np.corrcoef(np.column_stack([data.a, data.year, dummies]).T)
    expected = np.linalg.det(r[:2, :2]) * np.linalg.det(r[2:, 2:]) / np.linalg.det(r)
    assert_digits(sq.fit("y ~ a + year + C(g)", data).vif()["vif"][2], expected, 12)
    assert sq.fit("y ~ C(g)", data).vif()["vif"].tolist() == [1]


def test_a_long_array_of_clusters_is_as_a_column_of_them():
    rng = np.random.default_rng(3)
    (x, y), firm = rng.normal(size=(2, 2_100_000)), rng.integers(0, 99, 2_100_000) / 2
    firm[::1000] = np.nan
    named = sq.fit("y ~ x", {"x": x, "y": y, "firm": firm}, cluster="firm")
    bare = sq.fit(x, y, cluster=firm)
    assert (bare.n, bare.df_test) == (named.n, 98)
    assert_digits(bare.std_err, named.std_err, 11)
