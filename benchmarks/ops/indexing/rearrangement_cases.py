"""Benchmark cases for the ops that rearrange blocks, pad and scan."""

from functools import partial
from itertools import product

import cv2
import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.harness import BenchmarkCase
from benchmarks.onnx_peers import make_onnx_peer
from benchmarks.ops.indexing.case_utils import ORT, TF, TORCH, make_tensor_peer, make_uniform
from benchmarks.peers import copy_aligned, make_jax_peer
from opsrt import ops

RGB_BATCH, PLANAR_BATCH, DEEP_BATCH = (16, 456, 456, 3), (16, 3, 456, 456), (16, 100, 100, 64)
BLOCK_OFFSETS = list(product(range(2), repeat=2))


def view_as_records(array):
    """View the last axis as one opaque element, which NumPy copies in a single step."""
    return array.view(f"V{array.shape[-1] * array.itemsize}")[..., 0]


def build_depth_case(name, shape, layout="NHWC", dtype="float32"):
    """Return the case of `space_to_depth` or `depth_to_space` for an image of `shape`."""
    x = make_uniform(shape, dtype)
    if layout == "NHWC":
        n, h, w, c = shape
        split_shape, order = (n, h // 2, 2, w // 2, 2 * c), (0, 1, 3, 2, 4)
    else:
        n, c, h, w = shape
        split_shape, order = (n, c, h // 2, 2, w // 2, 2), (0, 3, 5, 1, 2, 4)
    if name == "depth_to_space":
        x = copy_aligned(ops.space_to_depth(x, block=2, layout=layout))
        split_shape = tuple(np.take(split_shape, order).tolist())
        order = tuple(np.argsort(order).tolist())
    transposed = x.reshape(split_shape).transpose(order)

    def copy_by_offset():
        """Copy one offset of the short innermost axis at a time, so that inner loops are long."""
        result = np.empty(transposed.shape, x.dtype)
        target, source = result, transposed
        if layout == "NHWC":
            target, source = view_as_records(target), view_as_records(source)
        for offset in range(2) if target.shape[-1] == 2 else [slice(None)]:
            target[..., offset] = source[..., offset]
        return result

    peers = {
        TORCH: make_tensor_peer(torch.from_numpy(x).reshape(split_shape).permute(order).contiguous),
        "JAX": make_jax_peer(lambda x: x.reshape(split_shape).transpose(order), x),
        "NumPy": copy_by_offset,
    }
    if layout == "NHWC":
        peers[TF] = make_tensor_peer(getattr(tf.nn, name), x, 2)
    else:
        peers[ORT] = make_onnx_peer(name.title().replace("_", ""), x, blocksize=2)
    function = partial(opsrt.get(name), x, block=2, layout=layout)
    return BenchmarkCase(function, peers, transferred=[x, x])


def build_batch_case(name, shape):
    """Return the case of `space_to_batch_nd` or `batch_to_space_nd`, with a border of 1."""
    image, block, margins = make_uniform(shape), (2, 2), ((1, 1), (1, 1))
    batched = copy_aligned(ops.space_to_batch_nd(image, block, margins))
    to_batch = name == "space_to_batch_nd"
    x, result_shape = (image, batched.shape) if to_batch else (batched, shape)
    n, h, w, c = shape

    def copy_by_offset(wrap):
        """Make one strided copy per offset in the block, between views converted by `wrap`."""
        result = np.empty(result_shape, x.dtype)
        spatial, planes = (x, result) if to_batch else (result, x)
        for plane, (dy, dx) in zip(np.split(planes, 4), BLOCK_OFFSETS, strict=True):
            pixels = wrap(spatial[:, 1 - dy :: 2, 1 - dx :: 2])
            interior = wrap(plane[:, 1 - dy : 1 - dy + h // 2, 1 - dx : 1 - dx + w // 2])
            if to_batch:
                plane[:, -dy] = plane[:, :, -dx] = 0
                interior[...] = pixels
            else:
                pixels[...] = interior
        return result

    def transpose_with_jax(x):
        import jax.numpy as jnp

        if to_batch:
            padded = jnp.pad(x, ((0, 0), *margins, (0, 0)))
            return padded.reshape(n, h // 2 + 1, 2, w // 2 + 1, 2, c).transpose(2, 4, 0, 1, 3, 5)
        padded = x.reshape(2, 2, n, *x.shape[1:]).transpose(2, 3, 0, 4, 1, 5)
        return padded.reshape(n, h + 2, w + 2, c)[:, 1:-1, 1:-1]

    tf_function = tf.space_to_batch_nd if to_batch else tf.batch_to_space
    peers = {
        TF: make_tensor_peer(tf_function, x, block, margins),
        TORCH: partial(copy_by_offset, torch.from_numpy),
        "JAX": make_jax_peer(transpose_with_jax, x),
        "NumPy": partial(copy_by_offset, view_as_records),
    }
    return BenchmarkCase(partial(opsrt.get(name), x, block, margins), peers, transferred=[x, x])


def build_pad_case(name, shape, dtype="float32"):
    """Return the case that adds three elements at each end of an image's two spatial axes."""
    x, mode = make_uniform(shape, dtype), "constant" if name == "pad" else "reflect"
    spatial_axes = (0, 1) if len(shape) < 4 else (1, 2) if shape[3] < shape[2] else (2, 3)
    paddings = tuple((3, 3) if axis in spatial_axes else (0, 0) for axis in range(len(shape)))
    peers = {
        TF: make_tensor_peer(tf.pad, x, paddings, mode),
        ORT: make_onnx_peer("Pad", x, np.transpose(paddings).ravel(), mode=mode),
        "NumPy": partial(np.pad, x, paddings, mode),
    }
    if len(shape) < 4:
        border = cv2.BORDER_CONSTANT if name == "pad" else cv2.BORDER_REFLECT_101
        peers["OpenCV"] = partial(cv2.copyMakeBorder, x, 3, 3, 3, 3, border)
    elif name == "pad" or spatial_axes == (2, 3):
        widths = np.ravel(paddings[::-1]).tolist()[: 2 * (4 - spatial_axes[0])]
        peers[TORCH] = make_tensor_peer(torch.nn.functional.pad, torch.from_numpy(x), widths, mode)
    return BenchmarkCase(partial(opsrt.get(name), x, paddings), peers, transferred=[x, x])


def build_scan_case(name, shape, axis):
    # Values near the identity keep every partial result near it too.
    x = (make_uniform(shape) - 0.5) / 1000 + (name == "cumprod")
    op_type, opset = {"cumsum": ("CumSum", 21), "cumprod": ("CumProd", 26)}[name]
    peers = {
        TF: make_tensor_peer(getattr(tf.math, name), x, axis),
        ORT: make_onnx_peer(op_type, x, axis, opset=opset),
        TORCH: make_tensor_peer(getattr(torch, name), torch.from_numpy(x), axis),
        "NumPy": partial(getattr(np, name), x, axis),
    }
    # PyTorch accumulates float32 in float64.
    return BenchmarkCase(partial(opsrt.get(name), x, axis), peers, 1e-3, transferred=[x, x])


REARRANGEMENT_CASES = {
    **{
        name: {
            "16x456x456x3, block 2": partial(build_depth_case, name, RGB_BATCH),
            "16x100x100x64": partial(build_depth_case, name, DEEP_BATCH),
            "16x3x456x456, NCHW": partial(build_depth_case, name, PLANAR_BATCH, "NCHW"),
            "1080p uint8": partial(build_depth_case, name, (1, 1080, 1920, 3), dtype="uint8"),
        }
        for name in ("space_to_depth", "depth_to_space")
    },
    **{
        name: {
            "16x100x100x64, block 2": partial(build_batch_case, name, DEEP_BATCH),
            "16x456x456x3": partial(build_batch_case, name, RGB_BATCH),
        }
        for name in ("space_to_batch_nd", "batch_to_space_nd")
    },
    **{
        name: {
            "16x456x456x3": partial(build_pad_case, name, RGB_BATCH),
            "16x3x456x456": partial(build_pad_case, name, PLANAR_BATCH),
            "1080p uint8": partial(build_pad_case, name, (1080, 1920, 3), "uint8"),
            "64x64": partial(build_pad_case, name, (64, 64)),
        }
        for name in ("pad", "mirror_pad")
    },
    **{
        name: {
            "10M": partial(build_scan_case, name, (10**7,), 0),
            "10,000x1,000 along rows": partial(build_scan_case, name, (10_000, 1000), 1),
            "10,000x1,000 down columns": partial(build_scan_case, name, (10_000, 1000), 0),
        }
        for name in ("cumsum", "cumprod")
    },
}
