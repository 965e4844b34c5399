"""Values that have no column names, as arrays: lists, series, objects and masked arrays."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError, DataTypeError
from squarely.sources.base import Labels
from squarely.sources.columns import SHORT, with_gaps
from squarely.sources.libraries import is_dask, origin, refuse_dask
from squarely.sources.opening import series_column

_UNREAL = (str, bytes, complex, np.complexfloating)


def as_numbers(values: object, name: str) -> NDArray[Any]:
    """An array of real numbers or times, with NaN for a gap. It is a view where that can be."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    refuse_dask(values, name)
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fiub" and values.mask.any():
        return with_gaps(values.data, np.ma.getmaskarray(values))
    try:
        array = np.asarray(list(values) if isinstance(values, Iterator) else values)
    except ValueError:
        raise DataError(
            f"The rows of {name} differ in length. Give each the same number."
        ) from None
    if array.dtype.kind in "fiubMm":
        return array
    if array.dtype.kind in "US":  # NumPy has made text of the numbers beside it
        array = np.asarray(values, object)
    types = set(map(type, array.ravel("K")))
    if any(issubclass(each, _UNREAL) for each in types):
        raise _unreal(array, name)
    if array.ndim and types <= {float, int, bool, type(None)}:
        with suppress(OverflowError):
            floats = array.astype(float)
            if int not in types or not (abs(floats) > SHORT).any():
                return floats
    if array.ndim not in (1, 2) or not array.size:
        if array.ndim == 0 and not hasattr(values, "__float__"):
            raise DataTypeError(
                f"{name} is of type {type(values).__name__}. Give a list or an array."
            )
        return array.real.astype(float)
    columns = [series_column(column, None, name) for column in np.atleast_2d(array.T)]
    numbers = [
        series_column(column, "number", name) if isinstance(read, Labels) else read
        for column, read in zip(np.atleast_2d(array.T), columns, strict=True)
    ]
    return np.asarray(numbers[0]) if array.ndim == 1 else np.array(numbers).T


def _unreal(array: NDArray[Any], name: str) -> DataTypeError:
    at, cell = next((at, cell) for at, cell in enumerate(array.flat) if isinstance(cell, _UNREAL))
    what = "text" if isinstance(cell, str | bytes) else "a complex number"
    row = np.unravel_index(at, array.shape or (1,))[0]
    return DataTypeError(
        f"{name} holds {what} ({cell!s:.40} at row {row}), but must be real numbers. "
        "Convert it, or for categories use a formula and a table."
    )


def as_matrix(values: object, name: str) -> NDArray[Any]:
    """`as_numbers`, except that a mask stays on, for a `Matrix` to apply a slice at a time."""
    masked = isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fiub"
    return values if masked and np.ma.is_masked(values) else as_numbers(values, name)  # type: ignore[return-value]


def loose_column(values: Any, name: str, labels: bool = False) -> Any:
    """One value for each row, to go beside a source. A Dask collection stays where it is."""
    if not is_dask(values):
        return series_column(values, "label", name) if labels else as_vector(values, name)
    if origin(values)[1] == "DataFrame":
        _check_vector(("n", len(values.columns)), name)
        return values[values.columns[0]]
    if origin(values)[1] == "Array":
        _check_vector(values.shape, name)
        return values if values.ndim == 1 else values[:, 0]
    if origin(values)[1] not in ("Series", "Index"):
        refuse_dask(values, name)
    return values


def as_vector(values: object, name: str) -> NDArray[Any]:
    """`as_numbers`, for one value in each row."""
    array = as_numbers(values, name)
    if array.ndim == 1:
        return array
    _check_vector(array.shape, name)
    return array[:, 0]


def _check_vector(shape: tuple[Any, ...], name: str) -> None:
    if len(shape) != 1 and shape[1:] != (1,):
        raise DataError(
            f"{name} has the shape {shape}, but must have one value for each row. "
            "Give a list or a single column."
        )
