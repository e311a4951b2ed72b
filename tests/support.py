"""Helpers that several test modules use."""

import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def import_peer(module):
    """Import the peer library `module`. If it is missing, skip the test, or fail it in CI."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)


def get_shared_path(path):
    """Return the location of the external test data at `path`, or skip if it is absent."""
    if not (SHARED / path).exists():
        pytest.skip(f"{SHARED / path} is absent", allow_module_level=True)
    return SHARED / path


def run_python(code, cwd=None, **environment):
    """Run `code` in a new process with extra `environment` variables, and return its stdout."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def list_builtin_ops():
    import opsrt

    return [name for name in opsrt.names() if opsrt.get(name).__module__.startswith("opsrt.")]
