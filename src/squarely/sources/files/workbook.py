"""Excel workbooks. A sheet's cells become text, and are then read like those of a CSV file."""

import datetime
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from squarely import limits
from squarely.errors import DataError, OptionError
from squarely.sources.files.archive import check_archive, too_many_cells
from squarely.sources.files.blocks import check_expansion
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, Row, find_layout, is_blank
from squarely.sources.files.notes import Notes, some
from squarely.sources.files.numbers import decimal_mark
from squarely.sources.files.options import Options, option
from squarely.sources.files.shapes import shapes_of
from squarely.sources.files.strays import blank_rows, without_strays
from squarely.sources.files.styles import VALUES, styles_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, names_of, text_frame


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
            with _book(self.input) as (book, _):
                again = _open_sheet(self.input, book, self.sheet, self.options)
            if again.headings != self.headings:
                raise DataError(f"{self.title} has changed since it was opened. Read it anew.")
            self.loaded.extend(again.loaded)
        yield without_strays(self, self.loaded[0], notes)


def open_workbook(source: Input, options: Options) -> Sheet:
    """The sheet that was asked for, or else the first visible one with a table."""
    with _book(source) as (book, uncalculated):
        if options.sheet is not None:
            table = _open_sheet(source, book, _named(book, options.sheet, source), options)
        else:
            table = _first_table(source, book, options)
    if uncalculated:
        table.notes.add("read formulas that were never calculated as missing", source.name)
    return table


def _first_table(source: Input, book: calamine.CalamineWorkbook, options: Options) -> Sheet:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    best, best_score = None, -1
    for name in names:
        try:
            table = _open_sheet(source, book, name, options)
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
        raise DataError(f"{source.name} is empty: no visible sheet has any rows. Export it again.")
    if len(names) > 1:
        best.notes.add("read one of several sheets; --sheet (sheet=) picks another", best.title)
    return best


def _named(book: calamine.CalamineWorkbook, wanted: str | int, source: Input) -> str:
    names, text = book.sheet_names, str(wanted)
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    folded = {name.strip().casefold(): name for name in names}
    choices = numbered if isinstance(wanted, int) else numbered | folded
    if name := (text if wanted in names else choices.get(text.strip().casefold())):
        return name
    raise OptionError(
        f"{source.name} has no sheet {wanted!r}; it has {some(list(map(repr, names)), 20)}. "
        f"Give a name, or a number from 1, as in {option('sheet', 1)}."
    )


def _open_sheet(
    source: Input, book: calamine.CalamineWorkbook, name: str, options: Options
) -> Sheet:
    title, notes = _title(source, name), Notes()
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    if sheet.height * sheet.width > limits.MAX_SHEET_CELLS:
        raise too_many_cells(title)
    cells: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    merged = _fill_merged(cells, sheet.merged_cell_ranges or [], top, left, source)
    texts = (Row(line, list(map(_text, row))) for line, row in enumerate(cells, top + 1))
    filled = (row for row in texts if row.line >= (options.header or 0) and not is_blank(row.cells))
    rows = list(islice(filled, SAMPLE_ROWS))
    layout = find_layout(rows, options.header and int(options.header), title, notes, "row")
    start = rows[layout.start].line - 1 - top if layout.start < len(rows) else len(cells)
    if merged > start:
        notes.add("repeated merged cells in each of their rows", title)
    raw = list(zip(*cells[start:], strict=True)) or [()] * sheet.width
    decimals = [_decimal(column, options) for column in raw]
    columns = [_texts(column, decimal) for column, decimal in zip(raw, decimals, strict=True)]
    frame = text_frame(dict(enumerate(columns))).select(pl.all().replace("", None))
    lines = np.arange(top + 1 + start, top + 1 + len(cells))
    batch = Batch(frame, lines, True, source.size or 0, whole=True).keep(~blank_rows(frame))
    head = batch.frame.head(SAMPLE_ROWS).fill_null("")
    sample = columns_of([Row(0, list(row)) for row in head.rows()], sheet.width)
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


def _decimal(column: tuple[Any, ...], options: Options) -> str | None:
    """The decimal mark of a column's text, if the column also has real numbers to be spelled."""
    if not any(type(cell) is float and not cell.is_integer() for cell in column):
        return options.decimal
    texts = [cell for cell in column if type(cell) is str and cell]
    return (texts and options.decimal) or decimal_mark(Counter(shapes_of(texts)), True) or "."


def _texts(column: tuple[Any, ...], decimal: str | None) -> list[str]:
    if decimal == ",":
        return [_text(c).replace(".", ",") if type(c) is float else _text(c) for c in column]
    return list(map(_text, column))


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
    if isinstance(cell, calamine.CellError):
        return "#N/A" if not cell.value.endswith(("!", "?")) else cell.value
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).upper()


@contextmanager
def _book(source: Input) -> Iterator[tuple[calamine.CalamineWorkbook, bool]]:
    """The open workbook, and whether it has formulas without values."""
    try:
        uncalculated = check_archive(source)
        with (
            calamine.load_workbook(source.whole()) if source.spool else _by_content(source) as book
        ):
            yield book, uncalculated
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


def _by_content(source: Input) -> calamine.CalamineWorkbook:
    with source.open() as stream:  # given a path, calamine would trust its extension
        return calamine.load_workbook(stream)


def _title(source: Input, sheet: str) -> str:
    return f"sheet {sheet!r} of {source.name}"
