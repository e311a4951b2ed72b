"""Random images and NumPy reference filters for the image tests."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt

BORDERS = ["replicate", "constant", "reflect", "undefined"]
SIZES = [(1, 1), (1, 5), (4, 1), (2, 2), (3, 7), (13, 75)]
SOBEL = {
    3: np.outer([1, 2, 1], [-1, 0, 1]),
    5: np.outer([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]),
    7: np.outer([1, 6, 15, 20, 15, 6, 1], [-1, -4, -5, 0, 5, 4, 1]),
}


def make_random_image(shape, dtype="uint8", seed=0):
    """Return seeded random pixels. Half of an integer image's are at the limits of ``dtype``."""
    rng, dtype = np.random.default_rng(seed), opsrt.Spec((), dtype).dtype
    if dtype.kind not in "iu":
        return rng.uniform(-1, 1, shape).astype(dtype)
    limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    pixels = rng.integers(*limits, shape, endpoint=True)
    return np.where(rng.random(shape) < 0.5, pixels, rng.choice(limits, shape)).astype(dtype)


def extract_windows(image, shape, border="replicate", border_value=0):
    """Return the window of ``shape`` around each pixel, as (H, W, *shape) int64 or float64."""
    widened = image.astype(np.int64 if image.dtype.kind in "iu" else np.float64)
    widths = [(side // 2,) * 2 for side in shape]
    if border == "constant":
        return sliding_window_view(np.pad(widened, widths, constant_values=border_value), shape)
    mode = "reflect" if border == "reflect" else "edge"
    return sliding_window_view(np.pad(widened, widths, mode), shape)


def zero_undefined_border(image, shape, border="undefined"):
    """Zero the pixels where a filter of ``shape`` leaves ``image``, for an undefined border."""
    if border != "undefined":
        return image
    result, interior = np.zeros_like(image), tuple(slice(n // 2, -(n // 2) or None) for n in shape)
    result[interior] = image[interior]
    return result


def correlate(image, kernel, border="replicate", border_value=0):
    shape = np.shape(kernel)
    sums = (extract_windows(image, shape, border, border_value) * kernel).sum((2, 3))
    return zero_undefined_border(sums, shape, border)


def compute_sobel(image, size, border="replicate", border_value=0):
    return [
        correlate(image, kernel, border, border_value) for kernel in (SOBEL[size], SOBEL[size].T)
    ]


def keep_local_maxima(image):
    """Zero each pixel that is not its 3x3 window's maximum. The later of two equal ones is kept."""
    windows = extract_windows(image, (3, 3), "constant").reshape(*image.shape, 9)
    centre = windows[..., 4:5]
    return np.where(
        (centre >= windows[..., :4]).all(2) & (centre > windows[..., 5:]).all(2), image, 0
    )


def make_uniform_image(shape, dtype="float32", low=0, high=256):
    """Return seeded pixels that are uniform in [``low``, ``high``), converted to ``dtype``."""
    return np.random.default_rng(0).uniform(low, high, shape).astype(dtype)
