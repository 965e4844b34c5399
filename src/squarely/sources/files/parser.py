"""From blocks of CSV to batches. Polars reads those that are regular, and `csv` the others."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files import captions, decoding
from squarely.sources.files.blocks import Block, contains, count
from squarely.sources.files.dialect import Dialect
from squarely.sources.files.layout import Row
from squarely.sources.files.notes import Notes
from squarely.sources.files.strays import blank_rows, is_comment, is_footnote
from squarely.sources.files.styles import sorts_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, text_frame


class Parser:
    """Turns blocks into batches, on any thread."""

    def __init__(self, table: Table, dialect: Dialect, first_line: int, wanted: Wanted) -> None:
        self.dialect, self.first_line = dialect, first_line
        self.table, self.width = table, len(table.headings)
        self.separator = dialect.separator
        usual = {key: style.dtype for key, style in enumerate(table.styles)}
        self.everything: Wanted = {**usual, **wanted}
        # The last column is always read: a value there shows that the row is not short.
        self.needed: Wanted = {self.width - 1: usual[self.width - 1], **wanted}
        self.points = {style.point for style in table.styles if style.dtype == pl.Float64}
        self.failed = False  # whether a block's numbers have proved not to be plain

    def parse(self, block: Block) -> tuple[Batch, Notes]:
        notes = Notes()
        if block.data[-64:].isspace():  # blank lines cost as much as rows do
            data = block.data.rstrip(b"\r\n")
            data += b"\n" * bool(data)
            block = block._replace(data=data, lines=count(data, b"\n"))
        if self.dialect.aligned:
            block = block._replace(data=self.dialect.squeeze(self._text(block)).encode())
        quick = self._quickly(block) if block.data else None
        return quick or self._patiently(block, notes), notes

    def _quickly(self, block: Block) -> Batch | None:
        """Read with Polars, if every row proves to have as many cells as the header."""
        if not self.separator.isascii() or self._has_padded_quote(block.data):
            return None
        whole = captions.may_have_label(block.data) or (block.last and self._may_end_oddly(block))
        frame = self._frame(block.data, whole)
        if frame is None:
            return None
        if self._is_regular(block, frame):
            widths, starts = np.array(self.width), np.arange(block.lines)
        elif (shape := _measure(block.data, self.separator)) and len(shape[0]) == frame.height:
            widths, starts = shape
        else:
            return None
        blank = blank_rows(frame)
        if blank.any():  # in the columns that were read
            blank[blank] = _are_blank(block.data, starts[blank], self.separator)
        if ((widths != self.width) & ~blank).any():
            return None
        return Batch(frame, block.line + starts, block.last, block.done, whole).keep(~blank)

    def _has_padded_quote(self, data: bytes) -> bool:
        """Whether a cell starts with spaces and a quote, which Polars would keep as text."""
        if b'"' not in data or self.dialect.aligned or not count(data, b' "'):
            return False
        return contains(data, rf'(?m)(^|\x{ord(self.separator):02x}) +"')

    def _frame(self, data: bytes, whole: bool) -> pl.DataFrame | None:
        """With numbers where the sample had plain ones, or else all as text."""
        dtypes, styles = self.everything if whole else self.needed, self.table.styles
        if not self.failed and set(dtypes.values()) != {pl.String}:
            # Told of decimal commas, Polars would still take 1.234 for a fraction.
            commas = self.points == {","} and b"." not in data
            dtypes = {
                k: t if commas or styles[k].point == "." else pl.String for k, t in dtypes.items()
            }
            gaps = {
                str(k): styles[k].gap for k, t in dtypes.items() if styles[k].gap and t != pl.String
            }
            if (frame := self._read(data, dtypes, commas, None if whole else gaps)) is not None:
                return frame
            self.failed = not whole  # what failed once among plain rows will fail again
        return self._read(data, dict.fromkeys(dtypes, pl.String))

    def _read(
        self, data: bytes, dtypes: Wanted, commas: bool = False, gaps: dict[str, str] | None = None
    ) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                quote_char='"' if b'"' in data else None,
                schema={str(key): dtypes.get(key, pl.String) for key in range(self.width)},
                columns=sorted(dtypes) if len(dtypes) < self.width else None,
                decimal_comma=commas,
                null_values=gaps or None,
            )
        except (pl.exceptions.PolarsError, OSError):  # text that starts with x^ passes for zlib
            return None
        return (
            frame.rechunk() if frame.n_chunks() > 1 else frame
        )  # here, not on the caller's thread

    def _is_regular(self, block: Block, frame: pl.DataFrame) -> bool:
        """Whether each line is surely one row, with as many cells as the header."""
        none_short = not frame[str(self.width - 1)].has_nulls()
        none_long = frame.width == self.width  # only then does Polars refuse a long one
        if frame.height != block.lines or not (none_short or none_long):
            return False
        if none_short and none_long:
            return True
        marks = count(block.data, self.separator.encode())  # too many, if some are in quotes
        return marks == block.lines * (self.width - 1) and (none_short or b'"' not in block.data)

    def _patiently(self, block: Block, notes: Notes) -> Batch:
        """Read row by row, and say exactly what is wrong."""
        table = self.table
        rows = list(self.dialect.rows(self._text(block), block.line, table.title))
        while block.last and rows and self._is_footnote(rows[-1].cells):
            notes.add("skipped a footnote", f"line {rows.pop().line} of {table.title}")
        for row in rows:
            if len(row.cells) != self.width:
                if not is_comment(row.cells[0]):
                    raise self._ragged(row)
                notes.add("skipped a comment", f"line {row.line} of {table.title}")
        rows = [row for row in rows if len(row.cells) == self.width]
        frame = text_frame(dict(enumerate(columns_of(rows, self.width))))
        lines = np.array([row.line for row in rows], np.int64)
        return Batch(frame, lines, block.last, block.done, whole=True)

    def _is_footnote(self, cells: list[str]) -> bool:
        """Whether a row of the wrong width is a sentence, not data that is cut short."""
        sorts = sorts_of(cells)
        prose = len(cells) == 1 or (not self.dialect.aligned and "number" not in sorts)
        prose = prose or bool(re.match(r"\D+[:：]", cells[0]))
        return len(cells) != self.width and prose and is_footnote(" ".join(cells))

    def _may_end_oddly(self, block: Block) -> bool:
        """Whether the file may end with statistics, footnotes or totals that have no label."""
        ending = block.data[-(1 << 20) :].rstrip(b" \r\n").rsplit(b"\n", 3)[-3:]
        row = self.separator.encode().join(ending).decode(errors="replace")
        cells = [cell.strip(' "\r') for cell in row.split(self.separator)]
        return not all(cells) or captions.names_statistic(cells[-self.width :])

    def _text(self, block: Block) -> str:
        return decoding.decode(block.data, block.line, self.table.title)

    def _ragged(self, row: Row) -> DataError:
        cells, text = len(row.cells), self.separator.join(row.cells)
        if self.dialect.aligned:
            remedy = "Write NA in empty cells, and put quotes around cells with spaces"
        elif cells > self.width:
            remedy = f"Put quotes around any cell that contains {self.separator!r}"
        else:
            remedy = "Complete or remove the line, and check that the file is not cut short"
        if row.line == self.first_line:  # the fault may well be ours
            remedy += ", or settle the layout with --separator and --header (separator=, header=)"
        return DataError(
            f"Line {row.line} of {self.table.title} has {cells} cell{'s' * (cells != 1)} where "
            f"the table has {self.width}: {text!r:.100}. {remedy}."
        )


def _measure(data: bytes, separator: str) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """Each row's number of cells and first line, from 0. None if a quote is out of place."""
    codes = np.frombuffer(data, np.uint8)
    places = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")) | (codes == ord('"')))
    marks = codes[places]
    is_quote, is_end = marks == ord('"'), marks == ord("\n")
    quotes = places[is_quote]
    borders = np.zeros(256, np.bool_)
    borders[list(separator.encode() + b'"\r\n')] = True
    if len(quotes) % 2 or not borders[codes[np.append(quotes[::2] - 1, quotes[1::2] + 1)]].all():
        return None
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    widths = np.diff(np.flatnonzero(is_end[outside]), prepend=-1)
    return widths, np.append(0, np.flatnonzero(outside[is_end])[:-1] + 1)


def _are_blank(data: bytes, lines: NDArray[np.int64], separator: str) -> list[bool]:
    """Whether each of these lines, numbered from 0, has only empty cells."""
    edges = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    blank = re.compile(rf'[\s"{re.escape(separator)}]*').fullmatch
    spans = zip(edges[lines].tolist(), edges[lines + 1].tolist(), strict=True)
    return [bool(blank(data[start:end].decode())) for start, end in spans]
