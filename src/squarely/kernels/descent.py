"""Steps of gradient descent, with gradients from cross-products or from rows.

A state has a row for each vector below, and is zero beyond the coefficients. Its clock holds the
steps taken, the marks passed, and the rows that are in the unfinished mini-batch.
"""

import math
from typing import NamedTuple

import numpy as np

from squarely.kernels.across import total
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, Indices, load, prefetch, spread, store

# ANSWER is the point, or an average of the points so far. BEND is the gradient's last change.
POINT, VELOCITY, GRADIENT, BEND, ANSWER = range(5)
STEP, MARK, FILLED = range(3)

_AHEAD = 6  # rows that are on their way from memory
_RECENCY = 4.0  # the average weighs step t as t³ (Shamir and Zhang, 2013)


class Rule(NamedTuple):
    """How a gradient becomes a step."""

    rate: float
    momentum: float
    ahead: bool  # Nesterov's rule, which takes the gradient where momentum is about to lead
    decay: float  # step t has the rate over sqrt(1 + decay·t)


class Walk(NamedTuple):
    state: Floats
    clock: Indices
    marks: Indices  # the steps to record; the last is never reached
    trail: Floats  # the answer at each of them


@helper
def _aim(state: Floats, rule: Rule, step: int) -> None:
    rate = rule.rate / math.sqrt(1.0 + rule.decay * step)
    for at in range(0, state.shape[1], WIDTH):
        gradient = load(state, GRADIENT, at)
        if rule.ahead:
            gradient = gradient + load(state, BEND, at) * rule.momentum
        store(state, VELOCITY, at, load(state, VELOCITY, at) * rule.momentum - gradient * rate)


@helper
def _move(walk: Walk, averaged: bool) -> None:
    state, clock = walk.state, walk.clock
    clock[STEP] += 1
    kept = 1.0 - _RECENCY / (clock[STEP] + _RECENCY - 1.0) if averaged else 0.0
    marked = clock[STEP] == walk.marks[clock[MARK]]
    for at in range(0, state.shape[1], WIDTH):
        point = load(state, POINT, at) + load(state, VELOCITY, at)
        answer = point + (load(state, ANSWER, at) - point) * kept
        store(state, POINT, at, point)
        store(state, ANSWER, at, answer)
        if marked:
            store(walk.trail, clock[MARK], at, answer)
    clock[MARK] += np.int64(marked)


@Kernel
def batch_steps(walk: Walk, rule: Rule, curvature: Floats, flat: float, last: int) -> bool:
    """Step until the gradient's squared length is at most `flat`, and say so; or until `last`."""
    state, width = walk.state, walk.state.shape[1]
    while True:
        squares = spread(0.0)
        for at in range(0, width, WIDTH):
            squares = squares + load(state, GRADIENT, at) * load(state, GRADIENT, at)
        settled = bool(total(squares) <= flat)
        if settled or walk.clock[STEP] >= last:
            return settled
        for _ in range(2):
            _aim(state, rule, walk.clock[STEP])
            rise = spread(0.0)
            for at in range(0, width, WIDTH):
                bend = spread(0.0)
                for j in range(len(curvature)):
                    bend = bend + load(curvature, j, at) * state[VELOCITY, j]
                store(state, BEND, at, bend)
                rise = rise + (load(state, GRADIENT, at) + bend * 0.5) * load(state, VELOCITY, at)
            if not rule.ahead or total(rise) <= 0.0:
                break
            # Momentum has overshot, so aim again without it (O'Donoghue and Candès, 2015).
            for at in range(0, width, WIDTH):
                store(state, VELOCITY, at, spread(0.0))
                store(state, BEND, at, spread(0.0))
        _move(walk, False)
        for at in range(0, width, WIDTH):
            store(state, GRADIENT, at, load(state, GRADIENT, at) + load(state, BEND, at))


@Kernel
def row_steps(
    walk: Walk, rule: Rule, rows: Floats, targets: Floats, order: Indices, size: int, last: int
) -> None:
    """Take the rows in this order, and a step after each `size` of them, until step `last`.

    Under a rate that decays, the answer is an average, in which the rows' noise cancels.
    """
    state, clock, width = walk.state, walk.clock, walk.state.shape[1]
    for place, row in enumerate(order):
        if clock[STEP] >= last:
            return
        soon = np.int64(rows.ctypes.data) + 8 * width * order[min(place + _AHEAD, len(order) - 1)]
        for line in range(0, 8 * width, 64):
            prefetch(soon + line)
        parts = spread(0.0)
        for at in range(0, width, WIDTH):
            parts = parts + load(rows, row, at) * load(state, POINT, at)
        pull = (total(parts) - targets[row]) * (2.0 / size)
        for at in range(0, width, WIDTH):
            before = load(state, GRADIENT, at) if clock[FILLED] else spread(0.0)
            store(state, GRADIENT, at, before + load(rows, row, at) * pull)
        clock[FILLED] += 1
        if clock[FILLED] == size:
            clock[FILLED] = 0
            _aim(state, rule, clock[STEP])
            _move(walk, rule.decay > 0.0)
