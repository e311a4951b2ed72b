import numpy as np
import pytest

import opsrt
from opsrt import ops


def draw_reference(images, boxes, colors):
    images, (_, height, width, channel_count) = images.copy(), images.shape
    y, x = np.indices((height, width))
    for image, image_boxes in zip(images, boxes, strict=True):
        for box_index, box in enumerate(image_boxes):
            top, left, bottom, right = map(int, box * np.float32([height - 1, width - 1] * 2))
            within = (top <= y) & (y <= bottom) & (left <= x) & (x <= right)
            edge = (y == top) | (y == bottom) | (x == left) | (x == right)
            image[within & edge] = colors[box_index % len(colors)][:channel_count]
    return images


@pytest.mark.parametrize("shape", [(3, 17, 23, 3), (1, 1, 1, 1), (2, 1, 9, 4), (2, 40, 2, 6)])
def test_random_boxes(shape, engine):
    rng = np.random.default_rng(0)
    images, colors = rng.random(shape, np.float32), rng.random((4, 6), np.float32)
    boxes = rng.uniform(-0.3, 1.3, (len(images), 15, 4)).astype(np.float32)
    boxes[:, ::2].sort()
    expected = draw_reference(images, boxes, colors)
    np.testing.assert_array_equal(ops.draw_bounding_boxes(images, boxes, colors), expected)
    assert ops.draw_bounding_boxes(images, boxes, colors, out=images) is images
    np.testing.assert_array_equal(images, expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_default_palette_is_cycled(dtype):
    images = np.zeros((1, 1, 12, 4), opsrt.Spec((), dtype).dtype)
    dots = [[[0, (x + 0.5) / 11] * 2 for x in range(12)]]
    for colors in None, [], np.zeros((0, 4)):
        drawn = ops.draw_bounding_boxes(images, dots, colors)[0, 0].astype(float)
        assert drawn[[0, 4, 9, 11], :3].tolist() == [[1, 1, 0], [0.5, 0, 0.5], [1, 0, 1], [0, 0, 1]]
        assert (drawn[:, 3] == 1).all()
    assert (ops.draw_bounding_boxes(images[..., :1], dots) == 1).all()


def test_nan_infinite_and_huge_coordinates(engine):
    images = np.zeros((1, 3, 4, 1), np.float32)
    invisible_boxes = [
        [np.nan, 0, 1, 1],
        [0, 0, 1, np.nan],
        [-np.inf, -1e38, 1e38, np.inf],
        [9e9, 0, 9e9, 1],
    ]
    assert not ops.draw_bounding_boxes(images, [invisible_boxes]).any()
    band = ops.draw_bounding_boxes(images, [[[0.5, -np.inf, 1e300, 1e19]]])
    assert band[0, :, :, 0].tolist() == [[0] * 4, [1] * 4, [0] * 4]


def test_empty_images_and_no_boxes():
    for shape, count in ((0, 4, 4, 3), 1), ((1, 0, 4, 3), 1), ((1, 4, 4, 3), 0):
        images = np.ones(shape)
        drawn = ops.draw_bounding_boxes(images, np.zeros((len(images), count, 4)))
        np.testing.assert_array_equal(drawn, images)


@pytest.mark.parametrize(
    ("images", "boxes", "colors", "message"),
    [
        ((4, 4, 3), (1, 1, 4), (1, 3), "'images' needs shape"),
        ((2, 4, 4, 3), (1, 1, 4), (1, 3), "'boxes' needs shape"),
        ((1, 4, 4, 3), (1, 4), (1, 3), "'boxes' needs shape"),
        ((1, 4, 4, 3), (1, 1, 4), (1, 2), "'colors' needs shape"),
        ((1, 4, 4, 5), (1, 1, 4), (0, 5), "need 'colors'"),
    ],
)
def test_invalid_shapes_are_rejected(images, boxes, colors, message):
    with pytest.raises(opsrt.ShapeError, match=message):
        ops.draw_bounding_boxes(*map(np.zeros, (images, boxes, colors)))
