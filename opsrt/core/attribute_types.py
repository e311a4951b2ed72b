"""The types of non-array parameters (attributes and constant inputs), parsed from annotations.

Each type has ``convert(value)``, which returns the canonical Python value or raises
``MismatchError``, and ``letter``, the ND4J argument list that holds such values.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

import numpy as np
from numpy.typing import DTypeLike

from opsrt.core import dtypes
from opsrt.core.conversion import as_array
from opsrt.core.lazy_arrays import is_chunked
from opsrt.core.markers import Among, Between, Letter
from opsrt.errors import ArgumentError, DeclarationError, DTypeError, ShapeError

_LETTER_BY_TYPE: dict[type, Letter] = {int: "i", float: "t", bool: "b", str: "s", bytes: "s"}
_DESCRIPTION_BY_TYPE = {
    int: "an integer",
    float: "a number",
    bool: "True or False",
    str: "text",
    bytes: "bytes",
}
_64_BIT_RANGE = range(-(2**63), 2**64)


class MismatchError(Exception):
    """A value does not have the attribute's type."""


def _convert_array(value: Any) -> dtypes.Array:
    """Return the array that is passed for an attribute. A Dask array is computed."""
    try:
        return as_array(np.asanyarray(value) if is_chunked(value) else value)
    except ArgumentError, DTypeError, ShapeError:
        raise MismatchError from None


def _unwrap_scalar(value: Any) -> Any:
    """Return the element of a one-element sequence or array, which is how ND4J passes a scalar."""
    if isinstance(value, list | tuple) and len(value) == 1:
        return _unwrap_scalar(value[0])
    if hasattr(value, "__array__") and (array := _convert_array(value)).size == 1:
        return array.item()
    return value


@dataclass(frozen=True)
class ScalarType:
    """``int``, ``float``, ``bool``, ``str``, ``bytes`` or ``None``. ``limits`` bounds a number."""

    type: type
    limits: Between | None = None

    @property
    def letter(self) -> Letter | None:
        return _LETTER_BY_TYPE.get(self.type)

    def __str__(self) -> str:
        description = _DESCRIPTION_BY_TYPE.get(self.type, "None")
        if self.limits is None:
            return description
        if self.limits.high == np.inf:
            return f"{description} of {self.limits.low} or more"
        return f"{description} from {self.limits.low} to {self.limits.high}"

    def convert(self, value: Any) -> Any:
        value = value if type(value) is self.type else _unwrap_scalar(value)
        if self.type not in (int, float):
            if self.type is bool and type(value) is int and value in (0, 1):
                return bool(value)
            if not isinstance(value, self.type):
                raise MismatchError
            return value
        if isinstance(value, bool) or not isinstance(value, Integral if self.type is int else Real):
            raise MismatchError
        if isinstance(value, int) and value not in _64_BIT_RANGE:
            raise MismatchError
        value = int(value) if self.type is int else float(value)  # type: ignore[call-overload]
        if self.limits and not self.limits.low <= value <= self.limits.high:
            raise MismatchError
        return value


@dataclass(frozen=True)
class LiteralType:
    """One of the values ``options``."""

    options: tuple[Any, ...]

    @property
    def letter(self) -> Letter | None:
        return _LETTER_BY_TYPE.get(type(self.options[0]))

    def __str__(self) -> str:
        return f"one of {', '.join(map(repr, self.options))}"

    def convert(self, value: Any) -> Any:
        value = _unwrap_scalar(value)
        for option in self.options:
            if isinstance(value, type(option)) and value == option:
                return option
        raise MismatchError


@dataclass(frozen=True)
class DTypeChoice:
    """A dtype whose name is in ``names``."""

    names: tuple[str, ...]
    letter: Letter = "d"

    def __str__(self) -> str:
        return dtypes.describe_dtypes(self.names)

    def convert(self, value: Any) -> Any:
        try:
            dtype = dtypes.as_dtype(value)
        except DTypeError:
            raise MismatchError from None
        if dtypes.get_dtype_name(dtype) not in self.names:
            raise MismatchError
        return dtype


