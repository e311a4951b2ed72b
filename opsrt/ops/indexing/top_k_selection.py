"""Linear-time, mostly branch-free selection of the k largest elements of each row.

Elements are compared as keys: signed integers that sort in the order of the values, NaN last.
"""

import math
from functools import cache
from typing import Any

import numpy as np

import opsrt
from opsrt import Array

_MAX_RANKED_K = 64  # the largest k whose results are sorted by comparing all pairs
_ROW_BATCH_SIZE = 64  # short rows processed together, one per SIMD lane
# Up to this `length * (k + 1)`, scanning a row once per result is fastest.
_MAX_BATCHED_READS = 200
_TILE_SIZE = 1 << 18


@opsrt.fuse
def widen_to_32_bits(x: Array) -> Array:
    return x.astype(np.int32 if x.dtype.kind in "iu" else np.float32)


def _view_as_words(x: Array) -> tuple[Array, Any, Any]:
    """Return the bits of ``x`` as signed integers, and the two constants that map those to keys.

    ``sign_flip`` is the sign bit for unsigned dtypes, and ``infinity_bits`` the bit pattern of
    infinity for floats. Each is 0 for other dtypes.
    """
    x = widen_to_32_bits(x) if x.itemsize < 4 else x
    word_dtype = np.dtype(f"i{x.itemsize}")
    sign_flip = word_dtype.type(np.iinfo(word_dtype).min if x.dtype.kind == "u" else 0)
    infinity_bits = np.array(np.inf if x.dtype.kind == "f" else 0, x.dtype).view(word_dtype)[()]
    return opsrt.make_contiguous(x).view(word_dtype), sign_flip, infinity_bits


def _compute_keys(words: Array, sign_flip: Any, infinity_bits: Any) -> Array:
    """Map the results of ``_view_as_words`` to keys. All NaNs get one key, as do both zeros."""
    if not infinity_bits:
        return np.asarray(words ^ sign_flip)
    magnitude: Array = np.minimum(words & np.iinfo(words.dtype).max, infinity_bits + 1)
    keys: Array = np.where((words < 0) & (magnitude <= infinity_bits), -magnitude, magnitude)
    return keys


def _argsort_descending(keys: Array) -> Array:
    """Return the stable descending order of each row of ``keys``."""
    if keys.itemsize == 8 or keys.shape[1] > 2**32:
        return np.argsort(~keys, kind="stable")
    # Packing the index into the low half removes ties, so the fast unstable sort suffices.
    packed = (~keys).astype(np.int64) << 32 | np.arange(keys.shape[1])
    packed.sort()
    return np.asarray(packed & 0xFFFFFFFF)


def _select_numpy(*arguments: Any) -> None:
    """The NumPy version of both selection loops, which take seconds to compile."""
    words, sign_flip, infinity_bits, is_sorted, indices = arguments[3:8]
    (length, k), tile_rows = (words.shape[1], indices.shape[1]), _TILE_SIZE // words.shape[1] + 1
    for start in range(0, len(words), tile_rows):
        keys = _compute_keys(words[start : start + tile_rows], sign_flip, infinity_bits)
        threshold = np.partition(keys, length - k)[:, length - k, None]
        is_selected = keys >= threshold
        if np.count_nonzero(is_selected) > k * len(keys):
            is_tied = keys == threshold
            tie_quota = k - np.count_nonzero(keys > threshold, 1, keepdims=True)
            is_selected &= ~is_tied | (is_tied.cumsum(1) <= tie_quota)
        positions = np.flatnonzero(is_selected).reshape(-1, k)
        if is_sorted:
            positions = np.take_along_axis(positions, _argsort_descending(keys.take(positions)), 1)
        indices[start : start + tile_rows] = positions % length


