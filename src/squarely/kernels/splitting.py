"""The best split of a node's rows on one feature.

Each row adds an amount to a class: its weight; or for regression, where there is one class, its
weight times its gap from the node's mean. Gini impurity and squared error then fall by the same
formula. A split's merit is that fall, plus a constant of the node.
"""

import math
from typing import NamedTuple

import numpy as np

from squarely.kernels.jit import helper
from squarely.kernels.lanes import Floats, Indices

# An entry is a row, in its low 32 bits, under its rank in a feature or the code of its level.
ROW, GAP = (1 << 32) - 1, (1 << 31) - 1  # the mask of the row; the rank of a missing value
TOTAL, LEFT, LEFT_TERM, RIGHT_TERM = range(4)
ALL_SUBSETS = 10  # levels, up to which every subset is tried for three classes or more


class Rows(NamedTuple):
    x: Floats
    widths: Floats  # the range of each feature
    weight: Floats
    amount: Floats
    kind: Indices  # each row's class, numbered among those in its node
    sums: Floats  # TOTAL, LEFT, LEFT_TERM and RIGHT_TERM of each class
    logs: Floats  # c log c of whole numbers if the impurity is entropy, or else empty
    min_leaf: int
    min_weight: float
    even: bool  # whether every weight is 1


class Node(NamedTuple):
    start: int
    stop: int
    classes: int
    weight: float
    slack: float  # merits as close as this differ only by rounding


class Levels(NamedTuple):
    """Room to tally the levels of a category that a node has."""

    sums: Floats  # each level's amount in each class, then its weight and its rows
    code: Indices
    order: Indices
    keys: Floats
    side: Indices  # 1 for those on the left, in the best split


@helper
def term(rows: Rows, amount: float) -> float:
    if not len(rows.logs):
        return amount * amount
    if 0 <= amount < len(rows.logs) and amount == int(amount):
        return float(rows.logs[int(amount)])
    return amount * math.log(amount) if amount > 0 else 0.0


@helper
def merit(rows: Rows, terms: float, weight: float) -> float:
    """Of one side: minus its weight times its impurity, but for a part that no split changes."""
    return terms - term(rows, weight) if len(rows.logs) else terms / weight


@helper
def beats(node: Node, found: float, margin: float, best: float, best_margin: float) -> bool:
    """Of splits that are equally good, the one with the most room around it generalises best."""
    return found > best + node.slack or (found >= best - node.slack and margin > best_margin)


@helper
def _weighs_enough(rows: Rows, node: Node, left: float) -> bool:
    lighter = min(left, node.weight - left)
    return lighter > 0 and lighter >= rows.min_weight


