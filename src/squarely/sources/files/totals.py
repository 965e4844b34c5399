"""Rows of totals. One is left out only if its label says so, or is blank, and its sums agree."""

from collections.abc import Callable, Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files.captions import STATISTIC, STATISTICS, TOTAL, rows_with
from squarely.sources.files.notes import Notes
from squarely.sources.files.table import Batch, Table

_FOOTER_ROWS = len(STATISTICS) + 1
_TOLERANCE = 0.005  # cells are often rounded after they were added up


class _Heading(NamedTuple):
    """A labelled row that may be the total of rows which have yet to be read."""

    cells: NDArray[np.float64]
    place: str
    left_out: bool = False


class Totals:
    """The running sums of one file's columns, against which its rows are checked."""

    def __init__(
        self, table: Table, numbers: Callable[[int, pl.Series], NDArray[Any]], notes: Notes
    ) -> None:
        self.table, self.numbers, self.notes = table, numbers, notes
        self.keys = [key for key, style in enumerate(table.styles) if style.kind == "number"]
        # Of all rows, and of those since the last label. NaN once a batch lacks the column.
        self.sums, self.section = np.zeros((2, len(self.keys)))
        self.rows = self.section_rows = 0
        self._labels = self._totals = 0  # the rows with a label, and those that were left out
        self._leading = False  # whether subtotals come before their rows
        self._top: _Heading | None = None  # the table's
        self._open: _Heading | None = None  # the section's
        self._added = False

    def without(self, batch: Batch) -> Batch:
        """The batch without its totals."""
        self._added = False
        if not batch.whole or not self.keys or not len(batch.lines):
            return batch
        labelled = rows_with(TOTAL, batch.frame, self.table.styles)
        if batch.last:
            batch, labelled = self._without_statistics(batch, labelled)
        suspects = labelled.copy()
        suspects[-1] |= batch.last and self._has_blank_label(batch)
        if not suspects.any():
            return batch
        values, places = self._values(batch), self.table.places(batch)
        found, last = np.zeros_like(suspects), int(np.flatnonzero(suspects)[-1])
        with np.errstate(all="ignore"):
            found[suspects] = self._check(values, suspects, labelled[suspects], batch.last)
            if not batch.last and not found[last]:
                found[last] = self._leading  # on trust, until its section ends
                self._open = _Heading(values[last], places(last), self._leading)
            self.sums = self.sums + np.nansum(values[~found], 0)
            self.section = np.nansum(values[last + 1 :], 0)
        self.section_rows = len(found) - last - 1
        if labelled[0] and not (found[0] or self.rows or batch.last):
            self._top = _Heading(values[0], places(0))
        if batch.last and found.sum() == 1 and not (found[0] or self._totals):
            self._refuse_rest(batch, found, values)
        if found.any():
            self.notes.add("left out a row of totals", *places.of(found))
        if batch.last and labelled[-1] and not found[-1] and labelled.sum() == 1:
            self.notes.add("kept a row that is called a total but is not the sum", places(-1))
        self._labels, self._totals = self._labels + labelled.sum(), self._totals + found.sum()
        self._added = True
        return batch.keep(~found)

    def add(self, batch: Batch, columns: Mapping[int, NDArray[Any]]) -> None:
        """Count a batch's rows, whose number columns are these."""
        rows, read = len(batch.lines), [key in columns for key in self.keys]
        self.rows += rows
        with np.errstate(all="ignore"):
            if not self._added:
                sums = np.array([_sum(columns[k]) if k in columns else np.nan for k in self.keys])
                self.sums, self.section = self.sums + sums, self.section + sums
                self.section_rows += rows
            if not batch.last:
                return
            if self._top and _mostly(self._top.cells, self.sums - self._top.cells):
                raise _found_late(self._top)
            self._close(self.section, self.section_rows)
            if rows and self.rows > 4 and sum(read) > 1:
                last = np.array([columns[key][-1] for key in compress(self.keys, read)], float)
                if _agree(2 * last, self.sums[read]).all():
                    note = "kept a row that equals the sums but has no total's label"
                    self.notes.add(note, self.table.places(batch)(-1))

    def _close(self, sums: NDArray[np.float64], rows: int) -> None:
        """Hold a row from an earlier batch against its section, which has now ended."""
        heading, self._open = self._open, None
        if heading and heading.left_out and not _mostly(heading.cells, sums, tie=True):
            raise DataError(
                f"The row at {heading.place} is labelled like the file's subtotals, but is not the "
                "sum of the rows below. Correct it, or remove the rows of totals."
            )
        usual = 2 * (self._totals + 1) > self._labels  # or else "Total" is a level
        if heading and not heading.left_out and usual and rows > 1 and _mostly(heading.cells, sums):
            raise _found_late(heading)

    def _check(
        self,
        values: NDArray[np.float64],
        suspects: NDArray[np.bool_],
        labelled: NDArray[np.bool_],
        last: bool,
    ) -> NDArray[np.bool_]:
        """Which suspects hold the sums of their section, or of the whole table."""
        rows = np.flatnonzero(suspects)
        cells, counted = values[rows], np.isfinite(values) & ~suspects[:, None]
        data = np.where(counted, values, 0)
        # Running sums, sums of squares and counts, at each suspect and then at the end.
        stops = np.append(rows, len(values) - 1)
        running = np.stack([a.cumsum(0)[stops] for a in (data, data**2, counted)], axis=1)
        sections = np.diff(running, axis=0, prepend=0)
        sections[0, 0] += self.section
        sections[0, 2] += self.section_rows
        self._close(sections[0, 0], int(sections[0, 2].max()))
        running[:, 0] += self.sums
        running[:, 2] += self.rows

        def compare(spans: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
            """The share of cells that agree, whether any is telling, and whether rows are many."""
            sums, squares, counts = np.moveaxis(spans, -2, 0)
            agree, filled = _agree(cells, sums), _filled(cells, sums)
            # A sum that is larger than any of its terms is hardly there by chance.
            telling = (agree & (sums**2 > 1.02 * squares) & (counts > 1)).any(1)
            return agree.sum(1) / filled.sum(1), telling, counts.max(-1) > 1

        sides, copies = [], np.zeros(len(rows), np.bool_)
        for spans in (sections[:-1], sections[1:]):  # a subtotal comes after its rows, or before
            share, telling, several = compare(spans)
            sides.append(labelled & ((several & (share > 0.5)) | (telling & (share == 0.5))))
            copies |= labelled & ~several & (share == 1)
        sides[1][-1] &= last  # or else its section may go on
        found = sides[0] | sides[1]
        if found.any() or self._totals:
            found |= copies
        if sides[0][1:].any():  # the first may add up columns that earlier batches lacked
            found[0] |= labelled[0] and np.isnan(self.section).any()
        seen = running[:, 2].max(1)
        outermost = (seen[:-1] == 0) | (seen[:-1] == seen[-1])
        share, telling, several = compare(running[-1])
        certain: NDArray[np.bool_] = outermost & several & (share > 0.5)
        found |= certain | (outermost & telling & labelled)
        judged = self._labels + labelled.sum() - (not last and not found[-1])
        if 2 * (self._totals + found.sum()) <= judged:
            return certain  # "Total" is a level like any other
        self._leading |= sides[1].sum() > sides[0].sum()
        return found  # type: ignore[no-any-return]

    def _without_statistics(
        self, batch: Batch, totals: NDArray[np.bool_]
    ) -> tuple[Batch, NDArray[np.bool_]]:
        """Drop the rows such as "Average" and "Max" that end a table, if their values are right."""
        named = rows_with(STATISTIC, batch.frame, self.table.styles)
        footer = np.logical_and.accumulate((named | totals)[::-1])[::-1]
        # Among the data, "Average" is a level, between "Poor" and "Good".
        if (
            not named.any()
            or (named & ~footer).any()
            or footer.all()
            or footer.sum() > _FOOTER_ROWS
        ):
            return batch, totals
        values, found = self._values(batch), np.zeros(len(named), np.bool_)
        places = self.table.places(batch)
        columns = [column[np.isfinite(column)] for column in values[~(named | totals)].T]
        for pattern, function in STATISTICS.items():
            for row in np.flatnonzero(
                rows_with(rf"(?i)^\W*({pattern})\W*$", batch.frame, self.table.styles)
            ):
                with np.errstate(all="ignore"):
                    expected = np.array([function(c) if len(c) > 1 else np.nan for c in columns])
                    if self.rows and function is np.mean:
                        sums = self.sums + [column.sum() for column in columns]
                        expected = sums / (self.rows + np.array([len(c) for c in columns]))
                    cells = values[row]
                    exact = function in (np.min, np.max)
                    agree = (cells == expected) | (_agree(cells, expected) & (not exact))
                known = np.isfinite(cells) & ~np.isnan(self.sums)
                found[row] = 2 * agree.sum() > known.sum()
                if self.rows and function is not np.mean and known.any():
                    raise DataError(
                        f"The row at {places(int(row))} may be a statistic of the rows above, "
                        "which cannot be checked in so large a file. Remove that row, or move it "
                        "to the top if it is data."
                    )
        if found.any():
            self._refuse_rest(batch, found | (totals & footer), values)
            self.notes.add("left out a row of statistics", *places.of(found))
        return batch.keep(~found), totals[~found]

    def _refuse_rest(
        self, batch: Batch, known: NDArray[np.bool_], values: NDArray[np.float64]
    ) -> None:
        """A few rows of numbers below a table's totals may be data, or more of its footer."""
        rest = np.logical_or.accumulate(known) & ~known & np.isfinite(values).any(1)
        if 0 < rest.sum() <= 2 * _FOOTER_ROWS:
            places = self.table.places(batch)
            raise DataError(
                f"The row at {places(int(rest.argmax()))} may not be data, since it comes after "
                f"the totals or statistics at {places(int(known.argmax()))}. "
                "Remove the rows that are not data."
            )

    def _has_blank_label(self, batch: Batch) -> bool:
        """Whether the last row lacks a label. Where all is numbers, an id or a year is one."""
        styles, last = self.table.styles, batch.cells(-1)
        keys = [key for key, style in enumerate(styles) if style.kind in ("label", "time")]
        if not keys:
            keys = [key for key, style in enumerate(styles) if style.kind]
            keys = keys if self.rows + len(batch.lines) > 5 else keys[:1]
        return any(not last[key].strip() for key in keys)

    def _values(self, batch: Batch) -> NDArray[np.float64]:
        return np.column_stack([self.numbers(key, batch.frame[str(key)]) for key in self.keys])


def _found_late(heading: _Heading) -> DataError:
    return DataError(
        f"The row at {heading.place} holds the totals of the rows below, which in so large a file "
        "shows too late to leave it out. Remove the rows of totals."
    )


def _sum(values: NDArray[Any]) -> float:
    total = float(values.sum(dtype=np.float64))
    return total if total == total else float(np.nansum(values))


def _filled(cells: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The cells that say something, and have a sum to be held against."""
    return np.asarray(np.isfinite(cells) & (cells != 0) & ~np.isnan(sums))


def _agree(cells: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    close = np.abs(cells - sums) <= _TOLERANCE * np.abs(sums)
    return np.asarray(close & (cells != 0) & np.isfinite(sums))


def _mostly(cells: NDArray[np.float64], sums: NDArray[np.float64], tie: bool = False) -> bool:
    return bool(2 * _agree(cells, sums).sum() + tie > _filled(cells, sums).sum())
