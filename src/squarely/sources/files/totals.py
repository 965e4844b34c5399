"""Rows of totals. One is left out only if its label says so, or is blank, and its sums agree."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.sources.files.notes import Notes
from squarely.sources.files.strays import is_empty
from squarely.sources.files.styles import Style
from squarely.sources.files.table import Batch, Table

_TOTAL = (
    r"(?i)^\W*((.* )?(sub-?)?total(s|e|es)?(\W.*)?|sum(me|ma)?( of .*)?|(ins)?gesamt\w*|all|overall|"
    r".*([合总總小共累]\s*[计計]|汇总|总和|总数|总额).*|全部|全国|итого|합계)\W*$"
)
_MEAN = r"(?i)^\W*(average|mean|avg|mittelwert|平均[值数]?|均值)\W*$"
_TOTAL_LABEL = re.compile(_TOTAL)
_STEMS = "total sum gesamt all average mean avg mittelwert 计 計 总 全 均 того 합계".split()
_TOLERANCE = 0.005  # cells are often rounded after they were added up


def has_label(columns: Sequence[Sequence[str]], styles: Sequence[Style]) -> bool:
    """Whether a sample has a cell such as "Total"."""
    return any(
        _TOTAL_LABEL.match(cell)
        for cells, style in zip(columns, styles, strict=True)
        if style.kind == "label" or style.mixed
        for cell in set(cells)
        if len(cell) < 80
    )


def may_have_label(data: bytes) -> bool:
    lowered = data.lower()
    return any(stem.encode() in lowered for stem in _STEMS)


class Totals:
    """The running sums of one file's columns, against which its rows are checked."""

    def __init__(
        self, table: Table, numbers: Callable[[int, pl.Series], NDArray[Any]], notes: Notes
    ) -> None:
        self.table, self.numbers, self.notes = table, numbers, notes
        self.positions = [key for key, style in enumerate(table.styles) if style.kind == "number"]
        self.sums = dict.fromkeys(self.positions, 0.0)  # of the columns that were always read
        self.marked = dict(self.sums)  # the sums as they stood at the latest subtotal
        self.rows = 0
        self._added = False

    def without(self, batch: Batch) -> Batch:
        """The batch without its totals."""
        self._added = False
        if not batch.whole or not self.sums or not len(batch.lines):
            return batch
        labelled = self._labelled(batch.frame, _TOTAL)
        means = self._means(batch)
        unlabelled = self._has_blank_label(batch, means) and not labelled[-1]
        if batch.last and not (labelled.any() or means.any() or unlabelled):
            return batch
        values = np.column_stack([self.numbers(key, batch.frame[str(key)]) for key in self.sums])
        suspects = labelled | means
        suspects[-1] |= unlabelled
        with np.errstate(all="ignore"):
            found = self._check(values, suspects, labelled, means)
            self.sums = self._by_position(self._array(self.sums) + np.nansum(values[~found], 0))
        self._added = True
        places = self.table.places(batch)
        for rows, what in ((found & ~means, "totals"), (found & means, "averages")):
            if rows.any():
                self.notes.add(f"left out a row of {what}", *map(places, np.flatnonzero(rows)))
        if batch.last and labelled[-1] and not found[-1] and labelled.sum() == 1:
            self.notes.add("kept a row that is called a total but is not the sum", places(-1))
        return batch.keep(~found)

    def add(self, batch: Batch, columns: Mapping[int, NDArray[Any]]) -> None:
        """Count a batch's rows, whose number columns are these."""
        self.rows += len(batch.lines)
        if not self._added:
            known = {key: columns[key] for key in self.sums if key in columns}
            self.sums = {key: self.sums[key] + _sum(values) for key, values in known.items()}
        read = [key for key in self.sums if key in columns]
        if batch.last and len(batch.lines) and self.rows > 4 and len(read) > 1:
            last = np.array([columns[key][-1] for key in read], np.float64)
            with np.errstate(all="ignore"):
                doubled = _agree(2 * last, np.array([self.sums[key] for key in read])).all()
            if doubled:
                place = self.table.places(batch)(-1)
                self.notes.add("kept a row that equals the sums but has no total's label", place)

    def _check(
        self,
        values: NDArray[np.float64],
        suspects: NDArray[np.bool_],
        labelled: NDArray[np.bool_],
        means: NDArray[np.bool_],
    ) -> NDArray[np.bool_]:
        """Which suspects hold the sums of their section, or of the whole table."""
        rows = np.flatnonzero(suspects)
        data = np.where(suspects[:, None] | ~np.isfinite(values), 0, values)
        running = self._array(self.sums) + data.cumsum(0)
        above, cells = running[rows], values[rows]
        filled = (np.isfinite(cells) & (cells != 0)).sum(1)
        earlier = np.vstack([self._array(self.marked), above[:-1]])
        later = np.vstack([above[1:], running[-1]])

        def matches(sums: NDArray[np.float64]) -> NDArray[np.int64]:
            agreeing: NDArray[np.int64] = _agree(cells, sums).sum(1)
            return agreeing

        section = np.maximum(matches(above - earlier), matches(later - above))
        sections = (section > 0) & (2 * section >= filled) & labelled[rows]
        # Where most of them are not sums, "Total" is a level like any other.
        sections &= 2 * sections.sum() >= labelled.sum() - 1 and (
            sections.sum() > 1 or len(rows) < 3
        )
        counted = self.rows + (~suspects).cumsum()[rows]
        outer = (counted == 0) | (counted == counted[-1]) & ~(~suspects)[rows[-1] :].any()
        grand = matches(running[-1]) * outer * (self.rows + (~suspects).sum() > 1)
        found = sections | np.where(labelled[rows], grand > 0, 2 * grand > filled)
        present = self.rows + (np.isfinite(values) & ~suspects[:, None]).sum(0)
        found = np.where(means[rows], 2 * matches(running[-1] / present) > filled, found)
        if found.any():
            self.marked = self._by_position(above[found][-1])
        result = np.zeros(len(values), np.bool_)
        result[rows] = found
        return result

    def _labelled(self, frame: pl.DataFrame, pattern: str) -> NDArray[np.bool_]:
        """The rows with a matching cell. Among many columns, labels are in the first or in text."""
        styles = self.table.styles
        keys = [str(key) for key, style in enumerate(styles) if key < 20 or style.kind != "number"]
        found = frame.select(pl.any_horizontal(pl.col(keys).str.contains(pattern))).to_series()
        return found.fill_null(False).to_numpy(writable=True)

    def _means(self, batch: Batch) -> NDArray[np.bool_]:
        """A lone "Average" near the end. Elsewhere it is a level, between "Poor" and "Good"."""
        if batch.last:
            means = self._labelled(batch.frame, _MEAN)
            if means.sum() == means[-3:].sum() == 1:
                return means
        return np.zeros(len(batch.lines), np.bool_)

    def _has_blank_label(self, batch: Batch, means: NDArray[np.bool_]) -> bool:
        if not batch.last or means[-1]:
            return False
        styles, last = self.table.styles, batch.frame.row(-1)
        return any(
            style.kind and not (cell or "").strip() and not is_empty(batch.frame[str(key)]).all()
            for key, (style, cell) in enumerate(zip(styles, last, strict=True))
        )

    def _array(self, sums: Mapping[int, float]) -> NDArray[np.float64]:
        return np.array([sums[key] for key in self.sums])

    def _by_position(self, sums: NDArray[np.float64]) -> dict[int, float]:
        return dict(zip(self.sums, sums.tolist(), strict=True))


def _sum(values: NDArray[Any]) -> float:
    with np.errstate(all="ignore"):
        total = float(values.sum(dtype=np.float64))
        return total if total == total else float(np.nansum(values))


def _agree(cells: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (cells != 0) & (np.abs(cells - sums) <= _TOLERANCE * np.abs(sums)) & np.isfinite(sums)
