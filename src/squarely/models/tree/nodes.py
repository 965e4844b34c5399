"""A tree as arrays: growing it, cutting it back, and finding a row's leaf."""

import heapq
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from squarely.design.options import check_number
from squarely.errors import LimitError
from squarely.kernels import growing, threads
from squarely.kernels.distances import thawed
from squarely.kernels.growing import (
    CHILD,
    FEATURE,
    IMPURITY,
    ROOM,
    START,
    STOP,
    THRESHOLD,
    VALUE,
    WEIGHT,
)
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.splitting import Rows
from squarely.models.holding import free_memory

_NO_LOGS = np.empty(0)


class Limits(NamedTuple):
    max_depth: int | None = None
    min_leaf: int = 1  # rows
    min_split: int = 2  # rows
    max_leaves: int | None = None
    min_share: float = 0.0  # of the total weight, in a leaf

    def checked(self) -> "Limits":
        for name, value, least in zip(self._fields, self, (0, 1, 2, 1), strict=False):
            check_number(name, value, f"a whole number from {least}", least, optional="max" in name)
        whole: list[Any] = [value and int(value) for value in self[:4]]
        check_number("min_share", self.min_share, "from 0 to 0.5", 0.0, 0.5, optional=False)
        return Limits(*whole)._replace(min_share=float(self.min_share))


class Nodes(NamedTuple):
    """Node 0 is the root, and children come after their parent. `growing` names the columns."""

    links: Indices
    thresholds: Floats
    members: Indices
    rooms: Floats
    rows: Indices
    weights: Floats
    impurity: Floats  # for regression, in units that suit the target's size
    values: Floats  # a row for each node: the mean, or each class's share

    @property
    def child(self) -> Indices:
        return self.links[:, CHILD]

    @property
    def gains(self) -> Floats:
        """How much each node's split lowers the total impurity."""
        cost, child = self.weights * self.impurity, self.child
        fall = cost - cost[child] - cost[np.minimum(child + 1, len(cost) - 1)]
        return np.where(child > 0, np.maximum(fall, 0), 0.0)

    def importances(self, features: int) -> Floats:
        """Each feature's share of the fall in impurity; zeros if there is none."""
        gains = np.bincount(self.links[:, FEATURE], self.gains, features)
        return gains / (gains.sum() or 1.0)

    def leaves(self, x: Floats) -> Indices:
        """Where each row ends."""
        out, seconds = np.zeros(len(x), np.int64), len(x) * (math.log2(len(self.links)) + 1) * 3e-6
        links, thresholds, members = map(thawed, self[:3])
        growing.descend(seconds, thawed(x), links, thresholds, members, out)
        return out

    def best(self, leaves: int) -> "Nodes":
        """Cut back to so many leaves, by making the most gainful split first."""
        gains, child = self.gains, self.child
        waiting, made = [(-gains[0], 0)] if child[0] else [], np.zeros(len(child), bool)
        for _ in range(leaves - 1):
            if not waiting:
                break
            made[node := heapq.heappop(waiting)[1]] = True
            for below in (child[node], child[node] + 1):
                if child[below]:
                    heapq.heappush(waiting, (-gains[below], below))
        kept = np.sort(np.concatenate([[0], child[made], child[made] + 1]))
        links = self.links[kept] * made[kept, None]
        links[:, CHILD] = np.searchsorted(kept, links[:, CHILD])
        thresholds = np.where(made[kept], self.thresholds[kept], 0.0)
        return Nodes(links, thresholds, self.members, *(column[kept] for column in self[3:]))


