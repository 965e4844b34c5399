"""Spare a model that makes several passes from reading a small table again for each."""

from collections.abc import Iterator
from contextlib import suppress

from squarely.design import Dataset
from squarely.errors import OptionError
from squarely.sources.arrays import Matrix
from squarely.sources.base import Chunk, Column, Field, Kind, Labels, Source

_CELLS = 1 << 22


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


class _Held(Source):
    def __init__(self, source: Source) -> None:
        self._source, self.bare = source, source.bare
        self._kept: dict[tuple[Field, ...], list[Chunk] | None] = {}  # None if they are too many

    @property
    def names(self) -> tuple[str, ...]:
        return self._source.names

    @property
    def notes(self) -> tuple[str, ...]:
        return self._source.notes

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        return self._source.files

    def kind(self, name: str) -> Kind:
        return self._source.kind(name)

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
                kept.append(chunk._replace(columns={f: _own(chunk.columns[f]) for f in fields}))
                yield kept[-1]
        self._kept[fields] = kept


def _own(column: Column) -> Column:
    """A copy, for a stream may fill the same frame again."""
    return (
        column._replace(codes=column.codes.copy()) if isinstance(column, Labels) else column.copy()
    )
