"""What all spread sources share: a pass over the partitions, and their places among the rows."""

import pickle
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from squarely.errors import DataError, OptionError
from squarely.sources.base import Chunk, Field, Source
from squarely.sources.spread.tree import Answer, Job, Part, Receipt, folding

T = TypeVar("T")


class Plan(NamedTuple):
    """How workers get at some columns."""

    open: Callable[..., Part]
    arguments: Sequence[Sequence[Any]]  # of `open`, for each partition
    inputs: list[Any]  # the Dask collections that they refer to
    lengths: Sequence[int] | None = None  # of the partitions, if known without reading them
    blocks: Any = None  # those of a collection, to find the files behind them


class Spread(Source):
    """Rows in partitions, which are read where Dask has them."""

    _remedy: str  # for work that cannot be distributed
    _seen: dict[tuple[Field, ...], list[Receipt]]  # Dask may cut other columns in other places

    @abstractmethod
    def _plan(self, fields: tuple[Field, ...]) -> Plan: ...

    @abstractmethod
    def _compute(self, task: Any, plan: Plan) -> Any:
        """The result of a Delayed, or an error that says where it failed."""

    @abstractmethod
    def _review(self, receipts: list[Receipt], plan: Plan) -> None:
        """Take note of what the workers found, or refuse it."""

    @abstractmethod
    def _title(self, index: int, plan: Plan) -> str:
        """A partition, as users know it."""

    @abstractmethod
    def _nothing(self, fields: tuple[Field, ...]) -> Chunk:
        """A chunk of no rows."""

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        raise OptionError(
            "This needs all the rows in one process, so it cannot be distributed, and they have "
            f"not been collected. {self._remedy}"
        )

    def fold(
        self,
        fields: tuple[Field, ...],
        function: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        placed: bool = True,
    ) -> T:
        plan = self._plan(fields)
        if placed and plan.lengths is None and fields not in self._seen and plan.arguments[1:]:
            self._pass(Job(plan.open, fields, _ignore, _ignore), plan, placed)
        values = self._pass(Job(plan.open, fields, function, merge), plan, placed)
        return values[0] if values else function(self._nothing(fields))

    def _pass(self, job: Job, plan: Plan, placed: bool) -> tuple[Any, ...]:
        before = self._seen.get(job.fields)
        lengths = [receipt.rows for receipt in before] if before else plan.lengths
        starts = [0, *(accumulate(lengths[:-1]) if lengths else [None] * len(plan.arguments[1:]))]
        task = folding(job, plan.arguments, starts, plan.inputs)
        answer: Answer = pickle.loads(self._compute(task, plan))
        for index, (old, new) in enumerate(zip(before or (), answer.receipts, strict=False)):
            if old.rows != new.rows or (placed and old.stamp != new.stamp):
                raise DataError(
                    f"The rows of {self._title(index, plan)} changed, or changed their order, "
                    "from one pass to the next. Keep files unchanged while they are in use; and "
                    "call persist() on Dask data that is shuffled or drawn at random."
                )
        self._review(answer.receipts, plan)
        self._seen[job.fields] = answer.receipts
        return answer.values


def _ignore(*_: object) -> None:
    return None
