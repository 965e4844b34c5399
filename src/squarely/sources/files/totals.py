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
    r"(?i)^\W*((.* )?(sub-?)?total(s|e|es)?(\W.*)?|sum(me|ma)?( of .*)?|(ins)?gesamt\w*|all|"
    r"overall|.*([合总總小共累]\s*[计計]|汇总|总和|总数|总额).*|全部|全国)\W*$"
)
_MEAN = r"(?i)^\W*(average|mean|avg|mittelwert|平均[值数]?|均值)\W*$"
_TOTAL_LABEL = re.compile(_TOTAL)
_STEMS = ("total", "sum", "gesamt", "all", "average", "mean", "avg", "mittelwert", *"计計总全均")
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
        # A column's sum is forgotten once a batch comes without that column.
        self.sums = {key: 0.0 for key, style in enumerate(table.styles) if style.kind == "number"}
        self.marked = dict(self.sums)  # the sums as they stood at the latest subtotal
        self.rows = self.marked_rows = 0
        self._added = False

    def without(self, batch: Batch) -> Batch:
        """The batch without its totals."""
        self._added = False
        if not batch.whole or not self.sums or not len(batch.lines):
            return batch
        labelled = self._labelled(batch.frame, _TOTAL)
        means = self._means(batch)
        unlabelled = self._has_blank_label(batch, means) and not labelled[-1]
        if not (labelled.any() or means.any() or unlabelled):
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
                self.notes.add(f"left out a row of {what}", *places.of(rows))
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
        cells, counted = values[rows], np.isfinite(values) & ~suspects[:, None]
        filled = (np.isfinite(cells) & (cells != 0)).sum(1)
        data = np.where(counted, values, 0)
        # Running sums, sums of squares and counts, at each suspect and then at the end.
        start = np.zeros((3, len(self.sums)))
        start[0], start[2] = self._array(self.sums), self.rows
        stops = np.append(rows, len(values) - 1)
        running = start + np.stack([a.cumsum(0)[stops] for a in (data, data**2, counted)], axis=1)
        start[0], start[2] = self._array(self.marked), self.marked_rows
        sections = np.diff(running, axis=0, prepend=start[None])

        def compare(spans: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
            sums, squares, counts = np.moveaxis(spans, -2, 0)
            agree = _agree(cells, sums)
            # A sum that is larger than any of its terms is hardly there by chance.
            telling = (agree & (sums**2 > 1.02 * squares) & (counts > 1)).any(1)
            return agree.sum(1), telling, counts.max(-1) > 1

        found, copies = np.zeros((2, len(rows)), np.bool_)
        for spans in (sections[:-1], sections[1:]):  # a subtotal comes after its rows, or before
            matches, telling, several = compare(spans)
            found |= (several & (2 * matches > filled)) | (telling & (2 * matches == filled))
            copies |= ~several & (matches == filled) & (filled > 0)
        found = (found | (copies & found.any())) & labelled[rows]
        seen = running[:, 2].max(1)
        outermost = (seen[:-1] == 0) | (seen[:-1] == seen[-1])
        matches, telling, several = compare(running[-1])
        certain = outermost & several & (2 * matches > filled)
        found |= certain | (outermost & telling & labelled[rows])
        if 2 * found.sum() <= labelled.sum():  # then "Total" is a level like any other
            found = certain
        averages = 2 * _agree(cells, running[-1, 0] / running[-1, 2]).sum(1) > filled
        found = np.where(means[rows], averages & several, found)
        if found.any():
            self.marked = self._by_position(running[:-1][found][-1, 0])
            self.marked_rows = int(seen[:-1][found][-1])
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
    close: NDArray[np.bool_] = np.abs(cells - sums) <= _TOLERANCE * np.abs(sums)
    return close & (cells != 0) & np.isfinite(sums)
