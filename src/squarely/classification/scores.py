"""Accuracy, precision, recall, F1, log loss, ROC AUC and the confusion matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.kernels.lanes import Floats
from squarely.showing import Summarised
from squarely.sources.base import Level
from squarely.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class ClassScores(Summarised):
    """The scores over `n` rows. What is undefined is NaN.

    With two classes, precision, recall, F1 and ROC AUC are those of the `positive` one, the last.
    With more, they are plain means over the classes for which they are defined. `confusion` has a
    row for each actual class, and a column for each predicted one. `baseline` is the accuracy of
    always guessing `majority`, the commonest class in training.

    >>> import squarely as sq
    >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> scores = model.score([1, 2, 5, 6], ["no", "yes", "yes", "yes"])
    >>> scores.precision, scores.confusion.tolist()
    (1.0, [[1, 0], [1, 2]])
    """

    accuracy: float
    precision: float
    recall: float
    f1: float
    log_loss: float
    roc_auc: float
    baseline: float
    majority: Level
    classes: tuple[Level, ...]
    confusion: NDArray[Any]
    n: int
    dropped: int = 0
    target: str = "y"
    weighted: bool = False

    @staticmethod
    def of(
        classes: tuple[Level, ...],
        confusion: NDArray[Any],
        loss: float,
        areas: Sequence[float],
        majority: Level,
        about: dict[str, Any],
    ) -> "ClassScores":
        total = float(confusion.sum()) or math.nan
        each = np.array([*rates(confusion), areas])[:, -1 if len(classes) == 2 else 0 :]
        precision, recall, f1, area = (mean_of_defined(row) for row in each)
        accuracy, guessed = float(confusion.trace()), confusion[classes.index(majority)].sum()
        confusion = confusion.copy() if about["weighted"] else confusion.astype(np.int64)
        confusion.flags.writeable = False
        figures = accuracy / total, precision, recall, f1, loss / total, area
        return ClassScores(*figures, float(guessed) / total, majority, classes, confusion, **about)

    @property
    def positive(self) -> Level | None:
        """Of two classes, the last."""
        return self.classes[1] if len(self.classes) == 2 else None

    @property
    def confusion_matrix(self) -> NDArray[Any]:
        """`confusion`, under scikit-learn's name."""
        return self.confusion

    def table(self) -> Table:
        """Precision, recall and F1 for each class, and how many rows it has.

        >>> import squarely as sq
        >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
        >>> model.score([1, 2, 6], ["no", "yes", "yes"]).table()["recall"].tolist()
        [1.0, 0.5]
        """
        each = dict(zip(("precision", "recall", "f1"), rates(self.confusion), strict=True))
        return Table({"class": self.classes, **each, "n": self.confusion.sum(1)})

    def to_dict(self) -> dict[str, Any]:
        """The figures that `--json` prints."""
        return vars(self) | {"confusion": self.confusion.tolist(), "positive": self.positive}


def rates(confusion: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """Each class's precision, recall and F1."""
    return rates_of(confusion.diagonal(), confusion.sum(1), confusion.sum(0))


def rates_of(hits: Any, actual: Any, predicted: Any) -> tuple[Floats, Floats, Floats]:
    with np.errstate(invalid="ignore"):
        return hits / predicted, hits / actual, 2 * hits / (actual + predicted)


def mean_of_defined(values: Floats, weights: Floats | None = None) -> float:
    defined = ~np.isnan(values)
    shares = defined if weights is None else defined * weights
    return float(values[defined] @ shares[defined] / shares.sum()) if shares.any() else math.nan
