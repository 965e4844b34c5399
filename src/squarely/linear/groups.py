"""One least-squares fit for each group of rows, from a single pass."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import numpy as np

from squarely.design import Batch, Coding, Dataset, Design, bind
from squarely.design.batch import only_used
from squarely.design.coding import sorted_levels
from squarely.design.pooling import part_of
from squarely.errors import DataError, OptionError
from squarely.kernels import threads
from squarely.kernels.tiles import INVALID
from squarely.linear.cohorts import cohorts
from squarely.linear.least_squares import from_moments, group_columns
from squarely.linear.result import Fit
from squarely.moments.accumulate import NO_CODES
from squarely.moments.stacks import Stack, accumulate_each
from squarely.showing import Shown
from squarely.sources import series_column
from squarely.sources.arrays import take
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

    >>> import squarely as sq
    >>> fits = sq.fit_groups([1, 2, 3, 1, 2, 3], [2, 4, 7, 3, 6, 8], by=list("aaabbb"))
    >>> list(fits), fits["a"].slope
    (['a', 'b'], 2.5)
    """

    def __init__(self, data: Dataset) -> None:
        self._design, self._stack = data.design, data.fold(_accumulate, Stack.merge, placed=False)
        self._notes, self._by = data.source.notes, data.reading.group_name
        self._columns, self._holds = group_columns(data), data.source.holds
        self._fits: dict[Any, Fit] = {}
        stack = self._stack
        if not stack.keys:
            raise DataError(f"There are no rows with a value of {self._by} to group by.")
        self._cohorts, failed = cohorts(self._design, stack)
        reasons = {stack.keys[at]: reason for at, reason in failed.items()}
        places = {key: at for at, key in enumerate(stack.keys) if at not in failed}
        self._places = {key: places[key] for key in sorted_levels(list(places))}
        self._failed = MappingProxyType({key: reasons[key] for key in sorted_levels(list(reasons))})

    @property
    def design(self) -> Design:
        """What each fit reads from data."""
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
        """A row for each fit: `n`, each coefficient, its `se(...)`, `sigma`, `r2`, `rmse`.

        >>> import squarely as sq
        >>> fits = sq.fit_groups([1, 2, 3, 1, 2, 3], [2, 4, 7, 3, 6, 8], by=list("aaabbb"))
        >>> fits.table()["x"].tolist()
        [2.5, 2.5]
        """
        return self._table

    def __getitem__(self, key: Any) -> Fit:
        if (key := self._spelled(key)) not in self._fits:
            if key in self._failed:
                raise KeyError(f"Group {key!r} has no fit: {self._failed[key]}")
            fit = from_moments(self._design, self._stack.of(self._places[key]))
            holds = tuple(part_of(each, (self._by, key)) for each in self._holds)
            self._fits[key] = replace(fit, holds=holds) if holds else fit
        return self._fits[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, key: object) -> bool:
        return self._spelled(key) in self._places

    def _spelled(self, key: Any) -> Any:
        """A key as its level is spelled: a date, say, as text."""
        if isinstance(key, tuple):
            return key if key in self._places else tuple(map(self._spelled, key))
        if key in self._places or key in self._failed:
            return key
        with suppress(DataError):  # it can be no level
            labels: Any = series_column([key], "label")
            return (*labels.levels, key)[0]
        return key

    @cached_property
    def _table(self) -> Table:
        places = np.fromiter(self._places.values(), int, len(self))
        rows = np.zeros(len(self._stack.keys), int)
        rows[places] = np.arange(len(self))
        cohorts = sorted(self._cohorts, key=lambda cohort: rows[cohort.places].min())
        terms = list(dict.fromkeys(term for cohort in cohorts for term in cohort.coding.terms))
        if not terms and not self._design.categories:
            terms = list(Coding.of(self._design, self._stack.moments).terms)
        names = [*terms, *(f"se({term})" for term in terms), "sigma", "r2", "rmse"]
        column_of = {term: at for at, term in enumerate(terms)}
        figures = np.full((len(names), len(self)), np.nan)
        for cohort in cohorts:
            own = np.array([column_of[term] for term in cohort.coding.terms])
            picks = np.r_[own, own + len(terms), -3:0]
            figures[picks[:, None], rows[cohort.places]] = cohort.solve(self._stack).T
        columns: dict[str, Any] = {self._by: np.fromiter(self._places, object, len(self))}
        counts = self._stack.moments.counts[places].astype(int)
        for name, values in zip(["n", *names], [counts, *figures], strict=True):
            while name in columns:  # a predictor may itself be called n
                name += "_"
            columns[name] = values
        return Table(columns)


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
    gather = partial(take, rows=order[edges[0] :])
    arrays = list((threads.ordered if batch.rows > 50_000 else map)(gather, batch.arrays))
    labelled = batch._replace(labels=list(map(gather, batch.labels)), places=order[edges[0] :])
    coded = labelled.coded() if batch.labels else (NO_CODES, ())
    layout, weighted = batch.design.layout, batch.weights is not None
    stack = accumulate_each(layout, arrays, weighted, *coded, keys, edges - edges[0])
    if stack.moments.census[INVALID].any():
        batch.refuse_invalid()
    return stack._replace(moments=stack.moments._replace(ungrouped=int(edges[0])))
