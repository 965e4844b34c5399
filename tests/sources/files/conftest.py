"""All tables in these tests are invented."""

import numpy as np
import pytest

from squarely.sources.base import Field, Labels
from squarely.sources.files import blocks, read


def plain(column):
    """A column as a list, with None where it is missing."""
    if isinstance(column, Labels):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    if column.dtype.kind == "M":
        return [None if np.isnat(t) else str(np.datetime_as_string(t, "auto")) for t in column]
    return [None if value != value else value for value in column.tolist()]


class Loaded(dict):
    """A source's columns by name, with its `notes` on one line and each row's place."""

    def __init__(self, source, *fields):
        fields = tuple(
            Field(field, source.kind(field)) if isinstance(field, str) else Field(*field)
            for field in fields or source.names
        )
        chunks = list(source.chunks(fields))
        super().__init__(
            (field.name, [value for chunk in chunks for value in plain(chunk.columns[field])])
            for field in fields
        )
        self.places = [chunk.locate(row) for chunk in chunks for row in range(chunk.rows)]
        self.lines = [int(place.split()[1]) for place in self.places]
        self.notes = "; ".join(source.notes)
        self.chunks = chunks


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file into the working folder, which is a new one."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="a.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def load():
    return lambda paths, *fields, **options: Loaded(read(paths, **options), *fields)


@pytest.fixture
def drain():
    return Loaded


@pytest.fixture
def parse(save, load):
    """Read a file that has this content."""
    return lambda content, *fields, **options: load(save(content), *fields, **options)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few kilobytes behave as a large file does."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1024)
