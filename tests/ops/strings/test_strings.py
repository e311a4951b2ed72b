import sys

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.texts import LINES, make_bytes, make_random_strings, make_text, split_rows

INVALID_UTF8 = [
    b"A\xff\0b",
    b"\xc3",
    b"\x89\xc3\xc3\xa9",
    b"\xe0\x83\x89",
    b"\xed\xa0\x80",
    b"\xe1\xb8",
]


def test_text_to_padded_ids(engine):
    tokens, splits = ops.string_split(ops.string_lower(["The cat\r\n", "", "a CAT sat on the mat"]))
    ids = ops.vocabulary_lookup(tokens, ["", "?", "the", "cat", "sat"], oov_id=1)
    dense, counts = ops.ragged_to_dense(ids, splits, width=4)
    assert dense.tolist() == [[2, 3, 0, 0], [0, 0, 0, 0], [1, 3, 4, 1]]
    assert counts.tolist() == [2, 0, 4]


def test_counts_distinguish_padding_from_empty_tokens():
    dense, counts = ops.ragged_to_dense(*ops.string_split(["a,b", "c", "c,"], ","))
    assert (dense.tolist(), counts.tolist()) == ([["a", "b"], ["c", ""], ["c", ""]], [2, 1, 2])
    assert ops.ragged_to_dense(*ops.string_split(["a b", "", "c"])).counts.tolist() == [2, 0, 1]


@pytest.mark.parametrize("width", [None, 0, 2, 9])
@pytest.mark.parametrize(
    ("values", "default"),
    [
        (make_text(LINES[:9]), LINES[1]),
        (make_bytes(LINES[:9]), b"\0"),
        (np.arange(9) * 1j, 2 + 3j),
        (np.arange(18).reshape(2, 9).T, -1),
    ],
    ids=["text", "bytes", "complex", "vectors"],
)
def test_padding(engine, values, default, width):
    splits = [0, 3, 3, 8, 9]
    size, padding_value = (
        5 if width is None else width,
        default if values.ndim == 1 else [default] * 2,
    )
    expected = [(row + [padding_value] * size)[:size] for row in split_rows((values, splits))]
    assert ops.ragged_to_dense(values, splits, default, width=width).dense.tolist() == expected


@pytest.mark.parametrize(
    ("splits", "message"),
    [([1, 3], "from 0 to"), ([0, 4], "values, 3, got 0 to 4"), ([0, 9, 2, 3], r"2 at \[2\]")],
)
def test_invalid_row_splits(splits, message):
    with pytest.raises(opsrt.ArgumentError, match=message):
        ops.ragged_to_dense([1, 2, 3], splits)
    with pytest.raises(opsrt.ArgumentError, match=message):
        ops.string_ngrams(["a", "b", "c"], splits, ngram_width=2)


def test_oversized_outputs_are_rejected():
    with pytest.raises(opsrt.ShapeError, match="over the limit"):
        ops.ragged_to_dense([1], [0, 1], width=2**40)
    with pytest.raises(opsrt.ShapeError, match="over the limit"):
        ops.string_ngrams(["a"], [0, 1], ngram_width=1_000_000, pad_values="_")


@pytest.mark.parametrize("separator", ["", "\0", " — "])
def test_join_broadcasts(engine, separator):
    expected = [[separator.join([a, "é", b]) for b in LINES] for a in LINES]
    joined = ops.string_join(make_text(LINES)[:, None], "é", LINES, separator=separator)
    assert joined.tolist() == expected
    with pytest.raises(opsrt.DTypeError, match="all text or all bytes"):
        ops.string_join("a", b"b")


@pytest.mark.parametrize("widths", [(1,), (3,), (2, 1, 4), (7, 6)])
@pytest.mark.parametrize("padding", [0, 1, 9])
@pytest.mark.parametrize("preserve", [False, True])
def test_ngrams(engine, widths, padding, preserve):
    def compute_ngrams(row):
        ngrams = []
        for n in widths:
            line = ["<s>"] * min(padding, n - 1) + row + [">"] * min(padding, n - 1)
            ngrams += ["、".join(line[k : k + n]) for k in range(len(line) - n + 1)]
        return ["、".join(line)] if preserve and row and not ngrams else ngrams

    tokens = ops.string_split(LINES)
    pads = {"pad_values": ("<s>", ">"), "padding_width": padding} if padding else {}
    actual = ops.string_ngrams(
        *tokens, ngram_width=widths, separator="、", preserve_short_sequences=preserve, **pads
    )
    assert split_rows(actual) == list(map(compute_ngrams, split_rows(tokens)))


@pytest.mark.parametrize("method", ["lower", "upper", "strip"])
def test_ascii_ops_match_bytes_methods(engine, method):
    lines = [line.encode() for line in LINES] + [bytes([k]) for k in range(256)]
    expected = [getattr(line, method)() for line in lines]
    assert opsrt.call(f"string_{method}", lines).tolist() == expected
    assert make_bytes(opsrt.call(f"string_{method}", LINES)).tolist() == expected[: len(LINES)]


