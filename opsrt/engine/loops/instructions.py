"""The loop IR: scalar instructions that compute one iteration of a loop nest."""

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.indices import Position
from opsrt.engine.ir.types import DType

COORDINATE = -1  # as the array of an access, whose value is then its own index


class NotCompilableError(Exception):
    """No loop computes this kernel, so the interpreter runs it."""


class Instruction(NamedTuple):
    """``operands`` are the indices of earlier instructions.

    ``opcode`` is the name of an elementwise function, or one of these, with its ``immediate``:

    - ``literal``: the value, or its ``hex()`` if it is a float.
    - ``parameter``: the index of a 0-d array, and a byte offset.
    - ``load``: the index of an access.
    - ``read_line``: the index of a line buffer, and the row and column offsets.
    - ``gather``: the index of a gathered view. The operands are its indices.
    - ``fold``: the name of a ufunc, the lane count and the depth.
    - ``call``: the name of a C function. The operands are a mask, a default and its arguments.
    """

    opcode: str
    dtype: DType
    operands: tuple[int, ...] = ()
    immediate: Any = None


class Access(NamedTuple):
    """A load or a store. ``byte_offset`` selects the imaginary part of a complex number."""

    array: int
    position: Position
    dtype: DType
    byte_offset: int = 0


class GatheredAxis(NamedTuple):
    length: int
    is_sequential: bool  # its index is a coordinate with step 1, which needs no clamping


class LineBuffer(NamedTuple):
    """A ring of the recent rows of one instruction's values, which a stencil reads."""

    instruction: int
    border: str
    fill: int  # the instruction that gives the value of a constant border
    strides: tuple[int, ...]  # its rows and columns for each row and column of its reader


class InstructionList:
    """Instructions in topological order. Adding one twice returns the first one's index."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self._index_by_instruction: dict[Instruction, int] = {}

    def add(
        self, opcode: str, dtype: DType, operands: tuple[int, ...] = (), immediate: Any = None
    ) -> int:
        instruction = Instruction(opcode, dtype, operands, immediate)
        index = self._index_by_instruction.setdefault(instruction, len(self.instructions))
        if index == len(self.instructions):
            self.instructions.append(instruction)
        return index

    def add_literal(self, value: Any, dtype: DType) -> int:
        with np.errstate(over="ignore"):
            rounded = np.asarray(value, dtype)
        immediate = int(rounded) if dtype.kind in "biu" else float(rounded).hex()
        return self.add("literal", dtype, (), immediate)


def find_dependencies(
    instructions: Sequence[Instruction], roots: Iterable[int], available: Container[int] = ()
) -> list[int]:
    """List ``roots`` and what they need, in order. Folds and ``available`` ones need nothing."""
    required = set(roots)
    for index in range(max(required, default=-1), -1, -1):
        if index in required and index not in available and instructions[index].opcode != "fold":
            required.update(instructions[index].operands)
    return sorted(required)


def get_or_assign_index(index_by_key: dict[Any, int], key: Any) -> int:
    return index_by_key.setdefault(key, len(index_by_key))
