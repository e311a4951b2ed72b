import math

import numpy as np
import pytest

import opsrt
from opsrt.runtime.settings import get_settings, use_settings

COMBINES = [None, np.add, np.subtract, np.multiply, np.maximum, np.minimum]


def quantize(values):
    """Round to multiples of 1/64, whose sums are exact at any working precision."""
    return np.round(values * 64) / 64


def accumulate_sequentially(target, indices, values, combine):
    """The oracle: apply the in-range updates to ``target`` one at a time."""
    for row, value in zip(indices, values, strict=True):
        if 0 <= row < len(target):
            target[row] = combine(target[row], value) if combine else value
    return target


@pytest.mark.parametrize("combine", COMBINES)
@pytest.mark.parametrize(("dtype", "row"), [("float32", ()), ("float64", (15,)), ("int8", (9, 7))])
def test_updates_apply_in_order_and_invalid_indices_are_counted(engine, combine, dtype, row):
    rng = np.random.default_rng(0)
    target, values = (quantize(rng.uniform(-9, 9, (n, *row))).astype(dtype) for n in (7, 50))
    indices = rng.integers(-1, 9, 50)
    expected = accumulate_sequentially(target.copy(), indices, values, combine)
    with use_settings(get_settings()._replace(threads=3, always_split=True)):
        skipped_count = opsrt.accumulate_at(target, indices, values, combine)
    assert skipped_count == ((indices < 0) | (indices > 6)).sum()
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize("combine", COMBINES)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("row", [(), (11,)])
def test_special_values_are_bitwise_identical_on_both_engines(combine, dtype, row):
    rng = np.random.default_rng(1)
    special_values = np.array([0.0, -0.0, 0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1], dtype)
    start, values = rng.choice(special_values, (2, 300, *row))
    indices, results = rng.integers(0, 300, 300), set()
    for engine, threads in ("numpy", 1), ("compiled", 1), ("compiled", 3):
        target = start.copy()
        with use_settings(
            get_settings()._replace(engine=engine, threads=threads, always_split=True)
        ):
            opsrt.accumulate_at(target, indices, values, combine)
        results.add(target.tobytes())
    assert len(results) == 1


def test_scalar_value_is_broadcast(engine):
    counts = np.zeros((3, 2), np.int64)
    opsrt.accumulate_at(counts[:, 1], np.uint8([[2, 0], [2, 200]]), 1)
    assert counts.tolist() == [[0, 1], [0, 0], [0, 2]]


def test_half_precision_is_rounded_once(engine):
    total = np.zeros(1, np.float16)
    opsrt.accumulate_at(total, np.zeros(5000, int), np.ones(5000, np.float16))
    assert total[0] == 5000


@pytest.mark.parametrize(
    ("indices", "size", "message"),
    [
        (np.int8([0, -1, 9]), 300, r"in \[0, 300\), got -1 at position 1"),
        (np.uint64([[0, 2**64 - 1]]), 3, rf"got {2**64 - 1} at position \(0, 1\)"),
        (np.array([[4, 1], [1, 4]], ">i4"), (5, 2), r"\[0, 2\), got 4 at position \(1, 1\)"),
        (np.array(0), 0, "got 0$"),
        (np.arange(2**20), 2**20 - 1, f"at position {2**20 - 1}"),
        (np.arange(20002).reshape(-1, 2), (20001, 9001), r"got 9001 at position \(4500, 1\)"),
    ],
)
def test_check_indices_reports_first_invalid_index(indices, size, message):
    with pytest.raises(opsrt.ArgumentError, match=message):
        opsrt.check_indices(indices, size)


def test_check_indices_can_allow_negative_indices():
    with pytest.raises(
        opsrt.ArgumentError, match="'ids' needs values below 2, got 2 at position 2"
    ):
        opsrt.check_indices(np.array([-5, 1, 2]), 2, "ids", negative=True)


@pytest.fixture(params=[1, 3])
def engine_and_threads(request, engine):
    with use_settings(
        get_settings()._replace(threads=request.param, always_split=request.param > 1)
    ):
        yield


