"""Arrays that suit lanes, and sums across them in a fixed order."""

from typing import Any, TypeAlias

import numpy as np

from squarely.kernels.double import Pair, add, loose_add, loose_multiply, two_sum
from squarely.kernels.jit import helper, maker
from squarely.kernels.lanes import WIDTH, Floats, Lanes, first, greater, load, rotate, spread, store

Halves: TypeAlias = Floats  # (2, rows, columns): the high and low halves of a matrix


@helper
def padded(count: int) -> int:
    return (count + WIDTH - 1) // WIDTH * WIDTH


@maker
def matrices(count: int, rows: int, columns: int) -> Floats:
    """Zeros, with room for whole lanes in each row, and each row starting a cache line.

    Make large ones outside a kernel: NumPy asks for huge pages, and Numba does not.
    """
    stride = padded(columns) + 8  # rows a power of two apart would evict each other
    memory = np.zeros(count * rows * stride + 8)
    skip = -np.int64(memory.ctypes.data) % 64 // 8 if len(memory) > 512 else 0  # or too few to care
    return memory[skip : skip + count * rows * stride].reshape((count, rows, stride))


@helper
def load_pair(halves: Halves, row: int, at: int) -> Pair:
    return load(halves[0], row, at), load(halves[1], row, at)


@helper
def store_pair(halves: Halves, row: int, at: int, pair: Pair) -> None:
    store(halves[0], row, at, pair[0])
    store(halves[1], row, at, pair[1])


@helper
def get(halves: Halves, row: int, column: int) -> Pair:
    return halves[0, row, column], halves[1, row, column]


@helper
def put(halves: Halves, row: int, column: int, pair: Pair) -> None:
    halves[0, row, column] = pair[0]
    halves[1, row, column] = pair[1]


@helper
def total(x: Lanes) -> Any:
    x = x + rotate(x, 16)
    x = x + rotate(x, 8)
    x = x + rotate(x, 4)
    x = x + rotate(x, 2)
    return first(x + rotate(x, 1))


@helper
def greatest(x: Lanes) -> Any:
    x = greater(x, rotate(x, 16))
    x = greater(x, rotate(x, 8))
    x = greater(x, rotate(x, 4))
    x = greater(x, rotate(x, 2))
    return first(greater(x, rotate(x, 1)))


@helper
def dot(a: Halves, i: int, b: Halves, j: int, start: int, stop: int) -> Pair:
    """`a[i] · b[j]` in double-double, over the lanes that hold columns `start` to `stop`."""
    x = spread(0.0), spread(0.0)
    for at in range(start - start % WIDTH, stop, WIDTH):
        x = loose_add(x, loose_multiply(load_pair(a, i, at), load_pair(b, j, at)))
    x = loose_add(x, (rotate(x[0], 16), rotate(x[1], 16)))
    x = loose_add(x, (rotate(x[0], 8), rotate(x[1], 8)))
    x = loose_add(x, (rotate(x[0], 4), rotate(x[1], 4)))
    x = loose_add(x, (rotate(x[0], 2), rotate(x[1], 2)))
    x = loose_add(x, (rotate(x[0], 1), rotate(x[1], 1)))
    return two_sum(first(x[0]), first(x[1]))


@helper
def add_row(a: Halves, i: int, factor: Pair, b: Halves, j: int, stop: int) -> None:
    """`a[i] += factor * b[j]`, over the lanes that hold the columns before `stop`."""
    for at in range(0, stop, WIDTH):
        term = loose_multiply(load_pair(b, j, at), factor)
        store_pair(a, i, at, add(load_pair(a, i, at), term))
