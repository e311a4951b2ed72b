"""``opsrt list``, ``opsrt show`` and ``opsrt check``."""

import fnmatch
import importlib
import inspect
from contextlib import suppress
from typing import Annotated, Any

import typer

import opsrt
from opsrt.cli import targets, terminal
from opsrt.core import registry
from opsrt.errors import ArgumentError, UnknownOpError


def _get_description(op: opsrt.Op[..., Any]) -> str:
    return inspect.cleandoc(op.__doc__ or "").replace("``", "")


def _load_op(target: str) -> opsrt.Op[..., Any]:
    op = targets.load_target(target)
    if not isinstance(op, opsrt.Op):
        raise ArgumentError(f"{target} needs to be an op, got {type(op).__name__}")
    return op


def list_ops(
    pattern: Annotated[str, typer.Argument(help="Part of a name; * matches any text.")] = "",
) -> None:
    """List the built-in ops and those of installed op libraries."""
    glob = pattern if "*" in pattern else f"*{pattern}*"
    rows = sorted(
        [op.qualified_name, _get_description(op).partition("\n")[0]]
        for op in registry.list_ops()
        if fnmatch.filter([op.name, op.qualified_name], glob)
    )
    if not rows:
        raise UnknownOpError(f"no op matches {pattern!r}")
    terminal.print_table(rows)


def show_op(target: Annotated[str, typer.Argument(metavar="OP")]) -> None:
    """Show an op's slots, its names in ONNX and TensorFlow, and an example."""
    op = _load_op(target)
    print(f"{op.qualified_name}\n\n{_get_description(op)}\n\nSlots:")
    print("\n".join(f"  {slot}" for slot in op.slots))
    print(f"Gradients: {', '.join(op.gradients) or 'none'}")
    for format_name, extra in ("ONNX", "onnx"), ("TensorFlow", "tf"):
        node_types = f'not listed without the extra "{extra}"'
        with suppress(ModuleNotFoundError):
            table = importlib.import_module(f"opsrt.{extra}.adapters").TABLE
            node_types = ", ".join(table.list_node_types(op.qualified_name)) or "none"
        print(f"{format_name} nodes: {node_types}")


def _select_ops(target: str) -> list[opsrt.Op[..., Any]]:
    """Return all the ops of the module ``target``, or else the one op that it names."""
    if targets.split_target(target)[1]:
        return [_load_op(target)]
    try:
        ops = targets.list_module_ops(targets.import_user_module(target)["__name__"])
        failure: Exception = UnknownOpError(f"{target} declares no op")
    except ImportError as error:
        ops, failure = [], error
    with suppress(UnknownOpError):
        return ops or [opsrt.get(target)]
    raise failure


def check_ops(
    target: Annotated[str, typer.Argument(help="A module, a .py file, MODULE:OP or an op's name.")],
    examples: Annotated[int, typer.Option(min=1, help="Calls to draw for each op.")] = 150,
) -> None:
    """Run the contracts on one op, or on all the ops of a module."""
    ops, failures = _select_ops(target), []
    for op in terminal.track_progress(ops, lambda op: op.name):
        try:
            opsrt.testing.check(op, examples=examples)
        except opsrt.testing.ContractError as error:
            failures.append(str(error))
    print("\n\n".join([*failures, f"{len(ops) - len(failures)} of {len(ops)} op(s) pass"]))
    raise typer.Exit(bool(failures))
