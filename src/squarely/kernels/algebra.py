"""Double-double operations on whole matrices, for the steps between kernels."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.across import Halves, dot, get, matrices, put
from squarely.kernels.double import Pair, add, loose_multiply
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import Floats, Indices


def add_to(total: Floats, more: Floats) -> None:
    """`total += more`, for contiguous double-double arrays of any one shape."""
    if total.size:
        _add_to(total.size * 2e-6, total.reshape(2, 1, -1), more.reshape(2, 1, -1))


@Kernel
def _add_to(total: Halves, more: Halves) -> None:
    for k in range(total.shape[2]):
        put(total, 0, k, add(get(total, 0, k), get(more, 0, k)))


def mirrored(lower: Floats) -> Floats:
    """Symmetric matrices, from their lower triangles."""
    return np.ascontiguousarray(np.where(_below(lower.shape[-1]), lower, lower.swapaxes(-1, -2)))


def lower_part(matrices: Floats) -> Floats:
    return np.where(_below(matrices.shape[-1]), matrices, 0.0)


@lru_cache(4)
def _below(size: int) -> NDArray[np.bool_]:
    return np.tri(size, dtype=bool)


def doubled(values: Floats) -> Floats:
    """Plain floats as double-doubles."""
    return np.array([values, np.zeros_like(values)])


def inner(a: Halves, b: Halves) -> Halves:
    """`a @ b.T`."""
    seconds = a.shape[1] * b.shape[1] * (5e-5 + 5e-7 * a.shape[2])
    return _inner(seconds, _roomy(a), _roomy(b), a.shape[2])


def _roomy(a: Halves) -> Halves:
    room = matrices(*a.shape)
    room[:, :, : a.shape[2]] = a
    return room


@Kernel
def _inner(a: Halves, b: Halves, length: int) -> Halves:
    out = np.zeros((2, a.shape[1], b.shape[1]))
    panel = 1 + 16_384 // (length + 1)  # rows of b that stay in the cache
    for top in range(0, b.shape[1], panel):
        for i in range(a.shape[1]):
            for j in range(top, min(top + panel, b.shape[1])):
                put(out, i, j, dot(a, i, b, j, 0, length))
    return out


def translate(sums: Floats, left: Indices, right: Indices, by: Floats) -> None:
    """Turn sums of products of u into those of u + by, in place.

    `sums` is (2, cells, m, n), and `by` is (2, runs of cells, variables). `left` and `right` are
    the steps (variable, higher column, lower column) along the last two axes.
    """
    work = sums.shape[1] * (len(left) * sums.shape[3] + len(right) * sums.shape[2])
    _translate(work * 6e-6, sums, left, right, by)


@Kernel
def _translate(sums: Floats, left: Indices, right: Indices, by: Floats) -> None:
    for cell in range(sums.shape[1]):
        own = cell * by.shape[1] // sums.shape[1]
        for k in range(len(left)):
            for j in range(sums.shape[3]):
                _step(sums, cell, (left[k, 1], j), (left[k, 2], j), get(by, own, left[k, 0]))
        for i in range(sums.shape[2]):
            for k in range(len(right)):
                _step(sums, cell, (i, right[k, 1]), (i, right[k, 2]), get(by, own, right[k, 0]))


@helper
def _step(sums: Floats, cell: int, high: tuple[int, int], low: tuple[int, int], by: Pair) -> None:
    (i, j), (k, m) = high, low
    term = loose_multiply((sums[0, cell, k, m], sums[1, cell, k, m]), by)
    sums[0, cell, i, j], sums[1, cell, i, j] = add((sums[0, cell, i, j], sums[1, cell, i, j]), term)
