"""Benchmarks of `opsrt/ops/linalg`."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.harness import BenchmarkRow
from benchmarks.ops.array_cases import Formulations, build_random_case
from opsrt import ops

TITLE = "Linear algebra"


def build_rows():
    formulations = Formulations(ops.matmul, np.matmul, torch.matmul, jnp.matmul)
    build = partial(build_random_case, formulations, "float32", 2, is_memory_bound=False)
    yield BenchmarkRow("matmul", "2000x2000 float32", build, headline=True)
