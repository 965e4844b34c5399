"""Each row's residual under the fit of all the other rows, found without refitting."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch
from squarely.kernels.eliminate import COEF, NOISE, SHARE
from squarely.kernels.lanes import Floats
from squarely.kernels.products import times
from squarely.kernels.tiles import SCALE
from squarely.linear.estimate import Estimate
from squarely.linear.robust import freedom

_PROP = 1e-4  # of 1 - leverage, below which a row may be all that keeps a column from aliasing


class Deleted(NamedTuple):
    own: Floats  # each row's residual under the fit itself
    residuals: Floats
    unseen: int  # rows with a level of their own, which the others cannot predict: they have NaN
    least: float  # of 1 - leverage, which rounding in the fit is divided by


class Deletion:
    """It holds no rows, so it can go wherever they are."""

    def __init__(self, fit: Estimate) -> None:
        self._predictor, self._form = fit.predictor, fit.leverage_form
        self._solution, self._slack = fit.solution, fit.solution.rounding
        moments = fit.moments.with_levels(fit.coding.levels)
        self._level_weights = list(map(moments.level_weights, range(len(moments.categories))))

    def __call__(self, batch: Batch) -> Deleted:
        """Left out, a row's residual is its own over one less its leverage."""
        rows = self._predictor.rows(batch, self._form)
        free = freedom(self._predictor, batch, rows, self._form, self._slack)
        free += 0.0 * rows.residuals
        with np.errstate(all="ignore"):
            residuals, unseen = rows.residuals / free, 0
        if len(props := np.flatnonzero(free < _PROP)):
            alone = self._alone(batch.take(props)) & (free[props] == 0)
            residuals[props[alone]], unseen = np.nan, int(alone.sum())
            if len(props := props[~alone]):
                aliasing = self._aliasing(batch.take(props), free[props])
                residuals[props] = np.where(np.isnan(aliasing), residuals[props], aliasing)
        return Deleted(rows.residuals, residuals, unseen, float(np.fmin.reduce(free, initial=1.0)))

    def _alone(self, batch: Batch) -> NDArray[np.bool_]:
        """Which rows have all the weight of one of their levels."""
        found, weights = np.zeros(batch.rows, bool), self._predictor.weights(batch)
        for at, totals in enumerate(self._level_weights):
            found |= totals[self._predictor.codes(batch)[0][at]] <= weights * (1 + 1e-15)
        return found

    def _aliasing(self, batch: Batch, free: Floats) -> Floats:
        """The residual of each row without which a column is aliased; NaN for any other.

        The other rows then let the coefficients slide in one direction, and their fit is where that
        column's coefficient reaches 0.
        """
        solution, each = self._solution, np.arange(batch.rows)
        size = len(solution.pivots)
        inverse, figures = solution.inverse[:, :size, :size], solution.figures[:, :size]
        design = self._predictor.sums_by_group(batch, np.ones(batch.rows), each, batch.rows)
        weights = np.ones(batch.rows) * self._predictor.weights(batch)
        whitened = times(design, inverse)[0] * figures[SHARE]
        # A column keeps this share of its pivot: 1 - leverage with it, over the same without it.
        shares = np.column_stack([whitened**2 * weights[:, None], free])
        frees = shares[:, ::-1].cumsum(1)[:, ::-1]
        noise = (abs(inverse[0]) * figures[NOISE, :, None]).sum(0) * figures[SHARE]
        lost = (frees[:, 1:] <= noise**2 * frees[:, :-1]) & (solution.pivots > 0)
        column = lost.argmax(1)
        with np.errstate(all="ignore"):
            slides = figures[COEF, column] / (figures[SHARE, column] * whitened[each, column])
        return np.where(lost.any(1), slides / weights / solution.form[SCALE, -1], np.nan)
