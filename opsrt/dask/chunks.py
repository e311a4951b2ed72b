"""The chunk layout of Dask arrays, and the error for a layout that cannot be split."""

import math
from collections.abc import Iterable
from typing import Any

import dask.array as da

from opsrt.core.spec import Spec
from opsrt.errors import ShapeError

type ChunkedArray = Any  # a dask.array.Array
type Chunks = tuple[tuple[Any, ...], ...]  # the chunk sizes along each axis; NaN is unknown
type BlockIndex = tuple[int, ...]


class ChunkingError(ShapeError):
    """A computation would have to gather the chunks of an array."""


def make_chunking_error(axes: Iterable[int]) -> ChunkingError:
    rechunk_argument = dict.fromkeys(axes, -1)
    return ChunkingError(
        f"the computation cannot be split along axis {', '.join(map(str, rechunk_argument))}, "
        f"which has several chunks; join them first with .rechunk({rechunk_argument})"
    )


def get_chunked_spec(array: Any) -> Spec:
    if not isinstance(array, da.Array):
        raise ShapeError(f"needs a Dask array, got a {type(array).__name__}")
    if any(map(math.isnan, array.shape)):
        raise ShapeError("needs chunks of known sizes; call .compute_chunk_sizes() first")
    return Spec(array.shape, array.dtype)


def list_split_axes(array: ChunkedArray) -> list[int]:
    """List the axes along which ``array`` has several chunks."""
    return [axis for axis, count in enumerate(array.numblocks) if count > 1]


def as_chunked(array: Any) -> ChunkedArray:
    """Return a Dask array unchanged, and a NumPy array as a Dask array of one chunk."""
    return array if isinstance(array, da.Array) else da.from_array(array, -1, name=False)
