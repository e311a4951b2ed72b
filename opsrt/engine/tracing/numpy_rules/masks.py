"""Boolean mask selection, kept at the mask's shape until its length is needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.engine.tracing.numpy_rules.common import copy_tracer, is_weak_scalar
from opsrt.engine.tracing.tracer import Tracer, call_opaque, is_tracer, wrap_array


class MaskedTracer(Tracer):
    """``source[mask]``, where the two have one shape.

    Elementwise functions and sums apply to ``source`` and keep the mask, so that
    ``y[mask] = f(x[mask])`` becomes ``np.where``. Any other use selects the elements, by filling
    the slots that are still unset.
    """

    __slots__ = ("mask", "source")

    def __init__(self, source: Tracer, mask: Tracer) -> None:
        self.trace, self.dtype, self.is_scalar = source.trace, source.dtype, False
        self.source: Any = copy_tracer(source)
        self.mask: Any = copy_tracer(mask)

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "storage", "views"):
            return super().__getattr__(name)
        selected = select_by_mask(self.source, self.mask)
        self.shape, self.storage, self.views = selected.shape, selected.storage, selected.views
        self.source = self.mask = None
        return getattr(self, name)

    def is_variable(self) -> bool:
        return self.mask is not None or super().is_variable()


def select_by_mask(source: Tracer, mask: Tracer) -> Tracer:
    trace = source.trace
    if trace.seeds or not mask.is_variable():  # a gather keeps the gradient, and needs no values
        return source[np.nonzero(mask)]  # type: ignore[no-any-return]
    selected = call_opaque(trace, np.ndarray.__getitem__, (source, mask), {}, "selects by a mask")
    return selected if is_tracer(selected) else wrap_array(trace, selected, is_variable=True)


def is_masked(value: Any) -> bool:
    return type(value) is MaskedTracer and value.mask is not None


def has_mask(value: Any, mask: Tracer) -> bool:
    return is_masked(value) and value.mask.get_node() is mask.get_node()


def unmask_operands(operands: Sequence[Any]) -> tuple[list[Any], Tracer] | None:
    """Return ``operands`` at the full shape and their mask, if each is a scalar or shares it."""
    mask = next((operand.mask for operand in operands if is_masked(operand)), None)
    if mask is None:
        return None
    for operand in operands:
        is_scalar = is_weak_scalar(operand) or (not is_masked(operand) and np.ndim(operand) == 0)
        if not (is_scalar or has_mask(operand, mask)):
            return None
    return [operand.source if is_masked(operand) else operand for operand in operands], mask
