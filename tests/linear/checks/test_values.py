"""The figures of a check, against R, statsmodels, SciPy and exact arithmetic."""

import json
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squarely as sq
from squarely.design import bind
from squarely.design.splits import Split
from squarely.linear.checks import check_on
from squarely.linear.checks.survey import Surveyor
from squarely.linear.least_squares import fit_dataset
from tests import exact
from tests.reference import DATA, R_LINEAR, R, assert_digits

PER_ROW = ("rows", "fitted", "residuals", "leverage", "standardized", "studentized", "cooks")


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    a, b, g = rng.normal(size=n), rng.uniform(1, 5, n), rng.choice(list("pqr"), n)
    y = 1 + a + 0.3 * b**2 + (g == "q") + b * rng.normal(size=n) / 3
    return pd.DataFrame({"y": y, "a": a, "b": b, "g": g, "w": rng.uniform(0.5, 2, n)})


def figures(check):
    tests = [*check.breusch_pagan, *check.normality, *check.curvature]
    return [*tests, check.durbin_watson, *check.table()["statistic"], *check.table()["effect"]]


@pytest.mark.parametrize("name", R_LINEAR)
def test_against_r(name):
    case, path = R[name], DATA / "r" / f"{name}.csv"
    check = sq.fit(case["formula"], path, weights=case["weights"]).check(path)
    assert check.rows.tolist() == case["rows"]
    theirs = {"leverage": "hat", "standardized": "rstandard", "studentized": "rstudent"}
    for ours in (*theirs, "cooks", "durbin_watson"):
        assert_digits(getattr(check, ours), case[theirs.get(ours, ours)], 9)
    assert_digits(check.fitted[:5], case["predict"]["fit"], 9)
    if expected := case["breusch_pagan"]:
        assert_digits(check.breusch_pagan, [expected[k] for k in ("statistic", "df", "p")], 9)


@pytest.mark.parametrize("formula", ["y ~ a + b + g", "y ~ 0 + a + b", "y ~ a * g + b"])
def test_curvature_and_normality_against_peers(formula):
    import statsmodels.formula.api as smf
    from scipy import stats
    from statsmodels.stats.diagnostic import linear_reset

    data = table(80)
    check, peer = sq.fit(formula, data).check(data), smf.ols(formula, data).fit()
    reset = linear_reset(peer, power=3, use_f=True)
    assert_digits(check.curvature, [reset.fvalue, 2, reset.pvalue], 8)
    standardized = peer.get_influence().resid_studentized_internal
    statistic, p = stats.normaltest(standardized)
    assert_digits(check.normality, [statistic, 2, p], 9)
    assert_digits(check.skewness, stats.skew(standardized), 9)
    assert_digits(check.kurtosis, stats.kurtosis(standardized), 9)


def test_the_spread_is_judged_by_the_sizes_of_the_standardised_residuals():
    import statsmodels.formula.api as smf

    data = table(200)
    check = sq.fit("y ~ a + b + b^2", data).check(data)
    peer = smf.ols("abs(e) ~ a + b + I(b**2)", data.assign(e=check.standardized)).fit()
    assert_digits([check["spread"].statistic, check["spread"].p], [peer.fvalue, peer.f_pvalue], 9)


def test_weighted_tests_are_those_of_weighted_residuals():
    import statsmodels.api as sm

    data = table(80)
    check = sq.fit("y ~ a + b", data, weights="w").check(data)
    x = sm.add_constant(data[["a", "b"]].to_numpy())
    peer = sm.WLS(data.y, x, data.w).fit()
    wider = sm.WLS(data.y, np.c_[x, peer.fittedvalues**2, peer.fittedvalues**3], data.w).fit()
    assert_digits(check.curvature[::2], wider.compare_f_test(peer)[:2], 8)
    assert_digits(check.breusch_pagan.statistic, 80 * sm.OLS(peer.wresid**2, x).fit().rsquared, 9)
    assert_digits(check.residuals, peer.resid, 9)


def exactly(columns, y, weights):
    """Each row's values and Breusch-Pagan, with studentised residuals from refits."""
    truth, x = exact.fit(columns, y, weights), exact.design(columns)
    w, observed = exact.design([weights, y], False).T
    n, k = x.shape
    residuals, hat = observed - x @ truth.exact_coef, ((x @ truth.inverse) * x).sum(1) * w
    squares, signs = w * residuals**2, np.sign(residuals.astype(float))
    inside = squares / (1 - hat) / (truth.loss / (n - k))
    without = [exact.fit(columns, y, weights * (np.arange(n) != at)).loss for at in range(n)]
    outside = squares / (1 - hat) / (np.array(without) / (n - k - 1))
    return {
        "residuals": residuals.astype(float),
        "leverage": hat.astype(float),
        "standardized": signs * [exact.root(each) for each in inside],
        "studentized": signs * [exact.root(each) for each in outside],
        "cooks": (inside * hat / (1 - hat) / k).astype(float),
    }, n * exact.fit(columns, squares).r2


