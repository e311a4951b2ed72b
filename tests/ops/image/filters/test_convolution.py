"""Convolution, against exact NumPy sums."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.filters.support import KERNELS, RNG
from tests.ops.image.support import BORDERS, correlate, make_random_image


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    ("source", "dtype"),
    [("uint8", "uint8"), ("uint8", "int16"), ("int16", "uint16"), ("uint16", "int32")],
)
def test_convolution_truncates_towards_zero_and_saturates(name, source, dtype):
    image, kernel, limits = make_random_image((11, 14), source), KERNELS[name], np.iinfo(dtype)
    for border, scale in zip(BORDERS * 2, (1, 41, 0, 16, 2**32 - 1, 40000), strict=False):
        sums = correlate(image, kernel, border, 77)
        quotient = np.sign(sums) * (np.abs(sums) // (scale or max(1, abs(kernel.sum()))))
        actual = ops.convolution(
            image, kernel, scale=scale, dtype=dtype, border=border, border_value=77
        )
        assert_array_equal(actual, quotient.clip(limits.min, limits.max).astype(dtype), strict=True)


@pytest.mark.parametrize(
    "kernel", [RNG.normal(size=(5, 3)), np.outer(RNG.normal(size=5), RNG.normal(size=7))]
)
@pytest.mark.parametrize("source", ["uint8", "float64"])
def test_convolution_with_float_weights_and_flip(kernel, source):
    image = make_random_image((11, 14), source)
    actual = ops.convolution(
        image, kernel, scale=3, dtype="float64", flip=True, border="constant", border_value=2
    )
    assert_allclose(actual, correlate(image, kernel[::-1, ::-1], "constant", 2) / 3, 0, 1e-12)


@pytest.mark.parametrize(
    ("kernel", "options", "error", "message"),
    [
        ([[1, 1]], {}, opsrt.ShapeError, "odd sides"),
        ([], {}, opsrt.ShapeError, "odd sides"),
        ([[1], [1, 2, 3], [1]], {}, opsrt.ShapeError, "length 1 and 3"),
        (np.ones((1, 257)), {}, opsrt.ShapeError, "at most 255"),
        ([[0.5]], {}, opsrt.ArgumentError, "scale="),
        ([[40000]], {}, opsrt.ArgumentError, "32767"),
        ([[np.nan]], {"dtype": "float32"}, opsrt.ArgumentError, "finite"),
        ([[1]], {"scale": -1}, opsrt.ArgumentError, "scale"),
        ([[1]], {"border": "constant", "border_value": 256}, opsrt.ArgumentError, "0 to 255"),
    ],
)
def test_convolution_rejects_invalid_arguments(kernel, options, error, message):
    with pytest.raises(error, match=message):
        ops.convolution(make_random_image((4, 4)), kernel, **options)


def test_convolution_does_not_truncate_a_float_image():
    with pytest.raises(opsrt.DTypeError, match="float dtype"):
        ops.convolution(make_random_image((4, 4), "float32"), [[1]], dtype="uint8")
