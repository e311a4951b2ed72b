"""Dask splits every traced kernel whose input regions are bounded."""

import dask.array as da
import numpy as np
import pytest

import opsrt
from benchmarks.kernels.corpus import KERNELS
from tests.engine.tracing.support import assert_matches, compile_snippet

X = np.random.default_rng(0).random((13, 17), np.float32)
UNEVEN = ((1, 5, 2, 5), (8, 1, 8))


def check_chunked(function, array, chunks):
    fused = opsrt.fuse(function)
    lazy = fused(da.from_array(array, chunks))
    assert isinstance(lazy, da.Array)
    assert lazy.npartitions > 1
    assert_matches(lazy.compute(scheduler="synchronous"), opsrt.trace(function, array)(array))


@pytest.mark.parametrize(
    "name",
    ["gelu", "jacobi_2d", "jacobi_interior", "laplacian_pad", "laplacian_roll", "slope_gradient"],
)
def test_stencil_kernel(name):
    with opsrt.config(engine="numpy"):
        check_chunked(KERNELS[name].function, X, UNEVEN)


@pytest.mark.parametrize(
    ("source", "chunks"),
    [
        ("np.pad(x, 3, 'reflect')[::2] * 2", UNEVEN),
        ("np.pad(x, 2, constant_values=1).T + 1", UNEVEN),
        ("sliding_window_view(x, (3, 2)).mean((2, 3))", UNEVEN),
        ("np.concatenate([x * 2, x[::-1]])", UNEVEN),
        ("np.diff(x, 2) * np.arange(15)", UNEVEN),
        ("out = np.zeros(x.shape); out[1:, ::2] = x[:-1, ::2]; out[x > 0.9] = 1; out", UNEVEN),
        ("x / x.sum(1, keepdims=True)", (4, -1)),
        ("x.cumsum(0) - x.max(0)", (-1, 5)),
    ],
)
def test_snippet(source, chunks, engine):
    check_chunked(compile_snippet(source)[0], X, chunks)


def test_only_neighbouring_chunks_are_read():
    indices_read = set()

    def load_chunk(block_id=None):
        indices_read.add(block_id[0])
        return X

    lazy = da.map_blocks(load_chunk, chunks=((13,) * 6, (17,)), meta=X[:0])
    opsrt.fuse(KERNELS["laplacian_pad"].function)(lazy).blocks[2].compute()
    assert indices_read == {1, 2, 3}


def test_reduced_axis_names_the_rechunk():
    with pytest.raises(opsrt.ShapeError, match=r"rechunk\(\{1: -1\}\)"):
        opsrt.fuse(KERNELS["softmax"].function)(da.from_array(X, UNEVEN))


def test_branch_on_a_lazy_value_is_an_error():
    with pytest.raises(opsrt.TraceError):
        opsrt.fuse(lambda x: x if x[0, 0] > 0 else -x)(da.from_array(X, UNEVEN))
