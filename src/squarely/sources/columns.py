"""NumPy values as the columns that a chunk holds."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError, DataTypeError
from squarely.sources.base import Column, Kind, Labels, Level

Locate: TypeAlias = Callable[[int], str]

SHORT = 2**40  # longer whole numbers, as floats, would be judged to differ only by rounding

_TABLE_BITS = 20
_DIRECT_SPAN = 1 << _TABLE_BITS  # integers this close together index a table, and need no sort


def array_kind(values: NDArray[Any], name: str) -> Kind:
    """What an array of numbers, Booleans or times holds."""
    if values.dtype.kind in "fiu":
        return "number"
    # Months and years are spans of no fixed length.
    if values.dtype.kind in "Mm" and values.dtype not in ("m8[M]", "m8[Y]"):
        return "time"
    if values.dtype.kind == "b":
        return "label"
    raise unusable(name, values.dtype)


def array_column(
    values: NDArray[Any],
    kind: Kind,
    name: str,
    locate: Locate,
    missing: NDArray[np.bool_] | None = None,
) -> Column:
    """Read an array of numbers, Booleans or times as `kind`, with no copy if it is that already.

    `missing` marks the gaps of a dtype that has no NaN.
    """
    held = array_kind(values, name)
    if missing is not None and not missing.any():
        missing = None
    if kind == "label":
        return _labels(values, missing, name, locate)
    if (kind == "time") == (held == "time"):
        values = values.view(np.uint8) if held == "label" else values
        if missing is None:
            return values
        return with_gaps(values, missing)
    present = _present(values, missing)
    if not present.any():
        return np.full(len(values), np.nan if kind == "number" else np.datetime64("NaT", "us"))
    row = int(present.argmax())
    raise wrong_value(name, str(values[row]), kind, locate(row))


def with_gaps(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy with NaN or NaT where missing, in a dtype that keeps every digit if there is one."""
    if values.dtype.kind in "Mm":
        return np.where(missing, values.dtype.type("NaT"), values)
    long = values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > SHORT
    return np.where(missing, np.longdouble("nan") if long else np.nan, values)


def tidy_labels(codes: NDArray[Any], levels: Iterable[Level | None], declared: bool) -> Labels:
    """Merge the levels that differ only in outer spaces or Unicode form, and drop empty ones."""
    distinct: dict[Level, int] = {}
    moves = [
        -1 if level is None else distinct.setdefault(level, len(distinct))
        for level in map(tidy_level, levels)
    ]
    if len(distinct) < len(moves):
        codes = np.array([*moves, -1], np.int32).take(codes)
    return Labels(codes.astype(np.int32, copy=False), tuple(distinct), declared)


def tidy_level(level: Level | None) -> Level | None:
    """The one spelling of a level, or None for an empty one."""
    if isinstance(level, str):
        return unicodedata.normalize("NFC", str(level.strip())) or None
    if isinstance(level, float) and level.is_integer():
        return int(level)
    return level


def wrong_value(name: str, value: object, kind: Kind, where: str) -> DataTypeError:
    """The error for a cell that cannot be read as its column's kind."""
    wanted = "a number" if kind == "number" else "a date or time such as 2024-03-31"
    return DataTypeError(
        f"Column {name!r} has {value!r:.80} at {where}, where {wanted} belongs. "
        "Correct the value, or leave it empty."
    )


def infinite(name: str, where: str) -> DataError:
    """The error for a number past the range of float64."""
    return DataError(f"Column {name!r} is infinite at {where}. Correct or remove the value.")


def unusable(name: str, dtype: object) -> DataTypeError:
    """The error for a column of something that no model can use."""
    return DataTypeError(
        f"Column {name!r} holds {dtype} values. Convert it to real numbers, times or text."
    )


def _present(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    present: NDArray[np.bool_] = values == values
    return present if missing is None else present & ~missing


def _labels(
    values: NDArray[Any], missing: NDArray[np.bool_] | None, name: str, locate: Locate
) -> Labels:
    present = _present(values, missing)
    if values.dtype.kind == "f" and (endless := np.isinf(values) & present).any():
        raise infinite(name, locate(int(endless.argmax())))
    if present.all():
        distinct, codes = _factorize(values)
    else:
        codes = np.full(len(values), -1, np.int32)
        distinct, codes[present] = _factorize(values[present])
    return tidy_labels(codes, _levels(distinct), declared=False)


def _factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct values in order, and each value's place among them."""
    if len(values) > 1000 and values.dtype.kind in "biuf":
        low, high = int(values.min()), int(values.max())
        if high - low < _DIRECT_SPAN and max(-low, high) < 2**53:
            offsets = values.astype(np.intp)
            if values.dtype.kind != "f" or (offsets == values).all():
                offsets -= low
                seen = np.zeros(high - low + 1, np.bool_)
                seen[offsets] = True
                places = seen.cumsum(dtype=np.int32) - 1
                return (np.flatnonzero(seen) + low).astype(values.dtype), places.take(offsets)
    distinct = np.unique(values)
    if len(values) <= 1000 or values.itemsize > 8:
        return distinct, distinct.searchsorted(values)
    # Guess each place from a hash table, and search only where two values shared a slot.
    table = np.zeros(_DIRECT_SPAN, np.int32)
    table[_slots(distinct)] = np.arange(len(distinct))
    places = table.take(_slots(values))
    wrong = np.flatnonzero(distinct.take(places) != values)
    places[wrong] = distinct.searchsorted(values[wrong])
    return distinct, places


def _slots(values: NDArray[Any]) -> NDArray[np.int64]:
    """Fibonacci hashing: the top bits of the product with 2^64 over the golden ratio."""
    mixed: NDArray[np.uint64] = values.view(f"u{values.itemsize}") * np.uint64(0x9E3779B97F4A7C15)
    mixed >>= np.uint64(64 - _TABLE_BITS)
    return mixed.view(np.int64)


def _levels(distinct: NDArray[Any]) -> Iterable[Level]:
    """Spell each value so that its dtype, or its unit of time, makes no difference."""
    if distinct.dtype.kind == "M":
        return [str(text) for text in np.datetime_as_string(distinct, unit="auto")]
    if distinct.dtype.kind == "m":
        seconds = map(tidy_level, (distinct / np.timedelta64(1, "s")).tolist())
        return [f"PT{count}S" for count in seconds]
    if distinct.dtype.kind == "f" and distinct.itemsize != 8:
        return [float(str(value)) for value in distinct]  # 0.1, not 0.10000000149
    levels: list[Level] = distinct.tolist()
    return levels
