"""String lengths, substrings and whitespace removal."""

from typing import Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.strings.spans import (
    WHITESPACE,
    Spans,
    count_all_axes,
    get_coordinates,
    infer_same,
    is_text,
    make_spans,
)

Unit = Literal["BYTE", "UTF8_CHAR"]

_IS_SPACE = np.isin(np.arange(256), list(WHITESPACE))


def _is_continuation_byte(data: Array) -> Array:
    """Return a mask of the UTF-8 bytes in ``data`` that do not start a character."""
    return data.view(np.int8) < -64


@opsrt.loop(same_in_python=True)
def _count_leading_bytes(
    first: int, last: int, _worker: int, data: Array, starts: Array, stops: Array, counts: Array
) -> None:
    """Write to ``counts`` the number of bytes in each span that start a UTF-8 character."""
    for row in range(first, last):
        string, count = data[starts[row] : stops[row]], 0
        for k in range(string.size):
            count += string[k] & 0xC0 != 0x80
        counts[row] = count


def _count_characters(spans: Spans) -> Array:
    counts = opsrt.empty(spans.starts.shape, np.int64)
    _count_leading_bytes.parallel(
        counts.size, 10 * counts.size + spans.data.size / 4, *spans, counts
    )
    return counts


@opsrt.loop(same_in_python=True)
def _skip_characters(
    first: int,
    last: int,
    _worker: int,
    data: Array,
    starts: Array,
    stops: Array,
    skip_counts: Array,
) -> None:
    """Advance each of ``starts`` in place by ``skip_counts`` characters, at most to its stop."""
    for row in range(first, last):
        string, remaining, k = data[starts[row] : stops[row]], skip_counts[row], 0
        if remaining > 0:
            while k < string.size:
                remaining -= string[k] & 0xC0 != 0x80
                if remaining < 0:
                    break
                k += 1
            starts[row] += k


@opsrt.loop(same_in_python=True)
def _trim_spans(
    first: int, last: int, _worker: int, data: Array, starts: Array, stops: Array
) -> None:
    """Move ``starts`` and ``stops`` in place past leading and trailing ASCII whitespace."""
    for row in range(first, last):
        start, stop = starts[row], stops[row]
        while start < stop and _IS_SPACE[data[start]]:
            start += 1
        while start < stop and _IS_SPACE[data[stop - 1]]:
            stop -= 1
        starts[row], stops[row] = start, stop


def strip_whitespace(strings: Array) -> Spans:
    """Return spans of ``strings`` that exclude leading and trailing ASCII whitespace."""
    data, starts, stops = make_spans(strings)
    spans = Spans(data, opsrt.full(starts.shape, starts, np.int64), stops)
    _trim_spans.parallel(starts.size, 5 * starts.size, *spans)
    return spans


@opsrt.op(shape=infer_same, dtype=infer_same, batch=count_all_axes)
def string_strip(strings: opsrt.Strings) -> opsrt.Strings:
    """Remove ASCII whitespace from both ends of each string, as ``tf.strings.strip`` does.

    That is space, tab, line feed, vertical tab, form feed and carriage return. Unlike Python's
    ``str.strip``, it leaves a no-break space or an ideographic one.

    >>> ops.string_strip([" a b\\r\\n", "\\t"]).tolist()
    ['a b', '']
    """
    return strip_whitespace(strings).to_strings(strings).reshape(strings.shape)


@opsrt.op(shape=infer_same, dtype=lambda: np.int32, batch=count_all_axes)
def string_length(strings: opsrt.Strings, *, unit: Unit = "BYTE") -> opsrt.Int32:
    """Count each string's bytes, or its characters, as ``tf.strings.length`` does.

    Text is measured as UTF-8. ``unit="UTF8_CHAR"`` counts code points, as Python's ``len`` does; in
    bytes that are not UTF-8, it counts those outside 0x80 to 0xBF. Every NUL counts.

    >>> ops.string_length(["né", ""]).tolist(), ops.string_length("né", unit="UTF8_CHAR").tolist()
    ([3, 0], 2)
    """
    lengths = (
        opsrt.get_byte_lengths(strings)
        if unit == "BYTE"
        else _count_characters(make_spans(strings))
    )
    if lengths.max(initial=0) > np.iinfo(np.int32).max:
        position = get_coordinates(lengths.argmax(), strings.shape)
        raise opsrt.ArgumentError(f"'strings' has a length beyond int32 at {position}")
    return opsrt.full(strings.shape, lengths.reshape(strings.shape), np.int32)


