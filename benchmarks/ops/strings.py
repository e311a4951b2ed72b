"""Each contender gets the NumPy array of strings that it reads fastest, and returns NumPy."""

import re
from functools import cache, partial
from itertools import repeat
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.onnx_peers import make_onnx_peer
from opsrt import ops

TITLE = "Strings"
LINE_COUNT = 200_000
OTHER_SCRIPTS = "Größere Brücke Ωραία μέρα Вчера шёл снег 今日は晴れ ذهب الولد मौसम 😀 👍🏽"


class StringColumn(NamedTuple):
    text: np.ndarray
    objects: np.ndarray
    encoded: np.ndarray

    def to_arrow(self):
        return pa.array(self.encoded, pa.binary()).view(pa.string())


def make_column(items):
    encoded = [item.encode() for item in items]
    return StringColumn(np.array(items, "T"), np.array(items, object), np.array(encoded, object))


@cache
def load_words(mix_scripts=False):
    """The words of Python's own manual, in order, or with every other one from another script."""
    words = np.array(re.findall("[!-~]+", " ".join(topics.values())), object)
    if mix_scripts:
        words[::2] = np.resize(np.array(OTHER_SCRIPTS.split(), object), words[::2].size)
    return words


@cache
def make_lines(count=LINE_COUNT, mix_scripts=False, separator=" ", template="{}"):
    """Lines of ten words on average."""
    rng, source = np.random.default_rng(0), load_words(mix_scripts).tolist()
    spans = zip(rng.integers(len(source) - 20, size=count), rng.integers(1, 20, count), strict=True)
    return make_column([template.format(separator.join(source[k : k + n])) for k, n in spans])


@cache
def make_tokens():
    values, splits = ops.string_split(make_lines().text)
    return make_column(values.tolist()), splits


def to_numpy(array):
    return array.to_numpy(zero_copy_only=False)


def check_agreement(actual, expected, peer):
    pairs = zip(actual, expected, strict=True) if isinstance(actual, list) else [(actual, expected)]
    for actual_items, expected_items in pairs:
        actual_items, expected_items = (
            actual_items.reshape(-1).tolist(),
            expected_items.reshape(-1).tolist(),
        )
        if isinstance(actual_items[0], str) and isinstance(expected_items[0], bytes):
            expected_items = [item.decode() for item in expected_items]
        assert actual_items == expected_items, f"{peer} disagrees"


def make_case(function, **peers):
    """Return a case whose `peers` are named by keyword, with underscores for spaces."""
    return BenchmarkCase(
        function,
        {name.replace("_", " "): peers[name] for name in peers},
        check_agreement=check_agreement,
    )


def convert_arrow_lists(lists):
    return to_numpy(lists.values), to_numpy(lists.offsets)


def convert_sparse_tensor(sparse, count):
    splits = np.searchsorted(sparse.indices.numpy()[:, 0], np.arange(count + 1))
    return sparse.values.numpy(), splits


def build_compat_split_case(count=LINE_COUNT, separator=" ", mix_scripts=False, form="text"):
    x = make_lines(count, mix_scripts, separator)
    run_node = make_onnx_peer("StringSplit", x.objects, output_count=2, delimiter=separator)

    def run_tensorflow():
        indices, values, _ = tf.raw_ops.StringSplitV2(input=x.encoded, sep=separator)
        return indices.numpy(), values.numpy()

    def run_arrow():
        strings = x.to_arrow() if form == "text" else pa.array(x.encoded, pa.binary())
        values, splits = convert_arrow_lists(pc.split_pattern(strings, separator))
        indices, counts = np.empty((values.size, 2), np.int64), np.diff(splits)
        indices[:, 0] = np.repeat(np.arange(count), counts)
        indices[:, 1] = np.arange(values.size) - np.repeat(splits[:-1], counts)
        return indices, values

    def run_onnx_runtime():
        dense, counts = run_node()
        has_value = np.arange(dense.shape[1]) < counts[:, None]
        return np.argwhere(has_value), dense[has_value]

    function = partial(ops.compat_string_split, getattr(x, form), separator)
    text_only = {"ONNX_Runtime": run_onnx_runtime} if form == "text" else {}
    return make_case(function, TensorFlow=run_tensorflow, Arrow=run_arrow, **text_only)


