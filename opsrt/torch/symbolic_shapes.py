"""Output shapes as expressions in the symbolic input sizes of ``torch.compile``."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import opsrt
from opsrt.core.spec import Spec
from opsrt.torch.bound_call import BoundCall
from opsrt.torch.size_formulas import fit_output_shapes
from opsrt.torch.tensors import to_numpy_dtype


def get_hint(size: Any) -> int | None:
    """Return the value of ``size`` in the call being traced, or ``None`` if it depends on data."""
    hint: Any = size.node.hint if isinstance(size, torch.SymInt) else size
    return None if hint is None else int(hint)


def infer_symbolic_outputs(call: BoundCall) -> list[tuple[list[Any], np.dtype[Any]]]:
    """Return the sizes and dtype of each output. A size that has no expression is unbacked."""
    shapes = [tuple(tensor.shape) for tensor in call.tensors]
    hints = [tuple(map(get_hint, shape)) for shape in shapes]
    specs = call.infer(hints)
    if any(spec.shape is None for spec in specs):
        raise opsrt.ShapeError(f"PyTorch needs the rank of each output, got {specs}")
    output_shapes: Any = [spec.shape for spec in specs]
    if any(isinstance(size, torch.SymInt) for shape in shapes for size in shape):
        output_shapes = _run_calculator(call, specs) or fit_output_shapes(shapes, hints, call.infer)
    return [
        ([_create_unbacked_size() if size is None else size for size in shape], spec.dtype)
        for shape, spec in zip(output_shapes, specs, strict=True)
    ]


def _create_unbacked_size() -> torch.SymInt:
    return torch.library.get_ctx().new_dynamic_size()


def _run_calculator(call: BoundCall, specs: list[Spec]) -> list[list[Any]] | None:
    """Run an op's shape calculator on symbolic sizes, and return the output shapes.

    Return ``None`` if there is no calculator or it does more than integer arithmetic. ``specs``
    are the outputs for the sizes being traced.
    """
    op = call.function
    if not isinstance(op, opsrt.Op) or op.shape_rule is None:
        return None
    placeholders = [Spec(map(get_hint, x.shape), to_numpy_dtype(x.dtype)) for x in call.tensors]
    arguments = call.substitute_tensors(placeholders)
    op_call, inputs = op.bind(*arguments.args, **arguments.kwargs)
    tensors = iter(call.tensors)
    shapes = [
        tuple(map(_wrap_size, next(tensors).shape)) if isinstance(x, Spec) else x.shape
        for x in inputs
    ]
    try:
        result = op.shape_rule(op_call.arguments.to_dict(shapes), shapes)
        has_shape_list = any(isinstance(item, tuple | list) for item in result)
        output_shapes = result if has_shape_list else [result] * len(specs)
        return [list(map(_unwrap_size, shape)) for shape in output_shapes]
    except TypeError, ValueError, AttributeError:
        return None


class _SymbolicSize:
    """A ``SymInt`` that calculators can put in sets, and that never converts to an ``int``.

    A comparison adds a guard. Conversion would add a guard on the exact value.
    """

    def __init__(self, size: torch.SymInt) -> None:
        self.size = size

    def __hash__(self) -> int:
        return hash(get_hint(self.size))

    def __bool__(self) -> bool:
        return bool(self.size != 0)

    def __neg__(self) -> Any:
        return _wrap_size(-self.size)


def _wrap_size(size: Any) -> Any:
    """Return ``size`` as calculators see it; one that depends on data is unknown (``None``)."""
    if not isinstance(size, torch.SymInt):
        return size
    return None if get_hint(size) is None else _SymbolicSize(size)


def _unwrap_size(size: Any) -> Any:
    if isinstance(size, _SymbolicSize):
        return size.size
    return None if size is None else operator.index(size)


def _define_operator(name: str, apply: Callable[[Any, Any], Any]) -> None:
    """Define the binary method ``name`` of ``_SymbolicSize`` by ``apply`` on unwrapped sizes."""

    def apply_operator(self: _SymbolicSize, other: Any) -> Any:
        if not isinstance(other, _SymbolicSize | int | np.integer):
            return NotImplemented
        result = apply(self.size, _unwrap_size(other))
        return bool(result) if isinstance(result, torch.SymBool) else _wrap_size(result)

    setattr(_SymbolicSize, f"__{name}__", apply_operator)


for _name in "eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul", "floordiv", "mod":
    _define_operator(_name, getattr(operator, _name))
for _name in "add", "sub", "mul", "floordiv", "mod":
    _define_operator(f"r{_name}", lambda a, b, name=_name: getattr(operator, name)(b, a))  # type: ignore[misc]
