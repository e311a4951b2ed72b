"""Compares ``resample`` with matrix products, and its two engines with each other."""

import ctypes
import doctest
import mmap
import sys

import ml_dtypes
import numpy as np
import pytest

import opsrt
from opsrt import Taps
from opsrt.runtime.settings import get_settings, use_settings


def make_random_taps(rng, length, count, width, dtype="float32", stack=()):
    starts = np.sort(rng.integers(0, length - (width or 1) + 1, (*stack, count)))
    if width is None:
        return Taps(length, starts)
    weights = rng.uniform(-0.3, 1, (*starts.shape, width)) * (rng.random((count, width)) < 0.8)
    return Taps(length, starts, (weights / width).astype(dtype))


def to_matrix(taps):
    dense = np.zeros((len(taps.starts), taps.spec.length))
    for row, start, weights in zip(dense, taps.starts, taps.weights, strict=True):
        row[start : start + len(weights)] = weights
    return dense


def multiply_by_matrices(array, taps):
    array = array.astype(float)
    for axis, axis_taps in taps.items():
        array = np.moveaxis(np.tensordot(to_matrix(axis_taps), array, (1, axis)), 0, axis)
    return array


def resample_on_both_engines(array, taps, **options):
    with opsrt.config(engine="numpy"):
        expected = opsrt.resample(array, taps, **options)
    for threads in 1, 3:
        with use_settings(
            get_settings()._replace(engine="compiled", threads=threads, always_split=True)
        ):
            assert opsrt.resample(array, taps, **options).tobytes() == expected.tobytes()
    return expected


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 11, 40])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_every_pass_order(channels, dtype):
    rng = np.random.default_rng(channels)
    array = rng.uniform(0, 255, (2, 23, 37, channels)).astype(dtype)
    weighted = (5, 33, 9, 2), (50, 7, 3, 6), (9, 10, 2, 2), (5, 150, 4, 3), (60, 150, 2, 2)
    unweighted = (9, 16, None, None), (40, 50, None, None), (3, 150, None, None), (4, 1, None, 6)
    for h, w, row_tap_count, column_tap_count in weighted + unweighted:
        taps = {
            1: make_random_taps(rng, 23, h, row_tap_count),
            2: make_random_taps(rng, 37, w, column_tap_count),
        }
        np.testing.assert_allclose(
            resample_on_both_engines(array, taps), multiply_by_matrices(array, taps), 0, 1e-4
        )


@pytest.mark.parametrize("axes", [(0,), (2,), (-1,), (0, 1), (3, 2), (0, 2), (1, -1)])
def test_any_axes_with_float64_weights(axes):
    rng = np.random.default_rng(0)
    array = rng.normal(size=(5, 6, 7, 9))
    taps = {axis: make_random_taps(rng, array.shape[axis], 8, 3, "float64") for axis in axes}
    np.testing.assert_allclose(
        resample_on_both_engines(array, taps), multiply_by_matrices(array, taps), 0, 1e-14
    )


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "uint16", "int32", "uint64", "int64", "float16", ml_dtypes.bfloat16]
)
def test_input_and_output_dtypes(dtype):
    rng = np.random.default_rng(1)
    array = rng.uniform(0, 120, (9, 21, 3)).astype(dtype)
    taps = {0: Taps(9, range(8), [[0.25, 0.75]] * 8), 1: Taps(21, range(20), [[0.5, 0.5]] * 20)}
    exact = multiply_by_matrices(array, taps)
    expected = (np.rint(exact) if array.dtype.kind in "iu" else exact).astype(dtype)
    np.testing.assert_array_equal(resample_on_both_engines(array, taps, dtype=dtype), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int64"])
def test_integer_results_are_clamped(dtype):
    values = np.array([np.nan, -np.inf, 1e30, 2.5, 3.5])
    actual = resample_on_both_engines(
        values, {0: Taps(5, range(5), np.ones((5, 1), "f"))}, dtype=dtype
    )
    maximum = np.iinfo(dtype).max - 1023 * (dtype == "int64")
    assert actual.tolist() == [0, np.iinfo(dtype).min, maximum, 2, 4]


@pytest.mark.parametrize("axis", [0, 1])
def test_zero_weight_masks_nan_and_infinity(axis):
    array = np.ones((40, 40), "float32")
    array.swapaxes(0, axis)[1:3] = [[np.nan], [np.inf]]
    taps = Taps(40, [0, 0, 1, 2], np.float32([[1, 0], [1, 1], [0, 1], [0, 2]]))
    actual = resample_on_both_engines(array, {axis: taps}).swapaxes(0, axis)
    np.testing.assert_array_equal(actual[:, 7], [1, np.nan, np.inf, 2])


@pytest.mark.parametrize("shape", [(200_000,), (3000, 40), (3000, 3)])
def test_long_windows(shape):
    rng = np.random.default_rng(5)
    array, taps = (
        rng.random(shape, "float32"),
        {0: make_random_taps(rng, shape[0], 2, shape[0] - 9)},
    )
    np.testing.assert_allclose(
        resample_on_both_engines(array, taps), multiply_by_matrices(array, taps), 1e-4
    )


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "c16", "M8[s]", "S40"])
def test_unweighted_taps_copy_any_dtype(dtype):
    array = np.arange(60).reshape(3, 20).astype(dtype)[:, ::-1]
    for starts in [19, 0, 7], np.arange(40) // 2, np.arange(10) * 2:
        np.testing.assert_array_equal(
            resample_on_both_engines(array, {1: Taps(20, starts)}), array[:, starts]
        )


