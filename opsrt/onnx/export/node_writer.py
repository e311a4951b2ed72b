"""Accumulates the nodes and the constants of an ONNX graph."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np
import onnx

from opsrt.engine.ir.dims import Dim, Factor, SymbolicFloat, is_static
from opsrt.engine.ir.types import Array, DType
from opsrt.errors import FormatError
from opsrt.onnx.export.dtypes import (
    get_data_type,
    is_predicate,
    list_data_inputs,
    select_kernel_dtype,
)

_INT64, _FLOAT64, _BOOL = np.dtype(np.int64), np.dtype(np.float64), np.dtype(bool)
_MAX_SHARED_CONSTANT_SIZE = 64  # larger constants are not compared with each other
_FLOAT_OPERATORS = {"add": "Add", "sub": "Sub", "mul": "Mul", "truediv": "Div", "pow": "Pow"}


class NodeWriter:
    """Values are identified by name. Equal nodes and equal small constants are added once.

    Attributes:
        nodes: The ``NodeProto``s, in topological order.
        constants: The array of each initializer.
        dtypes: The dtype of each value.
    """

    def __init__(self, opset: int, reserved_names: Iterable[str]) -> None:
        self.opset = opset
        self.nodes: list[Any] = []
        self.constants: dict[str, Array] = {}
        self.dtypes: dict[str, DType] = {}
        self._reserved_names, self._name_ids = set(reserved_names), count()
        self._names_by_key: dict[Any, list[str]] = {}
        self._symbol_sources: dict[str, tuple[str, int]] = {}

    def create_name(self, prefix: str, dtype: DType) -> str:
        """Return an unused name for a value of ``dtype``."""
        candidates = (f"{prefix}_{name_id}" for name_id in self._name_ids)
        name = next(name for name in candidates if name not in self._reserved_names)
        self.dtypes[name] = dtype
        return name

    def bind_symbols(self, name: str, shape: Any) -> None:
        """Record that the unknown sizes in ``shape`` can be read from the value ``name``."""
        for axis, size in enumerate(shape or ()):
            if type(size) is Dim:
                self._symbol_sources.setdefault(size.text, (name, axis))

    def append_node(
        self, op_type: str, inputs: Sequence[str], dtypes: Sequence[DType], **attributes: Any
    ) -> list[str]:
        """Add a node exactly as given, and return the names of its outputs, of ``dtypes``."""
        node = onnx.helper.make_node(op_type, inputs, [], **attributes)
        key = node.SerializeToString(), len(dtypes)
        if key not in self._names_by_key:
            self._names_by_key[key] = [self.create_name(op_type, dtype) for dtype in dtypes]
            node.output.extend(self._names_by_key[key])
            self.nodes.append(node)
        return self._names_by_key[key]

    def add_outputs(
        self, op_type: str, inputs: Sequence[Any], dtypes: Sequence[DType] | None, **attributes: Any
    ) -> list[str]:
        """Add a node between any casts that ONNX Runtime needs, and return its outputs.

        ``inputs`` are names, or numbers and sizes, which take the dtype of the other inputs.
        If ``dtypes`` is ``None``, there is one output, of that dtype or else boolean.
        """
        names, data_indices = list(inputs), list_data_inputs(op_type, len(inputs))
        dtype = next(self.dtypes[names[k]] for k in data_indices if type(names[k]) is str)
        kernel_dtype = select_kernel_dtype(op_type, dtype)
        for index in data_indices:
            if type(names[index]) is not str:
                names[index] = self.add_scalar(names[index], kernel_dtype)
            elif kernel_dtype != dtype and names[index]:
                names[index] = self.cast(names[index], kernel_dtype)
        dtypes = dtypes or [_BOOL if is_predicate(op_type) else dtype]
        first_dtype = dtypes[0] if kernel_dtype == dtype or is_predicate(op_type) else kernel_dtype
        first, *others = self.append_node(op_type, names, [first_dtype, *dtypes[1:]], **attributes)
        return [self.cast(first, dtypes[0]), *others]

    def add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Like ``add_outputs``, for a node with one output."""
        return self.add_outputs(op_type, inputs, None, **attributes)[0]

    def cast(self, name: str, dtype: Any) -> str:
        dtype = np.dtype(dtype)
        if self.dtypes[name] == dtype:
            return name
        return self.append_node("Cast", [name], [dtype], to=get_data_type(dtype))[0]

    def add_constant(self, array: Array) -> str:
        get_data_type(array.dtype)
        is_shared = array.size <= _MAX_SHARED_CONSTANT_SIZE and not array.dtype.hasobject
        key = (array.dtype, array.shape, array.tobytes()) if is_shared else object()
        if key not in self._names_by_key:
            self._names_by_key[key] = [name := self.create_name("constant", array.dtype)]
            self.constants[name] = array
        return self._names_by_key[key][0]

    def add_scalar(self, value: Any, dtype: DType) -> str:
        """Return a number, which may depend on unknown sizes, as a scalar of ``dtype``."""
        if type(value) is Dim:
            return self.cast(self.add_size(value), dtype)
        if type(value) is SymbolicFloat:
            operands = [self.add_scalar(argument, _FLOAT64) for argument in value.arguments]
            return self.cast(self.add_node(_FLOAT_OPERATORS[value.function], *operands), dtype)
        return self.add_constant(np.asarray(value, dtype))

    def add_size(self, size: Any) -> str:
        """Return an integer or a ``Dim`` as an int64 scalar."""
        if type(size) is not Dim:
            return self.add_scalar(size, _INT64)
        products = []
        for factors, coefficient in size.terms.items():
            names = list(map(self._add_factor, factors))
            if coefficient != 1 or not names:
                names.append(self.add_size(coefficient))
            products.append(reduce(partial(self.add_node, "Mul"), names))
        return reduce(partial(self.add_node, "Add"), products)

    def _add_factor(self, factor: Factor) -> str:
        if not factor.arguments:
            if factor.text not in self._symbol_sources:
                raise FormatError("it needs an unknown size that no input of the model has")
            name, axis = self._symbol_sources[factor.text]
            (shape,) = self.append_node("Shape", [name], [_INT64])
            return self.add_node("Gather", shape, self.add_size(axis))
        left, right = map(self.add_size, factor.arguments)
        match factor.function:
            case "min" | "max":
                return self.add_node(factor.function.title(), left, right)
            case "floordiv":  # Div truncates
                multiple = self.add_node("Sub", left, self.add_node("Mod", left, right))
                return self.add_node("Div", multiple, right)
            case "broadcast":
                return self.add_node("Where", self.add_node("Equal", left, 1), right, left)
        assert factor.function == "broadcast_step"
        return self.cast(self.add_node("Greater", left, 1), _INT64)

    def add_sizes(self, sizes: Sequence[Any]) -> str:
        """Return integers and ``Dim``s as an int64 vector."""
        if is_static(tuple(sizes)):
            return self.add_constant(np.array(sizes, _INT64))
        items = [
            self.add_node("Unsqueeze", self.add_size(size), self.add_sizes([0]))
            if type(size) is Dim
            else self.add_sizes([size])
            for size in sizes
        ]
        return self.add_node("Concat", *items, axis=0) if len(items) > 1 else items[0]

    def add_range(self, length: Any, start: Any = 0, step: Any = 1) -> str:
        """Return the int64 vector ``start + step * arange(length)``."""
        if type(step) is int and step:
            return self.add_node("Range", *map(self.add_size, (start, start + length * step, step)))
        return self.add_node("Add", self.add_node("Mul", self.add_range(length), step), start)

    def reshape(self, name: str, shape: Sequence[Any]) -> str:
        return self.add_node("Reshape", name, self.add_sizes(shape), allowzero=1)

    def expand(self, name: str, shape: Sequence[Any]) -> str:
        return self.add_node("Expand", name, self.add_sizes(shape))

    def slice_axis(self, name: str, axis: int, start: Any, stop: Any, step: int = 1) -> str:
        bounds = (self.add_sizes([value]) for value in (start, stop, axis, step))
        return self.add_node("Slice", name, *bounds)

    def reverse_axis(self, name: str, axis: int) -> str:
        return self.slice_axis(name, axis, -1, np.iinfo(_INT64).min, -1)
