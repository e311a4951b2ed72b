"""Without values, an unsupported use raises an error that names it and the user's line."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import opsrt
from opsrt import Spec

SPEC = Spec((4, 4), "float32")


@pytest.mark.parametrize(
    ("function", "pattern"),
    [
        (lambda x: np.sort(x), r"numpy\.sort"),
        (lambda x: np.fft.fft(x), r"numpy\.fft\.fft"),
        (lambda x: np.linalg.inv(x), r"numpy\.linalg\.inv"),
        (lambda x: np.emath.sqrt(x), r"numpy\.lib\.scimath\.sqrt"),
        (lambda x: np.unique(x), r"numpy\.unique"),
        (lambda x: np.pad(x, 1, "median"), r"numpy\.pad"),
        (lambda x: x.tolist(), "tolist"),
        (lambda x: x * float(x[0, 0]), "float"),
        (lambda x: x if x.sum() > 0 else -x, "bool|if"),
        (lambda x: x[x > 0].max(), "mask"),
    ],
)
def test_error_names_the_use_and_the_line(function, pattern):
    with pytest.raises(opsrt.TraceError, match=pattern) as raised:
        opsrt.trace(function, SPEC)
    assert f"test_trace_errors.py, line {function.__code__.co_firstlineno}" in str(raised.value)


def test_gradient_through_an_opaque_call_is_an_error():
    with pytest.raises((opsrt.GradientError, opsrt.TraceError), match=r"numpy\.linalg\.det"):
        opsrt.grad(lambda x: np.linalg.det(x) + x.sum())(np.eye(3))


@pytest.mark.parametrize(
    "function",
    [
        opsrt.fuse(lambda x: x + 1),
        opsrt.grad(np.sum),
        lambda x: opsrt.ops.box3x3(da.from_array(x, 2)).compute(),
    ],
)
def test_masked_array_is_rejected(function):
    with pytest.raises(opsrt.OpError, match="mask"):
        function(np.ma.masked_less(np.eye(4, dtype=np.float32), 1))


def test_series_are_not_subtracted_by_position(engine):
    a, b = pd.Series([1.0, 2.0], ["p", "q"]), pd.Series([10.0, 20.0], ["q", "p"])
    try:
        result = opsrt.fuse(lambda a, b: a - b)(a, b)
    except opsrt.OpError:
        return
    pd.testing.assert_series_equal(result, a - b)


def test_shuffle_of_a_traced_array_is_an_error():
    def shuffle_rows(x):
        rows = x * 2
        np.random.default_rng(0).shuffle(rows)
        return rows[0].sum()

    with pytest.raises(opsrt.TraceError, match="permutation"):
        opsrt.grad(shuffle_rows)(np.eye(3))


def test_invalid_method_call_on_a_scalar_raises_the_error_of_numpy():
    with pytest.raises(np.exceptions.AxisError):
        opsrt.fuse(lambda x: x.sum().mean(-1))(np.ones(1 << 20))
