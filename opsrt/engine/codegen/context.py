"""What all the parts of one nest's function share: its arguments and run-time parameters."""

from typing import Any

from opsrt.engine.codegen.vectors import get_memory_type
from opsrt.engine.loops.instructions import COORDINATE
from opsrt.engine.loops.schedule import Nest
from opsrt.runtime.buffers import ALIGNMENT
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, FunctionBuilder, Int

_FIRST_ARRAY = 2  # the argument tuple starts with the parameter array and the scratch buffer


class NestContext:
    """Attributes:
    parameter_indices: The index in the parameter array of each key that the code reads.
    addresses: The address of the first element of each array.
    scalars: The value of each ``parameter`` instruction, in its memory type.
    scratch: The address of this thread's scratch memory.
    byte_tables: The address of each gathered view's copy for ``emit_byte_lookup``.
    unbuffered_lines: The line buffers whose rows are read from the input itself.
    """

    def __init__(self, nest: Nest, vector_bytes: int) -> None:
        self.nest, self.vector_bytes = nest, vector_bytes
        self.function = function = FunctionBuilder("entry", *ENTRY_PARAMETERS)
        self.parameter_indices: dict[Any, int] = {}
        arguments, self.start, self.stop, worker = function.parameters
        self._parameters = arguments.load_item(0).load_data_address().to_pointer()
        arrays = {stream.array for stream in nest.streams} | {x.array for x in nest.gather_plans}
        self.addresses = {COORDINATE: function.make_constant(0)}
        for array in sorted(arrays - {COORDINATE}):
            self.addresses[array] = arguments.load_item(_FIRST_ARRAY + array).load_data_address()
        self.scalars: dict[int, str] = {}
        for index, (opcode, dtype, _, immediate) in enumerate(nest.instructions):
            if opcode == "parameter":
                array, offset = immediate
                address = arguments.load_item(_FIRST_ARRAY + array).load_data_address() + offset
                self.scalars[index] = self.load_scalar(address, dtype)
        scratch = (arguments.load_item(1).load_data_address() + (ALIGNMENT - 1)) & -ALIGNMENT
        self.scratch = scratch + worker * self.load_parameter("scratch bytes")
        self.byte_tables: dict[int, Int] = {}
        self.unbuffered_lines: set[int] = set()

    def load_scalar(self, address: Int, dtype: Any) -> str:
        pointer = address.to_pointer()
        return self.function.emit_value(f"load {get_memory_type(dtype)}, ptr {pointer}, align 1")

    def load_parameter(self, *key: Any) -> Int:
        """Load the run-time parameter that the schedule stores under ``key``."""
        indices = self.parameter_indices
        index = indices.setdefault(key if len(key) > 1 else key[0], len(indices))
        pointer = self.function.emit_value(
            f"getelementptr i64, ptr {self._parameters}, i64 {index}"
        )
        return self.function.emit_integer(f"load i64, ptr {pointer}, !invariant.load !{{}}")
