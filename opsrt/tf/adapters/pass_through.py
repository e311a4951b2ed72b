"""Operators that return their input unchanged, some of them after checking it."""

from typing import Any

from opsrt import Spec, ops
from opsrt.errors import ShapeError
from opsrt.formats.importer.runtime_checks import RuntimeCheck, attach_check
from opsrt.formats.importer.static_values import require_array, require_shape
from opsrt.tf.adapters.table import register

register("Identity", op="identity")(lambda x: x)
register("StopGradient", op="stop_gradient")(lambda x: ops.stop_gradient(x))
register("Snapshot")(lambda x: x)
register("IdentityN")(lambda *inputs: inputs)
register("PlaceholderWithDefault")(lambda x, *, dtype, shape: x)


@register("PreventGradient")
def _convert_prevent_gradient(x: Any, *, message: str = "") -> Any:
    """Keep a float ``x`` out of the trace, so that a gradient through it is an error."""
    return x if x.dtype.kind in "iub" else require_array(x)


@register("CheckNumerics")
def _convert_check_numerics(x: Any, *, message: str) -> Any:
    return attach_check(x, RuntimeCheck("Assert", (message,)), ops.all(ops.isfinite(x)))


@register("EnsureShape")
def _convert_ensure_shape(x: Any, *, shape: list[int | None] | None) -> Any:
    if not Spec(shape, x.dtype).admits(Spec(require_shape(x), x.dtype)):
        raise ShapeError(f"the input must have shape {shape}, got {require_shape(x)}")
    return x
