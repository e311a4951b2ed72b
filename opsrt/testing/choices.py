"""Sources of the integer choices from which a call is generated, and shrinking of such choices.

``check`` uses a seeded generator instead of Hypothesis's engine, which costs more per call and
mixes constants from the imported source files into its draws, so that unrelated edits change them.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Protocol

import hypothesis
from hypothesis import strategies as st

_MAX_SHRINK_ATTEMPTS = 500
_MAX_DELETION_DISTANCE = 5


class ChoiceSource(Protocol):
    """What ``Draw`` reads its random values from."""

    def draw_integer(self, low: int, high: int) -> int: ...

    def draw_value[T](self, strategy: st.SearchStrategy[T]) -> T: ...


class HypothesisSource:
    """Draws from the ``draw`` function of a composite Hypothesis strategy."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def draw_integer(self, low: int, high: int) -> int:
        return self._draw(st.integers(low, high))

    def draw_value[T](self, strategy: st.SearchStrategy[T]) -> T:
        return self._draw(strategy)


class RecordingSource:
    """Draws from a random generator or replays earlier choices, and appends each to ``choices``.

    A replayed choice is clamped to the requested range, and a missing one counts as 0.
    """

    def __init__(self, origin: Random | Sequence[int]) -> None:
        self._origin = origin
        self.choices: list[int] = []

    def draw_integer(self, low: int, high: int) -> int:
        if not isinstance(self._origin, Random):
            index = len(self.choices)
            value = min(max(self._origin[index] if index < len(self._origin) else 0, low), high)
        elif self._origin.random() < 0.1:
            value = self._origin.choice((low, high))
        else:
            value = self._origin.randint(low, high)
        self.choices.append(value)
        return value

    def draw_value[T](self, strategy: st.SearchStrategy[T]) -> T:
        """Return a value of ``strategy`` that is determined by one integer choice."""
        seed, values = self.draw_integer(0, 255), list[T]()
        settings = hypothesis.settings(
            max_examples=1 + seed % 16,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )

        def collect_value(value: T) -> None:
            values.append(value)

        hypothesis.seed(seed)(settings(hypothesis.given(strategy)(collect_value)))()
        return values[-1]


def shrink_choices(
    choices: list[int], replay_failure: Callable[[list[int]], list[int] | None]
) -> None:
    """Search for simpler ``choices`` that still fail.

    ``replay_failure(candidate)`` returns the choices that it consumed if the candidate fails,
    and otherwise ``None``. Each failing candidate is simpler than the previous one.
    """
    attempts, previous = 0, None
    while choices != previous:
        previous, index = choices, 0
        while index < len(choices):
            for candidate in _generate_simpler_choices(choices, index):
                attempts += 1
                if attempts > _MAX_SHRINK_ATTEMPTS:
                    return
                consumed = replay_failure(candidate)
                if consumed is not None and consumed != choices:
                    choices = consumed
                    break
            else:
                index += 1


def _generate_simpler_choices(choices: list[int], index: int) -> Iterator[list[int]]:
    """Yield copies of ``choices`` in which the choice at ``index`` is closer to 0."""
    value, head, tail = choices[index], choices[:index], choices[index + 1 :]
    if not value:
        return
    decremented = value - 1 if value > 0 else value + 1
    for smaller in dict.fromkeys((0, int(value / 2), decremented)):
        yield [*head, smaller, *tail]
    if 0 < value <= _MAX_DELETION_DISTANCE:  # It may be a length, such as a rank: drop one item.
        for offset in range(min(value, len(tail))):
            yield [*head, decremented, *tail[:offset], *tail[offset + 1 :]]
