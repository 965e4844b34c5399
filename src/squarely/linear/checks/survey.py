"""The one pass of a check: each row's values, reduced to sums and a few rows, which merge."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE
from squarely.linear import robust
from squarely.linear.checks.auxiliary import Auxiliary
from squarely.linear.checks.thresholds import RowLimits
from squarely.linear.estimate import Estimate
from squarely.moments import Moments, merge
from squarely.moments.accumulate import NO_CODES
from squarely.moments.layout import Monomial

SAMPLE_ROWS = 2_000
EXTREME_ROWS = 20  # kept for each way of being extreme
MAX_POWERS = 50  # numeric predictors, past which they are not each tried for a bend of their own

# The rows of a matrix of values, which has a column for each row of data. SIZE is that of the
# standardised residual. The last three are the ways of being extreme.
PLACE, FITTED, RESIDUAL, STANDARDIZED, SIZE, COOKS, LEVERAGE = range(7)


class Extremes(NamedTuple):
    values: Floats
    where: list[str]


class Survey(NamedTuple):
    """Of consecutive rows. Residuals are weighted, and in units of sigma unless that is 0."""

    n: int
    unseen: int  # rows with a level that the fit lacks
    squares: float
    leverage: Floats  # see `_leverage_sums`
    powers: Floats  # sums of the standardised residuals to the powers 0 to 4
    flagged: Indices  # how many rows pass each of the `RowLimits`
    steps: float  # the sum of squared differences between neighbours' residuals
    ends: tuple[float, ...]  # the first residual and the last, if there are any
    extremes: Extremes
    sample: list[Floats]
    kept: list[Floats]
    auxiliary: tuple[Moments, ...]  # for the surveyor's bend, squares and sizes, if sigma is not 0

    def merge(self, later: "Survey") -> "Survey":
        ends = self.ends + later.ends
        seam = (ends[1] - ends[2]) ** 2 if len(ends) == 4 else 0.0
        values = np.hstack([self.extremes.values, later.extremes.values])
        where, best = self.extremes.where + later.extremes.where, _extreme(values[SIZE:])
        return Survey(
            self.n + later.n,
            self.unseen + later.unseen,
            self.squares + later.squares,
            self.leverage + later.leverage,
            self.powers + later.powers,
            self.flagged + later.flagged,
            self.steps + seam + later.steps,
            ends[:1] + ends[-1:],
            Extremes(values[:, best], [where[at] for at in best]),
            self.sample + later.sample,
            self.kept + later.kept,
            tuple(map(merge, self.auxiliary, later.auxiliary)),
        )


class Surveyor:
    """Surveys batches for one fit. It holds no rows, so it can go wherever they are."""

    def __init__(self, fit: Estimate, keep: bool, seed: int) -> None:
        self.predictor, self.quadratic = fit.predictor, fit.leverage_form
        self.keep, self.slack, self.limits = keep, fit.solution.rounding, RowLimits.of(fit)
        self.rank, self.noise = fit.rank, fit.noise
        self.powers = _next_powers(fit)
        # To explain the residuals, their squares, and the sizes of the standardised ones.
        self.bend = Auxiliary(fit, 2, self.powers)
        self.squares, self.sizes = Auxiliary(fit, 0), Auxiliary(fit, 1)
        # Fitted values are centred and scaled, or their powers would be nearly collinear.
        self.centre = float(fit.moments.means[-1]) * fit.design.formula.intercept
        variance = (fit.explained + 1e-16 * fit.solution.loss) / float(fit.moments.sums[0, 0, 0])
        self.width = math.sqrt(variance) / float(fit.solution.form[SCALE, -1])
        self.run = fit.n / SAMPLE_ROWS
        self.offsets = np.random.default_rng(seed).random(2 * SAMPLE_ROWS)

    def __call__(self, batch: Batch) -> Survey:
        batch = batch.grouped()
        rows = self.predictor.rows(batch, self.quadratic, skip_unseen=True)
        free = robust.freedom(self.predictor, batch, rows, self.quadratic, self.slack)
        weights = self.predictor.weights(batch)
        with np.errstate(all="ignore"):
            plain = rows.residuals * self.predictor.form[SCALE, -1]
            plain /= self.noise if self.noise > 0 else 1.0
            scaled, leverage = plain * np.sqrt(weights), rows.quadratic[0] * weights
            leverage[fixed := free == 0], free[fixed] = 1.0, np.nan
            standardized = scaled / np.sqrt(free) if self.noise > 0 else scaled * np.nan
            sizes, cooks = abs(standardized), standardized**2 * leverage / (free * self.rank)
        auxiliary: tuple[Moments, ...] = ()
        if self.noise > 0:
            auxiliary = self._auxiliary(batch, rows.fitted, plain, scaled, sizes)
        places = batch.places
        columns: list[NDArray[Any]] = [
            np.arange(places.start, places.stop) if isinstance(places, range) else places,
            *(rows.fitted, rows.residuals, standardized, sizes, cooks, leverage),
        ]
        used: Indices | range = range(batch.rows)
        if (gaps := np.isnan(scaled)).any():
            used = np.flatnonzero(~gaps)
            scaled, columns = scaled[used], [column[used] for column in columns]
        best = _extreme(columns[SIZE:])
        passing = zip(columns[SIZE:], self.limits, strict=True)
        return Survey(
            len(scaled),
            rows.unseen,
            _dot(scaled, scaled),
            _leverage_sums(columns[LEVERAGE], bool(batch.labels)),
            _power_sums(columns[STANDARDIZED]),
            np.array([np.count_nonzero(values >= limit) for values, limit in passing]),
            _dot(steps := np.diff(scaled), steps),
            (*scaled[:1].tolist(), *scaled[-1:].tolist()),
            Extremes(_take(columns, best), [batch.locate(int(used[at])) for at in best]),
            [drawn] if (drawn := _take(columns, self._drawn(columns[PLACE]))).size else [],
            [_take(columns, slice(None))] if self.keep else [],
            auxiliary,
        )

    def _auxiliary(
        self, batch: Batch, fitted: Floats, plain: Floats, scaled: Floats, sizes: Floats
    ) -> tuple[Moments, ...]:
        codes = self.predictor.codes(batch)[0] if batch.labels else NO_CODES
        own, weights = batch.predictors, self.predictor.weights(batch)
        first = [weights] if isinstance(weights, np.ndarray) else []
        with np.errstate(all="ignore"):  # a row that does not count may lie anywhere
            fitted = (fitted - self.centre) / self.width + 0.0 * plain
            squares = fitted * fitted
            bends = [*first, *own, squares, squares * fitted, plain]
        return (
            self.bend.moments(bends, bool(first), codes),
            self.squares.moments([*own, scaled * scaled], False, codes),
            self.sizes.moments([*own, squares, sizes], False, codes),
        )

    def _drawn(self, places: Indices) -> Indices:
        """Which rows are in the sample: one from each run of the source's, whatever the chunks."""
        if self.run <= 1 or not len(places):
            return np.arange(len(places))
        runs = np.arange(max(int(places[0] / self.run) - 1, 0), int(places[-1] / self.run) + 2)
        picks = ((runs + self.offsets[runs % len(self.offsets)]) * self.run).astype(np.int64)
        found = np.minimum(np.searchsorted(places, picks), len(places) - 1)
        return np.unique(found[places[found] == picks])


