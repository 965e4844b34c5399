"""One file, as far as its first rows tell: small, and fit to be sent to another process."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import Layout, Row, tidy
from squarely.sources.files.notes import Notes, some
from squarely.sources.files.styles import Style

# The columns to read, by position, each with a dtype to try before falling back on text.
Wanted: TypeAlias = Mapping[int, type[pl.DataType]]


class Batch(NamedTuple):
    """Consecutive rows of a file. Each column is named by its position."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]
    last: bool
    done: int  # bytes of the file read so far
    whole: bool = False  # whether it has every column, since it may have totals or footnotes

    def cells(self, row: int) -> list[str]:
        return ["" if cell is None else str(cell) for cell in self.frame.row(row)]

    def keep(self, rows: NDArray[np.bool_]) -> "Batch":
        if rows.all():
            return self
        return self._replace(frame=self.frame.filter(pl.Series(rows)), lines=self.lines[rows])


@dataclass(frozen=True)
class Places:
    """Rows as users know them."""

    word: str
    lines: NDArray[np.int64]
    title: str

    def __call__(self, row: int) -> str:
        return f"{self.word} {self.lines[row]} of {self.title}"

    def subject(self, rows: NDArray[np.bool_]) -> str:
        """The first of these rows, to start a sentence."""
        return f"{self.word.title()} {self.lines[rows.argmax()]} of {self.title}"

    def of(self, rows: NDArray[np.bool_]) -> Iterator[str]:
        return map(self, np.flatnonzero(rows).tolist())


@dataclass(frozen=True)
class Table(ABC):
    """A file's columns, and the means to read its rows."""

    input: Input
    headings: tuple[str, ...]  # as written
    names: tuple[str, ...]  # empty for a column that formulas do not see
    styles: tuple[Style, ...]  # none if the format has types of its own
    notes: Notes

    row_word: ClassVar[str] = "line"
    hand_made: ClassVar[bool] = False  # whether people may have added totals and footnotes

    @abstractmethod
    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        """Yield at least one batch. Without `keep`, a stream cannot be read again."""

    def surveyed(self) -> Self:
        """With any columns that only later rows have, which may take a pass to find."""
        return self

    def release(self) -> None:  # noqa: B027
        """Let go of any rows held in memory."""

    @property
    def title(self) -> str:
        return self.input.name

    @property
    def usual_point(self) -> bool:
        """Whether 1.234, with nothing else to go by, is a fraction."""
        return True

    def places(self, batch: Batch) -> Places:
        return Places(self.row_word, batch.lines, self.title)

    def position(self, name: str) -> int:
        """The column of this name, or else the one that differs from it only in case."""
        found = self._positions.get(name) or self._positions.get((name.casefold(),), [])
        if len(found) > 1:
            raise DataError(
                f"{self.title} has {len(found)} columns named {name!r} (columns "
                f"{some([str(position + 1) for position in found])}). Give each its own name."
            )
        if not found:
            names = some([repr(name) for name in self.names if name], 12)
            raise DataError(
                f"{self.title} has no column {name!r}; it has {names}. "
                "Rename or add the column, or leave out the file."
            )
        return found[0]

    @cached_property
    def _positions(self) -> dict[str | tuple[str], list[int]]:
        positions: dict[str | tuple[str], list[int]] = {}
        for position, name in enumerate(self.names):
            for key in (name, (name.casefold(),)):
                positions.setdefault(key, []).append(position)
        return positions


def columns_of(rows: Sequence[Row], width: int) -> list[Sequence[str]]:
    """A sample's rows as columns, without those of another width."""
    fitting = [row.cells for row in rows if len(row.cells) == width]
    return list(zip(*fitting, strict=True)) or [()] * width


def names_of(
    layout: Layout, columns: Sequence[Sequence[str]], styles: Sequence[Style], notes: Notes
) -> tuple[str, ...]:
    """What formulas call each column. One with no heading is column1, column2 and so on."""
    names = [" ".join(tidy(heading).splitlines()) for heading in layout.headings]
    taken = set(names)
    filled = [position for position, style in enumerate(styles) if style.kind]
    for count, position in enumerate(filled, 1):
        cells, style = columns[position], styles[position]
        if names[position]:
            continue
        counting = style.kind == "label" or style.dtype == pl.Int64
        if layout.headed and count == 1 and counting and len(set(cells)) == len(cells):
            notes.add("took the unnamed first column for row names")  # as R and pandas write
        elif layout.headed and 2 * cells.count("") > len(cells):
            notes.add("skipped remarks in a column that has no name")
        elif (name := f"column{position + 1}") not in taken:
            names[position] = name
    return tuple(names)


def text_frame(columns: Mapping[int, Sequence[str | None]]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(str(key), cells, pl.String) for key, cells in columns.items()])
