"""Elementwise arithmetic, comparisons, logic and casts."""

from functools import reduce
from typing import Any, Literal

import numpy as np

from opsrt import get, ops
from opsrt.formats.importer.adapter_utils import cast, divide_truncating, widen_half
from opsrt.formats.importer.static_values import require_shape
from opsrt.formats.importer.tracing import get_spec
from opsrt.tf.adapters.table import TABLE, register

TABLE.register_direct_mappings(
    1,
    "Abs Neg Sign Square Floor Ceil Rint Round Sqrt Rsqrt Exp Expm1 Log Log1p Erf Sin Cos Tan Asin "
    "Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNan IsInf IsFinite LogicalNot:boolean_not "
    "Invert:toggle_bits ZerosLike:zeros_as OnesLike:ones_as Lgamma Digamma",
)
TABLE.register_direct_mappings(
    2,
    "AddV2:add Sub:subtract Mul:multiply FloorMod Mod:fmod TruncateMod:fmod Pow Atan2 Maximum "
    "Minimum SquaredDifference:squaredsubtract Less LessEqual:less_equal Greater "
    "GreaterEqual:greater_equal LogicalAnd:boolean_and LogicalOr:boolean_or "
    "BitwiseAnd:bitwise_and BitwiseOr:bitwise_or BitwiseXor:bitwise_xor TruncateDiv "
    "Polygamma Zeta Igamma Igammac",
)

register("Div")(divide_truncating)
register("RealDiv", op="divide")(divide_truncating)
register("Reciprocal", op="reciprocal")(lambda x: divide_truncating(np.ones((), x.dtype), x))
register("DivNoNan")(lambda x, y: ops.select(ops.equals(y, 0), 0, ops.divide(x, y)))
register("MulNoNan")(lambda x, y: ops.select(ops.equals(y, 0), 0, ops.multiply(x, y)))
register("Xdivy")(lambda x, y: ops.select(ops.equals(x, 0), 0, ops.divide(x, y)))
register("Xlogy")(lambda x, y: ops.select(ops.equals(x, 0), 0, x * ops.log(y)))
register("Xlog1py")(lambda x, y: ops.select(ops.equals(x, 0), 0, x * ops.log1p(y)))
register("AddN")(lambda *inputs: reduce(ops.add, inputs))
register("Betainc", op="betainc")(lambda a, b, x: ops.betainc(a, b, x))
register("Bitcast", op="bitcast")(lambda x, *, type: ops.bitcast(x, type))
register("ClipByValue", op="clipbyvalue")(lambda x, low, high: ops.clipbyvalue(x, low, high))
register("SelectV2", op="select")(lambda condition, x, y: ops.select(condition, x, y))


@register("Add", op="add")
def _convert_add(x: Any, y: Any) -> Any:
    return ops.string_join(x, y) if x.dtype.hasobject else ops.add(x, y)


@register("Erfc")
def _convert_erfc(x: Any) -> Any:
    """``1 - erf(x)`` would cancel for a large ``x``."""
    from scipy.special import erfc

    return cast(erfc(widen_half(x)), x.dtype)


@register("FloorDiv", op="floordiv")
def _convert_floor_div(x: Any, y: Any) -> Any:
    """TensorFlow floors the rounded quotient of floats, whereas NumPy floors the exact one."""
    return ops.floordiv(x, y) if x.dtype.kind in "iu" else ops.floor(ops.divide(x, y))


@register("Select", op="select")
def _convert_select(condition: Any, x: Any, y: Any) -> Any:
    """A vector ``condition`` selects along the first axis."""
    return ops.select(condition[(..., *[None] * (x.ndim - condition.ndim))], x, y)


@register("Cast", op="cast")
def _convert_cast(x: Any, *, DstT: Any, Truncate: Literal[False] = False) -> Any:
    return cast(x, DstT)


@register("FakeQuantWithMinMaxVarsPerChannel")
@register("FakeQuantWithMinMaxVars", op="fake_quant_with_min_max_vars")
@register("FakeQuantWithMinMaxArgs")
def _convert_fake_quant(
    x: Any, min: Any = -6.0, max: Any = 6.0, *, num_bits: int = 8, narrow_range: bool = False
) -> Any:
    """``min`` and ``max`` are inputs, or attributes in ``FakeQuantWithMinMaxArgs``."""
    return ops.fake_quant_with_min_max_vars(
        x, min, max, num_bits=num_bits, narrow_range=narrow_range
    )


def _register_shift(node_type: str, op_name: str) -> None:
    def convert(x: Any, shift: Any) -> Any:
        return get(op_name)(x, ops.clipbyvalue(shift, 0, 8 * x.dtype.itemsize - 1))

    register(node_type, op=op_name)(convert)


def _can_broadcast(x: Any, y: Any) -> bool:
    if () in (get_spec(x).shape, get_spec(y).shape):
        return True
    size_pairs = zip(reversed(require_shape(x)), reversed(require_shape(y)), strict=False)
    return all(x_size == y_size or 1 in (x_size, y_size) for x_size, y_size in size_pairs)


def _register_equality(node_type: str, op_name: str, incompatible_result: bool) -> None:
    """Python's ``==`` and ``!=`` give ``incompatible_result`` for shapes that do not broadcast."""

    def convert(x: Any, y: Any, *, incompatible_shape_error: bool = True) -> Any:
        if incompatible_shape_error or _can_broadcast(x, y):
            return get(op_name)(x, y)
        return np.array(incompatible_result)

    register(node_type, op=op_name, dtypes=("bool",))(convert)


_register_shift("LeftShift", "shift_bits")
_register_shift("RightShift", "rshift_bits")
_register_equality("Equal", "equals", incompatible_result=False)
_register_equality("NotEqual", "not_equals", incompatible_result=True)
