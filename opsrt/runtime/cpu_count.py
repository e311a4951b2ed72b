"""The number of CPUs that this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath


def _read_cgroup_quota(directory: Path) -> float:
    """Return the CPU quota of the cgroup at ``directory``, in CPUs; infinity if it has none."""
    for file_names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:  # version 2, then 1
        with suppress(OSError, ValueError):  # an unlimited quota is "max" or -1
            text = " ".join((directory / name).read_text() for name in file_names)
            quota, period = map(int, text.split())
            if quota > 0:
                return quota / period
    return math.inf


def get_cpu_count(root_directory: Path = Path("/")) -> int:
    """Return ``os.process_cpu_count()``, limited by the quotas of our cgroup and its ancestors.

    A fractional quota is rounded up. ``root_directory`` holds ``proc`` and ``sys``.
    """
    limits: list[float] = [os.process_cpu_count() or 1]
    with suppress(OSError, ValueError):
        for line in (root_directory / "proc/self/cgroup").read_text().splitlines():
            _, controllers, cgroup_name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                mount = root_directory / "sys/fs/cgroup" / controllers
                cgroup = PurePosixPath(cgroup_name.lstrip("/"))
                limits += [_read_cgroup_quota(mount / path) for path in (cgroup, *cgroup.parents)]
    return math.ceil(min(limits))
