"""Every peer returns the same dtype as opsrt: float32, or the image's dtype for "nearest".

OpenCV, Pillow and PyTorch can also resize uint8 to uint8, which rounds. That path is timed as "in
uint8", including the conversion of its result.
"""

from functools import partial

import cv2
import numpy as np
import onnx.parser
import onnxruntime
import tensorflow as tf
import torch
from PIL import Image
from torch.nn.functional import interpolate

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Resizing and cropping"

OPENCV_METHODS = {
    "bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
PILLOW_METHODS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos3": Image.LANCZOS}
ONNX_RESIZE = """
<ir_version: 9, opset_import: ["" : 19]>
resize (float[a, b, c, d] x, int64[4] sizes) => (float[e, f, g, h] y) {{
    y = Resize <mode = "linear", antialias = {0}, exclude_outside = {0}> (x, , , sizes)
}}
"""
RAW_OPS = {
    "bilinear": (ops.resize_bilinear, tf.raw_ops.ResizeBilinear),
    "nearest": (ops.resize_nearest_neighbor, tf.raw_ops.ResizeNearestNeighbor),
    "bicubic": (ops.resize_bicubic, tf.raw_ops.ResizeBicubic),
    "area": (ops.resize_area, tf.raw_ops.ResizeArea),
}


def load_batch(shape, channels, dtype, count=1):
    return np.stack([load_photograph(shape, channels, dtype)] * count).reshape(
        count, *shape, channels
    )


def make_opencv_peers(batch, size, method, out):
    """Return peers that call ``cv2.resize`` for each image of ``batch``, writing to one result."""
    resize = partial(cv2.resize, dsize=size[::-1], interpolation=OPENCV_METHODS[method])
    dtype = batch.dtype if method == "nearest" else np.float32

    def resize_each_image(function):
        if len(batch) == 1:
            return function(batch[0], None if out is None else out[0])
        result = np.empty((len(batch), *size, batch.shape[3]), dtype) if out is None else out
        for image, target in zip(batch, result, strict=True):
            function(image, target)
        return result

    def resize_in_uint8(image, target):
        if target is None:
            return resize(image).astype(dtype)
        target[...] = resize(image).reshape(target.shape)
        return target

    peers = {
        "OpenCV": partial(
            resize_each_image, lambda x, dst: resize(x.astype(dtype, copy=False), dst=dst)
        )
    }
    return peers | (
        {"OpenCV in uint8": partial(resize_each_image, resize_in_uint8)}
        if batch.dtype != dtype
        else {}
    )


def make_pytorch_peers(batch, size, method, antialias, channels_first):
    resize = partial(interpolate, size=size, mode=method, antialias=antialias)
    tensor = torch.from_numpy(batch).permute(*((0, 1, 2, 3) if channels_first else (0, 3, 1, 2)))

    def run_resize(input_dtype, output_dtype):
        result = resize(tensor.to(input_dtype)).to(output_dtype).numpy()
        return result if channels_first else result.transpose(0, 2, 3, 1)

    dtype = tensor.dtype if method == "nearest" else torch.float32
    peers = {"PyTorch": partial(run_resize, dtype, dtype)}
    if tensor.dtype != dtype:
        peers["PyTorch in uint8"] = partial(run_resize, torch.uint8, dtype)
    return peers


def make_onnx_runtime_peer(batch, size, antialias, channels_first):
    sizes = [*batch.shape[:2], *size] if channels_first else [len(batch), *size, batch.shape[3]]
    model = onnx.parser.parse_model(ONNX_RESIZE.format(int(antialias)))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(
        None, {"x": batch.astype("f", copy=False), "sizes": np.int64(sizes)}
    )[0]


def build_resize_case(run_opsrt, peers, batch, method, has_different_cubic=False):
    """Return a case whose agreement check allows for each peer's documented arithmetic."""
    pixel_max = 255 if batch.dtype == np.uint8 else 1

    def check_agreement(actual, expected, peer):
        errors = abs(np.float32(np.reshape(expected, actual.shape)) - actual) / pixel_max
        if peer == "TensorFlow":
            assert errors.max() <= (method != "nearest") * 1e-5, peer
        elif has_different_cubic:  # OpenCV and PyTorch do the same work, with another cubic
            assert errors.mean() < 1 / 255, peer
        elif "uint8" in peer:  # rounded and clamped after each pass
            assert errors.mean() < 0.5 / 255, peer
        else:  # these peers compute positions in float64
            assert errors.mean() < 1e-5, peer

    return BenchmarkCase(
        run_opsrt, peers, check_agreement=check_agreement, transferred=[batch, run_opsrt()]
    )


def build_image_resize_case(
    shape,
    size,
    method="bilinear",
    dtype="float32",
    channels=3,
    count=1,
    antialias=False,
    channels_first=False,
):
    batch = load_batch(shape, channels, dtype, count)
    options = {"method": method, "antialias": antialias}
    peers = {}
    if channels_first:
        batch = batch.transpose(0, 3, 1, 2).copy()
    else:
        peers["TensorFlow"] = lambda: tf.image.resize(batch, size, **options).numpy()
    if method == "bilinear" and not antialias:
        peers |= make_opencv_peers(
            batch.reshape(-1, *shape, 1) if channels_first else batch, size, method, None
        )
    if method == "bilinear":
        peers["ONNX Runtime"] = make_onnx_runtime_peer(batch, size, antialias, channels_first)
    if method == "bilinear" or (method == "bicubic" and antialias):
        peers |= make_pytorch_peers(batch, size, method, antialias, channels_first)
    if (
        antialias
        and method in PILLOW_METHODS
        and dtype == "uint8"
        and count == 1
        and not channels_first
    ):
        pillow_image = Image.fromarray(batch.squeeze())
        peers["Pillow in uint8"] = lambda: np.float32(
            pillow_image.resize(size[::-1], PILLOW_METHODS[method])
        )

    run_opsrt = partial(
        ops.image_resize, batch, size, axes=(2, 3) if channels_first else None, **options
    )
    return build_resize_case(run_opsrt, peers, batch, method)


def build_raw_op_case(shape, size, method, dtype, channels=3, count=1, *, reuse_output=False):
    batch, (op, raw_op) = load_batch(shape, channels, dtype, count), RAW_OPS[method]
    flags = {"half_pixel_centers": True} if method in ("bilinear", "bicubic") else {}
    out = op(batch, size).copy() if reuse_output else None
    peers = make_opencv_peers(batch, size, method, out)
    if not reuse_output:
        peers["TensorFlow"] = lambda: raw_op(images=batch, size=size, **flags).numpy()
        if method != "area":  # PyTorch's does not weigh pixels that are partly covered
            peers |= make_pytorch_peers(batch, size, method, False, False)

        if method == "bilinear":
            peers["ONNX Runtime"] = make_onnx_runtime_peer(batch, size, False, False)
    run_opsrt = partial(op, batch, size, out=out, **flags)
    return build_resize_case(
        run_opsrt, peers, batch, method, has_different_cubic=method == "bicubic"
    )


def build_crop_case(shape, channels, dtype, count, size):
    batch, rng = load_batch(shape, channels, dtype), np.random.default_rng(0)
    boxes = np.float32(np.sort(rng.uniform(0, 1, (count, 2, 2)), 1).reshape(count, 4))
    index = np.zeros(count, np.int32)
    run_opsrt = partial(ops.crop_and_resize, batch, boxes, index, size)
    peers = {
        "TensorFlow": lambda: (
            tf.image.crop_and_resize(batch, boxes, index, size).numpy().astype(dtype, copy=False)
        )
    }

    def run_opencv():
        crops = np.empty((count, *size, channels), dtype)
        starts, ends = (boxes.reshape(count, 2, 2) * np.subtract(shape, 1)).swapaxes(0, 1)
        steps = (ends - starts) / np.subtract(size, 1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for crop, (y, x), (y_step, x_step) in zip(crops, starts, steps, strict=True):
            matrix = np.array([[x_step, 0, x], [0, y_step, y]])
            cv2.warpAffine(batch[0], matrix, size[::-1], crop, flags)
        return crops

    def check_agreement(actual, expected, peer):
        # Only TensorFlow computes the positions in the same order of float32 operations.
        tolerance = 1 if dtype == "uint8" else 1e-5 if peer == "TensorFlow" else 1e-3
        np.testing.assert_allclose(
            np.float32(actual), np.float32(expected), 0, tolerance, err_msg=peer
        )

    if channels <= 4:
        peers["OpenCV"] = run_opencv

    return BenchmarkCase(run_opsrt, peers, check_agreement=check_agreement)


def build_gradient_case(shape, size):
    batch, grad = load_batch(shape, 3, "float32"), load_batch(size, 3, "float32")
    resize = partial(ops.image_resize, size=size, antialias=True)

    def run_pytorch():
        image = torch.from_numpy(batch).requires_grad_()
        out = interpolate(image.permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
        out.backward(torch.from_numpy(grad).permute(0, 3, 1, 2))
        return image.grad.numpy()

    tensorflow_resize = partial(tf.image.resize, size=size, antialias=True)
    peers = {
        "PyTorch": run_pytorch,
        "TensorFlow": partial(compute_tensorflow_vjp, tensorflow_resize, batch, grad),
    }
    return BenchmarkCase(lambda: opsrt.vjp(resize, batch)[1](grad), peers, tolerance=1e-5)


def compute_tensorflow_vjp(function, array, grad):
    tensor = tf.constant(array)
    with tf.GradientTape() as tape:
        tape.watch(tensor)
        out = function(tensor)
    return tape.gradient(out, tensor, tf.constant(grad)).numpy()


def build_rows():
    full_hd, hd, half, small, tiny = (1080, 1920), (720, 1280), (540, 960), (224, 224), (64, 64)
    row = partial(BenchmarkRow, "image_resize")
    thumbnail = partial(build_image_resize_case, full_hd, small, dtype="uint8", antialias=True)
    yield row("1080p to 224x224, antialiased, uint8", thumbnail, headline=True)
    for case, options in {
        "antialiased, float32": {"dtype": "float32"},
        "antialiased, grey": {"channels": 1},
        "antialiased, channels first": {"channels_first": True},
        "antialiased bicubic": {"method": "bicubic"},
        "antialiased lanczos3": {"method": "lanczos3"},
        "uint8": {"antialias": False},
    }.items():
        yield row(f"1080p to 224x224, {case}", partial(thumbnail, **options))
    yield row(
        "1080p to 224x224, antialiased, and gradient", partial(build_gradient_case, full_hd, small)
    )
    yield row("1080p to 720p, gaussian", partial(build_image_resize_case, full_hd, hd, "gaussian"))
    yield row(
        "1080p to 720p, channels first",
        partial(build_image_resize_case, full_hd, hd, channels_first=True),
    )
    yield row("64 of 64x64 to 96x96", partial(build_image_resize_case, tiny, (96, 96), count=64))
    halved = partial(build_image_resize_case, tiny, (32, 32))
    yield row("64 of 64x64 to 32x32, antialiased", partial(halved, count=64, **thumbnail.keywords))
    yield row("64x64 to 32x32", halved)
    yield row(
        "64x64 to 128x128, 64 channels",
        partial(build_image_resize_case, tiny, (128, 128), channels=64),
    )
    for method, (op, _) in RAW_OPS.items():
        main_dtype, other_dtype = (
            ("uint8", "float32") if method == "nearest" else ("float32", "uint8")
        )
        row = partial(BenchmarkRow, op.name)
        build = partial(build_raw_op_case, method=method, dtype=main_dtype)
        yield row(f"1080p to 720p, {main_dtype}", partial(build, full_hd, hd), headline=True)
        yield row(f"1080p to 720p, {other_dtype}", partial(build, full_hd, hd, dtype=other_dtype))
        yield row("1080p to 720p, outputs given", partial(build, full_hd, hd, reuse_output=True))
        yield row("1080p to 720p, grey", partial(build, full_hd, hd, channels=1))
        yield row("1001x777 to 333x259", partial(build, (777, 1001), (259, 333)))
        if method != "area":
            yield row("540p to 1080p", partial(build, half, full_hd))
    for case, *arguments in [
        ("32 boxes of 1080p to 224x224", full_hd, 3, "float32", 32, small),
        ("100 boxes of 1080p to 64x64, uint8", full_hd, 3, "uint8", 100, (64, 64)),
        ("300 boxes of 50x50x256 to 14x14", (50, 50), 256, "float32", 300, (14, 14)),
        ("4 boxes of 64x64 to 16x16", (64, 64), 3, "float32", 4, (16, 16)),
    ]:
        yield BenchmarkRow(
            "crop_and_resize", case, partial(build_crop_case, *arguments), "224" in case
        )
