"""A SIMD type for numba: sixteen float32 values that behave as one number.

LLVM will not vectorise loops as short as a splat is wide, but it maps this type to any CPU's registers.
Plain numbers broadcast, and comparisons give masks for `where`, `&` and `any_of`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pointsplat.kernels.jit import FASTMATH, Codegen, inline

type Lanes = Any  # exists only in compiled code
WIDTH = 16

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)


class _VectorType(types.Type):
    def __init__(self, element: str) -> None:
        self.element = element
        super().__init__(f"lanes({element})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Codegen, kind: _VectorType) -> None:
        super().__init__(manager, kind, _FLOATS if kind.element == "float" else ir.VectorType(ir.IntType(1), WIDTH))


_LANES, _MASK = _VectorType("float"), _VectorType("bool")


def _spread(builder: Codegen, value: Codegen) -> Codegen:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lowering(build: Codegen) -> Codegen:
    """Calls `build(builder, *arguments)`, with numbers broadcast."""

    def lower(context: Codegen, builder: Codegen, signature: Codegen, args: Codegen) -> Codegen:
        def broadcast(value: Codegen, kind: Codegen) -> Codegen:
            return _spread(builder, context.cast(builder, value, kind, types.float32))

        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(v if isinstance(kind, _VectorType) else broadcast(v, kind) for v, kind in pairs))

    return lower


def _operator(function: Codegen, result: Codegen, build: Codegen) -> None:
    type_callable(function)(lambda _: lambda a, b: result if _VectorType in (type(a), type(b)) else None)
    for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(function, *kinds)(_lowering(build))


def _function(result: Codegen, build: Codegen) -> Callable[..., Lanes]:
    def function(*_: Lanes) -> Lanes:
        raise TypeError("lanes exist only in compiled code")

    # numba's typers take no *args.
    type_callable(function)(lambda _: lambda a, b=None, c=None: result)
    lower_builtin(function, types.VarArg(types.Any))(_lowering(build))
    return function


def _llvm(builder: Codegen, name: str, result: Codegen, *args: Codegen) -> Codegen:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, args, fastmath=["reassoc"])  # lets a sum over lanes be a tree


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _form in _name, f"i{_name}":
        _operator(
            getattr(operator, _form), _LANES, lambda code, a, b, i=_instruction: getattr(code, i)(a, b, flags=FASTMATH)
        )
for _name, _sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _operator(getattr(operator, _name), _MASK, lambda code, a, b, sign=_sign: code.fcmp_ordered(sign, a, b))
_operator(operator.and_, _MASK, lambda code, a, b: code.and_(a, b))
_operator(min, _LANES, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))  # b where a is NaN
_operator(max, _LANES, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
for _builtin, _name in (abs, "fabs"), (math.sqrt, "sqrt"):
    type_callable(_builtin)(lambda _: lambda x: _LANES if x == _LANES else None)
    lower_builtin(_builtin, _VectorType)(_lowering(lambda code, x, name=_name: _llvm(code, name, _FLOATS, x)))

full = _function(_LANES, lambda _, x: x)
where = _function(_LANES, lambda code, mask, a, b: code.select(mask, a, b))
floor = _function(_LANES, lambda code, x: _llvm(code, "floor", _FLOATS, x))
total = _function(
    types.float32, lambda code, x: _llvm(code, "vector.reduce.fadd", _FLOATS.element, _FLOATS.element(0), x)
)
any_of = _function(types.boolean, lambda code, mask: cgutils.is_not_null(code, code.bitcast(mask, ir.IntType(WIDTH))))
_from_bits = _function(_LANES, lambda code, x: code.bitcast(code.fptosi(x, _INTS), _FLOATS))
_to_bits = _function(_LANES, lambda code, x: code.sitofp(code.bitcast(x, _INTS), _FLOATS))


def _address(context: Codegen, builder: Codegen, signature: Codegen, args: Codegen, lane: int | None) -> Codegen:
    """For arguments (array, row, column, ...): of the vector there, or of one lane's element, `lane` rows down."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    if lane is None:
        pointer = cgutils.get_item_pointer(context, builder, kind, array, [row, column, row.type(0)])
        return builder.bitcast(pointer, _FLOATS.as_pointer())
    row, last = builder.add(row, row.type(lane)), builder.sub(builder.extract_value(array.shape, 0), row.type(1))
    row = builder.select(builder.icmp_signed("<", row, last), row, last)
    return cgutils.get_item_pointer(context, builder, kind, array, [row, column])


