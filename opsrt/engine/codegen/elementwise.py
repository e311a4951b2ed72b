"""Emits the elementwise instructions, each bitwise identical to the NumPy function of its name."""

import platform
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from opsrt.engine.codegen import division
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_register_type
from opsrt.engine.ir.types import DType, get_conversion_dtype, is_float, is_half
from opsrt.engine.loops.instructions import NotCompilableError

Rule = Callable[..., str]  # takes the vector builder, the operands' dtype and the operands
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_INTEGER_DTYPES: dict[str, DType] = {"float": np.dtype(np.int32), "double": np.dtype(np.int64)}
_UNROUNDED = {"maximum", "minimum", "absolute", "fabs", "negative"}  # exact in half precision
_RULES: dict[tuple[str, str], Rule] = {}


def _get_kind(dtype: DType) -> str:
    return "f" if is_float(dtype) else dtype.kind


def _register_rule(names: str, kinds: str, rule: Rule) -> None:
    _RULES.update({(name, kind): rule for name in names.split() for kind in kinds})


def _make_instruction_rule(name: str, constant: float | None = None) -> Rule:
    def emit_rule(vectors: VectorBuilder, dtype: DType, a: str, b: str | None = None) -> str:
        second = constant if constant is not None else b or a
        return vectors.binary(name, get_register_type(dtype), a, second)

    return emit_rule


def _make_intrinsic_rule(name: str) -> Rule:
    return lambda vectors, dtype, *operands: vectors.intrinsic(
        name, get_register_type(dtype), *operands
    )


def _emit_nonzero_test(vectors: VectorBuilder, dtype: DType, a: str) -> str:
    return vectors.binary(
        "fcmp une" if is_float(dtype) else "icmp ne", get_register_type(dtype), a, 0
    )


def _emit_logical(name: str, vectors: VectorBuilder, dtype: DType, a: str, b: str) -> str:
    return vectors.binary(
        name, "i1", _emit_nonzero_test(vectors, dtype, a), _emit_nonzero_test(vectors, dtype, b)
    )


@cache
def _probe_zero_signs(name: str, dtype: DType) -> tuple[bool, ...]:
    """Return the sign bits of ``np.<name>`` for (+0, -0) and (-0, +0), which depend on the CPU."""
    zeros = np.array([0.0, -0.0], dtype)
    return tuple(np.signbit(getattr(np, name)(zeros, zeros[::-1].copy())).tolist())


def _emit_float_bits(vectors: VectorBuilder, value: str, element: str) -> str:
    """Return the bits of floats as integers, behind an optimization barrier."""
    integer = _INTEGER_DTYPES[element]
    return vectors.fence_bits(
        vectors.convert("bitcast", value, element, get_register_type(integer)), integer
    )


def _emit_bits_as_floats(vectors: VectorBuilder, bits: str, element: str) -> str:
    return vectors.convert("bitcast", bits, get_register_type(_INTEGER_DTYPES[element]), element)


def _emit_float_extremum(name: str, vectors: VectorBuilder, dtype: DType, a: str, b: str) -> str:
    element, tie = get_register_type(dtype), _probe_zero_signs(name, dtype)
    if tie[0] == tie[1]:
        return vectors.intrinsic(name, element, a, b)
    if not tie[0]:
        a, b = b, a  # so that a tie gives b
    is_first = vectors.binary("fcmp ogt" if name == "maximum" else "fcmp olt", element, a, b)
    # The select is one instruction, which drops only a NaN in `a`. Setting all bits restores one.
    chosen = _emit_float_bits(vectors, vectors.select(is_first, element, a, b), element)
    integer = get_register_type(_INTEGER_DTYPES[element])
    is_nan = vectors.convert("sext", vectors.binary("fcmp uno", element, a, a), "i1", integer)
    return _emit_bits_as_floats(
        vectors,
        vectors.binary("or", integer, chosen, vectors.fence_bits(is_nan, _INTEGER_DTYPES[element])),
        element,
    )


