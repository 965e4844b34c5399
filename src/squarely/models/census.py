"""Which rows count, and the counts of their gaps, levels and classes."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Design
from squarely.design.batch import as_floats, refuse_identifier
from squarely.design.features import Mask
from squarely.errors import LimitError
from squarely.kernels.lanes import Floats
from squarely.limits import MAX_CLASSES, MAX_COLUMNS
from squarely.moments import Moments
from squarely.moments.layout import check_width
from squarely.sources.base import Labels, Level


def counted(batch: Batch, gaps: bool = False) -> Mask | None:
    """Which rows count, or None if all do. Infinity and negative weights are errors."""
    kept = None
    with np.errstate(over="ignore", invalid="ignore"):
        for array in batch.arrays:
            # A sum is the quickest way to learn that every value is finite.
            if array.dtype.kind in "Mm" or (array.dtype.kind == "f" and not _finite(array)):
                if np.isinf(array).any():
                    batch.refuse_invalid()
                if not gaps or array is batch.target or array is batch.weights:
                    kept = _both(kept, ~np.isnan(array.reshape(batch.rows, -1)).any(1))
    if batch.weights is not None and not (batch.weights > 0).all():
        batch.refuse_invalid()
        kept = _both(kept, batch.weights > 0)
    for labels in (*(() if gaps else batch.labels), batch.classes):
        if labels is not None and labels.codes.min(initial=0) < 0:
            kept = _both(kept, labels.codes >= 0)
    return None if kept is None or kept.all() else kept


class Census(NamedTuple):
    """The counts behind a Schema, for some rows. Levels are kept with their total weight."""

    rows: int
    n: int
    missing: Counter[str]
    levels: list[Counter[Level]]  # of each category, and then of the classes if there are any
    declared: list[tuple[Level, ...]]
    weight: float
    mean: float

    @staticmethod
    def of(gaps: bool, batch: Batch) -> "Census":
        kept = counted(batch, gaps)
        used = batch if kept is None else batch.take(np.flatnonzero(kept))
        missing = _missing(batch) if kept is not None or gaps else Counter()
        return Census.of_counted(used)._replace(rows=batch.rows, missing=missing)

    @staticmethod
    def of_counted(batch: Batch) -> "Census":
        weights = None if batch.weights is None else as_floats(batch.weights)
        every = [each for each in (*batch.labels, batch.classes) if each is not None]
        levels = [_weighed(labels, weights) for labels in every]
        declared = [labels.levels if labels.declared else () for labels in every]
        weight, mean = float(batch.rows if weights is None else weights.sum()), 0.0
        if batch.target is not None and batch.rows:
            shares = 1 / weight if weights is None else weights / weight
            mean = float((as_floats(batch.target) * shares).sum())
        return Census(batch.rows, batch.rows, Counter(), levels, declared, weight, mean).check(
            batch.design
        )

    def merge(self, more: "Census") -> "Census":
        weight = self.weight + more.weight
        share = more.weight / weight if weight else 0.0
        for mine, theirs in zip(self.levels, more.levels, strict=True):
            mine.update(theirs)
        pairs = zip(self.declared, more.declared, strict=True)
        return Census(
            self.rows + more.rows,
            self.n + more.n,
            self.missing + more.missing,
            self.levels,
            [a if a == b else tuple(dict.fromkeys(a + b)) for a, b in pairs],
            weight,
            self.mean * (1 - share) + more.mean * share,
        )

    def check(self, design: Design) -> "Census":
        """Refuse an id at once, before its levels fill the memory."""
        for at, levels in enumerate(self.levels):
            if at == len(design.categories):
                _check_classes(design, levels)
            elif len(levels) > MAX_COLUMNS:
                refuse_identifier(design, at, list(levels), self.n)
                check_width(len(levels), "Merge rare levels, or leave out a category.")
        return self


def sums_and_census(batch: Batch) -> tuple[Moments, Census]:
    """The sums show whether every row counts, which mostly spares a second look at them."""
    moments = batch.moments()
    return moments, Census.of_counted(batch) if moments.n == batch.rows else Census.of(False, batch)


def _check_classes(design: Design, classes: Counter[Level]) -> None:
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"{design.formula.target} has over {MAX_CLASSES:,} different values, too many to be "
            "classes. To predict a number, use regression; or else merge rare classes."
        )


def _finite(array: NDArray[Any]) -> bool:
    return bool(np.isfinite(np.add.reduce(array, None)))


def _both(a: Mask | None, b: Any) -> Any:
    return b if a is None else a & b


def _weighed(labels: Labels, weights: Floats | None) -> Counter[Level]:
    totals = np.bincount(labels.codes + 1, weights, len(labels.levels) + 1)[1:].tolist()
    return Counter({level: t for level, t in zip(labels.levels, totals, strict=True) if t})


def _missing(batch: Batch) -> Counter[str]:
    design = batch.design
    named: list[tuple[object, Any]] = [
        (design.weights or "weights", batch.weights),
        *zip(design.predictors, batch.columns(), strict=True),
        (design.formula.target, batch.target if batch.classes is None else batch.classes),
        *zip(design.categories, batch.labels, strict=True),
    ]
    gaps = (
        (n, c.codes < 0 if isinstance(c, Labels) else c != c) for n, c in named if c is not None
    )
    return +Counter({str(name): int(np.count_nonzero(each)) for name, each in gaps})
