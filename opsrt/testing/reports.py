"""The error that reports a violated contract, with code that reproduces it."""

from typing import Any

from opsrt.core.op import Op
from opsrt.errors import OpError
from opsrt.testing.call_under_test import CheckOptions
from opsrt.testing.examples import Example


class ContractError(OpError, AssertionError):
    """An op violates the contract named ``contract``. ``reproduction`` is code that shows it."""

    contract = ""
    reproduction = ""


def make_contract_error(
    op: Op[..., Any], contract: str, cause: str, reproduction: str = ""
) -> ContractError:
    """Return the error for a violation of ``contract``, which ``cause`` describes."""
    message = f"{op.name} breaks the contract {contract!r}: {cause}"
    if reproduction:
        message = "\n    ".join([f"{message}\nTo reproduce:", *reproduction.splitlines()])
    error = ContractError(message)
    error.contract, error.reproduction = contract, reproduction
    return error


def format_reproduction(
    op: Op[..., Any], contract: str, example: Example, options: CheckOptions
) -> str:
    """Return a script that checks ``contract`` on the call of ``op`` on ``example``."""
    arguments = [f"opsrt.get({op.qualified_name!r})", repr(contract), *example.format_arguments()]
    if contract == "reference" and options.reference:
        arguments.append("reference=reference")
    if contract == "errors" and options.strict:
        arguments.append("strict=True")
    lines = ["import numpy as np, opsrt.testing", "from numpy import inf, nan"]
    if "bfloat16" in "".join(arguments):
        lines.append("from ml_dtypes import bfloat16")
    is_local = "<locals>" in op.kernel.__qualname__
    if not is_local and not op.is_builtin and op.namespace != "__main__":
        lines.append(f"import {op.__module__}")
    return "\n".join([*lines, f"opsrt.testing.verify({', '.join(arguments)})"])
