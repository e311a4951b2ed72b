"""Reads and writes arrays in the file type that a path's suffix names."""

import importlib
import io
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

from opsrt.cli import image_files
from opsrt.cli.terminal import escape_text
from opsrt.core.dtypes import FLOATS, TEXT, Array, get_dtype_name
from opsrt.errors import ArgumentError, DTypeError, FormatError, ShapeError
from opsrt.files import atomic_write

Format = Literal["onnx", "tf"]
FormatOption = Annotated[Format | None, typer.Option(help="The format of tensor and model files.")]

IMAGE_SUFFIXES = set(image_files.FORMAT_BY_SUFFIX)
_PROTOBUF_TEXT_SUFFIXES = {".pbtxt", ".textproto", ".txtpb", ".prototxt", ".pbtext"}
PROTOBUF_SUFFIXES = {".pb", ".onnx", ".meta", *_PROTOBUF_TEXT_SUFFIXES}
_TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".log", ".md"}
READABLE_SUFFIXES = {".npy", *IMAGE_SUFFIXES, *PROTOBUF_SUFFIXES, *_TEXT_SUFFIXES}

_SUPPORTED_TYPES = "an image, .npy, .txt, or a tensor file such as .pb"


def _import_format(format: Format) -> Any:
    return importlib.import_module(f"opsrt.{format}")


def read_protobuf(path: Path, format: Format | None, reader_names: Sequence[str]) -> Any:
    """Read ``path`` with the first of the functions ``reader_names`` that accepts it.

    Without a ``format``, the functions of ``opsrt.onnx`` and of ``opsrt.tf`` are tried, and
    exactly one of the two must succeed.
    """
    if path.is_dir():  # only a SavedModel can be a directory
        if format == "onnx":
            raise FormatError(f"{path} is a directory")
        format, reader_names = "tf", ["list_tensors"]
    format = format or ("onnx" if path.suffix.lower() == ".onnx" else None)
    candidates: list[Format] = [format] if format else ["onnx", "tf"]
    contents, errors = [], []
    for candidate in candidates:
        for reader_name in reader_names:
            try:
                contents.append(getattr(_import_format(candidate), reader_name)(path))
                break
            except (FormatError, ModuleNotFoundError) as error:
                errors.append(error)
    if len(contents) == 1:
        return contents[0]
    if contents:
        raise ArgumentError(f"{path} could be ONNX or TensorFlow; choose with --format")
    if format:
        raise errors[0]
    raise FormatError(f"{path} loads as neither ONNX nor TensorFlow; pass --format to see why")


def _read_npy(path: Path) -> Array:
    try:
        # Mapping validates the file's size before anything is allocated.
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, SyntaxError) as error:
        raise FormatError(f"{path} is not a plain .npy file: {error}") from None


def _read_lines(path: Path) -> Array:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return np.array([line.removesuffix("\n") for line in file], TEXT)
    except UnicodeDecodeError as error:
        message = f"{path} is not UTF-8 text: {error.reason} at byte {error.start}"
        raise FormatError(message) from None


def read_array(path: Path, format: Format | None) -> Array:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return image_files.read_image(path)
    if suffix == ".npy":
        return _read_npy(path)
    if suffix in _TEXT_SUFFIXES:
        return _read_lines(path)
    if suffix in PROTOBUF_SUFFIXES or format:
        return read_protobuf(path, format, ["describe_tensor"]).numpy()  # type: ignore[no-any-return]
    raise ArgumentError(f"{path} needs to be {_SUPPORTED_TYPES}")


def _encode_lines(array: Array) -> bytes:
    """Return a line for each element of a vector, or tab-separated rows for a matrix."""
    if array.ndim > 2:
        raise ShapeError(f"a text file needs an array of rank 2 or less, got shape {array.shape}")
    rows = array.reshape(len(array), 1) if array.ndim == 1 else np.atleast_2d(array)
    cells = [[x if isinstance(x, bytes) else str(x).encode() for x in row] for row in rows]
    separators = (b"\n", b"\r", b"\t") if rows.shape[1] > 1 else (b"\n", b"\r")
    if any(separator in cell for row in cells for cell in row for separator in separators):
        raise FormatError("a string contains a line break or a tab; save it as a tensor file")
    return b"".join(b"\t".join(row) + b"\n" for row in cells)


def _encode_npy(array: Array) -> bytes:
    stored = array
    if array.dtype.hasobject:  # without pickling, .npy has only fixed-width strings
        stored = np.array(array.tolist(), str if array.dtype == TEXT else bytes)
        if stored.tolist() != array.tolist():
            raise FormatError(".npy would lose a string's trailing NUL; save it as a tensor file")
    elif array.dtype.type.__module__ != "numpy":
        advice = "cast it to float32, or " if array.dtype.name in FLOATS else ""
        raise DTypeError(f".npy cannot hold {array.dtype}; {advice}save it as a tensor file")
    np.save(file := io.BytesIO(), stored, allow_pickle=False)
    return file.getvalue()


def _encode_array(array: Array, path: Path, format: Format | None) -> bytes:
    """Return the contents of ``path``, for any file type but an image."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _encode_npy(array)
    if suffix in (".txt", ".tsv"):
        return _encode_lines(array)
    if suffix not in PROTOBUF_SUFFIXES and not format:
        raise ArgumentError(f"{path} needs to be {_SUPPORTED_TYPES}")
    format = format or ("onnx" if suffix == ".onnx" else None)
    if format is None:
        raise ArgumentError(f"{path} could be ONNX or TensorFlow; choose with --format")
    encoding = "text" if suffix in _PROTOBUF_TEXT_SUFFIXES else "binary"
    return _import_format(format).dump_tensor(array, format=encoding)  # type: ignore[no-any-return]


def write_arrays(
    array_by_path: Mapping[Path, Array],
    format: Format | None,
    scale: image_files.PixelScale | None = None,
) -> list[str]:
    """Write all the files or none, and return a one-line summary of each.

    ``scale`` is that of the image from which the arrays were computed, if any.
    """
    summaries = []
    with ExitStack() as stack:
        for path, array in array_by_path.items():
            suffix, notes = path.suffix.lower(), list[str]()
            if suffix in IMAGE_SUFFIXES:
                data, notes = image_files.encode_image(array, suffix, scale)
            else:
                data = _encode_array(array, path, format)
            stack.enter_context(atomic_write(path)).write(data)
            description = f"{path}: {get_dtype_name(array.dtype)} {array.shape}"
            summaries.append(escape_text("; ".join([description, *notes])))
    return summaries
