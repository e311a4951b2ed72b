"""Reads and writes image files, keeping their bit depth and transparency.

Pillow handles 8-bit files. It truncates deeper colour samples, so those go through imagecodecs
(PNG) and tifffile (TIFF).
"""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.dtypes import FLOATS, NUMBERS, Array, get_dtype_name
from opsrt.errors import DTypeError, FormatError, ShapeError, import_optional


class ImageFormat(NamedTuple):
    """A file format: Pillow's name, the dtypes that it stores, and Pillow's options for saving."""

    name: str
    dtypes: tuple[str, ...] = ("uint8",)
    has_alpha: bool = False
    options: tuple[tuple[str, Any], ...] = ()


_JPEG = ImageFormat("JPEG", options=(("quality", 95),))
_NETPBM = ImageFormat("PPM", ("uint8", "uint16"))
_TIFF = ImageFormat("TIFF", tuple(name for name in NUMBERS if name != "bfloat16"), True)
FORMAT_BY_SUFFIX = {
    ".bmp": ImageFormat("BMP"),
    ".gif": ImageFormat("GIF", has_alpha=True),
    ".jpeg": _JPEG,
    ".jpg": _JPEG,
    ".pgm": _NETPBM,
    ".png": ImageFormat("PNG", ("uint8", "uint16"), True),
    ".ppm": _NETPBM,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": ImageFormat("WEBP", has_alpha=True, options=(("lossless", True), ("exact", True))),
}

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_BIT_DEPTH_OFFSET = 24
_ORIENTATION_TAG = 274


class PixelScale(NamedTuple):
    """How an input image's values relate to its file: ``white`` is the maximum of ``dtype``."""

    white: float
    dtype: np.dtype[Any]


def infer_pixel_scale(image: Array, stored_dtype: np.dtype[Any] | None) -> PixelScale | None:
    """Return the scale of an unsigned image, or of floats from 0 to 1.

    ``stored_dtype`` is the file's dtype if ``image`` was converted to float.
    """
    if image.dtype.name in ("uint8", "uint16"):
        return PixelScale(np.iinfo(image.dtype).max, np.dtype(image.dtype.name))
    if image.dtype.kind == "f" and image.size and 0 <= image.min() <= image.max() <= 1:
        return PixelScale(1, stored_dtype or image.dtype)
    return None


def _import_library(name: str) -> Any:
    return import_optional(name, "images")


def _has_alpha(pixels: Array) -> bool:
    return pixels.shape[2:] in ((2,), (4,))


def _is_opaque(pixels: Array) -> bool:
    """Return whether the alpha channel of unsigned ``pixels`` is at its maximum everywhere."""
    return pixels.dtype.kind == "u" and pixels[..., -1].min() == np.iinfo(pixels.dtype).max


def _drop_alpha(pixels: Array) -> Array:
    return pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]


