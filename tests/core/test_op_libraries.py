import subprocess
import sys

import pytest

from tests.support import run_python

PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "{package}"
version = "1.0"
description = "An op library"

[project.entry-points."opsrt.ops"]
ops = "{package}.kernels"
"""
DECLARATION = '''
@opsrt.op(shape=lambda x: x, dtype=lambda x: x)
def {name}(x: opsrt.Floats) -> opsrt.Floats:
    """Add {offset}."""
    return x + {offset}
'''
OFFSETS_BY_PACKAGE = {"acme": {"sqrt": 1, "shift": 2, "nudge": 3}, "zenith": {"shift": 4}}


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """Builds two op libraries, and installs them in a directory."""
    root = tmp_path_factory.mktemp("libraries")
    for package, offsets in OFFSETS_BY_PACKAGE.items():
        (source := root / package / package).mkdir(parents=True)
        (source.parent / "pyproject.toml").write_text(PYPROJECT.format(package=package))
        (source / "__init__.py").touch()
        ops = [DECLARATION.format(name=name, offset=offset) for name, offset in offsets.items()]
        (source / "kernels.py").write_text("\n".join(["import opsrt", *ops]))
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", root / "site"]
    projects = [root / package for package in OFFSETS_BY_PACKAGE]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *projects], check=True)
    return root / "site"


def run_with_libraries(code, site_directory, cwd):
    return run_python(
        f"""
        import sys; sys.path.append({str(site_directory)!r}){code}""",
        cwd,
    ).splitlines()


def test_lookup_by_bare_and_qualified_name(site_directory, tmp_path):
    code = """
        import opsrt
        print(opsrt.call("sqrt", 9.0), "acme" in sys.modules)
        print(opsrt.call("acme.sqrt", 9.0), "zenith" in sys.modules)
        print(opsrt.call("nudge", 9.0), opsrt.call("zenith.shift", 9.0), opsrt.call("sqrt", 9.0))
        print(*(name for name in opsrt.names() if not opsrt.get(name).is_builtin))
        for name in "shift", "acme.sqr":
            try:
                opsrt.get(name)
            except opsrt.UnknownOpError as error:
                print(error)
    """
    *lines, misspelled = run_with_libraries(code, site_directory, tmp_path)
    assert lines == [
        "3.0 False",
        "10.0 False",
        "12.0 13.0 3.0",
        "acme.shift acme.sqrt nudge zenith.shift",
        "the op name 'shift' is ambiguous; use 'acme.shift' or 'zenith.shift'",
    ]
    assert misspelled.startswith("there is no op 'acme.sqr'; did you mean 'acme.sqrt'")


def test_commands_find_installed_ops(site_directory, tmp_path):
    code = """
        from opsrt.cli.commands import app
        for command in (
            "list acme.",
            "show zenith.shift",
            "run acme.sqrt 9.0 -o out.txt",
            "check acme --examples 3",
            "check zenith.shift --examples 3",
        ):
            app(command.split(), standalone_mode=False)
    """
    lines = run_with_libraries(code, site_directory, tmp_path)
    assert lines[:3] == ["acme.nudge  Add 3.", "acme.shift  Add 2.", "acme.sqrt   Add 1."]
    assert lines[3:6] == ["zenith.shift", "", "Add 4."]
    assert lines[-2:] == ["3 of 3 op(s) pass", "1 of 1 op(s) pass"]
    assert (tmp_path / "out.txt").read_text() == "10.0\n"


def test_broken_library_does_not_hide_the_others(site_directory, tmp_path):
    code = """
        import warnings, opsrt
        sys.modules["zenith.kernels"] = None
        with warnings.catch_warnings(record=True) as caught:
            print(opsrt.call("nudge", 1.0))
        print(caught[0].message)
    """
    result, warning = run_with_libraries(code, site_directory, tmp_path)
    assert result == "4.0"
    assert warning.startswith("the op library zenith.kernels cannot be imported")


def test_script_op_can_share_a_builtins_name():
    code = """
        import pickle, numpy as np, opsrt

        @opsrt.op(shape=lambda x: x, dtype=lambda x: x)
        def size(x: opsrt.Floats):
            return x + 1

        x = np.float64([5])
        print(size(x), opsrt.fuse(size)(x), pickle.loads(pickle.dumps(size))(x))
        print(opsrt.call("__main__.size", x), opsrt.call("size", x), opsrt.ops.size(x))
    """
    assert run_python(code).splitlines() == ["[6.] [6.] [6.]", "[6.] 1 1"]
