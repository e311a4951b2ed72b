"""Converts any array-like value to a NumPy array with the same meaning, or raises.

Every entry point that takes arrays from a caller uses ``as_array``. Its error messages have no
subject, so that the caller can prefix the name of the parameter.
"""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from opsrt.core import columns
from opsrt.core.dtypes import Array
from opsrt.core.strings import SEQUENCES, convert_strings
from opsrt.errors import (
    ArgumentError,
    DTypeError,
    MissingValueError,
    OpError,
    ShapeError,
)
from opsrt.runtime.byte_order import to_native_order

_MAX_RANK = 64
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", *columns.ARROW_PROTOCOLS)
# The Pillow modes whose samples are not plain gray or RGB values, and their replacements.
_DIRECT_MODE_BY_MODE = {
    "P": "RGB",
    "PA": "RGBA",
    "La": "LA",
    "RGBa": "RGBA",
    "RGBX": "RGB",
    "CMYK": "RGB",
    "YCbCr": "RGB",
    "HSV": "RGB",
    "LAB": "RGB",
}


def as_array(value: Any) -> Array:
    """Return ``value`` as a native-order array; text as ``StringDType`` and bytes as objects.

    A Pillow image gives its colours, and a column or table its values. Masked elements, nulls and
    lazy arrays are errors. The same holds for each element of a list.
    """
    array = value if type(value) is np.ndarray else _convert_container(value)
    return convert_strings(array) if array.dtype.kind in "USTO" else to_native_order(array)


def _convert_container(value: Any) -> Array:
    """Convert anything but a plain ``ndarray``."""
    if isinstance(value, str | bytes):
        return convert_strings(value)
    if isinstance(value, int | float | complex | np.generic):
        return np.asarray(value)
    if isinstance(value, SEQUENCES):
        return _convert_sequence(value)
    if hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None:
        raise ArgumentError(
            "is lazy: only ops, graphs and fused functions take a Dask array; .compute() it first"
        )
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(value, pillow.Image):
        return _convert_image(value)
    if (array := columns.try_convert(value)) is not None:
        return array
    array = _call_numpy(value)
    if type(array) is not np.ndarray and not array.dtype.names and np.ma.is_masked(array):
        index = np.argwhere(np.ma.getmaskarray(array))[0].tolist()
        raise MissingValueError(
            f"has masked elements{f', the first at {index}' if index else ''}; "
            "choose their values with .filled()"
        )
    return np.asarray(array)


def _call_numpy(value: Any) -> Array:
    """Return NumPy's own conversion of ``value``, which may be a masked array."""
    try:
        is_dlpack_only = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        array: Array = np.from_dlpack(value) if is_dlpack_only else np.asanyarray(value)
    except OpError:
        raise
    except ValueError as error:
        raise ShapeError(f"is not a regular array: {error}") from None
    except (TypeError, RuntimeError, BufferError) as error:
        raise DTypeError(f"cannot be read as an array: {error}") from None
    return array


def _convert_image(image: Any) -> Array:
    """Return the pixels of a Pillow image as gray or RGB values, with alpha if it has any."""
    mode = _DIRECT_MODE_BY_MODE.get(image.mode)
    if image.mode == "P" and image.has_transparency_data:
        mode = "RGBA"
    try:
        pixels = np.asarray(image.convert(mode) if mode else image)
    except (OSError, ValueError) as error:
        raise ArgumentError(f"is an unreadable image in mode {image.mode!r}: {error}") from None
    # Pillow stores True as the byte 255, but compiled loops require 1.
    return pixels.view(np.uint8).astype(bool) if pixels.dtype == bool else pixels


def _convert_sequence(sequence: Sequence[Any]) -> Array:
    """Convert nested lists, whose elements NumPy would convert without any of these checks."""
    element_types = _collect_element_types(sequence)
    if any(issubclass(element_type, str | bytes) for element_type in element_types):
        # NumPy would pad every string to the longest, and turn a NaN among them into "nan".
        return convert_strings(sequence)
    if any(map(_needs_conversion, element_types)):
        sequence = _convert_elements(sequence, [])
    array = _call_numpy(sequence)
    return convert_strings(sequence) if array.dtype.kind in "US" else array


def _collect_element_types(sequence: Sequence[Any]) -> set[type]:
    """Return the types of the elements of ``sequence`` at every level of nesting."""
    all_types: set[type] = set()
    level = sequence
    for _ in range(_MAX_RANK):
        if level and isinstance(level[0], str | bytes):
            return {type(level[0])}  # convert_strings inspects the other elements
        types = set(map(type, level))
        all_types |= types
        is_nested = [issubclass(element_type, SEQUENCES) for element_type in types]
        if not any(is_nested):
            return all_types
        children = level if all(is_nested) else [x for x in level if isinstance(x, SEQUENCES)]
        level = list(chain.from_iterable(children))
    if level:
        raise ShapeError(f"is nested more than {_MAX_RANK} levels deep")
    return all_types


def _needs_conversion(element_type: type) -> bool:
    """Return whether ``element_type`` is an array type other than NumPy's plain ones."""
    if element_type in (int, float, np.ndarray) or issubclass(element_type, np.generic):
        return False
    return any(hasattr(element_type, protocol) for protocol in _ARRAY_PROTOCOLS)


def _convert_elements(value: Any, index: list[int]) -> Any:
    """Apply ``as_array`` to the arrays in the nested lists ``value``, which is at ``index``."""
    if isinstance(value, SEQUENCES):
        return [_convert_elements(item, [*index, position]) for position, item in enumerate(value)]
    try:
        return as_array(value) if _needs_conversion(type(value)) else value
    except OpError as error:
        raise type(error)(f"has an element at {index} that {error}") from None
