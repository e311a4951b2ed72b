"""Fourier transforms and mel filter banks. They run on NumPy, when the values are known.

ONNX stores a signal with a last axis of size 1 if it is real, and of size 2 if it is complex.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from opsrt import Array
from opsrt.errors import ArgumentError, ShapeError
from opsrt.formats.importer.adapter_utils import widen_half
from opsrt.formats.importer.static_values import require_array, require_int
from opsrt.onnx.adapters.table import register
from opsrt.onnx.tensors import get_dtype


def _decode_signal(x: Any) -> Array:
    """Return ``x`` as real or complex numbers, in at least single precision."""
    components = require_array(x)
    if components.ndim < 2 or components.shape[-1] not in (1, 2):
        raise ShapeError(f"the signal must have shape (..., n, 1 or 2), got {components.shape}")
    components = widen_half(components)
    real = components[..., 0]
    return np.asarray(real + 1j * components[..., 1] if components.shape[-1] == 2 else real)


def _compute_dft(signal: Array, length: int, axis: int, inverse: bool, onesided: bool) -> Array:
    """Return the DFT of ``length`` points along ``axis``, in ONNX's layout."""
    if length < 1:
        raise ArgumentError(f"the transform length must be positive, got {length}")
    opsrt.check_size([signal.size // max(signal.shape[axis], 1), length], np.complex128)
    if inverse and onesided:
        return np.fft.irfft(signal, length, axis)[..., None]
    spectrum = (np.fft.ifft if inverse else np.fft.fft)(signal, length, axis)
    if onesided:
        spectrum = spectrum.take(np.arange(length // 2 + 1), axis)
    return np.stack([spectrum.real, spectrum.imag], -1)


@register("DFT", since=20)
def _convert_dft(
    x: Any, dft_length: Any = None, axis: Any = -2, *, inverse: int = 0, onesided: int = 0
) -> Any:
    signal, axis = _decode_signal(x), opsrt.axis_index(require_int(axis), x.ndim)
    if dft_length is None:
        dft_length = 2 * (signal.shape[axis] - 1) if inverse and onesided else signal.shape[axis]
    result = _compute_dft(signal, require_int(dft_length), axis, bool(inverse), bool(onesided))
    return result.astype(x.dtype)


@register("DFT", since=17)
def _convert_dft_with_axis_attribute(
    x: Any, dft_length: Any = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Any:
    return _convert_dft(x, dft_length, axis, inverse=inverse, onesided=onesided)


@register("STFT", since=17)
def _convert_stft(
    x: Any, frame_step: Any, window: Any = None, frame_length: Any = None, *, onesided: int = 1
) -> Any:
    signal, step = _decode_signal(x), require_int(frame_step)
    if step < 1:
        raise ArgumentError(f"'frame_step' must be positive, got {step}")
    weights = None if window is None else widen_half(require_array(window))
    if frame_length is None:
        frame_length = signal.shape[-1] if weights is None else weights.size
    length = require_int(frame_length)
    frames = sliding_window_view(signal, length, -1)[..., ::step, :]
    if weights is not None:
        frames = frames * weights.reshape(length)
    return _compute_dft(frames, length, -1, False, bool(onesided)).astype(x.dtype)


@register("MelWeightMatrix", since=17)
def _convert_mel_weight_matrix(
    mel_bin_count: Any,
    dft_length: Any,
    sample_rate: Any,
    lower_edge_hertz: Any,
    upper_edge_hertz: Any,
    *,
    output_datatype: int = 1,
) -> Any:
    """Return one triangular filter in each column, with its three corners on whole DFT bins."""
    filter_count, length, rate = map(require_int, (mel_bin_count, dft_length, sample_rate))
    lower, upper = (require_array(edge).item() for edge in (lower_edge_hertz, upper_edge_hertz))
    if not 0 <= lower <= upper <= rate / 2 or not rate:
        raise ArgumentError(f"the edges must ascend within [0, {rate / 2}], got {lower}, {upper}")
    opsrt.check_size([length // 2 + 1, filter_count], np.float64)
    # The mel scale is proportional to log(1 + hertz / 700).
    mels = np.linspace(np.log1p(lower / 700), np.log1p(upper / 700), filter_count + 2, False)
    corners = (length + 1) * 700 * np.expm1(mels) // rate
    left, center, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    half_widths = np.maximum(np.where(bins < center, center - left, right - center), 1)
    return np.maximum(1 - abs(bins - center) / half_widths, 0).astype(get_dtype(output_datatype))
