"""`opsrt.grad` against `jax.jit(jax.grad(...))`, on a squared error of each kernel's outputs."""

from functools import partial

import jax

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.kernels.agreement import check_agreement
from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.jax_formulations import list_formulations
from benchmarks.kernels.losses import list_differentiable_names, list_float_indices, make_loss
from benchmarks.kernels.user_kernels import describe_inputs
from benchmarks.peers import copy_aligned, make_jax_peer

TITLE = "Gradients of NumPy kernels"


def build_case(name):
    inputs = [copy_aligned(array) for array in KERNELS[name].build_inputs()]
    argnums = list_float_indices(inputs)
    peers = {
        label: make_jax_peer(jax.grad(make_loss(function), argnums), *inputs)
        for label, function in list_formulations(name).items()
    }
    gradient = opsrt.grad(make_loss(KERNELS[name].function), argnums)
    return BenchmarkCase(partial(gradient, *inputs), peers, check_agreement=check_agreement)


def build_rows():
    for name in list_differentiable_names():
        yield BenchmarkRow(name, describe_inputs(KERNELS[name]), partial(build_case, name), True)
