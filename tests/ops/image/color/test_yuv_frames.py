import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.ops.image.support import make_random_image

BLOCKS = {"nv12": (2, 2), "nv21": (2, 2), "iyuv": (2, 2), "yuyv": (1, 2), "uyvy": (1, 2)}
BLOCKS["yuv444"] = (1, 1)
OPENVX = {"standard": "bt709", "range": "full"}
# OpenVX's weights, in ten-thousandths, so that the oracle is exact.
TO_YUV = np.array([[2126, 7152, 722], [-1146, -3854, 5000], [5000, -4542, -458]])
TO_RGB = np.array([[10000, 0, 15748], [10000, -1873, -4681], [10000, 18556, 0]])
ZERO_LEVELS = np.array([0, 128, 128])


def pack_frame(layout, y, u, v):
    """Arrange the planes ``y``, ``u`` and ``v`` as a uint8 frame in ``layout``."""
    height, width = y.shape
    if layout == "yuv444":
        return np.uint8([y, u, v])
    if layout in ("yuyv", "uyvy"):
        order = (y[:, ::2], u, y[:, 1::2], v) if layout == "yuyv" else (u, y[:, ::2], v, y[:, 1::2])
        return np.uint8(np.dstack(order)).reshape(height, width, 2)
    chroma = {"nv12": np.dstack([u, v]), "nv21": np.dstack([v, u]), "iyuv": np.array([u, v])}
    return np.uint8(np.append(y, chroma[layout])).reshape(-1, width)


@pytest.mark.parametrize("layout", BLOCKS)
def test_to_rgb_equals_openvx(engine, layout):
    (rows, columns), (y, u, v) = BLOCKS[layout], make_random_image((3, 102, 150))
    u, v = u[::rows, ::columns], v[::rows, ::columns]
    yuv = np.dstack([y, *(plane.repeat(rows, 0).repeat(columns, 1) for plane in (u, v))])
    expected = (((yuv - ZERO_LEVELS) @ TO_RGB.T + 5000) // 10000).clip(0, 255)
    actual = opsrt.call(f"{layout}_to_rgb", pack_frame(layout, y, u, v), **OPENVX)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("layout", BLOCKS)
def test_from_rgb_equals_openvx(engine, layout):
    (rows, columns), rgb = BLOCKS[layout], make_random_image((102, 150, 3))
    rgb[:2, :4] = [[0, 0, 255]] * 2 + [[255, 0, 0]] * 2
    y, *chroma = np.moveaxis(((rgb @ TO_YUV.T + 5000) // 10000 + ZERO_LEVELS).clip(0, 255), 2, 0)
    blocks = (plane.reshape(102 // rows, rows, -1, columns) for plane in chroma)
    expected = pack_frame(layout, y, *(block.sum((1, 3)) // (rows * columns) for block in blocks))
    np.testing.assert_array_equal(opsrt.call(f"rgb_to_{layout}", rgb, **OPENVX), expected)


@pytest.mark.parametrize("range", ["full", "limited"])
@pytest.mark.parametrize("standard", ["bt601", "bt709"])
def test_each_standard_follows_from_its_luma_weights(standard, range):
    red, blue = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}[standard]
    luma = np.array([red, 1 - red - blue, blue])
    matrix = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    black_level, spans = (16, [219, 224, 224]) if range == "limited" else (0, [255] * 3)
    matrix, zero_levels = matrix * np.array(spans)[:, None] / 255, np.array([black_level, 128, 128])
    corners = np.indices((2, 2, 2)).reshape(3, 1, 8).T * 255
    codes = np.uint8(np.concatenate([make_random_image((2000, 1, 3)), corners]))
    yuv = ops.rgb_to_yuv444(codes, standard=standard, range=range)
    assert abs(np.moveaxis(yuv, 0, 2) - (codes @ matrix.T + zero_levels).clip(0, 255)).max() < 0.52
    rgb = ops.yuv444_to_rgb(np.moveaxis(codes, 2, 0), standard=standard, range=range)
    assert abs(rgb - ((codes - zero_levels) @ np.linalg.inv(matrix).T).clip(0, 255)).max() < 0.52


def test_separate_planes_padded_rows_and_batches():
    y, u, v = make_random_image((6, 8)), make_random_image((3, 4)), make_random_image((4, 3)).T
    expected = ops.nv12_to_rgb(pack_frame("nv12", y, u, v), **OPENVX)
    padded = np.pad(pack_frame("iyuv", y, u, v), ((0, 0), (0, 5)))
    for actual in (
        ops.nv12_to_rgb(y, np.dstack([u, v]), **OPENVX),
        ops.nv21_to_rgb(y, np.dstack([v, u]), **OPENVX),
        ops.iyuv_to_rgb(y, u, v, **OPENVX),
        ops.iyuv_to_rgb(np.stack([padded * 0, padded])[..., :8], **OPENVX)[1],
    ):
        np.testing.assert_array_equal(actual, expected)


def test_alpha_channel_is_written_and_ignored(engine):
    frame = make_random_image((6, 80, 2))
    rgbx = ops.yuyv_to_rgb(frame, channels=4, **OPENVX)
    assert (rgbx[..., 3] == 255).all()
    np.testing.assert_array_equal(rgbx[..., :3], ops.yuyv_to_rgb(frame, **OPENVX))
    np.testing.assert_array_equal(*(ops.rgb_to_nv12(x, **OPENVX) for x in (rgbx, rgbx[..., :3])))


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("nv12_to_rgb", [(4, 4)], r"height \* 3 / 2"),
        ("nv12_to_rgb", [(3, 3)], "both even"),
        ("nv12_to_rgb", [(4, 4), (2, 4)], r"'chroma' needs shape \(2, 2, 2\)"),
        ("iyuv_to_rgb", [(4, 4), (2, 2)], "'u' and 'v' are needed together"),
        ("yuyv_to_rgb", [(4, 8)], "two bytes to a pixel"),
        ("uyvy_to_rgb", [(4, 3, 2)], "even width"),
        ("rgb_to_iyuv", [(3, 4, 3)], "even height and width"),
        ("rgb_to_yuyv", [(4, 4)], "3 or 4"),
    ],
)
def test_invalid_shapes_are_rejected(name, shapes, message):
    with pytest.raises(opsrt.OpError, match=message):
        opsrt.call(name, *(make_random_image(shape) for shape in shapes), **OPENVX)


@pytest.mark.parametrize("missing", OPENVX)
def test_the_standard_and_the_range_have_no_default(missing):
    with pytest.raises(opsrt.ArgumentError, match=f"'{missing}' is missing"):
        ops.nv12_to_rgb(
            make_random_image((3, 2)), **{k: v for k, v in OPENVX.items() if k != missing}
        )
