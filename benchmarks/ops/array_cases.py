"""Builds the cases of the array ops, which NumPy, PyTorch and JAX all have."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from benchmarks.harness import BenchmarkCase, BenchmarkRow, list_outputs
from benchmarks.peers import copy_aligned, make_jax_peer, make_torch_peer

SHAPE = (2000, 2000)
IMAGE_SHAPE = (1080, 1920, 3)
# A domain is a range of float32 values, or the name of a dtype that is filled with small integers.
SIGNED, POSITIVE, UNIT, ABOVE_ONE = (-4, 4), (0.5, 4), (-0.99, 0.99), (1, 9)


class Formulations(NamedTuple):
    """One computation in each library. A peer that lacks it has `None`."""

    opsrt: Callable
    numpy: Callable
    pytorch: Callable | None
    jax: Callable | None = None
    tensorflow: Callable | None = None

    def bind_axis(self, axis):
        """Return the formulations with their `axis` argument, which PyTorch calls `dim`, fixed."""
        return Formulations(
            partial(self.opsrt, axis=axis),
            partial(self.numpy, axis=axis),
            partial(self.pytorch, dim=axis),
            partial(self.jax, axis=axis),
        )


@lru_cache(maxsize=8)
def make_inputs(domain, shape=SHAPE):
    """Return two random arrays of `shape`, with values in `domain`."""
    rng = np.random.default_rng(0)
    if isinstance(domain, tuple):
        arrays = rng.uniform(*domain, (2, *shape)).astype(np.float32)
    else:
        arrays = rng.integers(0, 2 if domain == "bool" else 31, (2, *shape)).astype(domain)
    return [copy_aligned(array) for array in arrays]


def check_close(result, peer_result, peer_name):
    """Compare results at float32 accuracy. Small outputs are long sums, with larger errors."""
    for actual, expected in zip(list_outputs(result), list_outputs(peer_result), strict=True):
        absolute_tolerance = 1e-3 if actual.size < 10_000 else 1e-5
        assert actual.shape == expected.shape, f"{peer_name} returned shape {expected.shape}"
        assert np.allclose(actual, expected, 1e-4, absolute_tolerance), f"{peer_name} differs"


def build_case(formulations, arrays, *, is_memory_bound=True):
    """Return the case that applies `formulations` to `arrays`.

    If `is_memory_bound`, a copy of as many bytes as the inputs and the output is timed too.
    """
    peers = {"NumPy": partial(formulations.numpy, *arrays)}
    if formulations.pytorch:
        peers["PyTorch"] = make_torch_peer(formulations.pytorch, *arrays)
    if formulations.jax:
        peers["JAX"] = make_jax_peer(formulations.jax, *arrays)
    if formulations.tensorflow:
        peers["TensorFlow"] = lambda: formulations.tensorflow(*arrays).numpy()
    function = partial(formulations.opsrt, *arrays)
    transferred = [*arrays, np.asarray(function())] if is_memory_bound else []
    return BenchmarkCase(function, peers, check_agreement=check_close, transferred=transferred)


def build_random_case(formulations, domain=SIGNED, input_count=1, shape=SHAPE, **options):
    """Return `build_case` on `input_count` random arrays of `shape` with values in `domain`."""
    return build_case(formulations, make_inputs(domain, shape)[:input_count], **options)


def build_headline_row(name, formulations, domain=SIGNED, input_count=1):
    """Return the headline row of the op `name`, on inputs of 4 million elements."""
    dtype = domain if isinstance(domain, str) else "float32"
    build = partial(build_random_case, formulations, domain, input_count)
    return BenchmarkRow(name, f"4M {dtype}", build, headline=True)


def build_axis_rows(name, formulations, domain=SIGNED, channel_formula=None):
    """Yield the rows of the op `name` along the rows of a matrix, and optionally other axes.

    `channel_formula` adds rows along columns and along an image's three channels. It computes the
    latter in JAX from the three planes, which avoids the peers' slow loops over a short axis.
    """

    def build_channel_case():
        case = build_random_case(formulations.bind_axis(2), domain, shape=IMAGE_SHAPE)
        case.peers["JAX by plane"] = make_jax_peer(
            lambda x: channel_formula(x[..., 0], x[..., 1], x[..., 2]),
            make_inputs(domain, IMAGE_SHAPE)[0],
        )
        return case

    build = partial(build_random_case, formulations.bind_axis(1), domain)
    yield BenchmarkRow(name, "2000x2000 float32, rows", build, headline=True)
    if channel_formula:
        build = partial(build_random_case, formulations.bind_axis(0), domain)
        yield BenchmarkRow(name, "2000x2000 float32, columns", build)
        yield BenchmarkRow(name, "1080p float32, channels", build_channel_case)
