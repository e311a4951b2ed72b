"""``opsrt run``, on one set of inputs or on many files."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from opsrt.cli import array_files, image_files, targets, terminal
from opsrt.cli.arguments import Invoker, make_invoker
from opsrt.core.conversion import as_array
from opsrt.core.dtypes import Array
from opsrt.errors import ArgumentError, OpError


def _flatten_result(result: Any, keys: Sequence[Any] = ()) -> list[tuple[str, Array]]:
    """Return the arrays in nested tuples, lists and dicts, each with a suffix for its file name.

    ``keys`` names the elements of a plain tuple.
    """
    if isinstance(result, Mapping):
        keys, result = list(result), list(result.values())
    if not isinstance(result, tuple | list):
        try:
            return [("", as_array(result))]
        except OpError as error:
            raise type(error)(f"the result {error}") from None
    keys = getattr(result, "_fields", keys)
    # A model chooses its output names, which therefore must not act as paths.
    labels = [re.sub(r"[^\w-]", "_", str(key)) for key in keys]
    if len(set(labels)) != len(result):
        labels = list(map(str, range(len(result))))
    return [
        (f".{label}{suffix}", array)
        for label, element in zip(labels, result, strict=True)
        for suffix, array in _flatten_result(element)
    ]


@dataclass
class _Job:
    """The target and the options of one ``opsrt run``."""

    invoker: Invoker
    options: Mapping[str, str]
    rescale_output: bool

    def compute_outputs(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], paths: Sequence[Path]
    ) -> dict[Path, Array]:
        """Call the target, and assign its outputs to ``paths``, or to variants of a single path."""
        function = self.invoker.function
        outputs = _flatten_result(function(*args, **kwargs), getattr(function, "output_names", ()))
        if len(paths) == 1 and len(outputs) > 1:
            paths = [paths[0].with_stem(paths[0].stem + suffix) for suffix, _ in outputs]
        if not len(outputs) == len(paths) == len(set(paths)):
            raise ArgumentError(
                f"{self.invoker.name} has {len(outputs)} output(s), so it needs as many different "
                "files"
            )
        return {path: array for path, (_, array) in zip(paths, outputs, strict=True)}

    def get_pixel_scale(self, values: Sequence[Any]) -> image_files.PixelScale | None:
        """Return the scale of the first image in ``values``, unless outputs are rescaled."""
        images = (x for x in values if isinstance(x, np.ndarray) and x.ndim in (2, 3))
        if self.rescale_output or (image := next(images, None)) is None:
            return None
        return image_files.infer_pixel_scale(image, self.invoker.normalized_dtype)

    def run_once(self, tokens: Sequence[str], paths: Sequence[Path]) -> None:
        args, kwargs = self.invoker.parse_tokens(tokens, self.options)
        outputs = self.compute_outputs(args, kwargs, paths)
        scale = self.get_pixel_scale([*args, *kwargs.values()])
        summaries = array_files.write_arrays(outputs, self.invoker.format, scale)
        print(*self.invoker.notes, *summaries, sep="\n")

    def run_on_files(self, tokens: Sequence[str], directory: Path, suffix: str | None) -> None:
        """Run once for each file in the leading ``tokens``, which becomes the first input."""
        invoker = self.invoker
        files, other_tokens = _split_files(tokens, len(invoker.list_required_inputs(self.options)))
        first_name, *names = invoker.assign_tokens(["", *other_tokens], self.options)
        other_args = list(map(invoker.parse_token, names, other_tokens))
        kwargs = {name: invoker.parse_token(name, token) for name, token in self.options.items()}
        directory.mkdir(parents=True, exist_ok=True)
        protected_paths, errors = {path.resolve() for path in files}, []
        for path in terminal.track_progress(files, lambda path: path.name):
            try:
                invoker.normalized_dtype = None
                args = [invoker.parse_token(first_name, str(path)), *other_args]
                output_path = directory / (path.stem + (suffix or path.suffix))
                outputs = self.compute_outputs(args, kwargs, [output_path])
                resolved_paths = {output.resolve() for output in outputs}
                for collision in resolved_paths & protected_paths:
                    raise ArgumentError(f"would overwrite {collision}, an input or another output")
                array_files.write_arrays(outputs, invoker.format, self.get_pixel_scale(args))
                protected_paths |= resolved_paths
            except terminal.USER_ERRORS as error:
                errors.append(terminal.format_error(error, f"{path}: "))
        for message in errors:
            print(message, file=sys.stderr)
        summary = f"{len(files) - len(errors)} of {len(files)} file(s) written to {directory}"
        print(*dict.fromkeys(invoker.notes), terminal.escape_text(summary), sep="\n")
        raise typer.Exit(bool(errors))


def _split_files(tokens: Sequence[str], required_count: int) -> tuple[list[Path], Sequence[str]]:
    """Return the files that the leading ``tokens`` name, with directories expanded, and the rest.

    Enough tokens remain for all but the first of the target's ``required_count`` inputs.
    """

    def is_path(token: str) -> bool:
        return os.path.exists(token) or Path(token).suffix.lower() in array_files.READABLE_SUFFIXES

    limit = max(len(tokens) - max(required_count - 1, 0), 1)
    paths, files = list(map(Path, takewhile(is_path, tokens[:limit]))), list[Path]()
    for path in paths:
        files += _list_readable_files(path) if path.is_dir() else [path]
    if not files:
        raise ArgumentError(f"found no input file in {' '.join(tokens[:limit]) or 'the arguments'}")
    return list(dict.fromkeys(files)), tokens[len(paths) :]


def _list_readable_files(directory: Path) -> list[Path]:
    return sorted(
        path
        for path in directory.iterdir()
        if path.suffix.lower() in array_files.READABLE_SUFFIXES
        if path.is_file() and not path.name.startswith(".")
    )


def run_target(
    context: typer.Context,
    target: str,
    output: Annotated[
        list[str],
        typer.Option("--output", "-o", help="A file, one for each output, or DIRECTORY/."),
    ],
    format: array_files.FormatOption = None,
    output_suffix: Annotated[
        str | None, typer.Option(help="The type of the files in an output directory, such as .npy.")
    ] = None,
    rescale_output: Annotated[
        bool, typer.Option("--rescale-output", help="Stretch a float image instead of clipping it.")
    ] = False,
) -> None:
    """Run an op, a function or a model: opsrt run TARGET INPUT... -o OUTPUT [--NAME VALUE]...

    TARGET is an op's name, MODULE:NAME, FILE.py:NAME, or an ONNX or TensorFlow model file.
    An INPUT is an image, a .npy file, a tensor file, a text file, or a value such as 224,224.
    Several outputs with one -o get their names appended: out.gx.png and out.gy.png.
    If OUTPUT is a directory, the target runs once for each of the leading files, or for each
    file of an input directory.
    """
    invoker = make_invoker(target, targets.load_target(target, format), format)
    tokens, options = invoker.split_tokens(context.args)
    job, paths = _Job(invoker, options, rescale_output), list(map(Path, output))
    has_output_directory = output[0].endswith(("/", os.sep)) or paths[0].is_dir()
    has_input_directory = bool(tokens) and os.path.isdir(tokens[0]) and not paths[0].suffix
    if not (has_output_directory or has_input_directory):
        if output_suffix:
            raise ArgumentError("--output-suffix needs an output directory; end -o with /")
        job.run_once(tokens, paths)
    elif len(paths) > 1:
        raise ArgumentError(f"an output directory needs a single -o, got {len(paths)}")
    else:
        job.run_on_files(tokens, paths[0], output_suffix and f".{output_suffix.lstrip('.')}")