def _emit_shift(name: str, vectors: VectorBuilder, dtype: DType, a: str, b: str) -> str:
    element, last = get_register_type(dtype), 8 * dtype.itemsize - 1
    result = vectors.binary(
        name, element, a, vectors.intrinsic("umin", element, b, vectors.literal(element, last))
    )
    if name == "ashr":
        return result
    return vectors.select(vectors.binary("icmp ugt", element, b, last), element, 0, result)


def _emit_negation(vectors: VectorBuilder, dtype: DType, a: str) -> str:
    return vectors.binary("sub", get_register_type(dtype), "zeroinitializer", a)


def _emit_absolute(vectors: VectorBuilder, dtype: DType, a: str) -> str:
    return vectors.intrinsic("smax", get_register_type(dtype), a, _emit_negation(vectors, dtype, a))


def _emit_sign(vectors: VectorBuilder, dtype: DType, a: str) -> str:
    element = get_register_type(dtype)
    result = vectors.select(
        _RULES["greater", _get_kind(dtype)](vectors, dtype, a, "zeroinitializer"), element, 1, 0
    )
    below = _RULES["less", _get_kind(dtype)](vectors, dtype, a, "zeroinitializer")
    result = vectors.select(below, element, -1, result)
    if is_float(dtype):
        # NaN stays, and so does the sign of a zero in bfloat16 alone.
        is_unchanged = vectors.binary(
            "fcmp uno" if dtype.kind == "f" else "fcmp ueq", element, a, 0
        )
        result = vectors.select(is_unchanged, element, a, result)
    return result


def _emit_infinity_comparison(predicate: str, vectors: VectorBuilder, dtype: DType, a: str) -> str:
    element = get_register_type(dtype)
    return vectors.binary(
        f"fcmp {predicate}", element, vectors.intrinsic("fabs", element, a), np.inf
    )


for _name, _integer in [("add", "add"), ("subtract", "sub"), ("multiply square", "mul")]:
    _register_rule(_name, "iu", _make_instruction_rule(_integer))
    _register_rule(_name, "f", _make_instruction_rule(f"f{_integer}"))
for _name, _code in {
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}.items():
    _register_rule(_name, "i", _make_instruction_rule(f"icmp s{_code}"))
    _register_rule(_name, "ub", _make_instruction_rule(f"icmp u{_code}"))
    _register_rule(_name, "f", _make_instruction_rule(f"fcmp o{_code}"))
for _name in "and", "or", "xor":
    _register_rule(f"bitwise_{_name}", "iub", _make_instruction_rule(_name))
    _register_rule(f"logical_{_name}", "iubf", partial(_emit_logical, _name))
for _name in "max", "min":
    _register_rule(f"{_name}imum", "i", _make_intrinsic_rule(f"s{_name}"))
    _register_rule(f"{_name}imum", "ub", _make_intrinsic_rule(f"u{_name}"))
    _register_rule(f"{_name}imum", "f", partial(_emit_float_extremum, f"{_name}imum"))
for _name in "sqrt", "floor", "ceil", "trunc", "fabs", "copysign", "fma":
    _register_rule(_name, "f", _make_intrinsic_rule(_name))
_register_rule("rint", "f", _make_intrinsic_rule("roundeven"))
_register_rule("absolute", "f", _make_intrinsic_rule("fabs"))
_register_rule("absolute", "i", _emit_absolute)
_register_rule("absolute", "ub", lambda vectors, dtype, a: a)
_register_rule("floor ceil trunc", "iub", lambda vectors, dtype, a: a)
_register_rule("positive conjugate", "iuf", lambda vectors, dtype, a: a)
_register_rule("add", "b", _make_instruction_rule("or"))
_register_rule("multiply", "b", _make_instruction_rule("and"))
_register_rule("divide", "f", _make_instruction_rule("fdiv"))
_register_rule(
    "reciprocal",
    "f",
    lambda vectors, t, a: _RULES["divide", "f"](
        vectors, t, vectors.literal(get_register_type(t), 1), a
    ),
)
for _kinds, _rule in ("iu", division.emit_integer_division), ("f", division.emit_float_division):
    _register_rule("floor_divide", _kinds, partial(_rule, True))
    _register_rule("remainder", _kinds, partial(_rule, False))
