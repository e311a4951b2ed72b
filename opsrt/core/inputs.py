"""Converts a call's inputs for their slots, and chooses dtypes for Python numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.core import dtypes
from opsrt.core.conversion import as_array
from opsrt.core.dtypes import Array
from opsrt.core.markers import Like, Promoted, Rank, Remedy
from opsrt.core.slots import Slot
from opsrt.core.spec import Shape, Spec
from opsrt.engine.ir.types import is_float
from opsrt.errors import ArgumentError, DTypeError, OpError, ShapeError

SCALARS = (bool, int, float, complex)
_LITERALS = (*SCALARS, list, tuple, range)
# By dtype kind, what Python numbers may become if their slot rejects NumPy's default, best first.
_FALLBACK_DTYPES = {
    "i": ("int32", "int16", "uint64", "uint32", "uint16", "uint8", "int8", "float64", "float32"),
    "f": ("float32",),
}


def _is_literal(value: Any) -> bool:
    """Return whether ``value`` consists of Python numbers, which have no dtype."""
    while type(value) in (list, tuple) and value:
        value = value[0]
    return type(value) in _LITERALS


def _try_cast_literal(array: Array, dtype: np.dtype[Any]) -> Array | None:
    """Cast the Python numbers in ``array`` to ``dtype``, or return ``None`` if they do not fit.

    A float dtype may round; an integer dtype must represent every value exactly.
    """
    if not array.size:
        return np.empty(array.shape, dtype)
    if array.dtype.kind not in "biufc" or dtype.kind in "TO":
        return None
    with np.errstate(all="ignore"):
        if is_float(dtype) or dtype.kind == "c":
            return array.astype(dtype) if array.dtype.kind != "c" or dtype.kind == "c" else None
        if array.dtype.kind != "c" and ((cast := array.astype(dtype)) == array).all():
            return cast
    return None


def _cast_literal_for_slot(slot: Slot, array: Array) -> Array:
    """Cast the Python numbers in ``array`` to a dtype that ``slot`` accepts, if one fits them."""
    # A Remedy marks slots where the dtype implies a scale, such as 0 to 1 for float colours.
    dtype_implies_scale = slot.get_marker(Remedy) is not None
    if dtypes.get_dtype_name(array.dtype) in slot.dtypes or (array.size and dtype_implies_scale):
        return array
    for name in _FALLBACK_DTYPES.get(array.dtype.kind, ()) if array.size else slot.dtypes:
        if name in slot.dtypes:
            if (cast := _try_cast_literal(array, dtypes.as_dtype(name))) is not None:
                return cast
    return array


def _promote_scalar(
    slot: Slot, scalar: Any, array: Array, operand_dtypes: list[np.dtype[Any]]
) -> Array:
    """Cast ``array``, which holds ``scalar``, as NumPy would beside ``operand_dtypes``."""
    try:
        dtype = np.result_type(*operand_dtypes, scalar)
    except TypeError:
        return array
    cast = _try_cast_literal(array, dtype)
    if cast is None and slot.get_marker(Promoted) != Promoted(widens=True):
        raise ArgumentError(f"{slot.name!r} is {scalar}, which {dtype} cannot hold")
    return array if cast is None else cast


def convert_inputs(
    slots: Sequence[Slot], values: Sequence[Any], symbolic_types: Any = ()
) -> list[Any]:
    """Convert each of ``values`` for its slot. Instances of ``symbolic_types`` are unchanged."""
    arrays = []
    for slot, value in zip(slots, values, strict=True):
        try:
            arrays.append(value if isinstance(value, symbolic_types) else as_array(value))
        except OpError as error:
            raise type(error)(f"{slot.name!r} {error}") from None
    if any(array.dtype.kind == "T" for array in arrays):
        for index, (slot, array) in enumerate(zip(slots, arrays, strict=True)):
            # An empty object array may stand for text or for bytes.
            if type(array) is np.ndarray and array.dtype.kind == "O" and not array.size:
                arrays[index] = array.astype(dtypes.TEXT) if "text" in slot.dtypes else array
    for index, (slot, value) in enumerate(zip(slots, values, strict=True)):
        if not _is_literal(value):
            continue
        array = arrays[index]
        if like := slot.get_marker(Like):
            pairs = zip(slots, arrays, strict=True)
            source = next((source for other, source in pairs if other.name == like.name), None)
            cast = None if source is None else _try_cast_literal(array, source.dtype)
            arrays[index] = array if cast is None else cast
            continue
        if slot.get_marker(Promoted) and type(value) in SCALARS:
            operand_dtypes = [
                operand.dtype
                for other, original, operand in zip(slots, values, arrays, strict=True)
                if other.get_marker(Promoted) and type(original) not in SCALARS
            ]
            array = _promote_scalar(slot, value, array, operand_dtypes)
        arrays[index] = _cast_literal_for_slot(slot, array)
    return arrays


def check_dtypes(slots: Sequence[Slot], input_dtypes: Sequence[np.dtype[Any]]) -> None:
    """Raise ``DTypeError`` unless each slot accepts the dtype of its input."""
    dtype_by_name = {slot.name: dtype for slot, dtype in zip(slots, input_dtypes, strict=True)}
    for slot, dtype in zip(slots, input_dtypes, strict=True):
        actual = dtypes.get_dtype_name(dtype)
        if actual not in slot.dtypes:
            remedy = slot.get_marker(Remedy)
            advice = f"; {remedy.text}" if remedy else ""
            raise DTypeError(f"{slot.name!r} needs {slot.requirement}, got {actual}{advice}")
        if (like := slot.get_marker(Like)) and dtype_by_name.get(like.name, dtype) != dtype:
            expected = dtypes.get_dtype_name(dtype_by_name[like.name])
            raise DTypeError(
                f"{slot.name!r} needs the dtype of {like.name!r}, {expected}, got {actual}"
            )


def check_ranks(slots: Sequence[Slot], shapes: Sequence[Shape | None]) -> None:
    """Raise ``ShapeError`` if the known rank of an input is outside its slot's ``Rank``."""
    for slot, shape in zip(slots, shapes, strict=True):
        if shape is not None and (rank := slot.get_marker(Rank)) and len(shape) not in rank:
            raise ShapeError(f"{slot.name!r} needs {rank}, got shape {shape}")


def matches_spec(value: Any, spec: Spec) -> bool:
    """Return whether ``value`` is an array with exactly ``spec`` that needs no conversion."""
    return (
        type(value) is np.ndarray
        and value.shape == spec.shape
        and value.dtype == spec.dtype
        and value.dtype.kind != "O"  # its elements must be checked to be bytes
    )
