"""Finds out from a function's bytecode what it can read and write besides its arguments."""

import dis
import enum
import sys
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from opsrt.runtime.bounded_cache import BoundedCache

type Guard = tuple[Any, str | None, Any]  # a dict, function or cell; a key or None; the value

# Their functions depend on their arguments alone, except those named in _IMPURE_NAMES.
_PURE_PACKAGES = {
    "numpy",
    "opsrt",
    "math",
    "cmath",
    "itertools",
    "functools",
    "operator",
    "_operator",
}
_PURE_PACKAGES |= {"_functools", "typing", "collections", "ml_dtypes", "scipy"}
_IMPURE_NAMES = frozenset(
    [
        "random",
        "load",
        "loadtxt",
        "genfromtxt",
        "fromfile",
        "memmap",
        "save",
        "savez",
        "savez_compressed",
        "savetxt",
        "tofile",
        "dump",
        "seterr",
        "set_printoptions",
        "datetime64",
        "get_settings",
        "print",
        "input",
        "open",
        "id",
        "hash",
        "globals",
        "vars",
        "eval",
        "exec",
        "setattr",
        "delattr",
        "next",
        "__import__",
        "io",
        "stats",
        "datasets",
        "load_tensor",
        "save_tensor",
        "load_graph",
    ]
)
_WRITING_NAMES = frozenset(
    [
        "out",
        "fill",
        "sort",
        "partition",
        "put",
        "putmask",
        "place",
        "copyto",
        "at",
        "shuffle",
        "fill_diagonal",
        "put_along_axis",
        "__setitem__",
        "setitem",
    ]
)
_IMMUTABLE_TYPES = (
    int,
    float,
    complex,
    str,
    bytes,
    range,
    slice,
    type(None),
    type(...),
    np.generic,
)
_IMMUTABLE_TYPES += (np.dtype, np.ufunc, enum.Enum)  # type: ignore[assignment]
_HARMLESS_METHODS = frozenset([*dir(np.ndarray), *dir(np.ufunc), *dir(list), *dir(dict), *dir(str)])
_CODE_TYPES = (FunctionType, BuiltinFunctionType, type, ModuleType, type(np.sum))
_MISSING = object()
_SPEC_GUARD = "<shape and dtype>"  # as the key of a guard whose source is an array


class CodeSummary(NamedTuple):
    """What a code object and those nested in it do."""

    global_chains: frozenset[tuple[str, ...]]  # a global's name, and the attributes read from it
    imports: frozenset[str]
    has_side_effects: bool
    may_write: bool  # to an array
    rebinds_globals: bool
    rebinds_cells: bool
    needs_real_arrays: bool


@lru_cache(maxsize=4096)
def summarize_code(code: CodeType) -> CodeSummary:
    chains, imports, opnames, may_write = set(), set(), set(), False
    chain: tuple[str, ...] = ()
    rebinds_cells, previous_argument = False, None
    needs_real_arrays = "shuffle" in code.co_names  # NumPy's swaps the rows of a tracer as views
    for instruction in dis.get_instructions(code):
        opname, argument = instruction.opname, instruction.argval
        opnames.add(opname)
        if opname == "STORE_ATTR" and argument in ("shape", "dtype", "strides"):
            owners: Any = (
                previous_argument if type(previous_argument) is tuple else [previous_argument]
            )
            needs_real_arrays |= owners[-1] != "self"
        previous_argument = argument
        if opname == "LOAD_ATTR" and chain:
            chain += (argument,)
        elif opname != "EXTENDED_ARG":
            chains.add(chain)
            chain = (argument,) if opname == "LOAD_GLOBAL" else ()
            is_method = opname == "LOAD_ATTR" and (instruction.arg or 0) & 1
            may_write |= (
                bool(is_method) and argument not in _HARMLESS_METHODS and not hasattr(np, argument)
            )
        may_write |= opname == "BINARY_OP" and instruction.argrepr.endswith("=")
        may_write |= (
            opname == "LOAD_CONST"
            and type(argument) is tuple
            and any(x == "out" for x in argument if type(x) is str)
        )
        rebinds_cells |= opname in ("STORE_DEREF", "DELETE_DEREF") and argument in code.co_freevars
        imports |= {argument} if opname == "IMPORT_NAME" else set()
    names = set(code.co_names)
    rebinds_globals = bool(
        opnames & {"STORE_GLOBAL", "DELETE_GLOBAL"} or names & {"globals", "eval", "exec"}
    )
    has_side_effects = bool(opnames & {"STORE_ATTR", "DELETE_ATTR"} or names & _IMPURE_NAMES)
    may_write |= bool(opnames & {"STORE_SUBSCR", "STORE_SLICE"} or names & _WRITING_NAMES)
    for inner in (summarize_code(x) for x in code.co_consts if isinstance(x, CodeType)):
        needs_real_arrays |= inner.needs_real_arrays
        chains, imports = chains | inner.global_chains, imports | inner.imports
        has_side_effects, may_write = (
            has_side_effects or inner.has_side_effects,
            may_write or inner.may_write,
        )
        rebinds_globals, rebinds_cells = (
            rebinds_globals or inner.rebinds_globals,
            rebinds_cells or inner.rebinds_cells,
        )
    return CodeSummary(
        frozenset(chains - {()}),
        frozenset(imports),
        has_side_effects,
        may_write,
        rebinds_globals,
        rebinds_cells,
        needs_real_arrays,
    )


