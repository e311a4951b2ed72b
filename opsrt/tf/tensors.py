"""TensorFlow's ``TensorProto``, and the models that contain tensors."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from opsrt.core.dtypes import BYTES, Array
from opsrt.errors import FormatError
from opsrt.formats.tensors import documents, elements, wire
from opsrt.formats.tensors.documents import Document, Encoding
from opsrt.formats.tensors.elements import ElementType
from opsrt.formats.tensors.records import ReadOptions, TensorRecord, ValueSource, validate_shape
from opsrt.formats.tensors.storage import ByteRange, wrap_bytes
from opsrt.formats.tensors.tensor_format import TensorFormat
from opsrt.tf.messages import DATA_TYPE_NAMES, MESSAGE_CLASSES, REFERENCE_TYPE_OFFSET

_TYPE_TABLE = """
    1 float float32 float_val
    2 double float64 double_val
    3 int32 int32 int_val
    4 uint8 uint8 int_val
    5 int16 int16 int_val
    6 int8 int8 int_val
    7 string bytes string_val
    8 complex64 complex64 scomplex_val
    9 int64 int64 int64_val
    10 bool bool bool_val
    14 bfloat16 bfloat16 half_val
    17 uint16 uint16 int_val
    18 complex128 complex128 dcomplex_val
    19 half float16 half_val
    22 uint32 uint32 uint32_val
    23 uint64 uint64 uint64_val
    24 float8_e5m2 float8_e5m2 float8_val
    25 float8_e4m3fn float8_e4m3fn float8_val
    26 float8_e4m3fnuz float8_e4m3fnuz float8_val
    27 float8_e4m3b11fnuz float8_e4m3b11fnuz float8_val
    28 float8_e5m2fnuz float8_e5m2fnuz float8_val
    29 int4 int4 int_val
    30 uint4 uint4 int_val
    31 int2 int2 int_val
    32 uint2 uint2 int_val
    33 float4_e2m1fn float4_e2m1fn float8_val
    11 qint8 int8 int_val
    12 quint8 uint8 int_val
    13 qint32 int32 int_val
    15 qint16 int16 int_val
    16 quint16 uint16 int_val
