"""ONNX's ``TensorProto`` and ``SparseTensorProto``."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opsrt.core.dtypes import BYTES, TEXT, Array
from opsrt.errors import ArgumentError, FormatError
from opsrt.files import atomic_write
from opsrt.formats.tensors import documents, elements, wire
from opsrt.formats.tensors.documents import Document, Encoding
from opsrt.formats.tensors.elements import ElementType, FieldValues
from opsrt.formats.tensors.records import ReadOptions, TensorRecord, ValueSource, validate_shape
from opsrt.formats.tensors.storage import ByteRange
from opsrt.formats.tensors.tensor_format import TensorFormat
from opsrt.onnx import external_data, model_traversal
from opsrt.runtime.buffers import get_zero_value

_TYPE_TABLE = """
    1 float float32 float_data
    2 uint8 uint8 int32_data
    3 int8 int8 int32_data
    4 uint16 uint16 int32_data
    5 int16 int16 int32_data
    6 int32 int32 int32_data
    7 int64 int64 int64_data
    8 string bytes string_data
    9 bool bool int32_data
    10 float16 float16 int32_data
    11 double float64 double_data
    12 uint32 uint32 uint64_data
    13 uint64 uint64 uint64_data
    14 complex64 complex64 float_data
    15 complex128 complex128 double_data
    16 bfloat16 bfloat16 int32_data
    17 float8e4m3fn float8_e4m3fn int32_data
    18 float8e4m3fnuz float8_e4m3fnuz int32_data
    19 float8e5m2 float8_e5m2 int32_data
    20 float8e5m2fnuz float8_e5m2fnuz int32_data
    21 uint4 uint4 int32_data
    22 int4 int4 int32_data
    23 float4e2m1 float4_e2m1fn int32_data
    24 float8e8m0 float8_e8m0fnu int32_data
    25 uint2 uint2 int32_data
    26 int2 int2 int32_data
    27 float6e2m3 float6_e2m3fn int32_data
    28 float6e3m2 float6_e3m2fn int32_data
