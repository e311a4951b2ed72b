"""Chooses the calls on which ``check`` runs the contracts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from opsrt.core.attribute_types import LiteralType, ScalarType
from opsrt.core.dtypes import get_dtype_name
from opsrt.core.op import Op
from opsrt.errors import OpError, ShapeError
from opsrt.testing.branch_coverage import Branch
from opsrt.testing.choices import RecordingSource
from opsrt.testing.contracts import force_large_input_paths
from opsrt.testing.draw import Draw
from opsrt.testing.examples import Example
from opsrt.testing.strategies import draw_example, get_rejection

_ATTEMPTS_PER_CALL = 12


@dataclass(frozen=True)
class GeneratedCall:
    """A valid call, the ``Draw`` parameters that produce it, and the branches that it takes."""

    example: Example
    choices: list[int]
    pinned: Mapping[str, Any]
    large: bool
    branches: frozenset[Branch]


class CallGenerator:
    """Generates valid calls of ``op``.

    Args:
        strict: Treat a call as valid if only NumPy, inside the kernel, rejects its shapes.
        branches: The set into which ``record_branches`` writes, if it is active.

    Attributes:
        last_rejection: The error of the most recent invalid call.
    """

    def __init__(
        self, op: Op[..., Any], seed: int, strict: bool, branches: set[Branch] | None = None
    ) -> None:
        self._op, self._rng, self._strict = op, Random(seed), strict
        self._branches = set() if branches is None else branches
        self.last_rejection: OpError | None = None

    def build_call(
        self, origin: Random | Sequence[int], pinned: Mapping[str, Any], large: bool
    ) -> GeneratedCall | None:
        """Draw one call from a random generator or from recorded choices; ``None`` if invalid."""
        source = RecordingSource(origin)
        example = draw_example(Draw(source, self._op, pinned, large), self._op)
        if example is None:
            return None
        self._branches.clear()
        with force_large_input_paths("numpy", threads=2):
            rejection = get_rejection(self._op, example)
        if rejection and not (self._strict and is_numpy_shape_error(rejection)):
            self.last_rejection = rejection
            return None
        return GeneratedCall(example, source.choices, pinned, large, frozenset(self._branches))

    def generate_calls(
        self, count: int, *, large: bool = False, cover_options: bool = False
    ) -> list[GeneratedCall]:
        """Return up to ``count`` valid calls, which prefer options that no earlier call has had.

        An option is an input's dtype or an enumerated attribute's value. With ``cover_options``,
        each option that is still missing gets a call of its own.
        """
        calls: list[GeneratedCall] = []
        missing = _list_options(self._op)

        def add_call(call: GeneratedCall) -> None:
            calls.append(call)
            used = self._get_used_options(call.example)
            missing[:] = [option for option in missing if option not in used]

        for attempt in range(_ATTEMPTS_PER_CALL * (count + 4)):
            if len(calls) == count:
                break
            # Some combinations are invalid, so every other attempt is unconstrained.
            pinned = {} if attempt % 2 else dict(self._rng.sample(missing, len(missing)))
            if call := self.build_call(self._rng, pinned, large):
                add_call(call)
        while calls and missing and cover_options:
            name, value = option = missing.pop()
            for _ in range(_ATTEMPTS_PER_CALL):
                call = self.build_call(self._rng, {name: value}, large)
                if call and option in self._get_used_options(call.example):
                    add_call(call)
                    break
        return calls

    def _get_used_options(self, example: Example) -> list[tuple[str, Any]]:
        """Return each parameter's name with its dtype's name, or with its value if not an array."""
        positional_names = [slot.name for slot in self._op.slots if slot.is_input]
        arguments = {slot.name: slot.default for slot in self._op.slots}
        arguments |= dict(zip(positional_names, example.args, strict=False)) | example.kwargs
        return [
            (name, get_dtype_name(value.dtype) if hasattr(value, "dtype") else value)
            for name, value in arguments.items()
        ]


def is_numpy_shape_error(error: OpError) -> bool:
    """Return whether ``error`` is a ``ShapeError`` that was translated from a NumPy error."""
    return isinstance(error, ShapeError) and not isinstance(error.__cause__, OpError | None)


def _list_options(op: Op[..., Any]) -> list[tuple[str, Any]]:
    """Return a ``(parameter name, option)`` pair for each accepted dtype and enumerated value."""
    pairs: list[tuple[str, Any]] = []
    for slot in op.slots:
        options: Sequence[Any] = slot.dtypes
        if isinstance(slot.attribute_type, LiteralType):
            options = slot.attribute_type.options
        elif slot.attribute_type == ScalarType(bool):
            options = False, True
        pairs += [(slot.name, option) for option in options]
    return pairs


def select_covering_calls(
    selected: Iterable[GeneratedCall], candidates: Sequence[GeneratedCall]
) -> list[GeneratedCall]:
    """Return ``selected`` and enough of ``candidates`` to take every branch that they take."""
    calls = list(selected)
    covered = set[Branch]().union(*(call.branches for call in calls))
    while remaining := [call for call in candidates if not call.branches <= covered]:
        calls.append(max(remaining, key=lambda call: (call.large, len(call.branches - covered))))
        covered |= calls[-1].branches
    return calls
