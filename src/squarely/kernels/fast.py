"""The fast kernel: cross-products in plain float64, over short runs that are added precisely.

It is only ever run compiled. `cholesky.is_sound` says whether its answer can be kept.
"""

from typing import Any

import numpy as np

from squarely.kernels.across import Halves, get, greatest, matrices, padded, put, total
from squarely.kernels.double import add
from squarely.kernels.inputs import ADDRESS, COLUMN_STRIDE, COLUMNS, ROW_STRIDE, Inputs, read
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, Indices, greater, lesser, load, spread, store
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
_SPARSEST = 4  # memory is prefetched whole if at least one double in so many is ours
_PANEL = 128  # columns of a tile that stay in the second-level cache while the rest pass by


def add_block(
    out: Floats,
    a: Floats,
    i: int,
    j: int,
    height: int,
    start: int,
    stop: int,
    ahead: tuple[Any, Any, Any],
    pace: int = 8,
) -> None:
    """Add the dot products of up to four rows of `a` with four others to a block of `out`.

    On the diagonal only the lower triangle is sure to be added. Compiled, it meanwhile prefetches
    `pace` bytes from each address in `ahead` for every column that it goes through.
    """
    out[i : i + height, j : j + 4] += a[i : i + height, start:stop] @ a[j : j + 4, start:stop].T


@helper
def _list_pieces(inputs: Inputs, start: int, pieces: Indices, rows: int = 256) -> int:
    """List the memory of some rows in pieces of `rows` doubles, and return their number."""
    count = 0
    for entry in range(len(inputs)):
        down, across = inputs[entry, ROW_STRIDE], inputs[entry, COLUMN_STRIDE]
        columns = inputs[entry, COLUMNS]
        if down > _SPARSEST * 8 * columns:
            continue
        for column in range(1 if across < down else columns):
            address = inputs[entry, ADDRESS] + start * down + column * across
            for offset in range(0, rows * down, 8 * rows):
                if count < len(pieces):
                    pieces[count] = address + offset
                    count += 1
    return count


@helper
def _part(pieces: Indices, part: int, halvings: int, rows: int) -> Any:
    """The address of a part, when each piece has been halved so many times."""
    return pieces[part >> halvings] + (part * 8 * rows >> halvings & 8 * rows - 1)


@helper
def _add_tile(
    run: Floats, tile: Floats, columns: int, count: int, pieces: Indices, waiting: int
) -> None:
    """Add a tile's cross-products to `run`, while the next tile's rows come in from memory.

    They are asked for at an even pace, since a burst of requests would stall the arithmetic.
    """
    idle, length = np.int64(tile.ctypes.data), padded(count)
    blocks, halvings = len(tile) // 4 * (len(tile) // 4 + 1) // 2, 0
    while halvings < 3 and waiting << (halvings + 1) <= 3 * blocks:
        halvings += 1
    pace, parts = 8 >> halvings, min(waiting << halvings, 3 * blocks)
    done = credit = 0
    for panel in range(0, columns, _PANEL):
        for i in range(panel, columns, 4):
            for j in range(panel, min(i + 4, panel + _PANEL), 4):
                credit += parts
                now = (credit >= blocks) + (credit >= 2 * blocks) + (credit >= 3 * blocks)
                ahead = (
                    _part(pieces, done, halvings, length) if now > 0 else idle,
                    _part(pieces, done + 1, halvings, length) if now > 1 else idle,
                    _part(pieces, done + 2, halvings, length) if now > 2 else idle,
                )
                done, credit = done + now, credit - now * blocks
                add_block(run, tile, i, j, min(4, columns - i), 0, length, ahead, pace)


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
    pieces = np.zeros(_SPARSEST * len(tile[0]), np.int64)
    clean = False
    for at in range(start, stop, rows):
        count = min(rows, stop - at)
        if not (clean and count == rows and _fill_clean(tile, inputs, at, rows, recipe, census)):
            before = census[COUNTED, 0]
            fill(tile, inputs, codes, at, count, recipe, census, False)
            clean = census[COUNTED, 0] - before == rows and not recipe.weighted
        _add_tile(
            run, tile[0], columns, count, pieces, _list_pieces(inputs, at + lead, pieces, rows)
        )
        if (at + rows - start) % _RUN == 0 or at + count == stop:
            for i in range(columns):
                for j in range(i + 1):
                    put(sums, i, j, add(get(sums, i, j), (run[i, j], 0.0)))
                    run[i, j] = 0.0
    return census