"""
_TYPED_FIELDS: Mapping[str, np.dtype[Any]] = {
    "float_val": np.dtype(np.float32),
    "scomplex_val": np.dtype(np.float32),
    "double_val": np.dtype(np.float64),
    "dcomplex_val": np.dtype(np.float64),
    "int_val": np.dtype(np.int32),
    "half_val": np.dtype(np.int32),
    "int64_val": np.dtype(np.int64),
    "float8_val": np.dtype(np.uint8),
    "uint32_val": np.dtype(np.uint32),
    "uint64_val": np.dtype(np.uint64),
    "bool_val": np.dtype(bool),
    "string_val": BYTES,
}
_MAX_SHAPE_BYTES = 4096
_SAVED_MODEL_PATTERN = re.compile(rb"saved_model_schema_version|meta_graphs\s*:?\s*[{<]")
_SAVED_MODEL_FIRST_TAG = b"\x08"  # saved_model_schema_version


class TensorFlowFormat(TensorFormat):
    title = "a TensorFlow"
    tensor_class = MESSAGE_CLASSES["TensorProto"]
    element_types = elements.parse_type_table(_TYPE_TABLE)
    raw_field = "tensor_content"
    typed_fields = _TYPED_FIELDS
    default_strings = "bytes"

    def is_tensor(self, message: Any) -> bool:
        if message.DESCRIPTOR.full_name != "tensorflow.TensorProto" or not message.dtype:
            return False
        shape = message.tensor_shape
        if shape.ByteSize() > _MAX_SHAPE_BYTES:
            return False
        return not any(map(documents.has_wire_type_mismatch, [shape, *shape.dim]))

    def get_element_type(self, code: int) -> ElementType:
        if code > REFERENCE_TYPE_OFFSET:
            code -= REFERENCE_TYPE_OFFSET
        if code not in self.element_types and 0 < code < len(DATA_TYPE_NAMES):
            name = DATA_TYPE_NAMES[code]
            raise FormatError(f"a {name} tensor (DT_{name.upper()}) cannot be an array")
        return super().get_element_type(code)

    def parse_tensor(self, tensor: Any, document: Document, options: ReadOptions) -> TensorRecord:
        element_type = self.get_element_type(tensor.dtype)
        _, type_name, dtype, field_name, _ = element_type
        if tensor.tensor_shape.unknown_rank:
            raise FormatError("its rank is unknown")
        shape = validate_shape(dim.size for dim in tensor.tensor_shape.dim)
        count, fields = math.prod(shape), self.get_value_fields(tensor, document)
        if isinstance(raw := fields.get(self.raw_field), ByteRange):
            decode = partial(_decode_tensor_content, element_type, count, raw)
            return TensorRecord("", shape, type_name, "binary", dtype, decode)
        if unexpected := set(fields) - {field_name}:
            raise FormatError(
                f"{type_name} values belong in {field_name}, not in {min(unexpected)}"
            )
        decode = partial(_decode_typed_field, element_type, count, fields.get(field_name, b""))
        source: ValueSource = "values" if fields else "empty"
        return TensorRecord("", shape, type_name, source, dtype, decode, _may_expand=True)

    def encode_tensor(
        self, array: Array, element_type: ElementType, name: str
    ) -> tuple[Any, Array | None]:
        dims = [{"size": size} for size in array.shape]
        message = self.tensor_class(dtype=element_type.code, tensor_shape={"dim": dims})
        if element_type.is_string:
            message.string_val.extend(array.ravel().tolist())
            return message, None
        return message, elements.encode_raw(array, element_type) if array.size else None

    def open_model(self, source: Any, encoding: Encoding | None) -> Document:
        is_path = isinstance(source, str | os.PathLike)
        if is_path and os.path.isdir(source):
            candidates = (Path(source, f"saved_model.{suffix}") for suffix in ("pb", "pbtxt"))
            if (path := next(filter(Path.exists, candidates), None)) is None:
                raise FormatError(f"{source}: the directory has no saved_model.pb")
            source = path

        def select_class(content: ByteRange, is_text: bool) -> Any:
            if is_path and Path(source).suffix == ".meta":
                return MESSAGE_CLASSES["MetaGraphDef"]
            if is_text:
                is_saved_model = bool(_SAVED_MODEL_PATTERN.search(content.read_bytes(4096)))
            else:
                is_saved_model = content.read_bytes(1) == _SAVED_MODEL_FIRST_TAG
            return MESSAGE_CLASSES["SavedModel" if is_saved_model else "GraphDef"]

        return self.open_document(source, encoding, "model", select_class, _is_model)

    def iter_model_tensors(self, model: Any) -> Iterator[tuple[str, Any]]:
        for graph in get_graph_defs(model):
            functions = graph.library.function
            bodies = [(f"{function.signature.name}/", function.node_def) for function in functions]
            for prefix, nodes in ("", graph.node), *bodies:
                for node in nodes:
                    yield from _iter_attribute_tensors(node.attr, f"{prefix}{node.name}", node.op)


def get_graph_defs(model: Any) -> list[Any]:
    """Return the GraphDefs of a SavedModel, a MetaGraphDef or a GraphDef."""
    message_name = model.DESCRIPTOR.full_name
    if message_name == "tensorflow.SavedModel":
        return [meta_graph.graph_def for meta_graph in model.meta_graphs]
    if message_name == "tensorflow.MetaGraphDef":
        return [model.graph_def]
    return [model] if message_name == "tensorflow.GraphDef" else []


def _is_model(message: Any) -> bool:
    graphs = get_graph_defs(message)
    has_content = any(
        graph.node or graph.library.function or graph.HasField("versions") for graph in graphs
    )
    return has_content and all(node.op for graph in graphs for node in graph.node)


def _iter_attribute_tensors(
    attributes: Any, node_name: str, node_type: str = ""
) -> Iterator[tuple[str, Any]]:
    for key in sorted(attributes):
        value = attributes[key]
        name = node_name if (node_type, key) == ("Const", "value") else f"{node_name}/{key}"
        match value.WhichOneof("value"):
            case "tensor":
                yield name, value.tensor
            case "list":
                for index, tensor in enumerate(value.list.tensor):
                    yield f"{name}[{index}]", tensor
            case "func":
                yield from _iter_attribute_tensors(value.func.attr, name)


def _decode_typed_field(element_type: ElementType, count: int, values: Any, mmap: bool) -> Array:
    """Decode ``count`` elements. If fewer are stored, the last one, or else zero, is repeated."""
    if element_type.is_string:
        array = elements.decode_strings(values)
    else:
        numbers = np.frombuffer(values, np.uint8) if type(values) is bytes else values
        field_dtype = _TYPED_FIELDS[element_type.field_name]
        array = elements.decode_typed_field(numbers, element_type, field_dtype, mmap)
    if array.size > count:
        raise FormatError(f"its shape needs {count:,} value(s), but it stores {array.size:,}")
    if array.size == count:
        return array
    expanded = np.zeros(count, element_type.dtype)
    if array.size:
        expanded[: array.size], expanded[array.size :] = array, array[-1:]
    elif element_type.is_string:
        expanded.fill(b"")
    return expanded


def _decode_tensor_content(
    element_type: ElementType, count: int, raw: ByteRange, mmap: bool
) -> Array:
    if element_type.is_string:
        return _decode_string_content(count, raw)
    if raw.size != (expected := count * element_type.dtype.itemsize):
        raise FormatError(f"its shape needs {expected:,} bytes, but it has {raw.size:,}")
    data = raw.read_array(mmap)
    # A sub-byte element takes a whole byte, and TensorFlow's C++ may sign-extend it.
    if element_type.is_sub_byte and data.max() >> element_type.bit_width:
        mask = (1 << element_type.bit_width) - 1
        minimum = -(mask + 1) // 2 if element_type.name.startswith("int") else 0
        elements.check_range(data.view(np.int8), minimum, mask, element_type.name)
        data = data & mask
    return elements.decode_raw(data, element_type.dtype)


def _decode_string_content(count: int, raw: ByteRange) -> Array:
    """Decode ``count`` strings: all their lengths as varints, followed by all their bytes."""
    if count > raw.size:
        raise FormatError(f"its shape needs {count:,} strings, but it has {raw.size:,} bytes")
    data = raw.read_bytes()
    with wrap_bytes(data).open() as file:
        lengths = [wire.read_varint(file, file.read(1)) for _ in range(count)]
        offsets = list(accumulate(lengths, initial=file.tell()))
    if offsets[-1] != len(data):
        raise FormatError(f"its strings need {offsets[-1]:,} bytes, but it has {len(data):,}")
    return np.fromiter((data[start:end] for start, end in pairwise(offsets)), BYTES, count)


TENSORFLOW = TensorFlowFormat()
