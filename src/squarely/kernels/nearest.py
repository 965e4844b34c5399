"""Exact nearest neighbours. Of rows that are equally near, the earlier comes first.

Rows are kept in blocks of 32, a feature to a line. In few dimensions the blocks are the leaves of
a k-d tree, in which node i has the children 2i and 2i + 1; in many, every block is looked at.
"""

import numpy as np

from squarely.kernels.across import greatest, matrices
from squarely.kernels.distances import four_squares, squares
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, Indices, greater, load, spread, store

NO_ROW = 1 << 62

_GROUP = 64  # queries that look at a block while it is in the cache
_LOOSE = 1 + 2e-9  # with a query's slack, more than rounding can add to a rough square


@helper
def _select(keys: Floats, rows: Indices, start: int, stop: int, middle: int) -> None:
    """Put the least of the pairs (key, row) before `middle`."""
    luck = start + stop
    while start < middle < stop:
        luck = (luck * 48271 + 11) % 2147483647
        pick, last, low = start + luck % (stop - start), stop - 1, start
        pivot, pivot_row = keys[pick], rows[pick]
        keys[pick], rows[pick] = keys[last], rows[last]
        for i in range(start, last):  # with no branch, for none could be predicted
            key, row = keys[i], rows[i]
            keys[i], rows[i] = keys[low], rows[low]
            keys[low], rows[low] = key, row
            low += (key < pivot) | ((key == pivot) & (row < pivot_row))
        keys[last], rows[last] = keys[low], rows[low]
        keys[low], rows[low] = pivot, pivot_row
        start, stop = (low + 1, stop) if low < middle else (start, low)


