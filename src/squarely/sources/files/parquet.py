"""Parquet, whose columns have types of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl

from squarely.errors import DataError
from squarely.sources.files.inputs import Input
from squarely.sources.files.layout import tidy
from squarely.sources.files.notes import Notes
from squarely.sources.files.table import Batch, Table, Wanted

BATCH_CELLS = 1_500_000


@dataclass(frozen=True)
class Parquet(Table):
    dtypes: tuple[pl.DataType, ...]

    row_word = "row"

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        positions = list(wanted) or [0]
        size = min(max(BATCH_CELLS // len(positions), 500), 1 << 19)
        with _readable(self.input):
            scan = _scan(self.input)
            if tuple(scan.collect_schema()) != self.headings:
                raise DataError(f"{self.title} has changed since it was opened. Read it anew.")
            total, start = scan.select(pl.len()).collect().item(), 0
            scan = scan.select(pl.nth(position).alias(str(position)) for position in positions)
            for frame in (
                scan.collect_batches(chunk_size=size) if total > size else [scan.collect()]
            ):
                lines = np.arange(start + 1, start + 1 + frame.height)
                start += frame.height
                done = (self.input.size or 0) * start // max(total, 1)
                yield Batch(frame, lines, start == total, done)


def open_parquet(source: Input) -> Parquet:
    with _readable(source):
        schema = _scan(source).collect_schema()
    # pandas stores an index that has no name as a column.
    names = tuple("" if name.startswith("__index_level_") else tidy(name) for name in schema)
    if not names:
        raise DataError(f"{source.name} has no columns. Export it again.")
    return Parquet(source, tuple(schema), names, (), Notes(), tuple(schema.dtypes()))


def _scan(source: Input) -> pl.LazyFrame:
    return pl.scan_parquet(source.whole(), glob=False, hive_partitioning=False)


@contextmanager
def _readable(source: Input) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"{source.name} is a Parquet file that is damaged or cut short ({cause:.200}). "
            "Copy or export it again."
        ) from None
