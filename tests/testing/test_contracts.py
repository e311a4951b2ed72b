"""Each contract catches a deliberately broken op."""

import itertools
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opsrt
from opsrt import Floats
from opsrt.engine.tracing.tracer import is_tracer
from opsrt.testing import CONTRACTS, ContractError, calls, check, verify
from tests.support import run_python

like_x = opsrt.op(shape=lambda x: x, dtype=lambda x: x)
counter, shared_result = itertools.count(), np.zeros(1)


@like_x
def wrong_on_one_dtype(x: opsrt.Numbers):
    return x.astype(np.int32) if x.dtype == np.uint16 else x.copy()


@like_x
def wrong_when_empty(x: Floats):
    return x.copy() if x.size else np.zeros(1, x.dtype)


@opsrt.op(shape=lambda x: tuple(size or 0 for size in x), dtype=lambda x: x)
def infers_unknown_sizes_as_zero(x: Floats):
    return x.copy()


@like_x
def mutates(x: Floats):
    x += 1
    return x


@like_x
def mutates_through_base(x: Floats):
    if x.base is not None and x.base.flags.writeable:
        x.base[...] = 0
    return np.zeros_like(x)


@opsrt.op(shape=lambda: (1,), dtype=lambda: float)
def shares_its_result(x: Floats):
    return shared_result


@like_x
def depends_on_call_count(x: Floats):
    return np.full_like(x, next(counter) % 7)


@like_x
def skips_an_element(x: Floats):
    result = np.empty(x.shape, x.dtype)
    result.flat[1:] = 0
    return result


@like_x
def wrong_when_transposed(x: Floats):
    return x.ravel("K").reshape(x.shape)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, inplace=True)
def wrong_in_place(x: Floats, *, out=opsrt.ALLOCATED):
    out[...] = 1
    out += x
    return out


@like_x
def depends_on_threads(x: Floats):
    return x * opsrt.get_settings().threads if x.size > 500 else x.copy()


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def differs_when_traced(x: Floats):
    return x + 2 if is_tracer(x) else x + 1


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, batch=lambda x: len(x))
def mixes_its_batch(x: Floats):
    return np.flip(x)


class Unpicklable(opsrt.Op):
    def __reduce__(self):
        return opsrt.get, ("neg",)


@like_x
def pickles_as_another(x: Floats):
    return x.copy()


pickles_as_another.__class__ = Unpicklable


@like_x
def indexes_without_validation(x: Floats, *, choice: Annotated[int, opsrt.Between(0)] = 0):
    return x * [1, 2, 3, 4, 5, 6, 7, 8, 9][choice]


@like_x
def inaccurate(x: opsrt.Float32):
    return x * np.float32(1.001)


@like_x
def wrong_gradient(x: Floats, *, mode: Literal["a", "b"] = "a"):
    return x * x


wrong_gradient.gradient("x")(lambda grad, x, mode: grad * x * (2 if mode == "a" else 2.01))


@like_x
def wrong_second_gradient(x: Floats, y: Annotated[Floats, opsrt.Like("x")]):
    return x * np.broadcast_to(y, x.shape)


wrong_second_gradient.gradient("x")(lambda grad, y: grad * y)
wrong_second_gradient.gradient("y")(lambda grad, y: grad * y)


@like_x
def wrong_compiled_gradient(x: Floats):
    return x.copy()


wrong_compiled_gradient.gradient("x")(lambda grad: grad * opsrt.get_settings().threads)


@like_x
def wrong_above_threshold(x: Floats):
    return -x if opsrt.reaches_threshold(x.size, 10**9) else x.copy()


@like_x
def wrong_when_compiled_in_one_branch(x: Floats):
    if x.ndim == 1 and x.size:  # no large call has rank 1
        return np.full_like(x, opsrt.get_settings().engine == "compiled")
    return x.copy()


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def differs_slightly_when_traced(x: opsrt.Float32):
    return x * (1.00003 if is_tracer(x) else 1)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def amplifies_rounding_errors(x: opsrt.Float32):
    exponential = np.exp(x)
    if is_tracer(x):
        exponential = exponential * np.float32(1 + 2**-23)  # as a traced exp may differ
    return np.floor(exponential) + (exponential - 1) / x


@like_x
def overflows_on_extreme_attribute(x: Floats, *, index: int = 0):
    return x * len(b"" * (index * 4))


