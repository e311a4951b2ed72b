"""Plans the reads of gathered arrays, so that one load fetches neighbouring taps and channels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opsrt.engine.loops.instructions import Access, GatheredAxis

_MAX_LOAD_BYTES = 16
_MAX_STATIC_STRIDE = 32  # bytes; the stride of a pixel, which does not depend on the image's size


class GatherPlan(NamedTuple):
    """How one view is gathered. The views of a load group differ only in their first byte."""

    array: int
    load_group: int
    has_64_bit_offsets: bool
    strides: tuple[int | None, ...]  # None if given at run time
    is_contiguous: tuple[bool, ...]  # for each axis, whether its index runs over adjacent elements
    packed_load: int  # the index of the load that fetches the element
    load_bytes: int
    byte_offset: int  # of the element within that load


class LocatedView(NamedTuple):
    """A gathered view with its byte offset and byte strides."""

    access: Access
    axes: tuple[GatheredAxis, ...]
    offset: int
    strides: tuple[int, ...]


def _plan_packed_loads(offsets: list[int], itemsize: int) -> Iterator[tuple[int, int, list[int]]]:
    """Cover the elements at ascending ``offsets``. Yield each load's start, size and elements.

    No load extends beyond the first or the last element, so none can leave the array.
    """
    low, high = offsets[0], offsets[-1] + itemsize
    max_size = min(max(_MAX_LOAD_BYTES, itemsize), 1 << (high - low).bit_length() - 1)
    while offsets:
        first = offsets[0]
        covered = [k for k in offsets if k - first < max_size and not (k - first) % itemsize]
        size = min(max(1 << (covered[-1] + itemsize - first - 1).bit_length(), 4), max_size)
        start = first if first + size <= high else high - size
        if (first - start) % itemsize:
            start, size, covered = first, itemsize, [first]
        assert start >= low
        yield start, size, covered
        offsets = [offset for offset in offsets if offset not in covered]


def plan_gathers(
    views: Sequence[LocatedView], parameters: dict[Any, int]
) -> tuple[GatherPlan, ...]:
    """Return a plan for each view, and add the sizes and offsets to the run-time ``parameters``."""
    groups: dict[tuple[Any, ...], dict[int, int]] = {}  # the offset of each view, by its index
    for view_index, (access, axes, offset, strides) in enumerate(views):
        groups.setdefault((access.array, access.dtype, axes, strides), {})[view_index] = offset
    plans, load_index = {}, 0
    for group, ((array, dtype, axes, strides), offsets) in enumerate(groups.items()):
        extent, is_contiguous = 0, []
        for axis, ((length, is_sequential), stride) in enumerate(zip(axes, strides, strict=True)):
            parameters["gather last", group, axis] = length - 1
            parameters["gather stride", group, axis] = stride
            extent += length * max(abs(stride), 1)
            is_contiguous.append(is_sequential and stride == dtype.itemsize)
        shortest = min(map(abs, strides), default=0)
        static = tuple(s if abs(s) == shortest <= _MAX_STATIC_STRIDE else None for s in strides)
        common = array, group, extent >= 2**31, static, tuple(is_contiguous)
        for start, size, covered in _plan_packed_loads(
            sorted(set(offsets.values())), dtype.itemsize
        ):
            parameters["packed load", load_index] = start
            for view_index, offset in offsets.items():
                if offset in covered:
                    plans[view_index] = GatherPlan(*common, load_index, size, offset - start)
            load_index += 1
    return tuple(plans[view_index] for view_index in range(len(views)))
