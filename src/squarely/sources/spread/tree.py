"""The tasks of one pass: a leaf for each partition, and merges in a tree of fixed shape.

Answers go from task to task as pickles. So a merge may change its arguments, and Dask may still
run any task twice.
"""

import pickle
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from squarely.errors import DataError, MissingFileError, OptionError, SquarelyError
from squarely.sources.base import Chunk, Field, Labels, Source
from squarely.version import __version__

FAN = 16  # answers that one task merges
_INLINE_BYTES = 1 << 16  # a larger job goes to each worker once, and not with each task


class Part(Source):
    """One partition, on the worker that has it."""

    def findings(self) -> Any:
        """What the client should know of it, once it has been read."""


class Job(NamedTuple):
    open: Callable[..., Part]  # of a partition's number, its first row's if known, and arguments
    fields: tuple[Field, ...]
    function: Callable[[Chunk], Any]
    merge: Callable[[Any, Any], Any]


class Receipt(NamedTuple):
    """What one partition was like, to be held against the others and against the next pass."""

    rows: int
    stamp: int  # a checksum of a few rows, which changes with their order
    findings: Any


class Answer(NamedTuple):
    values: tuple[Any, ...]  # the one merged value; or none, if there were no rows
    receipts: list[Receipt]


def folding(
    job: Job, arguments: Sequence[Sequence[Any]], starts: Iterable[int | None], inputs: list[Any]
) -> Delayed:
    """The pickled Answer. `arguments` may refer to the tasks of the collections in `inputs`."""
    token, packed = uuid4().hex, cloudpickle.dumps(job)
    tasks: dict[Hashable, Any] = {}
    sent: Any = packed
    if len(packed) > _INLINE_BYTES:
        key = f"squarely-job-{token}"
        tasks[key], sent = Task(key, bytes, packed), TaskRef(key)
    level = [
        Task((f"squarely-read-{token}", at), _leaf, __version__, sent, at, start, *each)
        for at, (start, each) in enumerate(zip(starts, arguments, strict=True))
    ]
    merge = cloudpickle.dumps(job.merge)
    while True:
        tasks.update((task.key, task) for task in level)
        if len(level) == 1:
            return delayed(level[0].key, tasks, inputs)
        level = [
            Task(
                (f"squarely-merge-{token}", len(tasks) + at // FAN),
                _branch,
                merge,
                *(task.ref() for task in level[at : at + FAN]),
            )
            for at in range(0, len(level), FAN)
        ]


def delayed(key: Hashable, tasks: dict[Hashable, Any], inputs: list[Any]) -> Delayed:
    name = f"squarely-{uuid4().hex}"
    return Delayed(key, HighLevelGraph.from_collections(name, tasks, inputs), layer=name)


def blaming(index: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Mark our errors with their partition, so that the client can name its files."""
    try:
        return function(*arguments)
    except MissingFileError as error:
        fresh: Any = DataError(f"On a worker: {error} Each worker must see it at the same path.")
    except SquarelyError as error:
        fresh = type(error)(str(error))
    # It is raised afresh, since one cause that cannot be pickled would cost it its type.
    fresh.partition = index
    raise fresh


def _leaf(version: str, packed: bytes, index: int, start: int | None, *arguments: Any) -> bytes:
    if version != __version__:
        raise OptionError(
            f"A worker has Squarely {__version__}, but this is {version}. Install the same on all."
        )
    return _packed(blaming(index, _read, _unpacked(packed), index, start, arguments))


def _read(job: Job, index: int, start: int | None, arguments: tuple[Any, ...]) -> Answer:
    values: tuple[Any, ...] = ()
    rows = stamp = 0
    part = job.open(index, start, *arguments)
    for chunk in part.chunks(job.fields):
        if chunk.rows:
            value = job.function(chunk._replace(start=(start or 0) + rows))
            values = (job.merge(values[0], value) if values else value,)
            rows, stamp = rows + chunk.rows, _stamp(chunk, job.fields, stamp)
    return Answer(values, [Receipt(rows, stamp, part.findings())])


def _branch(merge: bytes, *packed: bytes) -> bytes:
    answers: list[Answer] = list(map(pickle.loads, packed))
    values = [value for answer in answers for value in answer.values]
    receipts = [receipt for answer in answers for receipt in answer.receipts]
    return _packed(Answer((reduce(pickle.loads(merge), values),) if values else (), receipts))


def _packed(answer: Answer) -> bytes:
    return pickle.dumps(answer, 4)  # from protocol 5, a read-only array would come back read-only


@lru_cache(2)
def _unpacked(packed: bytes) -> Any:
    return pickle.loads(packed)


def _stamp(chunk: Chunk, fields: tuple[Field, ...], stamp: int) -> int:
    for field in (*fields[:1], *fields[-2:]):
        column = chunk.columns[field]
        values = column.codes if isinstance(column, Labels) else column
        stamp = zlib.crc32(values[:: chunk.rows // 64 | 1].tobytes(), stamp)
    return stamp
