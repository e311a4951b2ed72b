"""Adds a model's constants to it, and saves it with large ones in a second file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from opsrt.engine.ir.types import Array
from opsrt.files import atomic_write
from opsrt.onnx.export.dtypes import get_data_type

MAX_EMBEDDED_BYTES = 256 << 20  # of all constants together; protobuf cannot exceed 2 GiB
_MIN_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096  # lets a runtime map each tensor into memory


def embed_constants(model: Any, constants: Mapping[str, Array]) -> None:
    """Add ``constants`` to ``model`` as initializers that hold their data."""
    for name, array in constants.items():
        array = array.astype(object) if array.dtype.kind == "T" else array
        model.graph.initializer.add().CopyFrom(onnx.numpy_helper.from_array(array, name))


def save_model(model: Any, constants: Mapping[str, Array], path: str | os.PathLike[str]) -> None:
    """Save ``model``, which has no initializers yet, with ``constants``.

    External data goes to ``path`` plus ``".data"``. Both are written before either is replaced.
    """
    saved = onnx.ModelProto()
    saved.CopyFrom(model)
    is_large = sum(array.nbytes for array in constants.values()) > MAX_EMBEDDED_BYTES
    external = {
        name: array
        for name, array in constants.items()
        if is_large and array.nbytes >= _MIN_EXTERNAL_BYTES and not array.dtype.hasobject
    }
    embed_constants(saved, {name: x for name, x in constants.items() if name not in external})
    with atomic_write(path) as model_file:
        if not external:
            model_file.write(saved.SerializeToString())
            return
        data_path = Path(f"{os.fspath(path)}.data")
        with atomic_write(data_path) as data_file:
            for name, array in external.items():
                data_file.write(bytes(-data_file.tell() % _ALIGNMENT))
                tensor = saved.graph.initializer.add(
                    name=name,
                    dims=array.shape,
                    data_type=get_data_type(array.dtype),
                    data_location=onnx.TensorProto.EXTERNAL,
                )
                entries = {
                    "location": data_path.name,
                    "offset": data_file.tell(),
                    "length": array.nbytes,
                }
                for key, value in entries.items():
                    tensor.external_data.add(key=key, value=str(value))
                data_file.write(np.ravel(array).view(np.uint8).data)
            model_file.write(saved.SerializeToString())
            model_file.flush()
