"""A TensorFlow node as a callable."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

from opsrt.core.dtypes import get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.core.spec import Spec
from opsrt.errors import DTypeError, FormatError
from opsrt.formats.importer.adapter_table import Adapter
from opsrt.formats.importer.nodes import Node, convert_to_value
from opsrt.formats.importer.tracing import get_spec
from opsrt.formats.tensors.documents import Document
from opsrt.formats.tensors.records import ReadOptions
from opsrt.tf.adapters import TABLE
from opsrt.tf.messages import MESSAGE_CLASSES
from opsrt.tf.tensors import TENSORFLOW

# These attributes only repeat the number or the dtypes of the inputs.
_REDUNDANT_ATTRIBUTES = frozenset(
    {"N", "T", "TI", "Tk", "Index", "SrcT", "Taxis", "Tdim", "Tidx", "Tindex", "Tindices", "Tlen"}
    | {"Tparams", "Tperm", "Tshape", "Tsplits", "Tcrops", "Tblock_shape", "Tmultiples"}
    | {
        "Tnumsegments",
        "Tpaddings",
        "Tshift",
        "T_threshold",
        "index_type",
        "num_row_partition_tensors",
    }
)
_SHAPE_PRESERVING_TYPES = ("PreventGradient", "EnsureShape", "Erfc")
# The defaults of the attributes that hold an output's dtype, which a graph may strip.
_DEFAULT_DTYPES = {"output_type": "int64", "index_type": "int32", "dtype": "int32"}


def get_value_name(reference: str) -> str:
    """Return the canonical form of ``"node:index"``, which omits the index 0."""
    return reference.removesuffix(":0")


def get_node_name(reference: str) -> str:
    """Return the node of a value reference, or of a control dependency ``"^node"``."""
    return reference.removeprefix("^").partition(":")[0]


def _parse_shape(message: Any) -> list[int | None] | None:
    if message.unknown_rank:
        return None
    return [dim.size if dim.size >= 0 else None for dim in message.dim]


class TensorFlowNode(Node):
    def __init__(self, proto: Any, document: Document, options: ReadOptions) -> None:
        self.proto, self._document, self._options = proto, document, options
        self.type, self.name, self.output_count = proto.op, proto.name, None
        self.input_names = [get_value_name(name) for name in proto.input if name[:1] != "^"]
        self.adapter, self.attributes = TABLE.find_adapter("", self.type, 1), {}
        if self.type == "Const":
            self.adapter = Adapter(partial(self.parse_attribute, "value"))
        elif self.adapter is not None:
            ignored = _REDUNDANT_ATTRIBUTES - self.adapter.parameters.keys()
            # A leading underscore marks an annotation for TensorFlow's own runtime.
            names = (name for name in proto.attr if name not in ignored and name[:1] != "_")
            self.attributes = {name: self.parse_attribute(name) for name in sorted(names)}

    def to_plain_data(self) -> dict[str, Any]:
        """Return the bytes from which ``from_plain_data`` rebuilds this node."""
        return {"node": self.proto.SerializeToString()}

    @classmethod
    def from_plain_data(cls, data: Mapping[str, Any]) -> Self:
        proto = MESSAGE_CLASSES["NodeDef"].FromString(data["node"])
        return cls(proto, Document(proto, "NodeDef"), {})

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_object("tensorflow node", data=self.to_plain_data())

    def __call__(self, *inputs: Any) -> Any:
        if "T" in self.proto.attr and self.proto.attr["T"].WhichOneof("value") == "type":
            expected = self.parse_attribute("T")
            actual = [convert_to_value(item).dtype for item in inputs]
            if not expected.hasobject and expected not in actual:
                raise DTypeError(
                    f"{self.type}: the node's T is {get_dtype_name(expected)}, "
                    f"got {', '.join(map(get_dtype_name, actual))}"
                )
        return super().__call__(*inputs)

    def get_output_name(self, index: int) -> str:
        return get_value_name(f"{self.name}:{index}")

    def parse_attribute(self, name: str) -> Any:
        """Return the attribute ``name`` as a Python value, a dtype or an array."""
        if name not in self.proto.attr:
            raise FormatError(f"the attribute {name!r} is missing")
        value = self.proto.attr[name]
        field_name = value.WhichOneof("value") or "list"
        if field_name != "list":
            return self._parse_item(field_name, getattr(value, field_name))
        fields = value.list.ListFields()
        return [self._parse_item(field.name, item) for field, items in fields for item in items]

    def _parse_item(self, field_name: str, item: Any) -> Any:
        """Convert one ``item`` of the ``AttrValue`` field ``field_name``."""
        if field_name == "tensor":
            return TENSORFLOW.make_record(self.name, item, self._document, self._options).numpy()
        if field_name == "type":
            return TENSORFLOW.get_element_type(item).dtype
        if field_name == "s":
            return item.decode(errors="surrogateescape")
        return _parse_shape(item) if field_name == "shape" else item

    def infer_output_specs(self, inputs: Sequence[Any]) -> list[Spec]:
        assert self.adapter is not None
        if self.type in _SHAPE_PRESERVING_TYPES:
            return [get_spec(inputs[0])]

        def resolve_dtype(name: str) -> Any:
            """Return the dtype for an entry of ``Adapter.output_dtypes``."""
            if name == "T" and "Tparams" in self.proto.attr:
                name = "Tparams"
            if name in self.proto.attr:
                return self.parse_attribute(name)
            return inputs[0].dtype if name == "T" else _DEFAULT_DTYPES.get(name, name)

        output_count = self.attributes.get("num_split", self.attributes.get("num", 1))
        dtypes = list(map(resolve_dtype, self.adapter.output_dtypes or ["T"] * output_count))
        shapes: list[Any] = [[None] * rank for rank in self.adapter.output_ranks]
        return list(map(Spec, shapes or [None] * len(dtypes), dtypes))