def build_split_case():
    x = make_lines()
    return make_case(
        lambda: ops.string_split(x.text),
        TensorFlow=lambda: convert_sparse_tensor(
            tf.raw_ops.StringSplitV2(input=x.encoded, sep=""), LINE_COUNT
        ),
        Arrow=lambda: convert_arrow_lists(pc.ascii_split_whitespace(x.to_arrow())),
    )


def build_split_chars_case():
    x, delimiters = make_lines(), " ,.;:()"
    to_spaces = bytes.maketrans(delimiters.encode(), b" " * len(delimiters))

    def run_arrow():
        """Translate every delimiter to a space, split there and drop the empty tokens."""
        validity, offsets, data = x.to_arrow().buffers()
        buffers = [validity, offsets, pa.py_buffer(data.to_pybytes().translate(to_spaces))]
        lists = pc.split_pattern(pa.Array.from_buffers(pa.string(), LINE_COUNT, buffers), " ")
        kept = np.flatnonzero(to_numpy(pc.binary_length(lists.values)))
        return to_numpy(lists.values.take(kept)), kept.searchsorted(to_numpy(lists.offsets))

    def run_tensorflow():
        return convert_sparse_tensor(
            tf.raw_ops.StringSplit(input=x.encoded, delimiter=delimiters), LINE_COUNT
        )

    function = partial(ops.string_split_chars, x.text, delimiters)
    return make_case(function, TensorFlow=run_tensorflow, Arrow=run_arrow)


def build_to_dense_case(kind):
    x, splits = make_tokens()
    ids = np.arange(x.text.size)
    values, tf_values = (ids, ids) if kind == "ids" else (x.text, x.encoded)

    def run_numpy(values, allocate):
        counts = np.diff(splits)
        dense = allocate((LINE_COUNT, counts.max()), values.dtype)
        dense[np.arange(dense.shape[1]) < counts[:, None]] = values
        return dense, counts

    def run_tensorflow():
        ragged = tf.RaggedTensor.from_row_splits(tf_values, splits, validate=False)
        return ragged.to_tensor().numpy(), np.diff(splits)

    return make_case(
        lambda: ops.ragged_to_dense(values, splits),
        TensorFlow=run_tensorflow,
        NumPy=lambda: run_numpy(values, np.zeros),
    )


def build_join_case(separator):
    a, b = make_lines(), make_lines(template="({})")
    peers = {
        "TensorFlow": lambda: tf.strings.join([a.encoded, b.encoded], separator).numpy(),
        "Arrow": lambda: to_numpy(
            pc.binary_join_element_wise(a.to_arrow(), b.to_arrow(), separator)
        ),
        "NumPy": lambda: a.text + separator + b.text if separator else a.text + b.text,
        "NumPy on objects": lambda: (a.objects + separator if separator else a.objects) + b.objects,
    }
    return make_case(lambda: ops.string_join(a.text, b.text, separator=separator), **peers)


def build_ngrams_case(**options):
    x, splits = make_tokens()

    def run_tensorflow():
        ragged = tf.RaggedTensor.from_row_splits(x.encoded, splits, validate=False)
        result = tf.strings.ngrams(ragged, **options)
        return result.values.numpy(), result.row_splits.numpy()

    return make_case(
        lambda: ops.string_ngrams(x.text, splits, **options), TensorFlow=run_tensorflow
    )


def build_case_conversion_case(case, encoding="", count=LINE_COUNT):
    x = make_lines(count, mix_scripts=bool(encoding))
    peers = {
        "TensorFlow": lambda: getattr(tf.strings, case)(x.encoded, encoding).numpy(),
        "Arrow": lambda: to_numpy(
            getattr(pc, f"{'utf8' if encoding else 'ascii'}_{case}")(x.to_arrow())
        ),
        "NumPy": lambda: getattr(np.strings, case)(x.text),
    }
    return make_case(partial(getattr(ops, f"string_{case}"), x.text, encoding=encoding), **peers)


