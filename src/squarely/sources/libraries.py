"""The columns of pandas, Polars and Arrow. None of them is imported until its data appears."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataTypeError
from squarely.sources.base import Column, Kind
from squarely.sources.columns import Locate, array_column
from squarely.sources.objects import ObjectValues
from squarely.sources.values import VIEWED_AS, ArrayValues, Values, text_labels, through


def origin(data: object) -> tuple[str, str]:
    """The library and class that data is of or derives from, such as ("pandas", "Series")."""
    of: type = type(data)
    return _origin(of)


@lru_cache
def _origin(of: type) -> tuple[str, str]:
    for base in of.__mro__:
        library = base.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow", "dask"):
            return library, base.__name__
    return "", ""


def is_dask(data: object) -> bool:
    return origin(data)[0] == "dask"


def refuse_dask(data: object, name: str) -> None:
    """Raise rather than fetch what may be far larger than memory."""
    if is_dask(data):
        raise DataTypeError(
            f"{name} is a Dask collection, which would have to be collected here. Give the data "
            "as one Dask frame or array where that is taken, or call compute() on it if it fits."
        )


def values_of(name: str, data: Any) -> Values:
    """One column's values, from a series, an array or any iterable."""
    if isinstance(data, np.ndarray):
        if data.ndim != 1:
            if data.shape[1:] != (1,):
                raise DataTypeError(
                    f"Column {name!r} has the shape {data.shape}. Give one value for each row."
                )
            data = np.asarray(data)[:, 0] if isinstance(data, np.matrix) else data[:, 0]
        return (ObjectValues if data.dtype.kind in "OUST" else ArrayValues)(name, data)
    if isinstance(data, list | tuple):
        return ObjectValues(name, data)
    refuse_dask(data, name)
    library, class_name = origin(data)
    if class_name in ("DataFrame", "Table", "RecordBatch"):
        if data.shape[1] != 1:
            raise DataTypeError(f"{name!r} has {data.shape[1]} columns. Give just one.")
        if library == "pandas":
            return values_of(name, data.iloc[:, 0])
        return values_of(name, data.to_series() if library == "polars" else data.column(0))
    if class_name == "Series" and library == "polars":
        return PolarsValues(name, data)
    if library == "pyarrow" and hasattr(data, "null_count"):
        return ArrowValues(name, data)
    if library == "pandas" and hasattr(data, "dtype") and class_name != "MultiIndex":
        return _pandas_values(name, getattr(data, "array", data))
    if hasattr(data, "__array__"):
        return values_of(name, np.asarray(data))
    if isinstance(data, Mapping | Set | str | bytes) or not isinstance(data, Iterable):
        raise DataTypeError(
            f"Column {name!r} is a {type(data).__name__}. Give a list, an array or a series."
        )
    return ObjectValues(name, list(data))


def _pandas_values(name: str, array: Any) -> Values:
    dtype, class_name = array.dtype, origin(array)[1]
    if class_name == "Categorical":
        return CategoricalValues(name, array)
    if class_name.startswith("Arrow"):
        return ArrowValues(name, array.__arrow_array__())
    if class_name == "PeriodArray":
        return _pandas_values(name, array.to_timestamp())
    if class_name == "DatetimeArray":
        return ArrayValues(name, np.asarray(array, f"M8[{array.unit}]"))  # in UTC
    if class_name in ("IntegerArray", "FloatingArray", "BooleanArray"):
        if array.isna().any():
            return NullableValues(name, array)
        return ArrayValues(name, array.to_numpy(dtype.numpy_dtype))
    return values_of(name, np.asarray(array))


class NullableValues(Values):
    """pandas' numbers or Booleans, with a mask for the gaps."""

    def kind(self, locate: Locate) -> Kind:
        return "label" if self.data.dtype.kind == "b" else "number"

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        filled = part.to_numpy(part.dtype.numpy_dtype, na_value=0)
        return array_column(filled, kind, self.name, locate, part.isna())


class CategoricalValues(Values):
    """A pandas Categorical."""

    def kind(self, locate: Locate) -> Kind:
        return "label"

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        if kind != "label":
            return values_of(self.name, np.asarray(part)).read(kind, locate)
        categories = values_of(self.name, part.categories).read("label", _a_category)
        return through(part.codes, categories, declared=True)


