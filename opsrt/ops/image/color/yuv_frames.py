"""Conversions between RGB and YUV video frames in the layouts of V4L2 and OpenCV."""

import sys
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import ALLOCATED, Array, Shape, UInt8
from opsrt.ops.image.color import yuv_shapes
from opsrt.ops.image.color.yuv_arithmetic import Range, Standard, decode_blocks, encode_blocks

Rgb = Annotated[UInt8, opsrt.Remedy('scale it first: ops.convert_image_dtype(image, "uint8")')]
Channels = Literal[3, 4]
Layout = Literal["nv12", "nv21", "iyuv", "yuyv", "uyvy", "yuv444"]

_BLOCK_SHAPES = dict.fromkeys(("nv12", "nv21", "iyuv"), (2, 2))
_BLOCK_SHAPES |= {"yuyv": (1, 2), "uyvy": (1, 2), "yuv444": (1, 1)}


def _infer_dtype() -> Any:
    return np.uint8


def _count_rgb_batch_axes(image: Shape) -> int:
    return len(image) - 3


def _split_planes(frame: Array, layout: Layout) -> list[Array]:
    """Return views of the planes of a 4:2:0 ``frame``, or ``[frame]`` for any other ``layout``."""
    if _BLOCK_SHAPES[layout] != (2, 2):
        return [frame]
    *batch, rows, width = frame.shape
    luma, chroma = frame[..., : rows // 3 * 2, :], frame[..., rows // 3 * 2 :, :]
    if layout != "iyuv":
        return [luma, chroma.reshape(*batch, rows // 3, width // 2, 2)]
    chroma = chroma.reshape(*batch, 2, rows // 3, width // 2)
    return [luma, *opsrt.split_channels(chroma, -3)]


@opsrt.fuse
def _decode_planes(*planes: Array, layout: Layout, **options: Any) -> Array:
    """Extract Y, U and V from the ``planes`` of ``layout``, and convert them to blocks of RGB."""
    if layout == "yuv444":
        planes = opsrt.split_channels(planes[0], -3)
    elif layout in ("yuyv", "uyvy"):
        luma, chroma = opsrt.split_channels(planes[0])[:: 1 if layout == "yuyv" else -1]
        planes = luma, chroma[..., 0::2], chroma[..., 1::2]
    elif layout != "iyuv":
        planes = planes[0], *opsrt.split_channels(planes[1])[:: 1 if layout == "nv12" else -1]
    y, u, v = planes
    return decode_blocks(y, u, v, _BLOCK_SHAPES[layout], **options)


def _convert_to_rgb(
    layout: Layout, inputs: list[Any], standard: Standard, range: Range, out: Array
) -> Array:
    """Write the RGB image to ``out``. ``inputs`` is a frame, then its chroma planes or ``None``."""
    planes = _split_planes(inputs[0], layout) if inputs[-1] is None else inputs
    (*batch, height, width, channels), (rows, columns) = out.shape, _BLOCK_SHAPES[layout]
    blocks = out.reshape(*batch, height // rows, rows, width // columns, columns * channels)
    _decode_planes(
        *planes, layout=layout, standard=standard, range=range, channels=channels, out=blocks
    )
    return out


def _pack_byte_pairs(first: Array, second: Array) -> Array:
    """Return the uint16 array whose bytes in memory are ``first`` and then ``second``."""
    low, high = (first, second) if sys.byteorder == "little" else (second, first)
    return low.astype(np.uint16) | high.astype(np.uint16) << 8


@opsrt.fuse
def _encode_planes(
    image: Array, *, layout: Layout, standard: Standard, range: Range
) -> list[Array]:
    """Convert ``image`` to the planes of ``layout``, each with one element for each chroma block.

    The outputs have the same shape, so one loop computes all of them.
    """
    lumas, u, v = encode_blocks(image, _BLOCK_SHAPES[layout], standard, range)
    if layout == "yuv444":
        return [lumas[0][0], u, v]
    if layout in ("yuyv", "uyvy"):
        ((left, right),) = lumas
        packed = (left, u, right, v) if layout == "yuyv" else (u, left, v, right)
        return [opsrt.merge_channels(packed)]
    chroma = {"nv12": [_pack_byte_pairs(u, v)], "nv21": [_pack_byte_pairs(v, u)], "iyuv": [u, v]}[
        layout
    ]
    return [_pack_byte_pairs(*row) for row in lumas] + chroma


def _convert_from_rgb(
    layout: Layout, image: Array, standard: Standard, range: Range, out: Array
) -> Array:
    """Write the frame of ``layout`` for the RGB ``image`` to ``out``."""
    if layout == "yuv444":
        targets = list(opsrt.split_channels(out, -3))
    elif layout in ("yuyv", "uyvy"):
        targets = [out.reshape(*out.shape[:-2], out.shape[-2] // 2, 4)]
    else:
        luma, *chroma = _split_planes(out, layout)
        pairs = luma.view(np.uint16)
        chroma = chroma if layout == "iyuv" else [chroma[0].view(np.uint16)[..., 0]]
        targets = [pairs[..., 0::2, :], pairs[..., 1::2, :], *chroma]
    _encode_planes(image, layout=layout, standard=standard, range=range, out=targets)
    return out


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_semiplanar,
    dtype=_infer_dtype,
    batch=lambda frame, chroma: len(frame) - 2,
)
def nv12_to_rgb(
    frame: UInt8,
    chroma: UInt8 | None = None,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert an NV12 frame, a plane of Y and then one of interleaved U and V, to RGB.

    ``frame`` is uint8 of shape (H * 3 / 2, W), with H and W even, as OpenCV takes it. Or it is the
    Y plane (H, W) alone, and ``chroma`` is (H / 2, W / 2, 2). Slice padded rows to their width
    first. The result is (H, W, 3), or with ``channels=4`` has a last channel of 255. Any leading
    axes are a batch.

    ``standard`` and ``range`` are required, since wrong values give a plausible but incorrect
    image. OpenCV's is "bt601" and "limited" (Y from 16 to 235), JPEG's "bt601" and "full", OpenVX's
    "bt709" and "full", and HD video's usually "bt709" and "limited". Chroma is repeated over its
    2x2 block, and results are rounded and clamped. OpenCV reads a Y below 16 as 16; this does not.

    >>> frame = np.uint8([[81, 81], [235, 16], [90, 240]])
    >>> ops.nv12_to_rgb(frame, standard="bt601", range="limited")[0, 0]
    array([254,   0,   0], dtype=uint8)
    """
    return _convert_to_rgb("nv12", [frame, chroma], standard, range, out)


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_semiplanar,
    dtype=_infer_dtype,
    batch=lambda frame, chroma: len(frame) - 2,
)
def nv21_to_rgb(
    frame: UInt8,
    chroma: UInt8 | None = None,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert an NV21 frame, Android's NV12 with V before U, to RGB. See ``nv12_to_rgb``.

    >>> frame = np.uint8([[81, 81], [235, 16], [240, 90]])
    >>> ops.nv21_to_rgb(frame, standard="bt601", range="limited")[0, 0]
    array([254,   0,   0], dtype=uint8)
    """
    return _convert_to_rgb("nv21", [frame, chroma], standard, range, out)


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_planar,
    dtype=_infer_dtype,
    batch=lambda frame, u, v: len(frame) - 2,
)
def iyuv_to_rgb(
    frame: UInt8,
    u: UInt8 | None = None,
    v: UInt8 | None = None,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert an IYUV (I420) frame, consecutive planes of Y, U and V, to RGB.

    ``frame`` has shape (H * 3 / 2, W), so that each of its last rows holds two rows of chroma. Or
    it is the Y plane alone, and ``u`` and ``v`` are (H / 2, W / 2) each, which also serves for
    YV12. All else is as in ``nv12_to_rgb``.

    >>> ops.iyuv_to_rgb([[54, 54], [54, 54]], [[99]], [[255]], standard="bt709", range="full")[0, 0]
    array([254,   0,   0], dtype=uint8)
    """
    return _convert_to_rgb("iyuv", [frame, u, v], standard, range, out)


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_packed, dtype=_infer_dtype, batch=lambda frame: len(frame) - 3
)
def yuyv_to_rgb(
    frame: UInt8,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert a YUYV (YUY2) frame, with the bytes Y, U, Y, V for each pair of pixels, to RGB.

    ``frame`` has shape (H, W, 2) with W even, as OpenCV takes it. All else is as in
    ``nv12_to_rgb``.

    >>> ops.yuyv_to_rgb([[[16, 128], [235, 128]]], standard="bt709", range="limited").tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    return _convert_to_rgb("yuyv", [frame], standard, range, out)


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_packed, dtype=_infer_dtype, batch=lambda frame: len(frame) - 3
)
def uyvy_to_rgb(
    frame: UInt8,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert a UYVY frame, with the bytes U, Y, V, Y for each pair of pixels, to RGB.

    ``frame`` has shape (H, W, 2) with W even. All else is as in ``nv12_to_rgb``.

    >>> ops.uyvy_to_rgb([[[128, 16], [128, 235]]], standard="bt709", range="limited").tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    return _convert_to_rgb("uyvy", [frame], standard, range, out)


@opsrt.op(
    shape=yuv_shapes.infer_rgb_from_444, dtype=_infer_dtype, batch=lambda frame: len(frame) - 3
)
def yuv444_to_rgb(
    frame: UInt8,
    *,
    standard: Standard,
    range: Range,
    channels: Channels = 3,
    out: Array = ALLOCATED,
) -> UInt8:
    """Convert full-size planes of Y, U and V, of shape (3, H, W), to RGB. See ``nv12_to_rgb``.

    >>> ops.yuv444_to_rgb([[[54]], [[99]], [[255]]], standard="bt709", range="full")
    array([[[254,   0,   0]]], dtype=uint8)
    """
    return _convert_to_rgb("yuv444", [frame], standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_420_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_nv12(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to an NV12 frame: a plane of Y, then one of interleaved U and V.

    ``image`` is uint8 of shape (H, W, 3) with H and W even; a fourth channel is ignored, and any
    leading axes are a batch. The result has shape (H * 3 / 2, W). ``nv12_to_rgb`` explains
    ``standard`` and ``range``.

    Each pixel's Y, U and V are rounded to bytes, and a 2x2 block keeps the floor of their mean, as
    in OpenVX. OpenCV keeps the chroma of the block's first pixel.

    >>> red = np.full((2, 2, 3), [255, 0, 0], np.uint8)
    >>> ops.rgb_to_nv12(red, standard="bt601", range="limited").tolist()
    [[81, 81], [81, 81], [90, 240]]
    """
    return _convert_from_rgb("nv12", image, standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_420_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_nv21(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to an NV21 frame, which is NV12 with V before U. See ``rgb_to_nv12``.

    >>> red = np.full((2, 2, 3), [255, 0, 0], np.uint8)
    >>> ops.rgb_to_nv21(red, standard="bt601", range="limited").tolist()
    [[81, 81], [81, 81], [240, 90]]
    """
    return _convert_from_rgb("nv21", image, standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_420_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_iyuv(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to an IYUV (I420) frame: whole planes of Y, U and V. See ``rgb_to_nv12``.

    >>> red = np.full((2, 4, 3), [255, 0, 0], np.uint8)
    >>> ops.rgb_to_iyuv(red, standard="bt601", range="limited").tolist()
    [[81, 81, 81, 81], [81, 81, 81, 81], [90, 90, 240, 240]]
    """
    return _convert_from_rgb("iyuv", image, standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_packed_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_yuyv(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to a YUYV (YUY2) frame of shape (H, W, 2), with W even.

    Each pair of pixels gives the bytes Y, U, Y, V. All else is as in ``rgb_to_nv12``.

    >>> ops.rgb_to_yuyv(np.uint8([[[255, 0, 0]] * 2]), standard="bt601", range="limited").tolist()
    [[[81, 90], [81, 240]]]
    """
    return _convert_from_rgb("yuyv", image, standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_packed_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_uyvy(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to a UYVY frame of shape (H, W, 2), with W even.

    Each pair of pixels gives the bytes U, Y, V, Y. All else is as in ``rgb_to_nv12``.

    >>> ops.rgb_to_uyvy(np.uint8([[[255, 0, 0]] * 2]), standard="bt601", range="limited").tolist()
    [[[90, 81], [240, 81]]]
    """
    return _convert_from_rgb("uyvy", image, standard, range, out)


@opsrt.op(shape=yuv_shapes.infer_444_from_rgb, dtype=_infer_dtype, batch=_count_rgb_batch_axes)
def rgb_to_yuv444(image: Rgb, *, standard: Standard, range: Range, out: Array = ALLOCATED) -> UInt8:
    """Convert RGB to full-size planes of Y, U and V, of shape (3, H, W). See ``rgb_to_nv12``.

    >>> ops.rgb_to_yuv444(np.uint8([[[255, 0, 0]]]), standard="bt709", range="full").ravel()
    array([ 54,  99, 255], dtype=uint8)
    """
    return _convert_from_rgb("yuv444", image, standard, range, out)


def _draw_frame_size(draw: Any) -> tuple[tuple[int, ...], int, int]:
    """Draw the batch axes, and half the height and the width."""
    *batch, height, width = draw.shape((2, 3))
    return tuple(batch), height, width


def _draw_420_call(names: tuple[str, ...], trailing_shape: Shape, draw: Any) -> dict[str, Any]:
    """Draw a 4:2:0 frame, either whole or as a Y plane and the chroma inputs ``names``."""
    batch, height, width = _draw_frame_size(draw)
    has_separate_planes = draw.boolean()
    arguments = {
        n: draw.array(n, (*batch, height, width, *trailing_shape)) if has_separate_planes else None
        for n in names
    }
    return arguments | {
        "frame": draw.array("frame", (*batch, (3 - has_separate_planes) * height, 2 * width))
    }


def _draw_interleaved_call(name: str, channels: tuple[int, ...], draw: Any) -> dict[str, Any]:
    """Draw the input ``name`` with an even height and width, and one of ``channels`` channels."""
    batch, height, width = _draw_frame_size(draw)
    return {name: draw.array(name, (*batch, 2 * height, 2 * width, draw.choice(channels)))}


iyuv_to_rgb.strategy(partial(_draw_420_call, ("u", "v"), ()))
for _semiplanar in nv12_to_rgb, nv21_to_rgb:
    _semiplanar.strategy(partial(_draw_420_call, ("chroma",), (2,)))
for _packed in yuyv_to_rgb, uyvy_to_rgb:
    _packed.strategy(partial(_draw_interleaved_call, "frame", (2,)))
for _encoder in rgb_to_nv12, rgb_to_nv21, rgb_to_iyuv, rgb_to_yuyv, rgb_to_uyvy, rgb_to_yuv444:
    _encoder.strategy(partial(_draw_interleaved_call, "image", (3, 4)))
