"""Patches, drawing and suppression equal TensorFlow's, and suppression ONNX Runtime's too."""

import numpy as np
import pytest
from skimage import data

import opsrt
from opsrt import ops
from tests.support import import_peer

tf = import_peer("tensorflow")
onnx = import_peer("onnx")
onnxruntime = import_peer("onnxruntime")

PHOTOS = np.stack([data.astronaut()[60:121, 150:233], data.coffee()[100:161, 200:283]])


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_patches(padding, dtype, engine):
    rng = np.random.default_rng(0)
    for _ in range(25):
        image = PHOTOS[..., : rng.integers(1, 4)].astype(dtype)
        sizes, strides, rates = rng.integers(1, [[8], [10], [4]], (3, 2)).tolist()
        window = ([1, *pair, 1] for pair in (sizes, strides, rates))
        assert_identical(
            ops.extract_image_patches(
                image, sizes=sizes, strides=strides, rates=rates, padding=padding
            ),
            tf.image.extract_patches(image, *window, padding.upper()),
        )


@pytest.mark.parametrize("padding", ["valid", "same"])
def test_gradient_of_patches(padding):
    image = tf.constant(PHOTOS[:, :20, :23], tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(image)
        out = tf.image.extract_patches(
            image, [1, 4, 3, 1], [1, 2, 3, 1], [1, 1, 2, 1], padding.upper()
        )
    window = {"sizes": (4, 3), "strides": (2, 3), "rates": (1, 2), "padding": padding}
    _, pullback = opsrt.vjp(lambda x: ops.extract_image_patches(x, **window), image.numpy())
    assert_identical(pullback(out.numpy())[0], tape.gradient(out, image, out))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("channel_count", [1, 3, 4])
def test_drawing(dtype, channel_count, engine):
    rng = np.random.default_rng(1)
    images = (PHOTOS[..., np.arange(channel_count) % 3] / 255).astype(dtype)
    boxes = rng.uniform(-0.2, 1.2, (2, 60, 4)).astype(np.float32)
    boxes[:, ::2] = np.sort(boxes[:, ::2].round(1))
    boxes[:, -1] = 0.505, -0.001, 0.5, 1.001  # inverted and outside, but by less than a pixel
    colors = rng.random((7, 4), np.float32)
    assert_identical(
        ops.draw_bounding_boxes(images, boxes, colors),
        tf.image.draw_bounding_boxes(tf.constant(images), boxes, colors),
    )
    assert_identical(
        ops.draw_bounding_boxes(images, boxes),
        tf.raw_ops.DrawBoundingBoxes(images=tf.constant(images), boxes=boxes),
    )


def generate_suppression_calls(seed, dtype="float32"):
    """Yield argument tuples. Every second one is rounded, so that scores and overlaps tie."""
    rng = np.random.default_rng(seed)
    for index, count in enumerate([1, 2, 30, 30, 300, 300, 3000, 3000] * 2):
        boxes, scores = rng.uniform(0, 10, (count, 4)), rng.random(count)
        if index % 2:
            boxes, scores = boxes.round(), scores.round(1)
        for limit in 5, 100, count:
            iou = float(rng.choice([0, 0.2, 0.3, 1 / 3, 0.5, 0.6, 0.7, 1]))
            score_threshold = float(rng.choice([-np.inf, 0, 0.1, 0.3, 0.4]))
            yield boxes.astype(dtype), scores.astype(dtype), limit, iou, score_threshold


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_suppression(dtype, engine):
    for call in generate_suppression_calls(2, dtype):
        call[1][1:40:9] = np.resize([np.nan, np.inf, -np.inf], len(call[1][1:40:9]))
        expected = tf.image.non_max_suppression(*map(tf.constant, call[:2]), *call[2:])
        assert_identical(ops.non_max_suppression(*call), expected)
        assert_identical(ops.non_max_suppression_v3(*call), expected)


def test_suppression_by_overlaps(engine):
    rng = np.random.default_rng(3)
    for _, scores, *options in generate_suppression_calls(3):
        scores = scores[:700]
        overlaps = (rng.random((len(scores),) * 2) ** 8).round(1).astype(np.float32)
        assert_identical(
            ops.non_max_suppression_overlaps(overlaps, scores, *options),
            tf.image.non_max_suppression_overlaps(overlaps, scores, *options),
        )


def test_suppression_matches_onnx_runtime(engine):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 11]>
        suppress (float[1,n,4] b, float[1,1,n] s, int64 k, float t, float f) => (int64[m,3] kept)
        { kept = NonMaxSuppression(b, s, k, t, f) }
    """)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for boxes, scores, limit, iou, score_threshold in generate_suppression_calls(4):
        values = (
            boxes[None],
            scores[None, None],
            limit,
            np.float32(iou),
            np.float32(score_threshold),
        )
        (kept,) = session.run(None, dict(zip("bsktf", map(np.asarray, values), strict=True)))
        actual = ops.non_max_suppression(boxes, scores, limit, iou, score_threshold)
        assert actual.tolist() == kept[:, 2].tolist()
