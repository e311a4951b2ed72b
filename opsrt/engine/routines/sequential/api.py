"""``opsrt.loop``: Python loops for inherently sequential algorithms, compiled by Numba."""

import importlib
import math
from collections.abc import Callable
from functools import cache, cached_property, partial, update_wrapper
from numbers import Integral
from opcode import opmap
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, overload

import numpy as np

from opsrt.engine.routines.sequential.dependencies import (
    DependencySnapshot,
    LoopDefinition,
    walk_code,
)
from opsrt.errors import ArgumentError, DeclarationError, DTypeError
from opsrt.runtime import tiering
from opsrt.runtime.buffers import Array
from opsrt.runtime.native_abi.numba_call import ArgumentType, read_error_message
from opsrt.runtime.settings import get_settings

# Approximate seconds for each element of the largest argument.
_PYTHON_SECONDS_PER_ELEMENT = 1e-6
_NUMPY_SECONDS_PER_ELEMENT = 5e-9
# Approximate seconds to load a loop from the disk cache, and to import Numba and compile it.
_CACHE_LOAD_SECONDS = 0.002
_NUMBA_COMPILE_SECONDS = 0.5

# The fields of an ArgumentType for each argument, as plain tuples, which are faster to create.
type _Signature = tuple[tuple[Any, ...], ...]


class _EntryPoint(NamedTuple):
    address: int
    call: Callable[..., int]


class _LoopVersion:
    """The executable forms of a loop, for one set of values of its globals."""

    def __init__(self, definition: LoopDefinition) -> None:
        self.snapshot = DependencySnapshot(definition)
        # By signature and passes_range. None marks a specialisation that has to be interpreted.
        self.entry_points: dict[tuple[_Signature, bool], _EntryPoint | None] = {}

    @cached_property
    def python_function(self) -> Callable[..., Any]:
        return self.snapshot.link_functions()

    @cached_property
    def interpreter(self) -> Callable[..., Any]:
        from opsrt.engine.routines.sequential.interpreter import build_interpreter

        return build_interpreter(self.snapshot)


@cache
def _import_thread_pool() -> ModuleType:
    """Import it on first use, since it loads LLVM. An import statement on each call is slow."""
    return importlib.import_module("opsrt.runtime.thread_pool")


