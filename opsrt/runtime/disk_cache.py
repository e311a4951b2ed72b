"""Machine code on disk. A missing, unwritable or corrupt cache only causes a recompilation."""

import hashlib
import os
import re
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from opsrt.files import atomic_write

MAX_CACHE_BYTES = 64 << 20
_WRITES_PER_PRUNE = 64
_BLOCK_BYTES = 4096  # the least disk space that a file takes
_DIGEST_BYTES = 32
_KEY_PATTERN = re.compile("[0-9a-f]{64}")

_write_counter = count()


def get_cache_directory() -> Path:
    if directory := os.environ.get("OPSRT_CACHE_DIR"):
        return Path(directory)
    root = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(root or Path.home() / ".cache") / "opsrt"


def _compute_digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """Return whether only this user or root could have written a file, which will be executed."""
    if sys.platform == "win32":
        return True
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & 0o022


def _read_verified(path: Path) -> bytes | None:
    """Return the code in the entry at ``path``, or None if it is untrusted or corrupt."""
    with path.open("rb") as file:
        digest, code = file.read(_DIGEST_BYTES), file.read()
        is_trusted = _is_trusted(os.fstat(file.fileno()))
    return code if is_trusted and digest == _compute_digest(path.name, code) else None


def read_entry(key: str) -> bytes | None:
    """Return the code stored under ``key``, a SHA-256 hex digest, and mark it as recently used."""
    code = None
    with suppress(OSError, RuntimeError):  # Path.home() raises RuntimeError without a home
        path = get_cache_directory() / key
        code = _read_verified(path)
        os.utime(path)
    return code


def write_entry(key: str, code: bytes) -> None:
    """Store ``code`` under ``key``. A process prunes on its first write, then periodically."""
    with suppress(OSError, RuntimeError):
        directory = get_cache_directory()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(directory / key, mode=0o600, durable=False) as file:
            file.write(_compute_digest(key, code) + code)
        if next(_write_counter) % _WRITES_PER_PRUNE == 0:
            prune_entries(directory, MAX_CACHE_BYTES)


def prune_entries(directory: Path, max_bytes: int) -> None:
    """Delete the least recently used entries in ``directory`` that exceed ``max_bytes`` in total.

    The directory may be shared, so a file is deleted only if its digest shows it to be an entry.
    """
    entries = []
    with os.scandir(directory) as files:
        for file in files:
            with suppress(OSError):  # another process may be pruning too
                if _KEY_PATTERN.fullmatch(file.name):
                    status = file.stat()
                    entries.append((status.st_mtime_ns, status.st_size, file.name))
    total_bytes = 0
    for _, size, name in sorted(entries, reverse=True):
        total_bytes += max(size, _BLOCK_BYTES)
        if total_bytes > max_bytes:
            with suppress(OSError):
                if _read_verified(directory / name) is not None:
                    (directory / name).unlink()
