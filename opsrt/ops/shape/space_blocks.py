"""Ops that move blocks of pixels between space and the depth or batch axis."""

import math
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape, Size
from opsrt.ops.shape.padding import Pairs

if TYPE_CHECKING:
    from opsrt.testing import Draw

type BlockSize = Annotated[int, opsrt.Between(1)]
type Layout = Annotated[
    Literal["NHWC", "NCHW"], opsrt.Arg("i", codes=("NCHW", "NHWC"), other="NCHW")
]


def _multiply_size(size: Size, factor: int) -> Size:
    return None if size is None else size * factor


def _divide_size(size: Size, divisor: int, description: str) -> Size:
    """Divide a possibly unknown ``size`` exactly. ``description`` names it in the error."""
    if size is not None and size % divisor:
        raise opsrt.ShapeError(
            f"'x' needs {description} that is a multiple of {divisor}, got {size}"
        )
    return None if size is None else size // divisor


def _get_named_sizes(x: Shape, layout: str) -> dict[str, Size]:
    """Map each letter of ``layout`` to its size in the shape ``x``."""
    if len(x) != 4:
        raise opsrt.ShapeError(f"'x' needs shape ({', '.join(layout)}), got {x}")
    return dict(zip(layout, x, strict=True))


def _infer_space_to_depth_shape(x: Shape, block: int, layout: str) -> Shape:
    sizes = _get_named_sizes(x, layout)
    sizes["H"] = _divide_size(sizes["H"], block, "a height")
    sizes["W"] = _divide_size(sizes["W"], block, "a width")
    sizes["C"] = _multiply_size(sizes["C"], block**2)
    return tuple(sizes.values())


def _infer_depth_to_space_shape(x: Shape, block: int, layout: str) -> Shape:
    sizes = _get_named_sizes(x, layout)
    sizes["H"], sizes["W"] = _multiply_size(sizes["H"], block), _multiply_size(sizes["W"], block)
    sizes["C"] = _divide_size(sizes["C"], block**2, "a number of channels")
    return tuple(sizes.values())


def _view_as_blocks(spatial: Array, stacked: Array, block: int, layout: str) -> tuple[Array, Array]:
    """View the input and the output of ``space_to_depth`` with one shape, (N, H, W, y, x, C).

    ``y`` and ``x`` are the offsets inside a block.
    """
    if layout == "NCHW":
        spatial, stacked = spatial.transpose(0, 2, 3, 1), stacked.transpose(0, 2, 3, 1)
    n, h, w, _ = stacked.shape
    blocks = spatial.reshape(n, h, block, w, block, -1).swapaxes(2, 3)
    return blocks, stacked.reshape(blocks.shape)


@opsrt.op(shape=_infer_space_to_depth_shape, dtype=lambda x: x, batch=lambda x: 1)
def space_to_depth(
    x: opsrt.AnyArray, *, block: BlockSize, layout: Layout = "NHWC", out: Array = opsrt.ALLOCATED
) -> opsrt.AnyArray:
    """Move each square of ``block`` pixels a side into the channels of one pixel.

    (N, H, W, C) becomes (N, H / block, W / block, C * block**2), in x's dtype, and ``block`` must
    divide H and W. In either layout the new channels run by row, then column, then old channel,
    as in ``tf.nn.space_to_depth``. A block of 1, which TensorFlow rejects, makes a copy. ND4J's
    code for NHWC is 1.

    >>> ops.space_to_depth([[[[1], [2]], [[3], [4]]]], block=2)
    array([[[[1, 2, 3, 4]]]])
    """
    if out.size:
        spatial, stacked = _view_as_blocks(x, out, block, layout)
        opsrt.copy_into(stacked, spatial)
    return out


@opsrt.op(shape=_infer_depth_to_space_shape, dtype=lambda x: x, batch=lambda x: 1)
def depth_to_space(
    x: opsrt.AnyArray, *, block: BlockSize, layout: Layout = "NHWC", out: Array = opsrt.ALLOCATED
) -> opsrt.AnyArray:
    """Spread each pixel's channels over a square of ``block`` pixels a side.

    (N, H, W, C) becomes (N, H * block, W * block, C / block**2), in x's dtype, which undoes
    ``space_to_depth``. The order is that of ``tf.nn.depth_to_space`` and of ONNX's DCR mode, not
    that of PyTorch's ``pixel_shuffle``. A block of 1, which TensorFlow rejects, makes a copy.
    ND4J's code for NHWC is 1.

    >>> ops.depth_to_space([[[[1, 2, 3, 4]]]], block=2)[0, :, :, 0]
    array([[1, 2],
           [3, 4]])
    """
    if out.size:
        opsrt.copy_into(*_view_as_blocks(out, x, block, layout))
    return out


