"""Grow a decision tree level by level, and walk rows down one. Neither recurses.

Each feature is sorted once. A node is the same range in every feature's entries, and splitting it
keeps both parts in order.
"""

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.splitting import (
    GAP,
    ROW,
    TOTAL,
    Levels,
    Node,
    Rows,
    beats,
    cut,
    group,
    merit,
    term,
)

Marks = NDArray[np.bool_]

# A node's whole numbers. CHILD is its left child, which the right one follows, or 0 for a leaf.
# A split on a category sends left the members from FIRST to LAST; for a number, FIRST is -1.
CHILD, FEATURE, GAPS_LEFT, FIRST, LAST, DEPTH, START, STOP = range(8)
# Its figures. No row is within ROOM of the threshold. From VALUE on: the mean of the target, or
# the weight of each class.
THRESHOLD, ROOM, WEIGHT, IMPURITY, VALUE = range(5)
# The state of the growth.
DONE, NODES, MEMBERS = range(3)

ANY_NUMBER = float(np.finfo(float).max)  # the threshold that parts numbers from missing values

_GROUP = 128  # rows
_EFFORT = 30_000_000  # entries looked at in one call, so that Ctrl-C is heard


@Kernel
def rank_whole(columns: Floats, entries: Indices, widths: Floats) -> bool:
    """As `rank`, for rows in any order; but only if the values are small and whole, like counts."""
    for f in range(len(columns)):
        lowest, highest = np.inf, -np.inf
        for i in range(entries.shape[1]):
            value = columns[f, i]
            if value != value:
                entries[f, i] = GAP << 32 | i
            elif 0 <= value < GAP and value == int(value):
                entries[f, i] = int(value) << 32 | i
                lowest, highest = min(lowest, value), max(highest, value)
            else:
                return False
        widths[f] = highest - lowest
    return True


@Kernel
def rank(columns: Floats, entries: Indices, sizes: Indices, widths: Floats) -> None:
    """Turn each column's rows, in the order of their values, into entries; and find its range."""
    for f in range(len(columns)):
        lowest = last = columns[f, entries[f, 0]]
        place = 0
        for i in range(entries.shape[1]):
            value = columns[f, entries[f, i]]
            if value == value:
                place = int(value) if sizes[f] else place + int(value != last)
                last = value
            entries[f, i] |= (place if value == value else GAP) << 32
        widths[f] = last - lowest


@helper
def _survey(
    rows: Rows, y: Floats, own: Indices, start: int, stop: int, figures: Floats, local: Indices
) -> Node:
    """Write a node's figures, and its rows' amounts. A pure node has no classes to tell apart."""
    weight, classes, terms = 0.0, 0, 0.0
    if not len(local):  # regression
        first, gaps, squares, total = y[own[start]], 0.0, 0.0, 0.0
        for i in range(start, stop):
            weight += rows.weight[own[i]]
            gaps += rows.weight[own[i]] * (y[own[i]] - first)
        for i in range(start, stop):
            gap = (y[own[i]] - first) - gaps / weight
            rows.amount[own[i]] = amount = rows.weight[own[i]] * gap
            squares, total = squares + amount * gap, total + amount
        rows.sums[TOTAL, 0], figures[VALUE] = total, first + gaps / weight
        figures[WEIGHT], figures[IMPURITY] = weight, squares / weight
        return Node(start, stop, int(squares > 0), weight, 1e-13 * squares)
    for i in range(start, stop):
        row, c = own[i], int(y[own[i]])
        if figures[VALUE + c] == 0:
            local[c], classes = classes, classes + 1
        figures[VALUE + c] += rows.weight[row]
        rows.kind[row], rows.sums[TOTAL, local[c]] = local[c], figures[VALUE + c]
        weight += rows.weight[row]
    for c in range(classes):
        terms += term(rows, rows.sums[TOTAL, c])
    purity = merit(rows, terms, weight) / weight
    impurity = -purity / np.log(2.0) if len(rows.logs) else 1 - purity
    figures[WEIGHT], figures[IMPURITY] = weight, max(impurity, 0.0) if classes > 1 else 0.0
    return Node(start, stop, classes if classes > 1 else 0, weight, 1e-13 * weight)


@helper
def _choose(
    rows: Rows, node: Node, entries: Indices, sizes: Indices, levels: Levels
) -> tuple[int, int, int]:
    """The best feature, or -1; and for a number, the place of the cut and the gaps on its left."""
    best, best_margin, choice = -np.inf, -1.0, (-1, 0, 0)
    for f in range(len(sizes)):
        if entries[f, node.start] >> 32 == entries[f, node.stop - 1] >> 32:
            continue
        if sizes[f]:
            found = group(rows, node, entries, f, levels)[0]
            if found > -np.inf and beats(node, found, 1 / sizes[f], best, best_margin):
                best, best_margin, choice = found, 1 / sizes[f], (f, 0, 0)
            continue
        gaps = 0
        while entries[f, node.stop - 1 - gaps] >> 32 == GAP:
            gaps += 1
        for left in range(0, gaps + 1, max(gaps, 1)):
            best, best_margin, place = cut(rows, node, entries, f, left, best, best_margin)
            if place >= 0:
                choice = f, place, left
    return choice


@helper
def _by_number(
    rows: Rows, node: Node, line: Indices, f: int, place: int, gaps: int, goes_left: Marks
) -> tuple[float, float, bool]:
    """Mark the rows that go left. Return the threshold, its room, and whether gaps go left."""
    weight = 0.0
    for i in range(node.start, node.stop):
        goes_left[line[i] & ROW] = i <= place or i >= node.stop - gaps
        weight += rows.weight[line[i] & ROW] if i <= place else 0.0
    low, high = rows.x[line[place] & ROW, f], rows.x[line[place + 1] & ROW, f]
    middle = low / 2 + high / 2
    threshold = ANY_NUMBER if high != high else middle if low <= middle < high else low
    gaps_left = gaps > 0 if line[node.stop - 1] >> 32 == GAP else 2 * weight > node.weight
    return threshold, threshold - low if high == high else 0.0, gaps_left


