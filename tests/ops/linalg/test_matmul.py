"""The matrix product, against NumPy."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsrt
from opsrt import ops
from tests.ops.support import assert_identical, sample_uniform

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_matmul():
    x, y, vector = sample_uniform((2, 1, 3, 4), int), sample_uniform((5, 4, 2), int), np.arange(4)
    assert_identical(ops.matmul(x, y), x @ y)
    assert_identical(ops.matmul(vector, y), vector @ y)
    assert_identical(ops.matmul(x, vector, transpose_y=True, transpose_z=True), x @ vector)
    assert_identical(opsrt.call("matmul", x.mT, y.mT, iargs=[1, 1, 1]), (x @ y).mT)
    assert_identical(ops.matmul(*np.ones((2, 1000), bfloat16)), bfloat16(1000))
