"""Operators on bounding boxes."""

from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.errors import ShapeError
from opsrt.formats.importer.static_values import require_array, require_int
from opsrt.onnx.adapters.table import register


@register("NonMaxSuppression", op="non_max_suppression_v3")
def _convert_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_boxes_per_class: Any = None,
    iou_threshold: Any = None,
    score_threshold: Any = None,
    *,
    center_point_box: Literal[0, 1] = 0,
) -> Any:
    """Return a row of (batch index, class index, box index) for each selected box."""
    boxes, scores = require_array(boxes), require_array(scores)
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ShapeError(f"boxes of shape {boxes.shape} do not match scores of {scores.shape}")
    if center_point_box:
        centers, half_sizes = boxes[..., :2], boxes[..., 2:] / 2
        boxes = np.concatenate([centers - half_sizes, centers + half_sizes], -1)
    max_count = 0 if max_boxes_per_class is None else max(require_int(max_boxes_per_class), 0)
    max_overlap = 0.0 if iou_threshold is None else require_array(iou_threshold).item()
    min_score = -np.inf if score_threshold is None else require_array(score_threshold).item()
    if score_threshold is None:  # even a score of minus infinity is then eligible
        scores = np.maximum(scores, np.finfo(scores.dtype).min)
    rows = [
        (batch_index, class_index, box_index)
        for batch_index, class_index in np.ndindex(scores.shape[:2])
        for box_index in ops.non_max_suppression_v3(
            boxes[batch_index], scores[batch_index, class_index], max_count, max_overlap, min_score
        )
    ]
    return np.array(rows, np.int64).reshape(-1, 3)
