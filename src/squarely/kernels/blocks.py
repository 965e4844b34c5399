"""A tile's cross-products in plain float64, four by four, while the next tile is fetched."""

from typing import Any

import numpy as np

from squarely.kernels.across import padded
from squarely.kernels.inputs import ADDRESS, COLUMN_STRIDE, COLUMNS, ROW_STRIDE, Inputs
from squarely.kernels.jit import helper
from squarely.kernels.lanes import Floats, Indices

SPARSEST = 4  # memory is prefetched whole if at least one double in so many is ours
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
    pace: int,
) -> None:
    """Add the dot products of up to four rows of `a` with four others to a block of `out`.

    On the diagonal only the lower triangle is sure to be added. Compiled, it meanwhile prefetches
    `pace` bytes from each address in `ahead` for every column that it goes through.
    """
    out[i : i + height, j : j + 4] += a[i : i + height, start:stop] @ a[j : j + 4, start:stop].T


@helper
def list_pieces(inputs: Inputs, start: int, rows: int, pieces: Indices) -> int:
    """List the memory of some rows in pieces of `rows` doubles, and return their number."""
    count = 0
    for entry in range(len(inputs)):
        down, across = inputs[entry, ROW_STRIDE], inputs[entry, COLUMN_STRIDE]
        columns = inputs[entry, COLUMNS]
        if down > SPARSEST * 8 * columns:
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
def add_tile(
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
