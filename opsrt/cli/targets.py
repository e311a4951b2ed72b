"""Resolves what a command operates on: an op, a user's function or a model file."""

import importlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import opsrt
from opsrt.cli import array_files
from opsrt.core import registry
from opsrt.errors import ArgumentError, UnknownOpError, format_suggestion


def import_user_module(source: str) -> dict[str, Any]:
    """Import a module by name or run a ``.py`` file, and return its globals."""
    is_file = source.endswith(".py")
    sys.path.insert(0, str(Path(source).parent) if is_file else "")
    try:
        if is_file:
            return runpy.run_path(source, run_name=Path(source).stem)
        return vars(importlib.import_module(source))
    except Exception as error:
        raise ImportError(f"cannot import {source}: {type(error).__name__}: {error}") from None


def list_module_ops(module_name: str) -> list[opsrt.Op[..., Any]]:
    """Return, by name, the ops that a module or its submodules have declared."""
    ops = [op for op in registry.list_ops() if f"{op.__module__}.".startswith(f"{module_name}.")]
    return sorted(ops, key=lambda op: op.name)


def split_target(target: str) -> tuple[str, str]:
    """Split ``MODULE:NAME``. Without a name, as in ``C:\\ops.py``, return ``(target, "")``."""
    source, colon, name = target.rpartition(":")
    return (source, name) if colon and name.isidentifier() else (target, "")


def load_target(target: str, format: array_files.Format | None = None) -> Callable[..., Any]:
    """Return the op, function or graph that ``target`` names.

    ``target`` is an op's name, ``MODULE:NAME``, ``FILE.py:NAME``, or the path of a model file in
    the given ``format``.
    """
    source, name = split_target(target)
    if not name:
        if Path(target).suffix.lower() in array_files.PROTOBUF_SUFFIXES:
            return array_files.read_protobuf(Path(target), format, ["load_graph"])  # type: ignore[no-any-return]
        return opsrt.get(target)
    members = import_user_module(source)
    if not callable(members.get(name)):
        # An op's name can differ from that of its variable.
        ops = list_module_ops(members["__name__"])
        members = members | {key: op for op in ops for key in (op.name, *op.aliases)}
    if name not in members:
        suggestion = format_suggestion(name, members)
        raise UnknownOpError(f"{source} has no op or function {name!r}{suggestion}")
    if not callable(members[name]):
        raise ArgumentError(f"{target} needs to be callable, got {type(members[name]).__name__}")
    return members[name]  # type: ignore[no-any-return]
