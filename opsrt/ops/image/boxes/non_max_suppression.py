"""Greedy non-max suppression: visit boxes by descending score, and drop overlapping ones."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape

OutputSize = Annotated[int, opsrt.Between(0), opsrt.Arg("i")]
IouThreshold = Annotated[float, opsrt.Between(0, 1), opsrt.Arg("t")]
Threshold = Annotated[float, opsrt.Arg("t")]

_INITIAL_BATCH_SIZE, _INITIAL_CHUNK_SIZE = 512, 2048
_BLOCK_SIZE = 64  # kept boxes tested in one vector loop, between early-exit checks


def convert_to_float(array: Array) -> Array:
    """Return ``array`` as contiguous float64 if it is integer or float64, else float32."""
    needs_float64 = array.dtype.kind in "iu" or array.itemsize == 8
    return np.ascontiguousarray(array, np.float64 if needs_float64 else np.float32)


def round_threshold(threshold: float, values: Array) -> Array:
    """Round ``threshold`` to the dtype of ``values``, so that 0.4 equals a stored 0.4."""
    dtype = np.float64 if values.dtype.kind in "iu" else values.dtype
    return convert_to_float(np.array([threshold], dtype))


def sort_by_score(scores: Array, indices: Array) -> Array:
    """Sort the ascending ``indices`` by descending ``scores``. Equal scores keep their order."""
    values = scores[indices[::-1]]
    order = values.argsort()
    ranked = values[order]
    if np.count_nonzero(ranked[1:] == ranked[:-1]):  # the stable sort takes four times as long
        order = values.argsort(kind="stable")
    return indices[::-1][order[::-1]]


def _iterate_candidates(
    scores: Array, score_threshold: Array, initial_size: int
) -> Iterator[Array]:
    """Yield chunks of the indices of ``scores`` above ``score_threshold``, by descending score.

    Indices are sorted lazily, in batches that grow from ``initial_size``.
    """
    if scores.dtype.kind not in "iu":
        scores = convert_to_float(scores)
    is_pending, batch_size = scores > score_threshold, initial_size
    while pending_count := np.count_nonzero(is_pending):
        batch = is_pending
        if pending_count > 2 * batch_size:
            values = scores if pending_count == len(scores) else scores[is_pending]
            batch = is_pending & (
                scores
                >= np.partition(values, pending_count - batch_size)[pending_count - batch_size]
            )
        ranked, chunk_size = sort_by_score(scores, batch.nonzero()[0]), _INITIAL_CHUNK_SIZE
        # Growing chunks let a long call switch to the compiled loop partway through.
        while len(ranked):
            yield ranked[:chunk_size]
            ranked, chunk_size = ranked[chunk_size:], chunk_size * 2
        is_pending, batch_size = is_pending ^ batch, batch_size * 4


def _select_greedily(
    scores: Array, max_count: int, score_threshold: float, filter_candidates: Callable[..., int]
) -> Array:
    """Return up to ``max_count`` indices that ``filter_candidates`` keeps, by descending score.

    ``filter_candidates(candidates, kept, count)`` appends the unsuppressed candidates to
    ``kept[:count]`` and returns the new count.
    """
    kept, count = np.empty(min(max_count, len(scores)), np.int32), 0
    for candidates in _iterate_candidates(
        scores, round_threshold(score_threshold, scores), max(2 * len(kept), _INITIAL_BATCH_SIZE)
    ):
        count = filter_candidates(candidates, kept, count)
        if count == len(kept):
            break
    return kept[:count].copy()


def _filter_candidates_numpy(
    overlaps_kept: Callable[[Array, int], Array], candidates: Array, kept: Array, count: int
) -> int:
    """Append the unsuppressed ``candidates`` to ``kept[:count]``, and return the new count.

    ``overlaps_kept(candidates, index)`` returns the mask of candidates that box ``index``
    suppresses.
    """
    for position in range(len(kept)):
        if not len(candidates):
            break
        if position == count:
            kept[count], candidates, count = candidates[0], candidates[1:], count + 1
        candidates = candidates[~overlaps_kept(candidates, kept[position])]
    return count


def _filter_boxes_numpy(boxes: Array, _table: Array, threshold: Array, *state: Any) -> int:
    first, second = boxes.T[:2], boxes.T[2:]
    low, high = np.minimum(first, second, order="C"), np.maximum(first, second, order="C")
    areas = (high - low).prod(0)

    def overlaps_kept(others: Array, kept_index: int) -> Any:
        far_corners = np.minimum(high.take(others, 1), high[:, kept_index, None])
        sides = np.maximum(
            far_corners - np.maximum(low.take(others, 1), low[:, kept_index, None]), 0
        )
        intersection = sides[0] * sides[1]
        return intersection / (areas[others] + areas[kept_index] - intersection) > threshold

    return _filter_candidates_numpy(overlaps_kept, *state)


@opsrt.loop
def _is_suppressed(box: Any, table: Array, count: int, threshold: Any) -> bool:
    """Return whether ``box`` has an IoU above ``threshold`` with ``count`` boxes of ``table``."""
    top, left, bottom, right, area = box
    zero = table.dtype.type(0)
    for block in range(-(-count // _BLOCK_SIZE)):
        others, is_suppressed = table[block], False
        for k in range(_BLOCK_SIZE):
            height = min(bottom, others[2, k]) - max(top, others[0, k])
            width = min(right, others[3, k]) - max(left, others[1, k])
            intersection = max(height, zero) * max(width, zero)
            is_suppressed |= intersection / (area + others[4, k] - intersection) > threshold
        if is_suppressed:
            return True
    return False


@opsrt.loop(numpy=_filter_boxes_numpy)
def filter_boxes(
    boxes: Array, table: Array, threshold: Array, candidates: Array, kept: Array, count: int
) -> int:
    """Append the unsuppressed ``candidates`` to ``kept[:count]``, and return the new count.

    ``table`` is scratch of shape (blocks, 5, ``_BLOCK_SIZE``) for the corners and areas of the kept
    boxes. The boxes kept by earlier calls are written to it first.
    """
    previous_count, kept_count = count, 0
    for step in range(previous_count + len(candidates)):
        if kept_count == len(kept):
            break
        index = kept[step] if step < previous_count else candidates[step - previous_count]
        y1, x1, y2, x2 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        box = min(y1, y2), min(x1, x2), max(y1, y2), max(x1, x2), abs(y2 - y1) * abs(x2 - x1)
        if step < previous_count or not _is_suppressed(box, table, kept_count, threshold[0]):
            for field in range(5):
                table[kept_count // _BLOCK_SIZE, field, kept_count % _BLOCK_SIZE] = box[field]
            kept[kept_count] = index
            kept_count += 1
    return kept_count


def _filter_overlaps_numpy(overlaps: Array, threshold: Array, *state: Any) -> int:
    return _filter_candidates_numpy(
        lambda candidates, index: overlaps[candidates, index] > threshold[0], *state
    )


@opsrt.loop(numpy=_filter_overlaps_numpy)
def _filter_overlaps(
    overlaps: Array, threshold: Array, candidates: Array, kept: Array, count: int
) -> int:
    """Append to ``kept[:count]`` the ``candidates`` that ``overlaps`` does not suppress."""
    for index in candidates:
        if count == len(kept):
            break
        row, bound = overlaps[index], threshold[0]
        for k in range(count):
            if row[np.uint32(kept[k])] > bound:
                break
        else:
            kept[count] = index
            count += 1
    return count


def _infer_indices_shape(
    scores: Shape, max_count: int, name: str, shape: Shape, lengths: Shape
) -> Shape:
    """Return the result's shape, after checking ``scores`` against ``lengths`` of ``name``."""
    known_lengths = {*scores, *lengths} - {None}
    if len(scores) != 1 or len(known_lengths) > 1:
        raise opsrt.ShapeError(
            f"'scores' needs one score for each row of {name!r}, whose shape is {shape}, "
            f"got shape {scores}"
        )
    if any(length and length > 2**31 for length in known_lengths):
        raise opsrt.ShapeError(f"{name!r} has more rows than int32 can index, in shape {shape}")
    return (0,) if 0 in (max_count, *known_lengths) else (None,)


