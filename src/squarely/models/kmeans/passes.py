"""The rows that k-means goes over again and again: held if few, and otherwise read anew."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from squarely.design import Batch, Dataset
from squarely.design.batch import as_floats
from squarely.design.splits import scramble
from squarely.kernels.centres import WEIGHT
from squarely.kernels.lanes import Floats, Indices
from squarely.models.holding import free_memory, is_local
from squarely.models.kmeans.lloyd import Points, Run, Tally
from squarely.models.scales import Spread
from squarely.models.schema import Schema
from squarely.sources.arrays import Matrix

T = TypeVar("T")

HELD_BYTES = 256 << 20  # of rows that are not already an array, past which they are streamed


class Block(NamedTuple):
    x: Floats
    weights: Floats | None
    places: range | Indices


class Passes:
    def __init__(self, data: Dataset, schema: Schema, surveyed: Schema) -> None:
        """`schema` is the model's, and `surveyed` that of these rows."""
        n, whole = surveyed.n, surveyed is schema and schema.n == schema.rows
        self._data, self._schema, self._n = data, schema, n
        self._read = partial(_whole_block if whole and schema.features.is_plain else _block, schema)
        self._held: list[Block] | None = None
        size = 8 * n * len(schema.features.names)
        small = size <= HELD_BYTES or isinstance(data.source, Matrix)
        if small and (size < 1 << 24 or size < free_memory() / 4) and is_local(data):
            self._held = list(map(self._read, data.batches()))

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], placed: bool) -> T:
        if self._held is not None:
            return reduce(merge, map(function, self._held))
        each = partial(_in_blocks, self._schema, self._read, function, merge)
        return self._data.fold(each, merge, placed)

    def scale(self) -> Floats:
        """What standardises the features."""
        return self.fold(_spread, Spread.merge, False).scale(self._schema.features)

    def tallier(self, scale: Floats) -> Callable[[Floats], Tally]:
        """A function that makes one pass, from centres to their tally."""
        if self._held is None:
            return lambda centres: self.fold(partial(_tally, scale, centres), Tally.merge, False)
        parts = [Points(x, weights, scale).follower() for x, weights, _ in self._held]
        return lambda centres: reduce(Tally.merge, (part(centres) for part in parts))

    def sample(self, size: int, scale: Floats, seed: int, rough: Run | None = None) -> Points:
        """About so many rows, weighted to stand for all. Those far from `rough` are likelier.

        So a small, distant cluster is not missed (Bachem, Lucic and Krause, 2018).
        """
        draw: Any = (
            _whole if self._n <= size else partial(_drawn, size, self._n, scale, seed, rough)
        )
        xs, weights, _ = zip(*self.fold(draw, list.__add__, self._n > size), strict=True)
        return Points(
            np.concatenate(xs), None if weights[0] is None else np.concatenate(weights), scale
        )


def _block(schema: Schema, batch: Batch) -> Block:
    x, _, weights, kept, _ = schema.read(batch)
    places = batch.places if kept is None else _numbered(batch.places)[kept]
    return Block(np.ascontiguousarray(x), weights, places)


def _whole_block(schema: Schema, batch: Batch) -> Block:
    """For rows that are known to have no gaps, which spares a pass to look for them."""
    weights = None if batch.weights is None else as_floats(batch.weights)
    return Block(np.ascontiguousarray(schema.features.matrix(batch)), weights, batch.places)


def _numbered(places: range | Indices) -> Indices:
    return np.arange(places.start, places.stop) if isinstance(places, range) else places


def _in_blocks(
    schema: Schema,
    read: Callable[[Batch], Block],
    function: Callable[[Block], T],
    merge: Callable[[T, T], T],
    batch: Batch,
) -> T:
    return reduce(merge, (function(read(part)) for part in schema.features.slices(batch)))


def _spread(block: Block) -> Spread:
    return Spread.of(block.x, block.weights)


def _tally(scale: Floats, centres: Floats, block: Block) -> Tally:
    return Points(block.x, block.weights, scale).tally(centres)


def _whole(block: Block) -> list[Block]:
    return [block]


def _drawn(
    size: int, n: int, scale: Floats, seed: int, rough: Run | None, block: Block
) -> list[Block]:
    """A row's fate depends on its place in the source, and so not on the chunks."""
    x, weights = block.x, np.ones(len(block.x)) if block.weights is None else block.weights
    share = np.full(len(x), 1 / n)
    if rough and rough.tally.inertia:
        costs = Points(x, block.weights, scale).costs(rough.centres)
        share = (weights / rough.tally.sums[:, WEIGHT].sum() + costs / rough.tally.inertia) / 2
    chance, places = np.minimum(size * share, 1.0), _numbered(block.places)
    kept = np.flatnonzero(scramble(places, seed, 1 + bool(rough)) < chance * 2.0**31)
    return [Block(x[kept], weights[kept] / chance[kept], places[kept])]
