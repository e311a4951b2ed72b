"""Exports an affine view as ONNX slices, gathers, transposes and broadcasts."""

import math
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import is_same_size
from opsrt.engine.ir.indices import Index, Position, get_used_axes
from opsrt.engine.ir.node import ModelBuilder, Node, ValueName


def _flatten_position(position: Position, source_shape: Any) -> Index:
    """Return ``position`` as one index into the flattened array of ``source_shape``."""
    offset, step_by_axis = 0, dict.fromkeys(get_used_axes(position), 0)
    for source_axis, (start, terms) in enumerate(position):
        stride = math.prod(source_shape[source_axis + 1 :])
        offset += start * stride
        for axis, step in terms:
            step_by_axis[axis] += step * stride
    return Index(offset, tuple(step_by_axis.items()))


def _export_index(
    builder: ModelBuilder, array: str, axis: int, size: Any, index: Index, view_shape: Any
) -> ValueName:
    """Replace ``axis`` of ``array``, of length ``size``, by one axis for each term of ``index``."""
    start, terms = index
    if len(terms) == 1 and type(step := terms[0][1]) is int:
        count = view_shape[terms[0][0]]
        if step < 0:
            array, start, step = builder.reverse_axis(array, axis), size - 1 - start, -step
        if is_same_size(count, size) and is_same_size(start, 0):
            return array
        return builder.slice_axis(array, axis, start, start + step * count, step)
    indices = builder.add_size(start)
    for view_axis, step in terms:
        column = builder.add_node("Unsqueeze", indices, builder.add_sizes([-1]))
        indices = builder.add_node("Add", column, builder.add_range(view_shape[view_axis], 0, step))
    return builder.add_node("Gather", array, indices, axis=axis)


def export_view(node: Node, builder: ModelBuilder, array: str) -> ValueName:
    """Add the view ``node`` of the value named ``array`` to the model."""
    source_shape, shape = node.operands[0].shape, node.shape
    indices = tuple(
        Index(start, tuple(term for term in terms if not is_same_size(term[1], 0)))
        for start, terms in node.params.indices
    )
    axes = get_used_axes(indices)
    if len(set(axes)) < len(axes):  # a diagonal
        indices, source_shape = (
            (_flatten_position(indices, source_shape),),
            (math.prod(source_shape),),
        )
        array, axes = builder.reshape(array, source_shape), get_used_axes(indices)
    for axis in reversed(range(len(indices))):
        array = _export_index(builder, array, axis, source_shape[axis], indices[axis], shape)
    if axes != sorted(axes):
        array = builder.add_node("Transpose", array, perm=np.argsort(axes).tolist())
    if new_axes := [axis for axis in range(len(shape)) if axis not in axes]:
        array = builder.add_node("Unsqueeze", array, builder.add_sizes(new_axes))
    is_complete = all(is_same_size(shape[axis], 1) for axis in new_axes)
    return array if is_complete else builder.expand(array, shape)
