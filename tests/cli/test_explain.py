from pathlib import Path

USER_MODULE = """\
import numpy as np

def brighten(image, gain=1, *, is_sorted=False):
    scaled = np.sqrt(image.astype(np.float32) * gain)
    return np.sort(scaled) if is_sorted else scaled
"""


def test_a_compiled_function_lists_its_loop(run_cli):
    Path("pipeline.py").write_text(USER_MODULE)
    status, output = run_cli("explain pipeline.py:brighten in.png --gain 2")
    assert status == 0
    assert output.startswith("All array work is compiled.\nLoops: 1\n")
    assert "multiply, sqrt (at pipeline.py, line 4)" in output


def test_an_uncompiled_step_is_named_with_its_line(run_cli):
    Path("pipeline.py").write_text(USER_MODULE)
    status, output = run_cli("explain pipeline.py:brighten in.png --is-sorted")
    assert status == 0
    uncompiled = output.partition("Not compiled: 1\n")[2]
    assert "numpy.sort" in uncompiled
    assert "pipeline.py, line 5" in uncompiled


def test_an_op_takes_its_attributes_and_needs_its_inputs(run_cli):
    status, output = run_cli("explain sobel in.png --size 5")
    assert (status, output.splitlines()[0]) == (0, "All array work is compiled.")
    assert run_cli("explain sobel") == ("opsrt: sobel: 'image' is missing", "")
