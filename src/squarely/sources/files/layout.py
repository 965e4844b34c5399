"""Where the table starts in the first rows of a file, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from squarely import limits
from squarely.errors import DataError, LimitError
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import option
from squarely.sources.files.styles import VALUES, Sort, sorts_of

SAMPLE_ROWS = 300
_INVISIBLE = "\0\u200b\u200e\u200f\ufeff"
_RULE = re.compile(r"\s*:?[-=_+─]{3,}:?\s*")
_NO_UNIT = re.compile(r"[-–—―－/无]*|[(\[（].*[)\]）]")  # a dash, or a remark such as (text)
_TYPO = re.compile(r"(?!1/[^\W\d]|10\^)\d")  # a unit starts with no digit, but for 1/s and 10^3


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    """The top of a table."""

    headings: tuple[str, ...]  # one for each cell of a row, as written; some may be empty
    start: int  # the index of the first row of data
    headed: bool


def tidy(text: str) -> str:
    """A name or label on one line, without outer spaces, invisible marks or a second spelling."""
    return unicodedata.normalize("NFC", text.strip().strip(_INVISIBLE).strip())


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def check_width(columns: int, name: str) -> None:
    if columns > limits.MAX_FILE_COLUMNS:
        raise LimitError(
            f"{name} has over {limits.MAX_FILE_COLUMNS:,} columns. "
            "Check that it is a table, with one row on each line."
        )


def find_layout(
    rows: Sequence[Row], header: int | None, name: str, notes: Notes, word: str = "line"
) -> Layout:
    """Tell titles, column names and units from data. `rows` has no blank ones."""

    def place(span: Sequence[Row]) -> str:
        first, last = span[0].line, span[-1].line
        return f"{word} {first} of {name}" if first == last else f"{word}s {first}–{last} of {name}"

    if header and (not rows or rows[0].line != header):
        raise DataError(
            f"{word.title()} {header} of {name} is empty, so it cannot name the columns. "
            f"Give the one that does, or {option('header', 0)} if there is none."
        )
    if not rows:
        raise DataError(f"{name} is empty: it has no column names and no rows. Export it again.")
    check_width(max(len(row.cells) for row in rows), name)
    top = _Top(rows)
    found = 0 if header else top.header() if header is None else None
    start = top.first_full_row() if found is None else found + 1
    if above := rows[: start if found is None else found]:
        notes.add("skipped what is above the table", place(above))
    if found is None:
        if header is None:
            notes.add("found no header, so the columns are column1, column2 and so on", name)
        return Layout(("",) * top.width, start, headed=False)
    headings = rows[found].cells
    if found and rows[found - 1].line + 1 == rows[found].line and top.filled(found - 1) > 1:
        headings = _overlay(headings, rows[found - 1].cells[: len(headings)])
    while start < min(len(rows) - 1, found + 4) and top.is_units(start):
        if any(not tidy(_at(headings, column)) for column in top.used if column):
            notes.add("joined two rows of column names", place(rows[found : start + 1]))
            headings = _overlay(rows[start].cells, headings)
        else:
            notes.add("skipped a row of units", place([rows[start]]))
        start += 1
    return Layout(tuple(headings), start, headed=True)


class _Top:
    """The first rows, with what the later ones say that a row of data looks like."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._sorts: dict[int, list[Sort]] = {}
        # Enough of the lower half to tell, without studying every cell of the sample.
        lower = range(len(rows) // 2, len(rows))
        lower = lower[:: max(len(lower) // 12, 1)]
        widths: Counter[int] = Counter()
        for index in lower:
            values = sum(map(self.sorts(index).count, VALUES))
            widths[len(rows[index].cells)] += 1 + values * self.filled(index)
        self.width = widths.most_common(1)[0][0]
        body = [index for index in lower if len(rows[index].cells) == self.width]
        body = [index for index in body if self.filled(index) > 1] or body
        columns = list(enumerate(zip(*map(self.sorts, body), strict=True)))
        self.used = [column for column, sorts in columns if sorts.count("blank") < len(body)]
        self.valued = [
            column
            for column, sorts in columns
            if 0 < sorts.count("number") + sorts.count("time") >= sorts.count("word")
        ]

    def sorts(self, index: int) -> list[Sort]:
        if index not in self._sorts:
            self._sorts[index] = sorts_of(self.rows[index].cells)
        return self._sorts[index]

    def filled(self, index: int) -> int:
        sorts = self.sorts(index)
        return len(sorts) - sorts.count("blank")

    def tally(self, index: int) -> tuple[int, int]:
        """How many words and how many values a row has where values belong."""
        sorts = self.sorts(index)
        found = [sorts[column] for column in self.valued if column < len(sorts)]
        return found.count("word"), found.count("number") + found.count("time")

    def is_data(self, index: int) -> bool:
        words, values = self.tally(index)
        fits = len(self.rows[index].cells) == self.width
        return fits and not words and 2 * values > len(self.valued)

    def first_full_row(self) -> int:
        """Without a header, only what has no values at all is a title."""
        full = (i for i in range(len(self.rows)) if self.filled(i) > 1 or self.tally(i)[1])
        return next(full, 0) if self.valued else 0

    def header(self) -> int | None:
        """The row above the data that looks most like names."""
        count = len(self.rows)
        if not self.valued:
            return max(range(min(count, 20)), key=lambda index: self._names(index))
        run = 2 if len(self.valued) > 1 else 3  # "Rows,15" above a table can pass for data
        runs = (i for i in range(count) if all(map(self.is_data, range(i, min(i + run, count)))))
        data = next(runs, count)
        best, choice, paragraph = (False, False, False, -1, 0), None, 0
        for index in range(min(data + 1, count)):
            paragraph += index > 0 and self.rows[index].line > self.rows[index - 1].line + 1
            words, values = self.tally(index)
            names = self._names(index)
            if self._has_numbered_names(index):
                words, values = 1, 0
            if words and (2 * names > len(self.used) or (names > 1 and not values)):
                fits = abs(len(self.rows[index].cells) - self.width) <= 1
                whole = not values and fits and 2 * names > len(self.used)
                if whole and choice is not None and best[0] and self._continues(choice, index):
                    paragraph = best[3]
                remark = self.rows[index].cells[0].startswith("# ")
                score = (whole, fits, not remark, paragraph, names)
                if score > best:
                    best, choice = score, index
        return choice

    def is_units(self, index: int) -> bool:
        """Whether a row under the header has words or dashes for values, and no sign of data."""
        cells = self.rows[index].cells
        words, values = self.tally(index)
        if not values and all(_RULE.fullmatch(cell) for cell in cells if cell.strip()):
            return True
        if not words and not values and all(_NO_UNIT.fullmatch(tidy(cell)) for cell in cells):
            return all(row.cells != cells for row in self.rows[index + 1 :])
        typos = sum(bool(_TYPO.match(tidy(_at(cells, column)))) for column in self.valued)
        known_label = any(
            label == tidy(_at(row.cells, column))
            for column in set(self.used) - set(self.valued)
            if (label := tidy(_at(cells, column))) and self.sorts(index)[column] == "word"
            for row in self.rows[index + 1 :]
        )
        return words > typos and 2 * values < words and not known_label

    def _continues(self, header: int, index: int) -> bool:
        """Whether only a name with a line break, not a blank line, parts two rows."""
        breaks = sum(cell.count("\n") for cell in self.rows[header].cells)
        return self.rows[index].line == self.rows[header].line + breaks + 1

    def _names(self, index: int) -> int:
        cells = {cell.strip() for cell in self.rows[index].cells if not _RULE.fullmatch(cell)}
        return len(cells - {""})

    def _has_numbered_names(self, index: int) -> bool:
        """Whether a row is 2019, 2020, 2021 or 0, 1, 2 above rows that are nothing like it."""
        cells = [_at(self.rows[index].cells, column).strip() for column in self.valued]
        cells = [cell for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 5]
        if len(cells) < max(2, len(self.valued) - 1) or index + 1 == len(self.rows):
            return False
        numbers = list(map(int, cells))
        below = [_at(self.rows[index + 1].cells, column).strip() for column in self.valued[1:]]
        if numbers == list(range(len(numbers))):
            return len(numbers) > 2 and not index and all("." in cell for cell in below)
        years = numbers == sorted(set(numbers)) and numbers[0] >= 1900 and numbers[-1] <= 2100
        return years and not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in below)


def _at(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _overlay(first: list[str], second: list[str]) -> list[str]:
    columns = range(max(len(first), len(second)))
    return [_at(first, c) if _at(first, c).strip() else _at(second, c) for c in columns]
