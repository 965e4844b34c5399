"""Tables that arrive a frame at a time: iterables of frames, and Polars' lazy queries."""

import pickle
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count, islice
from typing import IO, Any

from squarely.errors import DataError, DataTypeError
from squarely.sources.base import Chunk, Field, Kind, Labels
from squarely.sources.frames import Frame, as_frame
from squarely.sources.joining import Piecemeal
from squarely.sources.scratch import Scratch
from squarely.sources.values import SAMPLE_ROWS, Values, mostly_numbers, refuse_typos

_BATCH_CELLS = 1 << 21


class _Frames(Piecemeal):
    """Frames one after another, which must agree with each other and from pass to pass."""

    _rows: int | None = None

    @abstractmethod
    def _frames(self, names: list[str]) -> Iterator[Frame]:
        """Yield at least one frame, with at least these columns."""

    def chunks(self, fields: tuple[Field, ...]) -> Iterator[Chunk]:
        rows, textual = 0, dict[Field, bool]()
        for frame in self._frames(list(dict.fromkeys(field.name for field in fields))):
            frame.start = rows
            rows += frame.rows
            for chunk in frame.chunks(fields) if frame.rows else ():
                _check_labels(chunk, textual)
                yield chunk
        if self._rows not in (None, rows):
            raise DataError(
                f"The data had {self._rows:,} rows when first read, and {rows:,} the next time. "
                "Keep it unchanged while it is in use, or pass iter(frames), which is read once."
            )
        self._rows = rows
        if not rows:
            empty = as_frame({field.name: [] for field in fields})
            assert empty
            yield from empty.chunks(fields)


def _check_labels(chunk: Chunk, textual: dict[Field, bool]) -> None:
    """Keep 1 in one frame and "1" in the next from passing for two levels."""
    for field, column in chunk.columns.items():
        if isinstance(column, Labels) and column.levels:
            is_text = isinstance(column.levels[0], str)
            if textual.setdefault(field, is_text) != is_text:
                raise DataTypeError(
                    f"Column {field.name!r} {'becomes' if is_text else 'stops being'} text at "
                    f"{chunk.locate(0)}. Give it the same dtype in every frame, such as str."
                )


class Stream(_Frames):
    """An iterable of frames. If it can't start `again`, the frames read are kept on disk."""

    def __init__(self, frames: Iterator[Frame], again: Callable[[], Iterator[Frame]] | None):
        first = next(frames, None)
        if first is None:
            raise DataError("There are no frames to read. A generator can be used only once.")
        self._first = self._latest = first
        self._rest, self._again = frames, again
        self._keep = again is None
        self._spool = Scratch("the frames", "pass them as a list")
        self._passed: list[int | None] = []  # each earlier frame's place in the spool
        self._ended = self._failed = False
        self._kinds: dict[str, Kind] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return self._first.names

    def expect_one_pass(self) -> None:
        self._keep = False

    def kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = self._find_kind(name)
        return self._kinds[name]

    def _find_kind(self, name: str) -> Kind:
        """The kind in the first frame that has a value in the column."""
        rows = 0
        for frame in chain([self._first], islice(self._read(keep=True), 1, None)):
            frame.start = rows
            rows += frame.rows
            if not frame.is_blank(name, kind := frame.kind(name)):
                return kind
        return self._first.kind(name)

    def _frames(self, names: list[str]) -> Iterator[Frame]:
        return self._read(self._keep)

    def _read(self, keep: bool) -> Iterator[Frame]:
        if self._again and (self._failed or None in self._passed):
            yield from self._again()
            return
        for index in count():
            if index < len(self._passed):
                if (place := self._passed[index]) is None:
                    raise DataError("These frames were read once already. Pass them as a list.")
                yield _unpacked(self._spool.at(place))
            elif self._failed:
                raise DataError("These frames stopped with an error before. Make them anew.")
            elif self._ended:
                return
            else:
                yield self._latest
            if index == len(self._passed) and not self._ended:
                self._advance(keep)

    def _advance(self, keep: bool) -> None:
        self._failed = True  # a generator that has raised would seem merely to have ended
        # Save before asking for the next, since a generator may fill the same buffer again.
        self._passed.append(self._spool.append(_packed(self._latest)) if keep else None)
        following = next(self._rest, None)
        self._latest = following or self._first
        self._ended, self._failed = following is None, False


def _packed(frame: Frame) -> bytes:
    columns = {}
    for name in frame.names:
        # A column that can't be kept matters only if it is used.
        with suppress(DataError, pickle.PickleError, TypeError, AttributeError):
            columns[name] = pickle.dumps(frame.values(name), pickle.HIGHEST_PROTOCOL)
    return pickle.dumps((frame.names, frame.rows, columns), pickle.HIGHEST_PROTOCOL)


def _unpacked(file: IO[bytes]) -> Frame:
    names, rows, columns = pickle.load(file)

    def fetch(name: str, at: int) -> Values:
        if name not in columns:
            raise DataTypeError(f"Column {name!r} can't be kept on disk. Convert it to text.")
        values: Values = pickle.loads(columns[name])
        return values

    return Frame(names, rows, fetch)


class Lazy(_Frames):
    """A Polars LazyFrame, run afresh for each pass on just the columns used."""

    def __init__(self, query: Any) -> None:
        self._query = query
        with _running():
            self._schema = query.collect_schema()
        self._empty = _frame(self._schema.to_frame())

    @property
    def names(self) -> tuple[str, ...]:
        return self._empty.names

    def kind(self, name: str) -> Kind:
        kind = self._empty.kind(name)
        if type(self._schema[name]).__name__ == "String":
            with _running():
                sample = self._select([name]).drop_nulls().head(SAMPLE_ROWS).collect()
            if mostly_numbers(sample.to_series().to_list()):
                refuse_typos(self.chunks((Field(name, "number"),)))
        return kind

    def frames(self) -> Iterator[Frame]:
        """Yield the frames, with all their columns."""
        return chain([self._empty], self._frames(list(self.names)))

    def _frames(self, names: list[str]) -> Iterator[Frame]:
        for name in names:
            self._empty.values(name)
        names = names or list(self.names[:1])
        size = max(1024, _BATCH_CELLS // max(8, len(names)))
        with _running():
            yield from map(_frame, self._select(names).collect_batches(chunk_size=size))

    def _select(self, names: list[str]) -> Any:
        import polars as pl

        # By position, since Polars takes the names * and ^...$ for patterns.
        places = {name: at for at, name in enumerate(self.names)}
        return self._query.select(pl.nth([places[name] for name in names]))


def _frame(data: object) -> Frame:
    frame = as_frame(data)
    assert frame
    return frame


@contextmanager
def _running() -> Iterator[None]:
    import polars as pl

    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise DataError(f"The LazyFrame failed to run. Polars says: {error}") from error
