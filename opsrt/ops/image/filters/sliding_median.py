"""Medians from a histogram that is updated as the window slides along a row."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array

MAX_BYTE_WINDOW_AREA = 2**15 - 1  # the top bit of each 16-bit count holds a comparison's result

# A byte histogram has a coarse level for the high four bits, and 16 fine levels for the low four.
# Each level is 16 cumulative 16-bit counts in four words, so one addition updates four counts.
_COARSE_LEVEL = 16
_LANE_ONES = np.uint64(0x0001000100010001)
_LANE_TOP_BITS = np.uint64(0x8000800080008000)
# Row v counts the value v: lane k is 1 if v < k. Lane 0 is therefore 0.
_UNIT_COUNTS = np.triu(np.ones((16, 16), "<u2"), 1).view("<u8").astype(np.uint64)
_STRIP_WIDTH = 256  # output columns whose histograms stay in the cache together
_FANOUT_BITS = 4

type _Words = tuple[Any, Any, Any, Any]


@opsrt.loop
def _load_words(table: Array, row: Any) -> _Words:
    index = np.uint64(row)
    return table[index, 0], table[index, 1], table[index, 2], table[index, 3]


@opsrt.loop
def _store_words(table: Array, row: Any, words: _Words) -> None:
    index = np.uint64(row)
    table[index, 0], table[index, 1], table[index, 2], table[index, 3] = words


@opsrt.loop
def _add_words(a: _Words, b: _Words) -> _Words:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@opsrt.loop
def _subtract_words(a: _Words, b: _Words) -> _Words:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@opsrt.loop
def _find_bin(counts: _Words, rank: Any) -> Any:
    """Return the last bin whose cumulative count in ``counts`` is at most ``rank``."""
    bound = np.uint64(rank) * _LANE_ONES | _LANE_TOP_BITS
    flags = np.uint64(0)
    for word in counts:
        flags += ((bound - word) & _LANE_TOP_BITS) >> np.uint64(15)
    return np.int64(flags * _LANE_ONES >> np.uint64(48)) - 1


@opsrt.loop
def _update_columns(columns: Array, pixels: Array, column_count: int, is_entering: bool) -> None:
    """Add each of ``pixels`` to its column's histogram if ``is_entering``, or else remove it."""
    for x in range(len(pixels)):
        value = np.int64(pixels[x])
        for level, digit in ((_COARSE_LEVEL, value >> 4), (value >> 4, value & 15)):
            row = level * column_count + x
            counts, unit = _load_words(columns, row), _load_words(_UNIT_COUNTS, digit)
            counts = _add_words(counts, unit) if is_entering else _subtract_words(counts, unit)
            _store_words(columns, row, counts)


@opsrt.loop
def _sum_columns(columns: Array, first: int, width: int) -> _Words:
    counts: _Words = _load_words(columns, first)
    for row in range(first + 1, first + width):
        counts = _add_words(counts, _load_words(columns, row))
    return counts


@opsrt.loop
def _slide_window(columns: Array, counts: _Words, first: int, width: int) -> _Words:
    """Return ``counts`` of the ``width`` columns from ``first``, moved right by one column."""
    entering, leaving = _load_words(columns, first + width), _load_words(columns, first)
    moved: _Words = _subtract_words(_add_words(counts, entering), leaving)
    return moved


@opsrt.loop
def _write_row_medians(
    columns: Array, windows: Array, positions: Array, width: int, rank: int, medians: Array
) -> None:
    """Write one row of ``medians`` from the histograms ``columns``.

    ``windows`` and ``positions`` are scratch. They hold the window's counts for each level, and the
    x to which those belong: a fine level is brought up to date only when it contains the median.
    """
    column_count = len(columns) // (_COARSE_LEVEL + 1)
    for level in range(_COARSE_LEVEL):
        positions[level] = -width
    coarse = _sum_columns(columns, _COARSE_LEVEL * column_count, width)
    for x in range(len(medians)):
        level = _find_bin(coarse, rank)
        _store_words(windows, _COARSE_LEVEL, coarse)
        word = windows[_COARSE_LEVEL, np.uint64(level >> 2)]
        lower_count = np.int64(word >> np.uint64(16 * (level & 3))) & 0xFFFF
        first, position = level * column_count, positions[np.uint64(level)]
        if 2 * (x - position) >= width:
            fine = _sum_columns(columns, first + x, width)
        else:
            fine = _load_words(windows, level)
            for column in range(first + position, first + x):
                fine = _slide_window(columns, fine, column, width)
        _store_words(windows, level, fine)
        positions[np.uint64(level)] = x
        medians[x] = 16 * level + _find_bin(fine, rank - lower_count)
        coarse = _slide_window(columns, coarse, _COARSE_LEVEL * column_count + x, width)


