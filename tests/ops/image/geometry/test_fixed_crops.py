import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import ops

IMAGE = np.arange(9 * 8 * 3).reshape(9, 8, 3)


@pytest.mark.parametrize("side", range(9))
def test_center_crop_rounds_its_offset_to_even(side):
    top, left = round((9 - side) / 2), round((8 - side) / 2)
    assert_array_equal(ops.center_crop(IMAGE, side), IMAGE[top : top + side, left : left + side])


def test_crop_takes_y_first():
    assert_array_equal(ops.crop(IMAGE, (7, 1), (2, 5)), IMAGE[7:, 1:6])
    assert_array_equal(ops.crop(IMAGE.T, (7, 1), (2, 5), axes=(2, 1)), IMAGE[7:, 1:6].T)


@pytest.mark.parametrize("offsets", [(-1, 0), (8, 0), (0, 4)])
def test_crop_outside_the_image_is_rejected(offsets):
    with pytest.raises(opsrt.ArgumentError, match=r"from \(0, 0\) to \(7, 3\)"):
        ops.crop(IMAGE, offsets, (2, 5))


def test_size_beyond_the_image_is_rejected():
    with pytest.raises(opsrt.ShapeError, match="'size' needs to fit"):
        ops.center_crop(IMAGE, 9)
