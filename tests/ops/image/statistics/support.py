"""Image layouts that the statistics tests share."""

import numpy as np

LAYOUTS = [((9, 70), None), ((9, 70, 3), None), ((2, 5, 6, 2), None), ((70, 2, 9), (2, 0))]
LARGE_LAYOUTS = [((523, 1031), None), ((300, 301, 3), None)]


def split_planes(image, axes):
    """Return ``image`` as (planes, H, W), where ``axes`` names its y and x axes."""
    moved = np.moveaxis(image, axes or ((1, 2) if image.ndim == 4 else (0, 1)), (-2, -1))
    return moved.reshape(-1, *moved.shape[-2:])
