"""Changing shapes and numbers reuses machine code, and memory use stays bounded."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import opsrt
from opsrt import ops
from opsrt.runtime import llvm_jit
from tests.engine.tracing.support import assert_matches

IMAGE = np.random.default_rng(0).random((140, 200), np.float32)
OPTIONS = SimpleNamespace(sigma=1.0)


@pytest.fixture
def loaded_addresses(monkeypatch):
    """The set of compiled functions that are loaded during the test."""
    addresses, load_function = set(), llvm_jit.load_function

    def record_address(*args, **kwargs):
        addresses.add(address := load_function(*args, **kwargs))
        return address

    monkeypatch.setattr(llvm_jit, "load_function", record_address)
    with opsrt.config(engine="compiled", threads=1):
        yield addresses


@pytest.mark.parametrize(
    "function", [ops.gaussian5x5, opsrt.fuse(lambda x: x[1:] * 3 - np.sqrt(x[:-1]) / 7)]
)
def test_new_shapes_share_machine_code(function, loaded_addresses):
    for size in range(70, 140):
        function(IMAGE[:size, : size + 50].copy())
    assert len(loaded_addresses) <= 2


def test_new_numbers_share_machine_code(loaded_addresses):
    by_argument = opsrt.fuse(lambda x, sigma: np.floor(x * x / (2 * sigma**2)))
    by_attribute = opsrt.fuse(lambda x: np.ceil(x * x / (2 * OPTIONS.sigma**2)))
    for OPTIONS.sigma in np.linspace(0.1, 0.3, 20).tolist():
        assert_matches(
            by_argument(IMAGE, OPTIONS.sigma), by_argument.__wrapped__(IMAGE, OPTIONS.sigma)
        )
        assert_matches(by_attribute(IMAGE), by_attribute.__wrapped__(IMAGE))
    assert 1 <= len(loaded_addresses) <= 2


def test_captured_table_is_not_copied_for_each_shape(engine):
    table = np.arange(3 << 20, dtype=np.float64)
    look_up = opsrt.fuse(lambda indices: table[indices] * 2)
    look_up(np.arange(100))
    tracemalloc.start()
    for length in range(101, 161):
        assert_matches(look_up(np.arange(length)), table[:length] * 2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < table.nbytes / 2


def test_concatenation_of_short_rows_is_one_loop():
    report = opsrt.explain(lambda a: np.concatenate([a * 2, a * 3], -1), np.ones((4096, 64)))
    assert report.is_compiled
    assert not report.buffers


def test_long_chain_is_compiled_in_bounded_loops():
    def blur_repeatedly(image):
        for _ in range(40):
            image = ops.box3x3(image)
        return image

    image = np.uint8(IMAGE * 255)
    report = opsrt.explain(blur_repeatedly, image)
    assert report.is_compiled
    assert len(report.loops) > 1
    assert_matches(opsrt.fuse(blur_repeatedly)(image), blur_repeatedly(image))


@pytest.mark.parametrize("size", [3, 5000])
def test_loop_of_ten_thousand_steps(size):
    def relax_values(x):
        for _ in range(10_000):
            x = x * 0.999 + 1
        return x

    with opsrt.config(engine="numpy"):
        assert_matches(opsrt.fuse(relax_values)(np.ones(size)), relax_values(np.ones(size)))
