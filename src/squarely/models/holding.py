"""Rows in memory: all of them, for a model that needs that; or a few, to spare it more reads."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from squarely.design import Dataset
from squarely.design.features import Style
from squarely.errors import LimitError, OptionError
from squarely.models.schema import Rows, Schema, survey
from squarely.sources.arrays import Matrix
from squarely.sources.base import Chunk, Field, Source, Wrapper, copied

_CELLS = 1 << 22  # of a table that is kept from its first pass


def is_local(data: Dataset) -> bool:
    """Whether the rows can be brought here. Dask's stay on its workers, however few they are."""
    with suppress(OptionError):
        data.source.chunks(data.reading.fields)  # which reads nothing yet
        return True
    return False


def held(data: Dataset) -> Dataset:
    """The same rows, kept from their first pass if they prove few."""
    if isinstance(data.source, Matrix) or not is_local(data):
        return data
    return data._replace(source=_Held(data.source))


def gather(
    data: Dataset, style: Style = "indicators", gaps: bool = False, copies: float = 2.0
) -> tuple[Schema, Rows]:
    """All the rows that count, in memory; refused before loading if so many `copies` won't fit."""
    data.source.chunks(data.reading.fields)  # reads nothing; but Dask refuses, before any pass
    schema = survey(data, style, gaps)
    needed = 8 * copies * schema.n * (len(schema.features.names) + 1)
    if needed > 1 << 26 and needed > (free := free_memory()):
        raise LimitError(
            f"This model holds its data in memory: {schema.n:,} rows of "
            f"{len(schema.features.names):,} features need {needed / 1e9:.1f} GB, and "
            f"{free / 1e9:.1f} GB is free. Use fewer rows or columns, or a model that streams, "
            "such as fit or logistic."
        )
    return schema, load(data, schema)


def load(data: Dataset, schema: Schema) -> Rows:
    """The rows that count, with no check that they fit."""
    parts = list(map(schema.read, data.batches()))
    if len(parts) == 1:
        return parts[0]
    columns: Any = list(zip(*parts, strict=True))[:3]
    return Rows(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]


def free_memory() -> float:
    """In bytes: what the system has free, within any container's limit; infinite if unknown."""
    free = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        free.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, IndexError):
        free.append(
            1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
        )
    with suppress(OSError, ValueError):
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(free)


class _Held(Wrapper):
    def __init__(self, source: Source) -> None:
        self._source, self.bare = source, source.bare
        self._kept: dict[tuple[Field, ...], list[Chunk] | None] = {}  # None if they are too many

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        if fields in self._kept:
            return iter(self._kept[fields] or self._source.chunks(fields))
        return self._keeping(fields)

    def _keeping(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        kept: list[Chunk] | None = []
        for chunk in self._source.chunks(fields):
            if kept is None or (chunk.start + chunk.rows) * (len(fields) + 1) > _CELLS:
                kept = None
                yield chunk
            else:
                kept.append(chunk._replace(columns={f: copied(chunk.columns[f]) for f in fields}))
                yield kept[-1]
        self._kept[fields] = kept
