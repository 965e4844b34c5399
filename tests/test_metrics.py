from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as theirs

import squarely as sq
from squarely import metrics

REGRESSION = ["mean_absolute_error", "mean_squared_error", "r2_score", "root_mean_squared_error"]


@pytest.mark.parametrize("name", REGRESSION)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    rows=st.sampled_from([2, 31, 32, 33, 1024, 1025, 5000]),
    outputs=st.sampled_from([(), (1,), (3,), (37,)]),
    weighted=st.booleans(),
    multioutput=st.sampled_from(["uniform_average", "raw_values", "variance_weighted", "given"]),
)
def test_agrees_with_scikit_learn(name, rows, outputs, weighted, multioutput):
    rng = np.random.default_rng(rows)
    true, predicted = rng.normal(size=(2, rows, *outputs)) * rng.uniform(1, 9, outputs)
    if multioutput == "given" or (multioutput == "variance_weighted" and name != "r2_score"):
        multioutput = [0.5, 0, 2] if outputs == (3,) else "uniform_average"
    weights = np.r_[1, 1, rng.integers(0, 4, rows - 2)] if weighted else None
    options = {"sample_weight": weights, "multioutput": multioutput}
    found = getattr(metrics, name)(true, predicted, **options)
    expected = getattr(theirs, name)(true, predicted, **options)
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_r2_of_a_long_offset_target():
    rng = np.random.default_rng(0)
    true = np.sort(rng.integers(0, 1000, 3_000_000))
    errors = rng.integers(-99, 99, len(true))
    spread = int(true @ true) - Fraction(int(true.sum()) ** 2, len(true))
    expected = float(1 - int(errors @ errors) / spread)
    for offset in (1e14, 2**62):
        found = metrics.r2_score(true + offset, true + errors + offset)
        assert found == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u4", "i8", "u8"])
def test_integers_do_not_wrap(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    true, predicted = np.array([[low, high], [high, low]], dtype)
    assert metrics.mean_absolute_error(true, predicted) == float(high - low)
    assert metrics.mean_squared_error(true, predicted) == pytest.approx((high - low) ** 2, 1e-15)


@pytest.mark.parametrize("unit", [1e-200, 1e200, 5e307])
def test_squares_may_leave_the_range_of_float64(unit):
    true, predicted = np.array([[1, 2, 3], [1, 2, -1]]) * unit
    assert metrics.root_mean_squared_error(true, predicted) / unit == pytest.approx((16 / 3) ** 0.5)
    assert metrics.r2_score(true, predicted) == pytest.approx(-7)


def test_r2_of_a_constant_target_is_undefined():
    assert np.isnan(metrics.r2_score([0.1] * 3000, [0.2] * 3000))
    assert np.isnan(metrics.r2_score([0.1, 0.1, 9], [1, 2, 3], sample_weight=[0.3, 0.7, 0]))
    assert metrics.r2_score([2, 2], [2, 2], force_finite=True) == 1


def test_a_placeholder_of_no_weight_has_no_say():
    arguments = {"y_true": [1e300, 1, 3], "y_pred": [0, 1, 2], "sample_weight": [0, 1, 1]}
    assert (metrics.mean_squared_error(**arguments), metrics.r2_score(**arguments)) == (0.5, 0.5)


def test_a_column_counts_as_a_vector():
    assert metrics.mean_squared_error(pd.DataFrame({"y": [1, 2]}), pd.Series([2, 4])) == 2.5


@pytest.mark.parametrize(
    ("true", "predicted", "options", "cause"),
    [
        ([1, 2], [1, 2, 3], {}, "shapes differ"),
        ([1, 2], [[1, 2]], {}, "shapes differ"),
        ([[1, 2], [3, 4]], [1, 2], {}, "shapes differ"),
        ([1, 2], [1, 2], {"sample_weight": [1]}, "shapes differ"),
        ([], [], {}, "empty"),
        (1, 1, {}, "shape"),
        ([1, np.nan], [1, 2], {}, "y_true is NaN at row 1"),
        ([1, 2], [np.inf, 2], {}, "y_pred is infinite at row 0"),
        ([1, 2], ["1", "2"], {}, "text"),
        ([1, 2], [1j, 2], {}, "complex"),
        ([1, 2], [1, 2], {"sample_weight": [2, -1]}, "negative at row 1"),
        ([1, 2], [1, 2], {"sample_weight": [0, 0]}, "Every sample_weight is 0"),
        ([1, 2], [1, 2], {"multioutput": "mean"}, "multioutput"),
        ([1, 2], [1, 2], {"multioutput": [1, 2]}, "multioutput"),
    ],
)
@pytest.mark.parametrize("name", REGRESSION)
def test_bad_input(name, true, predicted, options, cause):
    with pytest.raises(sq.SquarelyError, match=cause) as caught:
        getattr(metrics, name)(true, predicted, **options)
    assert isinstance(caught.value, ValueError)
