"""Checks on values that may be unknown until the graph is called."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsrt.core.dtypes import Array
from opsrt.core.pickling import reduce_object
from opsrt.errors import ArgumentError, FormatError
from opsrt.formats.importer.static_values import require_array
from opsrt.formats.importer.tracing import get_spec, run_or_defer

_MAX_DETAIL_LENGTH = 200


def _check_assertion(node_name: str, condition: Array, *details: Array) -> None:
    if not condition.all():
        message = " ".join(str(detail.tolist())[:_MAX_DETAIL_LENGTH] for detail in details)
        raise ArgumentError(f"the graph's assertion {node_name!r} failed: {message}")


def _check_resize_scale(scale: Array, size: Array, image_shape: Array) -> None:
    expected = size.astype(np.float32) / image_shape[1:3].astype(np.float32)
    if not np.array_equal(scale, expected):
        raise FormatError(f"'scale' must be size / image size = {expected}, got {scale}")


_CHECK_FUNCTIONS: dict[str, Callable[..., None]] = {
    "Assert": _check_assertion,
    "ScaleAndTranslate": _check_resize_scale,
}


class RuntimeCheck(NamedTuple):
    """A check as plain data: the node type that it belongs to, and its leading arguments."""

    type: str
    arguments: tuple[Any, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_object("runtime check", **self._asdict())

    def run(self, *inputs: Any) -> list[Any]:
        """Check ``inputs[1:]``, and return ``inputs[0]`` as the only output."""
        value, *operands = inputs
        _CHECK_FUNCTIONS[self.type](*self.arguments, *map(require_array, operands))
        return [value]


def attach_check(value: Any, check: RuntimeCheck, *operands: Any) -> Any:
    """Return ``value``, made to depend on ``check`` passing for ``operands``.

    The check runs now if the operands are constants, and otherwise when the graph is called.
    """
    return run_or_defer(check, (value, *operands), lambda: [get_spec(value)])[0]
