"""Benchmarks of the joins and views in `opsrt/ops/shape`."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.harness import BenchmarkRow
from benchmarks.ops.array_cases import (
    SHAPE,
    SIGNED,
    Formulations,
    build_headline_row,
    build_random_case,
)
from opsrt import ops

TITLE = "Joins and views"

# The formulations in opsrt, NumPy and PyTorch of the ops that touch no element. JAX has no views.
# fmt: off
VIEWS = {
    "reshape": (lambda x: ops.reshape(x, -1), lambda x: np.reshape(x, -1), lambda x: x.reshape(-1)),
    "transpose": (ops.transpose, np.transpose, torch.t),
    "squeeze": (ops.squeeze, np.squeeze, torch.squeeze),
    "expand_dims": (lambda x: ops.expand_dims(x, 0),
                    lambda x: np.expand_dims(x, 0), lambda x: x.unsqueeze(0)),
    "reverse": (ops.reverse, np.flip, None),
    "broadcast_to": (lambda x: ops.broadcast_to(x, (2, *SHAPE)),
                     lambda x: np.broadcast_to(x, (2, *SHAPE)), lambda x: x.expand(2, *SHAPE)),
    "strided_slice": (lambda x: ops.strided_slice(x, (1,), (999,), (2,)),
                      lambda x: x[1:999:2], lambda x: x[1:999:2]),
    "split": (lambda x: ops.split(x, 4), lambda x: np.split(x, 4), lambda x: x.chunk(4)),
    "split_v": (lambda x: ops.split_v(x, (500, 1500)),
                lambda x: np.split(x, [500]), lambda x: x.split([500, 1500])),
    "unstack": (ops.unstack, np.unstack, torch.unbind),
    "shape_of": (ops.shape_of, lambda x: np.array(x.shape), None),
    "size": (ops.size, lambda x: np.array(x.size), None),
    "rank": (ops.rank, lambda x: np.array(x.ndim), None),
}
# fmt: on


def get_join_formulations(op, function_name, axis):
    """Return the formulations of `op`, which the peers call `function_name` and give a tuple."""

    def make_variadic(module):
        return lambda *arrays: getattr(module, function_name)(arrays, axis=axis)

    return Formulations(partial(op, axis=axis), *map(make_variadic, (np, torch, jnp)))


def build_rows():
    for name in "concat", "stack":
        formulations = get_join_formulations(getattr(ops, name), name, 0)
        yield build_headline_row(name, formulations, input_count=2)
    build = partial(build_random_case, get_join_formulations(ops.stack, "stack", -1), SIGNED, 2)
    yield BenchmarkRow("stack", "4M float32, as channels", build)
    tile = [lambda x, module=module: module.tile(x, (1, 2)) for module in (ops, np, torch, jnp)]
    yield build_headline_row("tile", Formulations(*tile))
    for name, functions in VIEWS.items():
        build = partial(build_random_case, Formulations(*functions), is_memory_bound=False)
        yield BenchmarkRow(name, "4M float32", build, call_only=True)
