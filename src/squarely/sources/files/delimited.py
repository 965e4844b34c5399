"""CSV and its kin. Polars reads each block that is regular, and `csv` the few that are not."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files import blocks, dialect, totals
from squarely.sources.files.blocks import Block, count
from squarely.sources.files.dialect import Dialect
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, Layout, Row, check_width, find_layout, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.strays import blank_rows, is_comment, is_footnote, without_strays
from squarely.sources.files.styles import sorts_of, styles_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, names_of, text_frame

_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d\d")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?', re.IGNORECASE)


@dataclass(frozen=True)
class Delimited(Table):
    dialect: Dialect
    encoding: str | None
    skipped: int  # lines above the first row of data
    checksum: int  # of those lines
    totalled: bool  # whether the sample has rows that may be subtotals
    continental: bool  # whether it shows signs of a country that writes decimal commas

    hand_made = True

    @property
    def usual_point(self) -> bool:
        return not self.continental

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        # A block of a wide file is larger, since each column has its own cost.
        size = blocks.BLOCK_BYTES * min(1 + len(self.headings) // 3000, 3)
        stream = self._body(blocks.blocks(self.input, self.encoding, size, keep), notes)
        for batch, found in blocks.ahead(_Parser(self, wanted).parse, stream):
            notes.update(found)
            yield without_strays(self, batch, notes)

    def _body(self, stream: Iterator[Block], notes: Notes) -> Iterator[Block]:
        checksum = 0
        for block in stream:
            if block.encoding and not blocks.is_utf8(block.encoding):
                notes.add(f"read the text as {block.encoding}", self.title)
            if (above := min(self.skipped + 1 - block.line, block.lines)) > 0:
                head = io.BytesIO(block.data)
                for line in islice(head, above):
                    checksum = zlib.crc32(line.rstrip(b"\r\n"), checksum)
                block = block._replace(
                    data=head.read(), line=block.line + above, lines=block.lines - above
                )
            if block.line > self.skipped or block.last:
                if checksum != self.checksum:
                    raise DataError(f"{self.title} has changed since it was opened. Read it anew.")
                yield block


def open_delimited(source: Input, head: bytes, encoding: str | None, options: Options) -> Delimited:
    """Learn a file's layout from its first lines."""
    notes = Notes()
    first = int(options.header or 1)
    raw = head.split(b"\n", first + SAMPLE_ROWS)[:-1]
    lines = [line.decode(errors="replace") for line in raw]
    if b'"' not in (longest := max(raw, key=len, default=b"")):  # before any effort goes into it
        check_width(max(map(longest.count, b",;|\t")), source.name)
    separator = options.separator
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        separator = separator or declared[1]
        first = max(first, 2)
    text = "".join(line + "\n" for line in lines[first - 1 :])
    found = dialect.given(separator) if separator else dialect.sniff(text)
    if found.aligned:  # NumPy puts "# " before the names
        text = re.sub(r"(?m)^ *# +", "", text)
    rows = list(found.rows(found.squeeze(text), first))
    header = first if options.header else options.header
    layout = find_layout(rows, header, source.name, notes)
    body = rows[layout.start :]
    if not body and text.count('"') % 2:
        raise blocks.unclosed(source.name, rows[-1].line)
    layout = _fit_width(layout, body, found)
    columns = columns_of(body, len(layout.headings))
    continental = _may_group_with_points(found, encoding, body)
    styles = styles_of(columns, [options.decimal] * len(columns), found.separator, not continental)
    skipped = body[0].line - 1 if body else len(lines)
    blocks.decode(b"\n".join(raw[:skipped]), 1, source.name)
    return Delimited(
        source,
        layout.headings,
        names_of(layout, columns, styles, notes),
        styles,
        notes,
        found,
        encoding,
        skipped,
        checksum=zlib.crc32(b"".join(line.rstrip(b"\r") for line in raw[:skipped])),
        totalled=totals.has_label(columns, styles),
        continental=continental,
    )


def _may_group_with_points(found: Dialect, encoding: str | None, body: list[Row]) -> bool:
    """Semicolons suggest it. So do dates with points, and Excel's tabs, where commas are free."""
    if found.separator in ",;":
        return found.separator == ";"
    by_excel = found == Dialect("\t") and re.search("(?i)16|1252", encoding or "")
    return bool(by_excel) or any(_DOTTED_DATE.match(c) for row in body[:5] for c in row.cells)


def _fit_width(layout: Layout, body: list[Row], found: Dialect) -> Layout:
    """Reconcile the header with rows that all have more or fewer cells, where that is safe."""
    headings = layout.headings
    if not body:
        return layout
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    rows = [row.cells for row in body if len(row.cells) == width]
    if not any(map(tidy, headings[width:])) and not any(
        tidy(cell) for cells in rows for cell in cells[len(headings) :]
    ):
        headings = (*headings, *[""] * width)[:width]  # a separator ends the one but not the other
    elif width == len(headings) + 1 and found.separator != ",":
        # R names no column of row names. With commas, a decimal comma is as likely.
        first = [cells[0] for cells in rows]
        counted = all(cell.isdigit() for cell in first) or "number" not in sorts_of(first)
        if counted and len(set(first)) == len(first):
            headings = ("", *headings)
    return layout._replace(headings=headings)


