"""The adapters from TensorFlow's operators to ops, in one module for each family."""

from opsrt.tf.adapters import (
    activations,
    convolution,
    elementwise,
    features,
    image,
    indexing,
    layers,
    linalg,
    pass_through,
    reduction,
    shape,
    strings,
)
from opsrt.tf.adapters.table import TABLE

__all__ = ["TABLE"]