def infer_shape_from_boxes(boxes: Shape, scores: Shape, max_output_size: int) -> Shape:
    if len(boxes) != 2 or boxes[1] not in (4, None):
        raise opsrt.ShapeError(f"'boxes' needs shape (count, 4), got {boxes}")
    return _infer_indices_shape(scores, max_output_size, "boxes", boxes, boxes[:1])


def _infer_shape_from_overlaps(overlaps: Shape, scores: Shape, max_output_size: int) -> Shape:
    if len(overlaps) != 2 or len(set(overlaps) - {None}) > 1:
        raise opsrt.ShapeError(f"'overlaps' needs shape (count, count), got {overlaps}")
    return _infer_indices_shape(scores, max_output_size, "overlaps", overlaps, overlaps)


def compute_iou_bound(iou_threshold: float, boxes: Array) -> Array:
    """Return the greatest IoU that is at most ``iou_threshold`` in the dtype of ``boxes``."""
    bound = round_threshold(iou_threshold, boxes)
    if boxes.dtype.kind in "iu" or boxes.itemsize > 2:
        return bound
    half = bound.astype(boxes.dtype)
    midpoint = (bound + np.nextafter(half, half + half.dtype.type(1)).astype(np.float32)) / 2
    below: Array = np.nextafter(midpoint, bound)
    return np.where(midpoint.astype(half.dtype) > half, below, midpoint)


