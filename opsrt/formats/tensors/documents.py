"""Parses protobuf messages, and diagnoses files that hold another kind of message."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from google.protobuf import text_format
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from opsrt.errors import ArgumentError, FormatError
from opsrt.formats.tensors import wire
from opsrt.formats.tensors.storage import ByteRange

Encoding = Literal["binary", "text"]
TEXT_SUFFIXES = {".pbtxt", ".textproto", ".txtpb", ".prototxt", ".pbtext"}

# For each kind of file, its required and its forbidden top-level (field number, wire type) pairs.
_FIELD_SIGNATURES = {
    "an ONNX tensor": ({(2, 0)}, {(2, 2), (1, 2)}),
    "an ONNX model": ({(1, 0), (7, 2), (8, 2)}, set()),
    "a TensorFlow GraphDef": ({(1, 2)}, {(1, 0), (2, 0)}),
    "a TensorFlow tensor or SavedModel": ({(1, 0), (2, 2)}, {(2, 0)}),
}


@dataclass
class Document:
    """A parsed message and its source.

    Attributes:
        label: The source's name in error messages.
        content: The serialized message, unless the source was already parsed.
        payloads: The tensor payloads that ``wire.StrippedMessage`` removed from ``message``.
    """

    message: Any
    label: str
    path: Path | None = None
    content: ByteRange | None = None
    payloads: Mapping[bytes, tuple[str, ByteRange]] = field(default_factory=dict)


def is_text_encoding(path: Path | None, encoding: Encoding | None) -> bool:
    """Return whether ``encoding``, or if it is ``None`` the suffix of ``path``, selects text."""
    if encoding not in (None, "binary", "text"):
        raise ArgumentError(f"'format' must be 'binary' or 'text', got {encoding!r}")
    return encoding == "text" if encoding else bool(path and path.suffix.lower() in TEXT_SUFFIXES)


def parse_text(content: ByteRange, message: Message, *, allow_unknown_fields: bool) -> None:
    try:
        text = content.read_bytes().decode("utf-8-sig")
        text_format.Parse(text, message, allow_unknown_field=allow_unknown_fields)
    except UnicodeDecodeError:
        raise FormatError("the text is not UTF-8; if it is binary, pass format='binary'") from None
    except RecursionError:
        raise FormatError("messages are nested too deeply") from None
    except (text_format.ParseError, ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"the text does not parse: {str(error)[:200]!a}") from None


def parse_binary(data: bytes, message: Message) -> None:
    try:
        message.ParseFromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        raise FormatError(f"the data is corrupt or nested too deeply ({error})") from None


def has_wire_type_mismatch(message: Any) -> bool:
    """Return whether a declared field had the wrong wire type, a sign of another message type."""
    declared = message.DESCRIPTOR.fields_by_number
    unknown_fields: Any = UnknownFieldSet(message)
    return any(unknown.field_number in declared for unknown in unknown_fields)


def guess_content_type(content: ByteRange) -> str | None:
    """Return a description of what ``content`` appears to be, for an error message."""
    if not content.size:
        return "an empty file"
    prefix = content.read_bytes(200)
    if prefix.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer; fetch the real file with git lfs pull"
    tags = set()
    with suppress(FormatError), content.open() as file:
        fields = wire.iter_fields(file, content.start, content.start + content.size)
        tags = {(item.number, item.wire_type) for item in islice(fields, 200)}
    for description, (required, forbidden) in _FIELD_SIGNATURES.items():
        if required <= tags and not forbidden & tags:
            return description
    is_printable = all(byte >= 32 or byte in b"\t\r\n" for byte in prefix)
    return "text; pass format='text'" if is_printable else None
