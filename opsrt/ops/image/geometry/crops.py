"""Cropping boxes from images and resizing them to a common size."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.geometry.resize_taps import build_interpolation_taps
from opsrt.ops.image.layouts import Axes

Size = Annotated[tuple[int, int], opsrt.Between(1)]
Method = Literal["bilinear", "nearest"]


def _get_batched_image_axes(rank: int, axes: Axes) -> tuple[int, int]:
    """Return the y and x axes of an image of ``rank`` after a batch axis is added below rank 4."""
    y, x = (axis + (rank < 4) for axis in opsrt.get_image_axes(rank, axes))
    if 0 in (y, x):
        raise opsrt.ShapeError(f"'axes' cannot name axis 0, which holds the batch, got {axes}")
    return y, x


def _add_batch_axis(image: Array) -> Array:
    return image[None] if image.ndim < 4 else image


def _infer_crops_shape(
    image: Shape, boxes: Shape, box_index: Shape, size: Size, axes: Axes
) -> Shape:
    if len(boxes) != 2 or boxes[1] not in (4, None):
        raise opsrt.ShapeError(f"'boxes' needs shape (n, 4), got {boxes}")
    (count,) = opsrt.same_shape(box_index=box_index, **{"boxes[:, 0]": boxes[:1]})
    shape = [count, *image[len(image) >= 4 :]]
    for axis, length in zip(_get_batched_image_axes(len(image), axes), size, strict=True):
        if shape[axis] == 0 and count:
            raise opsrt.ShapeError(f"'image' needs pixels to crop, got shape {image}")
        shape[axis] = length
    return tuple(shape)


def _check_box_index(image: Array, box_index: Array) -> None:
    count = len(_add_batch_axis(image))
    if (invalid := box_index[(box_index < 0) | (box_index >= count)]).size:
        raise opsrt.ArgumentError(
            f"'box_index' needs indices into a batch of {count} image(s), got {invalid[0]}"
        )


class _AxisSamples(NamedTuple):
    """Sample positions along one axis of ``length`` pixels. Arrays have shape (boxes, outputs)."""

    length: int
    positions: Array
    inside: Array

    def build_taps(self, method: Method, *, derivative: bool = False) -> opsrt.Taps:
        """Return the taps of the values, or with ``derivative`` of their derivative by position."""
        if method == "nearest":
            rounded = (self.positions.astype(float) + 0.5).astype(np.int64)
            return opsrt.Taps(self.length, np.minimum(rounded, self.length - 1))
        taps = build_interpolation_taps(self.length, self.positions)
        if not derivative:
            return taps
        difference_weights = np.array([-1, 1] if self.length > 1 else [0], self.positions.dtype)
        return opsrt.Taps(
            self.length, taps.starts, np.broadcast_to(difference_weights, taps.weights.shape)
        )


def _compute_fractions(count: int) -> Array:
    """Return the position of each of ``count`` outputs, as a fraction of the box's extent."""
    return np.linspace(0, 1, count) if count > 1 else np.array([0.5])


def _compute_axis_samples(
    length: int, count: int, start_edges: Array, end_edges: Array
) -> _AxisSamples:
    """Return ``count`` positions between each box's edges, on an axis of ``length`` pixels."""
    last_index = start_edges.dtype.type(length - 1)
    if count > 1:
        step = (end_edges - start_edges) * last_index / (count - 1)
        positions = start_edges * last_index + np.arange(count, dtype=start_edges.dtype) * step
    else:
        positions = (start_edges + end_edges) / 2 * last_index
    inside = (positions >= 0) & (positions <= last_index)
    if not inside.all():  # rounding may have pushed out a sample that lies on the edge
        exact = start_edges * (1 - _compute_fractions(count)) + end_edges * _compute_fractions(
            count
        )
        inside |= (exact >= 0) & (exact <= 1)
        positions = np.fmin(np.fmax(positions, 0), last_index)
    return _AxisSamples(length, positions, inside)


def _compute_samples(image: Array, boxes: Array, size: Size, axes: Axes) -> dict[int, _AxisSamples]:
    """Return the sample positions of ``boxes`` for the y and x axes of the batched ``image``."""
    uses_float64 = image.dtype == boxes.dtype == np.float64
    edges = boxes.astype(np.float64 if uses_float64 else np.float32).T[..., None]
    return {
        axis: _compute_axis_samples(
            _add_batch_axis(image).shape[axis], size[k], edges[k], edges[k + 2]
        )
        for k, axis in enumerate(_get_batched_image_axes(image.ndim, axes))
    }


def _fill_outside(crops: Array, samples: dict[int, _AxisSamples], value: Any) -> Array:
    """Write ``value`` to the elements of ``crops`` whose ``samples`` are outside the image."""
    for axis, axis_samples in samples.items():
        if not axis_samples.inside.all():
            crops.swapaxes(1, axis)[~axis_samples.inside] = value
    return crops


