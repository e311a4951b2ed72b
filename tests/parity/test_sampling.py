"""Compares `grid_sample` with PyTorch's, and `roi_align` with torchvision's."""

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.support import import_peer

torch, torchvision = import_peer("torch"), import_peer("torchvision")
TORCH_NAMES = {"linear": "bilinear", "cubic": "bicubic", "nearest": "nearest"}
TORCH_NAMES |= {"constant": "zeros", "replicate": "border", "reflect": "reflection"}


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("border", ["constant", "replicate", "reflect"])
@pytest.mark.parametrize(("method", "rank"), [("linear", 3), ("nearest", 2), ("cubic", 2)])
def test_grid_sample(method, rank, border, align_corners):
    rng = np.random.default_rng(0)
    x, grid = rng.random((2, 3, *(4, 5, 1)[:rank])), rng.uniform(-3, 3, (2, *[4] * rank, rank))
    actual = ops.grid_sample(x, grid, method=method, border=border, align_corners=align_corners)
    expected = torch.nn.functional.grid_sample(
        torch.tensor(x), torch.tensor(grid), TORCH_NAMES[method], TORCH_NAMES[border], align_corners
    )
    np.testing.assert_allclose(actual, expected, 0, 1e-12)


@pytest.mark.parametrize("sampling_ratio", [0, 2])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(aligned, sampling_ratio):
    rng = np.random.default_rng(0)
    x, batch_indices = rng.random((2, 3, 8, 9)), rng.integers(0, 2, 12)
    boxes = np.sort(rng.uniform(-6, 24, (12, 2, 2)), 1).reshape(12, 4)
    options = {"output_size": (2, 3), "spatial_scale": 0.5, "sampling_ratio": sampling_ratio}
    actual = ops.roi_align(x, boxes, batch_indices, half_pixel_centers=aligned, **options)
    regions = torch.tensor(np.column_stack([batch_indices, boxes]))
    expected = torchvision.ops.roi_align(torch.tensor(x), regions, aligned=aligned, **options)
    np.testing.assert_allclose(actual, expected, 0, 1e-12)


@pytest.mark.parametrize(
    ("x2", "batch_index", "message"),
    [(np.nan, 0, "finite"), (1, 1, "from 0 to 0, got 1"), (1e300, 0, "max_bytes")],
)
def test_roi_align_rejects_invalid_boxes(x2, batch_index, message):
    with pytest.raises(opsrt.OpError, match=message):
        ops.roi_align(np.ones((1, 1, 2, 2)), [[0.0, 0.0, x2, 1.0]], [batch_index], output_size=1)
