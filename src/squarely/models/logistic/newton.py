"""Newton's method, with each step halved until it lowers the loss."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from squarely.kernels.lanes import Floats

MOST_STEPS = 100

_LARGE = 100  # coefficients, from which Cholesky's method repays importing it


class State(NamedTuple):
    """Some coefficients, a row for each class but the first, and the way on from them."""

    coef: Floats
    loss: float  # minus the log-likelihood
    worst: float  # the same for the row that is predicted worst, unweighted
    curvature: Floats  # of the loss and the penalty
    step: Floats  # NaN if the curvature is singular
    gain: float  # twice what the step should take off the loss and the penalty
    reach: float  # the root mean square of what it adds to the rows' scores
    steps: int
    converged: bool = False


def minimise(
    sums: Callable[[Floats], Floats],
    coef: Floats,
    gram: Floats,
    penalty: Floats | None,
    tolerance: float,
    watch: Callable[[State], None] | None = None,
) -> State:
    """`sums` is one pass of the kernel. It ends when a step's reach is within the `tolerance`.

    The loss is no guide to that: it also stops falling where coefficients grow without end. `watch`
    sees each state that is not the last.
    """
    state, best, share = None, math.inf, 1.0
    for steps in range(1, MOST_STEPS + 1):
        found = sums(coef)
        curvature, gradient = found[:-1, :-2], found[-1, :-2]
        loss, worst = found[-1, -2:].tolist()
        value = loss
        if penalty is not None:
            pull = penalty @ coef.ravel()
            curvature, gradient = curvature + penalty, gradient - pull
            value += float(pull @ coef.ravel()) / 2
        if state and not value <= best + 1e-10 * (1 + best):
            share /= 4
            coef = state.coef + share * state.step
            continue
        flat = solved(curvature, gradient)
        step, gain = flat.reshape(coef.shape), float(flat @ gradient)
        reach = math.sqrt(abs(np.vdot(step @ gram, step))) if gain >= 0 else math.nan
        # Steps that have stopped shrinking, when they are this short, are only rounding.
        done = reach <= tolerance or (state is not None and state.reach / 2 < reach < 1e-6)
        state = State(coef, loss, worst, curvature, step, gain, reach, steps, done)
        if done:
            return state._replace(coef=coef + step)
        if math.isnan(reach):
            break
        if watch:
            watch(state)
        coef, best, share = coef + step, value, 1.0
    assert state is not None
    return state


def solved(curvature: Floats, right: Floats) -> Floats:
    """NaN if the curvature is singular. Units make no difference."""
    scales = curvature.diagonal() ** -0.5
    scaled, right = curvature * scales * scales[:, None], (right.T * scales).T
    try:
        if len(scales) < _LARGE:
            found = np.linalg.solve(scaled, right)
        else:
            from scipy.linalg import cho_factor, cho_solve

            factor = cho_factor(scaled.T, lower=True, overwrite_a=True, check_finite=False)
            found = cho_solve(factor, right, check_finite=False)
    except np.linalg.LinAlgError:
        return right * math.nan
    return (found.T * scales).T  # type: ignore[no-any-return]
