"""A factor has a row for each column of a design, so that its products are the cross-products."""

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.across import Halves, add_row, dot, matrices, put
from squarely.kernels.double import divide
from squarely.kernels.inputs import Inputs
from squarely.kernels.jit import Kernel
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import Codes, Recipe, fill, new_census


@Kernel
def fill_whole(inputs: Inputs, codes: Codes, rows: int, recipe: Recipe, tile: Halves) -> Floats:
    """Put all the rows in one tile, in double-double, and return their census."""
    census = new_census(recipe)
    fill(tile, inputs, codes, 0, rows, recipe, census, True)
    return census


def centred(
    factor: Halves, roots: Floats, among: NDArray[np.bool_] | bool = True
) -> tuple[Halves, Halves]:
    """The columns less their means over the rows that are `among`, and those means.

    `roots` are those of the rows' weights, which already multiply the columns.
    """
    rows, ones, moved = factor.shape[2], matrices(2, 2, factor.shape[2]), matrices(*factor.shape)
    ones[:, 0, :rows], ones[:, 1, :rows], moved[:, :, :rows] = roots * among, roots, factor
    return moved[:, :, :rows], _centre(
        1e-6 * factor.size + 1e-4 * factor.shape[1], moved, ones, rows
    )


@Kernel
def _centre(factor: Halves, ones: Halves, rows: int) -> Halves:
    weight, means = dot(ones, 0, ones, 0, 0, rows), np.zeros((2, 1, factor.shape[1]))
    for j in range(factor.shape[1]):
        high, low = divide(dot(factor, j, ones, 0, 0, rows), weight)
        put(means, 0, j, (high, low))
        add_row(factor, j, (-high, -low), ones, 1, rows)
    return means
