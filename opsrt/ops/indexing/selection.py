"""Ops that select elements by a condition, so that their sizes may depend on values."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import AnyArray, Arg, Array, Like, Numbers, Rank, Shape
from opsrt.ops.dtype_utils import Real, to_working_dtype
from opsrt.ops.shape.axes import multiply_sizes

_CLOSE_TOLERANCE = 1e-5
# In the order of ND4J's codes.
_PREDICATE_BY_CONDITION: dict[str, Callable[[Array, Array], Any]] = {
    "close": lambda x, y: _compute_distances(x, y) <= _CLOSE_TOLERANCE,
    "not_close": lambda x, y: _compute_distances(x, y) > _CLOSE_TOLERANCE,
    "less": operator.lt,
    "greater": operator.gt,
    "less_equal": operator.le,
    "greater_equal": operator.ge,
    "abs_less": lambda x, y: _compute_distances(x, 0) < y,
    "abs_greater": lambda x, y: _compute_distances(x, 0) > y,
    "infinite": lambda x, y: np.isinf(x),
    "nan": lambda x, y: np.isnan(x),
    "equal": operator.eq,
    "not_equal": operator.ne,
    "abs_greater_equal": lambda x, y: _compute_distances(x, 0) >= y,
    "abs_less_equal": lambda x, y: _compute_distances(x, 0) <= y,
    "finite": lambda x, y: np.isfinite(x),
    "not_finite": lambda x, y: ~np.isfinite(x),
}
_CONDITIONS = tuple(_PREDICATE_BY_CONDITION)
Condition = Annotated[Literal[_CONDITIONS], Arg("i", codes=_CONDITIONS)]  # type: ignore[valid-type]
OtherValues = Annotated[AnyArray | None, Like("x")]


class Chosen(NamedTuple):
    values: Numbers
    value_count: opsrt.Int64


class ListDifference(NamedTuple):
    values: AnyArray
    indices: opsrt.Int64


def _compute_distances(x: Array, y: Any) -> Any:
    """Return ``abs(x - y)``, in a float dtype so that integers do not overflow."""
    return np.abs(np.subtract(x, y, dtype=np.float64))


def _has_operands(x: Any, y: Any) -> bool:
    if (x is None) != (y is None):
        raise opsrt.ArgumentError("'x' and 'y' need to be given together")
    return x is not None


def _infer_where_shape(condition: Shape, x: Shape | None, y: Shape | None) -> Shape:
    if x is None or y is None:
        return None, len(condition)
    shape = opsrt.same_shape(x=x, y=y)
    is_known = None not in condition + shape
    if is_known and condition != shape and (multiply_sizes(condition),) != shape[:1]:
        raise opsrt.ShapeError(
            f"'condition' needs shape {shape} or one element for each row, got shape {condition}"
        )
    return shape


def _broadcast_condition(condition: Array, x: Array) -> Array:
    """Return the boolean mask for ``x``, from a ``condition`` for each element or for each row."""
    shape = x.shape if condition.shape == x.shape else (len(x), *[1] * (x.ndim - 1))
    return condition.astype(bool).reshape(shape)


@opsrt.op(
    shape=_infer_where_shape,
    dtype=lambda x, y: x if _has_operands(x, y) else np.int64,
    name="Where",
)
def select_or_locate(condition: Real, x: AnyArray | None = None, y: OtherValues = None) -> AnyArray:
    """Return the coordinates of the nonzero elements of ``condition``, one row for each.

    With ``x`` and ``y``, take ``x`` where ``condition`` is nonzero and ``y`` elsewhere. It then has
    their shape, or one element for each of their rows; ``select`` broadcasts instead.

    >>> ops.Where([[0, 1], [1, 0]]).tolist()
    [[0, 1], [1, 0]]
    >>> ops.Where([True, False], [[1, 2], [3, 4]], [[0, 0], [0, 0]]).tolist()
    [[1, 2], [0, 0]]
    """
    if x is None or y is None:
        return np.argwhere(condition.astype(bool))
    return np.where(_broadcast_condition(condition, x), x, y)


def _infer_where_np_shapes(
    condition: Shape, x: Shape | None, y: Shape | None, rank: int | None
) -> Any:
    if rank not in (None, len(condition)) or (x is None and not condition):
        expected = rank or "1 or more"
        raise opsrt.ShapeError(f"'condition' needs rank {expected}, got shape {condition}")
    if x is None:
        return ((None,),) * len(condition)
    return x if None in condition + x or condition == x else _infer_where_shape(condition, x, y)


def _infer_where_np_dtypes(x: Any, y: Any, rank: int | None) -> Any:
    if _has_operands(x, y):
        return x
    return (np.int64,) * rank if rank else np.int64


@opsrt.op(shape=_infer_where_np_shapes, dtype=_infer_where_np_dtypes)
def where_np(
    condition: Real,
    x: AnyArray | None = None,
    y: OtherValues = None,
    *,
    rank: Annotated[int, opsrt.Between(1, 64)] | None = None,
) -> Any:
    """Return the indices of the nonzero elements of ``condition``, one vector for each axis.

    With ``x`` and ``y`` it is ``np.place``: a copy of ``x`` whose elements, where ``condition`` is
    nonzero, are replaced by those of ``y`` in turn. A ``condition`` with one element for each row
    acts as in ``Where``. ``rank`` is that of ``condition``, for inference when it is unknown.

    >>> ops.where_np([[0, 1], [1, 0]])
    Outputs(out0=array([0, 1]), out1=array([1, 0]))
    >>> ops.where_np([1, 0, 1], [0, 0, 0], [7, 8])
    array([7, 0, 8])
    """
    if x is None or y is None:
        return tuple(indices.copy() for indices in condition.astype(bool).nonzero())
    if condition.shape != x.shape:
        return select_or_locate(condition, x, y)
    mask, placed = condition.astype(bool), x.copy()
    count = np.count_nonzero(mask)
    if count and not y.size:
        raise opsrt.ShapeError(f"'y' needs a value to place, got shape {y.shape}")
    placed[mask] = y.reshape(-1)[np.arange(count) % max(y.size, 1)]
    return placed


def _infer_chosen_shapes(x: Shape, y: Shape) -> tuple[Shape, Shape]:
    opsrt.broadcast_shapes(x, y)
    return (None,), ()


@opsrt.op(shape=_infer_chosen_shapes, dtype=lambda x: (x, np.int64))
def choose(
    x: Numbers, y: Annotated[Numbers, opsrt.Promoted(True), Arg("t")], *, condition: Condition
) -> Chosen:
    """Return the elements of ``x`` that satisfy ``condition`` against ``y``, and their count.

    The inputs broadcast. ``"close"`` means within 1e-5, and ``"abs_less"`` ``abs(x) < y``.

    >>> ops.choose([1, -3, 4], 0, condition="greater")
    Chosen(values=array([1, 4]), value_count=array(2))
    """
    x, y = np.broadcast_arrays(x, y)
    values = x[_PREDICATE_BY_CONDITION[condition](to_working_dtype(x), to_working_dtype(y))]
    return Chosen(values, np.array(values.size, np.int64))


@opsrt.op(shape=lambda: (None,), dtype=lambda x: (x, np.int64))
def listdiff(
    x: Annotated[AnyArray, Rank(1, 1)], y: Annotated[AnyArray, Rank(1, 1), Like("x")]
) -> ListDifference:
    """Return the elements of the vector ``x`` that are not in ``y``, in order, and their indices.

    >>> ops.listdiff([4, 1, 3, 1], [3, 9])
    ListDifference(values=array([4, 1, 1]), indices=array([0, 1, 3]))
    """
    if x.dtype.hasobject:  # np.isin is quadratic on strings
        excluded = set(y.tolist())
        is_kept = np.array([value not in excluded for value in x.tolist()], bool)
    else:
        is_kept = np.isin(to_working_dtype(x), to_working_dtype(y), invert=True)
    return ListDifference(x[is_kept], np.flatnonzero(is_kept))


select_or_locate.gradient("x")(
    lambda grad, condition: select_or_locate(condition, grad, np.zeros_like(grad))
)
select_or_locate.gradient("y")(
    lambda grad, condition: select_or_locate(condition, np.zeros_like(grad), grad)
)


@select_or_locate.strategy
def _draw_selection(draw: Any) -> dict[str, Any]:
    shape = draw.shape((1, 3))
    condition = draw.array("condition", draw.choice([shape, shape[:1]]))
    operands = {name: draw.array(name, shape) for name in ("x", "y")}
    return {"condition": condition, **draw.choice([operands, {"x": None, "y": None}])}


@where_np.strategy
def _draw_placement(draw: Any) -> dict[str, Any]:
    arguments = _draw_selection(draw)
    return arguments | {"rank": arguments["condition"].ndim}
