"""Affine indices, which map loop axes to array axes, and rectangular regions of arrays."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from opsrt.engine.ir.types import Shape


class Index(NamedTuple):
    """``start + sum(step * i[axis] for axis, step in terms)``, at the reader's index ``i``."""

    start: int
    terms: tuple[tuple[int, int], ...] = ()

    def shift(self, offset: int) -> Index:
        return Index(self.start + offset, self.terms)


type Position = tuple[Index, ...]  # one index for each axis of the array that is read
type Region = tuple[range, ...]  # ascending indices along each axis

ORIGIN = Index(0)


def make_index(axis: int, step: int = 1, start: int = 0) -> Index:
    return Index(start, ((axis, step),))


def make_identity_position(shape: Shape) -> Position:
    """Return the position at which an array of ``shape`` is read by a loop over that shape."""
    return tuple([ORIGIN if size == 1 else make_index(axis) for axis, size in enumerate(shape)])


def compose_index(index: Index, position: Position) -> Index:
    """Return ``index`` in terms of the loop axes, given the ``position`` of its reader."""
    start, terms = index
    if len(terms) == 1 and terms[0][1] == 1:
        return position[terms[0][0]].shift(start)
    step_by_axis: dict[int, int] = {}
    for axis, step in terms:
        start += step * position[axis].start
        for loop_axis, loop_step in position[axis].terms:
            step_by_axis[loop_axis] = step_by_axis.get(loop_axis, 0) + step * loop_step
    return Index(start, tuple(sorted(term for term in step_by_axis.items() if term[1])))


def broadcast_position(position: Position, shape: Shape) -> Position:
    """Return where an operand of ``shape`` is read for the result element at ``position``."""
    position = position[len(position) - len(shape) :]
    if 1 not in shape:
        return position
    return tuple([ORIGIN if size == 1 else x for x, size in zip(position, shape, strict=True)])


def get_index_bounds(index: Index, region: Region) -> tuple[int, int]:
    """Return the least and greatest value of ``index`` over the non-empty ``region``."""
    low = high = index.start
    for axis, step in index.terms:
        first, last = step * region[axis][0], step * region[axis][-1]
        low, high = low + min(first, last), high + max(first, last)
    return low, high


def make_full_region(shape: Shape) -> Region:
    return tuple(map(range, shape))


def get_region_shape(region: Region) -> Shape:
    return tuple(map(len, region))


def count_region_elements(region: Region) -> int:
    return math.prod(map(len, region))


def broadcast_region(region: Region, shape: Shape) -> Region:
    """Return the region of an operand of ``shape`` that ``region`` of the result reads."""
    pairs = zip(region[len(region) - len(shape) :], shape, strict=True)
    return tuple([range(1) if size == 1 else axis_range for axis_range, size in pairs])


def merge_regions(regions: Iterable[Region]) -> Region:
    """Return the smallest region with unit steps that covers the non-empty ``regions``."""
    return tuple(
        range(min(r[0] for r in ranges), max(r[-1] for r in ranges) + 1)
        for ranges in zip(*regions, strict=True)
    )


def to_subscript(region: Region) -> tuple[Any, ...]:
    """Return the subscript that selects ``region``, as a view even at rank 0."""
    return (*[slice(r.start, r.stop, r.step) for r in region], ...)


def split_into_tiles(shape: Shape, element_count: int) -> Iterator[Region]:
    """Split ``shape`` into regions of about ``element_count``, keeping the last axes whole."""
    ranges_by_axis = []
    for size in reversed(shape):
        length = max(element_count, 1)
        ranges_by_axis.append([range(k, min(k + length, size)) for k in range(0, size, length)])
        element_count //= size
    return product(*reversed(ranges_by_axis))


def get_used_axes(indices: Position) -> list[int]:
    return [axis for index in indices for axis, _ in index.terms]
