"""The innermost loop of the fast kernels: sixteen dot products, held in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.config import CPU_FEATURES

from squarely.kernels.blocks import add_block
from squarely.kernels.intrinsics.vectors import (
    DOUBLE,
    INDEX,
    INT64,
    MATRIX,
    cases,
    fetch_early,
    maths,
    pointer,
    shuffle,
    twin,
)

_AVX512 = "+avx512f" in (get_host_cpu_features() if CPU_FEATURES is None else CPU_FEATURES)
_LANES = 8 if _AVX512 else 4
# Without AVX-512's 32 registers, only half of the sums fit at a time.
_ROWS = 4 if _AVX512 else 2
_VECTOR = ir.VectorType(DOUBLE, _LANES)


def _pairwise(builder: Any, a: Any, b: Any) -> Any:
    """The sums of neighbouring lanes: those of `a`, then those of `b`."""
    picks = range(2 * a.type.count)
    return builder.fadd(*(shuffle(builder, a, b, list(picks[odd::2])) for odd in (0, 1)))


def _totals(builder: Any, sums: list[Any]) -> Any:
    """The totals of four vectors, as one vector of four."""
    if _LANES == 8:
        sums = [
            builder.fadd(shuffle(builder, x, x, [0, 1, 2, 3]), shuffle(builder, x, x, [4, 5, 6, 7]))
            for x in sums
        ]
    return _pairwise(builder, _pairwise(builder, *sums[:2]), _pairwise(builder, *sums[2:]))


def _sweep(
    b: Any, out: Any, a: Any, i: Any, j: Any, span: Any, ahead: Any, rows: range, diagonal: bool
) -> None:
    sums = {(r, c): cgutils.alloca_once_value(b, _VECTOR(None)) for r in rows for c in range(4)}
    with cgutils.for_range_slice(b, *span, INT64(_LANES)) as (at, _):
        for address, pace in ahead:
            fetch_early(b, b.add(address, b.mul(at, pace)))
        left, right = (
            [b.load(pointer(b, a, b.add(top, INT64(k)), at, _LANES), align=8) for k in range(4)]
            for top in (i, i if diagonal else j)
        )
        for (r, c), cell in sums.items():
            if c <= r or not diagonal:
                b.store(maths(b, "fmuladd", left[r], right[c], b.load(cell)), cell)
    for r in rows:
        target = pointer(b, out, b.add(i, INT64(r)), j, 4)
        totals = _totals(b, [b.load(sums[r, c]) for c in range(4)])
        b.store(b.fadd(b.load(target, align=8), totals), target, align=8)


@twin(add_block, types.none, MATRIX, MATRIX, *[INDEX] * 5, types.UniTuple(INDEX, 3), INDEX)
def _add_block(b: Any, out: Any, a: Any, i: Any, j: Any, height: Any, *rest: Any) -> None:
    start, stop, addresses, pace = rest
    ahead = [(address, pace) for address in cgutils.unpack_tuple(b, addresses)]
    # One unrolled loop for each height, on and off the diagonal.
    shape = b.select(b.icmp_signed("==", i, j), b.neg(height), height)
    for number in cases(b, shape, (4, 3, 2, 1, -1, -2, -3, -4)):
        for top in range(0, abs(number), _ROWS):
            rows = range(top, min(top + _ROWS, abs(number)))
            _sweep(b, out, a, i, j, (start, stop), [] if top else ahead, rows, number < 0)
