"""The tensor file interface of ``opsrt.onnx`` and ``opsrt.tf``."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, Unpack

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import Message

from opsrt.core.conversion import as_array
from opsrt.core.dtypes import BYTES, TEXT, Array
from opsrt.errors import ArgumentError, DTypeError, FormatError
from opsrt.files import atomic_write
from opsrt.formats.tensors import documents, wire
from opsrt.formats.tensors.documents import Document, Encoding
from opsrt.formats.tensors.elements import ElementType, FieldValues
from opsrt.formats.tensors.records import (
    ReadOptions,
    TensorMap,
    TensorRecord,
    check_options,
    prefix_errors,
)
from opsrt.formats.tensors.storage import ByteRange, resolve_source, wrap_bytes

MessageKind = Literal["tensor", "model", "node"]
_READ_CHUNK_BYTES = 16 << 20


class TensorFormat(ABC):
    """Reads and writes one format's ``TensorProto``.

    Attributes:
        title: The format's name for error messages, with its indefinite article.
        element_types: The data types, by their codes.
        raw_field: The tensor message's field for little-endian bytes.
        typed_fields: Its repeated fields for values, with their dtypes.
        default_strings: The default of the option ``strings``.
    """

    title: str
    tensor_class: Any
    element_types: Mapping[int, ElementType]
    raw_field: str
    typed_fields: Mapping[str, np.dtype[Any]]
    default_strings: Literal["text", "bytes"]

    @abstractmethod
    def parse_tensor(self, tensor: Any, document: Document, options: ReadOptions) -> TensorRecord:
        """Return an unnamed record for the message ``tensor``, which is part of ``document``."""

    @abstractmethod
    def is_tensor(self, message: Any) -> bool:
        """Return whether ``message`` is a tensor, since other data can parse as one."""

    @abstractmethod
    def encode_tensor(
        self, array: Array, element_type: ElementType, name: str
    ) -> tuple[Any, Array | None]:
        """Return a tensor message without ``raw_field``, and that field's bytes if it has any."""

    @abstractmethod
    def open_model(self, source: Any, encoding: Encoding | None) -> Document: ...

    @abstractmethod
    def iter_model_tensors(self, model: Any) -> Iterator[tuple[str, Any]]:
        """Yield the name and the message of each tensor in the parsed ``model``."""

    def open_document(
        self,
        source: Any,
        encoding: Encoding | None,
        kind: MessageKind,
        select_class: Callable[[ByteRange, bool], Any],
        is_valid: Callable[[Any], bool],
    ) -> Document:
        """Parse ``source``, without reading its large tensor payloads.

        Args:
            kind: What ``source`` is expected to hold.
            select_class: Returns the message class, given the content and whether it is text.
            is_valid: Returns whether a parsed message is of that ``kind``.
        """
        if isinstance(source, Message):
            if not is_valid(source):
                raise FormatError(f"this {source.DESCRIPTOR.full_name} is not {self.title} {kind}")
            return Document(source, source.DESCRIPTOR.name)
        content, path = resolve_source(source)
        is_text = documents.is_text_encoding(path, encoding)
        message = select_class(content, is_text)()
        document = Document(message, str(path or "<bytes>"), path, content)
        try:
            if is_text:
                # opsrt's own descriptors declare every field of a tensor, but not of a model.
                is_partial = message.DESCRIPTOR.file.name == "opsrt" and kind != "tensor"
                documents.parse_text(content, message, allow_unknown_fields=is_partial)
            else:
                floats = [name for name, dtype in self.typed_fields.items() if dtype.kind == "f"]
                stripped = wire.StrippedMessage(content, message.DESCRIPTOR, self.raw_field, floats)
                document.payloads = stripped.payloads
                documents.parse_binary(stripped.data, message)
            if documents.has_wire_type_mismatch(message) or not is_valid(message):
                raise FormatError("required fields are missing")
        except FormatError as error:
            hint = "" if is_text else self._format_content_hint(content, kind)
            raise FormatError(
                f"{document.label}: cannot read {self.title} {kind}: {error}{hint}"
            ) from None
        return document

    def _format_content_hint(self, content: ByteRange | None, kind: MessageKind) -> str:
        """Return an error message suffix if ``content`` appears to be something else."""
        guess = None if content is None else documents.guess_content_type(content)
        return f"; it looks like {guess}" if guess not in (None, f"{self.title} {kind}") else ""

    def get_element_type(self, code: int) -> ElementType:
        if code not in self.element_types:
            raise FormatError(f"the data type {code} is unknown")
        return self.element_types[code]

    def get_value_fields(self, tensor: Any, document: Document) -> dict[str, FieldValues]:
        """Return the non-empty value fields of ``tensor`` by name, including a stripped payload."""
        fields = {
            name: values for name in self.typed_fields if len(values := getattr(tensor, name))
        }
        raw = getattr(tensor, self.raw_field)
        if len(raw) == wire.TOKEN_BYTES and raw in document.payloads:
            name, payload = document.payloads[raw]
            fields[name] = payload
        elif raw:
            fields[self.raw_field] = wrap_bytes(raw)
        return fields

    def make_record(
        self, name: str, tensor: Any, document: Document, options: ReadOptions
    ) -> TensorRecord:
        """Return the record of the message ``tensor``. Its errors name the file and ``name``."""
        label = f"{document.label}: tensor {name!r}" if name else document.label
        with prefix_errors(label):
            record = self.parse_tensor(tensor, document, options)
        record.name, record._label, record._options = name, label, options
        if record._dtype == BYTES and (options.get("strings") or self.default_strings) == "text":
            record._dtype = TEXT
        return record

    def describe_tensor(self, source: Any, **options: Unpack[ReadOptions]) -> TensorRecord:
        """Return a tensor's name, dtype and shape, without decoding its values.

        Args:
            source: A path, bytes, a binary file or a parsed message.
            format: ``"binary"`` or ``"text"``. By default the file's suffix decides.
            max_bytes: The size of the largest array to decode. By default, stored values have no
                limit, and arrays that expand when decoded, such as a repeated value, have 2 GiB.
            root: A directory that may contain ONNX external data, besides the file's own.
            strings: ``"text"`` or ``"bytes"``, to choose the dtype of strings.
        """
        check_options(options)
        document = self.open_document(
            source, options.get("format"), "tensor", lambda *_: self.tensor_class, self.is_tensor
        )
        name = str(getattr(document.message, "name", ""))
        try:
            return self.make_record(name, document.message, document, options)
        except FormatError as error:  # a model can parse as a tensor with invalid fields
            hint = self._format_content_hint(document.content, "tensor")
            raise FormatError(f"{error}{hint if hint.endswith('model') else ''}") from None

    def load_tensor(
        self, source: Any, *, mmap: bool = False, **options: Unpack[ReadOptions]
    ) -> Array:
        """Return a tensor as a new, writable array. The options are those of ``describe_tensor``.

        With ``mmap`` the array is read-only, and is not copied if it is stored as raw bytes.
        """
        return self.describe_tensor(source, **options).numpy(mmap=mmap)

    def list_tensors(self, model: Any, **options: Unpack[ReadOptions]) -> TensorMap:
        """Return a lazy mapping from a unique name to the record of each tensor in a model."""
        check_options(options)
        document = self.open_model(model, options.get("format"))
        make_record = partial(self.make_record, document=document, options=options)
        return TensorMap(self.iter_model_tensors(document.message), make_record)

    def iter_tensors(self, stream: Any, **options: Unpack[ReadOptions]) -> Iterator[Array]:
        """Yield the arrays in a stream of length-delimited messages: a path, bytes or a file."""
        with ExitStack() as stack:
            file = io.BytesIO(stream) if isinstance(stream, bytes | bytearray) else stream
            if isinstance(stream, str | os.PathLike):
                file = stack.enter_context(open(stream, "rb"))
            if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
                raise ArgumentError("'stream' must be a path, bytes or a file opened with 'rb'")
            for index, first_byte in enumerate(iter(partial(file.read, 1), b"")):
                with prefix_errors(f"{getattr(file, 'name', '<stream>')}: message {index}"):
                    data = _read_exactly(file, wire.read_varint(file, first_byte))
                    array = self.load_tensor(data, **options)
                yield array

    def convert_array(self, value: Any) -> tuple[Array, ElementType]:
        """Return ``value`` as an array to write, with strings as bytes, and its data type."""
        array = as_array(value)
        if array.dtype == TEXT:
            encoded = np.fromiter(map(str.encode, array.flat), BYTES, array.size)
            array = encoded.reshape(array.shape)
        for element_type in self.element_types.values():
            if element_type.dtype == array.dtype:
                return array, element_type
            # TensorFlow's quantized dtypes are structured dtypes with one field.
            if array.dtype == np.dtype([(element_type.name, element_type.dtype)]):
                return array[element_type.name], element_type
        raise DTypeError(f"{self.title} tensor cannot hold dtype {array.dtype}")

    def _serialize_tensor(self, value: Any, name: str) -> list[Any]:
        """Return buffers that concatenate to a serialized tensor, without copying its payload."""
        array, element_type = self.convert_array(value)
        if element_type.get_byte_count(array.size) > wire.MAX_MESSAGE_BYTES:
            raise FormatError(self.format_size_error())
        message, payload = self.encode_tensor(array, element_type, name)
        buffers = [message.SerializeToString()]
        if payload is not None:
            field_number = message.DESCRIPTOR.fields_by_name[self.raw_field].number
            buffers += wire.encode_field_header(field_number, payload.size), payload.data
        if sum(map(len, buffers)) > wire.MAX_MESSAGE_BYTES:
            raise FormatError(self.format_size_error())
        return buffers

    def format_size_error(self) -> str:
        return f"one message cannot hold {self.title} tensor of 2 GiB or more"

    def convert_to_text(self, data: bytes) -> bytes:
        """Return the serialized tensor ``data`` in protobuf's text format."""
        return text_format.MessageToString(self.tensor_class.FromString(data)).encode()

    def dump_tensor(self, array: Any, *, name: str = "", format: Encoding = "binary") -> bytes:
        """Return ``array`` as a serialized ``TensorProto``. Only ONNX stores ``name``."""
        data = b"".join(self._serialize_tensor(array, name))
        return self.convert_to_text(data) if documents.is_text_encoding(None, format) else data

    def save_tensor(
        self,
        path: str | os.PathLike[str],
        array: Any,
        *,
        name: str = "",
        format: Encoding | None = None,
    ) -> None:
        """Write ``array`` to ``path`` atomically: a failure leaves an existing file unchanged."""
        buffers = self._serialize_tensor(array, name)
        if documents.is_text_encoding(Path(path), format):
            buffers = [self.convert_to_text(b"".join(buffers))]
        with atomic_write(path) as file:
            file.writelines(buffers)

    def write_tensors(self, stream: Any, arrays: Iterable[Any]) -> None:
        """Write length-delimited messages, as Java's ``writeDelimitedTo``, to a path or a file."""
        with ExitStack() as stack:
            is_path = isinstance(stream, str | os.PathLike)
            file = stack.enter_context(atomic_write(stream)) if is_path else stream
            for array in arrays:
                buffers = self._serialize_tensor(array, "")
                file.writelines([wire.encode_varint(sum(map(len, buffers))), *buffers])


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    """Read ``size`` bytes in chunks, since pipes return short reads and ``size`` is untrusted."""
    if size > wire.MAX_MESSAGE_BYTES:
        raise FormatError(f"the length prefix of {size:,} bytes exceeds protobuf's size limit")
    chunks = []
    while size:
        if not (chunk := file.read(min(size, _READ_CHUNK_BYTES))):
            raise FormatError(f"the stream is truncated: {size:,} byte(s) are missing")
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)
