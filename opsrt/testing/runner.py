"""Runs contracts on generated calls, and reports a minimal call that fails."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt.core import registry
from opsrt.core.op import Op
from opsrt.errors import ArgumentError, DeclarationError, TraceError, format_suggestion
from opsrt.runtime.settings import config
from opsrt.testing.branch_coverage import record_branches
from opsrt.testing.call_generator import CallGenerator, GeneratedCall, select_covering_calls
from opsrt.testing.call_under_test import MAX_BYTES, CallUnderTest, CheckOptions
from opsrt.testing.choices import shrink_choices
from opsrt.testing.comparisons import ContractViolationError
from opsrt.testing.contracts import CONTRACTS
from opsrt.testing.examples import Example
from opsrt.testing.export import check_export
from opsrt.testing.reports import ContractError, format_reproduction, make_contract_error

# "export" runs only when it is named, since it needs the extra "onnx".
_ALL_CONTRACTS = CONTRACTS | {"export": check_export}
_EXAMPLES_PER_LARGE_CALL = 10
_EXTRA_LARGE_CALLS = 2  # compiled only if they take new branches
_MIN_EXAMPLES_TO_COMPILE_EVERY_OPTION = 100
_MAX_EXTRA_GRADIENT_CALLS = 100


def check(
    op: Op[..., Any] | str,
    reference: Callable[..., Any] | None = None,
    *,
    contracts: str | Sequence[str] | None = None,
    examples: int = 150,
    seed: int = 0,
    strict: bool = False,
) -> None:
    """Property-test ``op``, and raise ``ContractError`` with a minimal call that fails.

    Args:
        reference: Takes the op's arguments and returns the expected results.
        contracts: The names of the contracts to run: ``"export"``, or any of ``CONTRACTS``,
            which all run by default.
        examples: The number of calls to draw. Each dtype and enumerated value that they miss gets
            an extra call. The ``engines`` contract compiles a tenth as many large calls, and each
            call that takes a new branch in the op's code.
        seed: Selects the calls.
        strict: Also try extreme attribute values such as ``-2**63`` and NaN, and require the
            calculators to reject each shape that NumPy would reject inside the kernel.
    """
    op = registry.get(op) if isinstance(op, str) else op
    if not isinstance(op, Op):
        raise ArgumentError(f"check needs an op, declared with opsrt.op, got {op!r}")
    if examples < 1:
        raise ArgumentError(f"'examples' needs to be 1 or more, got {examples}")
    names = _select_contracts(contracts)
    if contracts and "reference" in names and reference is None and not op.jit:
        raise ArgumentError("the contract 'reference' needs reference= or an op with jit=True")
    options = CheckOptions(reference, strict)

    with record_branches(op) as branches:
        generator = CallGenerator(op, seed, strict, branches)
        calls = generator.generate_calls(examples, cover_options=True)
        compiled_calls = _select_compiled_calls(generator, calls, examples, names)
    if len(calls) < max(min(examples // 4, 10), 1):
        cause = f"only {len(calls)} valid calls were drawn; give it an @{op.name}.strategy"
        if generator.last_rejection:
            cause += f". The last invalid call raised {generator.last_rejection!r}"
        raise make_contract_error(op, "strategy", cause)

    interpreted_names = [name for name in names if name != "engines"]
    gradient_calls: dict[
        str, GeneratedCall
    ] = {}  # by input name, a call that verified its gradient
    for call in calls:
        verified = _run_and_shrink(op, interpreted_names, call, generator, options)
        gradient_calls |= dict.fromkeys(verified, call)
    if "gradients" in names:
        _verify_remaining_rules(op, gradient_calls, generator, options)

    uncompiled_rules = set(gradient_calls if compiled_calls and not op.jit else ())
    for call in compiled_calls:
        uncompiled_rules -= _run_and_shrink(op, ["engines"], call, generator, options)
    for name, call in sorted(gradient_calls.items()):
        if name in uncompiled_rules:
            uncompiled_rules -= _run_and_shrink(op, ["engines"], call, generator, options)


def verify(
    op: Op[..., Any],
    contract: str,
    /,
    *args: Any,
    reference: Callable[..., Any] | None = None,
    strict: bool = False,
    **kwargs: Any,
) -> None:
    """Check one ``contract`` on ``op(*args, **kwargs)``. The options are those of ``check``."""
    options = CheckOptions(reference, strict)
    _run_contracts(op, _select_contracts(contract), Example(args, kwargs), options)


def _select_contracts(contracts: str | Sequence[str] | None) -> list[str]:
    """Return the validated list of the names in ``contracts``, or of all if it is ``None``."""
    names = [contracts] if isinstance(contracts, str) else list(contracts or CONTRACTS)
    for name in names:
        if name not in _ALL_CONTRACTS:
            suggestion = format_suggestion(name, _ALL_CONTRACTS)
            raise ArgumentError(f"there is no contract {name!r}{suggestion}")
    return names


def _select_compiled_calls(
    generator: CallGenerator, small_calls: list[GeneratedCall], examples: int, names: list[str]
) -> list[GeneratedCall]:
    """Return the calls for the ``engines`` contract, if it is among the contracts ``names``."""
    if "engines" not in names or not small_calls:
        return []
    count = max(examples // _EXAMPLES_PER_LARGE_CALL, 1)
    is_thorough = examples >= _MIN_EXAMPLES_TO_COMPILE_EVERY_OPTION
    selected = generator.generate_calls(count, large=True, cover_options=is_thorough)
    if is_thorough or not selected:
        selected += small_calls[:count]
    candidates = generator.generate_calls(_EXTRA_LARGE_CALLS, large=True) + small_calls
    return select_covering_calls(selected, candidates)


def _verify_remaining_rules(
    op: Op[..., Any],
    gradient_calls: dict[str, GeneratedCall],
    generator: CallGenerator,
    options: CheckOptions,
) -> None:
    """Draw further calls until ``gradient_calls`` has one for each input with a gradient rule."""
    for _ in range(_MAX_EXTRA_GRADIENT_CALLS):
        if op.gradients.keys() <= gradient_calls.keys():
            return
        for call in generator.generate_calls(1):
            verified = _run_and_shrink(op, ["gradients"], call, generator, options)
            gradient_calls |= dict.fromkeys(verified, call)
    if unverified := sorted(op.gradients.keys() - gradient_calls.keys()):
        cause = f"no drawn call was smooth and finite in {unverified}"
        raise make_contract_error(op, "gradients", cause)


def _run_and_shrink(
    op: Op[..., Any],
    names: Sequence[str],
    call: GeneratedCall,
    generator: CallGenerator,
    options: CheckOptions,
) -> set[str]:
    """Run the contracts ``names`` on ``call``, and raise a failure for its simplest variant.

    Return the names of the inputs whose gradients were verified.
    """
    try:
        return _run_contracts(op, names, call.example, options)
    except ContractError as error:
        failure = error

    def replay_failure(choices: list[int]) -> list[int] | None:
        nonlocal failure
        variant = generator.build_call(choices, call.pinned, call.large)
        if variant is None:
            return None
        try:
            _run_contracts(op, [failure.contract], variant.example, options)
        except ContractError as error:
            failure = error
            return variant.choices
        return None

    shrink_choices(call.choices, replay_failure)
    raise failure


def _run_contracts(
    op: Op[..., Any], names: Sequence[str], example: Example, options: CheckOptions
) -> set[str]:
    """Run the contracts ``names`` on one call, and return the inputs with verified gradients."""
    current_name = None
    with config(engine="numpy", threads=1, max_bytes=MAX_BYTES), np.errstate(all="ignore"):
        try:
            args, kwargs = example.map_arrays(lambda array: array.copy(order="K"))
            op(*args, **kwargs)
            call = CallUnderTest(op, example, options)
            for current_name in names:
                _ALL_CONTRACTS[current_name](call)
        except Exception as error:
            name = current_name or _classify_error(error)
            is_violation = isinstance(error, ContractViolationError)
            cause = str(error) if is_violation else f"it raises {error!r}"
            reproduction = format_reproduction(op, name, example, options)
            raise make_contract_error(op, name, cause, reproduction) from error
    return call.verified_gradients


def _classify_error(error: Exception) -> str:
    """Return the contract that an op violates by raising ``error`` on a valid call."""
    if isinstance(error, TraceError):
        return "engines"
    if isinstance(error, DeclarationError):
        return "inputs" if "writes to its input" in str(error) else "shapes"
    return "errors"
