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

_TILE = 256  # rows
_RUN = 8  # tiles whose sums are added in plain float64
_PANEL = 128  # columns of a tile that stay in the second-level cache while the rest pass by
_PIECE = 8 * _TILE  # bytes that one address of `add_block` fetches


def add_block(
    out: Floats,
    a: Floats,
    i: int,
    j: int,
    height: int,
    start: int,
    stop: int,
    ahead: tuple[Any, Any, Any],
) -> None:
    """Add the dot products of up to four rows of `a` with four others to a block of `out`.

    On the diagonal only the lower triangle is sure to be added. Compiled, it meanwhile prefetches
    as many doubles as it has columns to go through from each address in `ahead`.
    """
    out[i : i + height, j : j + 4] += a[i : i + height, start:stop] @ a[j : j + 4, start:stop].T


@helper
def _list_pieces(inputs: Inputs, start: int, pieces: Indices) -> int:
    """List the memory that the tile from `start` will read, and return the number of pieces."""
    count = 0
    for entry in range(len(inputs)):
        down, across = inputs[entry, ROW_STRIDE], inputs[entry, COLUMN_STRIDE]
        for column in range(1 if across < down else inputs[entry, COLUMNS]):
            address = inputs[entry, ADDRESS] + start * down + column * across
            for offset in range(0, min(down * _TILE, inputs[entry, COLUMNS] * _PIECE), _PIECE):
                if count < len(pieces):
                    pieces[count] = address + offset
                    count += 1
    return count


@helper
def _add_tile(
    run: Floats, tile: Floats, columns: int, count: int, pieces: Indices, waiting: int
) -> None:
    """Add a tile's cross-products to `run`, while the next tile's rows come in from memory."""
    idle = np.int64(tile.ctypes.data)
    blocks = len(tile) // 4 * (len(tile) // 4 + 1) // 2
    share, done = min(3, (waiting + blocks - 1) // blocks), 0
    for panel in range(0, columns, _PANEL):
        for i in range(panel, columns, 4):
            for j in range(panel, min(i + 4, panel + _PANEL), 4):
                now = min(share, waiting - done)
                ahead = (
                    pieces[done] if now > 0 else idle,
                    pieces[done + 1] if now > 1 else idle,
                    pieces[done + 2] if now > 2 else idle,
                )
                done += now
                add_block(run, tile, i, j, min(4, columns - i), 0, padded(count), ahead)


@helper
def _fill_clean(tile: Halves, inputs: Inputs, start: int, recipe: Recipe, census: Floats) -> bool:
    """`fill`, hoping that every row counts as in the tile before. False if one does not."""
    read(inputs, start, 1, _TILE, tile, 1)
    form, check = recipe.form, spread(0.0)
    for v in range(1, form.shape[1]):
        scale = form[SCALE, v]
        shift = -form[SHIFT, v] * scale
        lowest, highest = spread(census[LOWEST, v]), spread(census[HIGHEST, v])
        for at in range(0, _TILE, WIDTH):
            x = load(tile[0], v, at)
            lowest, highest, check = lesser(lowest, x), greater(highest, x), check + x
            x = x * scale + shift
            store(tile[0], v, at, x + load(tile[1], v, at) * scale if form[LONG, v] else x)
        tile[1, v, 0], tile[1, v, 1] = -greatest(-lowest), greatest(highest)  # spare from here on
    if total(check) * 0.0 != 0.0:
        return False
    for v in range(1, form.shape[1]):
        census[LOWEST, v], census[HIGHEST, v] = tile[1, v, 0], tile[1, v, 1]
    census[COUNTED, 0] += _TILE
    expand(tile, _TILE, recipe, False)
    return True


def fast_sums(
    inputs: Inputs, codes: Codes, start: int, stop: int, recipe: Recipe
) -> tuple[Halves, Floats]:
    """The lower triangle of the cross-products of some rows' columns, and the rows' census."""
    # NumPy asks for huge pages and Numba does not, which for a wide design is a tenth of the time.
    columns = width(recipe)
    room, sums = matrices(1, columns + 3, columns + 3)[0], np.zeros((2, columns, columns))
    return sums, _sum(np.inf, inputs, codes, start, stop, recipe, room, sums)


@Kernel
def _sum(
    inputs: Inputs, codes: Codes, start: int, stop: int, recipe: Recipe, run: Floats, sums: Halves
) -> Floats:
    tile, census, columns = new_tile(recipe, _TILE), new_census(recipe), width(recipe)
    pieces = np.zeros(len(tile[0]), np.int64)
    lead = _TILE if columns > 32 else 2 * _TILE  # a narrow tile is done before the next can arrive
    clean = False
    for at in range(start, stop, _TILE):
        count = min(_TILE, stop - at)
        if not (clean and count == _TILE and _fill_clean(tile, inputs, at, recipe, census)):
            before = census[COUNTED, 0]
            fill(tile, inputs, codes, at, count, recipe, census, False)
            clean = census[COUNTED, 0] - before == _TILE and not recipe.weighted
        _add_tile(run, tile[0], columns, count, pieces, _list_pieces(inputs, at + lead, pieces))
        if (at - start) // _TILE % _RUN == _RUN - 1 or at + count == stop:
            for i in range(columns):
                for j in range(i + 1):
                    put(sums, i, j, add(get(sums, i, j), (run[i, j], 0.0)))
                    run[i, j] = 0.0
    return census
