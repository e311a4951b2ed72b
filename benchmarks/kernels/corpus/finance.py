"""Kernels from finance."""

import numpy as np
from scipy.special import ndtr

from benchmarks.kernels.corpus.registry import (
    make_builder,
    register_kernel,
)

OPTIONS = ((300_000,), (50,))


@register_kernel(make_builder(OPTIONS, OPTIONS, OPTIONS, low=0.5, dtype=np.float64))
def black_scholes(spot, strike, maturity, *, rate=0.02, sigma=0.3):
    d1 = (np.log(spot / strike) + (rate + sigma**2 / 2) * maturity) / (sigma * np.sqrt(maturity))
    d2 = d1 - sigma * np.sqrt(maturity)
    return spot * ndtr(d1) - strike * np.exp(-rate * maturity) * ndtr(d2)


PRICES = make_builder(((1000, 500), (12, 7)), low=90, high=110, dtype=np.float64)


@register_kernel(make_builder(((10_000, 64), (9, 8)), dtype=np.float64))
def asian_option(shocks, *, spot=100.0, strike=95.0, rate=0.02, sigma=0.3):
    dt = 1 / shocks.shape[1]
    increments = (rate - sigma**2 / 2) * dt + sigma * dt**0.5 * shocks
    paths = spot * np.exp(np.cumsum(increments, axis=1))
    return np.clip(paths.mean(axis=1) - strike, 0, None).mean()


@register_kernel(PRICES, is_differentiable=False)
def max_drawdown(prices):
    peaks = np.maximum.accumulate(prices, axis=0)
    return (1 - prices / peaks).max(axis=0)


@register_kernel(PRICES)
def sharpe_ratio(prices):
    returns = np.diff(np.log(prices), axis=0)
    return 252**0.5 * returns.mean(axis=0) / returns.std(axis=0, ddof=1)


@register_kernel(make_builder(*[((20_000,), (9,))] * 2, low=0.01, high=0.08, dtype=np.float64))
def bond_price(coupons, yields, *, years=30):
    discounts = (1 + yields[:, None]) ** -np.arange(1, years + 1)
    return (coupons[:, None] * discounts).sum(axis=1) + discounts[:, -1]
