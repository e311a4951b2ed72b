"""Activation functions and softmax, against SciPy."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose
from scipy import special

import opsrt
from opsrt import ops
from tests.ops.support import assert_identical, compute_gradient, sample_uniform

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# fmt: off
SMOOTH = {
    "erf": special.erf,
    "sigmoid": special.expit,
    "softplus": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + abs(x)),
    "swish": lambda x: x * special.expit(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: np.where(x > 0, 1.0507009873554805 * x, 1.7580993408473766 * np.expm1(x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
# fmt: on


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", bfloat16])
def test_smooth_functions_are_within_four_epsilons(name, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 1e3, 4000), np.linspace(0, 6, 4000)])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    epsilon, absolute_tolerance = {2: (2**-7, 1e-7), 4: (2**-23, 1e-42), 8: (2**-52, 1e-300)}[
        x.itemsize
    ]
    actual = opsrt.call(name, x)
    assert actual.dtype == dtype
    expected = SMOOTH[name](x.astype(float))
    assert_allclose(
        actual.astype(float), expected, epsilon * (4 if x.itemsize > 2 else 1), absolute_tolerance
    )


def test_gelu_keeps_its_left_tail():
    x = np.linspace(-12, 12, 9001, dtype="float32")
    x64 = x.astype(float)
    # Rounding x * x moves the tail by that many units.
    assert np.all(
        abs(ops.gelu(x) - x64 * special.ndtr(x64))
        <= 2**-23 * (5 + x64**2 / 2) * abs(x64 * special.ndtr(x64))
    )
    tanh = np.tanh(math.sqrt(2 / math.pi) * (x64 + 0.044715 * x64**3))
    assert_allclose(ops.gelu(x, approximate=True), x64 * (1 + tanh) / 2, 1e-6, 1e-7)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_activations_at_the_limits(dtype):
    x = np.array([-np.inf, np.inf, np.nan], dtype)
    limits = {"erf": (-1, 1), "sigmoid": (0, 1), "hardsigmoid": (0, 1), "elu": (-1, np.inf)}
    limits |= dict.fromkeys(["relu", "softplus", "swish", "mish", "gelu"], (0, np.inf))
    for name, expected in limits.items():
        assert_identical(opsrt.call(name, x), np.array([*expected, np.nan], dtype))


@pytest.mark.parametrize(("shape", "axis"), [((4, 5), 0), ((331, 211), 1), ((20_000, 3), -1)])
def test_softmax(shape, axis):
    x = sample_uniform(shape) + 1000
    x64 = x.astype(float)
    assert_allclose(ops.softmax(x, axis=axis), special.softmax(x64, axis), 1e-6)
    assert_allclose(ops.log_softmax(x, axis=axis), special.log_softmax(x64, axis), 1e-6, 3e-7)


def test_softmax_of_an_infinite_logit_is_nan():
    assert_identical(ops.softmax([np.inf, 1.0]), [np.nan, np.nan])


def test_activation_gradients_in_the_tails():
    assert_identical(compute_gradient(lambda x: 2 * ops.swish(x), [-np.inf]), [0.0])
    assert_allclose(compute_gradient(ops.softsign, np.float32([1e6])), (1 + 1e6) ** -2, 1e-6)
