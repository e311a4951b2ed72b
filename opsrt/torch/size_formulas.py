"""Finds formulas for output sizes by running shape inference on a range of input sizes.

This serves graphs, fused functions and ops whose shape calculator cannot run on symbolic sizes.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import torch

from opsrt.core.spec import Shape, Spec

# Symbolic sizes with the same value in the traced call are one variable, identified by that
# value. An assignment gives each variable an integer or a SymInt.
type Assignment = Mapping[int, Any]
type Formula = Callable[[Assignment], Any]

_MAX_PROBE_ELEMENTS = 1 << 24
_MAX_DIVISOR = 32


def fit_output_shapes(
    shapes: Sequence[Sequence[Any]],
    hints: Sequence[Shape],
    infer: Callable[[Sequence[Shape]], list[Spec]],
) -> list[list[Any]]:
    """Return the output shapes in terms of the symbolic input ``shapes``.

    A size is ``None`` if no formula matches all probes.

    Args:
        hints: The values of ``shapes`` in the call being traced.
        infer: Returns the output specs for input shapes.
    """
    symbols: dict[int, Any] = {}
    for shape, hint_shape in zip(shapes, hints, strict=True):
        for size, hint in zip(shape, hint_shape, strict=True):
            if isinstance(size, torch.SymInt) and hint:
                bool(symbols.setdefault(hint, size) == size)  # guards that they remain equal

    def probe_shapes(assignment: Assignment) -> list[Any] | None:
        """Return the output shapes, or ``None`` if inference fails for ``assignment``."""
        input_shapes = [
            tuple(
                assignment.get(hint, hint) if isinstance(size, torch.SymInt) and hint else hint
                for size, hint in zip(shape, hint_shape, strict=True)
            )
            for shape, hint_shape in zip(shapes, hints, strict=True)
        ]
        try:
            return [spec.shape for spec in infer(input_shapes)]
        except Exception:  # A traced function may reject a size with any exception.
            return None

    traced = {hint: hint for hint in symbols}
    traced_shapes = probe_shapes(traced) or []
    assignments = [traced | {x: value} for x in symbols for value in _list_probe_values(x, hints)]
    assignments.append({hint: hint * (2 + index) for index, hint in enumerate(symbols)})
    probes = [(x, outputs) for x in assignments if (outputs := probe_shapes(x)) is not None]
    variables = [hint for hint in symbols if any(x[hint] != hint for x, _ in probes)]

    # Code that branches on a size cannot be traced with it unknown, and probes may miss a branch.
    has_fixed_ranks = all(_get_ranks(x) == _get_ranks(traced_shapes) for _, x in probes)
    if not has_fixed_ranks or probe_shapes(dict.fromkeys(variables)) is None:
        variables, probes = [], []
    for hint in symbols.keys() - variables:
        int(symbols[hint])  # guards on the exact value

    def fit_size(output: int, axis: int) -> Any:
        samples = [(x, outputs[output][axis]) for x, outputs in [(traced, traced_shapes), *probes]]
        if any(size is None for _, size in samples):
            return None
        for formula in _generate_formulas(samples):
            if all(formula(assignment) == size for assignment, size in samples):
                return formula(symbols)
        return None

    return [[fit_size(k, axis) for axis in range(len(x))] for k, x in enumerate(traced_shapes)]


def _get_ranks(shapes: Sequence[Shape | None]) -> list[int | None]:
    return [None if shape is None else len(shape) for shape in shapes]


def _list_probe_values(hint: int, hints: Sequence[Shape]) -> list[int]:
    """Return small, adjacent and large values for the variable whose traced value is ``hint``.

    The large ones are bounded, because tracing may allocate constants of the inputs' size.
    """
    factor = min(
        (_MAX_PROBE_ELEMENTS / math.prod(size or 1 for size in shape)) ** (1 / shape.count(hint))
        for shape in hints
        if hint in shape
    )
    large = hint * max(int(factor), 2)
    return sorted({2, 3, hint + 1, hint + 2, 2 * hint, 3 * hint + 1, large, large + 1} - {hint})


def _generate_formulas(samples: Sequence[tuple[Assignment, int]]) -> Iterator[Formula]:
    """Yield candidate formulas for a size. The first of ``samples`` is the traced call."""
    traced, traced_size = samples[0]
    slopes: dict[int, float] = {}  # from the largest change in each variable alone
    for assignment, size in samples:
        changed = [hint for hint in traced if assignment[hint] != hint]
        if len(changed) == 1:
            slopes[changed[0]] = (size - traced_size) / (assignment[changed[0]] - changed[0])
    slopes = {hint: slope for hint, slope in slopes.items() if slope}
    yield partial(_evaluate_product, list(slopes), traced_size // max(math.prod(slopes), 1))
    for divisor in range(1, _MAX_DIVISOR + 1):
        coefficients = {hint: round(slope * divisor) for hint, slope in slopes.items()}
        offset = traced_size * divisor - sum(hint * x for hint, x in coefficients.items())
        # The traced call leaves the remainder open, and a sample must determine it.
        formulas = [
            partial(_evaluate_affine, coefficients, offset + remainder, divisor)
            for remainder in range(divisor)
        ]
        matching = [f for f in formulas if all(f(x) == size for x, size in samples)]
        if len(matching) == 1:
            yield matching[0]


def _evaluate_product(variables: Sequence[int], factor: int, assignment: Assignment) -> Any:
    return math.prod((assignment[variable] for variable in variables), start=factor)


def _evaluate_affine(
    coefficients: Mapping[int, int], offset: int, divisor: int, assignment: Assignment
) -> Any:
    total = sum(assignment[variable] * factor for variable, factor in coefficients.items())
    return (total + offset) // divisor
