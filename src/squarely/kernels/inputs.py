"""Users' arrays as kernels see them: any real dtype and layout, read a few rows at a time.

Compiled kernels take a table of addresses and strides, so that one compile serves every dtype,
every layout and any number of separate columns, and nothing is copied whole.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from squarely.kernels import jit
from squarely.kernels.across import Halves
from squarely.kernels.double import divide, tidy

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Any  # the arrays themselves, or for a compiled kernel their table

# A row of the table. From FIRST_LONG on, a value needs both halves of a double-double.
ADDRESS, ROW_STRIDE, COLUMN_STRIDE, COLUMNS, TYPE, SIZE, PER_DAY = range(7)
TYPES = ("f8", "f4", "i1", "i2", "i4", "u1", "u2", "u4", "i8", "u8", "M8")
FIRST_LONG, TIME = TYPES.index("i8"), TYPES.index("M8")

_TICKS = {"D": 1, "s": 86_400} | {
    unit: 86_400 * 1000**power for power, unit in enumerate(("ms", "us", "ns", "ps"), 1)
}
_READABLE = (
    {np.dtype(name): (code, 0) for code, name in enumerate(TYPES[:TIME])}
    | {np.dtype(bool): (TYPES.index("u1"), 0)}
    | {np.dtype(f"{kind}8[{unit}]"): (TIME, n) for kind in "Mm" for unit, n in _TICKS.items()}
)


def is_readable(array: Array) -> bool:
    return array.dtype in _READABLE


def readable(array: Array) -> Array:
    """The array, or a copy of it in a dtype that kernels read."""
    if array.dtype in _READABLE:
        return array
    kind = array.dtype.kind
    if kind in "Mm":
        unit = np.datetime_data(array.dtype)[0]
        nearest = unit if unit in _TICKS else "ps" if unit in ("fs", "as") else "s"
        return array.astype(f"{kind}8[{nearest}]")
    if kind == "f" and array.itemsize > 8:
        # Long integers with gaps come so. As days, which are read as they are, they keep both.
        with np.errstate(invalid="ignore"):
            gaps, whole = np.isnan(array), array.astype(np.int64)
        if (gaps | (whole == array)).all() and not (whole[~gaps] == -(2**63)).any():
            return np.where(gaps, np.timedelta64("NaT", "D"), whole.view("m8[D]"))
    return array.astype(f"{kind}{min(max(array.itemsize, 4), 8)}")


def inputs_for(arrays: Sequence[Array], seconds: float) -> Inputs:
    """Readable 1-D and 2-D arrays of equal length, for kernels with `seconds` of work to do.

    The caller must keep the arrays alive, and call the kernels through `run`.
    """
    return _table(arrays) if jit.compiles(seconds) else arrays


def run(kernel: "jit.Kernel[..., jit.R]", inputs: Inputs, *args: Any) -> "jit.R":
    """Call a kernel in the form that its inputs were made for."""
    if isinstance(inputs, np.ndarray):
        return kernel(np.inf, inputs, *args)
    return kernel.interpret(inputs, *args)


def _table(arrays: Sequence[Array]) -> Inputs:
    table: list[list[int]] = []
    for array in arrays:
        address, strides, size = array.ctypes.data, array.strides, array.itemsize
        code, per_day = _READABLE[array.dtype]
        if array.ndim == 2:
            table.append([address, *strides, array.shape[1], code, size, per_day])
            continue
        entry = [address, strides[0], size, 1, code, size, per_day]
        if table and strides[0] != size:  # perhaps the next column of a row-major matrix
            last = table[-1]
            if last == [address - size * last[COLUMNS], *entry[1:3], last[COLUMNS], *entry[4:]]:
                last[COLUMNS] += 1
                continue
        table.append(entry)
    return np.array(table, np.int64).reshape(-1, 7)


def read_early(inputs: Inputs, row: int) -> None:
    """Ask for the lanes from `row` on, of inputs that are single columns, if compiled."""


def read(inputs: Inputs, start: int, step: int, count: int, tile: Halves, row: int) -> None:
    """Copy `count` rows, `step` apart, so that each column is a row of `tile`, from `row` on.

    Times become days. Only 64-bit integers and times write their low half. The last lanes of each
    row are filled with zeros.
    """
    for array in inputs:
        values = np.atleast_2d(array[start : start + count * step : step].T)
        rows = slice(row, row := row + len(values))
        code, per_day = _READABLE[array.dtype]
        tile[0][rows, count:] = 0.0
        if code < FIRST_LONG:
            tile[0][rows, :count] = values
            continue
        whole = values.view(np.int64) if code == TIME else values
        low = whole & 2047
        pair = tidy((whole - low).astype(float), low.astype(float))
        if code == TIME:
            pair = divide(pair, (float(per_day), 0.0))
            pair[0][np.isnat(values)] = np.nan
        tile[0][rows, :count], tile[1][rows, :count] = pair
