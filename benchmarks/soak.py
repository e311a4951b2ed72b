"""100,000 mixed calls from four threads, each checked against NumPy: python -m benchmarks.soak"""

import mmap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import opsrt
from opsrt import ops

THREAD_COUNT, ROUND_COUNT, CALLS_PER_TASK = 4, 10, 2500
scale_and_transpose = opsrt.fuse(lambda x, gain: (x * gain + 1).T)


def run_random_call(rng):
    """Call a random op with a random shape and attributes. Return (actual, expected)."""
    is_large = rng.random() < 0.02
    shape = tuple(rng.integers(1, 700 if is_large else 40, 2))
    x, gain = rng.random(shape, np.float32), float(rng.integers(1, 10**6)) / 1000
    gray = (x * 255).astype(np.uint8)
    match rng.integers(7):
        case 0:
            border = ["replicate", "reflect"][rng.integers(2)]
            padded = np.pad(gray.astype(int), ((1, 1), (0, 0)), border.replace("replicate", "edge"))
            return ops.derivative(gray, border=border).gy, padded[2:] - padded[:-2]
        case 1:
            return ops.lrelu(x - 0.5, alpha=gain), np.where(x > 0.5, x - 0.5, (x - 0.5) * gain)
        case 2:
            level = int(rng.integers(255))
            return ops.threshold(gray.T, level), (level < gray.T) * 255
        case 3:
            return ops.bincount(gray.astype(np.int32)), np.bincount(gray.ravel())
        case 4:
            doubled_shape = 2 * shape[0], 2 * shape[1]
            return ops.image_resize(x, doubled_shape, method="nearest"), x.repeat(2, 0).repeat(2, 1)
        case 5:
            lines = [" ".join(map(str, row)) for row in gray[:20, :20]]
            return ops.string_split(lines).values, " ".join(lines).split()
    return scale_and_transpose(x, np.float32(gain)), (x * gain + 1).T


def count_mismatches(seed):
    rng = np.random.default_rng(seed)
    return sum(not np.array_equal(*run_random_call(rng)) for _ in range(CALLS_PER_TASK))


def get_resident_megabytes():
    page_count = int(Path("/proc/self/statm").read_text().split()[1])
    return page_count * mmap.PAGESIZE / 1e6


def main():
    start, mismatch_count = time.perf_counter(), 0
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        for round_number in range(1, ROUND_COUNT + 1):
            first_seed = round_number * THREAD_COUNT
            seeds = range(first_seed, first_seed + THREAD_COUNT)
            mismatch_count += sum(pool.map(count_mismatches, seeds))
            call_count = round_number * THREAD_COUNT * CALLS_PER_TASK
            print(
                f"{call_count:,} calls, {mismatch_count} mismatches,"
                f" {get_resident_megabytes():.0f} MB, {time.perf_counter() - start:.0f} s"
            )
    raise SystemExit(bool(mismatch_count))


if __name__ == "__main__":
    main()
