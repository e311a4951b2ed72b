import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from tests.cli.samples import RGB

PNG_COLOR_TYPE_BY_CHANNEL_COUNT = {1: 0, 2: 4, 3: 2, 4: 6}


def make_pixels(dtype, channel_count):
    """Return random pixels with few enough colours for a GIF palette."""
    shape = (3, 5) if channel_count == 1 else (3, 5, channel_count)
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape, dtype)


def write_16_bit_png(path, pixels, extra_chunks=()):
    """Encode a PNG directly from the specification, independently of any image library."""
    height, width, channel_count = np.atleast_3d(pixels).shape
    color_type = PNG_COLOR_TYPE_BY_CHANNEL_COUNT[channel_count]
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", width, height, 16, color_type, 0, 0, 0)),
        *extra_chunks,
        (b"IDAT", zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))),
        (b"IEND", b""),
    ]
    body = b"".join(
        struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))
        for tag, data in chunks
    )
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + body)


@pytest.fixture
def read_image(run_cli):
    def read_through_cli(path):
        assert run_cli(f"run identity {path} -o read.npy")[0] == 0
        return np.load("read.npy")

    return read_through_cli


@pytest.mark.parametrize("channel_count", [1, 2, 3, 4])
def test_16_bit_png_keeps_its_samples(run_cli, read_image, channel_count):
    pixels = make_pixels(np.uint16, channel_count)
    write_16_bit_png("deep.png", pixels)
    assert_array_equal(read_image("deep.png"), pixels, strict=True)
    assert run_cli("run identity deep.png -o copy.png")[0] == 0
    assert_array_equal(read_image("copy.png"), pixels, strict=True)


@pytest.mark.parametrize(
    ("suffix", "dtype", "channel_counts"),
    [
        ("png", "uint8", [1, 2, 3, 4]),
        ("tif", "uint8", [1, 2, 3, 4]),
        ("tif", "uint16", [1, 2, 3, 4]),
        ("tif", "int16", [1, 3]),
        ("ppm", "uint8", [1, 3]),
        ("ppm", "uint16", [1, 3]),
        ("bmp", "uint8", [1, 3]),
        ("gif", "uint8", [3]),
        ("webp", "uint8", [3, 4]),
    ],
)
def test_lossless_formats_round_trip(run_cli, read_image, suffix, dtype, channel_counts):
    for channel_count in channel_counts:
        np.save("pixels.npy", pixels := make_pixels(dtype, channel_count))
        assert run_cli(f"run identity pixels.npy -o out.{suffix}")[0] == 0
        assert_array_equal(read_image(f"out.{suffix}"), pixels, strict=True)


def test_planar_float_tiff_keeps_its_samples(run_cli):
    pixels = np.float32(RGB) / 300
    tifffile.imwrite(
        "in.tif", pixels.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    )
    assert run_cli("run identity in.tif -o out.tif")[0] == 0
    assert_array_equal(tifffile.imread("out.tif"), pixels, strict=True)


def test_16_bit_netpbm(read_image):
    Path("binary.ppm").write_bytes(b"P6 1 1 65535\n" + struct.pack(">3H", 4007, 1, 65535))
    Path("plain.ppm").write_text("P3 1 1 1023\n0 341 1023\n")
    assert read_image("binary.ppm").tolist() == [[[4007, 1, 65535]]]
    assert read_image("plain.ppm").tolist() == [[[0, 21845, 65535]]]


def test_color_key_becomes_alpha(read_image):
    Image.fromarray(np.uint8([[7, 9]])).save("gray.png", transparency=7)
    assert read_image("gray.png").tolist() == [[[7, 0], [9, 255]]]
    Image.fromarray(np.uint8([[[1, 2, 3], [4, 5, 6]]])).save("rgb.png", transparency=(1, 2, 3))
    assert read_image("rgb.png").tolist() == [[[1, 2, 3, 0], [4, 5, 6, 255]]]
    write_16_bit_png("deep.png", np.uint16([[4007, 9]]), [(b"tRNS", struct.pack(">H", 4007))])
    assert read_image("deep.png").tolist() == [[[4007, 0], [9, 65535]]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_at_every_depth(read_image, orientation):
    image = Image.fromarray(RGB)
    exif = image.getexif()
    exif[274] = orientation
    image.save("8.png", exif=exif)
    write_16_bit_png("16.png", RGB, [(b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))])
    tag = (274, "H", 1, orientation)
    tifffile.imwrite("8.tif", RGB, extratags=[tag])
    tifffile.imwrite("16.tif", np.uint16(RGB), extratags=[tag])
    for path in "8.png", "16.png", "8.tif", "16.tif":
        assert_array_equal(read_image(path), ImageOps.exif_transpose(image), err_msg=path)


def test_transparency_is_never_dropped_silently(run_cli, read_image):
    np.save("partial.npy", make_pixels(np.uint8, 4))
    for suffix in "jpg", "bmp", "ppm", "gif":
        assert "transparency" in run_cli(f"run identity partial.npy -o out.{suffix}")[0]
    for pixels in [[[9, 9, 9, 255], [0, 0, 0, 0]]], [[[9, 255], [0, 0]]]:
        np.save("binary.npy", np.uint8(pixels))
        assert run_cli("run identity binary.npy -o out.gif")[0] == 0
        assert read_image("out.gif")[..., -1].tolist() == [[255, 0]]


@pytest.mark.parametrize("command", ["image_resize {} 6,8", "adjust_saturation {} 1.0"])
def test_float_result_keeps_the_brightness_and_depth(run_cli, read_image, command):
    Image.fromarray(dim := RGB // 2 + 30).save("dim.png")
    write_16_bit_png("deep.png", deep := np.uint16(dim) * 100)
    for path, expected in ("dim.png", dim), ("deep.png", deep):
        assert run_cli(f"run {command.format(path)} -o same.png")[0] == 0
        assert_array_equal(read_image("same.png"), expected, strict=True)


def test_contrast_is_clipped_unless_rescaling_is_requested(run_cli):
    mean = RGB.mean(axis=(0, 1))
    expected = (RGB - mean) * 2 + mean
    assert "clipped" in run_cli("run adjust_contrast_v2 in.png 2 -o out.png")[1]
    assert_allclose(Image.open("out.png"), expected.clip(0, 255), rtol=0, atol=0.501)
    assert run_cli("run adjust_contrast_v2 in.png 2 -o out.png --rescale-output")[0] == 0
    stretched = (expected - expected.min()) / np.ptp(expected) * 255
    assert_allclose(Image.open("out.png"), stretched, rtol=0, atol=0.501)


def test_16_bits_are_reduced_for_an_8_bit_format(run_cli):
    write_16_bit_png("deep.png", np.uint16(RGB // 2) * 257)
    assert "scaled" in run_cli("run identity deep.png -o out.bmp")[1]
    assert_array_equal(Image.open("out.bmp"), RGB // 2)
