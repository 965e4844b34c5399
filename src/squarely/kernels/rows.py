"""What a fitted model says of each row, in double-double: its value, its leverage, its score.

A row of a design has few entries that can differ from zero: one for each numeric column, and one
for each term with categories, whose levels decide which column it is in.
"""

from typing import NamedTuple

import numpy as np

from squarely.kernels.across import Halves, get, load_pair, matrices, put, store_pair, total
from squarely.kernels.double import Pair, add, loose_add, loose_multiply, subtract, two_sum
from squarely.kernels.inputs import Inputs
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import WIDTH, Floats, Indices, Lanes, if_nan, load, root, spread, store
from squarely.kernels.tiles import (
    HIGHEST,
    INVALID,
    LOWEST,
    SCALE,
    SHIFT,
    Codes,
    Recipe,
    fill,
    new_census,
    new_tile,
)

FITTED, RESIDUAL, LEVERAGE = range(3)  # the last is followed by its low half
INFINITE, OUTSIDE = 1, 2

_TILE = 256
_CANCELLING = 256.0  # a quadratic form this much less than its squares is too rough in float64


class Entries(NamedTuple):
    """Where a row's entries come from and go to.

    A row of `sources` holds the row of the tile, a place in `columns`, and how far one level of
    each category moves that place. The first `fixed` entries have no categories.
    """

    sources: Indices
    columns: Indices
    fixed: int


@maker
def _new_places(entries: Entries, rows: int) -> Indices:
    """Room for the model's column of each entry in each row, and then a row of zeros."""
    sources, varying = entries.sources, entries.fixed < len(entries.sources)
    places = np.zeros((len(sources) + 1, rows + WIDTH if varying else 1), np.int64)
    for e in range(entries.fixed):
        places[e, 0] = entries.columns[sources[e, 1]]
    return places


@helper
def _place(places: Indices, entries: Entries, codes: Codes, start: int, count: int) -> None:
    for e in range(entries.fixed, len(entries.sources)):
        for r in range(count):
            at = entries.sources[e, 1]
            for category in range(len(codes)):
                at += entries.sources[e, 2 + category] * max(0, codes[category, start + r])
            places[e, r] = entries.columns[at]


@helper
def _combine(
    tile: Halves, at: int, entries: Entries, places: Indices, table: Halves, row: int, spare: Halves
) -> Pair:
    """Add up the entries to `row`, each times its number in that entry's row of `table`.

    A `row` of -1 means all the entries, and the table's first row.
    """
    value, fixed = (spread(0.0), spread(0.0)), entries.fixed
    for e in range(row + 1 if row >= 0 else len(entries.sources)):
        entry = load_pair(tile, entries.sources[e, 0], at)
        if e < fixed and row < fixed:
            term = loose_multiply(entry, get(table, places[row, 0], places[e, 0]))
        else:
            for lane in range(WIDTH):
                i = places[row, at + lane if row >= fixed else 0]
                put(spare, 1, lane, get(table, i, places[e, at + lane if e >= fixed else 0]))
            term = loose_multiply(entry, load_pair(spare, 1, 0))
        value = loose_add(value, term)
    return value


@maker
def _lower_triangle(entries: Entries, places: Indices, quadratic: Halves, size: int) -> Floats:
    """The form's numbers for the entries with no categories, by their rows in the tile."""
    lower, sources = np.zeros((size, size)), entries.sources
    for e in range(entries.fixed if size else 0):
        for other in range(e + 1):
            i, j = sources[e, 0], sources[other, 0]
            lower[max(i, j), min(i, j)] = quadratic[0, places[e, 0], places[other, 0]]
    return lower


@helper
def _plain_form(tile: Floats, at: int, lower: Floats) -> tuple[Lanes, Lanes]:
    """The form in float64, and the part that its squares make, which its rounding is a share of."""
    value = squares = spread(0.0)
    for i in range(0, len(lower), 4):
        a = b = c = d = spread(0.0)
        for j in range(i + 4):
            x = load(tile, j, at)
            a, b = a + x * lower[i, j], b + x * lower[i + 1, j]
            c, d = c + x * lower[i + 2, j], d + x * lower[i + 3, j]
        a, b = a * load(tile, i, at), b * load(tile, i + 1, at)
        value = value + ((a + b) + (c * load(tile, i + 2, at) + d * load(tile, i + 3, at)))
        for j in range(i, i + 4):
            squares = squares + load(tile, j, at) * load(tile, j, at) * lower[j, j]
    return value, squares