def test_zero_weight_masks_a_row_in_the_fused_pass():
    array = np.ones((3, 8, 3), "float32")
    array[1] = np.inf
    rows = Taps(3, [0, 0, 1], np.float32([[1, 0], [1, 1], [0, 1]]))
    actual = resample_on_both_engines(
        array, {0: rows, 1: Taps(8, [1, 5], np.float32([[1, 0], [0, 1]]))}
    )
    assert actual[..., 0].tolist() == [[1, 1], [np.inf, np.inf], [1, 1]]


def test_views_match_copies():
    rng = np.random.default_rng(2)
    frame = rng.integers(0, 256, (30, 40, 3), "uint8")
    views = frame[3:23, 5:25], frame[:9:-1, :20], frame[:20, ::2, ::-1]
    for width in None, 2:
        taps = {0: make_random_taps(rng, 20, 31, width), 1: make_random_taps(rng, 20, 9, width)}
        for view in (*views, np.broadcast_to(frame[0, :20], (20, 20, 3))):
            expected = opsrt.resample(view.copy(), taps)
            np.testing.assert_array_equal(resample_on_both_engines(view, taps), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="uses mprotect")
@pytest.mark.parametrize("channels", [1, 3, 11])
def test_no_out_of_bounds_access(channels):
    def allocate_before_guard_page(shape, dtype):
        memory = np.frombuffer(mmap.mmap(-1, 17 * mmap.PAGESIZE), np.uint8)
        guard = ctypes.c_void_p(memory.ctypes.data + 16 * mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
        return memory[: -mmap.PAGESIZE].view(dtype)[-np.prod(shape) :].reshape(shape)

    for dtype in "uint8", "float32":
        source = allocate_before_guard_page((7, 7, channels), dtype)
        source[...] = 1
        for height, width in (2, 2), (2, 3), (30, 6), (8, None):
            rows, columns = (
                Taps(7, [7 - (width or 1)] * n, width and np.ones((n, width), "f"))
                for n in (height, height)
            )
            out = allocate_before_guard_page(
                (height, height, channels), "float32" if width else dtype
            )
            with opsrt.config(engine="compiled"):
                opsrt.resample(source, {0: rows, 1: columns}, out=out)
            assert (out == (width or 1) ** 2).all()


@pytest.mark.parametrize("axes", [(1, 2), (2, 3), (1, 3)])
def test_stacked_taps(axes):
    rng = np.random.default_rng(3)
    array, items = rng.random((3, 6, 7, 4), "float32"), [2, 0, 2, 1]
    taps = {axis: make_random_taps(rng, array.shape[axis], 5, 2, stack=(4,)) for axis in axes}
    for k, actual in enumerate(resample_on_both_engines(array, taps, items=items)):
        item_taps = {a - 1: Taps(t.spec.length, t.starts[k], t.weights[k]) for a, t in taps.items()}
        np.testing.assert_allclose(
            actual, multiply_by_matrices(array[items[k]], item_taps), 0, 1e-6
        )


def test_unweighted_taps_copy_strings(engine):
    words = np.array(["a", "b" * 30], np.dtypes.StringDType())
    assert opsrt.resample(words, {0: Taps(2, [1, 1, 0])}).tolist() == ["b" * 30, "b" * 30, "a"]


def test_clamped_taps_fold_the_border():
    taps = Taps.clamped(4, [[-2, -1, 0], [3, 1, 2], [3, 4, 9]], [[1, 2, 4]] * 3)
    assert to_matrix(taps).tolist() == [[7, 0, 0, 0], [0, 2, 4, 1], [0, 0, 0, 7]]


@pytest.mark.parametrize("width", [None, 1, 5])
def test_transposed(width):
    taps = make_random_taps(np.random.default_rng(4), 30, 11, width)
    np.testing.assert_array_equal(to_matrix(taps.transposed), to_matrix(taps).T)


def test_out_may_be_the_input(engine):
    array = np.arange(5.0)
    opsrt.resample(array, {0: Taps(5, [4, 3, 2, 1, 0])}, out=array)
    assert array.tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: Taps(3, [2], [[1, 1]]),
        lambda: Taps(3, [-1]),
        lambda: Taps(3, [0.5]),
        lambda: Taps(3, [0], [1]),
        lambda: Taps(3, [0], [[]]),
        lambda: Taps(3, [0], [[np.nan]]),
        lambda: Taps(3, [[0]]).transposed,
        lambda: Taps.clamped(0, [[0]], [[1]]),
        lambda: opsrt.resample(np.ones(4), {0: Taps(3, [0])}),
        lambda: opsrt.resample(np.ones(3), {}),
        lambda: opsrt.resample(np.ones(3), {1: Taps(3, [0])}),
        lambda: opsrt.resample(np.ones(3), {0: Taps(3, [0]), -1: Taps(3, [0])}),
        lambda: opsrt.resample(np.ones(3), {0: Taps(3, [0])}, out=np.ones(2)),
        lambda: opsrt.resample(np.ones(3, complex), {0: Taps(3, [0], [[1]])}),
        lambda: opsrt.resample(np.ones((2, 3)), {1: Taps(3, [[0]])}),
        lambda: opsrt.resample(np.ones((2, 3)), {1: Taps(3, [[0]])}, items=[2]),
        lambda: opsrt.resample(np.ones((2, 3)), {1: Taps(3, [[0]])}, items=[0, 1]),
    ],
)
def test_invalid_arguments_are_rejected(call):
    with pytest.raises(opsrt.OpError):
        call()


