"""Reductions and arg-reductions, against NumPy and SciPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import opsrt
from opsrt import ops
from tests.ops.support import assert_identical, compute_gradient, sample_uniform

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# fmt: off
REDUCTIONS = {
    "reduce_sum": np.sum, "reduce_mean": np.mean, "reduce_max": np.max, "reduce_min": np.min,
    "reduce_prod": np.prod, "reduce_variance": np.var, "reduce_stdev": np.std,
    "reduce_norm1": lambda x, **options: np.sum(abs(x), **options),
    "reduce_norm2": np.linalg.vector_norm, "reduce_logsumexp": special.logsumexp,
}
SHAPES_AND_AXES = [
    ((3, 4, 5), None), ((3, 4, 5), (0, -1)), ((3, 4, 5), ()), ((600_011,), 0), ((331, 211), 0),
    ((331, 211), 1), ((150, 151, 3), 2), ((150, 151, 3), (1, 0)), ((37, 1, 41, 43), (0, 1, 3)),
    ((9, 65), None),
]
# fmt: on


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name):
    for shape, axis in SHAPES_AND_AXES:
        x = sample_uniform(shape, "float64", 0.99, 1.01) * np.sign(sample_uniform(shape) + 3)
        for keepdims in False, True:
            with opsrt.config(engine="numpy"):
                actual = opsrt.call(name, x, axis, keepdims=keepdims)
            assert_allclose(
                actual, REDUCTIONS[name](x, axis=axis, keepdims=keepdims), 1e-10, strict=True
            )


@pytest.mark.parametrize("name", ["reduce_sum", "reduce_variance", "argmax", "softmax"])
def test_results_do_not_depend_on_engine_threads_or_layout(name):
    for x in sample_uniform((331, 211)), sample_uniform((9, 211)):
        with opsrt.config(engine="numpy", threads=1):
            expected = opsrt.call(name, x, axis=0)
            assert_identical(opsrt.call(name, np.asfortranarray(x), axis=0), expected)
        with opsrt.config(engine="compiled", threads=3):
            assert_identical(opsrt.call(name, x, axis=0), expected)


def test_long_sums_stay_accurate():
    assert_identical(ops.reduce_sum(np.full(70_000, 255, "uint8")), np.uint64(255 * 70_000))
    assert_identical(
        ops.reduce_mean(np.full((70_000, 2), 1000, "float16"), 0), np.float16([1000, 1000])
    )
    assert_allclose(ops.reduce_mean(np.full((10**6, 2), 0.1, "float32"), 0), 0.1, 1e-6)
    assert_identical(
        ops.reduce_variance(np.float32([1e6 + 1, 1e6 + 3]), bias_corrected=True), np.float32(2)
    )


def test_reductions_of_empty_and_infinite_inputs():
    assert_identical(ops.reduce_max(np.empty((2, 0)), 1), [-np.inf, -np.inf])
    assert_identical(ops.reduce_min(np.empty(0, "uint8")), np.uint8(255))
    assert_identical(ops.reduce_mean(np.empty(0)), np.nan)
    assert_identical(ops.reduce_logsumexp(np.empty(0)), -np.inf)
    rows = np.float32([[-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [-np.inf, 1]])
    assert_identical(ops.reduce_logsumexp(rows, 1), np.float32([-np.inf, np.inf, np.nan, 1]))
    with pytest.raises(opsrt.ShapeError, match="needs an element"):
        ops.argmax(np.empty((2, 0)), 1)


@pytest.mark.parametrize("name", ["argmax", "argmin", "all", "any"])
def test_searches(name):
    for shape, axis in [*SHAPES_AND_AXES, ((1100, 1000), 1), ((2_500_001,), 0)]:
        if not isinstance(axis, tuple):
            x = sample_uniform(shape).round()
            x.flat[50::997] = np.nan
            with opsrt.config(engine="numpy"):
                assert_identical(opsrt.call(name, x, axis), getattr(np, name)(x, axis))


def test_argmax_over_several_axes_is_a_flat_index():
    x = sample_uniform((3, 4, 5))
    assert_identical(ops.argmax(x, (2, 0)), [x[:, k].argmax() for k in range(4)])


@pytest.mark.parametrize(("dtype", "gap"), [("float16", 10), ("float32", 18), ("float64", 40)])
def test_logarithms_of_sums_keep_small_terms(dtype, gap):
    x, small = np.array([0, -gap, -gap], dtype), math.log1p(2 * math.exp(-gap))
    assert_allclose(ops.log_softmax(x), np.array([-small, -gap, -gap], dtype), 1e-6)
    assert_allclose(ops.reduce_logsumexp(x), np.array(small, dtype), 1e-6)


def test_reduction_gradients_at_ties_and_zeros():
    assert_identical(compute_gradient(ops.reduce_prod, [2.0, 0, 3]), [0.0, 6, 0])
    assert_identical(
        compute_gradient(ops.reduce_prod, [2.0**-600, 2.0**-700]), [2.0**-700, 2.0**-600]
    )
    assert_identical(compute_gradient(ops.reduce_max, [2.0, 1, 2]), [0.5, 0, 0.5])
    assert_identical(compute_gradient(ops.reduce_norm2, [0.0, 0]), [0.0, 0])
    assert_identical(compute_gradient(ops.reduce_stdev, [1.0, 1]), [0.0, 0])
    assert_identical(
        compute_gradient(ops.reduce_logsumexp, np.float32([-1e9, -1e9])), np.float32([0.5, 0.5])
    )
