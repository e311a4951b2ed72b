import numpy as np
import pytest

import opsrt
from opsrt import ops

rng = np.random.default_rng(0)
X, W = rng.random((4, 5, 3)), rng.random(3)


def compute_nested_results(x, w):
    y = ops.rgb_to_yuv(x * w)
    gx, gy = ops.sobel(y, border="undefined")
    return {"a": y * y + gx, "b": (np.tanh(gy[1:, ::2] @ w), np.where(x > 0.5, x, w).argmax(0))}


def test_the_pullback_matches_central_differences():
    result, pullback = opsrt.vjp(compute_nested_results, X, W)
    a, b = rng.random(result["a"].shape), rng.random(result["b"][0].shape)

    def compute_weighted_sum(x, w):
        result = compute_nested_results(x, w)
        return (result["a"] * a).sum() + (result["b"][0] * b).sum()

    dx, dw = rng.normal(size=X.shape) * 1e-6, rng.normal(size=W.shape) * 1e-6
    x_gradient, w_gradient = pullback({"a": a, "b": (b, None)})
    difference = compute_weighted_sum(X + dx, W + dw) - compute_weighted_sum(X - dx, W - dw)
    assert 2 * ((x_gradient * dx).sum() + (w_gradient * dw).sum()) == pytest.approx(
        difference, 1e-6
    )


def test_grad():
    def compute_loss(x, w, power=2):
        return ((x * w) ** power).sum()

    np.testing.assert_allclose(opsrt.grad(compute_loss)(X, W, power=3), 3 * X**2 * W**3)
    assert [part.shape for part in opsrt.grad(compute_loss, (1, 0))(X, W)] == [W.shape, X.shape]
    assert opsrt.grad(compute_loss, 1)(X, W.astype("float16")).dtype == np.float16
    assert opsrt.grad(lambda x: x * x)(3.0) == 6
    with pytest.raises(opsrt.ShapeError, match="scalar"):
        opsrt.grad(np.exp)(X)


def test_later_changes_to_the_arrays_do_not_reach_the_pullback():
    x = X.copy()
    result, pullback = opsrt.vjp(lambda x: np.exp(x) * x, x)
    x[:] = result[:] = 0
    np.testing.assert_allclose(pullback(np.ones_like(X))[0], np.exp(X) * (1 + X))
    with pytest.raises(opsrt.ShapeError, match="cotangent"):
        pullback(W)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x)
def double_without_gradient(x: opsrt.Floats):
    return x * 2


@pytest.mark.parametrize(
    ("function", "array", "message"),
    [
        (double_without_gradient, X, r"double_without_gradient.gradient"),
        (ops.derivative, np.ones((2, 2), np.uint8), "uint8"),
        (lambda x: x.astype(np.int32) * 2.0, X, "through integers"),
    ],
)
def test_a_missing_gradient_is_an_error(function, array, message):
    with pytest.raises(opsrt.GradientError, match=message):
        opsrt.vjp(function, array)
