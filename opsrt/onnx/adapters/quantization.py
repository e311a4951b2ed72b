"""Linear quantization, and matrix products of quantized values."""

from typing import Any

import ml_dtypes
import numpy as np

from opsrt import axis_index, ops
from opsrt.errors import DTypeError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_axis_size
from opsrt.formats.importer.tracing import get_spec
from opsrt.onnx.adapters.casts import convert_dtype
from opsrt.onnx.adapters.table import register
from opsrt.onnx.tensors import get_dtype


def _align_parameter(parameter: Any, x: Any, axis: int, block_size: int) -> Any:
    """Return a per-tensor, per-axis or blocked scale or zero point, broadcastable to ``x``."""
    if get_spec(parameter).shape in ((), (1,)):
        return parameter.reshape(())
    axis = axis_index(axis, x.ndim)
    if block_size:
        return ops.gather(parameter, np.arange(require_axis_size(x, axis)) // block_size, axis)
    return parameter.reshape(-1, *[1] * (x.ndim - 1 - axis))


def offset_and_saturate(scaled: Any, zero_point: Any, dtype: Any, saturate: bool = True) -> Any:
    """Return ``scaled + zero_point`` as the quantized ``dtype``. Integers round half to even."""
    if "int" not in dtype.name:
        # Adding a zero point of 0 would change -0.0 to 0.0.
        shifted = ops.select(ops.equals(zero_point, 0), scaled, scaled + zero_point)
        return convert_dtype(shifted, dtype, saturate)
    limits = ml_dtypes.iinfo(dtype)
    shifted = ops.rint(scaled) + zero_point
    return convert_dtype(ops.clipbyvalue(shifted, int(limits.min), int(limits.max)), dtype)


@register("QuantizeLinear", since=10)
def _convert_quantize_linear(
    x: Any,
    scale: Any,
    zero_point: Any = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Any:
    dtype = get_dtype(output_dtype) if output_dtype else np.dtype(np.uint8)
    offset: Any = np.float32(0)
    if zero_point is not None:
        if output_dtype and zero_point.dtype != dtype:
            raise DTypeError(f"'output_dtype' is {dtype}, but the zero point is {zero_point.dtype}")
        dtype = zero_point.dtype
        offset = _align_parameter(convert_dtype(zero_point, np.float32), x, axis, block_size)
    division_dtype = get_dtype(precision) if precision else scale.dtype
    if division_dtype.name not in ("float16", "bfloat16", "float64"):
        division_dtype = np.dtype(np.float32)
    divisor = _align_parameter(convert_dtype(scale, division_dtype), x, axis, block_size)
    scaled = cast(ops.divide(cast(x, division_dtype), divisor), np.float32)
    return offset_and_saturate(scaled, offset, dtype, bool(saturate))


@register("DequantizeLinear", since=10)
def _convert_dequantize_linear(
    x: Any,
    scale: Any,
    zero_point: Any = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Any:
    def align_float32(parameter: Any) -> Any:
        return _align_parameter(convert_dtype(parameter, np.float32), x, axis, block_size)

    values = convert_dtype(x, np.float32)
    if zero_point is not None:
        values = values - align_float32(zero_point)
    dtype = get_dtype(output_dtype) if output_dtype else scale.dtype
    return cast(values * align_float32(scale), dtype)


def _align_rows(parameter: Any) -> Any:
    """Return a left operand's scale or zero point, with a vector applying to its rows."""
    is_per_row = parameter.ndim == 1 and require_axis_size(parameter, 0) > 1
    return parameter.reshape(-1, 1) if is_per_row else parameter


@register("MatMulInteger", since=10)
def _convert_matmul_integer(
    a: Any, b: Any, a_zero_point: Any = None, b_zero_point: Any = None
) -> Any:
    # Sums of products of 8-bit integers are exact in float64, which BLAS multiplies.
    left, right = cast(a, np.float64), cast(b, np.float64)
    if a_zero_point is not None:
        left = left - _align_rows(a_zero_point)
    if b_zero_point is not None:
        right = right - b_zero_point
    return cast(cast(ops.matmul(left, right), np.int64), np.int32)


@register("QLinearMatMul", since=10)
def _convert_quantized_matmul(
    a: Any,
    a_scale: Any,
    a_zero_point: Any,
    b: Any,
    b_scale: Any,
    b_zero_point: Any,
    y_scale: Any,
    y_zero_point: Any,
) -> Any:
    a_scale, b_scale, y_scale = (cast(scale, np.float32) for scale in (a_scale, b_scale, y_scale))
    product = cast(_convert_matmul_integer(a, b, a_zero_point, b_zero_point), np.float32)
    scaled = product * (_align_rows(a_scale) * b_scale / y_scale)
    return offset_and_saturate(scaled, cast(y_zero_point, np.float32), y_zero_point.dtype)
