"""Classification scores, with scikit-learn's names and arguments.

Labels may be text, numbers or Booleans, and none may be missing. What is undefined is NaN.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from squarely.classification.inputs import paired, scored
from squarely.classification.ranks import Ranks
from squarely.classification.scores import mean_of_defined, rates_of
from squarely.classification.tally import LEAST, confusion
from squarely.errors import DataError, LimitError, OptionError
from squarely.kernels.lanes import Floats
from squarely.limits import MAX_COLUMNS
from squarely.sources.base import Level
from squarely.sources.columns import tidy_level


def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The share of the predictions that are right; or without `normalize`, their number.

    >>> accuracy_score(["a", "b", "b", "a"], ["a", "b", "a", "a"])
    0.75
    """
    _, actual, predicted, weights = paired(y_true, y_pred, sample_weight)
    right = actual == predicted
    hits = np.count_nonzero(right) if weights is None else weights @ right
    return float(hits / (_total(actual, weights) if normalize else 1))


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> NDArray[Any]:
    """A row for each actual class and a column for each predicted one, sorted or as in `labels`.

    `normalize` gives shares of each row ("true"), of each column ("pred"), or of "all".

    >>> confusion_matrix([0, 1, 1], [0, 1, 0]).tolist()
    [[1, 0], [1, 1]]
    """
    axes = {None: None, "true": 1, "pred": 0, "all": None}
    if normalize not in axes:
        raise OptionError(f"normalize cannot be {normalize!r}. Give 'true', 'pred', 'all' or None.")
    classes, actual, predicted, weights = paired(y_true, y_pred, sample_weight)
    if len(classes) > MAX_COLUMNS:
        raise LimitError(f"{len(classes):,} classes are too many for a matrix. Merge rare ones.")
    picks = _picks(classes, labels)
    counts = confusion(actual, predicted, len(classes) + 1, weights)[np.ix_(picks, picks)]
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axes[normalize], keepdims=True) if normalize else counts


def precision_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Any:
    """Of the rows predicted as a class, the share that are. The options are `f1_score`'s.

    >>> precision_score([0, 1, 1, 1], [0, 1, 0, 0])
    1.0
    """
    return _rate(0, y_true, y_pred, **options)


def recall_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Any:
    """Of the rows of a class, the share that are found. The options are `f1_score`'s.

    >>> recall_score([0, 0, 1, 1], [0, 0, 1, 0])
    0.5
    """
    return _rate(1, y_true, y_pred, **options)


