"""Locates a tensor's external data, and confines a model to the files in its own directory."""

import os
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from opsrt.errors import FormatError
from opsrt.formats.tensors.storage import ByteRange, wrap_file

type Root = str | os.PathLike[str] | None


def _resolve_location(location: str, model_path: Path | None, root: Root) -> Path:
    """Return the real path of ``location``, if it is under the model's directory or ``root``."""
    if model_path is None and root is None:
        raise FormatError(f"its data is in the file {location!r}; pass its directory as root=")
    if not location or "\0" in location:
        raise FormatError(f"the external data location {location!r} is not a file name")
    directory = model_path.parent if model_path else Path(root or "")
    real_path = Path(os.path.realpath(directory / location))
    if root is not None and real_path.is_relative_to(os.path.realpath(root)):
        return real_path
    if not PureWindowsPath(location).anchor:
        if real_path.is_relative_to(os.path.realpath(directory)):
            return real_path
        # A Hugging Face cache symlinks both the model and its data into one directory, "blobs".
        if model_path and model_path.is_symlink() and ".." not in PureWindowsPath(location).parts:
            blob_directory = Path(os.path.realpath(model_path)).parent
            if real_path.parent == blob_directory and blob_directory.name == "blobs":
                return real_path
    raise FormatError(
        f"the external data location {location!r} is outside the model's directory; "
        "if you trust it, pass a directory that contains it as root="
    )


def _parse_byte_count(entries: Mapping[str, Any], key: str, default: int) -> int:
    text = entries.get(key) or str(default)
    if not (isinstance(text, str) and text.isascii() and text.isdecimal() and len(text) < 20):
        raise FormatError(f"the external data {key} must be a byte count, got {text[:40]!r}")
    return int(text)


def locate_data(
    entries: Mapping[str, Any], size: int, model_path: Path | None, root: Root
) -> ByteRange:
    """Return the ``size`` bytes that a tensor's ``external_data`` ``entries`` refer to."""
    location = str(entries.get("location", ""))
    offset = _parse_byte_count(entries, "offset", 0)
    length = _parse_byte_count(entries, "length", size)
    if length != size:
        raise FormatError(f"its shape needs {size:,} bytes, but its external length is {length:,}")
    path = _resolve_location(location, model_path, root)
    if not os.path.isfile(path):
        raise FormatError(f"the external data file {location!r} is missing, or is not a file")
    content = wrap_file(path)
    if offset + size > content.size:
        raise FormatError(
            f"the external data file {location!r} is truncated: it has {content.size:,} bytes, "
            f"and the tensor ends at {offset + size:,}"
        )
    return content.select_range(offset, size)
