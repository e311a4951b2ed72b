"""Looks ops up by name. Built-in modules and installed op libraries are imported on demand.

An op's namespace is the top-level package that declares it. ``"package.name"`` always identifies
one op; a bare name means the built-in, or else the only op of that name.
"""

import importlib
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from opsrt.core import backward, binder
from opsrt.core.declaration import BUILTIN_NAMESPACE, get_namespace
from opsrt.core.op import Op
from opsrt.errors import ArgumentError, DeclarationError, UnknownOpError, raise_with_context

ENTRY_POINT_GROUP = "opsrt.ops"

# Each imports the module of the named built-in, or every built-in module if it is given None.
# ``opsrt/__init__.py`` adds them.
builtin_loaders: list[Callable[[str | None], None]] = []

# Both tables are keyed by names and by aliases. The second is keyed by namespace next.
builtin_ops: dict[str, Op[..., Any]] = {}
external_ops: dict[str, dict[str, Op[..., Any]]] = {}


def register_op(op: Op[..., Any]) -> None:
    """Register ``op`` under its name and aliases. A module may replace an op that it declared."""
    op_names = op.name, *op.aliases
    if not all(isinstance(name, str) and name.isidentifier() for name in op_names):
        raise DeclarationError(f"an op's name needs to be an identifier, got {op_names}")
    for name in op_names:
        existing = get_registered_op(op.namespace, name)
        if existing and existing.__module__ != op.__module__ and op.namespace != "__main__":
            raise DeclarationError(
                f"{name}: the name is taken by an op in {existing.__module__}; "
                "choose another, or pass name= to opsrt.op"
            )
    for name in op_names:
        if op.is_builtin:
            builtin_ops[name] = op
        else:
            external_ops.setdefault(name, {})[op.namespace] = op


def get_registered_op(namespace: str, name: str) -> Op[..., Any] | None:
    """Return the op if it is already registered, without importing anything."""
    if namespace == BUILTIN_NAMESPACE:
        return builtin_ops.get(name)
    return external_ops.get(name, {}).get(namespace)


def _import_builtin_ops(name: str | None) -> None:
    for load_ops in builtin_loaders:
        load_ops(name)


@cache
def _list_library_modules() -> list[str]:
    """Return the modules that installed packages announce in the entry point group."""
    from importlib.metadata import entry_points

    return sorted({entry.module for entry in entry_points(group=ENTRY_POINT_GROUP)})


@cache
def _import_all_libraries() -> None:
    """Import every installed op library. One that fails does not hide the ops of the others."""
    for module_name in _list_library_modules():
        try:
            importlib.import_module(module_name)
        except Exception as error:
            message = f"the op library {module_name} cannot be imported: {error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def find_op(namespace: str, name: str) -> Op[..., Any] | None:
    """Return the op ``name`` of ``namespace``, importing its built-in module or its library."""
    if op := get_registered_op(namespace, name):
        return op
    if namespace == BUILTIN_NAMESPACE:
        _import_builtin_ops(name)
    else:
        for module_name in _list_library_modules():
            if get_namespace(module_name) == namespace:
                importlib.import_module(module_name)
    return get_registered_op(namespace, name)


def find_external_op(name: str) -> Op[..., Any] | None:
    """Return the only op called ``name`` that is not built in. Several are an error."""
    _import_all_libraries()
    candidates = dict(external_ops.get(name, {}))
    if len(candidates) > 1:
        choices = " or ".join(f"'{namespace}.{name}'" for namespace in sorted(candidates))
        raise UnknownOpError(f"the op name {name!r} is ambiguous; use {choices}")
    return next(iter(candidates.values()), None)


