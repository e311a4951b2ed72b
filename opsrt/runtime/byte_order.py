"""Compiled loops read arrays in the machine's byte order only."""

from typing import Any

from numpy.typing import NDArray


def to_native_order(array: NDArray[Any]) -> NDArray[Any]:
    """Return ``array`` in native byte order, copying it only if necessary."""
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
