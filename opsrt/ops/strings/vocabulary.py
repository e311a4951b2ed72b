"""Lookup of string or integer tokens in a vocabulary."""

import os
import reprlib
from itertools import repeat
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.strings.spans import count_all_axes, make_word_spans
from opsrt.ops.strings.vocabulary_cache import build_id_mapping, get_vocabulary_index

TokenArray = opsrt.Strings | opsrt.Integers
WordSpans = tuple[Array, Array, Array]

# No result depends on the seed. It prevents a fixed set of tokens from colliding in every process.
_SEED = np.frombuffer(os.urandom(8), np.uint64)[0]
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_WORD_BITS = np.uint64(32)
# Entry k keeps the first k bytes of a word.
_PREFIX_MASKS = (np.tri(9, 8, -1, np.uint8) * 255).view(np.uint64).reshape(-1)
_EMPTY_SLOT = -1


@opsrt.loop
def _find_slot(
    tokens: WordSpans, row: int, vocabulary: WordSpans, slots: Array, seed: np.uint64
) -> int:
    """Return the slot that holds the id of token ``row``, or the empty slot that ends its probe."""
    words, start, size = tokens[0], tokens[1][row], tokens[2][row] - tokens[1][row]
    state = seed + np.uint64(size)
    for k in range(0, size, 8):
        state = (state ^ words[start + k] & _PREFIX_MASKS[min(size - k, 8)]) * _MULTIPLIER
        state ^= state >> _HALF_WORD_BITS
    slot = np.int64(state * _MULTIPLIER >> _HALF_WORD_BITS) & slots.size - 1
    while slots[slot] != _EMPTY_SLOT:
        entry_start = vocabulary[1][slots[slot]]
        is_equal, k = vocabulary[2][slots[slot]] - entry_start == size, 0
        while is_equal and k < size:
            difference = words[start + k] ^ vocabulary[0][entry_start + k]
            is_equal = not difference & _PREFIX_MASKS[min(size - k, 8)]
            k += 8
        if is_equal:
            break
        slot = slot + 1 & slots.size - 1
    return int(slot)


def _list_bytes(words: Array, starts: Array, stops: Array) -> list[bytes]:
    """Convert the result of ``make_word_spans`` to ``bytes`` objects."""
    data = np.ascontiguousarray(words[:, None].view(np.uint8)[:, 0])
    return list(opsrt.strings_from_buffer(data, starts, stops, np.dtype(object)))


def _map_tokens(tokens: list[Any], mapping: dict[Any, int], oov_id: int) -> Array:
    return np.fromiter(map(mapping.get, tokens, repeat(oov_id)), np.int64, len(tokens))


def _look_up_spans_python(*arguments: Any) -> int:
    tokens, entries = _list_bytes(*arguments[:3]), _list_bytes(*arguments[3:6])
    (oov_id, ids), (mapping, duplicate_index) = arguments[-2:], build_id_mapping(entries)
    ids[:] = _map_tokens(tokens, mapping, oov_id)
    return duplicate_index


@opsrt.loop(numpy=_look_up_spans_python)
def _look_up_spans(
    words: Array,
    starts: Array,
    stops: Array,
    entry_words: Array,
    entry_starts: Array,
    entry_stops: Array,
    slots: Array,
    seed: np.uint64,
    oov_id: int,
    ids: Array,
) -> int:
    """Insert the entries in the hash table ``slots``, then write each token's id to ``ids``.

    Returns the index of the first duplicate entry, or -1.
    """
    vocabulary = entry_words, entry_starts, entry_stops
    for row in range(entry_starts.size):
        slot = _find_slot(vocabulary, row, vocabulary, slots, seed)
        if slots[slot] != _EMPTY_SLOT:
            return row
        slots[slot] = row
    for row in range(ids.size):
        found = slots[_find_slot((words, starts, stops), row, vocabulary, slots, seed)]
        ids[row] = oov_id if found == _EMPTY_SLOT else found
    return -1


