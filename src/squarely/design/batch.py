"""Some rows as a design sees them: variables computed, and nothing yet multiplied out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design.design import Design
from squarely.errors import DataError
from squarely.kernels.inputs import Array
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import INVALID, Codes
from squarely.limits import MAX_COLUMNS
from squarely.moments import Category, Moments, accumulate
from squarely.moments.accumulate import NO_CODES
from squarely.sources.arrays import take
from squarely.sources.base import Labels
from squarely.sources.columns import infinite

_ZERO = bytes(8)


class Batch(NamedTuple):
    """Gaps are still in it, as NaN or a code of -1."""

    design: Design
    predictors: Sequence[Array]  # 1-D or 2-D: their columns, in turn, are the design's predictors
    labels: Sequence[Labels]  # one for each of the design's categories
    target: Array | None
    weights: Array | None
    groups: Labels | None  # clusters, or the groups to fit apart
    places: range | NDArray[np.intp]  # of these rows among all of the source's
    locate: Callable[[int], str]
    classes: Labels | None = None  # the target, if it is labels

    @property
    def rows(self) -> int:
        return len(self.places)

    @property
    def arrays(self) -> list[Array]:
        """The weights if any, the predictors, and the target if any."""
        return [a for a in (self.weights, *self.predictors, self.target) if a is not None]

    def columns(self) -> Iterator[Array]:
        """Each predictor on its own."""
        for array in self.predictors:
            yield from np.atleast_2d(array.T)

    def take(self, rows: slice | NDArray[np.intp]) -> "Batch":
        """Some of the rows, which still know where they came from."""
        picked: Any = range(self.rows)[rows] if isinstance(rows, slice) else rows
        places: Any = self.places
        shifted = isinstance(places, range) and not isinstance(rows, slice)
        return Batch(
            self.design,
            [take(array, rows) for array in self.predictors],
            [take(labels, rows) for labels in self.labels],
            take(self.target, rows),
            take(self.weights, rows),
            take(self.groups, rows),
            places.start + picked if shifted else places[rows],
            lambda row: self.locate(int(picked[row])),
            take(self.classes, rows),
        )

    def grouped(self) -> "Batch":
        """Without the rows whose group is missing."""
        if self.groups is None or (known := self.groups.codes >= 0).all():
            return self
        return self.take(np.flatnonzero(known))

    def moments(self, precise: bool = False) -> Moments:
        if self.target is None:  # zeros stand in for labels, or for no target at all
            zeros = np.ndarray((self.rows,), float, _ZERO, strides=(0,))
            if self.classes is not None and (gaps := self.classes.codes < 0).any():
                zeros = np.where(gaps, np.nan, 0.0)
            return self._replace(target=zeros).moments(precise)
        if self.groups is not None and (self.groups.codes < 0).any():
            grouped = self.grouped()
            return grouped.moments(precise)._replace(
                rows=self.rows, ungrouped=self.rows - grouped.rows
            )
        layout, weighted = self.design.layout, self.weights is not None
        codes, categories = self.coded() if self.labels else (NO_CODES, ())
        moments = accumulate(layout, self.arrays, weighted, codes, categories, precise)
        if moments.n < self.rows and moments.census[INVALID].any():
            self.refuse_invalid()
        return moments

    def coded(self) -> tuple[Codes, tuple[Category, ...]]:
        """The codes of the categories as one array, and their levels."""
        codes, categories = np.empty((len(self.labels), self.rows), np.int32), []
        for at, labels in enumerate(self.labels):
            declared = labels.levels if labels.declared else ()
            if len(labels.levels) > 100:
                labels = only_used(labels)
            if len(labels.levels) > MAX_COLUMNS:
                refuse_identifier(self.design, at, labels.levels, self.rows)
            codes[at] = labels.codes
            gaps = int(np.count_nonzero(labels.codes < 0))
            categories.append(Category(labels.levels, declared, gaps))
        return codes, tuple(categories)

    def refuse_invalid(self) -> None:
        """Raise for the first infinite value or negative weight, if there is one."""
        design = self.design
        named = [
            *zip(design.predictors, self.columns(), strict=True),
            (design.formula.target, self.target),
            (design.weights or "weights", self.weights),
        ]
        for name, values in named:
            if values is not None and values.dtype.kind == "f" and np.isinf(values).any():
                raise infinite(str(name), self.locate(int(np.isinf(values).argmax())))
        if self.weights is not None and (negative := self.weights < 0).any():
            row = int(negative.argmax())
            raise DataError(
                f"The weight at {self.locate(row)} is negative ({self.weights[row]}). "
                "Weights must be 0 or more."
            )


def only_used(labels: Labels) -> Labels:
    """The labels without the levels that no row has."""
    used = np.zeros(len(labels.levels) + 1, bool)
    used[labels.codes] = True
    if used[:-1].all():
        return labels
    moves = np.cumsum(used, dtype=np.int32) - 1
    moves[-1] = -1
    levels = tuple(labels.levels[at] for at in np.flatnonzero(used[:-1]))
    return Labels(moves.take(labels.codes), levels, labels.declared)


def combined(columns: Sequence[Any]) -> Labels:
    """The labels of one column; or of several, as tuples."""
    if len(columns) == 1:
        return columns[0]  # type: ignore[no-any-return]
    codes, levels = np.zeros(len(columns[0].codes), np.int64), [()]
    for labels in columns:
        known, size = (codes >= 0) & (labels.codes >= 0), len(labels.levels)
        pairs, places = np.unique((codes * size + labels.codes)[known], return_inverse=True)
        levels = [(*levels[pair // size], labels.levels[pair % size]) for pair in pairs.tolist()]
        codes[known], codes[~known] = places, -1
    return Labels(codes.astype(np.int32), tuple(levels))  # type: ignore[arg-type]


def refuse_identifier(design: Design, category: int, levels: Sequence[object], rows: int) -> None:
    """Raise if a column that nobody called a category has a new value in nearly every row."""
    if category not in design.asked_for and len(levels) > max(5, 0.8 * rows):
        name = design.categories[category]
        raise DataError(
            f"Column {str(name)!r} is text with a different value in nearly every row "
            f"({len(levels):,} in {rows:,} rows, such as {levels[0]!r:.40}), so it seems an id, "
            "or numbers with a typo. Leave it out or correct it; or, if these are really "
            f"categories, write C({name})."
        )


def as_floats(values: Array) -> Floats:
    """Numbers as float64, and times as days: since 1970-01-01, if they are dates."""
    if values.dtype.kind == "M":
        values = values.astype(
            "M8[D]" if np.datetime_data(values.dtype)[0] in "YM" else values.dtype
        )
        values = values - np.datetime64(0, "D")
    days: Floats = values / np.timedelta64(1, "D") if values.dtype.kind == "m" else values
    return np.asarray(days, np.float64)
