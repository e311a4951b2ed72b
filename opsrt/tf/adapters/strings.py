"""Operators on strings, which in TensorFlow are bytes."""

from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import require_array
from opsrt.tf.adapters.table import register

Unit = Literal["BYTE", "UTF8_CHAR"]
_SPARSE_DTYPES = ("int64", "bytes", "int64")


def _require_bytes(value: Any) -> Any:
    """Return a scalar input or an attribute as its bytes."""
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    item = require_array(value).item()
    return item.encode() if isinstance(item, str) else item


def _ragged_to_sparse(values: Any, row_splits: Any) -> Any:
    """Return ragged ``values`` as a sparse matrix: its indices, values and dense shape."""
    counts = np.diff(row_splits)
    rows = np.repeat(np.arange(counts.size), counts)
    indices = np.stack([rows, np.arange(rows.size) - row_splits[rows]], -1)
    return indices, values, np.array([counts.size, counts.max(initial=0)], np.int64)


@register("StringSplitV2", op="string_split", dtypes=_SPARSE_DTYPES, ranks=(2, 1, 1))
def _convert_string_split_v2(strings: Any, separator: Any, *, maxsplit: int = -1) -> Any:
    return _ragged_to_sparse(
        *ops.string_split(
            require_array(strings), _require_bytes(separator) or None, maxsplit=maxsplit
        )
    )


@register("StringSplit", op="string_split_chars", dtypes=_SPARSE_DTYPES, ranks=(2, 1, 1))
def _convert_string_split(strings: Any, delimiters: Any, *, skip_empty: bool = True) -> Any:
    return _ragged_to_sparse(
        *ops.string_split_chars(
            require_array(strings), _require_bytes(delimiters), skip_empty=skip_empty
        )
    )


@register("StringLower", op="string_lower")
def _convert_string_lower(strings: Any, *, encoding: Literal["", "utf-8"] = "") -> Any:
    return ops.string_lower(strings, encoding=encoding)


@register("StringUpper", op="string_upper")
def _convert_string_upper(strings: Any, *, encoding: Literal["", "utf-8"] = "") -> Any:
    return ops.string_upper(strings, encoding=encoding)


@register("StringLength", op="string_length")
def _convert_string_length(strings: Any, *, unit: Unit = "BYTE") -> Any:
    return cast(ops.string_length(strings, unit=unit), np.int32)


@register("Substr", op="substr", dtypes=("bytes",))
def _convert_substr(strings: Any, position: Any, length: Any, *, unit: Unit = "BYTE") -> Any:
    return ops.substr(strings, position, length, unit=unit)


@register("RegexReplace", op="regex_replace")
@register("StaticRegexReplace", op="regex_replace")
def _convert_regex_replace(
    strings: Any, pattern: Any, rewrite: Any, *, replace_global: bool = True
) -> Any:
    return ops.regex_replace(
        strings, _require_bytes(pattern), _require_bytes(rewrite), replace_global=replace_global
    )


@register("RegexFullMatch", op="regex_full_match", dtypes=("bool",))
@register("StaticRegexFullMatch", op="regex_full_match")
def _convert_regex_full_match(strings: Any, pattern: Any) -> Any:
    return ops.regex_full_match(strings, _require_bytes(pattern))


@register("StringNGrams", op="string_ngrams", dtypes=("bytes", "Tsplits"))
def _convert_string_ngrams(
    values: Any,
    row_splits: Any,
    *,
    separator: str,
    ngram_widths: Any,
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> Any:
    ngrams, splits = ops.string_ngrams(
        values,
        row_splits,
        ngram_width=tuple(ngram_widths),
        separator=_require_bytes(separator),
        pad_values=(_require_bytes(left_pad), _require_bytes(right_pad)) if pad_width else None,
        padding_width=pad_width if pad_width > 0 else None,
        preserve_short_sequences=preserve_short_sequences,
    )
    return ngrams, cast(splits, row_splits.dtype)


register("StringStrip", op="string_strip")(lambda strings: ops.string_strip(strings))
register("StringJoin", op="string_join")(
    lambda *parts, separator="": ops.string_join(*parts, separator=_require_bytes(separator))
)
register("StringToNumber", op="string_to_number")(
    lambda strings, *, out_type=np.float32: ops.string_to_number(strings, out_type=out_type)
)
