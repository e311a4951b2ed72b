"""The parts of TensorFlow's messages that opsrt reads, in a descriptor pool of their own."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_DATA_TYPE_LIST = (
    "invalid float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 "
    "bfloat16 qint16 quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2 "
    "float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz int4 uint4 int2 uint2 "
    "float4_e2m1fn"
)
DATA_TYPE_NAMES = _DATA_TYPE_LIST.split()
REFERENCE_TYPE_OFFSET = 100  # a reference type's code is its value type's code plus this

# A field is name:number:type. The type prefix * means repeated, {} a map from strings, ? a oneof.
_MESSAGE_FIELDS = {
    "Dim": "size:1:int64 name:2:string",
    "TensorShapeProto": "dim:2:*Dim unknown_rank:3:bool",
    "Opaque": "",
    "TensorProto": """dtype:1:DataType tensor_shape:2:TensorShapeProto version_number:3:int32
        tensor_content:4:bytes float_val:5:*float double_val:6:*double int_val:7:*int32
        string_val:8:*bytes scomplex_val:9:*float int64_val:10:*int64 bool_val:11:*bool
        dcomplex_val:12:*double half_val:13:*int32 resource_handle_val:14:*Opaque
        variant_val:15:*Opaque uint32_val:16:*uint32 uint64_val:17:*uint64 float8_val:18:bytes""",
    "ListValue": """s:2:*bytes i:3:*int64 f:4:*float b:5:*bool type:6:*DataType
        shape:7:*TensorShapeProto tensor:8:*TensorProto func:9:*NameAttrList""",
    "AttrValue": """list:1:?ListValue s:2:?bytes i:3:?int64 f:4:?float b:5:?bool type:6:?DataType
        shape:7:?TensorShapeProto tensor:8:?TensorProto placeholder:9:?string
        func:10:?NameAttrList""",
    "NameAttrList": "name:1:string attr:2:{}AttrValue",
    "NodeDef": "name:1:string op:2:string input:3:*string device:4:string attr:5:{}AttrValue",
    "ArgDef": "name:1:string type:3:DataType",
    "OpDef": "name:1:string input_arg:2:*ArgDef output_arg:3:*ArgDef",
    "FunctionDef": "signature:1:OpDef node_def:3:*NodeDef ret:4:{}string",
    "FunctionDefLibrary": "function:1:*FunctionDef",
    "VersionDef": "producer:1:int32",
    "GraphDef": "node:1:*NodeDef library:2:FunctionDefLibrary versions:4:VersionDef",
    "MetaGraphDef": "graph_def:2:GraphDef",
    "SavedModel": "saved_model_schema_version:1:int64 meta_graphs:2:*MetaGraphDef",
}
_Field = descriptor_pb2.FieldDescriptorProto


def _add_field(message: Any, name: str, number: int, declaration: str) -> None:
    """Add a field to ``message``. ``declaration`` is its type, with an optional prefix."""
    field = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
    type_name = declaration.lstrip("*?{}")
    if declaration[0] in "*{":
        field.label = _Field.LABEL_REPEATED
    if declaration[0] == "?":
        field.oneof_index = 0
    if declaration[0] == "{":
        entry = message.nested_type.add(name=f"{name.title()}Entry", options={"map_entry": True})
        _add_field(entry, "key", 1, "string")
        _add_field(entry, "value", 2, type_name)
        type_name = f"{message.name}.{entry.name}"
    if type_name.islower():
        field.type = getattr(_Field, f"TYPE_{type_name.upper()}")
    else:
        field.type = _Field.TYPE_ENUM if type_name == "DataType" else _Field.TYPE_MESSAGE
        field.type_name = f".tensorflow.{type_name}"


def _build_message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="opsrt", package="tensorflow", syntax="proto3")
    data_type_enum = file.enum_type.add(name="DataType")
    for code, name in enumerate(DATA_TYPE_NAMES):
        data_type_enum.value.add(name=f"DT_{name.upper()}", number=code)
        data_type_enum.value.add(name=f"DT_{name.upper()}_REF", number=code + REFERENCE_TYPE_OFFSET)
    for name, fields in _MESSAGE_FIELDS.items():
        message = file.message_type.add(name=name)
        if "?" in fields:
            message.oneof_decl.add(name="value")
        for field_name, number, declaration in (field.split(":") for field in fields.split()):
            _add_field(message, field_name, int(number), declaration)
    pool: Any = descriptor_pool.DescriptorPool()
    descriptors = pool.AddSerializedFile(file.SerializeToString()).message_types_by_name
    return {name: message_factory.GetMessageClass(descriptors[name]) for name in _MESSAGE_FIELDS}


MESSAGE_CLASSES = _build_message_classes()
