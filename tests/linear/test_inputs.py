"""The forms that x, y and new data come in, and what is said of bad ones."""

import pickle
from dataclasses import FrozenInstanceError
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import squarely as sq
from tests import exact
from tests.reference import assert_digits

RNG = np.random.default_rng(0)
X, Y = RNG.integers(0, 100, (70, 3)), RNG.integers(0, 100, 70)
TRUTH = exact.fit(X.T, Y)

LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, 0), 3, -1)[::2, ::3],
    "backwards": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("repeats", [1, 3001])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_dtype_and_layout(layout, repeats):
    truth = exact.fit(X.T, Y, repeats=repeats)
    for dtype in [*"efdgbhiqBHIQ", ">f4", ">i8"]:
        x = LAYOUTS[layout](np.tile(X, (repeats, 1)).astype(dtype))
        y, before = np.tile(Y, repeats).astype(dtype), x.copy()
        x.flags.writeable = y.flags.writeable = False
        fit = sq.fit(x, y)
        exact.assert_close(fit, truth, 13 if repeats == 1 else 11)
        assert_digits(fit.predict(x)[-70:], truth.coef[0] + X @ truth.coef[1:], 11)
        assert (x == before).all()


def test_other_containers(tmp_path):
    np.save(tmp_path / "x.npy", X)
    forms = [
        X.tolist(),
        tuple(map(tuple, X)),
        list(X),
        X.astype(object),
        [[Decimal(int(value)) for value in row] for row in X],
        np.load(tmp_path / "x.npy", mmap_mode="r"),
        np.ma.masked_array(X),
        pd.DataFrame(X),
        pl.DataFrame(X),
    ]
    for x in forms:
        for y in (Y.tolist(), Y[:, None], pd.Series(Y), pl.Series(Y), iter(Y.tolist())):
            exact.assert_close(sq.fit(x, y), TRUTH, 13)


def test_names_come_from_the_data():
    assert sq.fit(X, Y).terms == ["Intercept", "x1", "x2", "x3"]
    assert sq.fit(X[:, :2], Y, degree=2).terms[3:] == ["x1^2", "x1:x2", "x2^2"]
    fit = sq.fit(pd.Series(X[:, 0], name="area"), pd.Series(Y, name="price"))
    assert fit.formula == "price ~ area"


def test_booleans_are_0_and_1():
    assert sq.fit([False, False, True, True], [False, True, True, True]).coef.tolist() == [0.5, 0.5]


def test_times_are_days_since_1970():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(4)]
    for x in (days, np.array(days, "M8[D]"), pd.Series(pd.to_datetime(days).as_unit("ns"))):
        fit = sq.fit(x, [0, 2, 4, 6])
        assert fit.coef.tolist() == [-2 * 19723, 2]
        assert fit.predict(np.array(["2024-01-02T12"], "M8[h]")).tolist() == [3]
        assert "1970-01-01" in str(fit)


def test_gaps_are_dropped_and_counted():
    fit = sq.fit([1, 2, None, 4, 5], np.ma.masked_equal([2, 4, 6, 0, 10], 0))
    assert (fit.n, fit.dropped, dict(fit.missing), fit.slope) == (3, 2, {"x": 1, "y": 1}, 2)
    assert "x is missing in 1" in str(fit)
    assert_digits(fit.predict([3, None]), [6, None], 15)
    assert (fit.score([1, None, 3], [2, 4, 7]).n, fit.score([1, 3], [2, 7]).mae) == (2, 0.5)


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([], [], {}, "empty"),
        (np.zeros((0, 2)), [], {}, "empty"),
        ([1, 2, 3], [1, 2], {}, "3 rows but y has 2"),
        (pd.DataFrame({"a": [1, 2, 3]}), [1, 2], {}, "3 rows but y has 2"),
        ([1, 2], [1, 2], {"weights": [1]}, "weights has 1"),
        ([[1, 2], [3]], [1, 2], {}, "differ in length"),
        ([[1, 2], [3, np.inf]], [1, 2], {}, "'x2' is infinite at row 1"),
        ([1, 2], [-np.inf, 2], {}, "'y' is infinite at row 0"),
        ([1, 2], [1, 2], {"weights": [1, np.inf]}, "infinite at row 1"),
        (["1", "2"], [1, 2], {}, "text"),
        ([1, 2], [1, "b"], {}, "text .b at row 1"),
        ([1, 2j], [1, 2], {}, "complex"),
        (np.ones(2, complex), [1, 2], {}, "complex"),
        ([1, 2], [1, 2], {"weights": [1, -3]}, "row 1 is negative"),
        ([1, 2], [1, 2], {"weights": [0, 0]}, "weight is 0"),
        ([np.nan, 2], [1, np.nan], {}, "No rows are left"),
        ([1, 2], [[1, 2], [3, 4]], {}, "one value for each row"),
        (np.ones((2, 2, 2)), [1, 2], {}, "shape"),
        ([1, 2], None, {}, "Give y"),
        (None, [1, 2], {}, "NoneType"),
        ([1, 2], [1, 2], {"degree": 0}, "degree"),
        ([1, 2], [1, 2], {"degree": 1.5}, "degree"),
        ([1, 2], [1, 2], {"se": "HC9"}, "HC9"),
        ([1, 2], [1, 2], {"weights": "w"}, "no column 'w'"),
        (np.broadcast_to(1.0, (2, 10**7)), [1, 2], {}, "limit of 10,000"),
        (np.ones((2, 200)), [1, 2], {"degree": 9}, "limit of 10,000"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, cause):
    with pytest.raises(sq.SquarelyError, match=cause) as caught:
        sq.fit(x, y, **options)
    assert isinstance(caught.value, ValueError)


