"""A few of a Dataset's rows, to draw: the same ones whatever the chunks, in bounded memory.

Each row gets a ticket from its place in the source and a seed, and the lowest tickets win. So
samples of two sets of rows merge into the sample of both.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design.batch import Batch
from squarely.design.dataset import Dataset
from squarely.design.splits import scramble
from squarely.sources.base import Level

Columns = Mapping[str, NDArray[Any]]
Measure = Callable[[Batch], Columns]
Places = NDArray[np.intp]
Thin = Callable[[Columns, Places, int], "Sample"]

SIZE = 2000  # more points than these only hide one another


class Sample(NamedTuple):
    """Some of `total` rows, in the source's order. `notable` marks those kept for their rank."""

    columns: Columns
    places: Places
    notable: NDArray[np.bool_]
    total: int

    @property
    def is_whole(self) -> bool:
        return len(self.places) == self.total


def sample(
    data: Dataset,
    measure: Measure,
    *,
    rank: str | None = None,
    size: int = SIZE,
    seed: int = 0,
) -> Sample:
    """What `measure` says of `size` rows taken at random, and of the few highest in `rank`.

    `measure` is picklable, and gives arrays with a value for each row of a batch. A row that has
    NaN in any of them does not count.
    """
    thin = partial(_thinned, rank, size, seed)
    found: Sample = data.scan(partial(_of_batch, measure, thin), partial(_merged, thin))
    return found


def sample_each(
    data: Dataset, measures: Mapping[Level, Measure], *, rank: str | None = None, seed: int = 0
) -> dict[Level, Sample]:
    """A smaller sample of each of these groups, with its own measure, from one pass."""
    thin = partial(_thinned, rank, max(SIZE // len(measures), 300), seed)
    return data.scan(partial(_of_groups, measures, thin), partial(_merged_groups, thin))


def _of_groups(measures: Mapping[Level, Measure], thin: Thin, batch: Batch) -> dict[Level, Sample]:
    assert batch.groups is not None
    codes, levels, _ = batch.groups
    return {
        level: _of_batch(measures[level], thin, batch.take(rows))
        for at, level in enumerate(levels)
        if level in measures and len(rows := np.flatnonzero(codes == at))
    }


def _merged_groups(
    thin: Thin, a: dict[Level, Sample], b: dict[Level, Sample]
) -> dict[Level, Sample]:
    return a | b | {level: _merged(thin, a[level], b[level]) for level in a.keys() & b.keys()}


def _of_batch(measure: Measure, thin: Thin, batch: Batch) -> Sample:
    batch = batch.grouped()
    columns, places = measure(batch), batch.places
    if isinstance(places, range):
        places = np.arange(places.start, places.stop)
    gaps = np.zeros(batch.rows, bool)
    for values in columns.values():
        if values.dtype.kind == "f":
            gaps |= np.isnan(values)
    if gaps.any():
        columns, places = {name: each[~gaps] for name, each in columns.items()}, places[~gaps]
    return thin(columns, places, len(places))


def _merged(thin: Thin, a: Sample, b: Sample) -> Sample:
    columns = {name: np.concatenate([each, b.columns[name]]) for name, each in a.columns.items()}
    return thin(columns, np.concatenate([a.places, b.places]), a.total + b.total)


def _thinned(
    rank: str | None, size: int, seed: int, columns: Columns, places: Places, total: int
) -> Sample:
    notable = _lowest(-columns[rank], size // 100) if rank else places[:0]
    kept = np.union1d(_lowest(scramble(places, seed, 7), size), notable)
    columns = {name: each[kept] for name, each in columns.items()}
    return Sample(columns, places[kept], np.isin(kept, notable) & (len(kept) < total), total)


def _lowest(keys: NDArray[Any], count: int) -> Places:
    """Where the lowest keys are. Of equal ones the earlier win, whatever the chunks."""
    if len(keys) <= count:
        return np.arange(len(keys))
    near = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return near[keys[near].argsort(kind="stable")[:count]]
