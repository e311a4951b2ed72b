"""Generates the built-in ops' type stub, and the index from op names to their modules."""

import importlib
import pkgutil
from pathlib import Path
from types import NoneType

import numpy as np

import opsrt
from opsrt.core import attribute_types, registry, results
from opsrt.core.slots import REQUIRED

OPS_DIRECTORY = Path(opsrt.__file__).parent / "ops"
STUB_PATH = OPS_DIRECTORY / "__init__.pyi"
INDEX_PATH = OPS_DIRECTORY / "_index.py"
STUB_HEADER = """# Written by `make stubs` from the ops' declarations.
# mypy: disable-error-code="override"
# ruff: noqa: I001
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from opsrt import Array, Op
"""


def format_annotation(attribute_type):
    """Return the annotation that accepts the values of an attribute type."""
    if isinstance(attribute_type, attribute_types.LiteralType):
        return f"Literal[{', '.join(map(repr, attribute_type.options))}]"
    if isinstance(attribute_type, attribute_types.DTypeChoice):
        return "DTypeLike"
    if isinstance(attribute_type, attribute_types.TupleType):
        item_type = attribute_types.UnionType(attribute_type.items)
        return f"Sequence[{format_annotation(item_type)}] | Array"
    if isinstance(attribute_type, attribute_types.UnionType):
        names = dict.fromkeys(map(format_annotation, attribute_type.options))
        return " | ".join(sorted(names, key=lambda name: name == "None"))
    return "None" if attribute_type.type is NoneType else attribute_type.type.__name__


def format_parameter(slot):
    annotation = (
        format_annotation(slot.attribute_type)
        if slot.attribute_type
        else "ArrayLike" + " | None" * (slot.default is None)
    )
    default = "" if slot.default is REQUIRED else " = ..."
    return f"{'*' * slot.variadic}{slot.name}: {annotation}{default}"


def format_return_type(op, imports):
    """Return the return annotation of `op`, and add the import that it needs to `imports`."""
    first, *others = dict.fromkeys(
        member for member, _ in attribute_types.flatten_annotation(op.signature.return_annotation)
    )
    if others or not first:
        return "Any"
    if hasattr(first, "_fields"):
        imports.add(f"import {first.__module__}")
        return f"{first.__module__}.{first.__name__}"
    if results.is_variadic_tuple(first):
        return "tuple[Array, ...]"
    return "Array" if getattr(first, "__origin__", first) is np.ndarray else "Any"


def format_stub():
    imports, classes = set(), []
    for op in map(opsrt.get, opsrt.names()):
        if op.__module__.startswith("opsrt.ops."):
            parameters = [format_parameter(slot) for slot in op.slots if slot.is_input]
            parameters += ["*"] * (not any(slot.variadic for slot in op.slots))
            parameters += [format_parameter(slot) for slot in op.slots if not slot.is_input]
            parameters.append("out: _Out = ...")
            signature = f"(self, {', '.join(parameters)}) -> {format_return_type(op, imports)}"
            classes += f"class _{op.name}(Op[..., Any]):", f"    def __call__{signature}: ..."
            classes.append(f"{op.name}: _{op.name}")
    alias = "type _Out = Array | Sequence[Array] | None"
    return "\n".join([STUB_HEADER, *sorted(imports), alias, *classes, ""])


def import_op_modules():
    for module in pkgutil.walk_packages([str(OPS_DIRECTORY)], "opsrt.ops."):
        importlib.import_module(module.name)


def format_index():
    entries = [
        f'    "{name}": "{op.__module__.removeprefix("opsrt.ops.")}",'
        for name, op in sorted(registry.builtin_ops.items())
        if op.__module__.startswith("opsrt.ops.")
    ]
    docstring = '"""The module of each built-in op and alias. Written by ``make stubs``."""'
    return "\n".join([docstring, "", "MODULE_BY_OP: dict[str, str] = {", *entries, "}", ""])


if __name__ == "__main__":
    INDEX_PATH.write_text("MODULE_BY_OP = {}\n", encoding="utf-8")  # it may name moved modules
    import_op_modules()
    INDEX_PATH.write_text(format_index(), encoding="utf-8")
    STUB_PATH.write_text(format_stub(), encoding="utf-8")
