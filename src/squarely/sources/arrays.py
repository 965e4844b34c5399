"""A bare array as a source, and loose columns set beside any source."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.kernels.inputs import is_readable
from squarely.sources.bare import as_numbers
from squarely.sources.base import Chunk, Column, Field, Kind, Labels, Source, Wrapper
from squarely.sources.columns import Locate, array_column
from squarely.sources.frames import locate_row
from squarely.sources.libraries import refuse_dask
from squarely.sources.opening import open_source
from squarely.sources.values import shift

LOOSE = "\0"  # starts the name of a loose column, which thus cannot clash with the data's own


@lru_cache
def default_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{k}" for k in range(1, count + 1))


class MatrixColumns(Mapping[Field, Column]):
    """The columns of a chunk that has a matrix, which kernels can take whole."""

    __slots__ = ("_loose", "_places", "names", "stored")

    def __init__(
        self, matrix: NDArray[Any], names: tuple[str, ...], loose: Mapping[Field, Column]
    ) -> None:
        self.stored, self.names, self._loose = matrix, names, loose
        self._places: dict[str, int] = {}

    @property
    def matrix(self) -> NDArray[Any]:
        return as_numbers(self.stored, "x")

    @property
    def is_ready(self) -> bool:
        """Whether kernels can read the matrix with no copy."""
        return type(self.stored) is np.ndarray and is_readable(self.stored)

    def take(self, rows: slice) -> "MatrixColumns":
        loose = {field: take(column, rows) for field, column in self._loose.items()}
        return MatrixColumns(self.stored[rows], self.names, loose)

    def __getitem__(self, field: Field) -> Column:
        if field in self._loose:
            return self._loose[field]
        self._places = self._places or {name: at for at, name in enumerate(self.names)}
        values = as_numbers(self.stored[:, self._places[field.name]], field.name)
        return array_column(values, field.kind, field.name, locate_row)

    def __iter__(self) -> Iterator[Field]:
        return iter([*(Field(name, "number") for name in self.names), *self._loose])

    def __len__(self) -> int:
        return len(self.names) + len(self._loose)


class Matrix(Source):
    """A 2-D array whose columns are given names, with loose columns beside it."""

    bare = True

    def __init__(
        self,
        matrix: NDArray[Any],
        names: tuple[str, ...],
        loose: Mapping[Field, Column],
        locate: Locate = locate_row,
    ) -> None:
        self._loose, self._locate = loose, locate
        self._columns = MatrixColumns(matrix, names, loose)

    @property
    def names(self) -> tuple[str, ...]:
        return self._columns.names

    def kind(self, name: str) -> Kind:
        return kind_of(self._columns.stored)

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        check_lengths(self._loose, rows := len(self._columns.stored), "x")
        return iter((Chunk(self._columns, rows, 0, self._locate),))

    def beside(self, loose: Mapping[Field, Any]) -> "Matrix":
        return Matrix(self._columns.stored, self.names, {**self._loose, **in_memory(loose)})


class Beside(Wrapper):
    """A source with more columns, which are in memory and have a value for each of its rows."""

    def __init__(self, data: object, loose: Mapping[Field, Column]) -> None:
        self._source, self._loose = open_source(data), in_memory(loose)

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        own = tuple(field for field in fields if field not in self._loose)
        rows, shortest = 0, min(map(length, self._loose.values()))
        for chunk in self._source.chunks(own):
            rows += chunk.rows
            if rows <= shortest:
                span = slice(rows - chunk.rows, rows)
                more = {field: take(column, span) for field, column in self._loose.items()}
                yield chunk._replace(columns={**chunk.columns, **more})
        check_lengths(self._loose, rows, "the data")

    def expect_one_pass(self) -> None:
        self._source.expect_one_pass()


def in_memory(loose: Mapping[Field, Any]) -> Mapping[Field, Column]:
    for field, column in loose.items():
        refuse_dask(column, field.name.strip(LOOSE))
    return loose


def kind_of(array: NDArray[Any]) -> Kind:
    return "time" if array.dtype.kind in "Mm" else "number"


def length(column: Column) -> int:
    return len(column.codes if isinstance(column, Labels) else column)


def take(column: Any, rows: slice | NDArray[np.intp]) -> Any:
    """Some rows of an array or of labels; None stays None."""
    if isinstance(column, Labels):
        return column._replace(codes=column.codes[rows])
    if column is None:
        return None
    # `take` is the faster, but would first copy an array that is not contiguous.
    return (
        column[rows]
        if isinstance(rows, slice) or not column.flags.c_contiguous
        else column.take(rows, 0)
    )


def sliced(chunk: Chunk, fields: tuple[Field, ...], start: int, stop: int) -> Chunk:
    """Some rows of a chunk, with no copy."""
    rows, whole = slice(start, stop), chunk.columns
    columns: Mapping[Field, Column] = (
        whole.take(rows)
        if isinstance(whole, MatrixColumns)
        else {field: take(whole[field], rows) for field in fields}
    )
    count = min(stop, chunk.rows) - start
    return Chunk(columns, count, chunk.start + start, shift(chunk.locate, start))


def check_lengths(loose: Mapping[Field, Column], rows: int, what: str) -> None:
    for field, column in loose.items():
        if length(column) != rows:
            raise unequal(what, rows, field, length(column))


def unequal(what: str, rows: int, field: Field, count: int) -> DataError:
    return DataError(
        f"The lengths differ: {what} has {rows:,} rows but {field.name.strip(LOOSE)} has "
        f"{count:,}. Give one value for each row."
    )
