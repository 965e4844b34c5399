"""Categories and their interactions, against dense indicator columns."""

import math
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from tests import exact
from tests.reference import assert_digits


def table(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    labels = {name: rng.choice(list(levels), rows) for name, levels in (("g", "abc"), ("h", "uv"))}
    numbers = {name: rng.integers(0, 999, rows) / 8 for name in "xzy"}
    return pd.DataFrame({**labels, **numbers, "w": rng.integers(1, 5, rows)}).eval("x = x + 1e6")


FORMULAS = [
    "g",
    "0 + g + x",
    "0 + x + g + h",
    "g * x",
    "g + g:x",
    "x + g:x",
    "g * h * z",
    "g * x + h * z + x:z",
    "g + g:h",
    "0 + g:h + z",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_coding_and_numbers(formula):
    data = table()
    fit = sq.fit(f"y ~ {formula}", data, weights="w")
    dense = model_matrix(formula, data)
    names = {frozenset(name.split(":")): name for name in dense}
    columns = [dense[names.pop(frozenset(term.split(":")))] for term in fit.terms]
    assert not names
    truth = exact.fit(columns, data.y, data.w, intercept=False)
    exact.assert_close(fit, truth, 13)
    assert_digits(fit.predict(data), exact.design(columns, False) @ truth.exact_coef, 13)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    formula=st.sampled_from([*FORMULAS, "g * poly(x, 3)"]),
    cuts=st.lists(st.integers(0, 120), max_size=5),
    by=st.sampled_from("ghxy"),
)
def test_any_chunks_give_the_fit_of_the_whole(formula, cuts, by):
    """Sorting brings levels in late, and gives each chunk a range of its own."""
    data = table().sort_values(by, ascending=False)
    data.iloc[::17, data.columns.get_loc("y")] = np.nan
    edges = [0, *sorted(cuts), 120]
    chunks = (data.iloc[a:b] for a, b in pairwise(edges))
    whole, pieces = (sq.fit(f"y ~ {formula}", each, weights="w") for each in (data, chunks))
    assert (pieces.terms, pieces.missing) == (whole.terms, whole.missing)
    for figure in ("coef", "std_err", "r2", "loglik", "n"):
        assert_digits(getattr(pieces, figure), getattr(whole, figure), 13)


def test_chunks_in_very_different_units_merge():
    x, y = np.array([[1, 2, 4, 1e200, 3e200, 9e200], [5, 1, 2, 1e190, 4e190, 6e190]])
    chunks = [{"x": x[at : at + 3], "y": y[at : at + 3]} for at in (0, 3)]
    exact.assert_close(sq.fit("y ~ x", chunks), exact.fit([x], y), 13)


def test_an_empty_cell_is_aliased():
    data = table().query("not (g == 'c' and h == 'v')")
    with pytest.warns(sq.AliasWarning, match=r"g\[T.c\]:h\[T.v\] is 0 in every row"):
        fit = sq.fit("y ~ g * h", data)
    assert_digits(fit.predict(data), data.groupby(["g", "h"]).y.transform("mean"), 13)


@pytest.mark.parametrize("noise", [1, 1e-9])
def test_many_levels(noise):
    rng = np.random.default_rng(0)
    level, x = np.arange(6000) % 400, rng.normal(size=6000)
    y = rng.normal(size=400)[level] + x + noise * rng.normal(size=6000)
    fit = sq.fit("y ~ x + C(level)", {"level": level, "x": x, "y": y})
    # Differences within levels take them out exactly (Frisch and Waugh).
    within = [np.array(exact.powers(each, 1)[0]).reshape(15, 400) for each in (x, y)]
    dx, dy = ((each - each.mean(0)).ravel() for each in within)
    truth = exact.fit([dx], dy, intercept=False)
    assert_digits(fit.coef[1], truth.coef[0], 13)
    assert_digits(fit.std_err[1], truth.std_err[0] * (5999 / 5599) ** 0.5, 10)


@pytest.mark.parametrize(
    ("term", "column", "names"),
    [
        ("g", ["b", "B", "a"], ["g[T.a]", "g[T.b]"]),
        ("g", [True, False, True], ["g[T.True]"]),
        ("C(g)", [10, 9, 2.5], ["C(g)[T.9]", "C(g)[T.10]"]),
        ("C(g, baseline=9)", [10, 9, 2], ["C(g)[T.2]", "C(g)[T.10]"]),
        ("g", pd.Categorical(list("abc"), list("zcab")), ["g[T.a]", "g[T.b]"]),
        ("g", ["a", "a", "a"], []),
    ],
)
def test_order_of_levels(term, column, names):
    assert sq.fit(f"y ~ {term}", {"g": column, "y": [1, 2, 4]}).terms == ["Intercept", *names]


def test_a_level_of_uncounted_rows_is_no_level():
    data = {"g": list("abbccd"), "y": [None, 1, 2, 3, 5, 9], "w": [1, 1, 1, 1, 1, 0]}
    fit = sq.fit("y ~ g", data, weights="w")
    assert (fit.terms, fit.score(data).mae) == (["Intercept", "g[T.c]"], 0.75)
    with pytest.raises(sq.DataError, match="g is 'a' at row 0, a level that the model has not"):
        fit.predict(data)


@pytest.mark.parametrize("rows", [30, 50_000])
def test_an_identifier_is_refused(rows):
    data = {"id": [f"n{k}" for k in range(rows)], "y": np.arange(rows)}
    with pytest.raises(sq.DataError, match="'id' is text with a different value in nearly every"):
        sq.fit("y ~ id", data)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("C(g, baseline='q')", "no level 'q'"), ("log(g)", "'g'"), ("C(x):C(z):C(w)", "limit")],
)
def test_mistakes(formula, cause):
    with pytest.raises(sq.SquarelyError, match=cause):
        sq.fit(f"y ~ {formula}", table())


