"""Factorization: gives the distinct values of an array codes in order of first appearance."""

import os

import numpy as np

from opsrt.engine.ir.types import is_float
from opsrt.engine.routines.copy.api import make_contiguous
from opsrt.engine.routines.unique.table_layout import STATE_FIELDS, HashTableSpecialization
from opsrt.errors import DTypeError
from opsrt.runtime import tiering
from opsrt.runtime.buffers import Array, empty
from opsrt.runtime.byte_order import to_native_order
from opsrt.runtime.settings import get_settings

_COUNT, _POSITION, _HAS_MISSES = map(STATE_FIELDS.index, ("count", "position", "has_misses"))
_GOLDEN_RATIO_MULTIPLIER = 0x9E3779B97F4A7C15  # rarely collides on evenly spaced keys
_INITIAL_SLOT_BITS, _MAX_CACHED_SLOT_BITS = 10, 18
_MIN_CHUNK_SIZE, _MAX_CHUNK_SIZE = 1 << 12, 1 << 17


class _HashTable:
    """An open-addressing table of ``2**slot_bits`` slots that maps each key to its code.

    It starts with ``distinct_keys``. ``is_complete`` is false if they clustered and did not all
    fit.
    """

    def __init__(
        self, spec: HashTableSpecialization, distinct_keys: Array, slot_bits: int, multiplier: int
    ) -> None:
        from opsrt.engine.routines.unique.codegen import compile_loops

        self.spec, self.slot_bits, self.multiplier = spec, slot_bits, multiplier
        self._look_up, self._insert = compile_loops(spec)
        # While the table fits the cache, a low load factor is worth its memory.
        self.capacity = (1 << slot_bits) // 8 * (2 if slot_bits < _MAX_CACHED_SLOT_BITS else 5)
        self.slots = np.zeros((1 << slot_bits, 2), f"u{spec.field_bytes}")
        self.distinct_keys = np.empty(self.capacity, distinct_keys.dtype)
        state = multiplier, 64 - slot_bits, (1 << slot_bits) - 1, self.capacity, 0, 0, 0
        self.state, missing_codes = (
            np.array(state, np.uint64),
            np.full(len(distinct_keys), -1, np.int64),
        )
        self.is_complete = self.insert(distinct_keys, missing_codes, 0, len(distinct_keys)) == len(
            distinct_keys
        )

    @property
    def values(self) -> Array:
        return self.distinct_keys[: int(self.state[_COUNT])]

    def look_up(self, keys: Array, codes: Array, start: int, stop: int) -> bool:
        """Write the codes of ``keys[start:stop]`` in parallel, with -1 for a key not in the table.

        Returns whether every key was found.
        """
        self.state[_POSITION], self.state[_HAS_MISSES] = start, 0
        arrays, key_count = (self.state, keys, codes, self.slots, self.distinct_keys), stop - start
        self._look_up(arrays, key_count, 2 * key_count, get_settings())
        return not self.state[_HAS_MISSES]

    def insert(self, keys: Array, codes: Array, start: int, stop: int) -> int:
        """Insert the keys in [``start``, ``stop``) whose code is -1, and write their codes.

        Returns the index reached, which is below ``stop`` if the table needs rebuilding.
        """
        return self._insert(
            (self.state, keys, codes, self.slots, self.distinct_keys), start, stop, 0
        )

    def rebuild(self, max_key_count: int) -> _HashTable:
        """Return a larger table if this one is full, or else one with a new random hash."""
        distinct_keys, slot_bits, multiplier = self.values, self.slot_bits, self.multiplier
        if len(distinct_keys) == self.capacity:
            slot_bits += 1 if 2 * self.capacity >= max_key_count else 2
        else:
            multiplier = _draw_multiplier()
        while not (
            table := _HashTable(self.spec, distinct_keys, slot_bits, multiplier)
        ).is_complete:
            multiplier = _draw_multiplier()
        return table


def _draw_multiplier() -> int:
    return int.from_bytes(os.urandom(8)) | 1


def _factorize_by_hashing(keys: Array, spec: HashTableSpecialization) -> tuple[Array, Array]:
    """Look each chunk of ``keys`` up in parallel, then insert its new keys sequentially."""
    codes, table = (
        empty(keys.shape, np.int64),
        _HashTable(spec, keys[:0], _INITIAL_SLOT_BITS, _GOLDEN_RATIO_MULTIPLIER),
    )
    start = 0
    while start < len(keys):
        stop = min(start + min(max(start, _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE), len(keys))
        if not table.look_up(keys, codes, start, stop):
            while (start := table.insert(keys, codes, start, stop)) < stop:
                table = table.rebuild(len(keys))
        start = stop
    return table.values.copy(), codes


def _factorize_by_sorting(keys: Array) -> tuple[Array, Array]:
    comparable = keys.astype(np.float32) if is_float(keys.dtype) and keys.itemsize < 4 else keys
    _, first_indices, ranks = np.unique(comparable, True, True, equal_nan=False)
    order = np.argsort(first_indices)
    codes = np.empty(len(order), np.int64)
    codes[order] = np.arange(len(order))
    return keys[first_indices[order]], codes[ranks]


def _factorize_by_dictionary(keys: Array) -> tuple[Array, Array]:
    items = keys.tolist()
    codes = {item: code for code, item in enumerate(dict.fromkeys(items))}
    inverse = np.fromiter(map(codes.__getitem__, items), np.int64, len(items))
    return np.array(list(codes), keys.dtype), inverse


def factorize_values(array: Array) -> tuple[Array, Array]:
    """Return the distinct values in order of first appearance, and each element's index among them.

    Both results are flat, in C order. The two zeros are one value, and every NaN is distinct.
    """
    keys = make_contiguous(to_native_order(array)).reshape(-1)
    if keys.dtype.kind in "TO":
        return _factorize_by_dictionary(keys)
    has_floats, key_bytes = is_float(keys.dtype), keys.itemsize
    if not (has_floats or keys.dtype.kind in "biu") or key_bytes > 8:
        raise DTypeError(f"'array' needs booleans, real numbers or strings, got {keys.dtype}")
    infinity_bits = int(np.array(np.inf, keys.dtype).view(f"u{key_bytes}")) if has_floats else 0
    spec = HashTableSpecialization(
        key_bytes, 4 if key_bytes <= 4 and len(keys) < 2**32 else 8, infinity_bits
    )
    profile = tiering.get_profile(spec)
    if profile.should_compile(instruction_count=22, expected_seconds=1e-7 * len(keys)):
        return _factorize_by_hashing(keys, spec)
    with profile.measure_time(), np.errstate(all="ignore"):
        return _factorize_by_sorting(keys)
