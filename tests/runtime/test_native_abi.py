import numpy as np
import pytest

import opsrt
from opsrt.runtime.native_abi import layout, numba_call, self_check, symbols
from tests.runtime.scripts import run_script


def test_this_interpreter_is_supported():
    assert self_check.is_native_abi_supported()


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (layout, "TUPLE_ITEMS_OFFSET"),
        (layout, "ARRAY_DATA_OFFSET"),
        (layout, "ARRAY_SHAPE_OFFSET"),
        (layout, "ARRAY_BASE_OFFSET"),
        (symbols, "NUMPY_ABI_VERSION"),
    ],
)
def test_self_check_detects_a_wrong_constant(monkeypatch, module, name):
    monkeypatch.setattr(module, name, getattr(module, name) + 8)
    with pytest.warns(RuntimeWarning, match="could not verify"):
        assert not self_check.is_native_abi_supported.__wrapped__()


def test_mismatch_selects_the_numpy_engine():
    code = """
        opsrt.runtime.native_abi.layout.ARRAY_DATA_OFFSET += 8
        print(opsrt.get_settings().engine)
        with opsrt.config(engine="compiled") as settings:
            print(settings.engine, is_derivative_correct(), list_heavy_modules())
    """
    assert run_script(code, OPSRT_ENGINE="compiled") == "numpy\nnumpy True []"


def test_unknown_numba_calling_convention_interprets_the_loop(monkeypatch, tmp_path):
    monkeypatch.setenv("OPSRT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba_call, "_ARRAY_FIELDS", numba_call._ARRAY_FIELDS[::-1])
    add_ends = opsrt.loop(lambda values: values[0] + values[-1])
    with opsrt.config(engine="compiled"), pytest.warns(RuntimeWarning, match="calling convention"):
        assert add_ends(np.uint8([200, 0, 100])) == 300
