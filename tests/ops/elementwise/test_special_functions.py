"""The gamma function's relatives, against mpmath."""

import mpmath
import numpy as np
import pytest

import opsrt
from opsrt import ops

A, B, X = [0.25, 1.5, 7.0, 30.0], [2.0, 0.5, 3.5, 20.0], [0.125, 0.5, 0.75, 0.625]
CASES = {
    "lgamma": (lambda x: mpmath.log(abs(mpmath.gamma(x))), [-2.5, *A]),
    "digamma": (mpmath.digamma, [-2.25, *A]),
    "polygamma": (lambda n, x: mpmath.psi(int(n), x), [0, 1, 2, 5], [0.5, -1.25, 3.0, 9.0]),
    "zeta": (mpmath.zeta, [1.5, 2.0, 7.0, 3.25], B),
    "igamma": (lambda a, x: mpmath.gammainc(a, 0, x, regularized=True), A, B),
    "igammac": (lambda a, x: mpmath.gammainc(a, x, regularized=True), A, [60.0, *B[1:]]),
    "betainc": (lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True), A, B, X),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-7)])
@pytest.mark.parametrize("name", CASES)
def test_values_match_mpmath(name, dtype, tolerance):
    oracle, *inputs = CASES[name]
    actual = opsrt.call(name, *(np.array(values, dtype) for values in inputs))
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, np.array(list(map(oracle, *inputs)), float), tolerance)


def test_values_outside_the_domain_are_nan():
    assert np.isnan(ops.polygamma([-1.0, 0.5], 2.0)).all()
    assert np.isnan(ops.zeta([0.5, 2.0], [1.0, 0.5 - 1e15])).all()
    assert np.isnan(ops.betainc(1.0, 1.0, [-0.5, 1.5])).all()
