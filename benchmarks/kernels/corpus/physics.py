"""Kernels from physics, including time steps in place and loops over scalars."""

import numpy as np

from benchmarks.kernels.corpus.registry import (
    GRID,
    make_builder,
    register_kernel,
)


@register_kernel(make_builder(((600, 3), (9, 3)), ((600,), (9,)), low=0.1))
def nbody_acceleration(positions, masses, *, softening=0.1):
    offsets = positions[None, :, :] - positions[:, None, :]
    squared = (offsets**2).sum(axis=-1) + softening**2
    strengths = masses / (squared * np.sqrt(squared))
    return (offsets * strengths[:, :, None]).sum(axis=1)


@register_kernel(make_builder(((600, 3), (9, 3)), low=0.0, high=10.0, dtype=np.float64))
def lennard_jones_energy(positions, *, box=10.0):
    offsets = positions[:, None] - positions[None]
    offsets -= box * np.round(offsets / box)
    squared = (offsets**2).sum(axis=-1)
    np.fill_diagonal(squared, np.inf)
    inverse_sixth = (1 / squared) ** 3
    return 2 * (inverse_sixth**2 - inverse_sixth).sum(axis=1)


FIELD = ((512, 512), (9, 11))


@register_kernel(
    make_builder(FIELD, FIELD, FIELD), updated_indices=(0, 1, 2), is_differentiable=False
)
def fdtd_steps(ez, hx, hy, *, steps=4, courant=0.5):
    for _ in range(steps):
        hx[:, :-1] -= courant * (ez[:, 1:] - ez[:, :-1])
        hy[:-1, :] += courant * (ez[1:, :] - ez[:-1, :])
        curl = (hy[1:-1, 1:-1] - hy[:-2, 1:-1]) - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
        ez[1:-1, 1:-1] += courant * curl


def compute_periodic_laplacian(u):
    return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u


@register_kernel(
    make_builder(GRID, GRID, low=0.2, high=0.6), updated_indices=(0, 1), is_differentiable=False
)
def gray_scott_step(u, v, *, feed=0.055, kill=0.055):
    reaction = u * v * v
    u += 0.16 * compute_periodic_laplacian(u) - reaction + feed * (1 - u)
    v += 0.08 * compute_periodic_laplacian(v) + reaction - (feed + kill) * v


PARTICLES = ((300_000, 3), (20, 3))


@register_kernel(
    make_builder(PARTICLES, PARTICLES), updated_indices=(0, 1), is_differentiable=False
)
def particle_step(positions, velocities, *, dt=0.05, wall=2.0):
    velocities[:, 2] -= 9.8 * dt
    positions += velocities * dt
    outside = np.abs(positions) > wall
    velocities[outside] *= -0.9
    np.clip(positions, -wall, wall, out=positions)


SERIES = ((2000,), (12,))


@register_kernel(make_builder(SERIES, dtype=np.float64), is_scalar_loop=True)
def driven_pendulum(torque, *, dt=0.01):
    angles = np.empty_like(torque)
    angle, velocity = 1.0, 0.0
    for index in range(len(torque)):
        velocity += dt * (torque[index] - np.sin(angle))
        angle += dt * velocity
        angles[index] = angle
    return angles


@register_kernel(
    make_builder(SERIES, SERIES, low=3.0, high=4.0, dtype=np.float64), is_scalar_loop=True
)
def tridiagonal_solve(diagonal, right_side):
    """Solve a system whose entries beside `diagonal` are all -1, with the Thomas algorithm."""
    pivots, solution = diagonal.copy(), right_side.copy()
    for index in range(1, len(pivots)):
        pivots[index] -= 1 / pivots[index - 1]
        solution[index] += solution[index - 1] / pivots[index - 1]
    solution[-1] /= pivots[-1]
    for index in reversed(range(len(pivots) - 1)):
        solution[index] = (solution[index] + solution[index + 1]) / pivots[index]
    return solution
