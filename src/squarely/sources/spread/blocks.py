"""Dask collections as lists of blocks, and how to set the rows of one beside those of another."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import numpy as np
from dask.core import flatten
from dask.task_spec import DataNode, Task, TaskRef

from squarely.sources.arrays import take
from squarely.sources.libraries import origin
from squarely.sources.spread.tree import delayed


class Blocks(NamedTuple):
    keys: list[Any]
    lengths: Sequence[int] | None
    collection: Any  # whose graph has the keys

    def counted(self) -> "Blocks":
        """With its lengths, which takes a pass if Dask does not know them."""
        if self.lengths is not None:
            return self
        return self._replace(lengths=self.each(rows_in, range(len(self.keys))))

    def each(self, function: Callable[[int, Any], Any], picks: Sequence[int]) -> list[Any]:
        """A small result for each of some blocks, from its number and itself."""
        name = f"squarely-ask-{uuid4().hex}"
        asks = [Task((name, at), function, at, TaskRef(self.keys[at])) for at in picks]
        asks.append(Task(name, _listed, *(task.ref() for task in asks)))
        return list(delayed(name, {task.key: task for task in asks}, [self.collection]).compute())

    def cut_like(self, lengths: Sequence[int]) -> list[Any]:
        """The same rows in blocks of these lengths, as arguments of tasks."""
        assert self.lengths is not None
        ends, found = [0, *accumulate(self.lengths)], []
        for start, stop in pairwise([0, *accumulate(lengths)]):
            first = min(bisect_right(ends, start), len(self.keys)) - 1
            picks = range(first, max(first + 1, bisect_left(ends, stop)))
            spans = [slice(max(start - ends[at], 0), stop - ends[at]) for at in picks]
            refs = [TaskRef(self.keys[at]) for at in picks]
            found.append(Task(None, _joined, DataNode(None, spans), *refs))
        return found


def blocks_of(collections: Sequence[Any]) -> list[Blocks]:
    """Arrays are optimised together, so that what they share is computed once."""
    arrays = [by_rows(each) for each in collections if origin(each)[1] == "Array"]
    optimised, found = iter(dask.optimize(*arrays) if arrays else ()), []
    for each in collections:
        if origin(each)[1] == "Array":
            array = next(optimised)
            lengths = None if np.isnan(array.shape[0]) else array.chunks[0]
            found.append(Blocks(list(flatten(array.__dask_keys__())), lengths, array))
        else:
            parts = each.to_delayed()
            found.append(Blocks([part.key for part in parts], None, parts[0]))
    return found


def by_rows(array: Any) -> Any:
    """The array in blocks of whole rows."""
    return array if max(array.numblocks[1:], default=1) == 1 else array.rechunk({1: -1})


def cut_in_memory(column: Any, lengths: Sequence[int]) -> list[Any]:
    spans = pairwise([0, *accumulate(lengths)])
    return [DataNode(None, take(column, slice(*span))) for span in spans]


def rows_in(index: int, block: Any) -> int:
    return len(block)


def _joined(spans: list[slice], *blocks: Any) -> Any:
    parts = [getattr(each, "iloc", each)[span] for each, span in zip(blocks, spans, strict=True)]
    if len(parts) == 1:
        return parts[0]
    if origin(parts[0])[0] == "pandas":
        import pandas as pd

        return pd.concat(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


def _listed(*values: Any) -> tuple[Any, ...]:
    return values