def hard_cases():
    rng = np.random.default_rng(1)
    noise, years, a = rng.normal(size=20), np.arange(2001.0, 2021), rng.normal(size=20)
    yield "cubic in years", years, 3, 50 + (years - 2010) ** 3 / 100 + noise
    yield "timestamps", 1.7e9 + np.arange(20.0), 2, 1e9 + a + noise
    yield "nearly collinear", np.c_[a, a + 1e-7 * rng.normal(size=20)], 1, a + noise
    yield "leverage nearly 1", np.r_[a[1:], 1e7], 1, noise
    yield "one gross typo", a, 1, a + 1e-3 * noise + 1e6 * (np.arange(20) == 7)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", list(hard_cases()), ids=lambda case: case[0])
def test_ill_conditioned_designs_against_exact_arithmetic(case, weighted):
    _, x, degree, y = case
    weights = np.random.default_rng(2).uniform(0.1, 9, 20) if weighted else None
    check = sq.fit(x, y, degree=degree, weights=weights).check(x, y, weights=weights)
    columns = exact.powers(x, degree) if x.ndim == 1 else list(x.T)
    expected, breusch_pagan = exactly(columns, y, weights if weighted else np.ones(20))
    for name, values in expected.items():
        assert_digits(getattr(check, name), values, 10)
    assert_digits(check.breusch_pagan.statistic, breusch_pagan, 10)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-150, 1e150), (1e170, 1e-170), (1e200, 1e200)])
def test_units_change_nothing(x_unit, y_unit):
    data = table(40)
    scaled = data.assign(a=data.a * x_unit, y=data.y * y_unit, w=data.w * x_unit)
    plain, other = (sq.fit("y ~ a + b", d, weights="w").check(d) for d in (data, scaled))
    assert_digits(figures(other), figures(plain), 9)
    assert_digits(other.cooks, plain.cooks, 9)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 2500), max_size=5), st.integers(0, 99))
def test_chunks_change_nothing(cuts, seed):
    data = table(2500, seed)
    data.loc[sorted({cut % 2500 for cut in cuts}), "a"] = np.nan  # gaps at the seams
    fit, ends = sq.fit("y ~ a + b + g", data, weights="w"), [0, *sorted(cuts), 2500]
    whole = fit.check(data)
    parts = fit.check([data[a:b] for a, b in zip(ends, ends[1:], strict=False)])  # noqa: RUF007
    assert_digits(figures(parts), figures(whole), 9)
    for name in PER_ROW:
        np.testing.assert_array_equal(getattr(parts, name), getattr(whole, name))
        np.testing.assert_array_equal(getattr(parts.sample, name), getattr(whole.sample, name))
    assert parts.extremes["row"].tolist() == whole.extremes["row"].tolist()


def test_dropped_rows_and_aliased_columns_change_nothing():
    clean = table(50)
    data = pd.concat([clean[:10], clean[:3], clean[10:]], ignore_index=True)
    data.loc[10, "a"], data.loc[11, "w"], data.loc[12, "g"] = np.nan, 0.0, None
    data.loc[11, "g"] = "only where the weight is 0"
    data["twice"] = 2 * data.b
    with pytest.warns(sq.AliasWarning):
        check = sq.fit("y ~ a + b + twice + g", data, weights="w").check(data)
    expected = sq.fit("y ~ a + b + g", clean, weights="w").check(clean)
    assert check.rows.tolist() == [*range(10), *range(13, 53)]
    assert_digits(figures(check), figures(expected), 9)
    for name in PER_ROW[1:]:
        assert_digits(getattr(check, name), getattr(expected, name), 10)


def test_rows_without_a_cluster_are_left_out():
    data = table(40).assign(c=[None, *(f"c{k % 6}" for k in range(39))])
    check = sq.fit("y ~ a", data, cluster="c").check(data)
    assert check.rows.tolist() == list(range(1, 40))
    assert_digits(check.cooks, sq.fit("y ~ a", data[1:]).check(data[1:]).cooks, 10)


def test_training_rows_keep_their_places():
    data = table(60)
    training = Split(test_size=0.25).training(bind("y ~ a", data))
    check = check_on(fit_dataset(training), training)
    used = data.iloc[check.rows]
    assert len(used) == 45
    assert_digits(check.cooks, sq.fit("y ~ a", used).check(used).cooks, 10)


def test_leverage_of_one():
    x = np.array([8.0] * 7 + [19] + [8] * 3)  # the fourth set of Anscombe (1973)
    y = [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.5, 5.56, 7.91, 6.89]
    check = sq.fit(x, y).check(x, y)
    assert_digits(check.leverage, np.where(x == 19, 1, 0.1), 14)
    for values in (check.standardized, check.studentized, check.cooks):
        assert np.isnan(values).tolist() == (x == 19).tolist()
    assert [each.name for each in check.warnings] == ["leverage"]
    assert check.influential["where"].tolist() == ["row 7"]
    assert check["curvature"].status == "skipped"


