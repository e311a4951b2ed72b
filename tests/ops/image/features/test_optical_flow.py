import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from skimage import data

from opsrt import ops

FRAME = ndimage.gaussian_filter(data.gravel()[:256, :256], 1)
POINTS = np.random.default_rng(0).uniform(60, 196, (40, 2))


@pytest.mark.parametrize("motion", [(0, 0), (0.3, -0.6), (-6.5, 8.25)])
def test_known_motion_is_recovered(motion):
    points, found = ops.optical_flow_lucas_kanade(FRAME, ndimage.shift(FRAME, motion[::-1]), POINTS)
    assert found.all()
    assert_allclose(points, POINTS + motion, 0, 0.1)


def test_points_outside_the_frame_are_lost():
    points = [[-50, 9], [9, 1e30], [np.nan, 9], [-np.inf, 9], [0, 255]]
    found = ops.optical_flow_lucas_kanade(FRAME, FRAME, points).found
    assert found.tolist() == [False, False, False, False, True]


def test_points_without_texture_are_lost():
    stripes = np.tile(FRAME[0], (256, 1))
    assert not ops.optical_flow_lucas_kanade(stripes, stripes, POINTS).found.any()
