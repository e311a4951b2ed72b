"""Conversions between CPU tensors and NumPy arrays that share their memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from opsrt.core.dtypes import Array, as_dtype, get_dtype_name


def to_numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    return as_dtype(str(dtype).removeprefix("torch."))


def to_torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    torch_dtype: torch.dtype = getattr(torch, get_dtype_name(dtype))
    return torch_dtype


def to_array(tensor: torch.Tensor) -> Array:
    """Return a read-only view of ``tensor``."""
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        array = tensor.view(torch.int16).numpy().view(as_dtype("bfloat16"))
    else:
        array = tensor.numpy()
    array.flags.writeable = False
    return array


def to_tensors(outputs: Sequence[Any], inputs: Sequence[Array]) -> list[torch.Tensor]:
    """Return ``outputs`` as contiguous tensors.

    An output is copied if it may alias one of ``inputs`` or an earlier output, which PyTorch
    forbids for a custom op.
    """
    tensors, arrays = [], list(inputs)
    for output in outputs:
        array = np.asarray(output, order="C")
        if not array.flags.writeable or any(np.may_share_memory(array, x) for x in arrays):
            array = array.copy()
        arrays.append(array)
        if get_dtype_name(array.dtype) == "bfloat16":
            tensors.append(torch.from_numpy(array.view(np.int16)).view(torch.bfloat16))
        else:
            tensors.append(torch.from_numpy(array))
    return tensors
