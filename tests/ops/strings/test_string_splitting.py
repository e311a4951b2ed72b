import re
import tracemalloc

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.texts import LINES, make_bytes, make_random_strings, make_text, split_rows

CORPUS = LINES + make_random_strings(300, ["a", "b", "-", "--", ",", " ", "\n", "、", "é", "\0"])


@pytest.mark.parametrize(
    "sep", [None, ",", " ", "\0", "--", "-a-", "--a", "、", "\r\n", "a\0", "long" * 17]
)
@pytest.mark.parametrize("maxsplit", [-1, 1, 2])
def test_split_matches_bytes_split(engine, sep, maxsplit):
    expected = [line.encode().split(sep and sep.encode(), maxsplit) for line in CORPUS]
    assert split_rows(ops.string_split(make_bytes(CORPUS), sep, maxsplit=maxsplit)) == expected
    decoded = [[token.decode() for token in row] for row in expected]
    assert split_rows(ops.string_split(CORPUS, sep, maxsplit=maxsplit)) == decoded


@pytest.mark.parametrize(
    ("string", "sep", "maxsplit", "tokens"),
    [
        ("a,,b,", ",", -1, ["a", "", "b", ""]),
        ("a<>b<c", "<>", -1, ["a", "b<c"]),
        ("", ",", -1, [""]),
        ("", "", -1, []),
        ("a\tb\nc d", "", -1, ["a", "b", "c", "d"]),
        ("a\u00a0b\x1cc", "", -1, ["a\u00a0b\x1cc"]),
        (" a b c ", "", 1, ["a", "b c "]),
        ("a,b,c", ",", 0, ["a,b,c"]),
        (" a b ", "", 0, [" a b "]),
        ("a\0,b\0", ",", -1, ["a\0", "b\0"]),
        (b"a,b\xff", ",", -1, [b"a", b"b\xff"]),
        ("a b", "", 2, ["a", "b"]),
        ("a b ", "", 2, ["a", "b"]),
        ("a b ", "", 2**64 - 1, ["a", "b"]),
    ],
)
def test_split_edge_cases(engine, string, sep, maxsplit, tokens):
    assert split_rows(ops.string_split(string, sep, maxsplit=maxsplit)) == [tokens]


@pytest.mark.parametrize("delimiters", [",", ", -", "、", "é、😀,"])
def test_split_at_character_set(engine, delimiters):
    expected = [re.split(f"[{re.escape(delimiters)}]", line) if line else [] for line in CORPUS]
    assert split_rows(ops.string_split_chars(CORPUS, delimiters, skip_empty=False)) == expected
    assert split_rows(ops.string_split_chars(CORPUS, delimiters)) == [
        [*filter(None, r)] for r in expected
    ]


def test_multibyte_characters_are_split_only_in_bytes(engine):
    assert split_rows(ops.string_split_chars(CORPUS, "")) == [list(line) for line in CORPUS]
    assert split_rows(ops.string_split_chars(make_bytes(["é", ""]), "")) == [[b"\xc3", b"\xa9"], []]
    assert split_rows(ops.string_split_chars("aéè".encode(), "é")) == [[b"a", "è".encode()]]
    assert split_rows(ops.string_split_chars("aéè".encode(), "é".encode())) == [[b"a", b"\xa8"]]


@pytest.mark.parametrize("shape", [(), (24,), (4, 6), (2, 3, 4), (2, 0, 3)])
def test_indices_are_coordinates_then_position(engine, shape):
    strings = make_text(CORPUS[17 : 17 + int(np.prod(shape))]).reshape(shape).T
    expected = [
        ((*coordinates, k), token)
        for coordinates in np.ndindex(strings.shape)
        for k, token in enumerate(strings[coordinates].split("--"))
    ]
    indices, values = ops.compat_string_split(strings, "--")
    assert indices.tolist() == [index for coordinates, _ in expected for index in coordinates]
    assert values.tolist() == [token for _, token in expected]
    assert ops.compat_string_split.infer(strings, "--").indices == opsrt.Spec(
        indices.shape, "int64"
    )


def test_invalid_delimiters_are_rejected():
    with pytest.raises(opsrt.ArgumentError, match="at least one character"):
        ops.compat_string_split(["a"], "")
    with pytest.raises(opsrt.ArgumentError, match="'sep' needs valid Unicode"):
        ops.string_split(["é"], b"\xa9")


@pytest.mark.parametrize("first", ["a b", float("nan")])
def test_one_long_token_does_not_inflate_memory(engine, first):
    lines = [first, "x" * 100_000, *["a b"] * 2000]
    ops.compat_string_split("a b", " ")
    tracemalloc.start()
    try:
        if first == "a b":
            assert ops.compat_string_split(lines, " ").values[2] == lines[1]
        else:
            with pytest.raises(opsrt.ArgumentError, match=r"missing value at \[0\]"):
                ops.compat_string_split(lines, " ")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
