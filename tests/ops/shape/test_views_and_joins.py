"""Reshaping, slicing and joining, against NumPy."""

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.ops.support import assert_identical, sample_uniform

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("dtype", ["int16", "T"])
def test_shape_ops(dtype):
    x = np.arange(24).reshape(2, 1, 3, 4).astype(dtype)
    assert_identical(ops.reshape(x.T, (-1, 6)), x.T.reshape(4, 6))
    assert_identical(ops.reshape(x, (1, 2, 3, 4, 1)), x.reshape(1, 2, 3, 4, 1))
    assert_identical(ops.transpose(x, (-1, 0, 2, 1)), x.transpose(3, 0, 2, 1))
    assert_identical(ops.squeeze(x), x[:, 0])
    assert_identical(ops.expand_dims(x, -2), x[..., None, :])
    assert_identical(ops.reverse(x, (0, -1)), x[::-1, ..., ::-1])
    for reps in 2, (2, 1, 3, 1, 2), (0, 2):
        assert_identical(ops.tile(x, reps), np.tile(x, reps))
    assert_identical(ops.stack(*ops.unstack(x, 2), axis=-1), np.moveaxis(x, 2, -1))
    assert_identical(ops.concat(*ops.split(x, 2, -1)[::-1], axis=3), np.roll(x, 2, 3))
    assert [part.shape[3] for part in ops.split_v(x, (1, -1, 0), 3)] == [1, 3, 0]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_large_joins_promote(axis):
    x, y = sample_uniform((200, 200, 3), "int16"), sample_uniform((200, 200, 3), "float16")[::-1]
    assert_identical(ops.concat(x, y, axis=axis), np.concatenate([x, y], axis))
    assert_identical(ops.stack(x, y, axis=axis + 1), np.stack([x, y], axis + 1))


def test_strided_slice():
    x = np.arange(120).reshape(2, 3, 4, 5)
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "begin_mask": 8}
    assert_identical(
        ops.strided_slice(x, (-1, 0, 0, 0), (0, 0, 0, 0), (1, 1, 1, -2), **masks),
        x[-1, None, ..., :0:-2],
    )
    assert_identical(ops.strided_slice(x, (-9, 1), (2**63 - 1, 0), end_mask=2), x[:, 1:])


def test_view_kernels_can_be_traced():
    def apply_views(x):
        r, g, _ = ops.unstack.kernel(ops.reverse.kernel(x, 0), -1)
        x = ops.concat.kernel(ops.stack.kernel(g, r, axis=2), ops.split.kernel(x, 3, 2)[1], axis=2)
        x = ops.squeeze.kernel(ops.expand_dims.kernel(ops.reshape.kernel(x, (1, 4, 5, 3)), 2), 2)
        x = ops.strided_slice.kernel(ops.broadcast_to.kernel(x, (2, 4, 5, 3)), (1, 1), (2, 3))
        return ops.transpose.kernel(x, (0, 3, 1, 2))

    x = sample_uniform((4, 5, 3))
    expected = np.stack([x[::-1, :, 1], x[::-1, :, 0], x[..., 1]])[None, :, 1:3]
    assert_identical(opsrt.fuse(apply_views)(x), expected)
