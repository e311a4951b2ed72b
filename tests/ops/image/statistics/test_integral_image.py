"""Integral images, against cumulative sums."""

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.statistics.support import LARGE_LAYOUTS, LAYOUTS, split_planes
from tests.ops.image.support import make_uniform_image


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS + LARGE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_integral(engine, shape, axes, dtype):
    image = make_uniform_image(shape, dtype)
    expected = split_planes(image, axes).astype(float).cumsum(1).cumsum(2)
    np.testing.assert_allclose(
        split_planes(ops.integral_image(image, axes=axes), axes), expected, 1e-13
    )


def test_integral_wraps_at_32_bits(engine):
    assert (
        ops.integral_image(np.full((4200, 4100), 255, np.uint8))[-1, -1]
        == 4200 * 4100 * 255 - 2**32
    )
