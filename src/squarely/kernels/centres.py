"""The passes of k-means over some rows: each row's nearest centre, and the sums that move them."""

import numpy as np

from squarely.kernels.across import matrices, padded, total
from squarely.kernels.blocks import add_block
from squarely.kernels.distances import next_squares
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, if_nan, lesser, load, spread, store
from squarely.kernels.tiles import Codes

# After a sum of gaps from the centre for each feature, a cluster's tally has these columns.
ROWS, WEIGHT, INERTIA, FARTHEST, FARTHEST_ROW = range(-5, 0)
EXTRA = 5

_SQUARE, _LABEL = 4, 5  # rows of the scratch, after those of `next_squares`
_AHEAD = 2 * WIDTH  # rows
_CACHED = 1 << 18  # values, up to which nothing needs fetching


@helper
def _fetch(idle: Floats, address: int, values: int) -> None:
    """Have so many values come in from memory, which `add_block` does while it adds up zeros."""
    third = (values + 23) // 24 * 8
    add_block(
        idle, idle, 0, 0, 1, 0, third, (address, address + 8 * third, address + 16 * third), 8
    )


@helper
def _nearest(
    tile: Floats, centres: Floats, scale: Floats, fused: bool, found: Floats, idle: Floats, at: int
) -> None:
    """Write each row's squared distance to its nearest centre, and the first centre that near.

    Meanwhile it fetches a later tile from the address `at`, unless that is 0.
    """
    best, label = spread(np.inf), spread(0.0)
    share = WIDTH * len(scale) // ((len(centres) + 3) // 4)
    for c in range(len(centres)):
        if at and not c & 3:
            _fetch(idle, at + 2 * c * share, share)
        least = lesser(best, next_squares(tile, 0, centres, c, scale, fused, found))
        label, best = if_nan((least - best) * np.inf, label, float(c)), least  # 0 × ∞ is NaN
    store(found, _SQUARE, 0, best)
    store(found, _LABEL, 0, label)


@helper
def _add_gaps(flat: Floats, row: int, weight: float, c: int, features: int, wide: Floats) -> None:
    """`wide` is the centres and then their sums of gaps, with room for whole lanes."""
    at = row * features
    if at + padded(features) <= flat.shape[1]:  # the spare lanes hold later rows, and go unused
        for j in range(0, features, WIDTH):
            gap = load(flat, 0, at + j) - load(wide[0], c, j)
            store(wide[1], c, j, load(wide[1], c, j) + gap * weight)
    else:
        for j in range(features):
            wide[1, c, j] += (flat[0, at + j] - wide[0, c, j]) * weight


@helper
def _add_rows(
    flat: Floats,
    weights: Floats,
    top: int,
    count: int,
    found: Floats,
    wide: Floats,
    sums: Floats,
    labels: Codes,
) -> None:
    features = sums.shape[1] - EXTRA
    for i in range(count):
        row, square, c = top + i, found[_SQUARE, i], max(int(found[_LABEL, i]), 0)
        weight, was = weights[row] if len(weights) else 1.0, labels[row] if len(labels) else -1
        if c != was:
            _add_gaps(flat, row, weight, c, features, wide)
            if was >= 0:
                _add_gaps(flat, row, -weight, was, features, wide)
            if len(labels):
                labels[row] = c
        own = sums[c, features:]
        own[EXTRA + ROWS] += 1.0
        own[EXTRA + WEIGHT] += weight
        own[EXTRA + INERTIA] += square * weight
        if square > own[EXTRA + FARTHEST]:
            own[EXTRA + FARTHEST], own[EXTRA + FARTHEST_ROW] = square, row


@Kernel
def tally(
    inputs: Inputs,
    flat: Floats,
    weights: Floats,
    start: int,
    stop: int,
    centres: Floats,
    scale: Floats,
    fused: bool,
    labels: Codes,
) -> Floats:
    """A row of sums for each cluster.

    `flat` is the values of `inputs` as one row. `weights` and `labels` may be empty. A row that
    has a label from 0 adds only the change in the gaps, if it moves. Labels are brought up to date.
    """
    k, features = centres.shape
    tile, found = matrices(2, features, WIDTH), matrices(1, _LABEL + 1, WIDTH)[0]
    wide, sums = matrices(2, k, features), np.zeros((k, features + EXTRA))
    idle, far = matrices(1, 4, 11 * features + 8)[0], flat.shape[1] > _CACHED
    for c in range(k):
        for j in range(features):
            wide[0, c, j] = centres[c, j]
    for top in range(start, stop, WIDTH):
        count = min(WIDTH, stop - top)
        read(inputs, top, 1, count, tile, 0)
        later = np.int64(flat.ctypes.data) + 8 * (top + _AHEAD) * features if far else 0
        _nearest(tile[0], centres, scale, fused, found, idle, later)
        _add_rows(flat, weights, top, count, found, wide, sums, labels)
    for c in range(k):
        for j in range(features):
            sums[c, j] = wide[1, c, j]
    return sums


@Kernel
def assign(
    inputs: Inputs, start: int, stop: int, centres: Floats, scale: Floats, fused: bool, out: Floats
) -> None:
    """Write each row's squared distance to its nearest centre, and under it that centre."""
    tile, found = matrices(2, len(scale), WIDTH), matrices(1, _LABEL + 1, WIDTH)[0]
    for top in range(start, stop, WIDTH):
        read(inputs, top, 1, min(WIDTH, stop - top), tile, 0)
        _nearest(tile[0], centres, scale, fused, found, found, 0)
        store(out, 0, top, load(found, _SQUARE, 0))
        store(out, 1, top, load(found, _LABEL, 0))


@Kernel
def audition(
    inputs: Inputs,
    weights: Floats,
    start: int,
    stop: int,
    candidates: Floats,
    scale: Floats,
    fused: bool,
    costs: Floats,
    out: Floats,
) -> Floats:
    """What each row would cost if each candidate became a centre, in `out`; and the totals.

    A row's cost is its weight times its squared distance to the nearest centre. `weights` and
    `costs` are one row each, and like `out` are padded to whole lanes with zeros.
    """
    tile, four = matrices(2, len(scale), WIDTH), matrices(1, 4, WIDTH)[0]
    sums = np.zeros(len(candidates))
    for top in range(start, stop, WIDTH):
        read(inputs, top, 1, min(WIDTH, stop - top), tile, 0)
        weight, before = load(weights, 0, top), load(costs, 0, top)
        for c in range(len(candidates)):
            square = next_squares(tile[0], 0, candidates, c, scale, fused, four)
            cost = lesser(before, square * weight)
            store(out, c, top, cost)
            sums[c] += total(cost)
    return sums
