"""The compiled twin of `inputs.read`: masked vector loads from raw addresses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from squarely.kernels import inputs
from squarely.kernels.across import load_pair, padded, store_pair
from squarely.kernels.double import divide, tidy
from squarely.kernels.inputs import (
    ADDRESS,
    COLUMN_STRIDE,
    COLUMNS,
    FIRST_LONG,
    PER_DAY,
    ROW_STRIDE,
    SIZE,
    TYPE,
    TYPES,
)
from squarely.kernels.intrinsics.vectors import (
    DOUBLE,
    INT32,
    INT64,
    call,
    cases,
    pointer,
    shuffle,
    splat,
)
from squarely.kernels.lanes import WIDTH, prefetch

_EIGHT = ir.VectorType(DOUBLE, 8)
_COUNTING = ir.VectorType(INT64, 8)(list(range(8)))


def _element(dtype: np.dtype[Any]) -> tuple[Any, str]:
    if dtype.kind == "f":
        return DOUBLE if dtype.itemsize == 8 else ir.FloatType(), f"f{8 * dtype.itemsize}"
    return ir.IntType(8 * dtype.itemsize), f"i{8 * dtype.itemsize}"


def _fetch(builder: Any, dtype: np.dtype[Any], address: Any, stride: Any, count: Any) -> Any:
    """Eight values, `stride` bytes apart (adjacent if None); zeros after the first `count`."""
    element, name = _element(dtype)
    vector = ir.VectorType(element, 8)
    if count is None:
        return builder.load(builder.inttoptr(address, vector.as_pointer()), align=1)
    mask = builder.icmp_signed("<", _COUNTING, splat(builder, count, 8))
    if stride is None:
        name, where = f"load.v8{name}.p0", builder.inttoptr(address, vector.as_pointer())
    else:
        each = builder.add(
            splat(builder, address, 8), builder.mul(_COUNTING, splat(builder, stride, 8))
        )
        name = f"gather.v8{name}.v8p0"
        where = builder.inttoptr(each, ir.VectorType(element.as_pointer(), 8))
    return call(builder, f"llvm.masked.{name}", vector, where, INT32(1), mask, vector(None))


def _halves(builder: Any, dtype: np.dtype[Any], values: Any) -> list[Any]:
    """As doubles: one vector, or for 64-bit integers their upper 53 bits and their lower 11."""
    if dtype.kind == "f":
        return [values if dtype.itemsize == 8 else builder.fpext(values, _EIGHT)]
    convert = builder.uitofp if dtype.kind == "u" else builder.sitofp
    if dtype.itemsize < 8:
        return [convert(values, _EIGHT)]
    low = builder.and_(values, values.type(2047))
    high = convert(builder.sub(values, low), _EIGHT)
    if dtype.kind == "M":
        missing = builder.icmp_signed("==", values, values.type(-(2**63)))
        high = builder.select(missing, _EIGHT(float("nan")), high)
    return [high, convert(low, _EIGHT)]


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    for bit in (1, 2, 4):
        lower = [lane if not lane & bit else 8 + lane - bit for lane in range(8)]
        upper = [pick + bit for pick in lower]
        rows = [
            shuffle(builder, rows[i & ~bit], rows[i | bit], upper if i & bit else lower)
            for i in range(8)
        ]
    return rows


def _copier(emit: Callable[..., None]) -> Any:
    """An intrinsic `(code, tile, row, *integers)` that runs `emit`'s code for the dtype `code`."""

    @intrinsic  # type: ignore[untyped-decorator]
    def copy(_: Any, code: Any, tile: Any, row: Any, numbers: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            halves = [
                context.make_array(tile.dtype)(context, builder, half)
                for half in cgutils.unpack_tuple(builder, args[1])
            ]
            rest = cgutils.unpack_tuple(builder, args[3])
            for number in cases(builder, args[0], range(len(TYPES))):
                emit(builder, np.dtype(TYPES[number]), halves, args[2], *rest)

        return types.none(types.int64, tile, types.int64, numbers), build

    return copy


@_copier
def _copy_column(
    b: Any,
    dtype: np.dtype[Any],
    tile: Any,
    row: Any,
    address: Any,
    stride: Any,
    count: Any,
    stop: Any,
) -> None:
    """One column of `count` values, and zeros up to `stop`."""
    adjacent = b.icmp_signed("==", stride, INT64(dtype.itemsize))
    whole = b.select(adjacent, b.and_(count, INT64(-8)), INT64(0))
    for begin, end, masked in ((INT64(0), whole, False), (whole, stop, True)):
        with cgutils.for_range_slice(b, begin, end, INT64(8)) as (at, _):
            where = b.add(address, b.mul(at, stride))
            values = _fetch(b, dtype, where, stride, b.sub(count, at) if masked else None)
            for half, value in zip(tile, _halves(b, dtype, values), strict=False):
                b.store(value, pointer(b, half, row, at, 8), align=8)


@_copier
def _copy_rows(
    b: Any,
    dtype: np.dtype[Any],
    tile: Any,
    row: Any,
    address: Any,
    stride: Any,
    count: Any,
    width: Any,
) -> None:
    """Up to eight adjacent columns of a row-major matrix, for a multiple of eight rows."""
    with cgutils.for_range_slice(b, INT64(0), count, INT64(8)) as (at, _):
        rows = [
            _halves(b, dtype, _fetch(b, dtype, where, None, width))
            for where in (b.add(address, b.mul(b.add(at, INT64(i)), stride)) for i in range(8))
        ]
        for half, block in zip(tile, zip(*rows, strict=True), strict=False):
            # Last first: a column past `width` lands on the last real one, and is overwritten.
            for i, column in reversed(list(enumerate(_transpose(b, list(block))))):
                offset = b.select(
                    b.icmp_signed("<", INT64(i), width), INT64(i), b.sub(width, INT64(1))
                )
                b.store(column, pointer(b, half, b.add(row, offset), at, 8), align=8)


@overload(inputs.read, jit_options={"error_model": "numpy", "fastmath": False, "_nrt": False})
def _read(inputs, start, step, count, tile, row):  # type: ignore[no-untyped-def]
    def read(inputs, start, step, count, tile, row):  # type: ignore[no-untyped-def]
        halves = tile[0], tile[1]
        for entry in range(len(inputs)):
            code, columns = inputs[entry, TYPE], inputs[entry, COLUMNS]
            down, across = inputs[entry, ROW_STRIDE] * step, inputs[entry, COLUMN_STRIDE]
            address = inputs[entry, ADDRESS] + start * inputs[entry, ROW_STRIDE]
            if columns > 1 and across == inputs[entry, SIZE] and count % WIDTH == 0:
                for j in range(0, columns, 8):
                    width = min(8, columns - j)
                    _copy_rows(code, halves, row + j, (address + j * across, down, count, width))
            else:
                for j in range(columns):
                    _copy_column(
                        code, halves, row + j, (address + j * across, down, count, padded(count))
                    )
            if code >= FIRST_LONG:
                per_day = float(inputs[entry, PER_DAY])
                for j in range(row, row + columns):
                    for at in range(0, count, WIDTH):
                        pair = tidy(*load_pair(tile, j, at))
                        store_pair(tile, j, at, divide(pair, (per_day, 0.0)) if per_day else pair)
            row += columns

    return read


@overload(inputs.read_early, jit_options={"_nrt": False, "forceinline": True})
def _read_early(inputs, row):  # type: ignore[no-untyped-def]
    def read_early(inputs, row):  # type: ignore[no-untyped-def]
        for entry in range(len(inputs)):
            stride = inputs[entry, ROW_STRIDE]
            for ahead in range(0, WIDTH, 8):
                prefetch(inputs[entry, ADDRESS] + (row + ahead) * stride)

    return read_early
