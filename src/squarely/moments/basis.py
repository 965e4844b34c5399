"""The columns of one model, for known levels, among the sums of a layout."""

import math
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from squarely.kernels.algebra import mirrored
from squarely.kernels.eliminate import Problem
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.rows import Entries
from squarely.kernels.tiles import SCALE
from squarely.moments.layout import Categories, Layout, Monomial, lowered, steps
from squarely.moments.moments import Moments, column_exponents


class Column(NamedTuple):
    """A product of variables, in the rows where some categories have given levels."""

    categories: Categories
    cell: tuple[int, ...]  # the place of each category's level
    monomial: Monomial


ONES = Column((), (), ())


class Basis:
    """A model's columns, in the user's order, and how to solve for them.

    A variable keeps its shift if all the lower columns are in the model, for only then does the
    shift leave the model as it is. Those lower columns are eliminated first; `order` is the result,
    and everything here but `columns` is in that order, with the target last.
    """

    def __init__(
        self, layout: Layout, levels: Sequence[tuple[Hashable, ...]], columns: Sequence[Column]
    ) -> None:
        self.layout, self.levels, self.columns = layout, tuple(levels), tuple(columns)
        every = [*columns, Column((), (), (layout.variables,))]
        found = _steps(every)
        self.shifted = np.ones(layout.variables + 1, bool)
        self.shifted[found[found[:, 1] == found[:, 2], 0]] = False
        self.all_shifted = bool(self.shifted.all())
        self.order = _lower_first(len(every), found[self.shifted[found[:, 0]]])
        self.place = np.argsort(self.order)[:-1]  # of each of the user's columns
        self._ordered = [every[at] for at in self.order]
        self._slots, size = _slots(layout, [len(each) for each in levels])
        spots = np.array([self._spot(*column) for column in self._ordered], np.int64)
        # Each sum's column in the model, or one past the target if it has none. A repeat has none.
        self._column_at = np.full(size, len(every))
        self._column_at[spots[::-1]] = np.arange(len(every))[::-1]
        self.problem = Problem(self._column_at[spots] if levels else spots, _steps(self._ordered))

    @cached_property
    def widest(self) -> "Basis":
        """This basis, with a shift too for variables whose lower columns are sums of earlier ones.

        So it is in `0 + g + x`, where g's indicators add up to ones, and in `g + g:x`.
        """
        if self.all_shifted or not self.levels:
            return self
        size, steps = len(self.order), self.problem.steps.copy()
        place = {column: at for at, column in reversed(list(enumerate(self._ordered)))}
        composites: list[Indices] = []
        shifted = np.arange(len(self.shifted)) < self.layout.variables
        for step in steps:
            variable, high, low = step
            if shifted[variable] and low == high:
                among, cell, monomial = self._ordered[high]
                lower = Column(among, cell, lowered(monomial, variable))
                parts = _as_sum(lower, place, self.levels, size)
                if parts is not None and not parts[high:].any():
                    step[2], low = size + len(composites), -1
                    composites.append(parts)
            shifted[variable] &= low < high
        shifted[-1] = self.shifted[-1]  # without an intercept, R² is of the target as it is
        if not composites:
            return self
        widest = copy(self)
        widest.shifted, widest.all_shifted = shifted, bool(shifted.all())
        widest.problem = Problem(self.problem.picks, steps, np.array(composites))
        widest.widest = widest
        return widest

    def keeps_shifts_without(self, places: Indices) -> bool:
        """Whether no other column has one of these among its lower ones."""
        (_, steps, composites), gone = self.problem, np.zeros(len(self.order), bool)
        gone[places] = True
        if len(composites):
            gone = np.append(gone, composites[:, places].any(1))
        steps = steps[self.shifted[steps[:, 0]]]
        return not (gone[steps[:, 2]] & ~gone[steps[:, 1]]).any()

    def sums(self, moments: Moments) -> Floats:
        """The cross-products that `problem` picks from. The Moments must have our levels."""
        if not self.levels:
            return moments.sums
        gram = np.zeros((2, len(self.order) + 1, len(self.order) + 1))
        dense = self._column_at[: len(self.layout.monomials)]
        gram[:, dense[:, None], dense] = mirrored(moments.sums)
        for array, table in zip(moments.tables, self.layout.tables, strict=True):
            left = self._columns_in(table.left_categories, table.categories)[..., None]
            right = self._columns_in(table.right_categories, table.categories)[..., None, :]
            gram[:, left, right] = gram[:, right, left] = array
            if not table.right_categories:  # this table also holds its block's products with itself
                gram[:, left, left.swapaxes(-1, -2)] = array[..., table.left]
        return gram

    def gram(self, moments: Moments) -> Floats:
        """The whole symmetric matrix of our columns' cross-products, about the Moments' shift."""
        sums, picks = self.sums(moments), self.problem.picks
        return (sums if self.levels else mirrored(sums))[:, picks[:, None], picks]

    def exponents(self, form: Floats) -> Indices:
        """The power of two that multiplies each column, and the target, in the units of `form`."""
        scales = np.frexp(form[SCALE])[1].astype(np.int64) - 1
        return column_exponents(self.problem.steps, scales, len(self.order))

    @cached_property
    def entries(self) -> Entries:
        """The entries of a row of this design, for the kernels that work row by row."""
        used = {(column.categories, column.monomial) for column in self.columns}
        sources = [
            (self.layout.column_of[monomial], *self._slots[among, monomial])
            for among, monomial in sorted(used)
        ]
        fixed = sum(not among for among, _ in used)
        table = np.array(sources, np.int64).reshape(-1, 2 + len(self.levels))
        return Entries(table, np.minimum(self._column_at, len(self.columns)), fixed)

    def _spot(self, among: Categories, cell: Sequence[int], monomial: Monomial) -> int:
        start, *strides = self._slots[among, monomial]
        return start + sum(strides[c] * at for c, at in zip(among, cell, strict=True))

    def _columns_in(self, among: Categories, axes: Categories) -> Indices:
        """The model's column for each cell and product of a block, to broadcast along `axes`."""
        start, products = self._slots[among, ()][0], len(self.layout.blocks[among])
        shape = [len(self.levels[c]) if c in among else 1 for c in axes]
        block = self._column_at[start : start + math.prod(shape) * products]
        return block.reshape((*shape, products), order="F")


