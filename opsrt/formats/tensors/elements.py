"""Encodes and decodes tensor elements, as raw bytes and as a message's typed repeated fields."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from opsrt.core.dtypes import BYTES, Array
from opsrt.errors import FormatError
from opsrt.formats.tensors.storage import ByteRange

FieldValues = ByteRange | Sequence[Any] | Array  # little-endian elements, or a repeated field


class ElementType(NamedTuple):
    """One data type of a format.

    Attributes:
        code: The format's enum value, and ``name`` its name.
        field_name: The tensor message's typed field for values of this type.
        bit_width: 0 for strings.
    """

    code: int
    name: str
    dtype: np.dtype[Any]
    field_name: str
    bit_width: int

    @property
    def is_string(self) -> bool:
        return not self.bit_width

    @property
    def is_sub_byte(self) -> bool:
        return 0 < self.bit_width < 8

    def get_byte_count(self, element_count: int) -> int:
        """Return the size of ``element_count`` elements when they are bit-packed."""
        return -(-element_count * self.bit_width // 8)


def _make_element_type(code: int, name: str, dtype_name: str, field_name: str) -> ElementType:
    if dtype_name == "bytes":
        return ElementType(code, name, BYTES, field_name, 0)
    dtype = np.dtype(getattr(ml_dtypes, dtype_name, dtype_name))
    bit_width = 8 * dtype.itemsize
    if hasattr(ml_dtypes, dtype_name):
        bit_width = (ml_dtypes.iinfo if "int" in dtype_name else ml_dtypes.finfo)(dtype).bits
    return ElementType(code, name, dtype, field_name, bit_width)


def parse_type_table(text: str) -> dict[int, ElementType]:
    """Parse lines of a code, the format's type name, NumPy's dtype name and a typed field."""
    rows = (line.split() for line in text.strip().splitlines())
    return {int(code): _make_element_type(int(code), *columns) for code, *columns in rows}


def check_range(values: Array, minimum: int, maximum: int, description: str) -> None:
    if values.size and (int(values.min()) < minimum or int(values.max()) > maximum):
        index = int(np.argmax((values < minimum) | (values > maximum)))
        raise FormatError(
            f"value {index} is {values[index]}, out of range for {description} "
            f"({minimum} to {maximum})"
        )


def decode_raw(data: Array, dtype: np.dtype[Any]) -> Array:
    """View the little-endian bytes ``data`` as ``dtype``. A sub-byte element takes a whole byte."""
    if dtype.kind == "b":
        check_range(data, 0, 1, "bool")
    if dtype.kind in "iufc" and dtype.itemsize > 1:
        return data.view(dtype.newbyteorder("<")).astype(dtype, copy=False)
    word_dtype = np.dtype(f"u{dtype.itemsize}")
    return data.view(word_dtype.newbyteorder("<")).astype(word_dtype, copy=False).view(dtype)


def encode_raw(array: Array, element_type: ElementType) -> Array:
    """Return ``array`` as little-endian bytes in C order, without a copy where possible."""
    dtype = element_type.dtype
    word_size = dtype.itemsize // (2 if dtype.kind == "c" else 1)
    words = np.ascontiguousarray(array, dtype).reshape(-1).view(f"u{word_size}")
    data = words.astype(f"<u{word_size}", copy=False).view(np.uint8)
    if dtype.kind == "b":
        return np.minimum(data, 1)
    return data & ((1 << element_type.bit_width) - 1) if element_type.is_sub_byte else data


def decode_typed_field(
    values: FieldValues, element_type: ElementType, field_dtype: np.dtype[Any], mmap: bool
) -> Array:
    """Decode the ``values`` of a repeated field of ``field_dtype`` as ``element_type``.

    Complex numbers are stored as pairs, and floats in an integer field as their bit patterns.
    """
    dtype, field_name = element_type.dtype, element_type.field_name
    if isinstance(values, ByteRange):
        if values.size % field_dtype.itemsize:
            raise FormatError(f"{field_name} is truncated")
        numbers = decode_raw(values.read_array(mmap), field_dtype)
    else:
        numbers = np.array(values, field_dtype)
    if dtype.kind == "c":
        if numbers.size % 2:
            raise FormatError(f"{field_name} has an odd number of components, {numbers.size}")
        return numbers.view(dtype)
    if field_dtype == dtype:
        return numbers
    if "int" in dtype.name:
        limits = ml_dtypes.iinfo(dtype)
        check_range(numbers, int(limits.min), int(limits.max), element_type.name)
        return numbers.astype(dtype)
    maximum = 1 if dtype.kind == "b" else (1 << element_type.bit_width) - 1
    check_range(numbers, 0, maximum, element_type.name)
    return numbers.astype(f"u{dtype.itemsize}").view(dtype)


def decode_strings(values: Any) -> Array:
    return np.fromiter(values[:], BYTES, len(values))


def _repack_bits(source: Array, source_width: int, target_width: int, target_count: int) -> Array:
    """Split a bit stream, least significant bit first, into items of another width.

    Each byte of ``source`` holds ``source_width`` bits, and each of the ``target_count`` result
    bytes ``target_width``.
    """
    period = math.lcm(source_width, target_width)
    source_step, target_step = period // source_width, period // target_width
    target = np.zeros(target_count, np.uint8)
    for source_index, target_index in np.ndindex(source_step, target_step):
        shift = source_index * source_width - target_index * target_width
        if -source_width < shift < target_width:
            inputs, outputs = source[source_index::source_step], target[target_index::target_step]
            count = min(inputs.size, outputs.size)
            outputs[:count] |= inputs[:count] << shift if shift >= 0 else inputs[:count] >> -shift
    target &= (1 << target_width) - 1
    return target


def unpack_bits(data: Array, element_type: ElementType, element_count: int) -> Array:
    """Return the ``element_count`` sub-byte elements that are bit-packed in ``data``."""
    return _repack_bits(data, 8, element_type.bit_width, element_count).view(element_type.dtype)


def pack_bits(data: Array, element_type: ElementType) -> Array:
    """Bit-pack ``data``, which holds one sub-byte element in each byte."""
    return _repack_bits(data, element_type.bit_width, 8, element_type.get_byte_count(data.size))
