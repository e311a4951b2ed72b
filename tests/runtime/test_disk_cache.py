import itertools
import os
import sys

from opsrt.runtime import disk_cache, llvm_jit
from opsrt.runtime.native_abi import layout
from tests.runtime.scripts import run_script


def test_new_size_or_float_attribute_compiles_nothing(tmp_path):
    code = """
        def count_entries():
            return len(os.listdir(os.environ["OPSRT_CACHE_DIR"]))
        ops.derivative(gray), ops.lrelu(gray / 2, alpha=0.1)
        initial_count = count_entries()
        ops.derivative(gray[:333, :777].copy()), ops.lrelu(gray[:50] / 2, alpha=0.7)
        print(initial_count > 0, count_entries() - initial_count)
    """
    assert run_script(code, OPSRT_CACHE_DIR=tmp_path, OPSRT_ENGINE="compiled") == "True 0"


def test_corrupt_or_unwritable_cache_only_causes_recompilation(tmp_path):
    def check_result(directory=tmp_path):
        code = "print(is_derivative_correct())"
        assert run_script(code, OPSRT_CACHE_DIR=directory, OPSRT_ENGINE="compiled") == "True"

    check_result()
    expected = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for index, (path, data) in enumerate(expected.items()):
        path.write_bytes([data[:99] + bytes(len(data) - 99), data[:40], b""][index % 3])
    check_result()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected
    check_result(next(iter(expected)) / "below_a_file")


def test_key_depends_on_the_interpreter_abi(monkeypatch):
    describe_toolchain = llvm_jit._describe_toolchain.__wrapped__
    descriptions = {describe_toolchain()}
    monkeypatch.setattr(sys, "abiflags", "other", raising=False)
    descriptions.add(describe_toolchain())
    monkeypatch.setattr(layout, "ARRAY_DATA_OFFSET", layout.ARRAY_DATA_OFFSET + 16)
    descriptions.add(describe_toolchain())
    assert len(descriptions) == 3


def test_write_evicts_least_recently_used_entries_only(tmp_path, monkeypatch):
    monkeypatch.setenv("OPSRT_CACHE_DIR", str(tmp_path))
    keys = [f"{index:064x}" for index in range(5)]
    foreign_names = ["notes.txt", "f" * 64]
    for name in foreign_names:
        (tmp_path / name).write_bytes(bytes(50_000))
        os.utime(tmp_path / name, (0, 0))
    for timestamp, key in enumerate(keys[:4], 1):
        disk_cache.write_entry(key, bytes(10_000))
        os.utime(tmp_path / key, (timestamp, timestamp))
    assert disk_cache.read_entry(keys[0]) == bytes(10_000)

    monkeypatch.setattr(disk_cache, "MAX_CACHE_BYTES", 35_000)
    monkeypatch.setattr(disk_cache, "_write_counter", itertools.count())  # as in a new process
    disk_cache.write_entry(keys[4], bytes(10_000))
    assert set(os.listdir(tmp_path)) == {keys[0], keys[3], keys[4], *foreign_names}