_register_rule("fmod", "f", division.emit_fmod)
_register_rule("left_shift", "iu", partial(_emit_shift, "shl"))
_register_rule("right_shift", "i", partial(_emit_shift, "ashr"))
_register_rule("right_shift", "u", partial(_emit_shift, "lshr"))
_register_rule("equal", "iub", _make_instruction_rule("icmp eq"))
_register_rule("equal", "f", _make_instruction_rule("fcmp oeq"))
_register_rule("not_equal", "iub", _make_instruction_rule("icmp ne"))
_register_rule("not_equal", "f", _make_instruction_rule("fcmp une"))
_register_rule("invert", "iu", _make_instruction_rule("xor", -1))
_register_rule("invert", "b", _make_instruction_rule("xor", 1))
_register_rule("logical_not", "iub", _make_instruction_rule("icmp eq", 0))
_register_rule("logical_not", "f", _make_instruction_rule("fcmp oeq", 0))
_register_rule("negative", "iu", _emit_negation)
_register_rule(
    "negative",
    "f",
    lambda vectors, dtype, a: vectors.emit(f"fneg {vectors.format_register_type(dtype)} {a}"),
)
_register_rule("sign", "iuf", _emit_sign)
_register_rule("isnan", "f", _make_instruction_rule("fcmp uno"))
_register_rule("isnan isinf", "iub", _make_instruction_rule("icmp ne"))
_register_rule("isfinite", "iub", _make_instruction_rule("icmp eq"))
_register_rule("isinf", "f", partial(_emit_infinity_comparison, "oeq"))
_register_rule("isfinite", "f", partial(_emit_infinity_comparison, "olt"))


def _emit_sign_bit(vectors: VectorBuilder, dtype: DType, a: str) -> str:
    element = get_register_type(dtype)
    integer = get_register_type(_INTEGER_DTYPES[element])
    return vectors.binary("icmp slt", integer, vectors.convert("bitcast", a, element, integer), 0)


_register_rule("signbit", "f", _emit_sign_bit)


def _emit_truncation(vectors: VectorBuilder, vector: Vector, target: DType) -> str:
    """Convert floats to the integer dtype ``target``, giving its minimum where they do not fit."""
    value, source_type, target_type = (
        vector.name,
        get_register_type(vector.dtype),
        get_register_type(target),
    )
    if _IS_X86 and target == np.int32:
        # The x86 instruction does that, provided that the optimizer cannot assume that all fit.
        integer = vectors.convert(
            "fptosi",
            _emit_bits_as_floats(
                vectors, _emit_float_bits(vectors, value, source_type), source_type
            ),
            source_type,
            target_type,
        )
        return vectors.fence_bits(
            vectors.emit(f"freeze {vectors.format_type(target_type)} {integer}"), target
        )
    limits = np.iinfo(target)
    above = vectors.binary("fcmp oge", source_type, value, float(limits.min))
    fits = vectors.binary(
        "and", "i1", above, vectors.binary("fcmp olt", source_type, value, float(limits.max + 1))
    )
    integer = vectors.convert(
        "fptosi" if target.kind == "i" else "fptoui", value, source_type, target_type
    )
    return vectors.select(fits, target_type, integer, limits.min)


def _emit_cast(vectors: VectorBuilder, vector: Vector, target: DType) -> str:
    value, source = vector
    source_type, target_type = get_register_type(source), get_register_type(target)
    if target.kind == "b":
        return _emit_nonzero_test(vectors, source, value)
    if is_half(target) and source.itemsize > (4 if is_float(source) else 2):
        raise NotCompilableError  # by way of float32 it would be rounded twice
    if is_float(target):
        if is_float(source):
            return vectors.convert(
                "fpext" if target_type == "double" else "fptrunc", value, source_type, target_type
            )
        return vectors.convert(
            "sitofp" if source.kind == "i" else "uitofp", value, source_type, target_type
        )
    if is_float(source):
        source = get_conversion_dtype(target)
        value, source_type = _emit_truncation(vectors, vector, source), get_register_type(source)
    extension = "sext" if source.kind == "i" else "zext"
    return vectors.convert(
        "trunc" if target.itemsize < source.itemsize else extension, value, source_type, target_type
    )


