"""A tree as rules: for each leaf, what its rows have in common."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from squarely.kernels.growing import ANY_NUMBER
from squarely.models.tree.result import Tree


class Condition(NamedTuple):
    """What a path through the tree allows of one feature."""

    above: float = -math.inf
    up_to: float = math.inf
    levels: frozenset[int] | None = None  # of a category
    missing: bool = True

    @property
    def has_values(self) -> bool:
        """Whether it allows anything but a gap."""
        return self.above < self.up_to if self.levels is None else bool(self.levels)

    def both(self, other: "Condition") -> "Condition":
        levels = other.levels and other.levels & (
            other.levels if self.levels is None else self.levels
        )
        bounds = max(self.above, other.above), min(self.up_to, other.up_to)
        return Condition(*bounds, levels, self.missing and other.missing)


def branches(model: Tree, node: int) -> tuple[int, Condition, Condition]:
    """The feature that a node asks about, and what goes left and right."""
    nodes = model.nodes
    _, feature, gaps_left, first, last = nodes.links[node].tolist()
    if first < 0:
        cut = _rounded(float(nodes.thresholds[node]), float(nodes.rooms[node]))
        left, right = Condition(up_to=cut), Condition(above=cut)
    else:
        listed = frozenset(nodes.members[first:last].tolist())
        every = frozenset(range(len(model.schema.features.categories[feature])))
        left, right = Condition(levels=listed), Condition(levels=every - listed)
    return feature, left._replace(missing=bool(gaps_left)), right._replace(missing=not gaps_left)


def rules(model: Tree, most: int | None = None) -> Iterator[tuple[int, dict[int, Condition]]]:
    """Leaves from left to right, with a condition for each feature on the way to them.

    With `most`, only so many of the heaviest.
    """
    child = model.nodes.child
    leaves = np.flatnonzero(child == 0)
    wanted = _with_ancestors(
        model, leaves[np.argsort(-model.nodes.weights[leaves], kind="stable")[:most]]
    )
    waiting: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while waiting:
        node, conditions = waiting.pop()
        if not child[node]:
            yield node, conditions
            continue
        feature, left, right = branches(model, node)
        for below, side in ((int(child[node]) + 1, right), (int(child[node]), left)):
            if below in wanted:
                merged = conditions.get(feature, Condition()).both(side)
                waiting.append((below, conditions | {feature: merged}))


def _with_ancestors(model: Tree, leaves: Iterable[int]) -> set[int]:
    child = model.nodes.child
    parent, splits, found = np.zeros(len(child), int), np.flatnonzero(child), {0}
    parent[child[splits]] = parent[child[splits] + 1] = splits
    for node in map(int, leaves):
        while node not in found:
            found.add(node)
            node = int(parent[node])
    return found


def _rounded(threshold: float, room: float) -> float:
    """With as few digits as keep it well clear of the training rows on both sides."""
    if threshold == ANY_NUMBER:
        return math.inf
    whole = len(f"{abs(threshold):.0f}")  # a year or a day keeps all its digits
    least = max(3, whole) if whole < 7 else 3
    shorter = (float(f"{threshold:.{digits}g}") for digits in range(least, 18))
    return next(each for each in shorter if abs(each - threshold) <= room / 2)
