"""What every source of rows offers: named columns, a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Kind: TypeAlias = Literal["number", "time", "label"]
Level: TypeAlias = str | bool | int | float

PLURALS = {"number": "numbers", "time": "dates or times", "label": "text"}


class Field(NamedTuple):
    """A column, and what to read it as. Any column can be read as labels."""

    name: str
    kind: Kind


class Labels(NamedTuple):
    """A column of categories: row i is `levels[codes[i]]`, or missing where its code is -1.

    Levels are distinct, and some may go unused. Their order means something only if `declared`.
    """

    codes: NDArray[np.int32]
    levels: tuple[Level, ...]
    declared: bool = False


# Numbers are a 1-D array of any real dtype and stride, with NaN where missing.
# Times are a 1-D datetime64 (UTC) or timedelta64 array, with NaT where missing.
Column: TypeAlias = NDArray[Any] | Labels


class Chunk(NamedTuple):
    """Consecutive rows of a source."""

    columns: Mapping[Field, Column]
    rows: int
    start: int  # how many of the source's rows come before these
    locate: Callable[[int], str]  # a row of this chunk, as users know it: "line 7 of sales.csv"


class Source(ABC):
    """A table that can be read any number of times, in the same chunks each time."""

    bare = False  # whether it is a matrix, whose columns have only the names that we gave them

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The names of the columns, in order."""

    @abstractmethod
    def kind(self, name: str) -> Kind:
        """What a column holds."""

    @abstractmethod
    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        """Yield the rows in order, with just these columns. There is at least one chunk."""

    def fold(
        self,
        fields: tuple[Field, ...],
        function: Callable[[Chunk], T],
        merge: Callable[[T, T], T],
        placed: bool = True,
    ) -> T:
        """Apply `function` to each chunk, and merge the answers of neighbours, earlier first.

        Unless `placed`, `function` ignores `chunk.start`, which may spare Dask a pass to count.
        """
        return reduce(merge, map(function, self.chunks(fields)))

    def apply(self, fields: tuple[Field, ...], function: Callable[["Source"], NDArray[Any]]) -> Any:
        """A value for each row, from a function of a source. Dask's is lazy, and by partition."""
        return function(self)

    def beside(self, loose: Mapping[Field, Any]) -> "Source":
        """With more columns, which have a value for each row."""
        from squarely.sources.arrays import Beside

        return Beside(self, loose)

    def expect_one_pass(self) -> None:  # noqa: B027
        """Promise to read the rows only once, which spares a stream from keeping a copy."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or assumed in the rows read so far, in a short phrase each."""
        return ()

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        """The name and fingerprint of each file that has been read to its end, and had rows."""
        return ()

    @property
    def holds(self) -> tuple[str, ...]:
        """Just the fingerprints, as a model keeps them."""
        return tuple(sorted({fingerprint for _, fingerprint in self.files}))


class Wrapper(Source):
    """Another source's table, with chunks of its own making."""

    _source: Source

    @property
    def names(self) -> tuple[str, ...]:
        return self._source.names

    def kind(self, name: str) -> Kind:
        return self._source.kind(name)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._source.notes

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        return self._source.files


def copied(column: Column) -> Column:
    """To keep beyond its chunk, since a stream may fill the same buffers again."""
    if isinstance(column, Labels):
        return column._replace(codes=column.codes.copy())
    return column.copy()
