"""Evaluation of the generated polynomials."""

from collections.abc import Sequence
from typing import Any

from opsrt.engine.math.floats import FloatArray, get_format


def evaluate_polynomial(x: FloatArray, coefficients: Sequence[float]) -> FloatArray:
    """Evaluate a polynomial of degree 1 or more, whose constant term is `coefficients[0]`.

    The constant term is added last, which limits the rounding error. The other terms use Estrin's
    scheme, whose latency is logarithmic in the degree.
    """
    terms: list[Any] = list(coefficients[1:])
    power = x
    while len(terms) > 1:
        pairs = [low + high * power for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms = pairs + terms[2 * len(pairs) :]
        if len(terms) > 1:
            power = power * power
    return coefficients[0] + x * terms[0]


def evaluate_approximation(name: str, x: FloatArray) -> FloatArray:
    """Evaluate the polynomial or rational function `name` that was derived for `x.dtype`."""
    constants = get_format(x).constants
    numerator = evaluate_polynomial(x, constants[name])
    if denominator := constants.get(f"{name}_denominator"):
        return numerator / evaluate_polynomial(x, denominator)
    return numerator


def evaluate_odd_series(name: str, x: FloatArray, square: FloatArray) -> FloatArray:
    """Return x + x**3 P(x**2), where P is the approximation `name` and `square` is x**2."""
    return x + (x * square) * evaluate_approximation(name, square)