def _look_up_strings(tokens: Array, vocabulary: Array, oov_id: int) -> tuple[Array, int]:
    """Return the ids of ``tokens``, and the index of the first duplicate entry or -1."""
    slots = opsrt.full([4 << vocabulary.size.bit_length()], _EMPTY_SLOT, np.int32)
    ids = opsrt.empty(tokens.shape, np.int64)
    spans = *make_word_spans(tokens), *make_word_spans(vocabulary)
    return ids, _look_up_spans(*spans, slots, _SEED, oov_id, ids)


def _look_up_integers(tokens: Array, vocabulary: Array, oov_id: int) -> tuple[Array, int]:
    """Return the ids of ``tokens``, and the index of the first duplicate entry or -1."""
    size = vocabulary.size
    keys = np.concatenate([vocabulary, tokens], out=opsrt.empty([size + tokens.size], tokens.dtype))
    # Codes count up in order of first appearance, so a distinct entry's code is its index.
    values, codes = opsrt.factorize_values(keys)
    duplicates = np.flatnonzero(codes[:size] != np.arange(size))
    id_by_code = np.arange(values.size, dtype=np.int64)
    id_by_code[size:] = oov_id
    ids = opsrt.take_into(opsrt.empty(tokens.shape, np.int64), id_by_code, codes[size:, None])
    return ids, int(duplicates[0]) if duplicates.size else -1


def _infer_shape(strings: Shape, vocabulary: Shape) -> Shape:
    if len(vocabulary) != 1 or (vocabulary[0] or 0) >= 2**30:
        raise opsrt.ShapeError(
            f"'vocabulary' needs a vector of under 2**30 entries, got shape {vocabulary}"
        )
    return strings


@opsrt.op(shape=_infer_shape, dtype=lambda: np.int64, batch=count_all_axes)
def vocabulary_lookup(
    strings: TokenArray,
    vocabulary: Annotated[TokenArray, opsrt.Like("strings")],
    *,
    oov_id: Annotated[int, opsrt.Between(-(2**63), 2**63 - 1)] = -1,
) -> opsrt.Int64:
    """Give each string or integer its int64 index in the vector ``vocabulary``, or else ``oov_id``.

    Strings match byte for byte, as in TensorFlow's ``StaticHashTable``, and an entry that occurs
    twice is an error. Small batches share one index of the vocabulary, which is rebuilt if its
    contents change. Pass text as a ``StringDType`` array, to avoid a conversion on every call.

    >>> ops.vocabulary_lookup([["b", "?"], ["a", "b"]], ["a", "b"]).tolist()
    [[1, -1], [0, 1]]
    >>> ops.vocabulary_lookup([907, 5, 12], np.array([12, 907]), oov_id=2)
    array([1, 2, 0])
    """
    tokens = strings.reshape(-1)
    # For a large batch, building a faster table costs less than the dictionary lookups would.
    if opsrt.reaches_threshold(2 * tokens.size, vocabulary.size):
        look_up = _look_up_integers if tokens.dtype.kind in "iu" else _look_up_strings
        ids, duplicate_index = look_up(tokens, vocabulary, oov_id)
    else:
        index = get_vocabulary_index(vocabulary)
        ids = _map_tokens(tokens.tolist(), index.ids, oov_id)
        duplicate_index = index.duplicate_index
    if duplicate_index >= 0:
        entry = reprlib.repr(vocabulary.item(duplicate_index))
        raise opsrt.ArgumentError(
            f"'vocabulary' needs distinct entries, got {entry} again at [{duplicate_index}]"
        )
    return ids.reshape(strings.shape)


@vocabulary_lookup.strategy
def _(draw: Any) -> dict[str, Any]:
    entries = draw.array("vocabulary", [draw.size()])
    return {"vocabulary": np.array(list(dict.fromkeys(entries.tolist())), entries.dtype)}
