import numpy as np
import pytest

import opsrt
from opsrt.engine.routines.unique import api as unique_api


def make_random_array(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 200, shape).astype(dtype)


@pytest.mark.parametrize("run_bytes", [1, 2, 3, 4, 7, 8, 12, 16, 31, 64, 65, 200, 1024, 16384 + 5])
def test_strided_copy_writes_only_the_target(engine, run_bytes):
    source = make_random_array((37, run_bytes + 3))[::-1, 3:]
    padded, expected = np.zeros((2, 37, run_bytes + 70), np.uint8)
    opsrt.copy_into(padded[:, 66 : 66 + run_bytes], source)
    expected[:, 66 : 66 + run_bytes] = source
    np.testing.assert_array_equal(padded, expected)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_copy_of_permuted_axes(engine, order):
    source = make_random_array((3, 5000, 18), np.float32).transpose(order)
    np.testing.assert_array_equal(opsrt.make_contiguous(source), source)
    assert opsrt.make_contiguous(source).flags.c_contiguous


@pytest.mark.parametrize("shape", [(), (9,), (40, 1)])
def test_copy_broadcasts(engine, shape):
    source = np.asarray(make_random_array(shape, np.float32))
    target = opsrt.copy_into(np.zeros((3, 40, 9), np.float32), source)
    np.testing.assert_array_equal(target, np.broadcast_to(source, target.shape))


@pytest.mark.parametrize(
    ("width", "index_dtype"), [(1, "i1"), (3, "u2"), (16, ">i4"), (1500, "u8")]
)
def test_take_rows(engine, width, index_dtype):
    source, indices = (
        make_random_array((2, 3, 20, 10, width), np.float32),
        make_random_array((2, 50, 2)) % 10,
    )
    target = np.zeros((2, 3, 50, width), np.float32)
    opsrt.take_into(target, source, indices.astype(index_dtype), 2, 1)
    for item, item_indices in enumerate(indices):
        np.testing.assert_array_equal(
            target[item], source[item][:, item_indices[:, 0], item_indices[:, 1]]
        )


@pytest.mark.parametrize(("width", "offset"), [(64, 0), (128, 5), (1025, 0), (16384 + 5, 1)])
def test_streaming_stores(width, offset):
    source, count = make_random_array((9, width)), (16 << 20) // width + 1
    indices = np.arange(count) % 9
    memory = opsrt.full([count * width + 99], 0, np.uint8)
    target = memory[offset:][: count * width].reshape(count, width)
    padded = np.zeros((count, width + 3), np.uint8)
    with opsrt.config(engine="compiled"):
        opsrt.take_into(target, source, indices[:, None])
        opsrt.copy_into(padded[:, 3:], target)
    assert np.array_equal(padded[:, 3:], source[indices])
    assert not padded[:, :3].any()
    assert np.count_nonzero(memory) == target.size


def test_unchecked_index_reads_inside_the_source(engine):
    taken = opsrt.take_into(np.zeros(2), np.ones(3), np.array([[2**60], [-(2**60)]]))
    assert taken.tolist() == [1, 1]


def test_mismatched_arrays_are_rejected(engine):
    source, indices = np.ones((4, 2)), np.zeros((3, 1), int)
    with pytest.raises(opsrt.DTypeError):
        opsrt.copy_into(np.zeros((4, 2), np.float32), source)
    with pytest.raises(opsrt.DTypeError):
        opsrt.take_into(np.zeros((3, 2)), source, indices.astype(float))
    for target in np.zeros((2, 2)), np.zeros((2, 3)).T:
        with pytest.raises(opsrt.ShapeError):
            opsrt.take_into(target, source, indices)
    with pytest.raises(opsrt.ShapeError):
        opsrt.take_into(np.zeros((3, 2)), source[:0], indices)


def test_clustered_keys_are_rehashed(monkeypatch):
    monkeypatch.setattr(
        unique_api, "_GOLDEN_RATIO_MULTIPLIER", 1
    )  # every small key hashes to slot 0
    keys = np.tile(np.arange(5000)[::-1], 2)
    with opsrt.config(engine="compiled"):
        values, codes = opsrt.factorize_values(keys)
    np.testing.assert_array_equal(values, keys[:5000])
    np.testing.assert_array_equal(codes, np.arange(10_000) % 5000)
