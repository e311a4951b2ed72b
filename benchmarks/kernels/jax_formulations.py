"""The kernels in JAX: each one's own source on `jax.numpy`, and rewrites that may be faster.

A kernel that updates its arguments returns the new arrays here, and is spared the copy back.
"""

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.corpus.graphics import COLOR_MATRIX
from benchmarks.kernels.corpus.physics import compute_periodic_laplacian
from benchmarks.kernels.translation import replace_globals


def translate_function(function):
    return replace_globals(function, np=jnp, ndtr=jax.scipy.special.ndtr)


def subtract_components(a, b):
    """Return the matrix of pairwise differences for each column of `a` and `b`."""
    return [column[:, None] - row for column, row in zip(a.T, b.T, strict=True)]


def compute_squared_distances(a, b):
    return sum(offset**2 for offset in subtract_components(a, b))


def split_frames(x, window):
    """Return the frames of `x`, which overlap by half, multiplied by `window`."""
    halves = x.reshape(-1, len(window) // 2)
    return jnp.concatenate([halves[:-1], halves[1:]], axis=1) * window


def cross_entropy(logits, labels):
    selected = jnp.take_along_axis(logits, labels[:, None], axis=1)[:, 0]
    return (jax.nn.logsumexp(logits, axis=1) - selected).mean()


def max_pool(x):
    rows = jnp.maximum(x[:, ::2], x[:, 1::2])
    return jnp.maximum(rows[:, :, ::2], rows[:, :, 1::2])


def max_drawdown(prices):
    def advance_day(state, row):
        peak = jnp.maximum(state[0], row)
        return (peak, jnp.maximum(state[1], 1 - row / peak)), None

    return lax.scan(advance_day, (prices[0], jnp.zeros_like(prices[0])), prices)[0][1]


def bond_price(coupons, yields):
    discounts = jnp.exp(-jnp.log1p(yields)[:, None] * jnp.arange(1, 31))
    return coupons * discounts.sum(axis=1) + discounts[:, -1]


def box_iou(a, b):
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.T[:, :, None], b.T
    width = jnp.maximum(jnp.minimum(ax1, bx1) - jnp.maximum(ax0, bx0), 0)
    height = jnp.maximum(jnp.minimum(ay1, by1) - jnp.maximum(ay0, by0), 0)
    areas = (ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0)
    return width * height / (areas - width * height)


def color_matmul(image):
    return jnp.clip(sum(image[..., c, None] * COLOR_MATRIX[:, c] for c in range(3)), 0, 1)


def ndvi_masked(nir, red):
    return jnp.where(nir + red < 0.1, 0, (nir - red) / (nir + red))


def mandelbrot_real(cx, cy):
    def advance_iteration(_, state):
        x, y, count = state
        active = x * x + y * y <= 4
        x, y = jnp.where(active, x * x - y * y + cx, x), jnp.where(active, 2 * x * y + cy, y)
        return x, y, count + active

    zeros = jnp.zeros_like(cx)
    return lax.fori_loop(0, 30, advance_iteration, (zeros, zeros, zeros.astype(jnp.int32)))[2]


def sum_neighbours(padded):
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


def heat_3d(u):
    for _ in range(3):
        depth_neighbours = u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
        neighbours = sum_neighbours(u[:, :, 1:-1]) + depth_neighbours
        u = lax.optimization_barrier(jnp.pad(0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * neighbours, 1))
    return u


def game_of_life(board):
    padded = jnp.pad(board, 1, "wrap")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    neighbours = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - board
    return (neighbours == 3) | ((board == 1) & (neighbours == 2))


def nbody_acceleration(positions, masses):
    offsets = subtract_components(positions, positions)
    strengths = masses * lax.rsqrt(sum(offset**2 for offset in offsets) + 0.01) ** 3
    return -jnp.stack([(offset * strengths).sum(axis=1) for offset in offsets], axis=-1)


def lennard_jones_energy(positions):
    offsets = subtract_components(positions, positions)
    squared = sum((offset - 10 * jnp.round(offset / 10)) ** 2 for offset in offsets)
    inverse_sixth = (1 / jnp.where(jnp.eye(len(positions), dtype=bool), jnp.inf, squared)) ** 3
    return 2 * (inverse_sixth**2 - inverse_sixth).sum(axis=1)


def fdtd_steps(ez, hx, hy):
    def advance_step(_, state):
        ez, hx, hy = state
        hx -= jnp.pad(0.5 * (ez[:, 1:] - ez[:, :-1]), ((0, 0), (0, 1)))
        hy += jnp.pad(0.5 * (ez[1:] - ez[:-1]), ((0, 1), (0, 0)))
        curl = (hy[1:-1, 1:-1] - hy[:-2, 1:-1]) - (hx[1:-1, 1:-1] - hx[1:-1, :-2])
        return ez + jnp.pad(0.5 * curl, 1), hx, hy

    return lax.fori_loop(0, 4, advance_step, (ez, hx, hy))


def gray_scott_step(u, v):
    compute_laplacian, reaction = translate_function(compute_periodic_laplacian), u * v * v
    return (
        u + 0.16 * compute_laplacian(u) - reaction + 0.055 * (1 - u),
        v + 0.08 * compute_laplacian(v) + reaction - 0.11 * v,
    )


def particle_step(positions, velocities):
    velocities -= jnp.float32([0, 0, 9.8 * 0.05])
    positions += velocities * 0.05
    return jnp.clip(positions, -2, 2), jnp.where(abs(positions) > 2, -0.9 * velocities, velocities)


def driven_pendulum(torque):
    def advance_step(state, current_torque):
        velocity = state[1] + 0.01 * (current_torque - jnp.sin(state[0]))
        angle = state[0] + 0.01 * velocity
        return (angle, velocity), angle

    return lax.scan(advance_step, (1.0, 0.0), torque)[1]


def tridiagonal_solve(diagonal, right_side):
    band = -jnp.ones_like(diagonal)
    lower, upper = band.at[0].set(0), band.at[-1].set(0)
    return lax.linalg.tridiagonal_solve(lower, diagonal, upper, right_side[:, None])[:, 0]


def average_cumsum(x):
    total = jnp.cumsum(jnp.pad(x, (1, 0)))
    return (total[5:] - total[:-5]) / 5


def interp(x):
    knots, values = [-2.0, -1.0, 0.0, 0.5, 2.0], [0.0, 0.1, 0.5, 0.9, 1.0]
    segments = zip(knots, knots[1:], values, values[1:], strict=False)
    return sum((y1 - y0) / (x1 - x0) * (x.clip(x0, x1) - x0) for x0, x1, y0, y1 in segments)


def spectrogram(x, window):
    spectrum = jnp.fft.rfft(split_frames(x, window))
    return jnp.log1p(spectrum.real**2 + spectrum.imag**2)


# For the kernels whose source JAX rejects.
REPLACEMENTS = {
    "average_cumsum": average_cumsum,
    "average_window": lambda x: sum(x[shift : len(x) - 4 + shift] for shift in range(5)) / 5,
    "driven_pendulum": driven_pendulum,
    "fdtd_steps": fdtd_steps,
    "frame_energy": lambda *inputs: 10 * jnp.log10((split_frames(*inputs) ** 2).mean(1) + 1e-10),
    "gray_scott_step": gray_scott_step,
    "heat_3d": heat_3d,
    "interp": interp,
    "jacobi_2d": lambda u: u.at[1:-1, 1:-1].set(0.25 * sum_neighbours(u)),
    "lennard_jones_energy": lennard_jones_energy,
    "ndvi_masked": ndvi_masked,
    "particle_step": particle_step,
    "spectrogram": spectrogram,
    "tridiagonal_solve": tridiagonal_solve,
}
# Timed in addition to the kernel's own source.
REWRITES = {
    "bond_price": bond_price,
    "box_iou": box_iou,
    "color_matmul": color_matmul,
    "cross_entropy": cross_entropy,
    "game_of_life": game_of_life,
    "kmeans_assign": lambda *inputs: compute_squared_distances(*inputs).argmin(axis=1),
    "laplacian_roll": lambda u: sum_neighbours(jnp.pad(u, 1, "wrap")) - 4 * u,
    "mandelbrot": lambda c: mandelbrot_real(c.real, c.imag),
    "mandelbrot_real": mandelbrot_real,
    "max_drawdown": max_drawdown,
    "max_pool": max_pool,
    "nbody_acceleration": nbody_acceleration,
    "pairwise_3d": lambda a, b: jnp.sqrt(compute_squared_distances(a, b)),
    "softmax": jax.nn.softmax,
}


def list_formulations(name):
    """Return the JAX functions that compute the kernel `name`, by the label of the peer."""
    formulations = {"JAX": REPLACEMENTS.get(name) or translate_function(KERNELS[name].function)}
    if name in REWRITES:
        formulations["JAX, rewritten"] = REWRITES[name]
    return formulations
