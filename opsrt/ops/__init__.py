"""The built-in ops, in one package for each family. A module loads when one of its ops is used."""

import importlib
from types import ModuleType
from typing import Any, NoReturn

from opsrt.core import registry
from opsrt.errors import UnknownOpError
from opsrt.ops._index import MODULE_BY_OP

_FAMILIES = {module.partition(".")[0] for module in MODULE_BY_OP.values()}


def _load_ops(name: str | None) -> None:
    """Import the module that declares the op ``name``, or every module if ``name`` is ``None``."""
    if name is None:
        modules = dict.fromkeys(MODULE_BY_OP.values())
    else:
        modules = {MODULE_BY_OP[key]: None for key in (name, name.lower()) if key in MODULE_BY_OP}
    for module in modules:
        importlib.import_module(f"{__name__}.{module}")
        family = importlib.import_module(f"{__name__}.{module.partition('.')[0]}")
        family.__class__ = _FamilyPackage


def _describe_unknown_op(family: str) -> str:
    """Return the error message for the name ``family`` when it is used as an op."""
    return f"there is no op {family!r}{registry.format_op_suggestions(family, MODULE_BY_OP)}"


class _FamilyPackage(ModuleType):
    """A family's package. Importing it binds a name, such as ``shape``, that looks like an op."""

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnknownOpError(_describe_unknown_op(self.__name__.rpartition(".")[2]))


class _UnknownOpAttributeError(UnknownOpError, AttributeError):
    """An unknown op name. It is an ``AttributeError`` so that ``hasattr`` works."""


def __getattr__(name: str) -> Any:
    # Ops become globals here, so this module calls no built-in that is also an op, such as any.
    if name.startswith("_"):
        raise AttributeError(name)
    if name in _FAMILIES:
        raise _UnknownOpAttributeError(_describe_unknown_op(name))
    try:
        op = registry.get(name)
    except UnknownOpError as error:
        raise _UnknownOpAttributeError(*error.args) from None
    if op.__module__.startswith(f"{__name__}."):
        globals()[name] = op
    return op


def __dir__() -> list[str]:
    return registry.names()
