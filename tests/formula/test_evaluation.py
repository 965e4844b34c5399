"""Expressions have the values that Python's own arithmetic gives."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squarely.errors import DataError
from squarely.formula import evaluate, parse

FUNCTIONS = ["log", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos"]


def values(text, **columns):
    formula = parse(f"I({text}) ~ 1", list(columns))
    assert parse(str(formula), formula.columns) == formula
    arrays = {name: np.array(cells, float) for name, cells in columns.items()}
    for array in arrays.values():
        array.flags.writeable = False
    return evaluate(formula.target, arrays, lambda row: f"line {row + 2}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    expected = [getattr(math, name, abs)(0.3), math.nan]
    np.testing.assert_allclose(values(f"{name}(x)", x=[0.3, np.nan]), expected, rtol=1e-15)


arithmetic = st.recursive(
    st.sampled_from(["a", "b", "2.0", "0.5"]),
    lambda inner: (
        st.builds("{}{}{}".format, inner, st.sampled_from([*"+-*/", "**"]), inner)
        | st.builds("({})".format, inner)
        | st.builds("-{}".format, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(arithmetic)
def test_precedence_is_python_s(text):
    text = f"0.0*a + {text}"
    try:
        expected = float(eval(text, {"a": 1.25, "b": 0.75}))
    except (ArithmeticError, TypeError):
        with pytest.raises(DataError):
            values(text, a=[1.25], b=[0.75])
    else:
        assert values(text, a=[1.25], b=[0.75])[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("text", ["x^0", "1^x", "x / z", "log(x * z)"])
def test_missing_stays_missing(text):
    assert np.isnan(values(text, x=[np.nan], z=[0])).all()


@pytest.mark.parametrize(
    ("text", "bad", "message"),
    [
        ("log(x)", 0, r"log\(x\) has no value at line 4, where 'x' is 0: .*log1p"),
        ("log10(x - 1)", -2, "line 4, where 'x' is -2: .*not -3"),
        ("log1p(x)", -1, "above -1"),
        ("sqrt(x)", -4, "-4 has no square root"),
        ("x^0.5", -4, "no power 0.5"),
        ("1 / x", 0, "divides by zero"),
        ("1 / (1 / x)", 0, "divides by zero"),
        ("x^-1", 0, "divides by zero"),
        ("1 / exp(x)", 1000, "overflows"),
        ("1 / x", np.inf, "'x' is infinite at line 4"),
    ],
)
def test_values_that_do_not_exist(text, bad, message):
    with pytest.raises(DataError, match=message):
        values(text, x=[np.nan, 2, bad])