def test_docstring_example():
    names = {"np": np, "opsrt": opsrt}
    test = doctest.DocTestParser().get_doctest(opsrt.resample.__doc__, names, "resample", None, 0)
    assert doctest.DocTestRunner().run(test) == (0, 3)


@pytest.mark.parametrize("shape", [(3, 40, 1), (33, 40, 1), (70, 11, 3), (2, 9, 45)])
def test_fixed_point_taps_round_exact_sums_half_up(shape, engine):
    rng = np.random.default_rng(0)
    array = rng.integers(0, 256, shape, "uint8")[::-1]
    starts, eighths = rng.integers(0, shape[1] - 2, 37), rng.integers(-2, 6, (37, 3))
    sums = (array[:, starts[:, None] + np.arange(3)] * eighths[..., None]).sum(2)
    taps = opsrt.FixedPointTaps(shape[1], starts, eighths / 8)
    actual = opsrt.resample(array, {-2: taps}, dtype="uint8")
    np.testing.assert_array_equal(actual, np.clip((sums + 4) // 8, 0, 255))


def test_fixed_point_taps_reject_weights_that_could_overflow():
    with pytest.raises(opsrt.ArgumentError, match="at most 2"):
        opsrt.FixedPointTaps(2, [0], [[1.5, -0.6]])