def allocate_table(box_count: int, dtype: np.dtype[Any]) -> Array:
    """Return the table of ``filter_boxes``. Its boxes have no area, so they overlap nothing."""
    return np.zeros((box_count // _BLOCK_SIZE + 1, 5, _BLOCK_SIZE), dtype)


def _suppress_boxes(
    boxes: Array, scores: Array, max_count: int, iou_threshold: float, score_threshold: float
) -> Array:
    threshold, boxes = compute_iou_bound(iou_threshold, boxes), convert_to_float(boxes)
    table = allocate_table(min(max_count, len(boxes)), boxes.dtype)
    return _select_greedily(
        scores, max_count, score_threshold, partial(filter_boxes, boxes, table, threshold)
    )


@opsrt.op(shape=infer_shape_from_boxes, dtype=lambda: np.int32)
def non_max_suppression(
    boxes: opsrt.Numbers,
    scores: opsrt.Numbers,
    max_output_size: OutputSize,
    iou_threshold: IouThreshold = 0.5,
    score_threshold: Threshold = -math.inf,
) -> opsrt.Int32:
    """Select high-scoring boxes with low overlap, as ``tf.image.non_max_suppression`` does.

    ``boxes`` is (n, 4): two opposite corners, (y1, x1, y2, x2) or (x1, y1, x2, y2), in either
    order. ``scores`` is (n,). The result holds up to ``max_output_size`` indices, best first, and
    among equal scores the lowest first. The time grows with n times the number kept.

    A box needs a score above ``score_threshold``, so NaN is dropped; ND4J also keeps an equal
    score. It is suppressed if its intersection over union with a kept box is above
    ``iou_threshold``. A box without area, or with a NaN corner, overlaps nothing. Thresholds and
    the IoU are rounded to the inputs' float dtype before they are compared. Half precision is
    computed in float32, and integer boxes in float64. Boxes and scores may differ in dtype.

    >>> boxes = [[0, 0, 10, 10], [0, 1, 10, 11], [20, 20, 30, 30]]
    >>> ops.non_max_suppression(boxes, [0.8, 0.9, 0.3], 5)
    array([1, 2], dtype=int32)
    """
    return _suppress_boxes(boxes, scores, max_output_size, iou_threshold, score_threshold)


@opsrt.op(shape=infer_shape_from_boxes, dtype=lambda: np.int32)
def non_max_suppression_v3(
    boxes: opsrt.Floats,
    scores: opsrt.Floats,
    max_output_size: OutputSize,
    iou_threshold: IouThreshold = 0.5,
    score_threshold: Threshold = -math.inf,
) -> opsrt.Int32:
    """``non_max_suppression`` for floats, under the name of TensorFlow's ``NonMaxSuppressionV3``.

    (n, 4) boxes and (n,) scores give up to ``max_output_size`` indices, best first. ND4J also
    suppresses at an IoU equal to the threshold, and can pick a box without area more than once.

    >>> ops.non_max_suppression_v3([[0, 0, 1, 2], [0, 0, 1, 1]], [0.9, 0.8], 5, 0.5)
    array([0, 1], dtype=int32)
    """
    return _suppress_boxes(boxes, scores, max_output_size, iou_threshold, score_threshold)


@opsrt.op(shape=_infer_shape_from_overlaps, dtype=lambda: np.int32)
def non_max_suppression_overlaps(
    overlaps: opsrt.Floats,
    scores: opsrt.Floats,
    max_output_size: OutputSize,
    overlap_threshold: Threshold = 0.5,
    score_threshold: Threshold = -math.inf,
) -> opsrt.Int32:
    """Suppress by any measure of overlap, as ``tf.image.non_max_suppression_overlaps`` does.

    ``overlaps`` is (n, n) and ``scores`` (n,). A candidate is suppressed if
    ``overlaps[candidate, kept]`` is above ``overlap_threshold``; ND4J also suppresses at an equal
    one. The rest is as in ``non_max_suppression``.

    >>> ops.non_max_suppression_overlaps([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]], [0.8, 0.9, 0.3], 5)
    array([1, 2], dtype=int32)
    """
    threshold = round_threshold(overlap_threshold, overlaps)
    filter_candidates = partial(_filter_overlaps, convert_to_float(overlaps), threshold)
    return _select_greedily(scores, max_output_size, score_threshold, filter_candidates)


def _draw_call(name: str, draw: Any) -> dict[str, Any]:
    count = draw.size()
    return {
        name: draw.array(name, (count, 4 if name == "boxes" else count)),
        "scores": draw.array("scores", (count,)),
        "max_output_size": draw.choice((1000, 0, 1, 3)),
    }


non_max_suppression.strategy(partial(_draw_call, "boxes"))
non_max_suppression_v3.strategy(partial(_draw_call, "boxes"))
non_max_suppression_overlaps.strategy(partial(_draw_call, "overlaps"))
