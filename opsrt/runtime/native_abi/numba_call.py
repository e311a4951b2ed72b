"""Calls a function that Numba has compiled from an entry point, in Numba's calling convention.

A Numba function takes a result pointer, an exception pointer and its flattened arguments, and
returns a status code. Numba is imported only to compile, so a warm disk cache does not load it.
"""

import ctypes
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsrt.runtime.function_builder import ENTRY_PARAMETERS, FunctionBuilder, Int

_JIT_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_ARRAY_FIELDS = "meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides"
_SUCCESS_CODES = 0, -2  # a value was returned, and None was returned

type _Argument = tuple[str, object]  # an LLVM type and a value


class AbiMismatchError(Exception):
    """Numba's calling convention is not the one that this module implements."""


class ReadOnlyError(Exception):
    """The function assigns to a read-only array."""


class ArgumentType(NamedTuple):
    """The properties of an argument that the machine code is specialised for."""

    dtype: np.dtype[Any]
    rank: int | None  # None for a scalar, which is passed in a 0-d array
    is_contiguous: bool
    is_writable: bool

    def to_numba(self) -> Any:
        import numba

        element_type = numba.from_dtype(self.dtype)
        if self.rank is None:
            return element_type
        layout: Any = "C" if self.is_contiguous else "A"
        return numba.types.Array(element_type, self.rank, layout, readonly=not self.is_writable)


def _assigns_through_flat(compiled: Any) -> bool:
    """Return whether ``compiled`` assigns to ``flat`` of a read-only array, which Numba permits."""
    import numba

    return any(
        isinstance(statement, numba.core.ir.SetItem | numba.core.ir.StaticSetItem)
        and isinstance(signature.args[0], numba.types.NumpyFlatType)
        and not signature.args[0].array_type.mutable
        for statement, signature in compiled.type_annotation.calltypes.items()
    )


def compile_function(
    link_functions: Callable[[Callable[[Any], Any]], Any],
    signature: tuple[Any, ...],
    may_allocate: bool,
) -> Any:
    """Return Numba's compilation result for a function and the helpers that it calls.

    Args:
        link_functions: Given a decorator for the helpers, returns the function.
        signature: The Numba types of the function's arguments.
        may_allocate: Whether to link Numba's memory allocator.
    """
    import numba

    dispatchers: list[Any] = []

    def create_dispatcher(function: Any, forceinline: bool = True) -> Any:
        options: Any = _JIT_OPTIONS | {"_nrt": may_allocate, "forceinline": forceinline}
        dispatchers.append(numba.njit(function, **options))
        return dispatchers[-1]

    root = create_dispatcher(link_functions(create_dispatcher), forceinline=False)
    try:
        root.compile(signature)
    except numba.core.errors.TypingError as error:
        if "setitem(readonly " in str(error):
            raise ReadOnlyError from error
        raise
    for dispatcher in dispatchers:
        if any(map(_assigns_through_flat, dispatcher.overloads.values())):
            raise ReadOnlyError
    return root.overloads[signature]


def needs_gil(compiled: Any) -> bool:
    """Return whether ``compiled`` calls into the interpreter, as ``print`` does."""
    return "@numba_gil_ensure" in compiled.library.get_llvm_str()


class _ExceptionRecord(ctypes.Structure):
    """Describes an exception by its pickled class and arguments."""

    _fields_ = (
        ("pickle_address", ctypes.c_void_p),
        ("pickle_size", ctypes.c_int32),
        ("runtime_arguments", ctypes.c_void_p),
        ("unpack_function", ctypes.c_void_p),
        ("runtime_argument_count", ctypes.c_int32),
    )


def read_error_message(record_address: int) -> str:
    """Return the message of the exception that an entry point stored in its last array."""
    record = _ExceptionRecord.from_address(record_address)
    pickled = ctypes.string_at(record.pickle_address, record.pickle_size)
    exception_class, arguments, _ = pickle.loads(pickled)
    if record.runtime_argument_count:  # only Numba's own wrapper can decode these
        return f"{exception_class.__name__} in compiled code, as from slices of different shapes"
    return str(exception_class(*arguments or ()))


