"""Groups that have the same levels have the same columns, and so are solved all at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from squarely.design import Coding, Design
from squarely.design.dataset import check_usable
from squarely.errors import DataError, FormulaError
from squarely.kernels.eliminate import COEF, EFFECT, PIVOT, SPREAD
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE
from squarely.language import later
from squarely.moments import Basis, Moments, Solution
from squarely.moments.solution import aligned
from squarely.moments.stacks import Stack

_CELLS = 1 << 21  # of the cross-products that are solved in one go


class Cohort(NamedTuple):
    coding: Coding
    places: Indices  # of its groups in the stack

    def solve(self, stack: Stack) -> Floats:
        """A row for each group: its coefficients, their standard errors, sigma, R² and RMSE."""
        parts = -(-len(self.places) * len(self.coding.terms) ** 2 // _CELLS)
        pieces = np.array_split(self.places, min(parts, len(self.places)))
        return np.vstack([_figures(self.coding, stack.moments, places) for places in pieces])


def cohorts(design: Design, stack: Stack) -> tuple[list[Cohort], dict[int, str]]:
    """The groups that can be fitted; and by its place, why each of the others cannot."""
    found, failed = [], {}
    for places in _alike(stack.moments):
        counts = stack.moments.counts[places]
        coding = _coding(design, stack.of(places[counts.argmax()]))
        # A group with so many rows fares as the largest does.
        enough = np.inf
        if isinstance(coding, Coding):
            enough = max([len(coding.terms), *(2 * len(each) for each in coding.levels)])
        fitted = counts >= enough
        for at in np.flatnonzero(~fitted):
            if isinstance(own := _coding(design, stack.of(places[at])), Coding):
                fitted[at] = True
            else:
                failed[int(places[at])] = own
        if isinstance(coding, Coding):
            found.append(Cohort(coding, places[fitted]))
    return found, failed


def _coding(design: Design, moments: Moments) -> Coding | str:
    """One group's columns, or else why it has no fit."""
    try:
        check_usable(design, moments)
        coding = Coding.of(design, moments)
    except (DataError, FormulaError) as error:
        return str(error)
    if moments.n < (needed := len(coding.terms)):
        return later(
            "Too few usable rows: {n:,} for {needed:,} coefficients.", n=moments.n, needed=needed
        )
    return coding


def _alike(moments: Moments) -> Iterator[Indices]:
    """The places of the groups, for each set of levels that some have."""
    groups = len(moments.counts)
    if not moments.categories:
        return iter([np.arange(groups)])
    present = []
    for array, table in zip(moments.tables, moments.layout.tables, strict=True):
        cells = array[0, ..., 0, 0] > 0
        for axis in range(len(table.categories) * (not table.right_categories)):
            present.append(np.moveaxis(cells, axis + 1, -1).any(tuple(range(1, cells.ndim - 1))))
    places: dict[bytes, list[int]] = {}
    for at, levels in enumerate(np.hstack(present)):
        places.setdefault(levels.tobytes(), []).append(at)
    return map(np.array, places.values())


def _figures(coding: Coding, whole: Moments, places: Indices) -> Floats:
    basis, first = coding.basis.widest, int(coding.design.formula.intercept)
    form, census, sums, *tables = (
        array.take(places, 1) for array in (whole.form, whole.census, whole.sums, *whole.tables)
    )
    moments = whole._replace(form=form, census=census, sums=sums, tables=tuple(tables))
    if basis.levels:
        moments = _gathered(aligned(moments, basis), basis)
    figures = Stack(tuple(places.tolist()), moments, places).solve(basis)
    units = Solution(basis, form[:, 0], figures, figures, figures)
    loss, explained = figures[PIVOT, :, -1], (figures[EFFECT, :, first:-1] ** 2).sum(1)
    spare = moments.counts - np.count_nonzero(figures[PIVOT, :, :-1], 1)
    with np.errstate(all="ignore"):
        noise = np.sqrt(loss / np.where(spare, spare, np.nan))
        rmse = np.sqrt(loss / sums[0, :, 0, 0]) / form[SCALE, 0, -1]
        scores = noise * units.unit, explained / (explained + loss), rmse
    estimates = map(units.unscaled, (figures[COEF], figures[SPREAD] * noise[:, None]))
    return np.column_stack([*estimates, *scores])


def _gathered(stack: Moments, basis: Basis) -> Moments:
    """With each group's `basis.sums` for its sums. Numbered sums show where that puts each one."""
    arrays, groups = (stack.sums, *stack.tables), len(stack.counts)
    flat = np.dstack([np.zeros((2, groups, 1)), *(each.reshape(2, groups, -1) for each in arrays)])
    numbered, start = [], 1
    for each in arrays:
        numbers = np.arange(start, start := start + each[0, 0].size).reshape(each.shape[2:])
        numbered.append(np.array([numbers, numbers]))
    picks = basis.sums(stack._replace(sums=numbered[0], tables=tuple(numbered[1:])))[0]
    return stack._replace(sums=flat.take(picks.astype(np.intp), 2))
