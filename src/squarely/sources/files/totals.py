"""Rows of totals. One is left out only if its label says so, or is blank, and its sums agree."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files.notes import Notes
from squarely.sources.files.styles import Style
from squarely.sources.files.table import Batch, Table

_TOTAL = (
    r"(?i)^\W*((.* )?(sub-?)?totaa?l(s|e|es)?(\W.*)?|sum(me|ma|a)?( of .*)?|(ins)?gesamt\w*|all|"
    r"overall|(\w+ )?ergebnis|zwischensumme|somm[ae]|razem|celkem|итого|всего|"
    r".*([合总總小共累]\s*[计計]|汇总|[总總][和数數额額分量]|总成绩).*|全部|全国)\W*$"
)
_STATISTICS: dict[str, Callable[[NDArray[np.float64]], Any]] = {
    r"average|mean|avg|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|średnia|"
    r"среднее|\w{0,4}平均\w{0,3}|均[值分价]": np.mean,
    r"m[eé]dian[ae]?|中位[数數值]": np.median,
    r"m[ií]n(imum|imo)?|lowest|最[小低少]\w{0,3}": np.min,
    r"m[aá]x(imum|imo)?|highest|最[大高多]\w{0,3}": np.max,
    r"s\.?d|std|st(d|andard)?\.? ?dev(iation)?|standardabweichung|[eé]cart.type|标准[偏]?差|"
    r"標準差": partial(np.std, ddof=1),
    r"var(iance|ianz)?|方差": partial(np.var, ddof=1),
    r"count|anzahl|[计人个]数": len,
}
_STATISTIC = rf"(?i)^\W*({'|'.join(_STATISTICS)})\W*$"
_FOOTER_ROWS = len(_STATISTICS) + 1
_TOTAL_LABEL = re.compile(_TOTAL)
_STEMS = (
    *("tota", "sum", "somm", "gesamt", "ergebnis", "all", "razem", "celkem"),
    *("того", "сего", "ТОГО", "СЕГО", *"计計总總全"),  # only ASCII is put in lower case
)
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
    """Whether whole rows of CSV may have a total, or end with a statistic."""
    words = data.translate(None, b"0123456789.,-").lower()  # most of a table is digits
    ending = data[-(1 << 16) :].rstrip().rpartition(b"\n")[2].decode(errors="replace")
    return any(stem.encode() in words for stem in _STEMS) or any(
        re.match(_STATISTIC, cell)
        for cell in re.split(r"[,;|\t ]", ending)
        if not cell[:1].isdigit()
    )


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
        self._added = self._left_out = False
        self._top: tuple[dict[int, float], str] | None = None  # a first row that may be a total

    def without(self, batch: Batch) -> Batch:
        """The batch without its totals."""
        self._added = False
        if not batch.whole or not self.sums or not len(batch.lines):
            return batch
        labelled = self._labelled(batch.frame, _TOTAL)
        if batch.last:
            batch, labelled = self._without_statistics(batch, labelled)
        suspects = labelled.copy()
        suspects[-1] |= batch.last and self._has_blank_label(batch)
        if not suspects.any():
            return batch
        values = self._values(batch)
        with np.errstate(all="ignore"):
            found = self._check(values, suspects, labelled)
            self.sums = self._by_position(self._array(self.sums) + np.nansum(values[~found], 0))
        self._added = True
        places = self.table.places(batch)
        if labelled[0] and not (found[0] or self.rows or batch.last):
            self._top = self._by_position(values[0]), places(0)
        if batch.last and found.sum() == 1 and not (found[0] or self._left_out):
            self._refuse_rest(batch, found, values)
        if found.any():
            self._left_out = True
            self.notes.add("left out a row of totals", *places.of(found))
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
        if batch.last and self._top and 2 * self._halves(self._top[0]) > len(self.sums):
            raise DataError(
                f"The row at {self._top[1]} holds the totals of the rows below, which in so large "
                "a file shows only at the end. Remove that row."
            )
        last = {key: columns[key][-1] for key in read} if batch.last and len(batch.lines) else {}
        if self.rows > 4 and len(last) > 1 and self._halves(last) == len(last):
            place = self.table.places(batch)(-1)
            self.notes.add("kept a row that equals the sums but has no total's label", place)

    def _halves(self, row: Mapping[int, float]) -> int:
        """In how many columns a counted row is half of the sum, as a row of totals would be."""
        pairs = [(2 * float(row[key]), total) for key, total in self.sums.items() if key in row]
        with np.errstate(all="ignore"):
            return int(_agree(*np.reshape(pairs, (-1, 2)).T).sum())

    def _check(
        self,
        values: NDArray[np.float64],
        suspects: NDArray[np.bool_],
        labelled: NDArray[np.bool_],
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

    def _without_statistics(
        self, batch: Batch, totals: NDArray[np.bool_]
    ) -> tuple[Batch, NDArray[np.bool_]]:
        """Drop the rows such as "Average" and "Max" that end a table, if their values are right."""
        named = self._labelled(batch.frame, _STATISTIC)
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
        columns = [column[np.isfinite(column)] for column in values[~(named | totals)].T]
        for pattern, function in _STATISTICS.items():
            for row in np.flatnonzero(self._labelled(batch.frame, rf"(?i)^\W*({pattern})\W*$")):
                with np.errstate(all="ignore"):
                    expected = np.array([function(c) if len(c) > 1 else np.nan for c in columns])
                    if self.rows and function is np.mean:
                        sums = self._array(self.sums) + [column.sum() for column in columns]
                        expected = sums / (self.rows + np.array([len(c) for c in columns]))
                    cells = values[row]
                    exact = function in (np.min, np.max)
                    agree = (cells == expected) | (_agree(cells, expected) & (not exact))
                found[row] = 2 * agree.sum() > np.isfinite(cells).sum()
        if found.any():
            self._refuse_rest(batch, found | (totals & footer), values)
            self.notes.add("left out a row of statistics", *self.table.places(batch).of(found))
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
        styles, last = self.table.styles, batch.frame.row(-1)
        keys = [key for key, style in enumerate(styles) if style.kind in ("label", "time")]
        if not keys:
            keys = [key for key, style in enumerate(styles) if style.kind]
            keys = keys if self.rows + len(batch.lines) > 5 else keys[:1]
        return any(not (last[key] or "").strip() for key in keys)

    def _values(self, batch: Batch) -> NDArray[np.float64]:
        return np.column_stack([self.numbers(key, batch.frame[str(key)]) for key in self.sums])

    def _array(self, sums: Mapping[int, float]) -> NDArray[np.float64]:
        return np.array([sums[key] for key in self.sums])

    def _by_position(self, sums: NDArray[np.float64]) -> dict[int, float]:
        return dict(zip(self.sums, sums.tolist(), strict=True))


def _sum(values: NDArray[Any]) -> float:
    with np.errstate(all="ignore"):
        total = float(values.sum(dtype=np.float64))
        return total if total == total else float(np.nansum(values))


def _agree(cells: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    close = np.isclose(cells, sums, rtol=_TOLERANCE, atol=0)
    return np.asarray(close & (cells != 0) & np.isfinite(sums))
