"""What a model knows of the rows that it was fitted on, and so how it reads any others."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset, Design
from squarely.design.batch import as_floats, refuse_identifier
from squarely.design.coding import Levels, _in_order, sorted_levels
from squarely.design.features import Features, Mask, Style, recode
from squarely.design.saving import decode_design, encode_design, levels, numbers
from squarely.errors import DataError, LimitError
from squarely.kernels.lanes import Floats
from squarely.modelfile import Json
from squarely.moments import Category
from squarely.moments.layout import check_width
from squarely.sources.base import Labels, Level

MAX_CLASSES = 1_000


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

    def read(self, batch: Batch, skip_unseen: bool = False, shift: Floats | None = None) -> Rows:
        """A new level is an error, unless `skip_unseen` or its row would not count anyway."""
        x, kept, unseen = self.features.matrix(batch, shift), counted(batch, self.gaps), 0
        if batch.labels and (new := self.features.unseen(batch, refuse=False)) is not None:
            if (unseen := int((new if kept is None else new & kept).sum())) and not skip_unseen:
                self.features.unseen(batch if kept is None else batch.take(np.flatnonzero(kept)))
            kept = ~new if kept is None else kept & ~new
        if not self.features.is_plain and np.isinf(x).any():
            name = self.features.names[int(np.isinf(x).any(0).argmax())]
            raise DataError(f"{name} is too large for float64. Rescale its columns.")
        y: Any = None if batch.target is None else as_floats(batch.target)
        if batch.classes is not None:
            y = recode(self.classes, batch.classes)
        weights = None if batch.weights is None else as_floats(batch.weights)
        if kept is None:
            return Rows(x, y, weights)
        y, weights = (None if each is None else each[kept] for each in (y, weights))
        return Rows(x[kept], y, weights, kept, unseen)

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
        size = {"classification": len(classes), "regression": 1, "unsupervised": 0}[task]
        guess = tuple(numbers(saved["guess"], size).tolist())
        missing = {str(name): int(count) for name, count in saved["missing"].items()}
        counts = int(saved["n"]), int(saved["rows"]), missing
        return Schema(Features(design, known, style), gaps, *counts, classes, guess)


def survey(data: Dataset, style: Style = "indicators", gaps: bool = False) -> Schema:
    """One pass to find the levels and classes. With `gaps`, a row may lack features."""
    return schema_of(data, data.scan(partial(Census.of, gaps), Census.merge, False), style, gaps)


def gather(
    data: Dataset, style: Style = "indicators", gaps: bool = False, copies: float = 2.0
) -> tuple[Schema, Rows]:
    """All the rows that count, in memory; refused before loading if so many `copies` won't fit."""
    schema = survey(data, style, gaps)
    needed = 8 * copies * schema.n * (len(schema.features.names) + 1)
    if needed > 1 << 26 and needed > (free := free_memory()):
        raise LimitError(
            f"This model holds its data in memory: {schema.n:,} rows of "
            f"{len(schema.features.names):,} features need {needed / 1e9:.1f} GB, and "
            f"{free / 1e9:.1f} GB is free. Use fewer rows or columns, or a model that streams, "
            "such as fit or logistic."
        )
    parts = data.fold(partial(_listed, schema), list.__add__, placed=False)
    if len(parts) == 1:
        return schema, parts[0]
    columns: Any = list(zip(*parts, strict=True))[:3]
    return schema, Rows(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]


def free_memory() -> float:
    """In bytes: what the system has, within any container's limit. Infinite if it will not say."""
    free = [float("inf")]
    if hasattr(os, "sysconf"):
        free.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for name, key, unit in (
        ("/proc/meminfo", "MemAvailable:", 1024),
        ("/sys/fs/cgroup/memory.max", "", 1),
    ):
        if Path(name).exists() and (words := Path(name).read_text().partition(key or "\0")):
            size = (words[2] or words[0]).split()[0]
            free += [int(size) * unit] if size.isdecimal() else []
    return min(free)


def counted(batch: Batch, gaps: bool = False) -> Mask | None:
    """Which rows count, or None if all do. Infinity and negative weights are errors."""
    kept = None
    with np.errstate(over="ignore", invalid="ignore"):
        for array in batch.arrays:
            # A sum is the quickest way to learn that every value is finite.
            if array.dtype.kind in "Mm" or (array.dtype.kind == "f" and not _finite(array)):
                if np.isinf(array).any():
                    batch.refuse_invalid()
                if not gaps or array is batch.target or array is batch.weights:
                    kept = _both(kept, ~np.isnan(array.reshape(batch.rows, -1)).any(1))
    if batch.weights is not None and not (batch.weights > 0).all():
        batch.refuse_invalid()
        kept = _both(kept, batch.weights > 0)
    for labels in (*(() if gaps else batch.labels), batch.classes):
        if labels is not None and labels.codes.min(initial=0) < 0:
            kept = _both(kept, labels.codes >= 0)
    return None if kept is None or kept.all() else kept


