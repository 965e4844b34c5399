"""Fit a logistic regression: one pass to see the data, and then one for each Newton step."""

import math
from collections.abc import Callable
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np

from squarely.design import Batch, Coding, Dataset, bind
from squarely.errors import ConvergenceWarning, DataError, OptionError, warn
from squarely.kernels.lanes import Floats
from squarely.linear.aliasing import warn_of_aliases
from squarely.linear.estimate import Estimate
from squarely.models.base import validated
from squarely.models.logistic.coordinates import Coordinates, pooled
from squarely.models.logistic.newton import State, minimise
from squarely.models.logistic.overview import Overview, complete
from squarely.models.logistic.result import Logistic
from squarely.models.logistic.separation import Watch
from squarely.models.schema import schema_of
from squarely.models.shifting import scales, shifting
from squarely.moments import solve
from squarely.moments.layout import check_width
from squarely.moments.solution import aligned

# The reach of the last step. It is taken, which squares the coefficients' error; but the standard
# errors are from before it, and a pass over much data is too dear to spend on their tenth digit.
_TOLERANCE, _LARGE_TOLERANCE = 1e-10, 1e-9
_NO_PENALTY = np.zeros((0, 0))


def logistic(
    x: Any,
    y: Any = None,
    *,
    l2: float = 0.0,
    standardize: bool = True,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    test_size: float | None = None,
    cv: int | None = None,
    seed: int = 0,
    data: Any = None,
) -> Logistic:
    """Fit the log odds of each class as a linear model: `logistic(x, y)` or `("y ~ x", data)`.

    Args:
        x: Values of shape (n,) or (n, features), a series or a frame. Or else a formula.
        y: The n labels, of two or more classes. Or, after a formula, the data.
        l2: Adds `l2 / 2` times the sum of the squared coefficients, but for the intercept, to minus
            the log-likelihood. It is 1 over scikit-learn's `C`.
        standardize: Whether the penalty is on coefficients per standard deviation, so that the
            features' units make no difference.
        degree, intercept, test_size, cv, seed: As for `fit`.
        weights: A column's name, or n values. A row of weight 3 has the say of three such rows.

    Rows with a missing value are dropped and counted. Without a penalty, classes that the features
    separate are a `SeparationError`.

    >>> logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"]).predict([1, 6])
    array(['no', 'yes'], dtype=object)
    """
    options = {"degree": degree, "intercept": intercept, "weights": weights}
    rows = bind(x, data if y is None else y, **options, task="classification")
    return validated(
        partial(fit_dataset, l2=l2, standardize=standardize), rows, cv, test_size, seed
    )


def fit_dataset(data: Dataset, l2: float = 0.0, standardize: bool = True) -> Logistic:
    given: object = l2
    if not isinstance(given, Real) or not 0 <= l2 < math.inf:
        raise OptionError(f"l2 must be a number, 0 or more, not {l2!r:.40}.")
    seen = data.fold(Overview.of, Overview.merge, placed=False)
    schema, moments = schema_of(data, seen.census, Logistic.style, False), seen.moments
    if len(schema.classes) < 2:
        raise DataError(
            f"{data.design.formula.target} has only one class, {schema.classes[0]!r:.40}, in the "
            "rows that count. Give rows of at least two classes."
        )
    if len(schema.classes) > max(20, schema.n / 2):
        raise DataError(
            f"{data.design.formula.target} has {len(schema.classes):,} different values in "
            f"{schema.n:,} rows, so they seem amounts rather than classes. Use fit for those."
        )
    coding = Coding.of(data.design, moments)
    moments = aligned(moments, coding.basis)
    others, size = len(schema.classes) - 1, len(coding.terms)
    check_width(others * size, "Use fewer classes or features.")
    solution = None if l2 else solve(moments, coding.basis)
    coordinates = Coordinates.of(schema, coding, moments, solution)
    aliased = np.zeros(size, bool)
    if solution is not None and coordinates.whiten is not None:
        warn_of_aliases(Estimate(coding, moments, solution))
        aliased = solution.pivots[coding.basis.place] == 0
        if aliased.all():
            raise DataError("Every feature is 0 in every row. Give the model an intercept.")
    to_raw = coordinates.to_raw * scales(moments, coding.basis)[:, None]
    unit = seen.census.weight / schema.n  # weights are taken over their mean
    penalty = _NO_PENALTY
    if l2:
        sizes = (
            _standardized(coordinates, shifting(moments, coding.basis, 1.0))
            if standardize
            else to_raw
        )
        penalty = _penalty(sizes[int(data.design.formula.intercept) :], others) * (l2 / unit)
    state = _search(_Rows(data, seen, coordinates, unit), coding, penalty)
    coef, errors = state.coef @ to_raw.T, np.full((others, size), np.nan)
    if not l2:
        errors = _errors(state.sums[:-1, :-2], to_raw) / math.sqrt(unit)
    coef[:, aliased] = errors[:, aliased] = np.nan
    shares = np.array(schema.guess)
    null = -shares @ np.log(shares) if data.design.formula.intercept else math.log(others + 1)
    return Logistic(
        schema,
        coordinates.form,
        coordinates.shifted(state.coef),
        coef,
        errors,
        deviance=2 * state.loss * unit,
        null_deviance=2 * float(null) * seen.census.weight,
        l2=float(l2),
        standardize=bool(standardize),
        steps=state.steps,
        converged=state.converged,
    )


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


def _standardized(coordinates: Coordinates, columns: Floats) -> Floats:
    """`to_raw`, for coefficients per standard deviation of the user's `columns`."""
    spread = gram = coordinates.gram
    if coordinates.schema.design.formula.intercept:
        spread = gram - np.outer(gram[0], gram[0])
    variances = ((spread @ columns) * columns).sum(0)
    return coordinates.to_raw * np.sqrt(np.where(variances > 0, variances, 1.0))[:, None]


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
