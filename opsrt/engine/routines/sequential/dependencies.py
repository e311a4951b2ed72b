"""Finds the values that a loop reads besides its arguments, which Numba compiles as constants."""

import dis
import hashlib
import sys
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Packages whose contents are determined by the versions in the cache key.
_LIBRARIES = frozenset({"builtins", "cmath", "math", "numpy", "operator", "_operator"})
_LITERAL_TYPES = frozenset({bool, int, float, complex, str, bytes, slice, type(None), type(...)})
_MAX_EMBEDDED_BYTES = 10**6  # Numba reads a larger or strided array through its address
_MISSING = object()


class LoopDefinition:
    """The Python ``function`` of an ``opsrt.loop``."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function


def walk_code(code: CodeType) -> Iterator[CodeType]:
    """Yield ``code`` and the code of the functions that are nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk_code(constant)


def _is_library_member(value: Any) -> bool:
    """Return whether ``value`` is a module of ``_LIBRARIES``, or a function or class of one."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    module_name = str(getattr(value, "__module__", ""))
    member = getattr(sys.modules.get(module_name), getattr(value, "__name__", ""), None)
    return member is value and module_name.partition(".")[0] in _LIBRARIES


class DependencySnapshot:
    """The globals, closure variables and module attributes of a loop and of the loops it calls.

    Attributes:
        fingerprint: A digest of the code and of all those values.
        is_persistent: Whether ``fingerprint`` identifies the machine code in other processes too.
    """

    def __init__(self, root: LoopDefinition) -> None:
        self.root, self.is_persistent = root, True
        self._variables: dict[LoopDefinition, dict[str, Any]] = {}
        self._bindings: list[tuple[Callable[[], Any], Any]] = []  # a getter and its result
        self._array_contents: list[tuple[np.ndarray, bytes]] = []
        self._modules: list[ModuleType] = []
        self._attribute_names: set[str] = set()
        description = self._describe_value(root), self._describe_module_attributes()
        self.fingerprint = hashlib.sha256(repr(description).encode()).hexdigest()

    def is_current(self) -> bool:
        """Return whether no variable has been rebound, and no embedded array modified."""
        for get_value, value in self._bindings:
            if get_value() is not value:
                return False
        return not self._array_contents or all(
            array.tobytes() == contents for array, contents in self._array_contents
        )

    def _read_binding(self, get_value: Callable[[], Any]) -> Any:
        value = get_value()
        self._bindings.append((get_value, value))
        return value

    def _describe_loop(self, loop: LoopDefinition) -> Any:
        if loop in self._variables:
            return "loop", list(self._variables).index(loop)
        function, variables = loop.function, self._variables.setdefault(loop, {})
        for code in walk_code(function.__code__):
            self._attribute_names.update(code.co_names)
            for instruction in dis.get_instructions(code):
                name = instruction.argval
                if instruction.opname == "LOAD_GLOBAL" and name not in variables:
                    if name in function.__globals__:
                        get_global = partial(function.__globals__.get, name, _MISSING)
                        variables[name] = self._read_binding(get_global)
        closure = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in closure:
            variables[name] = self._read_binding(partial(getattr, cell, "cell_contents"))
        values = function.__code__, function.__defaults__, *variables.items()
        return self._describe_value(values)

    def _describe_module_attributes(self) -> list[Any]:
        """Describe each attribute that the code names, in each module that it can reach."""
        descriptions: dict[tuple[int, str], Any] = {}
        while pending := [
            (index, name)
            for index, module in enumerate(self._modules)
            for name in sorted(self._attribute_names & vars(module).keys())
            if (index, name) not in descriptions
        ]:
            for index, name in pending:
                value = self._read_binding(partial(vars(self._modules[index]).get, name, _MISSING))
                descriptions[index, name] = self._describe_value(value)
        return list(descriptions.items())

    def _describe_array(self, array: np.ndarray) -> Any:
        if array.nbytes > _MAX_EMBEDDED_BYTES or not array.flags.forc:
            return self._describe_by_identity(array)
        contents = array.tobytes()
        if array.flags.writeable or array.base is not None:
            self._array_contents.append((array, contents))
        return array.dtype, array.shape, array.strides, hashlib.sha256(contents).hexdigest()

    def _describe_by_identity(self, value: Any) -> Any:
        self.is_persistent = False
        return id(value)

    def _describe_value(self, value: Any) -> Any:
        """Return an object whose ``repr`` changes whenever code compiled from ``value`` would."""
        match value:
            case _ if type(value) in _LITERAL_TYPES:
                if isinstance(value, str):
                    self._attribute_names.add(value)  # getattr(module, "name") compiles too
                return value
            case LoopDefinition():
                return self._describe_loop(value)
            case CodeType():
                names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
                return value.co_code, value.co_flags, names, self._describe_value(value.co_consts)
            case tuple():
                return getattr(value, "_fields", None), [*map(self._describe_value, value)]
            case np.ndarray():
                return self._describe_array(value)
            case np.generic():
                return value.dtype, value.tobytes()
            case np.dtype():
                return value
            case Enum():
                return value.name, self._describe_value(type(value))
            case EnumType():
                members: Any = value.__members__
                return [(name, self._describe_value(members[name].value)) for name in members]
            case _ if _is_library_member(value):
                return getattr(value, "__module__", None), value.__name__
            case ModuleType() if "__getattr__" not in vars(value):
                if value not in self._modules:
                    self._modules.append(value)
                return "module", self._modules.index(value)
        return self._describe_by_identity(value)

    def link_functions(
        self,
        convert_callee: Callable[[FunctionType], Any] = lambda function: function,
        convert_constant: Callable[[Any], Any] = lambda value: value,
        builtins: Any = __builtins__,
    ) -> FunctionType:
        """Return a copy of the root's function whose variables have this snapshot's values.

        Args:
            convert_callee: Replaces the copy of each loop that another loop calls.
            convert_constant: Replaces every other variable, and each numeric literal.
            builtins: The copies' ``__builtins__``.
        """
        copies = {}
        for loop in self._variables:
            source, code = loop.function, loop.function.__code__
            literals = [
                convert_constant(value) if type(value) in (int, float, complex) else value
                for value in code.co_consts
            ]
            copies[loop] = FunctionType(
                code.replace(co_consts=tuple(literals)),
                {"__builtins__": builtins, "__name__": source.__module__},
                argdefs=source.__defaults__,
                closure=tuple(CellType() for _ in code.co_freevars),
            )
        callees = {loop: convert_callee(copy) for loop, copy in copies.items()}
        for loop, copy in copies.items():
            cells = dict(zip(copy.__code__.co_freevars, copy.__closure__ or (), strict=True))
            for name, value in self._variables[loop].items():
                is_loop = isinstance(value, LoopDefinition)
                converted = callees[value] if is_loop else convert_constant(value)
                if name in cells:
                    cells[name].cell_contents = converted
                else:
                    copy.__globals__[name] = converted
        return copies[self.root]
