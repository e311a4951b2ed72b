"""Atomic file replacement: a failed write leaves the previous file intact."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(
    path: str | os.PathLike[str], *, mode: int | None = None, durable: bool = True
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces ``path`` if the block ends without an error.

    ``mode`` sets the permissions, which default to those of the replaced file. If ``durable`` is
    true, the data is synced to disk before the rename.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        with target.open("wb") as device:  # such as a pipe, which must not be replaced
            yield device
        return
    temporary_path = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        file = temporary_path.open("xb")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if mode is not None or target.exists():
                temporary_path.chmod(target.stat().st_mode if mode is None else mode)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
