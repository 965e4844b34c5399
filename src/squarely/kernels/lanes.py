"""The few operations that kernels are written in, on 32 numbers at a time.

Here, lanes are a NumPy array. In a compiled kernel they are SIMD registers, and `intrinsics` gives
each function below its twin. Both round alike, which is why the two forms give the same bits.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Lanes: TypeAlias = Any  # WIDTH numbers; in arithmetic, also one number or a whole array

WIDTH = 32

_ROTATIONS = {by: np.roll(np.arange(WIDTH), -by) for by in (1, 2, 4, 8, 16)}


def spread(value: float) -> Lanes:
    return np.full(WIDTH, value)


def load(array: Floats, row: int, at: int) -> Lanes:
    return array[row, at : at + WIDTH].copy()


def store(array: Floats, row: int, at: int, lanes: Lanes) -> None:
    array[row, at : at + WIDTH] = lanes


def prefetch(address: int) -> None:
    """Ask for the memory at an address, which need not be valid, before it is needed."""


def rotate(lanes: Lanes, by: int) -> Lanes:
    return lanes[_ROTATIONS[by]]


def first(lanes: Lanes) -> Any:
    return lanes[0]


def if_nan(test: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(np.isnan(test), then, otherwise)


def lesser(best: Lanes, other: Lanes) -> Lanes:
    """The smaller of the two; `best` where `other` is NaN."""
    return np.where(other < best, other, best)


def greater(best: Lanes, other: Lanes) -> Lanes:
    """The larger of the two; `best` where `other` is NaN."""
    return np.where(other > best, other, best)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def split_exponent(lanes: Lanes) -> tuple[Lanes, Lanes]:
    """Mantissas and exponents of positive, normal numbers."""
    return np.frexp(lanes)


def product_error(a: Lanes, b: Lanes, product: Lanes) -> Lanes:
    """What rounding took from `product = a * b`, exactly (Dekker, 1971). Compiled, it is an FMA."""
    a_high = (big := a * 134217729.0) - (big - a)
    b_high = (big := b * 134217729.0) - (big - b)
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