class PolarsValues(Values):
    """A Polars series."""

    def kind(self, locate: Locate) -> Kind:
        dtype = type(self.data.dtype).__name__
        if dtype in _POLARS_VIEWS:
            return _POLARS_VIEWS[dtype]
        if dtype == "String":
            return self.text_kind(self.data.gather_every(self.sample_step()).to_list(), locate)
        if dtype == "Object":
            return ObjectValues(self.name, self.data.to_list()).kind(locate)
        from squarely.sources.series import kind_of

        return kind_of(self.data.alias(self.name))

    def view(self, kind: Kind) -> NDArray[Any] | None:
        data = self.data
        if _POLARS_VIEWS.get(type(data.dtype).__name__) != kind:
            return None
        return None if data.n_chunks() > 1 or data.has_nulls() else data.to_numpy()

    def pieces(self) -> Sequence[int]:
        lengths: list[int] = self.data.chunk_lengths()
        return lengths

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        if (view := PolarsValues(self.name, part).view(kind)) is not None:
            return view
        if part.dtype.is_object():
            return ObjectValues(self.name, part.to_list()).read(kind, locate)
        from squarely.sources.series import to_column

        return to_column(part.alias(self.name), kind, locate)


_POLARS_VIEWS: dict[str, Kind] = {
    **{f"{sign}Int{bits}": "number" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{"Float32": "number", "Float64": "number", "Datetime": "time", "Duration": "time"},
}
_ARROW_VIEWS = {
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"float": "float32", "double": "float64"},
}
_ARROW_TEXT = ("string", "large_string", "string_view")


class ArrowValues(Values):
    """An Arrow array, chunked or not. Polars reads the rarer types."""

    def __init__(self, name: str, data: Any) -> None:
        super().__init__(name, data.chunk(0) if getattr(data, "num_chunks", 0) == 1 else data)
        self.type = str(data.type)

    def __reduce__(self) -> tuple[Any, ...]:
        import pyarrow as pa

        # Pickling a slice would write all of the buffers that it is a slice of.
        chunks = getattr(self.data, "chunks", [self.data])
        compact = pa.chunked_array([pa.concat_arrays([chunk]) for chunk in chunks], self.data.type)
        return ArrowValues, (self.name, compact)

    def kind(self, locate: Locate) -> Kind:
        if self.type in _ARROW_VIEWS:
            return "number"
        if self.type in _ARROW_TEXT:
            rows = range(0, len(self.data), self.sample_step())
            return self.text_kind((self.data[row].as_py() for row in rows), locate)
        if self.type.startswith("dictionary"):
            return "label"
        return self._in_polars(self.data[:0]).kind(locate)

    def view(self, kind: Kind) -> NDArray[Any] | None:
        data = self.data
        if data.null_count or hasattr(data, "chunks") or not len(data):
            return None
        if self.type.startswith(("timestamp", "duration")):
            dtype = np.dtype(f"{'M' if self.type[0] == 't' else 'm'}8[{data.type.unit}]")
        else:
            dtype = np.dtype(_ARROW_VIEWS.get(self.type, object))
        return _buffer(data, dtype) if VIEWED_AS.get(dtype.kind) == kind else None

    def pieces(self) -> Sequence[int]:
        return [len(chunk) for chunk in getattr(self.data, "chunks", [self.data])]

    def convert(self, part: Any, kind: Kind, locate: Locate) -> Column:
        if (view := ArrowValues(self.name, part).view(kind)) is not None:
            return view
        coded = self.type.startswith("dictionary")
        if kind == "label" and len(part) and (coded or self.type in _ARROW_TEXT):
            part = _whole(part if coded else part.dictionary_encode())
            codes = _buffer(part.indices, np.dtype(str(part.type.index_type)))
            if part.null_count:
                codes = np.where(_present(part.indices), codes.astype(np.int32), -1)
            if not coded:
                return text_labels(codes, part.dictionary.to_pylist(), declared=False)
            dictionary = ArrowValues(self.name, part.dictionary).read("label", _a_category)
            return through(codes, dictionary, part.type.ordered)
        if self.type in _ARROW_VIEWS and len(part):
            part = _whole(part)
            missing = ~_present(part) if part.null_count else None
            numbers = _buffer(part, np.dtype(_ARROW_VIEWS[self.type]))
            return array_column(numbers, kind, self.name, locate, missing)
        return self._in_polars(part.cast(part.type.value_type) if coded else part).read(
            kind, locate
        )

    def _in_polars(self, part: Any) -> Values:
        import polars as pl

        return PolarsValues(self.name, pl.Series(self.name, part))


def _whole(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _buffer(array: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    # Arrow's own to_numpy imports pandas, which takes longer than most fits.
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _present(array: Any) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    bitmap = np.frombuffer(array.buffers()[0], np.uint8, offset=first)
    bits = np.unpackbits(bitmap, count=skipped + len(array), bitorder="little")
    return bits[skipped:].view(np.bool_)


def _a_category(place: int) -> str:
    return f"category {place}"
