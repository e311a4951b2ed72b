import numpy as np
import pytest

import opsrt
from opsrt import ops

for_each_box_op = pytest.mark.parametrize(
    "op", [ops.non_max_suppression, ops.non_max_suppression_v3]
)


def compute_iou_matrix(boxes):
    corners = np.sort(boxes.reshape(-1, 2, 2), 1)
    low, high = corners[:, 0], corners[:, 1]
    intersections = (
        (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None])).clip(0).prod(-1)
    )
    areas = (high - low).prod(-1)
    return intersections / np.where(intersections > 0, areas + areas[:, None] - intersections, 1)


def suppress_reference(overlaps, scores, max_count, threshold, score_threshold):
    kept = []
    for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
        if scores[index] > score_threshold and not (overlaps[index, kept] > threshold).any():
            kept.append(index)
    return kept[:max_count]


@pytest.mark.parametrize("count", [1, 70, 2200])
@pytest.mark.parametrize("levels", [4, 2**20])
def test_random_boxes(count, levels, engine):
    rng = np.random.default_rng(count)
    boxes = rng.integers(12, size=(count, 4)).astype(np.float32)
    scores = np.float32(rng.integers(levels, size=count) / levels)
    overlaps = compute_iou_matrix(boxes)
    for options in (count, 0.5, -np.inf), (64, 0.25, 0.25), (250, 0, -1), (2**40, 1, 0.75):
        expected = suppress_reference(overlaps, scores, *options)
        assert ops.non_max_suppression(boxes, scores, *options).tolist() == expected
        assert ops.non_max_suppression_overlaps(overlaps, scores, *options).tolist() == expected


@for_each_box_op
def test_comparisons_are_strict(op, engine):
    def select_boxes(boxes, scores, *thresholds):
        return op(np.float32(boxes), np.float32(scores), 10, *thresholds).tolist()

    unit, tall, disjoint = [0, 0, 1, 1], [0, 0, 1, 2], [5, 5, 6, 6]
    assert select_boxes([unit] * 3, [0.5] * 3) == [0]
    assert select_boxes([tall, unit], [0.9, 0.8], 0.5) == [0, 1]
    assert select_boxes([tall, unit], [0.9, 0.8], 0.499) == [0]
    assert select_boxes([[0, 0, 1, 10], [0, 0, 1, 3]], [0.9, 0.8], 0.3) == [0, 1]
    assert select_boxes([unit, disjoint], [0.4, 0.5], 0.5, 0.4) == [1]
    assert select_boxes([unit, [1, 1, 0, 0], [0, 1, 1, 0]], [0.7, 0.9, 0.8]) == [1]
    assert select_boxes([[0, 0, 0, 1]] * 2, [0.9, 0.8], 0) == [0, 1]
    assert select_boxes([unit, disjoint, disjoint], [np.nan, -np.inf, np.inf]) == [2]
    assert select_boxes([unit, disjoint], [-0.0, 0.0]) == [0, 1]
    nonfinite_boxes = [[0, 0, 1, np.nan], [np.nan, 0, 1, 1], [0, 0, np.inf, 1], [0, 0, np.inf, 1]]
    assert select_boxes([*nonfinite_boxes, unit, unit], [6, 5, 4, 3, 2, 1], 0) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "bfloat16", "float64"])
def test_other_dtypes(dtype):
    dtype = opsrt.Spec((), dtype).dtype
    boxes = np.array([[200, 200, 0, 0], [0, 0, 200, 180], [0, 0, 100, 100], [0, 0, 9, 9]], dtype)
    kept = ops.non_max_suppression(boxes, np.array([7, 9, 2, 0], dtype), 9, 0.5, 0.5)
    assert (kept.dtype, kept.tolist()) == (np.int32, [1, 2])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_an_iou_at_the_threshold_is_kept_in_any_precision(dtype):
    for tenths in range(1, 10):
        boxes = np.array([[0, 0, 512, 640], [0, 0, 512, tenths * 64]], opsrt.Spec((), dtype).dtype)
        assert len(ops.non_max_suppression(boxes, [2, 1], 2, tenths / 10)) == 2
        assert len(ops.non_max_suppression(boxes, [2, 1], 2, tenths / 10 - 0.01)) == 1


def test_large_integer_scores_keep_their_order():
    scores = np.array([2**63, 2**63 + 1], np.uint64)
    assert ops.non_max_suppression([[0, 0, 1, 1]] * 2, scores, 2).tolist() == [1]


def test_overlaps_are_indexed_by_candidate_then_kept_box():
    overlaps = np.array([[0, 0.9], [0, 0]])
    assert ops.non_max_suppression_overlaps(overlaps, [0.2, 0.8], 5).tolist() == [1]
    assert ops.non_max_suppression_overlaps(overlaps, [0.8, 0.2], 5).tolist() == [0, 1]


@for_each_box_op
def test_output_sizes(op):
    boxes, scores = np.array([[0.0, 0, 1, 1]] * 3), np.ones(3)
    assert op(boxes[:0], scores[:0], 5).shape == op(boxes, scores, 0).shape == (0,)
    assert op.infer(boxes, scores, 5) == opsrt.Spec((1,), "int32")
    assert op.infer(opsrt.Spec((None, 4), "float32"), scores, 5) == opsrt.Spec((None,), "int32")


@pytest.mark.parametrize(
    ("shapes", "options", "error", "message"),
    [
        ([(3, 5), 3], [1], opsrt.ShapeError, "'boxes' needs shape"),
        ([(3, 4), 2], [1], opsrt.ShapeError, "one score for each row"),
        ([(3, 4), 3], [-1], opsrt.ArgumentError, "'max_output_size' needs"),
        ([(3, 4), 3], [1, 1.5], opsrt.ArgumentError, "'iou_threshold' needs"),
    ],
)
def test_invalid_arguments_are_rejected(shapes, options, error, message):
    with pytest.raises(error, match=message):
        ops.non_max_suppression(*map(np.zeros, shapes), *options)


@pytest.mark.parametrize("max_count", [0, 7, 1000])
def test_suppression_by_class_equals_suppression_of_separated_boxes(max_count):
    rng = np.random.default_rng(0)
    boxes, scores = rng.integers(0, 20, (300, 4)), rng.integers(0, 30, 300)
    classes = rng.integers(-2, 3, 300)
    expected = ops.non_max_suppression(boxes + 100 * classes[:, None], scores, max_count, 0.3, 4)
    actual = ops.non_max_suppression_by_class(boxes, scores, classes, max_count, 0.3, 4)
    assert actual.tolist() == expected.tolist()
