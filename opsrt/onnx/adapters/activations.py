"""Activation functions, softmax and dropout."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from opsrt import axis_index, ops
from opsrt.errors import FormatError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_axis_size, require_shape
from opsrt.formats.importer.tracing import is_traced
from opsrt.onnx.adapters.table import TABLE, register

TABLE.register_direct_mappings(1, "Relu Sigmoid Softplus Softsign Mish")

register("LeakyRelu", op="lrelu")(lambda x, *, alpha=0.01: ops.lrelu(x, alpha=alpha))
register("Elu", op="elu")(lambda x, *, alpha=1.0: ops.elu(x, alpha=alpha))
register("PRelu", since=7)(lambda x, slope: ops.select(x < 0, x * slope, x))


@register("Swish", op="swish")
def _convert_swish(x: Any, *, alpha: float = 1.0) -> Any:
    return ops.swish(x) if alpha == 1 else x * ops.sigmoid(x * alpha)


@register("HardSigmoid", op="hardsigmoid")
def _convert_hard_sigmoid(x: Any, *, alpha: float = 0.2, beta: float = 0.5) -> Any:
    return ops.hardsigmoid(x, alpha=alpha, beta=beta)


@register("Selu", op="selu")
def _convert_selu(
    x: Any, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Any:
    return ops.selu(x, alpha=alpha, scale=gamma)


@register("Gelu", op="gelu")
def _convert_gelu(x: Any, *, approximate: Literal["none", "tanh"] = "none") -> Any:
    return ops.gelu(x, approximate=approximate == "tanh")


@register("Shrink", since=9)
def _convert_shrink(x: Any, *, bias: float = 0.0, lambd: float = 0.5) -> Any:
    """ONNX's function body is not used: for an integer ``x`` it truncates both attributes."""
    return cast(ops.select(x < -lambd, x + bias, ops.select(x > lambd, x - bias, 0)), x.dtype)


@register("Dropout", since=10)
def _convert_dropout(x: Any, ratio: Any = 0.5, training_mode: Any = False, *, seed: int = 0) -> Any:
    if is_traced(training_mode) or (training_mode and (is_traced(ratio) or ratio)):
        raise FormatError("'training_mode' must be a constant false, since training is random")
    return x, ops.ones_as(cast(x, bool))


@register("Dropout", since=7)
def _convert_dropout_with_float_mask(x: Any, *, ratio: float = 0.5) -> Any:
    return x, ops.ones_as(x)


def _compute_softmax(x: Any, axis: int) -> Any:
    if x.dtype != np.float16:
        return ops.softmax(x, axis=axis)
    # ONNX's definition rounds to float16 after each step, whereas ops.softmax rounds once.
    exponentials = ops.exp(x - ops.reduce_max(x, axis, keepdims=True))
    return exponentials / ops.reduce_sum(exponentials, axis, keepdims=True)


def _compute_hardmax(x: Any, axis: int) -> Any:
    axis = axis_index(axis, x.ndim)
    return ops.onehot(ops.argmax(x, axis), require_axis_size(x, axis), axis=axis, dtype=x.dtype)


def _register_softmax_variant(
    node_type: str, compute: Callable[[Any, int], Any], op_name: str | None
) -> None:
    """Register ``compute(x, axis)``. Before opset 13 it covers every axis from ``axis`` on."""

    def convert_flattened(x: Any, *, axis: int = 1) -> Any:
        if axis_index(axis, x.ndim) == x.ndim - 1:
            return compute(x, -1)
        shape = require_shape(x)
        return compute(x.reshape(*shape[:axis], math.prod(shape[axis:])), -1).reshape(shape)

    register(node_type, op=op_name)(convert_flattened)
    register(node_type, since=13, op=op_name)(lambda x, *, axis=-1: compute(x, axis))


_register_softmax_variant("Softmax", _compute_softmax, "softmax")
_register_softmax_variant(
    "LogSoftmax", lambda x, axis: ops.log_softmax(x, axis=axis), "log_softmax"
)
_register_softmax_variant("Hardmax", _compute_hardmax, None)
