from functools import partial

import cv2
import numpy as np
import onnx.parser
import onnxruntime
import tensorflow as tf
import torch
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Patches, drawing and suppression"

SUPPRESSION_MODEL = """
    <ir_version: 8, opset_import: ["": 11]>
    suppress (float[1,n,4] b, float[1,1,n] s, int64 k, float t) => (int64[m,3] kept)
    { kept = NonMaxSuppression(b, s, k, t) }
"""


def build_patches_case(shape, dtype, size, stride, padding):
    count, height, width, channel_count = shape
    image = load_photograph((count * height, width), channel_count, dtype).reshape(shape)
    window = {"sizes": (size, size), "strides": (stride, stride), "padding": padding}
    margin = size // 2 * (padding == "same")
    tensorflow_arguments = [1, size, size, 1], [1, stride, stride, 1], [1] * 4, padding.upper()

    def run_numpy():
        padded = np.pad(image, [(0, 0), (margin,) * 2, (margin,) * 2, (0, 0)]) if margin else image
        windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        windows = windows.transpose(0, 1, 2, 4, 5, 3)
        # Viewed as one opaque element, each patch row is copied in a single step.
        patch_rows = windows.reshape(*windows.shape[:4], -1)
        return patch_rows.view(f"V{size * channel_count * image.itemsize}").copy().view(dtype)

    def run_opencv():
        padded = cv2.copyMakeBorder(image[0], *[margin] * 4, cv2.BORDER_CONSTANT)
        return cv2.merge([padded[y : y + height, x : x + width] for y, x in np.ndindex(size, size)])

    def run_pytorch():
        tensor = torch.from_numpy(image)
        padded = torch.nn.functional.pad(tensor, (0, 0, *[margin] * 4)) if margin else tensor
        windows = padded.unfold(1, size, stride).unfold(2, size, stride)
        return windows.permute(0, 1, 2, 4, 5, 3).contiguous().numpy()

    peers = {
        "TensorFlow": lambda: tf.image.extract_patches(image, *tensorflow_arguments).numpy(),
        "NumPy": run_numpy,
        "PyTorch": run_pytorch,
    }
    if (count, stride, padding) == (1, 1, "same"):
        peers["OpenCV"] = run_opencv
    run_opsrt = partial(ops.extract_image_patches, image, **window)
    return BenchmarkCase(run_opsrt, peers, transferred=[image, run_opsrt().copy()])


def generate_detections(count, object_count):
    """Return ``count`` boxes in [0, 1], clustered around objects like a detector's, and scores."""
    rng = np.random.default_rng(0)
    object_indices = rng.integers(object_count, size=count)
    centres = rng.uniform(0.15, 0.85, (object_count, 2))
    radii = rng.uniform(0.01, 0.1, (object_count, 2))
    boxes = np.hstack([centres - radii, centres + radii])[object_indices]
    boxes += np.tile(radii[object_indices], 2) * rng.uniform(-0.4, 0.4, (count, 4))
    return boxes.astype(np.float32), np.float32(rng.permutation(count) + 1) / count


def build_drawing_case(size, count, in_place=False):
    images = load_photograph(size, 3, "float32")[None]
    boxes = generate_detections(count, count)[0][None]
    colors = np.random.default_rng(0).random((10, 3), np.float32)
    scale, color_list = np.float32(images.shape[1:3] * 2) - 1, colors.tolist()
    opencv_image, out = images[0].copy(), images if in_place else None

    def run_opencv():
        canvas = opencv_image if in_place else opencv_image.copy()
        for k, (top, left, bottom, right) in enumerate((boxes[0] * scale).astype(int).tolist()):
            cv2.rectangle(canvas, (left, top), (right, bottom), color_list[k % 10])
        return canvas

    peers = {"OpenCV": run_opencv}
    if not in_place:
        peers["TensorFlow"] = lambda: tf.image.draw_bounding_boxes(images, boxes, colors).numpy()
    run_opsrt = partial(ops.draw_bounding_boxes, images, boxes, colors, out=out)
    return BenchmarkCase(run_opsrt, peers, transferred=[] if in_place else [images, images])