class _Parser:
    """Turns blocks into batches, on any thread."""

    def __init__(self, table: Delimited, wanted: Wanted) -> None:
        self.table, self.width = table, len(table.headings)
        self.separator = table.dialect.separator
        # The last column is always read: a value there shows that the row is not short.
        self.typed: Wanted = {self.width - 1: table.styles[-1].dtype, **wanted}
        self.text = dict.fromkeys(self.typed, pl.String)
        self.everything = dict.fromkeys(range(self.width), pl.String)

    def parse(self, block: Block) -> tuple[Batch, Notes]:
        notes = Notes()
        if block.data[-64:].isspace():  # blank lines cost as much as rows do
            data = block.data.rstrip(b"\r\n")
            data += b"\n" * bool(data)
            block = block._replace(data=data, lines=count(data, b"\n"))
        if self.table.dialect.aligned:
            block = block._replace(data=self.table.dialect.squeeze(self._text(block)).encode())
        quick = self._quickly(block) if block.data else None
        return quick or self._patiently(block, notes), notes

    def _quickly(self, block: Block) -> Batch | None:
        """Read with Polars, if every row proves to have as many cells as the header."""
        quoted = b'"' in block.data
        if not self.separator.isascii() or (quoted and self._has_padded_quote(block.data)):
            return None
        read = partial(self._read, block.data, '"' if quoted else None)
        whole = self.table.totalled or (block.last and self._may_end_oddly(block))
        frame = read(self.everything if whole else self.typed)
        if frame is None and not whole and self.typed != self.text:
            self.typed = self.text  # what failed once will fail again
            frame = read(self.text)
        if frame is None:
            return None
        blank = blank_rows(frame)
        if blank.any() and not whole:
            frame, whole = read(self.everything), True
            if frame is None:
                return None
            blank = blank_rows(frame)
        lines = self._lines(block, frame, blank)
        if lines is None:
            return None
        return Batch(frame, lines, block.last, block.done, whole).keep(~blank)

    def _has_padded_quote(self, data: bytes) -> bool:
        """Whether a cell starts with spaces and a quote, which Polars would keep as text."""
        if b' "' not in data or self.table.dialect.aligned:
            return False
        starts = (re.escape(self.separator.encode()), b"\n", rb"\A")
        return any(re.search(start + b' +"', data) for start in starts)

    def _read(self, data: bytes, quote: str | None, dtypes: Wanted) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                quote_char=quote,
                schema={str(key): dtypes.get(key, pl.String) for key in range(self.width)},
                columns=sorted(dtypes) if len(dtypes) < self.width else None,
            )
        except (pl.exceptions.PolarsError, OSError):  # text that starts with x^ passes for zlib
            return None

    def _lines(
        self, block: Block, frame: pl.DataFrame, blank: NDArray[np.bool_]
    ) -> NDArray[np.int64] | None:
        """The line of each row, or None if some row is too long or too short."""
        separator = self.separator.encode()
        if frame.height == block.lines and not frame[str(self.width - 1)].has_nulls():
            # None is short. Polars refuses long ones only when it reads every column.
            cells = block.lines * self.width
            if frame.width == self.width or count(block.data, separator) + block.lines == cells:
                return np.arange(block.line, block.line + block.lines)
        shape = _measure(block.data, separator)
        if shape is None:
            return None
        widths, starts = shape
        regular = len(widths) == frame.height and ((widths == self.width) | blank).all()
        return block.line + starts if regular else None

    def _patiently(self, block: Block, notes: Notes) -> Batch:
        """Read row by row, and say exactly what is wrong."""
        table = self.table
        rows = list(table.dialect.rows(self._text(block), block.line, table.title))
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
        prose = len(cells) == 1 or (not self.table.dialect.aligned and "number" not in sorts)
        prose = prose or bool(re.match(r"\D+[:：]", cells[0]))
        return len(cells) != self.width and prose and is_footnote(" ".join(cells))

    def _may_end_oddly(self, block: Block) -> bool:
        """Whether the last block may have totals or footnotes, whose labels are in any column."""
        first = block.line == self.table.skipped + 1
        ending = block.data[-(1 << 20) :].rstrip(b" \r\n").rsplit(b"\n", 3)[-3:]
        cells = re.split(re.escape(self.separator), self.separator.join(map(_lenient, ending)))
        gaps = any(not cell.strip(' "\r') for cell in cells)
        return gaps or totals.may_have_label(block.data if first else block.data[-(1 << 16) :])

    def _text(self, block: Block) -> str:
        return blocks.decode(block.data, block.line, self.table.title)

    def _ragged(self, row: Row) -> DataError:
        cells, text = len(row.cells), self.separator.join(row.cells)
        if self.table.dialect.aligned:
            remedy = "Write NA in empty cells, and put quotes around cells with spaces"
        elif cells > self.width:
            remedy = f"Put quotes around any cell that contains {self.separator!r}"
        else:
            remedy = "Complete or remove the line, and check that the file is not cut short"
        if row.line == self.table.skipped + 1:  # the fault may well be ours
            remedy += ", or settle the layout with --separator and --header (separator=, header=)"
        return DataError(
            f"Line {row.line} of {self.table.title} has {cells} cell{'s' * (cells != 1)} where "
            f"the table has {self.width}: {text!r:.100}. {remedy}."
        )


def _measure(data: bytes, separator: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """Each row's number of cells and first line, from 0. None if a quote is out of place."""
    codes = np.frombuffer(data, np.uint8)
    places = np.flatnonzero((codes == separator[0]) | (codes == ord("\n")) | (codes == ord('"')))
    marks = codes[places]
    is_quote, is_end = marks == ord('"'), marks == ord("\n")
    quotes = places[is_quote]
    borders = np.zeros(256, np.bool_)
    borders[list(separator + b'"\r\n')] = True
    if len(quotes) % 2 or not borders[codes[np.append(quotes[::2] - 1, quotes[1::2] + 1)]].all():
        return None
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    widths = np.diff(np.flatnonzero(is_end[outside]), prepend=-1)
    return widths, np.append(0, np.flatnonzero(outside[is_end])[:-1] + 1)


def _lenient(line: bytes) -> str:
    return line.decode(errors="replace")
