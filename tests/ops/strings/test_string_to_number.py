import math
from decimal import Decimal, localcontext

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.texts import make_random_strings

RNG = np.random.default_rng(0)


def generate_rounding_ties(numbers):
    """Yield the points halfway to each number's neighbour, exact and with fewer digits."""
    with localcontext(prec=1200):
        for number in numbers:
            low, high = Decimal(float(number)), Decimal(float(np.nextafter(number, np.inf)))
            tie = (low + high) / 2
            for format_spec in "e", ".16e", ".17e", ".18e", ".19e", ".25e":
                yield format(tie, format_spec), tie, float(low), float(high)


def test_float64_matches_python_bitwise(engine):
    random_bit_patterns = RNG.integers(0, 0x7FE << 52, 1000).view(np.float64)
    typical_values = RNG.normal(0, 1e3, 1000)
    texts = [
        *map(repr, random_bit_patterns.tolist()),
        *(f"{x:+.{k % 25}f}" for k, x in enumerate(typical_values)),
    ]
    texts += [
        tie[0]
        for tie in generate_rounding_ties(
            [*random_bit_patterns[:200], *typical_values[:200], 2.0**53]
        )
    ]
    texts += ["-0", "1.", ".5", "+.5E+2", "1e999", "1e-999", "0e999999999", "0" * 40 + "1", "1e23"]
    actual = ops.string_to_number(texts, out_type="float64")
    assert actual.tobytes() == np.array(list(map(float, texts))).tobytes()


def test_float32_is_rounded_once(engine):
    numbers = [
        *RNG.integers(0, 0x7F000000, 300, np.int32).view(np.float32),
        *np.float32([0, 2**24]),
    ]
    ties = [tie for tie in generate_rounding_ties(numbers) if Decimal(tie[0]) != tie[1]]
    expected = [high if Decimal(text) > tie else low for text, tie, low, high in ties]
    assert ops.string_to_number([tie[0] for tie in ties]).tolist() == expected
    overflow_threshold = 2**128 - 2**103
    actual = ops.string_to_number(
        ["16777217", "16777219.0000000000", str(overflow_threshold - 1), str(overflow_threshold)]
    )
    assert actual.tolist() == [2**24, 2**24 + 4, 2**128 - 2**104, math.inf]


def test_hexadecimal_and_special_values(engine):
    texts = ["\t1\r\n", "0x1.8p1", "-0X10", "0x1p9999", "INF", "-Infinity", "nan", "nan(1)"]
    expected = [1, 3, -16, np.inf, np.inf, -np.inf, np.nan, np.nan]
    np.testing.assert_array_equal(ops.string_to_number(texts), expected)


@pytest.mark.parametrize(("out_type", "parse"), [("float64", float), ("int64", int)])
def test_grammar_matches_python(engine, out_type, parse):
    for text in set(make_random_strings(1000, [*"019.e+- "], max_length=5)):
        try:
            expected = parse(text)
        except ValueError:
            with pytest.raises(opsrt.ArgumentError):
                ops.string_to_number(text, out_type=out_type)
        else:
            assert ops.string_to_number(text, out_type=out_type) == expected


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint32", "uint64"])
def test_integer_dtype_limits(engine, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    actual = ops.string_to_number([str(low), f"+{high}", "0" * 30 + "7"], out_type=dtype)
    assert (actual.dtype, actual.tolist()) == (dtype, [low, high, 7])
    for out_of_range in low - 1, high + 1, 2**64 + 1:
        with pytest.raises(opsrt.ArgumentError, match=rf"from {low} to {high} at \[1\]"):
            ops.string_to_number(["0", str(out_of_range)], out_type=dtype)


@pytest.mark.parametrize("text", ["", "1_0", "1\0", "1,5", "٣", "\ufeff1", "1f", "infin", "0x"])
@pytest.mark.parametrize("out_type", ["float32", "int32"])
def test_first_invalid_string_is_reported(engine, text, out_type):
    with pytest.raises(opsrt.ArgumentError, match=r"at \[0, 1\], got '"):
        ops.string_to_number([["1", text], ["x", "2"]], out_type=out_type)