class Loop(LoopDefinition):
    """A function that runs as Python or as machine code. Create one with ``opsrt.loop``."""

    def __init__(
        self, function: Callable[..., Any], numpy: Callable[..., Any] | None, same_in_python: bool
    ) -> None:
        if not isinstance(function, FunctionType):
            raise DeclarationError(f"opsrt.loop needs a Python function, got {function!r}")
        update_wrapper(self, function)
        super().__init__(function)
        self._name, self._numpy_form = function.__name__, numpy
        self._same_in_python = same_in_python
        self._version: _LoopVersion | None = None
        if any(
            opmap["RAISE_VARARGS"] in code.co_code[::2] for code in walk_code(function.__code__)
        ):
            raise DeclarationError(
                f"{self._name}: a loop cannot raise or assert; return a status code instead"
            )

    def __call__(self, *arguments: Any) -> Any:
        signature, arrays = self._convert_arguments(arguments)
        entry_point = self._select_entry_point(signature, arrays, False)
        if entry_point is None:
            return self._interpret(signature, arguments)
        result = entry_point.call(arrays, 0, 0, 0)
        self._check_error(arrays)
        return result

    def parallel(self, count: int, work: float, *arguments: Any) -> None:
        """Call the loop with ``start, stop, worker, *arguments``, to cover ``range(count)``.

        ``work`` is the approximate total time in nanoseconds. ``worker`` is less than the thread
        count, and differs between calls that run concurrently.
        """
        signature, arrays = self._convert_arguments(arguments)
        entry_point = self._select_entry_point(signature, arrays, True)
        if entry_point is None:
            self._interpret(signature, (0, count, 0, *arguments))
            return
        thread_pool = _import_thread_pool()
        thread_count = thread_pool.choose_thread_count(count, work, get_settings())
        if thread_count == 1:
            entry_point.call(arrays, 0, count, 0)
        else:
            thread_pool.run_parallel(entry_point.address, arrays, count, thread_count)
        self._check_error(arrays)

    def _convert_arguments(
        self, arguments: tuple[Any, ...]
    ) -> tuple[_Signature, tuple[Array, ...]]:
        """Return the signature, and the entry point's tuple: the arguments and an error slot."""
        signature: list[tuple[Any, ...]] = []
        arrays: list[Array] = []
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                array, flags = argument, argument.flags
                signature.append((array.dtype, array.ndim, flags.c_contiguous, flags.writeable))
            else:
                array = np.asarray(argument)
                signature.append((array.dtype, None, True, True))
                if array.ndim:
                    raise DTypeError(
                        f"{self._name}: argument {len(arrays)} needs to be an array or a number, "
                        f"got {type(argument).__name__}"
                    )
            arrays.append(array)
        arrays.append(np.zeros(1, np.int64))
        return tuple(signature), tuple(arrays)

    def _check_error(self, arrays: tuple[Array, ...]) -> None:
        if record_address := arrays[-1].item():
            raise ArgumentError(f"{self._name}: {read_error_message(record_address)}")

    def _get_version(self) -> _LoopVersion:
        version = self._version
        if version is None or not version.snapshot.is_current():
            version = self._version = _LoopVersion(self)
        return version

    def _estimate_interpreted_seconds(self, arrays: tuple[Array, ...]) -> float:
        """Return infinity if the loop has no equivalent form, so that it compiles at once."""
        size = max(array.size for array in arrays)
        if self._numpy_form:
            return size * _NUMPY_SECONDS_PER_ELEMENT
        return size * _PYTHON_SECONDS_PER_ELEMENT if self._same_in_python else math.inf

    def _select_entry_point(
        self, signature: _Signature, arrays: tuple[Array, ...], passes_range: bool
    ) -> _EntryPoint | None:
        """Return the machine code for ``signature``, or None if this call is to be interpreted."""
        if get_settings().engine == "numpy":
            return None
        key = signature, passes_range
        if self._version is not None:
            entry_points = self._get_version().entry_points
            if (entry_point := entry_points.get(key)) or key in entry_points:
                return entry_point

        profile = tiering.get_profile((self, signature))
        expected_seconds = self._estimate_interpreted_seconds(arrays)
        if not profile.reaches_threshold(_CACHE_LOAD_SECONDS, expected_seconds):
            return None
        from opsrt.engine.routines.sequential import codegen
        from opsrt.runtime import llvm_jit

        version = self._get_version()
        specialization = version.snapshot, [*map(ArgumentType._make, signature)], passes_range
        if not profile.reaches_threshold(_NUMBA_COMPILE_SECONDS, expected_seconds):
            if not codegen.is_loop_cached(*specialization):
                return None
        address = codegen.load_loop(*specialization)
        entry_point = _EntryPoint(address, llvm_jit.wrap_entry_point(address)) if address else None
        version.entry_points[key] = entry_point
        return entry_point

    def _interpret(self, signature: _Signature, arguments: tuple[Any, ...]) -> int:
        with tiering.get_profile((self, signature)).measure_time(), np.errstate(all="ignore"):
            if self._numpy_form:
                result = self._numpy_form(*arguments)
            else:
                version = self._get_version()
                function = version.python_function if self._same_in_python else version.interpreter
                try:
                    result = function(*arguments)
                except ValueError as error:  # compiled code reports these as ArgumentError too
                    raise ArgumentError(f"{self._name}: {error}") from error
        if result is None:
            return 0
        if not isinstance(result, Integral | np.bool):
            raise DeclarationError(
                f"{self._name}: a loop returns an integer or nothing, got {result!r}"
            )
        return int(np.asarray(result).astype(np.int64))


@overload
def loop(function: Callable[..., Any], *, numpy: Callable[..., Any] | None = None) -> Loop: ...


@overload
def loop(
    *, numpy: Callable[..., Any] | None = None, same_in_python: bool = False
) -> Callable[[Callable[..., Any]], Loop]: ...


def loop(
    function: Callable[..., Any] | None = None,
    *,
    numpy: Callable[..., Any] | None = None,
    same_in_python: bool = False,
) -> Any:
    """Compile a sequential loop over arrays, integers and floats with Numba.

    It may call other loops and ``math``, but cannot print or raise, and checks no bounds:
    validate first. It returns an int64 or nothing. Pass in outputs and scratch arrays, since
    a loop that allocates or copies whole slices is compiled again in each process.
    Globals are compiled as constants, so a call recompiles the loop if one has changed.

    Arithmetic is Numba's: integers widen to 64 bits, int64 overflow is undefined (hash in uint64),
    and a Python float is a float64. The NumPy engine interprets the loop with the same rules, but
    sees only the values that reach an operation, so give a variable one dtype on all branches. The
    "engines" contract compares them.

    Args:
        function: The loop. Without the options below, it is compiled on its first call.
        numpy: An equivalent vectorised function, which runs until the compilation threshold.
        same_in_python: Declares that plain Python gives the same results, and may run until then.
    """
    declare = partial(Loop, numpy=numpy, same_in_python=same_in_python)
    return declare(function) if function else declare
