"""Builds the LLVM IR text of one function. Integers and addresses are all ``i64``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from opsrt.runtime.native_abi import layout

WORD_BYTES = 8

# Every entry point takes a tuple of arrays, an iteration range and the index of its thread.
ENTRY_PARAMETERS = ("arrays", "start", "stop", "worker")


def _make_operator(opcode: str) -> Callable[[Int, Int | int], Int]:
    def emit_operation(self: Int, other: Int | int) -> Int:
        return self.function.emit_integer(f"{opcode} i64 {self}, {other}")

    return emit_operation


def _make_comparison(predicate: str) -> Callable[[Int, Int | int], str]:
    def emit_comparison(self: Int, other: Int | int) -> str:
        return self.function.emit_value(f"icmp {predicate} i64 {self}, {other}")

    return emit_comparison


class Int:
    """An ``i64`` SSA value or constant. Its operators append instructions to ``function``.

    Division and remainder are unsigned. Comparisons are signed, and return an ``i1`` value's name.
    """

    def __init__(self, function: FunctionBuilder, name: str) -> None:
        self.function, self.name = function, name

    def __str__(self) -> str:
        return self.name

    __add__, __sub__ = _make_operator("add"), _make_operator("sub")
    __mul__, __and__ = _make_operator("mul"), _make_operator("and")
    __floordiv__, __mod__ = _make_operator("udiv"), _make_operator("urem")
    __lt__, __le__ = _make_comparison("slt"), _make_comparison("sle")
    __gt__, __ge__ = _make_comparison("sgt"), _make_comparison("sge")
    equals, not_equals = _make_comparison("eq"), _make_comparison("ne")

    def emit_min(self, other: Int | int) -> Int:
        return self.function.emit_select(self < other, self, other)

    def emit_max(self, other: Int | int) -> Int:
        return self.function.emit_select(self > other, self, other)

    def to_pointer(self) -> str:
        """Convert this address to a ``ptr`` value, and return that value's name."""
        return self.function.emit_value(f"inttoptr i64 {self} to ptr")

    def load(self, word_index: Int | int = 0) -> Int:
        """Load element ``word_index`` of the ``i64`` array at this address."""
        pointer = (self + word_index * WORD_BYTES).to_pointer()
        return self.function.emit_integer(f"load i64, ptr {pointer}")

    def store(self, value: Int | int) -> None:
        """Store ``value`` at this address."""
        self.function.emit_statement(f"store i64 {value}, ptr {self.to_pointer()}")

    def load_item(self, index: int) -> Int:
        """Load the address of item ``index`` of the Python tuple at this address."""
        return (self + layout.TUPLE_ITEMS_OFFSET).load(index)

    def load_data_address(self) -> Int:
        """Load the address of the first element of the NumPy array at this address."""
        return (self + layout.ARRAY_DATA_OFFSET).load()

    def load_length(self, axis: int) -> Int:
        """Load ``shape[axis]`` of the NumPy array at this address."""
        return (self + layout.ARRAY_SHAPE_OFFSET).load().load(axis)

    def load_stride(self, axis: int) -> Int:
        """Load ``strides[axis]``, in bytes, of the NumPy array at this address."""
        return (self + layout.ARRAY_STRIDES_OFFSET).load().load(axis)