@pytest.mark.parametrize("method", ["lower", "upper"])
def test_unicode_case_matches_python(engine, method):
    convert, op = getattr(str, method), opsrt.get(f"string_{method}")
    lines = LINES + make_random_strings(200, [*"aAéÉΣσςİßẞǅ .'ḀⰀ𐐀😀"], max_length=5)
    assert op(lines, encoding="utf-8").tolist() == list(map(convert, lines))
    expected = [
        convert(x.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        for x in INVALID_UTF8
    ]
    assert op(INVALID_UTF8, encoding="utf-8").tolist() == expected


@pytest.mark.parametrize("method", ["lower", "upper"])
def test_case_of_every_code_point(method):
    convert = getattr(str, method)
    characters = [chr(k) for k in range(0x1F000) if not 0xD800 <= k < 0xE000]
    lines = [c for c in characters if c.lower() != c.upper()]
    lines.append("".join(c for c in characters if convert(c) == c))
    lines.append("".join(map(chr, range(0x1F000, sys.maxunicode + 1, 7))))
    with opsrt.config(engine="compiled"):
        actual = opsrt.call(f"string_{method}", lines, encoding="utf-8")
    assert actual.tolist() == list(map(convert, lines))


def test_lengths(engine):
    assert ops.string_length(LINES).tolist() == [len(line.encode()) for line in LINES]
    assert ops.string_length(LINES, unit="UTF8_CHAR").tolist() == list(map(len, LINES))
    assert ops.string_length([b"\x80\x80a\xffb"], unit="UTF8_CHAR").tolist() == [3]


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substr_matches_slicing(engine, unit):
    lengths = [-5, 0, 1, 3, 2**63 - 1]
    for line in LINES:
        line = line.encode() if unit == "BYTE" else line
        positions = range(-len(line), len(line) + 1)
        actual = ops.substr(line, np.array(positions)[:, None], lengths, unit=unit)
        assert actual.tolist() == [
            [line[k:][: None if n < 0 else n] for n in lengths] for k in positions
        ]


def test_substr_rejects_invalid_positions():
    with pytest.raises(opsrt.ArgumentError, match=r"from -1 to 1 for the string at \[1\], got -2"):
        ops.substr(["abc", "é"], -2, 1, unit="UTF8_CHAR")
    for pos in 0, 1:
        with pytest.raises(opsrt.ArgumentError, match=r"split .* at \[1\].*UTF8_CHAR"):
            ops.substr(["abc", "é"], pos, 1)


@pytest.mark.parametrize(
    ("string", "pattern", "rewrite", "all_replaced", "first_replaced"),
    [
        ("aaxé", "x*", "-", "-a-a-é-", "-aaxé"),
        ("aaxé", "(a)(z)?", r"[\1\2\0\\1]", r"[aa\1][aa\1]xé", r"[aa\1]axé"),
        ("aa\na", "^a", "_", "_a\na", "_a\na"),
        ("\nab c", r"\b", "|", "\n|ab| |c|", "\n|ab c"),
        ("a.b.", r"\Q.\E", "", "ab", "ab."),
        ("", "", "-", "-", "-"),
        ("Ёж ёж", "(?i)Ё", "е", "еж еж", "еж ёж"),
        (b"\xffa\0\xc3\xa9", ".", "_", b"\xff___", b"\xff_\0\xc3\xa9"),
    ],
)
def test_regex_replace(string, pattern, rewrite, all_replaced, first_replaced):
    assert ops.regex_replace(string, pattern, rewrite)[()] == all_replaced
    assert ops.regex_replace(string, pattern, rewrite, replace_global=False)[()] == first_replaced


def test_regex_full_match():
    assert ops.regex_full_match(["a", "ab", "ab\n", "xb"], "a|ab").tolist() == [1, 1, 0, 0]
    assert ops.regex_full_match(["a)", "a"], r"a\Q)").tolist() == [1, 0]
    assert not ops.regex_full_match("a" * 100_000, "(a+)+b")  # exponential with backtracking


def test_regex_on_several_threads():
    lines = LINES * 200
    with opsrt.config(threads=3):
        assert ops.regex_replace(lines, ",", "").tolist() == [x.replace(",", "") for x in lines]
        assert ops.regex_full_match(lines, "(?s).*,.*").tolist() == ["," in x for x in lines]


@pytest.mark.parametrize(
    ("pattern", "rewrite", "message"),
    [
        ("a)(b", "", "'pattern' needs RE2"),
        (r"(a)\1", "", "'pattern' needs RE2"),
        ("a", r"\1", "'rewrite' needs RE2"),
        ("(a)" * 8, r"\8", "up to"),
        (r"\C", "", "split a UTF-8 character"),
    ],
)
def test_regex_rejects_invalid_arguments(pattern, rewrite, message):
    with pytest.raises(opsrt.ArgumentError, match=message):
        ops.regex_replace(["é"], pattern, rewrite, replace_global=False)
