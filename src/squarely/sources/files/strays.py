"""Rows among the data that are not data: blank ones, repeated headers and footnotes."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.sources.files.layout import tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.styles import sorts_of
from squarely.sources.files.table import Batch, Table

_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]?$)|```|//)")
_SENTENCE = re.compile(r"(?![-+]?\d)(.*[\s:：].*|[*(（†].*|[^\x00-\u2e7f]{5,})", re.DOTALL)
_LONGEST_FOOTER = 50


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def is_footnote(text: str) -> bool:
    text = tidy(text)
    return is_comment(text) or (bool(_SENTENCE.fullmatch(text)) and sorts_of([text]) == ["word"])


def blank_rows(frame: pl.DataFrame) -> NDArray[np.bool_]:
    """Which rows have nothing but spaces."""
    blank = np.ones(frame.height, np.bool_)
    columns = frame.get_columns()
    if any(column.dtype != pl.String and not column.has_nulls() for column in columns):
        return ~blank
    for column in columns:
        blank &= _is_empty(column)
        if not blank.any():
            break
    return blank


def _is_empty(column: pl.Series) -> NDArray[np.bool_]:
    if column.dtype != pl.String:
        return column.is_null().to_numpy()
    return ~column.str.contains(r"\S").fill_null(False).to_numpy()


def without_strays(table: Table, batch: Batch, notes: Notes) -> Batch:
    batch = _without_headers(table, batch, notes)
    return _without_footnotes(table, batch, notes) if batch.last and batch.whole else batch


def _without_headers(table: Table, batch: Batch, notes: Notes) -> Batch:
    """Drop the headers that remain where files were joined end to end."""
    columns = batch.frame.get_columns()
    headings = [table.headings[int(column.name)].strip() for column in columns]
    pairs = list(zip(columns, headings, strict=True))
    # Read as numbers, a column can repeat only a name such as 2024.
    if not any(table.headings) or any(c.dtype != pl.String and not h.isdecimal() for c, h in pairs):
        return batch
    repeats = np.ones(len(batch.lines), np.bool_)
    for column, heading in pairs:
        if column.dtype == pl.String:
            repeats &= (column.str.strip_chars(" \t\ufeff").fill_null("") == heading).to_numpy()
        else:
            repeats &= column.to_numpy() == float(heading)
        if not repeats.any():
            return batch
    if len(columns) == 1 and table.styles[int(columns[0].name)].kind == "label":
        return batch  # a level may well share its column's name
    if all(heading.isdecimal() for heading in headings) and not batch.whole:
        return batch  # and so may a number
    notes.add("skipped a repeated header", *table.places(batch).of(repeats))
    return batch.keep(~repeats)


def _without_footnotes(table: Table, batch: Batch, notes: Notes) -> Batch:
    """Drop the last rows that have a sentence in one cell, or signatures, and nothing else."""
    keep = np.ones(len(batch.lines), np.bool_)
    for row in range(len(keep))[: -_LONGEST_FOOTER - 1 : -1]:
        cells = {key: cell for key, cell in enumerate(batch.cells(row)) if cell.strip()}
        signed = all(
            re.search(r"\D[:：]", text) for text in cells.values()
        )  # 制表人：张三, 审核：李四
        if not cells or sum(map(bool, table.names)) < 2:
            break
        if len(set(cells.values())) > 1 and not (signed and _among_values(table, cells)):
            break
        position, text = next(iter(cells.items()))
        # Among labels, "New York" with empty cells beside it is a row of data.
        marked = table.styles[position].kind != "label" or re.search(r"^\W|[:：]", text.strip())
        apart = row > 0 and batch.lines[row] > batch.lines[row - 1] + 1
        if not (is_footnote(text) and (marked or apart or len(text) > 40)):
            break
        keep[row] = False
        notes.add("skipped a footnote", table.places(batch)(row))
    return batch.keep(keep)


def _among_values(table: Table, keys: Iterable[int]) -> bool:
    return any(table.styles[key].kind != "label" for key in keys)
