"""Convolution kernels that several filter tests use."""

import numpy as np

RNG = np.random.default_rng(0)
KERNELS = {
    "small": RNG.integers(-4, 5, (3, 3)),
    "oblong": RNG.integers(-300, 300, (3, 7)),
    "extreme": RNG.choice([-32768, 32767], (9, 3)),
    "separable": np.outer([-2, 0, 4, 6, -10], [3, -9, 6]),
    "negative": -np.outer([1, 2, 1], [2, 3, 2]),
    "nearly separable": np.outer([1, 2, 1], [9, 8, 9]) + np.eye(3, dtype=int),
    "column": np.array([[1], [5], [2]]),
    "zero": np.zeros((3, 3), int),
}
