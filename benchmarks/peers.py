"""Wraps JAX and PyTorch functions as benchmark peers, which take and return NumPy arrays."""

import numpy as np

_ALIGNMENT = 64


def copy_aligned(array):
    """Return a C-order copy of `array` on a 64-byte boundary, which JAX reads without copying."""
    buffer = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    offset = -buffer.ctypes.data % _ALIGNMENT
    result = np.ndarray(array.shape, array.dtype, buffer, offset)
    result[...] = array
    return result


def make_jax_peer(function, *arrays):
    """Return a peer that calls `jax.jit(function)` on `arrays` and waits for the result.

    Create `arrays` with `copy_aligned` and give the same ones to every contender.
    """
    import jax

    jax.config.update("jax_enable_x64", True)  # otherwise float64 inputs are computed in float32
    compiled = jax.jit(function)

    def call_jax():
        result = jax.block_until_ready(compiled(*arrays))
        return tuple(map(np.asarray, result)) if isinstance(result, tuple) else np.asarray(result)

    return call_jax


def make_torch_peer(function, *arrays):
    """Return a peer that calls `function` on tensors that share the memory of `arrays`."""
    import torch

    def call_torch():
        result = function(*map(torch.from_numpy, arrays))
        return [part.numpy() for part in result] if isinstance(result, tuple) else result.numpy()

    return call_torch


def make_torch_compile_peer(function, *arrays):
    """Return a peer that calls `torch.compile(function)`, specialised to the shapes of `arrays`."""
    import torch

    torch.compiler.reset()  # past its recompilation limit, a function would run uncompiled
    return make_torch_peer(torch.compile(function, dynamic=False), *arrays)
