"""Parsing of numbers. Compiled loops are a fast path for plain decimals; Python parses the rest."""

import math
import re
import reprlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.strings.slicing import strip_whitespace
from opsrt.ops.strings.spans import Spans, count_all_axes, get_coordinates, infer_same

ParsedDType = Annotated[opsrt.DType, opsrt.Among(opsrt.Float32 | opsrt.Float64 | opsrt.Integers)]

_MAX_POWER = 250  # no part of a product with such a power of ten overflows or is subnormal
_MAX_SIGNIFICAND = np.uint64(10**18)  # from this value, another digit might overflow uint64
_TEN = np.uint64(10)
_ZERO, _PLUS, _MINUS, _POINT, _E = b"0+-.e"


def _parse_integer(low: int, high: int, text: bytes) -> int:
    """Parse a decimal integer from ``low`` to ``high``, or raise ``ValueError``."""
    if b"_" in text or not low <= (value := int(text)) <= high:
        raise ValueError
    return value


def _parse_float(text: bytes) -> float:
    """Parse any notation that C's ``strtod`` accepts, or raise ``ValueError``."""
    if b"_" not in text:
        with suppress(ValueError):
            return float(text)
    if re.fullmatch(rb"[+-]?nan\(\w*\)", text, re.IGNORECASE):
        return math.nan
    if not _is_hexadecimal(text):
        raise ValueError
    try:
        return float.fromhex(text.decode())
    except OverflowError:
        return -math.inf if text[0] == _MINUS else math.inf


def _is_hexadecimal(text: bytes) -> bool:
    return text.lstrip(b"+-")[:2] in (b"0x", b"0X")


def _iterate_rows(spans: Spans, rows: Array) -> Iterator[tuple[int, bytes]]:
    """Yield each index in ``rows`` with its string, as bytes."""
    selected = Spans(spans.data, spans.starts[rows], spans.stops[rows])
    return zip(rows.tolist(), opsrt.strings_from_buffer(*selected, np.dtype(object)), strict=True)


def _parse_remaining(
    spans: Spans, parse: Callable[[bytes], Any], out: Array, is_unparsed: Array
) -> None:
    """Parse the rows flagged in ``is_unparsed`` into ``out``, stopping at the first invalid one."""
    with suppress(ValueError):
        for row, text in _iterate_rows(spans, np.flatnonzero(is_unparsed)):
            out[row], is_unparsed[row] = parse(text), False


def _parse_integers_python(_first: int, _last: int, _worker: int, *arguments: Any) -> None:
    *spans, low, high, out, is_unparsed = arguments
    _parse_remaining(Spans(*spans), partial(_parse_integer, low, high), out, is_unparsed)


@opsrt.loop(numpy=_parse_integers_python)
def _parse_integers(
    first: int,
    last: int,
    _worker: int,
    data: Array,
    starts: Array,
    stops: Array,
    low: int,
    high: int,
    out: Array,
    is_unparsed: Array,
) -> None:
    """Parse into ``out`` the integers of under 20 digits from ``low`` to ``high``.

    Clears ``is_unparsed`` for those rows.
    """
    for row in range(first, last):
        text = data[starts[row] : stops[row]]
        if not text.size:
            continue
        is_negative = text[0] == _MINUS
        digits = text[np.int64(is_negative | (text[0] == _PLUS)) :]
        magnitude, is_valid = np.uint64(0), 0 < digits.size < 20
        for k in range(digits.size):
            digit = np.uint8(digits[k] - _ZERO)
            magnitude, is_valid = magnitude * _TEN + digit, is_valid & bool(digit < 10)
        value = np.int64(magnitude) * (1 - 2 * is_negative)
        if is_valid and np.int64(magnitude) >= 0 and low <= value <= high:
            out[row], is_unparsed[row] = value, False


