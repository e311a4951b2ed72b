"""Padding, which also underlies stencils."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from opsrt.engine.ir.dims import get_max_size, is_same_size, is_static
from opsrt.engine.ir.indices import Index, Position, Region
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
from opsrt.errors import ShapeError
from opsrt.runtime import buffers

type PadMode = Literal["constant", "replicate", "reflect", "symmetric", "wrap", "undefined"]


class PadParams(NamedTuple):
    widths: tuple[tuple[int, int], ...]  # before and after each axis; a negative width crops
    mode: PadMode  # "undefined" is computed as "replicate"
    radii: tuple[tuple[int, int], ...] = ()  # (axis, radius) for y and x, from `opsrt.stencil`


class Segment(NamedTuple):
    """Result indices ``i`` in ``range(start, stop)`` read ``source_start + step * (i - start)``.

    ``source_start`` is ``None`` where the result is the fill value.
    """

    start: int
    stop: int
    source_start: int | None
    step: int


def list_segments(size: int, widths: tuple[int, int], mode: PadMode) -> list[Segment]:
    """Return the segments of one axis of length ``size`` that is padded by ``widths``."""
    segments, index, end = [], -widths[0], size + widths[1]
    while index < end:
        source: int | None
        if 0 <= index < size:
            source, step, count = index, 1, size - index
        elif mode in ("constant", "replicate", "undefined") or size == 1:
            source = None if mode == "constant" else min(max(index, 0), size - 1)
            step, count = 0, -index if index < 0 else end - index
        else:
            period = {"wrap": size, "symmetric": 2 * size, "reflect": 2 * size - 2}[mode]
            phase = index % period
            source = phase if phase < size else period - phase - (mode == "symmetric")
            step, count = (1, size - phase) if phase < size else (-1, period - phase)
        stop = min(index + count, end)
        segments.append(Segment(index + widths[0], stop + widths[0], source, step))
        index = stop
    return segments


def _to_source_slice(segment: Segment) -> slice | None:
    start, stop, first, step = segment
    if first is None or not step:
        return None if first is None else slice(first, first + 1)
    end = first + step * (stop - start)
    return slice(first, end if end >= 0 else None, step)


def _export_source_indices(
    builder: ModelBuilder, indices: str, size: Any, mode: PadMode
) -> ValueName:
    """Return ``indices`` mapped into an axis of length ``size``, as ``mode`` extends that axis."""
    if mode in ("replicate", "undefined"):
        return builder.add_node("Clip", indices, 0, size - 1)
    if mode == "wrap":
        return builder.add_node("Mod", indices, size)
    period = 2 * size if mode == "symmetric" else get_max_size(2 * size - 2, 1)
    phase = builder.add_node("Mod", indices, period)
    mirrored = builder.add_node("Sub", period - int(mode == "symmetric"), phase)
    return builder.add_node("Min", phase, mirrored)


class Pad(Primitive):
    """The operands are the array and the scalar that fills a constant border."""

    name = "pad"

    def infer(self, operands: tuple[Node, ...], params: PadParams) -> tuple[Any, DType]:
        source = operands[0]
        shape = tuple(n + a + b for n, (a, b) in zip(source.shape, params.widths, strict=True))
        for axis, size in enumerate(source.shape):
            is_extended = is_same_size(size, 0) and not is_same_size(shape[axis], 0)
            if is_extended and params.mode != "constant":
                raise ShapeError(f"cannot extend the empty axis {axis} in mode {params.mode!r}")
        return shape, source.dtype

    def get_segments(self, node: Node) -> list[list[Segment]]:
        pairs = zip(node.operands[0].shape, node.params.widths, strict=True)
        return [list_segments(size, widths, node.params.mode) for size, widths in pairs]

    def make_evaluator(self, node: Node) -> Callable[..., Any]:
        copies: list[tuple[Any, Any]] = [
            ((*(slice(*s[:2]) for s in segments), ...), tuple(map(_to_source_slice, segments)))
            for segments in product(*self.get_segments(node))
        ]

        def pad_array(array: Array, fill: Array) -> Array:
            result = buffers.empty(node.shape, node.dtype)
            for target, source in copies:
                result[target] = fill if None in source else array[source]
            return result

        return pad_array

    def crop(self, node: Node, region: Region) -> Cropped:
        (source, fill), mode = node.operands, node.params.mode
        ranges, widths = [], []
        for axis_range, size, (before, _) in zip(
            region, source.shape, node.params.widths, strict=True
        ):
            first, last = low, high = axis_range[0] - before, axis_range[-1] - before
            if mode in ("reflect", "symmetric"):
                low = min(first, 2 * size - 2 - last) if last >= size else first
                high = max(last, -first) if first < 0 else last
            elif mode == "wrap" and (first < 0 or last >= size):
                low, high = 0, size - 1
            low, high = max(min(low, size - 1), 0), min(max(high, 0), size - 1)
            ranges.append(range(low, high + 1))
            widths.append((low - first, last - high))
        return [(source, tuple(ranges)), (fill, ())], node.params._replace(widths=tuple(widths))

    def map_axis(self, node: Node, operand_index: int, axis: int) -> int:
        return axis

    def compute_vjp(
        self, index: int, cotangent: Traced, result: Traced, operands: Sequence[Traced], params: Any
    ) -> Traced | None:
        source = operands[0]
        if index == 1:
            is_border = np.pad(np.zeros_like(source, bool), params.widths, constant_values=True)
            return np.where(is_border, cotangent, 0) if params.mode == "constant" else None
        for axis, (size, widths) in enumerate(zip(source.shape, params.widths, strict=True)):
            before = (slice(None),) * axis
            total = cotangent[(*before, slice(widths[0], widths[0] + size))].copy()
            is_copied = params.mode != "constant" and any(widths)
            for segment in list_segments(size, widths, params.mode) if is_copied else ():
                if segment.start != widths[0]:
                    part = cotangent[(*before, slice(*segment[:2]))]
                    part = part if segment.step else part.sum(axis, keepdims=True)
                    total[(*before, _to_source_slice(segment))] += part
            cotangent = total
        return cotangent

    def lower(self, node: Node, position: Position, body: LoopBuilder) -> Lowering:
        if node in body.kernel.line_buffered:
            return (yield from body.read_line_buffer(node, position))
        source_position = []
        for index, segments in zip(position, self.get_segments(node), strict=True):
            start, _, first, step = segments[body.find_interval(index, [s.start for s in segments])]
            if first is None:
                return (yield node.operands[1], ())
            terms = tuple((axis, step * loop_step) for axis, loop_step in index.terms if step)
            source_position.append(Index(first + step * (index.start - start), terms))
        return (yield node.operands[0], tuple(source_position))

    def export(self, node: Node, builder: ModelBuilder, operand_names: Sequence[str]) -> ValueName:
        (array, fill), (widths, mode, _) = operand_names, node.params
        if all(is_same_size(width, 0) for pair in widths for width in pair):
            return array
        if mode == "constant":
            pads = [pair[side] for side in (0, 1) for pair in widths]
            return builder.add_node("Pad", array, builder.add_sizes(pads), fill)
        # ONNX's other modes limit the widths, and do not include "symmetric".
        source_shape = node.operands[0].shape
        for axis, size in enumerate(source_shape):
            if not all(is_same_size(width, 0) for width in widths[axis]):
                if not is_static((size,)):  # an axis that is empty at run time gets one element
                    shape = (
                        *node.shape[:axis],
                        get_max_size(1 - size, 0),
                        *source_shape[axis + 1 :],
                    )
                    array = builder.add_node(
                        "Concat", array, builder.expand(fill, shape), axis=axis
                    )
                    size = get_max_size(size, 1)
                indices = builder.add_range(node.shape[axis], -widths[axis][0])
                indices = _export_source_indices(builder, indices, size, mode)
                array = builder.add_node("Gather", array, indices, axis=axis)
        return array


PAD = Pad()


def get_stencil_radii(node: Node) -> dict[int, int]:
    """Return the radius along each axis that ``node`` pads, y first if it is a stencil."""
    widths = enumerate(node.params.widths)
    return dict(node.params.radii) or {axis: max(pair) for axis, pair in widths if max(pair) > 0}
