"""A NumPy-backed runtime for custom ops: write a kernel once, get inference, tests and speed."""

import importlib
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from opsrt import version_1_pickles as _version_1_pickles
from opsrt.core import backward as _backward
from opsrt.core import lazy_arrays as _lazy_arrays
from opsrt.core import op_pickling as _op_pickling
from opsrt.core import pickling as _pickling
from opsrt.core import registry as _registry
from opsrt.core.backward import declare_backward_slots
from opsrt.core.decorator import op
from opsrt.core.dtypes import (
    AnyArray,
    Array,
    BFloat16,
    Bool,
    Bytes,
    Complex,
    Float16,
    Float32,
    Float64,
    Floats,
    Int8,
    Int16,
    Int32,
    Int64,
    Integers,
    Numbers,
    Strings,
    Text,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
)
from opsrt.core.markers import (
    Among,
    Arg,
    Between,
    Cotangent,
    DType,
    Like,
    Promoted,
    Rank,
    Remedy,
    Skipped,
    SurrogateGradient,
)
from opsrt.core.op import Op
from opsrt.core.pickling import restore_pickle
from opsrt.core.plan import Plan
from opsrt.core.registry import call, get, names
from opsrt.core.slots import ALLOCATED, Slot
from opsrt.core.spec import Shape, Size, Spec, axis_index, broadcast_shapes, known, same_shape
from opsrt.engine.kernel_tools import (
    Border,
    cast_scalar_checked,
    coordinates,
    get_image_axes,
    merge_channels,
    sample,
    split_channels,
    stencil,
)
from opsrt.engine.routines.accumulation.api import accumulate_at
from opsrt.engine.routines.copy.api import copy_into, make_contiguous, take_into
from opsrt.engine.routines.index_checks import check_indices
from opsrt.engine.routines.resampling.api import resample
from opsrt.engine.routines.resampling.taps import FixedPointTaps, Taps
from opsrt.engine.routines.sequential.api import loop
from opsrt.engine.routines.strings.api import (
    get_byte_lengths,
    strings_from_buffer,
    strings_to_buffer,
)
from opsrt.engine.routines.unique.api import factorize_values
from opsrt.engine.tracing.autodiff import stop_gradient
from opsrt.errors import (
    ArgumentError,
    DeclarationError,
    DTypeError,
    FormatError,
    GradientError,
    OpError,
    ShapeError,
    TraceError,
    UnknownOpError,
)
from opsrt.graph.fusion import fuse
from opsrt.runtime.blas import limit_blas_threads, multiply_matrices
from opsrt.runtime.buffers import check_size, empty, full, get_zero_value
from opsrt.runtime.python_threads import each
from opsrt.runtime.settings import config, get_settings
from opsrt.runtime.thresholds import reaches_threshold

if TYPE_CHECKING:
    from opsrt import onnx as onnx
    from opsrt import ops
    from opsrt import testing as testing
    from opsrt import tf as tf
    from opsrt import torch as torch
    from opsrt.graph.explanation import explain
    from opsrt.graph.gradients import grad, value_and_grad, vjp
    from opsrt.graph.tracing import Graph, trace

__version__ = "0.1.0"

# The submodules that need optional dependencies are left out, so that ``import *`` works.
__all__ = [
    "ALLOCATED",
    "Among",
    "AnyArray",
    "Arg",
    "ArgumentError",
    "Array",
    "BFloat16",
    "Between",
    "Bool",
    "Border",
    "Bytes",
    "Complex",
    "Cotangent",
    "DType",
    "DTypeError",
    "DeclarationError",
    "FixedPointTaps",
    "Float16",
    "Float32",
    "Float64",
    "Floats",
    "FormatError",
    "GradientError",
    "Graph",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "Integers",
    "Like",
    "Numbers",
    "Op",
    "OpError",
    "Plan",
    "Promoted",
    "Rank",
    "Remedy",
    "Shape",
    "ShapeError",
    "Size",
    "Skipped",
    "Slot",
    "Spec",
    "Strings",
    "SurrogateGradient",
    "Taps",
    "Text",
    "TraceError",
    "UInt8",
    "UInt16",
    "UInt32",
    "UInt64",
    "UnknownOpError",
    "accumulate_at",
    "axis_index",
    "broadcast_shapes",
    "call",
    "cast_scalar_checked",
    "check_indices",
    "check_size",
    "config",
    "coordinates",
    "copy_into",
    "declare_backward_slots",
    "each",
    "empty",
    "explain",
    "factorize_values",
    "full",
    "fuse",
    "get",
    "get_byte_lengths",
    "get_image_axes",
    "get_settings",
    "get_zero_value",
    "grad",
    "known",
    "limit_blas_threads",
    "loop",
    "make_contiguous",
    "merge_channels",
    "multiply_matrices",
    "names",
    "op",
    "ops",
    "reaches_threshold",
    "resample",
    "restore_pickle",
    "same_shape",
    "sample",
    "split_channels",
    "stencil",
    "stop_gradient",
    "strings_from_buffer",
    "strings_to_buffer",
    "take_into",
    "trace",
    "value_and_grad",
    "vjp",
]

# This module is the composition root: it connects ``core`` to the layers above it, each of which
# is imported on first use.
_LAZY_SUBMODULES = ("onnx", "ops", "testing", "tf", "torch")
_MODULE_BY_LAZY_NAME = {
    **dict.fromkeys(["Graph", "trace"], "graph.tracing"),
    **dict.fromkeys(["grad", "value_and_grad", "vjp"], "graph.gradients"),
    "explain": "graph.explanation",
}


def _import_lazily(module: str, name: str) -> Callable[..., Any]:
    """Return a proxy for the function ``name`` that imports ``opsrt.<module>`` when called."""

    def call_function(*args: Any, **kwargs: Any) -> Any:
        return attrgetter(name)(importlib.import_module(f"opsrt.{module}"))(*args, **kwargs)

    return call_function


_registry.builtin_loaders.append(_import_lazily("ops", "_load_ops"))
_backward.vjp_functions.append(_import_lazily(_MODULE_BY_LAZY_NAME["vjp"], "vjp"))
_lazy_arrays.handler_by_marker |= {
    _lazy_arrays.DASK_MARKER: _lazy_arrays.LazyArrayHandler(
        _import_lazily("dask", "call_function"), _import_lazily("dask", "get_chunked_spec")
    ),
}
_pickling.restorer_by_kind |= {
    "op": _op_pickling.restore_op,
    "plan": _import_lazily("core.op", "restore_plan"),
    "spec": Spec,
    "graph": _import_lazily("graph.tracing", "restore_graph"),
    "fused function": fuse,
    "gradient function": _import_lazily("graph.gradients", "restore_gradient_function"),
    "runtime check": _import_lazily("formats.importer.runtime_checks", "RuntimeCheck"),
    "result": _op_pickling.restore_result,
    "numbered outputs": _import_lazily("core.results", "make_numbered_outputs"),
    "onnx node": _import_lazily("onnx.nodes", "OnnxNode.from_plain_data"),
    "tensorflow node": _import_lazily("tf.nodes", "TensorFlowNode.from_plain_data"),
}
_version_1_pickles.install_import_hook()

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelled name

    def __getattr__(name: str) -> Any:
        if name in _LAZY_SUBMODULES:
            return importlib.import_module(f"opsrt.{name}")
        if name in _MODULE_BY_LAZY_NAME:
            return getattr(importlib.import_module(f"opsrt.{_MODULE_BY_LAZY_NAME[name]}"), name)
        raise AttributeError(f"module 'opsrt' has no attribute {name!r}")