@opsrt.op(
    shape=_infer_crops_shape,
    dtype=lambda image: image,
    check=_check_box_index,
    batch=lambda boxes, box_index: 1,
)
def crop_and_resize(
    image: opsrt.Numbers,
    boxes: opsrt.Numbers,
    box_index: opsrt.Integers,
    size: Size,
    *,
    method: Annotated[Method, opsrt.Arg("i", codes=("bilinear",), other="nearest")] = "bilinear",
    extrapolation_value: float = 0.0,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Numbers:
    """Crop boxes from images and resize each to ``size``, as ``tf.image.crop_and_resize`` does.

    ``image`` is (N, H, W, C), or one image (H, W) or (H, W, C); ``axes=(y, x)`` names any other
    layout. Box ``i`` is (y1, x1, y2, x2) in image ``box_index[i]``, where 0 and 1 are the centres
    of the first and last pixels. Its corners become the crop's corner pixels, so a reversed box
    flips. The result is (n, height, width, C). Samples outside the image, or at NaN, are
    ``extrapolation_value``. The gradient reaches the image and the boxes.

    The result has the image's dtype, as in ND4J, with integers rounded to nearest; TensorFlow
    gives float32. A sample on the image's edge is inside, where TensorFlow's rounding can put it
    outside. Positions are float32 unless the image and the boxes are both float64. The boxes'
    gradient is 0 for ``"nearest"``, and one-sided for a sample exactly on a pixel; TensorFlow
    gives the bilinear one for the first, and 0 for the second.

    >>> boxes = [[0, 0, 1, 1], [0, 1, 1, 0.5]]
    >>> ops.crop_and_resize([[0.0, 10.0, 20.0, 30.0]], boxes, [0, 0], (1, 2)).tolist()
    [[[0.0, 30.0]], [[30.0, 15.0]]]
    """
    fill_value = opsrt.cast_scalar_checked(extrapolation_value, image.dtype, "extrapolation_value")
    if not out.size:
        return out
    opsrt.check_size((len(boxes), sum(size), 8), np.float64)  # approximate memory of the taps
    samples = _compute_samples(image, boxes, size, axes)
    taps = {axis: axis_samples.build_taps(method) for axis, axis_samples in samples.items()}
    opsrt.resample(_add_batch_axis(image), taps, items=box_index, out=out)
    return _fill_outside(out, samples, fill_value)


def _mask_extrapolated(grad: Array, samples: dict[int, _AxisSamples]) -> Array:
    """Return a copy of ``grad`` in at least float32, with zeros at extrapolated samples."""
    return _fill_outside(grad.astype(np.float64 if grad.itemsize == 8 else np.float32), samples, 0)


@crop_and_resize.gradient("image")
def _(
    grad: Array,
    image: Array,
    boxes: Array,
    box_index: Array,
    size: Size,
    method: Method,
    axes: Axes,
) -> Array:
    """Sum overlapping crops with one sparse matrix that maps samples to pixels."""
    from scipy.sparse import csc_array

    if not grad.size:
        return np.zeros_like(image)
    samples = _compute_samples(image, boxes, size, axes)
    rows, columns = (axis_samples.build_taps(method) for axis_samples in samples.values())
    values = np.moveaxis(_mask_extrapolated(grad, samples), tuple(samples), (1, 2))
    shape = np.moveaxis(_add_batch_axis(image), tuple(samples), (1, 2)).shape
    row_offsets = (box_index.astype(np.int64)[:, None] * shape[1] + rows.starts) * shape[2]
    corners = row_offsets[:, :, None] + columns.starts[:, None]
    window = list(np.ndindex(rows.weights.shape[-1], columns.weights.shape[-1]))
    pixels = np.stack([corners + (dy * shape[2] + dx) for dy, dx in window], -1)
    weights = np.stack(
        [rows.weights[:, :, None, dy] * columns.weights[:, None, :, dx] for dy, dx in window], -1
    )
    entries = weights.ravel(), pixels.ravel(), np.arange(0, pixels.size + 1, len(window))
    matrix = csc_array(entries, (math.prod(shape[:3]), corners.size))
    matrix.eliminate_zeros()
    summed: Array = (matrix @ values.reshape(corners.size, -1)).reshape(shape)
    return np.moveaxis(summed, (1, 2), tuple(samples)).reshape(image.shape)


@crop_and_resize.gradient("boxes")
def _(
    grad: Array,
    image: Array,
    boxes: Array,
    box_index: Array,
    size: Size,
    method: Method,
    axes: Axes,
) -> Array:
    result = np.zeros(boxes.shape)
    if method == "nearest" or not grad.size:
        return result
    samples = _compute_samples(image, boxes, size, axes)
    grad = _mask_extrapolated(grad, samples)
    for k, (axis, varied_samples) in enumerate(samples.items()):
        taps = {
            tap_axis: axis_samples.build_taps(method, derivative=tap_axis == axis)
            for tap_axis, axis_samples in samples.items()
        }
        derivatives = opsrt.resample(
            _add_batch_axis(image), taps, dtype=grad.dtype, items=box_index
        )
        other_axes = tuple(tap_axis for tap_axis in range(1, grad.ndim) if tap_axis != axis)
        products = _fill_outside(derivatives, samples, 0) * grad
        position_grads = products.sum(other_axes) * (varied_samples.length - 1)
        fractions = _compute_fractions(size[k])
        result[:, k] = position_grads @ (1 - fractions)
        result[:, k + 2] = position_grads @ fractions
    return result


@crop_and_resize.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, count = draw.shape((2, 4), low=1), draw.integer(0, 4)
    limits = draw.choice([(0, 1), (0, 1), (0, 2), (None, None)])
    last = shape[0] - 1 if len(shape) == 4 else 0
    return {
        "image": draw.array("image", shape),
        "boxes": draw.array("boxes", (count, 4), *limits),
        "box_index": draw.array("box_index", (count,), 0, last),
        "size": (draw.integer(1, 6), draw.size(1)),
        "extrapolation_value": float(draw.integer(0, 3)),
        "axes": draw.choice([None, None, (-2, -1), (-1, -2)]),
    }
