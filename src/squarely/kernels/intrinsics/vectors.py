"""The compiled twins of `lanes`: a Numba type for an LLVM vector, and its operations."""

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from squarely.kernels import lanes
from squarely.kernels.lanes import WIDTH

DOUBLE, INT32, INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(DOUBLE, WIDTH)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


LANES = LanesType()


def shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(picks)), picks))


def splat(builder: Any, value: Any, width: int = WIDTH) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
    return shuffle(builder, one, one, [0] * width)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def maths(builder: Any, name: str, *args: Any) -> Any:
    """LLVM's function of this name, for doubles or vectors of them."""
    kind = args[0].type
    suffix = "f64" if kind == DOUBLE else f"v{kind.count}f64"
    return call(builder, f"llvm.{name}.{suffix}", kind, *args)


def pointer(builder: Any, array: Any, row: Any, at: Any, width: int) -> Any:
    """To `width` doubles from `array[row, at]` on, in a C-ordered matrix."""
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), at)
    address = builder.gep(array.data, [offset])
    return builder.bitcast(address, ir.VectorType(DOUBLE, width).as_pointer())


def cases(builder: Any, value: Any, numbers: Iterable[int]) -> Iterator[int]:
    """A switch: what is built in each turn of the loop runs when `value` is that number."""
    done = builder.append_basic_block()
    switch = builder.switch(value, done)
    for number in numbers:
        switch.add_case(number, block := builder.append_basic_block())
        builder.position_at_end(block)
        yield number
        builder.branch(done)
    builder.position_at_end(done)


def twin(function: Any, result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], None]:
    """Compile calls of `function` to what the decorated function builds from the arguments."""

    def register(build: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, arg)
                if isinstance(kind, types.Array)
                else arg
                for kind, arg in zip(signature.args, args, strict=True)
            ]
            value = build(builder, *values)
            return context.get_dummy_value() if value is None else value

        infer_global(function)(type("Twin", (ConcreteTemplate,), {"cases": [result(*kinds)]}))
        lower_builtin(function, *kinds)(lower)

    return register


def elementwise(
    function: Any, arity: int, build: Callable[..., Any], scalars: bool = False
) -> None:
    """Register a function of lanes, any of which may be a single number."""
    for kinds in product((LANES, types.float64), repeat=arity):
        if LANES in kinds:
            twin(function, LANES, *kinds)(
                lambda builder, *args: build(builder, *(splat(builder, arg) for arg in args))
            )
        elif scalars:
            twin(function, types.float64, *kinds)(build)


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda b, best, other: b.select(b.fcmp_ordered(comparison, other, best), other, best)


elementwise(operator.add, 2, ir.IRBuilder.fadd)
elementwise(operator.sub, 2, ir.IRBuilder.fsub)
elementwise(operator.mul, 2, ir.IRBuilder.fmul)
elementwise(operator.truediv, 2, ir.IRBuilder.fdiv)
elementwise(operator.neg, 1, ir.IRBuilder.fneg)
elementwise(abs, 1, lambda b, x: maths(b, "fabs", x))
elementwise(lanes.lesser, 2, _choose("<"))
elementwise(lanes.greater, 2, _choose(">"))
elementwise(lanes.if_nan, 3, lambda b, x, *ways: b.select(b.fcmp_unordered("uno", x, x), *ways))
elementwise(lanes.root, 1, lambda b, x: maths(b, "sqrt", x), scalars=True)
elementwise(
    lanes.product_error, 3, lambda b, x, y, xy: maths(b, "fma", x, y, b.fneg(xy)), scalars=True
)

MATRIX, INDEX = types.float64[:, ::1], types.int64

twin(lanes.spread, LANES, types.float64)(splat)
twin(lanes.first, types.float64, LANES)(lambda b, x: b.extract_element(x, INT32(0)))


@twin(lanes.load, LANES, MATRIX, INDEX, INDEX)
def _load(builder: Any, array: Any, row: Any, at: Any) -> Any:
    return builder.load(pointer(builder, array, row, at, WIDTH), align=8)


@twin(lanes.store, types.none, MATRIX, INDEX, INDEX, LANES)
def _store(builder: Any, array: Any, row: Any, at: Any, value: Any) -> None:
    builder.store(value, pointer(builder, array, row, at, WIDTH), align=8)


def fetch_early(builder: Any, address: Any) -> None:
    where = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), where, INT32(0), INT32(3), INT32(1))


twin(lanes.prefetch, types.none, INDEX)(fetch_early)


@twin(lanes.rotate, LANES, LANES, INDEX)
def _rotate(builder: Any, x: Any, by: Any) -> Any:
    # A shuffle needs a constant, which `by` becomes only once LLVM has folded these choices away.
    rotated = x
    for step in (1, 2, 4, 8, 16):
        picks = [(lane + step) % WIDTH for lane in range(WIDTH)]
        chosen = builder.icmp_signed("==", by, INT64(step))
        rotated = builder.select(chosen, shuffle(builder, x, x, picks), rotated)
    return rotated


@twin(lanes.split_exponent, types.UniTuple(LANES, 2), LANES)
def _split_exponent(builder: Any, x: Any) -> Any:
    whole = ir.VectorType(INT64, WIDTH)
    bits = builder.bitcast(x, whole)
    exponent = builder.sub(builder.lshr(bits, whole(52)), whole(1022))
    mantissa = builder.sub(bits, builder.shl(exponent, whole(52)))
    halves = [builder.bitcast(mantissa, VECTOR), builder.sitofp(exponent, VECTOR)]
    return cgutils.pack_array(builder, halves)
