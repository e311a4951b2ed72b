"""The geometry of sliding windows, which convolution, pooling and ``im2col`` share."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import opsrt
from opsrt import Array, Shape

_POSITIVE, _NON_NEGATIVE = opsrt.Between(1, 2**31 - 1), opsrt.Between(0, 2**31 - 1)

# In each of these, one integer applies to every spatial axis.
Steps = Annotated[int | tuple[int, ...], _POSITIVE]
Steps1D = Annotated[int, _POSITIVE]
Steps2D = Annotated[int | tuple[int, int], _POSITIVE]
Steps3D = Annotated[int | tuple[int, int, int], _POSITIVE]
Pads = int | tuple[int, ...] | tuple[tuple[int, int], ...]
Pads1D = Annotated[int, _NON_NEGATIVE]
Pads2D = Annotated[int | tuple[int, int], _NON_NEGATIVE]
Pads3D = Annotated[int | tuple[int, int, int], _NON_NEGATIVE]

Padding = Literal["valid", "same", "same_lower", "causal"]
ValidOrSame = Annotated[Literal["valid", "same"], opsrt.Arg("i", codes=("valid",), other="same")]
DataFormat = Annotated[
    Literal["channels_first", "channels_last"],
    opsrt.Arg("i", codes=("channels_first",), other="channels_last"),
]

Floats1D = Annotated[opsrt.Floats, opsrt.Rank(3, 3)]
Floats2D = Annotated[opsrt.Floats, opsrt.Rank(4, 4)]
Floats3D = Annotated[opsrt.Floats, opsrt.Rank(5, 5)]
FloatsND = Annotated[opsrt.Floats, opsrt.Rank(3)]


class Window(NamedTuple):
    """On ``axis``, tap ``k`` of output ``i`` reads ``i * stride + k * dilation - pad_before``."""

    axis: int
    tap_count: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int
    output_size: int

    @property
    def extent(self) -> int:
        """The number of elements from the first tap of one output to its last."""
        return (self.tap_count - 1) * self.dilation + 1

    @property
    def span(self) -> int:
        """The number of elements from the first tap of the first output to the last of the last."""
        return (self.output_size - 1) * self.stride + self.extent

    def get_tap_slice(self, tap: int) -> slice:
        """Return the elements of the padded axis that ``tap`` reads, one for each output."""
        start = tap * self.dilation
        return slice(start, start + (self.output_size - 1) * self.stride + 1, self.stride)


class WindowOptions(NamedTuple):
    """An op's window attributes, as the caller passed them."""

    kernel_size: Any
    strides: Any = 1
    pads: Any = 0
    dilations: Any = 1
    padding: str = "valid"
    data_format: str = "channels_first"
    ceil_mode: bool = False

    def resolve(self, shape: Shape) -> list[Window]:
        """Return the window of each spatial axis of ``shape`` whose sizes are known."""
        axes = get_spatial_axes(len(shape), self.data_format)
        strides = self.kernel_size if self.strides is None else self.strides
        rows = zip(
            axes,
            expand_per_axis(self.kernel_size, len(axes), "kernel_size"),
            expand_per_axis(strides, len(axes), "strides"),
            expand_per_axis(self.dilations, len(axes), "dilations"),
            expand_pads(self.pads, len(axes)),
            strict=True,
        )
        return [
            self._fit_window(Window(axis, tap_count, stride, dilation, *pads, 0), length)
            for axis, tap_count, stride, dilation, pads in rows
            if (length := shape[axis]) is not None and tap_count is not None
        ]

    def _fit_window(self, window: Window, length: int) -> Window:
        """Return ``window`` with its pads and output size for an axis of ``length`` elements."""
        before, after, stride = window.pad_before, window.pad_after, window.stride
        if self.padding == "causal":
            before, after = window.extent - 1, 0
        elif self.padding != "valid":
            total = max(window.extent - 1 - (length - 1) % stride, 0)
            before = (total + (self.padding == "same_lower")) // 2
            after = total - before
        last_start = before + length + after - window.extent
        # With ceil_mode there is one more, partial window, unless it would start in the padding.
        is_partial = self.ceil_mode and last_start % stride
        output_size = last_start // stride + 1
        output_size += bool(is_partial and output_size * stride < before + length)
        if output_size < 1:
            raise opsrt.ShapeError(
                f"the kernel spans {window.extent} elements of axis {window.axis}, which has only "
                f"{before + length + after} with its padding; use a smaller kernel or more padding"
            )
        return window._replace(pad_before=before, pad_after=after, output_size=output_size)

    def infer_shape(self, shape: Shape) -> Shape:
        """Return ``shape`` with the number of windows along each spatial axis."""
        output_sizes = {window.axis: window.output_size for window in self.resolve(shape)}
        axes = get_spatial_axes(len(shape), self.data_format)
        return tuple(output_sizes.get(k) if k in axes else size for k, size in enumerate(shape))


def get_spatial_axes(rank: int, data_format: str) -> range:
    return range(2, rank) if data_format == "channels_first" else range(1, rank - 1)


