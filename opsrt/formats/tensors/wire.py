"""The part of protobuf's wire format that is needed to skip large payloads without reading them."""

import os
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from opsrt.errors import FormatError
from opsrt.formats.tensors.storage import ByteRange

VARINT, LENGTH_DELIMITED = 0, 2
MAX_DEPTH = 100
MAX_MESSAGE_BYTES = 2**31 - 1
TOKEN_BYTES = 16
_FIXED_SIZE_BY_WIRE_TYPE = {1: 8, 5: 4}
_MIN_PAYLOAD_BYTES = 1024  # a shorter field is left for protobuf to parse
_MAX_TENSOR_FIELDS = 100  # a tensor with more fields is a list of strings or of unpacked numbers


def encode_varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def encode_field_header(field_number: int, size: int) -> bytes:
    """Return the tag and the length prefix of a length-delimited field of ``size`` bytes."""
    return encode_varint(field_number << 3 | LENGTH_DELIMITED) + encode_varint(size)


def read_varint(file: BinaryIO, first_byte: bytes) -> int:
    """Return the varint that starts with ``first_byte`` and continues in ``file``."""
    number, byte = 0, first_byte
    for shift in range(0, 70, 7):
        if not byte:
            raise FormatError("the data is truncated")
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
        byte = file.read(1)
    raise FormatError("the data is corrupt: a varint is longer than ten bytes")


class WireField(NamedTuple):
    """A field whose tag is at the offset ``tag_start``, and its content at ``[start, end)``."""

    number: int
    wire_type: int
    tag_start: int
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def iter_fields(file: BinaryIO, offset: int, end: int) -> Iterator[WireField]:
    """Yield the top-level fields of the message at the offsets ``[offset, end)`` of ``file``."""
    while offset < end:
        file.seek(offset)
        number, wire_type = divmod(read_varint(file, file.read(1)), 8)
        if not number or wire_type not in (VARINT, LENGTH_DELIMITED, *_FIXED_SIZE_BY_WIRE_TYPE):
            raise FormatError(f"the data is corrupt: invalid field tag at byte {offset}")
        if wire_type in _FIXED_SIZE_BY_WIRE_TYPE:
            size = _FIXED_SIZE_BY_WIRE_TYPE[wire_type]
        else:
            varint = read_varint(file, file.read(1))
            size = varint if wire_type == LENGTH_DELIMITED else 0
        start = file.tell()
        if start + size > end:
            raise FormatError(f"the data is truncated: {start + size - end:,} byte(s) are missing")
        yield WireField(number, wire_type, offset, start, start + size)
        offset = start + size


class StrippedMessage:
    """A serialized message in which a random token replaces each large tensor payload.

    Args:
        content: The original message.
        descriptor: Its protobuf descriptor.
        raw_field: The tensor message's bytes field, which receives the token.
        fixed_width_fields: Its other fields that store contiguous little-endian elements.

    Attributes:
        data: The stripped message.
        payloads: Maps each token to the name and the content of the field that it replaces.
    """

    def __init__(
        self,
        content: ByteRange,
        descriptor: Any,
        raw_field: str,
        fixed_width_fields: Collection[str],
    ) -> None:
        self.payloads: dict[bytes, tuple[str, ByteRange]] = {}
        self._content, self._raw_field = content, raw_field
        self._payload_fields = (raw_field, *fixed_width_fields)
        if content.size < _MIN_PAYLOAD_BYTES and raw_field in descriptor.fields_by_name:
            self.data = content.read_bytes()
            return
        with content.open() as self._file:
            self.data = self._strip_message(descriptor, content.start, content.start + content.size)

    def _read_range(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def _strip_message(self, descriptor: Any, start: int, end: int, depth: int = 0) -> bytes:
        """Return the message at the offsets ``[start, end)``, with its tensors stripped."""
        if depth > MAX_DEPTH:
            raise FormatError(f"messages are nested more than {MAX_DEPTH} levels deep")
        if self._raw_field in descriptor.fields_by_name:
            return self._strip_tensor(descriptor, start, end)
        parts, copy_start = list[bytes](), start
        for field in iter_fields(self._file, start, end):
            if field.size < _MIN_PAYLOAD_BYTES:
                continue
            declaration = descriptor.fields_by_number.get(field.number)
            if declaration is not None and (child_type := declaration.message_type) is not None:
                child = self._strip_message(child_type, field.start, field.end, depth + 1)
                header = encode_field_header(field.number, len(child))
                parts += self._read_range(copy_start, field.tag_start), header, child
                copy_start = field.end
        return b"".join([*parts, self._read_range(copy_start, end)])

    def _strip_tensor(self, descriptor: Any, start: int, end: int) -> bytes:
        """Return the tensor at ``[start, end)``, stripped if it has exactly one large payload."""
        names = {descriptor.fields_by_name[name].number: name for name in self._payload_fields}
        fields = list(islice(iter_fields(self._file, start, end), _MAX_TENSOR_FIELDS))
        payloads = [field for field in fields if field.number in names]
        is_single = len(payloads) == 1 and len(fields) < _MAX_TENSOR_FIELDS
        if not is_single or payloads[0].size < _MIN_PAYLOAD_BYTES:
            return self._read_range(start, end)
        (field,), token = payloads, os.urandom(TOKEN_BYTES)
        payload = self._content.select_range(field.start, field.size)
        self.payloads[token] = names[field.number], payload
        header = encode_field_header(descriptor.fields_by_name[self._raw_field].number, len(token))
        before, after = self._read_range(start, field.tag_start), self._read_range(field.end, end)
        return before + header + token + after
