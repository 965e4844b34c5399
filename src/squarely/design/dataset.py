"""A design bound to a source: the one way that models reach their rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

from squarely.design.batch import Batch, as_floats, combined, refuse_identifier
from squarely.design.coding import check_baseline
from squarely.design.design import Design
from squarely.errors import DataError
from squarely.formula import Expression, Name, evaluate, names_in
from squarely.kernels import threads
from squarely.kernels.inputs import is_readable
from squarely.kernels.tiles import MISSING
from squarely.moments import Moments, merge
from squarely.sources.arrays import LOOSE, MatrixColumns, sliced
from squarely.sources.base import Chunk, Field, Source
from squarely.sources.columns import array_column

T = TypeVar("T")

_COPIED_CELLS = 1 << 19  # the most that a batch computes or converts: each thread's memory
_SLICE = 1 << 17  # rows


class Reading(NamedTuple):
    """Where in a source a design's values are. It holds no rows, so it is cheap to send away."""

    design: Design
    renamed: Mapping[Field, Field]  # the design's fields that the source has under another name
    target: bool | Field  # whether to read it; or the loose column that holds it, untransformed
    weights: Field | None = None
    groups: tuple[Field, ...] = ()  # together, they say each row's cluster or group
    select: Callable[[Batch], Batch] | None = None  # keeps only some of the rows

    @property
    def fields(self) -> tuple[Field, ...]:
        wanted = self.design.fields + (self.design.target_fields if self.target is True else ())
        if self.renamed:
            wanted = tuple(self.renamed.get(field, field) for field in wanted)
        more = [
            field
            for field in (self.target, self.weights, *self.groups)
            if isinstance(field, Field) and field not in wanted
        ]
        return tuple(dict.fromkeys([*wanted, *more])) if len(more) > 1 else (*wanted, *more)

    @property
    def group_name(self) -> str:
        return ", ".join(field.name.strip(LOOSE) for field in self.groups)

    def batches(self, chunk: Chunk) -> Iterator[Batch]:
        return map(self.batch, self.parts(chunk))

    def parts(self, chunk: Chunk) -> list[Chunk]:
        """The chunk whole; or in slices, if columns have to be computed or converted."""
        small = chunk.rows * self.design.layout.variables <= _COPIED_CELLS
        if small or not (copies := self._copies(chunk)):
            return [chunk]
        step, fields = max(4096, _COPIED_CELLS // copies), self.fields
        return [sliced(chunk, fields, at, at + step) for at in range(0, chunk.rows, step)]

    def batch(self, chunk: Chunk) -> Batch:
        design, columns = self.design, chunk.columns
        if isinstance(columns, MatrixColumns) and design.is_plain:
            predictors, labels = [columns.matrix], []
        else:
            predictors = [self._values(chunk, each) for each in design.predictors]
            labels = [self._labels(chunk, each) for each in design.categories]
        target = classes = None
        if self.target and design.task == "classification":
            classes = self._labels(chunk, design.formula.target, self.target)
        elif self.target:
            target = self._values(chunk, design.formula.target, self.target)
        weights: Any = self.weights and columns[self.weights]
        groups = combined([_as_labels(chunk, by) for by in self.groups]) if self.groups else None
        places = range(chunk.start, chunk.start + chunk.rows)
        batch = Batch(
            design, predictors, labels, target, weights, groups, places, chunk.locate, classes
        )
        return self.select(batch) if self.select else batch

    def _column(self, chunk: Chunk, field: Field) -> Any:
        return chunk.columns[self.renamed.get(field, field)]

    def _values(self, chunk: Chunk, expression: Expression, loose: object = None) -> Any:
        def read(name: str) -> Any:
            return self._column(
                chunk, loose if isinstance(loose, Field) else self.design.numeric(name)
            )

        if isinstance(expression, Name):
            return read(expression.name)
        columns = {name: as_floats(read(name)) for name in names_in(expression)}
        return evaluate(expression, columns, chunk.locate)

    def _labels(self, chunk: Chunk, expression: Expression, loose: object = None) -> Any:
        if isinstance(loose, Field):
            return self._column(chunk, loose)
        if isinstance(expression, Name):
            return self._column(chunk, Field(expression.name, "label"))
        return array_column(self._values(chunk, expression), "label", str(expression), chunk.locate)

    def _copies(self, chunk: Chunk) -> int:
        design, columns = self.design, chunk.columns
        if self.select:
            return design.layout.variables
        variables = *design.predictors, design.formula.target
        count = sum(not isinstance(each, Name) for each in variables)
        count += sum(field.kind != "label" for field in self.groups)
        if isinstance(columns, MatrixColumns):
            count += 0 if columns.is_ready else len(columns.names)
            fields = [field for field in self[2:4] if isinstance(field, Field)]
        else:
            fields = list(self.fields)
        arrays: list[Any] = [columns[field] for field in fields if field.kind != "label"]
        return count + len(design.categories) + sum(not is_readable(array) for array in arrays)


class Dataset(NamedTuple):
    reading: Reading
    source: Source

    @property
    def design(self) -> Design:
        return self.reading.design

    def with_degree(self, degree: int) -> "Dataset":
        return self._replace(reading=self.reading._replace(design=self.design.with_degree(degree)))

    def batches(self) -> Iterator[Batch]:
        """The rows in order."""
        for chunk in self.source.chunks(self.reading.fields):
            yield from self.reading.batches(chunk)

    def fold(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], placed: bool = True
    ) -> T:
        """Apply `function` to every batch, wherever it is, and merge the answers in order.

        Say `placed=False` if it ignores `batch.places`: Dask then need not count the rows first,
        nor have them in the same order in each pass.
        """
        on_chunk = partial(_fold_chunk, self.reading, function, merge)
        placed = placed or self.reading.select is not None
        return self.source.fold(self.reading.fields, on_chunk, merge, placed)

    def scan(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], placed: bool = True
    ) -> T:
        """As `fold`, on threads and in short batches, for a function that makes arrays of rows."""
        return self.fold(partial(_in_slices, function, merge), merge, placed)

    def moments(self, precise: bool = False) -> Moments:
        """One pass over the rows. It is an error if none of them counts."""
        moments = self.fold(partial(Batch.moments, precise=precise), merge, placed=False)
        check_usable(self.design, moments)
        return moments


