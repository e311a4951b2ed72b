import ml_dtypes
import numpy as np
import pytest

import opsrt
from opsrt import ops

LOWEST = np.finfo(np.float32).min
REDUCTIONS = {
    "sum": (np.sum, 0),
    "mean": (np.mean, 0),
    "prod": (np.prod, 1),
    "max": (np.max, np.finfo(float).min),
    "min": (np.min, np.finfo(float).max),
    "sqrt_n": (lambda rows, axis: rows.sum(axis) / np.sqrt(len(rows)), 0),
}


def reduce_with_masks(x, ids, segment_count, reduce, empty_value):
    empty_row = np.full(x.shape[ids.ndim :], empty_value)
    return np.array(
        [reduce(x[ids == k], 0) if k in ids else empty_row for k in range(segment_count)]
    )


@pytest.mark.parametrize("kind", REDUCTIONS)
@pytest.mark.parametrize(("shape", "rank"), [((40,), 1), ((40, 19), 1), ((8, 5, 3), 2)])
def test_unsorted_reductions(engine, kind, shape, rank):
    rng = np.random.default_rng(0)
    x, ids = rng.normal(size=shape), rng.choice([-1, 0, 1, 4], shape[:rank])
    actual = opsrt.call(f"unsorted_segment_{kind}", x, ids, iargs=[6])
    np.testing.assert_allclose(actual, reduce_with_masks(x, ids, 6, *REDUCTIONS[kind]), 1e-12)


@pytest.mark.parametrize("kind", list(REDUCTIONS)[:5])
@pytest.mark.parametrize("shape", [(40,), (700,), (700, 3), (40, 2, 9)])
def test_sorted_reductions(engine, kind, shape):
    rng = np.random.default_rng(1)
    x, ids = rng.uniform(-2, 2, shape), np.sort(rng.choice([1, 2, 5], shape[0]))
    expected = reduce_with_masks(x, ids, 6, REDUCTIONS[kind][0], kind == "prod")
    np.testing.assert_allclose(opsrt.call(f"segment_{kind}", x, ids), expected, 1e-11)


def test_empty_segments_infinities_and_nan(engine):
    x = np.float32([-1, -2])
    assert ops.segment_max(x, [0, 2]).tolist() == [-1, 0, -2]
    assert ops.unsorted_segment_max(x, [0, 2], 3).tolist() == [-1, LOWEST, -2]
    assert ops.unsorted_segment_max(np.float32([-np.inf]), [0], 1) == LOWEST
    assert ops.segment_max([-np.inf], [0]) == -np.inf
    for x in [np.nan, 1.0], [1.0, np.nan]:
        assert np.isnan([ops.segment_min(x, [0, 0]), ops.unsorted_segment_max(x, [0, 0], 1)]).all()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_sums_in_float32_and_keeps_its_limits(engine, dtype):
    ones, ids = np.ones(4096, dtype), np.zeros(4096, int)
    assert ops.segment_sum(ones, ids) == 4096
    assert ops.unsorted_segment_min(ones, ids, 2).tolist() == [1, ml_dtypes.finfo(dtype).max]


def test_integers_are_exact(engine):
    assert ops.unsorted_segment_sum([2**53, 1], [0, 0], 1) == 2**53 + 1
    assert ops.segment_mean([-1, -2], [0, 0]) == -1
    assert ops.segment_mean(np.uint8([200, 203]), [0, 0]) == 201


def test_negative_ids_are_dropped_and_large_ones_rejected(engine):
    assert ops.unsorted_segment_sum([1, 2], [0, -1], 2).tolist() == [1, 0]
    out = np.full(2, 7)
    with pytest.raises(opsrt.ArgumentError, match="below 2, got 2 at position 2"):
        ops.unsorted_segment_sum([1, 2, 3], [0, -1, 2], 2, out=out)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([0, 2, 1], "got 1 after 2 at position 2"),
        ([1, 0, 1], "got 0 after 1 at position 1"),
        ([-1, 0, 0], "got -1 at position 0"),
        ([-3, -2, -1], "got -3 at position 0"),
        ([0, 0, 2**50], "over the limit"),
    ],
)
@pytest.mark.parametrize("shape", [(3,), (3, 2), (3, 0)])
def test_invalid_sorted_ids(engine, ids, message, shape):
    if 0 not in shape or "limit" not in message:
        with pytest.raises(opsrt.OpError, match=message):
            ops.segment_sum(np.ones(shape), ids)


def compute_gradient(op, x, *other_inputs):
    return opsrt.grad(lambda x: op(x, *other_inputs).sum())(np.array(x, float)).tolist()


def test_gradients_at_ties_and_zeros():
    assert compute_gradient(ops.segment_max, [3, 3, 1], [0, 0, 0]) == [0.5, 0.5, 0]
    assert compute_gradient(ops.unsorted_segment_max, [0, 2], [-1, 0], 1) == [0, 1]
    assert compute_gradient(ops.segment_prod, [0, 2, 3, 0, 0, 5], [0, 0, 0, 1, 1, 1]) == [
        6,
        0,
        0,
        0,
        0,
        0,
    ]