@helper
def _form(
    tile: Halves,
    at: int,
    entries: Entries,
    places: Indices,
    quadratic: Halves,
    lower: Floats,
    spare: Halves,
) -> Pair:
    """A quadratic form: in float64 for the rows where `lower` gives it with little cancelling."""
    value, quick, doubt = (spread(0.0), spread(0.0)), spread(0.0), spread(np.nan)
    for e in range(len(entries.sources) - 1, -1, -1):
        if len(lower) and e == entries.fixed - 1:
            quick, squares = _plain_form(tile[0], at, lower)
            quick = quick + (value[0] + value[1])
            doubt = root(quick * _CANCELLING - squares) * 0.0
            if total(doubt) == 0.0:
                break
        part = _combine(tile, at, entries, places, quadratic, e, spare)
        value = loose_add(value, loose_multiply(load_pair(tile, entries.sources[e, 0], at), part))
    high, low = two_sum(value[0], value[1])
    return if_nan(doubt, high, quick), if_nan(doubt, low, 0.0)


@helper
def _emit(out: Floats, row: int, start: int, stop: int, lanes: Floats, spare: Halves) -> None:
    if start + WIDTH <= stop:
        store(out, row, start, lanes)
    else:
        store(spare[0], 0, 0, lanes)
        for r in range(start, stop):
            out[row, r] = spare[0, 0, r - start]


@Kernel
def evaluate(
    inputs: Inputs,
    codes: Codes,
    start: int,
    stop: int,
    recipe: Recipe,
    entries: Entries,
    coef: Halves,
    quadratic: Halves,
    quick: bool,
    fitted_on: Floats,
    out: Floats,
) -> int:
    """Fill as many of FITTED, RESIDUAL and LEVERAGE as `out` has rows, with NaN for a gap.

    Leverage is a quadratic form, whose numbers off the diagonal come doubled. If `quick`, it
    may have only 13 digits. Returns the flags INFINITE and OUTSIDE, the latter for a predictor
    beyond its range in the census `fitted_on`.
    """
    rows, target = min(_TILE, stop - start), recipe.form.shape[1] - 1
    tile, census = new_tile(recipe, rows), new_census(recipe)
    places, spare = _new_places(entries, rows), matrices(2, 2, WIDTH)
    lower = _lower_triangle(entries, places, quadratic, tile.shape[1] - 1 if quick else 0)
    scale = recipe.form[SCALE, target]
    shift = recipe.form[SHIFT, target] * scale
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        for at in range(0, count, WIDTH):  # the inputs may lack the target
            store_pair(tile, target, at, (spread(0.0), spread(0.0)))
        fill(tile, inputs, codes, top, count, recipe, census, True)
        _place(places, entries, codes, top, count)
        for at in range(0, count, WIDTH):
            probe = load(tile[0], tile.shape[1] - 1, at)
            value = _combine(tile, at, entries, places, coef, -1, spare)
            fitted = add(value, (shift, 0.0))[0] * (1.0 / scale)
            _emit(out, FITTED, top + at, stop, fitted + probe, spare)
            if len(out) > RESIDUAL:
                residual = subtract(load_pair(tile, target, at), value)[0] * (1.0 / scale)
                _emit(out, RESIDUAL, top + at, stop, residual + probe, spare)
            if len(out) > LEVERAGE:
                high, low = _form(tile, at, entries, places, quadratic, lower, spare)
                _emit(out, LEVERAGE, top + at, stop, high + probe, spare)
                _emit(out, LEVERAGE + 1, top + at, stop, low, spare)
    flags = INFINITE if census[INVALID, target] else 0
    for v in range(1, target):
        if census[INVALID, v]:
            flags |= INFINITE
        if census[LOWEST, v] < fitted_on[LOWEST, v] or census[HIGHEST, v] > fitted_on[HIGHEST, v]:
            flags |= OUTSIDE
    return flags


@Kernel
def sum_by_group(
    inputs: Inputs,
    codes: Codes,
    start: int,
    stop: int,
    recipe: Recipe,
    entries: Entries,
    factors: Floats,
    groups: Indices,
    sums: Halves,
) -> None:
    """Add each row of the design, times its factor, to its group's row of `sums`."""
    rows = min(_TILE, stop - start)
    tile, census, places = new_tile(recipe, rows), new_census(recipe), _new_places(entries, rows)
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        fill(tile, inputs, codes, top, count, recipe, census, True)
        _place(places, entries, codes, top, count)
        for r in range(count):
            group, factor = groups[top + r], (factors[top + r], 0.0)
            for e in range(len(entries.sources) if group >= 0 else 0):
                column = places[e, r if e >= entries.fixed else 0]
                term = loose_multiply(get(tile, entries.sources[e, 0], r), factor)
                put(sums, group, column, add(get(sums, group, column), term))