def get_package(value: Any) -> str:
    """Return the top-level package of a module, or of the module that defines ``value``."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return name.partition(".")[0] if isinstance(name, str) else ""


def list_methods(owner: type) -> list[FunctionType]:
    """Return the methods and property getters of a class, except those that construct it."""
    members = (item for base in owner.__mro__[:-1] for item in vars(base).items())
    functions = (x.fget if type(x) is property else x for name, x in members if name != "__init__")
    return [function for function in functions if type(function) is FunctionType]


def _is_from_pure_package(function: FunctionType) -> bool:
    # `functools.wraps` replaces `__module__`, but not the globals.
    defining_package = function.__globals__.get("__name__", "").partition(".")[0]
    return {get_package(function), defining_package} <= _PURE_PACKAGES


def _is_stateless(value: Any) -> bool:
    """Return whether a library's ``value`` is code, and not an object such as a fitted spline."""
    is_code = isinstance(value, _CODE_TYPES) or get_package(type(value)) == "typing"
    return is_code and getattr(value, "__name__", "") not in _IMPURE_NAMES


@lru_cache(maxsize=1024)
def _get_spec_token(shape: tuple[int, ...], dtype: Any) -> object:
    """Return an object whose identity stands for an array's shape and dtype."""
    return object()


def _read_guard(source: Any, name: str | None) -> Any:
    if name == _SPEC_GUARD:
        return _get_spec_token(source.shape, source.dtype)
    if name is not None:
        return getattr(source, name) if type(source) is FunctionType else source.get(name, _MISSING)
    try:
        return source.cell_contents
    except ValueError:  # the variable is not assigned yet
        return _MISSING


def make_guard(source: Any, name: str | None) -> Guard:
    return source, name, _read_guard(source, name)


def check_guards(guards: list[Guard]) -> bool:
    for source, name, value in guards:
        if (
            source.get(name, _MISSING) if type(source) is dict else _read_guard(source, name)
        ) is not value:
            return False
    return True


