"""Histograms and equalisation, against NumPy."""

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.statistics.support import LARGE_LAYOUTS, LAYOUTS, split_planes
from tests.ops.image.support import make_uniform_image


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS + LARGE_LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "bins", "offset", "span"),
    [("uint8", 256, 0, 256), ("uint8", 7, 13, 201), ("int16", 49, -3, 98)],
)
def test_histogram(engine, shape, axes, dtype, bins, offset, span):
    image = make_uniform_image(shape, dtype)
    actual = ops.image_histogram(image, bins=bins, offset=offset, range=span, axes=axes)
    for counts, plane in zip(actual.reshape(-1, bins), split_planes(image, axes), strict=True):
        in_range = plane[(plane >= offset) & (plane < offset + span)].astype(int)
        assert (
            counts.tolist() == np.bincount((in_range - offset) * bins // span, None, bins).tolist()
        )


def test_histogram_defaults_and_floats(engine):
    assert ops.image_histogram(np.int16([[-32768, -1, 0, 32767]]), bins=2).tolist() == [2, 2]
    floats = np.float32([[0, 0.4, 0.5, 1, -0.1, np.nan, np.inf]])
    assert ops.image_histogram(floats, bins=2, range=1).tolist() == [2, 1]


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS + LARGE_LAYOUTS)
@pytest.mark.parametrize(("dtype", "dtype_max"), [("uint8", 255), ("uint16", 65535)])
def test_equalize(engine, shape, axes, dtype, dtype_max):
    image = make_uniform_image(shape, dtype, 40, 200)
    actual = ops.equalize_histogram(image, axes=axes)
    for actual_plane, plane in zip(
        split_planes(actual, axes), split_planes(image, axes), strict=True
    ):
        minimum_count = (plane == plane.min()).sum()
        ranks = np.sort(plane, None).searchsorted(plane, "right")
        remaining_count = plane.size - minimum_count
        np.testing.assert_array_equal(
            actual_plane,
            (dtype_max * (ranks - minimum_count) + remaining_count // 2) // remaining_count,
        )


def test_equalize_half_black_and_constant(engine):
    assert ops.equalize_histogram(np.uint8([[0, 0, 9, 9]])).tolist() == [[0, 0, 255, 255]]
    assert ops.equalize_histogram(np.uint8([[9, 9]])).tolist() == [[9, 9]]
    assert ops.equalize_histogram(np.uint16([[9, 9]])).tolist() == [[9, 9]]
