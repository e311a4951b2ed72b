"""The object with which an op's ``@op.strategy`` function draws arguments."""

import math
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from opsrt.core.attribute_types import (
    AttributeType,
    DTypeChoice,
    LiteralType,
    ScalarType,
    TupleType,
    UnionType,
)
from opsrt.core.dtypes import Array, as_dtype
from opsrt.core.markers import Like
from opsrt.core.op import Op
from opsrt.core.slots import REQUIRED
from opsrt.testing import values
from opsrt.testing.choices import ChoiceSource


class Draw:
    """Draws sizes, arrays and attribute values for one call of ``op``.

    Args:
        pinned: By parameter name, a fixed value for an attribute or a fixed dtype for an array.
        large: Draw sizes that reach the body and the remainder of a vectorized loop.
    """

    def __init__(
        self, source: ChoiceSource, op: Op[..., Any], pinned: Mapping[str, Any], large: bool
    ) -> None:
        self.pinned = pinned
        self._source, self._large = source, large
        self._slots = {slot.name: slot for slot in op.slots}
        self._dtypes: dict[str, np.dtype[Any]] = {}

    def __call__[T](self, strategy: SearchStrategy[T]) -> T:
        """Draw a value from a Hypothesis strategy."""
        return self._source.draw_value(strategy)

    def integer(self, low: int, high: int) -> int:
        """Draw an integer from ``low`` to ``high``, inclusive."""
        return self._source.draw_integer(low, high)

    def real(self, low: float, high: float) -> float:
        """Draw a float from ``low`` to ``high``, inclusive."""
        return low + (high - low) * self.integer(0, 40) / 40

    def boolean(self) -> bool:
        """Draw ``False`` or ``True``."""
        return bool(self.integer(0, 1))

    def choice[T](self, options: Sequence[T]) -> T:
        """Draw one of ``options``. A failing call is shrunk towards the first."""
        return options[self.integer(0, len(options) - 1)]

    def size(self, low: int = 0) -> int:
        """Draw an axis length of at least ``low``."""
        if self._large:
            return low + self.integer(65, 100)
        return max(low, self.choice((1, 2, 3, 0, 4, 5, 3, 7, 2)) + max(low - 1, 0))

    def shape(self, rank: int | tuple[int, int] = (0, 4), low: int = 0) -> tuple[int, ...]:
        """Draw a shape with no size below ``low``. ``rank`` is a number or an inclusive range."""
        min_rank, max_rank = (rank, rank) if isinstance(rank, int) else rank
        rank = self.integer(min(max(min_rank, 2 * self._large), max_rank), max_rank)
        if not self._large or not rank:
            return tuple(self.size(low) for _ in range(rank))
        sizes = [max(low, self.integer(1, 4)) for _ in range(rank)]
        longest_axis = max(rank - 1 - self.integer(0, int(rank > 2)), 0)
        sizes[longest_axis - 1] = low + self.integer(9, 20)
        sizes[longest_axis] = self.size(low)
        return tuple(sizes)

    def dtype(self, name: str) -> np.dtype[Any]:
        """Draw a dtype that the input ``name`` accepts. Later draws for it return the same."""
        slot = self._slots[name]
        if like := slot.get_marker(Like):
            return self.dtype(like.name)
        if name not in self._dtypes:
            self._dtypes[name] = as_dtype(self.pinned.get(name) or self.choice(slot.dtypes))
        return self._dtypes[name]

    def array(
        self, name: str, shape: Sequence[int], low: Any = None, high: Any = None, dtype: Any = None
    ) -> Array:
        """Draw an array of ``shape`` for the input ``name``.

        Its values lie from ``low`` to ``high``. Without bounds they include edge cases such as NaN.
        """
        dtype = self.dtype(name) if dtype is None else as_dtype(dtype)
        count, is_unbounded = math.prod(shape), low is None and high is None
        if not count:
            return np.empty(shape, dtype)
        rng = np.random.default_rng(self.integer(0, 255))
        if is_unbounded and self.integer(0, 5) == 5:
            elements = values.sample_special_values(rng, count, dtype)
        else:
            elements = values.sample_ordinary_values(rng, count, dtype, low, high)
        for _ in range(self.choice((0, 1, 0, 3)) if is_unbounded else 0):
            elements[self.integer(0, count - 1)] = self.choice(values.get_special_values(dtype))
        return elements.reshape(shape)

    def value(self, name: str) -> Any:
        """Draw a value for the attribute or constant input ``name``."""
        slot = self._slots[name]
        assert slot.attribute_type is not None
        if name in self.pinned:
            return self.pinned[name]
        if slot.default is not REQUIRED and not self.integer(0, 2):
            return slot.default
        return self._draw_attribute(slot.attribute_type)

    def _draw_attribute(self, attribute_type: AttributeType) -> Any:
        if isinstance(attribute_type, LiteralType):
            return self.choice(attribute_type.options)
        if isinstance(attribute_type, DTypeChoice):
            return as_dtype(self.choice(attribute_type.names))
        if isinstance(attribute_type, UnionType):
            return self._draw_attribute(self.choice(attribute_type.options))
        if isinstance(attribute_type, TupleType):
            repeat_count = self.integer(0, 3) if attribute_type.is_variadic else 1
            return tuple(map(self._draw_attribute, attribute_type.items * repeat_count))
        if attribute_type.type in (int, float):
            return self._draw_number(attribute_type)
        if attribute_type.type in (bool, NoneType):
            return self.boolean() if attribute_type.type is bool else None
        text = self.choice((" ", ",", *values.SHORT_STRINGS))
        return text if attribute_type.type is str else text.encode()

    def _draw_number(self, number_type: ScalarType) -> float:
        """Draw a number of small magnitude within the limits of ``number_type``."""
        limits = number_type.limits
        low, high = (limits.low, limits.high) if limits else (-math.inf, math.inf)
        if not math.isfinite(low):
            low = -4 if high > 0 else high - 8
        if not math.isfinite(high) or high - low > 1000:
            high = min(high, max(low, 0) + 8)
        if number_type.type is int:
            return self.integer(int(low), int(high))
        if high - low > 2 and self.boolean():
            return float(self.integer(math.ceil(low), math.floor(high)))
        return self.real(low, high)
