"""What a model knows of the rows that it was fitted on, and so how it reads any others."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset, Design
from squarely.design.batch import as_floats, refuse_identifier
from squarely.design.coding import Levels, in_order, recode, sorted_levels
from squarely.design.features import Features, Mask, Style, indicator_count
from squarely.design.saving import decode_design, encode_design, levels, numbers
from squarely.errors import DataError
from squarely.kernels.lanes import Floats
from squarely.modelfile import Json
from squarely.models.census import Census, counted
from squarely.moments import Category
from squarely.sources.base import Level


class Rows(NamedTuple):
    """The rows of a batch that count. `x` may be the user's own array: never write to it."""

    x: Floats
    y: NDArray[Any] | None  # float64, or each row's place among the classes as int32
    weights: Floats | None
    kept: Mask | None = None  # which of the batch's rows these are, unless they are all of them
    unseen: int = 0  # how many were left out for a level that the model lacks


@dataclass(frozen=True, eq=False)
class Schema:
    features: Features
    gaps: bool  # whether a row counts although it lacks a feature
    n: int  # rows that counted
    rows: int  # that were read
    missing: Mapping[str, int]  # rows that lacked a value, by column
    classes: tuple[Level, ...] = ()  # sorted
    guess: tuple[float, ...] = ()  # with no features to go on: each class's share, or the mean
    notes: tuple[str, ...] = ()  # what was assumed in reading the data

    @property
    def design(self) -> Design:
        return self.features.design

    def read(self, batch: Batch, skip_unseen: bool = False, form: Floats | None = None) -> Rows:
        """A new level is an error, unless `skip_unseen` or its row would not count anyway."""
        x, kept, unseen = self.features.matrix(batch, form), counted(batch, self.gaps), 0
        if batch.labels and (new := self.features.unseen(batch, refuse=False)) is not None:
            if (unseen := int((new if kept is None else new & kept).sum())) and not skip_unseen:
                self.features.unseen(batch if kept is None else batch.take(np.flatnonzero(kept)))
            kept = ~new if kept is None else kept & ~new
        if not self.features.is_plain and np.isinf(x).any():
            name = self.features.names[int(np.isinf(x).any(0).argmax())]
            raise DataError(f"{name} is too large for float64. Rescale its columns.")
        y: Any = None if batch.target is None else as_floats(batch.target)
        y = y if batch.classes is None else self.places(batch)
        weights = None if batch.weights is None else as_floats(batch.weights)
        if kept is None:
            return Rows(x, y, weights)
        y, weights = (None if each is None else each[kept] for each in (y, weights))
        return Rows(x[kept], y, weights, kept, unseen)

    def slices(self, batch: Batch, cached: bool = False) -> list[Batch]:
        """Parts of a bounded size, even with a probability for each class."""
        return self.features.slices(batch, 1 + 2 * len(self.classes), cached)

    def places(self, batch: Batch) -> NDArray[np.int32]:
        """Of each row's class among ours: -1 for a gap, or UNSEEN."""
        assert batch.classes is not None
        return recode(self.classes, batch.classes)

    def encode(self) -> Json:
        return {
            "design": encode_design(self.design) | {"task": self.design.task},
            "levels": self.features.levels,
            "features": self.features.names,
            "classes": self.classes,
            "guess": self.guess,
            "n": self.n,
            "rows": self.rows,
            "missing": dict(self.missing),
        }

    @staticmethod
    def decode(saved: Json, style: Style, gaps: bool) -> "Schema":
        plain, task = decode_design(saved["design"]), saved["design"]["task"]
        design = Design(plain.formula, plain.kinds, plain.weights, plain.named, task)
        known, classes = tuple(map(levels, saved["levels"])), levels(saved["classes"])
        if len(known) != len(design.categories) or bool(classes) != (task == "classification"):
            raise ValueError("its categories or classes are not the formula's")
        if style == "indicators" and indicator_count(design, known) != len(saved["features"]):
            raise ValueError("its features are not the formula's")
        size = {"classification": len(classes), "regression": 1, "unsupervised": 0}[task]
        guess = tuple(numbers(saved["guess"], size).tolist())
        missing = {str(name): int(count) for name, count in saved["missing"].items()}
        counts = int(saved["n"]), int(saved["rows"]), missing
        return Schema(Features(design, known, style), gaps, *counts, classes, guess)


def survey(data: Dataset, style: Style = "indicators", gaps: bool = False) -> Schema:
    """One pass to find the levels and classes. With `gaps`, a row may lack features."""
    return schema_of(data, data.scan(partial(Census.of, gaps), Census.merge, False), style, gaps)


def schema_of(data: Dataset, census: Census, style: Style, gaps: bool) -> Schema:
    design = data.design
    if not census.rows:
        raise DataError("The data is empty: it has no rows. Give at least one.")
    if not census.n:
        causes = [f"{name} is missing in {count:,}" for name, count in census.missing.items()]
        cause = ", ".join(causes) or "every weight is 0"
        raise DataError(
            f"No rows are left to fit, of {census.rows:,}: {cause}. Fill the gaps, or leave that "
            "column out."
        )
    census.check(design)
    known = []
    for at in range(len(design.categories)):
        refuse_identifier(design, at, found := tuple(census.levels[at]), census.n)
        known.append(in_order(design, at, Category(found, census.declared[at])))
    features = Features(design, tuple(known), style) if known else _features(design, (), style)
    classes: tuple[Level, ...] = ()
    guess = (census.mean,) * (design.task == "regression")
    if design.task == "classification":
        classes = tuple(sorted_levels(list(census.levels[-1]), census.declared[-1]))
        guess = tuple(census.levels[-1][each] / census.weight for each in classes)
    counts = census.n, census.rows, dict(census.missing)
    return Schema(features, gaps, *counts, classes, guess, data.source.notes)


@lru_cache
def _features(design: Design, known: Levels, style: Style) -> Features:
    return Features(design, known, style)