@helper
def _widest(x: Floats, scale: Floats, rows: Indices, start: int, stop: int) -> int:
    """The feature in which a sample of these rows spreads most."""
    widest, most = 0, 0.0
    for j in range(len(scale)):
        low, high = np.inf, -np.inf
        for i in range(start, stop, 1 + (stop - start) // 24):
            low, high = min(low, x[rows[i], j]), max(high, x[rows[i], j])
        if (high - low) * scale[j] > most:
            widest, most = j, (high - low) * scale[j]
    return widest


@Kernel
def divide(x: Floats, scale: Floats, rows: Indices, size: int, least: int) -> None:
    """Arrange `rows`, of a node with room for `size`, as its descendants with room for `least`."""
    n, keys = len(rows), np.empty(len(rows))
    while size > least:
        for start in range(0, n - size // 2, size):
            stop = min(start + size, n)
            j = _widest(x, scale, rows, start, stop)
            for i in range(start, stop):
                keys[i] = x[rows[i], j]
            _select(keys, rows, start, stop, start + size // 2)
        size //= 2


@Kernel
def bound(x: Floats, rows: Indices, boxes: Floats, earliest: Indices) -> None:
    """Find each node's bounds and earliest row. `x` is in the order of the leaves, as `rows` are.

    `boxes` has a row for each node: its lowest values, then its highest. They start as ±∞.
    """
    (n, features), leaves = x.shape, len(boxes) // 2
    for i in range(n):
        leaf = leaves + i // WIDTH
        earliest[leaf] = min(earliest[leaf], rows[i])
        for j in range(features):
            boxes[leaf, j] = min(boxes[leaf, j], x[i, j])
            boxes[leaf, features + j] = max(boxes[leaf, features + j], x[i, j])
    for node in range(2 * leaves - 1, 1, -1):
        up = node // 2
        earliest[up] = min(earliest[up], earliest[node])
        for j in range(features):
            boxes[up, j] = min(boxes[up, j], boxes[node, j])
            boxes[up, features + j] = max(boxes[up, features + j], boxes[node, features + j])


@helper
def _before(square: float, row: int, other: float, other_row: int) -> bool:
    return (square < other) | ((square == other) & (row < other_row))


@helper
def _sink(far: Floats, who: Indices, q: int, size: int, square: float, row: int) -> None:
    """Replace the top of query `q`'s heap, which is the worst of its neighbours so far."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _before(far[q, child], who[q, child], far[q, child + 1], who[q, child + 1])
        if not _before(square, row, far[q, child], who[q, child]):
            break
        far[q, at], who[q, at], at = far[q, child], who[q, child], child
    far[q, at], who[q, at] = square, row


@helper
def _offer(
    found: Floats, line: int, rows: Indices, block: int, far: Floats, who: Indices, q: int
) -> None:
    """Keep the rows of a block that are nearer. `found[line]` has their squared distances."""
    if greatest(far[q, 0] - load(found, line, 0)) < 0:
        return
    for i in range(min(WIDTH, len(rows) - block * WIDTH)):
        if found[line, i] <= far[q, 0]:
            row = rows[block * WIDTH + i]
            if _before(found[line, i], row, far[q, 0], who[q, 0]):
                _sink(far, who, q, far.shape[1], found[line, i], row)


@helper
def _to_box(boxes: Floats, node: int, queries: Floats, q: int, scale: Floats) -> float:
    """Rounded just as `squares` is, so no row in the box is nearer."""
    total = 0.0
    for j in range(len(scale)):
        value = queries[q, j]
        gap = max(boxes[node, j] - value, value - boxes[node, len(scale) + j], 0.0) * scale[j]
        total += gap * gap
    return total if total == total else np.inf  # an empty box, with a scale of 0


@helper
def _scan(
    blocks: Floats,
    rows: Indices,
    scale: Floats,
    fused: bool,
    queries: Floats,
    far: Floats,
    who: Indices,
    room: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """Offer every block to a few queries.

    `four_squares` takes no scale. If there is one, it measures scaled copies, whose rounding could
    part rows that are equally near; so it only picks the blocks to measure properly.
    """
    (four, copy, scaled, slack), features, rough = room, len(scale), False
    for j in range(features if fused else 0):
        rough |= scale[j] != 1.0
    if rough and len(queries) < 4:  # too few to repay the copies
        fused = rough = False
    for q in range(len(queries)):
        length = 0.0
        for j in range(features if rough else 0):
            scaled[q, j] = gap = (queries[q, j] - blocks[j, 0]) * scale[j]
            length += gap * gap
        slack[q] = 1e-20 * length
    tile, points = (copy, scaled) if rough else (blocks, queries)
    for block in range(len(blocks) // features):
        top = block * features
        for j in range(features if rough else 0):
            store(copy, j, 0, (load(blocks, top + j, 0) - blocks[j, 0]) * scale[j])
        for first in range(0, len(queries), 4):
            count, reach = min(4, len(queries) - first), spread(-1.0)
            if fused:
                four_squares(tile, 0 if rough else top, points, first, four)
            for i in range(0 if fused else count):
                store(four, i, 0, squares(blocks, top, queries, first + i, scale))
            for q in range(first, first + count):
                reach = greater(reach, far[q, 0] * _LOOSE + slack[q] - load(four, q - first, 0))
            for q in range(first, first + count if greatest(reach) >= 0 else first):  # seldom
                if (
                    rough
                    and greatest(far[q, 0] * _LOOSE + slack[q] - load(four, q - first, 0)) >= 0
                ):
                    store(four, q - first, 0, squares(blocks, top, queries, q, scale))
                _offer(four, q - first, rows, block, far, who, q)


@Kernel
def search(
    blocks: Floats,
    rows: Indices,
    boxes: Floats,
    earliest: Indices,
    scale: Floats,
    fused: bool,
    queries: Floats,
    far: Floats,
    who: Indices,
) -> None:
    """Write each query's neighbours in `who`, nearest first, and their squared distances in `far`.

    These start as NO_ROW and ∞. `boxes` is empty if there is no tree.
    """
    features, leaves = len(scale), len(boxes) // 2
    waiting, bounds, four = np.empty(64, np.int64), np.empty(64), matrices(1, 4, WIDTH)[0]
    scaled = np.zeros((min(len(queries), _GROUP), features))
    room = four, matrices(1, features, WIDTH)[0], scaled, np.zeros(_GROUP)
    for top in range(0, 0 if leaves else len(queries), _GROUP):
        part = slice(top, top + _GROUP)
        _scan(blocks, rows, scale, fused, queries[part], far[part], who[part], room)
    for q in range(len(queries) if leaves else 0):
        waiting[0], bounds[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if not _before(bounds[depth], earliest[node], far[q, 0], who[q, 0]):
                continue
            if node >= leaves:
                store(four, 0, 0, squares(blocks, (node - leaves) * features, queries, q, scale))
                _offer(four, 0, rows, node - leaves, far, who, q)
                continue
            left = _to_box(boxes, 2 * node, queries, q, scale)
            right = _to_box(boxes, 2 * node + 1, queries, q, scale)
            nearer = 2 * node + int(right < left)
            waiting[depth], bounds[depth] = nearer ^ 1, max(left, right)
            waiting[depth + 1], bounds[depth + 1] = nearer, min(left, right)
            depth += 2
    for q in range(len(queries)):
        for size in range(far.shape[1] - 1, 0, -1):
            square, row = far[q, size], who[q, size]
            far[q, size], who[q, size] = far[q, 0], who[q, 0]
            _sink(far, who, q, size, square, row)
