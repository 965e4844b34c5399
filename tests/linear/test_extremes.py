"""Offsets, outliers and gaps together, where one float64 in the wrong place would show."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import squarely as sq
from tests import exact
from tests.reference import assert_digits

EPOCH = 1_700_000_000 * 10**9
STEPS = np.arange(60)
NOISE = np.random.default_rng(0).normal(size=60)
Y = STEPS / 10 + NOISE


def test_tables_ignore_an_offset():
    far, near = (sq.fit(np.c_[STEPS + offset, STEPS**2 % 7], Y) for offset in (EPOCH, 0))
    inflation = 1 / (1 - np.corrcoef(STEPS, STEPS**2 % 7)[0, 1] ** 2)
    assert_digits(far.vif()["vif"], [inflation] * 2, 13)
    assert_digits(far.standardized()["coef"][0], near.coef[1] * STEPS.std() / Y.std(), 13)


def test_the_baseline_ignores_an_offset():
    far, near = (sq.cross_validate(NOISE, STEPS + offset) for offset in (EPOCH, 0))
    assert_digits(far.baseline.mse, near.baseline.mse, 13)


@pytest.mark.parametrize(("repeats", "outlier"), [(1, 1e10), (10_000, 1e8)])
def test_hc3_with_one_row_of_nearly_all_the_leverage(repeats, outlier):
    x, y, counts = np.r_[outlier, NOISE], np.r_[1, Y], np.array([1] + [repeats] * 60)
    truth, design = exact.fit([x], y, counts), exact.design([x])
    free = 1 - (design @ truth.inverse * design).sum(1)
    left_out = (exact.design([y], False)[:, 0] - design @ truth.exact_coef) / free
    cov = truth.inverse @ (design.T * counts * left_out**2) @ design @ truth.inverse
    x, y = np.repeat(x, counts), np.repeat(y, counts)
    assert_digits(sq.fit(x, y, se="HC3").std_err, list(map(exact.root, cov.diagonal())), 10)
    assert_digits(sq.cross_validate(x, y, "loo").mse, (counts * left_out**2).sum() / len(x), 10)


@pytest.mark.parametrize("unit", ["M8[10ms]", "m8[ps]", ">M8[ms]", "M8[W]"])
def test_every_unit_of_time(unit):
    assert_digits(sq.fit(STEPS.astype(unit), Y).r2, exact.fit([STEPS], Y).r2, 13)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a wide longdouble")
def test_long_integers_keep_their_digits_beside_a_gap(tmp_path):
    cells = [None, *(EPOCH + STEPS[1:]).tolist()]
    frame = pl.DataFrame({"x": cells, "y": Y})
    frame.write_csv(tmp_path / "long.csv")
    masked = np.ma.masked_equal(EPOCH + STEPS, EPOCH)
    fits = [sq.fit(x, Y) for x in (cells, masked, pd.Series(cells, dtype="Int64"))]
    fits += [sq.fit("y ~ x", data) for data in (frame, frame.to_arrow(), tmp_path / "long.csv")]
    for fit in fits:
        exact.assert_close(fit, exact.fit([cells[1:]], Y[1:]), 13)


def test_predictions_are_those_of_the_coefficients_beyond_an_alias():
    with pytest.warns(sq.AliasWarning):
        fit = sq.fit("y ~ k + k:x", {"x": STEPS, "k": 5, "y": Y})
    with pytest.warns(sq.ExtrapolationWarning):
        assert_digits(fit.predict({"k": 6, "x": 2}), [fit.coef[0] + 12 * fit.coef[2]], 13)


def test_a_fold_may_lack_the_chosen_baseline():
    data = {"y": Y, "g": ["q", *["a", "b"] * 29, "a"]}
    assert sq.cross_validate("y ~ C(g, 'q')", data).unseen == 1


def test_a_row_of_a_frame_is_matched_by_name():
    data = pd.DataFrame({"z": NOISE, "y": Y**2, "x": STEPS})
    for formula in "y ~ x + z", "y ~ x":
        fit = sq.fit(formula, data)
        assert fit.predict(data.iloc[30]).tolist() == [fit.predict(data)[30]]


def test_levels_and_dates_as_bare_values():
    days = [date(2020, 1, day) for day in (1, 3, 1, 3)]
    fit = sq.fit(days, [1, 5, 1, 5])
    for new in "2020-01-02", date(2020, 1, 2), pd.Timestamp("2020-01-02"):
        assert fit.predict([new]).tolist() == [3]
    assert sq.fit("y ~ g", {"g": list("abab"), "y": [1, 5, 1, 5]}).predict(["b"]).tolist() == [5]
    assert sq.fit_groups([0, 0, 1, 1], [1, 1, 2, 4], by=days)[days[1]].slope == 3


@pytest.mark.parametrize("weight", [1e13, 1e20, 1e26])
def test_one_row_that_outweighs_the_rest(weight):
    x, y, weights = np.tile(NOISE, 50), np.tile(Y, 50), np.ones(3000)
    weights[7] = weight
    exact.assert_close(sq.fit(x, y, weights=weights), exact.fit([x], y, weights), 13)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a wide longdouble")
def test_microseconds_are_exact_as_objects_and_beside_a_gap():
    cells = (EPOCH // 1000 + STEPS // 3).tolist()
    exact.assert_close(sq.fit(np.array(cells, object), Y), exact.fit([cells], Y), 13)
    exact.assert_close(sq.fit([None, *cells[1:]], Y), exact.fit([cells[1:]], Y[1:]), 13)


@pytest.mark.filterwarnings("ignore::squarely.ExtrapolationWarning")
def test_inverting_a_line_through_a_distant_origin():
    x, y = 1e9 + NOISE / 8, 2e9 + 1e6 * Y
    fit = sq.fit(x, y, intercept=False)
    assert_digits(fit.interval([fit.invert(y[9]).lower]).upper, [y[9]], 14)


def test_a_formula_after_the_data_is_told_its_place():
    with pytest.raises(TypeError, match="formula comes first"):
        sq.fit({"x": STEPS, "y": Y}, "y ~ x")
