"""Colour spaces and HSV adjustments, against colorsys and explicit matrices."""

import colorsys
import itertools

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.ops.image.color.support import (
    COLORS,
    INTEGERS,
    TIES,
    TOLERANCES,
    assert_close,
    get_dtype,
)


def make_matrix_oracle(*rows):
    return lambda *pixel: np.array(rows) @ pixel


def make_hue_oracle(delta):
    def oracle(*pixel):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb((hue + delta) % 1, saturation, value)

    return oracle


def make_saturation_oracle(factor):
    def oracle(*pixel):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb(hue, min(max(saturation * factor, 0), 1), value)

    return oracle


LUMA = [0.299, 0.587, 0.114]
ORACLES = {
    ("rgb_to_yuv",): make_matrix_oracle(
        LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]
    ),
    ("yuv_to_rgb",): make_matrix_oracle(
        [1, 0, 1.13988303], [1, -0.394642334, -0.58062185], [1, 2.03206185, 0]
    ),
    ("rgb_to_yiq",): make_matrix_oracle(
        LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]
    ),
    ("yiq_to_rgb",): make_matrix_oracle(
        [1, 0.95598634, 0.6208248], [1, -0.27201283, -0.64720424], [1, -1.10674021, 1.70423049]
    ),
    ("rgb_to_grs",): make_matrix_oracle([0.2989, 0.587, 0.114]),
    ("rgb_to_hsv",): colorsys.rgb_to_hsv,
    ("hsv_to_rgb",): colorsys.hsv_to_rgb,
    ("adjust_hue", 0.3): make_hue_oracle(0.3),
    ("adjust_saturation", 1.5): make_saturation_oracle(1.5),
}


def apply_per_pixel(oracle, image):
    return np.apply_along_axis(lambda pixel: oracle(*pixel.tolist()), -1, image.astype(float))


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("call", ORACLES, ids=lambda call: call[0])
def test_every_dtype_and_channel_axis(call, dtype):
    name, *amount = call
    colors = COLORS.astype(get_dtype(dtype))
    expected = apply_per_pixel(ORACLES[call], colors)
    for axis in range(-4, 4):
        image = np.moveaxis(colors, -1, axis).copy()
        result = opsrt.call(name, image, *amount, axis=axis)
        assert_close(result, np.moveaxis(expected, -1, axis), dtype)
        if result.shape == image.shape:
            assert opsrt.call(name, image, *amount, iargs=[axis], out=image) is image
            np.testing.assert_array_equal(image, result)


@pytest.mark.parametrize("call", ORACLES, ids=lambda call: call[0])
def test_compiled_and_in_place(call):
    image = COLORS.astype(np.float32)
    expected = apply_per_pixel(ORACLES[call], image)
    with opsrt.config(engine="compiled"):
        result = opsrt.call(call[0], image, *call[1:], out=image[..., : expected.shape[-1]])
    assert_close(result, expected, "float32")


@pytest.mark.parametrize("call", ORACLES, ids=lambda call: call[0])
def test_empty_and_single_pixel_images(call):
    expected = apply_per_pixel(ORACLES[call], COLORS[1])
    for key in np.s_[:0], np.s_[:, :0], np.s_[:1, :1]:
        assert_close(opsrt.call(call[0], COLORS[1][key], *call[1:]), expected[key])


def test_known_values():
    assert ops.rgb_to_yuv([1.0, 0.0, 0.0]).round(5).tolist() == [0.299, -0.14714, 0.61498]
    assert ops.rgb_to_grs([1.0, 1.0, 1.0]) == pytest.approx([0.9999])
    assert ops.rgb_to_grs(np.uint8([[0, 0, 5], [14, 99, 207]])).tolist() == [[0], [86]]
    assert ops.rgb_to_hsv([0.0, 0.0, 1.0]) == pytest.approx([2 / 3, 1, 1])
    assert ops.convert_image_dtype([0.5], "uint8").tolist() == [127]
    assert ops.hsv_to_rgb([[-0.4, 1.0, 1.0], [1.4, 1.0, 1.0]]).tolist() == [[1, 0, 0]] * 2


