"""Derived gradients match finite differences and closed forms."""

import numpy as np
import pytest

import opsrt
from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.losses import list_differentiable_names, list_float_indices, make_loss
from tests.engine.tracing.support import assert_matches, compile_snippet, split_lines

X = np.random.default_rng(0).uniform(0.5, 1.5, (4, 6))

SNIPPETS = """
    x * y, x / positive, x - row, -x, abs(x), x % positive, x**3, positive**y, 2**x, np.square(x)
    np.exp(x), np.exp2(x), np.expm1(x), np.log(positive), np.log2(positive), np.log10(positive)
    np.log1p(positive), np.sqrt(positive), np.cbrt(positive), np.reciprocal(positive)
    np.sin(x), np.cos(x), np.tan(x / 4), np.arcsin(x / 4), np.arccos(x / 4), np.arctan(x)
    np.sinh(x), np.cosh(x), np.tanh(x), np.arcsinh(x), np.arccosh(positive + 1), np.arctanh(x / 4)
    np.arctan2(x, positive), np.hypot(x, positive), np.logaddexp(x, y), np.copysign(x, y)
    special.erf(x), special.erfc(x), special.ndtr(x), special.expit(x), special.logit(positive / 4)
    np.maximum(x, y), np.fmin(x, row), np.clip(x, -1, positive), np.where(mask, x, row), np.floor(x)
    x.sum(0), x.mean(), cube.var((0, 2)), x.std(1, ddof=1), x.max(1), x.min(), x.prod(0)
    x.cumsum(1), x.cumprod(0), np.maximum.accumulate(x), np.linalg.norm(x, axis=1)
    np.nansum(nans, 1), np.nanmean(nans, 1), np.nanmax(nans), np.nan_to_num(nans)
    x[1:, ::-2], x[2], x.T.reshape(3, 8), np.broadcast_to(row, (3, 6)), x[None, :, 1]
    x[indices], x[indices, indices], row[index_grid], np.take_along_axis(x, index_grid, 1)
    np.concatenate([x, y, x], 1), np.stack([x, y], -1), np.roll(x, 2, 1), np.tile(row, (2, 2))
    np.pad(x, 2), np.pad(x, 2, "edge"), np.pad(x, 5, "reflect"), np.pad(row, 9, "wrap")
    np.pad(x, 2, "symmetric"), np.repeat(x, 2, 0), np.diff(x), np.gradient(x, axis=0)
    sliding_window_view(x, (2, 3)), sliding_window_view(row, 3)[::2].max(1)
    sliding_window_view(x, (2, 3))[::2, 1::2] ** 2, sliding_window_view(x, (2, 2))[:, ::3].T ** 2
    sliding_window_view(x.ravel(), 7)[1::3, 1:] ** 2, sliding_window_view(x.ravel(), 5)[::-2] ** 2
    sliding_window_view(x.ravel(), 5)[::4, ::2] ** 2, sliding_window_view(x.ravel(), 3)[::30] ** 2
    x @ y.T, x @ row, row @ row, cube @ x, np.einsum("ij,j,kj->k", x, row, y), np.outer(row, row)
    np.polyval(row, x), np.interp(x, np.arange(6.0) - 2, row), np.einsum("ii->i", x[:, :4])
    out = x * 2; out[1:-1, ::2] = y[:2, :3] ** 2; out[0] *= out[1]; out
    out = x * 2; out.T[1] = row[:4]; out[mask] = np.sin(y[mask]); out
    out = x * 2; out[indices] = y; out
    out = x * 2; np.add.at(out, indices, y); out
    out = np.zeros(x.shape); out[1:] += x[:-1]; out[:, 0] = scalar; out
    x * x if x.sum() > 0 else x**3
    x[x > 0] ** 2
    x[np.argsort(x[:, 0])] * np.median(ints)
"""


@pytest.fixture(autouse=True)
def use_numpy_engine():
    with opsrt.config(engine="numpy"):
        yield


def check_gradient(loss, inputs):
    """Compare the gradient of `loss` with a central difference along a random direction."""
    rng, argnums = np.random.default_rng(1), list_float_indices(inputs)
    inputs = list(inputs)
    for index in argnums:  # moves the inputs off ties and discontinuities
        inputs[index] = np.asarray(inputs[index] + rng.uniform(1e-4, 5e-4, inputs[index].shape))
    value, gradients = opsrt.value_and_grad(loss, argnums)(*inputs)
    assert value == pytest.approx(loss(*inputs), rel=1e-12)
    for index, gradient in zip(argnums, gradients, strict=True):
        assert gradient.shape == inputs[index].shape
        direction = rng.normal(size=gradient.shape)
        lower, upper = (
            loss(*inputs[:index], inputs[index] + step * direction, *inputs[index + 1 :])
            for step in (-1e-7, 1e-7)
        )
        expected = pytest.approx((upper - lower) / 2e-7, rel=1e-5, abs=1e-8 * abs(value))
        assert (gradient * direction).sum() == expected