def _check_character_boundaries(spans: Spans, shape: Shape) -> None:
    """Raise if one of the ``spans``, of an array of ``shape``, splits a UTF-8 character."""
    data, starts, stops = spans
    is_split = (
        _is_continuation_byte(data.take(starts)) | _is_continuation_byte(data.take(stops))
    ) & (starts < stops)
    if is_split.any():
        raise opsrt.ArgumentError(
            "the result would split a UTF-8 character of the string at "
            f"{get_coordinates(is_split.argmax(), shape)}; "
            'count characters with unit="UTF8_CHAR", or pass bytes'
        )


@opsrt.op(shape=opsrt.broadcast_shapes, dtype=infer_same)
def substr(
    strings: opsrt.Strings,
    pos: opsrt.Int32 | opsrt.Int64,
    length: opsrt.Int32 | opsrt.Int64,
    *,
    unit: Unit = "BYTE",
) -> opsrt.Strings:
    """Take up to ``length`` units from ``pos`` in each string, as ``tf.strings.substr`` does.

    The three inputs broadcast. A negative ``pos`` counts from the end, and one outside its string
    is an error. A negative ``length`` takes the rest, in either unit; TensorFlow does so only for
    bytes. Text stays text, so splitting one of its characters is an error.

    >>> ops.substr(["hello", "world"], 1, 3).tolist()
    ['ell', 'orl']
    >>> ops.substr("日本語", [0, -1], 2, unit="UTF8_CHAR").tolist()
    ['日本', '語']
    """
    shape: Any = opsrt.broadcast_shapes(strings.shape, pos.shape, length.shape)
    source = make_spans(strings, padding=1)
    data = source.data
    data[-1] = 0

    def broadcast_flat(numbers: Array) -> Array:
        return opsrt.full(shape, numbers, np.int64).reshape(-1)

    starts, stops = (broadcast_flat(bounds.reshape(strings.shape)) for bounds in source[1:])
    sizes = (
        stops - starts
        if unit == "BYTE"
        else broadcast_flat(_count_characters(source).reshape(strings.shape))
    )
    offsets = broadcast_flat(pos)
    is_out_of_range = (offsets < -sizes) | (offsets > sizes)
    if is_out_of_range.any():
        index = is_out_of_range.argmax()
        raise opsrt.ArgumentError(
            f"'pos' needs to be from {-sizes[index]} to {sizes[index]} for the string at "
            f"{get_coordinates(index, shape)}, got {offsets[index]}"
        )
    if pos.min(initial=0) < 0:
        offsets += sizes * (offsets < 0)
    sizes -= offsets
    np.minimum(
        sizes.reshape(shape),
        np.where(length < 0, data.size, length.astype(np.int64)),
        out=sizes.reshape(shape),
    )
    if unit == "BYTE":
        starts += offsets
        spans = Spans(data, starts, np.add(starts, sizes, out=stops))
        if is_text(strings):
            _check_character_boundaries(spans, shape)
    else:
        _skip_characters.parallel(starts.size, 20 * starts.size, data, starts, stops, offsets)
        spans = Spans(data, starts, starts.copy())
        _skip_characters.parallel(starts.size, 20 * starts.size, data, spans.stops, stops, sizes)
    return spans.to_strings(strings).reshape(shape)


@substr.strategy
def _(draw: Any) -> dict[str, Any]:
    strings, unit = draw.array("strings", draw.shape()), draw.value("unit")
    if unit == "BYTE" and is_text(strings):
        plain = [string.encode("ascii", "replace").decode() for string in strings.flat]
        strings = np.array(plain, "T").reshape(strings.shape)
    pos = draw.array("pos", strings.shape, low=-3, high=3)
    pos[np.abs(pos) > string_length(strings, unit=unit)] = 0
    length = draw.array("length", draw.choice([(), strings.shape]), low=-1, high=5)
    return {"strings": strings, "pos": pos, "length": length, "unit": unit}
