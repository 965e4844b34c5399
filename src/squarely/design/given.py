"""What users pass beside a formula or in its place: features, target, weights and groups."""

from typing import Any, get_args

import numpy as np

from squarely.design.design import Task
from squarely.errors import DataError, OptionError
from squarely.formula import find_column
from squarely.moments.layout import check_width
from squarely.sources import is_table, open_source
from squarely.sources.arrays import LOOSE, Matrix, default_names, kind_of
from squarely.sources.bare import as_matrix, loose_column
from squarely.sources.base import Column, Field, Kind, Source
from squarely.sources.libraries import is_dask, origin

WEIGHTS, _GROUPS = Field(f"{LOOSE}weights", "number"), Field(f"{LOOSE}group", "label")
_NUMBERED = _GROUPS._replace(kind="number")
DASK_ARRAY = ("dask", "Array")
_TARGETS = {kind: Field(f"{LOOSE}y", kind) for kind in get_args(Kind)}


def loose_columns(y: Any, weights: Any, task: Task) -> dict[Field, Column]:
    """The values that came beside the data, the target's first."""
    loose: dict[Field, Column] = {}
    if y is not None and task == "classification":
        y = np.array(y, object) if isinstance(y, list) and y and isinstance(y[0], list) else y
        column = isinstance(y, np.ndarray) and y.shape[1:] == (1,)
        loose[_TARGETS["label"]] = loose_column(y[:, 0] if column else y, "y", labels=True)
    elif y is not None:
        values = loose_column(y, "y")
        loose[_TARGETS[kind_of(values)]] = values
    if weights is not None and not isinstance(weights, str):
        loose[WEIGHTS] = loose_column(weights, "weights")
    return loose


def group_fields(given: Any, source: Source, loose: dict[Field, Column]) -> tuple[Field, ...]:
    """The columns that `given` names; or else it has a label for each row, and joins `loose`."""
    listed = isinstance(given, list | tuple) and not source.bare and len(given) < 10
    if isinstance(given, str) or (
        listed and len(set(given)) == len(given) and any(name in source.names for name in given)
    ):
        return tuple(_named(name, "label", source) for name in (given if listed else [given]))
    numbers = type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "iuf"
    if numbers and len(given) > 2_000_000:
        loose[_NUMBERED] = given  # labelled a slice at a time, which bounds the memory
        return (_NUMBERED,)
    loose[_GROUPS] = loose_column(given, "group", labels=True)
    return (_GROUPS,)


def weight_field(given: Any, source: Source) -> Field | None:
    if not isinstance(given, str):
        return None if given is None else WEIGHTS
    return _named(given, "number", source)


def _named(given: str, kind: Kind, source: Source) -> Field:
    if source.bare:
        raise OptionError(f"Arrays have no column {given!r}. Give its values, one for each row.")
    return Field(find_column(given, source.names), kind)


def open_features(x: Any) -> Source:
    if type(x) is not np.ndarray or x.dtype.names:
        if origin(x)[1] == "Series":
            name = x.name if x.name and isinstance(x.name, str) else "x"
            return open_source(x.to_frame(name) if is_dask(x) else {name: x})
        # A list of text is a mistake here, and not a list of paths.
        if is_table(x) and not (isinstance(x, list | tuple) and isinstance(x[0], str)):
            return open_source(x)
    matrix = x if origin(x) == DASK_ARRAY else as_matrix(x, "x")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise DataError(
            f"x has the shape {matrix.shape}. Give a list of values, or a row for each case and a "
            "column for each feature."
        )
    check_width(matrix.shape[1])
    return open_matrix(matrix, default_names(matrix.shape[1]))


def open_matrix(matrix: Any, names: tuple[str, ...], bare: bool = True) -> Source:
    """An array with names for its columns. If it is not `bare`, they are read one by one."""
    if is_dask(matrix):
        from squarely.sources.spread.collections import Collection

        return Collection(matrix, names, bare)
    return (
        Matrix(matrix, names, {}) if bare else open_source(dict(zip(names, matrix.T, strict=True)))
    )