def build_strip_case():
    x = make_lines(template="  {}\r\n")
    return make_case(
        lambda: ops.string_strip(x.text),
        TensorFlow=lambda: tf.strings.strip(x.encoded).numpy(),
        Arrow=lambda: to_numpy(pc.ascii_trim_whitespace(x.to_arrow())),
        NumPy=lambda: np.strings.strip(x.text),
    )


def build_length_case(unit):
    x = make_lines(mix_scripts=unit != "BYTE")
    return make_case(
        lambda: ops.string_length(x.text, unit=unit),
        TensorFlow=lambda: tf.strings.length(x.encoded, unit).numpy(),
        Arrow=lambda: to_numpy(
            (pc.binary_length if unit == "BYTE" else pc.utf8_length)(x.to_arrow())
        ),
        NumPy=lambda: np.strings.str_len(x.text),
        Python=lambda: np.fromiter(
            map(len, x.encoded if unit == "BYTE" else x.objects), np.int32, LINE_COUNT
        ),
    )


def build_substr_case(unit):
    x = make_lines(mix_scripts=unit != "BYTE")

    def run_arrow():
        if unit == "BYTE":
            return to_numpy(pc.binary_slice(x.to_arrow().view(pa.binary()), 1, 21))
        return to_numpy(pc.utf8_slice_codeunits(x.to_arrow(), 1, 21))

    return make_case(
        lambda: ops.substr(x.text, 1, 20, unit=unit),
        TensorFlow=lambda: tf.strings.substr(x.encoded, 1, 20, unit).numpy(),
        Arrow=run_arrow,
        NumPy=lambda: np.strings.slice(x.text, 1, 21),
    )


def build_to_number_case(format_spec, out_type):
    numbers = np.random.default_rng(0).normal(0, 1e4, 5 * LINE_COUNT).tolist()
    x = make_column([format(number, format_spec) for number in numbers])
    return make_case(
        lambda: ops.string_to_number(x.text, out_type=out_type),
        TensorFlow=lambda: tf.strings.to_number(x.encoded, tf.as_dtype(out_type)).numpy(),
        Arrow=lambda: to_numpy(x.to_arrow().cast(out_type)),
        NumPy=lambda: x.objects.astype(out_type),
    )


def build_replace_case(pattern, rewrite):
    x = make_lines()
    return make_case(
        lambda: ops.regex_replace(x.text, pattern, rewrite),
        TensorFlow=lambda: tf.strings.regex_replace(x.encoded, pattern, rewrite).numpy(),
        Arrow=lambda: to_numpy(pc.replace_substring_regex(x.to_arrow(), pattern, rewrite)),
    )


def build_full_match_case(pattern):
    x = make_lines()
    run_node = make_onnx_peer("RegexFullMatch", x.objects, pattern=pattern)
    return make_case(
        lambda: ops.regex_full_match(x.text, pattern),
        TensorFlow=lambda: tf.strings.regex_full_match(x.encoded, pattern).numpy(),
        Arrow=lambda: to_numpy(pc.match_substring_regex(x.to_arrow(), f"^(?:{pattern})$")),
        ONNX_Runtime=lambda: run_node()[0],
    )


def build_lookup_case(token_count=None):
    """Look up all tokens, or the first few in 30,000 words. Only Arrow indexes on each call."""
    entries = list(dict.fromkeys(load_words()[:50_000]))
    x = StringColumn(*(array[:token_count] for array in make_tokens()[0]))
    if token_count:
        entries += [f"word{k}" for k in range(30_000 - len(entries))]
    vocabulary = make_column(entries)
    ids, arrow_entries = np.arange(len(entries)), vocabulary.to_arrow()
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(vocabulary.encoded, ids), -1
    )
    mapping = dict(zip(entries, ids.tolist(), strict=True))
    run_node = make_onnx_peer(
        "LabelEncoder",
        x.objects,
        domain="ai.onnx.ml",
        keys_strings=entries,
        values_int64s=ids.tolist(),
    )
    return make_case(
        lambda: ops.vocabulary_lookup(x.text, vocabulary.text),
        TensorFlow=lambda: table.lookup(tf.constant(x.encoded)).numpy(),
        Arrow=lambda: to_numpy(pc.index_in(x.to_arrow(), arrow_entries).fill_null(-1)),
        ONNX_Runtime=lambda: run_node()[0],
        a_dict=lambda: np.fromiter(map(mapping.get, x.objects, repeat(-1)), int, x.objects.size),
    )


