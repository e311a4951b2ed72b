"""Casts to a fixed dtype, reinterpretation of bytes, and simulated quantization."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Arg, Array, Floats, Like, Numbers, Shape, SurrogateGradient
from opsrt.ops.dtype_utils import Real, to_working_dtype
from opsrt.ops.elementwise.select_and_cast import cast
from opsrt.ops.shape.axes import validate_rank

Bits = Numbers | opsrt.Complex
Limit = Annotated[Floats, Like("x"), Arg("t"), SurrogateGradient()]


def _declare_cast(name: str, dtype: str, example_result: str) -> opsrt.Op[[Array], Array]:
    """Declare the op ``name``, which is ``cast`` to ``dtype``."""

    def cast_to_dtype(x: Real) -> Numbers:
        return cast(x, dtype)

    cast_to_dtype.__name__ = cast_to_dtype.__qualname__ = name
    cast_to_dtype.__doc__ = (
        f'Return ``cast(x, "{dtype}")``.\n\n>>> ops.{name}([2.5]).tolist()\n{example_result}\n'
    )
    return opsrt.op(shape=lambda x: x, dtype=lambda: np.dtype(dtype), jit=True)(cast_to_dtype)


to_double = _declare_cast("to_double", "float64", "[2.5]")
to_float16 = _declare_cast("to_float16", "float16", "[2.5]")
to_float32 = _declare_cast("to_float32", "float32", "[2.5]")
to_int32 = _declare_cast("to_int32", "int32", "[2]")
to_int64 = _declare_cast("to_int64", "int64", "[2]")
to_uint32 = _declare_cast("to_uint32", "uint32", "[2]")
to_uint64 = _declare_cast("to_uint64", "uint64", "[2]")


def _infer_bitcast_shape(shape: Shape, source: np.dtype[Any], target: np.dtype[Any]) -> Shape:
    if source.itemsize >= target.itemsize:
        ratio = source.itemsize // target.itemsize
        return validate_rank((*shape, ratio)) if ratio > 1 else shape
    ratio = target.itemsize // source.itemsize
    if shape[-1:] not in ((ratio,), (None,)):
        raise opsrt.ShapeError(
            f"'x' needs a last axis of length {ratio} to turn {source} into {target}, "
            f"got shape {shape}"
        )
    return shape[:-1]


# A shape calculator sees no input dtype, so it cannot tell even the rank of the result.
@opsrt.op(shape=lambda: None, dtype=lambda dtype: dtype)
def bitcast(x: Bits, dtype: Annotated[opsrt.DType, opsrt.Among(Bits), Arg("i"), Arg("d")]) -> Bits:
    """Reinterpret the bytes of ``x`` as ``dtype``, in native byte order, as ``tf.bitcast`` does.

    A narrower ``dtype`` adds a last axis, and a wider one consumes the last axis.

    >>> ops.bitcast(np.float32([1.0]), "uint32")
    array([1065353216], dtype=uint32)
    """
    shape: Any = _infer_bitcast_shape(x.shape, x.dtype, dtype)
    return x.flatten().view(dtype).reshape(shape)


def _infer_quantized_shape(x: Shape, low: Shape, high: Shape) -> Shape:
    for name, shape in ("low", low), ("high", high):
        if len(shape) > min(len(x), 1):
            raise opsrt.ShapeError(f"{name!r} needs a scalar or one value per channel, got {shape}")
    return opsrt.broadcast_shapes(x, low, high)


def _check_limits(low: Array, high: Array) -> None:
    is_valid = ((low < high) & np.isfinite(low) & np.isfinite(high)) | ((low == 0) & (high == 0))
    if not is_valid.all():
        raise opsrt.ArgumentError(
            f"'low' and 'high' need finite values with low < high, got {low} and {high}"
        )


def _nudge_limits(low: Array, high: Array, num_bits: int, narrow_range: bool) -> list[Array]:
    """Return the step between levels, and the limits shifted so that zero is a level."""
    low, high = to_working_dtype(low), to_working_dtype(high)
    first_level, last_level = int(narrow_range), 2**num_bits - 1
    is_empty = low == high
    step = np.where(is_empty, 1, (high - low) / (last_level - first_level))
    zero_level = np.floor(np.clip(first_level - low / step, first_level, last_level) + 0.5)
    nudged_high = np.where(is_empty, 0, (last_level - zero_level) * step)
    return [step, (first_level - zero_level) * step, nudged_high]


@opsrt.op(
    shape=_infer_quantized_shape,
    dtype=lambda x: x,
    check=_check_limits,
    jit=True,
    aliases=["fake_quant_with_min_max_vars_per_channel"],
)
def fake_quant_with_min_max_vars(
    x: Annotated[Floats, SurrogateGradient()],
    low: Limit,
    high: Limit,
    *,
    num_bits: Annotated[int, opsrt.Between(2, 16)] = 8,
    narrow_range: bool = False,
) -> Floats:
    """Round ``x`` to the nearest of ``2 ** num_bits`` levels from about ``low`` to ``high``.

    As in TensorFlow, the limits are shifted so that zero is a level, ``narrow_range`` omits one
    level, and the gradient is that of clipping alone. Each limit is a scalar, or has a value for
    each index along the last axis.

    >>> ops.fake_quant_with_min_max_vars([0.4, 1.6, 9.0], 0.0, 3.0, num_bits=2)
    array([0., 2., 3.])
    """
    step, low, high = _nudge_limits(low, high, num_bits, narrow_range)
    levels = np.floor((np.clip(to_working_dtype(x), low, high) - low) / step + 0.5)
    quantized: Array = levels * step + low
    return quantized.astype(x.dtype)


def _declare_clipping_gradient(name: str, side: int) -> None:
    """Give ``name`` the gradient of the elements below (-1), in (0) or above (1) the limits."""

    @fake_quant_with_min_max_vars.gradient(name)
    def select_gradient(
        grad: Array, x: Array, low: Array, high: Array, num_bits: int, narrow_range: bool
    ) -> Array:
        _, low, high = _nudge_limits(low, high, num_bits, narrow_range)
        sides = (x > high).astype(np.int8) - (x < low).astype(np.int8)
        return np.where(sides == side, grad, grad.dtype.type(0))


_declare_clipping_gradient("low", -1)
_declare_clipping_gradient("x", 0)
_declare_clipping_gradient("high", 1)


@fake_quant_with_min_max_vars.strategy
def _draw_limits(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    limit_shape = draw.choice([shape[-1:], ()])
    low, high = draw.array("low", limit_shape, -2, 0), draw.array("high", limit_shape, 0.5, 2)
    return {"x": draw.array("x", shape), "low": low, "high": high}
