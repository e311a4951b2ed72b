"""Regular expressions, through Arrow's RE2, which processes whole arrays without the GIL."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.errors import import_optional
from opsrt.ops.strings.spans import (
    StringScalar,
    count_all_axes,
    encode_attribute,
    infer_same,
    is_text,
    make_spans,
)

_BYTES_PER_THREAD = 1 << 16  # each thread compiles the pattern for itself
_TEST_PATTERNS = ("a", "", r"\s+", r"(\pL)(,)?", "^.|b$", r"(?s).*")


def _to_arrow_strings(strings: Array) -> Any:
    """Return ``strings`` as an Arrow string array, without checking that bytes are valid UTF-8."""
    arrow = import_optional("pyarrow", "regex")
    data, starts, _ = make_spans(strings)
    buffers = [None, arrow.py_buffer(np.append(starts, data.size)), arrow.py_buffer(data)]
    return arrow.Array.from_buffers(arrow.large_string(), strings.size, buffers)


def _run_arrow_function(function: str, column: Any, *arguments: Any) -> Any:
    """Call ``pyarrow.compute``'s ``function`` on one chunk of ``column`` per thread."""
    arrow = import_optional("pyarrow", "regex")
    compute = import_optional("pyarrow.compute", "regex")
    chunk_count = min(opsrt.get_settings().threads, column.nbytes // _BYTES_PER_THREAD + 1)
    chunk_size = -(-len(column) // chunk_count)
    chunks = [column.slice(k * chunk_size, chunk_size) for k in range(chunk_count)]

    def run_chunk(k: int) -> None:
        chunks[k] = getattr(compute, function)(chunks[k], *arguments)

    try:
        opsrt.each(run_chunk, range(chunk_count))
    except arrow.ArrowInvalid as error:
        name = "rewrite" if "replacement string" in str(error) else "pattern"
        raise opsrt.ArgumentError(f"{name!r} needs RE2's syntax. {error}") from None
    return arrow.concat_arrays(chunks) if chunk_count > 1 else chunks[0]


@lru_cache(maxsize=64)
def _validate_pattern(pattern: bytes, rewrite: bytes = b"") -> bytes:
    """Validate ``pattern`` and ``rewrite``, and return the pattern in a form that can be grouped.

    An open literal section would swallow the closing parenthesis, so it is terminated.
    """
    empty_column = _to_arrow_strings(np.array([b""], object))
    _run_arrow_function("match_substring_regex", empty_column, pattern)
    terminated = re.sub(
        rb"(?s)\\Q(.*?)(?:\\E|\Z)|\\.",
        lambda m: m[0] if m[1] is None else rb"\Q%b\E" % m[1],
        pattern,
    )
    _run_arrow_function("replace_substring_regex", empty_column, terminated, rewrite)
    return terminated


@opsrt.op(shape=infer_same, dtype=lambda: np.bool_, batch=count_all_axes)
def regex_full_match(strings: opsrt.Strings, pattern: StringScalar) -> opsrt.Bool:
    """Tell which strings match ``pattern`` from end to end, as TensorFlow's op of this name does.

    The syntax is RE2's, and the time is linear in the length of a string. Bytes are read as UTF-8,
    and only ``\\C`` matches one that is not. Needs the extra ``regex``.

    >>> ops.regex_full_match(["a1", "a1!", "é2"], r"\\pL\\d").tolist()
    [True, False, True]
    """
    anchored = rb"\A(?:%b)\z" % _validate_pattern(encode_attribute("pattern", pattern, strings))
    matches = _run_arrow_function("match_substring_regex", _to_arrow_strings(strings), anchored)
    return np.asarray(matches.to_numpy(zero_copy_only=False)).reshape(strings.shape)


def _restrict_to_first_match(pattern: bytes, rewrite: bytes) -> tuple[bytes, bytes]:
    """Return a ``pattern`` and a ``rewrite`` that replace only the first match.

    The pattern is anchored, because Arrow's ``max_replacements`` loses the context of a match.
    """

    def shift_group_number(escape: re.Match[bytes]) -> bytes:
        if escape[1] in b"89":
            raise opsrt.ArgumentError(
                r"'rewrite' can name groups up to \7 when replace_global=False; "
                "write the groups that it does not use as (?:...)"
            )
        return rb"\%d" % (int(escape[1]) + 2) if escape[1].isdigit() else escape[0]

    return rb"\A(\C*?)(%b)" % pattern, rb"\1" + re.sub(rb"(?s)\\(.)", shift_group_number, rewrite)


@opsrt.op(shape=infer_same, dtype=infer_same, batch=count_all_axes)
def regex_replace(
    strings: opsrt.Strings,
    pattern: StringScalar,
    rewrite: StringScalar,
    *,
    replace_global: bool = True,
) -> opsrt.Strings:
    """Replace each match of ``pattern``, or only the first, as TensorFlow's op of this name does.

    ``pattern`` is as in ``regex_full_match``. In ``rewrite``, ``\\0`` is the match, ``\\1`` to
    ``\\9`` are its groups (to ``\\7`` with ``replace_global=False``) and ``\\\\`` is a backslash.
    Any other escape, or a group that does not exist, is an error; TensorFlow ignores
    these. So is a result that would split a character of text. Needs the extra ``regex``.

    >>> ops.regex_replace(["10 km, 5 m"], r"(\\d+) (\\w+)", r"\\2=\\1").tolist()
    ['km=10, m=5']
    """
    replacement = encode_attribute("rewrite", rewrite, strings)
    arguments = (
        _validate_pattern(encode_attribute("pattern", pattern, strings), replacement),
        replacement,
    )
    if not replace_global:
        arguments = _restrict_to_first_match(*arguments)
    replaced = _run_arrow_function(
        "replace_substring_regex", _to_arrow_strings(strings), *arguments
    )
    if not strings.size:
        return strings
    try:
        replaced.validate(full=is_text(strings))
    except ValueError as error:
        raise opsrt.ArgumentError(
            f"the result would split a UTF-8 character; pass bytes. {error}"
        ) from None
    _, offsets, data = replaced.buffers()
    string_offsets, buffer = (
        np.frombuffer(offsets, np.int64, strings.size + 1),
        np.frombuffer(data or b"", np.uint8),
    )
    return opsrt.strings_from_buffer(
        buffer, string_offsets[:-1], string_offsets[1:], strings.dtype
    ).reshape(strings.shape)


@regex_full_match.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"pattern": draw.choice(_TEST_PATTERNS)}


@regex_replace.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"pattern": draw.choice(_TEST_PATTERNS), "rewrite": draw.choice(["", "é", r"<\0>"])}
