"""Seeded samples of each function's domain, and errors against a higher-precision reference."""

import mpmath
import numpy as np
import scipy.special

from opsrt.engine.math import IMPLEMENTATIONS

BINARY_FUNCTIONS = ("arctan2", "hypot", "logaddexp", "logaddexp2", "power")
MPMATH_REFERENCES = {"erf": mpmath.erf, "erfc": mpmath.erfc, "ndtr": mpmath.ncdf}


def call_implementation(name, *operands):
    with np.errstate(all="ignore"):
        return IMPLEMENTATIONS[name](*operands)


def call_ufunc(name, *operands):
    with np.errstate(all="ignore"):
        return (getattr(np, name, None) or getattr(scipy.special, name))(*operands)


def compute_reference(name, *operands):
    """Evaluate `name` in float64 for float32 operands, and in extended precision for float64."""
    if operands[0].dtype == np.float32:
        return call_ufunc(name, *(operand.astype(np.float64) for operand in operands))
    if name not in MPMATH_REFERENCES:
        return call_ufunc(name, *(operand.astype(np.longdouble) for operand in operands))
    with mpmath.workprec(80):  # all three functions are constant in float64 beyond 40
        values = [MPMATH_REFERENCES[name](x) for x in operands[0].clip(-40, 40).tolist()]
        return np.array([np.longdouble(mpmath.nstr(value, 22)) for value in values])


def measure_ulp_errors(name, *operands):
    """Return each element's error in ULP. A wrong NaN or infinity has a huge or NaN error."""
    actual = call_implementation(name, *operands)
    assert actual.dtype == operands[0].dtype
    expected = compute_reference(name, *operands)
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        magnitude = np.abs(expected)
        if name.startswith("logaddexp"):  # max(x, y) + log1p(...) can cancel
            magnitude = np.maximum(magnitude, np.abs(expected - np.maximum(*operands)))
        exponent = np.frexp(magnitude.clip(info.smallest_normal, info.max))[1]
        errors = np.abs(actual - expected) / np.ldexp(np.longdouble(info.eps), exponent - 1)
        is_same = np.isinf(actual) & (actual == expected.astype(actual.dtype))
    return np.where(is_same | (np.isnan(actual) & np.isnan(expected)), 0, errors)


def sample_values(generator, dtype, count):
    """Return `count` values from each of several distributions, which cover every binade."""
    info = np.finfo(dtype)
    signs = generator.choice([-1.0, 1.0], count)
    near_zero = signs * 2.0 ** generator.uniform(-info.nmant - 2, 0, count)
    distributions = [
        signs * 2.0 ** generator.uniform(info.minexp - info.nmant, info.maxexp - 1e-6, count),
        signs * 2.0 ** generator.uniform(-12, 28, count),
        signs * generator.uniform(0, info.smallest_normal * 4, count),
        signs * generator.uniform(0.1, 1, count) * float(info.max),
        generator.uniform(-1.2, 1.2, count) * info.maxexp,
        *(generator.uniform(-limit, limit, count) for limit in (1, 2, 6, 40)),
        generator.choice([-1.0, 0.0, 0.5, 1.0], count) + near_zero,
    ]
    return np.concatenate(distributions).astype(dtype)


def sample_operands(name, dtype, count, seed=0):
    """Return the operands of `name`. Pairs are both independent and related to each other."""
    generator = np.random.default_rng(seed)
    x = sample_values(generator, dtype, count)
    if name not in BINARY_FUNCTIONS:
        return (x,)
    independent = generator.permutation(sample_values(generator, dtype, count))
    with np.errstate(all="ignore"):
        if name == "power":  # results in every binade, and integer powers of negative bases
            exponents = generator.uniform(-1.2, 1.1, x.size) * np.finfo(dtype).maxexp
            related = exponents / np.log2(np.abs(x))
            related = np.where(x < 0, np.rint(related), related)
        else:
            related = x * generator.uniform(-2, 2, x.size)
        return np.tile(x, 2), np.concatenate([independent, related.astype(dtype)])
