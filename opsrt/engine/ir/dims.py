"""Symbolic sizes. Arithmetic on a ``Dim`` is exact, and a comparison is decided or raises."""

import math
import operator
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NoReturn

from opsrt.errors import ShapeError, TraceError

type Size = Any  # an int or a Dim
type Bindings = Mapping[str, Size]  # the value of each symbol, by name

_symbol_ids = count()


class Factor:
    """A symbol, or a function of sizes that is not a polynomial. ``text`` identifies it."""

    __slots__ = ("arguments", "bounds", "function", "text")

    def __init__(self, function: str, arguments: tuple[Size, ...], bounds: tuple[float, float]):
        self.function, self.arguments, self.bounds = function, arguments, bounds
        self.text = f"{function}({', '.join(map(str, arguments))})" if arguments else function

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factor) and other.text == self.text


type Polynomial = dict[tuple[Factor, ...], int]  # the coefficient of each product of factors


def _raise_unknown(value: object, *_args: Any, **_kwargs: Any) -> NoReturn:
    raise TraceError(f"this needs the value of the unknown size {value}")


def _make_real_operator(name: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def apply_operator(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float | SymbolicNumber):
            return NotImplemented
        return SymbolicFloat(name, (other, self) if reflected else (self, other))

    return apply_operator


class SymbolicNumber:
    """A Python number that depends on unknown sizes. NumPy calls take it as a weak scalar."""

    __slots__ = ()
    # The tracer replaces this with the function that records a ufunc call.
    __array_ufunc__: Any = None
    __index__ = __int__ = __float__ = __array__ = __round__ = _raise_unknown
    __truediv__ = _make_real_operator("truediv")
    __rtruediv__ = _make_real_operator("truediv", reflected=True)


class SymbolicFloat(SymbolicNumber):
    """``operator.<function>(*arguments)``, where some argument is symbolic."""

    __slots__ = ("arguments", "function")

    def __init__(self, function: str, arguments: tuple[Any, Any]) -> None:
        self.function, self.arguments = function, arguments

    def __repr__(self) -> str:
        return f"{self.function}{self.arguments}"

    __add__ = __radd__ = _make_real_operator("add")
    __mul__ = __rmul__ = _make_real_operator("mul")
    __sub__, __rsub__ = _make_real_operator("sub"), _make_real_operator("sub", reflected=True)
    __pow__, __rpow__ = _make_real_operator("pow"), _make_real_operator("pow", reflected=True)
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _raise_unknown
    __hash__ = object.__hash__


def _get_terms(size: Size) -> Polynomial:
    return size.terms if type(size) is Dim else {(): operator.index(size)}


def _make_size(terms: Polynomial) -> Size:
    terms = {factors: coefficient for factors, coefficient in terms.items() if coefficient}
    return Dim(terms) if any(terms) else terms.get((), 0)


def _is_integer(value: Any) -> bool:
    return type(value) is Dim or isinstance(value, int) or _is_numpy_integer(value)


def _is_numpy_integer(value: Any) -> bool:
    return type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind in "iu"


class Dim(SymbolicNumber):
    """An integer polynomial in unknown sizes."""

    __slots__ = ("terms", "text")

    def __init__(self, terms: Polynomial) -> None:
        self.terms = terms
        products = (
            "*".join(
                [str(coefficient)] * (coefficient != 1 or not factors) + [f.text for f in factors]
            )
            for factors, coefficient in terms.items()
        )
        self.text = " + ".join(sorted(products, reverse=True))

    def __repr__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __add__(self, other: Any) -> Any:
        if not _is_integer(other):
            return _make_real_operator("add")(self, other)
        terms = dict(self.terms)
        for factors, coefficient in _get_terms(other).items():
            terms[factors] = terms.get(factors, 0) + coefficient
        return _make_size(terms)

    def __mul__(self, other: Any) -> Any:
        if not _is_integer(other):
            return _make_real_operator("mul")(self, other)
        terms: Polynomial = {}
        for left, left_coefficient in self.terms.items():
            for right, right_coefficient in _get_terms(other).items():
                factors = tuple(sorted(left + right, key=lambda factor: factor.text))
                terms[factors] = terms.get(factors, 0) + left_coefficient * right_coefficient
        return _make_size(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if isinstance(other, int | float | Dim) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is int and 0 <= exponent <= 8:
            return math.prod([self] * exponent)
        return _make_real_operator("pow")(self, exponent)

    def __floordiv__(self, other: Any) -> Any:
        return divide_sizes(self, other) if _is_integer(other) else NotImplemented

    def __rfloordiv__(self, other: Any) -> Any:
        return divide_sizes(other, self) if _is_integer(other) else NotImplemented

    def __mod__(self, other: Any) -> Any:
        return self - divide_sizes(self, other) * other if _is_integer(other) else NotImplemented

    def __rmod__(self, other: Any) -> Any:
        return other - divide_sizes(other, self) * self if _is_integer(other) else NotImplemented

    def _compare(self, other: Any, predicate: Callable[[float, int], bool]) -> Any:
        if not _is_integer(other):
            return _raise_unknown(self) if isinstance(other, float) else NotImplemented
        low, high = get_bounds(self - other if type(other) is Dim else self - int(other))
        outcomes = {predicate(value, 0) for value in (low, high, min(max(low, 0), high))}
        return outcomes.pop() if len(outcomes) == 1 else _raise_unknown(self)

    def __eq__(self, other: object) -> Any:
        return self._compare(other, operator.eq)

    def __ne__(self, other: object) -> Any:
        return self._compare(other, operator.ne)

    def __lt__(self, other: Any) -> Any:
        return self._compare(other, operator.lt)

    def __le__(self, other: Any) -> Any:
        return self._compare(other, operator.le)

    def __gt__(self, other: Any) -> Any:
        return self._compare(other, operator.gt)

    def __ge__(self, other: Any) -> Any:
        return self._compare(other, operator.ge)

    def __bool__(self) -> bool:
        return bool(self != 0)


def create_symbol(name: str | None = None) -> Dim:
    """Return a size that may take any value of 0 or more."""
    return Dim({(Factor(name or f"d{next(_symbol_ids)}", (), (0, math.inf)),): 1})


def _apply_function(name: str, left: Size, right: Size, bounds: tuple[float, float]) -> Dim:
    return Dim({(Factor(name, (left, right), bounds),): 1})


def get_bounds(size: Size) -> tuple[float, float]:
    """Return a lower and an upper bound of ``size``."""
    low = high = 0.0
    for factors, coefficient in _get_terms(size).items():
        ends: list[float] = [coefficient]
        for factor in factors:
            ends = [a * b if a and b else 0 for a in (min(ends), max(ends)) for b in factor.bounds]
        low, high = low + min(ends), high + max(ends)
    return low, high


def is_same_size(left: Size, right: Size) -> bool:
    """Return whether two sizes are known to be equal. Unlike ``==``, it never raises."""
    if type(left) is Dim or type(right) is Dim:
        return str(left) == str(right)
    return bool(left == right)


def is_same_shape(left: tuple[Size, ...], right: tuple[Size, ...]) -> bool:
    return len(left) == len(right) and all(map(is_same_size, left, right))


def is_static(shape: tuple[Size, ...] | None) -> bool:
    """Return whether the rank and every size of ``shape`` are known."""
    return shape is not None and Dim not in map(type, shape)


def get_min_size(left: Size, right: Size) -> Size:
    low, high = get_bounds(left - right)
    if high <= 0 or low >= 0:
        return left if high <= 0 else right
    lows, highs = zip(get_bounds(left), get_bounds(right), strict=True)
    return _apply_function("min", left, right, (min(lows), min(highs)))


def get_max_size(left: Size, right: Size) -> Size:
    low, high = get_bounds(left - right)
    if high <= 0 or low >= 0:
        return right if high <= 0 else left
    lows, highs = zip(get_bounds(left), get_bounds(right), strict=True)
    return _apply_function("max", left, right, (max(lows), max(highs)))


def divide_sizes(dividend: Size, divisor: Size) -> Size:
    """Return ``dividend // divisor``, simplified if the division is exact."""
    if type(dividend) is not Dim and type(divisor) is not Dim:
        return dividend // divisor
    (divisor_factors, scale), *other_terms = _get_terms(divisor).items()
    quotient: Polynomial = {}
    for factors, coefficient in _get_terms(dividend).items():
        remaining = list(factors)
        for factor in divisor_factors:
            if factor in remaining:
                remaining.remove(factor)
        if (
            other_terms
            or coefficient % scale
            or len(factors) - len(remaining) < len(divisor_factors)
        ):
            is_non_negative = get_bounds(dividend)[0] >= 0 <= get_bounds(divisor)[0]
            low = 0 if is_non_negative else -math.inf
            return _apply_function("floordiv", dividend, divisor, (low, math.inf))
        quotient[tuple(remaining)] = coefficient // scale
    return _make_size(quotient)


def broadcast_sizes(left: Size, right: Size) -> Size:
    """Return the size that ``left`` and ``right`` broadcast to."""
    if is_same_size(left, 1) or is_same_size(left, right):
        return right
    if is_same_size(right, 1):
        return left
    if type(left) is Dim and type(right) is Dim:
        for outer, inner in (left, right), (right, left):
            if outer.text.startswith("broadcast(") and len(outer.terms) == 1:
                ((first_factor, *_),) = outer.terms
                if any(is_same_size(inner, size) for size in first_factor.arguments):
                    return outer
        first, second = sorted((left, right), key=str)
        return _apply_function("broadcast", first, second, (0, math.inf))
    if type(left) is Dim or type(right) is Dim:
        return right if type(left) is Dim else left
    raise ShapeError(f"sizes {left} and {right} do not broadcast together")


def get_broadcast_step(size: Size, target: Size) -> Size:
    """Return the index step that broadcasts an axis of ``size`` to ``target``: 0 or 1."""
    if is_same_size(size, target) or is_same_size(size, 1):
        return int(not is_same_size(size, 1))
    if type(size) is Dim or type(target) is Dim:
        return _apply_function("broadcast_step", size, target, (0, 1))
    raise ShapeError(f"an axis of size {size} does not broadcast to size {target}")


def broadcast_shapes(*shapes: tuple[Size, ...]) -> tuple[Size, ...]:
    longest: tuple[Size, ...] = max(shapes, key=len, default=())
    result = list(longest)
    try:
        for shape in shapes:
            for axis, size in enumerate(shape, len(result) - len(shape)):
                if size is not result[axis]:
                    result[axis] = broadcast_sizes(result[axis], size)
    except ShapeError:
        listed = " and ".join(map(str, shapes))
        raise ShapeError(f"shapes {listed} do not broadcast together") from None
    return tuple(result)


SIZE_FUNCTIONS: dict[str, Callable[[Size, Size], Size]] = {
    "min": get_min_size,
    "max": get_max_size,
    "floordiv": divide_sizes,
    "broadcast": broadcast_sizes,
    "broadcast_step": get_broadcast_step,
}


def substitute_sizes(value: Any, bindings: Bindings) -> Any:
    """Return ``value``, a number or nested tuples, with each symbol replaced by its binding."""

    def evaluate_factor(factor: Factor) -> Size:
        if not factor.arguments:
            return bindings[factor.function]
        return SIZE_FUNCTIONS[factor.function](*substitute_sizes(factor.arguments, bindings))

    if type(value) is Dim:
        terms = value.terms.items()
        return sum(math.prod(map(evaluate_factor, factors), start=c) for factors, c in terms)
    if type(value) is SymbolicFloat:
        return getattr(operator, value.function)(*substitute_sizes(value.arguments, bindings))
    if isinstance(value, tuple):
        items = [substitute_sizes(item, bindings) for item in value]
        return getattr(type(value), "_make", tuple)(items)
    return value
