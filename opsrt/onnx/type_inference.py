"""Conversions between specs and ONNX's ``TypeProto``, and ONNX's inference for one node."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

from opsrt.core.spec import Spec
from opsrt.errors import FormatError
from opsrt.formats.importer.tracing import get_spec, is_traced
from opsrt.onnx.tensors import ONNX, get_dtype

_MAX_INFERENCE_ELEMENTS = 64  # inference reads only small constants, such as shapes and axes


def parse_spec(type_proto: Any) -> Spec:
    if not type_proto.HasField("tensor_type"):
        raise FormatError(f"{type_proto.WhichOneof('value')} values are not supported")
    tensor_type = type_proto.tensor_type
    sizes = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in tensor_type.shape.dim
    ]
    return Spec(sizes if tensor_type.HasField("shape") else None, get_dtype(tensor_type.elem_type))


def make_type_proto(value: Any) -> Any:
    """Return the type of an array or a traced value. An omitted input, ``None``, has no type."""
    if value is None:
        return onnx.TypeProto()
    _, element_type = ONNX.convert_array(np.empty(0, value.dtype))
    return helper.make_tensor_type_proto(element_type.code, get_spec(value).shape)


def infer_node_specs(
    schema: Any, node: Any, inputs: Mapping[str, Any], opsets: Mapping[str, int]
) -> dict[str, Spec]:
    """Return the spec of each output of ``node`` that ONNX can infer from the named ``inputs``."""
    types = {name: make_type_proto(value) for name, value in inputs.items()}
    constants = {
        name: numpy_helper.from_array(value)
        for name, value in inputs.items()
        if not is_traced(value)
        and value.size <= _MAX_INFERENCE_ELEMENTS
        and value.dtype.kind in "iuf"
    }
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    try:
        inferred = shape_inference.infer_node_outputs(
            schema, node, types, constants, opset_imports=imports
        )
    except (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        raise FormatError(f"{node.op_type}: {error}") from None
    return {name: parse_spec(type_proto) for name, type_proto in inferred.items() if name}
