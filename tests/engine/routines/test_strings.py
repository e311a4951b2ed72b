import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opsrt
from tests.texts import LINES, make_bytes, make_text

EVERY_LENGTH = [("é" * (n // 2) + "\0" * (n % 2)) for n in (*range(70), 255, 256, 257)]
for_text_and_bytes = pytest.mark.parametrize("make_strings", [make_text, make_bytes])


@for_text_and_bytes
def test_round_trip(engine, make_strings):
    lines = (LINES + EVERY_LENGTH)[::-1]
    strings = make_strings(lines[::-1])[::-1]
    lengths = opsrt.get_byte_lengths(strings)
    assert lengths.tolist() == [len(line.encode()) for line in lines]
    stops = np.cumsum(lengths + 1)
    buffer = np.full(stops[-1], ord("|"), np.uint8)
    opsrt.strings_to_buffer(strings, buffer, stops - lengths)
    assert buffer.tobytes().decode() == "|" + "|".join(lines)
    restored = opsrt.strings_from_buffer(buffer, stops - lengths, stops, strings.dtype)
    assert (restored.dtype, restored.tolist()) == (strings.dtype, strings.tolist())


@for_text_and_bytes
def test_spans_outside_the_buffer_are_rejected(engine, make_strings):
    strings, buffer = make_strings(["ab", "c"]), np.zeros(4, np.uint8)
    for starts in [-1, 2], [0, 1], [0, 4], [0, 2**63 - 1], [0]:
        with pytest.raises(opsrt.ArgumentError):
            opsrt.strings_to_buffer(strings, buffer, np.array(starts))
    for start, stop in (-1, 1), (2, 1), (0, 5):
        with pytest.raises(opsrt.ArgumentError):
            opsrt.strings_from_buffer(buffer, np.array([start]), np.array([stop]), strings.dtype)
    assert strings[0] in ("ab", b"ab")  # would deadlock if the allocator were still locked


def test_non_bytes_objects_are_rejected(engine):
    with pytest.raises(opsrt.DTypeError):
        opsrt.get_byte_lengths(np.array([b"a", "b"], object))


def test_overlapping_spans_count_against_the_limit():
    starts = np.zeros(100, np.int64)
    with opsrt.config(max_bytes=5000), pytest.raises(opsrt.ShapeError, match="10,000 bytes"):
        opsrt.strings_from_buffer(np.zeros(100, np.uint8), starts, starts + 100, np.dtype("T"))


def test_bytes_objects_have_exact_reference_counts(engine):
    buffer, starts = np.zeros(20, np.uint8), np.zeros(5, np.int64)
    strings = opsrt.strings_from_buffer(buffer, starts, np.array([3, 4, 3, 9, 3]), np.dtype(object))
    assert strings.tolist() == [bytes(n) for n in (3, 4, 3, 9, 3)]
    retained, reference = [strings[0], strings[1], strings[3]], [bytes(3)]
    del strings
    assert list(map(sys.getrefcount, retained)) == list(map(sys.getrefcount, reference)) * 3


def test_threads_share_one_input():
    strings = make_text(LINES * 100)
    expected = [token for line in LINES * 100 for token in line.split(" ")]

    def split(_):
        with opsrt.config(engine="compiled"):
            return strings.tolist() and opsrt.ops.string_split(strings, " ").values.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert all(tokens == expected for tokens in pool.map(split, range(16)))