def f1_score(y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> Any:
    """The harmonic mean of precision and recall.

    Args:
        average: "binary" for the class `pos_label` alone. Or "macro", "weighted" or "micro" over
            the classes in `labels`, by default all; or None for an array with each one's score.
        pos_label: By default 1 if that is a label, and otherwise the last in sorted order.
        zero_division: The score where it is undefined. NaN, the default, is left out of averages.
        sample_weight: A weight for each row.

    >>> f1_score([0, 1, 1, 1], [1, 1, 1, 0]) == 2 / 3
    True
    """
    return _rate(2, y_true, y_pred, **options)


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: ArrayLike | None = None,
) -> float:
    """The mean of minus the log of the probability given to the actual class.

    `y_proba` has a column for each class in sorted order, or is the probability of the second of
    two. Give `labels` if `y_true` lacks some of the classes.

    >>> log_loss(["no", "yes"], [0.5, 0.5]) == math.log(2)
    True
    """
    actual, chances, weights = scored(y_true, y_proba, sample_weight, labels, "y_proba")
    _check_probabilities(chances, "y_proba")
    if chances.ndim == 1:
        own = np.where(actual, chances, 1 - chances)
    else:
        own = chances[np.arange(len(actual)), actual]
    losses = -np.log(own.clip(LEAST, 1 - LEAST))
    whole = losses.sum() if weights is None else weights @ losses
    return float(whole / (_total(actual, weights) if normalize else 1))


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    multi_class: str = "ovr",
    labels: ArrayLike | None = None,
) -> Any:
    """The chance that a row of the last class has a higher score than a row of the other.

    With a column of `y_score` for each class, each is set against the rest ("ovr") or against each
    other class ("ovo"), and `average` is "macro", "weighted", or None to give them all.

    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    if multi_class not in ("ovr", "ovo") or average not in ("macro", "weighted", None):
        raise OptionError(
            "multi_class must be 'ovr' or 'ovo', and average 'macro', 'weighted' or None."
        )
    actual, scores, weights = scored(y_true, y_score, sample_weight, labels, "y_score", 1)
    bits = (scores + 0.0).view(np.int64)
    keys = bits ^ (bits >> 63 & 2**63 - 1)  # integers in the same order
    if keys.ndim == 1 or keys.shape[1] == 2:
        return Ranks.of(keys if keys.ndim == 1 else keys[:, 1], actual == 1, weights).area

    def area(own: int, rows: Any = slice(None)) -> float:
        part = None if weights is None else weights[rows]
        return Ranks.of(keys[rows, own], actual[rows] == own, part).area

    size = keys.shape[1]
    shares = np.bincount(actual, weights, size).astype(float)
    if multi_class == "ovr":
        areas = np.array([area(own) for own in range(size)])
    else:
        pairs = [(a, b, (actual == a) | (actual == b)) for a in range(size) for b in range(a)]
        areas = np.array([(area(a, rows) + area(b, rows)) / 2 for a, b, rows in pairs])
        shares = np.array([shares[a] + shares[b] for a, b, _ in pairs])
    return mean_of_defined(areas, shares if average == "weighted" else None) if average else areas


def _rate(
    which: int,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = math.nan,
) -> Any:
    if average not in ("binary", "macro", "micro", "weighted", None):
        raise OptionError(
            f"average cannot be {average!r}. Give 'binary', 'macro', 'micro', 'weighted' or None."
        )
    classes, actual, predicted, weights = paired(y_true, y_pred, sample_weight)
    if average == "binary":
        labels = [_positive(classes, pos_label)]
    right = (actual == predicted) * (1.0 if weights is None else weights)
    each = (actual, right), (actual, weights), (predicted, weights)
    counts = np.array([np.bincount(rows, by, len(classes) + 1) for rows, by in each])[
        :, _picks(classes, labels)
    ]
    found = rates_of(*(counts.sum(1, keepdims=True) if average == "micro" else counts))[which]
    found[np.isnan(found)] = 0.0 if zero_division == "warn" else zero_division
    return (
        mean_of_defined(found, counts[1] if average == "weighted" else None) if average else found
    )


def _positive(classes: Sequence[Level], given: Any) -> Any:
    if len(classes) > 2:
        raise OptionError(
            f"There are {len(classes):,} classes, so none is the positive one. Give an average, "
            "such as average='macro'."
        )
    if given is None:
        return 1 if 1 in classes or classes in ([0], [-1]) else classes[-1]
    if len(classes) == 2 and tidy_level(given) not in classes:
        raise OptionError(
            f"pos_label is {given!r}, but the labels are {classes}. Give one of them."
        )
    return given


def _check_probabilities(chances: Floats, name: str) -> None:
    if chances.min() < 0 or chances.max() > 1:
        raise DataError(f"{name} has values outside 0 to 1. Give probabilities.")
    if chances.ndim == 2 and abs(chances @ np.ones(chances.shape[1]) - 1).max() > 0.02:
        raise DataError(f"The rows of {name} do not sum to 1. Give each class's probability.")


def _total(actual: NDArray[Any], weights: Floats | None) -> float:
    return len(actual) if weights is None else float(weights.sum())


def _picks(classes: list[Level], labels: Any) -> list[int]:
    """The places of the `labels`. One that no row has is just past the last class."""
    if labels is None:
        return list(range(len(classes)))
    places: dict[Level | None, int] = {level: at for at, level in enumerate(classes)}
    return [
        places.get(tidy_level(each), len(classes)) for each in np.asarray(labels, object).tolist()
    ]
