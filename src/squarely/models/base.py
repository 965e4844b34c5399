"""What every classic model can do. A subclass adds its mathematics, and what to save of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from squarely import modelfile
from squarely.design import Batch, Dataset, Design, bind_new
from squarely.design.dataset import Reading
from squarely.design.features import Style
from squarely.design.fitted import rows_for
from squarely.errors import OptionError
from squarely.kernels import threads
from squarely.kernels.lanes import Floats
from squarely.modelfile import Json, PathName
from squarely.models.schema import Rows, Schema
from squarely.showing import Shown
from squarely.sources.base import Level, Source

if TYPE_CHECKING:
    from squarely.linear.validation import HeldOut


@dataclass(frozen=True, eq=False, repr=False)
class Model(Shown, ABC):
    """It never changes."""

    kind: ClassVar[str]  # as its model file, its function and its command are named
    style: ClassVar[Style] = "indicators"
    gaps: ClassVar[bool] = False  # whether it can use a row that lacks a feature
    # Whether it searches its own rows: on all the threads, and too well for their scores to count.
    remembers: ClassVar[bool] = False

    schema: Schema

    @abstractmethod
    def outputs(self, x: Floats) -> NDArray[Any]:
        """What the model says of each row of a matrix of its features, which has at least one."""

    @abstractmethod
    def columns(self, batch: Batch) -> dict[str, NDArray[Any]]:
        """What `squarely predict` writes beside these rows."""

    @abstractmethod
    def encode(self) -> Json:
        """The model's own part of its file."""

    @classmethod
    @abstractmethod
    def restore(cls, schema: Schema, saved: Json) -> Self:
        """The model again from `encode`'s values. Damage is a ValueError."""

    @property
    def options(self) -> dict[str, Any]:
        """The arguments, other than the data and defaults, that would fit this model again."""
        return {}

    @property
    def design(self) -> Design:
        """What the model reads from a table."""
        return self.schema.design

    @property
    def features(self) -> list[str]:
        """The name of each column that the model computes with."""
        return list(self.schema.features.names)

    @property
    def n(self) -> int:
        """The number of rows used."""
        return self.schema.n

    @property
    def dropped(self) -> int:
        """The number of rows left out, for a missing value or a weight of 0."""
        return self.schema.rows - self.schema.n

    @property
    def missing(self) -> Mapping[str, int]:
        """How many rows lacked a value, by column."""
        return MappingProxyType(self.schema.missing)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed in reading the data."""
        return self.schema.notes

    def to_dict(self) -> dict[str, Any]:
        """The figures that `--json` prints.

        >>> import squarely as sq
        >>> sq.kmeans([1, 2, 8, 9], 2).to_dict()["centers"]
        [[1.5], [8.5]]
        """
        names = ("features", "n", "dropped", "notes")
        own = {name: getattr(self, name) for name in names}
        return {"model": self.kind, **own, "missing": dict(self.missing)}

    def save(self, path: PathName) -> None:
        """Write the model as JSON, for `squarely.load`.

        >>> import squarely as sq
        >>> sq.kmeans([1, 2, 8, 9], 2).save("model.json")
        >>> sq.load("model.json").predict([7]).tolist()
        [1]
        """
        modelfile.write(path, self.kind, self.schema.encode() | self.encode())

    @classmethod
    def decode(cls, saved: Json) -> Self:
        return cls.restore(Schema.decode(saved, cls.style, cls.gaps), saved)

    def read(self, batch: Batch, skip_unseen: bool = False) -> Rows:
        """The rows as `outputs` takes them."""
        return self.schema.read(batch, skip_unseen)

    def evaluate(self, batch: Batch, function: Callable[[Floats], Any] | None = None) -> Any:
        """`outputs`, or another function of the matrix, with NaN for each row that has a gap."""
        each = partial(self._evaluate, function or self.outputs)
        slices = self.schema.slices(batch, cached=not self.remembers)
        parts = list((map if self.remembers else threads.ordered)(each, slices))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def evaluated(self, new: Any, function: Callable[[Floats], Any] | None = None) -> Any:
        """The same for new data in any form, in memory."""
        reading, source = bind_new(self.design, new)
        return _each_batch(partial(self.evaluate, function=function), reading, source)

    def apply(self, new: Any, function: Callable[[Batch], NDArray[Any]]) -> Any:
        """A picklable function's value for each row of new data. Dask's are lazy."""
        reading, source = bind_new(self.design, new)
        return source.apply(reading.fields, partial(_each_batch, function, reading))

    def fitted_rows(self, x: Any, y: Any = None) -> Dataset | None:
        """The data that a plot or a report was given, if any."""
        return rows_for(self, x, weights=None)

    def _evaluate(self, function: Callable[[Floats], Any], batch: Batch) -> Any:
        x, _, _, kept, _ = self.read(batch)
        found = function(x) if len(x) else function(np.zeros((1, x.shape[1])))[:0]
        if kept is None:
            return found
        values = np.full((batch.rows, *found.shape[1:]), np.nan)
        values[kept] = found
        return values


@dataclass(frozen=True, eq=False, repr=False)
class Supervised(Model):
    """`outputs` are predicted numbers, or else a row of each class's probability."""

    validation: "HeldOut[Any] | None" = field(default=None, kw_only=True)

    @property
    def formula(self) -> str:
        """As fitted, with every term written out."""
        return str(self.design.formula)

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self.design.task

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The labels, sorted, as the columns of `predict_proba` have them."""
        levels = self.schema.classes
        alike = len({type(level) for level in levels}) == 1 and not isinstance(levels[0], str)
        classes = np.array(levels, None if alike else object)
        classes.flags.writeable = False
        return classes

    @property
    def positive(self) -> Level | None:
        """Of two classes, the last: the one that probabilities and scores are about."""
        return self.schema.classes[1] if len(self.schema.classes) == 2 else None

    def predict(self, new: Any) -> Any:
        """A number or the likeliest label for each row, and NaN for a row that lacks a value.

        `new` is a table, matched by column name, or bare values in the order of the features.

        >>> import squarely as sq
        >>> model = sq.tree("dist ~ speed", "examples/cars.csv", max_depth=1)
        >>> model.predict({"speed": [10, None]}).round(1).tolist()
        [29.3, 29.3]
        """
        return self.apply(new, self._predict)

    def predict_proba(self, new: Any) -> Floats:
        """A row for each row of `new`, with the probability of each of the `classes`.

        >>> import squarely as sq
        >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
        >>> model.classes.tolist(), model.predict_proba([5]).round(2).tolist()
        (['no', 'yes'], [[0.14, 0.86]])
        """
        if not self.schema.classes:
            raise OptionError(
                "This model predicts numbers, so it has no probabilities. Use predict, or fit "
                'with task="classification".'
            )
        return self.evaluated(new)  # type: ignore[no-any-return]

    def score(self, x: Any = None, y: Any = None, *, weights: Any = True, data: Any = None) -> Any:
        """`ClassScores`, or for a regression `Scores`: `score(x, y)`, or `score(table)`.

        >>> import squarely as sq
        >>> model = sq.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
        >>> model.score([1, 2, 5, 6], ["no", "yes", "yes", "yes"]).accuracy
        0.75
        """
        x = data if x is None else x
        return self.score_on(bind_new(self.design, x, y, target=True, weights=weights))

    def score_on(self, data: Dataset) -> Any:
        """`score`, for rows that are already bound."""
        from squarely.models.trials import scores, trial_on

        trial = trial_on(self, data)
        return scores(self, data, trial.model, trial.rows)

    def choices(self, x: Floats) -> NDArray[Any]:
        """The place of each row's likeliest class. Of equally likely ones, the first."""
        return self.outputs(x).argmax(1)  # type: ignore[no-any-return]

    def columns(self, batch: Batch) -> dict[str, NDArray[Any]]:
        if not self.schema.classes:
            return {"prediction": self.evaluate(batch)}
        found = self.evaluate(batch)
        chances = {f"p({c})": p for c, p in zip(self.schema.classes, found.T, strict=True)}
        places = np.where(np.isnan(found[:, 0]), -1, found.argmax(1))
        return {"prediction": np.array([*map(str, self.schema.classes), ""])[places], **chances}

    def to_dict(self) -> dict[str, Any]:
        about = {"formula": self.formula, "task": self.task}
        if self.schema.classes:
            about |= {"classes": self.schema.classes, "positive": self.positive}  # type: ignore[dict-item]
        return (
            super().to_dict()
            | about
            | {"validation": self.validation and self.validation.to_dict()}
        )

    def fitted_rows(self, x: Any, y: Any = None) -> Dataset | None:
        """After `test_size`, only the training rows."""
        return rows_for(self, x, y, split=self.validation.split if self.validation else None)

    def _predict(self, batch: Batch) -> Any:
        if not self.schema.classes:
            return self.evaluate(batch)
        places, classes = self.evaluate(batch, self.choices), self.classes
        if places.dtype.kind != "f":
            return classes.take(places)
        exact = classes.dtype.kind in "if" and abs(classes).max() <= 2**53  # as floats
        labels = np.append(classes.astype(float if exact else object), np.nan)
        return labels.take(np.nan_to_num(places, nan=-1).astype(np.intp))


M = TypeVar("M", bound=Supervised)


def validated(
    fit: Callable[[Dataset], M],
    data: Dataset,
    cv: int | None = None,
    test_size: float | None = None,
    seed: int = 0,
) -> M:
    """`fit(data)`; or of its training rows, with the `validation` that was asked for."""
    if cv is None and test_size is None:
        return fit(data)
    from squarely.models.holdout import hold_out

    return hold_out(fit, data, cv, test_size, seed)


def _listed(function: Callable[[Batch], Any], batch: Batch) -> list[Any]:
    return [function(batch)]


def _each_batch(function: Callable[[Batch], Any], reading: Reading, source: Source) -> Any:
    parts = Dataset(reading, source).fold(partial(_listed, function), list.__add__, placed=False)
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, dtype=object if any(p.dtype == object for p in parts) else None)
