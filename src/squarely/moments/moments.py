"""All that least squares needs to know of some rows, and how that of two sets of rows merges."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from squarely.kernels.algebra import add_to, lower_part, mirrored, translate
from squarely.kernels.double import two_sum
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.shifts import choose_scales
from squarely.kernels.tiles import (
    COUNTED,
    HIGHEST,
    LOG_WEIGHT,
    LOWEST,
    MISSING,
    ROUNDING,
    SCALE,
    SHIFT,
)
from squarely.moments.layout import Layout, check_width


class Category(NamedTuple):
    levels: tuple[Any, ...]  # as the axes of the tables have them
    declared: tuple[Any, ...] = ()  # the order that the data's dtype gives, if it gives one
    missing: int = 0  # rows


class Moments(NamedTuple):
    """Weighted sums of products of a layout's columns, in double-double.

    Variable v enters as `(x - form[SHIFT, v]) * form[SCALE, v]`, and variable 0 is the weight.
    A stack holds the Moments of many groups, along the second axis of each array. They share their
    levels and their scales, but each has its own shift.
    """

    layout: Layout
    form: Floats
    census: Floats
    rows: int  # that were read, whether or not they count
    sums: Floats  # (2, columns, columns), of which only the lower triangle is set
    tables: tuple[Floats, ...] = ()  # (2, *levels, left, right) for each of the layout's tables
    categories: tuple[Category, ...] = ()
    ungrouped: int = 0  # rows left out for want of a cluster
    rough: bool = False  # whether the fast kernel made any of the sums

    @property
    def n(self) -> int:
        """The rows that count: complete, and of positive weight."""
        return int(self.census[COUNTED, 0] if self.census.ndim == 2 else self.counts.sum())

    @property
    def counts(self) -> Floats:
        """The same for each group of a stack."""
        return self.census[COUNTED, ..., 0]

    def about(self, shift: Floats, scale: Floats | None = None) -> "Moments":
        """The same rows' Moments about another shift, and perhaps in other units. Always a copy."""
        layout, form = self.layout, self.form.copy()
        form[SHIFT], form[SCALE] = shift, form[SCALE] if scale is None else scale
        moves = bool((shift != self.form[SHIFT]).any())
        sums = mirrored(self.sums) if moves else self.sums.copy()
        tables = tuple(table.copy() for table in self.tables)
        parts = [(sums, slice(None), layout.steps, slice(None), layout.steps)] + [
            (array, table.left, table.left_steps, table.right, table.right_steps)
            for array, table in zip(tables, layout.tables, strict=True)
        ]
        new, old = (each[SCALE].reshape(-1, each.shape[-1])[0] for each in (form, self.form))
        change = np.frexp(new)[1] - np.frexp(old)[1]
        by = np.array(two_sum(self.form[SHIFT] * new, -form[SHIFT] * new)).reshape(2, -1, len(new))
        for array, left, left_steps, right, right_steps in parts:
            if change.any():
                powers = column_exponents(layout.steps, change, len(layout.monomials))
                np.ldexp(array, powers[left][:, None] + powers[right] + change[0], out=array)
            if moves and array.size and len(left_steps) + len(right_steps):
                translate(array.reshape(2, -1, *array.shape[-2:]), left_steps, right_steps, by)
        return self._replace(form=form, sums=lower_part(sums) if moves else sums, tables=tables)

    def with_levels(self, levels: Sequence[tuple[Hashable, ...]]) -> "Moments":
        """The same sums for these levels in this order, with zeros for those that had no rows."""
        picks = {}
        for at, (category, wanted) in enumerate(zip(self.categories, levels, strict=True)):
            if wanted != category.levels:
                place = {level: k for k, level in enumerate(category.levels)}
                picks[at] = [place.get(level, -1) for level in wanted]
        if not picks:
            return self
        tables = []
        for array, table in zip(self.tables, self.layout.tables, strict=True):
            for axis, at in enumerate(table.categories, self.sums.ndim - 2):
                if at in picks:
                    zeros = np.zeros((*array.shape[:axis], 1, *array.shape[axis + 1 :]))
                    array = np.concatenate([array, zeros], axis).take(picks[at], axis)
            tables.append(array)
        pairs = zip(self.categories, levels, strict=True)
        categories = tuple(category._replace(levels=wanted) for category, wanted in pairs)
        return self._replace(tables=tuple(tables), categories=categories)

    def level_weights(self, category: int) -> Floats:
        """The total weight of each level of a category, in the Moments' unit of weight."""
        array, among = next(
            (array, table.categories)
            for array, table in zip(self.tables, self.layout.tables, strict=True)
            if category in table.categories
        )
        others = tuple(axis for axis, other in enumerate(among) if other != category)
        weights: Floats = array[0, ..., 0, 0].sum(others)
        return weights

    @property
    def means(self) -> Floats:
        """Of each variable; the first entry is 0."""
        form, sums = self.form, self.sums[0, ..., : self.layout.variables + 1, 0]
        with np.errstate(invalid="ignore"):
            means: Floats = (form[SHIFT] * form[SCALE] + sums / sums[..., :1]) / form[SCALE]
        means[..., 0] = 0.0
        return means

    @property
    def log_weight(self) -> float:
        """The sum of the logarithms of the weights."""
        return float(self.census[LOG_WEIGHT, 0])


