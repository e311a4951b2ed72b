"""The dtypes that ONNX Runtime's CPU kernels implement, for the operators that lack some."""

from typing import Any

import numpy as np
import onnx

from opsrt.core.dtypes import NUMBERS, get_dtype_name
from opsrt.engine.ir.types import DType, is_float, is_half
from opsrt.errors import FormatError

_EXPORTED_DTYPES = {*NUMBERS, "bool", "text"}
_FLOATS = "float32 float64"
_INTEGERS = "uint8 int8 uint16 int16 uint32 int32 uint64 int64"
_WIDE_NUMBERS = f"int32 int64 {_FLOATS}"
# Each list is in order of preference.
_KERNEL_DTYPES = {
    op_type: dtype_names.split()
    for op_types, dtype_names in {
        "Add Sub Mul Div Mod Abs Less LessOrEqual Greater GreaterOrEqual": f"{_INTEGERS} {_FLOATS}",
        "Equal": f"bool {_INTEGERS} {_FLOATS} text",
        "Floor Ceil Round Sqrt Reciprocal Pow Exp Log Sin Cos Tanh IsNaN IsInf": _FLOATS,
        "Softmax LogSoftmax MaxPool": _FLOATS,
        "Tan Asin Acos Atan Erf Conv ConvTranspose AveragePool Resize": "float32",
        "Max Min Clip": f"uint8 int8 int32 uint32 int64 uint64 {_FLOATS}",
        "Neg ReduceSum ReduceProd ReduceMax ReduceMin CumSum MatMul TopK": _WIDE_NUMBERS,
        "Where": f"uint8 {_WIDE_NUMBERS} text",
        "Pad": f"bool uint8 int8 int32 uint32 int64 uint64 {_FLOATS}",
        "Expand ScatterElements": f"bool {_INTEGERS} {_FLOATS} text",
        "BitShift": "uint8 uint32 uint64",
    }.items()
    for op_type in op_types.split()
}
# The inputs that have the kernel's dtype, unless all do.
_DATA_INPUTS = {
    **dict.fromkeys(["ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"], (0,)),
    **dict.fromkeys(["CumSum", "TopK", "Expand", "Resize"], (0,)),
    **dict.fromkeys(["Pad", "ScatterElements"], (0, 2)),
    "Where": (1, 2),
}
_PREDICATES = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN", "IsInf"}


def get_data_type(dtype: DType) -> Any:
    """Return the ``TensorProto.DataType`` of ``dtype``."""
    name = get_dtype_name(dtype)
    if name not in _EXPORTED_DTYPES:
        raise FormatError(f"ONNX operators do not compute with dtype {name}")
    is_text = name == "text"
    return onnx.TensorProto.STRING if is_text else onnx.helper.np_dtype_to_tensor_dtype(dtype)


def list_data_inputs(op_type: str, input_count: int) -> list[int]:
    """Return the indices of the inputs of ``op_type`` that have the dtype of its kernel."""
    return [k for k in _DATA_INPUTS.get(op_type, range(input_count)) if k < input_count]


def is_predicate(op_type: str) -> bool:
    return op_type in _PREDICATES


def select_kernel_dtype(op_type: str, dtype: DType) -> DType:
    """Return the dtype in which ``op_type`` runs on inputs of ``dtype``.

    It holds every value of ``dtype``, except that uint64 may wrap to int64, and float64 is rounded
    for an operator that has only float32.
    """
    name, supported = get_dtype_name(dtype), _KERNEL_DTYPES.get(op_type)
    if supported is None or name in supported:
        return dtype
    if is_half(dtype) or (is_float(dtype) and "float32" in supported):
        return np.dtype(np.float32)
    if name == "uint64" and "int64" in supported:
        return np.dtype(np.int64)
    for candidate in supported:
        if "text" not in (name, candidate) and np.can_cast(dtype, candidate):
            return np.dtype(candidate)
    raise FormatError(f"ONNX's {op_type} has no kernel for dtype {name}")
