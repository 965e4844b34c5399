"""Invert a fit for the measurements that a user gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from squarely.design.batch import as_floats
from squarely.errors import DataError, ExtrapolationWarning, OptionError, warn
from squarely.formula import Name, evaluate, names_in
from squarely.kernels.lanes import Floats
from squarely.kernels.tiles import SCALE
from squarely.language import later
from squarely.linear.calibration.curve import Curve
from squarely.linear.estimate import Estimate
from squarely.showing import Summarised
from squarely.sources.bare import as_numbers
from squarely.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Summarised):
    """For each measured `y`: `x` and its interval. They are floats if `y` was one, or else arrays.

    An end that the data cannot fix is infinite. `feature` and `target` name what `x` and `y` are
    values of; `formula` is the fit's, whose transformations have been allowed for.

    >>> import squarely as sq
    >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
    >>> fit.invert([20, 60]).x.round(1).tolist()
    [9.6, 19.7]
    """

    y: Any
    x: Any
    lower: Any
    upper: Any
    extrapolated: Any  # whether x is beyond the fitted range
    level: float
    feature: str
    target: str
    formula: str
    transformed: bool = False
    in_days: bool = False  # whether the feature is a time

    @property
    def bounded(self) -> Any:
        """Whether both ends of the interval are finite."""
        return np.isfinite(self.lower) & np.isfinite(self.upper)

    def __float__(self) -> float:
        return float(self.x)

    def table(self) -> Table:
        """A row for each measurement.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.invert([20, 60]).table().columns
        ('y', 'x', 'lower', 'upper', 'extrapolated')
        """
        names = ("y", "x", "lower", "upper", "extrapolated")
        note = later(
            "{percent:g}% intervals for {feature}, given a new measurement of {target}.",
            percent=100 * self.level,
            feature=self.feature,
            target=self.target,
        )
        return Table({name: np.atleast_1d(getattr(self, name)) for name in names}, note)

    def dates(self) -> tuple[Any, ...]:
        """`x`, `lower` and `upper` as datetime64 in UTC, for a feature of dates. NaT is no end.

        >>> import squarely as sq
        >>> days = np.arange("2024-03-01", "2024-03-04", dtype="M8[D]")
        >>> str(sq.fit(days, [10, 20, 30]).invert(25).dates()[0])
        '2024-03-02T12:00:00.000000'
        """
        if not self.in_days:
            raise OptionError(f"{self.feature} is not a time. Use .x, .lower and .upper.")
        ticks = np.rint(np.array([self.x, self.lower, self.upper]) * 86_400e6)
        return tuple(np.where(abs(ticks) < 9e18, ticks, np.nan).astype("M8[us]"))

    def to_dict(self) -> dict[str, Any]:
        """Its figures, by name.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.invert(40).to_dict()["bounded"].item()
        True
        """
        return vars(self) | {"bounded": self.bounded}


def invert(fit: Estimate, y: Any, level: float = 0.95, weights: Any = None) -> Calibration:
    """`y` is one measurement or several, as the target's column would hold them."""
    curve, given = Curve(fit, level), as_floats(as_numbers(y, "y"))
    if given.ndim > 1 and given.shape[1:] != (1,):
        raise DataError(f"y has the shape {given.shape}. Give one value, or a list of them.")
    measured, target, predictor = given.flatten(), fit.design.formula.target, curve.predictor
    if np.isinf(measured).any():
        raise DataError(f"y is infinite at row {np.isinf(measured).argmax()}. Give finite values.")
    spread, values = _new_variances(fit, weights, len(measured)), measured
    if len(names := names_in(target)) == 1:
        values = evaluate(target, {names[0]: measured}, "row {}".format)
    found, known = np.full((3, len(values)), np.nan), ~np.isnan(values)
    if known.any():
        rows = slice(None) if known.all() else known
        found[0, rows] = x = curve.solve(values[rows], measured[rows])
        found[1:, rows] = curve.ends(x, values[rows], spread[rows])
    slack = 4e-16 * abs(curve.range).max() + 1e-13 * curve.width
    beyond = (found[0] < curve.range[0] - slack) | (found[0] > curve.range[1] + slack)
    found = curve.unwrapped(found)
    if (none := known & ~np.isfinite(found[0])).any():
        raise DataError(
            f"No {curve.feature} gives {curve.target} = {measured[none][0]:.10g}: the line reaches "
            f"it only at a value that {predictor} cannot have. Check the measurement."
        )
    if beyond.any():
        warn(
            ExtrapolationWarning(
                f"Extrapolating: {curve.target} = {measured[beyond][0]:.10g} gives {curve.feature} "
                f"= {found[0, beyond][0]:.10g}, outside the range that was fitted, "
                f"{curve.written_range()}. The model may not hold there."
            )
        )
    ends = np.minimum(*found[1:]), np.maximum(*found[1:])
    columns: list[Any] = [measured, found[0], *ends, beyond]
    for column in columns:
        column.flags.writeable = False
    y, x, lower, upper, outside = columns if given.ndim else [each.item() for each in columns]
    transformed = not (isinstance(predictor, Name) and isinstance(target, Name))
    in_days = fit.design.kinds.get(curve.feature) == "time"
    names = curve.feature, curve.target, fit.formula
    return Calibration(y, x, lower, upper, outside, level, *names, transformed, in_days)


def _new_variances(fit: Estimate, weights: Any, count: int) -> Floats:
    """Of the new measurements, over sigma²."""
    if weights is None and fit.design.weights is not None:
        raise OptionError(
            "The fit is weighted, so the spread of a new measurement depends on its weight. "
            "Give weights, on the scale of the fit's own."
        )
    given = as_floats(as_numbers(1 if weights is None else weights, "weights")).ravel()
    if len(given) not in (1, count):
        raise DataError(
            f"There are {len(given):,} weights for {count:,} values. Give one for each."
        )
    if not (usable := (given > 0) & (given < np.inf)).all():
        raise DataError(f"A new value's weight must be positive, not {given[~usable][0]}.")
    return np.broadcast_to(1 / (given * fit.solution.form[SCALE, 0]), count)