@pytest.mark.parametrize(
    "formula",
    [
        "0 + g + poly(t, 3)",
        "g + g:poly(t, 3)",
        "0 + g + h + z + poly(t, 2)",
        "g * h + g:h:poly(t, 2) + z",
        "g + h + g:t + h:poly(s, 2)",
    ],
)
def test_an_offset_costs_no_digits_where_indicators_add_up_to_a_lower_term(formula):
    data = table()
    data = data.assign(t=1.7e9 + data.x, s=1.7e9 + data.z)
    fit = sq.fit(f"y ~ {formula}", data, se="HC0")

    def factor(name):
        if match := re.fullmatch(r"(\w)\[(?:T\.)?(\w)\]", name):
            return (data[match[1]] == match[2]).to_numpy(int).astype(object)
        column, _, power = name.partition("^")
        return exact.powers(data[column], int(power or 1))[-1] if column in data else data.w**0

    columns = [math.prod(map(factor, term.split(":"))) for term in fit.terms]
    truth, design = exact.fit(columns, data.y, intercept=False), exact.design(columns, False)
    exact.assert_close(sq.fit(f"y ~ {formula}", data), truth, 13)
    assert_digits(fit.coef, truth.coef, 13)
    assert_digits(fit.predict(data), fitted := design @ truth.exact_coef, 13)
    scores = (design @ truth.inverse).T * (exact.design([data.y], False)[:, 0] - fitted)
    assert_digits(fit.std_err, list(map(exact.root, (scores**2).sum(1))), 10)
    assert_digits(fit.check(data).leverage, (design @ truth.inverse * design).sum(1), 10)


@pytest.mark.parametrize("formula", ["0 + g + z", "g + g:z"])
def test_searched_models_agree_with_least_squares_where_it_keeps_more_shifts(formula):
    data, formula = table(), f"y ~ {formula}"
    dense = model_matrix(formula, data)
    fitted = dense.rhs @ np.linalg.lstsq(dense.rhs, data.y)[0]
    for search in sq.ridge, sq.lasso:
        assert_digits(search(formula, data, alpha=0).predict(data), fitted, 11)
    assert sq.descend(formula, data).gap < 1e-12


def test_tables_of_terms_ignore_the_offset_of_a_polynomial():
    data = table().assign(g=list("abcdefgh") * 15, t=lambda d: 1.7e9 + d.z * 64)
    sums = [
        exact.fit(
            [*exact.powers(data.t, 3), *((data.g == level).astype(int) for level in levels)], data.y
        ).loss
        for levels in ("", "bcdefgh")
    ]
    squares = sq.fit("y ~ g * poly(t, 3)", data).anova(2).row("g")["sum_sq"]
    assert_digits(squares, sums[0] - sums[1], 12)
    near = np.vander(data.z - 60, 5)[:, :4]
    r = np.corrcoef(np.c_[pd.get_dummies(data.g, drop_first=True), near].astype(float).T)
    expected = np.linalg.det(r[:7, :7]) * np.linalg.det(r[7:, 7:]) / np.linalg.det(r)
    assert_digits(sq.fit("y ~ g + poly(t, 4)", data).vif().row("g")["vif"], expected, 10)
