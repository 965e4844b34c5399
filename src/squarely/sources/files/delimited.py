"""CSV and its kin. Polars reads each block that is regular, and `csv` the few that are not."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files import blocks, dialect, totals
from squarely.sources.files.blocks import Block, contains, count
from squarely.sources.files.dialect import Dialect
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, Layout, Row, check_width, find_layout, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.strays import blank_rows, is_comment, is_footnote, without_strays
from squarely.sources.files.styles import Style, sorts_of, styles_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, names_of, text_frame

_SIBLING_BYTES = 1 << 15
_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d\d")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?', re.IGNORECASE)


@dataclass(frozen=True)
class Delimited(Table):
    dialect: Dialect
    encoding: str | None
    skipped: int  # lines above the first row of data
    checksum: int  # of those lines
    continental: bool  # whether it shows signs of a country that writes decimal commas

    hand_made = True

    @property
    def usual_point(self) -> bool:
        return not self.continental

    def sibling(self, source: Input, head: Block) -> "Delimited | None":
        """Another file's table, if it starts with the same header and rows of the same kinds.

        Among many small files, this spares most of the time.
        """
        header, _, body = head.data.partition(b"\n")
        if self.skipped != 1 or zlib.crc32(header.rstrip(b"\r")) != self.checksum:
            return None
        sample = body[: body.rfind(b"\n", 0, _SIBLING_BYTES) + 1]
        if not (self._plain_rows and self._plain_rows.fullmatch(sample)):
            return None
        return replace(self, input=source, encoding=head.encoding, notes=Notes())

    @cached_property
    def _plain_rows(self) -> re.Pattern[bytes] | None:
        if self.dialect != Dialect(",") or not any(self.headings) or len(self.styles) > 200:
            return None
        return re.compile(rf"(?:{','.join(map(_plain_cell, self.styles))}\r?\n)++".encode())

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
                    raise self.input.changed()
                yield block


def open_delimited(source: Input, head: Block, options: Options) -> Delimited:
    """Learn a file's layout from its first lines."""
    notes = Notes()
    first = int(options.header or 1)
    raw = head.data.split(b"\n", first + SAMPLE_ROWS)[:-1]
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
    continental = _may_group_with_points(found, head.encoding, body)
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
        head.encoding,
        skipped,
        checksum=zlib.crc32(b"".join(line.rstrip(b"\r") for line in raw[:skipped])),
        continental=continental,
    )


def _plain_cell(style: Style) -> str:
    """A pattern for cells that would be judged to have this style."""
    if style.kind == "time":
        return f"(?:{re.sub('[09]', '[0-9]', re.escape(style.example))})?"
    if style.kind == "label" and style.levels == "text":
        return r'(?:[^\x00-@][^,"\n]*+)?'  # words
    if style.dtype == pl.String or style.gap or style.decimal == "," or style.levels != "number":
        return "(?!)"
    fraction = r"(?:\.\d++)?+(?:e-\d++)?+" if style.dtype == pl.Float64 else ""
    return rf"(?:-?+(?:0|[1-9]\d*+){fraction})?+"  # but not 007, which is a code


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
    if width == len(headings):
        return layout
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
        usual = {key: style.dtype for key, style in enumerate(table.styles)}
        self.everything: Wanted = {**usual, **wanted}
        # The last column is always read: a value there shows that the row is not short.
        self.needed: Wanted = {self.width - 1: usual[self.width - 1], **wanted}
        self.points = {style.point for style in table.styles if style.dtype == pl.Float64}
        self.failed = False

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
        if not self.separator.isascii() or self._has_padded_quote(block.data):
            return None
        whole = totals.may_have_label(block.data) or (block.last and self._may_end_oddly(block))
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
        if b'"' not in data or self.table.dialect.aligned or not count(data, b' "'):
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
            return pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                quote_char='"' if b'"' in data else None,
                schema={str(key): dtypes.get(key, pl.String) for key in range(self.width)},
                columns=sorted(dtypes) if len(dtypes) < self.width else None,
                decimal_comma=commas,
                null_values=gaps or None,
            ).rechunk()  # on this thread, and not on the caller's
        except (pl.exceptions.PolarsError, OSError):  # text that starts with x^ passes for zlib
            return None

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
        """Whether the file may end with statistics, footnotes or totals that have no label."""
        ending = block.data[-(1 << 20) :].rstrip(b" \r\n").rsplit(b"\n", 3)[-3:]
        row = self.separator.encode().join(ending).decode(errors="replace")
        cells = [cell.strip(' "\r') for cell in row.split(self.separator)]
        return not all(cells) or totals.names_statistic(cells[-self.width :])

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
