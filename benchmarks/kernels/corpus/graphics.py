"""Kernels from graphics and remote sensing."""

import numpy as np

from benchmarks.kernels.corpus.registry import (
    GRID,
    IMAGE,
    build_complex_inputs,
    make_builder,
    register_kernel,
)

COLOR_MATRIX = np.float32([[0.39, 0.77, 0.19], [0.35, 0.69, 0.17], [0.27, 0.53, 0.13]])


@register_kernel(make_builder(IMAGE))
def color_matmul(image):
    return np.clip(image @ COLOR_MATRIX.T, 0, 1)


@register_kernel(make_builder(GRID, GRID, low=0.0, high=1.0))
def ndvi_masked(nir, red):
    total = nir + red
    y = (nir - red) / total
    y[total < 0.1] = 0
    return y


@register_kernel(build_complex_inputs, is_differentiable=False)
def mandelbrot(c, *, iterations=30):
    z = np.zeros_like(c)
    count = np.zeros(c.shape, np.int32)
    for _ in range(iterations):
        active = np.abs(z) <= 2
        z = np.where(active, z * z + c, z)
        count += active
    return count


@register_kernel(
    make_builder(*[((400, 400), (8, 9))] * 2, dtype=np.float64), is_differentiable=False
)
def mandelbrot_real(cx, cy, *, iterations=30):
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    count = np.zeros_like(cx, dtype=np.int32)
    for _ in range(iterations):
        active = x * x + y * y <= 4
        x, y = np.where(active, x * x - y * y + cx, x), np.where(active, 2 * x * y + cy, y)
        count += active
    return count


@register_kernel(make_builder(IMAGE, low=0.0, high=1.0))
def srgb_to_linear(image):
    return np.where(image <= 0.04045, image / 12.92, ((image + 0.055) / 1.055) ** 2.4)


LAYERS = make_builder(
    ((720, 1280, 4), (6, 8, 4)), ((720, 1280, 3), (6, 8, 3)), low=0, high=256, dtype=np.uint8
)


@register_kernel(LAYERS, is_differentiable=False)
def alpha_composite(overlay, background):
    alpha = overlay[..., 3:].astype(np.uint16)
    blended = overlay[..., :3] * alpha + background * (255 - alpha)
    return ((blended + 127) // 255).astype(np.uint8)


@register_kernel(make_builder(IMAGE, IMAGE, ((3,), (3,)), low=-0.5, high=1.0))
def phong_shading(normals, albedo, light, *, shininess=16):
    normals = normals / np.linalg.norm(normals, axis=-1, keepdims=True)
    diffuse = np.maximum(np.einsum("hwc,c->hw", normals, light), 0)
    reflected_z = 2 * diffuse * normals[..., 2] - light[2]
    specular = np.clip(reflected_z, 0.1, 1) ** shininess
    return albedo * (0.1 + diffuse[..., None]) + specular[..., None]


@register_kernel(make_builder(*[((512, 512), (7, 9))] * 3, low=0.0, high=0.999))
def bilinear_sample(texture, u, v):
    y, x = v * (texture.shape[0] - 1), u * (texture.shape[1] - 1)
    row, column = y.astype(np.int32), x.astype(np.int32)
    dy, dx = y - np.floor(y), x - np.floor(x)
    top = texture[row, column] * (1 - dx) + texture[row, column + 1] * dx
    bottom = texture[row + 1, column] * (1 - dx) + texture[row + 1, column + 1] * dx
    return top * (1 - dy) + bottom * dy
