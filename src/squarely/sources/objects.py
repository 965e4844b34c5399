"""Columns of Python objects: lists, and arrays of objects or text."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Complex, Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.base import Column, Kind, Labels, Level
from squarely.sources.columns import (
    Locate,
    array_column,
    infinite,
    tidy_level,
    unusable,
    with_gaps,
    wrong_value,
)
from squarely.sources.values import (
    SLICE_ROWS,
    Values,
    is_error,
    mostly_numbers,
    refuse_typos,
    text_labels,
)

Sort: TypeAlias = Literal["missing", "truth", "number", "instant", "span", "text", "unusable"]

_TIMES = {"instant", "span"}


class ObjectValues(Values):
    """Cells that may each be of any type."""

    def kind(self, locate: Locate) -> Kind:
        sorts = self._sorts
        if "unusable" in sorts:
            raise self._unusable(self.data)
        if "text" not in sorts:
            return "time" if sorts & _TIMES else "label" if sorts == {"truth"} else "number"
        if sorts & _TIMES:
            return "time"
        cells = [cell for cell in self._sample if not _is_missing(cell)]
        if "number" not in sorts:
            return self.text_kind(cells, locate)
        # A spreadsheet's column of numbers may have a few that were typed as text, or left blank.
        if not mostly_numbers(str(cell).removesuffix("%") for cell in cells):
            return "label"
        refuse_typos(self.slices("number", locate))
        return "number"

    def has_errors(self) -> bool:
        return any(map(is_error, self.data))

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        cells = _listed(part)
        if kind == "label" and ("text" in self._sorts or not self._sorts & _TIMES):
            return self._labels(cells, locate)
        types = set(map(type, cells))
        sorts = set(map(_sort, types))
        if "unusable" in sorts:
            raise self._unusable(cells)
        if "text" in sorts:
            return self._parse(cells, kind, locate)
        if sorts & _TIMES:
            values = self._times(cells, locate)
        else:
            values = self._numbers(cells, types, locate)
        return array_column(values, kind, self.name, locate)

    @cached_property
    def _sample(self) -> list[Any]:
        return _listed(self.data[:: self.sample_step()])

    @cached_property
    def _sorts(self) -> set[Sort]:
        """The sorts of cell present. Text in the sample spares a look at the rest."""
        sorts = _sorts_of(self._sample)
        if "text" not in sorts and self.sample_step() > 1:
            for start in range(0, len(self.data), SLICE_ROWS):
                sorts |= _sorts_of(_listed(self.data[start : start + SLICE_ROWS]))
        return sorts

    def _unusable(self, cells: Iterable[object]) -> DataError:
        cell = next(cell for cell in cells if _sort(type(cell)) == "unusable")
        return unusable(self.name, type(cell).__name__)

    def _labels(self, cells: list[Any], locate: Locate) -> Labels:
        places = _Places()
        try:
            codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
        except TypeError:
            raise unusable(self.name, "unhashable") from None
        levels = [cell if type(cell) is str else _level(cell) for cell in places]
        if "text" in self._sorts:
            levels = [None if level is None else str(level) for level in levels]
        elif "number" in self._sorts:
            levels = [int(level) if isinstance(level, bool) else level for level in levels]
            for code, level in enumerate(levels):
                if level in (np.inf, -np.inf):
                    raise infinite(self.name, locate(int((codes == code).argmax())))
        return text_labels(codes, levels, declared=False)

    def _numbers(self, cells: list[Any], types: set[type], locate: Locate) -> NDArray[Any]:
        if all(issubclass(each, Integral) for each in types):
            whole = np.array(cells)
            if whole.dtype.kind in "iu":
                return whole
        elif all(issubclass(each, Integral) or _sort(each) == "missing" for each in types):
            gaps = np.array([_is_missing(cell) for cell in cells])
            whole = np.array([0 if gap else cell for cell, gap in zip(cells, gaps, strict=True)])
            if whole.dtype.kind in "iu":
                return with_gaps(whole, gaps)
        if not types <= {float, int, type(None)}:
            cells = [None if _is_missing(cell) else cell for cell in cells]
        try:
            return np.array(cells, np.float64)
        except OverflowError:
            sizes = [0 if _is_missing(cell) else abs(cell) for cell in cells]
            raise infinite(self.name, locate(sizes.index(max(sizes)))) from None

    def _times(self, cells: list[Any], locate: Locate) -> NDArray[Any]:
        first = next(sort for cell in cells if (sort := _sort(type(cell))) in _TIMES)
        gap = np.datetime64("NaT", "D") if first == "instant" else np.timedelta64("NaT", "us")
        times = []
        for row, cell in enumerate(cells):
            missing = _is_missing(cell)
            if not missing and _sort(type(cell)) != first:
                raise wrong_value(self.name, str(cell), "time", locate(row))
            times.append(gap if missing else _time(cell))
        found = np.array(times)
        found[[time is gap for time in times]] = "NaT"  # NumPy before 2.3.5 casts some to 0
        return found

    def _parse(self, cells: list[Any], kind: Kind, locate: Locate) -> Column:
        import polars as pl

        from squarely.sources.series import to_column

        levels = (cell if type(cell) is str else _level(cell) for cell in cells)
        texts = [None if level is None else str(level) for level in levels]
        return to_column(pl.Series(self.name, texts, pl.String), kind, locate)


class _Places(dict[Any, int]):
    """Numbers each cell in order of first sight."""

    def __missing__(self, cell: object) -> int:
        place = self[cell] = len(self)
        return place


def _listed(cells: Any) -> list[Any]:
    listed: list[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return listed


def _sort_of_type(of: type) -> Sort:
    if of.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant"):
        return "missing"
    if issubclass(of, str | bytes):
        return "text"
    if issubclass(of, bool | np.bool_):
        return "truth"
    if issubclass(of, dt.date | np.datetime64):
        return "instant"
    if issubclass(of, dt.timedelta | dt.time | np.timedelta64):
        return "span"
    if issubclass(of, Real | Decimal):
        return "number"
    return "unusable" if issubclass(of, Complex | Collection) else "text"


_sort: Callable[[type], Sort] = lru_cache(_sort_of_type)


def _sorts_of(cells: list[Any]) -> set[Sort]:
    sorts = set(map(_sort, set(map(type, cells)))) - {"missing"}
    # pandas marks a gap of any type with a float NaN.
    numbers = (cell == cell for cell in cells if _sort(type(cell)) == "number")
    return sorts - {"number"} if "number" in sorts and not any(numbers) else sorts


def _is_missing(cell: Any) -> bool:
    sort = _sort(type(cell))
    return sort == "missing" or (sort not in ("text", "unusable") and bool(cell != cell))


def _level(cell: Any) -> Level | None:
    sort = _sort(type(cell))
    if _is_missing(cell):
        return None
    if sort == "truth":
        return bool(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if sort == "number":
        if isinstance(cell, Integral):
            return int(cell)
        return tidy_level(float(str(cell) if isinstance(cell, np.floating) else cell))
    return str.__str__(cell) if isinstance(cell, str) else str(cell)


def _time(cell: Any) -> Any:
    if hasattr(cell, "asm8"):  # pandas, which keeps nanoseconds
        return cell.asm8
    if isinstance(cell, dt.datetime) and cell.utcoffset() is not None:
        cell = cell.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(dt.date.min, cell, None) - dt.datetime.min
    return np.datetime64(cell) if _sort(type(cell)) == "instant" else np.timedelta64(cell)
