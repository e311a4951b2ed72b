"""ND4J's backward ops, ``<op>_bp`` and ``<loss>_grad``, derived from the forward op by ``vjp``.

A ``_bp`` call has the forward op's slots, plus one cotangent input for each output. A ``_grad``
call has no cotangent, and differentiates the sum of the outputs. Both return the gradient of each
float array input, in order.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opsrt.core import binder
from opsrt.core.conversion import as_array
from opsrt.core.dtypes import FLOATS, Array, get_dtype_name
from opsrt.core.markers import Cotangent
from opsrt.core.op import Op
from opsrt.core.slots import Signature
from opsrt.errors import ArgumentError, DTypeError, OpError, ShapeError

SUFFIXES = ("_bp", "_grad")

# ``opsrt/__init__.py`` adds ``opsrt.vjp``, which belongs to a higher layer.
vjp_functions: list[Callable[..., Any]] = []

_layout_by_op: dict[Op[..., Any], tuple[Callable[..., Any], Signature]] = {}


def declare_backward_slots[F: Callable[..., Any]](op: Op[..., Any]) -> Callable[[F], F]:
    """Declare the slots of ``<op>_bp``, where they are not those of ``op`` plus cotangents.

    The decorated function is annotated like a kernel, with ``Cotangent()`` on each cotangent
    input. It returns the forward outputs to differentiate, one for each cotangent.
    """

    def register_layout(function: F) -> F:
        _layout_by_op[op] = function, Signature(function)
        return function

    return register_layout


def _is_float_array(array: Array) -> bool:
    return get_dtype_name(array.dtype) in FLOATS


def _list_outputs(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def _broadcast_cotangents(cotangents: Sequence[Array], outputs: Sequence[Any]) -> list[Array]:
    """Give each cotangent its output's shape. Axes of size 1 may differ; a scalar is repeated."""
    if len(cotangents) != len(outputs):
        raise ArgumentError(f"needs {len(outputs)} cotangent input(s), got {len(cotangents)}")
    broadcast = []
    for cotangent, output in zip(cotangents, outputs, strict=True):
        if not _is_float_array(cotangent):
            raise DTypeError(f"a cotangent needs a float dtype, got {cotangent.dtype}")
        if cotangent.size == 1:
            broadcast.append(np.broadcast_to(cotangent.reshape(()), output.shape))
        elif cotangent.squeeze().shape == tuple(size for size in output.shape if size != 1):
            broadcast.append(cotangent.reshape(output.shape))
        else:
            raise ShapeError(
                f"a cotangent needs its output's shape, {output.shape}, got {cotangent.shape}"
            )
    return broadcast


def _list_cotangent_ranges(input_count: int, max_trailing_count: int) -> Iterator[slice]:
    """Yield the ranges of inputs that may be the cotangents: shortest first, then last first.

    At least one input precedes a range, and at most ``max_trailing_count`` follow it.
    """
    for count in range(1, input_count):
        for start in range(input_count - count, 0, -1)[: max_trailing_count + 1]:
            yield slice(start, start + count)


def _separate_cotangents(
    op: Op[..., Any], inputs: Sequence[Any], lists: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Array]]:
    """Return the arguments of the forward ``op`` by name, and the cotangents among ``inputs``.

    ND4J puts the cotangents last, or before optional inputs such as an axis or a mask. They are
    the first range of inputs that matches the outputs of ``op`` on the remaining inputs.
    """
    errors: list[OpError] = []
    for index_range in _list_cotangent_ranges(len(inputs), len(op.signature.inputs)):
        forward_inputs = [*inputs[: index_range.start], *inputs[index_range.stop :]]
        try:
            arguments = binder.decode_slot_arguments(op.signature, forward_inputs, lists, keywords)
            args, kwargs = op.signature.split_arguments(arguments)
            cotangents = list(map(as_array, inputs[index_range]))
            _broadcast_cotangents(cotangents, _list_outputs(op.infer(*args, **kwargs)))
        except OpError as error:
            errors.append(error)
        else:
            return arguments, cotangents
    if errors:
        raise errors[0]
    raise ArgumentError(f"needs the inputs of {op.name} and a cotangent, got {len(inputs)} inputs")


def _compute_gradients(
    function: Callable[..., Any],
    signature: Signature,
    named_arguments: Mapping[str, Any],
    cotangents: Sequence[Array] | None,
) -> tuple[Array, ...]:
    """Return the gradients of the float inputs of ``function``. ``None`` is cotangents of ones."""
    arguments, values = signature.bind(named_arguments)
    slots = [signature.slots[name] for name in arguments.get_input_names()]
    primals = {
        index: array
        for index, array in enumerate(map(as_array, values))
        if _is_float_array(array) and not slots[index].get_marker(Cotangent)
    }

    def run_forward(*tracers: Any) -> list[Any]:
        inputs = dict(enumerate(values)) | dict(zip(primals, tracers, strict=True))
        args, kwargs = signature.split_arguments(arguments.to_dict(list(inputs.values())))
        return _list_outputs(function(*args, **kwargs))

    if not primals:
        raise DTypeError("needs an input with a float dtype")
    outputs, pullback = vjp_functions[0](run_forward, *primals.values())
    if cotangents is None:
        cotangents = [np.ones(())] * len(outputs)
    return tuple(pullback(_broadcast_cotangents(cotangents, outputs)))


def call_backward_op(
    op: Op[..., Any],
    suffix: str,
    inputs: Sequence[Any],
    lists: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Array | tuple[Array, ...]:
    """Run the backward op that is named by the forward ``op`` and one of ``SUFFIXES``.

    ``lists`` has a sequence or ``None`` for each name in ``binder.ARGUMENT_LISTS``.
    """
    function: Callable[..., Any] = op
    signature, cotangents = op.signature, None
    if suffix == "_grad":
        arguments = binder.decode_slot_arguments(signature, inputs, lists, keywords)
    elif op in _layout_by_op:
        function, signature = _layout_by_op[op]
        arguments = binder.decode_slot_arguments(signature, inputs, lists, keywords)
        names = [slot.name for slot in signature.inputs if slot.get_marker(Cotangent)]
        cotangents = [as_array(arguments[name]) for name in names if name in arguments]
    else:
        arguments, cotangents = _separate_cotangents(op, inputs, lists, keywords)
    gradients = _compute_gradients(function, signature, arguments, cotangents)
    return gradients[0] if len(gradients) == 1 else gradients