@helper
def cut(
    rows: Rows, node: Node, entries: Indices, f: int, gaps: int, best: float, best_margin: float
) -> tuple[float, float, int]:
    """A better threshold, with the last `gaps` entries on its left: merit, margin and place.

    The place is that of the last entry under the threshold, or -1 if none is better.
    """
    sums, place = rows.sums, -1
    start, stop = node.start - gaps, node.stop - rows.min_leaf - gaps
    left, right, weight = 0.0, 0.0, 0.0
    for c in range(node.classes):
        sums[LEFT, c] = 0.0
    lowest, highest = entries[f, node.start] >> 32, entries[f, node.stop - 1] >> 32
    while stop > node.start and entries[f, stop - 1] >> 32 == highest:  # no cut is among these
        stop -= 1
    if rows.even and not gaps and entries[f, (start + node.stop) // 2] >> 32 == lowest:
        # As in a column of mostly zeros: it is quicker to take the other rows from the total.
        for c in range(node.classes):
            sums[LEFT, c] = sums[TOTAL, c]
        start = node.stop
        while start == node.stop or entries[f, start] >> 32 != lowest:
            start -= 1
            sums[LEFT, rows.kind[entries[f, start] & ROW]] -= rows.amount[entries[f, start] & ROW]
        weight = float(start - node.start)
    for c in range(node.classes):
        sums[LEFT_TERM, c] = term(rows, sums[LEFT, c])
        sums[RIGHT_TERM, c] = term(rows, sums[TOTAL, c] - sums[LEFT, c])
        left, right = left + sums[LEFT_TERM, c], right + sums[RIGHT_TERM, c]
    count = start - (node.start - gaps)
    for i in range(start, stop):
        entry = entries[f, i if i >= node.start else i + node.stop - node.start]
        row = entry & ROW
        c = rows.kind[row]
        sums[LEFT, c] = moved = sums[LEFT, c] + rows.amount[row]
        on_left, on_right = term(rows, moved), term(rows, sums[TOTAL, c] - moved)
        left = (left - sums[LEFT_TERM, c]) + on_left
        right = (right - sums[RIGHT_TERM, c]) + on_right
        sums[LEFT_TERM, c], sums[RIGHT_TERM, c] = on_left, on_right
        weight, count = weight + rows.weight[row], count + 1
        if i < node.start or count < rows.min_leaf or entry >> 32 == entries[f, i + 1] >> 32:
            continue
        found = merit(rows, left, weight) + merit(rows, right, node.weight - weight)
        if found >= best - node.slack and _weighs_enough(rows, node, weight):
            margin = (rows.x[entries[f, i + 1] & ROW, f] - rows.x[row, f]) / rows.widths[f]
            margin = margin if margin > 0 else 0.0  # next to a missing value there is none
            if beats(node, found, margin, best, best_margin):
                best, best_margin, place = found, margin, i
    return best, best_margin, place


@helper
def _move(rows: Rows, node: Node, levels: Levels, level: int, sign: float) -> float:
    """Move a level to the left, or back, and return the merit of the split that this makes."""
    sums, left, right = rows.sums, 0.0, 0.0
    for c in range(node.classes + 2):
        sums[LEFT, c] += sign * levels.sums[level, c]
    for c in range(node.classes):
        left += term(rows, sums[LEFT, c])
        right += term(rows, sums[TOTAL, c] - sums[LEFT, c])
    weight, count = sums[LEFT, node.classes], sums[LEFT, node.classes + 1]
    fewer = min(count, node.stop - node.start - count)
    if fewer < rows.min_leaf or not _weighs_enough(rows, node, weight):
        return -np.inf
    return merit(rows, left, weight) + merit(rows, right, node.weight - weight)


@helper
def _sort(levels: Levels, count: int, c: int, classes: int) -> None:
    """Order the levels by their mean amount in a class. (Shell's sort, which needs no room.)"""
    keys, order, step = levels.keys, levels.order, count
    for level in range(count):
        keys[level], order[level] = levels.sums[level, c] / levels.sums[level, classes], level
    while step > 1:
        step = (step + 1) // 3 | 1
        for i in range(step, count):
            level, at = order[i], i
            while at >= step and keys[order[at - step]] > keys[level]:
                order[at], at = order[at - step], at - step
            order[at] = level


@helper
def group(rows: Rows, node: Node, entries: Indices, f: int, levels: Levels) -> tuple[float, int]:
    """The merit of the best way to part a category's levels, and how many of them the node has.

    With one or two classes, the best is a cut in the order of their means (Breiman and others,
    1984). With more, and too many levels to try every subset, each class's order is tried.
    """
    count, classes, best = 0, node.classes, -np.inf
    for i in range(node.start, node.stop):
        row, code = entries[f, i] & ROW, entries[f, i] >> 32
        if not count or code != levels.code[count - 1]:
            levels.code[count], count = code, count + 1
            for c in range(classes + 2):
                levels.sums[count - 1, c] = 0.0
        levels.sums[count - 1, rows.kind[row]] += rows.amount[row]
        levels.sums[count - 1, classes] += rows.weight[row]
        levels.sums[count - 1, classes + 1] += 1.0
    every = count <= ALL_SUBSETS and (classes > 2 or rows.min_leaf > 1 or rows.min_weight > 0)
    for turn in range(classes if classes > 2 and not every else 1):
        for c in range(classes + 2):
            rows.sums[LEFT, c] = 0.0
        _sort(levels, count, turn, classes)
        chosen = 0
        for step in range(1, 1 << (count - 1) if every else count):
            at, sign = step - 1, 1.0
            if every:  # in the order of Gray's code, where one level moves at each step
                at = 0
                while not step >> at & 1:
                    at += 1
                sign = -1.0 if step >> (at + 1) & 1 else 1.0
            found = _move(rows, node, levels, levels.order[at], sign)
            if found > best + node.slack:
                best, chosen = found, step
        for at in range(count if chosen else 0):
            inside = (chosen ^ chosen >> 1) >> at & 1 if every else int(at < chosen)
            levels.side[levels.order[at]] = inside
    return best, count
