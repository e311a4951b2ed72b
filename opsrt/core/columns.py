"""Converts the columns and tables of pandas, Polars and any exporter of Arrow's C interface.

A column gives a vector, and a table a matrix with one row for each record. A null is an error.
"""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from opsrt.core.dtypes import BYTES, TEXT, Array, get_dtype_name
from opsrt.core.strings import convert_strings, make_missing_value_error
from opsrt.engine.routines.strings.api import strings_from_buffer
from opsrt.errors import ArgumentError, DTypeError, OpError, import_optional

ARROW_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__")

# Each Arrow string type, and the type with 64-bit offsets into one buffer that it is cast to.
_LARGE_TYPE_BY_STRING_TYPE = {
    **dict.fromkeys(("string", "large_string", "string_view"), "large_string"),
    **dict.fromkeys(("binary", "large_binary", "binary_view", "fixed_size_binary"), "large_binary"),
}
# The Polars dtypes that NumPy has too.
_POLARS_NUMERIC_DTYPES = {
    *(f"{prefix}{bits}" for prefix in ("Int", "UInt") for bits in (8, 16, 32, 64)),
    *("Boolean", "Float32", "Float64"),
}


def try_convert(value: Any) -> Array | None:
    """Return ``value`` as an array if it is a column or a table, and otherwise ``None``."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(value, pandas.DataFrame):
        if len(set(value.dtypes)) == 1 and isinstance(value.dtypes.iloc[0], np.dtype):
            return np.asarray(value)
        return _convert_table(list(value.items()), len(value))
    if pandas and isinstance(value, pandas.Series | pandas.Index):
        if isinstance(value.dtype, np.dtype):
            return np.asarray(value)
        value = value.array
    if pandas and isinstance(value, pandas.api.extensions.ExtensionArray):
        return _convert_pandas_extension(value)
    if polars and isinstance(value, polars.DataFrame):
        return _convert_table([(column.name, column) for column in value], len(value))
    if polars and isinstance(value, polars.Series):
        if str(value.dtype) in _POLARS_NUMERIC_DTYPES and not value.has_nulls():
            return np.asarray(value)
        if find_spec("pyarrow") is None:  # Polars does not depend on it
            return _convert_polars_without_arrow(value)
    if any(hasattr(type(value), protocol) for protocol in ARROW_PROTOCOLS):
        return _import_from_arrow(value)
    return None


def _raise_if_missing(is_missing: Any) -> None:
    """Raise for the first true element of the boolean column ``is_missing``."""
    indices = np.flatnonzero(is_missing)
    if indices.size:
        raise make_missing_value_error([int(indices[0])])


def _convert_pandas_extension(column: Any) -> Array:
    if isinstance(column, sys.modules["pandas"].arrays.ArrowExtensionArray):
        return _import_from_arrow(column.__arrow_array__())
    _raise_if_missing(column.isna())
    array = np.asarray(column)
    return array.astype(TEXT) if not array.size and column.dtype.type is str else array


def _convert_polars_without_arrow(column: Any) -> Array:
    _raise_if_missing(column.is_null().to_numpy())
    if str(column.dtype.base_type()) in ("String", "Categorical", "Enum"):
        return np.array(column.to_list(), "T")
    if str(column.dtype) == "Binary":
        return np.array(column.to_list(), BYTES)
    return _import_from_arrow(column)  # raises the error that says how to install pyarrow


def _convert_table(named_columns: Sequence[tuple[Any, Any]], row_count: int) -> Array:
    """Stack columns in their common dtype, which must represent every value exactly."""
    arrays = []
    for name, column in named_columns:
        try:
            array: Any = try_convert(column)
            arrays.append(convert_strings(array) if array.dtype.kind == "O" else array)
        except OpError as error:
            raise type(error)(f"has a column {name!r} that {error}") from None
    if not arrays:
        return np.empty((row_count, 0))
    dtype_names = sorted({get_dtype_name(array.dtype) for array in arrays})
    is_numeric = all(array.dtype.kind in "biufc" for array in arrays)
    if (len(dtype_names) > 1 and not is_numeric) or len({array.shape for array in arrays}) > 1:
        raise DTypeError(f"needs columns of one shape and of compatible dtypes, got {dtype_names}")
    table = np.stack(arrays, axis=1)
    for index, ((name, _), array) in enumerate(zip(named_columns, arrays, strict=True)):
        if array.dtype.kind in "iu" and table.dtype.kind in "fc":
            with np.errstate(invalid="ignore"):
                is_exact = table[:, index].real.astype(array.dtype) == array
            # The cast back saturates, so it hides that the maximum was rounded up.
            is_exact &= table[:, index].real < np.iinfo(array.dtype).max + 1
            if not is_exact.all():
                raise DTypeError(
                    f"has a column {name!r} whose value {array[~is_exact][0]} would be rounded in "
                    f"the table's common dtype, {table.dtype}; cast the columns first"
                )
    return table


def _import_from_arrow(value: Any) -> Array:
    arrow = import_optional("pyarrow", "arrow")
    try:
        if not isinstance(value, arrow.Array | arrow.ChunkedArray):
            is_stream = hasattr(value, "__arrow_c_stream__")
            value = arrow.chunked_array(value) if is_stream else arrow.array(value)
        chunks = value.chunks if isinstance(value, arrow.ChunkedArray) else [value]
        for chunk in chunks:
            chunk.validate(full=True)
        chunks = [_decode_chunk(chunk) for chunk in chunks or [arrow.nulls(0, value.type)]]
        return _convert_arrow_array(chunks[0] if len(chunks) == 1 else arrow.concat_arrays(chunks))
    except arrow.ArrowInvalid as error:
        raise ArgumentError(f"is a damaged or unsupported Arrow array: {error}") from None
    except arrow.ArrowException as error:
        raise DTypeError(f"has an Arrow type that NumPy cannot represent: {error}") from None


def _decode_chunk(chunk: Any) -> Any:
    """Expand dictionary and run-end encodings, and give strings 64-bit offsets."""
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_dictionary(chunk.type):
        return _decode_chunk(chunk.dictionary).take(chunk.indices)
    if arrow.types.is_run_end_encoded(chunk.type):
        return _decode_chunk(import_optional("pyarrow.compute", "arrow").run_end_decode(chunk))
    large_type = _LARGE_TYPE_BY_STRING_TYPE.get(str(chunk.type).partition("[")[0])
    return chunk.cast(large_type) if large_type else chunk


def _convert_arrow_array(column: Any) -> Array:
    """Convert one decoded Arrow array."""
    arrow = sys.modules["pyarrow"]
    if column.null_count:
        _raise_if_missing(column.is_null())
    if arrow.types.is_struct(column.type):
        names = [field.name for field in column.type]
        return _convert_table(list(zip(names, column.flatten(), strict=True)), len(column))
    if arrow.types.is_fixed_size_list(column.type):
        try:
            values = _import_from_arrow(column.flatten())
        except OpError as error:
            raise type(error)(f"holds lists whose concatenation {error}") from None
        return values.reshape(len(column), column.type.list_size, *values.shape[1:])
    if isinstance(column.type, arrow.BaseExtensionType):
        if column.type.extension_name != "arrow.bool8":
            raise DTypeError(f"has the Arrow extension type {column.type}; convert it first")
        return np.asarray(column.storage).astype(bool)
    if str(column.type) not in _LARGE_TYPE_BY_STRING_TYPE:
        return np.asarray(column)
    dtype = TEXT if column.type == arrow.large_string() else BYTES
    if not len(column):
        return np.empty(0, dtype)
    _, offset_buffer, data = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(column) + 1, 8 * column.offset)
    buffer = np.frombuffer(data or b"", np.uint8)
    return strings_from_buffer(buffer, offsets[:-1], offsets[1:], dtype)
