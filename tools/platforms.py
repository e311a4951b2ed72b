"""Runs tests on free-threaded Python, and on aarch64 under emulation.

Needs an x86-64 Linux host with ``micromamba`` on the PATH and, for aarch64, Debian's ``qemu-user``
and ``libc6-arm64-cross``. Each environment and its compile cache are kept for the next run.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
TEST_REQUIREMENTS = ["pytest", "hypothesis", "mpmath"]
DEFAULT_TESTS = ["tests/runtime", "tests/engine"]


@dataclass(frozen=True)
class Platform:
    conda_subdirectory: str
    conda_package: str
    machine: str
    abi_suffix: str = ""
    emulator: tuple[str, ...] = ()


PLATFORMS = {
    "free-threaded": Platform("linux-64", "python-freethreading", "x86_64", abi_suffix="t"),
    "aarch64": Platform(
        "linux-aarch64",
        "python",
        "aarch64",
        emulator=("qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"),
    ),
}


def create_environment(platform: Platform, prefix: Path, requirements: list[str]) -> None:
    """Install Python from conda-forge into ``prefix``, and the wheels of ``requirements``."""
    shutil.rmtree(prefix, ignore_errors=True)
    command = ["micromamba", "create", "--yes", "--quiet", "--no-pyc", "--channel", "conda-forge"]
    command += ["--prefix", str(prefix), "--platform", platform.conda_subdirectory]
    command += [f"{platform.conda_package}={PYTHON_VERSION}", "libstdcxx"]
    subprocess.run(command, check=True, env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.28"})

    version = PYTHON_VERSION + platform.abi_suffix
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
    command += ["--target", str(prefix / "lib" / f"python{version}" / "site-packages")]
    command += ["--no-warn-conflicts", "--only-binary", ":all:", "--python-version", PYTHON_VERSION]
    command += ["--abi", f"cp{version.replace('.', '')}"]
    for glibc_minor in range(17, 35):
        command += ["--platform", f"manylinux_2_{glibc_minor}_{platform.machine}"]
    subprocess.run([*command, *requirements], check=True)


def prepare_interpreter(platform: Platform, prefix: Path) -> Path:
    """Return the platform's interpreter, creating ``prefix`` if it is missing or outdated."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *TEST_REQUIREMENTS]
    stamp, expected_stamp = prefix / "installed.txt", repr((PYTHON_VERSION, requirements))
    if not stamp.exists() or stamp.read_text() != expected_stamp:
        create_environment(platform, prefix, requirements)
        stamp.write_text(expected_stamp)
    interpreter = prefix / "bin" / "python"
    if not platform.emulator:
        return interpreter
    # With the launcher as argv[0] it becomes sys.executable, so subprocesses are emulated too.
    launcher = interpreter.with_name("emulated-python")
    command = shlex.join([*platform.emulator, "-0", str(launcher), str(interpreter)])
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
    return launcher


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pytest.")
    parser.add_argument("--directory", type=Path, required=True, help="holds the environments")
    parser.add_argument("--platform", choices=PLATFORMS, action="append", help="default: all")
    options, pytest_arguments = parser.parse_known_args()
    failed_platforms = []
    for name in options.platform or PLATFORMS:
        print(f"Testing on {name}", flush=True)
        prefix = options.directory.resolve() / name
        interpreter = prepare_interpreter(PLATFORMS[name], prefix)
        environment = {"PYTHONPATH": str(ROOT), "OPSRT_CACHE_DIR": str(prefix / "cache")}
        command = [str(interpreter), "-m", "pytest", *(pytest_arguments or DEFAULT_TESTS)]
        if subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode:
            failed_platforms.append(name)
    if failed_platforms:
        print(f"Failed on {', '.join(failed_platforms)}", file=sys.stderr)
    return len(failed_platforms)


if __name__ == "__main__":
    sys.exit(main())
