"""Operators that create, reshape, slice, join or pad arrays."""

import math
from typing import Any, Literal

import numpy as np

from opsrt import axis_index, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import make_range, parse_range_inputs, reshape_inferring
from opsrt.formats.importer.static_values import require_axis_size, require_ints, require_shape
from opsrt.onnx.adapters.table import register
from opsrt.onnx.tensors import get_dtype

BlockOrder = Literal["DCR", "CRD"]
_FLOAT32_ZERO = np.float32(0)
_MAX_PAD_WIDTH = 2**31

register("Identity", op="identity")(lambda x: x)
register("Shape", op="shape_of")(lambda x, *, start=0, end=None: ops.shape_of(x)[start:end])
register("Size", op="size")(lambda x: ops.size(x))
register("Transpose", op="transpose")(lambda x, *, perm=None: ops.transpose(x, perm))
register("Concat", since=4, op="concat")(lambda *inputs, axis: ops.concat(*inputs, axis=axis))
register("Unsqueeze", op="expand_dims")(lambda x, axes: ops.expand_dims(x, require_ints(axes)))
register("Tile", since=6, op="tile")(lambda x, repeats: ops.tile(x, require_ints(repeats)))


@register("Squeeze", op="squeeze")
def _convert_squeeze(x: Any, axes: Any = None) -> Any:
    return ops.squeeze(x, None if axes is None else require_ints(axes))


# stash_type is a minimum precision, and the elements are computed in 64 bits.
@register("Range")
def _convert_range(start: Any, limit: Any, delta: Any, *, stash_type: int = 1) -> Any:
    """The length is computed in 64 bits, as in ONNX Runtime."""
    first, end, step = (value.item() for value in parse_range_inputs(start, limit, delta))
    is_integer = isinstance(step, int)
    count = -((first - end) // step) if is_integer else math.ceil((end - first) / step)
    return make_range(first, step, count, np.int64 if is_integer else np.float64).astype(
        start.dtype
    )


@register("ConstantOfShape", shape_input=0)
def _convert_constant_of_shape(shape: Any, *, value: Any = _FLOAT32_ZERO) -> Any:
    return ops.broadcast_to(value.reshape(()), require_ints(shape))


@register("EyeLike")
def _convert_eye_like(x: Any, *, dtype: int | None = None, k: int = 0) -> Any:
    row_count, column_count = require_shape(x)
    return np.eye(row_count, column_count, k, x.dtype if dtype is None else get_dtype(dtype))


@register("Reshape", since=5, op="reshape", shape_input=1)
def _convert_reshape(x: Any, shape: Any, *, allowzero: int = 0) -> Any:
    """Unless ``allowzero``, a 0 in ``shape`` copies the size of the same axis of ``x``."""
    sizes = [
        size if size or allowzero else require_axis_size(x, axis)
        for axis, size in enumerate(require_ints(shape))
    ]
    return reshape_inferring(x, sizes)


@register("Flatten")
def _convert_flatten(x: Any, *, axis: int = 1) -> Any:
    shape = require_shape(x)
    return ops.reshape(x, [math.prod(shape[:axis]), math.prod(shape[axis:])])


@register("Expand", op="broadcast_to")
def _convert_expand(x: Any, shape: Any) -> Any:
    return ops.broadcast_to(x, np.broadcast_shapes(require_shape(x), require_ints(shape)))


@register("Split", since=2, op="split_v")
def _convert_split(
    x: Any, split: Any = None, *, axis: int = 0, num_outputs: int | None = None, output_count: int
) -> Any:
    if split is not None:
        return ops.split_v(x, require_ints(split), axis)
    if num_outputs is None:
        return ops.split(x, output_count, axis)
    length = require_axis_size(x, axis)
    chunk_size = -(-length // num_outputs)
    sizes = [min(chunk_size, max(length - index * chunk_size, 0)) for index in range(num_outputs)]
    return ops.split_v(x, sizes, axis)


@register("Slice", op="strided_slice")
def _convert_slice(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    starts, ends, slices = require_ints(starts), require_ints(ends), [slice(None)] * x.ndim
    axes = range(len(starts)) if axes is None else require_ints(axes)
    steps = [1] * len(starts) if steps is None else require_ints(steps)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0 and start < 0:  # ONNX clamps this start to 0, where Python gives an empty slice
            start = max(start + require_axis_size(x, axis), 0)
        slices[axis_index(axis, x.ndim)] = slice(start, end, step)
    return x[tuple(slices)]


@register("Pad", since=2, op="pad")
def _convert_pad(
    x: Any,
    pads: Any,
    value: Any = None,
    axes: Any = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Any:
    """``pads`` lists all leading widths and then all trailing ones. A negative width crops."""
    pads, widths = require_ints(pads), [(0, 0)] * x.ndim
    axes = range(x.ndim) if axes is None else require_ints(axes)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        widths[axis_index(axis, x.ndim)] = (before, after)
    crop = tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)
    widths = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode == "constant":
        x = ops.pad(x, widths, value.reshape(()) if hasattr(value, "reshape") else value)
        return x[crop] if min(pads, default=0) < 0 else x
    x = x[crop]
    for axis, width in enumerate(widths):
        if any(width):
            length = require_axis_size(x, axis)
            if not length or max(width) > _MAX_PAD_WIDTH:
                raise ArgumentError(f"an axis of length {length} cannot be padded by {width}")
            x = ops.gather(x, np.pad(np.arange(length), width, mode), axis)
    return x


@register("SpaceToDepth", op="space_to_depth")
def _convert_space_to_depth(x: Any, *, blocksize: int, mode: BlockOrder = "DCR") -> Any:
    if mode == "DCR":
        return ops.space_to_depth(x, block=blocksize, layout="NCHW")
    batch_size, channels, height, width = require_shape(x)
    planes = x.reshape(batch_size * channels, 1, height, width)
    blocks = ops.space_to_depth(planes, block=blocksize, layout="NCHW")
    return blocks.reshape(batch_size, channels * blocksize**2, *require_shape(blocks)[2:])


@register("DepthToSpace", op="depth_to_space")
def _convert_depth_to_space(x: Any, *, blocksize: int, mode: BlockOrder = "DCR") -> Any:
    if mode == "DCR":
        return ops.depth_to_space(x, block=blocksize, layout="NCHW")
    batch_size, channels, height, width = require_shape(x)
    blocks = x.reshape(batch_size * channels // blocksize**2, blocksize**2, height, width)
    planes = ops.depth_to_space(blocks, block=blocksize, layout="NCHW")
    return planes.reshape(batch_size, channels // blocksize**2, *require_shape(planes)[2:])


@register("Trilu")
def _convert_trilu(x: Any, k: Any = 0, *, upper: int = 1) -> Any:
    rows, columns = np.indices([require_axis_size(x, -2), require_axis_size(x, -1)], sparse=True)
    is_kept = (ops.greater_equal if upper else ops.less_equal)(columns - rows, k)
    return ops.select(is_kept, x, np.zeros((), x.dtype))
