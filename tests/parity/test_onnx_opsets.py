"""Compares each supported operator with ONNX Runtime, at every schema version of opsets 7 to 21."""

from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import opsrt.onnx
from opsrt.onnx.adapters import TABLE
from tests.parity.onnx_cases import CASES
from tests.support import import_peer

onnxruntime = import_peer("onnxruntime")
runtime_errors = onnxruntime.capi.onnxruntime_pybind11_state

FIRST_OPSET, LAST_OPSET = 7, 21
# The dtypes that replace float32 inputs, at the newest version of each operator.
OTHER_DTYPES = {"double": np.float64, "float16": np.float16, "int32": np.int32, "uint8": np.uint8}
# Operators with a function body that needs random numbers or sequences.
UNSUPPORTED_FUNCTIONS = {"Bernoulli", "SequenceMap"}


def list_schema_opsets():
    """Return, for each operator, the opsets in the range at which a new schema applies."""
    opsets = defaultdict(set)
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain and schema.since_version <= LAST_OPSET:
            opsets[schema.name].add(max(schema.since_version, FIRST_OPSET))
    return opsets


SCHEMA_OPSETS = list_schema_opsets()


def bind_arguments(schema, case):
    """Return the inputs, with None for omitted ones, and the attributes, or None on a mismatch."""
    names = [formal.name for formal in schema.inputs]
    inputs, attributes = [np.asarray(value) for value in case.inputs], {}
    for name, value in case.arguments.items():
        if name in schema.attributes:
            attributes[name] = value
        elif name in names:
            array = np.asarray(value)
            inputs += [None] * (names.index(name) + 1 - len(inputs))
            inputs[names.index(name)] = array.astype(np.float32) if array.dtype == float else array
        else:
            return None
    return inputs, attributes


def convert_inputs(schema, inputs, type_name):
    """Return inputs with those of the first float32 type parameter converted, if it is allowed."""
    formals = [schema.inputs[min(index, len(schema.inputs) - 1)] for index in range(len(inputs))]
    pairs = list(zip(formals, inputs, strict=True))
    formal = next((f for f, x in pairs if x is not None and x.dtype == np.float32), None)
    if formal is None or f"tensor({type_name})" not in formal.types:
        return None
    dtype = np.dtype(OTHER_DTYPES[type_name])

    def convert_array(array):
        if dtype.kind == "f":
            return array.astype(dtype)
        # Integer overflow, and conversions of non-finite or negative floats, are undefined.
        finite = np.nan_to_num(array, posinf=9, neginf=-9)
        return np.asarray(np.abs(finite) if dtype.kind == "u" else finite).astype(dtype)

    return [
        convert_array(x) if x is not None and f.type_str == formal.type_str else x for f, x in pairs
    ]


def build_model(op_type, opset, inputs, attributes, output_count, is_dynamic):
    """Return a model of one node, and its feeds.

    If is_dynamic, non-empty inputs are fed, and only parameter vectors have static sizes. Otherwise
    the first input is fed, and the others are initializers.
    """
    names = ["" if array is None else f"input{index}" for index, array in enumerate(inputs)]
    arrays = {name: array for name, array in zip(names, inputs, strict=True) if name}
    feeds = {name: x for name, x in arrays.items() if name == "input0" or (is_dynamic and x.size)}
    output_names = [f"output{index}" for index in range(output_count)]
    input_infos = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(array.dtype),
            [None] * array.ndim
            if is_dynamic and (name == "input0" or array.ndim > 1)
            else array.shape,
        )
        for name, array in feeds.items()
    ]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, output_names, **attributes)],
        "graph",
        input_infos,
        [helper.make_empty_tensor_value_info(name) for name in output_names],
        [numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in feeds],
    )
    opset_imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, ir_version=10, opset_imports=opset_imports), feeds


def run_onnx_runtime(model, feeds):
    """Return the outputs, or None if ONNX Runtime has no kernel for the model's dtypes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return session.run(None, feeds)
    except runtime_errors.NotImplemented:
        return None


def assert_same_outputs(model, feeds, expected_outputs, description):
    prepared = opsrt.onnx.Backend.prepare(model)
    outputs = zip(prepared.run(feeds), expected_outputs, prepared.graph.outputs, strict=True)
    for actual, expected, spec in outputs:
        if expected.dtype.kind == "f":
            tolerance = 4e-3 if expected.dtype == np.float16 else 1.6e-5
            magnitude = np.abs(expected[np.abs(expected) < 100]).max(initial=1)
            np.testing.assert_allclose(
                actual, expected, tolerance, tolerance * magnitude, err_msg=description, strict=True
            )
        else:
            np.testing.assert_array_equal(actual, expected, description, strict=True)
        assert expected.dtype == object or spec.admits(expected)


def iter_models(op_type, opset):
    """Yield a description, a model and its feeds for each variant of each applicable case."""
    schema = onnx.defs.get_schema(op_type, opset)
    for index, case in enumerate(CASES[op_type]):
        if opset not in case.opsets or not (bound := bind_arguments(schema, case)):
            continue
        inputs, attributes = bound
        variants = {"static": inputs, "dynamic": inputs}
        if opset == max(SCHEMA_OPSETS[op_type]):
            names = (name for name in OTHER_DTYPES if name not in case.excluded_dtypes)
            variants |= {name: convert_inputs(schema, inputs, name) for name in names}
        for name, arrays in variants.items():
            if arrays is not None:
                arguments = arrays, attributes, case.output_count, name == "dynamic"
                yield f"case {index}, {name}", *build_model(op_type, opset, *arguments)


def list_versions():
    """Return each operator and opset to compare. Deprecated schemas and Scan-8 are unsupported."""
    return [
        (op_type, opset)
        for op_type in sorted(CASES)
        for opset in sorted(SCHEMA_OPSETS[op_type])
        if not onnx.defs.get_schema(op_type, opset).deprecated and (op_type != "Scan" or opset >= 9)
    ]


@pytest.mark.parametrize(("op_type", "opset"), list_versions())
def test_operator_matches_onnx_runtime(op_type, opset):
    comparison_count = 0
    for description, model, feeds in iter_models(op_type, opset):
        if (expected := run_onnx_runtime(model, feeds)) is not None:
            assert_same_outputs(model, feeds, expected, description)
            comparison_count += 1
    assert comparison_count


def test_every_supported_operator_has_a_case():
    supported = {"Constant", "If", "Scan"}
    for op_type, opsets in SCHEMA_OPSETS.items():
        schema = onnx.defs.get_schema(op_type, max(opsets))
        has_body = schema.has_function or schema.has_context_dependent_function
        if has_body or TABLE.find_adapter("", op_type, LAST_OPSET):
            supported.add(op_type)
    assert supported - UNSUPPORTED_FUNCTIONS == set(CASES)
