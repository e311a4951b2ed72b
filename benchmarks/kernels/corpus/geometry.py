"""Kernels from geometry."""

import numpy as np

from benchmarks.kernels.corpus.registry import (
    make_builder,
    register_kernel,
)


@register_kernel(make_builder(((700, 3), (9, 3)), ((700, 3), (10, 3))))
def pairwise_3d(a, b):
    return np.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=-1))


def build_box_inputs(small=False):
    corners = make_builder(*[((700, 2), (9, 2))] * 4, low=0.1)(small)
    return tuple(np.hstack([low, low + size]) for low, size in (corners[:2], corners[2:]))


@register_kernel(build_box_inputs)
def box_iou(a, b):
    area_a = (a[:, 2] - a[:, 0]) * (a[:, 3] - a[:, 1])
    area_b = (b[:, 2] - b[:, 0]) * (b[:, 3] - b[:, 1])
    top_left = np.maximum(a[:, None, :2], b[None, :, :2])
    bottom_right = np.minimum(a[:, None, 2:], b[None, :, 2:])
    intersection = np.clip(bottom_right - top_left, 0, None).prod(axis=-1)
    return intersection / (area_a[:, None] + area_b[None, :] - intersection)


@register_kernel(make_builder(*[((300_000,), (40,))] * 4, low=-60, high=60, dtype=np.float64))
def haversine(lat1, lon1, lat2, lon2):
    lat1, lon1, lat2, lon2 = map(np.deg2rad, (lat1, lon1, lat2, lon2))
    a = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6371 * np.arcsin(np.sqrt(a))


def build_mesh_inputs(small=False):
    (vertices,) = make_builder(((100_000, 3), (12, 3)))(small)
    first = np.random.default_rng(1).integers(0, len(vertices), 2 * len(vertices))
    return vertices, (first[:, None] + [0, 1, 5]) % len(vertices)


@register_kernel(build_mesh_inputs)
def triangle_normals(vertices, faces):
    a, b, c = vertices[faces[:, 0]], vertices[faces[:, 1]], vertices[faces[:, 2]]
    normals = np.cross(b - a, c - a)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@register_kernel(make_builder(((30_000, 2), (20, 2)), ((32, 2), (7, 2))), is_differentiable=False)
def point_in_polygon(points, polygon):
    x, y = points[:, :1], points[:, 1:]
    x1, y1 = polygon[:, 0], polygon[:, 1]
    x2, y2 = np.roll(x1, -1), np.roll(y1, -1)
    crossings = ((y1 > y) != (y2 > y)) & (x < (x2 - x1) / (y2 - y1) * (y - y1) + x1)
    return crossings.sum(axis=1) % 2 == 1


@register_kernel(make_builder(*[((250_000, 4), (9, 4))] * 2))
def quaternion_product(p, q):
    a, b, c, d = p.T
    e, f, g, h = q.T
    parts = [
        a * e - b * f - c * g - d * h,
        a * f + b * e + c * h - d * g,
        a * g - b * h + c * e + d * f,
        a * h + b * g - c * f + d * e,
    ]
    return np.stack(parts, axis=-1)