def _apply_orientation(pixels: Array, orientation: int) -> Array:
    """Return ``pixels`` upright, given the value of the EXIF orientation tag."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    y_step = -1 if orientation in (3, 4, 7, 8) else 1
    x_step = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::y_step, ::x_step]


def _try_decode_deep_tiff(data: bytes) -> Array | None:
    """Return the first page of a TIFF file, or ``None`` if Pillow reads it without loss."""
    tifffile = _import_library("tifffile")
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = file.pages.first
        if page.dtype in (np.uint8, np.bool) or page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return None
        if page.photometric not in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB):
            raise ValueError(
                f"{page.dtype} samples need to be gray or RGB, got {page.photometric!r}"
            )
        if tifffile.EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
            raise ValueError(f"premultiplied alpha is not supported for {page.dtype} samples")
        max_pixels = _import_library("PIL.Image").MAX_IMAGE_PIXELS
        if page.imagelength * page.imagewidth > 2 * max_pixels:  # Pillow's limit for other files
            raise ValueError(f"shape {page.shape} exceeds the limit of {2 * max_pixels} pixels")
        pixels = page.asarray()
        if "S" in page.axes:
            pixels = np.moveaxis(pixels, page.axes.index("S"), -1)
        return _apply_orientation(pixels, page.tags.valueof(_ORIENTATION_TAG, 1))


def _try_decode_deep_netpbm(image: Any, data: bytes) -> Array | None:
    """Return the 16-bit samples of the PPM file that Pillow opened as ``image``, if it has any."""
    codec, _, offset, options = image.tile[0]
    if image.mode == "I":  # Pillow reads gray samples without loss, but as int32
        return np.asarray(image).astype(np.uint16)
    if image.mode != "RGB" or codec == "raw" or (max_value := options[-1]) < 256:
        return None
    count = image.height * image.width * 3
    if codec == "ppm_plain":
        samples = np.array(data[offset:].split()[:count]).astype(np.uint16)
    else:
        samples = np.frombuffer(data, ">u2", count, offset)
    scaled: Array = np.rint(samples.clip(0, max_value) * (65535 / max_value)).astype(np.uint16)
    return scaled.reshape(image.height, image.width, 3)


def _decode_image(data: bytes) -> Array:
    if data.startswith(_TIFF_SIGNATURES) and (pixels := _try_decode_deep_tiff(data)) is not None:
        return pixels
    with _import_library("PIL.Image").open(io.BytesIO(data)) as image:
        if image.format == "PNG" and data[_PNG_BIT_DEPTH_OFFSET] == 16:
            pixels = _import_library("imagecodecs").png_decode(data)
            return _apply_orientation(pixels, image.getexif().get(_ORIENTATION_TAG, 1))
        if image.format == "PPM" and (pixels := _try_decode_deep_netpbm(image, data)) is not None:
            return pixels
        image = _import_library("PIL.ImageOps").exif_transpose(image)
    if image.mode in ("1", "L", "RGB"):  # one colour may be marked as transparent
        mode = "RGB" if image.mode == "RGB" else "L"
        image = image.convert(f"{mode}A" if image.has_transparency_data else mode)
    return as_array(image)


def read_image(path: Path) -> Array:
    """Return the first frame of an image, upright, with alpha only if some pixel is transparent."""
    data, pillow = path.read_bytes(), _import_library("PIL.Image")
    try:
        pixels = _decode_image(data)
    except pillow.UnidentifiedImageError:
        raise FormatError(f"{path}: is not a supported image file") from None
    except ImportError, MemoryError:
        raise
    except Exception as error:  # the decoders raise many types of error for a corrupt file
        raise FormatError(f"{path}: {error}") from None
    return np.ascontiguousarray(
        _drop_alpha(pixels) if _has_alpha(pixels) and _is_opaque(pixels) else pixels
    )


def _quantize_range(pixels: Array, low: float, high: float, dtype: np.dtype[Any]) -> Array:
    """Map ``low`` to 0 and ``high`` to the maximum of ``dtype``, clipping. NaN becomes 0."""
    maximum = np.iinfo(dtype).max
    # Halving first keeps the differences finite.
    with np.errstate(over="ignore"):
        scaled = (pixels.astype(float) / 2 - low / 2) / ((high / 2 - low / 2) or 1) * maximum
    return np.rint(np.nan_to_num(scaled).clip(0, maximum)).astype(dtype)  # type: ignore[no-any-return]


def _convert_for_format(
    pixels: Array, image_format: ImageFormat, scale: PixelScale | None
) -> tuple[Array, list[str]]:
    """Return ``pixels`` in a dtype that ``image_format`` stores, and a note if they changed."""
    name = pixels.dtype.name
    dtype: np.dtype[Any] = np.dtype(np.uint8)
    if name == "bool":
        return pixels.astype(dtype) * np.uint8(255), []
    scale = scale if name in FLOATS else None
    if name in image_format.dtypes and (scale is None or scale.dtype.kind == "f"):
        return pixels, []
    if scale is not None:
        if scale.dtype != np.uint8 and "uint16" in image_format.dtypes:
            dtype = np.dtype(np.uint16)
        note = f"values from 0 to {scale.white:g} are saved as {dtype}"
        if clipped_count := np.count_nonzero((pixels < 0) | (pixels > scale.white)):
            note += f", and {clipped_count} outside that range are clipped"
        return _quantize_range(pixels, 0, scale.white, dtype), [note]
    finite = (values := pixels.astype(float))[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if name == "uint16":
        low, high = 0, 65535
    note = f"{name} from {low:g} to {high:g} is scaled to 0-255"
    return _quantize_range(pixels, low, high, dtype), [note]


def _encode_pixels(pixels: Array, image_format: ImageFormat) -> bytes:
    file, is_color = io.BytesIO(), pixels.shape[2:] in ((3,), (4,))
    if image_format is _TIFF:
        _import_library("tifffile").imwrite(
            file,
            pixels,
            photometric="rgb" if is_color else "minisblack",
            planarconfig="contig" if pixels.ndim == 3 else None,
            extrasamples=["unassalpha"] if _has_alpha(pixels) else None,
            metadata=None,
        )
    elif pixels.dtype == np.uint8:
        image = _import_library("PIL.Image").fromarray(pixels)
        if image_format.name == "GIF" and image.mode == "LA":
            image = image.convert("RGBA")  # Pillow's GIF encoder drops the alpha of LA
        image.save(file, image_format.name, **dict(image_format.options))
    elif image_format is _NETPBM:
        height, width = pixels.shape[:2]
        file.write(f"{'P6' if is_color else 'P5'}\n{width} {height}\n65535\n".encode())
        file.write(pixels.astype(">u2").tobytes())
    else:
        file.write(_import_library("imagecodecs").png_encode(np.ascontiguousarray(pixels)))
    return file.getvalue()


def encode_image(array: Array, suffix: str, scale: PixelScale | None) -> tuple[bytes, list[str]]:
    """Return the contents of an image file, and notes on any conversion of the values.

    Floats keep the ``scale`` of the input image and are clipped to it. Without a ``scale``, a
    dtype that the format lacks is stretched from its minimum to its maximum.
    """
    image_format = FORMAT_BY_SUFFIX[suffix]
    if get_dtype_name(array.dtype) not in (*NUMBERS, "bool"):
        raise DTypeError(f"an image cannot hold {get_dtype_name(array.dtype)}")
    pixels = as_array(array[..., 0] if array.shape[2:] == (1,) else array)
    if pixels.shape[2:] not in ((), (2,), (3,), (4,)) or pixels.ndim < 2 or not pixels.size:
        raise ShapeError(f"an image needs shape (H, W) or (H, W, 1 to 4), got {array.shape}")
    pixels, notes = _convert_for_format(pixels, image_format, scale)
    if _has_alpha(pixels):
        if image_format.name == "GIF" and not np.isin(pixels[..., -1], (0, 255)).all():
            raise FormatError("GIF cannot store partial transparency; save it as .png")
        if not image_format.has_alpha:
            if not _is_opaque(pixels):
                raise FormatError(f"{image_format.name} cannot store transparency; save it as .png")
            pixels = _drop_alpha(pixels)
    try:
        return _encode_pixels(pixels, image_format), notes
    except ValueError as error:  # such as a size beyond the format's limit
        raise FormatError(f"{image_format.name} cannot store this image: {error}") from None
