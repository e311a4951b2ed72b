"""Elementwise arithmetic, comparisons and logic."""

from functools import reduce
from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.formats.importer.adapter_utils import cast, divide_truncating
from opsrt.formats.importer.tracing import get_producer
from opsrt.onnx.adapters.table import TABLE, register

_FLOAT32_MAX = float(np.finfo(np.float32).max)

TABLE.register_direct_mappings(
    1,
    "Abs Neg Sign Floor Ceil Round Sqrt Reciprocal Exp Expm1 Log1p Erf Sin Cos Tan Asin Acos "
    "Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNaN Not:boolean_not BitwiseNot:toggle_bits",
)
TABLE.register_direct_mappings(
    2,
    "Add Sub:subtract Mul:multiply Equal:equals Less LessOrEqual:less_equal Greater "
    "GreaterOrEqual:greater_equal And:boolean_and Or:boolean_or Xor:boolean_xor "
    "BitwiseAnd:bitwise_and BitwiseOr:bitwise_or BitwiseXor:bitwise_xor",
)

register("Div", op="divide")(divide_truncating)
register("Pow", op="pow")(lambda x, y: cast(ops.pow(x, y), x.dtype))
register("Mod", op="floormod")(lambda x, y, *, fmod=0: (ops.fmod if fmod else ops.floormod)(x, y))
register("Where", op="select")(lambda condition, x, y: ops.select(condition, x, y))
register("Max", op="maximum")(lambda *inputs: reduce(ops.maximum, inputs))
register("Min", op="minimum")(lambda *inputs: reduce(ops.minimum, inputs))
register("Sum")(lambda *inputs: reduce(ops.add, inputs))
register("Mean")(lambda *inputs: reduce(ops.add, inputs) / len(inputs))
register("Clip", since=11, op="clipbyvalue")(
    lambda x, minimum=None, maximum=None: ops.clipbyvalue(x, minimum, maximum)
)


@register("Clip", op="clipbyvalue")
def _convert_clip_with_attributes(
    x: Any, *, min: float = -_FLOAT32_MAX, max: float = _FLOAT32_MAX
) -> Any:
    with np.errstate(over="ignore"):  # the default bounds are infinite in float16
        return ops.clipbyvalue(x, *np.array([min, max]).astype(x.dtype))


@register("BitShift", op="shift_bits")
def _convert_bit_shift(x: Any, y: Any, *, direction: Literal["LEFT", "RIGHT"]) -> Any:
    return ops.shift_bits(x, y) if direction == "LEFT" else ops.rshift_bits(x, y)


@register("IsInf", op="isinf")
def _convert_is_inf(x: Any, *, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return ops.isinf(x) & ops.select(x > 0, bool(detect_positive), bool(detect_negative))


@register("Log", op="log")
def _convert_log(x: Any) -> Any:
    """Replace ``Log(ReduceSum(Exp(x)))``, which overflows and underflows, with a log-sum-exp."""
    reduction = get_producer(x)
    if reduction and reduction.op_name == "reduce_sum":
        exponential = get_producer(reduction.inputs[0])
        if exponential and exponential.op_name == "exp":
            return ops.reduce_logsumexp(*exponential.inputs, **reduction.attributes)
    return ops.log(x)
