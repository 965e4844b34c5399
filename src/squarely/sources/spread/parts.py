"""One partition of a Dask frame or array, as the source that it would be in memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from squarely.errors import DataError, DataTypeError
from squarely.sources.arrays import LOOSE, Beside, Matrix, length
from squarely.sources.bare import as_numbers, as_vector
from squarely.sources.base import PLURALS, Chunk, Column, Field, Kind, Labels, Source
from squarely.sources.frames import Frame, as_frame, locate_row
from squarely.sources.opening import series_column
from squarely.sources.spread.tree import Part, blaming
from squarely.sources.values import shift


class UnevenError(DataError):
    """Partitions that should be side by side differ in length."""


class Schema(NamedTuple):
    """What a frame says of a column, which each of its partitions must bear out."""

    dtype: str
    kind: Kind
    unordered: bool  # each partition has categories of its own, in no meaningful order


@dataclass(frozen=True)
class Opener:
    """Makes a Part of a block, and of the blocks beside it."""

    names: tuple[str, ...]  # of an array's columns
    whole: bool  # whether they can go to the kernels as one matrix
    schema: Mapping[str, Schema]  # of a frame's
    inside: Mapping[Field, str]  # loose columns that have joined the frame, under these names
    beside: tuple[Field, ...]

    def __call__(self, index: int, start: int | None, block: Any, *sides: Any) -> Part:
        locate = partial(_in_partition, index) if start is None else shift(locate_row, start)
        given = dict(zip(self.beside, sides, strict=True))
        given |= {field: block[name] for field, name in self.inside.items()}
        loose = {field: _column(field, values) for field, values in given.items()}
        for column in loose.values():
            _require_even(len(block), length(column))
        if self.whole:
            return _Block(Matrix(as_numbers(block, "x"), self.names, loose, locate), {})
        frame = as_frame(
            dict(zip(self.names, block.T, strict=True)) if isinstance(block, np.ndarray) else block
        )
        assert frame
        frame.locate = locate
        for name, schema in self.schema.items():
            _check_kind(frame, name, schema, dtype_of(frame, block, name))
        return _Block(Beside(frame, loose) if loose else frame, self.schema)


class _Block(Part):
    def __init__(self, source: Source, schema: Mapping[str, Schema]) -> None:
        self._source, self._schema = source, schema
        self._textual: dict[str, bool] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return self._source.names

    def kind(self, name: str) -> Kind:
        return self._source.kind(name)

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        labelled = [field for field in fields if field.kind == "label"]
        for chunk in self._source.chunks(fields):
            for field in labelled:
                labels = chunk.columns[field]
                assert isinstance(labels, Labels)
                if labels.levels:
                    self._textual[field.name.strip(LOOSE)] = isinstance(labels.levels[0], str)
                if field.name in self._schema and self._schema[field.name].unordered:
                    columns = {**chunk.columns, field: labels._replace(declared=False)}
                    chunk = chunk._replace(columns=columns)
            yield chunk

    def findings(self) -> dict[str, bool] | None:
        """Whether each column of labels is text."""
        return self._textual or None


def attach(block: Any, values: Any, name: str) -> Any:
    _require_even(len(block), len(values))
    return block.assign(**{name: values.array})


def _require_even(rows: int, count: int) -> None:
    if rows != count:
        raise UnevenError(
            "The values beside the data changed in number from one pass to the next. "
            "Call persist() on them first."
        )


def dtype_of(frame: Frame, block: Any, name: str) -> str:
    frame.values(name)  # refuses a name that is absent, or there twice
    return str(block.dtypes.iloc[frame.names.index(name)])


def kind_in(name: str, index: int, block: Any) -> Kind | None:
    """What a partition's column holds, unless it is blank."""
    frame = as_frame(block)
    assert frame
    frame.locate = partial(_in_partition, index)
    kind: Kind = blaming(index, frame.kind, name)
    return None if frame.is_blank(name, kind) else kind


def applying(function: Callable[[Source], Any], opener: Opener, index: int, block: Any) -> Any:
    """`function` of one partition, in the form that Dask expects of a series or an array."""
    values = function(opener(index, None if index else 0, block)) if len(block) else np.zeros(0)
    if isinstance(block, np.ndarray):
        return values
    import pandas as pd

    return pd.Series(values, block.index, name="prediction")


def _in_partition(index: int, row: int) -> str:
    return f"row {row} of partition {index}"


def _column(field: Field, values: Any) -> Column:
    name = field.name.strip(LOOSE)
    if field.kind == "label":
        return series_column(values, "label", name)
    return as_vector(values, name)


def _check_kind(frame: Frame, name: str, schema: Schema, dtype: str) -> None:
    if dtype == schema.dtype != "object" or frame.is_blank(name, "label"):
        return
    try:
        kind = frame.kind(name)
    except DataTypeError:  # text that is mostly numbers
        kind = "label"
    if kind != schema.kind:
        raise DataTypeError(
            f"Column {name!r} holds {PLURALS[kind]} ({dtype}) in one partition, but the frame's "
            f"dtype says {PLURALS[schema.kind]} ({schema.dtype}). Give it one dtype throughout."
        )
