"""Runs the calls in ND4J's own tests, by the Eclipse Deeplearning4j contributors, by slot."""

import json

import numpy as np

import opsrt
from tests.support import get_shared_path

TOLERANCE = 1e-4
DTYPE_BY_NAME = {"utf8": "text", "string": "text", "str": "text"}


def read_cases(file_name):
    """Return the cases in `file_name` by line number, or skip the module if it is absent."""
    lines = get_shared_path(f"nd4j/{file_name}").read_text(encoding="utf-8").splitlines()
    return dict(enumerate(map(json.loads, lines), 1))


def decode_array(record):
    dtype = opsrt.Spec((), DTYPE_BY_NAME.get(record["dtype"], record["dtype"])).dtype
    return np.array(record["values"], dtype).reshape(record["shape"])


def check_case(case):
    """Run `case`, and assert that each output that it records has the expected value."""
    lists = {name: case[name] for name in ("iargs", "targs", "bargs", "dargs") if name in case}
    results = opsrt.call(case["op"], *map(decode_array, case["inputs"]), **lists)
    tolerance = max(TOLERANCE, case.get("tolerance", 0))
    for record in case["outputs"]:
        actual = (results if isinstance(results, tuple) else [results])[record["index"]]
        expected = decode_array(record)
        if not record.get("values_only"):
            assert actual.dtype == expected.dtype, f"dtype {actual.dtype} != {expected.dtype}"
        elif actual.size == expected.size == 1:
            actual = actual.reshape(expected.shape)
        assert actual.shape == expected.shape, f"shape {actual.shape} != {expected.shape}"
        if expected.dtype.kind in "iubT" and actual.dtype.kind in "iubT":
            np.testing.assert_array_equal(actual, expected)
        else:
            np.testing.assert_allclose(
                actual.astype(float), expected.astype(float), tolerance, tolerance
            )
