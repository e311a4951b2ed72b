import importlib
import pickle
from pathlib import Path

import pytest

import opsrt
from opsrt.version_1_pickles import _REPLACEMENTS
from tests.serialization.expectations import CHECK_BY_FIXTURE
from tests.support import ROOT, run_python

DIRECTORY = Path(__file__).parent / "version_1"


@pytest.mark.parametrize("path", sorted(DIRECTORY.iterdir()), ids=lambda path: path.stem)
def test_fixture_loads_with_the_same_values(path):
    CHECK_BY_FIXTURE[path.stem](pickle.loads(path.read_bytes()))


def test_fixtures_load_before_opsrt_is_imported():
    code = f"""
        import pathlib, pickle
        paths = sorted(pathlib.Path({str(DIRECTORY)!r}).iterdir(), reverse=True)
        loaded = {{path.stem: pickle.loads(path.read_bytes()) for path in paths}}
        from tests.serialization.expectations import CHECK_BY_FIXTURE
        for name, value in loaded.items():
            CHECK_BY_FIXTURE[name](value)
        print(len(loaded))
    """
    assert run_python(code, ROOT, OPSRT_ENGINE="numpy") == str(len(CHECK_BY_FIXTURE))


@pytest.mark.parametrize("module", [name for name, table in _REPLACEMENTS.items() if table])
def test_every_replacement_resolves(module):
    for name in _REPLACEMENTS[module]:
        assert callable(pickle.loads(f"copsrt.{module}\n{name}\n.".encode()))
    assert not hasattr(importlib.import_module(f"opsrt.{module}"), "no_such_name")


def test_removed_module_does_not_hide_an_op():
    pickle.loads(b"copsrt.ops.moments\nMeanStddev\n.")
    assert isinstance(vars(opsrt.ops).get("moments"), opsrt.Op | None)
