"""Byte ranges of a buffer or a file, which are read on demand."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from opsrt.errors import ArgumentError, FormatError
from opsrt.runtime import python_threads
from opsrt.runtime.buffers import Array

_MIN_LAZY_FILE_BYTES = 4096  # reading a smaller file at once is cheaper than reopening it
_READ_CHUNK_BYTES = 16 << 20


def _get_fingerprint(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class ByteRange(NamedTuple):
    """``size`` bytes of ``source`` from the offset ``start``.

    No file stays open, so a range survives a fork. ``fingerprint`` detects a file that has been
    modified or replaced since the range was created.
    """

    source: bytes | Path
    start: int
    size: int
    fingerprint: tuple[int, ...] = ()

    def select_range(self, start: int, size: int) -> ByteRange:
        """Return another range of the same source. ``start`` is an offset into the source."""
        return self._replace(start=start, size=size)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the source as a binary file, positioned at ``start``."""
        source = self.source
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            if self.fingerprint and _get_fingerprint(os.fstat(file.fileno())) != self.fingerprint:
                raise FormatError(f"{source!s} has changed since it was opened")
            file.seek(self.start)
            yield file

    def read_bytes(self, max_size: int | None = None) -> bytes:
        size = self.size if max_size is None else min(max_size, self.size)
        if isinstance(self.source, bytes):
            return self.source[self.start : self.start + size]
        with self.open() as file:
            return file.read(size)

    def read_array(self, mmap: bool = False) -> Array:
        """Return the bytes as uint8: a writable copy, or with ``mmap`` a read-only view."""
        if mmap and isinstance(self.source, bytes):
            return np.frombuffer(self.source, np.uint8, self.size, self.start)
        if mmap and self.size:
            with self.open() as file:
                return np.asarray(np.memmap(file, np.uint8, "r", self.start, self.size))
        data = np.empty(self.size, np.uint8)

        def read_chunk(offset: int) -> None:
            chunk = data[offset : offset + _READ_CHUNK_BYTES]
            if isinstance(self.source, bytes):
                chunk[:] = np.frombuffer(self.source, np.uint8, chunk.size, self.start + offset)
                return
            with self.select_range(self.start + offset, chunk.size).open() as file:
                if file.readinto(chunk) != chunk.size:  # type: ignore[attr-defined]
                    raise FormatError(f"{self.source} has been truncated since it was opened")

        if self.size > _READ_CHUNK_BYTES:
            python_threads.each(read_chunk, range(0, self.size, _READ_CHUNK_BYTES))
        else:
            read_chunk(0)
        return data


def wrap_bytes(data: bytes) -> ByteRange:
    return ByteRange(data, 0, len(data))


def wrap_file(path: Path, start: int = 0) -> ByteRange:
    """Return the range from the offset ``start`` to the end of the file at ``path``."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode) or status.st_size < _MIN_LAZY_FILE_BYTES:
        return wrap_bytes(path.read_bytes()[start:])
    size = max(status.st_size - start, 0)
    return ByteRange(path.absolute(), start, size, _get_fingerprint(status))


def resolve_source(source: Any) -> tuple[ByteRange, Path | None]:
    """Return the content of a path, a bytes-like object or a binary file, and its path if any."""
    if isinstance(source, str | os.PathLike):
        return wrap_file(Path(source)), Path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return wrap_bytes(bytes(source)), None
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise ArgumentError(
            "'source' must be a path, bytes, a file opened with 'rb' or a parsed message, "
            f"got {type(source).__name__}"
        )
    if isinstance(getattr(source, "raw", source), io.FileIO) and source.seekable():
        path = Path(source.name) if isinstance(source.name, str | os.PathLike) else None
        if path and path.exists() and os.path.samestat(path.stat(), os.fstat(source.fileno())):
            start = source.tell()
            source.seek(0, os.SEEK_END)  # consume the file, as reading it would
            return wrap_file(path, start), path
    return wrap_bytes(source.read()), None
