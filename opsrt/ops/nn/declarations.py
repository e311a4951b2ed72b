"""The annotations and decorators that the layers, losses and updaters share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import opsrt
from opsrt import Arg, Between, Like, Op
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.nn.shape_patterns import ShapePatterns

if TYPE_CHECKING:
    from opsrt.testing import Draw

type LikeX = Annotated[opsrt.Floats, Like("x")]
type NonNegative = Annotated[float, Between(0)]
type IntegerFlag = Annotated[bool, Arg("i")]


def _is_float_array(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind not in "biu"


def _widen_half(value: Any) -> Any:
    return to_working_dtype(value) if _is_float_array(value) else value


def widen_half_precision[**P, R](kernel: Callable[P, R]) -> Callable[P, R]:
    """Wrap ``kernel`` to compute half precision in float32, and to round once at the end.

    Each output gets the dtype of the first floating-point input.
    """

    @wraps(kernel)
    def run_kernel(*args: Any, **kwargs: Any) -> Any:
        dtype = next(filter(_is_float_array, (*args, *kwargs.values()))).dtype
        keywords = {name: _widen_half(value) for name, value in kwargs.items()}
        result: Any = kernel(*map(_widen_half, args), **keywords)
        if not isinstance(result, tuple):
            return result.astype(dtype, copy=False)
        outputs = [output.astype(dtype, copy=False) for output in result]
        return getattr(result, "_make", tuple)(outputs)

    return run_kernel


def _get_first_float_dtype(*dtypes: Any) -> Any:
    return next(dtype for dtype in dtypes if dtype.kind not in "biu")


def declare_float_op[**P, R](
    shape: Callable[..., Any], dtype: Callable[..., Any] = _get_first_float_dtype, **options: Any
) -> Callable[[Callable[P, R]], Op[P, R]]:
    """Return ``opsrt.op`` for a traced kernel that ``widen_half_precision`` wraps."""
    declare = opsrt.op(shape=shape, dtype=dtype, jit=True, **options)
    return lambda kernel: declare(widen_half_precision(kernel))


def declare_layer[**P, R](
    patterns: ShapePatterns | Callable[..., ShapePatterns],
    adjust_draw: Callable[[Draw, dict[str, Any]], None] | None = None,
    **options: Any,
) -> Callable[[Callable[P, R]], Op[P, R]]:
    """Return ``declare_float_op`` with the calculators and the test strategy of ``patterns``.

    Args:
        patterns: The shape patterns, or a function that takes all the attributes by keyword and
            returns them.
        adjust_draw: Updates drawn arguments whose values depend on each other.
        options: Further options of ``opsrt.op``.
    """

    def get_patterns(arguments: dict[str, Any]) -> ShapePatterns:
        return patterns(**arguments) if callable(patterns) else patterns

    def infer_dtypes(**arguments: Any) -> Any:
        inputs, outputs = get_patterns(arguments)
        dtype = arguments[next(iter(inputs))]
        return dtype if isinstance(outputs, str) else (dtype,) * len(outputs)

    def declare(kernel: Callable[P, R]) -> Op[P, R]:
        # Through wraps, each calculator names every parameter of the kernel.
        shape = wraps(kernel)(lambda **arguments: get_patterns(arguments).infer_shapes(arguments))
        dtype = wraps(kernel)(lambda **arguments: infer_dtypes(**arguments))
        layer: Op[P, R] = declare_float_op(shape, dtype, **options)(kernel)

        @layer.strategy
        def draw_call(draw: Draw) -> dict[str, Any]:
            attributes = [slot.name for slot in layer.slots if not slot.dtypes]
            arguments = {name: draw.value(name) for name in attributes}
            optional = {slot.name for slot in layer.slots if slot.default is None}
            try:
                shapes = get_patterns(arguments).draw_shapes(draw)
            except opsrt.OpError:  # the op rejects these attributes with any inputs
                return arguments
            for name, input_shape in shapes.items():
                is_omitted = name in optional and name not in draw.pinned and draw.boolean()
                arguments[name] = None if is_omitted else draw.array(name, input_shape)
            if adjust_draw:
                adjust_draw(draw, arguments)
            return arguments

        return layer

    return declare
