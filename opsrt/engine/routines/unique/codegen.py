"""Generates the loops of ``factorize_values``, over a hash table with linear probing."""

from collections.abc import Callable
from functools import cache

from opsrt.engine.codegen.memory import emit_prefetch
from opsrt.engine.routines.codegen_utils import Launcher, emit_load_integer, make_launcher
from opsrt.engine.routines.unique.table_layout import (
    MAX_PROBE_LENGTH,
    STATE_FIELDS,
    HashTableSpecialization,
)
from opsrt.runtime import llvm_jit
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, WORD_BYTES, FunctionBuilder, Int

_PREFETCH_DISTANCE = 24  # in keys


class _HashTableEmitter:
    """Emits a function of the arrays (state, keys, codes, slots, distinct_keys)."""

    def __init__(self, spec: HashTableSpecialization) -> None:
        self.spec, self.builder = spec, FunctionBuilder("entry", *ENTRY_PARAMETERS)
        arrays, self.start, self.stop, _ = self.builder.parameters
        self.state, self.keys, self.codes, self.table, self.distinct_keys = (
            arrays.load_item(k).load_data_address() for k in range(5)
        )
        self.last_position = arrays.load_item(1).load_length(0) - 1
        self.initial_state = {name: self.state.load(word) for word, name in enumerate(STATE_FIELDS)}

    def emit_state_store(self, name: str, value: Int | int) -> None:
        (self.state + WORD_BYTES * STATE_FIELDS.index(name)).store(value)

    def emit_store_integer(self, address: Int, size: int, value: Int) -> None:
        integer_type = f"i{8 * size}"
        truncated = (
            value if size == 8 else self.builder.emit_value(f"trunc i64 {value} to {integer_type}")
        )
        self.builder.emit_statement(
            f"store {integer_type} {truncated}, ptr {address.to_pointer()}, align 1"
        )

    def emit_key_bits(self, position: Int) -> Int:
        return emit_load_integer(self.keys + position * self.spec.key_bytes, self.spec.key_bytes)

    def emit_magnitude(self, bits: Int) -> Int:
        """Clear the sign bit of ``bits``."""
        return bits & (1 << 8 * self.spec.key_bytes - 1) - 1

    def emit_key(self, position: Int) -> Int:
        bits = self.emit_key_bits(position)
        if self.spec.infinity_bits:  # both zeros have one key
            return self.builder.emit_select(self.emit_magnitude(bits).equals(0), 0, bits)
        return bits

    def emit_hash(self, key: Int) -> Int:
        """Return the index of the first slot to probe for ``key``."""
        return self.builder.emit_integer(
            f"lshr i64 {key * self.initial_state['multiplier']}, {self.initial_state['shift']}"
        )

    def emit_slot_address(self, index: Int) -> Int:
        return self.table + index * (2 * self.spec.field_bytes)

    def emit_probe(self, position: Int) -> tuple[Int, Int, Int]:
        """Search for the key at ``position``.

        Returns its code or -1, the address of the last slot probed, and the probe length.
        """
        builder, field_bytes = self.builder, self.spec.field_bytes
        emit_prefetch(
            self.emit_slot_address(
                self.emit_hash(
                    self.emit_key((position + _PREFETCH_DISTANCE).emit_min(self.last_position))
                )
            )
        )
        key, probe_length, stored_code = (
            self.emit_key(position),
            builder.create_variable(0),
            builder.create_variable(0),
        )
        index = builder.create_variable(self.emit_hash(key))
        with builder.emit_loop() as break_if:
            slot = self.emit_slot_address(index.get())
            stored_code.set(emit_load_integer(slot + field_bytes, field_bytes))
            break_if(emit_load_integer(slot, field_bytes).equals(key))
            break_if(stored_code.get().equals(0))
            stored_code.set(0)
            probe_length.set(probe_length.get() + 1)
            break_if(probe_length.get().equals(MAX_PROBE_LENGTH))
            index.set((index.get() + 1) & self.initial_state["mask"])
        return stored_code.get() - 1, slot, probe_length.get()

    def generate_look_up(self) -> str:
        """Return the IR that writes each key's code or -1, and sets "has_misses" after a -1."""
        builder, offset = self.builder, self.initial_state["position"]
        combined_codes = builder.create_variable(0)
        with builder.emit_for_range(offset + self.start, offset + self.stop) as position:
            code = self.emit_probe(position)[0]
            (self.codes + position * WORD_BYTES).store(code)
            combined_codes.set(builder.emit_integer(f"or i64 {combined_codes.get()}, {code}"))
        with builder.emit_if(combined_codes.get() < 0):
            self.emit_state_store("has_misses", 1)
        return builder.build_ir()

    def generate_insert(self) -> str:
        """Return the IR that inserts the keys coded -1, until the table fills or clusters."""
        builder, spec = self.builder, self.spec
        count, cursor = (
            builder.create_variable(self.initial_state["count"]),
            builder.create_variable(self.start),
        )
        with builder.emit_loop() as break_if:
            position = cursor.get()
            break_if(position >= self.stop)
            address = self.codes + position * WORD_BYTES
            with builder.emit_if(address.load() < 0):
                code, slot, probe_length = self.emit_probe(position)
                with builder.emit_if(code < 0):
                    break_if(count.get() >= self.initial_state["capacity"])
                    break_if(probe_length.equals(MAX_PROBE_LENGTH))
                    bits = self.emit_key_bits(position)
                    self.emit_store_integer(
                        self.distinct_keys + count.get() * spec.key_bytes, spec.key_bytes, bits
                    )
                    count.set(count.get() + 1)
                    # A NaN equals nothing, so it stays out of the table.
                    with builder.emit_if(
                        self.emit_magnitude(bits) <= (spec.infinity_bits or 2**63 - 1)
                    ):
                        self.emit_store_integer(slot, spec.field_bytes, self.emit_key(position))
                        self.emit_store_integer(
                            slot + spec.field_bytes, spec.field_bytes, count.get()
                        )
                address.store(builder.emit_select(code < 0, count.get() - 1, code))
            cursor.set(position + 1)
        self.emit_state_store("count", count.get())
        return builder.build_ir(cursor.get())


@cache
def compile_loops(spec: HashTableSpecialization) -> tuple[Launcher, Callable[..., int]]:
    """Return the parallel lookup and the sequential insertion."""
    look_up = llvm_jit.load_function(_HashTableEmitter(spec).generate_look_up())
    insert = llvm_jit.load_function(_HashTableEmitter(spec).generate_insert())
    return make_launcher(look_up), llvm_jit.wrap_entry_point(insert)