def test_one_row_off_a_perfect_line_is_infinitely_far_off():
    x = np.arange(12.0)
    y = 2 * x + (x == 5)
    check = sq.fit(x, y).check(x, y)
    assert check.studentized[5] == math.inf
    assert (check["outliers"].status, check["outliers"].p) == ("warning", 0)


@pytest.mark.parametrize("y", [0.1 * np.arange(10) + 3, np.full(10, 0.7)])
def test_a_perfect_fit_skips_what_needs_residuals(y):
    x = np.arange(10)
    check = sq.fit(x, y).check(x, y)
    assert [each.status for each in check.findings] == ["skipped"] * 6 + ["ok"]
    assert "perfect" in check["spread"].verdict
    assert np.isnan([*check.cooks, check.durbin_watson, *check.breusch_pagan]).all()
    assert_digits(check.leverage, 0.1 + (x - 4.5) ** 2 / 82.5, 13)
    with pytest.raises(sq.DataError, match="not the data"):
        sq.fit(x, y).check(x, y + (x == 2))


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ a", "y ~ 0 + a", "y ~ C(k)", "y ~ a + b + a:b"])
@pytest.mark.parametrize("n", range(1, 10))
def test_tiny_data(formula, n):
    data = table(n).assign(k=np.arange(n) % 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sq.AliasWarning)
        fit = sq.fit(formula, data)
    check = fit.check(data)
    assert len(check.findings) == 7
    assert math.isclose(check.leverage.sum(), fit.rank)
    assert all(each.status == "skipped" for each in check.findings) == (fit.df_resid < 4)
    assert np.isnan(check.studentized).all() == (fit.df_resid < 2)
    assert json.loads(json.dumps(check.to_dict()))["findings"][0]["verdict"]
    assert check.summary("zh") != check.summary()


def test_residuals_all_of_one_size_have_an_even_spread():
    x, y = np.repeat(np.arange(10) / 10, 2), np.tile([0.1, -0.1], 10)
    assert sq.fit(x, x + y).check(x, x + y).breusch_pagan == (0, 1, 1)
    fours = {"g": np.arange(20) // 4, "y": y}
    assert sq.fit("y ~ C(g)", fours).check(fours)["spread"].status == "ok"


def test_other_data_is_refused():
    data = table(30)
    fit = sq.fit("y ~ a + g", data, weights="w")
    for other, cause in [
        (data[1:], "29 usable rows, and the fit used 30"),
        (data[:0], "0 usable rows"),
        (table(30, 1), "values or weights differ"),
        (data.assign(y=data.y + 1e-3 * (data.index == 4)), "values or weights differ"),
        (data.assign(w=1.0), "values or weights differ"),
        (data.assign(g=["new", *data.g[1:]]), "a level that the fit has not seen"),
    ]:
        with pytest.raises(sq.DataError, match=f"not the data that was fitted.*{cause}"):
            fit.check(other)
    with pytest.raises(sq.OptionError, match="same weights"):
        fit.check(data.drop(columns="w"))
    with pytest.raises(sq.OptionError, match="seed"):
        fit.check(data, seed=-1)
    assert_digits(fit.check(data[::-1]).cooks, fit.check(data).cooks[::-1], 12)


def test_rows_are_kept_only_if_few_or_asked_for():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300_000)
    y = x + rng.normal(size=len(x))
    x[123_456] = 40
    fit = sq.fit(x, y)
    check, whole = fit.check(x, y), fit.check(x, y, per_row=True)
    with pytest.raises(sq.OptionError, match="per_row=True"):
        _ = check.cooks
    assert len(pickle.dumps(check)) < 200_000
    sample = check.sample
    assert 1_950 < sample.drawn.sum() <= 2_000 and len(sample) <= 2_060
    assert np.histogram(sample.rows[sample.drawn], 10, (0, len(x)))[0].min() > 190
    assert set(np.argsort(-whole.cooks)[:20]) == set(check.extremes["row"]) <= set(sample.rows)
    for name in PER_ROW:
        np.testing.assert_array_equal(getattr(sample, name), getattr(whole, name)[sample.rows])
    assert set(fit.check(x, y, seed=1).sample.rows) != set(sample.rows)
    e = whole.residuals
    assert_digits(check.durbin_watson, (np.diff(e) ** 2).sum() / (e**2).sum(), 12)
    assert_digits(check.breusch_pagan.statistic, len(x) * np.corrcoef(x, e**2)[0, 1] ** 2, 9)
    assert check.influential["where"].tolist() == ["row 123456"]


def test_the_pass_can_be_sent_to_a_worker():
    data = bind("y ~ a * g", table(40))
    surveyor, batch = Surveyor(fit_dataset(data), False, 0), next(data.batches())
    sent = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(surveyor))(batch)))
    assert sent.merge(surveyor(batch)).squares == pytest.approx(2 * 34)
