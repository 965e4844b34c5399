"""The principal components of some rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch
from squarely.design.saving import numbers
from squarely.errors import DataError
from squarely.kernels.lanes import Floats
from squarely.modelfile import Json
from squarely.models.base import Model
from squarely.models.schema import Schema
from squarely.sources.bare import as_numbers
from squarely.tables import Table

_FIGURES = ("k", "components", "explained_variance", "explained_variance_ratio", "mean", "scale")


@dataclass(frozen=True, eq=False, repr=False)
class PCA(Model):
    """`components` has a row of unit length for each direction, the one of most variance first.

    Its largest entry is positive. A row of data is taken less `mean` and over `scale`, which is all
    ones unless the fit was to `standardize`. Variances divide by n - 1.

    >>> import squarely as sq
    >>> model = sq.pca([[0, 0], [3, 4], [6, 8]], 1)
    >>> model.components.round(9).tolist(), model.explained_variance.round(9).tolist()
    ([[0.6, 0.8]], [25.0])
    """

    kind = "pca"

    components: Floats
    deviations: Floats  # the standard deviation along every direction, kept or not
    mean: Floats
    scale: Floats
    standardize: bool

    def __post_init__(self) -> None:
        for array in (self.components, self.deviations, self.mean, self.scale):
            array.flags.writeable = False

    @property
    def k(self) -> int:
        """The number of components kept."""
        return len(self.components)

    @property
    def explained_variance(self) -> Floats:
        """The variance along each component."""
        with np.errstate(over="ignore"):
            return self.deviations[: self.k] ** 2

    @property
    def explained_variance_ratio(self) -> Floats:
        """The same as a share of the total. NaN if nothing varies."""
        return self.shares[: self.k]

    @property
    def shares(self) -> Floats:
        """Of the variance, along every direction."""
        return shares_of(self.deviations)

    @property
    def names(self) -> list[str]:
        """Of the components: "PC1", "PC2" and so on."""
        return [f"PC{at}" for at in range(1, self.k + 1)]

    @property
    def options(self) -> dict[str, Any]:
        return {"k": self.k, "standardize": self.standardize or None}

    def transform(self, new: Any) -> Floats:
        """Each row's place along each component, and NaN for a row that lacks a value.

        >>> import squarely as sq
        >>> model = sq.pca([[0, 0], [3, 4], [6, 8]], 1)
        >>> model.transform([[6, 8]]).round(9).tolist()
        [[5.0]]
        """
        return self.evaluated(new)  # type: ignore[no-any-return]

    predict = transform

    def inverse_transform(self, places: Any) -> Floats:
        """The rows at these places, in the features' units. What was not kept is lost.

        >>> import squarely as sq
        >>> model = sq.pca([[0, 0], [3, 4], [6, 8]], 1)
        >>> model.inverse_transform([5]).round(9).tolist()
        [[6.0, 8.0]]
        """
        given = as_numbers(places, "places")
        rows = given.reshape((-1, 1) if self.k == 1 else (1, -1)) if given.ndim < 2 else given
        if rows.shape[1:] != (self.k,):
            raise DataError(
                f"The model has {self.k} components, but the places have the shape {given.shape}. "
                "Give a column for each component, as transform does."
            )
        return rows @ self.components * self.scale + self.mean  # type: ignore[no-any-return]

    def table(self) -> Table:
        """The variance of each component, its share, and the share of those up to it.

        >>> import squarely as sq
        >>> sq.pca("examples/cars.csv").table()["share"].round(3).tolist()
        [0.986, 0.014]
        """
        share = self.explained_variance_ratio
        figures = {
            "variance": self.explained_variance,
            "share": share,
            "cumulative": share.cumsum(),
        }
        return Table({"component": self.names, **figures})

    def loadings(self) -> Table:
        """The weight of each feature in each component.

        >>> import squarely as sq
        >>> model = sq.pca([[0, 0], [3, 4], [6, 8]], 1)
        >>> model.loadings()["PC1"].round(9).tolist()
        [0.6, 0.8]
        """
        each = dict(zip(self.names, self.components, strict=True))
        return Table({"feature": self.features, **each})

    def outputs(self, x: Floats) -> Floats:
        return (x - self.mean) @ (self.components / self.scale).T

    def columns(self, batch: Batch) -> dict[str, NDArray[Any]]:
        return dict(zip(self.names, self.evaluate(batch).T, strict=True))

    def to_dict(self) -> dict[str, Any]:
        names = (*_FIGURES, "standardize")
        return super().to_dict() | {name: getattr(self, name) for name in names}

    def encode(self) -> Json:
        arrays = ("components", "deviations", "mean", "scale")
        saved = {name: getattr(self, name).tolist() for name in arrays}
        return saved | {"standardize": self.standardize}

    @classmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        size, k = len(schema.features.names), len(saved["components"])
        mean, scale = numbers(saved["mean"], size), numbers(saved["scale"], size)
        deviations = numbers(saved["deviations"], min(size, schema.n))
        if not (scale > 0).all() or k > len(deviations):
            raise ValueError("its scales or its components are impossible")
        components = numbers(saved["components"], k, size)
        return cls(schema, components, deviations, mean, scale, bool(saved["standardize"]))


def shares_of(deviations: Floats) -> Floats:
    squares = (deviations / (deviations[0] or np.nan)) ** 2
    return squares / squares.sum()  # type: ignore[no-any-return]
