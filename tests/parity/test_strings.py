import numpy as np
import pytest

from opsrt import ops
from tests.support import import_peer
from tests.texts import LINES, make_bytes, make_random_strings, split_rows

tf = import_peer("tensorflow")

CORPUS = make_bytes(
    LINES + make_random_strings(300, ["a", "B", "-", "--", ",", " ", "\n", "、", "É", "\0"])
)
BYTES = np.append(CORPUS, np.array([b"\xff a,\xc3", b"\x80"], object))


def assert_equal(actual, expected):
    expected = expected.numpy()
    assert (actual.dtype, actual.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize("sep", ["", ",", "--", "、"])
@pytest.mark.parametrize("maxsplit", [-1, 0, 1, 3])
def test_split(sep, maxsplit):
    expected = tf.strings.split(BYTES, sep, maxsplit).to_list()
    if not sep and maxsplit > 0:  # TensorFlow adds an empty token if the splits consume the string.
        expected = [row[:-1] if row[-1:] == [b""] else row for row in expected]
    assert split_rows(ops.string_split(BYTES, sep, maxsplit=maxsplit)) == expected


def test_compat_split():
    indices, values, _ = tf.raw_ops.StringSplitV2(input=BYTES, sep="--")
    actual = ops.compat_string_split(BYTES, "--")
    assert_equal(actual.indices.reshape(-1, 2), indices)
    assert_equal(actual.values, values)


@pytest.mark.parametrize("delimiters", [b"", b",", b", -", "、".encode()])
@pytest.mark.parametrize("skip_empty", [False, True])
def test_split_chars(delimiters, skip_empty):
    indices, values, _ = tf.raw_ops.StringSplit(
        input=BYTES, delimiter=delimiters, skip_empty=skip_empty
    )
    expected = tf.RaggedTensor.from_value_rowids(values, indices[:, 0], BYTES.size).to_list()
    assert split_rows(ops.string_split_chars(BYTES, delimiters, skip_empty=skip_empty)) == expected


@pytest.mark.parametrize("width", [None, 2, 30])
def test_ragged_to_dense(width):
    actual = ops.ragged_to_dense(*ops.string_split(BYTES), b"?", width=width)
    assert_equal(actual.dense, tf.strings.split(BYTES).to_tensor("?", shape=[None, width]))


@pytest.mark.parametrize("width", [1, 3, (2, 5), 6])
@pytest.mark.parametrize("preserve", [False, True])
@pytest.mark.parametrize(
    "padding", [{}, {"pad_values": ("<", "/>")}, {"pad_values": "", "padding_width": 2}]
)
def test_ngrams(width, preserve, padding):
    options = {"ngram_width": width, "preserve_short_sequences": preserve, **padding}
    expected = tf.strings.ngrams(tf.strings.split(BYTES), **options).to_list()
    assert split_rows(ops.string_ngrams(*ops.string_split(BYTES), **options)) == expected


def test_elementwise_ops():
    assert_equal(ops.string_lower(BYTES), tf.strings.lower(BYTES))
    assert_equal(ops.string_upper(BYTES), tf.strings.upper(BYTES))
    assert_equal(ops.string_strip(BYTES), tf.strings.strip(BYTES))
    assert_equal(ops.string_join(BYTES, b"x", separator=", "), tf.strings.join([BYTES, "x"], ", "))
    for unit in "BYTE", "UTF8_CHAR":
        assert_equal(ops.string_length(BYTES, unit=unit), tf.strings.length(BYTES, unit))


def test_unicode_case():
    lines = make_bytes([line.replace("\0", "") for line in LINES])
    assert_equal(ops.string_lower(lines, encoding="utf-8"), tf.strings.lower(lines, "utf-8"))
    assert_equal(ops.string_upper(lines, encoding="utf-8"), tf.strings.upper(lines, "utf-8"))


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substr(unit):
    rng, sizes = np.random.default_rng(0), tf.strings.length(CORPUS, unit).numpy()
    pos, length = rng.integers(-sizes, sizes + 1), rng.integers(0, 9, sizes.size)
    assert_equal(
        ops.substr(CORPUS, pos, length, unit=unit), tf.strings.substr(CORPUS, pos, length, unit)
    )


@pytest.mark.parametrize("out_type", ["float32", "float64", "int32", "int64", "uint32", "uint64"])
def test_to_number(out_type):
    texts = [
        " 1 ",
        "+7",
        "007",
        "-1",
        "1.",
        "1e3",
        "0x1p3",
        "-inf",
        "1e999",
        "3000000000",
        "1e",
        "",
    ]
    for text in *texts, "7.038531e-26", "1_0", "+-1", "1" * 32:
        try:
            expected = tf.strings.to_number([text], tf.as_dtype(out_type))
        except tf.errors.InvalidArgumentError:
            with pytest.raises(ValueError, match="needs"):
                ops.string_to_number([text], out_type=out_type)
        else:
            assert_equal(ops.string_to_number([text], out_type=out_type), expected)


@pytest.mark.parametrize(
    "pattern", ["", "a*", r"\b", r"\B", r"(\pL+)\s", "(?m)^-|,$", "(?s).*B.*", "."]
)
def test_regex(pattern):
    assert_equal(ops.regex_full_match(BYTES, pattern), tf.strings.regex_full_match(BYTES, pattern))
    for replace_global in False, True:
        actual = ops.regex_replace(BYTES, pattern, r"<\0>", replace_global=replace_global)
        assert_equal(actual, tf.strings.regex_replace(BYTES, pattern, r"<\0>", replace_global))


def test_lookup():
    vocabulary = np.unique(BYTES)[::2]
    entries = tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(vocabulary.size))
    table = tf.lookup.StaticHashTable(entries, -1)
    assert_equal(ops.vocabulary_lookup(BYTES, vocabulary), table.lookup(tf.constant(BYTES)))
