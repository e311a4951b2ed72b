"""Every op that sums floats by index stays accurate over many terms."""

import math

import numpy as np
import pytest

import opsrt
from opsrt import ops

TERM_COUNT = 20_000
IDS = np.zeros(TERM_COUNT, np.int64)


def sum_through_gradient(function, terms):
    """Return the gradient of a function that reads one input element once per term."""
    _, pullback = opsrt.vjp(function, np.zeros(1, terms.dtype))
    return pullback(terms)[0]


SUMS = {
    "segment_sum": lambda x: ops.segment_sum(x, IDS),
    "segment_mean": lambda x: ops.segment_mean(x, IDS) * len(x),
    "unsorted_segment_sum": lambda x: ops.unsorted_segment_sum(x, IDS, 1),
    "unsorted_segment_mean": lambda x: ops.unsorted_segment_mean(x, IDS, 1) * len(x),
    "scatter_add": lambda x: ops.scatter_add(0 * x[:1], IDS, x),
    "scatter_sub": lambda x: -ops.scatter_sub(0 * x[:1], IDS, x),
    "scatter_nd": lambda x: ops.scatter_nd(IDS[:, None], x, [1]),
    "scatter_nd_add": lambda x: ops.scatter_nd_add(0 * x[:1], IDS[:, None], x),
    "bincount": lambda x: ops.bincount(IDS, x),
    "confusion_matrix": lambda x: ops.confusion_matrix(IDS, IDS, x, dtype=x.dtype),
    "gather": lambda x: sum_through_gradient(lambda y: ops.gather(y, IDS), x),
    "gather_nd": lambda x: sum_through_gradient(lambda y: ops.gather_nd(y, IDS[:, None]), x),
    "weighted_gather": lambda x: sum_through_gradient(
        lambda y: ops.weighted_gather(
            y, np.zeros((len(x), 8), int), np.full((len(x), 8), 1 / 8, x.dtype)
        ),
        x,
    ),
}


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sum_of_many_terms(name, dtype):
    terms = np.full(TERM_COUNT, 0.1, dtype)  # A sequential sum is off by over 1,000 ULP.
    expected = math.fsum(terms.tolist())
    assert SUMS[name](terms).item() == pytest.approx(
        expected, rel=2 * float(np.finfo(dtype).eps), abs=0
    )


def test_mean_of_a_4k_frame():
    pixels = np.resize(np.arange(200, 256, dtype=np.float32), 56 * 148_114)
    assert ops.segment_mean(pixels, np.zeros(pixels.size, np.uint8)) == 227.5
