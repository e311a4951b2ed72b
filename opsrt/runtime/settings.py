"""Scoped settings, with defaults from the environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, Literal, NamedTuple, get_args

from opsrt.errors import ArgumentError
from opsrt.runtime.cpu_count import get_cpu_count
from opsrt.runtime.native_abi.process_hooks import register_fork_reset
from opsrt.runtime.native_abi.self_check import is_native_abi_supported

Engine = Literal["auto", "numpy", "compiled"]
MAX_THREADS = 256


class Settings(NamedTuple):
    engine: Engine  # always "numpy" in a process whose native ABI is unsupported
    threads: int
    max_bytes: int
    always_split: bool = False  # makes small inputs take the multithreaded paths, for the contracts


_scoped_settings: ContextVar[Settings | None] = ContextVar("opsrt.settings", default=None)


def _validate_settings(engine: Any, threads: Any, max_bytes: Any) -> Settings:
    if engine not in get_args(Engine):
        raise ArgumentError(f"engine needs one of {get_args(Engine)}, got {engine!r}")
    if not isinstance(threads, Integral) or not 1 <= int(threads) <= MAX_THREADS:
        raise ArgumentError(f"threads needs an integer from 1 to {MAX_THREADS}, got {threads!r}")
    if not isinstance(max_bytes, Integral) or int(max_bytes) < 0:
        raise ArgumentError(f"max_bytes needs an integer of 0 or more, got {max_bytes!r}")
    return Settings(engine, int(threads), int(max_bytes))


def _select_supported_engine(settings: Settings) -> Settings:
    if settings.engine == "numpy" or is_native_abi_supported():
        return settings
    return settings._replace(engine="numpy")


def _read_environment_integer(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.strip().isdecimal():
        raise ArgumentError(f"{name} needs an integer, got {text!r}")
    return int(text)


@cache
def _get_default_settings() -> Settings:
    settings = _validate_settings(
        os.environ.get("OPSRT_ENGINE") or "auto",
        _read_environment_integer("OPSRT_NUM_THREADS", min(get_cpu_count(), MAX_THREADS)),
        _read_environment_integer("OPSRT_MAX_BYTES", 16 << 30),
    )
    return _select_supported_engine(settings)


register_fork_reset(_get_default_settings.cache_clear)


def get_settings() -> Settings:
    """Return the settings of the current thread or task."""
    return _scoped_settings.get() or _get_default_settings()


@contextmanager
def config(
    *, engine: Engine | None = None, threads: int | None = None, max_bytes: int | None = None
) -> Iterator[Settings]:
    """Change settings inside a ``with`` block, for the current thread or task only.

    Args:
        engine: "numpy" never compiles, "compiled" compiles on the first call, and "auto" compiles
            a kernel once its run time covers the cost.
        threads: The maximum number of threads that one call uses.
        max_bytes: The size of the largest array that an op may allocate.
    """
    outer = get_settings()
    inner = _validate_settings(
        outer.engine if engine is None else engine,
        outer.threads if threads is None else threads,
        outer.max_bytes if max_bytes is None else max_bytes,
    )
    with use_settings(inner._replace(always_split=outer.always_split)):
        yield get_settings()


@contextmanager
def use_settings(settings: Settings) -> Iterator[None]:
    """Apply already validated ``settings`` inside a ``with`` block."""
    token = _scoped_settings.set(_select_supported_engine(settings))
    try:
        yield
    finally:
        _scoped_settings.reset(token)