def grow(
    x: Floats,
    sizes: Indices,
    y: Any,
    classes: int,
    weights: Floats | None,
    entropy: bool,
    limits: Limits,
) -> Nodes:
    """CART. A column with a size holds the codes of that many levels, and NaN is missing.

    `y` holds the codes of `classes` classes, or numbers if that is 0. Weights are positive.
    """
    n, features = x.shape
    unit = 1.0 if classes else _unit(y)
    y = np.asarray(y / unit, float)
    # Whole weights stay whole, so that their sums are exact.
    weight_unit = 1.0 if weights is None or 1e-9 < weights.max() < 1e9 else _unit(weights)
    even, weights = weights is None, np.ones(n) if weights is None else weights / weight_unit
    seconds = n * features * math.log2(n + 1) * 6e-6
    entries, widths = _entries(x, sizes, seconds)
    logs = np.arange(n + 1.0) * np.log(np.arange(n + 1.0).clip(1)) if entropy else _NO_LOGS
    scratch = weights.copy(), np.zeros(n, np.int64), np.empty((4, classes + 3))
    least = min(limits.min_leaf, n), limits.min_share * float(weights.sum())
    rows = Rows(thawed(x), widths, weights, *scratch, logs, *least, even)
    depth = min(
        n, n if limits.max_depth is None else limits.max_depth, (limits.max_leaves or n) - 1
    )
    rules = classes, depth, min(max(limits.min_split, 2 * limits.min_leaf), n + 1)

    state, room = np.array([0, 1, 0]), min(2 * n + 1, 1024)
    links, figures = np.zeros((room, STOP + 1), np.int64), np.zeros((room, VALUE + (classes or 1)))
    links[0, STOP], most = n, max(sizes.tolist()) + 1
    members = np.empty(16 * most, np.int64)
    while True:
        growing.grow(seconds, rows, y, entries, sizes, *rules, state, links, figures, members)
        done, count, listed = state.tolist()
        if done == count:
            break
        if count + 2 > len(links):
            _check_room(3 * (links.nbytes + figures.nbytes))
            links, figures = _doubled(links), _doubled(figures)
        if listed + most > len(members):
            members = _doubled(members)
    links, figures = links[:count], figures[:count]
    nodes = Nodes(
        links[:, : growing.DEPTH].copy(),
        figures[:, THRESHOLD].copy(),
        members[:listed].copy(),
        figures[:, ROOM].copy(),
        links[:, STOP] - links[:, START],
        figures[:, WEIGHT] * weight_unit,
        figures[:, IMPURITY].copy(),
        figures[:, VALUE:] / figures[:, WEIGHT, None] if classes else figures[:, VALUE:] * unit,
    )
    return nodes.best(limits.max_leaves) if limits.max_leaves else nodes


def _entries(x: Floats, sizes: Indices, seconds: float) -> tuple[Indices, Floats]:
    """Each feature's entries, then a line of plain rows; and each feature's range."""
    n, features = x.shape
    entries, widths = np.empty((features + 1, n), np.int64), np.empty(features)
    entries[features], step = np.arange(n), max(1, (1 << 15) // n)
    parts = [slice(at, min(at + step, features)) for at in range(0, features, step)]
    list(threads.ordered(partial(_sort, x, sizes, entries, widths, seconds / 20), parts))
    return entries, widths


def _sort(
    x: Floats, sizes: Indices, entries: Indices, widths: Floats, seconds: float, part: slice
) -> None:
    columns = x[:, part].T.copy()
    if not growing.rank_whole(seconds, columns, entries[part], widths[part]):
        entries[part] = columns.argsort()
        growing.rank(seconds, columns, entries[part], sizes[part], widths[part])
    entries[part].sort()  # equal values by row, which is quicker than a stable sort at first


def _check_room(size: int) -> None:
    if size > 1 << 26 and size > free_memory():
        raise LimitError("The tree has outgrown the memory. Limit it with max_depth or min_leaf.")


def _unit(values: Floats) -> float:
    """A power of two to divide by, so that squares neither overflow nor vanish."""
    return math.ldexp(0.5, math.frexp(float(abs(values).max()))[1])


def _doubled(array: Any) -> Any:
    return np.concatenate([array, np.zeros_like(array)])
