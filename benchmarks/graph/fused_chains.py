"""Chains of image ops under `opsrt.fuse`, against each peer's fastest formulation of the chain."""

from functools import partial

import cv2
import jax.numpy as jnp
import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.graph.edge_detection import THRESHOLD, detect_edges, detect_edges_in_opencv
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from benchmarks.peers import copy_aligned, make_jax_peer
from opsrt import ops

TITLE = "Fused chains"
SCALE, SHIFT = np.float32([2, 4, 3]), np.float32([-1, 0.1, 0.2])
MEAN, DEVIATION = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])
HUE_SHIFT, SATURATION_FACTOR = 0.1, 1.4


def correlate_in_jax(image, vertical_taps, horizontal_taps):
    """Apply a separable filter, with a replicated border."""
    height, width = image.shape
    padded = jnp.pad(image, len(vertical_taps) // 2, "edge")
    rows = sum(tap * padded[y : y + height] for y, tap in enumerate(vertical_taps) if tap)
    return sum(tap * rows[:, x : x + width] for x, tap in enumerate(horizontal_taps) if tap)


def detect_edges_in_jax(gray):
    binomial, smoothing, difference = (1, 4, 6, 4, 1), (1, 2, 1), (-1, 0, 1)
    total = correlate_in_jax(gray.astype(np.uint16), binomial, binomial)
    blurred = ((total + 128) >> 8).astype(np.int16)
    gx = correlate_in_jax(blurred, smoothing, difference)
    gy = correlate_in_jax(blurred, difference, smoothing)
    return (abs(gx) + abs(gy) > THRESHOLD).astype(np.uint8) * 255


def build_edges_case(size):
    gray = copy_aligned(load_photograph(size))
    peers = {
        "OpenCV": partial(detect_edges_in_opencv, gray),
        "JAX": make_jax_peer(detect_edges_in_jax, gray),
    }
    return BenchmarkCase(partial(detect_edges, gray), peers, transferred=[gray, gray])


def build_yuv_case(size):
    @opsrt.fuse
    def convert_to_yuv(rgb):
        return ops.rgb_to_yuv(ops.convert_image_dtype(rgb, "float32")) * SCALE + SHIFT

    # The peers get the whole chain folded into one matrix, with a row for each input channel.
    weights = ops.rgb_to_yuv(np.eye(3, dtype=np.float32)) * SCALE / 255
    affine = np.c_[weights.T, SHIFT]
    rgb = copy_aligned(load_photograph(size, 3))

    def convert_in_torch():
        pixels = torch.from_numpy(rgb).view(-1, 3).float()
        return torch.addmm(torch.from_numpy(SHIFT), pixels, torch.from_numpy(weights)).numpy()

    def convert_in_jax(rgb):
        return sum(rgb[..., index, None] * row for index, row in enumerate(weights)) + SHIFT

    peers = {
        "OpenCV": lambda: cv2.transform(rgb.astype(np.float32), affine),
        "PyTorch": convert_in_torch,
        "JAX": make_jax_peer(convert_in_jax, rgb),
    }
    return BenchmarkCase(partial(convert_to_yuv, rgb), peers, 1e-5, transferred=[rgb] * 5)


def build_resize_case(size):
    @opsrt.fuse
    def preprocess_image(rgb):
        resized = ops.image_resize(rgb, (224, 224), antialias=True)
        return ((resized - MEAN) / DEVIATION).transpose(2, 0, 1)

    def preprocess_in_torch(dtype):
        planes = torch.from_numpy(rgb)[None].permute(0, 3, 1, 2).to(dtype)
        resized = torch.nn.functional.interpolate(
            planes, (224, 224), mode="bilinear", antialias=True
        )
        mean, deviation = (torch.from_numpy(x)[:, None, None] for x in (MEAN, DEVIATION))
        return ((resized[0].contiguous() - mean) / deviation).numpy()

    @tf.function
    def preprocess_in_tensorflow(rgb):
        resized = tf.image.resize(rgb, (224, 224), antialias=True)
        return tf.transpose((resized - MEAN) / DEVIATION, (2, 0, 1))

    def check_agreement(actual, expected, peer_name):
        # PyTorch's uint8 path rounds after each axis.
        np.testing.assert_allclose(actual, expected, 0, 1.1 / 57 if "uint8" in peer_name else 1e-3)

    rgb = load_photograph(size, 3)
    peers = {
        "PyTorch uint8": partial(preprocess_in_torch, torch.uint8),
        "PyTorch": partial(preprocess_in_torch, torch.float32),
        "TensorFlow": lambda: preprocess_in_tensorflow(rgb).numpy(),
    }
    return BenchmarkCase(partial(preprocess_image, rgb), peers, check_agreement=check_agreement)


def adjust_colors_in_jax(rgb):
    """Shift the hue, scale the saturation and clip, with one conversion to HSV and back."""
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    value = jnp.maximum(jnp.maximum(red, green), blue)
    chroma = value - jnp.minimum(jnp.minimum(red, green), blue)
    offset = jnp.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sector = jnp.where(value == red, green - blue, offset) / jnp.maximum(chroma, 1e-20)
    phase = (sector + 6 * HUE_SHIFT)[..., None] + np.float32([5, 3, 1])
    phase -= 6 * jnp.floor(phase * (1 / 6))
    weight = jnp.minimum(phase, 4 - phase).clip(0, 1)
    chroma = jnp.minimum(chroma * SATURATION_FACTOR, value)
    return (value[..., None] - chroma[..., None] * weight).clip(0.1, 0.9)


def adjust_colors_in_opencv(rgb):
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    affine = np.c_[np.diag([1, SATURATION_FACTOR, 1]), [360 * HUE_SHIFT, 0, 0]]
    cv2.min(cv2.transform(hsv, affine, hsv), (720, 1, 1, 0), hsv)
    result = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    return result.clip(0.1, 0.9, out=result)


def build_color_case(size):
    @opsrt.fuse
    def adjust_colors(rgb):
        adjusted = ops.adjust_saturation(ops.adjust_hue(rgb, HUE_SHIFT), SATURATION_FACTOR)
        return np.clip(adjusted, 0.1, 0.9)

    @tf.function
    def adjust_colors_in_tensorflow(rgb):
        shifted = tf.image.adjust_hue(rgb, HUE_SHIFT)
        return tf.clip_by_value(tf.image.adjust_saturation(shifted, SATURATION_FACTOR), 0.1, 0.9)

    rgb = copy_aligned(load_photograph(size, 3, "float32"))
    peers = {
        "TensorFlow": lambda: adjust_colors_in_tensorflow(rgb).numpy(),
        "OpenCV": partial(adjust_colors_in_opencv, rgb),
        "JAX": make_jax_peer(adjust_colors_in_jax, rgb),
    }
    return BenchmarkCase(partial(adjust_colors, rgb), peers, 1e-5, transferred=[rgb, rgb])


CHAINS = {
    "blur, Sobel, magnitude, threshold": build_edges_case,
    "to float, YUV, scale, shift": build_yuv_case,
    "resize, normalise, channels first": build_resize_case,
    "hue, saturation, clip": build_color_case,
}


def build_rows():
    for name, build in CHAINS.items():
        for size in "1080p", "4K", "640x480", "1001x777":
            yield BenchmarkRow(name, size, partial(build, size), headline=size == "1080p")
