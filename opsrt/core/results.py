"""The named tuples that hold several outputs, and the validation of ``out=``."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import Any, get_args, get_origin

import numpy as np

from opsrt.core.attribute_types import flatten_annotation
from opsrt.core.dtypes import Array, as_dtype, get_dtype_name
from opsrt.core.pickling import reduce_object
from opsrt.core.spec import Spec
from opsrt.engine.execution.steps import may_overlap
from opsrt.errors import ArgumentError, DTypeError, ShapeError

SEQUENCES = tuple, list
OutputPacker = Callable[[Iterable[Any]], Any]


def get_declared_output_count(annotation: Any) -> int | None:
    """Return the length of the return ``annotation`` if it is a tuple of fixed length."""
    (base, _), *alternatives = flatten_annotation(annotation)
    fields = get_args(base) if get_origin(base) is tuple else getattr(base, "_fields", ())
    return len(fields) if fields and not alternatives and ... not in fields else None


def is_variadic_tuple(annotation: Any) -> bool:
    """Return whether the return ``annotation`` allows ``tuple[X, ...]``."""
    bases = [base for base, _ in flatten_annotation(annotation)]
    return any(... in get_args(base) for base in bases if get_origin(base) is tuple)


def make_numbered_outputs(values: Sequence[Any]) -> Any:
    """Return ``values`` as a named tuple with the fields ``out0``, ``out1`` and so on."""
    return get_numbered_type(len(values))._make(values)


@cache
def get_numbered_type(count: int) -> Any:
    make_type: Any = namedtuple
    tuple_type = make_type("Outputs", [f"out{index}" for index in range(count)])
    tuple_type.__reduce__ = lambda self: reduce_object("numbered outputs", values=tuple(self))
    return tuple_type


@cache
def get_output_packer(annotation: Any, count: int, returned_type: Any = tuple) -> OutputPacker:
    """Return the constructor of the tuple that holds ``count`` outputs.

    It is a named tuple in the return ``annotation``, else the kernel's ``returned_type`` if that
    is a named tuple, else a plain tuple for ``tuple[X, ...]``, else a tuple with numbered fields.
    """
    for candidate in (*(base for base, _ in flatten_annotation(annotation)), returned_type):
        if len(getattr(candidate, "_fields", ())) == count:
            return candidate._make  # type: ignore[no-any-return]
    if is_variadic_tuple(annotation):
        return tuple
    return get_numbered_type(count)._make  # type: ignore[no-any-return]


def validate_out(out: Any, specs: Sequence[Spec]) -> list[Array]:
    """Return the arrays in ``out``, which must be able to store outputs with ``specs``."""
    targets = out if isinstance(out, SEQUENCES) else (out,)
    if len(targets) != len(specs):
        raise ArgumentError(f"'out' needs {len(specs)} array(s), got {len(targets)}")
    arrays = []
    for index, array in enumerate(targets):
        spec = specs[index]
        if type(array) is not np.ndarray:
            if not isinstance(array, np.ndarray):
                raise ArgumentError(f"'out' needs a NumPy array, got {type(array).__name__}")
            if np.ma.is_masked(array):
                raise ArgumentError("'out' has masked elements, which would hide the results")
            array = np.asarray(array)
        dtype = array.dtype
        if dtype != spec.dtype and (dtype.kind in "US" or as_dtype(dtype) != spec.dtype):
            raise DTypeError(
                f"'out' needs dtype {get_dtype_name(spec.dtype)} ({spec.dtype}), got {dtype}"
            )
        if array.shape != spec.shape and not Spec.from_array(spec).admits(Spec(array.shape, dtype)):
            raise ShapeError(f"'out' needs shape {spec.shape}, got {array.shape}")
        flags = array.flags
        if not flags.writeable:
            raise ArgumentError("'out' needs a writable array, got a read-only one")
        if not flags.c_contiguous and _has_internal_overlap(array):
            raise ArgumentError("'out' has elements that share memory")
        arrays.append(array)
    for first, second in combinations(arrays, 2) if len(arrays) > 1 else ():
        if may_overlap(first, second) and np.shares_memory(first, second):
            raise ArgumentError("the arrays of 'out' share memory")
    return arrays


def _has_internal_overlap(array: Array) -> bool:
    """Return whether the strides of ``array`` may map two indices to the same bytes."""
    extent = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < extent:
            return True
        extent += stride * (size - 1)
    return False
