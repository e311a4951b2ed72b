"""``opsrt inspect`` and ``opsrt convert``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from opsrt.cli import array_files, terminal
from opsrt.cli.array_files import Format, FormatOption
from opsrt.core.dtypes import get_dtype_name
from opsrt.errors import ArgumentError, FormatError


def _read_records(path: Path, format: Format | None) -> Any:
    """Return the tensor records of a model or a tensor file, by name."""
    content = array_files.read_protobuf(path, format, ["describe_tensor", "list_tensors"])
    return {content.name or path.stem: content} if hasattr(content, "numpy") else content


def inspect_file(file: Path, format: FormatOption = None) -> None:
    """List the tensors of a model or a tensor file."""
    rows = [["NAME", "DTYPE", "SHAPE", "VALUES"]]
    if file.suffix.lower() in array_files.READABLE_SUFFIXES - array_files.PROTOBUF_SUFFIXES:
        array = array_files.read_array(file, format)
        rows.append([file.stem, get_dtype_name(array.dtype), str(array.shape), "binary"])
    else:
        for name in (records := _read_records(file, format)):
            try:
                record = records[name]
                dtype_name = get_dtype_name(record.dtype)
                rows.append([name, dtype_name, str(record.shape), record.value_source])
            except FormatError as error:
                rows.append([name, "", "", str(error)])
    terminal.print_table(rows)


def convert_file(
    source: Path,
    target: Path,
    format: FormatOption = None,
    to: Annotated[Format | None, typer.Option(help="The target's format, if it differs.")] = None,
    name: Annotated[str | None, typer.Option(help="The tensor to read from a model.")] = None,
) -> None:
    """Convert a tensor between ONNX, TensorFlow, .npy and image files."""
    if name is None:
        array = array_files.read_array(source, format)
    elif name in (records := _read_records(source, format)):
        array = records[name].numpy()
    else:
        raise ArgumentError(f"{source} has no tensor {name!r}; opsrt inspect lists them")
    print(*array_files.write_arrays({target: array}, to or format), sep="\n")
