"""A batch's design as a dense matrix in the user's units, for models that need the rows."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from squarely.design.batch import Batch, as_floats
from squarely.design.coding import UNSEEN, Coding, Levels, recode, unseen_level
from squarely.design.design import Design, Shape
from squarely.errors import FormulaError
from squarely.formula import term_label
from squarely.kernels.lanes import Floats
from squarely.moments.basis import ONES, Basis, Column
from squarely.moments.layout import check_width
from squarely.sources.base import Level

# A category becomes a column for each level, one column of the levels' places, or R's contrasts.
Style = Literal["indicators", "codes", "contrasts"]
Mask = NDArray[np.bool_]

_CELLS, _CACHED = 1 << 22, 1 << 17  # of the matrix of one slice


class Features:
    """The columns of a design for these levels, without the intercept."""

    def __init__(self, design: Design, levels: Levels, style: Style = "indicators") -> None:
        self.design, self.levels, self.style = design, levels, style
        if style == "contrasts":
            coding = Coding(design, levels)
            pairs = zip(coding.basis.columns, coding.terms, strict=True)
            found = [pair for pair in pairs if pair[0] != ONES]
        else:
            found = [pair for shape in design.shapes for pair in self._columns(shape)]
            if not found:
                raise FormulaError("The model has no features. Give it at least one.")
        self.columns = tuple(column for column, _ in found)
        self.names = tuple(name for _, name in found)

    def __reduce__(self) -> tuple[object, ...]:
        return Features, (self.design, self.levels, self.style)

    @cached_property
    def categories(self) -> dict[int, tuple[Level, ...]]:
        """With the style "codes": the levels of each column that holds a category."""
        each = enumerate(self.columns)
        return {at: self.levels[c.categories[0]] for at, c in each if c.categories and not c.cell}

    @cached_property
    def is_plain(self) -> bool:
        """Whether the columns are just the design's predictors, in order."""
        count = len(self.design.predictors)
        return self.columns == tuple(Column((), (), (v + 1,)) for v in range(count))

    @cached_property
    def basis(self) -> Basis:
        """Ones and then these columns, among the design's Moments. Not for the style "codes"."""
        return Basis(self.design.layout, self.levels, [ONES, *self.columns])

    def slices(self, batch: Batch, spare: int = 1, cached: bool = False) -> list[Batch]:
        """The batch in parts whose matrices, with some `spare` columns, are of a bounded size.

        If `cached`, they are small enough to stay in the cache, unless they would be very short.
        """
        width = len(self.columns) + spare
        step = max(256, _CELLS // width)
        step = min(step, max(4096, _CACHED // width)) if cached else step
        if batch.rows <= step:
            return [batch]
        return [batch.take(slice(at, at + step)) for at in range(0, batch.rows, step)]

    def matrix(self, batch: Batch, form: Floats | None = None) -> Floats:
        """(rows, columns) in either order, with NaN for a gap or a level that is not ours.

        It may be the user's own array, so never write to it. `form` has a shift and a scale for
        each predictor, which apply before they are multiplied.
        """
        if self.is_plain and len(batch.predictors) == 1 and batch.predictors[0].ndim == 2:
            whole = batch.predictors[0]
            return as_floats(whole) if form is None else _moved(whole, *form)
        columns = batch.columns()
        values = list(map(as_floats, columns) if form is None else map(_moved, columns, *form))
        codes = [recode(*pair) for pair in zip(self.levels, batch.labels, strict=True)]
        ones = [np.where(each < 0, np.nan, 1.0) for each in codes]
        out = np.empty((len(self.columns), batch.rows))
        with np.errstate(over="ignore", invalid="ignore"):
            for row, (among, cell, monomial) in zip(out, self.columns, strict=True):
                row[:] = values[monomial[0] - 1] if monomial else 1.0
                for variable in monomial[1:]:
                    row *= values[variable - 1]
                for at, category in enumerate(among):
                    row *= ones[category]
                    row *= codes[category] == cell[at] if cell else codes[category]
        return out.T

    def unseen(self, batch: Batch, refuse: bool = True) -> Mask | None:
        """Which rows have a level that is not ours, if any do. It is an error if `refuse`."""
        found = None
        for name, levels, labels in zip(
            self.design.categories, self.levels, batch.labels, strict=True
        ):
            if (new := recode(levels, labels) == UNSEEN).any():
                if refuse:
                    row = int(new.argmax())
                    level = labels.levels[labels.codes[row]]
                    raise unseen_level(name, level, batch.locate(row), levels)
                found = new if found is None else found | new
        return found

    def _columns(self, shape: Shape) -> Iterator[tuple[Column, str]]:
        among = tuple(sorted(shape.categories.values()))
        if self.style == "codes" or not among:
            if among and len(shape.term) > 1:
                raise FormulaError(
                    f"This model finds interactions by itself, and takes none of a category such "
                    f"as {term_label(shape.term)}. Join the columns with +."
                )
            yield Column(among, (), shape.monomial), term_label(shape.term)
            return
        check_width(math.prod(len(self.levels[c]) for c in among), "Merge rare levels.")
        for cell in product(*(range(len(self.levels[c])) for c in among)):
            level = {f: self.levels[c][cell[among.index(c)]] for f, c in shape.categories.items()}
            labels = (f"{f.label}[{level[f]}]" if f in level else f.label for f in shape.term)
            yield Column(among, cell, shape.monomial), ":".join(labels)


def indicator_count(design: Design, levels: Levels) -> int:
    """How many columns the style "indicators" would have, without making them."""
    sizes = ((len(levels[c]) for c in shape.categories.values()) for shape in design.shapes)
    return sum(map(math.prod, sizes))


def _moved(given: NDArray[Any], shift: Floats, scale: Floats) -> Floats:
    if given.dtype.kind in "iu" and given.itemsize == 8:  # which float64 may not hold
        low = given & 2047
        return ((given - low) - shift + low) * scale  # type: ignore[no-any-return]
    values = as_floats(given)
    return values - shift if (scale == 1).all() else values * scale - shift * scale
