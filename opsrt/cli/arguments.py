"""Converts the command-line tokens that follow a target into the arguments of a call."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import opsrt
from opsrt.cli import array_files
from opsrt.core.attribute_types import MismatchError, ScalarType, UnionType
from opsrt.core.rules import get_signature
from opsrt.errors import ArgumentError, format_suggestion

_CONSTANTS = {"true": True, "false": False, "none": None, "inf": np.inf, "-inf": -np.inf}


def _parse_literal(token: str) -> Any:
    """Return the Python literal that ``token`` spells, or else ``token`` itself."""
    try:
        return _CONSTANTS[token.lower()] if token.lower() in _CONSTANTS else ast.literal_eval(token)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return token


class Invoker:
    """Calls a function or a graph with arguments that are given as tokens.

    Attributes:
        parameters: The parameters of ``function`` by name.
        notes: Messages about the conversions of the inputs.
        normalized_dtype: The stored dtype of the last image that was converted to float32.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], format: array_files.Format | None
    ) -> None:
        self.name, self.function, self.format = name, function, format
        self.notes: list[str] = []
        self.normalized_dtype: np.dtype[Any] | None = None
        if isinstance(function, opsrt.Graph):
            names = function.input_names  # ONNX's names need not be identifiers
            parameter = inspect.Parameter("input", inspect.Parameter.POSITIONAL_OR_KEYWORD)
            self.parameters = dict.fromkeys(names, parameter)
        else:
            self.parameters = dict(get_signature(function).parameters)

    def is_flag(self, name: str) -> bool:
        """Return whether the option ``name`` means true when it has no value."""
        return isinstance(self.parameters[name].default, bool)

    def parse_token(self, name: str, token: str) -> Any:
        """Return the value of the parameter ``name``: a file's array, a literal or the text."""
        if Path(token).suffix.lower() in array_files.READABLE_SUFFIXES:
            return array_files.read_array(Path(token), self.format)
        return _parse_literal(token)

    def split_tokens(self, tokens: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        """Return the positional ``tokens``, and the values of ``--name value`` options by name."""
        positional, options, pending = [], {}, list(reversed(tokens))
        while pending:
            token = pending.pop()
            if not token.startswith("--") or not token[2:3].isalpha():
                positional.append(token)
                continue
            option, equals, value = token[2:].partition("=")
            name = option if option in self.parameters else option.replace("-", "_")
            if name not in self.parameters:
                suggestion = format_suggestion(name, self.parameters)
                raise ArgumentError(f"{self.name}: has no option --{option}{suggestion}")
            if not equals:
                is_boolean_next = bool(pending) and pending[-1].lower() in ("true", "false")
                if self.is_flag(name) and not is_boolean_next:
                    value = "true"
                elif pending:
                    value = pending.pop()
                else:
                    raise ArgumentError(f"{self.name}: --{option} needs a value")
            options[name] = value
        return positional, options

    def list_required_inputs(self, options: Mapping[str, str]) -> list[str]:
        """Return the positional parameters that have no default and are not among ``options``."""
        return [
            name
            for name, parameter in self.parameters.items()
            if parameter.kind <= parameter.VAR_POSITIONAL and parameter.default is parameter.empty
            if name not in options
        ]

    def assign_tokens(self, tokens: Sequence[str], options: Mapping[str, str]) -> list[str]:
        """Return the parameter name of each of the positional ``tokens``."""
        names: list[str] = []
        for name, parameter in self.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                names += [name] * max(len(tokens) - len(names), 1)
            elif parameter.kind < parameter.VAR_POSITIONAL:
                names.append(name)
        if len(tokens) > len(names):
            raise ArgumentError(
                f"{self.name}: takes at most {len(names)} inputs, got {len(tokens)}; give "
                "attributes as --name value, or end -o with / to process several files"
            )
        names = names[: len(tokens)]
        required = [
            name
            for name, parameter in self.parameters.items()
            if parameter.default is parameter.empty
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        for name in required:
            if name not in names and name not in options:
                raise ArgumentError(f"{self.name}: {name!r} is missing")
        for name in options.keys() & names:
            raise ArgumentError(f"{self.name}: {name!r} is given twice")
        return names

    def parse_tokens(
        self, tokens: Sequence[str], options: Mapping[str, str]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Return the ``args`` and ``kwargs`` for the positional ``tokens`` and the ``options``."""
        args = list(map(self.parse_token, self.assign_tokens(tokens, options), tokens))
        return args, {name: self.parse_token(name, token) for name, token in options.items()}


class OpInvoker(Invoker):
    """Parses each token according to the op's slot."""

    def __init__(self, op: opsrt.Op[..., Any], format: array_files.Format | None) -> None:
        super().__init__(op.name, op, format)
        del self.parameters["out"]
        self._op, self._slots = op, op.signature.slots

    def is_flag(self, name: str) -> bool:
        return self._slots[name].attribute_type == ScalarType(bool)

    def parse_token(self, name: str, token: str) -> Any:
        slot, literal = self._slots[name], _parse_literal(token)
        if slot.attribute_type is None:
            is_file = isinstance(literal, str) and (Path(token).suffix or "text" not in slot.dtypes)
            return self._read_input(slot, Path(token)) if is_file else literal
        value_type = slot.attribute_type
        members = value_type.options if isinstance(value_type, UnionType) else [value_type]
        if ScalarType(str) in members:
            return token
        try:
            return value_type.convert(token)
        except MismatchError:
            pass
        try:
            return slot.convert(literal)
        except opsrt.OpError as error:
            self._op.raise_with_op_name(error)

    def _read_input(self, slot: opsrt.Slot, path: Path) -> Any:
        """Read an array. An integer image is normalized if ``slot`` accepts only floats."""
        array = array_files.read_array(path, self.format)
        if path.suffix.lower() in array_files.IMAGE_SUFFIXES and array.dtype in ("u1", "u2"):
            if array.dtype.name not in slot.dtypes and "float32" in slot.dtypes:
                self.normalized_dtype = array.dtype
                self.notes.append(f"{slot.name}: the image is read as float32 from 0 to 1")
                return opsrt.ops.convert_image_dtype(array, "float32")
        return array


def make_invoker(
    name: str, function: Callable[..., Any], format: array_files.Format | None
) -> Invoker:
    if isinstance(function, opsrt.Op):
        return OpInvoker(function, format)
    return Invoker(name, function, format)