@cache
def _make_selection_loops(key_bytes: int) -> tuple[Any, Any]:
    """Return the general and the short-row selection loop for keys of ``key_bytes`` bytes.

    The casts to ``word_type`` stop Numba from widening the SIMD lanes to 64 bits.
    """
    word_type: Any = np.int32 if key_bytes == 4 else np.int64
    sign_shift, max_key = 8 * key_bytes - 1, word_type(np.iinfo(word_type).max)

    @opsrt.loop
    def compute_key(bits: Any, sign_flip: Any, infinity_bits: Any) -> Any:
        magnitude, sign_mask = word_type(bits & max_key), word_type(bits >> sign_shift)
        signed = word_type((magnitude ^ sign_mask) - sign_mask)
        float_key = word_type(infinity_bits + 1) if magnitude > infinity_bits else signed
        return float_key if infinity_bits else word_type(bits ^ sign_flip)

    @opsrt.loop
    def count_at_least(keys: Array, threshold: Any) -> int:
        count = word_type(0)
        for j in range(len(keys)):
            count = word_type(count + (keys[j] >= threshold))
        return int(count)

    @opsrt.loop
    def find_threshold(keys: Array, k: int, slack: int) -> Any:
        """Bisect for a key that ``k`` to ``k + slack`` keys reach, or else the k-th largest."""
        low, high = max_key, word_type(~max_key)
        for j in range(len(keys)):
            low, high = min(low, keys[j]), max(high, keys[j])
        count = len(keys)
        while low < high and count > k + slack:
            middle = word_type((low | high) - ((low ^ high) >> 1))
            middle_count = count_at_least(keys, middle)
            has_enough = middle_count >= k
            low, high = middle if has_enough else low, high if has_enough else word_type(middle - 1)
            count = middle_count if has_enough else count
        return low

    @opsrt.loop
    def find_candidate_lanes(
        row: Array,
        sign_flip: Any,
        infinity_bits: Any,
        k: int,
        maxima: Array,
        candidate_lanes: Array,
    ) -> tuple[Any, int]:
        """Reduce ``row`` to per-lane ``maxima``, and list the lanes that may hold a result.

        Lane ``j`` holds the elements whose index is ``j`` modulo ``len(maxima)``. Returns a lower
        bound of the k-th largest key, and the number of entries written to ``candidate_lanes``.
        """
        lane_count = len(maxima)
        for j in range(lane_count):
            maxima[j] = compute_key(row[j], sign_flip, infinity_bits)
        for block_start in range(lane_count, len(row), lane_count):
            block = row[block_start : block_start + lane_count]
            for j in range(len(block)):
                maxima[j] = max(maxima[j], compute_key(block[j], sign_flip, infinity_bits))
        threshold, candidate_count = find_threshold(maxima, k, 1 + k // 4), 0
        for j in range(lane_count):
            candidate_lanes[np.uint64(candidate_count)] = j
            candidate_count += maxima[j] >= threshold
        return threshold, candidate_count

    @opsrt.loop
    def keep_largest(keys: Array, positions: Array, k: int) -> None:
        """Move the ``k`` largest ``keys`` and their ``positions`` to the front, preserving order.

        Among equal keys, the earliest are kept.
        """
        threshold, tie_quota, kept_count = find_threshold(keys, k, 0), k, 0
        for j in range(len(keys)):
            tie_quota -= keys[j] > threshold
        for j in range(len(keys)):
            key = keys[j]
            keys[np.uint64(kept_count)], positions[np.uint64(kept_count)] = key, positions[j]
            tie_quota -= key == threshold
            kept_count += (key > threshold) | ((key == threshold) & (tie_quota >= 0))

    @opsrt.loop(numpy=_select_numpy)
    def select_rows(
        start: int,
        stop: int,
        worker: int,
        words: Array,
        sign_flip: Any,
        infinity_bits: Any,
        is_sorted: bool,
        indices: Array,
        lane_count: int,
        scratch_keys: Array,
        scratch_positions: Array,
    ) -> None:
        """Write the positions of the largest elements of each row of ``words`` to ``indices``.

        Candidates are collected in the worker's scratch rows (for a long row, from its candidate
        lanes only), pruned to k whenever the scratch fills, and ranked if ``is_sorted``.
        """
        keys, positions, k = scratch_keys[worker], scratch_positions[worker], indices.shape[1]
        length, candidate_lanes = words.shape[1], positions[3 * lane_count + 1 :]
        for row_index in range(start, stop):
            row, result, threshold, candidate_count, block_start, count = (
                words[row_index],
                indices[row_index],
                max_key,
                0,
                0,
                0,
            )
            if 2 * lane_count <= length:
                threshold, candidate_count = find_candidate_lanes(
                    row, sign_flip, infinity_bits, k, keys[:lane_count], candidate_lanes
                )
            else:
                for j in range(length):
                    keys[j], positions[j] = compute_key(row[j], sign_flip, infinity_bits), j
                block_start = count = length
            while True:
                while block_start < length and count <= 2 * lane_count:
                    for j in range(candidate_count):
                        position = block_start + candidate_lanes[j]
                        if position >= length:
                            break
                        key = compute_key(row[np.uint64(position)], sign_flip, infinity_bits)
                        keys[np.uint64(count)], positions[np.uint64(count)] = key, position
                        count += key >= threshold
                    block_start += lane_count
                if not is_sorted or count > 2 * k + 8:  # always true when the scratch is full
                    keep_largest(keys[:count], positions, k)
                    count = k
                if block_start >= length:
                    break
            if not is_sorted:
                for j in range(k):
                    result[j] = positions[j]
                continue
            ranked = positions[count:]
            for j in range(count):
                rank = word_type(0)
                for other in range(-(-count // 8) * 8):
                    precedes = (keys[other] > keys[j]) | ((keys[other] == keys[j]) & (other < j))
                    rank = word_type(rank + (precedes & (other < count)))
                ranked[np.uint64(rank)] = positions[j]
            for j in range(k):
                result[j] = ranked[j]

    @opsrt.loop(numpy=_select_numpy)
    def select_short_rows(
        start: int,
        stop: int,
        worker: int,
        words: Array,
        sign_flip: Any,
        infinity_bits: Any,
        is_sorted: bool,
        indices: Array,
        scratch: Array,
        flat_words: Array,
        staging: Array,
    ) -> None:
        """Like ``select_rows``, with one row per SIMD lane and one scan of the rows per rank."""
        length, worker_scratch = words.shape[1], scratch[worker]
        flat_keys, tile = staging[worker], worker_scratch[:length]
        best, best_index, previous, previous_index = (
            worker_scratch[-1],
            worker_scratch[-2],
            worker_scratch[-3],
            worker_scratch[-4],
        )
        for batch_start in range(start, stop, _ROW_BATCH_SIZE):
            rows = words[batch_start : min(batch_start + _ROW_BATCH_SIZE, stop)]
            batch_words = flat_words[batch_start * length : (batch_start + len(rows)) * length]
            for j in range(len(batch_words)):
                flat_keys[j] = compute_key(batch_words[j], sign_flip, infinity_bits)
            for j in range(length):  # reversed, so that the first of equal keys is seen last
                for lane in range(len(rows)):
                    tile[j, lane] = flat_keys[np.uint64(lane * length + length - 1 - j)]
            for lane in range(len(rows)):
                best[lane], best_index[lane] = max_key, -1
            for rank in range(indices.shape[1]):
                for lane in range(len(rows)):
                    previous[lane], previous_index[lane], best[lane] = (
                        best[lane],
                        best_index[lane],
                        ~max_key,
                    )
                for reversed_index in range(length):
                    j, column = word_type(length - 1 - reversed_index), tile[reversed_index]
                    for lane in range(len(rows)):
                        key, previous_key, best_key, best_position = (
                            column[lane],
                            previous[lane],
                            best[lane],
                            best_index[lane],
                        )
                        is_unselected = (key < previous_key) | (
                            (key == previous_key) & (j > previous_index[lane])
                        )
                        is_better = is_unselected & (key >= best_key)
                        best[lane], best_index[lane] = (
                            key if is_better else best_key,
                            j if is_better else best_position,
                        )
                for lane in range(len(rows)):
                    indices[np.uint64(batch_start + lane), rank] = best_index[lane]

    return select_rows, select_short_rows


def select_top_indices(indices: Array, x: Array, is_sorted: bool) -> None:
    """Write the positions of the k largest along the last axis of ``x`` to ``indices`` (rows, k).

    They are in descending order of value if ``is_sorted``, or else in ascending order of position.
    """
    (row_count, k), length = indices.shape, x.shape[-1]
    words, sign_flip, infinity_bits = _view_as_words(x)
    words = words.reshape(row_count, length)
    select_rows, select_short_rows = _make_selection_loops(words.itemsize)
    worker_count, work = (
        min(opsrt.get_settings().threads, row_count),
        x.size / 4 + 20 * indices.size,
    )
    if (
        is_sorted
        and length * (k + 1) <= _MAX_BATCHED_READS
        and opsrt.reaches_threshold(row_count, _ROW_BATCH_SIZE)
    ):
        tiles = np.empty((worker_count, length + 4, _ROW_BATCH_SIZE), words.dtype)
        arguments = (
            indices,
            tiles,
            words.reshape(-1),
            np.empty_like(tiles).reshape(worker_count, -1),
        )
        select_short_rows.parallel(
            row_count, work, words, sign_flip, infinity_bits, True, *arguments
        )
        return
    # This lane count balances the search of the lane maxima against rereading the candidate lanes.
    lane_count = -(-max(math.isqrt(length * k), 2 * k) // 32) * 32
    scratch = [
        np.empty((worker_count, 4 * lane_count + 64), dtype) for dtype in (words.dtype, np.int64)
    ]
    sorts_in_loop = is_sorted and not opsrt.reaches_threshold(k, _MAX_RANKED_K + 1)
    select_rows.parallel(
        row_count,
        work,
        words,
        sign_flip,
        infinity_bits,
        sorts_in_loop,
        indices,
        lane_count,
        *scratch,
    )
    if is_sorted and not sorts_in_loop:
        selected_words = opsrt.empty(indices.shape, words.dtype)
        opsrt.take_into(selected_words, words, indices[..., None], 1, 1)
        order = _argsort_descending(_compute_keys(selected_words, sign_flip, infinity_bits))
        opsrt.take_into(indices, indices.copy(), order[..., None], 1, 1)
