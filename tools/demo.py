"""Times a NumPy kernel and three ops, and writes a contact sheet of a photograph."""

import argparse
import inspect
import statistics
import time

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import opsrt
from opsrt import ops

TILE_SIZE, CAPTION_HEIGHT, MARGIN = 360, 30, 10
LINES = ["first string", "second", "one op, written once"]


def load_photograph(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def measure_milliseconds(call, seconds):
    """Repeat `call` for `seconds`, and return the median time of the later half of the calls."""
    samples, deadline = [], time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples[len(samples) // 2 :])


def print_timings(calls):
    print(f"{'ms per call':44}{'first':>8}{'repeated':>10}{'NumPy engine':>14}")
    for title, call in calls.items():
        first, repeated = measure_milliseconds(call, 0), measure_milliseconds(call, 1)
        with opsrt.config(engine="numpy"):
            interpreted = measure_milliseconds(call, 0.2)
        print(f"{title:44}{first:8.2f}{repeated:10.3f}{interpreted:14.3f}")


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def print_kernel_comparison():
    """Print `softmax`, its time in NumPy and under `opsrt.fuse`, and its `explain` report."""
    x, fused = np.random.default_rng(0).random((2048, 512), np.float32), opsrt.fuse(softmax)
    numpy_milliseconds = measure_milliseconds(lambda: softmax(x), 0.5)
    fused_milliseconds = measure_milliseconds(lambda: fused(x), 1)
    np.testing.assert_allclose(fused(x), softmax(x), rtol=1e-5)
    print(inspect.getsource(softmax))
    print(
        f"On {x.dtype} {x.shape}: NumPy {numpy_milliseconds:.2f} ms, "
        f"opsrt.fuse {fused_milliseconds:.2f} ms ({numpy_milliseconds / fused_milliseconds:.1f}x)"
    )
    print(f"\n{opsrt.explain(softmax, x)}\n")


def render_signed(values):
    """Return signed `values` as a uint8 image in which zero is mid-grey."""
    limit = max(np.percentile(np.abs(values), 99.5), 1e-6)
    return ops.convert_image_dtype(0.5 + values / (2 * limit), "uint8")


def draw_tokens_panel(font):
    indices, tokens = ops.compat_string_split(LINES, " ")
    pairs = zip(indices.reshape(-1, 2).tolist(), tokens.tolist(), strict=True)
    text = "\n".join([*map(repr, LINES), "", *(f"{index}  {token!r}" for index, token in pairs)])
    panel = Image.new("RGB", (TILE_SIZE, TILE_SIZE), "#f2f2f2")
    ImageDraw.Draw(panel).text((16, 16), text, "black", font, spacing=9)
    return np.asarray(panel)


def draw_contact_sheet(rgb, yuv, gradients):
    font = ImageFont.load_default(18)
    panels = {
        "photograph": rgb,
        "rgb_to_yuv: Y": ops.convert_image_dtype(yuv[..., 0], "uint8"),
        "rgb_to_yuv: U": render_signed(yuv[..., 1]),
        "rgb_to_yuv: V": render_signed(yuv[..., 2]),
        "yuv_to_rgb": ops.convert_image_dtype(ops.yuv_to_rgb(yuv), "uint8"),
        "derivative: X": render_signed(gradients.gx),
        "derivative: Y": render_signed(gradients.gy),
        "compat_string_split": draw_tokens_panel(font),
    }
    width, height = TILE_SIZE + MARGIN, TILE_SIZE + CAPTION_HEIGHT + MARGIN
    sheet = Image.new("RGB", (4 * width + MARGIN, 2 * height), "white")
    for index, (title, pixels) in enumerate(panels.items()):
        x, y = MARGIN + index % 4 * width, index // 4 * height
        ImageDraw.Draw(sheet).text((x, y + 6), title, "black", font)
        sheet.paste(
            ImageOps.contain(Image.fromarray(pixels), (TILE_SIZE, TILE_SIZE)),
            (x, y + CAPTION_HEIGHT),
        )
    return sheet


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("--output", default="demo.png")
    options = parser.parse_args()
    try:
        rgb = load_photograph(options.image)
    except OSError as error:
        parser.error(str(error))
    print_kernel_comparison()
    float_rgb, gray = rgb / np.float32(255), np.asarray(Image.fromarray(rgb).convert("L"))
    lines, size = np.array(LINES * 10_000, "T"), f"{rgb.shape[1]}x{rgb.shape[0]}"
    print_timings(
        {
            f"rgb_to_yuv, {size}": lambda: ops.rgb_to_yuv(float_rgb),
            f"derivative, {size}": lambda: ops.derivative(gray),
            f"compat_string_split, {lines.size:,} lines": lambda: ops.compat_string_split(
                lines, " "
            ),
        }
    )
    draw_contact_sheet(rgb, ops.rgb_to_yuv(float_rgb), ops.derivative(gray)).save(options.output)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