def build_integer_lookup_case():
    rng = np.random.default_rng(0)
    keys = rng.choice(2**40, 40_000, replace=False)
    x, vocabulary = rng.choice(keys, 2_000_000), keys[:30_000]
    entries = tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(vocabulary.size))
    table, index = tf.lookup.StaticHashTable(entries, -1), pd.Index(vocabulary)
    return make_case(
        lambda: ops.vocabulary_lookup(x, vocabulary),
        TensorFlow=lambda: table.lookup(tf.constant(x)).numpy(),
        Arrow=lambda: to_numpy(pc.index_in(pa.array(x), pa.array(vocabulary)).fill_null(-1)),
        pandas=lambda: index.get_indexer(x),
    )


def build_hash_case(of_lines):
    x = make_lines() if of_lines else make_tokens()[0]
    return make_case(
        lambda: ops.string_to_hash_bucket_fast(x.text, 10**6),
        TensorFlow=lambda: tf.strings.to_hash_bucket_fast(x.encoded, 10**6).numpy(),
    )


CASES = {
    "compat_string_split": {
        "200,000 lines": build_compat_split_case,
        "200,000 lines of bytes": partial(build_compat_split_case, form="encoded"),
        "200,000 lines, many scripts, at '、'": partial(
            build_compat_split_case, separator="、", mix_scripts=True
        ),
        "32 lines": partial(build_compat_split_case, 32),
    },
    "string_split": {"200,000 lines, at whitespace": build_split_case},
    "string_split_chars": {"200,000 lines, at 7 characters": build_split_chars_case},
    "ragged_to_dense": {
        "2 million ids": partial(build_to_dense_case, "ids"),
        "2 million tokens": partial(build_to_dense_case, "tokens"),
    },
    "string_join": {
        "200,000 pairs of lines, with a separator": partial(build_join_case, "\t"),
        "200,000 pairs of lines": partial(build_join_case, ""),
    },
    "string_ngrams": {
        "bigrams of 2 million tokens": partial(build_ngrams_case, ngram_width=2),
        "padded trigrams": partial(build_ngrams_case, ngram_width=3, pad_values=("<s>", "</s>")),
    },
    "string_lower": {
        "200,000 lines": partial(build_case_conversion_case, "lower"),
        "200,000 lines, many scripts": partial(build_case_conversion_case, "lower", "utf-8"),
        "32 lines": partial(build_case_conversion_case, "lower", count=32),
    },
    "string_upper": {"200,000 lines": partial(build_case_conversion_case, "upper")},
    "string_strip": {"200,000 lines": build_strip_case},
    "string_length": {
        "200,000 lines": partial(build_length_case, "BYTE"),
        "200,000 lines, many scripts, in characters": partial(build_length_case, "UTF8_CHAR"),
    },
    "substr": {
        "200,000 lines": partial(build_substr_case, "BYTE"),
        "200,000 lines, many scripts, in characters": partial(build_substr_case, "UTF8_CHAR"),
    },
    "string_to_number": {
        "a million float32": partial(build_to_number_case, ".3f", "float32"),
        "a million float64 of 17 digits": partial(build_to_number_case, ".17g", "float64"),
        "a million int64": partial(build_to_number_case, ".0f", "int64"),
    },
    "regex_replace": {"200,000 lines": partial(build_replace_case, r"[[:punct:]]+", " ")},
    "regex_full_match": {"200,000 lines": partial(build_full_match_case, r".*\b(class|def)\b.*")},
    "vocabulary_lookup": {
        "2 million tokens": build_lookup_case,
        "one token in 30,000 words": partial(build_lookup_case, 1),
        "2 million integers": build_integer_lookup_case,
    },
    "string_to_hash_bucket_fast": {
        "2 million tokens": partial(build_hash_case, of_lines=False),
        "200,000 lines": partial(build_hash_case, of_lines=True),
    },
}


def build_rows():
    for op, cases in CASES.items():
        for position, (case, build) in enumerate(cases.items()):
            yield BenchmarkRow(op, case, build, headline=position == 0)