def get_channel_axis(rank: int, data_format: str) -> int:
    return 1 if data_format == "channels_first" else rank - 1


def make_shape(batch: Any, channels: Any, spatial: Sequence[Any], data_format: str) -> Any:
    """Return the shape, or the index, that has these items in the order of ``data_format``."""
    if data_format == "channels_first":
        return (batch, channels, *spatial)
    return (batch, *spatial, channels)


def expand_per_axis(value: Any, axis_count: int, name: str) -> tuple[Any, ...]:
    """Return the attribute ``name`` with one item for each of ``axis_count`` spatial axes."""
    if not isinstance(value, tuple):
        return (value,) * axis_count
    if len(value) != axis_count:
        raise opsrt.ShapeError(
            f"{name!r} needs one value for each of the {axis_count} spatial axes, got {value}"
        )
    return value


def expand_pads(pads: Any, axis_count: int) -> list[tuple[int, int]]:
    """Return ``pads`` as one (before, after) pair for each of ``axis_count`` spatial axes."""
    per_axis = expand_per_axis(pads, axis_count, "pads")
    return [pad if isinstance(pad, tuple) else (pad, pad) for pad in per_axis]


class Overlap(NamedTuple):
    """Where an array and its padded copy have the same elements.

    Attributes:
        source_index: Those elements in the array. Elements past the last window are left out.
        padded_index: Those elements in the padded copy.
        padded_shape: The shape of the padded copy, which the windows cover exactly.
    """

    source_index: tuple[slice, ...]
    padded_index: tuple[slice, ...]
    padded_shape: tuple[int, ...]


def find_overlap(shape: Sequence[int], windows: Sequence[Window]) -> Overlap:
    """Return how an array of ``shape`` is padded for ``windows``. A negative pad crops it."""
    source_index, padded_shape = [slice(0, size) for size in shape], list(shape)
    padded_index = source_index.copy()
    for window in windows:
        axis, length, before = window.axis, shape[window.axis], window.pad_before
        start, stop = (min(max(index, 0), length) for index in (-before, window.span - before))
        offset = min(max(before, 0), window.span)
        source_index[axis] = slice(start, stop)
        padded_index[axis] = slice(offset, offset + stop - start)
        padded_shape[axis] = window.span
    return Overlap(tuple(source_index), tuple(padded_index), tuple(padded_shape))


def pad_for_windows(x: Array, windows: Sequence[Window], fill_value: Any = 0) -> Array:
    """Pad ``x`` with ``fill_value`` and crop it, so that ``windows`` cover it exactly."""
    source_index, padded_index, padded_shape = find_overlap(x.shape, windows)
    opsrt.check_size(padded_shape, x.dtype)
    x = x[source_index]
    if x.shape == padded_shape:
        return x
    pairs = zip(padded_index, padded_shape, strict=True)
    widths = [(index.start, size - index.stop) for index, size in pairs]
    return np.pad(x, widths, constant_values=fill_value)


def view_windows(padded: Array, windows: Sequence[Window]) -> Array:
    """Return a view with output positions along the windows' axes, and taps along new last axes."""
    index = [slice(None)] * padded.ndim
    for window in windows:
        index[window.axis] = slice(None, None, window.stride)
        index.append(slice(None, None, window.dilation))
    extents = tuple(window.extent for window in windows)
    axes: Any = tuple(window.axis for window in windows)
    return sliding_window_view(padded, extents, axes)[tuple(index)]


def iterate_taps(padded: Array, windows: Sequence[Window]) -> Iterator[Array]:
    """Yield, for each tap in row-major order, the view of the elements that it reads."""
    index = [slice(None)] * padded.ndim
    for taps in itertools.product(*(range(window.tap_count) for window in windows)):
        for window, tap in zip(windows, taps, strict=True):
            index[window.axis] = window.get_tap_slice(tap)
        yield padded[tuple(index)]


def draw_window_call(draw: Any, rank: int, data_format: str) -> tuple[Any, Any, dict[str, Any]]:
    """Draw an input shape, a kernel size that fits it, and the attributes that go with them.

    ``rank`` is the number of spatial axes.
    """
    *leading, length = draw.shape(rank, low=1)
    spatial = (*(min(size, 9) for size in leading), length)
    shape = make_shape(
        draw.choice([1, 2, 0, 1]), draw.choice([2, 1, 3, 4, 0]), spatial, data_format
    )
    pads = tuple(draw.integer(0, 1) for _ in spatial)
    dilations = tuple(draw.choice([1, 1, 2]) for _ in spatial)
    kernel_size = tuple(
        draw.integer(1, min((size + 2 * pad - 1) // dilation + 1, 2 if rank > 2 else 3))
        for size, pad, dilation in zip(spatial, pads, dilations, strict=True)
    )
    strides = tuple(draw.integer(1, 3) for _ in spatial)
    attributes = {"strides": strides, "pads": pads, "dilations": dilations}
    if rank == 1:
        attributes = {name: values[0] for name, values in attributes.items()}
    return shape, kernel_size, attributes
