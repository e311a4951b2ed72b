"""A traced function sees the current value of everything that it reads."""

import dataclasses
import functools
import math
import sys
import types
from typing import NamedTuple

import numpy as np
import pytest
from numpy import load as read_array
from scipy.interpolate import PPoly

import opsrt
from tests.engine.tracing.support import assert_matches, check_fused

pytestmark = pytest.mark.usefixtures("engine")

X = np.arange(12, dtype=np.float32).reshape(3, 4)
GAIN = 2
TABLE = np.float32([1, 2, 3, 4])
NESTED = ([2.0],)
SETTINGS = types.ModuleType("settings")
SETTINGS.gain = 2


class Defaults:
    gain = 2


def scale_by_global(x):
    return x * GAIN


@opsrt.op(jit=True)
def scale_op(x: opsrt.Floats) -> opsrt.Floats:
    return x * GAIN


@opsrt.fuse
def scale_fused(x):
    return x * GAIN


@functools.wraps(np.exp)
def scale_as_wrapper(x):
    return x * GAIN


class Scaler(NamedTuple):
    def scale(self, x):
        return x * GAIN


SCALER = Scaler()
CURVE = PPoly([[2.0]], [0, 1])
read_gain = np.vectorize(lambda _: GAIN, [np.float32])


def scale_by_default(x, gains=TABLE):
    return x * gains


@pytest.mark.parametrize(
    "function",
    [
        opsrt.fuse(scale_by_global),
        scale_op,
        opsrt.fuse(lambda x: scale_by_global(x)),
        opsrt.fuse(lambda x: scale_op(x)),
        opsrt.fuse(lambda x: scale_fused(x)),
        opsrt.fuse(lambda x: scale_as_wrapper(x)),
        opsrt.fuse(lambda x: SCALER.scale(x)),
        opsrt.fuse(lambda x: x * read_gain(0)),
        opsrt.fuse(lambda x: next(x * GAIN for _ in range(1))),
        opsrt.fuse(lambda x: x * globals()["GAIN"]),
        opsrt.fuse(lambda x: x * math.fabs(GAIN)),
        opsrt.grad(lambda x: (x * x * GAIN).sum() / 2),
    ],
)
def test_rebound_global(function, monkeypatch):
    for gain in 2, 2, 5, 0.5, 2:
        monkeypatch.setitem(globals(), "GAIN", gain)
        assert_matches(function(X), X * gain)


@pytest.mark.parametrize(
    ("function", "change_state"),
    [
        (lambda x: x * TABLE, lambda: np.negative(TABLE, out=TABLE)),
        (lambda x: x * TABLE[1], lambda: np.negative(TABLE, out=TABLE)),
        (lambda x: x * CURVE(0.5), lambda: setattr(CURVE, "c", CURVE.c + 1)),
        (scale_by_default, lambda: np.negative(TABLE, out=TABLE)),
        (lambda x: x * NESTED[0][0], lambda: NESTED[0].insert(0, NESTED[0][0] + 1)),
        (lambda x: x * SETTINGS.gain, lambda: setattr(SETTINGS, "gain", SETTINGS.gain + 1)),
        (lambda x: x * Defaults.gain, lambda: setattr(Defaults, "gain", Defaults.gain + 1)),
    ],
)
def test_mutated_global(function, change_state):
    fused = opsrt.fuse(function)
    for _ in range(3):
        assert_matches(fused(X), function(X))
        change_state()


def test_rebound_closure_variable_and_helper(monkeypatch):
    offset = 1
    fused = opsrt.fuse(lambda x: scale_by_global(x) + offset)
    assert_matches(fused(X), X * 2 + 1)
    offset = 7
    assert_matches(fused(X), X * 2 + 7)
    monkeypatch.setattr(sys.modules[__name__], "scale_by_global", np.negative)
    assert_matches(fused(X), 7 - X)


def test_changed_default_and_function_attribute():
    def scale(x, gain=2):
        return x * gain

    fused = opsrt.fuse(lambda x: scale(x))
    assert_matches(fused(X), X * 2)
    scale.__defaults__ = (3,)
    assert_matches(fused(X), X * 3)
    scale.__code__ = (lambda x, gain: x - gain).__code__  # as a notebook's autoreload does
    assert_matches(fused(X), X - 3)
    fused = opsrt.fuse(lambda x: x * scale.gain)
    for scale.gain in 4, 5:
        assert_matches(fused(X), X * scale.gain)


