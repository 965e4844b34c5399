"""Excel workbooks. A sheet's cells become text, and are then read like those of a CSV file."""

import datetime
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import python_calamine as calamine

from squarely import limits
from squarely.errors import DataError, OptionError
from squarely.sources.files.archive import Archive, too_many_cells
from squarely.sources.files.blocks import check_expansion
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, Row, find_layout, is_blank
from squarely.sources.files.notes import Notes, some
from squarely.sources.files.numbers import decimal_mark
from squarely.sources.files.options import Options, option
from squarely.sources.files.shapes import shapes_of
from squarely.sources.files.strays import blank_rows, without_strays
from squarely.sources.files.styles import VALUES, styles_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, names_of


@dataclass(frozen=True)
class Sheet(Table):
    sheet: str
    options: Options
    loaded: list[Batch] = field(repr=False, compare=False)  # the rows, while in memory

    row_word = "row"
    hand_made = True

    @property
    def title(self) -> str:
        return _title(self.input, self.sheet)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "loaded": []}

    def release(self) -> None:
        self.loaded.clear()

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        if not self.loaded:
            with _opened(self.input) as book:
                again = _open_sheet(book, self.sheet, self.options)
            if again.headings != self.headings:
                raise self.input.changed()
            self.loaded.extend(again.loaded)
        batch = self.loaded[0]
        columns = batch.frame.get_columns()
        for key, dtype in wanted.items():
            if dtype == pl.String and columns[key].dtype != dtype:
                columns[key] = _spelled(key, columns[key].to_list(), self.styles[key].decimal)
        yield without_strays(self, batch._replace(frame=pl.DataFrame(columns)), notes)


class _Book(NamedTuple):
    source: Input
    archive: Archive
    sheets: calamine.CalamineWorkbook


def open_workbook(source: Input, options: Options) -> Sheet:
    """The sheet that was asked for, or else the first visible one with a table."""
    with _opened(source) as book:
        if options.sheet is None:
            return _first_table(book, options)
        return _open_sheet(book, _named(book, options.sheet), options)


