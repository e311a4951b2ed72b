"""Finite differences and cellular automata on regular grids."""

import numpy as np

from benchmarks.kernels.corpus.registry import (
    GRID,
    make_builder,
    register_kernel,
)


@register_kernel(make_builder(GRID))
def jacobi_2d(u):
    out = u.copy()
    out[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return out


@register_kernel(make_builder(GRID))
def jacobi_interior(u):
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


@register_kernel(make_builder(GRID))
def laplacian_roll(u):
    return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u


@register_kernel(make_builder(GRID))
def laplacian_pad(u):
    p = np.pad(u, 1, mode="edge")
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u


@register_kernel(make_builder(GRID))
def slope_gradient(u):
    dy, dx = np.gradient(u)
    return np.hypot(dx, dy)


@register_kernel(make_builder(((96, 96, 96), (5, 6, 7))))
def heat_3d(u, *, steps=3, alpha=0.1):
    for _ in range(steps):
        neighbours = (
            u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1]
            + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
            + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
        )  # fmt: skip
        updated = np.zeros(u.shape, u.dtype)
        updated[1:-1, 1:-1, 1:-1] = (1 - 6 * alpha) * u[1:-1, 1:-1, 1:-1] + alpha * neighbours
        u = updated
    return u


@register_kernel(make_builder(GRID, low=0, high=2, dtype=np.uint8), is_differentiable=False)
def game_of_life(board):
    shifts = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
    neighbours = sum(np.roll(board, shift, (0, 1)) for shift in shifts)
    return (neighbours == 3) | ((board == 1) & (neighbours == 2))
