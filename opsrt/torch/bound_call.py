"""The arguments of a custom op, translated into a call of the function that it wraps."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import opsrt
from opsrt.core.spec import Spec
from opsrt.torch.schema import SCALAR_SUFFIX, Parameter
from opsrt.torch.tensors import to_numpy_dtype


def _convert_attribute(value: Any) -> Any:
    """Return the plain value for an argument. Converting a symbolic number adds a guard on it."""
    if isinstance(value, list | tuple):
        return tuple(map(_convert_attribute, value))
    if isinstance(value, torch.dtype):
        return to_numpy_dtype(value)
    if isinstance(value, torch.SymInt | torch.SymFloat):
        return int(value) if isinstance(value, torch.SymInt) else float(value)
    return value


def map_tensors(value: Any, transform: Callable[[torch.Tensor], Any], default: Any) -> Any:
    """Apply ``transform`` to a tensor or to each in a list; for other values return ``default``."""
    if isinstance(value, torch.Tensor):
        return transform(value)
    if isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
        return [transform(tensor) for tensor in value]
    return default


class BoundCall:
    """A call of ``function`` whose attributes are fixed and whose tensors can be substituted.

    Args:
        args, kwargs: The arguments that PyTorch passes to a custom op with ``parameters``.

    Attributes:
        tensors: The tensors among the arguments, in order.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        signature: inspect.Signature,
        parameters: Sequence[Parameter],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> None:
        self.function, self._signature = function, signature
        passed = {parameter.name: arg for parameter, arg in zip(parameters, args, strict=False)}
        passed |= kwargs
        self._arguments: dict[str, Any] = {}
        self.tensors: list[torch.Tensor] = []
        for name, _, is_required, _ in parameters:
            value = passed.get(name)
            if value is None:
                value = passed.get(name + SCALAR_SUFFIX)
            if value is not None or is_required:
                map_tensors(value, self.tensors.append, None)
                self._arguments[name] = _convert_attribute(value)

    def substitute_tensors(self, values: Sequence[Any]) -> inspect.BoundArguments:
        """Return the function's arguments with ``values`` in place of ``tensors``."""
        remaining = iter(values)
        arguments: Any = {
            name: map_tensors(value, lambda _: next(remaining), value)
            for name, value in self._arguments.items()
        }
        return inspect.BoundArguments(self._signature, arguments)

    def run(self, *arrays: Any) -> list[Any]:
        """Call the function on ``arrays`` or tracers, and return the flat list of its outputs."""
        arguments = self.substitute_tensors(arrays)
        return tree_leaves(self.function(*arguments.args, **arguments.kwargs))

    def infer(self, shapes: Sequence[opsrt.Shape]) -> list[Spec]:
        """Return the output specs for inputs with ``shapes`` and the dtypes of ``tensors``."""
        dtypes = [to_numpy_dtype(tensor.dtype) for tensor in self.tensors]
        specs = list(map(Spec, shapes, dtypes))
        if not isinstance(self.function, opsrt.Op):
            return list(opsrt.trace(self.run, *specs).outputs)
        arguments = self.substitute_tensors(specs)
        inferred = self.function.infer(*arguments.args, **arguments.kwargs)
        return list(inferred) if isinstance(inferred, tuple) else [inferred]
