"""When a check warns. A fault must be both unlikely by chance and large enough to matter."""

import math
from typing import NamedTuple

from squarely.linear.distributions import t_critical
from squarely.linear.estimate import Estimate

CHANCE = 0.01  # the p below which a pattern is taken to be real
LEAST_DF = 4  # spare rows, below which residuals show nothing

BEND = 0.02  # the share of the residual sum of squares that a bend explains
SPREAD = 0.1  # how much the typical size of a residual varies from row to row, over its mean
SKEWNESS = 0.5
KURTOSIS = 1.0  # either way from the normal's
CORRELATION = 0.15  # of neighbouring residuals
OUTLIER_SHARE = 0.01  # of the residual sum of squares in one row,
OUTLIER_SIZE = 10.0  # or else its studentised residual
LEVERAGE = 0.8  # and at least twice the average


class RowLimits(NamedTuple):
    """The values from which one row is warned of."""

    size: float  # of the standardised residual
    cooks: float
    leverage: float

    @staticmethod
    def of(fit: Estimate) -> "RowLimits":
        from scipy.special import fdtri

        df = fit.df_resid
        if df < LEAST_DF:
            return RowLimits(math.inf, math.inf, math.inf)
        t = max(
            t_critical(1 - CHANCE / fit.n, df - 1), min(OUTLIER_SIZE, math.sqrt(OUTLIER_SHARE * df))
        )
        return RowLimits(
            t * math.sqrt(df / (df - 1 + t * t)),
            float(fdtri(fit.rank, df, 0.5)),  # Cook's own rule: the edge of the 50% region
            min(max(LEVERAGE, 2 * fit.rank / fit.n), 1.0),
        )
