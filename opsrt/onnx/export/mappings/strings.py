"""Mappings of the string ops."""

from typing import Any

import numpy as np

from opsrt.core.dtypes import TEXT
from opsrt.engine.tracing.numpy_rules.creation import create_iota
from opsrt.engine.tracing.tracer import as_tracer
from opsrt.errors import FormatError
from opsrt.onnx.export.mapping_table import register_export
from opsrt.onnx.export.operators import emit_binary_node, emit_node


def _require_text(*values: Any) -> None:
    if any(isinstance(x, bytes) or getattr(x, "dtype", TEXT) != TEXT for x in values):
        raise FormatError("ONNX's strings are text, got bytes")


@register_export("string_split")
def _export_string_split(strings: Any, sep: Any, maxsplit: int) -> Any:
    _require_text(strings, sep)
    if not sep:
        raise FormatError("it needs 'sep', since ONNX does not split at tabs and line breaks")
    strings = strings.reshape(-1)
    count = strings.shape[0]
    table, lengths = emit_node(
        "StringSplit",
        strings,
        outputs=[((count, None), TEXT), ((count,), np.int64)],
        delimiter=sep,
        maxsplit=maxsplit if maxsplit >= 0 else None,
    )
    # An empty string has one empty token, where ONNX Runtime gives none.
    table = np.concatenate([table, np.broadcast_to(as_tracer(np.array("", TEXT)), (count, 1))], 1)
    lengths = np.maximum(lengths, 1)
    is_token = create_iota(table.shape[1]) < lengths[:, None]
    values = emit_node("Compress", table, is_token.reshape(-1), outputs=[((None,), TEXT)])
    return values, np.cumsum(np.concatenate([np.zeros(1, np.int64), lengths]))


@register_export("string_join")
def _export_string_join(inputs: Any, separator: Any) -> Any:
    _require_text(*inputs, separator)
    result, *others = inputs
    for other in others:
        if separator:
            result = emit_binary_node("StringConcat", result, np.array(separator, TEXT))
        result = emit_binary_node("StringConcat", result, other)
    return result
