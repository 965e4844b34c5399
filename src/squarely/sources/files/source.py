"""Any number of files as one table."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError, DataTypeError
from squarely.sources.base import PLURALS, Chunk, Column, Field, Kind
from squarely.sources.files.convert import Converter, late_style
from squarely.sources.files.formats import open_table
from squarely.sources.files.inputs import Input
from squarely.sources.files.notes import Notes, some
from squarely.sources.files.options import Options
from squarely.sources.files.parquet import Parquet
from squarely.sources.files.styles import Style
from squarely.sources.files.table import Batch, Table
from squarely.sources.files.totals import Totals
from squarely.sources.joining import Piecemeal
from squarely.sources.series import kind_of, to_column

Progress: TypeAlias = Callable[[int, int | None], object]

_HELD_FILES = 4  # so many workbooks stay in memory for a second pass


class FileSource(Piecemeal):
    """The rows of some files, one after another, as `read` gives them.

    The first file names the columns.
    """

    def __init__(
        self,
        inputs: tuple[Input, ...],
        notes: Notes,
        options: Options,
        progress: Progress | None = None,
        first: int = 0,
    ) -> None:
        self._inputs, self._notes = inputs, notes
        self._fingerprints: dict[int, str] = {}
        self._options, self._progress = options, progress
        self._tables: dict[int, Table] = {}
        self._leads: dict[str, tuple[Style, str]] = {}
        self._answers: dict[tuple[str, str], str | None] = {}
        self._rows: dict[int, int] = {}
        self._one_pass = False
        self._first = first
        self._open(first)

    def __repr__(self) -> str:
        return f"<table in {some([source.name for source in self._inputs])}>"

    @property
    def paths(self) -> tuple[Path | None, ...]:
        """Each input's absolute path, or None for standard input."""
        return tuple(source.path for source in self._inputs)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.table(self._first).names)))

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes.phrases()

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        return tuple((self._inputs[at].name, each) for at, each in self._fingerprints.items())

    def table(self, index: int) -> Table:
        """The reader of one input. For a file, it is small and can be pickled."""
        table = self._tables.get(index) or self._open(index)
        if self._can_repeat(table):
            table = self._tables[index] = table.surveyed()
        return table

    def _open(self, index: int) -> Table:
        first = self._tables.get(self._first)
        table = self._tables[index] = open_table(self._inputs[index], self._options, first)
        self._notes.update(table.notes)
        return table

    def _can_repeat(self, table: Table) -> bool:
        return not (self._one_pass and table.input.spool)

    def expect_one_pass(self) -> None:
        self._one_pass = True

    def kind(self, name: str) -> Kind:
        return self._lead(name)[0].kind or "number"

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        return (chunk for chunk, _, _ in self.walk(fields))

    def walk(
        self, fields: tuple[Field, ...], as_written: bool = False
    ) -> Iterator[tuple[Chunk, Table, Batch]]:
        """Each chunk with where it came from.

        With `as_written`, the batch has every column, unchanged but for decimal commas.
        """
        sizes = [source.size for source in self._inputs]
        total = None if None in sizes else sum(filter(None, sizes))
        start = done = 0
        for index in range(len(self._inputs)):
            table, reach = self.table(index), 0
            for batch, columns in self._read(index, fields, as_written):
                reach, rows = batch.done, len(batch.lines)
                if self._progress:
                    self._progress(done + reach, total)
                if rows:
                    yield Chunk(columns, rows, start, table.places(batch)), table, batch
                start += rows
            done += reach
            if index >= _HELD_FILES:
                table.release()
        if not start:
            raise self._no_rows()

    def _no_rows(self) -> DataError:
        return DataError(
            f"There are column names but no rows of data in "
            f"{some([source.name for source in self._inputs])}. Check the export."
        )

    def _read(
        self, index: int, fields: tuple[Field, ...], as_written: bool
    ) -> Iterator[tuple[Batch, dict[Field, Column]]]:
        table = self.table(index)
        table.input.check_unchanged()
        positions = {field: table.position(field.name) for field in fields}
        converters: dict[int, Converter] = {}

        def converter(position: int) -> Converter:
            if position not in converters:
                converters[position] = self._converter(table, position)
            return converters[position]

        wanted: dict[int, type[pl.DataType]] = {}
        for field, position in positions.items():
            self._check_kind(field, table, position)
            direct = table.styles and field.kind == "number" and position not in wanted
            wanted[position] = table.styles[position].dtype if direct else pl.String
        if as_written:
            wanted = dict.fromkeys(range(len(table.headings)), pl.String)
        totals = Totals(
            table,
            lambda key, text: converter(key).loose_numbers(text),
            self._notes,
            self._can_repeat(table),
        )
        rows = 0
        for batch in table.batches(wanted, self._notes, keep=not self._one_pass):
            rows += len(batch.lines)
            if rows > self._rows.get(index, rows):
                break
            if table.hand_made:
                batch = totals.without(batch)
            locate = table.places(batch)
            series = {int(column.name): column for column in batch.frame.get_columns()}
            columns = {
                field: converter(position).convert(series[position], field.kind, locate)
                if table.styles
                else to_column(series[position].alias(field.name), field.kind, locate)
                for field, position in positions.items()
            }
            if table.hand_made:
                totals.add(batch, _numbers(columns, positions))
            elif not table.styles:
                for position, values in _numbers(columns, positions).items():
                    self._notes.scales(table.names[position]).add_bare(values, locate)
            if as_written and table.styles:
                cells = [converter(key).with_points(text, locate) for key, text in series.items()]
                batch = batch._replace(frame=pl.DataFrame(cells))
            yield batch, columns
        table.input.check_unchanged()
        if self._rows.setdefault(index, rows) != rows:
            raise DataError(
                f"{table.title} changed while it was being read: it had {self._rows[index]:,} rows "
                "at first. Wait until it is complete, or work on a copy."
            )
        if rows and index not in self._fingerprints:
            self._fingerprints[index] = table.input.fingerprint(getattr(table, "sheet", ""))

    def _converter(self, table: Table, position: int) -> Converter:
        name, style = table.names[position], table.styles[position]
        lead = self._leads[name][0] if name in self._leads else style
        if lead.kind == "label" and not style.kind:  # it may be all NA, among region codes
            style = lead
        elif len(self._inputs) > 1:  # a level is the same in every file
            style = style._replace(levels=lead.levels, na_is_level=lead.na_is_level)
        ask = partial(self._ask, table, name)
        return Converter(name, style, self._options, table.usual_point, ask, self._notes)

    def _check_kind(self, field: Field, table: Table, position: int) -> None:
        """Refuse labels of different kinds. Wrong numbers and times are caught cell by cell."""
        if field.kind != "label" or len(self._inputs) == 1:
            return
        (lead, title), style = self._lead(field.name), _style(table, position)
        if style.kind not in (None, lead.kind) and not (lead.mixed or style.mixed):
            raise DataTypeError(
                f"Column {field.name!r} holds {PLURALS[style.kind or 'label']} in {table.title} "
                f"but {PLURALS[lead.kind or 'label']} in {title}. Make the files agree."
            )

    def _lead(self, name: str) -> tuple[Style, str]:
        """The style of a column where it first has values, and the title of that file."""
        if name not in self._leads:
            tables = map(self.table, range(len(self._inputs)))
            worded = False
            for style, title in ((s, t.title) for t in tables for s in self._styles(t, name)):
                if style.kind:
                    self._leads[name] = style, title
                    break
                worded |= style.mixed
            else:  # with no values anywhere, "None" is a level after all
                self._leads[name] = Style("label" if worded else None), title
        return self._leads[name]

    def _styles(self, table: Table, name: str) -> Iterator[Style]:
        yield _style(table, table.position(name))
        for text in self._texts(table, name):
            yield late_style(text, None, table.usual_point)

    def _texts(self, table: Table, name: str) -> Iterator[pl.Series]:
        """A column's cells, read on the side."""
        if table.styles:
            position = table.position(name)
            for batch in table.batches({position: pl.String}, Notes()):
                yield batch.frame[str(position)].drop_nulls()

    def _ask(
        self, table: Table, name: str, topic: str, question: Callable[[pl.Series], str | None]
    ) -> str | None:
        """The first answer from the rest of a file, or else from the other files."""

        def answer(tables: Iterable[Table]) -> str | None:
            again = filter(self._can_repeat, tables)
            texts = (text for each in again for text in self._texts(each, name))
            return next(filter(None, map(question, texts)), None)

        own = answer([table])
        if own or len(self._inputs) == 1:
            return own
        if (name, topic) not in self._answers:
            self._answers[name, topic] = answer(map(self.table, range(len(self._inputs))))
        return self._answers[name, topic]


def _style(table: Table, position: int) -> Style:
    if not isinstance(table, Parquet):
        return table.styles[position]
    dtype = table.dtypes[position]
    if dtype == pl.Null:
        return Style(None)
    kind = kind_of(pl.Series(table.names[position], dtype=dtype))
    if dtype == pl.Boolean:
        return Style(kind, levels="boolean")
    return Style(kind, levels="number" if kind == "number" else "text")


def _numbers(columns: dict[Field, Column], positions: dict[Field, int]) -> dict[int, NDArray[Any]]:
    return {
        positions[field]: column
        for field, column in columns.items()
        if field.kind == "number" and isinstance(column, np.ndarray)
    }