@like_x
def leaves_shapes_to_numpy(x: Floats):
    return x - x.max(-1, keepdims=True)


@like_x
def never_valid(x: Floats):
    raise opsrt.ArgumentError("no")


BROKEN_OPS = {
    "shapes": [wrong_on_one_dtype, wrong_when_empty, infers_unknown_sizes_as_zero],
    "inputs": [mutates, mutates_through_base, shares_its_result],
    "determinism": [depends_on_call_count, skips_an_element],
    "layout": [wrong_when_transposed],
    "out": [wrong_in_place],
    "engines": [
        depends_on_threads,
        wrong_compiled_gradient,
        wrong_above_threshold,
        wrong_when_compiled_in_one_branch,
    ],
    "windows": [mixes_its_batch],
    "slots": [pickles_as_another],
    "errors": [indexes_without_validation],
    "reference": [inaccurate],
    "gradients": [wrong_gradient, wrong_second_gradient],
}


def test_every_contract_has_a_broken_op():
    assert list(BROKEN_OPS) == list(CONTRACTS)


@pytest.mark.parametrize(
    ("contract", "op"), [(c, op) for c in BROKEN_OPS for op in BROKEN_OPS[c]], ids=str
)
def test_the_fault_is_caught_and_the_report_reproduces_it(contract, op):
    with pytest.raises(
        ContractError, match=f"{op.name} breaks the contract '{contract}'"
    ) as caught:
        check(op, np.copy, contracts=contract)
    lines = [line for line in caught.value.reproduction.splitlines() if "import tests" not in line]
    with pytest.raises(ContractError, match=f"'{contract}'"):
        exec("\n".join(lines), {"reference": np.copy})


@pytest.mark.parametrize("op", [differs_when_traced, differs_slightly_when_traced], ids=str)
def test_a_traced_op_is_compared_with_its_kernel(op):
    with pytest.raises(ContractError, match="'reference': against the kernel on NumPy arrays"):
        check(op, examples=20)


def test_ill_conditioned_elements_are_excused():
    x = np.float32([0.002, -0.003, np.log(3), 0.5])
    assert np.abs(amplifies_rounding_errors(x) - amplifies_rounding_errors.kernel(x)).max() > 4e-5
    verify(amplifies_rounding_errors, "reference", x)


@pytest.mark.parametrize("op", [overflows_on_extreme_attribute, leaves_shapes_to_numpy], ids=str)
def test_strict_checks_are_optional(op):
    check(op, contracts="errors", examples=40)
    with pytest.raises(ContractError, match="'errors'"):
        check(op, contracts="errors", examples=40, strict=True)


def test_a_strategy_can_draw_from_hypothesis():
    sizes = set()

    @like_x
    def copies(x: Floats):
        sizes.add(x.shape)
        return x.copy()

    copies.strategy(lambda draw: {"x": draw.array("x", [draw(st.sampled_from([11, 13]))])})
    check(copies, contracts="determinism", examples=20)
    assert sizes == {(11,), (13,)}


def test_a_failure_is_shrunk():
    with pytest.raises(ContractError) as caught:
        check(wrong_when_transposed)
    call = caught.value.reproduction.splitlines()[-1]
    assert call.count("[") == 3  # a 2x2 matrix
    assert call.count(",") == 6


def test_too_few_valid_calls_fail():
    with pytest.raises(ContractError, match=r"only 0 valid calls.*never_valid: no"):
        check(never_valid, examples=10)


def test_calls_cover_the_edge_cases():
    seen = set()

    @settings(max_examples=400)
    @given(calls(opsrt.get("identity")) | calls(opsrt.get("string_strip")))
    def record_properties(call):
        (x,), _ = call
        properties = {
            "0-d": not x.ndim,
            "empty": not x.size,
            "reversed": min(x.strides, default=0) < 0,
            "read-only": not x.flags.writeable,
            "swapped": not x.dtype.isnative,
            "NaN": x.dtype.kind == "f" and np.isnan(x).any(),
            "NUL": x.dtype.kind == "T" and "\0" in "".join(x.flat),
        }
        seen.update(name for name, holds in properties.items() if holds)

    record_properties()
    assert len(seen) == 7


def test_declaring_strategies_does_not_load_hypothesis():
    assert (
        run_python("import sys, opsrt; opsrt.names(); print('hypothesis' in sys.modules)")
        == "False"
    )