@cache
def _build_powers_of_ten() -> Array:
    """Return each power of ten up to ±``_MAX_POWER`` as the nearest float64 and its residual."""
    pairs = []
    for power in range(-_MAX_POWER, _MAX_POWER + 1):
        exact_numerator, exact_denominator = 10 ** max(power, 0), 10 ** max(-power, 0)
        numerator, denominator = (exact_numerator / exact_denominator).as_integer_ratio()
        residual = (exact_numerator * denominator - numerator * exact_denominator) / (
            exact_denominator * denominator
        )
        pairs.append((exact_numerator / exact_denominator, residual))
    return np.array(pairs)


@opsrt.loop
def _round_to_high_half(x: float) -> float:
    """Round to 26 bits, so that products of the halves are exact (Veltkamp)."""
    scaled = x * (2.0**27 + 1)
    return scaled - (scaled - x)


@opsrt.loop
def _scale_significand(significand: np.uint64, power: Array, relative_error_bound: float) -> float:
    """Return ``significand`` times ``power``, a row of ``_build_powers_of_ten``, correctly rounded.

    Returns NaN if an error within ``relative_error_bound`` could change the rounding.
    """
    a, b = float(significand), power[0]
    a_high, b_high, product = _round_to_high_half(a), _round_to_high_half(b), a * b
    a_low, b_low = a - a_high, b - b_high
    residual = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    residual += a * power[1] + float(np.int64(significand - np.uint64(a))) * b
    lower, upper = (
        product + (residual - relative_error_bound * product),
        product + (residual + relative_error_bound * product),
    )
    return float(lower) if lower == upper else math.nan


@opsrt.loop
def _parse_decimal(text: Array, powers: Array) -> float:
    """Return the value of the unsigned decimal ``text``, or NaN if Python has to parse it."""
    significand, power, relative_error_bound, point_index, end = (
        np.uint64(0),
        0,
        1e-29,
        -1,
        text.size,
    )
    for k in range(text.size):
        digit = np.uint8(text[k] - _ZERO)
        if digit < 10 and significand < _MAX_SIGNIFICAND:
            significand = significand * _TEN + digit
        elif digit < 10:
            power, relative_error_bound = power + 1, 2e-18
        elif text[k] == _POINT and point_index < 0:
            point_index = k
        else:
            end = k
            break
    if end == (point_index >= 0):
        return math.nan
    if point_index >= 0:
        power -= end - point_index - 1
    if end < text.size:
        if text[end] | 32 != _E or not 1 < text.size - end < 8:
            return math.nan
        is_negative, exponent = text[end + 1] == _MINUS, 0
        has_sign = (is_negative or text[end + 1] == _PLUS) and end + 2 < text.size
        for k in range(end + 1 + has_sign, text.size):
            if np.uint8(text[k] - _ZERO) > 9:
                return math.nan
            exponent = 10 * exponent + text[k] - _ZERO
        power += -exponent if is_negative else exponent
    return (
        _scale_significand(significand, powers[power + _MAX_POWER], relative_error_bound)
        if abs(power) <= _MAX_POWER
        else math.nan
    )


def _parse_floats_python(_first: int, _last: int, _worker: int, *arguments: Array) -> None:
    *spans, _, out, is_unparsed = arguments
    _parse_remaining(Spans(*spans), _parse_float, out, is_unparsed)


@opsrt.loop(numpy=_parse_floats_python)
def _parse_floats(
    first: int,
    last: int,
    _worker: int,
    data: Array,
    starts: Array,
    stops: Array,
    powers: Array,
    out: Array,
    is_unparsed: Array,
) -> None:
    """Parse plain decimals into ``out``, and clear ``is_unparsed`` for those rows."""
    for row in range(first, last):
        text = data[starts[row] : stops[row]]
        if text.size:
            is_negative = text[0] == _MINUS
            value = _parse_decimal(text[np.int64(is_negative | (text[0] == _PLUS)) :], powers)
            out[row], is_unparsed[row] = value * (1 - 2 * is_negative), math.isnan(value)


