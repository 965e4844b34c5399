"""Turn a few hundred rows into the columns of a design, in a tile that stays in the cache.

Row 0 of a tile is the column of ones. Then come the variables, each less its shift, and then their
products. Weights are read into row 0, and their roots end up multiplying every column. The tile's
last row is its probe: 0 where a row of data counts, NaN where it does not. Rows that do not count
become zeros.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.across import (
    Halves,
    greatest,
    load_pair,
    matrices,
    padded,
    store_pair,
    total,
)
from squarely.kernels.double import multiply, square_root, tidy, two_sum
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import helper, maker
from squarely.kernels.lanes import (
    WIDTH,
    Floats,
    Indices,
    greater,
    if_nan,
    lesser,
    load,
    root,
    split_exponent,
    spread,
    store,
)

Codes = NDArray[np.int32]  # (categories, rows): each row's level, or -1

# The rows of a recipe's `form`, and of a census, which have a column for the weights and for each
# variable. COUNTED and LOG_WEIGHT use only the first.
SHIFT, SCALE, LONG, ROUNDING = range(4)
LOWEST, HIGHEST, MISSING, INVALID, COUNTED, LOG_WEIGHT = range(6)


class Recipe(NamedTuple):
    """How to make columns: variable v becomes `(x - shift[v]) * scale[v]`."""

    form: Floats  # LONG is 1 where reading gives both halves; ROUNDING is relative to a value
    products: Indices  # the two earlier columns that each further column is the product of
    weighted: bool


@helper
def width(recipe: Recipe) -> int:
    return int(recipe.form.shape[1]) + len(recipe.products)


@maker
def new_tile(recipe: Recipe, rows: int) -> Halves:
    columns = (width(recipe) + 3) // 4 * 4  # whole blocks of four
    return matrices(2, columns + 1, rows)


@maker
def new_census(recipe: Recipe) -> Floats:
    census = np.zeros((6, recipe.form.shape[1]))
    for v in range(recipe.form.shape[1]):
        census[LOWEST, v], census[HIGHEST, v] = np.inf, -np.inf
    return census


@helper
def screen(
    tile: Floats, count: int, codes: Codes, start: int, step: int, weighted: bool, census: Floats
) -> None:
    """Set the probe, and count the rows that count and the values that are missing or invalid."""
    probe, variables = len(tile) - 1, census.shape[1]
    for at in range(0, count, WIDTH):
        # Nought times NaN or infinity is NaN, and so is 0 / 0.
        flags = spread(0.0)
        if weighted:
            positive = greater(flags, load(tile, 0, at))
            flags = (positive / positive) * 0.0
        store(tile, probe, at, flags)
    for v in range(1, variables):
        for at in range(0, count, WIDTH):
            store(tile, probe, at, load(tile, probe, at) + load(tile, v, at) * 0.0)
    for r in range(count, padded(count)):
        tile[probe, r] = np.nan
    for category in range(len(codes)):
        for r in range(count):
            if codes[category, start + r * step] < 0:
                tile[probe, r] = np.nan
    kept = spread(0.0)
    for at in range(0, count, WIDTH):
        kept = kept + if_nan(load(tile, probe, at), 0.0, 1.0)
    counted = total(kept)
    census[COUNTED, 0] += counted
    if counted == count:
        return
    for v in range(0 if weighted else 1, variables):
        missing = unusable = spread(0.0)
        for at in range(0, count, WIDTH):
            x = load(tile, v, at)
            missing = missing + if_nan(x, 1.0, 0.0)
            unusable = unusable + if_nan((x if v else root(x)) * 0.0, 1.0, 0.0)
        census[MISSING, v] += total(missing)
        census[INVALID, v] += total(unusable - missing)


@helper
def centre(tile: Halves, count: int, recipe: Recipe, census: Floats, precise: bool) -> None:
    """Shift and scale the variables, and note their range."""
    probe, form = len(tile[0]) - 1, recipe.form
    for v in range(0 if recipe.weighted else 1, form.shape[1]):
        scale, long = form[SCALE, v], form[LONG, v] != 0.0
        shift = -form[SHIFT, v] * scale
        lowest, highest = spread(np.inf), spread(-np.inf)
        for at in range(0, count, WIDTH):
            x = load(tile[0], v, at) + load(tile[0], probe, at)
            lowest, highest = lesser(lowest, x), greater(highest, x)
            if precise:
                high, low = two_sum(x * scale, shift)
                if long:
                    high, low = tidy(high, low + load(tile[1], v, at) * scale)
                store(tile[1], v, at, if_nan(x, 0.0, low))
            else:
                high = x * scale + shift
                if long:
                    high = high + load(tile[1], v, at) * scale
            store(tile[0], v, at, if_nan(x, 0.0, high))
        census[LOWEST, v] = min(census[LOWEST, v], -greatest(-lowest))
        census[HIGHEST, v] = max(census[HIGHEST, v], greatest(highest))


@helper
def _multiply_rows(tile: Halves, out: int, a: int, b: int, count: int, precise: bool) -> None:
    for at in range(0, count, WIDTH):
        if precise:
            store_pair(tile, out, at, multiply(load_pair(tile, a, at), load_pair(tile, b, at)))
        else:
            store(tile[0], out, at, load(tile[0], a, at) * load(tile[0], b, at))


@helper
def expand(tile: Halves, count: int, recipe: Recipe, precise: bool) -> None:
    variables, products = recipe.form.shape[1], recipe.products
    for k in range(len(products)):
        _multiply_rows(tile, variables + k, products[k, 0], products[k, 1], count, precise)


@helper
def _root_weights(tile: Halves, count: int, census: Floats, precise: bool) -> None:
    """Put the roots of the weights in row 0, and add up their logarithms for the likelihood."""
    probe = len(tile[0]) - 1
    product, exponents = spread(1.0), spread(0.0)
    for at in range(0, count, WIDTH):
        flags = load(tile[0], probe, at)
        if precise:
            high, low = square_root(load_pair(tile, 0, at))
            store(tile[1], 0, at, if_nan(low, 0.0, low))
            high = if_nan(high, 0.0, high)
        else:
            high = root(load(tile[0], 0, at))
        store(tile[0], 0, at, high)
        product, exponent = split_exponent(product * if_nan(flags, 1.0, high))
        exponents = exponents + exponent
    store(tile[1], probe, 0, product)
    mantissa = 1.0
    for lane in range(WIDTH):
        mantissa *= tile[1, probe, lane]
    census[LOG_WEIGHT, 0] += 2.0 * (math.log(mantissa) + math.log(2.0) * total(exponents))


@helper
def fill(
    tile: Halves,
    inputs: Inputs,
    codes: Codes,
    start: int,
    count: int,
    recipe: Recipe,
    census: Floats,
    precise: bool,
) -> None:
    """Make the columns of `count` rows from `start` on, in double-double if `precise`."""
    read(inputs, start, 1, count, tile, 0 if recipe.weighted else 1)
    screen(tile[0], count, codes, start, 1, recipe.weighted, census)
    centre(tile, count, recipe, census, precise)
    expand(tile, count, recipe, precise)
    if recipe.weighted:
        _root_weights(tile, count, census, precise)
        for column in range(1, width(recipe)):
            _multiply_rows(tile, column, column, 0, count, precise)
    else:
        for at in range(0, count, WIDTH):
            store(tile[0], 0, at, if_nan(load(tile[0], len(tile[0]) - 1, at), 0.0, 1.0))
