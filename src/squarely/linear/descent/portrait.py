"""The numbers behind the pictures of gradient descent: the loss about its path, and its lines."""

from typing import NamedTuple

import numpy as np

from squarely.kernels.algebra import doubled
from squarely.kernels.lanes import Floats, Indices
from squarely.linear.descent.result import Descent
from squarely.linear.portrait import Portrait, steps
from squarely.linear.predictor import Predictor

_FRAMES = 120
_GRID = 61


class Landscape(NamedTuple):
    """The MSE of a straight line, by its slope and its height at `origin`."""

    slopes: Floats
    heights: Floats
    losses: Floats  # heights by slopes
    path: Floats  # the slope and height at each recorded step
    best: Floats
    origin: float


def frames(found: Descent) -> Indices:
    """Places in the history: every one at first, when most happens, and then ever fewer."""
    count = len(found.history)
    if count <= _FRAMES:
        return np.arange(count)
    targets = np.geomspace(1, found.steps + 1, _FRAMES).round() - 1
    return np.unique(np.searchsorted(found.history.step, targets))


def landscape(found: Descent) -> Landscape | None:
    """None unless the model is a straight line, and its loss varies within float64's range."""
    columns = [len(column.monomial) for column in found.coding.basis.columns]
    if columns != [0, 1] or found.design.categories or np.isnan(found.exact).any():
        return None
    mean, spread = found.moments.means[1], steps(found)[1]
    # Far from the data, the intercept is so tied to the slope that the contours close up to a line.
    origin = 0.0 if abs(mean) < 4 * spread else float(mean)
    coef = np.vstack([found.history.coef, found.exact])
    points = np.c_[coef[:, 1], coef[:, 0] + coef[:, 1] * origin]
    away = abs(points - points[-1]).max(0)
    reach = 1.25 * max(away[0] * spread, away[1] / np.hypot(1, (mean - origin) / spread))
    if not reach > 1e-12 * abs(points[-1, 1]):
        return None
    halves = reach / spread, reach * np.hypot(1, (mean - origin) / spread)
    slopes, heights = (
        at + half * np.linspace(-1, 1, _GRID) for at, half in zip(points[-1], halves, strict=True)
    )
    slope, height = np.meshgrid(slopes, heights)
    losses = found.loss_at(np.stack([height - slope * origin, slope], -1))
    ground = Landscape(slopes, heights, losses, points[:-1], points[-1], origin)
    return ground if np.isfinite(losses).all() and np.ptp(losses) else None


def predictions(found: Descent, portrait: Portrait, grid: Floats) -> Floats:
    """Along a grid of the one feature, at each recorded step."""
    batch, form, census = portrait.batch(grid), found.predictor.form, found.moments.census
    size = found.trail.shape[1]
    zero, *units = (
        Predictor(found.coding, form, doubled(vector), census).rows(batch).fitted
        for vector in (np.zeros(size), *np.eye(size))
    )
    values: Floats = zero + found.trail @ (np.array(units) - zero)
    return values
