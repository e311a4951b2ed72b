import enum
import math
from collections import namedtuple
from types import ModuleType

import numpy as np
import pytest

import opsrt
from opsrt.engine.routines.sequential.dependencies import DependencySnapshot
from opsrt.runtime.settings import get_settings, use_settings
from tests.support import run_python

GAIN = 2


@opsrt.loop
def compute_hypotenuse(a, b):
    return math.sqrt(a * a + b * b)


@opsrt.loop
def accumulate_norms(values, initial_norm, norms):
    total = initial_norm
    for index in range(values.size):
        total = compute_hypotenuse(total, values[index])
        norms[index] = total
    return values.size


@opsrt.loop
def find_row_maxima(start, stop, worker, matrix, step, maxima):
    for row in range(start, stop):
        maxima[row] = matrix[row, 0]
        for column in range(0, matrix.shape[1], step):
            maxima[row] = max(maxima[row], matrix[row, column])


@opsrt.loop
def sum_values(values, step):
    total = 0
    for index in range(0, len(values), step):
        total += values[index]
    return total


@pytest.mark.parametrize("step", [1, -2])
def test_loop_takes_arrays_scalars_and_other_loops(engine, step):
    values = np.arange(9.0)[::step]
    norms = np.empty(values.size)
    assert accumulate_norms(values, 2.0, norms) == values.size
    np.testing.assert_allclose(norms, np.sqrt(4 + np.cumsum(values**2)))


def test_parallel_call_covers_every_row_and_reports_errors(engine):
    matrix = np.random.default_rng(0).integers(0, 999, (101, 7))
    maxima = np.zeros(101, int)
    with use_settings(get_settings()._replace(threads=3, always_split=True)):
        find_row_maxima.parallel(101, 0, matrix, 1, maxima)
        np.testing.assert_array_equal(maxima, matrix.max(1))
        with pytest.raises(opsrt.ArgumentError, match=r"find_row_maxima: .* must not be zero"):
            find_row_maxima.parallel(101, 0, matrix, 0, maxima)


def test_loop_returns_constants_narrow_integers_and_booleans(engine):
    values = np.int16([-5])
    assert opsrt.loop(lambda values: 7)(values) == 7
    assert opsrt.loop(lambda values: values[0])(values) == -5
    assert opsrt.loop(lambda values: values[0] < 0)(values) == 1


def test_loop_takes_complex_and_boolean_scalars(engine):
    assert opsrt.loop(lambda z, is_real: int(z.real if is_real else z.imag))(3 + 4j, False) == 4


@pytest.mark.parametrize("engine_name", ["auto", "numpy", "compiled"])
def test_narrow_integers_widen_on_every_engine(engine_name):
    with opsrt.config(engine=engine_name):
        assert sum_values(np.uint8([200, 200, 200]), 1) == 600


@opsrt.loop
def apply_arithmetic(left, right, results):
    for index in range(len(left)):
        a, b, row = left[index], right[index], results[index]
        row[0], row[1], row[2], row[3] = a + b, a - b, a * b, a / b
        row[4], row[5], row[6], row[7] = a // b, a % b, a * 0.1, a * 3
        row[8], row[9], row[10], row[11] = -a, a**2, max(a, b) * a, min(a, b) - b
        row[12], row[13], row[14], row[15] = a < b, abs(a), float(a) * b, np.float32(a) / 3
        row[16], row[17], row[18] = math.sqrt(a), math.exp(b / 64), np.log(np.float32(a))


@opsrt.loop
def apply_integer_operators(left, right, results):
    for index in range(len(left)):
        a, b, row = left[index], right[index], results[index]
        row[0], row[1], row[2], row[3] = a & b, a ^ b, ~a, a << 5
        row[4], row[5], row[6], row[7] = a >> 1, int(a) - b, np.uint8(a + 300), divmod(a, b)[1]
        row[8], row[9] = np.uint64(a) * np.uint64(2**63 - 15), np.uint16(a) * np.uint16(b)


