"""Teaches numba `compiler.by_reference`: a pointer to a named tuple, with the tuple's fields.

The tuple's arrays are reached by pointer too. They have `len`, `shape`, and one index for each
axis, which must not be negative. That takes a tenth of the instructions of numba's own arrays.
With fewer indices they give a row, which lasts until the same expression is evaluated again.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from beopt._solvers.references import by_reference


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(name=f"beopt.Reference({target})")


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@type_callable(by_reference)
def _type_of_reference(context: Any) -> Any:
    return lambda arrays: Reference(arrays)


@lower_builtin(by_reference, types.BaseNamedTuple)
def _reference(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The tuple lives in the caller's frame. LLVM removes the detour once it has inlined all."""
    return cgutils.alloca_once_value(builder, args[0])


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        target = reference.target
        if isinstance(target, types.Array):
            return types.UniTuple(types.intp, target.ndim) if name == "shape" else None
        field = dict(zip(target.fields, target)).get(name)
        return Reference(field) if isinstance(field, types.Array) and field.is_c_contig else field


@lower_getattr_generic(Reference)
def _attribute(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    target = reference.target
    if isinstance(target, types.Array):
        return builder.load(_part(context, builder, target, pointer, "shape"))
    position = target.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, position)
    by_pointer = isinstance(target[position], types.Array) and target[position].is_c_contig
    return field if by_pointer else builder.load(field)


def _part(context: Any, builder: Any, array: Any, pointer: Any, name: str, *inner: int) -> Any:
    position = context.data_model_manager[array].get_field_position(name)
    return cgutils.gep_inbounds(builder, pointer, 0, position, *inner)


def address(context: Any, builder: Any, array: Any, pointer: Any, indices: Any) -> Any:
    """Where an entry of a referenced array is. `indices` are pairs of a value and its type."""
    offset: Any = None
    for axis, (index, index_type) in enumerate(indices):
        step = context.cast(builder, index, index_type, types.intp)
        if axis:
            extent = builder.load(_part(context, builder, array, pointer, "shape", axis))
            step = builder.add(builder.mul(offset, extent), step)
        offset = step
    data = builder.load(_part(context, builder, array, pointer, "data"))
    return builder.gep(data, [offset], inbounds=True)


def _entry(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    reference, index = signature.args[:2]
    indices: Any = [(args[1], index)]
    if isinstance(index, types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, args[1]), index)
    first = [(context.get_constant(types.intp, 0), types.intp)] * reference.target.ndim
    return address(context, builder, reference.target, args[0], [*indices, *first][: len(first)])


def _entry_type(reference: Any, index: Any) -> Any:
    """An entry or a row. None unless integers index the first axes of a referenced array."""
    indices = index if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(reference, Reference) or getattr(reference.target, "ndim", 0) < len(indices):
        return None
    array, axes = reference.target, reference.target.ndim - len(indices)
    entry = Reference(array.copy(ndim=axes)) if axes else array.dtype
    return entry if all(isinstance(i, types.Integer) for i in indices) else None


@infer_global(operator.getitem)
class _Read(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        entry = _entry_type(*args)
        return None if entry is None else entry(*args)


@infer_global(operator.setitem)
class _Write(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        entry = _entry_type(*args[:2])
        return None if entry is None else types.none(*args[:2], entry)


@type_callable(len)
def _type_of_length(context: Any) -> Any:
    return lambda reference: types.intp if isinstance(reference, Reference) else None


@lower_builtin(operator.getitem, Reference, types.Any)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start = _entry(context, builder, signature, args)
    if not isinstance(signature.return_type, Reference):
        return builder.load(start)
    array, row = signature.args[0].target, signature.return_type.target
    pointer = cgutils.alloca_once(builder, context.get_value_type(row))
    builder.store(start, _part(context, builder, row, pointer, "data"))
    for axis in range(row.ndim):
        extent = _part(context, builder, array, args[0], "shape", array.ndim - row.ndim + axis)
        builder.store(builder.load(extent), _part(context, builder, row, pointer, "shape", axis))
    return pointer


@lower_builtin(operator.setitem, Reference, types.Any, types.Any)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _entry(context, builder, signature, args))
    return context.get_dummy_value()


@lower_builtin(len, Reference)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_part(context, builder, signature.args[0].target, args[0], "shape", 0))
