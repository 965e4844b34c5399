"""A cell's shape is its text with each digit turned to 9, but for a leading 0.

A million cells have a handful of shapes. Python studies each shape once, and Polars then cuts
every cell at the places found, so that rich rules cost little.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

LONGEST = 80  # no number or time is longer, so longer cells are not worth caching

WIDE_DIGITS = {chr(0xFF10 + digit): str(digit) for digit in range(10)}
_NINES = dict.fromkeys([*"012345678", *WIDE_DIGITS], "9")
_TO_NINES = str.maketrans(_NINES)
_LAST_ZERO = re.compile(r"(?m)0(?=[^\d\n]*+$)")

# Look-alikes of ASCII, one for one so that places stay the same.
_PLAIN = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("\u00a0\u2009\u202f\u3000\t\0\u200b\u200e\u200f\ufeff", " ")
    | dict.fromkeys("−–‐‑", "-")
    | {"’": "'", "￥": "¥", "￡": "£"}
)


def plain(shape: str) -> str:
    return shape.translate(_PLAIN)


def shapes_of(cells: Sequence[str]) -> list[str]:
    """The shapes of a sample's cells."""
    text = "\n".join(cells)
    if text.count("\n") != len(cells) - 1:
        text = "\n".join(cell.replace("\n", " ") for cell in cells)
    # Backwards, since `re` can look far ahead but not far behind.
    marked = _LAST_ZERO.sub("\x01", text.replace("０", "0")[::-1])[::-1]
    return marked.translate(_TO_NINES).replace("\x01", "0").split("\n") if cells else []


class Shaped:
    """A column of text without nulls, grouped by shape."""

    def __init__(self, text: pl.Series) -> None:
        self.text = text
        cell = pl.first()
        nines = cell.str.replace_many(_NINES)
        zeroed = nines.str.replace("9", "0", literal=True)
        shape = pl.when(cell.str.contains(r"^[^0-9０-９]*0")).then(zeroed).otherwise(nines)
        names = pl.Categories.random()
        coded = text.to_frame().select(shape).to_series().cast(pl.Categorical(names))
        self.shapes: list[str] = names.to_series().to_list()
        self.codes = coded.to_physical().to_numpy().astype(np.intp)

    def counts(self) -> Counter[str]:
        counts = np.bincount(self.codes, minlength=len(self.shapes))
        return Counter(dict(zip(self.shapes, counts.tolist(), strict=True)))

    def spread(self, values: Sequence[object]) -> NDArray[np.int64]:
        """From a whole number for each shape to one for each cell."""
        return np.array(values, np.int64).take(self.codes)

    def cut(self, spans: Sequence[tuple[int, int]]) -> pl.Series:
        """From a span for each shape to that part of each cell."""
        starts = self.spread([max(start, 0) for start, _ in spans])
        lengths = self.spread([end - start for start, end in spans])
        return self.text.str.slice(pl.lit(pl.Series(starts)), pl.lit(pl.Series(lengths)))