@space_to_depth.gradient("x")
def _(grad: Array, block: int, layout: Layout) -> Array:
    return depth_to_space(grad, block=block, layout=layout)


@depth_to_space.gradient("x")
def _(grad: Array, block: int, layout: Layout) -> Array:
    return space_to_depth(grad, block=block, layout=layout)


def _draw_depth_call(draw: Draw, *, stacked: bool) -> dict[str, Any]:
    block, layout, (n, h, w, c) = draw.integer(1, 3), draw.value("layout"), draw.shape(4)
    h, w, c = (h, w, c * block**2) if stacked else (h * block, w * block, c)
    shape = (n, h, w, c) if layout == "NHWC" else (n, c, h, w)
    return {"x": draw.array("x", shape), "block": block, "layout": layout}


space_to_depth.strategy(lambda draw: _draw_depth_call(draw, stacked=False))
depth_to_space.strategy(lambda draw: _draw_depth_call(draw, stacked=True))


def _get_spatial_sizes(x: Shape, block: tuple[int, ...], pairs: Pairs, name: str) -> Shape:
    """Return the blocked sizes of the shape ``x``, after validating the attribute ``name``."""
    if len(x) <= len(block):
        raise opsrt.ShapeError(
            f"'x' needs a batch axis and {len(block)} more for a block of {block}, got shape {x}"
        )
    if len(pairs) != len(block):
        raise opsrt.ShapeError(
            f"{name!r} needs a (before, after) pair for each size of the block {block}, got {pairs}"
        )
    return x[1 : len(block) + 1]


def _infer_space_to_batch_shape(x: Shape, block: tuple[int, ...], paddings: Pairs) -> Shape:
    sizes = [
        _divide_size(
            None if size is None else size + sum(pair), block_size, f"a padded size on axis {axis}"
        )
        for axis, (size, block_size, pair) in enumerate(
            zip(_get_spatial_sizes(x, block, paddings, "paddings"), block, paddings, strict=True), 1
        )
    ]
    return (_multiply_size(x[0], math.prod(block)), *sizes, *x[len(block) + 1 :])


def _infer_batch_to_space_shape(x: Shape, block: tuple[int, ...], crops: Pairs) -> Shape:
    sizes: list[Size] = []
    for size, block_size, pair in zip(
        _get_spatial_sizes(x, block, crops, "crops"), block, crops, strict=True
    ):
        if size is not None and sum(pair) > size * block_size:
            raise opsrt.ShapeError(
                f"'crops' needs at most {size * block_size} in total on axis {len(sizes) + 1}, "
                f"got {pair}"
            )
        sizes.append(None if size is None else size * block_size - sum(pair))
    return (_divide_size(x[0], math.prod(block), "a batch size"), *sizes, *x[len(block) + 1 :])


def _view_as_padded_image(batched: Array, block: tuple[int, ...]) -> Array:
    """View ``batched`` as the padded image, each spatial axis split into (block index, offset)."""
    block_rank = len(block)
    by_offset = batched.reshape(*block, -1, *batched.shape[1:])
    return np.moveaxis(by_offset, range(block_rank), range(2, 2 * block_rank + 1, 2))


def _split_into_blocks(
    start: int, stop: int, block_size: int
) -> Iterator[tuple[slice, slice, slice]]:
    """Split [``start``, ``stop``) into a leading partial block, full blocks and a trailing one.

    Yields three slices for each part: its block indices, its offsets within those blocks, and its
    range relative to ``start``.
    """
    position = start
    while position < stop:
        block_index, offset = divmod(position, block_size)
        width = min(block_size - offset, stop - position)
        block_count = (stop - position) // block_size if width == block_size else 1
        relative_range = slice(position - start, position - start + block_count * width)
        yield (
            slice(block_index, block_index + block_count),
            slice(offset, offset + width),
            relative_range,
        )
        position += block_count * width


