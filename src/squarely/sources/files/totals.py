"""Rows of totals and statistics. One is left out only if its label and its values both say so."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files.captions import STATISTICS, captions_of
from squarely.sources.files.ledger import (
    CHECKED,
    ENTRY,
    Floats,
    Ledger,
    Mask,
    Verdict,
    near,
    needless,
    rounding,
)
from squarely.sources.files.notes import Notes
from squarely.sources.files.table import Batch, Places, Table

_FOOTER_ROWS = len(STATISTICS) + 1


class Totals:
    """One file's batches, without the rows that sum up others."""

    def __init__(
        self,
        table: Table,
        numbers: Callable[[int, pl.Series], NDArray[Any]],
        notes: Notes,
        can_repeat: bool,
    ) -> None:
        self.table, self.numbers, self.notes, self.can_repeat = table, numbers, notes, can_repeat
        self.keys = [key for key, style in enumerate(table.styles) if style.kind == "number"]
        self.ledger = Ledger.empty(len(self.keys))
        self.rows = 0
        self._left_out: list[int] = []  # lines
        self._leading = False  # whether subtotals come before their rows
        self._entered = False  # whether the ledger has the latest batch

    def without(self, batch: Batch) -> Batch:
        """The batch without its totals."""
        self._entered = False
        if not batch.whole or not self.keys or not len(batch.lines):
            return batch
        labels, kinds = captions_of(batch.frame, self.table.styles)
        if batch.last and not kinds[-1] and self._has_blank_label(batch):
            kinds[-1] = "blank"
        if not (suspects := kinds != "").any():
            return batch
        entries = np.zeros(suspects.sum(), ENTRY)
        entries["label"], entries["kind"] = labels[suspects], kinds[suspects]
        entries["line"] = batch.lines[suspects]
        values = self._values(batch)
        with np.errstate(all="ignore"):
            kept = ~needless(entries, values, suspects)
            suspects[suspects.copy()] = kept
            self.ledger, self._entered = self.ledger.extended(entries[kept], values, suspects), True
            found = self._find(batch, values, kinds, suspects)
            self.ledger = self.ledger.shortened()
        return batch.keep(~found)

    def _find(self, batch: Batch, values: Floats, kinds: NDArray[Any], suspects: Mask) -> Mask:
        """Which suspects to leave out. They are the ledger's latest entries."""
        places, new = self.table.places(batch), int(suspects.sum())
        verdict, named = self._judge(new, batch.last), kinds[suspects]
        totals, grand, alone, rare, averages, others = masks = np.zeros((6, len(kinds)), np.bool_)
        namesakes = verdict.namesakes[-new:]
        masks[:4, suspects] = (
            verdict.found[-new:],
            verdict.grand[-new:],
            namesakes < 1,
            namesakes < 4,
        )
        masks[4:, suspects] = named == "average", ~np.isin(named, CHECKED)
        self._left_out += batch.lines[totals].tolist()
        footer = np.logical_and.accumulate(suspects[::-1])[::-1] & batch.last
        footer[:-_FOOTER_ROWS] = False
        statistics = self._statistics(batch, values, kinds, footer & others & alone)
        found: Mask = totals | statistics
        if batch.last:
            _refuse_rest(found, grand | statistics, values, places)
        _refuse_group_statistics(values, kinds, others & ~statistics, places)
        doubtful = alone & ~found & (footer | bool(self._left_out))
        doubtful[suspects] &= np.isin(named, ["total", "average"])
        for note, rows in {
            "left out a row of totals": totals & ~averages,
            "left out a row of statistics": statistics | (totals & averages),
            "kept a row that is called a total but is not the sum": doubtful & ~averages,
            "kept a row that is called an average but is not the mean": doubtful & averages,
            "kept a last row whose label is also among the data": footer & rare & ~alone & ~found,
        }.items():
            if rows.any():
                self.notes.add(note, *places.of(rows))
        return found

    def add(self, batch: Batch, columns: Mapping[int, NDArray[Any]]) -> None:
        """Count a batch's rows, whose number columns are these."""
        self.rows += len(batch.lines)
        if self._entered or not len(batch.lines) or not self.keys:
            return
        with np.errstate(all="ignore"):
            sums = [_moments(columns[key]) if key in columns else (0, 0, 0, 1) for key in self.keys]
            self.ledger.gaps[-1] += np.array(sums).T
            if batch.last and len(self.ledger.entries):
                self._judge(0, ended=True)
            read = [key in columns for key in self.keys]
            if batch.last and self.rows > 4 and sum(read) > 1:
                last = np.array([columns[key][-1] for key in self.keys if key in columns], float)
                if last.all() and near(2 * last, self.ledger.gaps[:, 0, read].sum(0), 0).all():
                    note = "kept a row that equals the sums but has no total's label"
                    self.notes.add(note, self.table.places(batch)(-1))

    def _judge(self, new: int, ended: bool) -> Verdict:
        """Judge the new entries. It is too late to think better of the others."""
        entries, verdict = self.ledger.entries, self.ledger.judge(ended)
        found, old = verdict.found, np.arange(len(entries)) < len(entries) - new
        # The last may head a section that has yet to end.
        waiting = np.zeros_like(found)
        waiting[-1] = not ended and not found[-1] and entries["kind"][-1] == "total"
        places = Places(self.table.row_word, entries["line"], self.table.title)
        if (late := old & found & ~entries["out"]).any():
            raise DataError(
                f"{places.subject(late)} holds the totals of other rows, which in so large a file "
                "shows too late to leave it out. Remove the rows of totals."
            )
        if (odd := (verdict.usual | entries["out"]) & ~found & ~waiting).any():
            raise DataError(
                f"{places.subject(odd)} is labelled like the file's subtotals, but does not sum up "
                "its rows. Correct it, give it another label if it is data, or remove the totals."
            )
        self._leading |= verdict.leading
        entries["trusted"] = waiting & self._leading
        found |= entries["trusted"]
        entries["out"] = found
        return verdict

    def _statistics(self, batch: Batch, values: Floats, kinds: NDArray[Any], named: Mask) -> Mask:
        """Which of these last rows, such as "Max", are right about the rows above."""
        found = np.zeros_like(named)
        if not named.any():
            return found
        skipped = [*self._left_out, *batch.lines[named]]
        parts = self._again() if self.rows and self.can_repeat else [(values, batch.lines)]
        summary = _Summary(part[~np.isin(lines, skipped)] for part, lines in parts)
        check = summary.allows if self.rows and not self.can_repeat else summary.agrees
        for row in np.flatnonzero(named):
            found[row] = check(kinds[row], values[row])
        if self.rows and (unsure := found & ((kinds == "median") | (not self.can_repeat))).any():
            raise DataError(
                f"{self.table.places(batch).subject(unsure)} may be a statistic of the rows above, "
                f"which cannot be checked in {'so large a file' if self.can_repeat else 'one pass'}"
                ". Remove that row, or move it to the top if it is data."
            )
        return found

    def _again(self) -> Iterator[tuple[Floats, NDArray[np.int64]]]:
        """The whole file's numbers and lines, read on the side."""
        wanted = {key: self.table.styles[key].dtype for key in self.keys}
        return ((self._values(each), each.lines) for each in self.table.batches(wanted, Notes()))

    def _has_blank_label(self, batch: Batch) -> bool:
        """Whether the last row lacks a label. Where all is numbers, an id or a year is one."""
        styles, last = self.table.styles, batch.cells(-1)
        keys = [key for key, style in enumerate(styles) if style.kind in ("label", "time")]
        if not keys:
            keys = [key for key, style in enumerate(styles) if style.kind]
            keys = keys if self.rows + len(batch.lines) > 5 else keys[:1]
        return any(not last[key].strip() for key in keys)

    def _values(self, batch: Batch) -> Floats:
        return np.column_stack([self.numbers(key, batch.frame[str(key)]) for key in self.keys])


