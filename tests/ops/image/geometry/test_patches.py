import itertools
from functools import partial

import numpy as np
import pytest

import opsrt
from opsrt import ops


def extract_reference(image, sizes, strides, rates, padding, fill=0):
    """Pad by TensorFlow's rule, and slice out each patch."""
    spans = [(size - 1) * rate + 1 for size, rate in zip(sizes, rates, strict=True)]
    if padding == "same":
        for axis, span, stride in zip((1, 2), spans, strides, strict=True):
            total = max(span - (image.shape[axis] % stride or stride), 0)
            sides = [total // 2, total - total // 2]
            indices = np.repeat([0, image.shape[axis]], sides)
            image = np.insert(image, indices, np.array(fill, image.dtype), axis)
    ys, xs = map(range, (0, 0), np.subtract(image.shape[1:3], spans) + 1, strides)
    out = np.empty((len(image), len(ys), len(xs), np.prod(sizes) * image.shape[3]), image.dtype)
    for (row, y), (column, x) in itertools.product(enumerate(ys), enumerate(xs)):
        patch = image[:, y : y + spans[0] : rates[0], x : x + spans[1] : rates[1]]
        out[:, row, column] = patch.reshape(len(image), -1)
    return out


def generate_window_options(rng, count):
    for _ in range(count):
        sizes, strides, rates = rng.integers(1, [[7], [5], [3]], (3, 2)).tolist()
        padding = str(rng.choice(["valid", "same"]))
        yield {"sizes": sizes, "strides": strides, "rates": rates, "padding": padding}


def test_random_windows(engine):
    rng = np.random.default_rng(0)
    for window in generate_window_options(rng, 60):
        # At least 16 bytes a pixel, so that one compiled loop serves.
        shape = rng.integers([1, 1, 1, 16], [3, 12, 90, 40])
        image = rng.integers(1, 256, shape, np.uint8)
        expected = extract_reference(image, **window)
        np.testing.assert_array_equal(
            ops.extract_image_patches(image, **window), expected, strict=True
        )


def test_patch_rows_shorter_than_a_word(engine):
    image = np.random.default_rng(1).integers(1, 256, (2, 5, 150, 1), np.uint8)
    window = {"sizes": (3, 3), "strides": (1, 1), "rates": (2, 1), "padding": "same"}
    np.testing.assert_array_equal(
        ops.extract_image_patches(image, **window), extract_reference(image, **window)
    )


@pytest.mark.parametrize(
    "dtype", ["bool", "float16", "bfloat16", "int64", "complex128", "text", "bytes"]
)
def test_any_dtype(dtype):
    numbers = np.arange(1, 41).reshape(1, 4, 5, 2)
    image = numbers.astype("S" if dtype == "bytes" else int).astype(opsrt.Spec((), dtype).dtype)
    window = {"sizes": (2, 3), "strides": (1, 2), "rates": (2, 1), "padding": "same"}
    expected = extract_reference(image, **window, fill={"text": "", "bytes": b""}.get(dtype, 0))
    np.testing.assert_array_equal(ops.extract_image_patches(image, **window), expected, strict=True)


def test_every_bit_pattern_is_kept(engine):
    signalling = np.arange(0x7FF0 << 48, (0x7FF0 << 48) + 12, dtype=np.uint64).reshape(1, 2, 2, 3)
    patch = ops.extract_image_patches(signalling.view(float), sizes=(2, 2))
    assert patch.tobytes() == signalling.tobytes()


def test_same_padding_follows_the_stride():
    row = np.arange(1, 7).reshape(1, 1, 6, 1)
    tiles = opsrt.call("extract_image_patches", row, iargs=[1, 3, 1, 3, 1, 1, 1])
    assert tiles[0, 0].tolist() == [[1, 2, 3], [4, 5, 6]]
    wide = ops.extract_image_patches(row, sizes=(1, 5), padding="same")
    assert wide[0, 0, 0].tolist() == [0, 0, 1, 2, 3]


def test_empty_results():
    for shape in (0, 3, 3, 1), (1, 0, 3, 1), (1, 3, 3, 0), (1, 1, 1, 1):
        expected = (shape[0], max(shape[1] - 2, 0), max(shape[2] - 2, 0), 9 * shape[3])
        assert ops.extract_image_patches(np.zeros(shape), sizes=(3, 3)).shape == expected


def test_huge_rates_and_strides_take_no_memory(engine):
    image, huge = np.arange(1, 13).reshape(1, 2, 2, 3), (2**31 - 1,) * 2
    dilated = ops.extract_image_patches(image, sizes=(3, 3), rates=huge, padding="same")
    np.testing.assert_array_equal(dilated, np.pad(image, [(0, 0)] * 3 + [(12, 12)]))
    assert ops.extract_image_patches(image, sizes=(1, 1), strides=huge).tolist() == [[[[1, 2, 3]]]]
    with pytest.raises(opsrt.ShapeError, match="over the limit"):
        ops.extract_image_patches(image, sizes=huge, padding="same")


def test_unknown_sizes():
    spec = opsrt.Spec((None, 224, None, 3), "uint8")
    inferred = ops.extract_image_patches.infer(spec, sizes=(16, 16), strides=(16, 16))
    assert inferred == opsrt.Spec((None, 14, None, 768), "uint8")


def test_gradient_sums_over_the_copies_of_each_pixel():
    rng = np.random.default_rng(2)
    image = np.arange(1.0, 253).reshape(2, 7, 9, 2)
    for window in generate_window_options(rng, 30):
        out, pullback = opsrt.vjp(partial(ops.extract_image_patches, **window), image)
        cotangent = rng.integers(9, size=out.shape).astype(float)
        sums = np.bincount(out.ravel().astype(int), cotangent.ravel(), image.size + 1)
        np.testing.assert_array_equal(pullback(cotangent)[0].ravel(), sums[1:])
