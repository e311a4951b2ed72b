"""Random kernels give bitwise identical results on NumPy, interpreted and compiled."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opsrt
from opsrt.core.dtypes import NUMBERS, as_dtype
from opsrt.engine.ir.types import convert_array
from opsrt.engine.tracing.tracer import is_tracer
from opsrt.testing import laid_out, values
from opsrt.testing.comparisons import assert_identical
from tests.engine.executables import trace_executable, use_compiled_engine

DTYPES = [as_dtype(name) for name in (*NUMBERS, "bool")]
UNARY = "negative absolute sign square sqrt floor ceil trunc rint invert logical_not isnan isinf"
BINARY = (
    "add subtract multiply divide floor_divide remainder maximum minimum less less_equal equal "
    "not_equal greater bitwise_and bitwise_xor left_shift right_shift logical_or"
)
LAYOUTS = ["contiguous", "contiguous", "transposed", "reversed", "strided"]
BORDERS = ["replicate", "reflect", "constant"]


def sample_array(rng, shape, dtype):
    count = int(np.prod(shape))
    ordinary, special = (
        values.sample_ordinary_values(rng, count, dtype),
        values.sample_special_values(rng, count, dtype),
    )
    return np.where(rng.random(count) < 0.4, special, ordinary).reshape(shape)


def cast_array(x, dtype):
    return x.astype(dtype) if is_tracer(x) else convert_array(np.asarray(x), dtype)


def draw_step(rng, rank):
    def draw_option(options):
        return options[rng.integers(len(options))]

    unary, binary = (
        getattr(np, draw_option(UNARY.split())),
        getattr(np, draw_option(BINARY.split())),
    )
    dtype, number, border = (
        draw_option(DTYPES),
        draw_option([0, 1, 2, 3, 7, 0.3, -1.5]),
        draw_option(BORDERS),
    )
    dy, dx = rng.integers(-2, 3, 2).tolist()

    def combine_shifted(a, b, c):
        p = opsrt.stencil(a, 2, border, 1)
        return binary(p[dy, dx], p[-dx, dy])

    def rotate_channels(a, b, c):
        first, *rest = opsrt.split_channels(a)
        return opsrt.merge_channels([*rest, first])

    return draw_option(
        [
            lambda a, b, c: unary(a),
            lambda a, b, c: binary(a, b),
            lambda a, b, c: binary(a, b),
            lambda a, b, c: binary(a, number),
            lambda a, b, c: cast_array(a, dtype),
            lambda a, b, c: np.where(a > b, b, c),
            lambda a, b, c: binary(a, b[:1, ::-1]),
            combine_shifted,
            *[rotate_channels] * (rank == 3),
        ]
    )


def draw_kernel(rng, arrays):
    """Grow an expression from the steps that NumPy accepts."""
    steps = []

    def kernel(*inputs):
        results = list(inputs)
        for step, operands in steps:
            results.append(step(*(results[k] for k in operands)))
        return results[-1], results[len(results) // 2]

    for _ in range(rng.integers(1, 9)):
        count = len(arrays) + len(steps)
        steps.append((draw_step(rng, arrays[0].ndim), [count - 1, *rng.integers(0, count, 2)]))
        try:
            kernel(*arrays)
        except TypeError, OverflowError:
            steps.pop()
    return kernel


def run_on_every_engine(kernel, arrays):
    """Assert that the engines agree. Return the executable and the interpreter's results."""
    executable, operands = trace_executable(kernel, arrays)
    with opsrt.config(engine="numpy"):
        interpreted = executable.run(operands)
    for thread_count in 1, 3:
        with use_compiled_engine(thread_count):
            compiled = executable.run(operands)
        for actual, expected in zip(compiled, interpreted, strict=True):
            assert_identical("compiled", [actual], [expected])
            assert actual.tobytes() == expected.tobytes()
    return executable, interpreted


@pytest.fixture(autouse=True)
def ignore_warnings():
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


@settings(max_examples=120)
@given(st.integers(0, 2**32))
def test_random_kernels(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.choice([1, 2, 9, 23]), rng.choice([1, 3, 8, 31, 64, 65, 150]))
    shape = tuple(map(int, shape + (rng.integers(1, 6),) * rng.integers(0, 2)))
    dtypes = [DTYPES[k] for k in rng.integers(len(DTYPES), size=2)]
    arrays = [laid_out(sample_array(rng, shape, dtype), rng.choice(LAYOUTS)) for dtype in dtypes]
    kernel = draw_kernel(rng, arrays)
    _, interpreted = run_on_every_engine(kernel, arrays)
    for actual, expected in zip(interpreted, kernel(*arrays), strict=True):
        assert actual.dtype == expected.dtype
        assert np.array_equal(actual, expected, equal_nan=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_function_compiles_and_agrees_on_all_pairs_of_special_values(dtype):
    operand_values = np.array(values.get_special_values(dtype), dtype)
    operand_values = np.concatenate(
        [operand_values, values.sample_ordinary_values(np.random.default_rng(0), 9, dtype)]
    )
    a, b = (grid.ravel() for grid in np.meshgrid(operand_values, operand_values))
    functions = []
    for name in (*UNARY.split(), *BINARY.split()):
        function = getattr(np, name)
        try:
            function(*(a, b)[: function.nin])
        except TypeError:
            continue
        functions.append(function)

    def kernel(a, b):
        casts = [
            cast_array(a, other) for other in DTYPES if other.itemsize != 2 or other.kind in "iu"
        ]
        return [function(*(a, b)[: function.nin]) for function in functions] + casts

    executable, interpreted = run_on_every_engine(kernel, [a, b])
    assert_identical("interpreted", interpreted, kernel(a, b))
    assert executable.compile()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_sampling_clamps_every_position(dtype):
    rng = np.random.default_rng(1)
    table = sample_array(rng, (5, 7), np.dtype(dtype))
    y, x = sample_array(rng, (90,), np.dtype("int64")), sample_array(rng, (90,), np.dtype("uint8"))
    executable, (actual,) = run_on_every_engine(opsrt.sample, [table, y, x])
    assert_identical("sampled", [actual], [table[y.clip(0, 4), x.clip(0, 6)]])
    assert executable.compile()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_float_remainders_are_exact(dtype):
    rng, dtype = np.random.default_rng(2), as_dtype(dtype)
    b = (rng.normal(size=60_000) * 10 ** rng.uniform(-3, 3, 60_000)).astype(dtype)
    # Sorted, so that whole vectors take the fast path; near multiples, where it could round up.
    multiples = np.sort(np.floor(2 ** rng.uniform(0, 60, b.size))) * rng.choice([-1, 1], b.size)
    a = (b.astype(float) * multiples).astype(dtype)
    a = np.concatenate([a, np.nextafter(a, b * 0), sample_array(rng, b.shape, dtype)])
    b = np.concatenate([b, b, sample_array(rng, b.shape, dtype)])

    def kernel(a, b):
        return np.fmod(a, b), a % b, a // b

    executable, interpreted = run_on_every_engine(kernel, [a, b])
    assert_identical("interpreted", interpreted, kernel(a, b))
    assert executable.compile()
