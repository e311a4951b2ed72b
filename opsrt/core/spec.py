"""Array specs (a shape and a dtype), and arithmetic on shapes with unknown sizes."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from opsrt.core.dtypes import ALL, as_dtype, get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.engine.ir.dims import Dim, create_symbol
from opsrt.errors import ShapeError

type Size = int | None
type Shape = tuple[Size, ...]


@dataclass(frozen=True, init=False)
class Spec:
    """A shape and a dtype. ``None`` is an unknown size or, as the shape, an unknown rank."""

    shape: Shape | None
    dtype: np.dtype[Any]

    def __init__(self, shape: Iterable[Size] | None, dtype: Any) -> None:
        object.__setattr__(self, "shape", None if shape is None else _validate_shape(shape))
        object.__setattr__(self, "dtype", as_dtype(dtype))

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {get_dtype_name(self.dtype)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        name = get_dtype_name(self.dtype)
        dtype = name if name in ALL else self.dtype
        return reduce_object("spec", shape=self.shape, dtype=dtype)

    @staticmethod
    def from_symbolic(shape: Any, dtype: Any) -> Spec:
        """Return the spec of a traced shape, whose unknown sizes are ``Dim`` objects."""
        return Spec(shape and [None if type(size) is Dim else size for size in shape], dtype)

    @staticmethod
    def from_array(array: Any) -> Spec:
        """Return the spec of anything with a shape and a dtype, including a traced array."""
        return Spec.from_symbolic(array.shape, array.dtype)

    def to_symbolic(self) -> Any:
        """Return an object with this dtype, whose shape has a new symbol for each unknown size."""
        return SimpleNamespace(shape=to_symbolic_shape(self.shape), dtype=self.dtype)

    @property
    def is_known(self) -> bool:
        return self.shape is not None and None not in self.shape

    def admits(self, other: Any) -> bool:
        """Return whether ``other``, an array or a spec, has this dtype and every known size."""
        if other.dtype != self.dtype or self.shape is None or self.shape == other.shape:
            return bool(other.dtype == self.dtype)
        if other.shape is None or len(other.shape) != len(self.shape):
            return False
        sizes = zip(self.shape, other.shape, strict=True)
        return all(expected in (None, actual) for expected, actual in sizes)


def _validate_shape(shape: Iterable[Size]) -> Shape:
    try:
        sizes = tuple([None if size is None else operator.index(size) for size in shape])
    except TypeError:
        raise ShapeError(f"a shape needs a sequence of integers or None, got {shape!r}") from None
    if any(size is not None and size < 0 for size in sizes):
        raise ShapeError(f"a size cannot be negative, got shape {sizes}; None is an unknown size")
    return sizes


def known(function: Callable[..., int], *sizes: Size) -> Size:
    """Return ``function(*sizes)``, or ``None`` if any of them is unknown."""
    return None if None in sizes else function(*sizes)


def axis_index(axis: int, rank: int, name: str = "axis") -> int:
    """Return ``axis`` as a non-negative index. ``name`` is the parameter that an error names."""
    if not -rank <= axis < rank:
        raise ShapeError(f"{name!r} is {axis}, which an array of rank {rank} does not have")
    return axis % rank


def same_shape(**shapes: Shape) -> Shape:
    """Return the common shape of ``shapes``, which must be equal apart from unknown sizes."""
    if len(set(map(len, shapes.values()))) == 1:
        known_sizes = [set(sizes) - {None} for sizes in zip(*shapes.values(), strict=True)]
        if all(len(sizes) < 2 for sizes in known_sizes):
            return tuple(sizes.pop() if sizes else None for sizes in known_sizes)
    names, actual = " and ".join(map(repr, shapes)), " and ".join(map(str, shapes.values()))
    raise ShapeError(f"{names} need the same shape, got {actual}")


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape that ``shapes`` broadcast to."""
    result: list[Size] = []
    for offset in range(max(map(len, shapes), default=0), 0, -1):
        sizes = {shape[-offset] for shape in shapes if len(shape) >= offset} - {1}
        if len(sizes - {None}) > 1:
            raise ShapeError(f"shapes {' and '.join(map(str, shapes))} do not broadcast together")
        result.append((sizes - {None} or sizes or {1}).pop())
    return tuple(result)


def to_symbolic_shape(shape: Shape | None) -> Any:
    return shape and tuple(create_symbol() if size is None else size for size in shape)
