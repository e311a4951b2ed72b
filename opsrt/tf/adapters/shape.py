"""Operators that create, reshape, slice, join or pad arrays."""

import math
from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import (
    cast,
    make_range,
    parse_range_inputs,
    reshape_inferring,
)
from opsrt.formats.importer.static_values import (
    require_axis_size,
    require_int,
    require_ints,
)
from opsrt.tf.adapters.table import register

DataFormat = Literal["NHWC", "NCHW"]


def _require_pairs(value: Any) -> Any:
    """Return the static (before, after) widths in ``value`` as an array of shape (n, 2)."""
    return np.reshape(require_ints(value), (-1, 2)).astype(np.int64)


register("Shape", op="shape_of")(lambda x, *, out_type=np.int32: cast(ops.shape_of(x), out_type))
register("Size", op="size")(lambda x, *, out_type=np.int32: cast(ops.size(x), out_type))
register("InvertPermutation", op="invert_permutation")(lambda x: ops.invert_permutation(x))
register("Rank", op="rank")(lambda x: ops.rank(x))
register("Fill", shape_input=0)(lambda shape, value: ops.broadcast_to(value, require_ints(shape)))
register("Transpose", op="transpose")(lambda x, axes: ops.transpose(x, require_ints(axes)))
register("ExpandDims", op="expand_dims")(lambda x, axis: ops.expand_dims(x, require_ints(axis)))
register("ReverseV2", op="reverse")(lambda x, axes: ops.reverse(x, require_ints(axes)))
register("Tile", op="tile")(lambda x, repeats: ops.tile(x, require_ints(repeats)))
register("Pack", op="stack")(lambda *inputs, axis=0: ops.stack(*inputs, axis=axis))
register("Unpack", op="unstack")(lambda x, *, num, axis=0: ops.unstack(x, axis, num=num))
register("Pad", op="pad")(lambda x, paddings: ops.pad(x, _require_pairs(paddings)))
register("PadV2", op="pad")(lambda x, paddings, value: ops.pad(x, _require_pairs(paddings), value))


@register("ShapeN")
def _convert_shape_n(*inputs: Any, out_type: Any = np.int32) -> Any:
    return [cast(ops.shape_of(x), out_type) for x in inputs]


@register("Range", dtypes=("T",), ranks=(1,))
def _convert_range(start: Any, limit: Any, delta: Any) -> Any:
    """TensorFlow computes both the length and the elements in the dtype of the inputs."""
    first, end, step = parse_range_inputs(start, limit, delta)
    if (first > end) if step > 0 else (first < end):
        raise ArgumentError(f"'delta' is {step}, which leads from {first} away from 'limit' {end}")
    if start.dtype.kind in "iu":
        count = -((int(first) - int(end)) // int(step))
    else:
        count = math.ceil((end - first) / step)
    return make_range(first, step, count, start.dtype)


@register("Reshape", op="reshape", shape_input=1)
def _convert_reshape(x: Any, shape: Any) -> Any:
    return reshape_inferring(x, require_ints(shape))


@register("BroadcastTo", op="broadcast_to", shape_input=1)
def _convert_broadcast_to(x: Any, shape: Any) -> Any:
    return ops.broadcast_to(x, require_ints(shape))


@register("BroadcastArgs", ranks=(1,))
def _convert_broadcast_args(x_shape: Any, y_shape: Any) -> Any:
    shape = np.broadcast_shapes(require_ints(x_shape), require_ints(y_shape))
    return np.array(shape, x_shape.dtype)


@register("Squeeze", op="squeeze")
def _convert_squeeze(x: Any, *, squeeze_dims: Any = ()) -> Any:
    return ops.squeeze(x, squeeze_dims or None)


@register("ConcatV2", op="concat")
def _convert_concat(*inputs_and_axis: Any) -> Any:
    *inputs, axis = inputs_and_axis
    return ops.concat(*inputs, axis=require_int(axis))


@register("Split", op="split")
def _convert_split(axis: Any, x: Any, *, num_split: int) -> Any:
    return ops.split(x, num_split, require_int(axis))


@register("SplitV", op="split_v")
def _convert_split_v(x: Any, sizes: Any, axis: Any, *, num_split: int) -> Any:
    """One of the ``sizes`` may be -1, for the remainder of the axis."""
    sizes, axis = require_ints(sizes), require_int(axis)
    if -1 in sizes:
        sizes[sizes.index(-1)] = require_axis_size(x, axis) - sum(sizes) - 1
    return ops.split_v(x, sizes, axis)


@register("Slice", op="slice")
def _convert_slice(x: Any, begin: Any, size: Any) -> Any:
    return ops.slice(x, require_ints(begin), require_ints(size))


@register("StridedSlice", op="strided_slice")
def _convert_strided_slice(
    x: Any,
    begin: Any,
    end: Any,
    strides: Any,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Any:
    return ops.strided_slice(
        x,
        require_ints(begin),
        require_ints(end),
        require_ints(strides),
        begin_mask=begin_mask,
        end_mask=end_mask,
        ellipsis_mask=ellipsis_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
    )


@register("MirrorPad", op="mirror_pad")
def _convert_mirror_pad(x: Any, paddings: Any, *, mode: Literal["REFLECT", "SYMMETRIC"]) -> Any:
    widths = _require_pairs(paddings)
    return ops.mirror_pad(x, widths, mode="reflect" if mode == "REFLECT" else "symmetric")


@register("SpaceToBatchND", op="space_to_batch_nd")
def _convert_space_to_batch(x: Any, block_shape: Any, paddings: Any) -> Any:
    return ops.space_to_batch_nd(x, require_ints(block_shape), _require_pairs(paddings))


@register("BatchToSpaceND", op="batch_to_space_nd")
def _convert_batch_to_space(x: Any, block_shape: Any, crops: Any) -> Any:
    return ops.batch_to_space_nd(x, require_ints(block_shape), _require_pairs(crops))


@register("SpaceToDepth", op="space_to_depth")
def _convert_space_to_depth(x: Any, *, block_size: int, data_format: DataFormat = "NHWC") -> Any:
    return ops.space_to_depth(x, block=block_size, layout=data_format)


@register("DepthToSpace", op="depth_to_space")
def _convert_depth_to_space(x: Any, *, block_size: int, data_format: DataFormat = "NHWC") -> Any:
    return ops.depth_to_space(x, block=block_size, layout=data_format)


@register("SpaceToBatch", op="space_to_batch")
def _convert_space_to_batch_2d(x: Any, paddings: Any, *, block_size: int) -> Any:
    return ops.space_to_batch(x, _require_pairs(paddings), block_size)


@register("BatchToSpace", op="batch_to_space")
def _convert_batch_to_space_2d(x: Any, crops: Any, *, block_size: int) -> Any:
    return ops.batch_to_space(x, _require_pairs(crops), block_size)


@register("Roll", op="roll")
def _convert_roll(x: Any, shift: Any, axis: Any) -> Any:
    return ops.roll(x, require_ints(shift), require_ints(axis))


@register("LinSpace", op="lin_space", ranks=(1,))
def _convert_lin_space(start: Any, stop: Any, count: Any) -> Any:
    return ops.lin_space(start, stop, require_int(count))


@register("ListDiff", op="listdiff")
def _convert_list_diff(x: Any, y: Any, *, out_idx: Any = np.int32) -> Any:
    values, indices = ops.listdiff(x, y)
    return values, cast(indices, out_idx)
