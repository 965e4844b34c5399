"""Newton's method, with each step shortened until it lowers the loss."""

import math
from collections.abc import Callable
from typing import NamedTuple

from squarely.kernels.lanes import Floats
from squarely.kernels.newton import newton_step

MOST_STEPS = 100


class State(NamedTuple):
    """Some coefficients, a row for each class but the first, and the way on from them."""

    coef: Floats
    sums: Floats  # the kernel's, for them
    step: Floats  # NaN if the curvature is singular
    gain: float  # twice what the step should take off the loss and the penalty
    reach: float  # the root mean square of what it adds to the rows' scores
    steps: int
    converged: bool

    @property
    def loss(self) -> float:
        """Minus the log-likelihood."""
        return float(self.sums[-1, -2])

    @property
    def worst(self) -> float:
        """The same for the row that is predicted worst, unweighted."""
        return float(self.sums[-1, -1])


def minimise(
    sums: Callable[[Floats], Floats],
    coef: Floats,
    gram: Floats,
    penalty: Floats,
    tolerance: float,
    watch: Callable[[State], None] | None = None,
) -> State:
    """`sums` is one pass of the kernel. It ends when a step's reach is within the `tolerance`.

    The loss is no guide to that: it also stops falling where coefficients grow without end. `watch`
    sees each state that is not the last.
    """
    state, best, share, seconds = None, math.inf, 1.0, 1e-5 * coef.size**2
    for steps in range(1, MOST_STEPS + 1):
        found = sums(coef)
        step, value, gain, reach = newton_step(seconds, found, coef, penalty, gram)
        if state and not value <= best + 1e-10 * (1 + best):
            share /= 4
            coef = state.coef + share * state.step
            continue
        # Steps that have stopped shrinking, when they are this short, are only rounding.
        done = reach <= tolerance or (state is not None and state.reach / 2 < reach < 1e-6)
        state = State(coef, found, step, gain, reach, steps, done)
        if done:
            return state._replace(coef=coef + step)
        if math.isnan(reach):
            break
        if watch:
            watch(state)
        coef, best, share = coef + step, value, 1.0
    assert state is not None
    return state
