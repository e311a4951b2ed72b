from functools import partial

import cv2
import numpy as np
import torch
import torchvision
from skimage import feature

from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from benchmarks.peers import make_torch_peer
from opsrt import ops

TITLE = "Large filters, segmentation and tracking"

REPLICATE = {"borderType": cv2.BORDER_REPLICATE}
IMAGES = {
    "1080p": partial(load_photograph, "1080p"),
    "1080p RGB": partial(load_photograph, "1080p", 3),
    "1080p float32": partial(load_photograph, "1080p", 1, "float32"),
    "224x224 RGB": partial(load_photograph, (224, 224), 3),
}


def build_image_case(op, run_opencv, image, tolerance=0, **options):
    """Return the case that times `op(image, **options)` against `run_opencv(image)`.

    `tolerance` applies to an integer image.
    """
    return BenchmarkCase(
        partial(op, image, **options),
        {"OpenCV": partial(run_opencv, image)},
        1e-5 if image.dtype.kind == "f" else tolerance,
        transferred=[image, image],
    )


def build_gaussian_case(image, sigma):
    run_opencv = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=sigma, **REPLICATE)
    return build_image_case(ops.gaussian_blur, run_opencv, image, 1, sigma=sigma)


def build_box_case(image, size):
    run_opencv = partial(cv2.blur, ksize=(size, size), **REPLICATE)
    return build_image_case(ops.box_blur, run_opencv, image, size=size)


def build_median_case(image, size):
    return build_image_case(ops.median_blur, partial(cv2.medianBlur, ksize=size), image, size=size)


def build_morphology_case(op, opencv_function, image, size):
    run_opencv = partial(opencv_function, kernel=np.ones((size, size), "uint8"))
    return build_image_case(op, run_opencv, image, size=size)


def build_convolution_case(image, size):
    kernel = np.random.default_rng(0).random((size, size), "float32") / size**2
    run_opencv = partial(cv2.filter2D, ddepth=-1, kernel=kernel, **REPLICATE)
    return build_image_case(
        ops.convolution, run_opencv, image, kernel=tuple(map(tuple, kernel.tolist()))
    )


def build_bilateral_case(image, size):
    run_opencv = partial(cv2.bilateralFilter, d=size, sigmaColor=30, sigmaSpace=3, **REPLICATE)
    options = {"size": size, "sigma_color": 30, "sigma_space": 3}
    return build_image_case(ops.bilateral_filter, run_opencv, image, 1, **options)


def build_otsu_case(image, _):
    """OpenCV also applies the threshold, so opsrt's side does too."""

    def binarize(image):
        return ops.threshold(image, int(ops.otsu_threshold(image)))

    return build_image_case(binarize, lambda x: cv2.threshold(x, 0, 255, cv2.THRESH_OTSU)[1], image)


def check_masks_agree(actual, expected, _):
    """A Gaussian mean that differs by 1 changes a few pixels."""
    assert np.mean(actual != expected) < 1e-3


def build_adaptive_case(image, method):
    code = {"mean": cv2.ADAPTIVE_THRESH_MEAN_C, "gaussian": cv2.ADAPTIVE_THRESH_GAUSSIAN_C}[method]
    return BenchmarkCase(
        partial(ops.adaptive_threshold, image, size=15, offset=4, method=method),
        {"OpenCV": partial(cv2.adaptiveThreshold, image, 255, code, cv2.THRESH_BINARY, 15, 4)},
        check_agreement=check_masks_agree if method == "gaussian" else None,
    )


def check_regions_agree(actual, expected, _):
    """The labels have to correspond one to one."""
    (labels, count), (expected_count, expected_labels) = actual, expected
    pairs = labels.astype("int64") * expected_count + expected_labels
    assert len(np.unique(pairs)) == count + 1 == expected_count


def build_components_case(image, texture):
    mask = np.uint8(image > 100) if texture == "coarse" else ops.adaptive_threshold(image, size=15)
    return BenchmarkCase(
        partial(ops.connected_components, mask),
        {"OpenCV": partial(cv2.connectedComponents, mask)},
        check_agreement=check_regions_agree,
    )


def check_tracks_agree(actual, expected, _):
    (points, found), (expected_points, status, _) = actual, expected
    assert np.array_equal(found, status[:, 0])
    assert np.allclose(points[found], expected_points[found], 0, 0.02)


def build_flow_case(image, count):
    corners = cv2.goodFeaturesToTrack(image, count, 0.01, 10)[:, 0]
    motion = np.float32([[1, 0.003, 5.3], [-0.003, 1, 2.6]])
    inputs = image, cv2.warpAffine(image, motion, image.shape[::-1]), corners
    # This flag saves OpenCV from computing a matching error for each point.
    flags = cv2.OPTFLOW_LK_GET_MIN_EIGENVALS
    return BenchmarkCase(
        partial(ops.optical_flow_lucas_kanade, *inputs),
        {"OpenCV": partial(cv2.calcOpticalFlowPyrLK, *inputs, None, flags=flags)},
        check_agreement=check_tracks_agree,
    )