def suppress_overlaps_numpy(overlaps, scores, max_count):
    """Suppress greedily. ``overlaps`` is symmetric, so its contiguous rows are read."""
    candidates, kept = np.argsort(-scores), []
    while len(candidates) and len(kept) < max_count:
        index, candidates = candidates[0], candidates[1:]
        kept.append(index)
        candidates = candidates[overlaps[index].take(candidates) <= 0.5]
    return np.array(kept)


def build_suppression_case(name, count, object_count, max_count):
    op, (boxes, scores) = opsrt.get(name), generate_detections(count, object_count)
    session = onnxruntime.InferenceSession(
        onnx.parser.parse_model(SUPPRESSION_MODEL).SerializeToString()
    )
    values = boxes[None], scores[None, None], np.array(max_count), np.array(0.5, np.float32)
    feed = dict(zip("bskt", values, strict=True))
    peers = {
        "TensorFlow": lambda: tf.image.non_max_suppression(boxes, scores, max_count, 0.5).numpy(),
        "ONNX Runtime": lambda: session.run(None, feed)[0][:, 2],
    }
    if max_count == count:  # OpenCV's limit is on candidates, not on results
        rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float)
        peers["OpenCV"] = lambda: cv2.dnn.NMSBoxes(rectangles, scores, 0, 0.5)
    return BenchmarkCase(lambda: op(boxes, scores, max_count, 0.5), peers)


def build_overlaps_case(count, object_count):
    boxes, scores = generate_detections(count, object_count)
    low, high = boxes[:, :2], boxes[:, 2:]
    intersections = (
        (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None])).clip(0).prod(-1)
    )
    areas = (high - low).prod(-1)
    arguments = intersections / (areas + areas[:, None] - intersections), scores, count
    peers = {
        "TensorFlow": lambda: tf.image.non_max_suppression_overlaps(*arguments).numpy(),
        "NumPy": partial(suppress_overlaps_numpy, *arguments),
    }
    return BenchmarkCase(lambda: ops.non_max_suppression_overlaps(*arguments), peers)


def build_rows():
    for case, *arguments in [
        ("1080p, 16x16 tiles", (1, 1080, 1920, 3), "float32", 16, 16, "valid"),
        ("1080p uint8, 3x3", (1, 1080, 1920, 3), "uint8", 3, 1, "same"),
        ("1080p grey uint8, 3x3", (1, 1080, 1920, 1), "uint8", 3, 1, "same"),
        ("640x480, 3x3", (1, 480, 640, 3), "float32", 3, 1, "same"),
        ("64 of 224x224, 16x16 tiles", (64, 224, 224, 3), "float32", 16, 16, "valid"),
        ("8 of 28x28x128, 3x3", (8, 28, 28, 128), "float32", 3, 1, "same"),
        ("64x64, 3x3", (1, 64, 64, 3), "float32", 3, 1, "same"),
    ]:
        is_headline = case.startswith("1080p,")
        yield BenchmarkRow(
            "extract_image_patches",
            case,
            partial(build_patches_case, *arguments),
            headline=is_headline,
        )
    name = "draw_bounding_boxes"
    yield BenchmarkRow(
        name, "1080p, 100 boxes", partial(build_drawing_case, "1080p", 100), headline=True
    )
    yield BenchmarkRow(
        name, "1080p, 100 boxes, in place", partial(build_drawing_case, "1080p", 100, True)
    )
    yield BenchmarkRow(name, "64x64, 5 boxes", partial(build_drawing_case, "64x64", 5))
    for name in "non_max_suppression", "non_max_suppression_v3":
        build = partial(build_suppression_case, name, 10_000, 100, 10_000)
        yield BenchmarkRow(name, "10,000 boxes of 100 objects", build, headline=True)
    for case, *arguments in [
        ("the best 100 of 25,000 boxes", 25_000, 100, 100),
        ("5,000 scattered boxes", 5000, 5000, 5000),
        ("100 boxes", 100, 10, 100),
    ]:
        yield BenchmarkRow(
            "non_max_suppression",
            case,
            partial(build_suppression_case, "non_max_suppression", *arguments),
        )
    name = "non_max_suppression_overlaps"
    yield BenchmarkRow(
        name, "3,000 boxes of 100 objects", partial(build_overlaps_case, 3000, 100), headline=True
    )
    yield BenchmarkRow(name, "100 boxes", partial(build_overlaps_case, 100, 10))
