"""The precise kernel: cross-products in double-double, and their sums by level of a category."""

from typing import NamedTuple

from squarely.kernels.across import Halves, dot, get, put
from squarely.kernels.double import add, loose_multiply
from squarely.kernels.inputs import Inputs
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import Floats, Indices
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
def _tally(
    cells: Halves, tile: Halves, codes: Codes, start: int, count: int, tallies: Tallies
) -> None:
    tables, pairs = tallies.tables, tallies.pairs
    for table in range(len(tables)):
        for r in range(count):
            if tile[0, -1, r] != 0.0:
                continue
            at = tables[table, 0] - tables[table, 1]
            for category in range(len(codes)):
                at += tables[table, 3 + category] * codes[category, start + r]
            for k in range(tables[table, 1], tables[table, 2]):
                product = loose_multiply(get(tile, pairs[k, 0], r), get(tile, pairs[k, 1], r))
                put(cells, 0, at + k, add(get(cells, 0, at + k), product))


@maker
def add_precisely(
    inputs: Inputs,
    codes: Codes,
    recipe: Recipe,
    tallies: Tallies,
    sums: Halves,
    cells: Halves,
    span: tuple[int, int],
    band: tuple[int, int],
) -> Floats:
    """Add a span of rows to a band of the rows of `sums`, a lower triangle. Return their census.

    The first band also adds their tallies to `cells`.
    """
    (start, stop), (top, bottom) = span, band
    tile, census = new_tile(recipe, min(TILE, stop - start)), new_census(recipe)
    for at in range(start, stop, TILE):
        count = min(TILE, stop - at)
        fill(tile, inputs, codes, at, count, recipe, census, True)
        for panel in range(0, bottom, _PANEL):
            for i in range(max(top, panel), bottom):
                for j in range(panel, min(i + 1, panel + _PANEL)):
                    put(sums, i, j, add(get(sums, i, j), dot(tile, i, tile, j, 0, count)))
        if top == 0:
            _tally(cells, tile, codes, at, count, tallies)
    return census


precise_sums = Kernel(add_precisely)