def _next_powers(fit: Estimate) -> list[Monomial]:
    """For each numeric predictor that is a term by itself, the lowest power that is not."""
    have = {shape.monomial for shape in fit.design.shapes if not shape.categories}
    powers = []
    for v in range(1, fit.design.layout.variables):
        if (lacking := next(k for k in count(1) if (v,) * k not in have)) > 1:
            powers.append((v,) * lacking)
    return powers if len(powers) <= MAX_POWERS else []


def _extreme(measures: Sequence[Floats] | Floats) -> Indices:
    """The rows that are among the greatest by any of the measures; of equals, the earlier."""
    found = []
    for values in measures:
        # The greatest of some of the rows rule out nearly all the others, with no need to sort.
        some = values[:: 1 + len(values) // 4096]
        some = np.sort(some[~np.isnan(some)])
        rows = np.flatnonzero(values >= (some[-EXTREME_ROWS] if len(some) > EXTREME_ROWS else 0))
        found.append(rows[np.argsort(-values[rows], kind="stable")[:EXTREME_ROWS]])
    return np.unique(np.concatenate(found))


def _take(columns: Sequence[NDArray[np.generic]], rows: Indices | slice) -> Floats:
    return np.array([column[rows] for column in columns], float)


def _leverage_sums(leverage: Floats, levels: bool) -> Floats:
    """Of h; then, for a model with levels, of h and h / (1 - h) where a row is not alone."""
    shared = np.minimum(leverage[leverage < 1], 0.5) if levels else leverage[:0]
    return np.array([leverage.sum(), shared.sum(), (shared / (1 - shared)).sum()])


def _power_sums(values: Floats) -> Floats:
    if math.isnan(total := values.sum()):
        return _power_sums(values[np.isfinite(values)])
    squares = values * values
    return np.array(
        [len(values), total, squares.sum(), _dot(squares, values), _dot(squares, squares)]
    )


def _dot(a: Floats, b: Floats) -> float:
    """Without BLAS, whose threads would contend with ours, and change the last bits."""
    return float(np.einsum("i,i", a, b))