def test_fused_method_reads_and_updates_attributes():
    class Layer:
        def __init__(self):
            self.weights, self.total, self.history = np.ones(4, np.float32), 0, []

        def apply(self, x):
            self.weights *= 3
            self.total = self.total + x.sum(0)
            self.history.append(x[0] * self.weights)
            return x * self.weights

        apply_fused = opsrt.fuse(apply)

    plain, fused = Layer(), Layer()
    for _ in range(3):
        assert_matches(fused.apply_fused(X), plain.apply(X))
    assert_matches(fused.weights, plain.weights)
    assert_matches(np.asarray(fused.total), plain.total)
    assert_matches([item + 0 for item in fused.history], plain.history)


def test_global_assignment_happens_once_per_call(monkeypatch):
    @opsrt.fuse
    def count_call(x):
        global GAIN
        GAIN += 1
        return x * GAIN if x.sum() > 0 else x

    monkeypatch.setitem(globals(), "GAIN", 0)
    for call_count in 1, 2, 3:
        assert_matches(count_call(X), X * call_count)
        assert call_count == GAIN


def test_printing_happens_once_per_call(capsys):
    @opsrt.fuse
    def report_progress(x):
        print("step")
        return x + 1

    for _ in range(3):
        report_progress(X)
    assert capsys.readouterr().out == "step\n" * 3


def test_random_draws_are_new_on_each_call():
    def add_noise(x):
        return x + np.random.randn(*x.shape)  # noqa: NPY002

    def draw_twice(function):
        np.random.seed(0)  # noqa: NPY002
        return function(X), function(X)

    assert_matches(draw_twice(opsrt.fuse(add_noise)), draw_twice(add_noise))
    unseeded = opsrt.fuse(lambda x: x + np.random.default_rng().random(x.shape))
    assert not np.array_equal(unseeded(X), unseeded(X))


def test_file_is_read_on_each_call(tmp_path):
    path = str(tmp_path / "offset.npy")
    fused = opsrt.fuse(lambda x: x + read_array(path))
    for offset in np.float32([1, 2]):
        np.save(path, offset)
        assert_matches(fused(X), X + offset)


def test_equal_arguments_of_different_types_are_distinct():
    @dataclasses.dataclass(frozen=True)
    class Options:
        gain: float

    x = np.uint8([200])
    by_attribute = opsrt.fuse(lambda x, options: x * options.gain)
    by_item = opsrt.fuse(lambda x, gains: x * gains[0])
    for gain in 2, 2.0, 1, True, 0.0, -0.0, np.float32(2), np.int64(2):
        assert_matches(by_attribute(x, Options(gain)), x * gain)
        assert_matches(by_item(x, (gain,)), x * gain)
        assert_matches(by_item(x, [gain]), x * gain)


def test_list_argument_holds_python_numbers():
    assert_matches(opsrt.fuse(lambda x, gains: x * gains[0])(X, [0.1, 0.2]), X * 0.1)
    assert opsrt.fuse(lambda x, shape: x.reshape([1] + shape + [1]))(X, [2, 6]).shape == (
        1,
        2,
        6,
        1,
    )
    assert_matches(opsrt.fuse(lambda x, axes: x if axes == [0, 1] else x.T)(X, [1, 0]), X.T)


def test_method_of_an_argument_updates_an_array_after_its_use():
    class Model:
        def __init__(self):
            self.weights = np.ones(4, np.float32)

        def update(self):
            self.weights += 1

    @opsrt.fuse
    def predict_then_update(x, model):
        prediction = x * model.weights
        model.update()
        return prediction

    assert_matches(predict_then_update(X, Model()), X)


def test_returned_object_holds_real_arrays():
    assert_matches(opsrt.fuse(lambda x: types.SimpleNamespace(y=x + 1))(X).y, X + 1)


@pytest.mark.parametrize("size", [4, 300_000])
def test_captured_array_that_changes_after_its_use(size):
    scratch = np.empty(size)

    def reuse_scratch(x):
        scratch[:] = 1
        first = x * scratch
        scratch[:] = 2
        second = x + scratch
        scratch.fill(3)
        return first - second

    check_fused(reuse_scratch, np.arange(size, dtype=np.float64))


def test_local_array_that_changes_after_its_use():
    def accumulate_rows(x):
        weights, total = np.array([1.0, 2.0, 3.0, 4.0]), 0
        for row in x:
            total = total + row * weights
            weights *= 2
        return total

    check_fused(accumulate_rows, X)


def test_traced_value_is_written_into_a_captured_array():
    state = np.zeros((2, 4), np.float32)

    @opsrt.fuse
    def update_state(x):
        state[0] = x[1] * 2
        np.add(state[1], x[2], out=state[1])
        return state + x[0]

    update_state(X)
    assert_matches(update_state(X), np.stack([X[1], X[2]]) * 2 + X[0])
    assert_matches(state, np.stack([X[1], X[2]]) * 2)


def test_trace_fixes_captured_values(monkeypatch):
    graph = opsrt.trace(scale_by_global, X)
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert_matches(graph(X), X * 2)
