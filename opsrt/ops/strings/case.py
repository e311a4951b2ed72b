"""Conversion to lower and upper case."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.strings.spans import Spans, count_all_axes, infer_same, make_spans

Encoding = Literal["", "utf-8"]

_CONVERTERS: tuple[Callable[[str], str], ...] = (str.lower, str.upper)
_NEEDS_PYTHON = -1


@opsrt.fuse
def _toggle_ascii_case(data: Array, letter_a: Array) -> Array:
    """Toggle the case of the bytes from ``letter_a`` to the "z" of the same case."""
    toggled: Array = np.where(data - letter_a < 26, data ^ 32, data)
    return toggled


@cache
def _build_case_table(to_upper: bool) -> Array:
    """Map each code point of two or three UTF-8 bytes to the little-endian bytes of its other case.

    The entry is 0 if the character does not change, and ``_NEEDS_PYTHON`` if its byte length
    changes or its mapping depends on the context.
    """
    convert, table = _CONVERTERS[to_upper], np.zeros(1 << 16, np.int32)
    characters = np.arange(table.size, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for block_start in range(128, table.size, 128):
        block = characters[block_start : block_start + 128]
        for character in block if convert(block) != block else ():
            if convert(character) != character:
                converted = convert(character).encode()
                # The lower case of sigma depends on its position in the word.
                is_replaceable = len(converted) == len(character.encode()) and character != "Σ"
                table[ord(character)] = (
                    int.from_bytes(converted, "little") if is_replaceable else _NEEDS_PYTHON
                )
    return table


def _convert_rows_python(spans: Spans, rows: Array | slice, to_upper: bool) -> list[bytes]:
    """Convert the case of the given ``rows`` with ``str`` methods, preserving invalid bytes."""
    view, convert = spans.data.data, _CONVERTERS[to_upper]
    bounds = zip(spans.starts[rows].tolist(), spans.stops[rows].tolist(), strict=True)
    texts = (str(view[start:stop], "utf-8", "surrogateescape") for start, stop in bounds)
    return [convert(text).encode("utf-8", "surrogateescape") for text in texts]


@opsrt.loop(same_in_python=True)
def _convert_non_ascii(
    first: int,
    last: int,
    _worker: int,
    data: Array,
    starts: Array,
    stops: Array,
    table: Array,
    needs_python: Array,
) -> None:
    """Convert multi-byte characters in place with ``table``, from ``_build_case_table``.

    Sets ``needs_python[row]`` for each string that has a character which the table cannot convert.
    """
    for row in range(first, last):
        string, is_flagged = data[starts[row] : stops[row]], False
        for k in range(string.size - 1):
            lead, second = np.int64(string[k]), np.int64(string[k + 1]) ^ 0x80
            if lead < 0xC2 or second >= 64:
                continue
            replacement = 0
            if lead < 0xE0:
                replacement = table[(lead & 31) << 6 | second]
            elif lead == 0xF0:
                is_flagged |= bool(second < 31)  # the cased scripts of plane 1 lie before the emoji
            elif lead < 0xF0 and k + 2 < string.size and string[k + 2] ^ 0x80 < 64:
                code_point = (lead & 15) << 12 | second << 6 | np.int64(string[k + 2]) & 63
                replacement = table[code_point] if code_point >= 0x800 else 0
            is_flagged |= replacement == _NEEDS_PYTHON
            if replacement > 0:
                string[k], string[k + 1] = replacement & 255, replacement >> 8 & 255
                if lead >= 0xE0:
                    string[k + 2] = replacement >> 16
        needs_python[row] = is_flagged


def _convert_case(strings: Array, encoding: Encoding, to_upper: bool) -> Array:
    """Implement ``string_upper`` or, unless ``to_upper``, ``string_lower``."""
    data, starts, stops = spans = make_spans(strings)
    _toggle_ascii_case(data, np.array(ord("a" if to_upper else "A"), np.uint8), out=data)
    if encoding and data.max(initial=0) > 127:
        needs_python = np.empty(starts.size, bool)
        _convert_non_ascii.parallel(
            starts.size, 2 * data.size, *spans, _build_case_table(to_upper), needs_python
        )
        if needs_python.any():
            converted = make_spans(
                np.array(_convert_rows_python(spans, needs_python, to_upper), object)
            )
            spans = Spans(np.concatenate([data, converted.data]), starts.copy(), stops)
            spans.starts[needs_python] = converted.starts + data.size
            spans.stops[needs_python] = converted.stops + data.size
    return spans.to_strings(strings).reshape(strings.shape)


@opsrt.op(shape=infer_same, dtype=infer_same, batch=count_all_axes)
def string_lower(strings: opsrt.Strings, *, encoding: Encoding = "") -> opsrt.Strings:
    """Change A to Z to lower case, or with ``encoding="utf-8"`` every script, as TensorFlow does.

    The full mapping is that of ``str.lower``, with Python's version of Unicode and no locale. Bytes
    that are not UTF-8 stay as they are, where TensorFlow replaces them and also stops at a NUL.

    >>> ops.string_lower(["ÉTÉ"]).tolist(), ops.string_lower(["ÉTÉ"], encoding="utf-8").tolist()
    (['ÉtÉ'], ['été'])
    """
    return _convert_case(strings, encoding, to_upper=False)


@opsrt.op(shape=infer_same, dtype=infer_same, batch=count_all_axes)
def string_upper(strings: opsrt.Strings, *, encoding: Encoding = "") -> opsrt.Strings:
    """Change a to z to upper case, or with ``encoding="utf-8"`` every script, as TensorFlow does.

    The full mapping is that of ``str.upper``, and differs from TensorFlow as ``string_lower`` does.

    >>> ops.string_upper(["Maße"]).tolist(), ops.string_upper(["Maße"], encoding="utf-8").tolist()
    (['MAßE'], ['MASSE'])
    """
    return _convert_case(strings, encoding, to_upper=True)
