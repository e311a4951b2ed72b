"""Floor division and remainders, with NumPy's results."""

import numpy as np

from opsrt.engine.codegen.vectors import VectorBuilder, get_register_type
from opsrt.engine.ir.types import DType


def emit_integer_division(
    quotient: bool, vectors: VectorBuilder, dtype: DType, a: str, b: str
) -> str:
    """Floor division or its remainder: 0 for a zero divisor, and no trap on overflow."""
    element = get_register_type(dtype)
    by_zero = vectors.binary("icmp eq", element, b, 0)
    if dtype.kind == "u":
        safe_divisor = vectors.select(by_zero, element, 1, b)
        result = vectors.binary("udiv" if quotient else "urem", element, a, safe_divisor)
        return vectors.select(by_zero, element, 0, result)
    by_minus_one = vectors.binary("icmp eq", element, b, -1)
    safe_divisor = vectors.select(vectors.binary("or", "i1", by_zero, by_minus_one), element, 1, b)
    remainder = vectors.binary("srem", element, a, safe_divisor)
    signs_differ = vectors.binary(
        "icmp slt", element, vectors.binary("xor", element, remainder, safe_divisor), 0
    )
    rounded_up = vectors.binary(
        "and", "i1", signs_differ, vectors.binary("icmp ne", element, remainder, 0)
    )
    if not quotient:
        return vectors.binary(
            "add", element, remainder, vectors.select(rounded_up, element, safe_divisor, 0)
        )
    truncated = vectors.binary("sdiv", element, a, safe_divisor)
    result = vectors.binary(
        "sub", element, truncated, vectors.convert("zext", rounded_up, "i1", element)
    )
    result = vectors.select(
        by_minus_one, element, vectors.binary("sub", element, "zeroinitializer", a), result
    )
    return vectors.select(by_zero, element, 0, result)


def emit_fmod(vectors: VectorBuilder, dtype: DType, a: str, b: str) -> str:
    """C's remainder. One fused step gives it exactly unless the quotient is huge or not finite."""
    function, element, vector_type = (
        vectors.function,
        get_register_type(dtype),
        vectors.format_register_type(dtype),
    )
    x, y = vectors.intrinsic("fabs", element, a), vectors.intrinsic("fabs", element, b)
    quotient = vectors.intrinsic("trunc", element, vectors.binary("fdiv", element, x, y))
    remainder = vectors.intrinsic(
        "fma", element, vectors.emit(f"fneg {vector_type} {quotient}"), y, x
    )
    rounded_up = vectors.binary("fcmp olt", element, remainder, 0)
    remainder = vectors.select(
        rounded_up, element, vectors.binary("fadd", element, remainder, y), remainder
    )
    result = function.allocate_stack(vectors.width)
    function.emit_statement(
        f"store {vector_type} {vectors.intrinsic('copysign', element, remainder, a)}, "
        f"ptr {result}, align 64"
    )
    is_huge = vectors.binary(
        "fcmp uge", element, quotient, 2.0 ** (23 if element == "float" else 52)
    )
    needs_libm = vectors.binary("or", "i1", is_huge, vectors.binary("fcmp oeq", element, y, np.inf))
    with function.emit_if(
        function.emit_call(
            "i1",
            f"llvm.vector.reduce.or.v{vectors.width}i1",
            (vectors.format_type("i1"), needs_libm),
        )
    ):
        function.emit_statement(
            f"store {vector_type} {vectors.binary('frem', element, a, b)}, ptr {result}, align 64"
        )
    return vectors.emit(f"load {vector_type}, ptr {result}, align 64")


def emit_float_division(
    quotient: bool, vectors: VectorBuilder, dtype: DType, a: str, b: str
) -> str:
    """Floor division or its remainder, by the steps that Python's ``divmod`` takes."""
    element, remainder = get_register_type(dtype), emit_fmod(vectors, dtype, a, b)

    def emit_binary(instruction: str, first: str, second: str | float) -> str:
        return vectors.binary(instruction, element, first, second)

    def fix_zero_sign(value: str, result: str, sign: str) -> str:
        zero = vectors.intrinsic("copysign", element, "zeroinitializer", sign)
        return vectors.select(emit_binary("fcmp une", value, 0), element, result, zero)

    signs_differ = vectors.binary(
        "xor", "i1", emit_binary("fcmp olt", b, 0), emit_binary("fcmp olt", remainder, 0)
    )
    if not quotient:
        return fix_zero_sign(
            remainder,
            vectors.select(signs_differ, element, emit_binary("fadd", remainder, b), remainder),
            b,
        )
    approximation = emit_binary("fdiv", emit_binary("fsub", a, remainder), b)
    rounded_up = vectors.binary("and", "i1", signs_differ, emit_binary("fcmp une", remainder, 0))
    approximation = vectors.select(
        rounded_up, element, emit_binary("fsub", approximation, 1), approximation
    )
    floored, true_quotient = (
        vectors.intrinsic("floor", element, approximation),
        emit_binary("fdiv", a, b),
    )
    is_too_low = emit_binary("fcmp ogt", emit_binary("fsub", approximation, floored), 0.5)
    floored = fix_zero_sign(
        approximation,
        vectors.select(is_too_low, element, emit_binary("fadd", floored, 1), floored),
        true_quotient,
    )
    return vectors.select(emit_binary("fcmp oeq", b, 0), element, true_quotient, floored)
