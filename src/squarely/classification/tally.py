"""The counts behind classification scores, for some rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.classification.ranks import Ranks, probability_keys
from squarely.classification.scores import ClassScores
from squarely.design.coding import sorted_levels
from squarely.kernels.lanes import Floats
from squarely.sources.base import Level

LEAST = float(np.finfo(float).eps)  # a probability that log loss takes, so that it stays finite

_SCORES = 1 << 19  # distinct probabilities kept for ROC AUC, among all the classes


class Tally(NamedTuple):
    classes: tuple[Level, ...]
    confusion: Floats  # the weight of each actual class (down) and predicted class (across)
    loss: float  # the weighted sum of -log(the probability of the actual class)
    ranks: tuple[Ranks, ...]  # of each class against the rest
    n: int

    @staticmethod
    def of(
        classes: tuple[Level, ...],
        actual: NDArray[Any],
        probabilities: Floats,
        weights: Floats | None = None,
    ) -> "Tally":
        """`actual` has places among the classes. The likeliest is the one predicted."""
        size, predicted = len(classes), probabilities.argmax(1)
        losses = -np.log(probabilities[np.arange(len(actual)), actual].clip(LEAST, 1 - LEAST))
        ranks = tuple(
            Ranks.of(probability_keys(column), actual == at, weights).within(_SCORES // size)
            for at, column in enumerate(probabilities.T)
        )
        loss = float(losses.sum() if weights is None else (losses * weights).sum())
        return Tally(classes, confusion(actual, predicted, size, weights), loss, ranks, len(actual))

    def merge(self, more: "Tally") -> "Tally":
        if more.classes != self.classes:
            classes = self.classes + tuple(c for c in more.classes if c not in self.classes)
            return self.among(classes).merge(more.among(classes))
        pairs, limit = zip(self.ranks, more.ranks, strict=True), _SCORES // len(self.classes)
        ranks = tuple(a.merge(b).within(limit) for a, b in pairs)
        counts = self.confusion + more.confusion
        return Tally(self.classes, counts, self.loss + more.loss, ranks, self.n + more.n)

    def among(self, classes: tuple[Level, ...]) -> "Tally":
        """With these classes in this order. No row has, or was given any chance of, a new one."""
        picks = [self.classes.index(c) if c in self.classes else -1 for c in classes]
        never = Ranks(np.zeros(1, np.int64), np.zeros(1), np.array([self.confusion.sum()]))
        ranks = tuple((*self.ranks, never)[at] for at in picks)
        counts = np.pad(self.confusion, (0, 1))[np.ix_(picks, picks)]
        return Tally(classes, counts, self.loss, ranks, self.n)

    def scores(
        self, rows: int, target: str, weighted: bool, known: Sequence[Level], majority: Level
    ) -> ClassScores:
        """`known` are the model's classes in order, and `majority` the commonest in training."""
        whole = self.among(tuple(sorted_levels(list({*self.classes, *known}), known)))
        about = {"n": self.n, "dropped": rows - self.n, "target": target, "weighted": weighted}
        areas = [ranks.area for ranks in whole.ranks]
        return ClassScores.of(whole.classes, whole.confusion, whole.loss, areas, majority, about)


def confusion(
    actual: NDArray[Any], predicted: NDArray[Any], size: int, weights: Floats | None
) -> NDArray[Any]:
    cells = actual.astype(np.intp) * size + predicted
    return np.bincount(cells, weights, size * size).reshape(size, size)
