"""The arguments of one call of an op, and the memory layouts of its arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsrt.core.dtypes import Array, as_dtype, get_dtype_name
from opsrt.engine.ir.types import is_float

LAYOUTS = ("contiguous", "transposed", "reversed", "strided", "swapped", "read-only")


def laid_out(array: Array, layout: str) -> Array:
    """Return a copy of ``array`` with the same values, stored in ``layout``, one of ``LAYOUTS``."""
    copy = np.array(array, as_dtype(array.dtype), order="F" if layout == "transposed" else "C")
    if layout == "reversed" and copy.ndim:
        return np.flip(np.flip(copy).copy())
    if layout == "strided":
        return np.stack([copy, copy], -1)[..., 1]
    if layout == "swapped" and copy.dtype.kind in "iufc":
        return copy.astype(copy.dtype.newbyteorder())
    copy.flags.writeable = layout != "read-only"
    return copy


def _get_layout(array: Array) -> str:
    if not array.dtype.isnative:
        return "swapped"
    if not array.flags.writeable:
        return "read-only"
    if min(array.strides, default=0) < 0:
        return "reversed"
    if array.flags.c_contiguous:
        return "contiguous"
    return "transposed" if array.flags.f_contiguous else "strided"


class Example(NamedTuple):
    """The arguments of a call: ``op(*example.args, **example.kwargs)``."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def map_arrays(self, transform: Callable[[Array], Any]) -> Example:
        """Return these arguments with each array replaced by ``transform(array)``."""

        def transform_argument(value: Any) -> Any:
            return transform(value) if isinstance(value, np.ndarray) else value

        args = tuple(map(transform_argument, self.args))
        return Example(args, {name: transform_argument(x) for name, x in self.kwargs.items()})

    def format_arguments(self) -> list[str]:
        """Return the Python source code of each argument."""
        keywords = (f"{name}={_format_value(value)}" for name, value in self.kwargs.items())
        return [*map(_format_value, self.args), *keywords]


def _format_value(value: Any) -> str:
    """Return an expression that evaluates to ``value``, with the same layout for an array."""
    if isinstance(value, np.dtype):
        return repr(get_dtype_name(value))
    if not isinstance(value, np.ndarray):
        return ascii(value)
    name = get_dtype_name(value.dtype)
    dtype = {"text": '"T"', "bytes": "object", "bfloat16": "bfloat16"}.get(name, repr(name))
    items = (value.astype(float) if is_float(value.dtype) else value).tolist()
    literal = ascii(items).replace("infj", "inf*1j").replace("nanj", "nan*1j")
    code = f"np.array({literal}, {dtype})" if value.size else f"np.empty({value.shape}, {dtype})"
    layout = _get_layout(value)
    return code if layout == "contiguous" else f"opsrt.testing.laid_out({code}, {layout!r})"