@pytest.mark.parametrize("source", split_lines(SNIPPETS))
def test_numpy_function_gradient(source):
    function, inputs = compile_snippet(source)
    check_gradient(make_loss(function), inputs)


@pytest.mark.parametrize("name", list_differentiable_names())
def test_kernel_gradient(name):
    check_gradient(make_loss(KERNELS[name].function), KERNELS[name].build_inputs(small=True))


@pytest.mark.parametrize("name", ["softmax", "cross_entropy", "laplacian_pad", "average_window"])
def test_compiled_gradient_is_bitwise_identical(name):
    gradient = opsrt.grad(make_loss(KERNELS[name].function))
    inputs = KERNELS[name].build_inputs(small=True)
    expected = gradient(*inputs)
    with opsrt.config(engine="compiled"):
        assert opsrt.explain(gradient, *inputs).is_compiled
        assert_matches(opsrt.fuse(gradient)(*inputs), expected)


@pytest.mark.parametrize("name", ["softmax", "gelu", "cross_entropy", "laplacian_pad", "jacobi_2d"])
def test_second_derivative_of_a_kernel(name):
    gradient = opsrt.grad(make_loss(KERNELS[name].function))
    check_gradient(make_loss(gradient), KERNELS[name].build_inputs(small=True))


def test_higher_derivatives():
    second = opsrt.grad(opsrt.grad(np.sin))
    assert second(0.5) == pytest.approx(-np.sin(0.5))
    assert opsrt.grad(second)(0.5) == pytest.approx(-np.cos(0.5))


def test_inner_gradient_treats_the_outer_variable_as_constant():
    assert opsrt.grad(lambda x: x * opsrt.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert opsrt.grad(lambda x: x * opsrt.grad(lambda y: x * y)(x))(3.0) == 6


def test_nested_parameters():
    def compute_loss(parameters, x):
        (gain, offset), unused = parameters["layers"][0], parameters["unused"]
        return (x * gain + offset).sum() * len(unused)

    parameters = {"layers": [(np.ones(6), np.float32([0]))], "unused": np.ones(1)}
    value, gradients = opsrt.value_and_grad(compute_loss)(parameters, X)
    assert value == pytest.approx(X.sum())
    assert_matches(gradients, {"layers": [(X.sum(0), np.float32([24]))], "unused": np.zeros(1)}, 4)


def test_same_array_as_two_arguments():
    assert_matches(opsrt.grad(lambda a, b: (a * b * b).sum(), (0, 1))(X, X), (X * X, 2 * X * X), 4)


def test_gradient_of_a_broadcast_operand_is_summed_accurately(engine):
    x = np.full((1080, 1920, 3), 0.7, np.float32)
    gradient = opsrt.grad(lambda gain: (x * gain).mean())(np.ones(3, np.float32))
    np.testing.assert_allclose(gradient, 0.7 / 3, rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [0, 0, 0.25]),
        (lambda x: np.where(x > 0, x * np.log(x / 4), 0).sum(), [0, 0, 1]),
        (lambda x: (1 / x)[2], [0, 0, -1 / 16]),
        (lambda x: x.prod(), [0, -4, 0]),
        (lambda x: x.cumprod().sum(), [1, -5, 0]),
        (lambda x: (x**2 + x**0).sum(), [-2, 0, 8]),
        (lambda x: np.abs(x).sum(), [-1, 0, 1]),
    ],
)
def test_gradient_at_zero(function, expected):
    with np.errstate(all="ignore"):
        assert opsrt.grad(function)(np.array([-1.0, 0, 4])).tolist() == expected


def test_tied_maxima_share_the_gradient():
    assert opsrt.grad(np.max)(np.array([1.0, 3, 3])).tolist() == [0, 0.5, 0.5]


def test_declared_rule_overrides_the_derived_gradient():
    @opsrt.op(jit=True)
    def round_straight_through(x: opsrt.Floats) -> opsrt.Floats:
        return np.round(x)

    def compute_loss(x):
        return round_straight_through(x * 3).sum()

    gradient = opsrt.grad(compute_loss)
    assert_matches(gradient(X), np.zeros_like(X))
    round_straight_through.gradient("x")(lambda grad: grad)
    assert_matches(gradient(X), np.full_like(X, 3))
    assert_matches(opsrt.grad(opsrt.fuse(compute_loss))(X), np.full_like(X, 3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: float((x * x).sum()) + x.sum(),
        lambda x: np.asarray(x * x).sum() + x.sum(),
        lambda x: sum((x * x).ravel().tolist()) + x.sum(),
        lambda x: ((x + 1j) ** 2).real.sum() + x.sum(),
        lambda x: np.sort(x * x).sum() + x.sum(),
    ],
)
def test_value_that_leaves_the_trace_is_not_treated_as_constant(function):
    try:
        gradient = opsrt.grad(function)(X)
    except opsrt.GradientError, opsrt.TraceError:
        return
    assert_matches(gradient, 2 * X + 1, 4)
