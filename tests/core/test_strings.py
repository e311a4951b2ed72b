import enum
from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import opsrt
from opsrt.core.conversion import as_array
from tests.support import run_python
from tests.texts import LINES

BYTES = [line.encode() for line in LINES] + [b"\xff\0"]
TEXT_CONTAINERS = {
    "list": list,
    "deque": deque,
    "objects": lambda items: np.array(items, object),
    "None as missing": lambda items: np.array(items, np.dtypes.StringDType(na_object=None)),
    "Arrow": lambda items: pa.array(items, pa.string()),
    "Arrow view": lambda items: pa.array(items, pa.string_view()),
    "Arrow slice": lambda items: pa.array(["skipped", *items, None], pa.large_string())[1:-1],
    "Arrow chunks": lambda items: pa.chunked_array([items[:1], [], items[1:]], pa.string()),
    "Arrow dictionary": lambda items: pa.array(items, pa.string()).dictionary_encode(),
    "pandas on Arrow": lambda items: pd.Series(items, dtype="string[pyarrow]"),
    "pandas on objects": lambda items: pd.Series(items, dtype="string[python]"),
    "Polars": lambda items: pl.Series(items, dtype=pl.String),
    "Polars categories": lambda items: pl.Series(items, dtype=pl.Categorical),
    "Arrow from Polars categories": lambda items: pa.chunked_array(
        pl.Series(items, dtype=pl.Categorical)
    ),
    "pandas index": pd.Index,
    "pandas categories": lambda items: pd.Series(items, dtype="category"),
}
for_each_container = pytest.mark.parametrize(
    "make_container", TEXT_CONTAINERS.values(), ids=TEXT_CONTAINERS
)


@for_each_container
def test_text_is_preserved(engine, make_container):
    array = as_array(make_container(LINES))
    assert (array.dtype, array.tolist()) == (np.dtypes.StringDType(), LINES)


@for_each_container
def test_missing_value_error_names_its_index(make_container):
    with pytest.raises(opsrt.ArgumentError, match=r"'strings' has a missing value at \[2\]"):
        opsrt.ops.string_split(make_container(["a", "None", None, "b"]))


@pytest.mark.parametrize(
    "name", [name for name in TEXT_CONTAINERS if name[:5] == "Arrow" or " on " in name]
)
def test_empty_text_column_has_text_dtype(name):
    array = as_array(TEXT_CONTAINERS[name]([]))
    assert (array.shape, array.dtype.kind) == ((0,), "T")


@pytest.mark.parametrize("make_container", [list, pa.array, pd.Series, pl.Series])
def test_bytes_are_preserved(engine, make_container):
    array = as_array(make_container(BYTES))
    assert (array.dtype, array.tolist()) == (object, BYTES)


def test_fixed_widths_and_subclasses():
    color = enum.Enum("Color", {"RED": "red"}, type=str)
    assert as_array(np.array([["é\0b"]], ">U5")).tolist() == [["é\0b"]]
    assert as_array(np.array([b"\xff\0b"])).tolist() == [b"\xff\0b"]
    assert as_array([color.RED, np.str_("a\0")]).tolist() == ["red", "a\0"]
    assert as_array([np.array(["a"]), np.array(["bc"])]).tolist() == [["a"], ["bc"]]
    assert as_array(pd.DataFrame({"x": ["a"], "y": ["b"]})).tolist() == [["a", "b"]]


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([[np.nan, "a"], ["b", "c"]], opsrt.ArgumentError, r"missing value at \[0, 0\]"),
        (
            np.array([np.nan], np.dtypes.StringDType(na_object=np.nan)),
            opsrt.ArgumentError,
            "missing",
        ),
        ([1, "a"], opsrt.DTypeError, r"got 1 at \[0\]"),
        (["a", b"b"], opsrt.DTypeError, r"got b'b' at \[1\]"),
        ([["a"], ["b", "c"]], opsrt.ShapeError, "not a regular array"),
        (["\ud800"], opsrt.ArgumentError, "surrogate"),
        (np.array(["\ud800"]), opsrt.ArgumentError, "surrogate"),
        (pa.array([b"\xff"]).view(pa.string()), opsrt.ArgumentError, "damaged"),
        (np.array([1, 2], object), opsrt.DTypeError, "Python object 1"),
    ],
    ids=range(9),
)
def test_invalid_strings_are_rejected(value, error, message):
    with pytest.raises(error, match=message):
        as_array(value)


def test_small_call_imports_no_optional_library():
    code = """
        import sys, opsrt
        opsrt.ops.compat_string_split(["a b"], " ")
        print([name for name in ("pandas", "pyarrow", "numba", "llvmlite") if name in sys.modules])
    """
    assert run_python(code, OPSRT_ENGINE="auto") == "[]"
