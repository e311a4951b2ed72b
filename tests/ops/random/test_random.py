"""The random ops, against SciPy's distribution functions. Seeds are fixed, so no test is flaky."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats

import opsrt
from opsrt import ops

COUNT, MIN_P_VALUE = 4000, 1e-3
LOGITS = np.array([0.5, -1.0, 2.0, 0.0, 1.0])
CONTINUOUS = [
    (partial(ops.randomuniform, COUNT, -1, 3), stats.uniform(-1, 4)),
    (partial(ops.random_normal, COUNT, mean=2, stddev=3), stats.norm(2, 3)),
    (partial(ops.random_exponential, COUNT, rate=4), stats.expon(0, 0.25)),
    (partial(ops.random_gamma, COUNT, 0.7, 4.0), stats.gamma(0.7, 0, 0.25)),
]
DISCRETE = [
    (partial(ops.randomuniform, COUNT, 0, 3, dtype="int8"), [1 / 3] * 3),
    (partial(ops.random_bernoulli, COUNT, probability=0.2), [0.8, 0.2]),
    (partial(ops.dropout, np.full(COUNT, 0.25), keep_probability=0.25), [0.75, 0.25]),
    (partial(ops.random_multinomial, LOGITS[:, None], COUNT, axis=0), special.softmax(LOGITS)),
    (
        partial(ops.random_poisson, COUNT, 1.5),
        [*stats.poisson.pmf(range(4), 1.5), stats.poisson.sf(3, 1.5)],
    ),
]


@pytest.mark.parametrize(("sample", "distribution"), CONTINUOUS)
def test_samples_follow_the_continuous_distribution(sample, distribution):
    assert stats.kstest(sample(seed=1), distribution.cdf).pvalue > MIN_P_VALUE


@pytest.mark.parametrize(("sample", "probabilities"), DISCRETE)
def test_samples_follow_the_discrete_distribution(sample, probabilities):
    counts = np.bincount(np.minimum(sample(seed=1).ravel().astype(int), 4))
    assert stats.chisquare(counts, COUNT * np.array(probabilities)).pvalue > MIN_P_VALUE


@pytest.mark.parametrize("sample", [sample for sample, _ in CONTINUOUS + DISCRETE])
def test_seed_is_required_and_determines_the_result(sample):
    assert np.array_equal(sample(seed=-5), sample(seed=-5))
    assert not np.array_equal(sample(seed=-5), sample(seed=5))
    with pytest.raises(opsrt.ArgumentError, match="'seed' is missing"):
        sample()


def test_crops_and_shuffles_reach_every_outcome():
    crops = {tuple(ops.random_crop([0, 1, 2, 3], [2], seed=seed)) for seed in range(60)}
    assert crops == {(0, 1), (1, 2), (2, 3)}
    assert len({tuple(ops.random_shuffle([0, 1, 2], seed=seed)) for seed in range(60)}) == 6


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_rounding_does_not_reach_the_upper_limit(dtype):
    assert ops.randomuniform(50_000, dtype=dtype, seed=1).max() < 1


def test_dropout_shares_its_mask_along_broadcast_axes():
    dropped = ops.dropout(np.ones((3, 50)), (1, 50), keep_probability=0.5, seed=1)
    assert (dropped == dropped[0]).all() and set(dropped[0]) == {0, 2}


def test_call_by_slot_defaults_to_seed_zero():
    by_slot = opsrt.call("random_normal", np.array([3]), targs=[1.0, 2.0])
    assert np.array_equal(by_slot, ops.random_normal(3, mean=1, stddev=2, seed=0))
