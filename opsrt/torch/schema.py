"""Describes the parameters of an op, a graph or a function in PyTorch's schema language."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

import opsrt
from opsrt.core import attribute_types, results
from opsrt.core.attribute_types import AttributeType, DTypeChoice, LiteralType, TupleType, UnionType
from opsrt.core.dtypes import STRINGS
from opsrt.core.slots import REQUIRED
from opsrt.errors import DeclarationError, DTypeError

TENSOR, TENSOR_LIST = "Tensor?", "Tensor[]"
# A Python number that stands for the tensor `x` is passed as `x_scalar`, with `x=None`.
SCALAR_SUFFIX = "_scalar"


class Parameter(NamedTuple):
    """One parameter of a custom op. ``type`` is spelled as in a schema."""

    name: str
    type: str
    is_required: bool
    is_keyword_only: bool = False


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the Python signature of ``function``, which may be a graph."""
    if not isinstance(function, opsrt.Graph):
        return inspect.signature(function, eval_str=not isinstance(function, opsrt.Op))
    names = [f"input{index}" for index in range(len(function.inputs))]
    return inspect.Signature(
        [inspect.Parameter(x, inspect.Parameter.POSITIONAL_ONLY) for x in names]
    )


def list_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """Return the parameters of the custom op for ``function``."""
    if isinstance(function, opsrt.Op):
        return [_describe_slot(function.name, slot) for slot in function.slots]
    parameters = get_signature(function).parameters.values()
    return [_describe_parameter(x) for x in parameters if x.kind is not x.VAR_KEYWORD]


def _describe_slot(op_name: str, slot: opsrt.Slot) -> Parameter:
    if slot.dtypes and set(slot.dtypes) <= set(STRINGS):
        raise DTypeError(f"{op_name}: {slot.name!r} needs strings, which PyTorch does not have")
    if slot.attribute_type:
        type_name = _format_type(slot.attribute_type)
    else:
        type_name = TENSOR_LIST if slot.variadic else TENSOR
    return Parameter(slot.name, type_name, slot.default is REQUIRED, not slot.is_input)


def _describe_parameter(parameter: inspect.Parameter) -> Parameter:
    """Describe a function's parameter, which is a tensor unless it is declared otherwise."""
    if parameter.kind is parameter.VAR_POSITIONAL:
        return Parameter(parameter.name, TENSOR_LIST, is_required=True)
    annotation, default, type_name = parameter.annotation, parameter.default, TENSOR
    if annotation is parameter.empty and isinstance(default, str | tuple):
        annotation = str if isinstance(default, str) else tuple[int, ...]
    if not attribute_types.get_accepted_dtypes(annotation):
        with suppress(DeclarationError):
            type_name = _format_type(attribute_types.parse_attribute_type(annotation))
    is_required = default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY
    return Parameter(parameter.name, type_name, is_required)


def _format_type(attribute_type: AttributeType) -> str:
    """Spell ``attribute_type``. A union that a schema cannot express keeps its first member."""
    if isinstance(attribute_type, DTypeChoice):
        return "ScalarType"
    if isinstance(attribute_type, LiteralType):
        return type(attribute_type.options[0]).__name__
    if isinstance(attribute_type, TupleType):
        return f"{_format_type(UnionType(attribute_type.items))}[]"
    if not isinstance(attribute_type, UnionType):
        return {NoneType: "?", bytes: "str"}.get(attribute_type.type, attribute_type.type.__name__)
    names = dict.fromkeys(map(_format_type, attribute_type.options))
    members = [name for name in names if name != "?"]
    if sorted(members) == ["int", "int[]"]:
        members = ["int[1]"]
    elif len({"bool", "int", "float"}.intersection(members)) > 1:
        members = ["Scalar"]
    return members[0] + "?" * ("?" in names)


def format_parameters(parameters: Sequence[Parameter]) -> str:
    """Return the comma-separated declarations of ``parameters`` and of their scalar forms."""
    positional, keyword_only = list[str](), list[str]()
    for name, type_name, is_required, is_keyword_only in parameters:
        # None selects the function's own default, which a schema cannot always spell.
        optional = f"{type_name.removesuffix('?')}? {name}=None"
        declarations = keyword_only if is_keyword_only else positional
        declarations.append(f"{type_name} {name}" if is_required else optional)
    keyword_only += [
        f"Scalar? {x.name}{SCALAR_SUFFIX}=None" for x in parameters if x.type == TENSOR
    ]
    return ", ".join([*positional, *(["*", *keyword_only] if keyword_only else [])])


def get_output_count(function: Callable[..., Any]) -> int | None:
    """Return the number of outputs of ``function``, or ``None`` if it may depend on the call."""
    if isinstance(function, opsrt.Graph):
        return len(function.outputs)
    if not isinstance(function, opsrt.Op):
        return None
    annotation = function.signature.return_annotation
    members = [member for member, _ in attribute_types.flatten_annotation(annotation)]
    if all(getattr(member, "__origin__", member) is np.ndarray for member in members):
        return 1
    return results.get_declared_output_count(annotation)
