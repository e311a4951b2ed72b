"""The interface of `export_graph`: names, errors, files and mappings."""

import numpy as np
import onnx
import pytest

import opsrt
import opsrt.testing
from opsrt import Spec, ops
from opsrt.engine.ir.node import Primitive
from opsrt.engine.primitives import PRIMITIVES
from opsrt.errors import ArgumentError, DeclarationError, FormatError, TraceError
from opsrt.onnx import emit_node, export_graph, load_graph, register_export
from opsrt.onnx.export import saving
from opsrt.testing.export import is_exportable

VECTOR = Spec((None,), "float32")


def declare_negation(name, mapping=None):
    """Return an opaque op that negates its input, with the ONNX `mapping`."""

    def negate(x: opsrt.Float32) -> opsrt.Float32:
        return -x

    op = opsrt.op(name=name, shape=lambda x: x, dtype=lambda x: x)(negate)
    if mapping:
        register_export(op)(mapping)
    return op


def test_every_traced_primitive_has_a_rule():
    missing = [name for name, x in PRIMITIVES.items() if type(x).export is Primitive.export]
    assert missing == ["fold"]  # which only the compiler's passes create


def test_names_and_dynamic_axes():
    graph = opsrt.trace(lambda x: {"x": x, "total": x.sum(1)}, Spec((None, 3), "int32"))
    model = export_graph(graph, opset=18)
    shapes = {
        info.name: [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]
        for info in (*model.graph.input, *model.graph.output)
    }
    assert shapes == {"x": ["x_0", 3], "x_": ["x_0", 3], "total": ["x_0"]}
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 18)]


def test_one_error_lists_every_problem_and_keeps_the_file(tmp_path):
    opaque = declare_negation("negate_without_mapping")

    def apply_steps(x):
        return opaque(x).cumprod(), np.nextafter(x, 0), x * 1j

    path = tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with pytest.raises(FormatError) as error:
        export_graph(opsrt.trace(apply_steps, VECTOR), path)
    for text in "negate_without_mapping", "multiply.accumulate", "nextafter", "complex64":
        assert text in str(error.value)
    assert "test_export.py, line" in str(error.value)
    assert [(x.name, x.read_bytes()) for x in tmp_path.iterdir()] == [("model.onnx", b"old")]
    assert not is_exportable(opaque)
    assert is_exportable(ops.pil_resize)


def test_invalid_arguments():
    with pytest.raises(ArgumentError, match="needs a Graph"):
        export_graph(np.negative)
    with pytest.raises(ArgumentError, match="'opset'"):
        export_graph(opsrt.trace(np.negative, VECTOR), opset=11)
    with pytest.raises(FormatError, match="known rank"):
        export_graph(opsrt.trace(np.negative, Spec(None, "float32")))
    with pytest.raises(FormatError, match="StringConcat: it is invalid in opset 18"):
        export_graph(opsrt.trace(lambda x: ops.string_join(x, x), Spec((2,), "text")), opset=18)
    with pytest.raises(TraceError, match="by a mapping"):
        emit_node("Neg", np.ones(2))


def test_large_constants_become_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MAX_EMBEDDED_BYTES", 2000)
    first, second = np.random.default_rng(0).integers(0, 9, (2, 30, 30)).astype(np.float32)
    x, path = np.ones((2, 30), np.float32), tmp_path / "model.onnx"
    model = export_graph(opsrt.trace(lambda x: x @ first @ second.T, x), path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.onnx", "model.onnx.data"]
    assert path.stat().st_size < first.nbytes
    onnx.checker.check_model(path, full_check=True)
    for source in path, model:
        np.testing.assert_array_equal(load_graph(source)(x), x @ first @ second.T)


def test_contract_accepts_only_a_correct_mapping():
    correct = declare_negation("negate_with_mapping", lambda x: emit_node("Neg", x))
    opsrt.testing.check(correct, contracts="export", examples=4)
    wrong = declare_negation("negate_with_wrong_mapping", lambda x: emit_node("Abs", x))
    with pytest.raises(opsrt.testing.ContractError, match="run_with_importer"):
        opsrt.testing.verify(wrong, "export", np.float32([1, 2]))


def test_mapping_needs_the_declared_dtype():
    op = declare_negation("negate_with_widening_mapping", lambda x: -x.astype(np.float64))
    with pytest.raises(DeclarationError, match="the ONNX mapping returned"):
        export_graph(opsrt.trace(op, VECTOR))
