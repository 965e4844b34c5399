"""The Moments of many groups of rows, as one stack."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from squarely.errors import LimitError
from squarely.kernels import threads
from squarely.kernels.eliminate import FIGURES
from squarely.kernels.inputs import Array, inputs_for, readable, run
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.stacks import solve_each, sum_each
from squarely.kernels.tiles import COUNTED, HIGHEST, LOG_WEIGHT, LOWEST, SCALE, SHIFT, Codes, Recipe
from squarely.limits import MAX_GROUP_CELLS
from squarely.moments.accumulate import form_of, split_tables, tallies_for, without_unused
from squarely.moments.basis import Basis
from squarely.moments.layout import Layout
from squarely.moments.moments import Category, Moments, merge, rescale
from squarely.moments.solution import aligned


class Stack(NamedTuple):
    keys: tuple[Hashable, ...]
    moments: Moments
    rows: Indices  # (1 + categories, groups): the rows read, and those that lack each category

    def of(self, group: int) -> Moments:
        """One group's Moments, with just the levels that it has."""
        whole, (rows, *gaps) = self.moments, self.rows[:, group].tolist()
        form, census, sums, *tables = (
            array[:, group].copy()
            for array in (whole.form, whole.census, whole.sums, *whole.tables)
        )
        categories = tuple(
            c._replace(missing=n) for c, n in zip(whole.categories, gaps, strict=True)
        )
        return without_unused(
            Moments(whole.layout, form, census, rows, sums, tuple(tables), categories)
        )

    def merge(self, more: "Stack") -> "Stack":
        keys = tuple(dict.fromkeys(self.keys + more.keys))
        _check_size(
            len(keys), sum(a[0, :1].size for a in (self.moments.sums, *self.moments.tables))
        )
        a, b = self._with_keys(keys), more._with_keys(keys)
        return Stack(keys, merge(a.moments, b.moments), a.rows + b.rows)

    def solve(self, basis: Basis) -> Floats:
        """Each group's figures, as a stack. Its sums are those that the basis picks from."""
        moments, groups, size = aligned(self.moments, basis), len(self.keys), len(basis.order)
        sums, forms = (np.ascontiguousarray(a.swapaxes(0, 1)) for a in (moments.sums, moments.form))
        counts, figures = moments.counts.astype(np.int64), np.empty((FIGURES, groups, size))

        def part(span: tuple[int, int]) -> None:
            seconds = 1e-4 * size * size * groups
            solve_each(seconds, sums, forms, counts, *span, basis.problem, figures)

        list(threads.ordered(part, threads.spans(groups, 1e-7 * size * size * groups, 64)))
        return figures

    def _with_keys(self, keys: tuple[Hashable, ...]) -> "Stack":
        """The stack for these groups, in which one that is new has no rows."""
        if keys == self.keys:
            return self
        place = {key: at for at, key in enumerate(self.keys)}
        picks, whole = np.array([place.get(key, -1) for key in keys]), self.moments
        arrays: tuple[Array, ...] = whole.form, whole.census, whole.sums, self.rows, *whole.tables
        if not self.keys:  # there must be something to take
            arrays = tuple(np.ones((len(a), 1, *a.shape[2:]), a.dtype) for a in arrays)
        form, census, sums, rows, *tables = (array.take(picks, 1) for array in arrays)
        new = picks < 0
        for array in (form[SHIFT : SHIFT + 1], census, sums, rows, *tables):
            array[:, new] = 0
        census[LOWEST, new], census[HIGHEST, new] = np.inf, -np.inf
        moments = whole._replace(form=form, census=census, sums=sums, tables=tuple(tables))
        return Stack(keys, moments, rows)


def accumulate_each(
    layout: Layout,
    arrays: Sequence[Array],
    weighted: bool,
    codes: Codes,
    categories: tuple[Category, ...],
    keys: tuple[Hashable, ...],
    edges: Indices,
) -> Stack:
    """As `accumulate`, for rows in order of their groups. Group g is rows `edges[g : g + 2]`."""
    groups, rows, columns = len(keys), int(edges[-1]), len(layout.monomials)
    arrays = [readable(array) for array in arrays]
    recipe = Recipe(form_of(arrays, weighted), layout.products, weighted)
    tallies, shapes = tallies_for(layout, categories)
    _check_size(groups, columns * columns + tallies.size)
    work = (rows + 500 * groups) * (columns * columns + 10 * len(tallies.pairs))
    inputs = inputs_for(arrays, 3e-7 * work)
    width = layout.variables + 1
    sizes = (4, width), (2, columns * columns), (6, width), (2, tallies.size)
    out = form, sums, census, cells = tuple(np.empty((a, groups, b)) for a, b in sizes)

    def part(span: tuple[int, int]) -> None:
        run(sum_each, inputs, codes, edges, *span, recipe, tallies, out)

    while groups:
        list(threads.ordered(part, threads.spans(groups, 2e-10 * work, 64)))
        if not rescale(form, census, layout.degree):
            break
        recipe.form[SCALE] = form[SCALE, 0]
    census[LOG_WEIGHT, :, 0] -= census[COUNTED, :, 0] * math.log(recipe.form[SCALE, 0])
    square = sums.reshape(2, groups, columns, columns)
    moments = Moments(layout, form, census, rows, square, split_tables(cells, shapes), categories)
    gaps = (np.searchsorted(np.flatnonzero(each < 0), edges) for each in codes)
    return Stack(keys, moments, np.diff([edges, *gaps]))


def _check_size(groups: int, cells: int) -> None:
    if groups * cells > MAX_GROUP_CELLS:
        raise LimitError(
            f"{groups:,} groups of {cells:,} sums each are past the limit of {MAX_GROUP_CELLS:,} "
            "sums. Use fewer groups, or a smaller model."
        )