@pytest.mark.parametrize(("space", "error"), [("yuv", 1e-7), ("yiq", 7e-5), ("hsv", 1e-14)])
def test_round_trip(space, error):
    round_trip = opsrt.call(f"{space}_to_rgb", opsrt.call(f"rgb_to_{space}", COLORS))
    np.testing.assert_allclose(round_trip, COLORS, 0, error)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_grayscale_of_integers(dtype):
    dtype_min, dtype_max = np.iinfo(dtype).min, np.iinfo(dtype).max
    image = np.array(
        list(itertools.product([dtype_min, 0, 77, dtype_max // 3, dtype_max], repeat=3)), dtype
    )
    exact = image.astype(float) @ [0.2989, 0.587, 0.114] * ((dtype_max + 0.5) / dtype_max)
    grey = ops.rgb_to_grs(image)
    assert grey.dtype == dtype
    np.testing.assert_allclose(grey[:, 0], np.trunc(exact), 0, 1e-15 * dtype_max)


def test_nan_propagates():
    image = np.where(np.eye(3), np.nan, [0.2, 0.9, 0.5])[None]
    assert np.isnan(ops.rgb_to_hsv(image)[..., 0]).all()
    assert np.isnan(ops.adjust_hue(image, 0.1)).all()
    assert np.isnan(ops.adjust_saturation(image, 0.5)[0].diagonal()).all()
    assert np.isnan(ops.hsv_to_rgb(image)).all()


@pytest.mark.parametrize("delta", [-1, -0.7, -0.5, -1e-9, 0, 1 / 6, 0.5, 0.9, 1])
def test_adjust_hue_matches_colorsys(delta):
    assert_close(ops.adjust_hue(COLORS, delta), apply_per_pixel(make_hue_oracle(delta), COLORS))
    unscaled = (COLORS * 300 - 20).astype(np.float32)
    result = ops.adjust_hue(unscaled, delta)
    assert (result >= unscaled.min(-1, keepdims=True)).all()
    assert (result <= unscaled.max(-1, keepdims=True)).all()


@pytest.mark.parametrize("factor", [-1, 0, 0.4, 1, 3, 1e30, 1e300])
def test_adjust_saturation_matches_colorsys(factor):
    for dtype in "float64", "float32":
        image = COLORS.astype(dtype)
        result = ops.adjust_saturation(image, factor)
        assert_close(result, apply_per_pixel(make_saturation_oracle(factor), image), dtype)
        assert result.min() >= 0


def test_a_new_amount_is_not_traced_again():
    first, second = (ops.adjust_hue.bind(COLORS, delta)[0] for delta in (0.1, 0.2))
    assert first is second


@pytest.mark.parametrize(("op", "neutral"), [(ops.adjust_hue, 0.0), (ops.adjust_saturation, 1.0)])
def test_a_neutral_adjustment_passes_gradients_through_ties(op, neutral):
    _, pullback = opsrt.vjp(lambda image: op(image, neutral), COLORS)
    assert_close(pullback(COLORS[::-1])[0], COLORS[::-1])


def test_hsv_round_trip_gradient_is_identity_except_for_gray():
    colors = TIES[np.ptp(TIES, axis=1) > 0]
    _, pullback = opsrt.vjp(lambda image: ops.hsv_to_rgb(ops.rgb_to_hsv(image)), colors)
    assert_close(pullback(colors[::-1])[0], colors[::-1])
    _, pullback = opsrt.vjp(ops.rgb_to_hsv, TIES)
    assert np.isfinite(pullback(TIES + 1)[0]).all()


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("rgb_to_yuv", [np.uint8([255, 0, 0])], opsrt.DTypeError, "convert_image_dtype"),
        ("rgb_to_hsv", [[255, 0, 0]], opsrt.DTypeError, "convert_image_dtype"),
        ("rgb_to_grs", [np.zeros((8, 8, 4))], opsrt.ShapeError, "3 channels on axis -1"),
        ("adjust_hue", [COLORS, 90], opsrt.ArgumentError, "divide degrees by 360"),
        ("adjust_hue", [COLORS, np.nan], opsrt.ArgumentError, "from -1 to 1"),
        ("adjust_hue", [TIES, 0.1], opsrt.ShapeError, "rank 3 or more"),
        ("adjust_saturation", [COLORS], opsrt.ArgumentError, "'factor' is missing"),
        ("adjust_contrast", [COLORS, [1, 2, 3]], opsrt.ShapeError, "a single number"),
    ],
)
def test_invalid_arguments_are_rejected(name, arguments, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        opsrt.call(name, *arguments)