def build_descriptor_case():
    """OpenCV 5's main modules have no HOG, so this row is in no headline mean."""
    image = load_photograph("640x480")
    peer = partial(feature.hog, image, cells_per_block=(2, 2))
    return BenchmarkCase(partial(ops.hog_descriptor, image), {"scikit-image": peer}, 1e-6)


def build_detector_case():
    descriptor = ops.hog_descriptor(load_photograph("1080p"))
    weights = np.random.default_rng(0).normal(0, 0.1, (15, 7, 2, 2, 9)).astype("float32")

    def score_windows(*tensors):
        scores = torch.conv2d(*(tensor.flatten(2)[None].permute(0, 3, 1, 2) for tensor in tensors))
        return scores[scores > 2]

    return BenchmarkCase(
        lambda: ops.hog_detect(descriptor, weights, threshold=2).scores,
        {"PyTorch": make_torch_peer(score_windows, descriptor, weights)},
        1e-4,
    )


def build_suppression_case(count):
    rng = np.random.default_rng(0)
    corners, sides = rng.uniform(0, 500, (count, 2)), rng.uniform(20, 200, (count, 2))
    boxes, scores = (
        np.float32(np.hstack([corners, corners + sides])),
        np.float32(rng.permutation(count) + 1),
    )
    classes, rectangles = rng.integers(0, 80, count), np.hstack([corners, sides])
    return BenchmarkCase(
        partial(ops.non_max_suppression_by_class, boxes, scores, classes, count),
        {
            "torchvision": make_torch_peer(
                partial(torchvision.ops.batched_nms, iou_threshold=0.5), boxes, scores, classes
            ),
            "OpenCV": partial(
                cv2.dnn.NMSBoxesBatched, rectangles, scores, np.int32(classes), 0, 0.5
            ),
        },
    )


# For each op: its builder, the description of its parameter, and (image, parameter) for each row.
ROWS = {
    "gaussian_blur": (
        build_gaussian_case,
        ", sigma {}",
        [("1080p", 2), ("1080p", 10), ("1080p RGB", 2), ("1080p float32", 2), ("224x224 RGB", 1)],
    ),
    "box_blur": (
        build_box_case,
        ", size {}",
        [("1080p", 15), ("1080p", 51), ("1080p float32", 15)],
    ),
    "median_blur": (
        build_median_case,
        ", size {}",
        [("1080p", 9), ("1080p", 21), ("1080p RGB", 7)],
    ),
    "erode": (partial(build_morphology_case, ops.erode, cv2.erode), ", size {}", [("1080p", 15)]),
    "dilate": (
        partial(build_morphology_case, ops.dilate, cv2.dilate),
        ", size {}",
        [("1080p", 51)],
    ),
    "convolution": (
        build_convolution_case,
        ", size {}",
        [("1080p float32", 11), ("1080p float32", 25)],
    ),
    "bilateral_filter": (build_bilateral_case, ", size {}", [("1080p", 9), ("1080p RGB", 9)]),
    "otsu_threshold": (build_otsu_case, ", then applied", [("1080p", None)]),
    "adaptive_threshold": (build_adaptive_case, ", {}", [("1080p", "mean"), ("1080p", "gaussian")]),
    "connected_components": (
        build_components_case,
        ", {}",
        [("1080p", "coarse"), ("1080p", "fine")],
    ),
    "optical_flow_lucas_kanade": (
        build_flow_case,
        ", {} points",
        [("1080p", 1000), ("1080p", 100)],
    ),
}
OPS_WITH_ANOTHER_HEADLINE = "erode", "dilate", "convolution"


def build_case(build, image_name, parameter):
    return build(IMAGES[image_name](), parameter)


def build_rows():
    for op, (build, description, cases) in ROWS.items():
        for index, (image_name, parameter) in enumerate(cases):
            yield BenchmarkRow(
                op,
                image_name + description.format(parameter),
                partial(build_case, build, image_name, parameter),
                headline=index == 0 and op not in OPS_WITH_ANOTHER_HEADLINE,
            )
    yield BenchmarkRow("hog_descriptor", "640x480", build_descriptor_case)
    yield BenchmarkRow("hog_detect", "1080p, 128x64 windows", build_detector_case, headline=True)
    for count in 5000, 500:
        yield BenchmarkRow(
            "non_max_suppression_by_class",
            f"{count:,} boxes of 80 classes",
            partial(build_suppression_case, count),
            headline=count == 5000,
        )
