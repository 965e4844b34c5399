import numpy as np
import pandas as pd
import pytest

import squarely as sq
from tests import exact
from tests.reference import assert_digits


def table():
    """Each site has an offset and a unit of its own, so one shift could not serve them all."""
    rng = np.random.default_rng(0)
    site = rng.integers(0, 4, 160)
    x = np.array([0, 1e9, -5e4, 0])[site] + np.array([1, 1, 9, 1e-9])[site] * rng.random(160)
    more = {
        "y": rng.normal(size=160),
        "w": rng.integers(1, 4, 160),
        "g": rng.choice(list("ab"), 160),
    }
    return pd.DataFrame({"site": site, "x": x, **more})


@pytest.mark.parametrize("pieces", [1, 7])
@pytest.mark.parametrize("sort", ["site", "y"])
def test_each_group_is_exact(pieces, sort):
    data = table().sort_values(sort)
    chunks = (data.iloc[rows] for rows in np.array_split(np.arange(160), pieces))
    fits = sq.fit_groups("y ~ x", chunks, by="site", degree=2, weights="w")
    assert list(fits) == [0, 1, 2, 3]
    for site, rows in data.groupby("site"):
        truth, row = exact.fit(exact.powers(rows.x, 2), rows.y, rows.w), fits.table().row(site)
        exact.assert_close(fits[site], truth, 13)
        assert_digits(
            fits[site].loglik, sq.fit(rows.x, rows.y, degree=2, weights=rows.w).loglik, 13
        )
        found = [row[name] for name in ("n", "x^2", "se(Intercept)", "sigma", "r2")]
        assert_digits(
            found, [len(rows), truth.coef[2], truth.std_err[0], truth.sigma, truth.r2], 13
        )


@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ 0 + w", "y ~ 1"])
def test_groups_are_the_fits_of_their_rows(formula):
    data = table().query("not (site == 2 and g == 'a')")
    fits = sq.fit_groups(formula, [data.iloc[:50], data.iloc[50:]], by="site")
    for site, rows in data.groupby("site"):
        alone, row = sq.fit(formula, rows), fits.table().row(site)
        assert fits[site].terms == alone.terms
        assert_digits([row[term] for term in alone.terms], alone.coef, 13)
        assert_digits(row["rmse"], alone.rmse, 13)


def test_a_small_group_does_not_stop_the_rest():
    by = ["big"] * 3 + ["small", "gaps", "gaps", None]
    fits = sq.fit_groups([1, 2, 3, 1, 1, 2, 5], [2, 4, 6, 1, None, None, 5], by=by)
    assert (list(fits), list(fits.failed), fits.ungrouped) == (["big"], ["gaps", "small"], 1)
    assert fits["big"].slope == 2
    assert "No fit for small. Too few usable rows: 1 for 2" in str(fits)
    with pytest.raises(KeyError, match="Too few"):
        fits["small"]


def test_several_columns():
    data = table()
    fits = sq.fit_groups("y ~ .", data, by=["g", "site"])
    rows = data.query("g == 'b' and site == 3")
    assert len(fits) == 8
    exact.assert_close(fits["b", 3], exact.fit([rows.x, rows.w], rows.y), 13)


def test_more_groups_than_16_bits_count():
    rng = np.random.default_rng(0)
    group, x = rng.permutation(np.repeat(np.arange(70_000), 3)), rng.random(210_000)
    found = sq.fit_groups(x, group * x, by=group).table()
    np.testing.assert_allclose(found["x"], np.arange(70_000), rtol=1e-9)


def test_infinity_names_its_row():
    with pytest.raises(sq.DataError, match="infinite at row 2"):
        sq.fit_groups([1, 2, np.inf, 4], [1, 2, 3, 4], by=list("baba"))


@pytest.mark.filterwarnings("ignore::squarely.AliasWarning")
@pytest.mark.parametrize("formula", ["y ~ x + g * h", "y ~ 0 + x:g + h", "y ~ x + g:h + w:h"])
def test_the_table_of_groups_that_lack_some_levels(formula):
    rng = np.random.default_rng(1)
    data = table().assign(
        site=rng.integers(0, 16, 160), h=rng.choice(list("uvw"), 160), x=rng.normal(size=160) + 9
    )
    fits = sq.fit_groups(formula, [data[:70], data[70:]], by="site", weights="w")
    for site, rows in data.groupby("site"):
        alone = sq.fit(formula, rows, weights="w")
        assert (site in fits) == (site not in fits.failed) == (len(rows) >= len(alone.terms))
        if site in fits:
            row = fits.table().row(site)
            names = [*alone.terms, *(f"se({term})" for term in alone.terms), "sigma", "r2"]
            expected = [*alone.coef, *alone.std_err, alone.sigma, alone.r2]
            np.testing.assert_allclose([row[name] for name in names], expected, 1e-11)


def test_a_date_names_its_group():
    data = table().assign(day=pd.to_datetime(["2024-03-01", "2024-03-02"] * 80))
    day = data.day[0]
    for by, key in ("day", day), (["day", "g"], (day, "a")):
        fits = sq.fit_groups("y ~ x", data, by=by)
        assert key in fits
        assert fits[key].n <= 80
        assert fits.get(object()) is None


def test_no_group_fits():
    for formula in ("y ~ x + w", "y ~ x + w + g"):
        fits = sq.fit_groups(formula, table()[:2], by="y")
        assert (len(fits), len(fits.failed), len(fits.table())) == (0, 2, 0)


def test_the_table_keeps_its_digits_where_indicators_add_up_to_the_intercept():
    rng = np.random.default_rng(0)
    t, y, (g, by) = 1.7e9 + rng.random(80), rng.random(80), rng.integers(0, 2, (2, 80))
    groups = sq.fit_groups("y ~ 0 + C(g) + poly(t, 3)", {"t": t, "y": y, "g": g, "by": by}, by="by")
    own = by == 0
    columns = [1 - g[own], g[own], *exact.powers(t[own], 3)]
    truth = exact.fit(columns, y[own], intercept=False)
    np.testing.assert_allclose(groups.table()["t^3"][0], truth.coef[-1], 1e-13)