@dataclass(frozen=True)
class TupleType:
    """A tuple with the element types ``items``, or ``tuple[items[0], ...]`` if ``is_variadic``."""

    items: tuple[AttributeType, ...]
    is_variadic: bool

    @property
    def letter(self) -> Letter | None:
        return self.items[0].letter

    def __str__(self) -> str:
        if len(set(self.items)) > 1:
            return f"({', '.join(map(str, self.items))})"
        length = "a sequence" if self.is_variadic else f"{len(self.items)} values"
        return f"{length}, each {self.items[0]}"

    def convert(self, value: Any) -> Any:
        if hasattr(value, "__array__"):
            value = np.atleast_1d(_convert_array(value)).tolist()
        if not isinstance(value, list | tuple | range):
            raise MismatchError
        if self.is_variadic:
            return tuple([self.items[0].convert(element) for element in value])
        if len(value) != len(self.items):
            if len(value) == 1:  # ND4J's vectors are often one-row matrices
                return self.convert(value[0])
            raise MismatchError
        pairs = zip(self.items, value, strict=True)
        return tuple([element_type.convert(element) for element_type, element in pairs])


@dataclass(frozen=True)
class UnionType:
    """A value of any of the types ``options``."""

    options: tuple[AttributeType, ...]

    @property
    def letter(self) -> Letter | None:
        letters = [option.letter for option in self.options if option.letter]
        return "t" if "t" in letters else letters[0]

    def __str__(self) -> str:
        return ", or ".join(map(str, self.options))

    def convert(self, value: Any) -> Any:
        # Tuple types are tried first for a sequence, so that [1] does not become the scalar 1.
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        for option in sorted(self.options, key=lambda x: isinstance(x, TupleType) != is_sequence):
            try:
                return option.convert(value)
            except MismatchError:
                continue
        raise MismatchError


AttributeType = ScalarType | LiteralType | DTypeChoice | TupleType | UnionType


def flatten_annotation(annotation: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    """Expand aliases, unions and ``Annotated`` into a list of ``(base type, markers)`` pairs."""
    alias = get_origin(annotation) or annotation
    if isinstance(alias, TypeAliasType) and alias is not DTypeLike:
        bindings = dict(zip(alias.__type_params__, get_args(annotation), strict=False))
        parameters = getattr(alias.__value__, "__parameters__", ()) if bindings else ()
        arguments = tuple(bindings.get(parameter, Any) for parameter in parameters)
        return flatten_annotation(alias.__value__[arguments] if arguments else alias.__value__)
    if get_origin(annotation) is Annotated:
        inner, *outer_markers = get_args(annotation)
        return [(base, (*markers, *outer_markers)) for base, markers in flatten_annotation(inner)]
    if get_origin(annotation) is Union:
        return [pair for member in get_args(annotation) for pair in flatten_annotation(member)]
    return [(annotation, ())]


def get_accepted_dtypes(annotation: Any) -> tuple[str, ...]:
    """Return the dtype names that ``annotation`` accepts, or ``()`` if it is no array type."""
    names: list[str] = []
    for base, markers in flatten_annotation(annotation):
        if declared := [marker.names for marker in markers if isinstance(marker, dtypes.Accepts)]:
            names += declared[-1]
        elif base is np.ndarray or get_origin(base) is np.ndarray:
            (element,) = get_args((*get_args(base), None, None)[1]) or [Any]
            element = get_origin(element) or element
            supertype = element if isinstance(element, type) and element is not Any else np.generic
            numpy_names = (name for name in dtypes.ALL if name not in ("bfloat16", *dtypes.STRINGS))
            names += [name for name in numpy_names if np.issubdtype(name, supertype)]
    return tuple(dict.fromkeys(names))


def parse_attribute_type(annotation: Any, limits: Between | None = None) -> AttributeType:
    """Return the type that ``annotation`` declares. ``limits`` comes from an enclosing tuple."""
    options = [_parse_base_type(*pair, limits) for pair in flatten_annotation(annotation)]
    return options[0] if len(options) == 1 else UnionType(tuple(options))


def _parse_base_type(base: Any, markers: tuple[Any, ...], limits: Between | None) -> AttributeType:
    limits = next((marker for marker in reversed(markers) if isinstance(marker, Between)), limits)
    origin, arguments = get_origin(base), get_args(base)
    if base in (None, NoneType):
        return ScalarType(NoneType)
    if among := [marker for marker in markers if isinstance(marker, Among)]:
        return DTypeChoice(get_accepted_dtypes(among[-1].annotation))
    if base is DTypeLike or np.dtype in (base, origin):
        return DTypeChoice(dtypes.ALL)
    if origin is Literal:
        return LiteralType(arguments)
    if origin is tuple and arguments:
        items = tuple(parse_attribute_type(item, limits) for item in arguments if item is not ...)
        return TupleType(items, ... in arguments)
    if base in _LETTER_BY_TYPE:
        return ScalarType(base, limits if base in (int, float) else None)
    raise DeclarationError(
        f"is annotated {base!r}; use an array type such as opsrt.Floats, or int, float, bool, "
        "str, opsrt.DType, a Literal, or a tuple of these"
    )
