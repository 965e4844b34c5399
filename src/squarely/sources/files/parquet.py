"""Parquet, whose columns have types of their own."""

from collections.abc import Iterable, Iterator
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
_SMALL_BYTES = 8 << 20


@dataclass(frozen=True)
class Parquet(Table):
    dtypes: tuple[pl.DataType, ...]

    row_word = "row"

    def batches(self, wanted: Wanted, notes: Notes, keep: bool = True) -> Iterator[Batch]:
        positions = list(wanted) or [0]
        size = min(max(BATCH_CELLS // len(positions), 500), 1 << 19)
        with _scanning(self.input) as scan:
            if tuple(scan.collect_schema()) != self.headings:
                raise self.input.changed()
            scan = scan.select(pl.nth(positions))
            # A small file takes one query. It may still unpack to any number of rows.
            frames: Iterable[pl.DataFrame] = []
            total, start = size + 1, 0
            if (self.input.size or 0) < _SMALL_BYTES:
                frames = [head := scan.head(total).collect()]
                total = head.height
            if total > size:
                total = scan.select(pl.len()).collect().item()
                frames = scan.collect_batches(chunk_size=size) if total else [scan.collect()]
            for frame in frames:
                frame.columns = list(map(str, positions))
                lines = np.arange(start + 1, start + 1 + frame.height)
                start += frame.height
                done = (self.input.size or 0) * start // max(total, 1)
                yield Batch(frame, lines, start == total, done)


def open_parquet(source: Input) -> Parquet:
    with _scanning(source) as scan:
        schema = scan.collect_schema()
    # pandas stores an index that has no name as a column.
    names = tuple("" if name.startswith("__index_level_") else tidy(name) for name in schema)
    if not names:
        raise DataError(f"{source.name} has no columns. Export it again.")
    return Parquet(source, tuple(schema), names, (), Notes(), tuple(schema.dtypes()))


@contextmanager
def _scanning(source: Input) -> Iterator[pl.LazyFrame]:
    file = source.spool.whole() if source.spool else str(source.path)
    try:
        yield pl.scan_parquet(file, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(
            f"{source.name} is a Parquet file that is damaged or cut short ({cause:.200}). "
            "Copy or export it again."
        ) from None
