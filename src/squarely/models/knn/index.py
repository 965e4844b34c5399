"""Rows, arranged so that the nearest to any point are quickly found."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from squarely.kernels import nearest, threads
from squarely.kernels.distances import FUSED, thawed
from squarely.kernels.lanes import WIDTH, Floats, Indices


class Index(NamedTuple):
    """The arguments of `nearest.search`. It holds its own copy of the rows."""

    blocks: Floats
    rows: Indices
    boxes: Floats
    earliest: Indices
    scale: Floats

    @staticmethod
    def of(x: Floats, scale: Floats) -> "Index":
        """Differences in each column count `scale` times."""
        (n, features), count = x.shape, -(-len(x) // WIDTH)
        # A tree spares a search little until it can halve each feature's range about once.
        leaves = 1 << (count - 1).bit_length() if count >= max(16, 2 ** (features - 2)) else 0
        rows, earliest = np.arange(n), np.full(2 * leaves, nearest.NO_ROW)
        boxes = np.empty((2 * leaves, 2 * features))
        if leaves:
            boxes[:, :features], boxes[:, features:] = np.inf, -np.inf
            seconds = n * (3e-5 + 5e-6 * features)
            _divide(x := thawed(x), scale, rows, leaves * WIDTH, seconds)
            nearest.bound(seconds, x := x.take(rows, axis=0), rows, boxes, earliest)
        blocks = _aligned(count * features * WIDTH).reshape(count, features, WIDTH)
        by_row, whole = blocks.transpose(0, 2, 1), n // WIDTH
        by_row[:whole] = x[: whole * WIDTH].reshape(whole, WIDTH, features)
        by_row[whole:] = x[-1]
        by_row[whole:, : n % WIDTH] = x[whole * WIDTH :]
        return Index(blocks.reshape(-1, WIDTH), rows, boxes, earliest, scale)

    @property
    def x(self) -> Floats:
        """The rows as they were given."""
        features = len(self.scale)
        x = np.empty((len(self.rows), features))
        stored = self.blocks.reshape(-1, features, WIDTH).transpose(0, 2, 1)
        x[self.rows] = stored.reshape(-1, features)[: len(x)]
        return x

    def nearest(self, queries: Floats, k: int) -> tuple[Floats, Indices]:
        """The squared distances of each query's `k` nearest rows, and which they are."""
        far, who = np.full((len(queries), k), np.inf), np.full((len(queries), k), nearest.NO_ROW)
        features = len(self.scale)
        blocks = len(self.blocks) // features
        looked_at = len(queries) * (min(blocks, 16 << features // 2) if len(self.boxes) else blocks)
        effort = looked_at * (features + 8) // 2 + 200 * far.size  # nanoseconds, compiled
        search = partial(self._search, thawed(queries), far, who, effort * 6e-6)
        list(threads.ordered(search, threads.spans(len(queries), effort * 1e-9, 64)))
        return far, who

    def _search(
        self, queries: Floats, far: Floats, who: Indices, seconds: float, span: tuple[int, int]
    ) -> None:
        part = slice(*span)
        fused = not len(self.boxes) and self.blocks.size >= FUSED
        own: Any = *map(thawed, self), fused, queries[part], far[part], who[part]
        nearest.search(np.inf if fused else seconds, *own)


def _divide(x: Floats, scale: Floats, rows: Indices, size: int, seconds: float) -> None:
    """Put `rows` in the order of the leaves: the top of the tree first, and the rest on threads."""
    step = size // 8 if size > 1 << 13 else size
    nearest.divide(seconds, x, scale, rows, size, step)
    parts = [rows[at : at + step] for at in range(0, len(rows), step)]
    list(threads.ordered(lambda part: nearest.divide(0.0, x, scale, part, step, WIDTH), parts))


def _aligned(size: int) -> Floats:
    """Room that starts a cache line, or else every load of lanes would straddle two."""
    if size < 4096:
        return np.empty(size)
    memory = np.empty(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size]
