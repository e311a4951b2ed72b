import numpy as np
import pytest

import opsrt


@opsrt.fuse
def compute_row_statistics(x):
    return x.sum(axis=1), x.var(axis=1)


@pytest.mark.parametrize("length", [17, 32, 45, 512, 1061])
def test_row_sums_of_fortran_arrays_equal_those_of_c_arrays(length):
    x = np.random.default_rng(0).normal(size=(70, length)).astype(np.float32)
    with opsrt.config(engine="numpy"):
        expected = compute_row_statistics(x)
    with opsrt.config(engine="compiled"):
        actual = compute_row_statistics(np.asfortranarray(x))
    assert [part.tobytes() for part in actual] == [part.tobytes() for part in expected]
    np.testing.assert_allclose(actual[1], x.var(axis=1, dtype=np.float64), 1e-6)
