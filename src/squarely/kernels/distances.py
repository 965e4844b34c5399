"""Squared distances, 32 at a time.

They are sums of squared differences. The usual `|a|² - 2a·b + |b|²` is hardly quicker in lanes,
and loses every digit far from the origin. Scaling the differences, and not the values, keeps rows
that are equally far exactly so.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from squarely.kernels.jit import helper
from squarely.kernels.lanes import Floats, Lanes, load, product_error, spread, store

FUSED = 12_000  # values, from which it pays to use `four_squares`, which must be compiled


def thawed(array: Any) -> Any:
    """For a kernel that only reads it: in C order, and writable, or Numba would compile again."""
    array = np.ascontiguousarray(array)
    if array.flags.writeable:
        return array
    face = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=face, owner=array))


@helper
def squares(tile: Floats, top: int, points: Floats, point: int, scale: Floats) -> Lanes:
    """From a point to 32 columns of `tile`, with a feature in each row from `top`."""
    total = spread(0.0)
    for j in range(len(scale)):
        gap = (load(tile, top + j, 0) - points[point, j]) * scale[j]
        total = total + gap * gap
    return total


@helper
def _plus_square(total: Lanes, gap: Lanes) -> Lanes:
    return product_error(gap, gap, -total)  # one fused multiply-add


@helper
def four_squares(tile: Floats, top: int, points: Floats, first: int, out: Floats) -> None:
    """Unscaled `squares` from four points, in the rows of `out`, in half the time.

    The last point stands in for any that there are not.
    """
    last = len(points) - 1
    p, q, r, s = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    a = b = c = d = spread(0.0)
    for j in range(points.shape[1]):
        x = load(tile, top + j, 0)
        a, b = _plus_square(a, x - points[p, j]), _plus_square(b, x - points[q, j])
        c, d = _plus_square(c, x - points[r, j]), _plus_square(d, x - points[s, j])
    store(out, 0, 0, a)
    store(out, 1, 0, b)
    store(out, 2, 0, c)
    store(out, 3, 0, d)


@helper
def next_squares(
    tile: Floats, top: int, points: Floats, point: int, scale: Floats, fused: bool, four: Floats
) -> Lanes:
    """`squares`, for points that are taken in turn. If `fused`, they wait in the rows of `four`."""
    if not fused:
        return squares(tile, top, points, point, scale)
    if not point & 3:
        four_squares(tile, top, points, point, four)
    return load(four, point & 3, 0)
