"""Benchmarks of the decompositions and solvers in `opsrt/ops/linalg`, which call SciPy."""

from functools import cache, partial

import numpy as np
import scipy.linalg

from benchmarks.harness import BenchmarkCase, BenchmarkRow, list_outputs
from opsrt import ops

TITLE = "Decompositions and solvers"
SHAPES = {"500x500": (500, 500), "1000 of 16x16": (1000, 16, 16)}


def compute_log_determinant(x):
    factors, _ = scipy.linalg.lu_factor(x, check_finite=False)
    return np.log(np.abs(factors.diagonal(0, -2, -1))).sum(-1)


def compute_positive_log_determinant(x):
    factors = scipy.linalg.cholesky(x, lower=True, check_finite=False)
    return 2 * np.log(factors.diagonal(0, -2, -1)).sum(-1)


def bind_unchecked(function, **options):
    return partial(function, check_finite=False, **options)


# By op: the SciPy call, the input count, and the index of the SciPy output that is the op's first.
PEERS = {
    ops.cholesky: (bind_unchecked(scipy.linalg.cholesky, lower=True), 1, 0),
    ops.lu: (bind_unchecked(scipy.linalg.lu_factor), 1, 0),
    ops.qr: (bind_unchecked(scipy.linalg.qr, mode="economic"), 1, 0),
    ops.svd: (bind_unchecked(scipy.linalg.svd, full_matrices=False), 1, 1),
    ops.sqrtm: (scipy.linalg.sqrtm, 1, 0),
    ops.matrix_inverse: (bind_unchecked(scipy.linalg.inv), 1, 0),
    ops.matrix_determinant: (bind_unchecked(scipy.linalg.det), 1, 0),
    ops.log_matrix_determinant: (compute_log_determinant, 1, 0),
    ops.logdet: (compute_positive_log_determinant, 1, 0),
    ops.solve: (bind_unchecked(scipy.linalg.solve, assume_a="general"), 2, 0),
    ops.triangular_solve: (bind_unchecked(scipy.linalg.solve_triangular, lower=True), 2, 0),
    ops.lstsq: (bind_unchecked(scipy.linalg.lstsq), 2, 0),
}


@cache
def make_inputs(shape):
    """Return two batches of matrices near the identity, which are not symmetric."""
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (2, *shape)) / shape[-1]
    return list(noise + np.eye(shape[-1]))


def build_case(op, shape):
    peer, input_count, output_index = PEERS[op]
    arrays = make_inputs(shape)[:input_count]

    def check_agreement(result, peer_result, peer_name):
        has_several_outputs = isinstance(peer_result, tuple | list)
        expected = peer_result[output_index] if has_several_outputs else peer_result
        assert np.allclose(list_outputs(result)[0], expected), f"{peer_name} differs"

    peers = {"SciPy": partial(peer, *arrays)}
    return BenchmarkCase(partial(op, *arrays), peers, check_agreement=check_agreement)


def build_rows():
    for op in PEERS:
        for name, shape in SHAPES.items():
            yield BenchmarkRow(op.name, f"{name} float64", partial(build_case, op, shape))
