"""Dask frames and arrays, on whichever scheduler is active."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from dask.task_spec import TaskRef

from squarely.errors import DataTypeError
from squarely.sources.arrays import LOOSE, kind_of, length, unequal
from squarely.sources.base import Chunk, Field, Kind, Source
from squarely.sources.frames import as_frame
from squarely.sources.libraries import is_dask, origin
from squarely.sources.spread import origins, parts
from squarely.sources.spread.blocks import Blocks, blocks_of, by_rows, cut_in_memory
from squarely.sources.spread.parts import Opener, Schema, UnevenError
from squarely.sources.spread.source import Plan, Spread
from squarely.sources.spread.tree import Receipt

T = TypeVar("T")


class Collection(Spread):
    """A frame; or a 2-D array, whose columns have `names`. Loose columns go with it by position.

    An array that is not `bare` is read a column at a time, as labels and times must be.
    """

    _remedy = "Use map_partitions, or call compute() on data that fits in memory."

    def __init__(self, data: Any, names: tuple[str, ...] = (), bare: bool = False) -> None:
        self._data, self._names, self.bare = data, names, bare
        self._loose: Mapping[Field, Any] = {}
        self._seen, self._uneven = {}, False
        self._plans: dict[tuple[Field, ...], Plan] = {}
        self._kinds: dict[str, Kind] = {}
        self._empty = as_frame(data._meta) if origin(data)[1] == "DataFrame" else None

    @property
    def names(self) -> tuple[str, ...]:
        return self._empty.names if self._empty else self._names

    def kind(self, name: str) -> Kind:
        if not self._empty:
            return kind_of(self._data)
        if name not in self._kinds:
            dtype = self._dtype(name)
            textual = dtype.startswith(("object", "str", "large_str"))
            self._kinds[name] = self._find_kind(name) if textual else self._empty.kind(name)
        return self._kinds[name]

    def beside(self, loose: Mapping[Field, Any]) -> "Collection":
        wider = Collection(self._data, self._names, self.bare)
        wider._loose, wider._kinds = {**self._loose, **loose}, self._kinds
        return wider

    def fold(
        self,
        fields: tuple[Field, ...],
        function: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        placed: bool = True,
    ) -> T:
        try:
            return super().fold(fields, function, merge, placed)
        except UnevenError:  # as many partitions on each side, but cut in other places
            if self._uneven:
                raise
        self._uneven, self._plans = True, {}
        return super().fold(fields, function, merge, placed)

    def apply(self, fields: tuple[Field, ...], function: Callable[[Source], Any]) -> Any:
        """A lazy series with the frame's index, or a lazy array."""
        job = partial(parts.applying, function, self._opener(fields, {}, ()))
        if self._empty:
            return self._select(fields).map_partitions(
                lambda block, partition_info: job(partition_info["number"], block),
                meta=("prediction", float),
            )
        return by_rows(self._data).map_blocks(
            lambda block, block_id: job(block_id[0], block), drop_axis=1, meta=np.zeros(0)
        )

    def _dtype(self, name: str) -> str:
        assert self._empty
        return parts.dtype_of(self._empty, self._data._meta, name)

    def _find_kind(self, name: str) -> Kind:
        """Text and objects may be anything. The first partition that has values decides."""
        blocks, start = blocks_of([self._select((Field(name, "label"),))])[0], 0
        while start < len(blocks.keys):
            picks = range(start, min(4 * start + 1, len(blocks.keys)))
            with origins.explaining(blocks):
                kinds = blocks.each(partial(parts.kind_in, name), picks)
            if kind := next(filter(None, kinds), None):
                return kind  # type: ignore[no-any-return]
            start = picks.stop
        return "number"

    def _select(self, fields: tuple[Field, ...]) -> Any:
        """Just the columns used, so that Dask need not read the others."""
        if not self._empty:
            return self._data
        used, pairs = {field.name for field in fields}, zip(self.names, self._data, strict=True)
        return self._data[[key for name, key in pairs if name in used] or [*self._data][:1]]

    def _opener(
        self, fields: tuple[Field, ...], inside: Mapping[Field, str], beside: tuple[Field, ...]
    ) -> Opener:
        schema = {}
        for name in (f.name for f in fields if self._empty and not f.name.startswith(LOOSE)):
            assert self._empty
            dtype = self._dtype(name)
            if dtype != "object" or name in self._kinds:
                column = self._data.iloc[:, self.names.index(name)] if dtype == "category" else None
                unordered = column is not None and not column.cat.known
                schema[name] = Schema(
                    dtype, self._kinds.get(name) or self._empty.kind(name), unordered
                )
        return Opener(self._names, self.bare, schema, inside, beside)

    def _plan(self, fields: tuple[Field, ...]) -> Plan:
        if fields in self._plans:
            return self._plans[fields]
        data, inside, beside = self._select(fields), dict[Field, str](), dict[Field, Any]()
        for field, values in self._loose.items():
            if field in fields and not self._uneven and _of_one_frame(self._data, values):
                inside[field] = f"squarely-loose-{len(inside)}"
                data = _attached(data, inside[field], values)
            elif field in fields:
                beside[field] = values
        own, *others = blocks_of([data, *filter(is_dask, beside.values())])
        rest = iter(others)
        sides = {field: next(rest) if is_dask(each) else each for field, each in beside.items()}
        if self._uneven or not all(_may_match(own, side) for side in sides.values()):
            with origins.explaining(own):
                own = own.counted()
        columns = [self._cut(field, side, own) for field, side in sides.items()]
        arguments = list(zip(map(TaskRef, own.keys), *columns, strict=True))
        inputs = [blocks.collection for blocks in (own, *others)]
        opener = self._opener(fields, inside, tuple(sides))
        self._plans[fields] = Plan(opener, arguments, inputs, own.lengths, own)
        return self._plans[fields]

    def _cut(self, field: Field, side: Any, own: Blocks) -> Sequence[Any]:
        """A loose column, in the blocks of the data."""
        if _may_match(own, side) and not self._uneven:
            return list(map(TaskRef, side.keys))
        assert own.lengths is not None
        side = side.counted() if isinstance(side, Blocks) else side
        count = sum(side.lengths or ()) if isinstance(side, Blocks) else length(side)
        if count != sum(own.lengths):
            raise unequal("x" if self._names else "the data", sum(own.lengths), field, count)
        if isinstance(side, Blocks):
            return side.cut_like(own.lengths)
        return cut_in_memory(side, own.lengths)

    def _compute(self, task: Any, plan: Plan) -> Any:
        with origins.explaining(plan.blocks):
            return task.compute(optimize_graph=False)

    def _review(self, receipts: list[Receipt], plan: Plan) -> None:
        """Keep 1 in one partition and "1" in another from passing for two levels."""
        firsts: dict[str, dict[bool, int]] = {}
        for index, receipt in enumerate(receipts):
            for name, is_text in (receipt.findings or {}).items():
                firsts.setdefault(name, {}).setdefault(is_text, index)
        for name, first in firsts.items():
            if len(first) > 1:
                raise DataTypeError(
                    f"Column {name!r} is text in {self._title(first[True], plan)} but not in "
                    f"{self._title(first[False], plan)}. Give it one dtype throughout, such as str."
                )

    def _title(self, index: int, plan: Plan) -> str:
        return origins.title(plan.blocks, index)

    def _nothing(self, fields: tuple[Field, ...]) -> Chunk:
        empty = as_frame({field.name: [] for field in fields})
        assert empty
        return next(empty.chunks(fields))


def _may_match(own: Blocks, side: Any) -> bool:
    """Whether two are cut in the same places, as far as Dask knows. Workers make sure."""
    if not isinstance(side, Blocks) or len(side.keys) != len(own.keys):
        return False
    return own.lengths is None or side.lengths is None or own.lengths == side.lengths


def _attached(frame: Any, name: str, series: Any) -> Any:
    """As `assign`, but by position, as in memory."""
    meta = parts.attach(frame._meta, series._meta, name)
    return frame.map_partitions(
        parts.attach, series, name, meta=meta, enforce_metadata=False, align_dataframes=False
    )


def _of_one_frame(data: Any, values: Any) -> bool:
    """Whether a series comes from a frame's partitions, to be read or shuffled with them."""
    if (origin(data), origin(values)) != (("dask", "DataFrame"), ("dask", "Series")):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(data.expr, values.expr))
