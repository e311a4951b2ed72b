"""Makes lazy results raise the errors of check rules and bounds checks when they are computed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.inlining import CheckCallee
from opsrt.dask.chunks import ChunkedArray, list_split_axes, make_chunking_error
from opsrt.dask.tasks import TaskFunction, TaskLayer
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.primitives import ELEMENTWISE, GATHER, INPUT, REDUCE, RESHAPE
from opsrt.engine.primitives.call import Callee


def _takes_mask(callee: Callee) -> bool:
    """Return whether ``callee`` is a check of the engine's, whose first input is ``mask.any()``."""
    return not isinstance(callee, CheckCallee)


def get_check_operands(check: Node) -> tuple[Node, ...]:
    """Return the operands of ``check``, with a mask instead of its reduction."""
    if not _takes_mask(check.params.callee):
        return check.operands
    mask, *others = check.operands
    while mask.primitive in (RESHAPE, ELEMENTWISE) and len(mask.operands) == 1:
        (mask,) = mask.operands
    return mask.operands[0] if mask.primitive is REDUCE else mask, *others


def _check_mask(callee: Callee, mask: Any, *others: Any) -> None:
    callee.evaluate(mask.any(), *others)


def _run_rule(callee: Callee, *blocks: Any) -> None:
    callee.evaluate(*map(as_array, blocks))


def _wrap_block(block: Any, check_result: Any) -> list[Any]:
    return [block]


def is_blockwise(roots: Sequence[Node], operands: Sequence[Node]) -> bool:
    """Return whether each element of ``roots`` depends only on that element of ``operands``."""
    upstream = set(sort_topologically(operands))
    return all(
        node in upstream or not node.is_variable or node.primitive in (INPUT, ELEMENTWISE, GATHER)
        for node in sort_topologically(roots)
    )


def attach_check(
    callee: Callee,
    operands: Sequence[ChunkedArray],
    outputs: Sequence[ChunkedArray],
    is_per_block: bool,
) -> list[ChunkedArray]:
    """Return ``outputs`` with blocks that depend on the tasks that run ``callee`` on ``operands``.

    A check of a mask has one task for each block. If ``is_per_block``, an output with the
    mask's chunks waits only for the task of the same block, so that its inputs can be released.
    """
    first, *others = operands
    for array in others if _takes_mask(callee) else operands:
        if axes := list_split_axes(array):
            raise make_chunking_error(axes)
    layer = TaskLayer([*operands, *outputs])
    task_function = TaskFunction(partial(_check_mask if _takes_mask(callee) else _run_rule, callee))
    other_keys = [(array.name, *[0] * array.ndim) for array in others]
    check_keys = {
        index: layer.add_task(task_function, (first.name, *index), *other_keys)
        for index in np.ndindex(first.numblocks)
    }
    barrier_key = layer.add_task(len, list(check_keys.values()))
    keys_by_output = []
    for output in outputs:
        aligned_keys = check_keys if is_per_block and output.chunks == first.chunks else {}
        keys_by_output.append(
            {
                k: layer.add_task(_wrap_block, (output.name, *k), aligned_keys.get(k, barrier_key))
                for k in np.ndindex(output.numblocks)
            }
        )
    return [
        layer.create_array(keys, 0, output.chunks, output.dtype)
        for keys, output in zip(keys_by_output, outputs, strict=True)
    ]
