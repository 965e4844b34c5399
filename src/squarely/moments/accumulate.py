"""Moments from rows in memory: by the fast kernel where that is sound, or else the precise one."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from squarely.kernels import threads
from squarely.kernels.algebra import add_to
from squarely.kernels.cholesky import is_sound
from squarely.kernels.eliminate import ARITHMETIC
from squarely.kernels.fast import fast_sums
from squarely.kernels.inputs import Array, Inputs, inputs_for, readable, run
from squarely.kernels.lanes import Floats
from squarely.kernels.precise import Tallies, precise_sums
from squarely.kernels.shifts import choose_shifts
from squarely.kernels.threads import Span
from squarely.kernels.tiles import (
    COUNTED,
    HIGHEST,
    LOG_WEIGHT,
    LONG,
    LOWEST,
    ROUNDING,
    SCALE,
    SHIFT,
    Codes,
    Recipe,
    width,
)
from squarely.moments.layout import Layout
from squarely.moments.moments import Category, Moments, check_levels, pooled_census, rescale

NO_CODES: Codes = np.zeros((0, 0), np.int32)
NO_TALLIES = Tallies(np.zeros((0, 3), np.int64), np.zeros((0, 2), np.int64), 0)

_SMALL = 2_000_000  # products, up to which the precise kernel costs too little to avoid
_UNEVEN = 1e12  # the ratio of two weights, from which the shift is checked against the mean
_BAND = 24  # columns, the fewest that repay a thread's reading the same rows as the others
# Twice float32's own rounding. Any more would take real variation in it for noise.
_ROUNDING = {4: 2.0**-23}


def accumulate(
    layout: Layout,
    arrays: Sequence[Array],
    weighted: bool,
    codes: Codes = NO_CODES,
    categories: tuple[Category, ...] = (),
    precise: bool = False,
) -> Moments:
    """The Moments of `arrays`, whose columns are the weights if `weighted`, then the variables.

    `codes` has a row for each category. Rows of data that are not finite are left out, and the
    census counts them.
    """
    rows, columns = len(arrays[-1]), len(layout.monomials)
    arrays = [readable(array) for array in arrays]
    form = form_of(arrays, weighted)
    recipe = Recipe(form, layout.products, weighted)
    tallies, shapes = tallies_for(layout, categories) if categories else (NO_TALLIES, [])
    products = rows * columns * (columns + 1) // 2
    fast = may_be_rough(layout, rows) and rows > 1.1 * columns and not precise
    seconds = 4e-7 * products + 1e-4 * columns**2 + 4e-6 * rows * len(tallies.pairs)
    inputs = inputs_for(arrays, math.inf if fast else seconds)
    run(choose_shifts, inputs, codes, 0, rows, recipe)
    may_move = weighted
    while True:
        if fast:
            sums, census = _sum_quickly(inputs, codes, rows, recipe)
        else:
            sums, census, cells = _sum_precisely(inputs, codes, rows, recipe, tallies)
        if rescale(form, census, layout.degree):
            continue
        if may_move and _is_off_centre(sums[0], census):
            form[SHIFT], may_move = Moments(layout, form, census, rows, sums).means, False
        elif fast and not is_sound(sums):
            fast = False
        else:
            break
    if weighted:
        census[LOG_WEIGHT, 0] -= census[COUNTED, 0] * math.log(form[SCALE, 0])
    if not categories:
        return Moments(layout, form, census, rows, sums, rough=fast)
    tables = split_tables(cells[:, 0], shapes)
    return without_unused(Moments(layout, form, census, rows, sums, tables, categories))


def _is_off_centre(sums: Floats, census: Floats) -> bool:
    """Whether a few rows outweigh all the rest, and the sample behind the shift missed them."""
    if census[HIGHEST, 0] / _UNEVEN <= census[LOWEST, 0]:
        return False
    totals, squares = sums[1 : census.shape[1], 0], sums.diagonal()[1 : census.shape[1]]
    return bool((totals / sums[0, 0] * totals > (1 - 1e-6) * squares).any())


def may_be_rough(layout: Layout, rows: int) -> bool:
    """Whether so many rows are offered to the fast kernel."""
    columns = len(layout.monomials)
    return rows * columns * (columns + 1) // 2 > _SMALL and not layout.categories


def form_of(arrays: Sequence[Array], weighted: bool) -> Floats:
    """A new form for the arrays' columns, with no shift or scale yet."""
    return _form(tuple([(a.dtype, a.shape[1:]) for a in arrays]), weighted).copy()


