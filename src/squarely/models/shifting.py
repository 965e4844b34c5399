"""Between a basis's columns about a shift, as Moments hold them, and the user's own columns."""

import numpy as np

from squarely.kernels.centring import symmetric
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import ROUNDING, SCALE, SHIFT
from squarely.models.scales import JITTER
from squarely.moments import Basis, Moments


def cross_products(moments: Moments, basis: Basis) -> Floats:
    """Of the basis's columns in the user's order, in double-double. The Moments are `aligned`."""
    return symmetric([basis.sums(moments)], basis.problem.picks[basis.place])[:, 0]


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


def spreads(moments: Moments, basis: Basis, centred: bool = True) -> Floats:
    """The standard deviation of each of the user's columns, in the Moments' units; or 0 if only
    rounding makes it vary. Ones come first. If not `centred`, it is their root mean square."""
    gram = cross_products(moments, basis)[0] / moments.sums[0, 0, 0]
    columns = shifting(moments, basis, 1.0)
    if not centred:
        return np.sqrt(abs(((gram @ columns) * columns).sum(0)))  # type: ignore[no-any-return]
    means, rest = gram[0] @ columns, columns[1:]
    found = np.sqrt(abs((((gram - np.outer(gram[0], gram[0]))[1:, 1:] @ rest) * rest).sum(0)))
    inexact = set(np.flatnonzero(moments.form[ROUNDING]).tolist())
    rounded = [not inexact.isdisjoint(column.monomial) for column in basis.columns]
    noise = 1e-7 * np.sqrt(gram.diagonal()[1:]) @ abs(rest) + JITTER * abs(means) * rounded
    return np.where(found > noise, found, 0.0)


def scales(moments: Moments, basis: Basis) -> Floats:
    """The power of two that multiplies each column: 1, unless its values are extreme."""
    if set(moments.form[SCALE, 1:].tolist()) == {1.0}:
        return np.ones(len(basis.columns))
    exponents = basis.exponents(moments.form)
    return np.ldexp(1.0, exponents[basis.place].clip(-1022, 1023))  # type: ignore[no-any-return]
