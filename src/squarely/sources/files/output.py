"""A source's rows again as CSV, with new columns beside them."""

import codecs
import io
import json
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from squarely import atomic
from squarely.errors import OptionError
from squarely.sources.base import Chunk, Field
from squarely.sources.files.inputs import PathName
from squarely.sources.files.source import FileSource
from squarely.sources.files.table import Table

Compute: TypeAlias = Callable[[Chunk], Mapping[str, NDArray[np.float64]]]
_Key: TypeAlias = tuple[str, int]  # a column's name, and how many of that name come before it

_FORMULA = r"^(\s*[-=+@＝＋－＠]|[\t\r])"
# A signed amount, or a dash for a missing one. Neither can call a function or name a cell.
_HARMLESS = r"^ *(-+|[-+] ?[$€£¥￥]?[.,]?\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)? ?[%$€£¥元]?) *$"


def write_beside(
    source: FileSource, fields: tuple[Field, ...], compute: Compute, out: PathName | None
) -> tuple[str, ...]:
    """Write every row with the columns that `compute` gives for it, to `out` or standard output.

    Returns the new columns' names. One that the input already has gets a suffix, as in `fit_2`.
    """
    _refuse_inputs(source, out)
    if out is not None and Path(out).suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise OptionError(
            f"The output is CSV, which no program would open under the name {out}. "
            f"Write to {Path(out).with_suffix('.csv')}, which Excel reads too."
        )
    headings = _headings(source)
    names: tuple[str, ...] = ()
    with _opened(out) as stream:
        for chunk, table, batch in source.walk(fields, as_written=True):
            new = compute(chunk)
            keys = _keys(table, headings)
            cells = {key: batch.frame[str(position)] for key, position in keys.items()}
            absent = pl.repeat(None, chunk.rows, dtype=pl.String, eager=True)
            columns = [_as_text(cells.get(key, absent)) for key in headings]
            columns += [pl.Series(values, nan_to_null=True) for values in new.values()]
            data = _csv(columns)
            if not chunk.start:
                names = _free_names(list(new), list(headings.values()))
                data = _csv([pl.Series([name]) for name in (*headings.values(), *names)]) + data
                if out is not None or _wants_mark(stream, data):
                    data = codecs.BOM_UTF8 + data  # without it, Excel takes UTF-8 for a code page
            view = memoryview(data)
            while view:  # an unbuffered pipe may take only a part
                view = view[stream.write(view) :]
    return names


def csv_text(frame: pl.DataFrame) -> str:
    """A small frame as CSV with a header, in which no cell is a formula."""
    return (
        _csv([pl.Series([name]) for name in frame.columns]) + _csv(frame.get_columns())
    ).decode()


def _refuse_inputs(source: FileSource, out: PathName | None) -> None:
    target = _status(sys.stdout if out is None else atomic.expanded(out))
    if target is None or not stat.S_ISREG(target.st_mode):
        return
    for path in source.paths:
        status = _status(path or sys.stdin)
        if status and os.path.samestat(status, target):
            raise OptionError(
                f"The output would overwrite the input {path or 'on standard input'}. "
                "Write to another file."
            )


def _status(file: Path | IO[str] | IO[bytes]) -> os.stat_result | None:
    try:
        return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError):
        return None


@contextmanager
def _opened(out: PathName | None) -> Iterator[IO[bytes]]:
    if out is not None:
        with atomic.replacing(out) as stream:
            yield stream
    else:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _wants_mark(stream: IO[bytes], data: bytes) -> bool:
    """Whether standard output may be bound for Excel. Programs in a pipe would rather have none."""
    status = _status(stream)
    if status and stat.S_ISREG(status.st_mode):
        return not status.st_size
    return not data.isascii() and not stream.isatty()


def _headings(source: FileSource) -> dict[_Key, str]:
    """The columns of all the files, each under its heading where it is first met."""
    headings: dict[_Key, str] = {}
    for index in range(len(source.paths)):
        table = source.table(index)
        for key, position in _keys(table, headings).items():
            headings.setdefault(key, table.headings[position] or table.names[position])
        if index:
            table.release()
    return headings


def _keys(table: Table, known: Mapping[_Key, str]) -> dict[_Key, int]:
    """Each column's position by its key. A name in another case is the same column."""
    own = set(table.names)
    others = {name.casefold(): name for name, _ in known if name not in own}
    seen: Counter[str] = Counter()
    keys = {}
    for position, name in enumerate(table.names):
        name = name if (name, 0) in known else others.get(name.casefold(), name)
        keys[name, seen[name]] = position
        seen[name] += 1
    return keys


def _free_names(names: list[str], headings: list[str]) -> tuple[str, ...]:
    taken = {heading.strip().casefold() for heading in headings}
    free = []
    for name in names:
        choice, number = name, 1
        while choice.casefold() in taken:
            number += 1
            choice = f"{name}_{number}"
        taken.add(choice.casefold())
        free.append(choice)
    return tuple(free)


def _as_text(column: pl.Series) -> pl.Series:
    """A column in a dtype that CSV can hold. Only Parquet has any other."""
    dtype = column.dtype
    if dtype.is_nested():
        texts = (
            None if value is None else json.dumps(value, ensure_ascii=False, default=str)
            for value in column.to_list()
        )
        return pl.Series(texts, dtype=pl.String)
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype == pl.Duration:
        return column.dt.to_string("iso")
    return column if dtype.is_numeric() or dtype.is_temporal() else column.cast(pl.String)


def _csv(columns: list[pl.Series]) -> bytes:
    frame = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    # Plain numbers need no guard, and are the quicker to recognise.
    text = pl.col(pl.String)
    plain = frame.select(text.cast(pl.Float64, strict=False).is_finite().sum() == text.count())
    text = pl.col([column.name for column in plain.get_columns() if not column[0]])
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    guarded = pl.when(risky).then("'" + text).when(text != "").then(text)
    frame.with_columns(guarded.name.keep()).write_csv(data := io.BytesIO(), include_header=False)
    return data.getvalue()
