"""Plain NumPy kernels under `opsrt.fuse`, against NumPy, `jax.jit` and `torch.compile`.

With an empty cache, `torch.compile` takes several minutes for each Mandelbrot kernel.
"""

from functools import partial

import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.kernels import jax_formulations, torch_formulations
from benchmarks.kernels.agreement import check_agreement
from benchmarks.kernels.corpus import KERNELS
from benchmarks.peers import copy_aligned, make_jax_peer, make_torch_peer

TITLE = "NumPy kernels"


def describe_inputs(kernel):
    first = kernel.build_inputs()[0]
    suffix = ", in place" * bool(kernel.updated_indices) + ", scalar loop" * kernel.is_scalar_loop
    return f"{first.dtype} {'x'.join(map(str, first.shape))}{suffix}"


def build_case(name):
    kernel = KERNELS[name]
    shared_inputs = [copy_aligned(array) for array in kernel.build_inputs()]

    def get_inputs():
        """Return the inputs of one contender, which are its own if it updates them."""
        return list(map(copy_aligned, shared_inputs)) if kernel.updated_indices else shared_inputs

    peers = {"NumPy": partial(kernel.compute_outputs, kernel.function, get_inputs())}
    for label, function in jax_formulations.list_formulations(name).items():
        peers[label] = make_jax_peer(function, *shared_inputs)
    if not kernel.is_scalar_loop:  # `torch.compile` would unroll thousands of iterations
        torch.compiler.reset()
        compiled = torch.compile(torch_formulations.get_formulation(name), dynamic=False)
        peers["torch.compile"] = make_torch_peer(
            lambda *tensors: kernel.compute_outputs(compiled, tensors), *get_inputs()
        )
    fused = partial(kernel.compute_outputs, opsrt.fuse(kernel.function), get_inputs())
    return BenchmarkCase(fused, peers, check_agreement=check_agreement)


def build_rows():
    for name, kernel in KERNELS.items():
        # opsrt runs a loop over scalars as written, so that row measures Python's interpreter.
        headline = not kernel.is_scalar_loop
        yield BenchmarkRow(name, describe_inputs(kernel), partial(build_case, name), headline)
