"""Converts strings to the two canonical dtypes: ``StringDType`` for text, objects for bytes."""

import reprlib
import sys
from collections import deque
from itertools import compress
from typing import Any

import numpy as np

from opsrt.core.dtypes import BYTES, TEXT, Array
from opsrt.errors import ArgumentError, DTypeError, MissingValueError, ShapeError

SEQUENCES = (list, tuple, deque)


def convert_strings(value: Any) -> Array:
    """Convert a string, nested lists or a NumPy array, which must be all text or all bytes."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":
        return value if value.dtype == TEXT else _convert_nullable_text(value)
    try:
        if isinstance(value, np.ndarray) and value.dtype.kind == "U":
            return value.astype(value.dtype.newbyteorder("="), copy=False).astype("T")
        objects = _convert_to_objects(value)
        element_types = set(map(type, objects.reshape(-1).tolist()))
        if all(issubclass(element_type, bytes) for element_type in element_types):
            return objects
        if element_types <= {str}:
            return objects.astype("T")
        if all(issubclass(element_type, str) for element_type in element_types):
            # NumPy would call a subclass's __str__, which for an enum is not its value.
            return np.array(list(map(str.__str__, objects.flat)), "T").reshape(objects.shape)
    except UnicodeError, TypeError:
        raise ArgumentError("holds a lone surrogate, which is not Unicode text") from None
    raise _make_element_error(objects)


def make_missing_value_error(index: list[int]) -> MissingValueError:
    if not index:
        return MissingValueError("needs an array, got a missing value")
    return MissingValueError(f"has a missing value at {index}; fill or drop it first")


def _convert_to_objects(value: Any) -> Array:
    try:
        return np.asarray(value, BYTES)
    except ValueError as error:
        raise ShapeError(f"is not a regular array: {error}") from None


def _make_element_error(objects: Array) -> Exception:
    """Return the error for the first element whose type is not that of the first string."""
    elements = objects.reshape(-1).tolist()
    expected_type = next((t for x in elements for t in (str, bytes) if isinstance(x, t)), ())
    invalid = [pair for pair in enumerate(elements) if not isinstance(pair[1], expected_type)]
    # Among numbers, the element that made NumPy choose the object dtype is the one to report.
    is_culprit = (bool(expected_type) or not isinstance(x, int | float) for _, x in invalid)
    flat_index, element = next(compress(invalid, is_culprit), invalid[0])
    index = list(map(int, np.unravel_index(flat_index, objects.shape)))
    if isinstance(element, (*SEQUENCES, np.ndarray)):
        return ShapeError(f"is not a regular array: it has a sequence at {index}")
    if _is_missing(element):
        return make_missing_value_error(index)
    actual = f"{reprlib.repr(element)} at {index}"
    if not expected_type:
        return DTypeError(f"needs a numeric dtype, text or bytes, got the Python object {actual}")
    return DTypeError(f"needs all numbers, all text or all bytes, got {actual}")


def _is_missing(element: Any) -> bool:
    pandas = sys.modules.get("pandas")
    is_nan = isinstance(element, float) and element != element
    return element is None or is_nan or (pandas is not None and element is pandas.NA)


def _convert_nullable_text(text: Array) -> Array:
    """Convert a ``StringDType`` array that has an ``na_object``, unless an element is missing."""
    is_missing = np.isnan(text.astype(np.dtypes.StringDType(na_object=np.nan)))
    if is_missing.any():
        raise make_missing_value_error(np.argwhere(is_missing)[0].tolist())
    return text.astype(np.dtypes.StringDType())
