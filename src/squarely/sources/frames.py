"""Tables in memory: pandas, Polars and Arrow frames, dicts of columns and structured arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from squarely.errors import DataError
from squarely.kernels import threads
from squarely.sources.base import Chunk, Column, Field, Kind, Labels, Source
from squarely.sources.columns import Locate
from squarely.sources.libraries import ArrowValues, PolarsValues, origin, refuse_dask, values_of
from squarely.sources.values import SLICE_ROWS, Values, shift

_SLICE_CELLS = 1 << 23  # converted at a time, so that wide frames take shorter slices
_SHORTEST = 1 << 14  # rows: a chunk has costs of its own, which a shorter one doesn't repay


def locate_row(row: int) -> str:
    """A row of a table in memory, by its position from 0."""
    return f"row {row}"


class Frame(Source):
    """Named columns of one length, each fetched when it is first used."""

    def __init__(self, names: Iterable[object], rows: int, fetch: Callable[[str, int], Values]):
        self._names = tuple(name if type(name) is str else _text(name) for name in names)
        self._places = dict(zip(self._names, range(len(self._names)), strict=True))
        self._fetch = fetch
        self._fetched: dict[str, Values] = {}
        self.rows = rows
        self.start = 0  # how many rows come before these, if this is one frame of many
        self.locate: Locate = locate_row

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    def kind(self, name: str) -> Kind:
        return self.values(name).kind(self._locate(0))

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        views, copied = {}, {}
        for field in fields:
            values = self.values(field.name)
            if (view := values.view(field.kind)) is None:
                copied[field] = values
            else:
                views[field] = view
        if not copied:
            yield Chunk(views, self.rows, self.start, self._locate(0))
            return
        for start, stop in pairwise(self._cuts(list(copied.values()))):
            columns: dict[Field, Column] = {f: view[start:stop] for f, view in views.items()}
            each = threads.ordered if stop - start > _SHORTEST else map
            converted = each(partial(self._convert, start, stop), list(copied))
            columns.update(zip(copied, converted, strict=True))
            yield Chunk(columns, stop - start, self.start + start, self._locate(start))

    def _convert(self, start: int, stop: int, field: Field) -> Column:
        values = self.values(field.name)
        part = values.data if stop - start == self.rows else values.data[start:stop]
        return values.convert(part, field.kind, self._locate(start))

    def values(self, name: str) -> Values:
        """The column of exactly this name."""
        if (values := self._fetched.get(name)) is not None:
            return values
        if name not in self._places:
            where = f"frame that starts at row {self.start}" if self.start else "data"
            raise DataError(f"The {where} has no column {name!r}. Add it, or leave it unused.")
        if len(self._places) < len(self._names) and (count := self._names.count(name)) > 1:
            raise DataError(f"{count} columns are named {name!r}. Rename or remove all but one.")
        values = self._fetched[name] = self._fetch(name, self._places[name])
        return values

    def is_blank(self, name: str, kind: Kind) -> bool:
        """Whether a column has no values at all, so that its dtype says little."""
        values, locate = self.values(name), self._locate(0)
        head = values.convert(values.data[:100], kind, locate)
        return _is_blank(head) and all(map(_is_blank, values.slices(kind, locate)))

    def _locate(self, start: int) -> Locate:
        return shift(self.locate, self.start + start) if self.start + start else self.locate

    def _cuts(self, copied: Sequence[Values]) -> list[int]:
        """Where slices begin and end: at the ends of long buffers, which then need no copy."""
        if self.rows <= _SHORTEST:
            return [0, self.rows]
        ends = sorted({0}.union(*(accumulate(values.pieces()) for values in copied)))
        if (len(ends) - 1) * _SHORTEST > self.rows:
            ends = [0, self.rows]
        step = max(1024, min(SLICE_ROWS, _SLICE_CELLS // len(copied)))
        return [*(cut for low, high in pairwise(ends) for cut in range(low, high, step)), self.rows]


def as_frame(data: Any) -> Frame | None:
    """The data as a Frame, if it is one table that is all in memory."""
    match origin(data):
        case "pandas", "DataFrame":
            # frame[name] builds a Series, which takes as long as a small fit.
            column = getattr(data, "_get_column_array", None) or (lambda at: data.iloc[:, at])
            names = data.columns
            return Frame(names.tolist(), len(data), lambda name, at: values_of(name, column(at)))
        case "polars", "DataFrame":
            return Frame(
                data.columns, data.height, lambda name, at: PolarsValues(name, data.to_series(at))
            )
        case "pyarrow", "Table" | "RecordBatch":
            names = data.schema.names
            return Frame(names, len(data), lambda name, at: ArrowValues(name, data.column(at)))
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns({name: np.atleast_1d(data)[name] for name in data.dtype.names})
    return None


def is_cell(value: object) -> bool:
    """Whether this is a single value, rather than a column of them."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def _from_columns(data: Mapping[Any, Any]) -> Frame:
    """A single value stands for every row, so that {"x": 3} is one row."""
    for key, each in data.items():
        refuse_dask(each, f"Column {key!r}")
    columns = [list(each) if isinstance(each, Iterator) else each for each in data.values()]
    lengths = {key: len(each) for key, each in zip(data, columns, strict=True) if not is_cell(each)}
    first, rows = next(iter(lengths.items()), (None, int(bool(data))))
    for key, length in lengths.items():
        if length != rows:
            raise DataError(
                f"Column {first!r} has {rows:,} values but {key!r} has {length:,}. "
                "Give every column one value for each row, with None where it is missing."
            )

    def fetch(name: str, at: int) -> Values:
        column = columns[at]
        if is_cell(column):
            column = [column[()] if isinstance(column, np.ndarray) else column] * rows
        return values_of(name, column)

    return Frame(data, rows, fetch)


def _text(name: object) -> str:
    """A column's name as text. The levels of a pandas MultiIndex are joined by _."""
    if isinstance(name, tuple):
        return "_".join(str(part) for part in name if part != "")
    return str(name)


def _is_blank(column: Any) -> bool:
    return bool((column.codes < 0 if isinstance(column, Labels) else column != column).all())
