"""Shapes with named sizes, such as ``"units 4*units"``, for ops with many related inputs."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from opsrt import Shape, ShapeError, Size

_NAME = re.compile(r"[a-z_]+")
_MULTIPLE_OF_NAME = re.compile(r"(?:(\d+)\*)?([a-z_]+)")
# Loops over this axis are unrolled, so tests keep it short.
_TIME, _MAX_DRAWN_TIME = "time", 2


class ShapePatterns(NamedTuple):
    """The shape patterns of an op's inputs, by name, and of its output or tuple of outputs.

    A pattern has one term for each axis. A term is a sum of products of integers and size names.
    One term may be ``...``, which matches the same axes, possibly none, in every pattern.
    """

    inputs: Mapping[str, str]
    outputs: str | tuple[str, ...]

    def infer_shapes(self, arguments: Mapping[str, Any]) -> Any:
        """Validate the input shapes in ``arguments``, and return the output shape or shapes."""
        shapes = {name: arguments[name] for name in self.inputs if arguments[name] is not None}
        sizes: dict[str, Any] = {}
        for name, shape in shapes.items():
            _bind_sizes(name, self.inputs[name], shape, sizes)
        for name, shape in shapes.items():
            expected = _evaluate_pattern(self.inputs[name], sizes)
            if len(expected) != len(shape) or any(
                None not in pair and pair[0] != pair[1]
                for pair in zip(expected, shape, strict=True)
            ):
                pattern = _format_pattern(self.inputs[name])
                raise ShapeError(f"{name!r} needs shape {pattern} = {expected}, got {shape}")
        if isinstance(self.outputs, str):
            return _evaluate_pattern(self.outputs, sizes)
        return tuple(_evaluate_pattern(pattern, sizes) for pattern in self.outputs)

    def draw_shapes(self, draw: Any) -> dict[str, Any]:
        """Draw a matching shape for each input, with an ``opsrt.testing.Draw``."""
        names = list(dict.fromkeys(_NAME.findall(" ".join(self.inputs.values()))))
        sizes: dict[str, Any] = dict(zip(names, draw.shape(len(names)), strict=True))
        if _TIME in sizes:
            sizes[_TIME] = min(sizes[_TIME], _MAX_DRAWN_TIME)
        sizes["..."] = (2,) * draw.integer(0, 2) if names else draw.shape()
        return {name: _evaluate_pattern(pattern, sizes) for name, pattern in self.inputs.items()}


def _format_pattern(pattern: str) -> str:
    return f"({', '.join(pattern.split())})"


def _bind_sizes(name: str, pattern: str, shape: Shape, sizes: dict[str, Any]) -> None:
    """Add to ``sizes`` the unknown ones that ``shape``, of the input ``name``, determines."""
    terms = pattern.split()
    extra_rank = len(shape) - len(terms) + ("..." in terms)
    if extra_rank < 0 or (extra_rank and "..." not in terms):
        raise ShapeError(f"{name!r} needs shape {_format_pattern(pattern)}, got {shape}")
    if "..." in terms:
        start = terms.index("...")
        sizes.setdefault("...", shape[start : start + extra_rank])
        terms[start : start + 1] = ["..."] * extra_rank
    for term, size in zip(terms, shape, strict=True):
        if size is not None and (match := _MULTIPLE_OF_NAME.fullmatch(term)):
            sizes.setdefault(match[2], size // int(match[1] or 1))


def _evaluate_term(term: str, sizes: Mapping[str, int]) -> Size:
    if any(name not in sizes for name in _NAME.findall(term)):
        return None
    return sum(
        math.prod(int(factor) if factor.isdigit() else sizes[factor] for factor in part.split("*"))
        for part in term.split("+")
    )


def _evaluate_pattern(pattern: str, sizes: Mapping[str, Any]) -> Shape:
    return tuple(
        size
        for term in pattern.split()
        for size in (sizes[term] if term == "..." else [_evaluate_term(term, sizes)])
    )
