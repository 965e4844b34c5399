"""Deal rows into folds and a test set, by their place in the source and so whatever the chunks.

Each run of rows gives one to each fold, or one to the test set, so the parts come out even though
the number of rows is not known beforehand. With clusters, the same is done to a shuffled list of
them, and a row goes where its cluster does.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design.batch import Batch, only_used
from squarely.design.coding import sorted_levels
from squarely.design.dataset import Dataset
from squarely.design.options import check_number, check_seed
from squarely.errors import DataError, LimitError
from squarely.kernels import threads
from squarely.limits import MAX_FOLDS
from squarely.moments import Moments, merge
from squarely.moments.moments import merge_each
from squarely.sources.base import Level

TEST = -1

_THREADED = 5_000_000  # products, from which the folds of a batch repay handing to threads


class Split(NamedTuple):
    folds: int = 1
    test_size: float = 0.0
    seed: int = 0
    clusters: Mapping[Level, int] | None = None  # each one's place in the shuffled list

    @staticmethod
    def of(
        data: Dataset, folds: int | None, test_size: float | None = None, seed: int = 0
    ) -> "Split":
        """Check the options. If the data has clusters, this takes a pass to list them."""
        check_number("The number of folds", folds, "a whole number from 2", 2)
        if folds and folds > MAX_FOLDS:
            raise LimitError(f"{folds:,} folds are past the limit of {MAX_FOLDS:,}. Use fewer.")
        check_number("test_size", test_size, "a share of the rows, such as 0.2", 1e-300, 1 - 1e-16)
        check_seed(seed)
        clusters = None
        if data.reading.groups:
            found = sorted_levels(list(data.fold(_clusters, or_, placed=False)))
            order = np.argsort(scramble(np.arange(len(found)), seed, 0)).tolist()
            clusters = dict(zip(found, order, strict=True))
            if len(found) < (folds or 2):
                raise DataError(
                    f"{len(found)} clusters cannot fill {folds or 2} folds, and a cluster stays "
                    "in one. Use fewer folds."
                )
        return Split(int(folds or 1), float(test_size or 0), int(seed), clusters)

    def parts(self, batch: Batch) -> NDArray[np.intp]:
        """Each row's fold from 0, or TEST."""
        places = batch.places
        if self.clusters is not None and batch.groups is not None:
            known = [self.clusters.get(level, 0) for level in batch.groups.levels]
            return self._deal(np.array([*known, 0]))[batch.groups.codes]
        return self._deal(
            np.arange(places.start, places.stop) if isinstance(places, range) else places
        )

    def training(self, data: Dataset) -> Dataset:
        """The rows outside the test set."""
        select = partial(self.select, False) if self.test_size else None
        return data._replace(reading=data.reading._replace(select=select))

    def select(self, test: bool, batch: Batch) -> Batch:
        """The batch's rows in the test set, or outside it."""
        return batch.take(np.flatnonzero((self.parts(batch) == TEST) == test))

    def by_fold(self, batch: Batch) -> Iterator[Batch]:
        """The batch's rows in each fold."""
        return map(batch.take, self._rows(batch))

    def moments(self, data: Dataset, precise: bool = False) -> list[Moments]:
        """Each fold's Moments, from one pass."""
        return data.scan(partial(self.moments_of, precise=precise), merge_each)

    def moments_of(self, batch: Batch, precise: bool = False) -> list[Moments]:
        """Each fold's Moments, for one batch."""
        is_long = batch.rows * batch.design.layout.variables**2 > _THREADED
        each: Any = threads.ordered if is_long else map
        return list(each(lambda rows: batch.take(rows).moments(precise), self._rows(batch)))

    def _rows(self, batch: Batch) -> list[NDArray[np.intp]]:
        places, count = batch.places, self.folds
        if (
            self.clusters is not None
            or self.test_size
            or not (isinstance(places, range) and places)
        ):
            parts = self.parts(batch).astype(np.int16)  # which NumPy sorts by counting
            ends = np.bincount(parts + 1, minlength=count + 1).cumsum()
            return np.split(parts.argsort(kind="stable"), ends)[1:-1]
        # `_deal` backwards, with no sort: the row that each run gives to each fold.
        runs = np.arange(places.start // count, -(-places.stop // count))
        rows = np.arange(count)[:, None] - self._turns(runs)
        rows += (rows < 0) * count + (runs * count - places.start)
        return [own[int(own[0] < 0) : len(own) - int(own[-1] >= batch.rows)] for own in rows]

    def _turns(self, runs: NDArray[np.intp]) -> NDArray[np.intp]:
        """The fold of the first row of each run."""
        return scramble(runs, self.seed, 2) % self.folds

    def _deal(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        held: NDArray[np.bool_] | bool = False
        if self.test_size:
            # Whole numbers keep the runs exact: `share` rows in every 10⁶ are held out.
            share, million = min(max(round(self.test_size * 1e6), 1), 999_999), 1_000_000
            run = places * share // million
            first, after = (-(-each * million // share) for each in (run, run + 1))
            picked = first + scramble(run, self.seed, 1) % (after - first)
            held, places = places == picked, places - run - (places > picked)
        return np.where(held, TEST, (places + self._turns(places // self.folds)) % self.folds)


def all_but_each(folds: Sequence[Moments]) -> list[Moments]:
    """For each fold, the Moments of all the others. Subtracting would lose digits; this merges."""
    before = list(accumulate(folds[:-1], merge))
    after = list(accumulate(folds[:0:-1], merge))[::-1]
    return [after[0], *map(merge, before, after[1:]), before[-1]]


def scramble(values: NDArray[np.intp], seed: int, stream: int) -> NDArray[np.intp]:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014), down to 31 bits."""
    x = values.astype(np.uint64) + np.uint64((3 * seed + stream + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    return (x >> np.uint64(33)).view(np.intp)


def _clusters(batch: Batch) -> set[Level]:
    assert batch.groups is not None
    return set(only_used(batch.groups).levels)
