"""The precise kernel: cross-products in double-double, and their sums by level of a category."""

from typing import NamedTuple

import numpy as np

from squarely.kernels.across import Halves, dot, get, put
from squarely.kernels.double import add, loose_multiply
from squarely.kernels.inputs import Inputs
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.threads import Span
from squarely.kernels.tiles import Codes, Recipe, fill, new_census, new_tile

TILE = 512  # rows
_PANEL = 48  # columns of a tile that stay in the second-level cache while the rest pass by


class Tallies(NamedTuple):
    """Tables of sums, laid end to end. Each has a cell for each combination of some levels.

    A row of `tables` holds where the table starts, the first and the end of its rows of `pairs`,
    and then how far one level of each category moves within it.
    """

    tables: Indices
    pairs: Indices  # the two columns whose product each number of a cell sums
    size: int


@helper
def _locate(places: Indices, table: Indices, codes: Codes, start: int, count: int) -> None:
    """Where each row's cell starts, less the table's first row of pairs."""
    for r in range(count):
        places[r] = table[0] - table[1]
    for category in range(len(codes)):
        stride = table[3 + category]
        for r in range(count if stride else 0):
            places[r] += stride * codes[category, start + r]


@helper
def _tally(
    cells: Halves,
    tile: Halves,
    places: Indices,
    count: int,
    pairs: Indices,
    span: Span,
    plain: bool,
) -> None:
    """Add a tile's products to one table. If they are `plain` ones, float64 counts them exactly."""
    for r in range(count):
        if tile[0, -1, r] != 0.0:
            continue
        if plain:
            cells[0, 0, places[r] + span[0]] += 1.0
            continue
        for k in range(span[0], span[1]):
            product = loose_multiply(get(tile, pairs[k, 0], r), get(tile, pairs[k, 1], r))
            put(cells, 0, places[r] + k, add(get(cells, 0, places[r] + k), product))


@maker
def add_precisely(
    inputs: Inputs,
    codes: Codes,
    recipe: Recipe,
    tallies: Tallies,
    sums: Halves,
    cells: Halves,
    span: Span,
    band: Span,
) -> Floats:
    """Add a span of rows to a band of the rows of `sums`, a lower triangle. Return their census.

    The first band also adds their tallies to `cells`.
    """
    (start, stop), (top, bottom) = span, band
    tile, census = new_tile(recipe, min(TILE, stop - start)), new_census(recipe)
    places = np.empty(TILE, np.int64)
    for at in range(start, stop, TILE):
        count = min(TILE, stop - at)
        fill(tile, inputs, codes, at, count, recipe, census, True)
        for panel in range(0, bottom, _PANEL):
            for i in range(max(top, panel), bottom):
                for j in range(panel, min(i + 1, panel + _PANEL)):
                    put(sums, i, j, add(get(sums, i, j), dot(tile, i, tile, j, 0, count)))
        for t in range(len(tallies.tables) if top == 0 else 0):
            table = tallies.tables[t]
            _locate(places, table, codes, at, count)
            plain = table[2] - table[1] == 1 and not recipe.weighted
            _tally(cells, tile, places, count, tallies.pairs, (table[1], table[2]), plain)
    return census


precise_sums = Kernel(add_precisely)