class _Summary:
    """The statistics of columns that come in parts. Of the median, several give only bounds."""

    def __init__(self, parts: Iterable[Floats]) -> None:
        each = np.array([[_describe(column) for column in part.T] for part in parts])
        counts, means, variances, lows, self.medians, highs = np.moveaxis(each, 2, 0)
        self.count = counts.sum(0)
        mean = np.nansum(counts * means, 0) / self.count
        variance = np.nansum(counts * (variances + (means - mean) ** 2), 0) / (self.count - 1)
        self.rounded = {"sd": np.sqrt(variance), "variance": variance}
        self.exact = {"min": np.fmin.reduce(lows), "max": np.fmax.reduce(highs)}

    def agrees(self, kind: str, cells: Floats) -> bool:
        """Whether most of the cells are this statistic."""
        if kind in self.exact:
            agree = cells == self.exact[kind]
        else:
            median = cells.clip(np.fmin.reduce(self.medians), np.fmax.reduce(self.medians))
            expected = {**self.rounded, "median": median, "count": self.count}[kind]
            agree = near(cells, expected, rounding(cells))
        idle = agree & (cells == self.exact["min"]) & (cells == self.exact["max"])  # as a year is
        known = np.isfinite(cells) & ~idle
        return bool(2 * (agree & known & (self.count > 1)).sum() > known.sum())

    def allows(self, kind: str, cells: Floats) -> bool:
        """Whether most of the cells could be this statistic, of these rows and others."""
        low = {"max": self.exact["max"], "count": self.count}.get(kind, -np.inf)
        high = self.exact["min"] if kind == "min" else np.inf
        return bool(2 * ((cells < low) | (cells > high)).sum() < np.isfinite(cells).sum())


