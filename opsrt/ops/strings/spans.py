"""Strings as spans of one byte buffer, and other helpers that the string ops share."""

from typing import Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape

type StringScalar = str | bytes

WHITESPACE = b" \t\n\v\f\r"


class Spans(NamedTuple):
    """String ``k`` is ``data[starts[k]:stops[k]]``."""

    data: Array
    starts: Array
    stops: Array

    def to_strings(self, like: Array) -> Array:
        """Return the strings as a vector with the dtype of ``like``."""
        return opsrt.strings_from_buffer(*self, like.dtype)


def make_spans(strings: Array, gap: int = 0, padding: int = 0) -> Spans:
    """Copy ``strings``, in C order, to a new buffer.

    ``gap`` uninitialised bytes follow each string, and ``padding`` more follow the last.
    """
    lengths = opsrt.get_byte_lengths(strings)
    if gap:
        lengths += gap
    offsets = compute_offsets(lengths)
    data = opsrt.empty([int(offsets[-1]) + padding], np.uint8)
    opsrt.strings_to_buffer(strings, data, offsets[:-1])
    stops = np.subtract(offsets[1:], gap, out=lengths) if gap else offsets[1:]
    return Spans(data, offsets[:-1], stops)


def make_word_spans(strings: Array) -> tuple[Array, Array, Array]:
    """Return the ``words``, ``starts`` and ``stops`` of ``strings`` in a new buffer.

    ``words`` is an overlapping uint64 view: ``words[k]`` holds the 8 bytes at offset ``k``.
    """
    data, starts, stops = make_spans(strings, padding=9)
    return np.ndarray(data.size - 7, np.uint64, data, strides=(1,)), starts, stops


def compute_offsets(counts: Array) -> Array:
    """Return the int64 prefix sums of ``counts``, starting with 0."""
    offsets = opsrt.empty([counts.size + 1], np.int64)
    offsets[0] = 0
    np.cumsum(counts, out=offsets[1:])
    return offsets


@opsrt.loop(same_in_python=True)
def _fill_ranges(
    first: int, last: int, _worker: int, splits: Array, starts: Array, step: int, out: Array
) -> None:
    for row in range(first, last):
        target, start = out[splits[row] : splits[row + 1]], starts[row]
        for k in range(target.size):
            target[k] = start + step * k


def concatenate_ranges(
    splits: Array, starts: Array, step: int = 1, out: Array | None = None
) -> Array:
    """Return int64 ranges in one vector: ``out[splits[k] + j] = starts[k] + step * j``."""
    out = opsrt.empty([int(splits[-1])], np.int64) if out is None else out
    starts = np.ascontiguousarray(starts)
    _fill_ranges.parallel(starts.size, 2 * out.size, splits, starts, step, out)
    return out


def encode_attribute(name: str, value: StringScalar, strings: Array) -> bytes:
    """Return the attribute ``name`` as bytes, which must be UTF-8 if ``strings`` is text."""
    try:
        if isinstance(value, str):
            return value.encode()
        if is_text(strings):
            value.decode()
    except UnicodeError:
        raise opsrt.ArgumentError(f"{name!r} needs valid Unicode text, got {value!r}") from None
    return value


def is_text(strings: Array) -> bool:
    """Return whether ``strings`` has ``StringDType``, as opposed to ``bytes`` objects."""
    return strings.dtype.kind == "T"


def get_coordinates(flat_index: Any, shape: Shape) -> list[int]:
    """Return the coordinates of ``flat_index`` in an array of ``shape``, for an error message."""
    return list(map(int, np.unravel_index(flat_index, shape)))  # type: ignore[arg-type]


def infer_same(strings: Any) -> Any:
    """The shape or dtype rule of an op whose result matches its input ``strings``."""
    return strings


def count_all_axes(strings: Shape) -> int:
    """The batch rule of an elementwise op: every axis of ``strings`` is a batch axis."""
    return len(strings)