@pytest.mark.parametrize("row", [(), (5,)])
def test_each_coordinate_is_bounds_checked(engine_and_threads, row):
    target = np.zeros((3, 4, *row), np.int32)
    rows, columns = np.array([[2, 3], [0, 4], [3, 0], [1, -1], [2, 3], [-1, 4]]).T
    assert opsrt.accumulate_at(target, (rows, columns.astype(np.int8)), 5) == 4
    assert (target[2, 3] == 10).all()
    assert target.sum() == target[2, 3].sum()


@pytest.mark.parametrize("row", [(), (3,)])
def test_ascending_mode_matches_oracle_and_reports_unsorted_indices(engine_and_threads, row):
    rng = np.random.default_rng(2)
    indices, values = np.sort(rng.integers(0, 20, 60)), quantize(rng.normal(size=(60, *row)))
    target = np.zeros((20, *row))
    assert not opsrt.accumulate_at(target, indices, values, ascending=True)
    np.testing.assert_array_equal(
        target, accumulate_sequentially(target * 0, indices, values, np.add)
    )
    for k in np.flatnonzero(np.diff(indices)):
        swapped = indices.copy()
        swapped[[k, k + 1]] = indices[[k + 1, k]]
        assert opsrt.accumulate_at(target, swapped, values, ascending=True)


@pytest.mark.parametrize(("size", "row"), [(200_000, ()), (50, ()), (50, (3,)), (50, (33,))])
@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_many_updates_match_ufunc_at(engine_and_threads, size, row, combine):
    rng = np.random.default_rng(3)
    indices, values = rng.integers(0, size, 70_001), quantize(rng.normal(size=(70_001, *row)))
    target, expected = np.zeros((2, size, *row))
    combine.at(expected, indices, values)
    opsrt.accumulate_at(target, indices, values, combine)
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("row_count", "row_width", "combine", "ascending"),
    [
        (3, 1, np.add, False),
        (3, 1, np.add, True),
        (3, 9, np.subtract, False),
        (100_000, 1, np.add, False),  # the frequent rows are found by counting
        (100_000, 9, np.add, False),  # and the updated rows are compacted
        (2_000_000, 1, np.add, False),  # too many rows to count
    ],
)
def test_float_sums_are_accurate_and_reproducible(dtype, row_count, row_width, combine, ascending):
    rng = np.random.default_rng(4)
    rows = [0, row_count // 2, row_count - 1]
    indices = rng.choice(rows, 3000, p=[0.9, 0.09, 0.01])
    indices = np.sort(indices) if ascending else indices
    values = rng.uniform(200, 255, (len(indices), row_width)).astype(dtype)
    results = []
    for engine, threads in ("numpy", 1), ("compiled", 1), ("compiled", 3):
        target = np.ones((row_count, row_width), dtype)
        settings = get_settings()._replace(engine=engine, threads=threads, always_split=True)
        with use_settings(settings):
            assert not opsrt.accumulate_at(target, indices, values, combine, ascending=ascending)
        assert np.count_nonzero(target != 1) == len(rows) * row_width
        results.append(target[rows])
    terms = combine(0, values)
    expected = [[math.fsum([1, *column]) for column in terms[indices == row].T] for row in rows]
    for result in results:
        np.testing.assert_array_equal(result, np.array(expected, dtype), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_accurate_sums_preserve_special_values(engine_and_threads, dtype):
    values = np.ones((20, 4), dtype)
    values[:, 0], values[3, 1:3], values[9, 2] = -0.0, np.inf, -np.inf
    target = np.full((1, 4), -0.0, dtype)
    opsrt.accumulate_at(target, np.zeros(20, int), values)
    assert target.tobytes() == np.array([-0.0, np.inf, np.nan, 20], dtype).tobytes()


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_sum_of_a_scalar_is_accurate(engine, dtype):
    total, value = np.zeros(1, dtype), np.array(0.1 + 0.7j, dtype)
    opsrt.accumulate_at(total, np.zeros(4096, int), value)
    assert total == value * 4096