def _describe(column: Floats) -> list[float]:
    if not len(data := column[np.isfinite(column)]):
        return [0, *[np.nan] * 5]
    return [len(data), data.mean(), data.var(), data.min(), np.median(data), data.max()]


def _refuse_group_statistics(
    values: Floats, kinds: NDArray[Any], named: Mask, places: Places
) -> None:
    """Refuse rows such as "Max" if the first few are mostly right about the group above each."""
    if not named.any():
        return
    plain = kinds == ""
    groups = np.cumsum(plain & ~np.roll(plain, 1))
    for kind in np.unique(kinds[named]):
        rows, right = np.flatnonzero(named & (kinds == kind))[:12], np.zeros_like(named)
        for row in rows:
            group = values[plain & (groups == groups[row])]
            right[row] = _Summary([group]).agrees(kind, values[row])
        beside = (~plain[rows - 1] | ~np.roll(plain, -1)[rows]).all()  # another such row
        if right.sum() >= 0.75 * len(rows) and (right.sum() > 1 or beside):
            raise DataError(
                f"{places.subject(right)} seems to be a statistic of the group above it. Remove "
                "such rows, or give them another label if they are data."
            )


def _refuse_rest(found: Mask, grand: Mask, values: Floats, places: Places) -> None:
    """A few rows of numbers below a table's totals may be data, or more of its footer."""
    if not grand.any():
        return
    rest = (np.arange(len(found)) > np.flatnonzero(grand)[-1]) & np.isfinite(values).any(1)
    if not (rest & found).any() and 0 < rest.sum() <= 2 * _FOOTER_ROWS:
        raise DataError(
            f"{places.subject(rest)} may not be data, since it comes after the totals or "
            f"statistics at {places(int(rest.argmax()) - 1)}. Remove the rows that are not data."
        )


def _moments(values: NDArray[Any]) -> tuple[float, float, int, int]:
    """As the ledger has them. To spare plain files a pass, the squares are only a likely guess."""
    total, count = float(values.sum(dtype=np.float64)), len(values)
    if total != total:
        total, count = float(np.nansum(values)), int((values == values).sum())
    return total, 2 * total * total / max(count, 1), count, 0
