"""Correct ops, declared as a NumPy user would declare them, pass without a strategy."""

from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from opsrt import Floats, Rank
from opsrt.testing import calls, check

type Reals = opsrt.Float32 | opsrt.Float64

like_x = opsrt.op(shape=lambda x: x, dtype=lambda x: x)
traced_like_x = opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)


@like_x
def layer_norm(x: Reals, gain: Reals, *, epsilon: float = 1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon) * gain


@like_x
def row_softmax(x: Reals, *, axis: int = -1):
    exponentials = np.exp(x - x.max(axis, keepdims=True))
    return exponentials / exponentials.sum(axis, keepdims=True)


@opsrt.op(shape=lambda a, b: (a[0], b[1]), dtype=lambda a: a)
def matrix_product(a: Annotated[Reals, Rank(2, 2)], b: Annotated[Reals, Rank(2, 2)]):
    return a @ b


matrix_product.gradient("a")(lambda grad, b: grad @ b.T)
matrix_product.gradient("b")(lambda grad, a: a.T @ grad)


@opsrt.op(shape=lambda x, weights: (*x[:-1], weights[1]), dtype=lambda x: x)
def dense_layer(
    x: Reals, weights: Annotated[Reals, Rank(2, 2)], bias: Annotated[Reals, Rank(1, 1)]
):
    return x @ weights + bias.reshape(weights.shape[1])


def get_loss_shape(logits, labels):
    return opsrt.same_shape(logits=logits[:-1], labels=labels)


@opsrt.op(shape=get_loss_shape, dtype=lambda logits: logits)
def label_loss(logits: Annotated[Reals, Rank(1)], labels: opsrt.Int64):
    is_label = labels[..., None] == np.arange(logits.shape[-1])
    return np.log(np.exp(logits).sum(-1)) - (logits * is_label).sum(-1)


@opsrt.op(shape=lambda predictions: (), dtype=lambda predictions: predictions)
def squared_error(predictions: Reals, targets: Reals):
    return np.square(predictions - targets).sum()


def get_convolution_shape(images, filters):
    count, height, width, _ = images
    sizes = zip((height, width), filters[:2], strict=True)
    return count, *(opsrt.known(lambda n, k: n - k + 1, *pair) for pair in sizes), filters[3]


@opsrt.op(shape=get_convolution_shape, dtype=lambda images: images)
def convolution(images: Reals, filters: Annotated[Reals, Rank(4, 4)]):
    windows = sliding_window_view(images, filters.shape[:2], (1, 2))
    return np.tensordot(windows, filters, ((4, 5, 3), (0, 1, 2)))


type Matrix = Annotated[opsrt.Float64, Rank(2, 2)]


@opsrt.op(shape=lambda queries, values: (queries[0], values[1]), dtype=lambda queries: queries)
def attention(queries: Matrix, keys: Matrix, values: Matrix):
    return row_softmax(queries @ keys.T) @ values


def get_subsampled_shape(x, step):
    return opsrt.known(lambda size: len(np.arange(size)[::step]), x[0]), *x[1:]


@opsrt.op(shape=get_subsampled_shape, dtype=lambda x: x)
def subsample(x: opsrt.Numbers, *, step: int = 2):
    return x[::step]


@like_x
def roll_rows(x: opsrt.Numbers, *, shift: int = 1):
    return np.concatenate([x[shift:], x[:shift]])


@like_x
def smooth_repeatedly(x: Reals, *, iterations: int = 2):
    for _ in range(iterations):
        x = (x + np.roll(x, 1, -1)) / 2
    return x


@opsrt.op(shape=lambda x: x[:-1], dtype=lambda: np.int64)
def predicted_class(x: Annotated[Reals, Rank(1)]):
    return x.argmax(-1)


@traced_like_x
def tanh_gelu(x: Reals):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@traced_like_x
def parametric_relu(x: Floats, slope: Floats):
    return np.where(x > 0, x, x * slope)


@traced_like_x
def clipped_distance(x: Reals, y: Reals, *, limit: float = 1.0):
    return np.minimum(np.abs(np.maximum(x, y) - y), limit)


@traced_like_x
def log_quantize(x: Reals, *, mode: Literal["floor", "nearest"] = "floor"):
    return np.exp((np.floor if mode == "floor" else np.rint)(np.log(np.abs(x) + 1) * 8))


@traced_like_x
def rounds_through_float32(x: opsrt.Float64):
    return (x * x).astype(np.float32).astype(np.float64)


NATURAL_OPS = [value for value in list(globals().values()) if isinstance(value, opsrt.Op)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy warns about the mean of no elements
@pytest.mark.parametrize("op", NATURAL_OPS, ids=lambda op: op.name)
def test_the_contracts_pass(op):
    check(op, examples=25)


def test_related_shapes_are_not_all_degenerate():
    shapes = []

    @settings(max_examples=40)
    @given(calls(convolution))
    def collect_shapes(call):
        shapes.append([array.shape for array in call.args])

    collect_shapes()
    assert any(min(images + filters) > 1 and len(set(filters)) > 1 for images, filters in shapes)


@pytest.mark.parametrize(
    ("op", "shapes", "kwargs", "error", "message"),
    [
        (
            matrix_product,
            [(2, 3), (3,)],
            {},
            opsrt.ShapeError,
            r"'b' needs rank 2, got shape \(3,\)",
        ),
        (predicted_class, [()], {}, opsrt.ShapeError, "'x' needs rank 1 or more"),
        (matrix_product, [(2, 3), (4, 2)], {}, opsrt.ShapeError, "core dimension"),
        (convolution, [(3, 3), (1, 1, 1, 1)], {}, opsrt.ShapeError, "wrong rank"),
        (row_softmax, [(2, 0)], {}, opsrt.ShapeError, "zero-size"),
        (subsample, [(4,)], {"step": 0}, opsrt.ArgumentError, "step cannot be zero"),
    ],
)
def test_invalid_calls_raise_op_errors(op, shapes, kwargs, error, message):
    with pytest.raises(error, match=f"^{op.name}: .*{message}"):
        op(*map(np.ones, shapes), **kwargs)


def test_rank_applies_to_specs_of_known_rank():
    assert predicted_class.infer(opsrt.Spec(None, "float32")) == opsrt.Spec(None, "int64")
    with pytest.raises(opsrt.ShapeError, match="needs rank 2"):
        matrix_product.infer(*[opsrt.Spec((None,), "float32")] * 2)


def test_invalid_rank_declarations():
    for bounds in (-1,), (3, 2), (1.5,):
        with pytest.raises(opsrt.DeclarationError, match="minimum <= maximum"):
            Rank(*bounds)
    with pytest.raises(opsrt.DeclarationError, match="'size' has a Rank"):

        @like_x
        def ranked_attribute(x: Floats, *, size: Annotated[int, Rank(1)]):
            return x
