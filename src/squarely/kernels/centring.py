"""Stacks of symmetric cross-products in double-double, of shape (2, matrices, size, size)."""

from collections.abc import Sequence

import numpy as np

from squarely.kernels.across import Halves, get, put
from squarely.kernels.double import add, divide, loose_multiply
from squarely.kernels.jit import Kernel
from squarely.kernels.lanes import Floats, Indices

_PANEL = 32  # rows that stay in the cache while a triangle is read across


def symmetric(triangles: Sequence[Halves], picks: Indices) -> Floats:
    """A stack of the picked rows and columns of each of these lower triangles."""
    grams = np.empty((2, len(triangles), len(picks), len(picks)))
    for at, lower in enumerate(triangles):
        _place(2e-6 * len(picks) ** 2, grams, at, np.require(lower, float, ["C", "W"]), picks)
    return grams


@Kernel
def _place(grams: Floats, at: int, lower: Halves, picks: Indices) -> None:
    for top in range(0, len(picks), _PANEL):
        for i in range(len(picks)):
            for j in range(top, min(top + _PANEL, len(picks))):
                pair = get(lower, max(picks[i], picks[j]), min(picks[i], picks[j]))
                grams[0, at, i, j], grams[1, at, i, j] = pair


def partial_out(grams: Floats, anchors: Indices) -> Floats:
    """Take from each column its part along some orthogonal ones, in place.

    Returns the slopes, of shape (2, matrices, anchors, size). If the one anchor is the intercept,
    they are the means, and what is left is the centred cross-products.
    """
    return _partial_out(2e-6 * grams.size * len(anchors), grams, anchors)


@Kernel
def _partial_out(grams: Floats, anchors: Indices) -> Floats:
    size = grams.shape[2]
    slopes, row = np.zeros((2, grams.shape[1], len(anchors), size)), np.zeros((2, 1, size))
    for at in range(grams.shape[1]):
        for k in range(len(anchors)):
            a = anchors[k]
            for j in range(size):
                put(row, 0, j, (grams[0, at, a, j], grams[1, at, a, j]))
            for i in range(size):
                high, low = divide(get(row, 0, i), get(row, 0, a))
                slopes[0, at, k, i], slopes[1, at, k, i] = high, low
                for j in range(size if high else 0):
                    part = loose_multiply((-high, -low), get(row, 0, j))
                    left = add((grams[0, at, i, j], grams[1, at, i, j]), part)
                    grams[0, at, i, j], grams[1, at, i, j] = left
                grams[0, at, i, a] = grams[1, at, i, a] = 0.0
    return slopes
