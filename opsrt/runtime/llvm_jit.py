"""Compiles LLVM IR to callable machine code, through the disk cache."""

import ctypes
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from opsrt.runtime import disk_cache
from opsrt.runtime.native_abi import layout
from opsrt.runtime.native_abi.process_hooks import compiler_lock
from opsrt.runtime.native_abi.symbols import load_c_library, make_immortal

_EntryPoint = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object, *[ctypes.c_int64] * 3)

_addresses_by_key: dict[str, int] = {}


class UnresolvedSymbolError(RuntimeError):
    """The IR calls a function that this process does not have."""


class _HostTarget(NamedTuple):
    triple: str
    cpu_name: str
    features: str


@cache
def _detect_host() -> _HostTarget:
    with compiler_lock:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        features = llvm.get_host_cpu_features().flatten()
        return _HostTarget(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def has_cpu_feature(name: str) -> bool:
    """Return whether the host has the feature that LLVM calls ``name``, such as "avx2"."""
    return f"+{name}" in _detect_host().features.split(",")


def get_vector_bytes() -> int:
    """Return the width of the vectors that generated loops should use."""
    return 64 if has_cpu_feature("avx512bw") else 32


def supports_float16() -> bool:
    """Return whether the host has instructions that convert to and from float16."""
    return has_cpu_feature("f16c") or _detect_host().triple.startswith(("aarch64", "arm64"))


def _create_target_machine() -> Any:
    triple, cpu_name, features = _detect_host()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu_name, features, 2, relocation, "jitdefault", jit=True)


@cache
def _get_context() -> Any:
    """Return the context of all modules. It is never freed, so no module can outlive it."""
    return make_immortal(llvm.create_context())


@cache
def _get_linker() -> Any:
    """Return the owner of all machine code. It is never freed: threads may run it during exit."""
    empty_module = llvm.parse_assembly("", _get_context())
    return make_immortal(llvm.create_mcjit_compiler(empty_module, _create_target_machine()))


def _optimize_module(module: Any, machine: Any) -> None:
    # The IR is already vectorised, so the cheapest pipeline is enough.
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    with llvm.create_pass_builder(machine, options) as builder:
        with builder.getModulePassManager() as pass_manager:
            pass_manager.run(module, builder)


def _compile_object(ir: str, symbol_name: str) -> tuple[bytes, list[str]]:
    """Compile ``ir``, exporting ``@entry`` as ``symbol_name``.

    Returns the object code, and the functions that it calls outside the C library.
    """
    # LLVM objects are freed here in order, not by the garbage collector after an exception.
    with _create_target_machine() as machine, llvm.parse_assembly(ir, _get_context()) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        for symbol in (*module.functions, *module.global_variables):
            if symbol.name == "entry":
                symbol.name = symbol_name
            elif not symbol.is_declaration:
                symbol.linkage = "internal"
        module.verify()
        _optimize_module(module, machine)
        external_names = [
            symbol.name
            for symbol in (*module.functions, *module.global_variables)
            if symbol.is_declaration
            and not symbol.name.startswith("llvm.")
            and not hasattr(load_c_library(), symbol.name)
        ]
        return machine.emit_object(module), external_names


@cache
def _describe_toolchain() -> str:
    """Return everything besides a function's identity that its machine code depends on."""
    interpreter_abi = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    object_layout = layout.TUPLE_ITEMS_OFFSET, layout.ARRAY_DATA_OFFSET
    versions = llvmlite.__version__, np.__version__
    directory = Path(__file__).parent
    sources = "llvm_jit.py", "function_builder.py", "native_abi/layout.py"
    source_digest = hashlib.sha256(b"".join((directory / name).read_bytes() for name in sources))
    return repr(
        (_detect_host(), interpreter_abi, object_layout, versions, source_digest.hexdigest())
    )


def _make_cache_key(identity: str) -> str:
    return hashlib.sha256((_describe_toolchain() + identity).encode()).hexdigest()


def is_cached(identity: str) -> bool:
    """Return whether ``load_function(identity)`` would need no compilation."""
    key = _make_cache_key(identity)
    return key in _addresses_by_key or disk_cache.read_entry(key) is not None


def load_function(
    identity: str, build_ir: Callable[[], str] | None = None, *, use_disk_cache: bool = True
) -> int:
    """Return the address of the function ``@entry`` of a module, compiling it if necessary.

    Args:
        identity: The module's IR or, with ``build_ir``, text that changes whenever the IR would.
        build_ir: Returns the IR. It is called only on a cache miss, with ``compiler_lock`` held.
        use_disk_cache: False for code that is valid only in this process.
    """
    with compiler_lock:
        key = _make_cache_key(identity)
        if key in _addresses_by_key:
            return _addresses_by_key[key]
        symbol_name, linker = f"opsrt_{key}", _get_linker()
        code = disk_cache.read_entry(key) if use_disk_cache else None
        if code is None:
            ir = build_ir() if build_ir else identity
            code, external_names = _compile_object(ir, symbol_name)
            for name in external_names:
                if not llvm.address_of_symbol(name):  # linking would abort the process
                    raise UnresolvedSymbolError(f"compiled code cannot call {name}")
            # Numba registers its helper functions on import, so a later process may lack them.
            if use_disk_cache and not external_names:
                disk_cache.write_entry(key, code)
        # An interrupted earlier call may have linked the code without recording its address.
        if not linker.get_function_address(symbol_name):
            linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        linker.finalize_object()
        address = _addresses_by_key[key] = int(linker.get_function_address(symbol_name))
        return address


def wrap_entry_point(address: int) -> Callable[..., int]:
    """Wrap the function at ``address``, which has ``ENTRY_PARAMETERS``. Calls release the GIL."""
    return _EntryPoint(address)