@opsrt.loop
def _write_byte_medians(
    start: int,
    stop: int,
    worker: int,
    padded: Array,
    strip_width: int,
    columns: Array,
    windows: Array,
    positions: Array,
    medians: Array,
) -> None:
    """Write the strips ``start`` to ``stop`` of ``medians``, each ``strip_width`` columns wide.

    This is Perreault and Hébert's algorithm: each column has a histogram of the window's height.
    ``columns``, ``windows`` and ``positions`` have scratch for each ``worker``; ``columns`` is zero
    before and after a strip.
    """
    height, width = padded.shape[0] - medians.shape[0] + 1, padded.shape[1] - medians.shape[1] + 1
    histograms, column_count = columns[worker], strip_width + width
    for left in range(start * strip_width, stop * strip_width, strip_width):
        right = left + strip_width
        for y in range(len(padded) + height - 1):
            if y < len(padded):
                _update_columns(histograms, padded[y, left : right + width - 1], column_count, True)
            top = y - height + 1
            if 0 <= top < len(medians):
                row, rank = medians[top, left:right], height * width // 2
                _write_row_medians(histograms, windows[worker], positions[worker], width, rank, row)
            if top >= 0:
                leaving = padded[top, left : right + width - 1]
                _update_columns(histograms, leaving, column_count, False)


def _allocate_medians(padded: Array, height: int, width: int, dtype: Any) -> Array:
    return opsrt.empty((padded.shape[0] - height + 1, padded.shape[1] - width + 1), dtype)


def compute_byte_medians(padded: Array, height: int, width: int) -> Array:
    """Return the median of each ``height`` by ``width`` window of the uint8 matrix ``padded``.

    The window's area is odd, and at most ``MAX_BYTE_WINDOW_AREA``.
    """
    medians = _allocate_medians(padded, height, width, np.uint8)
    strip_width, worker_count = max(_STRIP_WIDTH, 2 * width), opsrt.get_settings().threads
    strip_width = min(strip_width, medians.shape[1])
    columns = np.zeros((worker_count, (_COARSE_LEVEL + 1) * (strip_width + width), 4), np.uint64)
    # Two spare cache lines keep each worker's scratch apart from the next one's.
    windows = np.empty((worker_count, _COARSE_LEVEL + 5, 4), np.uint64)
    positions = np.empty((worker_count, _COARSE_LEVEL + 16), np.int64)
    _write_byte_medians.parallel(
        -(-medians.shape[1] // strip_width),
        15 * medians.size,
        np.require(padded, requirements=["C", "W"]),
        strip_width,
        columns,
        windows,
        positions,
        medians,
    )
    return medians


@opsrt.loop
def _update_tree(tree: Array, offsets: Array, column: Array, change: int) -> None:
    """Add ``change`` to the count of each rank in ``column``, at every level of ``tree``."""
    for level in range(len(offsets)):
        offset, shift = offsets[level], _FANOUT_BITS * level
        for rank in column:
            tree[np.uint64(offset + (rank >> shift))] += change


@opsrt.loop
def _write_rank_medians(
    start: int, stop: int, worker: int, ranks: Array, offsets: Array, trees: Array, medians: Array
) -> None:
    """Write the rows ``start`` to ``stop`` of ``medians``.

    ``trees[worker]`` is a histogram that is zero before and after a row. Its level ``k`` starts at
    ``offsets[k]``, and counts the ranks without their lowest ``k * _FANOUT_BITS`` bits.
    """
    height, width = ranks.shape[0] - medians.shape[0] + 1, ranks.shape[1] - medians.shape[1] + 1
    tree = trees[worker]
    for y in range(start, stop):
        for x in range(ranks.shape[1] + width - 1):
            if x < ranks.shape[1]:
                _update_tree(tree, offsets, ranks[y : y + height, x], 1)
            left = x - width + 1
            if 0 <= left < medians.shape[1]:
                node, remaining_count = 0, height * width // 2
                for offset in offsets[::-1]:
                    node <<= _FANOUT_BITS
                    while tree[offset + node] <= remaining_count:
                        remaining_count -= tree[offset + node]
                        node += 1
                medians[y, left] = node
            if left >= 0:
                _update_tree(tree, offsets, ranks[y : y + height, left], -1)


def compute_rank_medians(ranks: Array, height: int, width: int) -> Array:
    """Return the median of each ``height`` by ``width`` window of the matrix ``ranks``.

    The ranks are integers from 0, and the memory needed grows with the greatest.
    """
    max_rank = int(ranks.max())
    shifts = range(0, max(max_rank.bit_length(), 1), _FANOUT_BITS)
    offsets = np.cumsum([0, *((max_rank >> shift) + 1 for shift in shifts)])
    # 32 spare counts keep each worker's tree apart from the next one's.
    trees = np.zeros((opsrt.get_settings().threads, offsets[-1] + 32), np.int32)
    medians = _allocate_medians(ranks, height, width, np.int64)
    _write_rank_medians.parallel(
        len(medians),
        10 * height * medians.size,
        ranks.astype(np.int64, order="C"),
        offsets[:-1],
        trees,
        medians,
    )
    return medians