"""
_TYPED_FIELDS: Mapping[str, np.dtype[Any]] = {
    "float_data": np.dtype(np.float32),
    "double_data": np.dtype(np.float64),
    "int32_data": np.dtype(np.int32),
    "int64_data": np.dtype(np.int64),
    "uint64_data": np.dtype(np.uint64),
    "string_data": BYTES,
}
_MAX_HEADER_BYTES = 4096


class OnnxFormat(TensorFormat):
    title = "an ONNX"
    tensor_class = onnx.TensorProto
    element_types = elements.parse_type_table(_TYPE_TABLE)
    raw_field = "raw_data"
    typed_fields = _TYPED_FIELDS
    default_strings = "text"

    def is_tensor(self, message: Any) -> bool:
        name = message.DESCRIPTOR.full_name
        is_dense = name == "onnx.TensorProto" and bool(message.data_type)
        return is_dense or name == "onnx.SparseTensorProto"

    def open_model(self, source: Any, encoding: Encoding | None) -> Document:
        return self.open_document(source, encoding, "model", lambda *_: onnx.ModelProto, _is_model)

    def iter_model_tensors(self, model: Any) -> Iterator[tuple[str, Any]]:
        return model_traversal.iter_tensors(model)

    def parse_tensor(self, tensor: Any, document: Document, options: ReadOptions) -> TensorRecord:
        if hasattr(tensor, "indices"):
            return self._parse_sparse_tensor(tensor, document, options)
        element_type, shape = self.get_element_type(tensor.data_type), validate_shape(tensor.dims)
        count, fields = math.prod(shape), self.get_value_fields(tensor, document)
        if tensor.HasField("segment"):
            raise FormatError("it is one segment of a tensor, which is not supported")
        allowed = [element_type.field_name] + ([] if element_type.is_string else [self.raw_field])
        if len(fields) > 1 or not set(fields) <= set(allowed):
            raise FormatError(
                f"{element_type.name} values belong in one of {allowed}, "
                f"not in {' and '.join(fields)}"
            )
        is_external = tensor.data_location == onnx.TensorProto.EXTERNAL
        source: ValueSource
        if isinstance(raw := fields.get(self.raw_field), ByteRange):
            source, decode = "binary", partial(_decode_raw_data, element_type, count, raw)
        elif is_external and not fields and not element_type.is_string:
            entries = {entry.key: entry.value for entry in tensor.external_data}
            size, root = element_type.get_byte_count(count), options.get("root")
            locate = partial(external_data.locate_data, entries, size, document.path, root)
            source, decode = "external", partial(_decode_external_data, element_type, count, locate)
        else:
            source, values = "values" if fields else "empty", next(iter(fields.values()), ())
            decode = partial(_decode_typed_field, element_type, count, values)
        return TensorRecord("", shape, element_type.name, source, element_type.dtype, decode)

    def _parse_sparse_tensor(
        self, tensor: Any, document: Document, options: ReadOptions
    ) -> TensorRecord:
        shape = validate_shape(tensor.dims)
        values = self.parse_tensor(tensor.values, document, options)
        has_indices = tensor.HasField("indices") or math.prod(values.shape)
        indices = self.parse_tensor(tensor.indices, document, options) if has_indices else None

        def decode_dense(_mmap: bool) -> Array:
            dense = np.full(math.prod(shape), get_zero_value(values._dtype), values._dtype)
            if indices:
                dense[_flatten_indices(indices, values.shape, shape)] = values._decode(False)
            return dense

        source, dtype = values.value_source, values._dtype
        return TensorRecord(
            "", shape, values.type_name, source, dtype, decode_dense, _may_expand=True
        )

    def encode_tensor(
        self, array: Array, element_type: ElementType, name: str
    ) -> tuple[Any, Array | None]:
        message = onnx.TensorProto(dims=array.shape, data_type=element_type.code, name=name or None)
        if element_type.is_string:
            message.string_data.extend(array.ravel().tolist())
            return message, None
        data = elements.encode_raw(array, element_type)
        return message, elements.pack_bits(data, element_type) if element_type.is_sub_byte else data

    def format_size_error(self) -> str:
        return f"{super().format_size_error()}; save_tensor stores it as external data"

    def save_tensor(
        self,
        path: str | os.PathLike[str],
        array: Any,
        *,
        name: str = "",
        format: Encoding | None = None,
        external: bool = False,
    ) -> None:
        """Write ``array`` to ``path`` atomically: a failure leaves an existing file unchanged.

        With ``external``, and always from 2 GiB, the values are written to ``<path>.data``.
        """
        array, element_type = self.convert_array(array)
        message_size = element_type.get_byte_count(array.size) + _MAX_HEADER_BYTES
        if not external and message_size < wire.MAX_MESSAGE_BYTES:
            super().save_tensor(path, array, name=name, format=format)
            return
        message, payload = self.encode_tensor(array, element_type, name)
        if payload is None:
            raise ArgumentError("ONNX cannot store strings as external data")
        data_path = Path(f"{os.fspath(path)}.data")
        message.data_location = onnx.TensorProto.EXTERNAL
        for key, value in ("location", data_path.name), ("offset", 0), ("length", payload.size):
            message.external_data.add(key=key, value=str(value))
        header = message.SerializeToString()
        if documents.is_text_encoding(Path(path), format):
            header = self.convert_to_text(header)
        with atomic_write(path) as file:
            file.write(header)
            file.flush()  # detect a full disk before the old data file is replaced
            with atomic_write(data_path) as data_file:
                data_file.write(payload.data)


def _is_model(message: Any) -> bool:
    if message.DESCRIPTOR.full_name == "onnx.ModelProto":
        return bool(message.HasField("graph"))
    return message.DESCRIPTOR.full_name in ("onnx.GraphProto", "onnx.FunctionProto")


def _decode_typed_field(
    element_type: ElementType, count: int, values: FieldValues, mmap: bool
) -> Array:
    """Decode ``count`` elements. Elements of 2 or 4 bits are packed, a byte in each value."""
    is_packed = element_type.bit_width in (2, 4)
    if element_type.is_string:
        array = elements.decode_strings(values)
    else:
        stored_type = element_type._replace(dtype=np.dtype(np.uint8)) if is_packed else element_type
        field_dtype = _TYPED_FIELDS[element_type.field_name]
        array = elements.decode_typed_field(values, stored_type, field_dtype, mmap)
    expected = element_type.get_byte_count(count) if is_packed else count
    if array.size != expected:
        raise FormatError(f"its shape needs {expected:,} value(s), but it stores {array.size:,}")
    return elements.unpack_bits(array, element_type, count) if is_packed else array


def _decode_raw_data(element_type: ElementType, count: int, raw: ByteRange, mmap: bool) -> Array:
    if raw.size != (expected := element_type.get_byte_count(count)):
        raise FormatError(f"its shape needs {expected:,} bytes, but it has {raw.size:,}")
    data = raw.read_array(mmap)
    if element_type.is_sub_byte:
        return elements.unpack_bits(data, element_type, count)
    return elements.decode_raw(data, element_type.dtype)


def _decode_external_data(
    element_type: ElementType, count: int, locate_data: Callable[[], ByteRange], mmap: bool
) -> Array:
    return _decode_raw_data(element_type, count, locate_data(), mmap)


def _flatten_indices(
    indices: TensorRecord, values_shape: tuple[int, ...], dense_shape: tuple[int, ...]
) -> Array:
    """Return a sparse tensor's ``indices``, flat or one row of coordinates each, as flat ones."""
    valid_shapes = values_shape, (*values_shape, len(dense_shape))
    if len(values_shape) != 1 or indices.shape not in valid_shapes:
        raise FormatError(
            f"sparse indices of shape {indices.shape} do not match values of shape {values_shape}"
        )
    if indices._dtype.kind not in "iu":
        raise FormatError(f"sparse indices must be integers, got {indices.type_name}")
    sizes = (math.prod(dense_shape),) if indices.shape == values_shape else dense_shape
    columns = indices._decode(False).reshape(*values_shape, len(sizes)).T
    flat_indices = np.zeros(values_shape, np.int64)
    for column, size in zip(columns, sizes, strict=True):
        elements.check_range(column, 0, size - 1, "a sparse index")
        flat_indices = flat_indices * size + column.astype(np.int64)
    return flat_indices


ONNX = OnnxFormat()


def get_dtype(data_type: int) -> np.dtype[Any]:
    """Return the dtype that graph values of the ONNX ``data_type`` have. Strings are text."""
    element_type = ONNX.get_element_type(data_type)
    return TEXT if element_type.is_string else element_type.dtype
