"""How far predictions miss: MSE, RMSE, MAE and R², from sums that merge."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from squarely.kernels import threads
from squarely.kernels.inputs import Array, Inputs, inputs_for, readable, run
from squarely.kernels.lanes import Floats
from squarely.kernels.misses import ABSOLUTES, DEVIATIONS, ROWS, SQUARES, WEIGHT, measure, pool
from squarely.showing import Summarised

_COLUMNS = 16  # of several outputs, that one call of the kernel takes


@dataclass(frozen=True, repr=False)
class Scores(Summarised):
    """The four scores over `n` rows, in the units of `target`. R² is always about the mean.

    `dropped` rows lacked a value, had no weight, or had a level that the model does not know.

    >>> import squarely as sq
    >>> scores = sq.fit([1, 2, 3], [2, 4, 6]).score([1, 3], [3, 6])
    >>> scores.mse, scores.mae, scores.n
    (0.5, 0.5, 2)
    """

    mse: float
    rmse: float
    mae: float
    r2: float
    n: int
    dropped: int = 0
    target: str = "y"
    weighted: bool = False


class Misses(NamedTuple):
    """The figures of `kernels.misses`, for values that were multiplied by `scale`."""

    figures: Floats
    scale: float = 1.0

    @staticmethod
    def of(
        target: Array,
        other: Array,
        weights: Array | None = None,
        *,
        errors: bool = False,
        spreads: bool = True,
        scale: float = 1.0,
    ) -> "Misses":
        """`other` is the predictions, or with `errors` the residuals. R² needs `spreads`."""
        inputs, arrays = _inputs(target, other, weights)
        options = 1, len(arrays) > 2, errors, spreads, scale

        def part(span: tuple[int, int]) -> Misses:
            return Misses(run(measure, inputs, *span, *options)[0], scale)

        spans = threads.spans(len(target), 7e-10 * len(target))
        return reduce(Misses.merge, threads.ordered(part, spans))

    @staticmethod
    def of_each(
        targets: Array, predictions: Array, weights: Array | None, spreads: bool
    ) -> list["Misses"]:
        """For each column. Many are read a few at a time, since their rows share cache lines."""
        rows, outputs = targets.shape
        if outputs <= _COLUMNS and rows > 100_000:  # so threads share the rows instead
            pairs = zip(targets.T, predictions.T, strict=True)
            return [Misses.of(*pair, weights, spreads=spreads) for pair in pairs]

        def part(first: int) -> Floats:
            own = slice(first, first + _COLUMNS)
            inputs, arrays = _inputs(targets[:, own], predictions[:, own], weights)
            options = arrays[-1].shape[1], len(arrays) > 2, False, spreads, 1.0
            return run(measure, inputs, 0, rows, *options)

        firsts = range(0, outputs, _COLUMNS)
        parts = threads.ordered(part, firsts) if rows > 1000 else map(part, firsts)
        return [Misses(figures) for each in parts for figures in each]

    def merge(self, more: "Misses") -> "Misses":
        figures = self.figures.copy()
        pool(figures, more.figures)
        return Misses(figures, self.scale)

    @property
    def n(self) -> int:
        return int(self.figures[ROWS])

    @property
    def mse(self) -> float:
        return self._mean(SQUARES) / self.scale / self.scale

    @property
    def rmse(self) -> float:
        return math.sqrt(self._mean(SQUARES)) / self.scale

    @property
    def mae(self) -> float:
        return self._mean(ABSOLUTES) / self.scale

    @property
    def r2(self) -> float:
        return 1.0 - self._mean(SQUARES) / (self._mean(DEVIATIONS) or math.nan)

    def scores(self, rows: int, target: str, weighted: bool) -> Scores:
        return Scores(
            self.mse, self.rmse, self.mae, self.r2, self.n, rows - self.n, target, weighted
        )

    def _mean(self, figure: int) -> float:
        return float(self.figures[figure]) / (float(self.figures[WEIGHT]) or math.nan)


def _inputs(target: Array, other: Array, weights: Array | None) -> tuple[Inputs, list[Array]]:
    """With the arrays, which must outlive the kernel."""
    arrays = [readable(each) for each in (weights, target, other) if each is not None]
    return inputs_for(arrays, 2e-6 * target.size), arrays