def emit_elementwise(
    vectors: VectorBuilder, name: str, dtype: DType, operands: list[Vector]
) -> Vector:
    """Apply the function ``name``, whose result has ``dtype``."""
    names, operand_dtype = [operand.name for operand in operands], operands[-1].dtype
    if name == "where":
        return Vector(vectors.select(names[0], get_register_type(dtype), *names[1:]), dtype)
    if name == "bitcast":
        source_type, target_type = get_register_type(operand_dtype), get_register_type(dtype)
        return Vector(vectors.convert("bitcast", names[0], source_type, target_type), dtype)
    if name == "cast":
        result = Vector(_emit_cast(vectors, operands[0], dtype), dtype)
    elif (name, _get_kind(operand_dtype)) in _RULES and operands[0].dtype == operand_dtype:
        result = Vector(
            _RULES[name, _get_kind(operand_dtype)](vectors, operand_dtype, *names), dtype
        )
    else:
        raise NotCompilableError
    return (
        vectors.unpack(vectors.pack(result), dtype)
        if is_half(dtype) and name not in _UNROUNDED
        else result
    )


def canonicalize_nans(vectors: VectorBuilder, vector: Vector) -> Vector:
    """Give every NaN the same sign and payload, as the NumPy engine does."""
    value, dtype = vector
    if not is_float(dtype):
        return vector
    element = get_register_type(dtype)
    # Selected as integers behind a barrier, since the optimizer treats all NaNs as equivalent.
    bits, integer = (
        _emit_float_bits(vectors, value, element),
        get_register_type(_INTEGER_DTYPES[element]),
    )
    is_nan = vectors.binary("fcmp uno", element, _emit_bits_as_floats(vectors, bits, element), 0)
    quiet_nan = 0x7FF8 << 48 if element == "double" else 0x7FC0 << 16
    return Vector(
        _emit_bits_as_floats(vectors, vectors.select(is_nan, integer, quiet_nan, bits), element),
        dtype,
    )


def emit_c_call(
    vectors: VectorBuilder, name: str, mask: Vector, default: Vector, argument: Vector
) -> Vector:
    """Return the float64 C function ``name`` of ``argument`` under ``mask``, else ``default``."""
    function, element = vectors.function, get_register_type(default.dtype)
    vector_type, doubles = vectors.format_type(element), vectors.format_type("double")
    result, lanes = function.allocate_stack(vectors.width), function.allocate_stack(vectors.width)
    function.emit_statement(f"store {vector_type} {default.name}, ptr {result}, align 64")
    any_lane = f"llvm.vector.reduce.or.v{vectors.width}i1"
    with function.emit_if(
        function.emit_call("i1", any_lane, (vectors.format_type("i1"), mask.name))
    ):
        widened = vectors.convert("fpext", argument.name, element, "double")
        function.emit_statement(f"store {doubles} {widened}, ptr {lanes}, align 64")
        with function.emit_for_range(0, vectors.width) as lane:
            pointer = function.emit_value(f"getelementptr double, ptr {lanes}, i64 {lane}")
            value = function.emit_call(
                "double", name, ("double", vectors.emit(f"load double, ptr {pointer}"))
            )
            function.emit_statement(f"store double {value}, ptr {pointer}")
        exact = vectors.convert(
            "fptrunc", vectors.emit(f"load {doubles}, ptr {lanes}, align 64"), "double", element
        )
        selected = vectors.select(mask.name, element, exact, default.name)
        function.emit_statement(f"store {vector_type} {selected}, ptr {result}, align 64")
    return Vector(vectors.emit(f"load {vector_type}, ptr {result}, align 64"), default.dtype)
