import ctypes
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.runtime.scripts import run_script


def test_concurrent_callers_get_their_own_results(engine):
    def check_derivatives(seed):
        image = np.random.default_rng(seed).integers(0, 256, (300 + seed % 3, 900), np.uint8)
        with opsrt.config(engine=engine, threads=3):
            results = [ops.derivative(image).gy[1:-1] for _ in range(10)]
        return all((result == image[2:].astype(int) - image[:-2]).all() for result in results)

    with ThreadPoolExecutor(8) as executor:
        assert all(executor.map(check_derivatives, range(24)))


def test_each_visits_every_item_once():
    visited = []
    with opsrt.config(threads=4):
        opsrt.each(visited.append, range(50_000))
    assert sorted(visited) == list(range(50_000))


def test_in_place_op_updates_every_element_once(engine):
    values = np.zeros(6_000_000, np.uint8)
    with opsrt.config(threads=4):
        for _ in range(20):
            ops.add(values, 1, out=values)
    assert (values == 20).all()


def test_each_propagates_errstate_to_workers_and_errors_from_them():
    barrier, caller = threading.Barrier(2, timeout=60), threading.current_thread()

    def divide_in_worker(_):
        barrier.wait()
        if threading.current_thread() is not caller:
            np.ones(1) / 0

    with opsrt.config(threads=2), np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        opsrt.each(divide_in_worker, range(2))


@pytest.mark.skipif(sys.platform != "linux", reason="edits glibc's fenv_t")
def test_workers_follow_the_callers_flush_to_zero_mode(engine):
    word_index, flush_bits = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}[platform.machine()]
    c_library, original = ctypes.CDLL(None), (ctypes.c_uint32 * 16)()
    c_library.fegetenv(original)
    flushing = type(original)(*original)
    flushing[word_index] |= flush_bits
    subnormals, one = np.full(4_000_000, 1e-39, np.float32), np.ones(1, np.float32)

    def count_nonzero_products():
        with opsrt.config(threads=3):
            products = (ops.multiply(subnormals, one) for _ in range(25))
            return {np.count_nonzero(product.view(np.int32)) for product in products}

    assert count_nonzero_products() == {subnormals.size}
    c_library.fesetenv(flushing)
    try:
        assert count_nonzero_products() == {0}
    finally:
        c_library.fesetenv(original)
    assert count_nonzero_products() == {subnormals.size}


def test_ops_return_under_gevent():
    pytest.importorskip("gevent")
    code = """
        with opsrt.config(engine="numpy"):
            expected = ops.gaussian5x5(gray)
        with opsrt.config(engine="compiled"):
            print(all((ops.gaussian5x5(gray) == expected).all() for _ in range(30)))
    """
    setup = "from gevent import monkey; monkey.patch_all()"
    assert run_script(code, setup=setup, OPSRT_NUM_THREADS=3) == "True"