def check_usable(design: Design, moments: Moments) -> None:
    if not moments.rows:
        raise DataError("The data is empty: it has no rows. Give at least one.")
    if not moments.n:
        gaps = ", ".join(f"{name} in {count:,}" for name, count in missing(design, moments).items())
        cause = f"a value is missing ({gaps})" if gaps else ""
        if design.weights is not None:
            cause += f"{' or ' if gaps else ''}the weight is 0"
        raise DataError(
            f"No rows are left to fit: in each of the {moments.rows:,}, {cause}. "
            "Fill the gaps, or leave that column out."
        )
    for at, category in enumerate(moments.categories):
        refuse_identifier(design, at, category.levels, moments.n)
        check_baseline(design, at, category.levels)


def missing(design: Design, moments: Moments) -> dict[str, int]:
    """How many rows lack each variable that any row lacks."""
    names = [design.weights or "weights", *design.predictors, design.formula.target]
    counts = [*moments.census[MISSING], *(category.missing for category in moments.categories)]
    pairs = zip((*names, *design.categories), counts, strict=True)
    found = {str(name): int(count) for name, count in pairs if count}
    return found | ({"cluster": moments.ungrouped} if moments.ungrouped else {})


def _as_labels(chunk: Chunk, field: Field) -> Any:
    column: Any = chunk.columns[field]
    return column if field.kind == "label" else array_column(column, "label", "group", chunk.locate)


def _fold_chunk(
    reading: Reading, function: Callable[[Batch], T], merge: Callable[[T, T], T], chunk: Chunk
) -> T:
    if len(parts := reading.parts(chunk)) == 1:
        return function(reading.batch(chunk))
    # Too few parts would idle threads, which `function` may have its own use for.
    each = threads.ordered if len(parts) >= 2 * threads.count() else map
    return reduce(merge, each(lambda part: function(reading.batch(part)), parts))


def _in_slices(function: Callable[[Batch], T], merge: Callable[[T, T], T], batch: Batch) -> T:
    step = max(4096, min(_SLICE, 8 * _COPIED_CELLS // batch.design.layout.variables))
    if batch.rows <= step:
        return function(batch)
    step = -(-batch.rows // -(-batch.rows // step))  # of even length
    slices = [slice(start, start + step) for start in range(0, batch.rows, step)]
    return reduce(merge, threads.ordered(lambda rows: function(batch.take(rows)), slices))
