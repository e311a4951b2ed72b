"""Declares elementwise ops from a name, a NumPy formula, a summary and an example."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import get_working_dtype, promote_dtypes

type Formula = Callable[..., Any]
# The source text of the arguments, and the result as a list with floats rounded to 3 decimals.
type Example = tuple[str, str]


def evaluate_as_float(formula: Formula, x: Array) -> Array:
    """Return ``formula(x)`` in the dtype of ``np.exp(x)``, computing half precision in float32."""
    dtype = np.exp.resolve_dtypes((x.dtype, None))[-1]
    result: Array = formula(x.astype(get_working_dtype(dtype), copy=False))
    return result.astype(dtype, copy=False)


def _infer_result_dtype(formula: Formula, *dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype of ``formula`` applied to arrays of ``dtypes``."""
    promote_dtypes(*dtypes)
    try:
        result: Array = formula(*(np.empty(0, dtype) for dtype in dtypes))
    except TypeError:
        names = " and ".join(dtype.name for dtype in dtypes)
        raise opsrt.DTypeError(f"is not defined for {names}; ops.cast changes a dtype") from None
    return result.dtype


def set_kernel_metadata(
    kernel: Formula, module: str, name: str, description: str, example: Example
) -> Formula:
    """Set the module, name and docstring of a generated ``kernel``, and return it."""
    arguments, result = example
    source = f"ops.{name}({arguments}){'.round(3)' * ('.' in result)}.tolist()"
    kernel.__doc__ = f"{description}\n\n>>> {source}\n{result}\n"
    kernel.__name__ = kernel.__qualname__ = name
    kernel.__module__ = module
    return kernel


@dataclass(frozen=True)
class ElementwiseFactory:
    """Declares a group of similar ops.

    Attributes:
        module: The name of the module that the ops belong to.
        annotation: The annotation of each input, which gives the accepted dtypes.
        note: A paragraph that is appended to each op's summary.
        widens: Whether a Python number that the other operand's dtype cannot hold is accepted.
    """

    module: str
    annotation: Any
    note: str
    widens: bool = False

    def declare_unary(
        self, name: str, formula: Formula, summary: str, example: Example, *aliases: str
    ) -> opsrt.Op[[Array], Array]:
        """Declare the op ``name``, which computes ``formula(x)``."""

        def kernel(x: Array) -> Array:
            return formula(x)  # type: ignore[no-any-return]

        kernel.__annotations__["x"] = self.annotation
        return opsrt.op(
            shape=lambda x: x,
            dtype=lambda x: _infer_result_dtype(formula, x),
            jit=True,
            aliases=aliases,
        )(set_kernel_metadata(kernel, self.module, name, f"{summary}\n\n{self.note}", example))

    def declare_binary(
        self, name: str, formula: Formula, summary: str, example: Example, *aliases: str
    ) -> opsrt.Op[[Array, Array], Array]:
        """Declare the op ``name``, which computes ``formula(x, y)`` on inputs that broadcast."""

        def kernel(x: Array, y: Array) -> Array:
            return formula(x, y)  # type: ignore[no-any-return]

        operand = Annotated[self.annotation, opsrt.Promoted(self.widens)]  # type: ignore[name-defined]
        kernel.__annotations__.update(x=operand, y=operand)
        return opsrt.op(
            shape=lambda x, y: opsrt.broadcast_shapes(x, y),
            dtype=lambda x, y: _infer_result_dtype(formula, x, y),
            jit=True,
            aliases=aliases,
        )(set_kernel_metadata(kernel, self.module, name, f"{summary}\n\n{self.note}", example))
