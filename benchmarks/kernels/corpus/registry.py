"""The table of kernels, and the builders of their inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Pairs of a full shape, for benchmarks, and a small shape, for tests.
ROWS = ((2048, 512), (12, 16))
VECTOR = ((1_000_000,), (100,))
GRID = ((1024, 1024), (12, 14))
IMAGE = ((512, 640, 3), (6, 8, 3))


@dataclass(frozen=True)
class Kernel:
    """A NumPy function and its inputs.

    Attributes:
        function: The kernel.
        build_inputs: Returns a tuple of new arrays; `small=True` gives ones that suit tests.
        updated_indices: The indices of the arguments that `function` updates in place. Such a
            function returns nothing.
        is_differentiable: Whether the outputs are real and differentiable in the float inputs.
        has_opaque_call: Whether it calls a function that stays in NumPy, such as an FFT.
        is_scalar_loop: Whether it is a Python loop over single elements.
    """

    function: Callable
    build_inputs: Callable
    updated_indices: tuple[int, ...] = ()
    is_differentiable: bool = True
    has_opaque_call: bool = False
    is_scalar_loop: bool = False

    def compute_outputs(self, implementation, inputs):
        """Return the result of `implementation(*inputs)`, or the arguments that it updated."""
        result = implementation(*inputs)
        return tuple(inputs[index] for index in self.updated_indices) or result


KERNELS = {}


def register_kernel(build_inputs, **properties):
    """Return a decorator that adds a function to `KERNELS`, with the `Kernel` `properties`."""

    def decorate(function):
        KERNELS[function.__name__] = Kernel(function, build_inputs, **properties)
        return function

    return decorate


def make_builder(*shapes, low=-2.0, high=2.0, dtype=np.float32):
    """Return a builder of uniform arrays; each of `shapes` is (full shape, small shape)."""

    def build_inputs(small=False):
        rng = np.random.default_rng(0)
        return tuple(rng.uniform(low, high, shape[small]).astype(dtype) for shape in shapes)

    return build_inputs


def build_complex_inputs(small=False):
    real, imaginary = make_builder(*[((400, 400), (8, 9))] * 2, dtype=np.float64)(small)
    return (real * 0.7 + 0.7j * imaginary,)
