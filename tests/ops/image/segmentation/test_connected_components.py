import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from opsrt import ops


def label_with_scipy(mask, connectivity=8):
    return ndimage.label(mask, ndimage.generate_binary_structure(2, connectivity // 4))


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("density", [0, 0.1, 0.45, 0.6, 1])
def test_labels_equal_those_of_scipy(connectivity, density):
    for shape in (1, 1), (1, 16), (9, 1), (20, 8), (31, 64), (400, 333):
        mask = np.random.default_rng(0).random(shape) < density
        labels, count = ops.connected_components(mask, connectivity=connectivity)
        expected_labels, expected_count = label_with_scipy(mask, connectivity)
        assert_array_equal(labels, expected_labels)
        assert count == expected_count


def test_planes_are_labelled_separately():
    masks = np.random.default_rng(0).integers(-1, 2, (2, 9, 12, 3)) * 0.5
    labels, counts = ops.connected_components(masks, connectivity=4)
    for n, channel in np.ndindex(2, 3):
        expected_labels, expected_count = label_with_scipy(masks[n, ..., channel], 4)
        assert_array_equal(labels[n, ..., channel], expected_labels)
        assert counts[n, channel] == expected_count
