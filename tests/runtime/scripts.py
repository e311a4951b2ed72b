"""Runs test code in a new process, for behaviour that depends on the state of the process."""

import textwrap

from tests.support import run_python

_PRELUDE = """
import os, sys, threading, time, numpy as np, opsrt
from opsrt import ops
gray = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
def is_derivative_correct(image=gray):
    return (ops.derivative(image).gy[1:-1] == image[2:].astype(int) - image[:-2]).all()
def list_heavy_modules():
    return sorted({"llvmlite", "numba", "scipy", "hypothesis", "ml_dtypes"} & set(sys.modules))
"""


def run_script(code, *, setup="", **environment):
    """Return the output of ``code``. ``setup`` runs before opsrt is imported."""
    return run_python(textwrap.dedent(setup) + _PRELUDE + textwrap.dedent(code), **environment)
