"""Access patterns for kernels, beyond NumPy's own. Each takes real and traced arrays alike."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.types import Array, DType, is_register_dtype
from opsrt.engine.primitives import GATHER, INPUT, PAD
from opsrt.engine.primitives.gather import gather_array
from opsrt.engine.primitives.pad import PadParams
from opsrt.engine.primitives.sources import InputParams
from opsrt.engine.tracing.numpy_rules.common import cast_operand, make_literal
from opsrt.engine.tracing.numpy_rules.creation import create_iota
from opsrt.engine.tracing.tracer import RULES, as_tracer, dispatch, is_tracer
from opsrt.errors import ArgumentError, DTypeError, ShapeError

Border = Literal["replicate", "constant", "reflect", "undefined"]

_IMAGE_AXES_BY_RANK = {2: (0, 1), 3: (0, 1), 4: (1, 2)}


def get_image_axes(rank: int, axes: Sequence[int] | None = None) -> tuple[int, int]:
    """Return the y and x axes of an image: (H, W), (H, W, C) or (N, H, W, C), unless named."""
    if axes is None:
        if rank not in _IMAGE_AXES_BY_RANK:
            raise ShapeError(
                f"the image needs shape (H, W), (H, W, C) or (N, H, W, C), got rank {rank}; "
                "axes=(y, x) names any other layout"
            )
        return _IMAGE_AXES_BY_RANK[rank]
    if len(axes) != 2 or not all(-rank <= a < rank for a in axes) or not (axes[0] - axes[1]) % rank:
        raise ShapeError(f"'axes' needs two different axes of a rank-{rank} image, got {axes}")
    return axes[0] % rank, axes[1] % rank


def cast_scalar_checked(value: Any, dtype: DType, name: str) -> Any:
    """Return ``value`` as a scalar of ``dtype``. An integer dtype must hold it exactly."""
    if dtype.kind in "iub":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not (low <= value <= high and value == int(value)):
            raise ArgumentError(f"{name!r} needs a whole number from {low} to {high}, got {value}")
        value = int(value)
    with np.errstate(over="ignore"):
        return dtype.type(value)


def _call_tool(function: Any, *args: Any) -> Any:
    """Record ``function`` if an argument is a tracer, and otherwise call it."""
    tracer = next(filter(is_tracer, args), None)
    return function(*args) if tracer is None else dispatch(tracer.trace, function, args, {})


def _pad_image(image: Any, params: PadParams, fill: Any) -> Any:
    source, scalar = (
        INPUT(params=InputParams(0, shape, image.dtype, True)) for shape in (image.shape, ())
    )
    return PAD.make_evaluator(PAD(source, scalar, params=params))(image, fill)


def _record_padding(image: Any, params: PadParams, fill: Any) -> Any:
    is_literal = is_register_dtype(image.dtype) and fill == 0 and not np.signbit(float(fill))
    image.trace.has_undefined_border |= params.mode == "undefined"
    return image.bind(
        PAD, params, make_literal(0, image.dtype) if is_literal else cast_operand(fill, image.dtype)
    )


class Stencil:
    """An image's neighbourhoods: ``p[dy, dx]`` is the image read at that offset from each pixel."""

    def __init__(self, padded: Any, shape: Any, radii: dict[int, int]) -> None:
        self._padded, self._shape, self._radii = padded, shape, radii

    def __getitem__(self, offset: tuple[int, int]) -> Array:
        if not isinstance(offset, tuple) or len(offset) != 2:
            raise ArgumentError(f"a stencil needs two offsets, as in p[dy, dx], got {offset!r}")
        key = [slice(None)] * len(self._shape)
        for (axis, radius), shift in zip(self._radii.items(), offset, strict=True):
            if abs(shift) > radius:
                raise ArgumentError(f"offset {offset} is beyond the stencil's radius of {radius}")
            key[axis] = slice(radius + shift, self._shape[axis] + radius + shift)
        shifted: Array = self._padded[tuple(key)]
        return shifted


def stencil(
    image: Array,
    radius: int | tuple[int, int],
    border: Border = "replicate",
    border_value: float = 0,
    axes: Sequence[int] | None = None,
) -> Stencil:
    """Return the neighbourhoods of ``image``, up to ``radius`` (or y and x radii) pixels away."""
    if border not in get_args(Border):
        raise ArgumentError(f"'border' needs one of {get_args(Border)}, got {border!r}")
    pair = radius if isinstance(radius, tuple) else (radius, radius)
    if min(pair) < 0:
        raise ArgumentError(f"'radius' cannot be negative, got {radius}")
    radii = dict(zip(get_image_axes(image.ndim, axes), map(int, pair), strict=True))
    fill = cast_scalar_checked(
        border_value if border == "constant" else 0, image.dtype, "border_value"
    )
    widths = tuple((radii.get(axis, 0),) * 2 for axis in range(image.ndim))
    is_empty = is_static(image.shape) and not image.size
    params = PadParams(widths, border, tuple(radii.items()))
    if is_empty:
        params = params._replace(mode="constant")
    return Stencil(_call_tool(_pad_image, image, params, fill), image.shape, radii)


def split_channels(array: Array, axis: int = -1) -> tuple[Array, ...]:
    """Return the channels of ``array``, each without ``axis``."""
    before: Any = (slice(None),) * np.lib.array_utils.normalize_axis_index(axis, array.ndim)
    return tuple(array[(*before, channel, ...)] for channel in range(array.shape[axis]))


def merge_channels(parts: Sequence[Array], axis: int = -1) -> Array:
    """Stack channels along a new ``axis``."""
    return np.stack(list(parts), axis)


def _create_grids(like: Any, shape: Any) -> Any:
    return tuple(np.indices(shape, np.int32, sparse=True))


def _record_grids(like: Any, shape: Any) -> Any:
    rank = len(shape)
    return tuple(
        create_iota(n)[(*[None] * k, slice(None), *[None] * (rank - 1 - k))]
        for k, n in enumerate(shape)
    )


def coordinates(shape: Sequence[int], like: Array) -> tuple[Array, ...]:
    """Return the int32 index along each axis of ``shape``, as arrays that broadcast to it.

    They are traced if ``like`` is.
    """
    if is_static(tuple(shape)) and max(shape, default=0) >= 2**31:
        raise ShapeError(f"coordinates need axes shorter than 2**31, got shape {tuple(shape)}")
    return _call_tool(_create_grids, like, tuple(shape))  # type: ignore[no-any-return]


def sample(source: Array, *positions: Array | int) -> Array:
    """Return ``source[positions]``, with one position for each axis, each clamped to its axis."""
    indices: list[Any] = [x if is_tracer(x) else np.asarray(x) for x in positions]
    if len(indices) != source.ndim:
        raise ShapeError(f"sampling shape {source.shape} needs {source.ndim} positions")
    if any(index.dtype.kind not in "iu" for index in indices):
        raise DTypeError(f"positions need integers, got {[str(x.dtype) for x in indices]}")
    if (
        all(is_static(x.shape) for x in (source, *indices))
        and not source.size
        and all(x.size for x in indices)
    ):
        raise ShapeError(f"there is nothing to sample in an array of shape {source.shape}")
    return _call_tool(gather_array, source, *indices) if indices else source.copy()


RULES[_pad_image], RULES[_create_grids] = _record_padding, _record_grids
RULES[gather_array] = lambda source, *indices: as_tracer(source).bind(
    GATHER, None, *map(as_tracer, indices)
)
