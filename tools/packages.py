"""Installs the wheel, the sdist or a git URL outside the checkout, and runs three ops."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SMOKE_TEST = """
import importlib.util, pathlib, numpy as np, opsrt
from opsrt import ops
assert not any(map(importlib.util.find_spec, ["onnx", "hypothesis", "dask", "pyarrow"]))
assert (pathlib.Path(opsrt.__file__).parent / "py.typed").exists() and len(opsrt.names()) > 100
for engine in "numpy", "compiled":
    with opsrt.config(engine=engine):
        assert ops.rgb_to_yuv([1.0, 0.0, 0.0])[0] == 0.299
        assert ops.derivative(np.uint8([[10, 20, 40]])).gx.tolist() == [[10, 30, 20]]
        assert ops.compat_string_split(["a b"], " ").values.tolist() == ["a", "b"]
"""


def check_distribution(kind):
    """Build `kind` ("wheel", "sdist" or "git"), install it in a new environment and run it."""
    with tempfile.TemporaryDirectory() as directory:

        def run_command(*command):
            subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        source = f"git+{ROOT.as_uri()}"
        if kind != "git":
            run_command(sys.executable, "-m", "build", f"--{kind}", "--outdir", "dist", ROOT)
            (source,) = Path(directory, "dist").iterdir()
        run_command(sys.executable, "-m", "venv", "env")
        run_command("env/bin/python", "-m", "pip", "install", "--no-compile", source)
        run_command("env/bin/python", "-I", "-c", SMOKE_TEST)
        run_command("env/bin/opsrt", "show", "derivative")
    print(f"{kind}: installs and runs")


for kind in sys.argv[1:] or ["wheel", "sdist", "git"]:
    check_distribution(kind)
