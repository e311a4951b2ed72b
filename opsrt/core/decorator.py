"""The ``opsrt.op`` decorator."""

from collections.abc import Callable, Sequence
from typing import Any

from opsrt.core import op_pickling, registry
from opsrt.core.op import Op
from opsrt.errors import DeclarationError, raise_with_context

Calculator = Callable[..., Any]


def op[**P, R](
    *,
    shape: Calculator | None = None,
    dtype: Calculator | None = None,
    jit: bool = False,
    name: str | None = None,
    aliases: Sequence[str] = (),
    view: bool = False,
    inplace: bool = False,
    reads_only_specs: bool = False,
    check: Calculator | None = None,
    batch: Calculator | None = None,
    border: Calculator | None = None,
) -> Callable[[Callable[P, R]], Op[P, R]]:
    """Declare and register an op whose kernel is the decorated function.

    Each function passed here takes, by name, the kernel's parameters that it needs.

    Args:
        shape: Returns the output shape from the input shapes, or a tuple for several outputs.
        dtype: Returns the output dtype from the input dtypes, or a tuple for several outputs.
        jit: Trace the kernel, so that it compiles, fuses, and runs on windows and Dask chunks.
            Its gradients are derived from the trace, and so are ``shape`` and ``dtype`` if omitted.
        name: The op's name. The default is the function's name.
        aliases: Other names under which the op is registered.
        view: The outputs may share memory with the inputs.
        inplace: The kernel's ``out`` parameter may be the same array as its first input.
        reads_only_specs: The outputs depend on the inputs' shapes and dtypes alone.
        check: Receives the input arrays before each run, and raises ``OpError`` for bad values.
        batch: Returns, from the input shapes, the number of leading batch axes of the outputs
            and of the inputs that it takes. ``(count, *names)`` lists the batched inputs instead.
        border: Returns ``{axis: radius}`` for y and x from the input shapes, for a stencil
            whose radius tracing cannot determine.
    """
    rules = {"shape": shape, "dtype": dtype, "check": check, "batch": batch, "border": border}
    flags = {"jit": jit, "view": view, "inplace": inplace, "aliases": tuple(aliases)}
    flags["reads_only_specs"] = reads_only_specs

    def declare_op(kernel: Callable[P, R]) -> Op[P, R]:
        op_name = name or kernel.__name__
        try:
            declared = Op(kernel, op_name, rules | flags)
        except DeclarationError as error:
            raise_with_context(error, op_name)
        registry.register_op(declared)
        if declared.is_builtin:
            op_pickling.register_result_types(declared)
        return declared

    return declare_op