def _round_to_float32(doubles: Array, spans: Spans) -> Array:
    """Round the parsed float64 ``doubles`` to float32 without double rounding.

    Where a value may lie halfway between two float32 values, its text in ``spans`` breaks the tie.
    """
    singles = opsrt.full(doubles.shape, doubles, np.float32)
    ties = np.flatnonzero(
        (doubles.view(np.int64).astype(np.int32) << 4 == 0) & (singles != doubles)
    )
    tie_values, lengths = doubles[ties], spans.stops[ties] - spans.starts[ties]
    is_exact = np.isnan(tie_values) | (lengths <= 15) & (np.abs(tie_values) < 1e15) & (
        tie_values == np.rint(tie_values)
    )
    for row, text in _iterate_rows(spans, ties[~is_exact]):
        from decimal import Decimal

        if not _is_hexadecimal(text):
            direction = int(Decimal(text.decode()).compare(Decimal.from_float(doubles[row])))
            singles[row] = math.nextafter(
                doubles[row], direction * math.inf if direction else doubles[row]
            )
    return singles


@opsrt.op(shape=infer_same, dtype=lambda out_type: out_type, batch=count_all_axes)
def string_to_number(strings: opsrt.Strings, *, out_type: ParsedDType = "float32") -> opsrt.Numbers:
    """Read each string as a number, as ``tf.strings.to_number`` does.

    ``out_type`` is float32, float64 or any integer dtype. ASCII whitespace may surround a number.
    Integers are decimal. Floats may also be hexadecimal, "inf" or "nan"; decimal ones are rounded
    correctly, and overflow to infinity. Anything else, and an integer that does not fit, is an
    error that names the first such string. Unlike TensorFlow, it reads "-0" as unsigned too.

    >>> ops.string_to_number(["1.5", " -2e3\\r\\n", "inf"]).tolist()
    [1.5, -2000.0, inf]
    >>> ops.string_to_number(["7", "-12"], out_type="int64")
    array([  7, -12])
    """
    spans, is_unparsed = strip_whitespace(strings), opsrt.full([strings.size], True, bool)
    work = 10 * strings.size + spans.data.size
    if out_type.kind == "f":
        expected, numbers = "a number", opsrt.empty(is_unparsed.shape, np.float64)
        _parse_floats.parallel(
            strings.size, work, *spans, _build_powers_of_ten(), numbers, is_unparsed
        )
        _parse_remaining(spans, _parse_float, numbers, is_unparsed)
    else:
        low, high = int(np.iinfo(out_type).min), int(np.iinfo(out_type).max)
        expected, numbers = (
            f"an integer from {low} to {high}",
            opsrt.empty(is_unparsed.shape, np.int64),
        )
        _parse_integers.parallel(
            strings.size, work, *spans, low, min(high, 2**63 - 1), numbers, is_unparsed
        )
        numbers = numbers.view(np.uint64) if out_type == np.uint64 else numbers
        _parse_remaining(spans, partial(_parse_integer, low, high), numbers, is_unparsed)
    if is_unparsed.any():
        position = get_coordinates(is_unparsed.argmax(), strings.shape)
        actual = reprlib.repr(strings[tuple(position)])
        raise opsrt.ArgumentError(f"'strings' needs {expected} at {position}, got {actual}")
    if out_type == np.float32:
        numbers = _round_to_float32(numbers, spans)
    elif out_type != numbers.dtype:
        numbers = opsrt.full(numbers.shape, numbers, out_type)
    return numbers.reshape(strings.shape)


@string_to_number.strategy
def _(draw: Any) -> dict[str, Any]:
    out_type, shape, dtype = draw.value("out_type"), draw.shape(), draw.dtype("strings")
    numbers = draw.array("strings", shape, dtype=out_type).reshape(-1).tolist()
    texts = [f"{number} " if dtype.kind == "T" else f"{number}".encode() for number in numbers]
    return {"strings": np.array(texts, dtype).reshape(shape), "out_type": out_type}
