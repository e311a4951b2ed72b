"""Ops that split strings into tokens."""

import math
from typing import Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.strings.ragged import Ragged
from opsrt.ops.strings.spans import (
    WHITESPACE,
    Spans,
    StringScalar,
    compute_offsets,
    concatenate_ranges,
    encode_attribute,
    is_text,
    make_spans,
)


class Tokens(NamedTuple):
    indices: Array
    values: Array


@opsrt.loop(same_in_python=True)
def _fill_prefix_table(delimiter: Array, prefix_lengths: Array) -> None:
    """Fill the Knuth-Morris-Pratt table ``prefix_lengths``, whose first entry is already 0.

    Entry ``k`` is the length of the longest proper prefix of ``delimiter[:k + 1]`` that is also
    its suffix.
    """
    length = 0
    for k in range(1, delimiter.size):
        while length and delimiter[k] != delimiter[length]:
            length = prefix_lengths[length - 1]
        length += delimiter[k] == delimiter[length]
        prefix_lengths[k] = length


@opsrt.loop(same_in_python=True)
def _mark_delimiter(
    first: int,
    last: int,
    _worker: int,
    data: Array,
    starts: Array,
    stops: Array,
    delimiter: Array,
    prefix_lengths: Array,
    is_start: Array,
    is_stop: Array,
) -> None:
    """Set ``is_stop`` at each occurrence of ``delimiter``, and ``is_start`` right after it.

    Occurrences do not overlap. ``prefix_lengths``, from ``_fill_prefix_table``, keeps the search
    linear.
    """
    size, first_byte = delimiter.size, delimiter[0]
    for row in range(first, last):
        matched = 0
        for position in range(starts[row], stops[row]):
            byte = data[np.uint64(position)]
            if not matched and byte != first_byte:
                continue
            while matched and byte != delimiter[matched]:
                matched = prefix_lengths[matched - 1]
            matched += byte == delimiter[matched]
            if matched == size:
                is_stop[position + 1 - size] = is_start[position + 1] = True
                matched = 0


def _find_token_boundaries(rows: Spans, delimiters: list[bytes]) -> tuple[Array, Array]:
    """Return masks of the bytes of ``rows.data`` at which a token starts, and at which one stops.

    Each row must be followed by a gap of one byte, at which its last token stops.
    """
    data = rows.data
    is_stop, is_start = opsrt.empty(data.shape, bool), opsrt.empty(data.shape, bool)
    single_bytes = [delimiter[0] for delimiter in delimiters if len(delimiter) == 1]
    if len(single_bytes) > 1:
        is_delimiter = np.zeros(256, bool)
        is_delimiter[single_bytes] = True
        opsrt.take_into(is_stop, is_delimiter, data[:, None])
    elif single_bytes:
        np.equal(data, single_bytes[0], out=is_stop)
    else:
        is_stop[:] = False
    is_stop[rows.stops] = True
    is_start[:1], is_start[1:] = True, is_stop[:-1]
    for delimiter in delimiters:
        if len(delimiter) > 1:
            pattern = np.frombuffer(delimiter, np.uint8)
            prefix_lengths = np.zeros(pattern.size, np.int64)
            _fill_prefix_table(pattern, prefix_lengths)
            arguments = *rows, pattern, prefix_lengths, is_start, is_stop
            _mark_delimiter.parallel(rows.starts.size, data.size, *arguments)
    return is_start, is_stop


def _collect_tokens(rows: Spans, is_start: Array, is_stop: Array) -> tuple[Spans, Array]:
    """Return the spans of the tokens that ``is_start`` and ``is_stop`` mark, and the row splits."""
    starts = np.flatnonzero(is_start)
    splits = np.append(np.searchsorted(starts, rows.starts), starts.size)
    return Spans(rows.data, starts, np.flatnonzero(is_stop)), splits


def _split_at_delimiters(
    rows: Spans, delimiters: list[bytes], skip_empty: bool
) -> tuple[Spans, Array]:
    """Split ``rows``, each followed by a gap of one byte. Returns the tokens and the row splits."""
    is_start, is_stop = _find_token_boundaries(rows, delimiters)
    if skip_empty:
        is_nonempty = np.not_equal(is_start, is_stop, out=opsrt.empty(is_start.shape, bool))
        is_start &= is_nonempty
        is_stop &= is_nonempty
    return _collect_tokens(rows, is_start, is_stop)


def _apply_maxsplit(
    rows: Spans, tokens: Spans, splits: Array, maxsplit: int
) -> tuple[Spans, Array]:
    """Keep ``maxsplit + 1`` tokens per row at most, extending the last to the end of its row."""
    counts = np.diff(splits)
    limited_rows = np.flatnonzero(counts > maxsplit)
    if not limited_rows.size:
        return tokens, splits
    new_splits = compute_offsets(np.minimum(counts, maxsplit + 1))
    kept_tokens = concatenate_ranges(new_splits, splits[:-1])
    stops = tokens.stops[kept_tokens]
    stops[new_splits[limited_rows + 1] - 1] = rows.stops[limited_rows]
    return Spans(rows.data, tokens.starts[kept_tokens], stops), new_splits


def _infer_ragged_shapes(strings: Shape) -> tuple[Shape, Shape]:
    return (None,), (opsrt.known(lambda *sizes: math.prod(sizes) + 1, *strings),)


def _infer_ragged_dtypes(strings: np.dtype[Any]) -> tuple[Any, ...]:
    return strings, np.int64


