"""Hits and false alarms on seeded, invented data, and the words that come with them."""

from collections import Counter

import numpy as np
import pytest

import squarely as sq
from squarely.language import speaking
from tests.reference import DATA

MILLION = 1_000_000


def healthy(n, seed):
    rng = np.random.default_rng(seed)
    return {"area": rng.uniform(1, 10, n), "age": rng.normal(size=n), "e": rng.normal(size=n)}


def checked(data, errors, **options):
    data = data | {"price": 500 + 3 * data["area"] + data["age"] + errors}
    return sq.fit("price ~ area + age", data, **options).check(data)


def correlated(e, rho):
    from scipy.signal import lfilter

    return lfilter([1], [1, -rho], e)


def planted(data, size, at=7):
    return data["e"] + size * (np.arange(len(data["e"])) == at)


def test_thirty_healthy_rows_seldom_warn():
    checks = [checked(data := healthy(30, seed), data["e"]) for seed in range(300)]
    alarms = Counter(each.name for check in checks for each in check.warnings)
    assert max(alarms.values()) <= 9, alarms  # 3%, where 1% is the aim
    assert sum(bool(check.warnings) for check in checks) <= 27


@pytest.mark.parametrize(
    ("name", "errors", "least"),
    [
        ("curvature", lambda d: d["e"] + 0.25 * (d["area"] - 5) ** 2, 45),
        ("spread", lambda d: d["e"] * np.where(d["area"] > 7, 10, 1), 35),
        ("normality", lambda d: np.exp(1.2 * d["e"]), 35),
        ("independence", lambda d: correlated(d["e"], 0.9), 35),
        ("outliers", lambda d: planted(d, 8), 48),
    ],
)
def test_gross_faults_show_in_thirty_rows(name, errors, least):
    checks = [checked(data := healthy(30, seed), errors(data)) for seed in range(50)]
    assert sum(check[name].status == "warning" for check in checks) >= least


def test_a_far_row_that_sways_thirty_is_named():
    for seed in range(20):
        data = healthy(30, seed)
        data["area"][7] = 25
        check = checked(data, planted(data, -15))
        assert check["influence"].status == "warning"
        assert check.influential["where"][0] == "row 7"


def test_a_gross_typo_sways_the_fit_though_it_hides_its_own_cooks_distance():
    data = healthy(60, 0)
    data["area"][7], data["age"][7] = 5.5, 0  # in the middle, where leverage is least
    check = checked(data, planted(data, 1e4))
    assert check.cooks[7] < 0.7
    assert "swayed by row 7 " in check["influence"].verdict


@pytest.mark.parametrize("seed", range(4))
def test_a_million_healthy_rows_raise_no_alarm(seed):
    check = checked(data := healthy(MILLION, seed), data["e"])
    assert [each.status for each in check.findings] == ["ok"] * 7
    assert not len(check.influential)


def test_a_million_rows_do_not_make_trifles_into_alarms():
    data = healthy(MILLION, 0)
    e = correlated(data["e"] + 0.02 * data["e"] ** 2, 0.03)
    check = checked(data, e * (1 + 0.01 * data["area"]) + 0.005 * data["area"] ** 2)
    assert not check.warnings
    for name in ("curvature", "spread", "normality", "independence"):
        assert check[name].p < 1e-20
        assert "too small to matter" in check[name].verdict


@pytest.mark.parametrize(
    ("name", "errors", "verdict", "advice"),
    [
        ("curvature", lambda d: d["e"] + 0.2 * d["age"] ** 2, "bend with age", "Add age^2"),
        ("spread", lambda d: d["e"] * (9 + d["area"]), "grows with area", "or fit log(price)"),
        ("spread", lambda d: d["e"] * (19 - d["area"]), "shrinks as area grows", "--se HC3"),
        ("spread", lambda d: d["e"] * (6 + abs(d["area"] - 5.5)), "at both ends", "--se HC3"),
        ("normality", lambda d: d["e"] + 0.12 * d["e"] ** 2, "upper tail", "log(price)"),
        ("normality", lambda d: d["e"] - 0.12 * d["e"] ** 2, "lower tail", "prediction"),
        ("normality", lambda d: d["e"] * (1 + 0.3 * abs(d["e"])), "heavy tails", "outliers"),
        ("normality", lambda d: d["e"] + 3 * np.sign(d["e"]), "light tails", "a group"),
        ("independence", lambda d: correlated(d["e"], 0.25), "same direction", "--cluster"),
        ("independence", lambda d: correlated(d["e"], -0.25), "opposite", "--cluster"),
        ("outliers", lambda d: planted(d, 15, 765_432), "row 765432", "typo"),
    ],
)
def test_a_modest_fault_in_a_million_rows_is_the_only_warning(name, errors, verdict, advice):
    check = checked(data := healthy(MILLION, 1), errors(data))
    assert [each.name for each in check.warnings] == [name]
    assert verdict in check[name].verdict and advice in check[name].advice