class Census(NamedTuple):
    """The counts behind a Schema, for some rows. Levels are kept with their total weight."""

    rows: int
    n: int
    missing: Counter[str]
    levels: list[Counter[Level]]  # of each category, and then of the classes if there are any
    declared: list[tuple[Level, ...]]
    weight: float
    mean: float

    @staticmethod
    def of(gaps: bool, batch: Batch) -> "Census":
        kept = counted(batch, gaps)
        used = batch if kept is None else batch.take(np.flatnonzero(kept))
        missing = _missing(batch) if kept is not None or gaps else Counter()
        return Census.of_counted(used)._replace(rows=batch.rows, missing=missing)

    @staticmethod
    def of_counted(batch: Batch) -> "Census":
        weights = None if batch.weights is None else as_floats(batch.weights)
        every = [each for each in (*batch.labels, batch.classes) if each is not None]
        levels = [_weighed(labels, weights) for labels in every]
        declared = [labels.levels if labels.declared else () for labels in every]
        weight, mean = float(batch.rows if weights is None else weights.sum()), 0.0
        if batch.target is not None and batch.rows:
            shares = 1 / weight if weights is None else weights / weight
            mean = float((as_floats(batch.target) * shares).sum())
        return Census(batch.rows, batch.rows, Counter(), levels, declared, weight, mean)._checked(
            batch.design
        )

    def merge(self, more: "Census") -> "Census":
        weight = self.weight + more.weight
        share = more.weight / weight if weight else 0.0
        for mine, theirs in zip(self.levels, more.levels, strict=True):
            mine.update(theirs)
        pairs = zip(self.declared, more.declared, strict=True)
        return Census(
            self.rows + more.rows,
            self.n + more.n,
            self.missing + more.missing,
            self.levels,
            [a if a == b else tuple(dict.fromkeys(a + b)) for a, b in pairs],
            weight,
            self.mean * (1 - share) + more.mean * share,
        )

    def _checked(self, design: Design) -> "Census":
        """Refuse an id at once, before its levels fill the memory."""
        for at, levels in enumerate(self.levels):
            if at == len(design.categories):
                _check_classes(design, levels)
            elif len(levels) > MAX_CLASSES:
                if len(levels) > 10 * MAX_CLASSES:
                    refuse_identifier(design, at, list(levels), self.n)
                check_width(len(levels), "Merge rare levels, or leave out a category.")
        return self


def schema_of(data: Dataset, census: Census, style: Style, gaps: bool) -> Schema:
    design = data.design
    if not census.rows:
        raise DataError("The data is empty: it has no rows. Give at least one.")
    if not census.n:
        causes = [f"{name} is missing in {count:,}" for name, count in census.missing.items()]
        raise DataError(
            f"No rows are left to fit, of {census.rows:,}: {', '.join(causes) or 'every weight is 0'}. "
            "Fill the gaps, or leave that column out."
        )
    known = []
    for at in range(len(design.categories)):
        refuse_identifier(design, at, found := tuple(census._checked(design).levels[at]), census.n)
        known.append(_in_order(design, at, Category(found, census.declared[at])))
    features = Features(design, tuple(known), style) if known else _features(design, (), style)
    counts = census.n, census.rows, dict(census.missing)
    schema = Schema(features, gaps, *counts, notes=data.source.notes)
    if design.task != "classification":
        return replace(schema, guess=(census.mean,) * (design.task == "regression"))
    _check_classes(design, weights := census.levels[-1])
    classes = tuple(sorted_levels(list(weights), census.declared[-1]))
    return replace(
        schema, classes=classes, guess=tuple(weights[c] / census.weight for c in classes)
    )


@lru_cache
def _features(design: Design, known: Levels, style: Style) -> Features:
    return Features(design, known, style)


def _check_classes(design: Design, classes: Counter[Level]) -> None:
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"{design.formula.target} has over {MAX_CLASSES:,} different values, too many to be "
            "classes. To predict a number, use regression; or else merge rare classes."
        )


def _finite(array: NDArray[Any]) -> bool:
    return bool(np.isfinite(np.add.reduce(array, None)))


def _both(a: Mask | None, b: Any) -> Any:
    return b if a is None else a & b


def _weighed(labels: Labels, weights: Floats | None) -> Counter[Level]:
    totals = np.bincount(labels.codes + 1, weights, len(labels.levels) + 1)[1:].tolist()
    return Counter({level: t for level, t in zip(labels.levels, totals, strict=True) if t})


def _missing(batch: Batch) -> Counter[str]:
    design = batch.design
    named: list[tuple[object, Any]] = [
        (design.weights or "weights", batch.weights),
        *zip(design.predictors, batch.columns(), strict=True),
        (design.formula.target, batch.target if batch.classes is None else batch.classes),
        *zip(design.categories, batch.labels, strict=True),
    ]
    gaps = (
        (n, c.codes < 0 if isinstance(c, Labels) else c != c) for n, c in named if c is not None
    )
    return +Counter({str(name): int(np.count_nonzero(each)) for name, each in gaps})


def _listed(schema: Schema, batch: Batch) -> list[Rows]:
    return [schema.read(batch)]