def format_op_suggestions(name: str, op_names: Iterable[str]) -> str:
    """Return a message suffix that suggests up to three of ``op_names`` in place of ``name``.

    Names that contain ``name`` as whole words, as ``image_resize`` contains ``resize``, are
    preferred to names with a similar spelling, such as ``size``.
    """
    import difflib

    query, candidates = name[:100].lower(), sorted(op_names)
    matches = [candidate for candidate in candidates if f"_{query}_" in f"_{candidate.lower()}_"]
    matches.sort(key=len)
    matches = matches[:3] or difflib.get_close_matches(query, candidates, n=3)
    return f"; did you mean {' or '.join(map(repr, matches))}?" if matches else ""


def _resolve_name(name: str) -> Op[..., Any] | None:
    """Return the op that ``get`` returns for ``name``, or ``None`` if there is none."""
    if not isinstance(name, str):
        raise UnknownOpError(f"an op's name is text, got {name!r}")
    if op := builtin_ops.get(name):
        return op
    namespace, _, bare_name = name.rpartition(".")
    for spelling in bare_name, bare_name.lower():
        if op := find_op(namespace or BUILTIN_NAMESPACE, spelling):
            return op
        if not namespace and (op := find_external_op(spelling)):
            return op
    return None


def get(name: str) -> Op[..., Any]:
    """Return the op called ``name`` or ``"package.name"``.

    As in ND4J, a name that matches no op is also tried in lower case.
    """
    if op := _resolve_name(name):
        return op
    listed = [op.qualified_name for op in list_ops()] if "." in name else names()
    raise UnknownOpError(f"there is no op {name!r}{format_op_suggestions(name, listed)}")


def list_ops() -> list[Op[..., Any]]:
    """Return every built-in op, every op of an installed library and every op declared so far."""
    _import_builtin_ops(None)
    _import_all_libraries()
    tables = [builtin_ops, *external_ops.values()]
    ops = dict.fromkeys(op for table in tables for op in list(table.values()))
    # An op that was replaced can remain registered under an alias.
    return [op for op in ops if get_registered_op(op.namespace, op.name) is op]


def names() -> list[str]:
    """List every op in alphabetical order, as ``"package.name"`` if its bare name is not unique."""
    return sorted(
        op.qualified_name if op.name in builtin_ops or len(external_ops[op.name]) > 1 else op.name
        for op in list_ops()
    )


def _find_forward_op(name: str) -> tuple[Op[..., Any], str]:
    """Return the op and the suffix that make up ``name``, which is no op itself."""
    for suffix in backward.SUFFIXES:
        if name.endswith(suffix) and (op := _resolve_name(name.removesuffix(suffix))):
            return op, suffix
    return get(name), ""


def call(
    name: str,
    /,
    *inputs: Any,
    iargs: Sequence[int] | None = None,
    targs: Sequence[float] | None = None,
    bargs: Sequence[bool] | None = None,
    dargs: Sequence[Any] | None = None,
    sargs: Sequence[str] | None = None,
    out: Any = None,
    **attributes: Any,
) -> Any:
    """Run the op ``name``. Its attributes are passed by keyword, or in ND4J's argument lists.

    ``"<op>_bp"`` takes the inputs of ``<op>`` and a cotangent for each output, and returns the
    gradient of each float input. ``"<loss>_grad"`` returns those of the sum of the loss.
    """
    lists = iargs, targs, bargs, dargs, sargs
    op = _resolve_name(name)
    if op is None:
        op, suffix = _find_forward_op(name)
        try:
            if out is not None:
                raise ArgumentError("a backward op takes no 'out'")
            return backward.call_backward_op(op, suffix, inputs, lists, attributes)
        except Exception as error:
            raise_with_context(error, name)
    if not op.signature.has_skipped_inputs and iargs is targs is bargs is dargs is sargs is None:
        return op(*inputs, out=out, **attributes)
    try:
        arguments = binder.decode_slot_arguments(op.signature, inputs, lists, attributes)
    except Exception as error:
        op.raise_with_op_name(error)
    args, kwargs = op.signature.split_arguments(arguments)
    return op(*args, out=out, **kwargs)