@lru_cache
def _form(arrays: tuple[tuple[np.dtype[Any], tuple[int, ...]], ...], weighted: bool) -> Floats:
    dtypes = [np.dtype(float)] * (not weighted)
    dtypes += [dtype for dtype, shape in arrays for _ in range(math.prod(shape))]
    form = np.zeros((4, len(dtypes)))
    form[SCALE] = 1.0
    form[LONG] = [dtype.kind != "f" and dtype.itemsize == 8 for dtype in dtypes]
    form[ROUNDING] = [_ROUNDING.get(d.itemsize, ARITHMETIC) if d.kind == "f" else 0 for d in dtypes]
    if len(dtypes) == 3:  # the powers of a lone predictor all share its rounding
        form[ROUNDING] = np.minimum(form[ROUNDING], ARITHMETIC)
    return form


def tallies_for(
    layout: Layout, categories: Sequence[Category]
) -> tuple[Tallies, list[tuple[int, ...]]]:
    """What the precise kernel must tally for these levels, and the shape of each table."""
    return _tallies(layout, tuple(len(category.levels) for category in categories))


@lru_cache(8)
def _tallies(layout: Layout, counts: tuple[int, ...]) -> tuple[Tallies, list[tuple[int, ...]]]:
    check_levels(layout, counts)
    tables, shapes, size = np.zeros((len(layout.tables), 3 + len(counts)), np.int64), [], 0
    pairs: list[tuple[int, int]] = []
    for row, table in zip(tables, layout.tables, strict=True):
        stride = len(table.left) * len(table.right)
        row[:3] = size, len(pairs), len(pairs) + stride
        pairs += [(left, right) for left in table.left for right in table.right]
        for category in reversed(table.categories):
            row[3 + category], stride = stride, stride * counts[category]
        shapes.append((*(counts[c] for c in table.categories), len(table.left), len(table.right)))
        size += stride
    return Tallies(tables, np.array(pairs, np.int64).reshape(-1, 2), size), shapes


def split_tables(cells: Floats, shapes: Sequence[tuple[int, ...]]) -> tuple[Floats, ...]:
    """The tables that lie end to end along the last axis."""
    tables, start, stacked = [], 0, cells.shape[:-1]
    for shape in shapes:
        tables.append(
            cells[..., start : (start := start + math.prod(shape))].reshape(stacked + shape)
        )
    return tuple(tables)


def without_unused(moments: Moments) -> Moments:
    """Forget the levels that no counted row has."""
    return moments.with_levels(
        [
            tuple(category.levels[k] for k in np.flatnonzero(moments.level_weights(at)))
            for at, category in enumerate(moments.categories)
        ]
    )


def _sum_quickly(inputs: Inputs, codes: Codes, rows: int, recipe: Recipe) -> Sequence[Floats]:
    columns = width(recipe)
    seconds = rows * columns * (3e-10 + 1e-11 * columns)
    spans = threads.spans(rows, seconds, max(1024, 4 * columns))
    return _pooled(lambda span: fast_sums(inputs, codes, *span, recipe), spans)


def _sum_precisely(
    inputs: Inputs, codes: Codes, rows: int, recipe: Recipe, tallies: Tallies
) -> Sequence[Floats]:
    columns = width(recipe)
    seconds = rows * (columns * (8e-10 + 8e-11 * columns) + 2e-9 * len(tallies.pairs))
    spans = threads.spans(rows, seconds, max(4096, tallies.size))
    # With too few rows to share out, each thread takes a band of the triangle. That changes no bit.
    bands = min(threads.count(), columns // _BAND) if len(spans) == 1 and seconds > 5e-4 else 1
    return _pooled(partial(_sum_span, inputs, codes, recipe, tallies, bands), spans)


def _sum_span(
    inputs: Inputs, codes: Codes, recipe: Recipe, tallies: Tallies, bands: int, span: Span
) -> Sequence[Floats]:
    columns = width(recipe)
    sums, cells = np.zeros((2, columns, columns)), np.zeros((2, 1, tallies.size))
    add = partial(run, precise_sums, inputs, codes, recipe, tallies, sums, cells, span)
    if bands < 2:
        return sums, add((0, columns)), cells
    edges = [round(columns * math.sqrt(band / bands)) for band in range(bands + 1)]
    censuses = list(threads.ordered(add, list(pairwise(edges))))
    return sums, censuses[0], cells


def _pooled(kernel: Callable[[Span], Sequence[Floats]], spans: list[Span]) -> Sequence[Floats]:
    """The sums, census and any tallies of all the spans."""
    if len(spans) == 1:
        return kernel(spans[0])
    parts = iter(threads.ordered(kernel, spans))
    sums, census, *cells = next(parts)
    for more_sums, more_census, *more_cells in parts:
        census = pooled_census(census, more_census)
        for mine, theirs in zip((sums, *cells), (more_sums, *more_cells), strict=True):
            add_to(mine, theirs)
    return sums, census, *cells
