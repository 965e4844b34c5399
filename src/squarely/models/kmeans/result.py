"""The clusters that k-means found."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset, bind_new
from squarely.design.options import check_number
from squarely.design.saving import numbers
from squarely.errors import DataError
from squarely.kernels.centres import ROWS
from squarely.kernels.lanes import Floats, Indices
from squarely.modelfile import Json
from squarely.models.base import Model
from squarely.models.kmeans.lloyd import Points, Run, Tally, best_run, settle
from squarely.models.kmeans.passes import Passes
from squarely.models.schema import Schema, survey
from squarely.showing import Summarised
from squarely.tables import Table

_HOW = ("standardize", "seed", "restarts", "steps", "converged")
_ELBOW_ROWS = 10_000


@dataclass(frozen=True, repr=False)
class ClusterScores(Summarised):
    """Of `n` rows: the sum of squared distances to the nearest centre, and each cluster's rows."""

    inertia: float
    n: int
    sizes: tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class KMeans(Model):
    """Clusters are numbered from 0. Of centres that are equally near, a row takes the first.

    >>> import squarely as sq
    >>> model = sq.kmeans([1, 2, 3, 7, 8, 9], 2)
    >>> model.centers.tolist(), model.sizes.tolist(), model.inertia
    ([[2.0], [8.0]], [3, 3], 4.0)
    """

    kind: ClassVar[str] = "kmeans"

    centers: Floats  # a row for each cluster, in the data's units
    scale: Floats  # what a difference in each feature counts for
    sizes: Indices
    weights: Floats
    inertias: Floats  # each cluster's sum of squared distances
    standardize: bool
    seed: int
    restarts: int  # 0 if the start was given
    steps: int
    converged: bool

    def __post_init__(self) -> None:
        for array in (self.centers, self.scale, self.sizes, self.weights, self.inertias):
            array.setflags(write=False)

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centers)

    @property
    def inertia(self) -> float:
        """The sum of the rows' squared distances to their centres, which k-means makes small."""
        return float(self.inertias.sum())

    @property
    def explained(self) -> float:
        """The share of the rows' variance that lies between clusters."""
        gaps = (self.centers - self.centers[0]) * self.scale
        between = float(self.weights @ ((gaps - np.average(gaps, 0, self.weights)) ** 2).sum(1))
        return between / total if (total := between + self.inertia) else float("nan")

    @property
    def options(self) -> dict[str, Any]:
        restarts = None if self.restarts in (0, 10) else self.restarts
        how = {"standardize": self.standardize or None, "restarts": restarts}
        start = None if self.restarts else self.centers.tolist()
        return {"k": self.k, "seed": self.seed, **how, "start": start}

    def predict(self, new: Any) -> Any:
        """Each row's cluster. A row that lacks a value gets NaN, which makes them all floats.

        >>> import squarely as sq
        >>> model = sq.kmeans([1, 2, 3, 7, 8, 9], 2)
        >>> model.predict([0, 6]).tolist()
        [0, 1]
        """
        return self.apply(new, self.evaluate)

    def transform(self, new: Any) -> Floats:
        """A row for each row of `new`, with its distance to each centre.

        >>> import squarely as sq
        >>> model = sq.kmeans([1, 2, 3, 7, 8, 9], 2)
        >>> model.transform([6]).tolist()
        [[4.0, 2.0]]
        """
        return self.evaluated(new, self.distances)  # type: ignore[no-any-return]

    def score(self, x: Any) -> ClusterScores:
        """How near these rows are to the centres.

        >>> import squarely as sq
        >>> model = sq.kmeans([1, 2, 3, 7, 8, 9], 2)
        >>> model.score([0, 6]).inertia
        8.0
        """
        data = x if isinstance(x, Dataset) else bind_new(self.design, x)
        found = data.scan(self._tally, Tally.merge, placed=False)
        sizes = tuple(found.sums[:, ROWS].astype(int).tolist())
        if not any(sizes):
            raise DataError("There are no rows to score: none has every value that the model uses.")
        return ClusterScores(found.inertia, sum(sizes), sizes)

    def elbow(self, x: Any, up_to: int | None = None) -> Table:
        """The inertia of these rows for each k. Past 10,000 rows, it is estimated from a sample.

        >>> import squarely as sq
        >>> model = sq.kmeans([1, 2, 3, 7, 8, 9], 2)
        >>> model.elbow([1, 2, 3, 7, 8, 9], 3)["inertia"].tolist()
        [58.0, 4.0, 2.5]
        """
        check_number("up_to", up_to, "a whole number from 1", 1)
        data = x if isinstance(x, Dataset) else bind_new(self.design, x)
        centres = self.centers
        passes, most = Passes(data, self.schema, survey(data)), up_to or max(10, self.k + 4)
        rough = Run(centres, passes.tallier(self.scale)(centres), 0, True)
        points = passes.sample(max(_ELBOW_ROWS, 20 * most), self.scale, self.seed, rough)
        most = min(most, len(points.x))
        ks = sorted(
            {*np.linspace(1, most, min(most, 20)).round().astype(int).tolist(), min(self.k, most)}
        )
        runs = [best_run(points, k, 3, self.seed, 100, 1e-3) for k in ks]
        inertia = [run.tally.inertia for run in runs]
        if self.k in ks:  # so that the curve never does worse than this model
            own = settle(points.tally, centres, self.scale, 100, 1e-3).tally.inertia
            inertia[ks.index(self.k)] = min(inertia[ks.index(self.k)], own)
        return Table({"k": ks, "inertia": inertia})

    def outputs(self, x: Floats) -> Indices:
        return Points(x, None, self.scale).labels(self.centers)

    def distances(self, x: Floats) -> Floats:
        """As `transform`, for a matrix of the features."""
        return Points(x, None, self.scale).distances(self.centers)

    def flattened(self, x: Floats) -> tuple[Floats, Floats]:
        """Rows, and the centres, along the two directions in which the rows spread most."""
        rows, centres = ((each - x.mean(0)) * self.scale for each in (x, self.centers))
        two_or_more = np.vstack([rows, np.zeros_like(rows[:1])])
        axes = np.linalg.svd(two_or_more, full_matrices=False).Vh[:2].T
        axes = axes * np.sign(axes[abs(axes).argmax(0), [0, 1]])
        return rows @ axes, centres @ axes

    def columns(self, batch: Batch) -> dict[str, NDArray[Any]]:
        places = np.nan_to_num(self.evaluate(batch), nan=-1).astype(np.intp)
        return {"cluster": np.array([*map(str, range(self.k)), ""]).take(places)}

    def to_dict(self) -> dict[str, Any]:
        totals = {"k": self.k, "inertia": self.inertia, "explained": self.explained}
        return super().to_dict() | totals | self.encode()

    def encode(self) -> Json:
        arrays = ("centers", "scale", "sizes", "weights", "inertias")
        how = {name: getattr(self, name) for name in _HOW}
        return {name: getattr(self, name).tolist() for name in arrays} | how

    @classmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        k, features = len(saved["centers"]), len(schema.features.names)
        centers, scale = numbers(saved["centers"], k, features), numbers(saved["scale"], features)
        sizes, weights, inertias = (numbers(saved[n], k) for n in ("sizes", "weights", "inertias"))
        if min(each.min() for each in (scale, sizes, weights, inertias)) < 0 or not (
            sizes.sum() == schema.n < 2**63 and weights.any()
        ):
            raise ValueError("its counts or scales are impossible")
        kinds = (bool, int, int, int, bool)
        how: list[Any] = [kind(saved[name]) for kind, name in zip(kinds, _HOW, strict=True)]
        return cls(schema, centers, scale, sizes.astype(np.int64), weights, inertias, *how)

    def _tally(self, batch: Batch) -> Tally:
        x, _, weights, *_ = self.read(batch)
        return Points(x, weights, self.scale).tally(self.centers)
