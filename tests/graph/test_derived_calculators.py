"""A `jit=True` op gets its shapes and dtypes from its kernel."""

from typing import NamedTuple

import numpy as np
import pytest

import opsrt
import opsrt.testing
from opsrt import Spec

X = np.random.default_rng(0).random((5, 8), np.float32)


class Moments(NamedTuple):
    mean: opsrt.Array
    peak_index: opsrt.Array


@opsrt.op(jit=True)
def normalize_layer(x: opsrt.Floats, gain: opsrt.Floats, *, epsilon: float = 1e-5) -> opsrt.Floats:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon) * gain


@opsrt.op(jit=True)
def summarize_axis(x: opsrt.Numbers, *, axis: int = 0) -> Moments:
    return Moments(x.mean(axis), x.argmax(axis))


@opsrt.op(jit=True)
def select_positive(x: opsrt.Floats) -> opsrt.Floats:
    return x[x > 0.5]


@opsrt.op(jit=True, shape=lambda x: x)
def drop_first_row(x: opsrt.Floats) -> opsrt.Floats:
    return x[1:] * 2


def test_infer_with_unknown_sizes():
    inferred = normalize_layer.infer(Spec((None, 512), "float32"), Spec((512,), "float64"))
    assert inferred == Spec((None, 512), "float64")


def test_several_outputs_follow_the_attributes():
    spec = Spec((None, 3), "uint8")
    assert summarize_axis.infer(spec) == (Spec((3,), "float64"), Spec((3,), "int64"))
    assert summarize_axis.infer(spec, axis=1).mean == Spec((None,), "float64")
    np.testing.assert_array_equal(summarize_axis(X, axis=1).peak_index, X.argmax(1))


def test_mismatch_names_the_op():
    for call in normalize_layer, normalize_layer.infer:
        with pytest.raises(opsrt.ShapeError, match="normalize_layer"):
            call(X, X[0, :3])
    with pytest.raises(opsrt.OpError, match=r"summarize_axis.*axis"):
        summarize_axis(X, axis=2)


def test_out_is_validated_and_filled(engine):
    out = np.empty_like(X)
    assert normalize_layer(X, X[0], out=out) is out
    np.testing.assert_array_equal(out, normalize_layer(X, X[0]))
    with pytest.raises(opsrt.ShapeError):
        normalize_layer(X, X[0], out=out[1:])


def test_size_that_depends_on_values_asks_for_a_calculator():
    np.testing.assert_array_equal(select_positive(X), X[X > 0.5])
    with pytest.raises(opsrt.TraceError, match="shape="):
        select_positive.infer(Spec((5,), "float32"))


def test_declared_calculator_is_authoritative():
    assert drop_first_row.infer(Spec((5, 8), "float32")) == Spec((5, 8), "float32")
    with pytest.raises(opsrt.DeclarationError, match="drop_first_row"):
        drop_first_row(X)


def test_calculators_are_required_without_jit():
    def copy_array(x: opsrt.Floats) -> opsrt.Floats:
        return x.copy()

    with pytest.raises(opsrt.DeclarationError, match="jit=True"):
        opsrt.op()(copy_array)


def test_contracts_pass():
    with opsrt.config(engine="numpy"):
        opsrt.testing.check(normalize_layer, examples=5)
