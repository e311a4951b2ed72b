"""The fixed costs: of calling a trivial op, tracing again, compiling, and starting a process."""

import itertools
import random
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.peers import make_jax_peer, make_torch_compile_peer

TITLE = "Call overhead and start-up"
OPTIONS = SimpleNamespace(gain=0.5)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x)
def copy_eagerly(x: opsrt.Floats) -> opsrt.Floats:
    return x.copy()


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def copy_with_jit(x: opsrt.Floats) -> opsrt.Floats:
    return x.copy()


@torch.library.custom_op("benchmarks::copy", mutates_args=())
def copy_in_torch(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(x.numpy().copy())


def build_trivial_call_case(op):
    x = np.ones(4, np.float32)
    peers = {"PyTorch custom_op": partial(copy_in_torch, torch.from_numpy(x))}
    return BenchmarkCase(partial(op, x), peers)


def apply_chain(x, gain):
    """Make 100 NumPy calls, so that 0.1 ms in a row is 1 µs for each call."""
    for _ in range(50):
        x = x * gain + 1
    return x


def apply_chain_with_constant(x):
    return apply_chain(x, 0.5)


def apply_chain_with_mutable_state(x):
    return apply_chain(x, OPTIONS.gain)


def build_tracing_case(function):
    """Time `function` under `fuse`, which traces it on every call if it reads mutable state."""
    x = np.linspace(0, 1, 65_536, dtype=np.float32)
    return BenchmarkCase(partial(opsrt.fuse(function), x), {"NumPy": partial(function, x)})


def make_random_kernel(library, seed):
    """Return a kernel of 12 random operations and a normalization, which no cache contains."""
    names = random.Random(seed).choices(["add", "subtract", "multiply", "maximum"], k=12)
    operations = [getattr(library, name) for name in names]

    def compute_kernel(x, y):
        for operation in operations:
            x = operation(x, y)
        exponentials = library.exp(x)
        return exponentials / exponentials.sum(axis=-1, keepdims=True)

    return compute_kernel


def build_first_call_case():
    inputs = np.random.default_rng(0).random((2, 256, 256), np.float32)
    first_seed = random.getrandbits(64)  # the disk caches hold the kernels of earlier runs

    def make_contender(library, compile_kernel):
        seeds = itertools.count(first_seed)
        return lambda: compile_kernel(make_random_kernel(library, next(seeds)), *inputs)()

    def compile_with_opsrt(kernel, *arrays):
        def call_compiled():
            with opsrt.config(engine="compiled"):
                return opsrt.fuse(kernel)(*arrays)

        return call_compiled

    peers = {
        "JAX": make_contender(jnp, make_jax_peer),
        "torch.compile": make_contender(torch, make_torch_compile_peer),
    }
    return BenchmarkCase(make_contender(np, compile_with_opsrt), peers, tolerance=1e-5)


def run_in_new_process(code):
    return subprocess.run([sys.executable, "-c", code], check=True).returncode


def build_startup_case():
    code = "import numpy, opsrt; opsrt.ops.derivative(numpy.zeros((1080, 1920), 'uint8'))"
    peers = {"import numpy": partial(run_in_new_process, "import numpy")}
    return BenchmarkCase(partial(run_in_new_process, code), peers)


def build_rows():
    for case, op in ("4 floats", copy_eagerly), ("4 floats, jit=True", copy_with_jit):
        yield BenchmarkRow("a trivial op", case, partial(build_trivial_call_case, op))
    for case, function in [
        ("traced once", apply_chain_with_constant),
        ("traced on every call", apply_chain_with_mutable_state),
    ]:
        yield BenchmarkRow("100 fused NumPy calls", case, partial(build_tracing_case, function))
    yield BenchmarkRow("first compiled call", "a new kernel, 256x256", build_first_call_case)
    yield BenchmarkRow("import and one derivative", "1080p, new process", build_startup_case)
