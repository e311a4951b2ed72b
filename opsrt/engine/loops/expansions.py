"""Elementwise functions that become several instructions: transcendental and complex ones.

Each is written as NumPy arithmetic, and is run here on objects that record instructions.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsrt.engine.ir.types import DType, is_float, is_half, is_register_dtype
from opsrt.engine.loops.instructions import Instruction, InstructionList
from opsrt.engine.primitives.elementwise import TRANSCENDENTAL_FUNCTIONS, scale_cotangent

# The functions that are one instruction, by the kinds of dtype that they take.
_NATIVE_FUNCTIONS = {
    "iubf": "add multiply maximum minimum absolute floor ceil trunc isnan isinf isfinite less "
    "less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor "
    "logical_not",
    "iuf": "subtract square negative positive conjugate sign floor_divide remainder",
    "iub": "bitwise_and bitwise_or bitwise_xor invert",
    "iu": "left_shift right_shift",
    "f": "divide reciprocal sqrt rint fabs fmod copysign signbit",
}
_KINDS_BY_FUNCTION = {n: kinds for kinds, names in _NATIVE_FUNCTIONS.items() for n in names.split()}


class _Scalar(NDArrayOperatorsMixin):
    """The result of one instruction, with the part of the array interface that expansions use."""

    def __init__(self, code: InstructionList, index: int) -> None:
        self.code, self.index, self.dtype = code, index, code.instructions[index].dtype

    def apply(self, opcode: str, dtype: Any, *operands: _Scalar, immediate: Any = None) -> _Scalar:
        indices = tuple(operand.index for operand in operands)
        return _Scalar(self.code, self.code.add(opcode, np.dtype(dtype), indices, immediate))

    def convert(self, value: Any, dtype: DType) -> _Scalar:
        if isinstance(value, _Scalar):
            return value.astype(dtype)
        return _Scalar(self.code, self.code.add_literal(value, dtype))

    def astype(self, dtype: Any) -> _Scalar:
        return self if self.dtype == dtype else self.apply("cast", dtype, self)

    def view(self, dtype: Any) -> _Scalar:
        return self.apply("bitcast", dtype, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> _Scalar:
        types = [getattr(value, "dtype", type(value)) for value in inputs]
        *input_dtypes, dtype = ufunc.resolve_dtypes((*types, None))
        return self.apply(ufunc.__name__, dtype, *map(self.convert, inputs, input_dtypes))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> _Scalar:
        if function is not np.where:
            name, *operands = args  # of engine.math.c_library.call_c_library
            return self.apply("call", operands[1].dtype, *operands, immediate=name)
        mask, *choices = args
        dtype = np.result_type(*(getattr(choice, "dtype", choice) for choice in choices))
        return self.apply("where", dtype, mask, *(self.convert(x, dtype) for x in choices))


@cache
def _numpy_fuses_complex_products() -> bool:
    """Return whether NumPy's complex loops use fused multiply-adds on this processor."""
    factors = np.full(16, complex(1 + 2.0**-30, 1))
    return bool((factors * factors)[0].real != 2.0**-29)


def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a.apply("fma", a.dtype, a, b, c) if _numpy_fuses_complex_products() else a * b + c


def _multiply_complex(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return _multiply_add(a, c, -(b * d)), _multiply_add(a, d, b * c)


def _compute_magnitude(real: Any, imaginary: Any) -> Any:
    real, imaginary = np.abs(real), np.abs(imaginary)
    larger = np.where(real > imaginary, real, imaginary)
    ratio = np.where(real > imaginary, imaginary, real) / larger
    magnitude = np.sqrt(_multiply_add(ratio, ratio, ratio.convert(1, ratio.dtype))) * larger
    is_infinite = (real == np.inf) | (imaginary == np.inf)
    return np.where(is_infinite, np.inf, np.where(real + imaginary == 0, 0, magnitude))


# Each complex operand is passed as its real part and its imaginary part.
_COMPLEX_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, c, d: (a + c, b + d),
    "subtract": lambda a, b, c, d: (a - c, b - d),
    "multiply": _multiply_complex,
    "square": lambda a, b: _multiply_complex(a, b, a, b),
    "negative": lambda a, b: (-a, -b),
    "positive": lambda a, b: (a, b),
    "conjugate": lambda a, b: (a, -b),
    "absolute": _compute_magnitude,
    "real": lambda a, b: a,
    "imag": lambda a, b: b,
    "complex": lambda a, b: (a, b),
    "equal": lambda a, b, c, d: (a == c) & (b == d),
    "not_equal": lambda a, b, c, d: (a != c) | (b != d),
    "isnan": lambda a, b: np.isnan(a) | np.isnan(b),
    "isinf": lambda a, b: np.isinf(a) | np.isinf(b),
    "isfinite": lambda a, b: np.isfinite(a) & np.isfinite(b),
    "where": lambda mask, a, b, c, d: (np.where(mask, a, c), np.where(mask, b, d)),
}


def get_part_dtype(dtype: DType) -> DType:
    """Return the dtype of the two parts of a complex ``dtype``."""
    return np.dtype(dtype.char.lower())


def _find_expansion(name: str, dtypes: Sequence[DType], dtype: DType) -> Callable[..., Any] | None:
    if dtype.kind == "c" and name == "cast":
        part = get_part_dtype(dtype)
        return lambda a, b=0: (a.astype(part), a.convert(b, part))
    if any(operand_dtype.kind == "c" for operand_dtype in (*dtypes, dtype)):
        is_exact = name != "absolute" or _numpy_fuses_complex_products()
        return _COMPLEX_FUNCTIONS.get(name) if is_exact else None
    if name in TRANSCENDENTAL_FUNCTIONS and dtype.char in "fd":
        from opsrt.engine.math import IMPLEMENTATIONS

        return IMPLEMENTATIONS[name]
    return scale_cotangent if name == "scale_cotangent" else None


@cache
def expand_function(
    name: str, dtypes: tuple[DType, ...], dtype: DType
) -> tuple[list[Instruction], tuple[int, ...]] | None:
    """Return the instructions of a function, its arguments first, and those of its result's parts.

    The result is ``None`` if the function has no expansion.
    """
    function = _find_expansion(name, dtypes, dtype)
    if function is None:
        return None
    code = InstructionList()
    parts = [p for d in dtypes for p in ([get_part_dtype(d)] * 2 if d.kind == "c" else [d])]
    result = function(*(_Scalar(code, code.add("argument", p, (), k)) for k, p in enumerate(parts)))
    return code.instructions, tuple(
        x.index for x in (result if type(result) is tuple else [result])
    )


@cache
def is_function_supported(name: str, dtypes: tuple[DType, ...], dtype: DType) -> bool:
    """Return whether a loop gives the interpreter's result for operands of ``dtypes``."""
    if not all(is_register_dtype(each) or each.char in "FD" for each in (*dtypes, dtype)):
        return False
    if name in TRANSCENDENTAL_FUNCTIONS:
        return dtype.char in "fd"
    if name == "copy" or _find_expansion(name, dtypes, dtype):
        return True
    source = dtypes[-1]
    if source.kind == "c":
        return False
    if name == "cast":  # by way of float32, a wider value would be rounded twice
        return not is_half(dtype) or source.itemsize <= (4 if is_float(source) else 2)
    if name == "bitcast":
        return not any(is_half(each) or each.kind == "b" for each in (source, dtype))
    kind = "f" if is_float(source) else source.kind
    return name == "where" or (kind in _KINDS_BY_FUNCTION.get(name, "") and dtypes[0] == source)
