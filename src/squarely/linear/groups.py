"""One least-squares fit for each group of rows, from a single pass."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from squarely.design import Batch, Coding, Dataset, Design, bind
from squarely.design.batch import only_used
from squarely.design.coding import sorted_levels
from squarely.design.dataset import check_usable
from squarely.errors import DataError, FormulaError, OptionError
from squarely.kernels.eliminate import COEF, EFFECT, PIVOT, SPREAD
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import INVALID, SCALE
from squarely.language import later
from squarely.linear.least_squares import from_moments, group_columns
from squarely.linear.result import Fit
from squarely.moments import Solution
from squarely.moments.accumulate import NO_CODES
from squarely.moments.stacks import Stack, accumulate_each
from squarely.showing import Shown
from squarely.sources import series_column
from squarely.tables import Table


def fit_groups(
    x: Any,
    y: Any = None,
    by: Any = None,
    *,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    data: Any = None,
) -> "Groups":
    """Fit the same model to each group of rows: `fit_groups("y ~ x", data, by="site")`.

    `by` is a column's name, a list of names, or a label for each row. The rest is as for `fit`.

    >>> fits = fit_groups([1, 2, 3, 1, 2, 3], [2, 4, 6, 3, 6, 9], by=list("aaabbb"))
    >>> fits["b"].slope
    3.0
    """
    if by is None:
        raise OptionError('Say what to group by, as in by="site".')
    options: dict[str, Any] = {"degree": degree, "intercept": intercept, "weights": weights}
    rows = bind(x, data if y is None else y, **options, groups=by)
    rows.source.expect_one_pass()
    return Groups(rows)


class Groups(Mapping[Any, Fit], Shown):
    """A `Fit` for each group, in the groups' order. It never changes.

    A group with fewer usable rows than the model has coefficients is in `failed` instead.
    """

    def __init__(self, data: Dataset) -> None:
        self._design, self._stack = data.design, data.fold(_accumulate, Stack.merge, placed=False)
        self._notes, self._by = data.source.notes, data.reading.group_name
        self._columns = group_columns(data)
        self._fits: dict[Any, Fit] = {}
        stack = self._stack
        if not stack.keys:
            raise DataError(f"There are no rows with a value of {self._by} to group by.")
        order = {key: at for at, key in enumerate(stack.keys)}
        order = {key: order[key] for key in sorted_levels(stack.keys)}
        failed = self._too_small(order)
        self._places = (
            {key: at for key, at in order.items() if key not in failed} if failed else order
        )
        self._failed = MappingProxyType(failed)

    @property
    def design(self) -> Design:
        return self._design

    @property
    def by(self) -> str:
        """What the groups are of."""
        return self._by

    @property
    def by_columns(self) -> tuple[str, ...]:
        """The columns that say each row's group; none if the labels came as an array."""
        return self._columns

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or assumed in reading the data."""
        return self._notes

    @property
    def failed(self) -> Mapping[Any, str]:
        """The groups that could not be fitted, and why not."""
        return self._failed

    @property
    def dropped(self) -> int:
        """The number of rows left out for a missing value or a weight of 0."""
        return self._stack.moments.rows - self._stack.moments.n

    @property
    def ungrouped(self) -> int:
        """The number of rows left out because their group is missing."""
        return self._stack.moments.ungrouped

    def table(self) -> Table:
        """A row for each fit: `n`, each coefficient, its `se(...)`, `sigma`, `r2`, `rmse`."""
        return self._table

    def __getitem__(self, key: Any) -> Fit:
        if key not in self._places and key not in self._failed and not isinstance(key, tuple):
            labels: Any = series_column([key], "label")  # a date, say, as its level is spelled
            key = (*labels.levels, key)[0]
        if key not in self._fits:
            if key in self._failed:
                raise KeyError(f"Group {key!r} has no fit: {self._failed[key]}")
            self._fits[key] = from_moments(self._design, self._stack.of(self._places[key]))
        return self._fits[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def _too_small(self, order: dict[Any, int]) -> dict[Any, str]:
        design, stack, failed = self._design, self._stack, {}
        least = len(Coding.of(design, stack.moments).terms) if not design.categories else np.inf
        for at in np.flatnonzero(stack.moments.counts < least).tolist():
            key, moments = stack.keys[at], stack.of(at)
            try:
                check_usable(design, moments)
                needed = len(Coding.of(design, moments).terms)
            except (DataError, FormulaError) as error:
                failed[key] = str(error)
                continue
            if moments.n < needed:
                failed[key] = later(
                    "Too few usable rows: {n:,} for {needed:,} coefficients.",
                    n=moments.n,
                    needed=needed,
                )
        return {key: failed[key] for key in order if key in failed} if failed else {}

    @cached_property
    def _table(self) -> Table:
        terms, (coef, std_err), figures = (
            self._each() if self._design.categories else self._at_once()
        )
        columns: dict[str, Any] = {self._by: np.fromiter(self._places, object, len(self))}
        listed = [
            ("n", self._stack.moments.counts[list(self._places.values())].astype(int)),
            *zip(terms, coef.T, strict=True),
            *zip((f"se({term})" for term in terms), std_err.T, strict=True),
            *zip(("sigma", "r2", "rmse"), figures, strict=True),
        ]
        for name, values in listed:
            while name in columns:  # a predictor may itself be called n
                name += "_"
            columns[name] = values
        return Table(columns)

    def _each(self) -> tuple[Sequence[str], Floats, Floats]:
        """Fit by fit, since each has its own levels, and perhaps its own baseline."""
        fits = list(self.values())
        terms = {
            term: at for at, term in enumerate(dict.fromkeys(t for fit in fits for t in fit.terms))
        }
        estimates = np.full((2, len(fits), len(terms)), np.nan)
        for row, fit in enumerate(fits):
            estimates[:, row, [terms[term] for term in fit.terms]] = fit.coef, fit.std_err
        return (
            list(terms),
            estimates,
            np.array([[f.sigma, f.r2, f.rmse] for f in fits]).reshape(-1, 3).T,
        )

    def _at_once(self) -> tuple[Sequence[str], Floats, Floats]:
        moments, rows = self._stack.moments, list(self._places.values())
        coding = Coding.of(self._design, moments)
        figures, first = (
            self._stack.solve(coding.basis)[:, rows],
            int(self._design.formula.intercept),
        )
        units = Solution(coding.basis, moments.form[:, 0], figures, figures, figures)
        loss, explained = figures[PIVOT, :, -1], (figures[EFFECT, :, first:-1] ** 2).sum(1)
        spare = moments.counts[rows] - np.count_nonzero(figures[PIVOT, :, :-1], 1)
        with np.errstate(all="ignore"):
            noise = np.sqrt(loss / np.where(spare, spare, np.nan))
            rmse = np.sqrt(loss / moments.sums[0, rows, 0, 0]) / units.form[SCALE, -1]
            scores = np.array([noise * units.unit, explained / (explained + loss), rmse])
        estimates = units.unscaled(np.array([figures[COEF], figures[SPREAD] * noise[:, None]]))
        return coding.terms, estimates, scores


def _accumulate(batch: Batch) -> Stack:
    """Slices bound the memory that putting rows in order of their groups takes."""
    step = max(4096, (1 << 23) // batch.design.layout.variables)
    stack = _sorted_sums(batch.take(slice(0, step)))
    for start in range(step, batch.rows, step):
        stack = stack.merge(_sorted_sums(batch.take(slice(start, start + step))))
    return stack


def _sorted_sums(batch: Batch) -> Stack:
    assert batch.groups is not None
    codes, keys, _ = only_used(batch.groups)
    edges = np.bincount(codes + 1, minlength=len(keys) + 1).cumsum()
    # NumPy sorts 16-bit integers by counting, so longer ones go 16 bits at a time.
    order = (codes + 1).astype(np.uint16).argsort(kind="stable")
    if len(keys) >= 1 << 16:
        order = order[((codes[order] + 1) >> 16).astype(np.uint16).argsort(kind="stable")]
    rows = batch._replace(groups=None).take(order[edges[0] :])
    coded = rows.coded() if rows.labels else (NO_CODES, ())
    layout, weighted = batch.design.layout, batch.weights is not None
    stack = accumulate_each(layout, rows.arrays, weighted, *coded, keys, edges - edges[0])
    if stack.moments.census[INVALID].any():
        batch.refuse_invalid()
    return stack._replace(moments=stack.moments._replace(ungrouped=int(edges[0])))
