"""One column in memory, whichever library holds it, read a slice at a time."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataTypeError
from squarely.sources.base import Column, Kind, Labels, Level
from squarely.sources.columns import Locate, array_column, array_kind, tidy_labels

SLICE_ROWS = 1 << 20
SAMPLE_ROWS = 200

# A spreadsheet's errors, or their shapes, whatever their case. They are missing values.
ERRORS = (
    r"#(n/?a|div/[09]!|(value|ref|num|null|spill|calc|wert|zahl|bezug)!|name\?|nv)|err:[0-9]{3}|"
    r"(?-i:#[¡¿]?[A-ZÀ-ÞА-Я]{3,12}(/[09])?[!?]|#[NН]/[A-ZД])"  # in Excel's other languages
)
ERROR_CELL = rf"(?i)^\s*({ERRORS})\s*$"
_NUMBER = re.compile(r"\s*[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?\s*")


class Values(ABC):
    """A column's name and data. The data has a length and can be sliced without a copy."""

    def __init__(self, name: str, data: Any) -> None:
        self.name = name
        self.data = data

    @abstractmethod
    def kind(self, locate: Locate) -> Kind:
        """What the column holds."""

    @abstractmethod
    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        """Read a slice of the data as `kind`."""

    def view(self, kind: Kind) -> NDArray[Any] | None:
        """The whole column as `kind`, if that takes no copy."""
        return None

    def pieces(self) -> Sequence[int]:
        """The lengths of the separate buffers that hold the data."""
        return (len(self.data),)

    def read(self, kind: Kind, locate: Locate) -> Column:
        """The whole column as `kind`."""
        view = self.view(kind)
        return self.convert(self.data, kind, locate) if view is None else view

    def slices(self, kind: Kind, locate: Locate) -> Iterable[Column]:
        """The whole column as `kind`, in bounded memory."""
        for start in range(0, len(self.data), SLICE_ROWS):
            yield self.convert(self.data[start : start + SLICE_ROWS], kind, shift(locate, start))

    def text_kind(self, sample: Iterable[object], locate: Locate) -> Kind:
        """Text is labels, unless it is numbers with a spreadsheet's errors, or with typos."""
        if not mostly_numbers(sample):
            return "label"
        refuse_typos(self.slices("number", locate))
        return "number" if self.has_errors() else "label"

    def has_errors(self) -> bool:
        """Whether a column of text has a spreadsheet's error."""
        import polars as pl

        return bool(pl.Series(self.data).str.contains(ERROR_CELL).any())

    def sample_step(self) -> int:
        """The step that spreads a sample over the column."""
        return len(self.data) // SAMPLE_ROWS | 1


class ArrayValues(Values):
    """A NumPy array of numbers, Booleans or times, perhaps masked."""

    def kind(self, locate: Locate) -> Kind:
        return array_kind(self.data, self.name)

    def view(self, kind: Kind) -> NDArray[Any] | None:
        data: NDArray[Any] = self.data
        plain = type(data) is np.ndarray and data.dtype.isnative and data.flags.aligned
        return data if plain and VIEWED_AS.get(data.dtype.kind) == kind else None

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        missing = None if type(part) is np.ndarray else np.ma.getmaskarray(part)
        data = np.require(np.asarray(part), part.dtype.newbyteorder("="), "A")
        return array_column(data, kind, self.name, locate, missing)


VIEWED_AS = {"f": "number", "i": "number", "u": "number", "M": "time", "m": "time"}


def shift(locate: Locate, start: int) -> Locate:
    """How to locate the rows of a slice that begins at `start`."""
    return lambda row: locate(start + row)


def through(codes: NDArray[Any], dictionary: Column, declared: bool) -> Labels:
    """The labels of rows that are stored as places in a dictionary, in the dictionary's order."""
    assert isinstance(dictionary, Labels)
    levels = (*dictionary.levels, None)
    return tidy_labels(codes, (levels[code] for code in dictionary.codes.tolist()), declared)


def is_error(cell: object) -> bool:
    """Whether this is a spreadsheet's error, such as #DIV/0!."""
    marked = isinstance(cell, str) and ("#" in cell or ":" in cell)
    return marked and bool(re.match(ERROR_CELL, str(cell)))


def text_labels(codes: NDArray[Any], levels: Iterable[Level | None], declared: bool) -> Labels:
    """As `tidy_labels`, and without a spreadsheet's errors."""
    return tidy_labels(codes, [None if is_error(each) else each for each in levels], declared)


def mostly_numbers(sample: Iterable[object]) -> bool:
    """Whether these cells look like a column of numbers, rather than of labels."""
    cells = [str(cell) for cell in sample if cell is not None and str(cell).strip()]
    cells = [cell for cell in cells if not is_error(cell)]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    share = 0.5 if len(set(numbers)) >= 10 else 0.75
    return bool(cells) and len(numbers) >= share * len(cells)


def refuse_typos(as_numbers: Iterable[object]) -> None:
    """Read a text column as numbers, only to find the first cell that isn't one."""
    try:
        for _ in as_numbers:
            pass
    except DataTypeError as error:
        raise DataTypeError(
            f"{error} Most of the column is numbers. If they are categories, "
            "put its name in C() in the formula, as in C(x)."
        ) from None
