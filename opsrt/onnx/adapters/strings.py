"""Operators on strings."""

from typing import Any

from opsrt import ops
from opsrt.formats.importer.static_values import require_array
from opsrt.onnx.adapters.table import TABLE, register

TABLE.register_direct_mappings(2, "StringConcat:string_join")


@register("RegexFullMatch", op="regex_full_match")
def _convert_regex_full_match(x: Any, *, pattern: str) -> Any:
    return ops.regex_full_match(x, pattern)


@register("StringSplit", op="string_split")
def _convert_string_split(x: Any, *, delimiter: str = "", maxsplit: int = -1) -> Any:
    strings = require_array(x)  # the size of the token axis depends on the values
    ragged_tokens = ops.string_split(strings.ravel(), delimiter or None, maxsplit=maxsplit)
    tokens, counts = ops.ragged_to_dense(*ragged_tokens)
    return tokens.reshape(*strings.shape, tokens.shape[-1]), counts.reshape(strings.shape)
