"""Teaches numba the functions of `lanes`, as portable LLVM vector instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from beopt._solvers import lanes

_VECTOR = ir.VectorType(ir.FloatType(), lanes.LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="beopt.Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = LanesType()
_MATRIX = types.Array(types.float32, 2, "C")


def _define(function: Any, signature: Any, typer: Callable[..., Any], emit: Any) -> None:
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *signature)(emit)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    position = [context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, position)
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


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, half = args[0], lanes.LANES // 2
        while half:
            halves = (_shuffle(builder, vector, range(i, i + half)) for i in (0, half))
            vector, half = combine(builder, *halves), half // 2
        return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())

    return emit


def _instruction(name: str) -> Any:
    return lambda context, builder, signature, args: getattr(builder, name)(*args)


_PLACE = (_MATRIX, types.Integer, types.Integer)
_define(lanes.load, _PLACE, lambda array, row, start: _LANES, _load)
_define(lanes.store, (*_PLACE, _LANES), lambda array, row, start, value: types.none, _store)
_define(lanes.splat, (types.Number,), lambda value: _LANES, _splat)
_define(
    lanes.where_less,
    (_LANES,) * 4,
    lambda left, right, then, otherwise: _LANES,
    lambda context, builder, signature, args: _select(builder, *args),
)
_define(lanes.total, (_LANES,), lambda a: types.float64, _reduction(lambda b, x, y: b.fadd(x, y)))
_define(
    lanes.greatest,
    (_LANES,),
    lambda a: types.float64,
    _reduction(lambda builder, x, y: _select(builder, x, y, y, x)),
)
for _operation, _name in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(
        _operation,
        (_LANES, _LANES),
        lambda a, b: _LANES if a == b == _LANES else None,
        _instruction(_name),
    )
register_jitable(lanes.padded)
