"""Non-max suppression in which a box suppresses only those of its own class."""

import math
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.boxes.non_max_suppression import (
    IouThreshold,
    OutputSize,
    Threshold,
    allocate_table,
    compute_iou_bound,
    convert_to_float,
    filter_boxes,
    infer_shape_from_boxes,
    round_threshold,
    sort_by_score,
)


@opsrt.loop
def _filter_each_class(
    boxes: Array,
    table: Array,
    threshold: Array,
    candidates: Array,
    class_stops: Array,
    kept: Array,
    is_kept: Array,
) -> None:
    """Set ``is_kept`` for the unsuppressed ``candidates``, whose classes end at ``class_stops``.

    ``table`` and ``kept`` are scratch for ``filter_boxes``, which needs ``table`` to be zero.
    """
    start, block_size = 0, table.shape[2]
    for stop in class_stops:
        for k in range(filter_boxes(boxes, table, threshold, candidates[start:stop], kept, 0)):
            is_kept[kept[k]] = True
            for field in range(table.shape[1]):
                table[k // block_size, field, k % block_size] = 0
        start = stop


def _infer_shape(boxes: Shape, scores: Shape, classes: Shape, max_output_size: int) -> Shape:
    scores = opsrt.same_shape(scores=scores, classes=classes)
    return infer_shape_from_boxes(boxes, scores, max_output_size)


@opsrt.op(shape=_infer_shape, dtype=lambda: np.int32)
def non_max_suppression_by_class(
    boxes: opsrt.Numbers,
    scores: opsrt.Numbers,
    classes: opsrt.Integers,
    max_output_size: OutputSize,
    iou_threshold: IouThreshold = 0.5,
    score_threshold: Threshold = -math.inf,
) -> opsrt.Int32:
    """Suppress overlapping boxes within each class, as torchvision's ``batched_nms`` does.

    ``classes`` is (n,), with any integer for each box. The result holds up to ``max_output_size``
    indices of all classes together, best first. The rest is as in ``non_max_suppression``.

    >>> ops.non_max_suppression_by_class([[0, 0, 9, 9]] * 3, [0.8, 0.9, 0.3], [4, 4, 7], 5)
    array([1, 2], dtype=int32)
    """
    threshold, boxes = compute_iou_bound(iou_threshold, boxes), convert_to_float(boxes)
    score_bound = round_threshold(score_threshold, scores)
    if scores.dtype.kind not in "iu":
        scores = convert_to_float(scores)
    ranked = sort_by_score(scores, np.flatnonzero(scores > score_bound))
    ranked_classes = classes[ranked]
    by_class = ranked_classes.argsort(kind="stable")
    class_stops = np.append(np.flatnonzero(np.diff(ranked_classes[by_class])) + 1, len(ranked))
    kept = np.empty(min(max_output_size, len(ranked)), np.int32)
    table, is_kept = allocate_table(len(kept), boxes.dtype), np.zeros(len(boxes), bool)
    _filter_each_class(boxes, table, threshold, ranked[by_class], class_stops, kept, is_kept)
    return ranked[is_kept[ranked]][:max_output_size].astype(np.int32)


@non_max_suppression_by_class.strategy
def _(draw: Any) -> dict[str, Any]:
    count = draw.integer(0, 5)
    return {
        "boxes": draw.array("boxes", (count, 4)),
        "scores": draw.array("scores", (count,)),
        "classes": draw.array("classes", (count,), 0, 2),
        "max_output_size": draw.choice((1000, 0, 1, 3)),
    }
