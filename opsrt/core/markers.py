"""Markers: the metadata that ``Annotated[...]`` attaches to a slot."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from opsrt.core.dtypes import ALL, Accepts
from opsrt.errors import DeclarationError

Letter = Literal["i", "t", "b", "d", "s"]


@dataclass(frozen=True)
class Arg:
    """The ND4J argument list that holds a value, where it is not the list implied by its type.

    A positional parameter with this marker can be passed as an input or in that list.
    """

    letter: Letter
    codes: tuple[Any, ...] = ()  # the values that the integers 0, 1, 2... stand for
    extra_codes: tuple[tuple[int, Any], ...] = ()  # pairs of a further integer and its value
    other: Any = None  # the value of every other integer
    at: int | None = None  # its index among the list's slots, if not in signature order
    is_last: bool = False  # it is the last entry, however many the other slots take
    count: int | None = None  # the number of entries, if the type does not fix it
    dtype: str | None = None  # the dtype of the array that the entries make, if they fit it
    default: Any = None  # the value of a required slot that a call by slot omits
    ignored_prefixes: tuple[int, ...] = ()  # a first entry with one of these values is dropped
    wins: bool = False  # the list entry overrides the input
    shifts: bool = False  # if passed as an input, it consumes no list entry
    counted: bool = False  # the entries of a tuple follow their count
    # The entry is not the value, but a flag that says whether the value is among the inputs. An
    # optional input is omitted if it is false; an attribute is the last input if it is true.
    flags_input: bool = False
    # In a call that has this list, a scalar input is the value, before or after the array inputs.
    takes_scalar_input: bool = False


@dataclass(frozen=True)
class Cotangent:
    """An input of a ``declare_backward_slots`` function that is the gradient of an output."""


@dataclass(frozen=True)
class SurrogateGradient:
    """An input whose gradient is by design not the derivative, so no contract compares the two."""


@dataclass(frozen=True)
class Skipped:
    """An optional input that ND4J omits when a call by slot has ``inputs`` inputs."""

    inputs: int


@dataclass(frozen=True)
class Between:
    """The inclusive range of a number, or of each number in a tuple."""

    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Rank:
    """The inclusive range of an array input's rank. Without ``maximum`` there is no upper bound."""

    minimum: int
    maximum: int | None = None

    def __post_init__(self) -> None:
        bounds = [self.minimum, self.minimum if self.maximum is None else self.maximum]
        if not all(isinstance(bound, int) for bound in bounds) or not 0 <= bounds[0] <= bounds[1]:
            raise DeclarationError(
                f"Rank needs integers with 0 <= minimum <= maximum, got {self!r}"
            )

    def __contains__(self, rank: int) -> bool:
        return self.minimum <= rank and (self.maximum is None or rank <= self.maximum)

    def __str__(self) -> str:
        if self.maximum is None:
            return f"rank {self.minimum} or more"
        return f"rank {self.minimum}" + f" to {self.maximum}" * (self.maximum != self.minimum)


@dataclass(frozen=True)
class Like:
    """An input that must have the dtype of the input ``name``. Python numbers adopt it."""

    name: str


@dataclass(frozen=True)
class Promoted:
    """An input whose Python scalars adopt the other such inputs' dtype, as in NumPy.

    An integer that does not fit is an error, unless ``widens``.
    """

    widens: bool = False


@dataclass(frozen=True)
class Remedy:
    """Advice to append to the error for a dtype that the slot rejects."""

    text: str


@dataclass(frozen=True)
class Among:
    """The dtypes that a dtype attribute may name, as an array annotation such as ``Floats``."""

    annotation: Any


type DType = Annotated[Any, Among(Annotated[Any, Accepts(ALL)])]
