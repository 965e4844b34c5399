"""The sums behind MSE, MAE and R², from one pass over targets and predictions."""

import numpy as np

from squarely.kernels.across import greatest, matrices, padded, total
from squarely.kernels.double import add, subtract, two_sum
from squarely.kernels.inputs import Inputs, read, read_early
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, greater, if_nan, lesser, load, spread, store

# The figures: SQUARES and DEVIATIONS are sums of squares, of the errors and of the target about its
# mean. The mean's low half follows it. LARGEST is the greatest weighted error or deviation.
ROWS, WEIGHT, ABSOLUTES, SQUARES, DEVIATIONS, MEAN, LARGEST, LIGHTEST = 0, 1, 2, 3, 4, 5, 7, 8
FIGURES = 9

_TILE = 256


@helper
def pool(figures: Floats, more: Floats) -> None:
    """Add the figures of more rows (Chan, Golub and LeVeque, 1979)."""
    if more[WEIGHT] > 0.0:
        mean, other = (figures[MEAN], figures[MEAN + 1]), (more[MEAN], more[MEAN + 1])
        gap, weight = subtract(other, mean)[0], figures[WEIGHT] + more[WEIGHT]
        figures[DEVIATIONS] += gap * (figures[WEIGHT] * (more[WEIGHT] / weight)) * gap
        if figures[WEIGHT] > more[WEIGHT]:
            mean = add(mean, (gap * (more[WEIGHT] / weight), 0.0))
        else:
            mean = add(other, (-gap * (figures[WEIGHT] / weight), 0.0))
        figures[MEAN], figures[MEAN + 1] = mean
    for k in range(MEAN):
        figures[k] += more[k]
    figures[LARGEST] = max(figures[LARGEST], more[LARGEST])
    figures[LIGHTEST] = min(figures[LIGHTEST], more[LIGHTEST])


@Kernel
def measure(
    inputs: Inputs,
    start: int,
    stop: int,
    outputs: int,
    weighted: bool,
    errors: bool,
    spreads: bool,
    scale: float,
) -> Floats:
    """Each output's figures, of ([weight], targets, predictions): the last two times `scale`.

    With `errors`, the last input is the error itself. Rows that are not finite are left out, ROWS
    included. The target's mean and deviations are found only if `spreads`.
    """
    # The tile's last row has the weights of the rows that count, for one output at a time.
    tile = matrices(2, 2 * outputs + 2, min(_TILE, stop - start))
    high, low, counted = tile[0], tile[1], 2 * outputs + 1
    figures, part = np.zeros((outputs, FIGURES)), np.zeros(FIGURES)
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        read(inputs, top, 1, count, tile, 0 if weighted else 1)
        for target in range(1, outputs + 1):
            other = target + outputs
            for r in range(count, padded(count)):
                high[target, r] = np.nan
            rows = absolutes = squares = largest = spread(0.0)
            for at in range(0, count, WIDTH):
                read_early(inputs, top + _TILE + at)
                y, error = load(high, target, at) * scale, load(high, other, at) * scale
                if errors:
                    probe = error * 0.0 + y * 0.0
                else:
                    error = (y - error) + (load(low, target, at) - load(low, other, at)) * scale
                    probe = error * 0.0
                if weighted:
                    probe = probe + load(high, 0, at) * 0.0
                size = share = if_nan(probe, 0.0, abs(error))
                weight = if_nan(probe, 0.0, 1.0)
                rows = rows + weight
                if weighted:
                    weight = if_nan(probe, 0.0, load(high, 0, at))
                    share = weight * size
                absolutes, squares = absolutes + share, squares + share * size
                largest = greater(largest, share)
                if weighted or spreads:
                    store(high, counted, at, weight)
            part[ROWS] = part[WEIGHT] = total(rows)
            part[ABSOLUTES], part[SQUARES] = total(absolutes), total(squares)
            part[LARGEST], part[DEVIATIONS] = greatest(largest), 0.0
            if weighted:
                _weights(high, count, part)
            if spreads and part[WEIGHT] > 0.0:
                _deviations(tile, target, count, scale, part)
            pool(figures[target - 1], part)
    return figures


@helper
def _weights(high: Floats, count: int, part: Floats) -> None:
    weights = lightest = spread(0.0)
    counted = len(high) - 1
    for at in range(0, count, WIDTH):
        weight = load(high, counted, at)
        weights, lightest = weights + weight, lesser(lightest, weight)
    part[WEIGHT], part[LIGHTEST] = total(weights), -greatest(-lightest)


@helper
def _deviations(tile: Floats, target: int, count: int, scale: float, part: Floats) -> None:
    """Measure from one of the targets, so that a constant one deviates by exactly nothing."""
    high, counted, first = tile[0], tile.shape[1] - 1, 0
    while not high[counted, first] > 0.0:
        first += 1
    pivot, sums, largest = high[target, first] * scale, spread(0.0), spread(part[LARGEST])
    for at in range(0, count, WIDTH):
        y = (load(high, target, at) * scale - pivot) + load(tile[1], target, at) * scale
        y = if_nan(y * load(high, counted, at), 0.0, y)
        store(high, target, at, y)
        share = load(high, counted, at) * y
        sums, largest = sums + share, greater(largest, abs(share))
    mean, sums = total(sums) / part[WEIGHT], spread(0.0)
    for at in range(0, count, WIDTH):
        y = load(high, target, at) - mean
        sums = sums + load(high, counted, at) * y * y
    part[DEVIATIONS], part[LARGEST] = total(sums), greatest(largest)
    part[MEAN], part[MEAN + 1] = two_sum(pivot, mean)