class FunctionBuilder:
    """Collects the instructions of a function whose parameters and result are ``i64``."""

    def __init__(self, name: str, *parameter_names: str) -> None:
        self.name = name
        self.parameters = [Int(self, f"%{parameter}") for parameter in parameter_names]
        self.declarations: dict[str, None] = {}  # an ordered set of module-level lines
        self._allocations: list[str] = []
        self._instructions: list[str] = []
        self._name_counter = count()

    def emit_statement(self, instruction: str) -> None:
        """Append an ``instruction`` that has no result."""
        self._instructions.append(instruction)

    def emit_value(self, instruction: str) -> str:
        """Append ``instruction``, and return the name of its result."""
        name = f"%v{next(self._name_counter)}"
        self.emit_statement(f"{name} = {instruction}")
        return name

    def emit_integer(self, instruction: str) -> Int:
        """Append an ``instruction`` whose result is ``i64``."""
        return Int(self, self.emit_value(instruction))

    def make_constant(self, value: int) -> Int:
        return Int(self, str(value))

    def emit_select(self, condition: str, if_true: Int | int, if_false: Int | int) -> Int:
        return self.emit_integer(f"select i1 {condition}, i64 {if_true}, i64 {if_false}")

    def emit_and(self, left: str, right: str) -> str:
        return self.emit_value(f"and i1 {left}, {right}")

    def emit_call(self, result_type: str, name: str, *arguments: tuple[str, object]) -> str:
        """Declare and call the intrinsic or C function ``name`` with (type, value) arguments."""
        parameter_types = ", ".join(llvm_type for llvm_type, _ in arguments)
        self.declarations[f"declare {result_type} @{name}({parameter_types})"] = None
        argument_list = ", ".join(f"{llvm_type} {value}" for llvm_type, value in arguments)
        return self.emit_value(f"call {result_type} @{name}({argument_list})")

    def emit_indirect_call(self, address: Int, *arguments: Int | int) -> Int:
        """Call the function at ``address``, whose parameters and result are ``i64``."""
        argument_list = ", ".join(f"i64 {argument}" for argument in arguments)
        return self.emit_integer(f"call i64 {address.to_pointer()}({argument_list})")

    def allocate_stack(self, word_count: int) -> str:
        """Reserve ``word_count`` words, aligned to a cache line, and return their ``ptr``."""
        name = f"%v{next(self._name_counter)}"
        self._allocations.append(f"{name} = alloca i64, i64 {word_count}, align 64")
        return name

    def create_variable(self, initial_value: Int | int) -> Variable:
        variable = Variable(self, self.allocate_stack(1))
        variable.set(initial_value)
        return variable

    def _create_label(self) -> str:
        return f"b{next(self._name_counter)}"

    @contextmanager
    def emit_if(self, condition: str) -> Iterator[None]:
        """Execute the instructions of the ``with`` block only if ``condition`` is true."""
        body, end = self._create_label(), self._create_label()
        self.emit_statement(f"br i1 {condition}, label %{body}, label %{end}\n{body}:")
        yield
        self.emit_statement(f"br label %{end}\n{end}:")

    @contextmanager
    def emit_loop(self) -> Iterator[Callable[[str], None]]:
        """Repeat the ``with`` block. Yields ``break_if(condition)``, which exits the loop."""
        header, end = self._create_label(), self._create_label()

        def break_if(condition: str) -> None:
            body = self._create_label()
            self.emit_statement(f"br i1 {condition}, label %{end}, label %{body}\n{body}:")

        self.emit_statement(f"br label %{header}\n{header}:")
        yield break_if
        self.emit_statement(f"br label %{header}\n{end}:")

    @contextmanager
    def emit_for_range(self, start: Int | int, stop: Int | int, step: int = 1) -> Iterator[Int]:
        """Repeat the ``with`` block for each index in ``range(start, stop, step)``; step > 0."""
        counter = self.create_variable(start)
        with self.emit_loop() as break_if:
            index = counter.get()
            break_if(index >= stop)
            yield index
            counter.set(index + step)

    def build_ir(self, result: Int | int = 0) -> str:
        """Return the IR of a module that holds the function, which returns ``result``."""
        parameter_list = ", ".join(f"i64 {parameter}" for parameter in self.parameters)
        header = f"define i64 @{self.name}({parameter_list}) nounwind {{"
        body = *self._allocations, *self._instructions, f"ret i64 {result}"
        return "\n".join([header, *body, "}", *self.declarations, ""])


class Variable:
    """A mutable ``i64`` in the stack slot ``address``, which LLVM promotes to a register."""

    def __init__(self, function: FunctionBuilder, address: str) -> None:
        self.function, self.address = function, address

    def get(self) -> Int:
        return self.function.emit_integer(f"load i64, ptr {self.address}")

    def set(self, value: Int | int) -> None:
        self.function.emit_statement(f"store i64 {value}, ptr {self.address}")
