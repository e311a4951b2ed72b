"""Ops that pad the axes of an array."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Shape

if TYPE_CHECKING:
    from opsrt.testing import Draw

type Pair = Annotated[tuple[int, int], opsrt.Between(0)]
type Pairs = tuple[Pair, ...]
Mode = Literal["constant", "reflect", "symmetric", "edge", "wrap"]


def _get_max_width(size: int, mode: str) -> float:
    """Return the largest width that ``mode`` can add at one end of an axis of ``size``."""
    if mode == "constant" or (mode == "edge" and size):
        return np.inf
    return max(size - (mode == "reflect"), 0)


def _infer_padded_shape(x: Shape, paddings: Pairs, mode: str) -> Shape:
    if len(paddings) != len(x):
        raise opsrt.ShapeError(
            f"'paddings' needs a (before, after) pair for each axis of shape {x}, got {paddings}"
        )
    for axis, (size, pair) in enumerate(zip(x, paddings, strict=True)):
        if size is not None and max(pair) > _get_max_width(size, mode):
            raise opsrt.ShapeError(
                f"'paddings' needs at most {_get_max_width(size, mode)} on axis {axis} "
                f"of shape {x} in mode {mode!r}, got {pair}"
            )
    return tuple(None if n is None else n + sum(pair) for n, pair in zip(x, paddings, strict=True))


def _count_unpadded_axes(x: Shape, paddings: Pairs) -> int:
    return next((axis for axis, pair in enumerate(paddings) if any(pair)), len(x))


def _draw_paddings(draw: Draw, mode: str) -> dict[str, Any]:
    shape = draw.shape()
    limits = [int(min(_get_max_width(size, mode), 4)) for size in shape]
    paddings = tuple((draw.integer(0, limit), draw.integer(0, limit)) for limit in limits)
    return {"x": draw.array("x", shape), "paddings": paddings, "mode": mode}


def _infer_pad_shape(x: Shape, paddings: Pairs, value: Shape | None, mode: str) -> Shape:
    if set(value or ()) - {1, None}:
        raise opsrt.ShapeError(f"'value' needs a single element, got shape {value}")
    return _infer_padded_shape(x, paddings, mode)


@opsrt.op(shape=_infer_pad_shape, dtype=lambda x: x, batch=_count_unpadded_axes, jit=True)
def pad(
    x: opsrt.AnyArray,
    paddings: Pairs,
    value: Annotated[opsrt.AnyArray | None, opsrt.Like("x"), opsrt.Arg("t")] = None,
    *,
    mode: Annotated[Mode, opsrt.Arg("i", codes=("constant", "reflect", "symmetric"))] = "constant",
) -> opsrt.AnyArray:
    """Add elements before and after each axis, as ``tf.pad`` does.

    ``paddings`` holds a (before, after) pair for each axis of ``x``, whose dtype the result has.
    ``mode`` says what goes there:

    - ``"constant"``: ``value``, a scalar of x's dtype; by default zero or the empty string.
    - ``"reflect"``: the mirror image, without the edge; at most the axis's size less one.
    - ``"symmetric"``: the mirror image, with the edge; at most the axis's size.
    - ``"edge"``: the nearest element.
    - ``"wrap"``: the elements at the other end; at most the axis's size.

    TensorFlow and ND4J have the first three alone. ND4J's codes for them are 0, 1 and 2.

    >>> ops.pad([1, 2, 3], [(2, 1)], 9)
    array([9, 9, 1, 2, 3, 9])
    >>> ops.pad([1, 2, 3], [(2, 1)], mode="reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    if not x.ndim:
        return x.copy()
    if mode != "constant":
        return np.pad(x, paddings, mode)
    fill = opsrt.get_zero_value(x.dtype) if value is None else value.reshape(())
    return np.pad(x, paddings, constant_values=fill)


@pad.strategy
def _draw_pad_arguments(draw: Draw) -> dict[str, Any]:
    value = draw.array("value", ()) if draw.boolean() else None
    return _draw_paddings(draw, draw.value("mode")) | {"value": value}


def _normalize_mirror_arguments(x: Shape, paddings: Any) -> tuple[Any, Pairs]:
    """Read a lone pair as that of a vector, and a scalar that is given a pair as a vector."""
    pairs = (paddings,) if paddings and isinstance(paddings[0], int) else paddings
    return (1,) if pairs and not x else x, pairs


@opsrt.op(
    shape=lambda x, paddings, mode: _infer_padded_shape(
        *_normalize_mirror_arguments(x, paddings), mode
    ),
    dtype=lambda x: x,
    batch=lambda x, paddings: _count_unpadded_axes(x, _normalize_mirror_arguments(x, paddings)[1]),
    jit=True,
)
def mirror_pad(
    x: opsrt.AnyArray,
    paddings: Pairs | Pair,
    *,
    mode: Annotated[
        Literal["reflect", "symmetric"], opsrt.Arg("i", codes=("reflect",), other="symmetric")
    ] = "reflect",
) -> opsrt.AnyArray:
    """Pad with the array's mirror image, as TensorFlow's ``MirrorPad`` does.

    ``paddings`` holds a (before, after) pair for each axis of ``x``, whose dtype the result has.
    ``"reflect"`` leaves the edge out and adds at most the axis's size less one; ``"symmetric"``
    repeats the edge and adds at most the size. ND4J's codes are 0 and any other, unlike ``pad``'s.
    As in ND4J but not TensorFlow, a vector also takes a bare pair, and a scalar with a pair
    counts as a vector.

    >>> ops.mirror_pad([1, 2, 3], [(2, 1)], mode="symmetric")
    array([2, 1, 1, 2, 3, 3])
    """
    shape, pairs = _normalize_mirror_arguments(x.shape, paddings)
    return np.pad(x.reshape(shape), pairs, mode) if pairs else x.copy()


@mirror_pad.strategy
def _draw_mirror_pad_arguments(draw: Draw) -> dict[str, Any]:
    return _draw_paddings(draw, draw.value("mode"))
