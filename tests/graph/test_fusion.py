import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opsrt
from opsrt import ops
from opsrt.runtime.settings import get_settings, use_settings

rng = np.random.default_rng(0)
RGB = rng.integers(0, 256, (45, 131, 3), np.uint8)
MEAN = np.float32([0.5, 0.1, 0.2])


@opsrt.fuse
def detect_edges(image, border="replicate"):
    gradients = ops.sobel(ops.gaussian5x5(image, border=border), border=border)
    return ops.threshold(ops.magnitude(*gradients), 60)


@opsrt.fuse
def normalize_image(image):
    return (ops.rgb_to_yuv(ops.convert_image_dtype(image, "float32")) - MEAN) * 2


@opsrt.fuse
def resize_image(image):
    return ((ops.image_resize(image, (20, 30), antialias=True) - MEAN) / 58).transpose(2, 0, 1)


@opsrt.fuse
def jitter_colors(image):
    return np.clip(ops.adjust_saturation(ops.adjust_hue(image, 0.1), 1.4), 0.1, 0.9)


CHAINS = [
    (detect_edges, RGB),
    (normalize_image, RGB),
    (resize_image, RGB),
    (jitter_colors, np.float32(RGB / 255)),
]


@pytest.mark.parametrize(("fused", "image"), CHAINS)
def test_fused_chains_are_bitwise_identical_to_eager_calls(engine, fused, image):
    expected = fused.__wrapped__(image)
    assert pickle.loads(pickle.dumps(fused))(image).tobytes() == expected.tobytes()
    assert fused(image, out=np.zeros_like(expected)).tobytes() == expected.tobytes()


@pytest.mark.parametrize(("fused", "image"), [CHAINS[0], CHAINS[1], CHAINS[3]])
def test_no_intermediate_is_stored(engine, fused, image):
    large = np.tile(image, (41, 15, 1))
    with opsrt.config(threads=1):
        out = fused(large)
        tracemalloc.start()
        fused(large[::-1], out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    report = opsrt.explain(fused, large)
    assert (len(report.loops), report.buffers, report.is_compiled) == (1, [], True)
    assert peak < large.nbytes / 2


STEPS = [
    lambda x, y, border: ops.gaussian3x3(x, border=border, border_value=3),
    lambda x, y, border: ops.sobel(x, border=border, size=5).gy,
    lambda x, y, border: ops.erode(x, border=border),
    lambda x, y, border: ops.derivative(x, border=border, axes=(1, 0)).gx,
    lambda x, y, border: x * y - 0.3,
    lambda x, y, border: ops.tanh(x),
    lambda x, y, border: x - ops.reduce_mean(y, 0),
    lambda x, y, border: x[::-1],
    lambda x, y, border: x[..., :1] + y,
    lambda x, y, border: np.stack([x[..., 2], y[..., 0], x[..., 1]], -1),
    lambda x, y, border: ops.rgb_to_yuv(x),
    lambda x, y, border: ops.adjust_hue(x, ops.tanh(y[0, 0, 0])),
    lambda x, y, border: x.transpose(1, 0, 2).reshape(x.shape),
    lambda x, y, border: ops.warp_affine(x, [[0.9, 0.1, 1], [0, 1, -2]]),
]
BORDERS = st.sampled_from(["replicate", "constant", "reflect", "undefined"])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9), BORDERS), min_size=2, max_size=6),
    st.sampled_from([(45, 131), (2, 3), (1, 70)]),
)
def test_random_pipelines_are_bitwise_identical_to_eager_calls(steps, size):
    def run_pipeline(image):
        results = [image]
        for step, other_index, border in steps:
            results.append(step(results[-1], results[other_index % len(results)], border))
        return results[-1], results[len(results) // 2]

    image = np.float32(RGB[: size[0], : size[1]] / 255)
    with opsrt.config(engine="numpy"):
        expected = [array.tobytes() for array in run_pipeline(image)]
    for engine in "numpy", "compiled":
        with use_settings(get_settings()._replace(engine=engine, threads=3, always_split=True)):
            assert [array.tobytes() for array in opsrt.fuse(run_pipeline)(image)] == expected


def test_a_long_chain_runs():
    def increment_repeatedly(x):
        for _ in range(600):
            x = x + 1
        return x

    assert (opsrt.fuse(increment_repeatedly)(np.zeros(5000)) == 600).all()


def test_plain_arguments_are_traced_again_and_values_are_still_checked():
    assert not np.array_equal(detect_edges(RGB), detect_edges(RGB, border="undefined"))
    shift_hue = opsrt.fuse(lambda image, delta: ops.adjust_hue(image * 0.5, delta))
    with pytest.raises(opsrt.ArgumentError, match="delta"):
        shift_hue(RGB / 255, np.array(3.0))


@pytest.mark.parametrize("order", ["C", "F"])
def test_reshaped_result_is_written_to_an_output_that_overlaps_the_input(engine, order):
    function = opsrt.fuse(lambda x: (x[::-1] * 2).reshape(3, 2, 40))
    out = np.arange(240.0).reshape(3, 2, 40).copy(order)
    x = out.reshape(6, 40)
    expected = (x[::-1] * 2).reshape(3, 2, 40)
    assert function(x, out=out) is out
    np.testing.assert_array_equal(out, expected)
