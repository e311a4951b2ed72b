"""Ufunc calls, and the other elementwise functions."""

import math
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import SymbolicNumber, broadcast_shapes
from opsrt.engine.ir.types import DType, is_float, is_half
from opsrt.engine.primitives import ELEMENTWISE
from opsrt.engine.primitives.elementwise import TRANSCENDENTAL_FUNCTIONS, ElementwiseParams
from opsrt.engine.tracing.numpy_rules.common import (
    apply_elementwise,
    as_operand,
    broadcast_to,
    cast_operand,
    copy_tracer,
    get_promotion_type,
    get_trace,
    inherit_layout,
    is_weak_scalar,
    make_literal,
    register_rule,
    register_with_out,
    require_support,
    store_result,
)
from opsrt.engine.tracing.numpy_rules.masks import (
    MaskedTracer,
    has_mask,
    is_masked,
    unmask_operands,
)
from opsrt.engine.tracing.trace import current_trace
from opsrt.engine.tracing.tracer import Tracer, as_tracer, dispatch, is_tracer
from opsrt.errors import TraceError

# The compiler turns an integer literal in these into shifts and additions.
_STRENGTH_REDUCED = {"floor_divide", "remainder", "left_shift", "right_shift"}
_COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
_MAX_INTEGER_EXPONENT = 64


def _canonicalize_nans(x: Any) -> Any:
    """Hide the sign and payload of computed NaNs, which differ between the engines."""
    is_computed = is_float(x.dtype) and x.get_node().primitive is ELEMENTWISE
    return np.where(np.isnan(x), make_literal(np.nan, x.dtype), x) if is_computed else x


def _compute_root(x: Any) -> Any:
    """Return ``x ** 0.5`` with the special values of ``pow``."""
    return np.abs(np.sqrt(np.where(x == -np.inf, np.inf, x)))


# NumPy's own loops take the first five shortcuts. The others are within 4 ULP.
_POWERS: dict[float, Callable[[Any], Any]] = {
    -1: np.reciprocal,
    0: np.ones_like,
    0.5: np.sqrt,
    1: np.positive,
    2: np.square,
    3: lambda x: np.square(x) * x,
    4: lambda x: np.square(np.square(x)),
    -2: lambda x: np.square(1 / x),
    1.5: lambda x: np.abs(x) * _compute_root(x),
    -0.5: lambda x: 1 / _compute_root(x),
    -1.5: lambda x: 1 / _compute_root(x) / np.abs(x),
}
# These receive operands of the loop's dtype, which is a real float.
_DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (x.dtype.type(math.pi) / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / x.dtype.type(math.pi))),
    "fmax": lambda x, y: np.where((x >= y) | np.isnan(y), x, y),
    "fmin": lambda x, y: np.where((x <= y) | np.isnan(y), x, y),
    "heaviside": lambda x, y: np.where(x == 0, y, np.where(np.isnan(x), x, x > 0)),
    "float_power": np.power,
    "signbit": lambda x: apply_elementwise("signbit", bool, _canonicalize_nans(x)),
    "copysign": lambda x, y: apply_elementwise("copysign", x.dtype, x, _canonicalize_nans(y)),
    "scipy.xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
    "scipy.xlog1py": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log1p(y)),
    "scipy.log_expit": lambda x: -np.logaddexp(0, -x),
}


@lru_cache(maxsize=1024)
def _resolve_loop(
    ufunc: np.ufunc, types: tuple[Any, ...], dtype: Any, casting: Any
) -> tuple[str, list[DType]]:
    """Return the name of ``ufunc`` in the IR, and the dtypes of its operands and its result."""
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc:
        special = sys.modules.get("scipy.special")
        require_support(
            getattr(special, name, None) is ufunc, "a ufunc from outside NumPy and SciPy"
        )
        name = name if name in TRANSCENDENTAL_FUNCTIONS else f"scipy.{name}"
    require_support(ufunc.nout == 1 and not ufunc.signature, "a ufunc with several results")
    signature = {} if dtype is None else {"signature": (*[None] * len(types), np.dtype(dtype))}
    dtypes = ufunc.resolve_dtypes((*(x[0] for x in types), None), casting=casting, **signature)  # type: ignore[arg-type]
    return name, list(dtypes)


