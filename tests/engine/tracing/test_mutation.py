"""Aliasing and assignment in a traced function are NumPy's."""

import numpy as np
import pytest

import opsrt
from tests.engine.tracing.support import (
    INPUTS,
    assert_matches,
    check_fused,
    compile_snippet,
    split_lines,
)

X = INPUTS["x"]

# Each of these writes into the result of a function that may or may not return a view.
ALIASING_EXPRESSIONS = """
    a
    a[...]
    a[1:]
    a[1]
    a[[1]]
    a[1, 2]
    a[1, 2, ...]
    a.T
    a.copy()
    +a
    a + 0
    a * 1
    a**1
    np.clip(a, 0, 255)
    a.astype(a.dtype)
    a.astype(a.dtype, copy=False)
    np.asarray(a)
    np.array(a)
    np.ascontiguousarray(a)
    np.ascontiguousarray(a.T)
    a.reshape(-1)
    a.T.reshape(-1)
    a[:, :4].reshape(-1)
    a[:, ::2].reshape(-1)
    a[:, :4].reshape(4, 2, 2)
    a.ravel()
    a[:, ::2].ravel()
    a.flatten()
    a.real
    a.squeeze()
    np.flip(a)
    np.split(a, 2)[1]
    np.roll(a, 0, 0)
    np.pad(a, 0)
    np.tile(a, 1)
    np.repeat(a, 1, 0)
    np.concatenate([a])
    np.stack([a])
    np.diff(a, 0)
    np.where(True, a, a)
    a.max(axis=())
    np.nan_to_num(a)
    np.einsum("ij->ji", a)
"""

UPDATE_SNIPPETS = """
    x += 1; x
    x[1:] = x[:-1]; y[mask] = 0; None
    before = x + 0; x[0] = 9; before, x * 2
    x[...], y[...] = y * 1, x * 1; None
    x[0], x[1] = x[1], x[0]; None
    element = x[0, 0]; x[0, 0] = 9; element
    total = x.sum(); alias = total; total += 1; alias, total
    np.multiply(x, 2, out=y); np.cumsum(y, axis=1, out=x); None
    x += 1; x.sort(); x *= 2; None
    out = x * 2; np.asarray(out)[0] = 7; out + 1
    out = x * 2; alias = np.asarray(out); out += 1; alias[1] = 5; out + alias
    out = x * 2; alias = out.__array__(); before = out + 1; alias[0] = 7; out + before
    out = x * 2; alias = out.__array__(); out[1] = 3; alias.copy()
    out = x * 2; np.random.default_rng(0).shuffle(out); out + 1
    out = x * 2; out.shape = (6, 4); out + 1
    out = x * 2; np.nan_to_num(nans, copy=False); out + nans
    out = x * 2; selection = x > 0; values = y[selection]; y += 1; out[selection] = values; out
    out = x * 2; values = y[mask]; mask[...] = mask[::-1]; out[mask] = values; out
    out = x.T * 2; out.reshape(-1)[0] = 9; out, out.ravel("K")
"""


@pytest.mark.parametrize("expression", split_lines(ALIASING_EXPRESSIONS))
def test_result_aliases_exactly_when_numpys_does(expression):
    function, inputs = compile_snippet(f"a = octets // 2; b = {expression}; b += 1; a, b")
    with opsrt.config(engine="numpy"):
        check_fused(function, *inputs)


@pytest.mark.parametrize("source", split_lines(UPDATE_SNIPPETS))
def test_updates_match_numpy(source, engine):
    function, inputs = compile_snippet(source)
    check_fused(function, *inputs)


@pytest.mark.parametrize(
    "select_arguments",
    [
        lambda a: (a, a),
        lambda a: (a[1:], a[:-1]),
        lambda a: (a[::-1], a),
        lambda a: (a[::2], a[1::2]),
    ],
)
def test_arguments_that_overlap(select_arguments, engine):
    def update_first(first, second):
        first += second
        first *= 2
        return second + 1

    fused = opsrt.fuse(update_first)
    fused(*(part.copy() for part in select_arguments(X)))
    plain_array, fused_array = X.copy(), X.copy()
    assert_matches(
        fused(*select_arguments(fused_array)), update_first(*select_arguments(plain_array))
    )
    assert_matches(fused_array, plain_array)


def test_argument_that_is_also_captured(engine):
    state = X.copy()

    @opsrt.fuse
    def update_argument(x):
        x += 1
        return x + state

    assert_matches(update_argument(state), (X + 1) * 2)


def test_update_before_an_exception_is_kept(engine):
    @opsrt.fuse
    def update_then_raise(x):
        x += 1
        raise RuntimeError("diverged")

    x = X.copy()
    with pytest.raises(RuntimeError, match="diverged"):
        update_then_raise(x)
    assert_matches(x, X + 1)


def test_read_only_argument_is_not_updated(engine):
    function, (x,) = compile_snippet("x += 1; None")
    fused = opsrt.fuse(function)
    fused(X.copy())
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fused(x)
    assert_matches(x, X)


def test_op_cannot_update_its_input(engine):
    @opsrt.op(jit=True, name=f"increment_input_{engine}")
    def increment_input(x: opsrt.Floats) -> opsrt.Floats:
        x += 1
        return x

    x = X.copy()
    with pytest.raises((opsrt.OpError, ValueError), match=r"read-only|in place"):
        increment_input(x)
    assert_matches(x, X)


def test_results_are_independent_and_writable(engine):
    fused = opsrt.fuse(lambda x: (x + 1, x + 1, x.copy(), np.zeros(3), np.ones_like(x)))
    x = X.copy()
    results = fused(x)
    for index, result in enumerate(results):
        result[...] = index
    assert [result.max() for result in results] == [0, 1, 2, 3, 4]
    assert_matches(fused(x), fused.__wrapped__(X))
