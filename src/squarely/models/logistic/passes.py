"""Fit by Newton's method, with one pass over the rows for each step."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from squarely.design import Batch, Coding, Dataset
from squarely.errors import ConvergenceWarning, DataError, warn
from squarely.kernels.lanes import Floats
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.estimate import Estimate
from squarely.models.logistic.coordinates import Coordinates, pooled
from squarely.models.logistic.newton import State, minimise
from squarely.models.logistic.overview import Overview, complete
from squarely.models.logistic.result import Found
from squarely.models.logistic.separation import Watch
from squarely.models.schema import Schema
from squarely.models.shifting import scales, spreads
from squarely.moments import Moments, solve
from squarely.moments.solution import aligned

# The reach of the last step. It is taken, which squares the coefficients' error; but the standard
# errors are from before it, and a pass over much data is too dear to spend on their tenth digit.
_TOLERANCE, _LARGE_TOLERANCE = 1e-10, 1e-9
_NO_PENALTY = np.zeros((0, 0))
_FAINT = 1e-4  # the root of a penalty, beside the curvature's, that rounding could hide


def fit_passes(
    data: Dataset, schema: Schema, seen: Overview, l2: float, standardize: bool
) -> Found:
    coding = Coding.of(data.design, seen.moments)
    moments, others = aligned(seen.moments, coding.basis), len(schema.classes) - 1
    coordinates, aliased = (
        Coordinates.of(schema, coding, moments),
        np.zeros(len(coding.terms), bool),
    )
    unit = seen.census.weight / schema.n  # weights are taken over their mean
    if l2:
        units = _penalty_units(schema, coding, moments, standardize)
        least = _FAINT * np.sqrt(coordinates.gram.diagonal() * (seen.census.weight / l2))
        if (units < least)[int(data.design.formula.intercept) :].any():
            coordinates = coordinates.whitened(moments, solve(moments, coding.basis), units)
        penalty = _penalty(coordinates.to_raw * units[:, None], others) * (l2 / unit)
    else:
        solution, penalty = solve(moments, coding.basis), _NO_PENALTY
        coordinates = coordinates.whitened(moments, solution)
        if coordinates.whiten is not None:
            warn_of_aliases(Estimate(coding, moments, solution))
            aliased = solution.pivots[coding.basis.place] == 0
        if aliased.all():
            raise DataError("Every feature is 0 in every row. Give the model an intercept.")
    state = _search(_Rows(data, seen, coordinates, unit), coding, penalty)
    to_raw = coordinates.to_raw * scales(moments, coding.basis)[:, None]
    coef, errors = state.coef @ to_raw.T, np.full((others, len(aliased)), np.nan)
    if not l2:
        errors = _errors(state.sums[:-1, :-2], to_raw) / math.sqrt(unit)
    coef[:, aliased] = errors[:, aliased] = np.nan
    shifted, loss = coordinates.shifted(state.coef), state.loss * unit
    how = seen.census.weight, state.steps, state.converged
    return Found(coordinates.form, shifted, coef, errors, loss, *how)


class _Rows:
    """Passes over the rows that count: from memory if they are all there."""

    def __init__(
        self, data: Dataset, seen: Overview, coordinates: Coordinates, unit: float
    ) -> None:
        self._data, self._unit = data, unit
        self.coordinates, self.step, self.kept = coordinates, seen.step, seen.kept
        self._gaps = seen.moments.n < seen.moments.rows
        small = sum(batch.rows for batch in seen.kept) * len(coordinates.gram) < 1 << 23
        kept = (part for batch in seen.kept for part in coordinates.prepared(batch, unit))
        self._prepared = list(kept) if small else []

    def fold(self, function: Callable[[Batch], Any], merge: Callable[[Any, Any], Any]) -> Any:
        if self.step == 1:
            return reduce(merge, map(function, self.kept))
        function = partial(_on_complete, function) if self._gaps else function
        return self._data.fold(function, merge, placed=False)

    def sums(self, coef: Floats) -> Floats:
        if self.step == 1:
            return self.sample_sums(coef)
        return self.fold(partial(_sums, self.coordinates, self._unit, coef), pooled)  # type: ignore[no-any-return]

    def sample_sums(self, coef: Floats) -> Floats:
        if self._prepared:
            return reduce(pooled, [part.sums(coef) for part in self._prepared])
        return reduce(pooled, (_sums(self.coordinates, self._unit, coef, b) for b in self.kept))


def _search(rows: _Rows, coding: Coding, penalty: Floats) -> State:
    coordinates, schema = rows.coordinates, rows.coordinates.schema
    coef = np.zeros((len(schema.classes) - 1, len(coordinates.gram)))
    if schema.design.formula.intercept:
        coef[:, 0] = [math.log(share / schema.guess[0]) for share in schema.guess[1:]]
    with np.errstate(all="ignore"):
        if rows.step > 1 and rows.kept:
            # Most steps are taken on the sample. A faint penalty keeps it from being separated.
            faint = np.kron(np.eye(len(coef)), coordinates.gram) * 0.01
            faint += penalty / rows.step if len(penalty) else 0
            start = minimise(rows.sample_sums, coef, coordinates.gram, faint, 0.03)
            coef = start.coef if start.converged else coef
        watch = Watch(coordinates, coding.terms, rows.fold) if not len(penalty) else None
        tolerance = _TOLERANCE if rows.step == 1 else _LARGE_TOLERANCE
        state = minimise(rows.sums, coef, coordinates.gram, penalty, tolerance, watch)
        if not state.converged and watch:
            watch.conclude()
    if math.isnan(state.reach):
        raise DataError(
            "Logistic regression has no single best fit here: the classes are all but separated, "
            "or the features all but collinear. Use a larger l2, such as 1."
        )
    if not state.converged:
        warn(
            ConvergenceWarning(
                f"Logistic regression had not settled after {state.steps} steps, so its "
                "coefficients are not the best. Use a larger l2."
            )
        )
    return state


def _penalty_units(schema: Schema, coding: Coding, moments: Moments, standardize: bool) -> Floats:
    """What multiplies each raw coefficient, in the Moments' units, before it is penalised."""
    intercept = schema.design.formula.intercept
    if standardize:
        units = spreads(moments, coding.basis, intercept)
        units[units == 0] = 1.0
    else:
        units = scales(moments, coding.basis)
    units[: int(intercept)] = 0.0
    return units