def _divide_complex(x: Any, y: Any) -> Any:
    """Return ``x / y`` by Smith's algorithm, with NumPy's order of operations."""
    is_real_larger = np.abs(y.real) >= np.abs(y.imag)
    larger, smaller = (
        np.where(is_real_larger, y.real, y.imag),
        np.where(is_real_larger, y.imag, y.real),
    )
    is_zero = is_real_larger & (larger == 0)
    ratio = smaller / larger
    scale = 1 / np.where(is_zero, 0, larger + smaller * ratio)
    real = np.where(is_real_larger, x.real + x.imag * ratio, x.real * ratio + x.imag)
    imag = np.where(is_real_larger, x.imag - x.real * ratio, x.imag * ratio - x.real)
    parts = np.where(is_zero, x.real, real) * scale, np.where(is_zero, x.imag, imag) * scale
    return apply_elementwise("complex", x.dtype, *parts)


def _raise_to_integer(base: Any, exponent: int) -> Any:
    if exponent < 2:
        return np.positive(base) if exponent else np.ones_like(base)
    square = np.square(_raise_to_integer(base, exponent // 2))
    return square * base if exponent % 2 else square


def _record_power(base: Any, exponent: Any, dtype: DType) -> Any:
    """Return a power with a Python exponent as cheaper arithmetic, or ``None``."""
    if type(exponent) not in (int, float):
        return None
    if dtype.kind in "iu" and 0 <= exponent <= _MAX_INTEGER_EXPONENT:
        return _raise_to_integer(cast_operand(base, dtype), int(exponent))
    if is_float(dtype) and exponent in _POWERS:
        wide = np.dtype(np.float32) if is_half(dtype) else dtype
        return cast_operand(_POWERS[exponent](cast_operand(base, wide)), dtype)
    return np.square(cast_operand(base, dtype)) if dtype.kind == "c" and exponent == 2 else None


def _apply_ufunc(ufunc: np.ufunc, inputs: Any, dtype: Any, casting: Any) -> Any:
    # An integer power raises for a negative exponent, even one that the mask would leave out.
    may_raise = ufunc is np.power and is_masked(inputs[1]) and inputs[1].dtype.kind == "i"
    if not may_raise and (unmasked := unmask_operands(inputs)):
        return MaskedTracer(_apply_ufunc(ufunc, unmasked[0], dtype, casting), unmasked[1])
    operands = list(map(as_operand, inputs))
    # A dtype equals the Python type that converts to it, so the key also tells the two apart.
    types: Any = tuple(
        (type(get_promotion_type(x)), True) if is_weak_scalar(x) else (x.dtype, False)
        for x in operands
    )
    name, (*input_dtypes, output_dtype) = _resolve_loop(ufunc, types, dtype, casting)
    if name == "power" and (power := _record_power(*operands, output_dtype)) is not None:  # type: ignore[call-arg]
        return power
    is_literal = name in _STRENGTH_REDUCED or (name == "multiply" and get_trace().is_pure)
    try:
        sources = [
            make_literal(x, d)
            if is_literal and type(x) is int and d.kind in "iu"
            else cast_operand(x, d)
            for x, d in zip(operands, input_dtypes, strict=True)
        ]
    except OverflowError:
        if name not in _COMPARISONS:
            raise
        # NumPy compares exactly with an integer outside the dtype, so all elements agree.
        outcome = ufunc(*(x if is_weak_scalar(x) else np.zeros((), x.dtype) for x in operands))
        return np.full_like(next(filter(is_tracer, operands)), bool(outcome), bool)
    source_dtype = sources[0].dtype
    if is_float(source_dtype) and name in _DECOMPOSITIONS:
        return _DECOMPOSITIONS[name](*sources)
    if name == "divide" and source_dtype.kind == "c":
        return _divide_complex(*sources)
    if name in TRANSCENDENTAL_FUNCTIONS and is_half(source_dtype):
        widened = (cast_operand(source, np.dtype(np.float32)) for source in sources)
        return cast_operand(apply_elementwise(name, np.float32, *widened), output_dtype)
    is_foreign = getattr(np, name, None) is not ufunc and not (
        name in TRANSCENDENTAL_FUNCTIONS and output_dtype.char in "fd"
    )
    name = f"scipy.{name.removeprefix('scipy.')}" if is_foreign else name
    return apply_elementwise(name, output_dtype, *sources, detail=ufunc if is_foreign else None)


@register_rule(np.ufunc)
def _call_ufunc(
    ufunc: np.ufunc,
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: bool = True,
) -> Any:
    require_support(order in "KC" and (out is not None or where is True), "where= without out=")
    result = _apply_ufunc(ufunc, inputs, dtype, casting)
    if out is None:
        return result
    if is_masked(out) and has_mask(result, out.mask) and where is True:
        store_result(result.source, out.source, casting)
        return out
    if where is not True:
        require_support(np.can_cast(result.dtype, out.dtype, casting), "this cast")
        result = np.where(where, cast_operand(result, out.dtype), out)
    return store_result(result, out, casting)


def _record_size_ufunc(
    size: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    trace = current_trace.get()
    if trace is None or method != "__call__":
        raise TraceError(f"this needs the value of the unknown size {size}")
    return dispatch(trace, ufunc, inputs, options)


SymbolicNumber.__array_ufunc__ = _record_size_ufunc
register_rule(np.divmod)(lambda x, y: (np.floor_divide(x, y), np.remainder(x, y)))
register_rule(np.ndarray.conj, np.ndarray.conjugate)(
    lambda x: np.conjugate(x) if x.dtype.kind == "c" else x
)


@register_rule(np.ufunc.outer)
def _apply_outer(ufunc: np.ufunc, left: Any, right: Any, **options: Any) -> Any:
    left, right = as_tracer(left), as_tracer(right)
    return ufunc(left[(..., *[None] * right.ndim)], right, **options)


def promote_operands(*values: Any) -> list[Tracer]:
    operands = list(map(as_operand, values))
    dtype = np.result_type(*map(get_promotion_type, operands))
    return [cast_operand(operand, dtype) for operand in operands]


@register_rule(np.where)
def _select_where(condition: Any, *choices: Any) -> Any:
    require_support(len(choices) == 2, "np.where with one argument")
    if unmasked := unmask_operands([condition, *choices]):
        return MaskedTracer(_select_where(*unmasked[0]), unmasked[1])
    first, second = promote_operands(*choices)
    result = apply_elementwise(
        "where", first.dtype, cast_operand(condition, np.dtype(bool)), first, second
    )
    result.is_scalar = False
    return result


@register_rule(np.select)
def _select_first(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    require_support(
        all(as_tracer(x).dtype == bool for x in condlist), "a condition that is not boolean"
    )
    *choices, result = promote_operands(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = _select_where(condition, choice, result)
    return result


@register_with_out(np.clip, np.ndarray.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if unmasked := unmask_operands([a, *(bound for bound in (low, high) if bound is not None)]):
        if is_masked(a) and not (is_masked(low) or is_masked(high)):
            return MaskedTracer(_clip(a.source, low, high), unmasked[1])
    a = as_tracer(a)
    if a.dtype.kind in "iu":  # NumPy ignores a bound that the dtype cannot reach
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    result, *bounds = promote_operands(a, *(bound for bound in (low, high) if bound is not None))
    # The value is the first operand, which receives the gradient at a bound.
    clipped: Any = result if low is None else np.maximum(result, bounds[0])
    return np.minimum(clipped, bounds[-1]) if high is not None else copy_tracer(clipped)


@register_with_out(np.round, np.around, np.ndarray.round)
def _round_to_decimals(a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind in "iu" and decimals >= 0:
        return np.copy(a)
    require_support(is_float(a.dtype) or not decimals, f"rounding {a.dtype} to decimals")
    scale = 10.0 ** abs(decimals)
    return (
        np.rint(a)
        if not decimals
        else np.rint(a * scale) / scale
        if decimals > 0
        else np.rint(a / scale) * scale
    )


@register_rule(np.ndarray.astype, np.astype)
def _convert_dtype(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    dtype = np.dtype(dtype)
    require_support(order in "KC" and np.can_cast(x.dtype, dtype, casting), "this order or casting")
    if is_masked(x):
        return MaskedTracer(_convert_dtype(x.source, dtype), x.mask)
    if x.dtype == dtype and not copy and order == "K":
        return x
    result = copy_tracer(cast_operand(x, dtype))
    result.is_scalar = x.is_scalar
    if x.trace.has_permuted_axes and order == "K":
        inherit_layout(result, x)
    return result


@register_rule(np.copy)
def _copy_array(a: Any, order: str = "K", subok: bool = False) -> Any:
    result = _convert_dtype(a, a.dtype, order)
    result.is_scalar = False
    return result


register_rule(np.ndarray.copy)(lambda x, order="C": _convert_dtype(x, x.dtype, order))


@register_rule(np.ndarray.view)
def _view_as(x: Any, dtype: Any = None) -> Any:
    if dtype is None or np.dtype(dtype) == x.dtype:
        return x[...]
    dtype = np.dtype(dtype)
    is_number = all(each.kind in "iuf" and each.isnative for each in (x.dtype, dtype))
    require_support(is_number and dtype.itemsize == x.itemsize, f"viewing {x.dtype} as {dtype}")
    return x.create_view(ELEMENTWISE, ElementwiseParams("bitcast", dtype))


def _get_part(name: str, x: Any) -> Any:
    if x.dtype.kind != "c":
        return x if name == "real" else np.zeros_like(x)
    return x.create_view(ELEMENTWISE, ElementwiseParams(name, np.dtype(x.dtype.char.lower())))


register_rule(np.real, np.ndarray.real)(lambda val: _get_part("real", val))
register_rule(np.imag, np.ndarray.imag)(lambda val: _get_part("imag", val))
register_rule(np.angle)(
    lambda z, deg=False: (
        np.arctan2(z.imag, z.real) * (180 / math.pi) if deg else np.arctan2(z.imag, z.real)
    )
)
register_rule(np.isposinf)(lambda x: x == np.inf)
register_rule(np.isneginf)(lambda x: x == -np.inf)
register_rule(np.iscomplexobj)(lambda x: x.dtype.kind == "c")
register_rule(np.isrealobj)(lambda x: x.dtype.kind != "c")
register_rule(np.result_type)(
    lambda *items: np.result_type(*(x.dtype if is_tracer(x) else x for x in items))
)
register_rule(np.can_cast)(lambda from_, to, casting="safe": np.can_cast(from_.dtype, to, casting))


@register_rule(np.nan_to_num)
def _replace_non_finite(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    require_support(copy and x.dtype.kind != "c", "a complex array or copy=False")
    if not is_float(x.dtype):
        return np.copy(x)
    largest = float(np.finfo(x.dtype).max)
    replacements = (
        nan,
        largest if posinf is None else posinf,
        -largest if neginf is None else neginf,
    )
    result = x
    for mask, value in zip((np.isnan(x), x == np.inf, x == -np.inf), replacements, strict=True):
        result = np.where(mask, cast_operand(value, x.dtype), result)
    return result


@register_rule(np.isclose)
def _is_close(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = as_tracer(b) if not is_weak_scalar(b) else float(b)
    b = b if is_weak_scalar(b) or b.dtype.kind in "fc" else b.astype(np.result_type(b.dtype, 1.0))
    result = (np.abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return result | np.isnan(a) & np.isnan(b) if equal_nan else result


@register_rule(np.sinc)
def _compute_sinc(x: Any) -> Any:
    angle = math.pi * x
    angle = np.where(angle != 0, angle, float(np.finfo(angle.dtype).eps))
    return np.sin(angle) / angle


@register_rule(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any, subok: bool = False) -> Any:
    tracers = list(map(as_tracer, arrays))
    shape = broadcast_shapes(*(tracer.shape for tracer in tracers))
    return tuple(broadcast_to(tracer, shape) for tracer in tracers)
