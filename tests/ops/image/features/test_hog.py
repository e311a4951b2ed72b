import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data, feature

from opsrt import ops

NORMS = {"l2_hys": "L2-Hys", "l2": "L2", "l1": "L1", "l1_sqrt": "L1-sqrt"}


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("bins", "cell_size", "block_size"), [(9, 8, 2), (4, 5, 3), (1, 3, 1)])
def test_descriptor_matches_scikit_image(norm, bins, cell_size, block_size):
    for image in data.camera()[100:163, 200:290], data.astronaut()[50:114, 180:260]:
        expected = feature.hog(
            image,
            bins,
            (cell_size, cell_size),
            (block_size, block_size),
            NORMS[norm],
            feature_vector=False,
            channel_axis=2 if image.ndim == 3 else None,
        )
        actual = ops.hog_descriptor(
            image, bins=bins, cell_size=cell_size, block_size=block_size, norm=norm
        )
        assert_allclose(actual, expected, 0, 1e-6)


def test_descriptor_of_a_channels_first_batch():
    images = data.astronaut()[:64, :40].reshape(2, 32, 40, 3)
    actual = ops.hog_descriptor(images.transpose(0, 3, 1, 2), axes=(2, 3))
    assert_array_equal(actual, np.stack(list(map(ops.hog_descriptor, images))))


@pytest.mark.parametrize("stride", [1, 2])
def test_detector_scores_every_window(stride):
    rng = np.random.default_rng(0)
    descriptor, weights = rng.random((7, 8, 2, 2, 3)), rng.normal(size=(3, 2, 2, 2, 3))
    expected = {
        (4 * y, 4 * x, 4 * y + 16, 4 * x + 12): np.sum(descriptor[y : y + 3, x : x + 2] * weights)
        + 1
        for y in range(0, 5, stride)
        for x in range(0, 7, stride)
    }
    threshold = float(np.mean(list(expected.values())))
    expected = {box: score for box, score in expected.items() if score > threshold}
    boxes, scores = ops.hog_detect(
        descriptor, weights, bias=1, threshold=threshold, stride=stride, cell_size=4
    )
    assert_array_equal(boxes, list(expected))
    assert_allclose(scores, list(expected.values()), 1e-12)


def test_detector_finds_a_template_in_a_photograph():
    image = data.camera()
    template = ops.hog_descriptor(image[80:208, 200:264])
    boxes, scores = ops.hog_detect(ops.hog_descriptor(image), template - template.mean())
    assert boxes[scores.argmax()].tolist() == [80, 200, 208, 264]