@intrinsic
def _load(_: Codegen, array: Codegen, row: Codegen, column: Codegen) -> Codegen:
    def build(context: Codegen, builder: Codegen, signature: Codegen, args: Codegen) -> Codegen:
        if array.ndim == 3:
            return builder.load(_address(context, builder, signature, args, None), align=4)
        value = _FLOATS(None)
        for lane in range(WIDTH):
            element = builder.load(_address(context, builder, signature, args, lane))
            value = builder.insert_element(value, element, _INT(lane))
        return value

    return _LANES(array, row, column), build


@intrinsic
def _store(_: Codegen, array: Codegen, row: Codegen, column: Codegen, value: Codegen) -> Codegen:
    def build(context: Codegen, builder: Codegen, signature: Codegen, args: Codegen) -> None:
        if array.ndim == 3:
            builder.store(args[3], _address(context, builder, signature, args, None), align=4)
            return
        for lane in reversed(range(WIDTH)):
            element = builder.extract_element(args[3], _INT(lane))
            builder.store(element, _address(context, builder, signature, args, lane))

    return types.none(array, row, column, value), build


@intrinsic
def _gather(_: Codegen, volume: Codegen, i: Codegen, j: Codegen, k: Codegen, wanted: Codegen) -> Codegen:
    def build(context: Codegen, code: Codegen, signature: Codegen, args: Codegen) -> Codegen:
        array, offsets = context.make_array(volume)(context, code, args[0]), _INTS(None)
        for side, index in zip(cgutils.unpack_tuple(code, array.shape), args[1:4], strict=True):
            offsets = code.add(code.mul(offsets, _spread(code, code.trunc(side, _INT))), code.fptosi(index, _INTS))
        wide, pointers = ir.VectorType(ir.IntType(64), WIDTH), ir.VectorType(array.data.type, WIDTH)
        start = _spread(code, code.ptrtoint(array.data, wide.element))
        addresses = code.inttoptr(code.add(start, code.mul(code.sext(offsets, wide), wide(4))), pointers)
        return _llvm(code, "masked.gather", _FLOATS, addresses, _INT(4), args[4], _FLOATS(None))

    return _LANES(volume, i, j, k, wanted), build


gather: Callable[..., Lanes] = _gather  # a contiguous volume[i, j, k] in the lanes that are wanted, and zero elsewhere

# In three dimensions, these reach the WIDTH numbers that start at array[row, column, 0]. In two, they reach
# array[row : row + WIDTH, column], and lanes past the last row repeat it, so no loop needs a tail.
load: Callable[..., Lanes] = _load
store: Callable[..., None] = _store


@inline
def exp2(x: Lanes) -> Lanes:
    """To a relative error of 2e-7, for x from -126 to 127."""
    whole = floor(x)
    f = x - whole
    fraction = 1 + f * (0.69315131 + f * (0.24016445 + f * (0.05579991 + f * (0.00901703 + f * 0.00186713))))
    return fraction * _from_bits((whole + 127) * 2.0**23)


@inline
def log2(x: Lanes) -> Lanes:
    """For positive x."""
    whole = floor(_to_bits(x) * 2.0**-23 - 126.5)
    nearest = _from_bits((whole + 127) * 2.0**23)
    t = (x - nearest) / (x + nearest)
    tt = t * t
    return whole + t * (2 / math.log(2)) * (1 + tt * (1 / 3 + tt * (1 / 5 + tt * (1 / 7))))
