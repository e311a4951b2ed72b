"""``opsrt export``."""

import re
from pathlib import Path
from typing import Annotated

import typer

import opsrt
from opsrt.cli import array_files, targets
from opsrt.errors import ArgumentError

_SPEC_PATTERN = re.compile(r"(\w+):((?:\d+|\?)(?:,(?:\d+|\?))*)?")


def _parse_spec(token: str, format: array_files.Format | None) -> opsrt.Spec:
    """Return the spec written as ``DTYPE:SIZE,SIZE``, or that of the example file ``token``."""
    if match := _SPEC_PATTERN.fullmatch(token):
        sizes = match[2].split(",") if match[2] else []
        return opsrt.Spec([None if size == "?" else int(size) for size in sizes], match[1])
    if not Path(token).is_file():
        raise ArgumentError(
            f"an input needs to be a file or a spec such as uint8:?,?,3, got {token!r}"
        )
    return opsrt.Spec.from_array(array_files.read_array(Path(token), format))


def export_target(
    target: str,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    inputs: Annotated[list[str] | None, typer.Argument(metavar="INPUT...")] = None,
    opset: Annotated[int | None, typer.Option(help="The version of ONNX's operators.")] = None,
    format: array_files.FormatOption = None,
) -> None:
    """Save a function as an ONNX model: opsrt export TARGET INPUT... -o MODEL.onnx

    TARGET is MODULE:NAME, FILE.py:NAME, an op's name, or a model file. Each INPUT is an example
    file, or a dtype and sizes such as uint8:?,?,3, where ? is a dynamic axis. A graph or a model
    file needs no INPUT.
    """
    function = targets.load_target(target, format)
    specs = [_parse_spec(token, format) for token in inputs or ()]
    if isinstance(function, opsrt.Graph) and not specs:
        graph = function
    elif specs:
        graph = opsrt.trace(function, *specs)
    else:
        raise ArgumentError(f"{target} needs an INPUT for each array, such as float32:?,3")
    opsrt.onnx.export_graph(graph, output, **({} if opset is None else {"opset": opset}))
