"""The benchmark's kernels run unchanged under `fuse` and as `jit=True` ops."""

import inspect
from types import FunctionType

import pytest

import opsrt
from benchmarks.kernels.corpus import KERNELS
from tests.engine.tracing.support import assert_compiled, assert_matches, copy_arrays

# Each kernel chains several transcendental functions or sums. `sharpe_ratio` subtracts logarithms
# near 4.6 that differ by about 0.1, which multiplies their errors by about 50.
MAX_ULPS = dict.fromkeys(KERNELS, 16) | {"sharpe_ratio": 4 * 50}
ARRAY_KERNELS = [name for name, kernel in KERNELS.items() if not kernel.is_scalar_loop]
COMPILED_SAMPLE = [
    "softmax",
    "layer_norm",
    "cross_entropy",
    "rotary_halves",
    "kmeans_assign",
    "box_iou",
    "triangle_normals",
    "jacobi_2d",
    "laplacian_roll",
    "average_cumsum",
    "color_matmul",
    "cross_power",
    "nan_zscore",
    "particle_step",
    "gray_scott_step",
]


def declare_op(function):
    """Declare a copy of `function` as an op without calculators."""
    kernel = FunctionType(function.__code__, function.__globals__)
    kernel.__kwdefaults__ = function.__kwdefaults__
    kernel.__annotations__ = {
        name: opsrt.AnyArray if parameter.default is parameter.empty else type(parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return opsrt.op(jit=True, name=f"corpus_{function.__name__}")(kernel)


def run_kernel(name, decorate):
    kernel = KERNELS[name]
    return kernel.compute_outputs(decorate(kernel.function), kernel.build_inputs(small=True))


@pytest.mark.parametrize("name", KERNELS)
def test_fused_kernel_matches_numpy(name):
    with opsrt.config(engine="numpy"):
        assert_matches(run_kernel(name, opsrt.fuse), run_kernel(name, lambda f: f), MAX_ULPS[name])


@pytest.mark.parametrize("name", [n for n, kernel in KERNELS.items() if not kernel.updated_indices])
def test_kernel_as_an_op_matches_numpy(name):
    kernel = KERNELS[name]
    inputs, declared = kernel.build_inputs(small=True), declare_op(kernel.function)
    expected = kernel.function(*copy_arrays(inputs))
    with opsrt.config(engine="numpy"):
        actual = declared(*inputs)
    assert_matches(
        tuple(actual) if isinstance(expected, tuple) else actual, expected, MAX_ULPS[name]
    )


@pytest.mark.parametrize("name", ARRAY_KERNELS)
def test_explain_tells_whether_a_kernel_compiles(name):
    kernel = KERNELS[name]
    inputs = kernel.build_inputs(small=True)
    if kernel.has_opaque_call:
        assert not opsrt.explain(kernel.function, *inputs).is_compiled
    else:
        assert_compiled(kernel.function, *inputs)


def test_engines_are_bitwise_identical(request, subtests):
    for name in KERNELS if request.config.getoption("--deep") else COMPILED_SAMPLE:
        with subtests.test(name):
            with opsrt.config(engine="numpy"):
                expected = run_kernel(name, opsrt.fuse)
            with opsrt.config(engine="compiled"):
                assert_matches(run_kernel(name, opsrt.fuse), expected)
