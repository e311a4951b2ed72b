from pathlib import Path

import numpy as np
import pytest

import opsrt
from tests.cli.samples import RGB


@pytest.mark.parametrize(
    ("token", "shape"), [("uint8:?,?,3", (None, None, 3)), ("in.png", RGB.shape)]
)
def test_function_is_exported(run_cli, token, shape):
    Path("pipeline.py").write_text("def invert(image):\n    return 255 - image\n")
    assert run_cli(f"export pipeline.py:invert {token} -o model.onnx --opset 19") == (0, "")
    graph = opsrt.onnx.load_graph("model.onnx")
    assert graph.inputs == (opsrt.Spec(shape, "uint8"),)
    np.testing.assert_array_equal(graph(image=RGB), 255 - RGB)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("softmax", "needs an INPUT"),
        ("softmax float32:a", "a file or a spec"),
        ("unique int32:4", "cannot be exported"),
    ],
)
def test_invalid_command_writes_nothing(run_cli, arguments, message):
    status, _ = run_cli(f"export {arguments} -o model.onnx")
    assert message in status
    assert not Path("model.onnx").exists()
