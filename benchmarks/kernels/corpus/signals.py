"""Kernels from signal processing."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.kernels.corpus.registry import (
    ROWS,
    VECTOR,
    build_complex_inputs,
    make_builder,
    register_kernel,
)


@register_kernel(make_builder(VECTOR, dtype=np.float64))
def average_cumsum(x, *, window=5):
    total = np.cumsum(np.concatenate([[0.0], x]))
    return (total[window:] - total[:-window]) / window


@register_kernel(make_builder(VECTOR))
def average_window(x, *, window=5):
    return sliding_window_view(x, window).mean(axis=-1)


@register_kernel(make_builder(((300_000,), (100,)), dtype=np.float64))
def interp(x):
    return np.interp(x, [-2.0, -1.0, 0.0, 0.5, 2.0], [0.0, 0.1, 0.5, 0.9, 1.0])


@register_kernel(lambda small=False: build_complex_inputs(small) * 2, is_differentiable=False)
def cross_power(a, b):
    product = a * b.conj()
    return product.real**2 + product.imag**2


@register_kernel(make_builder(VECTOR, ((16,), (4,))))
def fir_filter(x, taps):
    length = len(x) - len(taps) + 1
    y = np.zeros_like(x[:length])
    for index, tap in enumerate(taps):
        y += tap * x[index : index + length]
    return y


FRAMES = make_builder(VECTOR, ((400,), (8,)))


@register_kernel(FRAMES)
def frame_energy(x, window):
    frames = sliding_window_view(x, len(window))[:: len(window) // 2]
    return 10 * np.log10(((frames * window) ** 2).mean(axis=1) + 1e-10)


@register_kernel(FRAMES, is_differentiable=False, has_opaque_call=True)
def spectrogram(x, window):
    frames = sliding_window_view(x, len(window))[:: len(window) // 2]
    spectrum = np.fft.rfft(frames * window)
    return np.log1p(spectrum.real**2 + spectrum.imag**2)


@register_kernel(make_builder(VECTOR, low=-1.0, high=1.0))
def mu_law(x, *, mu=255):
    return np.sign(x) * np.log1p(mu * np.abs(x)) / math.log1p(mu)


@register_kernel(build_complex_inputs, is_differentiable=False)
def fm_demodulate(samples):
    return np.angle(samples[:, 1:] * samples[:, :-1].conj())


@register_kernel(make_builder(ROWS), is_differentiable=False)
def zero_crossings(frames):
    return np.count_nonzero(np.diff(np.signbit(frames), axis=1), axis=1)
