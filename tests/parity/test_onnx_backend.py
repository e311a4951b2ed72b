"""ONNX's own node tests: each passes or is rejected on load, and none gives a wrong result."""

import re
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import opsrt
import opsrt.onnx
from tests.support import ROOT

MIN_PASS_COUNT = 2130


def convert_tensors(items):
    return [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in items]


def run_case(case):
    """Return whether the model loads. Raise if it loads and gives a wrong result."""
    try:
        prepared = opsrt.onnx.Backend.prepare(case.model)
    except opsrt.FormatError:
        return False
    for inputs, outputs in case.data_sets:
        actual = prepared.run(convert_tensors(inputs))
        expected = [np.asarray(output) for output in convert_tensors(outputs)]
        Runner.assert_similar_outputs(expected, actual, case.rtol, case.atol)
    return True


def test_node_tests_pass_or_are_rejected():
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    pass_count, errors = 0, {}
    for case in cases:
        try:
            pass_count += run_case(case)
        except Exception as error:
            errors[case.name] = error
    assert not errors
    assert pass_count >= MIN_PASS_COUNT
    page = (ROOT / "docs" / "importing-models.md").read_text(encoding="utf-8")
    count, version = re.search(
        r"([\d,]+) of the [\d,]+ node tests of onnx ([\d.]+\d)", page
    ).groups()
    if onnx.__version__.startswith(version):
        assert pass_count == int(count.replace(",", ""))
