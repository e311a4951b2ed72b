"""Compiles a loop with Numba, through the disk cache."""

import hashlib
import importlib.util
import os
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from opsrt.engine.routines.sequential import dependencies
from opsrt.engine.routines.sequential.dependencies import DependencySnapshot
from opsrt.errors import ArgumentError, DeclarationError, DTypeError
from opsrt.runtime import llvm_jit
from opsrt.runtime.native_abi import numba_call
from opsrt.runtime.native_abi.numba_call import ArgumentType
from opsrt.runtime.native_abi.symbols import make_immortal


class _JitDisabledError(Exception):
    """``NUMBA_DISABLE_JIT`` is set."""


class _StaleSnapshotError(Exception):
    """A dependency changed while Numba was reading it."""


@cache
def _describe_compiler() -> str:
    """Return text that changes with the Numba installation, its settings or our use of it."""
    numba_spec: Any = importlib.util.find_spec("numba")  # importing it takes far longer
    paths = __file__, dependencies.__file__, numba_call.__file__
    digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in paths))
    digest.update(Path(numba_spec.origin).with_name("_version.py").read_bytes())
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return repr((digest.hexdigest(), settings))


def _compile_with_numba(snapshot: DependencySnapshot, signature: tuple[Any, ...]) -> Any:
    """Return Numba's compilation result for the loop of ``snapshot``."""
    name = snapshot.root.function.__name__
    # Code without Numba's allocator is self-contained, so it can be loaded from the disk cache.
    for may_allocate in False, True:
        try:
            return numba_call.compile_function(snapshot.link_functions, signature, may_allocate)
        except numba_call.ReadOnlyError as error:
            raise ArgumentError(
                f"{name}: the loop assigns to a read-only array, such as an op's input or a "
                "global; pass it a copy"
            ) from error
        except Exception as error:  # Numba rejects code with many exception types
            reason = str(error)
    raise DeclarationError(f"{name}: Numba cannot compile this loop: {reason}")


def _build_ir(
    snapshot: DependencySnapshot, argument_types: Sequence[ArgumentType], passes_range: bool
) -> str:
    import numba

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise _JitDisabledError
    name = snapshot.root.function.__name__
    for dtype, *_ in argument_types:
        if not dtype.isnative or dtype.kind not in "biufc" or dtype.char in "egG":
            raise DTypeError(f"{name}: a compiled loop cannot take {dtype}")
    range_types = [numba.int64] * 3 if passes_range else []
    signature = *range_types, *(argument_type.to_numba() for argument_type in argument_types)
    compiled = _compile_with_numba(snapshot, signature)
    return_type, types = compiled.signature.return_type, numba.types
    if not isinstance(return_type, types.Integer | types.Boolean | types.NoneType):
        raise DeclarationError(f"{name}: a loop returns an integer or nothing, got {return_type}")
    if numba_call.needs_gil(compiled):
        raise DeclarationError(
            f"{name}: a loop cannot print or call Python; it runs without the GIL"
        )
    if not snapshot.is_current():
        raise _StaleSnapshotError
    if not snapshot.is_persistent:
        make_immortal(snapshot)  # the code and its cache key hold the addresses of its values
    return numba_call.build_entry_point_ir(compiled, argument_types, passes_range)


def _make_identity(
    snapshot: DependencySnapshot, argument_types: Sequence[ArgumentType], passes_range: bool
) -> str:
    return repr((_describe_compiler(), snapshot.fingerprint, argument_types, passes_range))


def is_loop_cached(
    snapshot: DependencySnapshot, argument_types: Sequence[ArgumentType], passes_range: bool
) -> bool:
    """Return whether ``load_loop`` would find its code without running Numba."""
    return llvm_jit.is_cached(_make_identity(snapshot, argument_types, passes_range))


def load_loop(
    snapshot: DependencySnapshot, argument_types: Sequence[ArgumentType], passes_range: bool
) -> int | None:
    """Return the address of the loop's entry point, or None if the loop has to be interpreted.

    ``numba_call.build_entry_point_ir`` describes the parameters.
    """
    specialization = snapshot, argument_types, passes_range
    name = snapshot.root.function.__name__
    try:
        return llvm_jit.load_function(
            _make_identity(*specialization),
            partial(_build_ir, *specialization),
            use_disk_cache=snapshot.is_persistent,
        )
    except llvm_jit.UnresolvedSymbolError as error:
        raise DeclarationError(f"{name}: {error}") from None
    except numba_call.AbiMismatchError:
        message = f"{name} is interpreted, because Numba's calling convention is not supported"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    except _JitDisabledError, _StaleSnapshotError:
        pass
    return None
