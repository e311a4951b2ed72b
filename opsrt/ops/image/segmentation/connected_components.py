"""Connected-component labelling, by a union-find over the runs of foreground in each row."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.layouts import Axes, count_batch_axes
from opsrt.ops.image.planes import infer_per_plane_shape, reshape_from_planes, reshape_to_planes

_WORD_BYTES = 8
_BAND_HEIGHT = 32
_SHORT_RUN_LENGTH = 8


class Components(NamedTuple):
    labels: opsrt.Int32
    count: opsrt.Int32  # type: ignore[assignment]


@opsrt.fuse
def _mark_transitions(planes: Array) -> Array:
    """Return 1 where a pixel of ``planes`` starts a run of foreground or follows one, else 0."""
    is_foreground = (planes != 0).astype(np.uint8)
    pixels = opsrt.stencil(is_foreground, (0, 1), "constant", 0, (1, 2))
    transitions: Array = pixels[0, 0] ^ pixels[0, -1]
    return transitions


@opsrt.loop
def _find_runs(
    start: int,
    stop: int,
    _worker: int,
    transitions: Array,
    words: Array,
    width: int,
    bounds: Array,
    run_counts: Array,
) -> None:
    """Write the first column and the end column of each run in rows ``start`` to ``stop``.

    ``words`` is the int64 view of ``transitions``. To avoid mispredicted branches, every column of
    a nonzero word is written to ``bounds``, and the count advances only at a transition.
    """
    for y in range(start, stop):
        row, row_bounds, count = transitions[y], bounds[y], 0
        for word_index in range(words.shape[1]):
            if words[y, word_index]:
                for lane in range(_WORD_BYTES):
                    x = word_index * _WORD_BYTES + lane
                    row_bounds[np.uint64(count)] = x
                    count += row[np.uint64(x)]
        row_bounds[count] = width
        run_counts[y] = (count + 1) // 2


@opsrt.loop
def _find_root(parents: Array, run: Any) -> Any:
    """Return the first run of the component of ``run``, and halve the path to it."""
    run = parents[np.uint64(run)]
    while parents[np.uint64(run)] != run:
        grandparent = parents[np.uint64(parents[np.uint64(run)])]
        parents[np.uint64(run)] = grandparent
        run = grandparent
    return run


@opsrt.loop
def _merge_rows(bounds: Array, first_runs: Array, y: int, margin: int, parents: Array) -> None:
    """Unite each run of row ``y`` with those of row ``y - 1`` within ``margin`` columns of it."""
    upper, lower = bounds[y - 1], bounds[y]
    upper_count, lower_count = first_runs[y] - first_runs[y - 1], first_runs[y + 1] - first_runs[y]
    i = j = 0
    while i < upper_count and j < lower_count:
        upper_end, lower_end = upper[np.uint64(2 * i + 1)], lower[np.uint64(2 * j + 1)]
        upper_start, lower_start = upper[np.uint64(2 * i)], lower[np.uint64(2 * j)]
        if max(upper_start, lower_start) < min(upper_end, lower_end) + margin:
            a = _find_root(parents, first_runs[y - 1] + i)
            b = _find_root(parents, first_runs[y] + j)
            parents[np.uint64(max(a, b))] = min(a, b)
        i, j = i + (upper_end < lower_end), j + (upper_end >= lower_end)


@opsrt.loop
def _merge_bands(
    start: int,
    stop: int,
    _worker: int,
    bounds: Array,
    first_runs: Array,
    height: int,
    band_height: int,
    step: int,
    margin: int,
    parents: Array,
) -> None:
    """In bands ``start`` to ``stop``, merge every ``step``-th row with the row above it.

    The first row of a band, or of a plane of ``height`` rows, is left out. ``first_runs[y]`` is the
    index of the first run of row ``y``.
    """
    for top in range(start * band_height, stop * band_height, band_height):
        for y in range(top + step, min(top + band_height, len(bounds)), step):
            if y % height:
                _merge_rows(bounds, first_runs, y, margin, parents)


@opsrt.loop
def _number_components(plane_runs: Array, parents: Array, counts: Array) -> None:
    """Replace ``parents`` by the runs' labels. Plane ``k`` starts at the run ``plane_runs[k]``."""
    for plane in range(len(counts)):
        count = 0
        for run in range(plane_runs[plane], plane_runs[plane + 1]):
            parent = parents[np.uint64(run)]  # if it is an earlier run, it already holds its label
            count += parent == run
            inherited_label = parents[np.uint64(parent)]
            parents[np.uint64(run)] = count if parent == run else inherited_label
        counts[plane] = count


