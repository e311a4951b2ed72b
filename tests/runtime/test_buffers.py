import tracemalloc

import numpy as np
import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize(
    "make_view",
    [lambda array: array[5:][::2].T, lambda array: memoryview(array[5:]), np.from_dlpack],
    ids=["slice", "memoryview", "dlpack"],
)
def test_buffer_is_reused_only_after_its_last_view_dies(make_view):
    shape = 311, 307
    array = opsrt.full(shape, 1, np.float64)
    address, view = array.ctypes.data, make_view(array)
    del array
    other = opsrt.full(shape, 0, np.float64)
    np.testing.assert_array_equal(view, 1)
    assert other.ctypes.data != address
    del view
    assert address in [array.ctypes.data for array in [opsrt.empty(shape, "f8") for _ in range(4)]]


def test_pooled_array_is_aligned_and_writable():
    array = opsrt.empty((70_001,), np.uint8)
    assert array.ctypes.data % 64 == 0
    assert array.flags.writeable


def test_reused_output_has_no_bytes_of_an_earlier_result(engine):
    image = np.random.default_rng(0).integers(0, 256, (303, 305), np.uint8)
    ops.derivative(image)
    gx, _ = ops.derivative(image, border="undefined")
    assert not gx[[0, -1]].any()
    assert not gx[:, [0, -1]].any()


def test_scratch_memory_is_bounded(engine):
    rgb = np.ones((1500, 2000, 3), np.float32)
    ops.rgb_to_yuv(rgb[:9], out=rgb[:9])
    tracemalloc.start()
    with opsrt.config(threads=2):
        ops.rgb_to_yuv(rgb, out=rgb)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < rgb.nbytes / 4
