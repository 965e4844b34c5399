"""Double-double arithmetic: a number is the sum of a high and a low float64, some 31 digits.

Each function takes pairs of numbers, of lanes or of whole arrays. An array of double-doubles has
the two halves as its first axis.
"""

from typing import Any, TypeAlias

from squarely.kernels.jit import helper
from squarely.kernels.lanes import Lanes, product_error, root

Pair: TypeAlias = Any  # (high, low)


@helper
def two_sum(a: Lanes, b: Lanes) -> Pair:
    """`a + b`, exactly (Knuth)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@helper
def tidy(high: Lanes, low: Lanes) -> Pair:
    """The same sum, with all that fits moved into the high half."""
    total = high + low
    return total, low - (total - high)


@helper
def loose_add(a: Pair, b: Pair) -> Pair:
    """`a + b`, with a low half that may have grown: cheaper inside a short sum."""
    high, low = two_sum(a[0], b[0])
    return high, a[1] + (low + b[1])


@helper
def loose_multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, product_error(a[0], b[0], high) + (a[0] * b[1] + a[1] * b[0])


@helper
def add(a: Pair, b: Pair) -> Pair:
    high, low = loose_add(a, b)
    return two_sum(high, low)  # the high halves may have cancelled, which `tidy` does not allow


@helper
def subtract(a: Pair, b: Pair) -> Pair:
    return add(a, (-b[0], -b[1]))


@helper
def multiply(a: Pair, b: Pair) -> Pair:
    high, low = loose_multiply(a, b)
    return tidy(high, low)


@helper
def divide(a: Pair, b: Pair) -> Pair:
    guess = a[0] / b[0]
    back = guess * b[0]
    left = ((a[0] - back) - product_error(guess, b[0], back)) + (a[1] - guess * b[1])
    return tidy(guess, left / b[0])


@helper
def square_root(a: Pair) -> Pair:
    """Of a positive number."""
    guess = root(a[0])
    back = guess * guess
    return tidy(guess, (((a[0] - back) - product_error(guess, guess, back)) + a[1]) / (2.0 * guess))
