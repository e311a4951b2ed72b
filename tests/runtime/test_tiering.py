import pytest

import opsrt
from opsrt.runtime import tiering
from tests.runtime.scripts import run_script


@pytest.fixture
def profile():
    with opsrt.config(engine="auto"):
        yield tiering.get_profile(object())


def test_time_accumulates_under_one_key():
    key = object()
    with opsrt.config(engine="auto"):
        assert not tiering.get_profile(key).should_compile(10, 0.001)
        for _ in range(300):
            tiering.get_profile(key).add_time(0.001)
        assert tiering.get_profile(key).should_compile(10, 0.001)
        assert not tiering.get_profile(object()).should_compile(10, 0.001)


@pytest.mark.parametrize("instruction_count", [1, 30, 600, 5000])
def test_pause_is_bounded_by_interpreted_time(profile, instruction_count):
    while not profile.should_compile(instruction_count, 0.002):
        profile.add_time(0.002)
    pause = tiering.estimate_compile_seconds(instruction_count)
    assert pause - 0.2 <= profile.interpreted_seconds <= pause + 0.05


def test_long_call_compiles_and_short_calls_reuse_its_code(profile):
    assert profile.should_compile(600, 60.0)
    assert profile.should_compile(600, 0.0)


def test_engine_setting_overrides_the_threshold(profile):
    with opsrt.config(engine="numpy"):
        assert not profile.should_compile(1, 60.0)
    with opsrt.config(engine="compiled"):
        assert profile.should_compile(5000, 0.0)


def test_llvm_is_loaded_only_after_many_calls(tmp_path):
    code = """
        print(is_derivative_correct(), list_heavy_modules())
        for _ in range(300):
            ops.derivative(gray)
        print(is_derivative_correct(), list_heavy_modules())
    """
    assert run_script(code, OPSRT_CACHE_DIR=tmp_path) == "True []\nTrue ['llvmlite']"


def test_numpy_engine_never_compiles():
    code = """
        for _ in range(60):
            ops.derivative(gray)
        ops.canny(gray[:99], 50, 99)
        opsrt.loop(lambda values: values[0] + values[1])(gray[0])
        print(list_heavy_modules())
    """
    assert "llvmlite" not in run_script(code, OPSRT_ENGINE="numpy")
