"""Emits the loop of one fold pass, in the order that ``primitives/fold.py`` defines."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from opsrt.engine.codegen.context import NestContext
from opsrt.engine.codegen.elementwise import emit_elementwise
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_register_type
from opsrt.engine.loops.fold_passes import FoldPass
from opsrt.engine.loops.instructions import Instruction
from opsrt.engine.primitives.fold import TAIL_LANES, get_identity
from opsrt.runtime.function_builder import WORD_BYTES, Int

# Returns the values of a pass's body, for the vector at an index along the folded axis.
type BodyEmitter = Callable[[VectorBuilder, Int], Mapping[int, Vector]]

_MAX_PAIRWISE_LEVELS = 48
_MAX_EXACT_LANES = 128


class _Accumulator:
    """Stack slots that each hold a vector of partial results of one fold."""

    def __init__(self, vectors: VectorBuilder, fold: Instruction, slot_count: int = 1) -> None:
        self.vectors, self.dtype, self.function_name = vectors, fold.dtype, fold.immediate[0]
        self.type = vectors.format_register_type(fold.dtype)
        self.identity = vectors.literal(
            get_register_type(self.dtype), get_identity(self.function_name, self.dtype)
        )
        word_count = -(-slot_count * vectors.width * fold.dtype.itemsize // WORD_BYTES)
        self.pointer = vectors.function.allocate_stack(word_count)
        self.store(self.identity)

    def _locate(self, slot: Int | None) -> str:
        if slot is None:
            return self.pointer
        return self.vectors.emit(f"getelementptr {self.type}, ptr {self.pointer}, i64 {slot}")

    def load(self, slot: Int | None = None) -> str:
        return self.vectors.emit(f"load {self.type}, ptr {self._locate(slot)}, align 1")

    def store(self, value: str, slot: Int | None = None) -> None:
        pointer = self._locate(slot)
        self.vectors.function.emit_statement(f"store {self.type} {value}, ptr {pointer}, align 1")

    def combine(self, left: str, right: str, vectors: VectorBuilder | None = None) -> str:
        operands = [Vector(left, self.dtype), Vector(right, self.dtype)]
        return emit_elementwise(
            vectors or self.vectors, self.function_name, self.dtype, operands
        ).name

    def accumulate(self, value: str) -> None:
        self.store(self.combine(self.load(), value))

    def halve_lanes(self, lane_count: int) -> str:
        """Return the accumulator, with its halves combined until ``lane_count`` lanes are left."""
        value, vectors = self.load(), self.vectors
        while vectors.width > lane_count:
            source_type, half = vectors.format_register_type(self.dtype), vectors.width // 2
            vectors = VectorBuilder(vectors.function, half, vectors.register_bytes)
            halves = (
                vectors.shuffle(source_type, value, "poison", range(k, k + half)) for k in (0, half)
            )
            value = self.combine(next(halves), next(halves), vectors)
        return value


def _emit_pairwise_loop(
    vectors: VectorBuilder,
    folds: Sequence[Instruction],
    length: Int,
    block_length: int,
    emit_block: Callable[[Int, Int], Sequence[str]],
) -> list[str]:
    """Combine the results of ``emit_block(start, stop)`` pairwise, like a binary counter."""
    function = vectors.function
    levels = [_Accumulator(vectors, fold, _MAX_PAIRWISE_LEVELS) for fold in folds]
    totals = [_Accumulator(vectors, fold) for fold in folds]

    def add_level(level: Int) -> None:
        for stack, total in zip(levels, totals, strict=True):
            total.store(total.combine(stack.load(level), total.load()))

    with function.emit_for_range(0, length, block_length) as start:
        block_results = emit_block(start, (start + block_length).emit_min(length))
        for total, value in zip(totals, block_results, strict=True):
            total.store(value)
        level, bits = function.create_variable(0), function.create_variable(start // block_length)
        with function.emit_loop() as break_if:
            break_if((bits.get() & 1).equals(0))
            add_level(level.get())
            level.set(level.get() + 1)
            bits.set(bits.get() // 2)
        for stack, total in zip(levels, totals, strict=True):
            stack.store(total.load(), level.get())
    # The last block's total is the lowest level. The levels above it are still to be added.
    with function.emit_if(length > block_length):
        with function.emit_loop() as break_if:
            level.set(level.get() + 1)
            bits.set(bits.get() // 2)
            break_if(bits.get().equals(0))
            with function.emit_if((bits.get() & 1).equals(1)):
                add_level(level.get())
    return [total.load() for total in totals]


def _emit_blocks(
    vectors: VectorBuilder,
    folds: Sequence[Instruction],
    fold_pass: FoldPass,
    length: Int,
    emit_block: Callable[[Int, Int], Sequence[str]],
) -> dict[int, Vector]:
    if fold_pass.order is None:
        results = emit_block(vectors.function.make_constant(0), length)
    else:
        lanes, depth = fold_pass.order
        results = _emit_pairwise_loop(vectors, folds, length, lanes * depth, emit_block)
    pairs = zip(fold_pass.folds, folds, results, strict=True)
    return {index: Vector(result, fold.dtype) for index, fold, result in pairs}


def _emit_block_in_slots(
    vectors: VectorBuilder,
    folds: Sequence[Instruction],
    lanes: int,
    emit_body: BodyEmitter,
    start: Int,
    stop: Int,
) -> list[str]:
    """Fold one block in the order of a row, for a vector of results: each lane is a stack slot."""
    function = vectors.function
    totals = [_Accumulator(vectors, fold, lanes) for fold in folds]
    with function.emit_for_range(0, lanes) as slot:
        for total in totals:
            total.store(total.identity, slot)
    tail_start, last_group = (
        start + ((stop - start) & -lanes),
        stop - ((stop - start) & (TAIL_LANES - 1)),
    )
    slot_count = function.create_variable(lanes)
    with function.emit_for_range(0, 2) as phase:  # the whole groups of lanes, then the tail
        is_tail = phase.equals(1)
        first, end = (
            function.emit_select(is_tail, tail_start, start),
            function.emit_select(is_tail, stop, tail_start),
        )
        with function.emit_for_range(first, end) as index:
            offset = function.emit_select(index >= last_group, index - stop, index - first)
            values, slot = emit_body(vectors, index), offset & (slot_count.get() - 1)
            for total, fold in zip(totals, folds, strict=True):
                total.store(total.combine(total.load(slot), values[fold.operands[0]].name), slot)
        with function.emit_loop() as break_if:
            break_if(slot_count.get() <= function.emit_select(is_tail, 1, TAIL_LANES))
            slot_count.set(half := slot_count.get() // 2)
            with function.emit_for_range(0, half) as slot:
                for total in totals:
                    total.store(total.combine(total.load(slot), total.load(slot + half)), slot)
    return [total.load() for total in totals]


def emit_column_pass(
    context: NestContext,
    fold_pass: FoldPass,
    vectors: VectorBuilder,
    length: Int,
    emit_body: BodyEmitter,
) -> dict[int, Vector]:
    """Return the folds of a pass for a vector of results, each lane with its own accumulator."""
    folds = [context.nest.instructions[index] for index in fold_pass.folds]

    def emit_block(start: Int, stop: Int) -> list[str]:
        accumulators = [_Accumulator(vectors, fold) for fold in folds]
        with context.function.emit_for_range(start, stop) as index:
            values = emit_body(vectors, index)
            for accumulator, fold in zip(accumulators, folds, strict=True):
                accumulator.accumulate(values[fold.operands[0]].name)
        return [accumulator.load() for accumulator in accumulators]

    if fold_pass.order and fold_pass.order[0] > 1:
        emit_lanes = partial(_emit_block_in_slots, vectors, folds, fold_pass.order[0], emit_body)
        return _emit_blocks(vectors, folds, fold_pass, length, emit_lanes)
    return _emit_blocks(vectors, folds, fold_pass, length, emit_block)


def emit_row_pass(
    context: NestContext, fold_pass: FoldPass, length: Int, emit_body: BodyEmitter
) -> dict[int, Vector]:
    """Return the folds of a pass over one row, as vectors of one lane."""
    function, instructions = context.function, context.nest.instructions
    folds = [instructions[index] for index in fold_pass.folds]
    widest = max(instructions[index].dtype.itemsize for index in fold_pass.body)
    lanes = fold_pass.order[0] if fold_pass.order else _MAX_EXACT_LANES // min(widest, 8)
    wide, tail, scalar = (
        VectorBuilder(function, n, context.vector_bytes) for n in (lanes, TAIL_LANES, 1)
    )

    def emit_block(start: Int, stop: Int) -> list[str]:
        wide_totals = [_Accumulator(wide, fold) for fold in folds]
        tail_start = start + ((stop - start) & -lanes)
        with function.emit_for_range(start, tail_start, lanes) as index:
            values = emit_body(wide, index)
            for total, fold in zip(wide_totals, folds, strict=True):
                total.accumulate(values[fold.operands[0]].name)
        totals = [_Accumulator(tail, fold) for fold in folds]
        for total, wide_total in zip(totals, wide_totals, strict=True):
            total.store(wide_total.halve_lanes(TAIL_LANES))
        with function.emit_for_range(tail_start, stop, TAIL_LANES) as index:
            first = index.emit_min(stop - TAIL_LANES)  # the last vector overlaps the one before
            offsets = tail.emit_iota(first - index, function.make_constant(1))
            values, is_new = emit_body(tail, first), tail.binary("icmp sge", "i32", offsets, 0)
            for total, fold in zip(totals, folds, strict=True):
                element_type, value = get_register_type(fold.dtype), values[fold.operands[0]].name
                total.accumulate(tail.select(is_new, element_type, value, total.identity))
        return [total.halve_lanes(1) for total in totals]

    return _emit_blocks(scalar, folds, fold_pass, length, emit_block)
