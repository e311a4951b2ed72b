import os

import pytest

from opsrt.runtime.cpu_count import get_cpu_count
from tests.runtime.scripts import run_script

VERSION_1_PERIOD = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "5000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/pod/app", {"pod/cpu.max": "400000 100000", "pod/app/cpu.max": "max 100000"}, 4),
        ("2:cpu,cpuacct:/docker/id", {"cpu,cpuacct/cpu.cfs_quota_us": "300000\n"}, 3),
        ("2:cpu,cpuacct:/\n0::/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 16),
        ("malformed", {}, 16),
    ],
)
def test_cgroup_quota_limits_the_count(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    contents = {f"sys/fs/cgroup/{name}": text for name, text in (files | VERSION_1_PERIOD).items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert get_cpu_count(tmp_path) == expected


def test_system_without_cgroups_uses_the_process_count(tmp_path):
    assert get_cpu_count(tmp_path) == os.process_cpu_count()


def test_default_thread_count_follows_python_cpu_count():
    code = "print(opsrt.get_settings().threads)"
    assert run_script(code, PYTHON_CPU_COUNT=1, OPSRT_NUM_THREADS="") == "1"