class Analysis:
    """What a function and all that it can call may do, for as long as ``guards`` hold.

    Attributes:
        is_pure: Its result depends on its arguments alone, and it has no side effects.
        may_write: It may change the elements of an array.
        rebinds_cells: It may assign to a variable of an enclosing function.
        needs_real_arrays: It changes an array in a way that a tracer cannot follow.
        mutable_values: The objects that it can reach, through which it may change arrays.
    """

    def __init__(self, function: Any) -> None:
        self.is_pure, self.may_write, self.rebinds_cells = True, False, False
        self.rebinds_globals = self.needs_real_arrays = False
        self.guards: list[Guard] = []
        self.mutable_values: list[Any] = []
        self._package = get_package(function)
        self._visited: set[tuple[int, bool]] = set()
        self._visit_value(function, is_copied=True)

    def _visit_value(self, value: Any, is_copied: bool = False) -> None:
        """``is_copied`` tells whether the tracer substitutes ``value`` where it is read."""
        key = id(value), is_copied
        if isinstance(value, _IMMUTABLE_TYPES) or value is _MISSING or key in self._visited:
            return
        self._visited.add(key)
        package, module = get_package(value), getattr(value, "__module__", None)
        if isinstance(value, tuple | frozenset):
            parts = [*value, *list_methods(type(value))]
        elif isinstance(value, partial):
            parts = [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, MethodType):
            parts = [value.__func__, value.__self__]
        elif isinstance(value, FunctionType) and not _is_from_pure_package(value):
            parts = self._visit_function(value, is_copied)
        elif get_package(type(value)) == "opsrt":  # an op, a graph or a fused function
            parts = [getattr(value, "__wrapped__", None)]
        elif isinstance(value, type) and (
            package == "builtins" or issubclass(value, tuple | enum.Enum)
        ):
            parts = list_methods(value)
        else:
            is_bound = isinstance(value, BuiltinFunctionType) and not isinstance(
                value.__self__, ModuleType | type(None)
            )
            is_code = callable(value) or isinstance(value, ModuleType)
            is_random = "random" in (module or getattr(value, "__name__", "") if is_code else "")
            if not (_is_stateless(value) and package in _PURE_PACKAGES) or is_bound or is_random:
                self.is_pure = False
                self.may_write |= callable(value) and not (is_bound or is_random)
                self.mutable_values.append(value)
            parts = []
        for part in parts:
            self._visit_value(part)

    def _guard_value(self, source: Any, name: str | None) -> Any:
        self.guards.append(guard := make_guard(source, name))
        return guard[2]

    def _visit_function(self, function: FunctionType, is_copied: bool) -> list[Any]:
        summary = summarize_code(self._guard_value(function, "__code__"))  # a reload replaces it
        imports_pure = all(
            name.partition(".")[0] in _PURE_PACKAGES and "random" not in name
            for name in summary.imports
        )
        self.is_pure &= imports_pure and not (
            summary.has_side_effects or summary.rebinds_globals or summary.rebinds_cells
        )
        self.may_write |= summary.may_write
        self.needs_real_arrays |= summary.needs_real_arrays
        self.rebinds_globals |= summary.rebinds_globals
        self.rebinds_cells |= summary.rebinds_cells
        values = [self._guard_value(function, "__defaults__")] if function.__defaults__ else []
        keyword_defaults = function.__kwdefaults__ or {}
        values += [self._guard_value(keyword_defaults, name) for name in keyword_defaults]
        variables = [self._guard_value(cell, None) for cell in function.__closure__ or ()]
        self.is_pure &= not function.__dict__.keys() - {"__wrapped__"}
        namespace = getattr(function.__globals__, "namespace", function.__globals__)
        for name, *attributes in summary.global_chains:
            value = self._guard_value(namespace, name)
            for attribute in attributes:
                if (
                    isinstance(value, ModuleType)
                    and get_package(value) not in _PURE_PACKAGES
                    and attribute in vars(value)
                ):
                    value = self._guard_value(vars(value), attribute)
                elif attribute not in _HARMLESS_METHODS and not isinstance(value, ModuleType):
                    self.may_write |= get_package(type(value)) not in _PURE_PACKAGES
            variables.append(value)
        # The tracer reads these arrays at run time, if it runs a copy of the function.
        is_copied &= get_package(function) == self._package or not is_library_code(function)
        for value in variables:
            if is_copied and type(value) is np.ndarray and value.dtype.char in "?bBhHiIlLefdFD":
                self.is_pure &= value.dtype.isnative
                self._guard_value(value, _SPEC_GUARD)
                self.mutable_values.append(value)
            else:
                self._visit_value(value, is_copied and value is not function)
        return values


_analyses: BoundedCache[int, tuple[Any, Analysis]] = BoundedCache(256)
_TRUSTED = Analysis(None)


def analyze_function(function: Any) -> Analysis:
    """Return the analysis of ``function``. Those of opsrt itself are known to be pure."""
    if type(function) is FunctionType and get_package(function) == "opsrt":
        return _TRUSTED
    entry = _analyses.get(id(function))
    if entry is None or not check_guards(entry[1].guards):
        entry = _analyses.put(id(function), (function, Analysis(function)))
    return entry[1]


def is_library_code(value: Any) -> bool:
    """Return whether a module or a function is installed, and is not from the standard library."""
    module = (
        value
        if isinstance(value, ModuleType)
        else sys.modules.get(getattr(value, "__module__", None) or "")
    )
    return "site-packages" in (getattr(module, "__file__", None) or "")
