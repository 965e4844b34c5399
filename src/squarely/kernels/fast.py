"""The fast kernel: cross-products in plain float64, over short runs that are added precisely.

It is only ever run compiled. `cholesky.is_sound` says whether its answer can be kept.
"""

import numpy as np

from squarely.kernels.across import (
    Halves,
    get,
    greatest,
    load_pair,
    matrices,
    put,
    store_pair,
    total,
)
from squarely.kernels.blocks import SPARSEST, add_tile, list_pieces
from squarely.kernels.double import add
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, greater, lesser, load, spread, store
from squarely.kernels.tiles import (
    COUNTED,
    HIGHEST,
    LONG,
    LOWEST,
    SCALE,
    SHIFT,
    Codes,
    Recipe,
    expand,
    fill,
    new_census,
    new_tile,
    width,
)

_RUN = 2048  # rows whose sums are added in plain float64


@helper
def _fill_clean(
    tile: Halves, inputs: Inputs, start: int, count: int, recipe: Recipe, census: Floats
) -> bool:
    """`fill`, hoping that every row counts as in the tile before. False if one does not."""
    read(inputs, start, 1, count, tile, 1)
    form, check = recipe.form, spread(0.0)
    for v in range(1, form.shape[1]):
        scale = form[SCALE, v]
        shift = -form[SHIFT, v] * scale
        lowest, highest = spread(census[LOWEST, v]), spread(census[HIGHEST, v])
        for at in range(0, count, WIDTH):
            x = load(tile[0], v, at)
            lowest, highest, check = lesser(lowest, x), greater(highest, x), check + x
            x = x * scale + shift
            store(tile[0], v, at, x + load(tile[1], v, at) * scale if form[LONG, v] else x)
        tile[1, v, 0], tile[1, v, 1] = -greatest(-lowest), greatest(highest)  # spare from here on
    if total(check) * 0.0 != 0.0:
        return False
    for v in range(1, form.shape[1]):
        census[LOWEST, v], census[HIGHEST, v] = tile[1, v, 0], tile[1, v, 1]
    census[COUNTED, 0] += count
    expand(tile, count, recipe, False)
    return True


@helper
def _empty(run: Floats, sums: Halves) -> None:
    """Move a run's lower triangle into the sums."""
    for i in range(sums.shape[1]):
        whole = (i + 1) // WIDTH * WIDTH
        for at in range(0, whole, WIDTH):
            store_pair(sums, i, at, add(load_pair(sums, i, at), (load(run, i, at), spread(0.0))))
            store(run, i, at, spread(0.0))
        for j in range(whole, i + 1):
            put(sums, i, j, add(get(sums, i, j), (run[i, j], 0.0)))
            run[i, j] = 0.0


def fast_sums(
    inputs: Inputs, codes: Codes, start: int, stop: int, recipe: Recipe
) -> tuple[Halves, Floats]:
    """The lower triangle of the cross-products of some rows' columns, and the rows' census."""
    columns = width(recipe)
    room, sums = matrices(1, columns + 3, columns + 3)[0], np.zeros((2, columns, columns))
    return sums, _sum(np.inf, inputs, codes, start, stop, recipe, room, sums)


@Kernel
def _sum(
    inputs: Inputs, codes: Codes, start: int, stop: int, recipe: Recipe, run: Floats, sums: Halves
) -> Floats:
    columns = width(recipe)
    # A short tile shares a cache with the next one's rows, which pays unless it is tiny or huge.
    rows = 128 if 4 < columns <= 256 else 256
    lead = rows if columns > 32 else 512 if columns <= 4 else 256  # rows that are fetched ahead
    tile, census = new_tile(recipe, rows), new_census(recipe)
    pieces = np.zeros(SPARSEST * len(tile[0]), np.int64)
    clean = False
    for at in range(start, stop, rows):
        count = min(rows, stop - at)
        if not (clean and count == rows and _fill_clean(tile, inputs, at, rows, recipe, census)):
            before = census[COUNTED, 0]
            fill(tile, inputs, codes, at, count, recipe, census, False)
            clean = census[COUNTED, 0] - before == rows and not recipe.weighted
        add_tile(run, tile[0], columns, count, pieces, list_pieces(inputs, at + lead, rows, pieces))
        if (at + rows - start) % _RUN == 0 or at + count == stop:
            _empty(run, sums)
    return census
