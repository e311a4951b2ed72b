"""Concatenation of strings: elementwise, and into n-grams."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.strings.ragged import Ragged, draw_row_splits, infer_row_count, validate_row_splits
from opsrt.ops.strings.spans import (
    Spans,
    StringScalar,
    compute_offsets,
    concatenate_ranges,
    encode_attribute,
    is_text,
)

Width = Annotated[int, opsrt.Between(1, 2**31 - 1)]


def _write_repeated(value: bytes, data: Array, starts: Array) -> None:
    """Write the bytes ``value`` to the buffer ``data`` at each offset in ``starts``."""
    if len(value) == 1:
        data[starts] = value[0]
    elif value:
        opsrt.strings_to_buffer(
            np.broadcast_to(np.array(value, object), starts.shape), data, starts
        )


def _concatenate_pair(*pair: Array, shape: tuple[int, ...]) -> Array:
    """Concatenate two text arrays that broadcast to ``shape``. ``np.add`` needs no byte buffer."""
    for text in pair:
        if text.size and text.shape != shape:
            repeat_count = math.prod(shape) // text.size
            opsrt.check_size((repeat_count, int(opsrt.get_byte_lengths(text).sum())), np.uint8)
    return np.asarray(np.add(*pair), np.dtypes.StringDType)


def _infer_join_dtype(*inputs: np.dtype[Any]) -> np.dtype[Any]:
    if len({dtype.kind for dtype in inputs}) > 1:
        raise opsrt.DTypeError("'inputs' needs all text or all bytes, got some of each")
    return inputs[0]


@opsrt.op(
    shape=opsrt.broadcast_shapes,
    dtype=_infer_join_dtype,
    batch=lambda inputs: len(inputs[0]) if len(set(inputs)) == 1 else 0,
)
def string_join(*inputs: opsrt.Strings, separator: StringScalar = "") -> opsrt.Strings:
    """Join the inputs element by element, with ``separator`` between, as ``tf.strings.join`` does.

    The arrays broadcast as in NumPy, where TensorFlow repeats only scalars.

    >>> ops.string_join(["a", "b"], ["1", "2"], "end", separator="-").tolist()
    ['a-1-end', 'b-2-end']
    """
    separator_bytes = encode_attribute("separator", separator, inputs[0])
    shape: Any = opsrt.broadcast_shapes(*(strings.shape for strings in inputs))
    if len(inputs) == 2 and not separator_bytes and is_text(inputs[0]):
        return _concatenate_pair(*inputs, shape=shape)
    lengths = [opsrt.get_byte_lengths(strings).reshape(strings.shape) for strings in inputs]
    joined_lengths = opsrt.full(shape, len(separator_bytes) * (len(inputs) - 1), np.int64)
    for length in lengths:
        joined_lengths += length
    offsets = compute_offsets(joined_lengths.reshape(-1))
    data = opsrt.empty([int(offsets[-1])], np.uint8)
    cursors = opsrt.full(shape, offsets[:-1].reshape(shape), np.int64)
    for position, (strings, length) in enumerate(zip(inputs, lengths, strict=True)):
        if position and separator_bytes:
            _write_repeated(separator_bytes, data, cursors)
            cursors += len(separator_bytes)
        opsrt.strings_to_buffer(np.broadcast_to(strings, shape), data, cursors)
        cursors += length
    return Spans(data, offsets[:-1], offsets[1:]).to_strings(inputs[0]).reshape(shape)


def _lay_out_tokens(
    values: Array, splits: Array, separator_bytes: bytes, pads: list[bytes], padding: int
) -> Spans:
    """Write each row's pads and tokens to one buffer, each followed by ``separator_bytes``.

    ``pads`` holds the left and the right pad, each written ``padding`` times per row. Every n-gram
    is then a contiguous span of the buffer.
    """
    lengths, rows = opsrt.get_byte_lengths(values), np.arange(splits.size - 1)
    token_indices: Array | slice = slice(None)
    pad_locations = []
    if padding:
        token_lengths, lengths = (
            lengths,
            opsrt.empty([values.size + 2 * padding * rows.size], np.int64),
        )
        bounds = splits + 2 * padding * np.arange(splits.size)
        token_indices = concatenate_ranges(splits, bounds[:-1] + padding)
        lengths[token_indices] = token_lengths
        for pad, pad_starts in zip(pads, (bounds[:-1], bounds[1:] - padding), strict=True):
            pad_locations.append(
                (pad, concatenate_ranges(padding * np.arange(splits.size), pad_starts))
            )
            lengths[pad_locations[-1][1]] = len(pad)
    lengths += len(separator_bytes)
    bounds = compute_offsets(lengths)
    starts, stops = bounds[:-1], np.subtract(bounds[1:], len(separator_bytes), lengths)
    data = opsrt.empty([int(bounds[-1])], np.uint8)
    opsrt.strings_to_buffer(values, data, starts[token_indices])
    for pad, pad_indices in pad_locations:
        _write_repeated(pad, data, starts[pad_indices])
    _write_repeated(separator_bytes, data, stops)
    return Spans(data, starts, stops)


def _infer_ngram_shapes(
    values: Shape, row_splits: Shape, ngram_width: Any, pad_values: Any, padding_width: int | None
) -> tuple[Shape, Shape]:
    if len(values) != 1:
        raise opsrt.ShapeError(f"'values' needs a vector of tokens, got shape {values}")
    if ngram_width == ():
        raise opsrt.ArgumentError("'ngram_width' needs at least one width")
    if padding_width and pad_values is None:
        raise opsrt.ArgumentError("'padding_width' needs 'pad_values' to pad with")
    infer_row_count(row_splits)
    return (None,), row_splits


@opsrt.op(shape=_infer_ngram_shapes, dtype=lambda values: (values, np.int64))
def string_ngrams(
    values: opsrt.Strings,
    row_splits: opsrt.Integers,
    *,
    ngram_width: Width | tuple[Width, ...],
    separator: StringScalar = " ",
    pad_values: StringScalar | tuple[StringScalar, StringScalar] | None = None,
    padding_width: Width | None = None,
    preserve_short_sequences: bool = False,
) -> Ragged:
    """Join each run of neighbouring tokens in a row, as ``tf.strings.ngrams`` does.

    Takes and returns ``values`` and ``row_splits``, as from ``string_split``. With several widths,
    a row has all its n-grams of the first width, then those of the next.

    ``pad_values`` is a token, or a left and a right one, to pad each row with: ``padding_width``
    times, and at most one fewer than the width. With ``preserve_short_sequences``, a row that has
    tokens but is too short for any width gives one n-gram of all it has.

    >>> tokens = ops.string_split(["a b c", "d"])
    >>> ops.string_ngrams(*tokens, ngram_width=2).values.tolist()
    ['a b', 'b c']
    >>> ops.string_ngrams(*tokens, ngram_width=2, pad_values=("<", ">")).values.tolist()
    ['< a', 'a b', 'b c', 'c >', '< d', 'd >']
    """
    splits = validate_row_splits(row_splits, values.size)
    widths = np.atleast_1d(ngram_width)
    pad_pair = pad_values if isinstance(pad_values, tuple) else (pad_values or b"",) * 2
    pads = [encode_attribute("pad_values", pad, values) for pad in pad_pair]
    paddings = np.minimum(widths - 1, 0 if pad_values is None else padding_width or widths)
    max_padding = int(paddings.max())
    opsrt.check_size((splits.size, 2 * max_padding + 1, widths.size), np.int64)

    # Per row and width: the n-gram count, and the first and last token index of the first n-gram.
    lengths = np.diff(splits)
    counts = np.maximum(lengths[:, None] + (2 * paddings - widths + 1), 0)
    first_tokens = (splits[:-1] + 2 * max_padding * np.arange(lengths.size))[:, None] + (
        max_padding - paddings
    )
    last_tokens = first_tokens + (widths - 1)
    if preserve_short_sequences:
        short_rows = np.flatnonzero((lengths > 0) & ~counts.any(1))
        counts[short_rows, 0], last_tokens[short_rows, 0] = (
            1,
            first_tokens[short_rows, 0] + lengths[short_rows] + 2 * max_padding - 1,
        )

    tokens = _lay_out_tokens(
        values, splits, encode_attribute("separator", separator, values), pads, max_padding
    )
    bounds = compute_offsets(counts.reshape(-1))
    starts = _take_pooled(tokens.starts, concatenate_ranges(bounds, first_tokens.reshape(-1)))
    stops = _take_pooled(tokens.stops, concatenate_ranges(bounds, last_tokens.reshape(-1)))
    return Ragged(
        Spans(tokens.data, starts, stops).to_strings(values), bounds[:: widths.size].copy()
    )


def _take_pooled(source: Array, positions: Array) -> Array:
    """Return the int64 ``source[positions]`` in a pooled buffer."""
    return source.take(positions, out=opsrt.empty(positions.shape, np.int64), mode="clip")


@string_ngrams.strategy
def _(draw: Any) -> dict[str, Any]:
    count, pad_values = draw.size(), draw.value("pad_values")
    return {
        "values": draw.array("values", [count]),
        "row_splits": draw_row_splits(draw, count),
        "ngram_width": draw.choice([2, 1, 3, (1, 2), (4, 2, 3), 9]),
        "pad_values": pad_values,
        "padding_width": None if pad_values is None else draw.value("padding_width"),
    }
