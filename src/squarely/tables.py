"""Results that are tables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from squarely.atomic import replacing
from squarely.language import sentences
from squarely.showing import Summarised, view

if TYPE_CHECKING:
    import polars as pl


class Table(Summarised):
    """Named columns that never change. The first names the rows; NaN is an undefined number.

    `table["p"]` and `table.p` are a column. Any other index, and `np.asarray(table)`, take the
    columns after the first as a matrix. Iterating gives each row as a dict.

    >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
    >>> table["coef"].tolist(), table.row("b")
    ([1.5, -2.0], {'term': 'b', 'coef': -2.0})
    """

    __slots__ = ("_columns", "_notes")

    def __init__(
        self, columns: Mapping[str, Sequence[Any] | NDArray[Any]], note: str | Sequence[str] = ""
    ) -> None:
        self._columns = {name: _frozen(values) for name, values in columns.items()}
        self._notes = (note,) if isinstance(note, str) else tuple(note)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(self._columns)

    @property
    def note(self) -> str:
        """What a reader should know of the figures."""
        return sentences(*self._notes)

    def row(self, name: object) -> dict[str, Any]:
        """The row with this name in the first column.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> table.row("a")
        {'term': 'a', 'coef': 1.5}
        """
        if name not in (names := self._columns[self.columns[0]].tolist()):
            raise KeyError(name)
        at = names.index(name)
        return {str(key): values[at : at + 1].tolist()[0] for key, values in self._columns.items()}

    def to_dict(self) -> dict[str, list[Any]]:
        """As a list of plain values for each column.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> table.to_dict()
        {'term': ['a', 'b'], 'coef': [1.5, -2.0]}
        """
        return {str(name): values.tolist() for name, values in self._columns.items()}

    def to_frame(self) -> "pl.DataFrame":
        """As a Polars frame.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> table.to_frame()["coef"].sum()
        -0.5
        """
        import polars as pl

        return pl.DataFrame({k: _alike(v) for k, v in self.to_dict().items()}, strict=False)

    def to_pandas(self) -> Any:
        """As a pandas frame, if pandas is installed.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> table.to_pandas().shape
        (2, 2)
        """
        import pandas as pd

        return pd.DataFrame(self.to_dict())

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """As CSV at full precision, where no cell is a formula. With `path`, also saved there.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> table.to_csv("table.csv").splitlines()
        ['term,coef', 'a,1.5', 'b,-2.0']
        """
        from squarely.sources.files.output import csv_text

        text = csv_text(self.to_frame().fill_nan(None))
        if path is not None:
            with replacing(path) as stream:
                stream.write(text.encode("utf-8-sig"))  # the mark tells Excel that it is UTF-8
        return text

    def to_markdown(self, lang: str = "en") -> str:
        """As a Markdown table, with its note.

        >>> table = Table({"term": ["a", "b"], "coef": [1.5, -2.0]})
        >>> print(table.to_markdown())
        | term | coef |
        |:--|--:|
        | a | 1.5 |
        | b | -2 |
        """
        return str(view("tables").markdown(self, lang))

    def __getitem__(self, key: Any) -> Any:
        return self._columns[key] if isinstance(key, str) else np.asarray(self)[key]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(f"The table has no column {name!r}.")
        return self._columns[name]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.array(list(self._columns.values())[1:], dtype).T

    def __iter__(self) -> Iterator[dict[str, Any]]:
        columns = self.to_dict()
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))


def label(value: object) -> str:
    """A row's name as text. That of a group by several columns is a tuple."""
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _alike(values: list[Any]) -> list[Any]:
    """A frame's column has one type, so it is all text if any of it is."""
    if not any(isinstance(each, str | tuple) for each in values):
        return values
    return [None if each is None else label(each) for each in values]


def _frozen(values: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
    labels = not isinstance(values, np.ndarray) and any(isinstance(v, str | tuple) for v in values)
    array = np.fromiter(values, object, len(values)) if labels else np.array(values)
    array.flags.writeable = False
    return array
