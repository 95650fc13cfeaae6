"""Teaches numba the functions of `lanes`, as portable LLVM vector instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from beopt._solvers import lanes
from beopt._solvers.references_llvm import Reference, address

_VECTOR = ir.VectorType(ir.FloatType(), lanes.LANES)
_FLAGS = ir.VectorType(ir.IntType(1), lanes.LANES)
_MASK, _WORD = ir.IntType(lanes.LANES), ir.IntType(64)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="beopt.Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = LanesType()
_MATRIX = Reference(types.Array(types.float32, 2, "C"))


def _define(function: Any, signature: Any, typer: Callable[..., Any], emit: Any) -> None:
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *signature)(emit)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix, indices = signature.args[0].target, zip(args[1:3], signature.args[1:3])
    pointer = address(context, builder, matrix, args[0], indices)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


def _shuffle(builder: Any, vector: Any, positions: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), list(positions))
    return builder.shuffle_vector(vector, vector, mask)


def _splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[0], signature.args[0], types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * lanes.LANES)


def _double(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], types.float64)


def _less(builder: Any, left: Any, right: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", left, right), _MASK), _WORD)


def _select(builder: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.bitcast(builder.trunc(mask, _MASK), _FLAGS), then, otherwise)


def _where_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return _where_less(builder, left, right, right, left)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return _where_less(builder, left, right, left, right)


def _lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, half = args[0], lanes.LANES // 2
        while half:
            halves = (_shuffle(builder, vector, range(i, i + half)) for i in (0, half))
            vector, half = combine(builder, *halves), half // 2
        return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())

    return emit


def _plain(build: Callable[..., Any]) -> Any:
    """An emitter for instructions that need neither the types nor numba's context."""
    return lambda context, builder, signature, args: build(builder, *args)


_PLACE, _PAIR, _INTEGER = (_MATRIX, types.Integer, types.Integer), (_LANES, _LANES), types.int64
_define(lanes.load, _PLACE, lambda array, row, start: _LANES, _load)
_define(lanes.store, (*_PLACE, _LANES), lambda array, row, start, value: types.none, _store)
_define(lanes.splat, (types.Number,), lambda value: _LANES, _splat)
_define(lanes.double, (types.Number,), lambda value: types.float64, _double)
_define(lanes.less, _PAIR, lambda left, right: _INTEGER, _plain(_less))
_define(lanes.select, (_INTEGER, *_PAIR), lambda mask, then, otherwise: _LANES, _plain(_select))
_define(lanes.where_less, 2 * _PAIR, lambda a, b, then, otherwise: _LANES, _plain(_where_less))
_define(lanes.larger, _PAIR, lambda left, right: _LANES, _plain(_larger))
_define(lanes.smaller, _PAIR, lambda left, right: _LANES, _plain(_smaller))
_define(lanes.total, (_LANES,), lambda a: types.float64, _reduction(ir.IRBuilder.fadd))
_define(lanes.greatest, (_LANES,), lambda a: types.float64, _reduction(_larger))
_define(lanes.bit_count, (_INTEGER,), lambda bits: _INTEGER, _plain(ir.IRBuilder.ctpop))
_define(lanes.lowest_bit, (_INTEGER,), lambda bits: _INTEGER, _plain(_lowest_bit))
for _operation, _instruction in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _define(
        _operation, _PAIR, lambda a, b: _LANES if a == b == _LANES else None, _plain(_instruction)
    )
