"""Confidence and prediction intervals for new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset, bind_new
from squarely.errors import DataError, OptionError
from squarely.kernels.lanes import Floats
from squarely.kernels.products import times, transposed
from squarely.kernels.rows import OUTSIDE
from squarely.kernels.tiles import SCALE
from squarely.language import later
from squarely.linear.distributions import t_critical
from squarely.linear.estimate import Estimate
from squarely.linear.model import Extrapolation
from squarely.linear.predictor import quadratic_form
from squarely.showing import Summarised
from squarely.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Interval(Summarised):
    """For each row: the prediction, its interval, and whether it is beyond the fitted range.

    >>> import squarely as sq
    >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
    >>> found = fit.interval([10], "confidence")
    >>> found.lower.round(1).tolist(), found.upper.round(1).tolist()
    ([15.5], [28.0])
    """

    fit: Floats
    lower: Floats
    upper: Floats
    extrapolated: NDArray[np.bool_]
    kind: str
    level: float

    def table(self) -> Table:
        """A row for each prediction.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.interval([10, 20]).table().columns
        ('row', 'fit', 'lower', 'upper', 'extrapolated')
        """
        columns = {name: getattr(self, name) for name in ("fit", "lower", "upper", "extrapolated")}
        if self.kind == "prediction":
            note = later("{percent:g}% prediction intervals.", percent=100 * self.level)
        else:
            note = later("{percent:g}% confidence intervals.", percent=100 * self.level)
        return Table({"row": np.arange(len(self.fit)), **columns}, note)


class Bands:
    """Finds the intervals of batch after batch of new rows."""

    def __init__(self, fit: Estimate, kind: str, level: float) -> None:
        if kind not in ("prediction", "confidence"):
            raise OptionError(
                f"An interval cannot be of kind {kind!r}. Choose 'prediction', for one new value, "
                "or 'confidence', for the mean."
            )
        self.fit, self.kind, self.level = fit, kind, level
        self.reach = t_critical(level, fit.df_test) * fit.noise / fit.solution.form[SCALE, -1]
        self.beyond = Extrapolation(fit)
        self._forms = _forms(fit)

    def bind(self, new: Any, weights: Any) -> Dataset:
        """The new rows, with their weights if the interval needs them."""
        design = self.fit.design
        if self.kind == "confidence" or (weights is None and design.weights is None):
            return bind_new(design, new)
        data = bind_new(design, new, weights=True if weights is None else weights)
        if data.reading.weights is None:
            column = f", or a column {design.weights!r} in the data" if design.weights else ""
            raise OptionError(
                "The fit is weighted, so the spread of a new value depends on its weight. "
                f"Give weights{column}; or ask for a confidence interval."
            )
        return data

    def variances(self, batch: Batch) -> tuple[Floats, Floats, int]:
        """The predictions, their variances over sigma², and the kernel's flags."""
        rows = self.beyond.rows(batch, self._forms[0])
        variances = np.maximum(rows.quadratic[0], 0.0)
        if len(self._forms) > 1:
            blind, whole = (
                self.fit.predictor.rows(batch, each).quadratic[0] for each in self._forms[1:]
            )
            variances[blind > 1e-12 * whole] = np.nan
        return rows.fitted, variances, rows.flags

    def of(self, batch: Batch) -> Interval:
        fitted, variances, flags = self.variances(batch)
        if self.kind == "prediction":
            weights = 1.0 if batch.weights is None else batch.weights.astype(float)
            with np.errstate(divide="ignore"):
                variances += 1.0 / (weights * self.fit.solution.form[SCALE, 0])
        half = self.reach * np.sqrt(variances)
        outside = (
            self.fit.predictor.outside(batch) if flags & OUTSIDE else np.zeros(batch.rows, bool)
        )
        return Interval(fitted, fitted - half, fitted + half, outside, self.kind, self.level)


def interval(fit: Estimate, new: Any, kind: str, level: float, weights: Any) -> Interval:
    bands, same = Bands(fit, kind, level), isinstance(weights, int | float | np.number)
    if same and not 0 < weights < np.inf:
        raise DataError(f"A new value's weight must be positive, not {weights}.")
    batches = (bind_new(fit.design, new) if same else bands.bind(new, weights)).batches()
    if same:
        batches = (each._replace(weights=np.full(each.rows, weights, float)) for each in batches)
    parts = [bands.of(batch) for batch in batches]
    bands.beyond.warn()
    if len(parts) == 1:
        return parts[0]
    columns = ("fit", "lower", "upper", "extrapolated")
    whole: list[Any] = [np.concatenate([getattr(part, name) for part in parts]) for name in columns]
    return Interval(*whole, kind, level)  # type: ignore[call-arg]


def _forms(fit: Estimate) -> list[Floats]:
    """The variance's quadratic form; then, if some rows are blind, theirs and the leverage's."""
    if not fit.sandwich:
        return [fit.leverage_form]
    loadings = fit.loadings(fit.solution.inverse[:, : len(fit.effects)])
    meats = [meat for meat in (fit.sandwich.meat, fit.sandwich.blind) if meat is not None]
    forms = [quadratic_form(times(loadings, times(meat, transposed(loadings)))) for meat in meats]
    return forms + [fit.leverage_form] * (len(forms) - 1)
