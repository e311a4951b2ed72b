"""The kernels in PyTorch: each one's own source on `torch`, or a rewrite.

A kernel is rewritten if PyTorch rejects its source, or compiles another formulation better.
"""

import torch
from torch.nn import functional

from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.corpus.graphics import COLOR_MATRIX
from benchmarks.kernels.translation import replace_globals

COLOR_TENSOR = torch.from_numpy(COLOR_MATRIX)


def translate_function(function):
    return replace_globals(
        function,
        np=torch,
        ndtr=torch.special.ndtr,
        sliding_window_view=lambda x, length: x.unfold(0, length, 1),
    )


def subtract_components(a, b):
    """Return the matrix of pairwise differences for each column of `a` and `b`."""
    return [a[:, None, index] - b[:, index].contiguous() for index in range(a.shape[1])]


def compute_squared_distances(a, b):
    return sum(offset**2 for offset in subtract_components(a, b))


def rotary_halves(x, cos, sin):
    x1, x2 = x.chunk(2, dim=-1)
    return torch.cat([x1 * cos - x2 * sin, x1 * sin + x2 * cos], dim=-1)


def fake_quantize(x):
    return ((torch.round(x / 0.02) + 3).clamp(-128, 127) - 3) * 0.02


def sharpe_ratio(prices):
    deviation, mean = torch.std_mean(prices.log().diff(dim=0), dim=0)
    return 252**0.5 * mean / deviation


def bond_price(coupons, yields):
    discounts = torch.exp(-yields.log1p()[:, None] * torch.arange(1, 31))
    return coupons * discounts.sum(1) + discounts[:, -1]


def box_iou(a, b):
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.T[:, :, None], b.T.contiguous()
    width = (torch.minimum(ax1, bx1) - torch.maximum(ax0, bx0)).relu()
    height = (torch.minimum(ay1, by1) - torch.maximum(ay0, by0)).relu()
    areas = (ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0)
    return width * height / (areas - width * height)


def triangle_normals(vertices, faces):
    a, b, c = vertices[faces].unbind(1)
    return functional.normalize(torch.linalg.cross(b - a, c - a), dim=1)


def color_matmul(image):
    return sum(image[..., c, None] * COLOR_TENSOR[:, c] for c in range(3)).clamp(0, 1)


def alpha_composite(overlay, background):
    alpha = overlay[..., 3:].int()
    return ((overlay[..., :3] * alpha + background * (255 - alpha) + 127) // 255).byte()


def phong_shading(normals, albedo, light):
    normals = functional.normalize(normals, dim=-1)
    diffuse = (normals * light).sum(-1).relu()
    specular = (2 * diffuse * normals[..., 2] - light[2]).clamp(0.1, 1) ** 16
    return albedo * (0.1 + diffuse[..., None]) + specular[..., None]


def bilinear_sample(texture, u, v):
    grid = torch.stack([u, v], dim=-1)[None] * 2 - 1
    return functional.grid_sample(texture[None, None], grid, align_corners=True)[0, 0]


def sum_neighbours(padded):
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


def jacobi_2d(u):
    out = u.clone()
    out[1:-1, 1:-1] = 0.25 * sum_neighbours(u)
    return out


def laplacian_pad(u):
    return sum_neighbours(functional.pad(u[None], (1, 1, 1, 1), "replicate")[0]) - 4 * u


def heat_3d(u):
    for _ in range(3):
        neighbours = sum_neighbours(u[:, :, 1:-1]) + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
        u = functional.pad(0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * neighbours, (1,) * 6)
    return u


def nbody_acceleration(positions, masses):
    offsets = subtract_components(positions, positions)
    strengths = masses * torch.rsqrt(sum(offset**2 for offset in offsets) + 0.01) ** 3
    return -torch.stack([(offset * strengths).sum(1) for offset in offsets], dim=-1)


def lennard_jones_energy(positions):
    offsets = subtract_components(positions, positions)
    squared = sum((offset - 10 * torch.round(offset / 10)) ** 2 for offset in offsets)
    indices = torch.arange(len(positions))
    inverse_sixth = (1 / squared.masked_fill(indices[:, None] == indices, torch.inf)) ** 3
    return 2 * (inverse_sixth**2 - inverse_sixth).sum(1)


def particle_step(positions, velocities):
    accelerated = velocities - torch.tensor([0, 0, 9.8 * 0.05])
    moved = positions + accelerated * 0.05
    velocities.copy_(torch.where(moved.abs() > 2, -0.9 * accelerated, accelerated))
    positions.copy_(moved.clamp(-2, 2))


def average_cumsum(x):
    total = functional.pad(x, (1, 0)).cumsum(0)
    return (total[5:] - total[:-5]) / 5


def interp(x):
    knots, values = [-2.0, -1.0, 0.0, 0.5, 2.0], [0.0, 0.1, 0.5, 0.9, 1.0]
    segments = zip(knots, knots[1:], values, values[1:], strict=False)
    return sum((y1 - y0) / (x1 - x0) * (x.clamp(x0, x1) - x0) for x0, x1, y0, y1 in segments)


def nan_zscore(x):
    centered = x - x.nanmean(0)
    return (centered / (centered**2).nanmean(0).sqrt()).nan_to_num()


def robust_zscore(x):
    deviations = x - x.median(1, keepdim=True).values
    return 0.6745 * deviations / deviations.abs().median(1, keepdim=True).values


REWRITES = {
    "alpha_composite": alpha_composite,
    "average_cumsum": average_cumsum,
    "bilinear_sample": bilinear_sample,
    "bond_price": bond_price,
    "box_iou": box_iou,
    "color_matmul": color_matmul,
    "cross_entropy": functional.cross_entropy,
    "fake_quantize": fake_quantize,
    "heat_3d": heat_3d,
    "interp": interp,
    "jacobi_2d": jacobi_2d,
    "kmeans_assign": lambda a, b: compute_squared_distances(a, b).argmin(1),
    "laplacian_pad": laplacian_pad,
    "layer_norm": lambda x, gamma, beta: functional.layer_norm(x, gamma.shape, gamma, beta),
    "lennard_jones_energy": lennard_jones_energy,
    "mandelbrot": lambda c: _mandelbrot_real(c.real, c.imag),
    "max_drawdown": lambda prices: (1 - prices / prices.cummax(0).values).amax(0),
    "max_pool": lambda x: functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1),
    "nan_zscore": nan_zscore,
    "nbody_acceleration": nbody_acceleration,
    "ndvi_masked": lambda nir, red: torch.where(nir + red < 0.1, 0, (nir - red) / (nir + red)),
    "pairwise_3d": lambda a, b: compute_squared_distances(a, b).sqrt(),
    "particle_step": particle_step,
    "phong_shading": phong_shading,
    "robust_zscore": robust_zscore,
    "rotary_halves": rotary_halves,
    "sharpe_ratio": sharpe_ratio,
    "softmax": lambda x: x.softmax(-1),
    "triangle_normals": triangle_normals,
    "zero_crossings": lambda x: ((x[:, 1:] < 0) != (x[:, :-1] < 0)).sum(1),
}
_mandelbrot_real = translate_function(KERNELS["mandelbrot_real"].function)


def get_formulation(name):
    """Return the PyTorch function that computes the kernel `name`."""
    return REWRITES.get(name) or translate_function(KERNELS[name].function)