@opsrt.op(shape=_infer_ragged_shapes, dtype=_infer_ragged_dtypes)
def string_split(
    strings: opsrt.Strings, sep: StringScalar | None = None, *, maxsplit: int = -1
) -> Ragged:
    """Split each string at a separator, as TensorFlow's ``StringSplitV2`` does.

    Returns the tokens of all the strings, in C order, as one vector ``values``, and the int64
    ``row_splits``: string ``k`` gave ``values[row_splits[k]:row_splits[k + 1]]``.

    ``sep`` is a whole substring, and empty tokens stay. If it is None or empty, runs of ASCII
    whitespace separate, and no token is empty. A ``maxsplit`` of 0 or more limits the splits in a
    string, and leaves the rest of it as it is. Where those consume the string, TensorFlow adds
    an empty token after whitespace; here, as in Python, there is none.

    >>> values, row_splits = ops.string_split(["to be", "", " or\\tnot "])
    >>> values.tolist(), row_splits.tolist()
    (['to', 'be', 'or', 'not'], [0, 2, 2, 4])
    >>> ops.string_split(b"a,,b,c", ",", maxsplit=2).values.tolist()
    [b'a', b'', b'b,c']
    """
    delimiter, rows = encode_attribute("sep", sep or b"", strings), make_spans(strings, gap=1)
    if maxsplit == 0:
        return Ragged(rows.to_strings(strings), np.arange(strings.size + 1))
    delimiters = [delimiter] if delimiter else [bytes([byte]) for byte in WHITESPACE]
    tokens, splits = _split_at_delimiters(rows, delimiters, skip_empty=not delimiter)
    if maxsplit > 0:
        tokens, splits = _apply_maxsplit(rows, tokens, splits, maxsplit)
    return Ragged(tokens.to_strings(strings), splits)


@opsrt.op(shape=_infer_ragged_shapes, dtype=_infer_ragged_dtypes)
def string_split_chars(
    strings: opsrt.Strings, delimiters: StringScalar = " ", *, skip_empty: bool = True
) -> Ragged:
    """Split each string at any of a set of characters, as TensorFlow's first ``StringSplit`` does.

    Returns ``values`` and ``row_splits``, as ``string_split`` does. An empty string has no tokens,
    even with ``skip_empty=False``. With no delimiters, each character of text is a token, and each
    byte of bytes. TensorFlow splits a multi-byte character, in the strings and in the
    delimiters alike; here that happens only to what is given as bytes.

    >>> ops.string_split_chars(["a<>b<c", "d、e"], "<>、").values.tolist()
    ['a', 'b', 'c', 'd', 'e']
    >>> ops.string_split_chars("né", "").values.tolist()
    ['n', 'é']
    """
    delimiter_bytes, rows = (
        encode_attribute("delimiters", delimiters, strings),
        make_spans(strings, gap=1),
    )
    if not delimiter_bytes:
        is_start = rows.data.view(np.int8) >= (-64 if is_text(strings) else -128)
        is_start[rows.stops] = True
        is_stop = is_start.copy()
        is_start[rows.stops] = is_stop[rows.starts] = False
        tokens, splits = _collect_tokens(rows, is_start, is_stop)
        return Ragged(tokens.to_strings(strings), splits)
    if is_text(strings) or isinstance(delimiters, str):
        characters = [character.encode() for character in set(delimiter_bytes.decode())]
    else:
        characters = [bytes([byte]) for byte in set(delimiter_bytes)]
    if skip_empty:
        tokens, splits = _split_at_delimiters(rows, characters, skip_empty=True)
    else:
        is_start, is_stop = _find_token_boundaries(rows, characters)
        empty_rows = rows.starts[rows.starts == rows.stops]
        is_start[empty_rows] = is_stop[empty_rows] = False
        tokens, splits = _collect_tokens(rows, is_start, is_stop)
    return Ragged(tokens.to_strings(strings), splits)


def _infer_token_shapes(delimiter: StringScalar) -> tuple[Shape, Shape]:
    if not delimiter:
        raise opsrt.ArgumentError(
            "'delimiter' needs at least one character; ops.string_split splits at whitespace"
        )
    return (None,), (None,)


@opsrt.op(shape=_infer_token_shapes, dtype=lambda strings: (np.int64, strings))
def compat_string_split(strings: opsrt.Strings, delimiter: StringScalar) -> Tokens:
    """Split strings of any rank at a delimiter, and give each token's index, as ND4J does.

    Returns flat int64 ``indices`` and the vector ``values``. Each token has ``strings.ndim + 1``
    indices: its string's coordinates, then its position in that string. TensorFlow gives these as
    a matrix. ``compat_sparse_to_dense`` takes them either way.

    The delimiter is a whole, non-empty substring, and empty tokens stay. ND4J steps over just one
    byte of it, and miscounts a string that ends with it or is shorter; this op does neither.

    >>> indices, values = ops.compat_string_split(["first string", "second"], " ")
    >>> indices.tolist(), values.tolist()
    ([0, 0, 0, 1, 1, 0], ['first', 'string', 'second'])
    """
    delimiter_bytes = encode_attribute("delimiter", delimiter, strings)
    tokens, splits = _split_at_delimiters(
        make_spans(strings, gap=1), [delimiter_bytes], skip_empty=False
    )
    indices = opsrt.empty((tokens.starts.size, strings.ndim + 1), np.int64)
    for axis, coordinates in enumerate(np.indices(strings.shape)):
        concatenate_ranges(splits, coordinates.reshape(-1), step=0, out=indices[:, axis])
    concatenate_ranges(splits, np.zeros(strings.size, np.int64), out=indices[:, -1])
    return Tokens(indices.reshape(-1), tokens.to_strings(strings))
