"""Pickles an op by reference, as Python pickles a function, and its results by the op's name."""

import copyreg
import importlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from opsrt.core import registry
from opsrt.core.attribute_types import flatten_annotation
from opsrt.core.declaration import BUILTIN_NAMESPACE, get_namespace
from opsrt.core.op import Op
from opsrt.core.pickling import reduce_object
from opsrt.errors import FormatError, UnknownOpError


def _describe_closure(op: Op[..., Any]) -> dict[str, str]:
    """Return the ``repr`` of the constants that tell apart the ops made by one factory function.

    These are the numbers and strings in the closure and the defaults of a nested kernel.
    """
    kernel: Any = op.kernel
    if "<locals>" not in getattr(kernel, "__qualname__", "") or not hasattr(kernel, "__code__"):
        return {}
    values = {slot.name: slot.default for slot in op.slots}
    for name, cell in zip(kernel.__code__.co_freevars, kernel.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not assigned yet
            values[name] = cell.cell_contents
    constant_types = bool, int, float, complex, str, bytes
    return {name: repr(value) for name, value in values.items() if type(value) in constant_types}


def reduce_op(op: Op[..., Any]) -> tuple[Any, ...]:
    if op.is_builtin:
        return reduce_object("op", name=op.name)
    if registry.get_registered_op(op.namespace, op.name) is not op:
        from pickle import PicklingError

        raise PicklingError(
            f"{op.name}: an op is pickled by name, and {op.qualified_name!r} now refers to a later "
            "declaration; give each op its own name with opsrt.op(name=...)"
        )
    return reduce_object("op", name=op.name, module=op.__module__, closure=_describe_closure(op))


def restore_op(
    name: str, module: str | None = BUILTIN_NAMESPACE, closure: dict[str, str] | None = None
) -> Op[..., Any]:
    """Return the op ``name`` that ``module`` declares. A user's op never resolves to a built-in.

    ``closure`` is the result of ``_describe_closure`` for the op that was pickled.
    """
    namespace = get_namespace(module)
    if namespace == BUILTIN_NAMESPACE:
        return registry.get(f"{namespace}.{name}")
    op, import_error = registry.get_registered_op(namespace, name), None
    if op is None and namespace != "__main__":
        try:
            importlib.import_module(str(module))
        except ModuleNotFoundError as error:
            import_error = error
    # The declaration may have moved, as when a script is later imported as a module.
    op = op or registry.find_op(namespace, name) or registry.find_external_op(name)
    if op is None:
        raise UnknownOpError(
            f"the pickle needs the op {name!r} of the module {module}; declare or import it first"
        ) from import_error
    actual = _describe_closure(op)
    if any(actual.get(key, value) != value for key, value in (closure or {}).items()):
        raise UnknownOpError(
            f"the pickle needs the op {name!r} made with {closure}, but the registered one was "
            f"made with {actual}; give each op its own name with opsrt.op(name=...)"
        )
    return op


def _list_result_types(op: Op[..., Any]) -> list[Any]:
    """Return the named tuples in the return annotation of ``op``."""
    members = flatten_annotation(op.signature.return_annotation)
    return [base for base, _ in members if hasattr(base, "_fields")]


def _reduce_result(op_name: str, result: Any) -> tuple[Any, ...]:
    return reduce_object("result", op_name=op_name, fields=result._asdict())


def register_result_types(op: Op[..., Any]) -> None:
    """Pickle the named tuples of the built-in ``op`` by its name instead of by their class."""
    for result_type in _list_result_types(op):
        copyreg.pickle(result_type, partial(_reduce_result, op.name))


def get_result_type(op_name: str, field_names: Sequence[str]) -> Any:
    """Return the named tuple with ``field_names`` that the built-in ``op_name`` returns."""
    for result_type in _list_result_types(restore_op(op_name)):
        if result_type._fields == tuple(field_names):
            return result_type
    raise FormatError(f"{op_name} has no result with the pickled fields {tuple(field_names)}")


def restore_result(op_name: str, fields: Mapping[str, Any]) -> Any:
    return get_result_type(op_name, list(fields))(**fields)


copyreg.pickle(Op, reduce_op)