def merge(a: Moments, b: Moments) -> Moments:
    """The Moments of the rows of both, about their pooled centre."""
    census = pooled_census(a.census, b.census)
    categories = tuple(map(_pooled_category, a.categories, b.categories))
    levels = [category.levels for category in categories]
    check_levels(a.layout, [len(each) for each in levels])
    a, b = a.with_levels(levels), b.with_levels(levels)
    if not a.n or not b.n:
        total = a if a.n else b
    else:
        form = np.maximum(a.form, b.form)
        rescale(form, census, a.layout.degree)
        shift = _pooled_centre(a, b)
        total, more = a.about(shift, form[SCALE]), b.about(shift, form[SCALE])
        total.form[ROUNDING] = form[ROUNDING]
        for mine, theirs in zip(
            (total.sums, *total.tables), (more.sums, *more.tables), strict=True
        ):
            add_to(mine, theirs)
    rows, ungrouped = a.rows + b.rows, a.ungrouped + b.ungrouped
    total = total._replace(rough=a.rough or b.rough)
    return total._replace(census=census, rows=rows, categories=categories, ungrouped=ungrouped)


def merge_each(a: list[Moments], b: list[Moments]) -> list[Moments]:
    return list(map(merge, a, b))


def pooled_census(a: Floats, b: Floats) -> Floats:
    census = np.empty_like(a)
    np.minimum(a[LOWEST], b[LOWEST], out=census[LOWEST])
    np.maximum(a[HIGHEST], b[HIGHEST], out=census[HIGHEST])
    np.add(a[MISSING:], b[MISSING:], out=census[MISSING:])
    return census


def rescale(form: Floats, census: Floats, degree: int) -> bool:
    """Set the scales that suit the census, and return whether any has changed."""
    if form.ndim == 2:
        return choose_scales(0.0, form, census, degree)
    shared, whole = form[:, 0].copy(), census.max(1)
    whole[LOWEST] = census[LOWEST].min(0)
    changed = rescale(shared, whole, degree)
    form[SCALE] = shared[SCALE]
    return changed


def check_levels(layout: Layout, counts: Sequence[int]) -> None:
    """Refuse categories whose columns would pass the limit, before their tables are made."""
    cells = (math.prod(max(1, counts[c] - 1) for c in among) for among in layout.blocks if among)
    check_width(sum(cells), "Merge rare levels, or leave out a category or an interaction.")


def column_exponents(steps: Indices, exponents: Indices, columns: int) -> Indices:
    """The power of two that scales each column, given the one that scales each variable."""
    return np.bincount(steps[:, 1], exponents[steps[:, 0]], columns).astype(np.int64)


def _pooled_category(a: Category, b: Category) -> Category:
    levels, declared = (tuple(dict.fromkeys(x + y)) for x, y in zip(a[:2], b[:2], strict=True))
    return Category(levels, declared, a.missing + b.missing)


def _pooled_centre(a: Moments, b: Moments) -> Floats:
    """The weighted mean; but a shift that both share stays, so that a constant stays exactly 0."""
    with np.errstate(all="ignore"):
        logs = [
            np.log(side.sums[0, ..., 0, :1]) - np.log(side.form[SCALE, ..., :1]) for side in (a, b)
        ]
        share = 0.5 + 0.5 * np.tanh((logs[0] - logs[1]) / 2)
        centre = a.means * share + b.means * (1 - share)
    centre = np.where(a.counts[..., None] > 0, centre, b.form[SHIFT])
    stays = (a.form[SHIFT] == b.form[SHIFT]) | (b.counts[..., None] == 0)
    return np.asarray(np.where(stays, a.form[SHIFT], centre))
