"""Double-double products of matrices that have many zeros, as factors and tables of levels do."""

import numpy as np

from squarely.kernels import threads
from squarely.kernels.across import Halves, get, load_pair, matrices, store_pair
from squarely.kernels.double import loose_add, loose_multiply, two_sum
from squarely.kernels.jit import Kernel
from squarely.kernels.lanes import WIDTH, spread

_BLOCK = 16  # rows of the answer that share each strip of `b` while it is in the cache


def times(a: Halves, b: Halves) -> Halves:
    """`a @ b`, at no cost for the zeros of `a`."""
    rows, (_, inner, columns) = a.shape[1], b.shape
    a, room, out = np.ascontiguousarray(a), matrices(2, inner, columns), matrices(2, rows, columns)
    room[:, :, :columns] = b
    steps = np.count_nonzero(a[0]) * -(-columns // WIDTH)

    def part(span: tuple[int, int]) -> None:
        _times(3e-5 * steps, a, room, *span, columns, out)

    list(threads.ordered(part, threads.spans(rows, 4e-9 * steps, 64)))
    return out[:, :, :columns]


def transposed(a: Halves) -> Halves:
    return a.swapaxes(1, 2)


@Kernel
def _times(a: Halves, b: Halves, start: int, stop: int, columns: int, out: Halves) -> None:
    used, counts = np.empty((_BLOCK, a.shape[2]), np.int64), np.empty(_BLOCK, np.int64)
    for top in range(start, stop, _BLOCK):
        height = min(_BLOCK, stop - top)
        for i in range(height):
            count = 0
            for k in range(a.shape[2]):
                used[i, count] = k
                count += a[0, top + i, k] != 0.0
            counts[i] = count
        for at in range(0, columns, WIDTH):
            for i in range(height):
                x = spread(0.0), spread(0.0)
                for place in range(counts[i]):
                    k = used[i, place]
                    x = loose_add(x, loose_multiply(load_pair(b, k, at), get(a, top + i, k)))
                store_pair(out, top + i, at, two_sum(x[0], x[1]))
