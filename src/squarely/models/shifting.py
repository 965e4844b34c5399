"""Between a basis's columns about a shift, as Moments hold them, and the user's own columns."""

import numpy as np

from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.moments import Basis, Moments


def cross_products(moments: Moments, basis: Basis) -> Floats:
    """Of the basis's columns in the user's order, in double-double. The Moments are `aligned`."""
    picks = basis.problem.picks[basis.place]
    return basis.sums(moments)[:, np.maximum.outer(picks, picks), np.minimum.outer(picks, picks)]


def shifting(moments: Moments, basis: Basis, sign: float) -> Floats:
    """Column j says what makes up column j, once `sign` times the shift is added to each variable.

    So with 1, it gives the user's columns in terms of the shifted ones; and with -1, the reverse.
    """
    matrix, steps = np.eye(len(basis.order)), basis.problem.steps
    moves = (sign * moments.form[SHIFT] * moments.form[SCALE])[steps[:, 0]]
    if basis.layout.degree == 1:  # no step then builds on another
        matrix[steps[:, 2], steps[:, 1]] += moves
    else:
        for (_, high, low), move in zip(steps.tolist(), moves.tolist(), strict=True):
            matrix[:, high] += move * matrix[:, low]
    return matrix[basis.place[:, None], basis.place]


def scales(moments: Moments, basis: Basis) -> Floats:
    """The power of two that multiplies each column: 1, unless its values are extreme."""
    if set(moments.form[SCALE, 1:].tolist()) == {1.0}:
        return np.ones(len(basis.columns))
    exponents = basis.exponents(moments.form)
    return np.ldexp(1.0, exponents[basis.place].clip(-1022, 1023))  # type: ignore[no-any-return]