@helper
def _by_level(
    node: Node, line: Indices, levels: Levels, count: int, goes_left: Marks, members: Indices
) -> tuple[int, bool]:
    """As `_by_number`, listing the levels of the lighter side, which becomes the left.

    So a level that the node has not seen goes with the majority. Returns how many are listed.
    """
    weight, listed, i, gaps_left = 0.0, 0, node.start, False
    for level in range(count):
        weight += levels.side[level] * levels.sums[level, node.classes]
    for level in range(count):
        left = levels.side[level] == int(2 * weight <= node.weight)
        if levels.code[level] == GAP:
            gaps_left = left
        elif left:
            members[listed], listed = levels.code[level], listed + 1
        for _ in range(int(levels.sums[level, node.classes + 1])):
            goes_left[line[i] & ROW], i = left, i + 1
    return listed, gaps_left


@helper
def _partition(line: Indices, node: Node, goes_left: Marks, spare: Indices) -> int:
    low, high = node.start, 0
    for i in range(node.start, node.stop):  # with no branch, for none could be predicted
        line[low] = spare[high] = entry = line[i]
        left = int(goes_left[entry & ROW])
        low, high = low + left, high + 1 - left
    for i in range(high):
        line[low + i] = spare[i]
    return low


@Kernel
def grow(
    rows: Rows,
    y: Floats,
    entries: Indices,
    sizes: Indices,
    classes: int,
    max_depth: int,
    min_split: int,
    state: Indices,
    links: Indices,
    figures: Floats,
    members: Indices,
) -> None:
    """Split waiting nodes for a while, or until `links` or `members` may have no more room.

    `sizes` has each category's number of levels, and 0 for a number; `classes` is 0 for regression.
    After a line for each feature, `entries` has one of plain rows. `figures` start as zeros.
    """
    most, effort = 1, 0
    for size in sizes:
        most = max(most, size + 1)
    whole, own = np.empty((3, most), np.int64), entries[len(sizes)]
    sums = np.empty((most, max(classes, 1) + 2))
    levels = Levels(sums, whole[0], whole[1], np.empty(most), whole[2])
    local, spare = np.empty(classes, np.int64), np.empty(len(y), np.int64)
    goes_left = np.empty(len(y), np.bool_)
    while state[DONE] < state[NODES] <= len(links) - 2 and state[MEMBERS] + most <= len(members):
        if effort > _EFFORT:
            return
        at, child = state[DONE], state[NODES]
        link, state[DONE] = links[at], at + 1
        node = _survey(rows, y, own, link[START], link[STOP], figures[at], local)
        if not node.classes or link[DEPTH] >= max_depth or node.stop - node.start < min_split:
            continue
        effort += (node.stop - node.start) * len(sizes)
        f, place, gaps = _choose(rows, node, entries, sizes, levels)
        if f < 0:
            continue
        link[CHILD], link[FEATURE], link[FIRST] = child, f, -1
        if sizes[f]:
            count, room = group(rows, node, entries, f, levels)[1], members[state[MEMBERS] :]
            listed, link[GAPS_LEFT] = _by_level(node, entries[f], levels, count, goes_left, room)
            link[FIRST], link[LAST] = state[MEMBERS], state[MEMBERS] + listed
            state[MEMBERS] += listed
        else:
            split = _by_number(rows, node, entries[f], f, place, gaps, goes_left)
            figures[at, THRESHOLD], figures[at, ROOM], link[GAPS_LEFT] = split
        for f in range(0 if link[DEPTH] + 1 < max_depth else len(sizes), len(entries)):
            # A feature that is constant here stays so, whichever rows its entries name.
            if f == len(sizes) or entries[f, node.start] >> 32 != entries[f, node.stop - 1] >> 32:
                middle = _partition(entries[f], node, goes_left, spare)
        links[child, START], links[child, STOP] = node.start, middle
        links[child + 1, START], links[child + 1, STOP] = middle, node.stop
        links[child, DEPTH] = links[child + 1, DEPTH] = link[DEPTH] + 1
        state[NODES] += 2


@helper
def _is_listed(members: Indices, low: int, high: int, value: float) -> bool:
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if members[middle] <= value else (low, middle)
    return bool(low < high and members[low] == value)


@Kernel
def descend(x: Floats, links: Indices, thresholds: Floats, members: Indices, out: Indices) -> None:
    """Write the leaf that each row ends in. `out` starts as zeros.

    A group of rows goes down together, so that none waits on memory or on a wrong guess of its way.
    """
    walking = np.empty(_GROUP, np.int64)
    for top in range(0, len(x) if links[0, CHILD] else 0, _GROUP):
        count = min(_GROUP, len(x) - top)
        for j in range(count):
            walking[j] = top + j
        while count:
            still = 0
            for j in range(count):
                i = np.uint64(walking[j])  # which spares the test for a negative index
                at = np.uint64(out[i])
                value = x[i, np.uint64(links[at, FEATURE])]
                left = value <= thresholds[at]
                if value != value:
                    left = links[at, GAPS_LEFT] != 0
                elif links[at, FIRST] >= 0:
                    left = _is_listed(members, links[at, FIRST], links[at, LAST], value)
                out[i] = below = links[at, CHILD] + 1 - int(left)
                walking[still] = walking[j]
                still += int(links[below, CHILD] != 0)
            count = still
