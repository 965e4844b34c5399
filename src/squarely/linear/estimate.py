"""The numbers of a least-squares fit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from squarely.design import Coding
from squarely.kernels.algebra import doubled, inner
from squarely.kernels.double import divide, multiply, square_root
from squarely.kernels.eliminate import COEF, EFFECT, PIVOT, SPREAD
from squarely.kernels.lanes import Floats
from squarely.kernels.products import times, transposed
from squarely.kernels.tiles import SCALE
from squarely.linear.distributions import f_tail, t_tails
from squarely.linear.model import LinearModel
from squarely.linear.predictor import Predictor, quadratic_form
from squarely.moments import Moments, Solution, solve
from squarely.moments.solution import sequential_squares


class Sandwich(NamedTuple):
    """The covariance of the effects over sigma², which for classical errors is the identity.

    Effects are the coefficients of the orthonormalised columns. `blind` is the same for the rows of
    leverage 1: they have no residual, so what rests on them has no HC2 or HC3 error. Both matrices
    are double-double.
    """

    kind: str
    meat: Floats
    blind: Floats | None = None
    clusters: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(LinearModel):
    solution: Solution
    sandwich: Sandwich | None = None

    @cached_property
    def coef(self) -> Floats:
        """The coefficients, in the order of `terms`. An aliased one is NaN."""
        return self.solution.unscaled(self.solution.figures[COEF])

    @cached_property
    def std_err(self) -> Floats:
        """The standard errors, of the kind that `se` names."""
        spreads = self.solution.figures[SPREAD]
        if self.sandwich:
            size = len(self.coding.terms)
            loadings = self.loadings(self.solution.raw[:, :size])
            spreads = self.spreads(loadings) + 0.0 * spreads[:size]
        return self.solution.unscaled(spreads * self.noise)

    @cached_property
    def t(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return frozen(self.coef / self.std_err)

    @cached_property
    def p(self) -> Floats:
        """Two-sided, for each coefficient being 0."""
        return frozen(t_tails(self.t, self.df_test))

    @property
    def se(self) -> str:
        """The kind of standard errors: "classical", "HC0" to "HC3", or "cluster"."""
        return self.sandwich.kind if self.sandwich else "classical"

    @cached_property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return int(np.count_nonzero(self.solution.pivots))

    @property
    def aliased(self) -> list[str]:
        return [self.coding.terms[at] for at in np.flatnonzero(np.isnan(self.coef))]

    @property
    def df_resid(self) -> int:
        return self.n - self.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.design.formula.intercept

    @property
    def df_test(self) -> int:
        """The degrees of freedom of tests and intervals: with clusters, their number less one."""
        return (
            self.sandwich.clusters - 1
            if self.sandwich and self.sandwich.clusters
            else self.df_resid
        )

    @property
    def sigma(self) -> float:
        """The estimated standard deviation of the errors, for a row of weight 1."""
        return self.noise * self.solution.unit

    @property
    def mse(self) -> float:
        """The mean squared residual, weighted if the fit is."""
        scale = float(self.solution.form[SCALE, -1])
        return self.solution.loss / float(self.moments.sums[0, 0, 0]) / scale / scale

    @property
    def rmse(self) -> float:
        scale = float(self.solution.form[SCALE, -1])
        return math.sqrt(self.solution.loss / float(self.moments.sums[0, 0, 0])) / scale

    @property
    def r2(self) -> float:
        """The share of the target's variation that is explained; uncentred with no intercept."""
        return self.explained / (self.explained + self.solution.loss or math.nan)

    @property
    def adj_r2(self) -> float:
        """R², less what so many coefficients would explain by chance."""
        by_chance = self.df_model * self.noise**2
        return (self.explained - by_chance) / (self.explained + self.solution.loss or math.nan)

    @cached_property
    def f(self) -> float:
        """The F statistic for all coefficients but the intercept being 0, by the errors in `se`."""
        if not self.sandwich:
            return ratio(self.explained / (self.df_model or math.nan), self.noise**2)
        tested = np.flatnonzero(self.solution.pivots)[int(self.design.formula.intercept) :]
        picks = np.zeros((2, len(tested), len(self.effects)))
        picks[0, np.arange(len(tested)), tested] = 1.0
        return self.wald(picks, np.array([self.effects[tested], np.zeros(len(tested))]))

    @property
    def f_p(self) -> float:
        return float(f_tail(self.f, self.df_model, self.df_test))

    @property
    def loglik(self) -> float:
        """The greatest normal log-likelihood."""
        loss, n = self.solution.loss, self.n
        log_loss = math.log(loss) + 2 * math.log(self.solution.unit) if loss else -math.inf
        return 0.5 * (self.moments.log_weight - n * (math.log(2 * math.pi / n) + 1 + log_loss))

    @property
    def aic(self) -> float:
        """Counting sigma as a parameter, as R does."""
        return 2 * (self.rank + 1) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n) * (self.rank + 1) - 2 * self.loglik

    @cached_property
    def cov(self) -> Floats:
        """The covariance matrix of the coefficients."""
        loadings = self.loadings(self.solution.raw[:, self.solution.basis.place])
        exponents, blank = self.solution.exponents, 0.0 * self.std_err
        cov = times(loadings, transposed(self.dressed(loadings)))[0] * self.noise**2
        cov += blank + blank[:, None]
        with np.errstate(over="ignore"):
            return frozen(np.ldexp(cov, exponents + exponents[:, None]))

    # What follows is in the solution's order and units, for the modules that build on a fit.

    @cached_property
    def predictor(self) -> Predictor:
        size, solution = len(self.coding.terms), self.solution
        return Predictor(
            self.coding, solution.form, -solution.inverse[:, :size, size], self.moments.census
        )

    @property
    def noise(self) -> float:
        """Sigma."""
        return math.sqrt(self.solution.loss / (self.df_resid or math.nan))

    @property
    def effects(self) -> Floats:
        return self.solution.figures[EFFECT, : len(self.coding.terms)]

    @cached_property
    def explained(self) -> float:
        return math.fsum(self.effects[int(self.design.formula.intercept) :] ** 2)

    @cached_property
    def leverage_form(self) -> Floats:
        """The quadratic form that, times a row's weight, is its leverage."""
        loadings = self.loadings(self.solution.inverse[:, : len(self.coding.terms)])
        return quadratic_form(times(loadings, transposed(loadings)))

    def loadings(self, combinations: Floats) -> Floats:
        """Rows of an inverse, or sums of them, as double-double multiples of the effects."""
        return np.array(multiply(combinations[:, :, : len(self.coding.terms)], self._shares))

    @cached_property
    def _shares(self) -> Floats:
        pivots = self.solution.figures[PIVOT : PIVOT + 2, : len(self.coding.terms)]
        with np.errstate(all="ignore"):
            return np.where(pivots[0] > 0, divide((1.0, 0.0), square_root(pivots)), 0.0)

    def spreads(self, loadings: Floats) -> Floats:
        """The standard errors, over sigma, of estimates with these loadings."""
        parts = np.array(multiply(self.dressed(loadings), loadings))
        variances = inner(parts, doubled(np.ones((1, parts.shape[2]))))[0, :, 0]
        spreads: Floats = np.sqrt(np.maximum(variances, 0.0))
        return spreads

    def dressed(self, loadings: Floats) -> Floats:
        """Loadings times the effects' covariance; NaN where they rest on a row of leverage 1."""
        if not self.sandwich:
            return loadings
        dressed = times(loadings, self.sandwich.meat)
        if self.sandwich.blind is not None:
            resting = (times(loadings, self.sandwich.blind)[0] * loadings[0]).sum(1)
            dressed[:, resting > 1e-12 * (loadings[0] ** 2).sum(1)] = np.nan
        return dressed

    def wald(self, loadings: Floats, gaps: Floats) -> float:
        """The F statistic for estimates with these loadings being `gaps` from their true values."""
        covariance = times(loadings, transposed(self.dressed(loadings)))
        if not gaps.size or np.isnan(covariance).any():
            return math.nan
        squares, pivots = sequential_squares(covariance, gaps)
        # Few clusters, for one, leave a covariance of lower rank than the test needs.
        if (pivots <= (1e-10 if self.sandwich else 0.0) * covariance[0].diagonal()).any():
            return math.nan
        return ratio(float(squares.mean()), self.noise**2)


def solved(coding: Coding, moments: Moments, precise: bool = False) -> Estimate:
    """Least squares for these columns, with classical errors."""
    return Estimate(coding, moments, solve(moments, coding.basis, precise))


def ratio(a: float, b: float) -> float:
    """`a / b` for figures that are not negative, with infinity and NaN in place of an error."""
    return a / b if b else math.inf * a


def frozen(values: Floats) -> Floats:
    values.flags.writeable = False
    return values
