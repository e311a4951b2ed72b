"""Groups the accesses of a loop nest into streams, each of which has one address per iteration."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opsrt.engine.ir.types import DType
from opsrt.engine.loops.instructions import COORDINATE
from opsrt.engine.loops.lowering import MAX_PITCH, LoopBody

PREFETCH_BYTES = 2048  # between what a loop reads and what it prefetches
_FOLD_PREFETCH_BYTES = 256
_MAX_DISPLACEMENT = 128


class Stream(NamedTuple):
    """A traversal of one array. Interleaved channels share a stream, each in its own lane."""

    array: int
    dtype: DType
    pitch: int | None  # elements from one column to the next; None if given at run time
    span: int  # lanes, from the first that is used to the last
    anchor: int | None = None  # an earlier stream whose address this one follows
    displacement: int = 0  # in bytes, from the anchor


def group_streams(
    body: LoopBody,
    offsets: Sequence[int],
    strides: Sequence[tuple[int, ...]],
    parameters: dict[Any, int],
    is_scalar: bool,
) -> tuple[tuple[Stream, ...], tuple[tuple[int, int], ...]]:
    """Return the streams, and the stream and lane of each access.

    ``offsets`` and ``strides`` give each access's first byte, and its byte strides along the fold,
    the batch axes, the rows and the columns.
    """
    accesses, stored = list(body.accesses), {access for access, _ in body.stores}
    groups: dict[Any, list[int]] = {}
    for index, access in enumerate(accesses):
        groups.setdefault((access.array, strides[index]), []).append(index)
    streams: list[Stream] = []
    lanes = {}
    for (array, group_strides), members in groups.items():
        dtype, column_stride = accesses[members[0]].dtype, group_strides[-1]
        members.sort(key=offsets.__getitem__)
        anchors: dict[Any, tuple[int, int]] = {}
        while members:
            first = offsets[members[0]]
            pitch: int | None = column_stride // dtype.itemsize
            channels = [m for m in members if offsets[m] - first < column_stride] or members[:1]
            has_gaps = members[0] in stored and len(channels) != pitch
            is_unaligned = any(
                n % dtype.itemsize for n in (column_stride, *(offsets[m] for m in channels))
            )
            is_irregular = has_gaps or is_unaligned or pitch not in range(MAX_PITCH + 1)
            if array == COORDINATE or is_scalar or is_irregular:
                pitch, channels = None if column_stride or is_scalar else 0, members[:1]
            for member in channels:
                lanes[member] = len(streams), (offsets[member] - first) // dtype.itemsize
            stream = Stream(array, dtype, pitch, lanes[channels[-1]][1] + 1)
            # Neighbours within a row are a fixed distance apart, whatever the array's shape.
            row_key = accesses[members[0]].position[:-1]
            anchor, anchor_offset = anchors.get(row_key, (None, first))
            if anchor is not None and pitch == 1 and first - anchor_offset <= _MAX_DISPLACEMENT:
                stream = stream._replace(anchor=anchor, displacement=first - anchor_offset)
            else:
                anchors[row_key] = len(streams), first
            parameters["offset", len(streams)] = first
            parameters.update(
                {("stride", len(streams), k): n for k, n in enumerate(group_strides, -1)}
            )
            streams.append(stream)
            members = members[len(channels) :]
    return tuple(streams), tuple(lanes[index] for index in range(len(accesses)))


def choose_prefetch_distances(
    streams: Sequence[Stream], batch_rank: int, row_length: int, parameters: dict[Any, int]
) -> None:
    """Set how far ahead each array is prefetched: along its row, or else in a later row."""
    indices = range(len(streams))
    row_bytes = [row_length * abs(parameters["stride", k, batch_rank + 1]) for k in indices]
    rows_ahead = -(-2 * PREFETCH_BYTES // max(sum(row_bytes), 1))
    for index, stream in enumerate(streams):
        distance = rows_ahead * parameters["stride", index, batch_rank]
        if parameters["stride", index, -1]:
            distance = _FOLD_PREFETCH_BYTES
        elif row_bytes[index] >= 2 * PREFETCH_BYTES:
            distance = PREFETCH_BYTES
        parameters["prefetch distance", stream.array] = distance
