"""Generates valid calls from an op's slots and its ``@op.strategy`` function."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

from opsrt.core.markers import Like, Rank
from opsrt.core.op import Op
from opsrt.core.slots import Slot
from opsrt.core.spec import Spec
from opsrt.errors import DeclarationError, DTypeError, OpError, ShapeError
from opsrt.runtime.settings import config
from opsrt.testing.call_under_test import MAX_BYTES, is_validation_error, make_example
from opsrt.testing.choices import HypothesisSource
from opsrt.testing.draw import Draw
from opsrt.testing.examples import LAYOUTS, Example, laid_out
from opsrt.testing.shape_search import Sizes, find_shapes

_DEFAULT_MAX_RANK = 4


def draw_example(draw: Draw, op: Op[..., Any]) -> Example | None:
    """Draw arguments for ``op``, or return ``None`` if no acceptable shapes were found.

    The op may still reject the arguments' values, which ``get_rejection`` tests.
    """
    arguments = dict(op.argument_strategy(draw)) if op.argument_strategy else {}
    array_slots: list[Slot] = []  # with one entry for each array of a variadic input
    for slot in op.slots:
        if slot.name in arguments:
            continue
        if slot.attribute_type:
            arguments[slot.name] = draw.value(slot.name)
        elif slot.variadic:
            array_slots += [slot] * draw.integer(1, 3)
        elif slot.default is None and slot.name not in draw.pinned and not draw.boolean():
            arguments[slot.name] = None
        else:
            array_slots.append(slot)
    if array_slots:
        dtypes = _draw_dtypes(draw, array_slots)
        shapes = _draw_shapes(draw, op, arguments, array_slots, dtypes)
        if shapes is None:
            return None
        specs = zip(array_slots, shapes, dtypes, strict=True)
        arrays = [draw.array(slot.name, shape, dtype=dtype) for slot, shape, dtype in specs]
        arguments |= _group_by_slot(array_slots, arrays)
    args, kwargs = make_example(op, arguments)
    defaults = {slot.name: repr(slot.default) for slot in op.slots}
    kwargs = {name: value for name, value in kwargs.items() if repr(value) != defaults[name]}
    return Example(args, kwargs).map_arrays(
        lambda array: laid_out(array, draw.choice(LAYOUTS) if draw.boolean() else LAYOUTS[0])
    )


def _draw_dtypes(draw: Draw, slots: Sequence[Slot]) -> list[np.dtype[Any]]:
    """Draw a dtype for each of ``slots``. In half the calls, similar slots share one."""
    if len(slots) == 1 or draw.boolean():
        return [draw.dtype(slot.name) for slot in slots]
    names_by_dtypes: dict[tuple[str, ...], str] = {}
    for slot in sorted(slots, key=lambda slot: slot.name not in draw.pinned):
        names_by_dtypes.setdefault(slot.dtypes, slot.name)
    linked_names = {like.name for slot in slots if (like := slot.get_marker(Like))}
    return [
        draw.dtype(slot.name)
        if slot.get_marker(Like) or slot.name in (*linked_names, *draw.pinned)
        else draw.dtype(names_by_dtypes[slot.dtypes])
        for slot in slots
    ]


def _get_ranks(slot: Slot) -> range:
    """Return the ranks to draw for the array input ``slot``."""
    rank = slot.get_marker(Rank) or Rank(0)
    maximum = max(_DEFAULT_MAX_RANK, rank.minimum + 1) if rank.maximum is None else rank.maximum
    return range(rank.minimum, maximum + 1)


def _draw_shapes(
    draw: Draw,
    op: Op[..., Any],
    arguments: dict[str, Any],
    slots: Sequence[Slot],
    dtypes: Sequence[np.dtype[Any]],
) -> list[Sizes] | None:
    """Draw shapes for ``slots`` that ``op`` accepts with ``dtypes`` and the other ``arguments``."""

    def accepts_shapes(shapes: list[Sizes]) -> bool:
        specs = list(map(Spec, shapes, dtypes))
        args, kwargs = make_example(op, arguments | _group_by_slot(slots, specs))
        try:
            op.infer(*args, **kwargs)
        except Exception as error:  # Other errors are reported when the call is made.
            return not isinstance(error, ShapeError)
        if len(slots) == 1:
            return True
        # The calculators may leave the relations between the inputs to the kernel.
        arrays = [np.zeros(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        example = make_example(op, arguments | _group_by_slot(slots, arrays))
        return not isinstance(get_rejection(op, example), ShapeError)

    ranks = list(map(_get_ranks, slots))
    first_shape = draw.shape((ranks[0].start, ranks[0].stop - 1))
    return find_shapes(Random(draw.integer(0, 255)), first_shape, ranks, accepts_shapes)


def _group_by_slot(slots: Sequence[Slot], items: Sequence[Any]) -> dict[str, Any]:
    """Return ``items`` by the name of their slot, as a tuple for a variadic slot."""
    grouped: dict[str, Any] = {}
    for slot, item in zip(slots, items, strict=True):
        grouped[slot.name] = (*grouped.get(slot.name, ()), item) if slot.variadic else item
    return grouped


def get_rejection(op: Op[..., Any], example: Example) -> OpError | None:
    """Call ``op`` on ``example``, and return the error that shows the call to be invalid, if any.

    An error that shows a fault in the op gives ``None``, so that the contracts report it.
    """
    args, kwargs = example.map_arrays(np.copy)
    try:
        with config(engine="numpy", max_bytes=MAX_BYTES), np.errstate(all="ignore"):
            op(*args, **kwargs)
    except OpError as error:
        if is_validation_error(error) or _is_due_to_unrelated_inputs(op, example, error):
            return error
    except Exception:
        return None
    return None


def _is_due_to_unrelated_inputs(op: Op[..., Any], example: Example, error: OpError) -> bool:
    """Return whether ``error`` is a calculator mismatch on inputs that were drawn independently.

    A calculator such as ``dtype=lambda x: x`` on an op with two inputs implies that they are
    related. The op raises ``error`` for the other combinations, which are therefore invalid calls.
    """
    if op.argument_strategy or not isinstance(error, DeclarationError):
        return False
    call, arrays = op.bind(*example.args, **example.kwargs)
    if isinstance(error, DTypeError):
        rule, properties = op.dtype_rule, [array.dtype for array in arrays]
    elif isinstance(error, ShapeError):
        rule, properties = op.shape_rule, [array.shape for array in arrays]
    else:
        return False
    if rule is None or rule.takes_all_inputs:
        return False
    names = call.arguments.get_input_names()
    declared = [
        x for name, x in zip(names, properties, strict=True) if name in rule.parameter_names
    ]
    return bool(declared) and any(x not in declared for x in properties)


@st.composite
def calls(
    draw: st.DrawFn, op: Op[..., Any], pinned: Mapping[str, Any] = {}, *, large: bool = False
) -> Example:
    """The Hypothesis strategy for valid calls of ``op``, as ``(args, kwargs)``.

    Args:
        pinned: By parameter name, a fixed value for an attribute or a fixed dtype for an array.
        large: Draw sizes that reach the body and the remainder of a vectorized loop.
    """
    example = draw_example(Draw(HypothesisSource(draw), op, pinned, large), op)
    if example is None or get_rejection(op, example):
        reject()
    return example
