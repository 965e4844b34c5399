"""Short chunks, joined into longer ones: a model's work on a chunk has a fixed cost."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from squarely.sources.base import Chunk, Column, Field, Labels, Level, Source, copied

T = TypeVar("T")

_SHORT_ROWS, _JOINED_ROWS = 1 << 12, 1 << 15
_JOINED_CELLS = 1 << 20


class Piecemeal(Source):
    """Rows that may come a few at a time, as in many small files or frames."""

    def fold(
        self,
        fields: tuple[Field, ...],
        function: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        placed: bool = True,
    ) -> T:
        return reduce(merge, map(function, joined(self.chunks(fields))))


def joined(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The same rows, with each run of short chunks whose columns are alike as one."""
    run: list[Chunk] = []
    forms, rows = None, 0
    for chunk in chunks:
        before, forms = forms, list(map(_form, chunk.columns.values()))
        full = rows > _JOINED_ROWS or rows * len(forms) > _JOINED_CELLS
        if run and (full or forms != before or chunk.rows > _SHORT_ROWS):
            yield _join(run)
            run, rows = [], 0
        if chunk.rows > _SHORT_ROWS:
            yield chunk
        else:
            columns = {field: copied(column) for field, column in chunk.columns.items()}
            run.append(chunk._replace(columns=columns))
            rows += chunk.rows
    if run:
        yield _join(run)


def _form(column: Column) -> Hashable:
    """What must be the same for no value, and no order of levels, to be lost by joining."""
    if isinstance(column, Labels):
        return column.levels if column.declared else frozenset(map(type, column.levels))
    return column.dtype.str


def _join(run: list[Chunk]) -> Chunk:
    if len(run) == 1:
        return run[0]
    starts, places = [chunk.start - run[0].start for chunk in run], [chunk.locate for chunk in run]

    def locate(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return places[at](row - starts[at])

    columns = {field: stacked([each.columns[field] for each in run]) for field in run[0].columns}
    return Chunk(columns, starts[-1] + run[-1].rows, run[0].start, locate)


def stacked(columns: list[Any]) -> Column:
    if not isinstance(columns[0], Labels):
        return np.concatenate(columns)
    levels: dict[Level, int] = {}
    codes = []
    for labels in columns:
        moves = [levels.setdefault(level, len(levels)) for level in labels.levels]
        codes.append(np.array([*moves, -1], np.int32).take(labels.codes))
    return Labels(np.concatenate(codes), tuple(levels), columns[0].declared)
