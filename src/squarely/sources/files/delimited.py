"""CSV and its kin: what their first lines show."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import polars as pl

from squarely.sources.files import blocks, decoding, dialect
from squarely.sources.files.blocks import Block
from squarely.sources.files.dialect import Dialect
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import SAMPLE_ROWS, Layout, Row, check_width, find_layout, tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.parser import Parser
from squarely.sources.files.strays import without_strays
from squarely.sources.files.styles import MONTH, Style, sorts_of, styles_of
from squarely.sources.files.table import Batch, Table, Wanted, columns_of, names_of

_SIBLING_BYTES, _SIBLING_COLUMNS = 1 << 15, 200  # the most that a pattern is quick for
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
        cells = sample[: sample.find(b"\n")].decode(errors="replace").split(",")
        if not all(map(_settles, cells, self.styles)):
            return None
        return replace(self, input=source, encoding=head.encoding, notes=Notes())

    @cached_property
    def _plain_rows(self) -> re.Pattern[bytes] | None:
        if (
            self.dialect != Dialect(",")
            or not any(self.headings)
            or len(self.styles) > _SIBLING_COLUMNS
        ):
            return None
        return re.compile(rf"(?:{','.join(map(_plain_cell, self.styles))}\r?\n)++".encode())

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        # A block of a wide file is larger, since each column has its own cost.
        size = blocks.BLOCK_BYTES * min(1 + len(self.headings) // 3000, 3)
        stream = self._body(blocks.blocks(self.input, self.encoding, size, keep), notes)
        parser = Parser(self, self.dialect, self.skipped + 1, wanted)
        for batch, found in blocks.ahead(parser.parse, stream):
            notes.update(found)
            yield without_strays(self, batch, notes)

    def _body(self, stream: Iterator[Block], notes: Notes) -> Iterator[Block]:
        checksum = 0
        for block in stream:
            if block.encoding and not decoding.is_utf8(block.encoding):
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
    decoding.decode(b"\n".join(raw[:skipped]), 1, source.name)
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
        return "(?!)"  # none: each file is judged in full
    whole = r"-?+(?:0|[1-9]\d*+)"  # but not 007, which is a code
    if style.dtype == pl.Int64:
        return f"(?:{whole})?+"
    bare = r"(?<!\b\d{3})" * style.example.endswith(".999")  # beside 755, 1.234 may be a thousand
    return rf"(?:{whole}(?:\.\d++|{bare})(?:e-\d++)?+)?+"


def _settles(cell: str, style: Style) -> bool:
    """Whether a column's first cell shows what no pattern does: that it is not ¥5, nor 2024.10."""
    if style.kind == "label":
        return sorts_of([cell]) == ["word"]
    return style.dtype != pl.Float64 or bool(cell.strip() and not MONTH.fullmatch(cell.strip()))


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
