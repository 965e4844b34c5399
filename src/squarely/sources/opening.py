"""Telling what kind of data users have passed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from squarely.errors import DataTypeError
from squarely.sources.base import Column, Kind, Labels, Source
from squarely.sources.frames import Frame, as_frame, is_cell, locate_row
from squarely.sources.libraries import is_dask, origin, values_of

_RECORDS = 1 << 16  # gathered into one frame


def open_source(data: object) -> Source:
    """The rows of a frame, a dict of columns, an iterable of frames, or files."""
    if isinstance(data, Source):
        return data
    if frame := as_frame(data):
        return frame
    if isinstance(data, str | PathLike):
        return _files([data])
    if origin(data) == ("dask", "DataFrame"):
        from squarely.sources.spread.collections import Collection

        return Collection(data)
    return _open_stream(data)


def is_table(data: object) -> bool:
    """Whether this is for `open_source`, and not a plain array, list of numbers or series."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, Source | str | PathLike | Mapping | Iterator):
        return True
    if isinstance(data, Sequence):
        return len(data) > 0 and not isinstance(data[0], list | tuple) and is_table(data[0])
    if is_dask(data):
        return origin(data)[1] == "DataFrame"
    # Ask the type: a LazyFrame would run its query to answer.
    if hasattr(type(data), "columns") or origin(data)[1] == "RecordBatchReader":
        return True
    return isinstance(data, Iterable) and not hasattr(data, "shape") and not origin(data)[0]


def series_column(values: object, kind: Kind | None = None, name: str = "values") -> Column:
    """One series, array or list as a column, of the kind that it holds unless `kind` is given."""
    if isinstance(values, Labels):
        return values
    column = values_of(name, values)
    return column.read(kind or column.kind(locate_row), locate_row)


def _files(paths: list[Any]) -> Source:
    from squarely.sources.files import read

    return read(paths)


def _open_stream(data: Any) -> Source:
    from squarely.sources.streams import Lazy, Stream

    match origin(data):
        case "polars", "LazyFrame":
            return Lazy(data)
        case "pyarrow", "RecordBatchReader":
            return Stream(_frames(chain([data.schema.empty_table()], data)), again=None)
    # A series or an open file yields text too, but not paths.
    if not isinstance(data, Iterable) or hasattr(type(data), "shape") or hasattr(data, "readline"):
        raise _not_a_table(data)
    items = iter(data)
    once = items is data
    head = list(islice(items, 1))
    if head and isinstance(head[0], str | PathLike):
        return _files([*head, *items])
    return Stream(_frames(chain(head, items)), None if once else lambda: _frames(iter(data)))


def _frames(items: Iterator[Any]) -> Iterator[Frame]:
    from squarely.sources.streams import Lazy

    names: dict[object, None] = {}
    for item in items:
        if _is_record(item):
            records = [item, *islice(items, _RECORDS - 1)]
            if not all(isinstance(record, Mapping) for record in records):
                raise DataTypeError("The data mixes single rows with frames. Give only one form.")
            names.update(dict.fromkeys(chain.from_iterable(records)))
            item = {name: [record.get(name) for record in records] for name in names}
        if frame := as_frame(item):
            yield frame
        elif origin(item) == ("polars", "LazyFrame"):
            yield from Lazy(item).frames()
        else:
            raise _not_a_table(item, "An item of the data")


def _is_record(item: object) -> bool:
    """Whether this is one row, such as {"x": 1, "y": 2}."""
    return isinstance(item, Mapping) and all(map(is_cell, item.values()))


def _not_a_table(data: object, what: str = "The data") -> DataTypeError:
    return DataTypeError(
        f"{what} is of type {type(data).__name__}, which has no named columns. Pass a pandas, "
        "Polars, Arrow or Dask frame, a dict of columns, a file's path, or an iterable of frames."
    )
