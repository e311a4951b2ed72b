from pathlib import Path

import numpy as np
import onnx
import pytest

import opsrt
from tests.cli.samples import RGB
from tests.support import run_python


def test_list_and_show(run_cli):
    assert [line.split()[0] for line in run_cli("list *_yiq")[1].splitlines()] == ["rgb_to_yiq"]
    output = run_cli("show top_k")[1]
    for part in ">>> ", "k (input or iargs)", "ONNX nodes: TopK", "TensorFlow nodes: TopKV2":
        assert part in output


def test_package_runs_as_a_module():
    code = "import runpy, sys; sys.argv[1:] = ['list']; runpy.run_module('opsrt')"
    assert "derivative" in run_python(code)


def test_convert_and_inspect(run_cli):
    np.save("a.npy", RGB)
    assert "--format" in run_cli("convert a.npy a.pb")[0]
    assert run_cli("convert a.npy a.pb --format onnx")[0] == 0
    assert run_cli("convert a.pb b.pbtxt --to tf")[0] == 0
    np.testing.assert_array_equal(opsrt.tf.load_tensor("b.pbtxt"), RGB)
    assert run_cli("inspect b.pbtxt")[1].splitlines()[1].split("  ")[0] == "b"
    tensor = onnx.numpy_helper.from_array(RGB, "w\x1b[2J")
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], [tensor])), "m.onnx")
    assert r"'w\x1b[2J'  uint8  (6, 8, 3)  binary" in run_cli("inspect m.onnx")[1]
    assert run_cli("convert m.onnx w.npy --name", tensor.name)[0] == 0
    np.testing.assert_array_equal(np.load("w.npy"), RGB)


def test_check(run_cli):
    template = (
        "@opsrt.op(shape=lambda x: x, dtype=lambda x: x)\ndef {}(x: opsrt.Floats): return {}\n"
    )
    correct, faulty = template.format("correct", "-x"), template.format("faulty", "x.ravel()")
    Path("checked_ops.py").write_text(f"import opsrt\n{correct}{faulty}")
    assert run_cli("check checked_ops:correct --examples 10") == (0, "1 of 1 op(s) pass\n")
    status, output = run_cli("check checked_ops.py --examples 10")
    assert status == 1
    assert "faulty" in output and "contract 'shapes'" in output and "1 of 2 op(s) pass" in output


@pytest.mark.parametrize(
    ("command_line", "cause"),
    [
        ("run sobl in.png -o out.png", "did you mean 'sobel'"),
        ("run sobel absent.png -o out.png", "absent.png"),
        ("run sobel -o out.png", "'image' is missing"),
        ("run sobel in.png in.png -o out.png", "at most 1 inputs"),
        ("run sobel in.png --image in.png -o out.png", "given twice"),
        ("run sobel in.png --sise 3 -o out.png", "did you mean 'size'"),
        ("run sobel in.png --size 4 -o out.png", "one of 3, 5, 7"),
        ("run sobel in.png --size 4 -o out/", "one of 3, 5, 7"),
        ("run sobel absent -o out/", "no input file"),
        ("run sobel in.png -o out.png -o out.xyz", "out.xyz needs"),
        ("run sobel in.png -o nowhere/out.png", "nowhere"),
        ("run reduce_sum in.png -o out.png", "needs shape"),
        ("run sobel bad.png -o out.png", "bad.png"),
        ("run sobel bad.tif -o out.png", "bad.tif"),
        ("run sobel bad.npy -o out.png", "bad.npy"),
        ("run bad.onnx in.png -o out.png", "bad.onnx"),
        ("run math:sqr 4 -o out.npy", "did you mean 'sqrt'"),
        ("run math:pi -o out.npy", "needs to be callable"),
        ("run string_lower bad.txt -o out.txt", "UTF-8"),
        ("show math:sqrt", "needs to be an op"),
        ("inspect bad.pb", "neither"),
        ("check no_such_module", "cannot import"),
    ],
)
def test_error_is_one_line_and_leaves_no_file(run_cli, tmp_path, command_line, cause):
    for suffix in "png", "npy", "txt", "pb", "onnx":
        Path(f"bad.{suffix}").write_bytes(b"\xff\xfe\0")
    Path("bad.tif").write_bytes(b"II*\0\x08\0")
    files_before = set(tmp_path.iterdir())
    message, _ = run_cli(command_line)
    assert cause in message
    assert "\n" not in message
    assert set(tmp_path.iterdir()) == files_before
