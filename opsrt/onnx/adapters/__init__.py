"""The adapters from ONNX's operators to ops, in one module for each family."""

from opsrt.onnx.adapters import (
    activations,
    boxes,
    casts,
    convolution,
    elementwise,
    indexing,
    linalg,
    normalization,
    optimizers,
    pooling,
    quantization,
    recurrent,
    reduction,
    resizing,
    shape,
    spectral,
    strings,
)
from opsrt.onnx.adapters.table import TABLE

__all__ = ["TABLE"]
