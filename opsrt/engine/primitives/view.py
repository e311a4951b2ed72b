"""The primitives that select or rearrange elements without copying them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from opsrt.engine.ir.dims import is_same_size, is_static
from opsrt.engine.ir.indices import (
    ORIGIN,
    Index,
    Position,
    Region,
    compose_index,
    get_index_bounds,
    get_used_axes,
    make_full_region,
    make_index,
)
from opsrt.engine.ir.node import (
    Cropped,
    LoopBuilder,
    Lowering,
    ModelBuilder,
    Node,
    Primitive,
    Traced,
    ValueName,
)
from opsrt.engine.ir.types import Array, DType
from opsrt.engine.primitives.view_export import export_view
from opsrt.errors import ShapeError


class ViewParams(NamedTuple):
    shape: Any
    indices: Position  # for each source axis, in terms of the view's axes


def _view_by_strides(params: ViewParams, array: Array) -> Array:
    """Evaluate a sliding window or a diagonal."""
    if array.dtype.hasobject:
        grids = np.indices(params.shape, sparse=True)
        indices = [x.start + sum(grids[a] * step for a, step in x.terms) for x in params.indices]
        return np.broadcast_to(array[tuple(indices)], params.shape)
    strides = [0] * len(params.shape)
    for index, stride in zip(params.indices, array.strides, strict=True):
        for axis, step in index.terms:
            strides[axis] += step * stride
    first = array[tuple(slice(index.start, None) for index in params.indices)]
    return as_strided(first, params.shape, strides, writeable=False)


def make_view_function(params: ViewParams) -> Callable[[Array], Array]:
    """Return the function that applies the view to an array."""
    shape, indices = params
    if 0 in shape:
        return lambda array: np.empty(shape, array.dtype)
    indices = tuple(Index(x.start, tuple(term for term in x.terms if term[1])) for x in indices)
    axes = get_used_axes(indices)
    if len(set(axes)) < len(axes) or any(len(index.terms) > 1 for index in indices):
        return lambda array: _view_by_strides(params, np.asarray(array))
    subscript: list[Any] = []
    for start, terms in indices:
        stop = start + sum(shape[axis] * step for axis, step in terms)
        subscript.append(slice(start, stop if stop >= 0 else None, terms[0][1]) if terms else start)
    select = (*subscript, ...)
    order = sorted(range(len(axes)), key=axes.__getitem__)
    expand = (*(slice(None) if axis in axes else None for axis in range(len(shape))), ...)
    if axes == list(range(len(shape))):
        return lambda array: array[select]
    if all(size == 1 or axis in axes for axis, size in enumerate(shape)):
        return lambda array: array[select].transpose(order)[expand]
    return lambda array: np.broadcast_to(array[select].transpose(order)[expand], shape)


def invert_view(params: ViewParams) -> tuple[ViewParams, tuple[tuple[int, int], ...]]:
    """Return how an array of the view's shape is written back through a slice or a transpose.

    The first result brings the array to the source's axes. The second is the ascending
    ``(start, step)`` at which it then lies along each of them.
    """
    shape, indices, placement = [], [ORIGIN] * len(params.shape), []
    for source_axis, (start, terms) in enumerate(params.indices):
        ((axis, step),) = terms or ((-1, 1),)
        size = params.shape[axis] if terms else 1
        is_reversed = type(step) is int and step < 0
        if terms:
            indices[axis] = make_index(source_axis, *((-1, size - 1) if is_reversed else ()))
        shape.append(size)
        placement.append((start + step * (size - 1), -step) if is_reversed else (start, step))
    return ViewParams(tuple(shape), tuple(indices)), tuple(placement)


class View(Primitive):
    """Slices, transposes, broadcasts, diagonals and sliding windows."""

    name = "view"
    crops_strided_regions = True

    def infer(self, operands: tuple[Node, ...], params: ViewParams) -> tuple[Any, DType]:
        (source,) = operands
        if is_static(params.shape) and is_static(source.shape) and 0 not in params.shape:
            region = make_full_region(params.shape)
            for axis, (index, size) in enumerate(zip(params.indices, source.shape, strict=True)):
                if is_static((index.start, *(step for _, step in index.terms))):
                    low, high = get_index_bounds(index, region)
                    if low < 0 or high >= size:
                        raise ShapeError(
                            f"index {high if low >= 0 else low} is out of bounds for axis {axis} "
                            f"of shape {source.shape}"
                        )
        return params.shape, source.dtype

    def is_variable(self, operands: tuple[Node, ...], params: ViewParams) -> bool:
        starts = tuple(index.start for index in params.indices)
        return operands[0].is_variable or not is_static(params.shape + starts)

    def decompose(self, node: Node) -> Node:
        """Compose consecutive views, and drop the terms of axes of length 1."""
        (source,), shape = node.operands, node.shape
        position = tuple(ORIGIN if size == 1 else make_index(k) for k, size in enumerate(shape))
        indices = tuple(compose_index(index, position) for index in node.params.indices)
        if source.primitive is self:
            indices = tuple(compose_index(index, indices) for index in source.params.indices)
            (source,) = source.operands
        if source.shape == shape and indices == position:
            return source
        if source.size == node.size and indices == get_reshape_indices(source.shape, shape):
            return RESHAPE(source, params=shape)
        params = ViewParams(shape, indices)
        return (
            node
            if (source, params) == (*node.operands, node.params)
            else self(source, params=params)
        )

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        return make_view_function(node.params)

    def crop(self, node: Node, region: Region) -> Cropped:
        source_region, indices = [], []
        for index in node.params.indices:
            low, high = get_index_bounds(index, region)
            steps = [(axis, step * region[axis].step) for axis, step in index.terms]
            unit = math.gcd(*(step for _, step in steps)) or 1
            first = index.start + sum(step * region[axis][0] for axis, step in index.terms)
            source_region.append(range(low, high + 1, unit))
            indices.append(Index((first - low) // unit, tuple((a, s // unit) for a, s in steps)))
        params = ViewParams(tuple(map(len, region)), tuple(indices))
        return [(node.operands[0], tuple(source_region))], params

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        return _get_main_axis(node.params.indices[axis], node.shape)

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        (source,), axes = operands, get_used_axes(params.indices)
        if len(set(axes)) < len(axes):  # a diagonal
            grids = np.indices(params.shape, sparse=True)
            indices = [
                x.start + sum(grids[a] * step for a, step in x.terms) for x in params.indices
            ]
            total = np.zeros_like(source)
            np.add.at(total, tuple(np.broadcast_to(x, params.shape) for x in indices), cotangent)
            return total
        broadcast_axes = tuple(axis for axis in range(cotangent.ndim) if axis not in axes)
        if broadcast_axes:
            cotangent = cotangent.sum(broadcast_axes, keepdims=True)
        indices = list(params.indices)
        for source_axis, source_index in enumerate(indices):
            if _is_strided_window(source_index):
                cotangent, source_index = self._sum_strided_windows(cotangent, source_index)
            while len(source_index.terms) > 1:
                cotangent, source_index = self._sum_windows(cotangent, source_index)
            indices[source_axis] = source_index
        total = np.zeros_like(source)
        total.create_view(self, ViewParams(cotangent.shape, tuple(indices)))[...] = cotangent
        return total

    def _sum_windows(self, cotangent: Traced, index: Index) -> tuple[Traced, Index]:
        """Add up the overlapping windows of the last two terms of ``index``, which become one.

        Element ``i`` of the sum is that of ``cotangent[i - k, k]`` over the window offsets ``k``.
        """
        (axis, step), (window_axis, window_step) = index.terms[-2:]
        if cotangent.shape[window_axis] > cotangent.shape[axis]:
            (axis, step), (window_axis, window_step) = (window_axis, window_step), (axis, step)
        margin = cotangent.shape[window_axis] - 1
        widths = [(margin, margin) if k == axis else (0, 0) for k in range(cotangent.ndim)]
        padded: Traced = np.pad(cotangent, widths)
        shape = tuple(size - margin * (k == axis) for k, size in enumerate(padded.shape))
        sheared = [make_index(k) for k in range(cotangent.ndim)]
        sheared[axis] = Index(margin, tuple(sorted([(axis, 1), (window_axis, -1)])))
        assert step == window_step, "sliding windows have unit steps until views are composed"
        total = padded.bind(self, ViewParams(shape, tuple(sheared))).sum(window_axis, keepdims=True)
        return total, Index(index.start, (*index.terms[:-2], (axis, step)))

    def _sum_strided_windows(self, cotangent: Traced, index: Index) -> tuple[Traced, Index]:
        """Add up windows that start ``step`` elements apart, as unit-step windows of blocks."""
        (window_axis, _), (axis, step) = sorted(index.terms, key=lambda term: term[1])
        count, length = cotangent.shape[axis], cotangent.shape[window_axis]
        rank, margin = cotangent.ndim, (length - 1) // step
        widths = {axis: (margin, margin), window_axis: (0, -length % step)}
        padded: Traced = np.pad(cotangent, [widths.get(k, (0, 0)) for k in range(rank)])
        sizes = dict(enumerate(cotangent.shape)) | {axis: count + margin, window_axis: step}
        sheared = [make_index(k) for k in range(rank)]
        sheared[axis] = Index(margin, ((axis, 1), (rank, -1)))
        sheared[window_axis] = Index(0, ((window_axis, 1), (rank, step)))
        blocks = padded.bind(self, ViewParams((*sizes.values(), margin + 1), tuple(sheared)))
        sums = np.moveaxis(blocks.sum(-1), (axis, window_axis), (-2, -1))
        merged = sums.reshape(*sums.shape[:-2], (count + margin) * step, 1)
        total = np.moveaxis(
            merged[..., : (count - 1) * step + length, :], (-2, -1), (axis, window_axis)
        )
        return total, make_index(axis, 1, index.start)

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        return (yield node.operands[0], get_source_position(node, position))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return export_view(node, builder, operand_names[0])


def _is_strided_window(index: Index) -> bool:
    """Return whether ``index`` reads contiguous windows that start more than 1 element apart."""
    steps = [step for _, step in index.terms]
    return len(steps) == 2 and is_static(tuple(steps)) and min(steps) == 1 < max(steps)


def compose_strided_windows(node: Node) -> tuple[Node, ViewParams] | None:
    """Return the source and the composed view of a strided slice of sliding windows, or None."""
    if node.primitive is not VIEW or not is_static(node.shape) or 0 in node.shape:
        return None
    source, indices = node, tuple(map(make_index, range(len(node.shape))))
    while source.primitive is VIEW and is_static(source.operands[0].shape):
        if not is_static(tuple(index.start for index in source.params.indices)):
            return None
        indices = tuple(compose_index(index, indices) for index in source.params.indices)
        (source,) = source.operands
        if windows := [index for index in indices if len(index.terms) > 1]:
            has_unit_steps = [all(step == 1 for _, step in index.terms) for index in windows]
            if sum(map(_is_strided_window, windows)) == has_unit_steps.count(False) > 0:
                return source, ViewParams(node.shape, indices)
            return None
    return None


def _get_main_axis(index: Index, shape: Any) -> int | None:
    return max((axis for axis, _ in index.terms), key=shape.__getitem__, default=None)


def get_reshape_indices(source_shape: Any, shape: Any) -> Position | None:
    """Return a reshape as the indices of a view, or ``None`` if it merges source axes."""
    indices, axis = [], 0
    for size in source_shape:
        terms, remaining = [], size
        while remaining > 1:
            if axis == len(shape) or not shape[axis] or remaining % shape[axis]:
                return None
            remaining //= shape[axis]
            terms += [(axis, remaining)] * (shape[axis] > 1)
            axis += 1
        indices.append(Index(0, tuple(terms)))
    return None if 0 in source_shape else tuple(indices)


def get_view_indices(node: Node) -> Position | None:
    """Return the affine indices into the operand of a view or a reshape, if there are any."""
    if node.primitive is RESHAPE:
        return get_reshape_indices(node.operands[0].shape, node.shape)
    return node.params.indices if node.primitive is VIEW else None


def list_view_chain(node: Node) -> list[Node]:
    """List ``node`` and its sources, down to the first that is not an affine view."""
    chain = [node]
    while get_view_indices(chain[-1]) is not None:
        chain.append(chain[-1].operands[0])
    return chain


def get_source_position(node: Node, position: Position) -> Position:
    """Return where an affine view or reshape, read at ``position``, reads its operand."""
    return tuple([compose_index(index, position) for index in get_view_indices(node) or ()])


class Reshape(Primitive):
    """The same elements in C order, with the shape ``params``."""

    name = "reshape"

    def infer(self, operands: tuple[Node, ...], params: Any) -> tuple[Any, DType]:
        (source,) = operands
        if is_static(params) and is_static(source.shape) and math.prod(params) != source.size:
            raise ShapeError(f"cannot reshape an array of shape {source.shape} to shape {params}")
        return params, source.dtype

    def decompose(self, node: Node) -> Node:
        (source,) = node.operands
        if source.primitive is self:
            return self.decompose(self(*source.operands, params=node.shape))
        return source if all(map(is_same_size, (*source.shape, -1), (*node.shape, -1))) else node

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        shape = node.shape
        return lambda array: array.reshape(shape)

    def _match_axes(self, node: Node) -> dict[int, int]:
        """Map each source axis that the reshape leaves intact to its result axis."""
        source_shape = node.operands[0].shape
        axis_by_key = {(math.prod(node.shape[:k]), n): k for k, n in enumerate(node.shape) if n > 1}
        keys = [(math.prod(source_shape[:k]), n) for k, n in enumerate(source_shape)]
        return {k: axis_by_key[key] for k, key in enumerate(keys) if key in axis_by_key}

    def crop(self, node: Node, region: Region) -> Cropped | None:
        (source,), matches = node.operands, self._match_axes(node)
        others = (axis for axis in range(len(region)) if axis not in matches.values())
        if any(len(region[axis]) < node.shape[axis] for axis in others):
            return None
        ranges = [
            region[matches[k]] if k in matches else range(n) for k, n in enumerate(source.shape)
        ]
        return [(source, tuple(ranges))], tuple(map(len, region))

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int | None:
        return self._match_axes(node).get(axis)

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced:
        return cotangent.bind(self, operands[0].shape)

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        return (yield node.operands[0], get_source_position(node, position))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        return builder.reshape(operand_names[0], node.shape)


VIEW, RESHAPE = View(), Reshape()


def select_region(node: Node, region: Region) -> Node:
    """Return the view of ``region`` of ``node``."""
    if region == make_full_region(node.shape):
        return node
    indices = tuple(make_index(axis, r.step, r.start) for axis, r in enumerate(region))
    return VIEW(node, params=ViewParams(tuple(map(len, region)), indices))


def broadcast_scalar(node: Node, shape: Any) -> Node:
    return VIEW(node, params=ViewParams(shape, ()))