def _first_table(book: _Book, options: Options) -> Sheet:
    names = [
        sheet.name
        for sheet in book.sheets.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    best, best_score = None, -1
    for name in names:
        try:
            table = _open_sheet(book, name, options)
        except DataError:
            if len(names) == 1:
                raise
            continue
        values = sum(style.kind in VALUES for style in table.styles)
        score = bool(values) + (values > 1 or (values and len(table.loaded[0].lines) > 9))
        if score > best_score:
            best, best_score = table, score
        if score == 2:
            break
    if best is None:
        raise DataError(f"{book.source.name} is empty: no visible sheet has rows. Export it again.")
    if len(names) > 1:
        best.notes.add("read one of several sheets; --sheet (sheet=) picks another", best.title)
    return best


def _named(book: _Book, wanted: str | int) -> str:
    names, text = book.sheets.sheet_names, str(wanted)
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    folded = {name.strip().casefold(): name for name in names}
    choices = numbered if isinstance(wanted, int) else numbered | folded
    if name := (text if wanted in names else choices.get(text.strip().casefold())):
        return name
    raise OptionError(
        f"{book.source.name} has no sheet {wanted!r}; it has {some(list(map(repr, names)), 20)}. "
        f"Give a name, or a number from 1, as in {option('sheet', 1)}."
    )


def _open_sheet(book: _Book, name: str, options: Options) -> Sheet:
    source, notes = book.source, Notes()
    title = _title(source, name)
    found = book.archive.check(name, title)
    # Asked for merged cells, calamine parses the sheet twice.
    sheet = book.sheets.get_sheet_by_name(name, load_merged_cells=found.merged)
    if sheet.height * sheet.width > limits.MAX_SHEET_CELLS:
        raise too_many_cells(title)
    cells: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    top, left = sheet.start or (0, 0)
    merged = found.merged and _fill_merged(cells, sheet.merged_cell_ranges, top, left, source)
    texts = (Row(line, list(map(_text, row))) for line, row in enumerate(cells, top + 1))
    filled = (row for row in texts if row.line >= (options.header or 0) and not is_blank(row.cells))
    rows = list(islice(filled, SAMPLE_ROWS))
    layout = find_layout(rows, options.header and int(options.header), title, notes, "row")
    body = rows[layout.start :]
    start = body[0].line - 1 - top if body else len(cells)
    if merged > start:
        notes.add("repeated merged cells in each of their rows", title)
    if found.uncalculated:
        notes.add("read formulas that were never calculated as missing", source.name)
    raw = list(zip(*cells[start:], strict=True)) or [()] * sheet.width
    columns, decimals = zip(*(_column(*each, options) for each in enumerate(raw)), strict=True)
    frame, lines = pl.DataFrame(list(columns)), np.arange(top + 1 + start, top + 1 + len(cells))
    batch = Batch(frame, lines, True, source.size or 0, whole=True).keep(~blank_rows(frame))
    body += islice(filled, layout.start)
    sample = columns_of(body, sheet.width)
    for key in (key for key, decimal in enumerate(decimals) if decimal == ","):
        sample[key] = [_text(cells[row.line - 1 - top][key], ",") for row in body]
    styles = styles_of(sample, decimals)
    names = names_of(layout, sample, styles, notes)
    return Sheet(source, layout.headings, names, styles, notes, name, options, [batch])


def _fill_merged(
    cells: list[list[Any]], ranges: list[Any], top: int, left: int, source: Input
) -> int:
    """Copy each merged cell down its rows. Return how far down the last such reaches."""
    reach, copied, budget = 0, 0, len(cells) * len(cells[0]) if cells else 0
    for (first, column), (last, _) in ranges:
        first, last, column = first - top, min(last - top, len(cells) - 1), column - left
        if 0 <= first < last and 0 <= column < len(cells[0]) and budget > 0:
            copied += len(_text(cells[first][column])) * (last - first)
            check_expansion(source.name, source.size or 0, copied)
            for row in cells[first + 1 : last + 1]:
                row[column] = cells[first][column]
            reach, budget = max(reach, last + 1), budget - (last - first)  # ranges may overlap
    return reach


def _column(key: int, cells: Sequence[Any], options: Options) -> tuple[pl.Series, str | None]:
    """A column as numbers if it has nothing else, or as text; and the decimal mark of its text."""
    if set(map(type, cells)) <= {float, type(None)} and any(cells):
        return pl.Series(str(key), cells, pl.Float64), "."
    decimal = options.decimal
    if any(type(cell) is float and not cell.is_integer() for cell in cells):
        texts = [cell for cell in cells if type(cell) is str and cell]
        decimal = (texts and decimal) or decimal_mark(Counter(shapes_of(texts)), True) or "."
    return _spelled(key, cells, decimal), decimal


def _spelled(key: int, cells: Sequence[Any], decimal: str | None) -> pl.Series:
    return pl.Series(str(key), [_text(cell, decimal) or None for cell in cells], pl.String)


def _text(cell: Any, decimal: str | None = None) -> str:
    if type(cell) is float:
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        return text.replace(".", ",") if decimal == "," else text
    if type(cell) is str or cell is None:
        return cell or ""
    if isinstance(cell, calamine.CellError):
        return "#N/A" if not cell.value.endswith(("!", "?")) else cell.value
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).upper()


@contextmanager
def _opened(source: Input) -> Iterator[_Book]:
    try:
        # Not by its path, or calamine would trust the extension.
        with source.whole() as stream, zipfile.ZipFile(stream) as packed:
            archive = Archive(packed, source.name)
            stream.seek(0)
            with calamine.load_workbook(stream) as sheets:
                yield _Book(source, archive, sheets)
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:
        if "limit" in str(error):
            raise too_many_cells(source.name) from None
        raise DataError(
            f"{source.name} is a damaged xlsx workbook, or another kind of zip file. "
            "Save it again as xlsx or CSV, or unpack it."
        ) from None


def _title(source: Input, sheet: str) -> str:
    return f"sheet {sheet!r} of {source.name}"
