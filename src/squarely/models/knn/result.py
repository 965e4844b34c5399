"""A nearest-neighbours model, which is its training rows."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from squarely.design.options import check_number
from squarely.design.saving import numbers
from squarely.errors import DataError, SquarelyWarning, warn
from squarely.kernels.lanes import Floats, Indices
from squarely.modelfile import Json, PathName
from squarely.models.base import Supervised
from squarely.models.knn.index import Index
from squarely.models.schema import Schema
from squarely.tables import Table

WEIGHTS = ("uniform", "distance")

_CELLS = 1 << 22  # neighbours that are held at a time
_TRIED = 1000  # rows that `by_k` predicts


@dataclass(frozen=True, eq=False, repr=False)
class Neighbors(Supervised):
    """Of rows that are equally near, the earlier counts. Of classes that tie, the first wins.

    >>> import squarely as sq
    >>> model = sq.knn("dist ~ speed", "examples/cars.csv", k=3)
    >>> model.k, model.task, model.predict([10]).tolist()
    (3, 'regression', [26.0])
    """

    kind: ClassVar[str] = "knn"
    remembers: ClassVar[bool] = True

    k: int
    weights: str
    standardize: bool
    index: Index
    targets: NDArray[Any]  # numbers, or places among the classes

    @property
    def options(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "weights": None if self.weights == "uniform" else self.weights,
            "standardize": None if self.standardize else False,
            "task": self.task,
        }

    def neighbors(self, new: Any) -> tuple[Floats, Indices]:
        """For each row of `new`: how far its neighbours are, nearest first, and which they are.

        They are numbered from 0 among the rows that were used. A row with a gap gets NaN and -1.

        >>> import squarely as sq
        >>> model = sq.knn([1, 2, 4, 8], ["a", "a", "b", "b"], k=2, standardize=False)
        >>> distances, rows = model.neighbors([5])
        >>> distances.tolist(), rows.tolist()
        ([[1.0, 3.0]], [[2, 1]])
        """
        found = self.evaluated(new, self._neighbors)
        return found[:, 0], np.nan_to_num(found[:, 1], nan=-1).astype(np.int64)

    def nearest(self, x: Floats, k: int) -> tuple[Floats, Indices]:
        """As `neighbors`, for a matrix of the features."""
        squares, rows = self._search(x, k)
        return np.sqrt(squares) / (1.0 if self.standardize else self.index.scale[0]), rows

    def among_others(self, rows: Indices, k: int) -> tuple[Floats, Indices]:
        """As `nearest`, for some of the training rows, none of which is its own neighbour."""
        distances, found = self.nearest(self.index.x[rows], k + 1)
        others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distances, others, 1), np.take_along_axis(found, others, 1)

    def outputs(self, x: Floats) -> Floats:
        step = max(64, _CELLS // self.k)
        parts = [
            self._vote(*self._search(x[at : at + step], self.k)) for at in range(0, len(x), step)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def by_k(self, up_to: int | None = None, seed: int = 0) -> Table:
        """How well each k predicts a training row from the others, for up to 1,000 of the rows.

        >>> import squarely as sq
        >>> model = sq.knn("dist ~ speed", "examples/cars.csv", k=3)
        >>> model.by_k(4)["rmse"].round(1).tolist()
        [20.1, 17.6, 16.4, 16.2]
        """
        check_number("up_to", up_to, "a whole number from 1", 1)
        most = min(up_to or max(30, min(2 * self.k, 300)), self.n - 1)
        tried = np.random.default_rng(seed).choice(self.n, min(self.n, _TRIED), replace=False)
        distances, rows = self.among_others(tried, most)
        squares = (distances / (distances.max(initial=0) or 1)) ** 2
        votes = (self._vote(squares[:, :k], rows[:, :k]) for k in range(1, most + 1))
        actual, ks = self.targets[tried], range(1, most + 1)
        if self.schema.classes:
            return Table({"k": ks, "accuracy": [np.mean(v.argmax(1) == actual) for v in votes]})
        errors = [np.hypot.reduce(abs(v - actual)) / np.sqrt(len(actual)) for v in votes]
        return Table({"k": ks, "rmse": errors})

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self._settings

    def encode(self) -> Json:
        rows = {"x": self.index.x.tolist(), "y": self.targets.tolist()}
        return self._settings | {"scale": self.index.scale.tolist(), **rows}

    def save(self, path: PathName) -> None:
        """Write the model as JSON, for `squarely.load`. The file holds every training row."""
        super().save(path)
        advice = "Share it only as you would share the data."
        warn(SquarelyWarning(f"The model file holds all {self.n:,} training rows. {advice}"))

    @classmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        features, k, weights = len(schema.features.names), saved["k"], saved["weights"]
        x, scale = numbers(saved["x"], schema.n, features), numbers(saved["scale"], features)
        y: Any = numbers(saved["y"], schema.n)
        if type(k) is not int or not 1 <= k <= schema.n or weights not in WEIGHTS:
            raise ValueError("its k or its weights are impossible")
        if scale.min() < 0 or not (saved["standardize"] or scale.min() == scale.max() > 0):
            raise ValueError("its scales are impossible")
        if schema.classes:
            if not np.isin(y, range(len(schema.classes))).all():
                raise ValueError("a row is of no known class")
            y = y.astype(np.int32)
        return cls(schema, k, weights, bool(saved["standardize"]), Index.of(x, scale), y)

    @property
    def _settings(self) -> dict[str, Any]:
        return {"k": self.k, "weights": self.weights, "standardize": self.standardize}

    def _neighbors(self, x: Floats) -> Floats:
        return np.stack(self.nearest(x, self.k), axis=1)

    def _search(self, x: Floats, k: int) -> tuple[Floats, Indices]:
        squares, rows = self.index.nearest(x, k)
        if not np.isfinite(squares[:, -1]).all():
            raise DataError(
                "A row is so far from the training rows that its distance is too large for "
                "float64. Check its values and their units."
            )
        return squares, rows

    def _vote(self, squares: Floats, rows: Indices) -> Floats:
        targets, classes = self.targets[rows], len(self.schema.classes)
        shares = None
        if self.weights == "distance":
            # Relative to the nearest, so that rows at no distance take all the weight.
            shares = np.sqrt(
                np.divide(squares[:, :1], squares, out=np.ones(rows.shape), where=squares > 0)
            )
        if classes:
            cells = targets + np.arange(0, len(rows) * classes, classes)[:, None]
            votes = np.bincount(
                cells.ravel(), None if shares is None else shares.ravel(), len(rows) * classes
            ).reshape(-1, classes)
            total: Any = rows.shape[1] if shares is None else votes.sum(1, keepdims=True)
            return votes / total  # type: ignore[no-any-return]
        gaps = targets - targets[:, :1]  # so that equal targets have exactly that mean
        return targets[:, 0] + np.average(gaps, 1, shares)  # type: ignore[no-any-return]
