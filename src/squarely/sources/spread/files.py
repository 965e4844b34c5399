"""Files that a cluster's workers read for themselves, a file to a task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from squarely.errors import OptionError
from squarely.sources.base import Chunk, Field, Source
from squarely.sources.files.inputs import Input
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.source import FileSource
from squarely.sources.files.styles import Style
from squarely.sources.spread.cluster import connected
from squarely.sources.spread.source import Plan, Spread
from squarely.sources.spread.tree import Part, Receipt


class SpreadFiles(Spread, FileSource):
    """Here only the start of the first file is read, for the names and kinds of the columns."""

    _remedy = "Leave out --scheduler (scheduler=)."

    def __init__(self, inputs: tuple[Input, ...], notes: Notes, options: Options, scheduler: Any):
        if streams := [each.name for each in inputs if each.spool]:
            raise OptionError(
                f"Workers cannot read {streams[0]}, which is a stream of this machine's. "
                f"Save it as a file that they can see. Or: {self._remedy}"
            )
        FileSource.__init__(self, inputs, notes, options)
        self._scheduler, self._seen = scheduler, {}

    def walk(self, fields: tuple[Field, ...], as_written: bool = False) -> Any:
        raise OptionError(f"Writing rows out in order cannot be distributed. {self._remedy}")

    def beside(self, loose: Mapping[Field, Any]) -> Source:
        raise OptionError(
            "Workers read only the files. Give the names of columns, and not values for each row."
        )

    def _plan(self, fields: tuple[Field, ...]) -> Plan:
        for field in fields:
            if field.kind == "label":
                self._lead(field.name)  # so that all workers spell its levels alike
        opener = _Opener(self._inputs, self._options, self._leads)
        return Plan(opener, [()] * len(self._inputs), [])

    def _compute(self, task: Any, plan: Plan) -> Any:
        with connected(self._scheduler) as client:
            return client.compute(task, optimize_graph=False).result()

    def _review(self, receipts: list[Receipt], plan: Plan) -> None:
        for index, receipt in enumerate(receipts):
            notes, fingerprint = receipt.findings
            self._notes.update(notes)
            if receipt.rows:
                self._fingerprints[index] = fingerprint

    def _title(self, index: int, plan: Plan) -> str:
        return self._inputs[index].name

    def _nothing(self, fields: tuple[Field, ...]) -> Chunk:
        raise self._no_rows()


@dataclass(frozen=True)
class _Opener:
    inputs: tuple[Input, ...]
    options: Options
    leads: dict[str, tuple[Style, str]]

    def __call__(self, index: int, start: int | None) -> Part:
        return _File(self, index)


class _File(Part, FileSource):
    """One of the files. The others are opened only if it cannot say how it writes its values."""

    def __init__(self, opener: _Opener, index: int) -> None:
        FileSource.__init__(self, opener.inputs, Notes(), opener.options, first=index)
        self._index, self._leads = index, dict(opener.leads)

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        table = self.table(self._index)
        for batch, columns in self._read(self._index, fields, False):
            yield Chunk(columns, len(batch.lines), 0, table.places(batch))

    def findings(self) -> tuple[Notes, str | None]:
        return self._notes, self._fingerprints.get(self._index)
