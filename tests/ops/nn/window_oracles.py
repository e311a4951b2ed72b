"""Sliding windows by their definition, one output element at a time, for channels-first arrays."""

import numpy as np


def draw_geometry(rng, rank, max_taps=4):
    """Return random spatial sizes, a kernel size that fits them, and window attributes."""
    kernel_size = rng.integers(1, max_taps + 1, rank)
    strides, dilations = rng.integers(1, 5, rank), rng.integers(1, 4, rank)
    pads = rng.integers(-1, 4, (rank, 2))
    sizes = np.maximum((kernel_size - 1) * dilations + 1 - pads.sum(1), 1) + rng.integers(
        0, 6, rank
    )
    attributes = {
        "strides": strides.tolist(),
        "pads": pads.tolist(),
        "dilations": dilations.tolist(),
    }
    return sizes.tolist(), kernel_size.tolist(), attributes


def index_windows(sizes, kernel_size, strides, pads, dilations):
    """Return the output's sizes, and for each output the (tap, position) pairs inside `sizes`."""
    extents = (np.array(kernel_size) - 1) * dilations + 1
    output_sizes = (sizes + np.sum(pads, 1) - extents) // strides + 1
    pairs_by_output = {}
    for output in np.ndindex(*output_sizes):
        start = np.multiply(output, strides) - np.array(pads)[:, 0]
        positions = {tap: start + np.multiply(tap, dilations) for tap in np.ndindex(*kernel_size)}
        pairs_by_output[output] = [
            (tap, tuple(position))
            for tap, position in positions.items()
            if ((position >= 0) & (position < sizes)).all()
        ]
    return tuple(output_sizes), pairs_by_output
