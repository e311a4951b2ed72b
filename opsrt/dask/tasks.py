"""Builds the layers of a Dask graph, and serializes what their tasks share."""

import io
import pickle
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from opsrt.core.op import Op
from opsrt.dask.chunks import BlockIndex, ChunkedArray, Chunks
from opsrt.engine.ir.types import DType
from opsrt.engine.tracing.trace import call_untraced
from opsrt.runtime.settings import Settings, get_settings, use_settings

type TaskKey = tuple[Any, ...]


class _OpPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a user's op by value: a worker cannot import one from a script or a notebook."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, Op) and not item.is_builtin:
            return object.__new__, (Op,), item.get_state()
        return super().reducer_override(item)


class TaskFunction:
    """A function with the settings to run it under. Each worker unpickles it once."""

    def __init__(self, function: Callable[..., Any], settings: Settings | None = None) -> None:
        self._function = function
        # Dask runs chunks in parallel, so each takes one thread.
        self._settings = settings or get_settings()._replace(threads=1)

    def __call__(self, *args: Any) -> Any:
        with use_settings(self._settings):
            return call_untraced(self._function, *args)

    @cached_property
    def _pickled(self) -> bytes:
        file = io.BytesIO()
        _OpPickler(file).dump((self._function, self._settings))
        return file.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_task_function, (self._pickled,)


@lru_cache(maxsize=64)
def _load_task_function(pickled: bytes) -> TaskFunction:
    return TaskFunction(*pickle.loads(pickled))


def _create_layer_name() -> str:
    return f"opsrt-{uuid.uuid4().hex}"


class TaskLayer:
    """Tasks that read the blocks of the arrays ``dependencies``."""

    def __init__(self, dependencies: Sequence[ChunkedArray]) -> None:
        self._name, self._dependencies = _create_layer_name(), dependencies
        self._tasks: dict[Any, Any] = {}

    def add_task(self, function: Callable[..., Any], *arguments: Any) -> TaskKey:
        """Return the key of a new task. ``arguments`` are keys, or nested lists of keys."""
        key = self._name, len(self._tasks)
        self._tasks[key] = function, *arguments
        return key

    def create_array(
        self, keys: dict[BlockIndex, TaskKey], output_index: int, chunks: Chunks, dtype: DType
    ) -> ChunkedArray:
        """Return the array whose blocks are item ``output_index`` of the results of ``keys``."""
        name, get_output = _create_layer_name(), itemgetter(output_index)
        blocks: Any = {(name, *index): (get_output, key) for index, key in keys.items()}
        base = HighLevelGraph.from_collections(self._name, self._tasks, self._dependencies)
        graph = HighLevelGraph(
            {**base.layers, name: blocks}, {**base.dependencies, name: {self._name}}
        )
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
