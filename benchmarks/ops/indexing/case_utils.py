"""Inputs and peer wrappers that the indexing benchmarks share."""

import numpy as np

from benchmarks.peers import copy_aligned

TF, ORT, TORCH = "TensorFlow", "ONNX Runtime", "PyTorch"


def make_uniform(shape, dtype="float32"):
    """Return uniform values in [0, 1), or in [0, 255) for any dtype but float32."""
    values = np.random.default_rng(0).random(shape, np.float32)
    return copy_aligned(values if dtype == "float32" else (values * 255).astype(dtype))


def make_integers(high, shape, dtype="int32", seed=1):
    return copy_aligned(np.random.default_rng(seed).integers(0, high, shape, dtype))


def make_tensor_peer(function, *arguments, **options):
    """Return a peer that calls a TensorFlow or PyTorch `function` and converts its result."""

    def call_peer():
        result = function(*arguments, **options)
        return [x.numpy() for x in result] if isinstance(result, list | tuple) else result.numpy()

    return call_peer
