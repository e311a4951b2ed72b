"""Derives the constants of opsrt.engine.math and writes its `coefficients` module.

Run `python -m tools.math_coefficients` after changing an approximation or a term count.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

OUTPUT_PATH = Path(__file__).parent.parent / "opsrt/engine/math/coefficients.py"
PRECISIONS = {"FLOAT32": 24, "FLOAT64": 53}
NODES_PER_COEFFICIENT = 8
ITERATION_COUNT = 16
mp.dps = 100

type Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Approximation:
    """A `target` function on [`start`, `stop`], to approximate by a polynomial or a ratio of two.

    `weight` converts an error in `target` to the relative error of the final result. The
    denominator has a constant term of 1 and `denominator_degree` further terms.
    """

    target: Function
    weight: Function
    start: mpf
    stop: mpf
    term_count: int
    denominator_degree: int = 0


def round_to_bits(value: mpf, bit_count: int, rounding: str = "n") -> mpf:
    """Round `value` to `bit_count` significant bits: to nearest ("n") or downwards ("f")."""
    return mp.fadd(value, 0, prec=bit_count, rounding=rounding)


def split_constant(value: mpf, part_count: int, bit_count: int, precision: int) -> list[mpf]:
    """Split `value` into positive parts: the last of `precision` bits, others of `bit_count`."""
    parts: list[mpf] = []
    for _ in range(part_count - 1):
        parts.append(round_to_bits(value - sum(parts), bit_count, "f"))
    return [*parts, round_to_bits(value - sum(parts), precision)]


def solve_rounded(matrix: mp.matrix, right_side: mp.matrix, precision: int) -> list[mpf]:
    """Solve normal equations for unknowns of `precision` bits.

    Each unknown is rounded in turn, and the later ones are solved again to absorb its error.
    """
    solution: list[mpf] = []
    for index in range(matrix.rows):
        remaining = mp.lu_solve(matrix[index:, index:], right_side[index:, 0])
        solution.append(round_to_bits(remaining[0], precision))
        right_side = right_side - matrix[:, index] * solution[-1]
    return solution


def fit_minimax(problem: Approximation, precision: int) -> tuple[list[mpf], list[mpf], mpf]:
    """Return the numerator, the denominator and the largest weighted error of a near-minimax fit.

    This is Lawson's iteratively reweighted least squares on Chebyshev nodes. A ratio is made
    linear by multiplying through by its denominator and dividing by the previous iteration's.
    """
    term_count, degree = problem.term_count, problem.denominator_degree
    node_count = NODES_PER_COEFFICIENT * (term_count + degree)
    nodes = [
        problem.start + (problem.stop - problem.start) * mp.sinpi((i + 0.5) / node_count / 2) ** 2
        for i in range(node_count)
    ]
    targets = [problem.target(x) for x in nodes]
    weights = [abs(problem.weight(x)) for x in nodes]
    # Denominator and numerator terms alternate, so that low orders are rounded first.
    terms = sorted([(k, False) for k in range(term_count)] + [(k + 1, True) for k in range(degree)])
    columns = [
        [x**k * (-y if in_denominator else 1) for x, y in zip(nodes, targets, strict=True)]
        for k, in_denominator in terms
    ]
    emphasis = divisors = [mpf(1)] * node_count
    for iteration in range(1, ITERATION_COUNT + 1):
        scales = [e * (w / d) ** 2 for e, w, d in zip(emphasis, weights, divisors, strict=True)]
        scaled = [[s * v for s, v in zip(scales, column, strict=True)] for column in columns]
        matrix = mp.matrix([[mp.fdot(row, column) for column in columns] for row in scaled])
        right_side = mp.matrix([mp.fdot(row, targets) for row in scaled])
        if iteration < ITERATION_COUNT:
            solution = list(mp.lu_solve(matrix, right_side))
        else:
            solution = solve_rounded(matrix, right_side, precision)
        numerator = [c for c, term in zip(solution, terms, strict=True) if not term[1]]
        denominator = [mpf(1)] + [c for c, term in zip(solution, terms, strict=True) if term[1]]
        divisors = [mp.polyval(denominator[::-1], x) for x in nodes]
        errors = [
            w * abs(mp.polyval(numerator[::-1], x) / d - y)
            for x, y, w, d in zip(nodes, targets, weights, divisors, strict=True)
        ]
        if iteration > 3 or not degree:  # the first iterations only stabilise the divisors
            largest_error = max(errors)
            emphasis = [
                e * error / largest_error for e, error in zip(emphasis, errors, strict=True)
            ]
    return numerator, denominator, max(errors)


def define_odd_series(function: Function, limit: mpf, term_count: int) -> Approximation:
    """Define P in function(x) = x + x**3 P(x**2), for |x| <= `limit`."""
    return Approximation(
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        mpf(0),
        limit**2,
        term_count,
    )


def define_reciprocal_series(function: Function, limit: mpf, term_count: int) -> Approximation:
    """Define P in function(x) = x / (1 + x**2 P(x**2)), for |x| <= `limit`."""
    return Approximation(
        lambda z: (mp.sqrt(z) / function(mp.sqrt(z)) - 1) / z,
        lambda z: mp.sqrt(z) * function(mp.sqrt(z)),
        mpf(0),
        limit**2,
        term_count,
    )


def define_exponential(base: mpf, limit: mpf, term_count: int) -> Approximation:
    """Define P in base**x = 1 + x P(x), for |x| <= `limit`."""
    return Approximation(
        lambda x: (base**x - 1) / x, lambda x: x / base**x, -limit, limit, term_count
    )


def define_logarithm(limit: mpf, term_count: int) -> Approximation:
    """Define P in log((1 + s) / (1 - s)) = 2 s + s**3 P(s**2), for |s| <= `limit`."""
    series = define_odd_series(mp.atanh, limit, term_count)
    return Approximation(
        lambda z: 2 * series.target(z), lambda z: z / 2, series.start, series.stop, term_count
    )


def define_erf(limit: mpf, term_count: int, denominator_degree: int) -> Approximation:
    """Define R in erf(x) = u / sqrt(1 + u**2), u = x + x R(x**2), for |x| <= `limit`."""

    def compute_complement(z: mpf) -> mpf:
        return 1 - mp.erf(mp.sqrt(z)) ** 2

    def compute_ratio(z: mpf) -> mpf:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z * compute_complement(z))

    return Approximation(
        lambda z: compute_ratio(z) - 1,
        lambda z: compute_complement(z) / compute_ratio(z),
        mpf(0),
        limit**2,
        term_count,
        denominator_degree,
    )


def define_gaussian_tail(rate: mpf, offset: mpf, limit: mpf, term_count: int) -> Approximation:
    """Define R in erfc(sqrt(rate) x) = offset exp(-rate x**2) / (x + offset - x R(x))."""

    def compute_divisor(x: mpf) -> mpf:
        return offset * mp.exp(-rate * x * x) / mp.erfc(mp.sqrt(rate) * x)

    return Approximation(
        lambda x: (x + offset - compute_divisor(x)) / x,
        lambda x: x / compute_divisor(x),
        mpf(0),
        limit,
        term_count,
        term_count,
    )


def define_approximations(precision: int) -> dict[str, Approximation]:
    """Return the approximations for a format whose significand has `precision` bits."""

    def select[T](for_float32: T, for_float64: T) -> T:
        return for_float32 if precision == 24 else for_float64

    def compute_raised_sine(x: mpf) -> mpf:
        """Overshoot the peak slightly, so that clamping makes cos(0) and sin(pi / 2) exactly 1."""
        return mp.sin(x) + 1.25 * (2 * x / mp.pi) ** 9 / 2**precision

    margin = mpf("1.001")  # a rounded quotient can leave the reduced argument slightly too large
    exp_limit = margin * mp.ln2 / 2
    log_limit = margin * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    erfc_offset = round_to_bits(1 / mp.sqrt(mp.pi), precision)
    ndtr_offset = round_to_bits(mp.sqrt(2 / mp.pi), precision)
    precise_log = Approximation(
        lambda z: (3 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 3 - z) / z**2,
        lambda z: z**2 / 3,
        mpf(0),
        log_limit**2,
        7,
    )
    return {
        "exp": define_exponential(mp.e, exp_limit, select(5, 10)),
        "exp2": define_exponential(mpf(2), mpf(0.5), select(5, 10)),
        "expm1": Approximation(
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.expm1(x),
            -exp_limit,
            exp_limit,
            select(5, 10),
        ),
        "log": define_logarithm(log_limit, select(2, 7)),
        "log1p": define_logarithm(log_limit, select(3, 7)),
        "power_log": select(define_logarithm(log_limit, 4), precise_log),
        **select({"power_exp2": define_exponential(mpf(2), mpf(0.5), 6)}, {}),
        "cbrt": Approximation(
            mp.cbrt, lambda x: 1 / mp.cbrt(x), mp.sqrt(0.5), mp.sqrt(2), select(3, 5)
        ),
        "sin": define_odd_series(compute_raised_sine, margin * mp.pi / 2, select(4, 8)),
        "tan": define_reciprocal_series(mp.tan, margin * mp.pi / 4, select(4, 9)),
        "arcsin": define_odd_series(mp.asin, mpf(0.5), select(5, 12)),
        "arctan": define_odd_series(mp.atan, mpf(1), select(8, 19)),
        "tanh": define_reciprocal_series(mp.tanh, exp_limit / 2, select(2, 5)),
        "erf": select(define_erf(mpf(4), 9, 0), define_erf(mpf(6), 13, 11)),
        "erfc": define_gaussian_tail(mpf(1), erfc_offset, mpf(select(10.5, 27.5)), select(4, 10)),
        "ndtr": define_gaussian_tail(mpf(0.5), ndtr_offset, mpf(select(14.5, 39)), select(4, 10)),
    }


def format_entry(name: str, values: list[mpf], comment: str) -> str:
    """Return the source text of one dictionary entry, as `ruff format` lays it out."""
    lines = "".join(f"        {float(value)!r},\n" for value in values)
    return f'    "{name}": (  # {comment}\n{lines}    ),\n'


def format_table(table_name: str, precision: int) -> str:
    """Return the source text of the dictionary of constants for one format."""
    is_float32 = precision == 24
    splits = {
        "ln2": split_constant(mp.ln2, 2, 16 if is_float32 else 26, precision),
        "log10_2": split_constant(mp.log10(2), 2, precision - 11, precision),
        "pi": split_constant(+mp.pi, 4, 12 if is_float32 else 28, precision),
    }
    if not is_float32:
        splits["power_scale"] = split_constant(2 / (3 * mp.ln2), 2, 26, precision)
    text = "".join(format_entry(name, parts, "parts of a sum") for name, parts in splits.items())
    for name, problem in define_approximations(precision).items():
        # The power function evaluates its polynomials in float64 for both formats.
        numerator, denominator, error = fit_minimax(problem, 53 if "power" in name else precision)
        text += format_entry(name, numerator, f"relative error {float(error):.1e}")
        if problem.denominator_degree:
            text += format_entry(f"{name}_denominator", denominator, f'divides "{name}"')
    return f"\n{table_name}: dict[str, tuple[float, ...]] = {{\n{text}}}\n"


def main() -> None:
    header = (
        '"""Generated by tools/math_coefficients.py, which defines each entry. Do not edit.\n\n'
        'Polynomials list their constant term first.\n"""\n'
    )
    OUTPUT_PATH.write_text(header + "".join(format_table(*item) for item in PRECISIONS.items()))


if __name__ == "__main__":
    main()
