"""One valid call of an op, with the variations of it that the contracts run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opsrt.core.dtypes import Array
from opsrt.core.op import Op
from opsrt.core.plan import Plan
from opsrt.engine.ir.node import sort_topologically
from opsrt.engine.primitives import MATMUL
from opsrt.errors import DeclarationError, OpError, TraceError
from opsrt.runtime.settings import config
from opsrt.testing.comparisons import ContractViolationError, assert_close, assert_identical
from opsrt.testing.examples import Example
from opsrt.testing.values import limit_magnitudes

MAX_BYTES = 64 << 20  # the allocation limit for generated calls


class CheckOptions(NamedTuple):
    """The arguments of ``check`` that contracts read."""

    reference: Callable[..., Any] | None = None
    strict: bool = False


def is_validation_error(error: Exception) -> bool:
    """Return whether ``error`` shows an invalid call, as opposed to a fault in the op."""
    return isinstance(error, OpError) and not isinstance(error, DeclarationError | TraceError)


def list_outputs(result: Any) -> list[Any]:
    """Return the single output or the tuple of outputs in ``result`` as a list."""
    return list(result) if isinstance(result, tuple | list) else [result]


def make_example(op: Op[..., Any], arguments: Mapping[str, Any]) -> Example:
    """Convert ``arguments``, keyed by parameter name, to positional and keyword arguments."""
    args, kwargs = op.signature.split_arguments(arguments)
    return Example(tuple(args), kwargs)


class CallUnderTest:
    """The call of ``op`` on ``example``.

    Attributes:
        arrays: The array inputs, with variadic inputs flattened.
        array_names: The parameter name of each of ``arrays``.
        arguments: Every argument by parameter name, including defaults.
        verified_gradients: The inputs whose gradient a contract has verified.
    """

    def __init__(self, op: Op[..., Any], example: Example, options: CheckOptions) -> None:
        self.op, self.example, self.options = op, example, options
        self._call, self.arrays = op.bind(*example.args, **example.kwargs)
        self.array_names = self._call.arguments.get_input_names()
        self.arguments = self._call.arguments.to_dict(self.arrays)
        self.verified_gradients: set[str] = set()

    @property
    def batching(self) -> tuple[list[int], int]:
        """The indices of the arrays that have batch axes, and the number of those axes."""
        return self._call.batching

    @cached_property
    def results(self) -> list[Array]:
        """The outputs of the first run."""
        return self.run_op()

    @cached_property
    def plan(self) -> Plan:
        """The op configured for this call. It compiles only the loops that it runs."""
        with config(engine="numpy"):
            return self.op.configure(*self.example.args, **self.example.kwargs)

    @property
    def valid_region(self) -> tuple[Any, ...]:
        """The index of the part of the outputs whose values are defined."""
        return (*(self.plan.valid_region or ()), ...)

    def run_op(self, **extra_kwargs: Any) -> list[Array]:
        """Call the op, and return the list of its outputs."""
        return list_outputs(self.op(*self.example.args, **self.example.kwargs, **extra_kwargs))

    def make_rng(self) -> np.random.Generator:
        """Return a generator seeded by the call alone, so that a failure is reproducible."""
        properties = [(array.dtype.itemsize, *array.shape) for array in self.arrays]
        return np.random.default_rng([0, *(number for row in properties for number in row)])

    def substitute_arrays(self, arrays: Sequence[Any]) -> Example:
        """Return this call's arguments with ``arrays`` (or specs, or tracers) as the inputs."""
        return make_example(self.op, self._call.arguments.to_dict(arrays))

    def with_arrays(self, arrays: Sequence[Array]) -> CallUnderTest:
        """Return the same call on other ``arrays``."""
        return CallUnderTest(self.op, self.substitute_arrays(arrays), self.options)

    def try_arrays(self, arrays: Sequence[Array]) -> CallUnderTest | None:
        """Return the same call on other ``arrays``, or ``None`` if the op rejects them."""
        try:
            call = self.with_arrays(arrays)
            call.results = call.run_op()
        except OpError as error:
            if is_validation_error(error):
                return None
            raise
        return call

    def limit_magnitudes(self, *, keep_non_finite: bool = False) -> CallUnderTest | None:
        """Return the same call without extreme floats, or ``None`` if the op rejects it."""
        arrays = [limit_magnitudes(x, keep_non_finite=keep_non_finite) for x in self.arrays]
        if all(new is old for new, old in zip(arrays, self.arrays, strict=True)):
            return self
        return self.try_arrays(arrays)

    def _is_rounding_fixed(self) -> bool:
        """Return whether the op has ``jit=True`` and leaves no matrix product to BLAS."""
        executable = self._call.executable
        nodes = sort_topologically(executable.roots) if executable else ()
        return self.op.jit and all(node.primitive is not MATMUL for node in nodes)

    def assert_equivalent(
        self, context: str, compute_results: Callable[[CallUnderTest], Sequence[Array]]
    ) -> None:
        """Require ``compute_results(self)`` to equal ``results``.

        In NumPy and BLAS the rounding of sums depends on strides, so an op that uses them may
        differ within the tolerance, which is tested on inputs of moderate magnitude.
        """
        try:
            assert_identical(context, compute_results(self), self.results)
        except ContractViolationError:
            if self._is_rounding_fixed() or (bounded := self.limit_magnitudes()) is None:
                raise
            assert_close(context, compute_results(bounded), bounded.results, bounded.arrays)