def _pair_views(
    image: Array, batched: Array, block: tuple[int, ...], pairs: Pairs
) -> Iterator[tuple[Array, Array]]:
    """Yield pairs of views, of ``image`` and of ``batched``, that hold the same elements.

    ``pairs`` are the paddings or crops. Together the views cover all of ``image``.
    """
    if not image.size:
        return
    padded = _view_as_padded_image(batched, block)
    axes = zip(image.shape[1:], block, pairs, strict=False)
    for parts in product(
        *(
            _split_into_blocks(before, before + size, block_size)
            for size, block_size, (before, _) in axes
        )
    ):
        batched_view = padded[
            (slice(None), *(axis_slice for part in parts for axis_slice in part[:2]))
        ]
        yield (
            image[(slice(None), *(part[2] for part in parts))].reshape(batched_view.shape),
            batched_view,
        )


@opsrt.op(shape=_infer_space_to_batch_shape, dtype=lambda x: x)
def space_to_batch_nd(
    x: opsrt.AnyArray,
    block: tuple[BlockSize, ...],
    paddings: Pairs,
    *,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.AnyArray:
    """Move the pixels of each block to the batch axis, as ``tf.space_to_batch_nd`` does.

    ``block`` has a size, and ``paddings`` a (before, after) pair, for each of the axes that follow
    the batch; any further axes are left alone. Those axes are padded with zeros and divided by
    the block, which must leave no remainder. The batch grows by the block's product, ordered by
    offset in the block, then by batch index. The dtype is x's.

    >>> ops.space_to_batch_nd([[1, 2, 3, 4, 5]], [2], [(0, 1)])
    array([[1, 3, 5],
           [2, 4, 0]])
    """
    if not out.size:
        return out
    for image, batched in _pair_views(x, out, block, paddings):
        opsrt.copy_into(batched, image)
    padded, zero = (
        _view_as_padded_image(out, block),
        np.array(opsrt.get_zero_value(x.dtype), x.dtype),
    )
    for axis, (block_size, (before, after)) in enumerate(zip(block, paddings, strict=True)):
        end = before + x.shape[axis + 1]
        for blocks, offsets, _ in (
            *_split_into_blocks(0, before, block_size),
            *_split_into_blocks(end, end + after, block_size),
        ):
            opsrt.copy_into(padded[(*[slice(None)] * (2 * axis + 1), blocks, offsets)], zero)
    return out


@opsrt.op(shape=_infer_batch_to_space_shape, dtype=lambda x: x)
def batch_to_space_nd(
    x: opsrt.AnyArray, block: tuple[BlockSize, ...], crops: Pairs, *, out: Array = opsrt.ALLOCATED
) -> opsrt.AnyArray:
    """Interleave batch elements into blocks of pixels, as ``tf.batch_to_space`` does.

    This undoes ``space_to_batch_nd``. The product of ``block`` must divide the batch. Each axis
    that follows the batch grows by its size in ``block``, and then loses its (before, after)
    pair of ``crops``. The dtype is x's.

    >>> ops.batch_to_space_nd([[1, 3, 5], [2, 4, 0]], [2], [(0, 1)])
    array([[1, 2, 3, 4, 5]])
    """
    for image, batched in _pair_views(out, x, block, crops):
        opsrt.copy_into(image, batched)
    return out


@space_to_batch_nd.gradient("x")
def _(grad: Array, block: tuple[int, ...], paddings: Pairs) -> Array:
    return batch_to_space_nd(grad, block, paddings)


@batch_to_space_nd.gradient("x")
def _(grad: Array, block: tuple[int, ...], crops: Pairs) -> Array:
    return space_to_batch_nd(grad, block, crops)


def _draw_batch_call(draw: Draw, name: str) -> dict[str, Any]:
    batch_size, *sizes = draw.shape((2, 4))
    block = tuple(draw.integer(1, 3) for _ in range(draw.integer(1, min(len(sizes), 2))))
    pairs = []
    for axis, block_size in enumerate(block):
        margin = draw.integer(0, min(sizes[axis] * block_size, 5))
        pairs.append((before := draw.integer(0, margin), margin - before))
        if name == "paddings":
            sizes[axis] = sizes[axis] * block_size - margin
    batch_size *= math.prod(block) if name == "crops" else 1
    return {"x": draw.array("x", (batch_size, *sizes)), "block": block, name: tuple(pairs)}


space_to_batch_nd.strategy(lambda draw: _draw_batch_call(draw, "paddings"))
batch_to_space_nd.strategy(lambda draw: _draw_batch_call(draw, "crops"))
