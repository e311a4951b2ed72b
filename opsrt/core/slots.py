"""Parses a kernel's signature into slots, and binds a call's arguments to them."""

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from types import NoneType
from typing import Any, NamedTuple, get_type_hints

from opsrt.core.attribute_types import (
    AttributeType,
    DTypeChoice,
    MismatchError,
    flatten_annotation,
    get_accepted_dtypes,
    parse_attribute_type,
)
from opsrt.core.dtypes import describe_dtypes
from opsrt.core.markers import Arg, Like, Rank, Skipped
from opsrt.errors import ArgumentError, DeclarationError, DTypeError, TraceError, format_suggestion

REQUIRED: Any = Parameter.empty
# The default of a kernel's ``out`` parameter. The dispatcher always passes an array there.
ALLOCATED: Any = type("Allocated", (), {"__repr__": lambda _: "ALLOCATED"})()

_RECURSIVE_ALIAS = "is annotated with a recursive type alias; use a type of fixed depth"


@dataclass(frozen=True, repr=False)
class Slot:
    """One kernel parameter: an array input, a constant input or an attribute.

    Attributes:
        is_input: The parameter is positional.
        dtypes: The names of the dtypes that an array input accepts; empty for other slots.
        attribute_type: The type of a constant input or attribute; ``None`` for an array input.
        markers: The metadata in the parameter's ``Annotated[...]``.
    """

    name: str
    is_input: bool
    variadic: bool
    default: Any
    dtypes: tuple[str, ...]
    attribute_type: AttributeType | None
    markers: tuple[Any, ...]

    def get_marker[M](self, marker_type: type[M]) -> M | None:
        return next((marker for marker in self.markers if isinstance(marker, marker_type)), None)

    @property
    def arg_markers(self) -> list[Arg]:
        """The ND4J argument lists that can fill this slot, in order of precedence."""
        declared = [marker for marker in self.markers if isinstance(marker, Arg)]
        letter = self.attribute_type.letter if self.attribute_type else None
        return declared if declared or self.is_input or letter is None else [Arg(letter)]

    @property
    def requirement(self) -> str:
        """A description of the values that the slot accepts, for error messages."""
        return str(self.attribute_type) if self.attribute_type else describe_dtypes(self.dtypes)

    def __repr__(self) -> str:
        lists = [f"{marker.letter}args" for marker in self.arg_markers]
        sources = " or ".join(["input"] * self.is_input + lists)
        default = "" if self.default is REQUIRED else f"; default {self.default!r}"
        return f"{'*' * self.variadic}{self.name} ({sources}): {self.requirement}{default}"

    def convert(self, value: Any) -> Any:
        """Return the canonical form of ``value`` for a constant input or an attribute."""
        assert self.attribute_type is not None
        try:
            return self.attribute_type.convert(value)
        except MismatchError:
            is_dtype = isinstance(self.attribute_type, DTypeChoice)
            raise (DTypeError if is_dtype else ArgumentError)(
                f"{self.name!r} needs {self.requirement}, got {reprlib.repr(value)}"
            ) from None
        except TraceError:
            raise TraceError(
                f"{self.name!r} is fixed when a function is traced, so it needs a Python number or "
                "tuple, got a traced array; fuse takes lists and NumPy scalars for arrays"
            ) from None


class Arguments(NamedTuple):
    """A bound call, apart from its arrays, which are kept in a separate flat list.

    Attributes:
        values: The attributes and constant inputs by name.
        input_indices: For each array slot, its index in the list of arrays: a range for a variadic
            slot, and ``None`` for an optional input that was omitted.
    """

    values: dict[str, Any]
    input_indices: dict[str, int | range | None]

    def to_dict(self, inputs: Sequence[Any]) -> dict[str, Any]:
        """Return every argument by name. ``inputs`` are the arrays, or their shapes or dtypes."""
        arguments = dict(self.values)
        for name, index in self.input_indices.items():
            if isinstance(index, range):
                arguments[name] = tuple(inputs[index.start : index.stop])
            else:
                arguments[name] = None if index is None else inputs[index]
        return arguments

    def get_input_names(self) -> list[str]:
        """Return the slot name of each array."""
        return [
            name
            for name, index in self.input_indices.items()
            if index is not None
            for _ in (index if isinstance(index, range) else [index])
        ]


