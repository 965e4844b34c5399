"""Match new data to the design of a fitted model: by name, or else by position."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from squarely.design.dataset import Dataset, Reading
from squarely.design.design import Design
from squarely.design.given import (
    DASK_ARRAY,
    group_fields,
    loose_columns,
    open_matrix,
    weight_field,
)
from squarely.errors import DataError, DataTypeError
from squarely.formula.names import Columns
from squarely.kernels import jit
from squarely.sources import is_table, open_source
from squarely.sources.arrays import kind_of
from squarely.sources.bare import as_matrix
from squarely.sources.base import Field, Source
from squarely.sources.libraries import origin, refuse_dask


def bind_new(
    design: Design,
    x: Any,
    y: Any = None,
    *,
    target: bool = False,
    weights: Any = None,
    groups: Any = None,
) -> Dataset:
    """New data for a design: a table, matched by name, or bare values in the order of its features.

    With `target`, that comes from `y` or else from the table. `weights=True` takes the design's
    column of weights if the table has it.
    """
    jit.count_job()
    if isinstance(x, str) and "~" in x and is_table(y):  # the formula again
        x, y = y, None
    if origin(x) == ("pandas", "Series") and _is_row(design, x):
        x = x.to_dict()
    loose = loose_columns(y, None if weights is True else weights, design.task)
    found: bool | Field = next(iter(loose)) if y is not None else target
    if y is not None and len(design.target_fields) > 1:
        raise DataError(f"The target is {design.formula.target}, so give a table with its columns.")
    tabular = is_table(x) and not _is_cells(design, x)
    source = open_source(x) if tabular else _positional(design, x)
    if found is True and not tabular:
        raise DataTypeError("This needs the target too. Give x and y, or a table with both.")
    renamed: Mapping[Field, Field] = {}
    if not source.bare:
        renamed = _match(design, design.fields + design.target_fields * (found is True), source)
    if weights is True:
        has = design.weights and len(Columns(source.names).matches(design.weights)) == 1
        weights = design.weights if has else None
    group = () if groups is None else group_fields(groups, source, loose)
    reading = Reading(design, renamed, found, weight_field(weights, source), group)
    return Dataset(reading, source.beside(loose) if loose else source)


def _is_cells(design: Design, x: Any) -> bool:
    """Whether a list of text is of levels or dates for the model, rather than of files."""
    takes_text = bool(design.categories) or design.has_times
    if not takes_text or not isinstance(x, list | tuple) or not isinstance(x[0], str):
        return False
    return not any(sign in x[0] for sign in ".*/\\") and not Path(x[0]).exists()


def _is_row(design: Design, series: Any) -> bool:
    """Whether a pandas series is one row of a frame, labelled by the columns' names."""
    if not design.named or series.index.dtype.kind != "O":
        return False
    labels = Columns(map(str, series.index))
    return len(design.features) > 1 or any(map(labels.matches, design.features))


def _positional(design: Design, x: Any) -> Source:
    names, labelled = design.features, bool(design.categories)
    if origin(x) == ("dask", "Series") and len(names) < 2:
        return open_source(x.to_frame(*names))
    if origin(x) == DASK_ARRAY:
        matrix = x[:, None] if x.ndim == 1 and len(names) < 2 else x
    else:
        refuse_dask(x, "x")
        cells = labelled or (design.has_times and not hasattr(x, "dtype"))
        matrix = np.asarray(x, object) if cells else as_matrix(x, "x")
    if matrix.ndim < 2:  # values of the one feature, or else one row
        matrix = matrix.reshape((-1, 1) if len(names) < 2 else (1, -1))
    if matrix.ndim != 2 or (names and matrix.shape[1] != len(names)):
        raise DataError(
            f"The model takes {len(names):,} features ({', '.join(names):.200}), but the new data "
            f"has the shape {np.shape(x)}. Give a column for each, in that order."
        )
    if labelled and matrix.size and isinstance(matrix[0, 0], list | tuple):
        raise DataError("The rows of x differ in length. Give each the same number.")
    by_column = labelled or design.has_times or kind_of(matrix) == "time"
    return open_matrix(matrix if names else matrix[:, :0], names, not by_column)


def _match(design: Design, fields: tuple[Field, ...], source: Source) -> dict[Field, Field]:
    columns = Columns(source.names)
    absent = [field for field in fields if field.name not in columns.names]
    if absent and not design.named and len(source.names) == len(fields):
        return {f: f._replace(name=name) for f, name in zip(fields, source.names, strict=True)}
    renamed = {}
    for field in absent:
        if len(found := columns.matches(field.name)) != 1:
            raise DataError(
                f"The model needs a column that the data lacks. {columns.why_not(field.name)}"
            )
        renamed[field] = field._replace(name=found[0])
    return renamed
