"""Checks that opsrt and its peers agree on a benchmark case, then times them in turn."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

import opsrt

SIZES = {
    "64x64": (64, 64),
    "640x480": (480, 640),
    "1080p": (1080, 1920),
    "4K": (2160, 3840),
    "1001x777": (777, 1001),
}
# A call this long is timed once per block, because cold caches add little to it.
_LONG_CALL_SECONDS = 0.04
# A peer with long calls gets no further blocks if another peer is this many times faster.
_ELIMINATION_FACTOR = 3


@dataclass
class BenchmarkCase:
    """One computation, as functions that take no arguments and return NumPy arrays.

    Attributes:
        function: The computation in opsrt.
        peers: The same computation in each peer library, by name.
        tolerance: The largest absolute difference allowed between the results.
        check_agreement: Replaces the default comparison. It is called with opsrt's result, a
            peer's result and that peer's name, and raises if they differ.
        transferred: The arrays that are read and written. A copy of as many bytes is timed too.
    """

    function: Callable
    peers: dict[str, Callable]
    tolerance: float = 0
    check_agreement: Callable | None = None
    transferred: list = field(default_factory=list)


@dataclass
class BenchmarkRow:
    """One row of a benchmark table.

    Attributes:
        op: The name of the op, or of the chain of ops.
        case: A description of the inputs.
        build: Creates the inputs and returns the `BenchmarkCase`.
        headline: Whether this is the op's main case, which counts in the headline mean.
        call_only: Whether the op touches no element, as a view does. Such a row is in no mean.
    """

    op: str
    case: str
    build: Callable[[], BenchmarkCase]
    headline: bool = False
    call_only: bool = False


@dataclass(frozen=True)
class TimingOptions:
    """How long to measure. Every contender gets the same schedule.

    Attributes:
        round_count: The number of timed blocks for each contender.
        block_seconds: The minimum duration of a block of repeated calls.
        settle_seconds: The pause before a block, in which the previous contender's worker
            threads stop spinning.
    """

    round_count: int = 3
    block_seconds: float = 0.012
    settle_seconds: float = 0.012


@dataclass
class Measurement:
    """The median seconds per call that were measured for one `BenchmarkRow`."""

    op: str
    case: str
    headline: bool
    call_only: bool
    seconds: float
    peer_seconds: dict[str, float]
    copy_seconds: float | None

    @property
    def fastest_peer(self):
        return min(self.peer_seconds, key=self.peer_seconds.get)

    @property
    def speedup(self):
        return self.peer_seconds[self.fastest_peer] / self.seconds


@cache
def _load_astronaut():
    from skimage import data

    return data.astronaut()


def load_photograph(shape, channels=1, dtype="uint8"):
    """Return a photograph that is mirrored to fill `shape`, a key of `SIZES` or (height, width).

    A floating-point `dtype` gives values in [0, 1].
    """
    height, width = SIZES.get(shape, shape)
    padding = (0, height), (0, width), (0, 0)
    rgb = np.pad(_load_astronaut(), padding, "symmetric")[:height, :width]
    image = rgb[..., 1] if channels == 1 else rgb[..., np.arange(channels) % 3]
    return np.ascontiguousarray(image / 255 if np.dtype(dtype).kind == "f" else image, dtype)


def list_outputs(result):
    """Return a function's single output, or its tuple of outputs, as a list."""
    return list(result) if isinstance(result, tuple | list) else [result]


def check_case(case):
    """Raise `AssertionError` if a peer's result differs from opsrt's."""
    result = case.function()
    outputs = [np.array(output) for output in list_outputs(result)]  # a peer may share `out=`
    for name, peer in case.peers.items():
        if case.check_agreement:
            actual = outputs if isinstance(result, tuple | list) else outputs[0]
            case.check_agreement(actual, peer(), name)
            continue
        for actual, peer_output in zip(outputs, list_outputs(peer()), strict=True):
            expected = np.asarray(peer_output).reshape(actual.shape)
            if case.tolerance:
                is_equal = np.allclose(actual, expected, 0, case.tolerance, equal_nan=True)
            else:
                is_equal = np.array_equal(actual, expected)
            assert is_equal, f"{name} differs from opsrt by more than {case.tolerance}"


def time_call(function):
    """Return the seconds that one call of `function` takes."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_block(function, options):
    """Return the median seconds per call over one block, without its first, cold call."""
    time.sleep(options.settle_seconds)
    cold_seconds = time_call(function)
    if cold_seconds > _LONG_CALL_SECONDS:
        return cold_seconds
    samples, deadline = [], time.perf_counter() + options.block_seconds
    while not samples or time.perf_counter() < deadline:
        samples.append(time_call(function))
    return statistics.median(samples)


def make_threaded_copy(arrays):
    """Return a function that reads and writes as many bytes in total as `arrays` hold."""
    import torch

    source = torch.ones(sum(array.nbytes for array in arrays) // 8 + 1)
    target = torch.empty_like(source)
    return lambda: target.copy_(source)


def measure_row(row, options):
    """Return the steady-state `Measurement` of `row`.

    The agreement check also compiles every contender, as repeated calls would.
    """
    case = row.build()
    with opsrt.config(engine="compiled"):
        check_case(case)
    contenders = {"opsrt": case.function, **case.peers}
    if case.transferred:
        contenders["copy"] = make_threaded_copy(case.transferred)
    blocks = {name: [] for name in contenders}
    names = list(contenders)
    for _ in range(options.round_count):
        for name in names:
            blocks[name].append(time_block(contenders[name], options))
        fastest_seconds = min(max(blocks[name]) for name in case.peers)
        cutoff = max(_ELIMINATION_FACTOR * fastest_seconds, _LONG_CALL_SECONDS)
        # Reversing the order gives each contender a different predecessor in the next round.
        names = [
            name for name in reversed(names) if name not in case.peers or min(blocks[name]) < cutoff
        ]
    medians = {name: statistics.median(seconds) for name, seconds in blocks.items()}
    seconds, copy_seconds = medians.pop("opsrt"), medians.pop("copy", None)
    return Measurement(
        row.op, row.case, row.headline, row.call_only, seconds, medians, copy_seconds
    )