def _penalty(sizes: Floats, others: int) -> Floats:
    """The matrix of the sum of the squared coefficients that `sizes` gives.

    With several classes it is about their mean, so that the choice of baseline makes no difference.
    """
    sizes = sizes.clip(-1e140, 1e140)  # enough to hold a coefficient at 0, and not to overflow
    squares = sizes.T @ sizes
    if others == 1:
        return squares
    between = np.eye(others) - 1 / (others + 1)
    return (between[:, None, :, None] * squares[:, None]).reshape(others * len(squares), -1)


def _errors(curvature: Floats, to_raw: Floats) -> Floats:
    sizes = abs(to_raw).max(1, keepdims=True)  # which keep the squares within range
    size, unit = to_raw.shape[1], to_raw / np.where(sizes > 0, sizes, 1.0)
    with np.errstate(all="ignore"):
        even = np.outer(*[curvature.diagonal() ** -0.5] * 2)  # so that units do not choose pivots
        inverse = np.linalg.inv(curvature * even) * even
        blocks = (inverse[at : at + size, at : at + size] for at in range(0, len(inverse), size))
        return np.sqrt([((unit @ block) * unit).sum(1) for block in blocks]) * sizes.T  # type: ignore[no-any-return]


def _sums(coordinates: Coordinates, unit: float, coef: Floats, batch: Batch) -> Floats:
    return reduce(pooled, (part.sums(coef) for part in coordinates.prepared(batch, unit)))


def _on_complete(function: Callable[[Batch], Any], batch: Batch) -> Any:
    return function(complete(batch))