@opsrt.loop
def _paint_runs(
    start: int,
    stop: int,
    _worker: int,
    bounds: Array,
    first_runs: Array,
    runs: Array,
    labels: Array,
) -> None:
    """Write rows ``start`` to ``stop`` of ``labels``, given the label of each of ``runs``."""
    for y in range(start, stop):
        row, row_runs = labels[y], runs[first_runs[y] : first_runs[y + 1]]
        for x in range(len(row)):
            row[x] = 0
        for index, label in enumerate(row_runs):
            first, end = np.uint64(bounds[y, 2 * index]), np.uint64(bounds[y, 2 * index + 1])
            if end - first <= _SHORT_RUN_LENGTH:  # a fixed count avoids a mispredicted branch
                for k in range(_SHORT_RUN_LENGTH):
                    row[min(first + np.uint64(k), end - np.uint64(1))] = label
            else:
                for column in range(first, end):
                    row[column] = label


def _label_planes(planes: Array, connectivity: int) -> tuple[Array, Array]:
    """Return the labels of the non-empty (planes, H, W) mask, and each plane's number of them."""
    plane_count, height, width = planes.shape
    row_count, padded_width = plane_count * height, width + -width % _WORD_BYTES
    transitions = opsrt.empty((row_count, padded_width), np.uint8)
    transitions[:, width:] = 0
    _mark_transitions(planes, out=transitions.reshape(plane_count, height, -1)[..., :width])
    bounds = opsrt.empty((row_count, width + 1), np.int32)
    run_counts = np.zeros(row_count + 1, np.int64)
    words, work = transitions.view(np.int64), planes.size / 4
    _find_runs.parallel(row_count, work, transitions, words, width, bounds, run_counts[1:])
    first_runs = run_counts.cumsum()
    runs = np.arange(first_runs[-1], dtype=np.int32 if first_runs[-1] < 2**31 else np.int64)
    counts = np.empty(plane_count, np.int32)
    margin = int(connectivity == 8)
    # Threads merge the rows within each band. Then one thread joins the bands.
    for band_height, step in (_BAND_HEIGHT, 1), (row_count, _BAND_HEIGHT):
        operands = bounds, first_runs, height, band_height, step, margin, runs
        _merge_bands.parallel(-(-row_count // band_height), 10 * len(runs), *operands)
    _number_components(first_runs[::height].copy(), runs, counts)
    labels = opsrt.empty((row_count, width), np.int32)
    _paint_runs.parallel(row_count, work, bounds, first_runs, runs, labels)
    return labels.reshape(planes.shape), counts


def _infer_shapes(mask: Shape, axes: Axes) -> tuple[Shape, Shape]:
    sides = [mask[axis] or 0 for axis in opsrt.get_image_axes(len(mask), axes)]
    if math.prod(sides) >= 2**31:
        raise opsrt.ShapeError(f"'mask' needs planes of under 2**31 pixels, got shape {mask}")
    return mask, infer_per_plane_shape(mask, axes)


@opsrt.op(
    shape=_infer_shapes,
    dtype=lambda: (np.int32, np.int32),
    batch=lambda mask, axes: count_batch_axes(mask, axes),
)
def connected_components(
    mask: opsrt.Bool | opsrt.Numbers, *, connectivity: Literal[8, 4] = 8, axes: Axes = None
) -> Components:
    """Label the connected regions of nonzero pixels in each plane, as ``scipy.ndimage.label`` does.

    With ``connectivity=8`` diagonal neighbours are connected, and with 4 they are not. ``labels``
    has the mask's shape: 0 for the background, and 1 to ``count`` in the raster order of each
    region's first pixel. ``count`` has the mask's axes other than y and x. OpenCV's
    ``connectedComponents`` counts the background too, and may number the regions in another order.

    >>> labels, count = ops.connected_components([[1, 0, 0, 1], [0, 1, 0, 1]])
    >>> labels.tolist(), int(count)
    ([[1, 0, 0, 2], [0, 1, 0, 2]], 2)
    """
    count_shape: Any = infer_per_plane_shape(mask.shape, axes)
    if not mask.size:
        return Components(np.zeros(mask.shape, np.int32), np.zeros(count_shape, np.int32))
    labels, counts = _label_planes(reshape_to_planes(mask, axes), connectivity)
    return Components(reshape_from_planes(labels, mask.shape, axes), counts.reshape(count_shape))


@connected_components.strategy
def _(draw: Any) -> dict[str, Any]:
    height, width = draw.integer(0, 5), draw.integer(0, 11)
    shape = draw.choice([(height, width), (height, width, 2), (2, height, width, 1)])
    return {"mask": draw.array("mask", shape, 0, 1)}