def test_a_bend_is_found_where_the_slope_is_nothing():
    x = np.arange(-10.0, 11)
    finding = sq.fit(x, x**2).check(x, x**2)["curvature"]
    assert (finding.status, finding.advice) == ("warning", "Add x^2 to the formula.")


def test_following_the_advice_clears_the_warning():
    data = healthy(500, 0)
    data = {"floor area": data["area"], "y": data["e"] + data["area"] ** 3 / 9 - 5}
    formula = "y ~ `floor area`"
    for _ in range(2):
        advice = sq.fit(formula, data).check(data)["curvature"].advice
        formula += " + " + advice.removeprefix("Add ").removesuffix(" to the formula.")
    assert formula.endswith("`floor area`^3")
    assert not sq.fit(formula, data).check(data).warnings


def test_a_category_with_its_own_spread_is_named():
    data = healthy(600, 0) | {"site": np.tile(["a", "b", "c"], 200)}
    data["y"] = data["area"] + data["e"] * np.where(data["site"] == "b", 3, 1)
    check = sq.fit("y ~ area + site", data).check(data)
    assert check["spread"].verdict == "The spread differs with site."


def test_what_the_fit_allows_for_is_no_warning():
    data = healthy(2000, 0)
    data |= {"w": data["area"] ** -2, "batch": np.arange(2000) // 20}
    uneven = data["e"] * data["area"]
    assert checked(data, uneven)["spread"].status == "warning"
    assert checked(data, uneven, se="HC3")["spread"].status == "note"
    assert not checked(data, uneven, weights="w").warnings
    shared = data["e"] + data["e"][data["batch"]]
    assert checked(data, shared)["independence"].status == "warning"
    assert checked(data, shared, cluster="batch")["independence"].status == "note"


def test_a_design_that_links_neighbours_itself_raises_no_alarm():
    data = healthy(200, 0) | {"pair": np.arange(200) // 2}
    check = sq.fit("e ~ C(pair)", data).check(data)
    assert check.durbin_watson > 2.8
    assert check["independence"].status == "ok"
    assert check["spread"].status == "skipped"  # a pair's residuals are always of one size


@pytest.mark.parametrize("sizes", [[3] * 100, [4] * 100, [2] * 60 + [500], [1] * 30 + [9] * 30])
def test_many_small_levels_do_not_look_like_an_uneven_spread(sizes):
    levels = {"g": np.repeat(np.arange(len(sizes)), sizes)}
    tables = [healthy(sum(sizes), seed) | levels for seed in range(8)]
    assert {sq.fit("e ~ C(g)", each).check(each)["spread"].status for each in tables} == {"ok"}


def test_rows_are_named_by_their_line_in_the_file(monkeypatch):
    monkeypatch.chdir(DATA / "r")
    check = sq.fit("Ozone ~ Solar_R + Wind + Temp", "airquality.csv").check("airquality.csv")
    # R's well-known outlier is observation 117, which comes after the header and 34 gaps.
    assert check.influential["where"].tolist() == ["line 118 of airquality.csv"]
    assert check.influential["row"].tolist() == [116]
    assert "line 118 of airquality.csv" in check["outliers"].verdict
    with speaking("zh"):
        assert check["outliers"].verdict.startswith("airquality.csv 第 118 行远离")
    assert max(map(len, str(check).splitlines())) <= 80


def test_many_outliers_are_counted_and_a_few_named():
    data = healthy(50_000, 0)
    check = checked(data, data["e"] + 30 * (np.arange(50_000) % 1000 == 0))
    assert "and 47 more" in check["outliers"].verdict


def test_names_stay_text():
    data = healthy(300, 0)
    data = {"<b>{x}\x1b[31m": data["area"], "y": data["e"] * data["area"]}
    check = sq.fit("y ~ .", data).check(data)
    assert "{x}" in str(check) and "\x1b" not in str(check)
    assert "<b>" not in check._repr_html_()
