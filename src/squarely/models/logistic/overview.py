"""The first pass over the rows: their Moments, their classes, and as many of them as fit easily."""

from typing import NamedTuple

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.splits import scramble
from squarely.models.census import Census, counted, sums_and_census
from squarely.moments import Moments, merge

_CELLS = 1 << 20  # kept in memory
_ROWS = 1 << 15


class Overview(NamedTuple):
    """`kept` has one in every `step` of the rows that count. If that is all, no pass rereads."""

    moments: Moments
    census: Census
    kept: list[Batch]
    step: int

    @staticmethod
    def over(data: Dataset) -> "Overview":
        return data.fold(Overview.of, Overview.merge, placed=False)

    @staticmethod
    def of(batch: Batch) -> "Overview":
        moments, census = sums_and_census(batch)
        batch = batch if moments.n == batch.rows else complete(batch)
        return Overview(moments, census, [batch._replace(locate=str)], 1)._thinned(1)

    def merge(self, more: "Overview") -> "Overview":
        step = max(self.step, more.step)
        kept = [*self._thinned(step).kept, *more._thinned(step).kept]
        moments, census = merge(self.moments, more.moments), self.census.merge(more.census)
        return Overview(moments, census, kept, step)._thinned(step)

    def _thinned(self, step: int) -> "Overview":
        """With at least this step, and a longer one if the rows are too many to keep."""
        most = min(
            _ROWS, _CELLS // (self.moments.layout.variables + self.moments.layout.categories)
        )
        while self.moments.n > most * step:
            step *= 2
        if step == self.step:
            return self
        kept = [_one_in(step // self.step, batch) for batch in self.kept]
        return self._replace(kept=[batch for batch in kept if batch.rows], step=step)


def complete(batch: Batch) -> Batch:
    """The rows that count."""
    kept = counted(batch)
    return batch if kept is None else batch.take(np.flatnonzero(kept))


def _one_in(step: int, batch: Batch) -> Batch:
    """A row at random from each run, for the data may repeat with the same period."""
    runs = np.arange(0, batch.rows, step)
    rows = runs + scramble(runs, step, 0) % step
    return batch.take(rows[rows < batch.rows])._replace(locate=str)
