"""The arguments of the classification metrics, checked and coded."""

import math
from typing import Any

import numpy as np

from squarely.design.batch import only_used
from squarely.design.coding import recode, sorted_levels
from squarely.errors import DataError, SquarelyWarning, warn
from squarely.kernels.lanes import Floats
from squarely.sources.bare import as_numbers, as_vector
from squarely.sources.base import Labels, Level
from squarely.sources.opening import series_column


def _labels(values: Any, name: str) -> Labels:
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    labels = series_column(values, "label", name)
    assert isinstance(labels, Labels)
    if not len(labels.codes):
        raise DataError(f"{name} is empty. Give a label for each case.")
    if labels.codes.min() < 0:
        raise DataError(
            f"{name} is missing (NaN) at row {labels.codes.argmin()}. Fill it, or drop the row."
        )
    if any(isinstance(level, float) for level in labels.levels):
        raise DataError(f"{name} holds continuous values, not labels. Give the classes themselves.")
    return only_used(labels) if labels.declared else labels


def paired(
    y_true: Any, y_pred: Any, sample_weight: Any
) -> tuple[list[Level], Any, Any, Floats | None]:
    """The classes of both, each row's place among them on either side, and the weights."""
    true, predicted = _labels(y_true, "y_true"), _labels(y_pred, "y_pred")
    if isinstance(true.levels[0], str) != isinstance(predicted.levels[0], str):
        raise DataError("One of y_true and y_pred is text, and the other numbers. Convert one.")
    classes = sorted_levels(list({*true.levels, *predicted.levels}))
    weights = _weights(sample_weight, len(true.codes), len(predicted.codes), "y_pred")
    return classes, recode(tuple(classes), true), recode(tuple(classes), predicted), weights


def scored(
    y_true: Any, values: Any, sample_weight: Any, labels: Any, name: str, fewest: int = 2
) -> tuple[Any, Floats, Floats | None]:
    """Each row's class, its score or row of scores, and the weights."""
    true, scores = _labels(y_true, "y_true"), np.asarray(as_numbers(values, name), float)
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    given = true if labels is None else _labels(labels, "labels")
    classes = sorted_levels(given.levels)
    listed = given.levels if given.declared else classes
    if labels is not None:
        listed = list(dict.fromkeys(given.levels[code] for code in given.codes))
    if list(listed) != classes:
        warn(
            SquarelyWarning(
                f"{name} is taken in the sorted order of the classes ({str(classes)[1:-1]:.200}), "
                "as in scikit-learn, and not in the order given. A model that was fitted to a "
                "categorical has its declared order, so use its own score instead."
            )
        )
    columns = 2 if scores.ndim == 1 else scores.shape[1] if scores.ndim == 2 else 0
    if len(classes) != columns and not fewest <= len(classes) < columns == 2:
        raise DataError(
            f"There are {len(classes):,} classes, but {name} has the shape {scores.shape}. Give a "
            "column for each class, and `labels` if y_true lacks some."
        )
    weights = _weights(sample_weight, len(true.codes), len(scores), name)
    if not np.isfinite(scores).all():
        row = np.argwhere(~np.isfinite(scores))[0, 0]
        raise DataError(f"{name} is NaN or infinite at row {row}. Correct it, or drop the row.")
    if (actual := recode(tuple(classes), true)).min() < 0:
        raise DataError(f"y_true has a class at row {actual.argmin()} that `labels` lacks. Add it.")
    return actual, scores, weights


def _weights(given: Any, rows: int, others: int, name: str) -> Floats | None:
    weights = None if given is None else np.asarray(as_vector(given, "sample_weight"), float)
    if others == rows and weights is not None:
        name, others = "sample_weight", len(weights)
    if others != rows:
        raise DataError(
            f"The lengths differ: y_true has {rows:,} but {name} has {others:,}. Give one for each."
        )
    if weights is not None and not (weights.min() >= 0 and 0 < weights.sum() < math.inf):
        raise DataError("sample_weight must be finite, 0 or more, and not all 0. Correct it.")
    return weights