def lower_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns that these lack, for every variable to keep its shift."""
    every, known = list(columns), set(columns)
    for among, cell, monomial in every:  # which grows
        for variable in set(monomial):
            if (lower := Column(among, cell, lowered(monomial, variable))) not in known:
                known.add(lower)
                every.append(lower)
    return every[len(columns) :]


def _as_sum(
    column: Column, place: dict[Column, int], levels: Sequence[tuple[Hashable, ...]], size: int
) -> Indices | None:
    """How many of each of the model's columns make up this one, if any do."""
    (among, cell, monomial), parts = column, np.zeros(size, np.int64)
    if column in place:
        parts[place[column]] = 1
        return parts
    cells = dict(zip(among, cell, strict=True))

    def within(picked: dict[int, int]) -> Column:
        return Column(tuple(sorted(picked)), tuple(picked[c] for c in sorted(picked)), monomial)

    for category, known in enumerate(levels):
        if cells.get(category):
            continue
        each = [within(cells | {category: level}) for level in range(len(known))]
        if category not in cells and all(one in place for one in each):
            parts[[place[one] for one in each]] = 1
            return parts
        if category in cells:  # a baseline is the whole, less the other levels
            whole = within({c: level for c, level in cells.items() if c != category})
            for one in whole, *each[1:]:
                if (found := _as_sum(one, place, levels, size)) is None:
                    return None
                parts += found if one is whole else -found
            return parts
    return None


def _steps(columns: Sequence[Column]) -> Indices:
    return steps([(column[:2], column.monomial) for column in columns])


def _lower_first(count: int, steps: Indices) -> Indices:
    """The columns in order, except that one is brought forward to precede its higher ones."""
    due = np.arange(count)
    while (late := due[steps[:, 2]] > due[steps[:, 1]]).any():
        np.minimum.at(due, steps[late, 2], due[steps[late, 1]])
    degrees = np.bincount(steps[:, 1], minlength=count)
    return np.lexsort((degrees, due))


def _slots(
    layout: Layout, counts: Sequence[int]
) -> tuple[dict[tuple[Categories, Monomial], list[int]], int]:
    """Number every column that the layout could serve: a start and strides for each product."""
    slots, size = {}, 0
    for among, monomials in layout.blocks.items():
        strides, cells = [0] * len(counts), 1
        for category in among:
            strides[category], cells = cells, cells * counts[category]
        for monomial in monomials:
            slots[among, monomial], size = [size, *strides], size + cells
    return slots, size
