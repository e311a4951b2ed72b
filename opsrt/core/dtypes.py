"""The supported dtypes, and the array annotations that declare which of them a slot accepts."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from opsrt.errors import DTypeError

# A StringDType instance owns the strings of the first array that uses it. An empty array claims
# this one, so that it never keeps strings alive.
TEXT: np.dtype[Any] = np.empty(0, np.dtypes.StringDType()).dtype
BYTES: np.dtype[Any] = np.dtype(object)

FLOATS = ("float32", "float64", "float16", "bfloat16")
SIGNED = ("int32", "int64", "int16", "int8")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
NUMBERS = (*FLOATS, *SIGNED, *UNSIGNED)
COMPLEX = ("complex64", "complex128")
STRINGS = ("text", "bytes")
ALL = (*NUMBERS, "bool", *COMPLEX, *STRINGS)


@dataclass(frozen=True)
class Accepts:
    """The dtypes of a slot, by name, so that bfloat16 costs no import until it is used."""

    names: tuple[str, ...]


type Array = NDArray[Any]
type Bool = Annotated[Array, Accepts(("bool",))]
type UInt8 = Annotated[Array, Accepts(("uint8",))]
type UInt16 = Annotated[Array, Accepts(("uint16",))]
type UInt32 = Annotated[Array, Accepts(("uint32",))]
type UInt64 = Annotated[Array, Accepts(("uint64",))]
type Int8 = Annotated[Array, Accepts(("int8",))]
type Int16 = Annotated[Array, Accepts(("int16",))]
type Int32 = Annotated[Array, Accepts(("int32",))]
type Int64 = Annotated[Array, Accepts(("int64",))]
type Float16 = Annotated[Array, Accepts(("float16",))]
type BFloat16 = Annotated[Array, Accepts(("bfloat16",))]
type Float32 = Annotated[Array, Accepts(("float32",))]
type Float64 = Annotated[Array, Accepts(("float64",))]
type Floats = Annotated[Array, Accepts(FLOATS)]
type Integers = Annotated[Array, Accepts((*SIGNED, *UNSIGNED))]
type Numbers = Annotated[Array, Accepts(NUMBERS)]
type Complex = Annotated[Array, Accepts(COMPLEX)]
type Text = Annotated[Array, Accepts(("text",))]
type Bytes = Annotated[Array, Accepts(("bytes",))]
type Strings = Annotated[Array, Accepts(STRINGS)]
type AnyArray = Annotated[Array, Accepts(ALL)]


def as_dtype(value: Any) -> np.dtype[Any]:
    """Return the native dtype that ``value`` names. All text is one dtype, and so are all bytes."""
    if isinstance(value, str) and value in STRINGS:
        return TEXT if value == "text" else BYTES
    if isinstance(value, str) and value == "bfloat16":
        import ml_dtypes

        value = ml_dtypes.bfloat16
    try:
        dtype: np.dtype[Any] = np.dtype(... if value is None else value)  # type: ignore[arg-type]
    except TypeError, ValueError, SyntaxError:
        raise DTypeError(f"{value!r} is not a dtype") from None
    if dtype.kind in "UTSO":
        return TEXT if dtype.kind in "UT" else BYTES
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def canonicalize_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return an equal dtype that is safe to cache: a text array's dtype owns all its strings."""
    return TEXT if dtype.kind == "T" else dtype


def get_dtype_name(dtype: np.dtype[Any]) -> str:
    return "text" if dtype.kind in "UT" else "bytes" if dtype.kind in "SO" else dtype.name


def describe_dtypes(names: tuple[str, ...]) -> str:
    """Format dtype ``names`` for a message, abbreviating all the floats or all the integers."""
    if set(names) == set(ALL):
        return "any dtype"
    remaining, categories = list(names), []
    for category, members in ("a float", FLOATS), ("an integer", SIGNED + UNSIGNED):
        if set(members) <= set(remaining):
            remaining = [name for name in remaining if name not in members]
            categories.append(category)
    *leading, last = *remaining, *categories
    description = f"{', '.join(leading)} or {last}" if leading else last
    return f"{description} dtype" if categories else description
