"""The signs and units of a column's numbers, which must agree in all its batches and files."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError, DataTypeError
from squarely.sources.columns import Locate

_SAMPLE_ROWS = 300


class Cell(NamedTuple):
    rank: float  # of those that play one part, the highest is kept
    text: str
    place: str
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.text.strip()!r} at {self.place}"


class Scales:
    """A column's most telling cells: with a unit, a currency, % or 万, and with none."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cells: dict[str, Cell] = {}

    def add_bare(self, values: NDArray[Any], locate: Locate) -> None:
        """Take numbers that have no sign or unit. While all is plain, the first few will do."""
        least = -self.cells["small"].rank if "small" in self.cells else np.inf
        if not len(values) or (least <= 1 and "large" in self.cells):  # no others could tell more
            return
        sizes = np.abs(values[: _SAMPLE_ROWS if len(self.cells) <= 2 else None], dtype=float)
        if "large" not in self.cells and sizes[row := int((sizes > 1).argmax())] > 1:
            self._add_row("large", values, row, locate)
        if least > 1 and len(rows := ((sizes > 0) & (sizes < least)).nonzero()[0]):
            self._add_row("small", values, rows[sizes[rows].argmin()], locate)

    def _add_row(self, part: str, values: NDArray[Any], row: int, locate: Locate) -> None:
        self.add(part, Cell(-abs(float(values[row])), f"{values[row]:.15g}", locate(row)))

    def add(self, part: str, cell: Cell) -> None:
        """Take a cell that plays this part, unless it cannot stand beside the others."""
        held = self.cells.setdefault(part, cell)
        if cell.rank > held.rank:
            self.cells[part] = cell
        if cell.unit != held.unit:
            raise self._units(cell, held)
        get = self.cells.get
        large, small, percent, scaled = get("large"), get("small"), get("percent"), get("scaled")
        if (unit := get("unit")) and (other := get("money") or small):
            raise self._units(unit, other)
        if percent and large:
            raise self._ambiguous(large, percent, cell, "percentages")
        if scaled and small and -small.rank < 10 * scaled.rank:  # 260 beside 300万, but not 8000
            raise self._ambiguous(small, scaled, cell, "万 or the like")

    def _units(self, cell: Cell, other: Cell) -> DataTypeError:
        return DataTypeError(
            f"Column {self.name!r} has {cell}, whose unit is not that of {other}. "
            "Write them all in one unit."
        )

    def _ambiguous(self, bare: Cell, signed: Cell, latest: Cell, among: str) -> DataError:
        if latest is bare:
            mix = f"{bare}, among {among} such as {signed}"
        else:
            mix = f"{signed}, among bare numbers such as {bare}"
        return DataError(
            f"Column {self.name!r} has {mix}, which is ambiguous. Write all its numbers as "
            f"{among}, or all in full; or remove the row if it is not data."
        )