@pytest.mark.parametrize(
    ("function", "left_dtype", "right_dtype"),
    [
        (apply_arithmetic, "uint8", "uint8"),
        (apply_arithmetic, "int32", "uint64"),
        (apply_arithmetic, "float32", "float32"),
        (apply_arithmetic, "float32", "int16"),
        (apply_integer_operators, "uint8", "uint32"),
        (apply_integer_operators, "int8", "uint64"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_interpreter_matches_compiled_arithmetic(function, left_dtype, right_dtype):
    generator = np.random.default_rng(0)

    def draw_values(dtype):
        if np.dtype(dtype).kind == "f":
            return np.append(generator.normal(0, 99, 38), [np.nan, 0]).astype(dtype)
        limit = min(np.iinfo(dtype).max, 2**40)
        return np.append(generator.integers(np.iinfo(dtype).min, limit, 39), 0).astype(dtype)

    left, right = draw_values(left_dtype), generator.permutation(draw_values(right_dtype))
    results = {"numpy": np.zeros((40, 19)), "compiled": np.zeros((40, 19))}
    for engine_name, out in results.items():
        with opsrt.config(engine=engine_name):
            function(left, right, out)
    np.testing.assert_array_equal(results["numpy"], results["compiled"])


def test_loop_carried_variable_keeps_its_widest_type(engine):
    @opsrt.loop
    def subtract(left, right):
        return left - right

    @opsrt.loop
    def compute_differences(values, differences):
        previous = 0
        for index, value in enumerate(values):
            differences[index] = subtract(value, previous)
            previous = value
        differences[-1] = subtract(0.5, previous)
        return subtract(previous, 1)

    differences = np.zeros(4)
    assert compute_differences(np.uint8([200, 50, 60]), differences) == 59
    assert differences.tolist() == [200, -150, 10, -59.5]


def test_store_wraps_around_on_every_engine(engine):
    @opsrt.loop
    def store_values(out):
        out[0], out[1], out[2] = 300, -1, 7.9

    out = np.zeros(3, np.uint8)
    store_values(out)
    assert out.tolist() == [44, 255, 7]


def test_slices_and_math_helpers_run(engine):
    @opsrt.loop
    def fill_and_scale(matrix, out):
        out[:] = 0
        out[1] = math.ldexp(matrix[:, 0][1], 3)

    @opsrt.loop
    def copy_column(matrix, out):
        out[:] = matrix[:, 1]

    matrix, out = np.arange(6.0).reshape(3, 2), np.ones(3)
    fill_and_scale(matrix, out)
    assert out.tolist() == [0, 16, 0]
    copy_column(matrix, out)
    assert out.tolist() == [1, 3, 5]
    with pytest.raises(opsrt.ArgumentError, match=r"copy_column: .*shape"):
        copy_column(matrix, np.ones(2))


def test_loop_runs_with_numba_disabled(tmp_path):
    code = """
        import numpy as np, opsrt
        double_first = opsrt.loop(lambda values: values[0] * 2)
        print(opsrt.ops.cumsum(np.arange(4), axis=0), double_first(np.uint8([200])))
    """
    environment = {"OPSRT_ENGINE": "compiled", "NUMBA_DISABLE_JIT": 1}
    assert run_python(code, OPSRT_CACHE_DIR=tmp_path, **environment) == "[0 1 3 6] 400"


def assign_element(values):
    values[0] = 9


def assign_through_flat(values):
    values.flat[0] = 9


@pytest.mark.parametrize("function", [assign_element, assign_through_flat])
def test_write_to_a_read_only_array_raises(engine, function):
    values, assign = np.zeros(2), opsrt.loop(function)
    read_only_view = values.view()
    read_only_view.flags.writeable = False
    assign(np.zeros(2))
    with pytest.raises(opsrt.ArgumentError, match="read-only"):
        assign(read_only_view)
    assert not values.any()


def test_write_to_an_op_input_raises(engine):
    assign = opsrt.loop(assign_element)

    @opsrt.op(shape=lambda x: x, dtype=lambda x: x)
    def overwrite_input_in_loop(x: opsrt.Floats) -> opsrt.Floats:
        assign(x)
        return x.copy()

    values = np.zeros(2)
    with pytest.raises(opsrt.ArgumentError, match="read-only"):
        overwrite_input_in_loop(values)
    assert not values.any()


def test_zero_range_step_raises(engine):
    with pytest.raises(opsrt.ArgumentError, match=r"sum_values: .* must not be zero"):
        sum_values(np.uint8([1, 2]), 0)


def test_unsupported_code_and_arguments_raise():
    def raise_if_negative(values):
        if values[0] < 0:
            raise ValueError

    with pytest.raises(opsrt.DeclarationError, match="cannot raise"):
        opsrt.loop(raise_if_negative)
    with pytest.raises(opsrt.DeclarationError, match="Numba cannot compile"):
        opsrt.loop(lambda values: values.missing_attribute)(np.ones(1))
    with pytest.raises(opsrt.DeclarationError, match="cannot print"):
        opsrt.loop(lambda values: print(values[0]))(np.ones(1))
    with pytest.raises(opsrt.DTypeError, match=r"argument 0 needs .* got list"):
        sum_values([], 1)


def test_float_result_raises_instead_of_being_truncated(engine):
    with pytest.raises(opsrt.DeclarationError, match="an integer or nothing"):
        opsrt.loop(lambda values: values[0] / 2)(np.ones(1))


def test_disk_cache_needs_no_numba_and_follows_module_attributes(tmp_path):
    code = """
        import sys, numpy as np, opsrt, constants
        @opsrt.loop
        def scale_first(values):
            values[0] *= constants.GAIN
        values = np.ones(1)
        scale_first(values)
        print(values[0], "numba" in sys.modules)
    """

    def run_with_gain(gain):
        (tmp_path / "constants.py").write_text(f"GAIN = {gain}")
        environment = {"OPSRT_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": 1}
        return run_python(code, cwd=tmp_path, **environment)

    assert [run_with_gain(gain) for gain in (2.0, 5.0, 2.0)] == [
        "2.0 True",
        "5.0 True",
        "2.0 False",
    ]


def test_call_uses_the_current_globals(engine, monkeypatch):
    table = np.array([10, 20])

    @opsrt.loop
    def apply_gain(value):
        return value * GAIN

    @opsrt.loop
    def look_up(index):
        return apply_gain(table[index])

    assert look_up(1) == 40
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert look_up(1) == 100
    table[1] = 30
    assert look_up(1) == 150


def test_large_captured_array_is_read_in_place_and_not_cached(engine, monkeypatch, tmp_path):
    monkeypatch.setenv("OPSRT_CACHE_DIR", str(tmp_path))
    table = np.zeros(200_000, np.int64)
    look_up = opsrt.loop(lambda index: table[index])
    assert look_up(7) == 0
    table[7] = 3
    assert look_up(7) == 3
    assert not list(tmp_path.iterdir())


def make_module(**attributes):
    module = ModuleType("constants")
    vars(module).update(attributes)
    return module


def take_snapshot(captured):
    return DependencySnapshot(opsrt.loop(lambda: captured.inner.GAIN))


@pytest.mark.parametrize(
    "make_value",
    [
        lambda number: make_module(inner=make_module(GAIN=number)),
        lambda number: (0, (np.where(np.arange(5000) == 2500, number, 0),)),
        lambda number: namedtuple("Options", "gain")(np.float32(number)),
        lambda number: enum.IntEnum("Mode", {"GAIN": number}),
        lambda number: opsrt.loop(lambda: number),
        lambda number: opsrt.loop(lambda gain=number: gain),
        lambda number: [math.sin, np.sin, np.uint8][number],
    ],
    ids=["module", "array_in_tuple", "namedtuple", "enum", "callee", "default", "function"],
)
def test_fingerprint_covers_nested_values(make_value):
    first, same, other = (take_snapshot(make_value(number)) for number in (1, 1, 2))
    assert first.is_persistent
    assert first.fingerprint == same.fingerprint != other.fingerprint


@pytest.mark.parametrize("value", [make_module, object(), make_module(__getattr__=print)])
def test_opaque_value_disables_the_disk_cache(value):
    assert not take_snapshot(value).is_persistent