def test_an_infinity_is_found_deep_in_a_large_array():
    x = np.ones((900_000, 2)) * np.arange(900_000)[:, None]
    x[654_321, 1] = np.inf
    with pytest.raises(sq.DataError, match="'x2' is infinite at row 654321"):
        sq.fit(x, x[:, 0])


def test_new_data_in_any_form():
    fit = sq.fit(pd.DataFrame(X, columns=list("abc")), Y)
    expected = TRUTH.coef @ [1, 10, 20, 30]
    forms = [[10, 20, 30], [[10, 20, 30]], np.array([[10.0, 20, 30]]), {"c": 30, "B": 20, "a": 10}]
    for new in forms:
        assert_digits(fit.predict(new), [expected], 13)
    assert fit.predict(np.zeros((0, 3))).shape == (0,)
    with pytest.raises(sq.DataError, match="no column 'c'"):
        fit.predict({"a": [1], "b": [2]})
    with pytest.raises(sq.DataError, match="takes 3 features"):
        fit.predict(np.ones((4, 2)))
    with pytest.raises(sq.DataError, match="infinite"):
        fit.predict(np.array([[1, 2, np.inf]]))


def test_the_data_may_be_given_by_keyword_but_not_left_out():
    data = {"x": X[:, 0], "y": Y}
    fit = sq.fit("y ~ x", data=data)
    assert (fit.score(data=data).n, fit.check(data=data).n, fit.update(data=data).n) == (
        70,
        70,
        140,
    )
    assert fit.explain(data=data) == fit.explain(data)
    for method in fit.score, fit.check, fit.update, fit.explain:
        with pytest.raises(sq.SquarelyError):
            method()


def test_extrapolation_is_flagged():
    fit = sq.fit([1, 2, 3, 4], [1, 3, 2, 4])
    with pytest.warns(sq.ExtrapolationWarning, match="x is 9 at row 1.* 1 to 4") as caught:
        fit.predict(np.array([[2.0], [9]]))
    assert caught[0].filename == __file__
    with pytest.warns(sq.ExtrapolationWarning):
        assert fit.interval([0, 1, 4, 5]).extrapolated.tolist() == [True, False, False, True]


def test_a_weighted_prediction_interval_never_assumes_a_weight():
    fit = sq.fit([1, 2, 3, 4], [1, 3, 2, 4], weights=[1, 2, 3, 4])
    with pytest.raises(sq.OptionError, match="weight"):
        fit.interval([2])
    mean, one = fit.interval([2], "confidence"), fit.interval([2], weights=4)
    t = 4.302652729749462  # on 2 degrees of freedom
    assert_digits(
        (one.upper - one.fit) ** 2 - (mean.upper - mean.fit) ** 2, (t * fit.sigma) ** 2 / 4, 10
    )


def test_a_fit_never_changes_and_holds_no_rows():
    x = np.tile(X, (100, 1))
    fit = sq.fit(x, np.tile(Y, 100))
    with pytest.raises(FrozenInstanceError):
        fit.coef = None
    with pytest.raises(ValueError, match="read-only"):
        fit.coef[0] = 1
    assert not hasattr(fit, "slope")
    assert len(pickle.dumps(fit)) < x.nbytes / 10
    assert (pickle.loads(pickle.dumps(fit)).predict(X) == fit.predict(X)).all()


def test_the_printed_equation_predicts_as_the_fit_does():
    years = np.arange(1990, 2020)
    fit = sq.fit(years, np.sin(years / 7), degree=3)
    written = str(fit).split("\n\n")[0].replace("- ", "-").replace("+ ", "").split()
    coef = [float(word) for word in written if word.lstrip("-")[0].isdigit()]
    np.testing.assert_allclose(np.polyval(coef[::-1], years), fit.predict(years), atol=1e-3)
