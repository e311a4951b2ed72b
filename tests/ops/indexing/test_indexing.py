"""Gathers, top-k, unique values, masks, partitions, block rearrangements, pads and scans."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import ops


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_sequence(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(), (70,), (2, 3)])
def test_gather_matches_numpy_take(engine, rng, axis, shape):
    x, indices = make_sequence(5, 6, 7), rng.integers(0, 5, shape)
    assert_array_equal(ops.gather(x, indices, axis), x.take(indices, axis), strict=True)


def test_gather_with_batch_dims(engine, rng):
    x, indices = make_sequence(4, 3, 6, 2), rng.integers(0, 6, (4, 5))
    expected = [item.take(item_indices, 1) for item, item_indices in zip(x, indices, strict=True)]
    assert_array_equal(ops.gather(x, indices, 2, batch_dims=1), expected)
    assert_array_equal(ops.gather(x, indices, 2, batch_dims=-1), expected)


def test_gather_does_not_copy_a_broadcast_source(engine):
    table = np.broadcast_to(np.float32([1, 2]), (2**40, 2))
    assert ops.gather(table, [2**39]).tolist() == [[1, 2]]


@pytest.mark.parametrize(("depth", "batch_dims"), [(0, 0), (1, 0), (3, 0), (0, 1), (2, 1)])
def test_gather_nd(engine, rng, depth, batch_dims):
    x, indices = make_sequence(4, 5, 6), rng.integers(0, 4, (4, 7, depth))
    expected = [
        [x[(i,) * batch_dims + tuple(coordinates)] for coordinates in item_indices]
        for i, item_indices in enumerate(indices)
    ]
    assert_array_equal(ops.gather_nd(x, indices, batch_dims=batch_dims), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda **out: ops.gather([1.0, 2.0], [1, -1], **out), r"\[0, 2\), got -1 at position 1"),
        (lambda **out: ops.gather_nd(np.eye(2), [[0, 0], [1, 2]], **out), r"2 at position \(1, 1"),
        (lambda **out: ops.dynamic_stitch([1], [-3], [1.0], [2.0], **out), r"indices\[1\].*-3"),
    ],
)
def test_invalid_index_is_reported_and_out_is_unchanged(engine, call, message):
    out = np.full(2, 7.0)
    with pytest.raises(opsrt.ArgumentError, match=message):
        call(out=out)
    assert out.tolist() == [7, 7]


def test_out_of_range_ids_and_lengths_are_reported():
    with pytest.raises(opsrt.ArgumentError, match=r"'partitions'.*got 2 at position 1"):
        ops.dynamic_partition([1, 2], [0, 2], count=2)
    with pytest.raises(opsrt.ArgumentError, match=r"'targets'.*got 2 at position 0"):
        ops.in_top_k([[0.5, 0.5]], [2], k=1)
    with pytest.raises(opsrt.ArgumentError, match=r"'lengths'.*got 3 at position 0"):
        ops.reverse_sequence([[1, 2]], [3], seq_axis=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.onehot(np.zeros(10**4, int), 2**30),
        lambda: ops.sequence_mask([2**50]),
        lambda: ops.dynamic_stitch([2**50], [1.0]),
        lambda: ops.pad([1.0], [(2**50, 0)]),
        lambda: ops.space_to_batch_nd([[1.0]], [2**50], [(2**50 - 1, 0)]),
    ],
)
def test_oversized_outputs_are_rejected(call):
    with pytest.raises(opsrt.ShapeError, match="max_bytes"):
        call()


@pytest.mark.parametrize("make_string", [str, str.encode])
def test_strings_are_copied_without_truncation(make_string):
    a, b, empty = (
        make_string("a\0"),
        make_string("a longer string, beyond sixteen bytes"),
        make_string(""),
    )
    assert ops.gather([a, b], [1, 0]).tolist() == [b, a]
    assert ops.gather_nd([[a, b]], [0, 1]).tolist() == b
    assert ops.pad([a], [(1, 0)]).tolist() == [empty, a]
    assert ops.pad([a], [(1, 0)], b).tolist() == [b, a]
    assert ops.mirror_pad([a, b], [(1, 1)]).tolist() == [b, a, b, a]
    assert ops.reverse_sequence([[a, b]], [2], seq_axis=1).tolist() == [[b, a]]
    assert ops.space_to_batch_nd([[a, b]], [3], [(0, 1)]).tolist() == [[a], [b], [empty]]
    assert ops.dynamic_stitch([2, 0], [a, b]).tolist() == [b, empty, a]
    assert [x.tolist() for x in ops.dynamic_partition([a, b], [1, 0], count=2)] == [[b], [a]]
    assert ops.unique([a, make_string("a"), a]).values.tolist() == [a, make_string("a")]


@pytest.mark.parametrize(("seq_axis", "batch_axis"), [(1, 0), (0, 1), (3, 1), (0, -2)])
def test_reverse_sequence(engine, rng, seq_axis, batch_axis):
    x = make_sequence(3, 4, 5, 6)
    lengths, expected = rng.integers(0, x.shape[seq_axis] + 1, x.shape[batch_axis]), x.copy()
    for item, n in zip(np.moveaxis(expected, (batch_axis, seq_axis), (0, 1)), lengths, strict=True):
        item[:n] = item[:n][::-1].copy()
    actual = ops.reverse_sequence(x, lengths, seq_axis=seq_axis, batch_axis=batch_axis)
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("dtype", ["float32", "uint32", "int8", "float16"])
@pytest.mark.parametrize(("length", "k"), [(1, 1), (9, 3), (300, 1), (1001, 10), (1001, 200)])
def test_top_k_matches_stable_sort(engine, rng, dtype, length, k):
    steps = np.arange(length)
    rows = [rng.integers(-n, n, length) for n in (1, 5, 100, 30_000)]
    x = np.array([*rows, steps, -steps, steps * 0, steps % 32 == 0]).astype(dtype)
    top_indices = np.argsort(-x.astype(float), kind="stable")[:, :k]
    for is_sorted, expected in (True, top_indices), (False, np.sort(top_indices)):
        values, indices = ops.top_k(x, k, sorted=is_sorted)
        assert_array_equal(indices, expected, strict=True)
        assert_array_equal(values, np.take_along_axis(x, expected, 1), strict=True)


@pytest.mark.parametrize("k", [1, 6])
def test_top_k_of_many_short_rows(engine, rng, k):
    x = rng.choice(np.uint32([0, 0, 1, 2**31, 2**32 - 1]), (150, 6))
    assert_array_equal(ops.top_k(x, k).indices, np.argsort(~x, kind="stable")[:, :k])


def test_top_k_of_ties_and_special_values(engine):
    assert ops.top_k(np.int32([5, 1, 5]), 2).indices.tolist() == [0, 2]
    x = np.float32([-0.0, -np.nan, -np.inf, 0.0, np.inf, np.nan, -1])
    assert ops.top_k(x, 7).indices.tolist() == [1, 5, 4, 0, 3, 6, 2]
    limits = np.int32([-(2**31), 2**31 - 1] * 40)
    assert ops.top_k(limits, 41, sorted=False).indices.tolist() == [0, *range(1, 80, 2)]


def test_top_k_compares_uint64_exactly():
    assert ops.top_k(np.uint64([2**64 - 2, 0, 2**64 - 1]), 2).indices.tolist() == [2, 0]


def test_in_top_k(engine, rng):
    x, targets = rng.integers(0, 200, (50, 300)).astype(np.float32), rng.integers(0, 300, 50)
    expected = x[np.arange(50), targets] >= np.sort(x)[:, -100]
    assert_array_equal(ops.in_top_k(x, targets, k=100), expected)
    special_rows = np.float32([[1, 1, 1], [1, np.nan, 0], [1, 0, -np.inf]])
    assert ops.in_top_k(special_rows, [2, 0, 0], k=1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("dtype", "value_range"), [("int8", 100), ("int64", 40_000), ("float32", 3000)]
)
def test_unique_orders_by_first_appearance(engine, rng, dtype, value_range):
    x = rng.integers(-value_range, value_range, (300, 200)).astype(dtype).T
    counter = Counter(x.ravel().tolist())
    values, inverse, counts = ops.unique_with_counts(x)
    assert (values.tolist(), counts.tolist()) == (list(counter), list(counter.values()))
    assert_array_equal(values[inverse], x.ravel(), strict=True)


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_unique_merges_signed_zeros_and_keeps_each_nan(engine, dtype):
    x = np.array([-0.0, np.nan, np.inf, 0.0, np.nan, np.inf]).astype(opsrt.Spec((), dtype).dtype)
    values, inverse = ops.unique(x)
    assert inverse.tolist() == [0, 1, 2, 0, 3, 2]
    assert np.signbit(values[0])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_onehot(engine, rng, axis):
    indices = rng.integers(0, 11, (4, 6))
    expected = np.moveaxis(np.where(np.eye(11), 5, -2)[indices], -1, axis).astype(np.int16)
    assert_array_equal(ops.onehot(indices, 11, 5, -2, axis=axis, dtype="i2"), expected, strict=True)


def test_onehot_of_fractional_and_out_of_range_indices(engine):
    assert ops.onehot([-0.5, 1.9, -1.0, np.nan, 2.0], 2).argmax(1).tolist() == [0, 1, 0, 0, 0]
    assert ops.onehot([-0.5, 1.9, -1.0, np.nan, 2.0], 2).sum(1).tolist() == [1, 1, 0, 0, 0]
    assert not ops.onehot([2**32, -(2**32) + 1], 2).any()
    assert ops.onehot(np.int8([-1, 44]), 301).nonzero()[1].tolist() == [44]


def test_onehot_by_slot_and_with_exact_values():
    assert opsrt.call("onehot", [0], 5, iargs=[-1, 2]).shape == (1, 2)
    assert ops.onehot([0], 1, 2**53 + 1, dtype="int64").item() == 2**53 + 1
    with pytest.raises(opsrt.ArgumentError, match="'on'"):
        ops.onehot([0], 1, 0.5, dtype="int32")


def test_sequence_mask(engine):
    assert ops.sequence_mask([-1, 1, 2**40], 2).tolist() == [[0, 0], [1, 0], [1, 1]]
    assert ops.sequence_mask([-1, 0]).shape == (2, 0)
    result = opsrt.call("sequence_mask", [1, 3], 2, iargs=[9])
    assert_array_equal(result, np.int32([[1, 0], [1, 1]]), strict=True)


@pytest.mark.parametrize("width", [0, 7, 128])
def test_sequence_mask_of_many_rows(engine, rng, width):
    lengths = rng.integers(-2, 140, (2, 9000))
    assert_array_equal(ops.sequence_mask(lengths, width), np.arange(width) < lengths[..., None])


@pytest.mark.parametrize("shape", [(70_001,), (50, 3), (6, 5, 20)])
def test_stitch_inverts_partition(engine, rng, shape):
    x, ids = make_sequence(*shape), rng.integers(0, 4, shape[0])
    parts = ops.dynamic_partition(x, ids, count=5)
    for part_id, part in enumerate(parts):
        assert_array_equal(part, x[ids == part_id], strict=True)
    indices = [np.flatnonzero(ids == part_id) for part_id in range(5)]
    assert_array_equal(ops.dynamic_stitch(*indices, *parts), x, strict=True)


@pytest.mark.parametrize("width", [1, 10])
def test_stitch_keeps_the_last_row_and_zeroes_the_gaps(engine, width):
    first, second = np.ones((1, 2, width)) * [[1], [2]], np.full(width, 3.0)
    actual = ops.dynamic_stitch([[2, 0]], 2, first, second)
    assert_array_equal(actual, np.ones(width) * [[2], [0], [3]])


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_space_and_depth(engine, layout):
    x = make_sequence(2, 6, 9, 2)
    stacked = np.concatenate([x[:, dy::3, dx::3] for dy, dx in product(range(3), repeat=2)], -1)
    x, stacked = (
        image.transpose(["NHWC".index(axis) for axis in layout]) for image in (x, stacked)
    )
    assert_array_equal(ops.space_to_depth(x, block=3, layout=layout), stacked)
    assert_array_equal(ops.depth_to_space(stacked, block=3, layout=layout), x)


@pytest.mark.parametrize("pairs", [[(0, 0), (0, 0)], [(1, 2), (3, 1)], [(7, 2), (0, 8)]])
def test_space_and_batch(engine, pairs):
    x = make_sequence(2, 6, 8, 3)
    padded = np.pad(x, [(0, 0), *pairs, (0, 0)])
    batched = np.concatenate([padded[:, dy::3, dx::4] for dy, dx in product(range(3), range(4))])
    assert_array_equal(ops.space_to_batch_nd(x, [3, 4], pairs), batched)
    assert_array_equal(ops.batch_to_space_nd(batched, [3, 4], pairs), x)


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric", "edge", "wrap"])
def test_pad_matches_numpy(engine, mode):
    x, pairs = make_sequence(4, 5, 3), [(3, 0), (2, 4), (0, 2 if mode == "reflect" else 3)]
    assert_array_equal(ops.pad(x, pairs, mode=mode), np.pad(x, pairs, mode), strict=True)


def test_mirror_pad_accepts_nd4j_padding_shapes():
    assert opsrt.call("mirror_pad", [1, 2, 3], [[2], [1]], iargs=[0]).tolist() == [3, 2, 1, 2, 3, 2]
    assert opsrt.call("mirror_pad", 5, [1, 1], iargs=[7]).tolist() == [5, 5, 5]
    with pytest.raises(opsrt.ShapeError, match="at most 2 on axis 0"):
        ops.mirror_pad([1, 2, 3], [(3, 0)])


@pytest.mark.parametrize(("name", "identity"), [("cumsum", 0), ("cumprod", 1)])
@pytest.mark.parametrize(("exclusive", "reverse"), list(product([False, True], repeat=2)))
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_scans_match_numpy_bitwise(engine, rng, name, identity, exclusive, reverse, axis):
    x = rng.uniform(0.9, 1.1, (7, 1500, 3)).astype(np.float32)
    moved = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
    if exclusive:
        moved = np.insert(moved[:-1], 0, identity, 0)
    expected = np.moveaxis(getattr(np, name)(moved, 0)[:: -1 if reverse else 1], 0, axis)
    actual = opsrt.call(name, x, axis, exclusive=exclusive, reverse=reverse)
    assert_array_equal(actual, expected, strict=True)


def test_scans_over_several_axes_and_of_narrow_dtypes():
    x = make_sequence(2, 3, 4)
    assert_array_equal(ops.cumsum(x), x.cumsum().reshape(x.shape))
    for row in range(3):
        assert_array_equal(ops.cumsum(x, (2, 0))[:, row].ravel(), x[:, row].cumsum())
    assert ops.cumsum(np.int8([127, 1])).tolist() == [127, -128]
    assert ops.cumsum(np.ones(4096, np.float16))[-1] == 4096
    assert ops.cumprod([True, False, True]).tolist() == [True, False, False]


def test_onehot_by_slot_keeps_numeric_fill_values():
    encoded = opsrt.call("onehot", np.array([1]), iargs=[-1, 2], targs=[2.5, -3])
    assert encoded.tolist() == [[-3, 2.5]]
