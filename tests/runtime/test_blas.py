from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import opsrt
from opsrt.runtime import blas


@pytest.fixture(autouse=True)
def split_small_products(monkeypatch):
    monkeypatch.setattr(blas, "_MIN_LIMITED_WORK", 1)
    monkeypatch.setattr(blas, "_MIN_TILE_WORK", 1)
    monkeypatch.setattr(blas, "_MIN_PYTHON_THREAD_WORK", 1)
    monkeypatch.setattr(blas, "_get_max_tile_count", lambda: 7)


@pytest.mark.parametrize(
    ("left_shape", "right_shape"),
    [
        ((33, 20), (20, 31)),
        ((2, 20), (20, 1)),
        ((20,), (20,)),
        ((20,), (3, 20, 9)),
        ((3, 9, 20), (20,)),
        ((2, 1, 5, 4), (3, 4, 6)),
        ((2, 3, 5, 4), (1, 4, 6)),
        ((9, 1), (1, 9)),
        ((0, 9, 4), (4, 9)),
        ((9, 0), (0, 9)),
    ],
)
def test_tiled_product_equals_the_integer_product(left_shape, right_shape):
    generator = np.random.default_rng(0)
    left, right = generator.integers(-9, 9, left_shape), generator.integers(-9, 9, right_shape)
    expected = left @ right
    out = np.full(np.shape(expected), np.nan)
    assert blas.multiply_matrices(left.astype(float), right.astype(float), out) is out
    np.testing.assert_array_equal(out, expected)


def test_result_does_not_depend_on_the_thread_count():
    matrix, results = np.random.default_rng(0).random((301, 301), np.float32), set()
    for thread_count in 1, 2, 5:
        with opsrt.config(threads=thread_count):
            results.add(blas.multiply_matrices(matrix, matrix.T, np.empty_like(matrix)).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("batch_shapes", [((), ()), ((9,), ()), ((2, 1, 3), (4, 1))])
@pytest.mark.parametrize("transposed", [(), (0,), (1,), (2,), (0, 1, 2)])
def test_native_threads_give_numpys_result(dtype, batch_shapes, transposed, monkeypatch):
    generator = np.random.default_rng(0)
    shapes = (*batch_shapes[0], 41, 37), (*batch_shapes[1], 37, 29)
    shapes += ((*np.broadcast_shapes(*batch_shapes), 41, 29),)
    for _ in range(2):  # the second product reuses the call table
        left, right, out = (
            x.mT.copy().mT if index in transposed else x
            for index, x in enumerate(generator.random(shape, dtype) for shape in shapes)
        )
        with opsrt.config(engine="numpy"):
            expected = blas.multiply_matrices(left, right, np.empty_like(out))
        with opsrt.config(engine="compiled", threads=3), monkeypatch.context() as patch:
            patch.delattr(blas, "_multiply_tile")
            np.testing.assert_array_equal(blas.multiply_matrices(left, right, out), expected)


def test_mismatched_shapes_are_rejected_before_native_code_runs():
    with opsrt.config(engine="compiled", threads=2), pytest.raises(ValueError, match="mismatch"):
        blas.multiply_matrices(np.ones((40, 9)), np.ones((5, 40)), np.empty((40, 40)))


def test_blas_is_limited_only_during_products(monkeypatch):
    def get_thread_counts():
        return {control.get_thread_count() for control in blas._find_thread_controls()}

    if not get_thread_counts():
        pytest.skip("needs OpenBLAS")
    observed_counts, matrix = set(), np.ones((2, 2))
    monkeypatch.setattr(
        blas, "_multiply_tile", lambda _: observed_counts.update(get_thread_counts())
    )
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as executor:
        list(
            executor.map(lambda _: blas.multiply_matrices(matrix, matrix, matrix.copy()), range(3))
        )
        assert (observed_counts, get_thread_counts()) == ({1}, {2})
