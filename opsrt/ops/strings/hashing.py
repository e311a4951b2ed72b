"""Feature hashing with FarmHash's Fingerprint64, which is identical on every platform."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.strings.spans import count_all_axes, infer_same, make_word_spans

type Word = Any  # a uint64
type WordPair = tuple[Word, Word]

# All arithmetic wraps in uint64. The constants have that dtype too, because Numba promotes a mix
# of signed and unsigned operands.
_K0, _K1, _K2 = map(np.uint64, (0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F))
_BYTE_MASK, _HALF_WORD_MASK = np.uint64(0xFF), np.uint64(0xFFFFFFFF)
_BLOCK_BYTES = 64


@opsrt.loop
def _rotate_right(word: Word, bit_count: int) -> Word:
    return word >> np.uint64(bit_count) | word << np.uint64(64 - bit_count)


@opsrt.loop
def _shift_mix(word: Word) -> Word:
    return word ^ word >> np.uint64(47)


@opsrt.loop
def _hash_pair(first: Word, second: Word, multiplier: Word) -> Word:
    mixed = _shift_mix((first ^ second) * multiplier)
    return _shift_mix((second ^ mixed) * multiplier) * multiplier


@opsrt.loop
def _hash_short(words: Array, start: int, stop: int) -> Word:
    """Hash up to 16 bytes. ``words[k]`` holds the 8 bytes at offset ``k``, here and below."""
    length = np.uint64(stop - start)
    multiplier = _K2 + length + length
    if stop - start >= 8:
        head, tail = words[start] + _K2, words[stop - 8]
        first = _rotate_right(tail, 37) * multiplier + head
        return _hash_pair(first, (_rotate_right(head, 25) + tail) * multiplier, multiplier)
    if stop - start >= 4:
        head, tail = words[start] & _HALF_WORD_MASK, words[stop - 4] & _HALF_WORD_MASK
        return _hash_pair(length + (head << np.uint64(3)), tail, multiplier)
    if stop == start:
        return _K2
    middle = words[(start + stop) // 2] & _BYTE_MASK
    head = (words[start] & _BYTE_MASK) + (middle << np.uint64(8))
    tail = length + ((words[stop - 1] & _BYTE_MASK) << np.uint64(2))
    return _shift_mix(head * _K2 ^ tail * _K0) * _K2


@opsrt.loop
def _hash_medium(words: Array, start: int, stop: int) -> Word:
    """Hash the 17 to 64 bytes from ``start`` to ``stop``."""
    multiplier, is_single_round = _K2 + np.uint64(2 * (stop - start)), stop - start <= 32
    a, b = words[start] * (_K1 if is_single_round else _K2), words[start + 8]
    c, d = words[stop - 8] * multiplier, words[stop - 16] * _K2
    mixed = _rotate_right(a + b, 43) + _rotate_right(c, 30) + d
    digest = _hash_pair(mixed, a + _rotate_right(b + _K2, 18) + c, multiplier)
    if is_single_round:
        return digest
    e, f = words[start + 16] * multiplier, words[start + 24]
    g, h = (mixed + words[stop - 32]) * multiplier, (digest + words[stop - 24]) * multiplier
    mixed = _rotate_right(e + f, 43) + _rotate_right(g, 30) + h
    return _hash_pair(mixed, e + _rotate_right(f + a, 18) + g, multiplier)


@opsrt.loop
def _hash_half_block(words: Array, start: int, a: Word, b: Word) -> WordPair:
    """Mix the 32 bytes at ``start`` with the seeds ``a`` and ``b``."""
    first, last = a + words[start], words[start + 24]
    total = first + words[start + 8] + words[start + 16]
    return total + last, _rotate_right(b + first + last, 21) + _rotate_right(total, 44) + first


@opsrt.loop
def _hash_long(words: Array, start: int, stop: int) -> Word:
    """Hash over 64 bytes, block by block. The last block ends at ``stop``, so it may overlap."""
    seed, increment = np.uint64(81), np.uint64(113)
    x, y = seed * _K2 + words[start], seed * _K1 + increment
    z = _shift_mix(y * _K2 + increment) * _K2
    v0 = v1 = w0 = w1 = np.uint64(0)
    multiplier, weight = _K1, np.uint64(1)
    for offset in range(start, stop, _BLOCK_BYTES):
        block = min(offset, stop - _BLOCK_BYTES)
        if offset + _BLOCK_BYTES >= stop:
            multiplier, weight = _K1 + ((z & _BYTE_MASK) << np.uint64(1)), np.uint64(9)
            w0 += np.uint64(stop - offset - 1)
            v0 += w0
            w0 += v0
        x = _rotate_right(x + y + v0 + words[block + 8], 37) * multiplier ^ w1 * weight
        y = _rotate_right(y + v1 + words[block + 48], 42) * multiplier
        y += v0 * weight + words[block + 40]
        z = _rotate_right(z + w0, 33) * multiplier
        v0, v1 = _hash_half_block(words, block, v1 * multiplier, x + w0)
        w0, w1 = _hash_half_block(words, block + 32, z + w1, y + words[block + 16])
        x, z = z, x
    first = _hash_pair(v0, w0, multiplier) + _shift_mix(y) * _K0 + z
    return _hash_pair(first, _hash_pair(v1, w1, multiplier) + x, multiplier)


@opsrt.loop(same_in_python=True)
def _fill_buckets(
    first: int,
    last: int,
    _worker: int,
    words: Array,
    starts: Array,
    stops: Array,
    bucket_count: int,
    buckets: Array,
) -> None:
    """Write the fingerprint of each span, modulo ``bucket_count``, to ``buckets``."""
    for row in range(first, last):
        start, stop = starts[row], stops[row]
        if stop - start <= 16:
            fingerprint = _hash_short(words, start, stop)
        elif stop - start <= _BLOCK_BYTES:
            fingerprint = _hash_medium(words, start, stop)
        else:
            fingerprint = _hash_long(words, start, stop)
        buckets[row] = fingerprint % np.uint64(bucket_count)


@opsrt.op(shape=infer_same, dtype=lambda: np.int64, batch=count_all_axes)
def string_to_hash_bucket_fast(
    strings: opsrt.Strings, num_buckets: Annotated[int, opsrt.Between(1, 2**63 - 1)]
) -> opsrt.Int64:
    """Hash each string to a bucket below ``num_buckets``, as ``tf.strings.to_hash_bucket_fast``.

    The int64 bucket is FarmHash's ``Fingerprint64`` of the bytes (UTF-8, for text) modulo
    ``num_buckets``, so it is TensorFlow's, in every process. The hash is not cryptographic.

    >>> ops.string_to_hash_bucket_fast(["Hello", "TensorFlow", "2.x"], 3)
    array([0, 2, 2])
    """
    words, starts, stops = make_word_spans(strings)
    buckets = opsrt.empty(starts.shape, np.int64)
    work = 15 * buckets.size + words.size / 4
    _fill_buckets.parallel(buckets.size, work, words, starts, stops, num_buckets, buckets)
    return buckets.reshape(strings.shape)
