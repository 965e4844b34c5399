"""The kernels for many small fits at once, so that no group costs a call from Python."""

import numpy as np

from squarely.kernels.across import matrices
from squarely.kernels.eliminate import Problem, solve_into
from squarely.kernels.inputs import Inputs
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.precise import Tallies, add_precisely
from squarely.kernels.shifts import set_shifts
from squarely.kernels.tiles import Codes, Recipe, width


@helper
def _place(stack: Floats, group: int, values: Floats) -> None:
    """`stack[:, group] = values`, which written so takes seconds to compile."""
    for i in range(stack.shape[0]):
        for j in range(stack.shape[2]):
            stack[i, group, j] = values[i, j]


@Kernel
def sum_each(
    inputs: Inputs,
    codes: Codes,
    edges: Indices,
    first: int,
    stop: int,
    recipe: Recipe,
    tallies: Tallies,
    out: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """Fill the stacks of forms, sums, censuses and tallies. Group g is rows `edges[g : g + 2]`."""
    columns = width(recipe)
    for group in range(first, stop):
        own = Recipe(recipe.form.copy(), recipe.products, recipe.weighted)
        set_shifts(inputs, codes, edges[group], edges[group + 1], own)
        sums, cells = np.zeros((2, columns, columns)), np.zeros((2, 1, tallies.size))
        span = edges[group], edges[group + 1]
        census = add_precisely(inputs, codes, own, tallies, sums, cells, span, (0, columns))
        _place(out[0], group, own.form)
        _place(out[1], group, sums.reshape((2, sums.size // 2)))
        _place(out[2], group, census)
        _place(out[3], group, cells.reshape((2, tallies.size)))


@Kernel
def solve_each(
    sums: Floats,
    forms: Floats,
    counts: Indices,
    first: int,
    stop: int,
    problem: Problem,
    out: Floats,
) -> None:
    """Fill the stack of figures. `sums` and `forms` have the groups as their first axis."""
    size = len(problem.picks)
    for group in range(first, stop):
        inverse, raw = matrices(2, size, size), matrices(2, size, size)
        figures = solve_into(sums[group], problem, forms[group], counts[group], inverse, raw)
        _place(out, group, figures)