def _parse_slot(parameter: Parameter, annotation: Any) -> Slot:
    if annotation is REQUIRED or parameter.kind is Parameter.VAR_KEYWORD:
        raise DeclarationError("needs a name and an annotation, such as opsrt.Floats or int")
    is_input = parameter.kind is not Parameter.KEYWORD_ONLY
    variadic = parameter.kind is Parameter.VAR_POSITIONAL
    members, dtypes = flatten_annotation(annotation), get_accepted_dtypes(annotation)
    markers = tuple(dict.fromkeys(marker for _, attached in members for marker in attached))
    if dtypes and not is_input:
        raise DeclarationError("is an array, so it belongs before the *")
    if not dtypes and any(isinstance(marker, Rank) for marker in markers):
        raise DeclarationError("has a Rank, so it needs an array annotation")
    if variadic and not dtypes:
        raise DeclarationError("is variadic, so it needs an array annotation")
    if dtypes and any(
        base is not NoneType and not get_accepted_dtypes(base) for base, _ in members
    ):
        raise DeclarationError("cannot be both an array and a plain value")
    attribute_type = None if dtypes else parse_attribute_type(annotation)
    default = parameter.default
    if attribute_type and default is not REQUIRED:
        try:
            default = attribute_type.convert(default)
        except MismatchError:
            message = f"needs {attribute_type}, but its default is {default!r}"
            raise DeclarationError(message) from None
    return Slot(parameter.name, is_input, variadic, default, dtypes, attribute_type, markers)


class Signature:
    """The slots of a kernel.

    Attributes:
        slots: Every parameter except ``out``, by name.
        inputs: The positional slots, in order.
        takes_out: The kernel has an ``out`` parameter, and writes its results there.
    """

    def __init__(self, kernel: Callable[..., Any]) -> None:
        try:
            self.python_signature = inspect.signature(kernel)
            annotations = get_type_hints(kernel, include_extras=True)
            self.return_annotation = annotations.get("return")
            flatten_annotation(self.return_annotation)
        except NameError as error:
            raise DeclarationError(f"an annotation cannot be read: {error}") from None
        except RecursionError:
            raise DeclarationError(f"the result {_RECURSIVE_ALIAS}") from None
        parameters = dict(self.python_signature.parameters)
        out = parameters.pop("out", None)
        if out is not None and out.kind is not Parameter.KEYWORD_ONLY:
            raise DeclarationError("'out' is the name of the outputs, so it belongs after the *")
        self.takes_out = out is not None
        self.slots: dict[str, Slot] = {}
        for name, parameter in parameters.items():
            try:
                self.slots[name] = _parse_slot(parameter, annotations.get(name, REQUIRED))
            except (DeclarationError, NameError) as error:
                raise DeclarationError(f"{name!r} {error}") from None
            except RecursionError:
                raise DeclarationError(f"{name!r} {_RECURSIVE_ALIAS}") from None
        self.inputs = [slot for slot in self.slots.values() if slot.is_input]
        self.has_skipped_inputs = any(slot.get_marker(Skipped) for slot in self.inputs)
        for slot in self.inputs:
            like = slot.get_marker(Like)
            if like and not any(other.dtypes and other.name == like.name for other in self.inputs):
                raise DeclarationError(f"{slot.name!r} is like {like.name!r}, which is no array")

    def name_arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Return ``args`` and ``kwargs`` by slot name. Variadic inputs may be given as one list."""
        arguments: dict[str, Any] = {}
        for index, slot in enumerate(self.inputs[: len(args)]):
            value = args[index]
            if slot.variadic:
                is_one_list = len(args) == index + 1 and isinstance(value, list | tuple)
                value = tuple(value if is_one_list else args[index:])
            arguments[slot.name] = value
        if len(args) > len(self.inputs) and not any(slot.variadic for slot in self.inputs):
            attributes = [name for name, slot in self.slots.items() if not slot.is_input]
            raise ArgumentError(
                f"takes at most {len(self.inputs)} inputs, got {len(args)}"
                + (f"; give {', '.join(attributes)} by keyword" if attributes else "")
            )
        for name, value in kwargs.items():
            if name not in self.slots:
                raise ArgumentError(
                    f"has no argument {name!r}{format_suggestion(name, self.slots)}"
                )
            if name in arguments:
                raise ArgumentError(f"{name!r} is given twice")
            arguments[name] = value
        return arguments

    def bind(self, named_arguments: Mapping[str, Any]) -> tuple[Arguments, list[Any]]:
        """Validate the non-array arguments, and return them with the unconverted array inputs."""
        arguments, arrays = Arguments({}, {}), list[Any]()
        for name, slot in self.slots.items():
            value = named_arguments.get(name, slot.default)
            if value is REQUIRED or (slot.variadic and not len(value)):
                raise ArgumentError(f"{name!r} is missing; it needs {slot.requirement}")
            if slot.attribute_type:
                arguments.values[name] = slot.convert(value) if name in named_arguments else value
            elif slot.variadic:
                arguments.input_indices[name] = range(len(arrays), len(arrays) + len(value))
                arrays += value
            elif value is None and slot.default is None:
                arguments.input_indices[name] = None
            else:
                arguments.input_indices[name] = len(arrays)
                arrays.append(value)
        return arguments, arrays

    def split_arguments(self, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Invert ``name_arguments``: inputs are positional up to the first omitted one."""
        args, kwargs = list[Any](), dict(arguments)
        for slot in self.inputs:
            if slot.name not in kwargs:
                break
            args += kwargs.pop(slot.name) if slot.variadic else [kwargs.pop(slot.name)]
        return args, kwargs
