"""A few rows with what a model says of them, to draw."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch, Dataset
from squarely.design.sampling import Sample, sample
from squarely.errors import DataError
from squarely.models.base import Model
from squarely.models.census import counted


def sampled(model: Model, data: Dataset, seed: int = 0) -> Sample:
    """Its columns are the features "x", the model's "output", and the target "y" if there is one.

    A class is its place among the model's classes, and negative if the model lacks it.
    """
    rows = sample(data, partial(_usable, model), seed=seed)
    if not rows.total:
        raise DataError("There are no rows to draw: none has every value that the model uses.")
    parts = data.fold(partial(_picked, model, rows.places), list.__add__)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return rows._replace(columns=columns)


def _usable(model: Model, batch: Batch) -> dict[str, NDArray[Any]]:
    kept = counted(batch, model.gaps)
    return {"usable": np.zeros(batch.rows) if kept is None else np.where(kept, 0.0, np.nan)}


def _picked(model: Model, places: NDArray[np.intp], batch: Batch) -> list[dict[str, Any]]:
    """Only the sample's rows are evaluated, for a model may be slow to ask."""
    own = batch.places
    if isinstance(own, range):
        rows = places[(own.start <= places) & (places < own.stop)] - own.start
    else:
        rows = np.flatnonzero(np.isin(own, places))
    if not len(rows):
        return []
    x, y, *_ = model.schema.read(picked := batch.take(rows))
    return [{"x": x, "output": model.evaluate(picked)} | ({} if y is None else {"y": y})]
