"""What every linear model can do, however its coefficients were found."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import numpy as np

from squarely.design import Batch, Coding, Dataset, Design, bind_new
from squarely.design.dataset import Reading, missing
from squarely.errors import DataError, ExtrapolationWarning, OptionError, warn
from squarely.kernels import jit
from squarely.kernels.lanes import Floats
from squarely.kernels.rows import FITTED, OUTSIDE
from squarely.kernels.tiles import HIGHEST, LOWEST
from squarely.linear.predictor import Predictor, Rows
from squarely.moments import Moments
from squarely.moments.accumulate import NO_CODES
from squarely.scores import Misses, Scores
from squarely.sources.base import Source


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(ABC):
    """It never changes, and holds sums rather than rows."""

    coding: Coding
    moments: Moments

    @property
    @abstractmethod
    def coef(self) -> Floats:
        """The coefficients, in the order of `terms`."""

    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    @property
    def design(self) -> Design:
        """What the model reads from data."""
        return self.coding.design

    @cached_property
    def formula(self) -> str:
        """The model, written out in full."""
        return str(self.design.formula)

    @property
    def terms(self) -> list[str]:
        """The name of each coefficient, "Intercept" first."""
        return list(self.coding.terms)

    @property
    def intercept(self) -> float:
        """0 for a model without one."""
        return float(self.coef[0]) if self.design.formula.intercept else 0.0

    @property
    def slope(self) -> float:
        """The coefficient of the only feature."""
        if len(self.coef) - self.design.formula.intercept != 1:
            raise NoSlopeError("Only a model with one feature has a slope. Use .coef and .terms.")
        return float(self.coef[-1])

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self.moments.n

    @property
    def dropped(self) -> int:
        """The number of rows left out, for a missing value or a weight of 0."""
        return self.moments.rows - self.moments.n

    @property
    def missing(self) -> Mapping[str, int]:
        """How many rows lacked a value, by column."""
        return MappingProxyType(missing(self.design, self.moments))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each numeric predictor in the rows used."""
        ends = self.moments.census[[LOWEST, HIGHEST], 1:-1].T.tolist()
        return {
            str(name): tuple(each) for name, each in zip(self.design.predictors, ends, strict=True)
        }

    @property
    def digits(self) -> int:
        """How many digits each coefficient needs for the written equation to predict as we do.

        Terms that cancel, as those of a cubic in calendar years do, need more than the usual six.
        """
        census, basis = self.moments.census, self.coding.basis
        lowest, highest = census[LOWEST, -1], census[HIGHEST, -1]
        with np.errstate(all="ignore"):
            sizes = np.log10(np.maximum(-census[LOWEST], census[HIGHEST]))
            columns = [sum(sizes[v] for v in column.monomial) for column in basis.columns]
            lost = np.log10(abs(self.coef)) + columns - np.log10(highest / 2 - lowest / 2)
        return int(np.clip(np.ceil(lost[np.isfinite(lost)].max(initial=0)) + 4, 6, 17))

    def predict(self, new: Any) -> Floats:
        """One value for each row of `new`, and NaN for a row that lacks a value.

        `new` is a table, matched by column name, or bare values in the order of the features.
        Values beyond the fitted range give an `ExtrapolationWarning`. A Dask frame gives a lazy
        series, and a Dask array a lazy array.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> fit.predict({"speed": [10, 20]}).round(1).tolist()
        [21.7, 61.1]
        """
        design = self.design
        if (
            type(new) is np.ndarray
            and new.shape[1:] == design.matrix_shape
            and new.dtype.kind == "f"
        ):
            # The short way, for a row at a time in a loop. Anything to report takes the long one.
            jit.count_job()
            if len(new) < 100:
                values, flags = self.predictor.evaluate((new,), NO_CODES, len(new), 1)
                if not flags:
                    return values[FITTED]  # type: ignore[no-any-return]
        reading, source = bind_new(design, new)
        job = partial(_predict, self.predictor, reading)
        return source.apply(reading.fields, job)  # type: ignore[no-any-return]

    def score(
        self, x: Any = None, y: Any = None, *, weights: Any = True, data: Any = None
    ) -> Scores:
        """MSE, RMSE, MAE and R² on these rows: `score(x, y)`, or `score(table)`.

        A weighted model's scores are weighted if the table has its column of weights. Give other
        `weights`, or None for none.

        >>> import squarely as sq
        >>> fit = sq.fit("dist ~ speed", "examples/cars.csv")
        >>> round(fit.score("examples/cars.csv").mae, 2)
        11.58
        """
        x = data if x is None else x
        return self.score_on(bind_new(self.design, x, y, target=True, weights=weights))

    def score_on(self, data: Dataset) -> Scores:
        """`score`, for rows that are bound already."""
        misses, rows = data.scan(partial(_misses, self.predictor), _both, placed=False)
        if not misses.n:
            raise DataError("There are no rows to score: none has every value that the model uses.")
        return misses.scores(rows, str(self.design.formula.target), bool(data.reading.weights))


class NoSlopeError(OptionError, AttributeError):
    """Also an AttributeError, so that `hasattr(fit, "slope")` tells whether there is one."""


class Extrapolation:
    """Predicts batch after batch, and remembers the first value beyond the fitted range."""

    def __init__(self, model: LinearModel | Predictor) -> None:
        self._predictor = model if isinstance(model, Predictor) else model.predictor
        self._first = ""

    def rows(self, batch: Batch, quadratic: Floats | None = None) -> Rows:
        rows = self._predictor.rows(batch, quadratic)
        if rows.flags & OUTSIDE and not self._first:
            self._first = self._predictor.first_outside(batch)
        return rows

    def warn(self) -> None:
        if self._first:
            warn(ExtrapolationWarning(f"{self._first} The model may not hold there."))


def _predict(predictor: Predictor, reading: Reading, source: Source) -> Floats:
    beyond = Extrapolation(predictor)
    parts = [beyond.rows(batch).fitted for batch in Dataset(reading, source).batches()]
    beyond.warn()
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _misses(predictor: Predictor, batch: Batch) -> tuple[Misses, int]:
    used = batch.grouped()
    return predictor.misses(used, predictor.rows(used).residuals), batch.rows


def _both(a: tuple[Misses, int], b: tuple[Misses, int]) -> tuple[Misses, int]:
    return a[0].merge(b[0]), a[1] + b[1]
