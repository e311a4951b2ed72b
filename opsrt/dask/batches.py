"""Runs an op on whole batch items, so that only its declared batch axes may be chunked."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.inlining import OpCallee
from opsrt.dask.chunks import ChunkedArray, get_chunked_spec, list_split_axes, make_chunking_error
from opsrt.dask.tasks import TaskFunction, TaskLayer
from opsrt.engine.ir.types import Array, DType


def _compute_items(callee: OpCallee, dtypes: Sequence[DType], *blocks: Any) -> list[Array]:
    outputs = callee.evaluate(*map(as_array, blocks))
    # A lazy array of objects is assumed to hold bytes, and may turn out to hold text.
    return [output.astype(dtype, copy=False) for output, dtype in zip(outputs, dtypes, strict=True)]


def _extend_index(index: tuple[int, ...], rank: int) -> tuple[int, ...]:
    return index + (0,) * (rank - len(index))


def split_by_batch_items(callee: OpCallee, inputs: Sequence[ChunkedArray]) -> list[ChunkedArray]:
    """Return the outputs of the op, with one task for each chunk of its batch axes."""
    call = callee.op.prepare(callee.arguments, list(map(get_chunked_spec, inputs)))
    batched_indices, batch_rank = call.batching
    for input_index, array in enumerate(inputs):
        first_item_axis = batch_rank if input_index in batched_indices else 0
        if axes := [axis for axis in list_split_axes(array) if axis >= first_item_axis]:
            raise make_chunking_error(axes)
    batch_chunks = [
        max((inputs[k].chunks[axis] for k in batched_indices), key=len)
        for axis in range(batch_rank)
    ]
    inputs = [
        array.rechunk(dict(enumerate(batch_chunks))) if k in batched_indices else array
        for k, array in enumerate(inputs)
    ]
    layer, keys = TaskLayer(inputs), {}
    compute = TaskFunction(partial(_compute_items, callee, [spec.dtype for spec in call.outputs]))
    for index in np.ndindex(*map(len, batch_chunks)):
        input_keys = [
            (array.name, *_extend_index(index if k in batched_indices else (), array.ndim))
            for k, array in enumerate(inputs)
        ]
        keys[index] = layer.add_task(compute, *input_keys)
    outputs = []
    for output_index, spec in enumerate(call.outputs):
        item_shape = (spec.shape or ())[batch_rank:]
        chunks = (*batch_chunks, *((np.nan if size is None else size,) for size in item_shape))
        block_keys = {_extend_index(index, len(chunks)): key for index, key in keys.items()}
        outputs.append(layer.create_array(block_keys, output_index, chunks, spec.dtype))
    return outputs
