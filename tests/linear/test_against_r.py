"""Every field of R's answers, but the diagnostics."""

import pandas as pd
import pytest

import squarely as sq
from tests.reference import DATA, R_LINEAR, R, as_r_names, assert_digits


@pytest.fixture(params=R_LINEAR)
def name(request):
    return request.param


def fit_of(name, **options):
    case = R[name]
    return sq.fit(case["formula"], DATA / "r" / f"{name}.csv", weights=case["weights"], **options)


def test_coefficients_and_figures(name):
    fit, case = fit_of(name), R[name]
    assert as_r_names(fit.terms) == case["terms"]
    figures = "n df_resid coef std_err t p sigma r2 adj_r2 f f_p loglik aic bic"
    for figure in figures.split():
        assert_digits(getattr(fit, figure), case[figure], 9)
    for end in ("lower", "upper"):
        assert_digits(fit.conf_int()[end], case["conf_int"][end], 9)


@pytest.mark.parametrize("se", ["HC0", "HC1", "HC2", "HC3"])
def test_robust_errors(name, se):
    # R itself keeps only 7 digits of these; test_robust checks such designs exactly.
    assert_digits(fit_of(name, se=se).std_err, R[name][se.lower()], 6.5 if name == "women" else 9)


def test_clustered_errors():
    fit = fit_of("chickweight", cluster="Chick")
    assert_digits(fit.std_err, R["chickweight"]["cluster_std_err"], 9)
    assert fit.df_test == 49


@pytest.mark.parametrize("kind", [1, 2])
def test_anova(name, kind):
    table, expected = fit_of(name).anova(kind), R[name][f"anova{kind}"]
    assert as_r_names(table["term"]) == expected["terms"]
    for column in ("df", "sum_sq", "f", "p"):
        assert_digits(table[column], expected[column], 9)


@pytest.mark.parametrize("name", [name for name in R_LINEAR if R[name]["vif"]])
def test_vif(name):
    table, expected = fit_of(name).vif(), R[name]["vif"]
    assert as_r_names(table["term"]) == expected["terms"]
    for ours, theirs in (("vif", "gvif"), ("df", "df"), ("adjusted", "adjusted")):
        assert_digits(table[ours], expected[theirs], 8 if name == "women" else 9)


def test_intervals(name):
    fit, expected = fit_of(name), R[name]["predict"]
    new = pd.read_csv(DATA / "r" / f"{name}.csv").iloc[expected["rows"]]
    assert_digits(fit.predict(new), expected["fit"], 9)
    for kind in ("confidence", "prediction"):
        found = fit.interval(new, kind)
        assert_digits(found.lower, expected[f"{kind[:4]}_lower"], 9)
        assert_digits(found.upper, expected[f"{kind[:4]}_upper"], 9)