def _emit_scalar_argument(array: Int, dtype: np.dtype[Any]) -> list[_Argument]:
    """Load the scalar in the 0-d ``array``. A complex number becomes two arguments."""
    part_count = 2 if dtype.kind == "c" else 1
    part_bytes = dtype.itemsize // part_count
    llvm_type = f"i{8 * part_bytes}"
    if dtype.kind in "fc":
        llvm_type = "float" if part_bytes == 4 else "double"
    addresses = [array.load_data_address() + part * part_bytes for part in range(part_count)]
    return [
        (llvm_type, array.function.emit_value(f"load {llvm_type}, ptr {address.to_pointer()}"))
        for address in addresses
    ]


def _emit_array_argument(array: Int, itemsize: int, rank: int) -> list[_Argument]:
    """Load the ``_ARRAY_FIELDS`` of the NumPy array at the address ``array``."""
    shape = [array.load_length(axis) for axis in range(rank)]
    strides = [array.load_stride(axis) for axis in range(rank)]
    size = array.function.make_constant(1)
    for length in shape:
        size = size * length
    return [
        ("ptr", "null"),
        ("ptr", "null"),
        ("i64", size),
        ("i64", itemsize),
        ("ptr", array.load_data_address().to_pointer()),
        *(("i64", word) for word in (*shape, *strides)),
    ]


def _check_calling_convention(compiled: Any, arguments: Sequence[_Argument]) -> None:
    """Raise ``AbiMismatchError`` unless ``compiled`` takes parameters like ``arguments``."""
    import numba

    try:
        array_model = compiled.target_context.data_model_manager[numba.float64[:]]
        field_indices = [array_model.get_field_position(name) for name in _ARRAY_FIELDS]
        function = compiled.library.get_function(compiled.fndesc.mangled_name)
        parameter_types = [str(parameter.type) for parameter in function.arguments]
        convention = numba.core.callconv
        success_codes = convention.RETCODE_OK.constant, convention.RETCODE_NONE.constant
    except (AttributeError, LookupError, NameError) as error:
        raise AbiMismatchError from error
    if (
        field_indices != list(range(len(_ARRAY_FIELDS)))
        or parameter_types != [llvm_type for llvm_type, _ in arguments]
        or success_codes != _SUCCESS_CODES
    ):
        raise AbiMismatchError


def _emit_result(builder: FunctionBuilder, pointer: str, return_type: Any) -> Int | int:
    """Load the integer or boolean at ``pointer`` as an ``i64``. None becomes 0."""
    import numba

    if return_type == numba.types.none:
        return 0
    bit_count = getattr(return_type, "bitwidth", 8)
    value = builder.emit_integer(f"load i{bit_count}, ptr {pointer}")
    if bit_count == 64:
        return value
    extension = "sext" if getattr(return_type, "signed", False) else "zext"
    return builder.emit_integer(f"{extension} i{bit_count} {value} to i64")


def build_entry_point_ir(
    compiled: Any, argument_types: Sequence[ArgumentType], passes_range: bool
) -> str:
    """Return a module with the code of ``compiled`` and an entry point that calls it.

    The entry point's tuple holds an array for each of ``argument_types``, and then an int64 array
    that receives the address for ``read_error_message`` if the function raises.

    Args:
        compiled: Numba's compilation result.
        argument_types: Describes the arguments that come from the tuple.
        passes_range: Whether ``start``, ``stop`` and ``worker`` precede those arguments.
    """
    builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
    arrays, *range_parameters = builder.parameters
    result_pointer, exception = builder.allocate_stack(1), builder.create_variable(0)
    arguments: list[_Argument] = [("ptr", result_pointer), ("ptr", exception.address)]
    if passes_range:
        arguments += [("i64", parameter) for parameter in range_parameters]
    for index, (dtype, rank, *_) in enumerate(argument_types):
        if rank is None:
            arguments += _emit_scalar_argument(arrays.load_item(index), dtype)
        else:
            arguments += _emit_array_argument(arrays.load_item(index), dtype.itemsize, rank)
    _check_calling_convention(compiled, arguments)

    argument_list = ", ".join(f"{llvm_type} {value}" for llvm_type, value in arguments)
    status = builder.emit_value(f'call i32 @"{compiled.fndesc.mangled_name}"({argument_list})')
    mismatches = [builder.emit_value(f"icmp ne i32 {status}, {code}") for code in _SUCCESS_CODES]
    with builder.emit_if(builder.emit_and(*mismatches)):
        arrays.load_item(len(argument_types)).load_data_address().store(exception.get())
    result = _emit_result(builder, result_pointer, compiled.signature.return_type)
    return f"{compiled.library.get_llvm_str()}\n{builder.build_ir(result)}"
