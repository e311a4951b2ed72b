"""The ``errors`` contract: calls with one argument replaced by a probably invalid value."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opsrt.core import dtypes
from opsrt.core.slots import REQUIRED, Slot
from opsrt.errors import OpError
from opsrt.testing import values
from opsrt.testing.call_under_test import CallUnderTest, make_example
from opsrt.testing.comparisons import ContractViolationError, assert_identical
from opsrt.testing.examples import Example

_UNUSUAL_VALUES: dict[type, tuple[Any, ...]] = {
    int: (-1, 0, 9, -9),
    float: (0.0, -1.0),
    str: ("", "("),
    bytes: (b"", b"\xff"),
}
_EXTREME_VALUES: dict[type, tuple[Any, ...]] = {  # only with strict=True
    int: (2**31, 2**62, -(2**63)),
    float: (1e300, np.nan, np.inf),
    str: ("\0", "\ud800"),
}
_MUTATIONS_PER_SLOT = 3


def check_errors(call: CallUnderTest) -> None:
    """An invalid call raises an ``OpError``, and leaves ``out=`` unchanged."""
    op, rng = call.op, call.make_rng()
    args, kwargs = call.example
    _check_call(call, Example(args, kwargs | {"no_such_argument": 1}), must_raise=True)
    if op.slots and op.slots[0].default is REQUIRED:
        _check_call(call, Example((), {}), must_raise=True)
    for slot in op.slots:
        argument = call.arguments[slot.name]
        value = argument[-1] if slot.variadic else argument
        for mutated, must_raise in _sample_mutations(slot, value, rng, call.options.strict):
            replacement = (*argument[:-1], mutated) if slot.variadic else mutated
            example = make_example(op, call.arguments | {slot.name: replacement})
            _check_call(call, example, must_raise=must_raise)


def _sample_mutations(
    slot: Slot, value: Any, rng: np.random.Generator, strict: bool
) -> list[tuple[Any, bool]]:
    """Return a few replacements for ``value``, each with whether it is certainly invalid."""
    mutations = [(object(), True)]
    if slot.attribute_type:
        mutations += [(mutated, False) for mutated in _mutate_attribute(value, strict)]
    elif value is not None:
        mutations += [(mutated, False) for mutated in _mutate_array(value, rng)]
        for name in map(str, rng.choice(dtypes.ALL, 3)):
            elements = values.sample_ordinary_values(rng, value.size, dtypes.as_dtype(name))
            mutations.append((elements.reshape(value.shape), name not in slot.dtypes))
    return [mutations[index] for index in rng.permutation(len(mutations))[:_MUTATIONS_PER_SLOT]]


def _mutate_attribute(value: Any, strict: bool) -> Iterator[Any]:
    """Yield unusual values of the type of ``value``, and for a tuple other lengths too."""
    value_type = int if value is None else type(value)
    yield from _UNUSUAL_VALUES.get(value_type, ())
    if strict:
        yield from _EXTREME_VALUES.get(value_type, ())
    if isinstance(value, tuple):
        yield from (value[1:], value + value[:1])
        for index, item in enumerate(value):
            for mutated in _mutate_attribute(item, strict):
                yield (*value[:index], mutated, *value[index + 1 :])


def _mutate_array(array: dtypes.Array, rng: np.random.Generator) -> Iterator[dtypes.Array]:
    """Yield arrays like ``array`` with edge-case values, another rank or another size."""
    yield array[None]
    yield values.sample_special_values(rng, array.size, array.dtype).reshape(array.shape)
    if array.ndim:
        axis = int(rng.integers(array.ndim))
        yield np.concatenate([array, array], axis)
        yield array[(*[slice(None)] * axis, slice(0))]
        if array.shape[axis]:
            yield np.asarray(array.take([0], axis).squeeze(axis))


def _check_call(call: CallUnderTest, example: Example, *, must_raise: bool) -> None:
    """Require that the op accepts ``example`` or rejects it cleanly with an ``OpError``."""

    def format_call() -> str:
        return f"{call.op.name}({', '.join(example.format_arguments())})"

    try:
        call.op(*example.args, **example.kwargs)
    except OpError:
        out = tuple(result.copy() for result in call.results)
        try:
            call.op(*example.args, **example.kwargs, out=out)
        except OpError:
            try:
                assert_identical("out=", out, call.results)
            except ContractViolationError as error:
                raise ContractViolationError(
                    f"{format_call()} is rejected, but changes {error}"
                ) from None
    except Exception as error:
        raise ContractViolationError(
            f"{format_call()} raises {error!r}, which is not an OpError"
        ) from error
    else:
        if must_raise:
            raise ContractViolationError(f"{format_call()} is invalid, but is accepted")
