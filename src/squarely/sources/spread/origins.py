"""Which files are behind a Dask partition. Dask's own errors seldom say."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any

from squarely.errors import DataError, SquarelyError
from squarely.sources.files.notes import some
from squarely.sources.spread.blocks import Blocks, rows_in

_UNREADABLE = (ValueError, TypeError, OSError, EOFError, KeyError)  # as Dask's readers say it
_DEPTH = 12
_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".json", ".jsonl", ".parquet", ".parq", ".pq", ".orc")


@contextmanager
def explaining(blocks: Blocks) -> Iterator[None]:
    """Add to an error the partition and the files that caused it, if those can be found."""
    try:
        yield
    except SquarelyError as error:
        if not hasattr(error, "partition"):
            raise
        raise type(error)(f"In {title(blocks, error.partition)}: {error}") from None
    except _UNREADABLE as error:
        if not files_behind(blocks, 0) or (index := _first_failing(blocks)) is None:
            raise
        raise DataError(
            f"Dask could not make {title(blocks, index)}. Check the file, and that its column "
            f"types agree with the other files'. Dask says: {error}"
        ) from error


def title(blocks: Blocks, index: int) -> str:
    files = files_behind(blocks, index)
    return f"partition {index}" + (f" (from {some(files)})" if files else "")


def files_behind(blocks: Blocks, index: int) -> list[str]:
    """The paths among the arguments of a block's task, and of all the tasks that it needs."""
    graph, found = dict(blocks.collection.__dask_graph__()), dict[str, None]()
    keys, seen = [blocks.keys[index]], set[Any]()
    for key in keys:  # which grows
        task = graph.get(key)
        found.update(dict.fromkeys(_paths(task, _DEPTH)))
        keys += sorted(set(getattr(task, "dependencies", ())) - seen, key=str)
        seen.update(getattr(task, "dependencies", ()))
    return list(found)


def _first_failing(blocks: Blocks) -> int | None:
    """The first block that Dask fails to make. Halving finds it in about one pass."""

    def fails(picks: Sequence[int]) -> bool:
        try:
            blocks.each(rows_in, picks)
        except _UNREADABLE:
            return True
        return False

    picks = range(len(blocks.keys))
    while len(picks) > 1:
        half = len(picks) // 2
        picks = picks[:half] if fails(picks[:half]) else picks[half:]
    return picks[0] if fails(picks) else None


def _paths(value: Any, depth: int) -> Iterator[str]:
    within: Any = ()
    if isinstance(value, str | PathLike):
        if str(value).lower().endswith(_ENDINGS):
            yield str(value)
    elif isinstance(value, dict):
        within = value.values()
    elif isinstance(value, list | tuple):
        within = value
    elif isinstance(value, partial):
        within = value.args
    elif type(value).__name__ in ("OpenFile", "ParquetFileFragment"):
        yield str(value.path)
    elif type(value).__module__.startswith("dask.") and not hasattr(value, "__dask_graph__"):
        within = [getattr(value, name, None) for name in ("args", "value", "fragment")]
    for each in within if depth else ():
        yield from _paths(each, depth - 1)
