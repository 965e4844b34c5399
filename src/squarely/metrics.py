"""Scores, with scikit-learn's names and arguments.

Each regression score takes `y_true` and `y_pred` of shape (n,) or (n, outputs), where (n, 1) counts
as (n,), and optional `sample_weight` of shape (n,). `multioutput` is "uniform_average",
"raw_values" for an array with a score for each output, or the outputs' weights. NaN and infinity
are errors.
"""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from squarely.classification.metrics import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    log_loss,
    precision_score,
    recall_score,
    roc_auc_score,
)
from squarely.errors import DataError, DataTypeError, OptionError
from squarely.kernels import jit
from squarely.kernels.inputs import Array
from squarely.kernels.misses import DEVIATIONS, LARGEST, LIGHTEST, ROWS, WEIGHT
from squarely.scores import Misses
from squarely.sources.bare import as_numbers, as_vector

__all__ = [
    "accuracy_score",
    "confusion_matrix",
    "f1_score",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "root_mean_squared_error",
]

_MSE, _RMSE, _MAE, _R2 = map(attrgetter, ("mse", "rmse", "mae", "r2"))


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean of `(y_true - y_pred)²`.

    >>> mean_squared_error([3, -0.5, 2, 7], [2.5, 0, 2, 8])
    0.375
    """
    return _score(_MSE, y_true, y_pred, sample_weight, multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The square root of the mean squared error, in the target's own unit.

    >>> root_mean_squared_error([1, 2], [4, 5])
    3.0
    """
    return _score(_RMSE, y_true, y_pred, sample_weight, multioutput)


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean of `|y_true - y_pred|`.

    >>> mean_absolute_error([3, -0.5, 2, 7], [2.5, 0, 2, 8])
    0.5
    """
    return _score(_MAE, y_true, y_pred, sample_weight, multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    force_finite: bool = False,
) -> Any:
    """`1 - MSE / var(y_true)`: 1 is perfect, 0 is as good as guessing the mean, and less is worse.

    For a constant target it is NaN; or with `force_finite`, 1 if the predictions are perfect and
    else 0. `multioutput` may also be "variance_weighted".

    >>> r2_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    score = _finite_r2 if force_finite else _R2
    return _score(score, y_true, y_pred, sample_weight, multioutput, spreads=True)


def _finite_r2(misses: Misses) -> float:
    return float(misses.rmse == 0) if math.isnan(misses.r2) else misses.r2


def _score(
    score: Callable[[Misses], float],
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None,
    multioutput: str | ArrayLike,
    spreads: bool = False,
) -> Any:
    jit.count_job()
    true, predicted = _outputs(y_true, "y_true"), _outputs(y_pred, "y_pred")
    weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
    if true.shape != predicted.shape or (weights is not None and len(weights) != len(true)):
        given = {"y_true": true, "y_pred": predicted, "sample_weight": weights}
        shapes = ", ".join(f"{name} is {a.shape}" for name, a in given.items() if a is not None)
        raise DataError(f"The shapes differ: {shapes}. Give one prediction for each target.")
    named = multioutput if isinstance(multioutput, str) else None
    if true.ndim == 1 and named == "uniform_average":
        misses = Misses.of(true, predicted, weights, spreads=spreads)
        return score(_sound(misses, true, predicted, weights, spreads))
    true, predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
    each = Misses.of_each(true, predicted, weights, spreads)
    each = [_sound(*own, weights, spreads) for own in zip(each, true.T, predicted.T, strict=True)]
    scores = np.array([score(misses) for misses in each])
    if named == "raw_values":
        return scores
    shares = _shares(each, multioutput, spreads)
    return float(np.average(scores[shares != 0], weights=shares[shares != 0]))


def _outputs(values: ArrayLike, name: str) -> Array:
    array = as_numbers(values, name)
    if array.dtype.kind in "Mm":
        raise DataTypeError(
            f"{name} holds times. Convert them to numbers in a unit of your choice."
        )
    if array.ndim not in (1, 2) or not array.size:
        problem = f"has the shape {array.shape}" if array.size else "is empty"
        raise DataError(f"{name} {problem}. Give a value, or a row of values, for each case.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _sound(
    misses: Misses, true: Array, predicted: Array, weights: Array | None, spreads: bool
) -> Misses:
    """These sums if they can be trusted; or else an error, or the sums in a better unit."""
    figures = misses.figures.tolist()
    if figures[ROWS] < len(true) or figures[LIGHTEST] < 0:
        _refuse_values({"y_true": true, "y_pred": predicted, "sample_weight": weights})
    if weights is not None and not 1e-100 < figures[WEIGHT] < 1e100:
        if not (heaviest := weights.max()):
            raise DataError("Every sample_weight is 0. Give some row a positive weight.")
        weights = weights / heaviest
        misses = Misses.of(true, predicted, weights, spreads=spreads)
        return _sound(misses, true, predicted, weights, spreads)
    size = 1e308 if figures[ROWS] < len(true) else figures[LARGEST]  # a difference overflowed
    if size and not 1e-100 < size < 1e100:  # squares may have left float64's range
        scale = math.ldexp(1.0, min(1000, -math.frexp(size)[1]))
        return Misses.of(true, predicted, weights, spreads=spreads, scale=scale)
    return misses


def _refuse_values(given: dict[str, Array | None]) -> None:
    for name, values in given.items():
        if values is None:
            continue
        wrong = ~np.isfinite(values) | ((values < 0) if name == "sample_weight" else False)
        if wrong.any():
            row = int(wrong.argmax())
            value = values[row]
            what = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "negative"
            raise DataError(f"{name} is {what} at row {row}. Correct the value, or drop the row.")


def _shares(each: list[Misses], multioutput: str | ArrayLike, spreads: bool) -> Array:
    """The weight of each output in the average."""
    if not isinstance(multioutput, str):
        shares = as_vector(multioutput, "multioutput")
        if len(shares) != len(each) or not shares.sum() > 0:
            raise OptionError(f"multioutput needs {len(each)} weights with a positive sum.")
        return shares
    if multioutput == "variance_weighted" and spreads:
        least = min(misses.scale for misses in each)
        shares = np.array([m.figures[DEVIATIONS] * (least / m.scale) ** 2 for m in each])
        return shares if shares.any() else np.ones(len(each))
    if multioutput != "uniform_average":
        raise OptionError(
            f"multioutput cannot be {multioutput!r}. Give 'uniform_average', 'raw_values', "
            "weights, or for R² 'variance_weighted'."
        )
    return np.ones(len(each))
