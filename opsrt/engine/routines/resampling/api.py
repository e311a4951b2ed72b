"""``resample``: validation, conversion to the canonical form and the choice of engine."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from opsrt.engine.execution.executable import Executable
from opsrt.engine.ir.types import DType, Shape, is_float
from opsrt.engine.primitives.sources import INPUT, InputParams
from opsrt.engine.routines.copy.api import make_contiguous
from opsrt.engine.routines.resampling.interpreted import (
    ResamplingSpec,
    estimate_cost,
    resample_numpy,
)
from opsrt.engine.routines.resampling.taps import FixedPointTaps, Taps, TapsSpec
from opsrt.errors import ArgumentError, DTypeError, ShapeError
from opsrt.runtime import tiering
from opsrt.runtime.bounded_cache import BoundedCache
from opsrt.runtime.buffers import Array, empty
from opsrt.runtime.byte_order import to_native_order
from opsrt.runtime.settings import Settings, get_settings

if TYPE_CHECKING:
    from opsrt.engine.routines.resampling.compiled import CompiledResampling

_INSTRUCTION_COUNT = 20
_NUMPY_SECONDS_PER_TAP = 1e-9
# With this many trailing elements, a single axis is resampled by the vertical pass.
_MIN_VERTICAL_ROW_SIZE = 32
_SINGLE_ITEM = np.zeros(1, np.int64)
_IDENTITY_TAPS = Taps(1, [0])
_plans: BoundedCache[Any, _ResamplingPlan] = BoundedCache(256)


def resample(
    array: Array,
    taps: Mapping[int, Taps],
    *,
    dtype: DTypeLike | None = None,
    items: ArrayLike | None = None,
    out: Array | None = None,
) -> Array:
    """Resample one or two axes of ``array``, each by its ``Taps``.

    Sums are float32, or float64 if the weights or ``dtype`` need that. The result has ``dtype``:
    by default that of ``out``, else of the sums, or of the array if no taps have weights. An
    integer result is rounded to even and clamped, and NaN becomes 0.

    With ``items``, item ``i`` along the result's first axis is made from ``array[items[i]]``, by
    entry ``i`` of any stacked taps.

    >>> halves = opsrt.Taps(4, [0, 2], [[0.5, 0.5], [0.5, 0.5]])
    >>> opsrt.resample(np.uint8([[0, 2, 4, 8]]), {1: halves})
    array([[1., 6.]])
    >>> opsrt.resample(np.array([[1.0, 6.0]]), {1: halves.transposed})
    array([[0.5, 0.5, 3. , 3. ]])
    """
    array = to_native_order(np.asarray(array))
    source_indices = _SINGLE_ITEM if items is None else _validate_items(items, array)
    if dtype is None and out is not None:
        dtype = out.dtype
    taps_specs = tuple([(axis, axis_taps.spec) for axis, axis_taps in taps.items()])
    key = (
        array.shape,
        array.dtype,
        taps_specs,
        dtype,
        None if items is None else len(source_indices),
    )
    plan = _plans.get(key) or _plans.put(key, _ResamplingPlan(*key))
    if out is None:
        out = empty(plan.shape, plan.dtype)
    elif out.shape != plan.shape or out.dtype != plan.dtype or not out.flags.writeable:
        raise ArgumentError(f"'out' needs a writable {plan.dtype} array of shape {plan.shape}")
    elif not out.flags.c_contiguous or np.may_share_memory(array, out):
        out[...] = resample(array, taps, dtype=dtype, items=items)
        return out
    if out.size:
        plan.run(array, taps, source_indices, out)
    return out


def _validate_items(items: ArrayLike, array: Array) -> Array:
    indices = np.array(items)
    if indices.ndim != 1 or not array.ndim or (indices.size and indices.dtype.kind not in "iu"):
        raise ArgumentError("'items' needs a vector of integers, and an array with a first axis")
    if indices.size and not 0 <= indices.min() <= indices.max() < len(array):
        raise ArgumentError(
            f"'items' needs indices from 0 to {len(array) - 1}, "
            f"got {indices.min()} to {indices.max()}"
        )
    return indices.astype(np.int64, copy=False)


def _infer_dtypes(
    source_dtype: DType, taps_specs: list[TapsSpec], requested_dtype: Any
) -> tuple[DType | None, DType]:
    """Return the dtype of the sums, or None if elements are only copied, and that of the result."""
    weight_dtypes = [taps_spec.dtype for taps_spec in taps_specs if taps_spec.dtype is not None]
    if not weight_dtypes and (requested_dtype is None or np.dtype(requested_dtype) == source_dtype):
        return None, source_dtype
    sum_dtype = np.result_type(np.float32, *weight_dtypes)
    target_dtype = sum_dtype if requested_dtype is None else np.dtype(requested_dtype)
    for dtype in source_dtype, target_dtype:
        if not (dtype.kind in "iu" or is_float(dtype)) or dtype.itemsize > 8 or not dtype.isnative:
            raise DTypeError(f"weighted resampling needs integers or floats, got {dtype}")
    needs_float64 = target_dtype.itemsize > (4 if is_float(target_dtype) else 2)
    return np.dtype(np.float64) if needs_float64 else sum_dtype, target_dtype


def _copy_numbers(array: Array) -> Array:
    """Copy ``array`` to C order with a traced loop, which vectorises permuted channels."""
    return _get_copy_executable(InputParams(0, array.shape, array.dtype, True)).run([array])[0]


@lru_cache(maxsize=64)
def _get_copy_executable(params: InputParams) -> Executable:
    return Executable([INPUT(params=params)])


class _ResamplingPlan:
    """The canonical form and the engine for one combination of shapes, dtypes and taps' sizes."""

    def __init__(
        self,
        shape: Shape,
        source_dtype: DType,
        axis_specs: tuple[tuple[int, TapsSpec], ...],
        dtype: Any,
        item_count: int | None,
    ) -> None:
        rank, first_free_axis = len(shape), int(item_count is not None)
        valid_axes = {
            axis % rank: (axis, taps_spec) for axis, taps_spec in axis_specs if -rank <= axis < rank
        }
        if (
            len(axis_specs) not in (1, 2)
            or len(valid_axes) != len(axis_specs)
            or min(valid_axes) < first_free_axis
        ):
            raise ShapeError(
                f"resampling needs one or two different axes of shape {shape}"
                f"{', after the first' * first_free_axis}, got {[axis for axis, _ in axis_specs]}"
            )
        for axis, (_, taps_spec) in valid_axes.items():
            if taps_spec.length != shape[axis] or taps_spec.stack_shape not in ((), (item_count,)):
                raise ShapeError(
                    f"the taps of axis {axis} are for a length of {taps_spec.length}"
                    f"{''.join(f' and {count} items' for count in taps_spec.stack_shape)}, "
                    f"got shape {shape}"
                )
        first_axis, last_axis = min(valid_axes), max(valid_axes)
        self.axes: list[int | None] = [valid_axes[axis][0] for axis in sorted(valid_axes)]
        taps_specs = [valid_axes[axis][1] for axis in sorted(valid_axes)]
        sum_dtype, self.dtype = _infer_dtypes(source_dtype, taps_specs, dtype)
        sizes = [
            valid_axes[k][1].output_count if k in valid_axes else size
            for k, size in enumerate(shape)
        ]
        self.shape = tuple(sizes) if item_count is None else (item_count, *sizes[1:])
        plane_count = math.prod(shape[first_free_axis:first_axis])
        channel_count = math.prod(shape[last_axis + 1 :])
        if first_axis == last_axis:
            identity_index = int(channel_count >= _MIN_VERTICAL_ROW_SIZE)
            self.axes.insert(identity_index, None)
            taps_specs.insert(identity_index, _IDENTITY_TAPS.spec)
        rows, columns = taps_specs
        # The order of the passes affects rounding, so it depends on the taps alone.
        costs = {order: estimate_cost(rows, columns, order) for order in (False, True)}
        is_horizontal_first = costs[True] < costs[False]
        self.spec = ResamplingSpec(
            plane_count,
            rows,
            columns,
            channel_count,
            source_dtype,
            sum_dtype,
            self.dtype,
            is_horizontal_first,
        )
        self.has_separated_axes = math.prod(shape[first_axis + 1 : last_axis]) != 1
        self.has_items = item_count is not None
        self.source_count = shape[0] if first_free_axis else 1
        self.cost = (item_count or 1) * plane_count * channel_count * costs[is_horizontal_first]
        loop_sizes = min(channel_count, 9), rows.width, columns.width
        self.profile = tiering.get_profile(("resample", source_dtype, sum_dtype, *loop_sizes))
        self.compiled: CompiledResampling | None = None
        self.is_compilable = not source_dtype.hasobject
        is_uint8 = source_dtype == self.dtype == np.uint8
        self.allows_fixed_point = is_uint8 and len(axis_specs) == 1 and not self.has_items

    def run(self, array: Array, taps: Mapping[int, Taps], items: Array, out: Array) -> None:
        """Resample ``array[items]`` by ``taps`` into the contiguous ``out``."""
        if self.has_separated_axes:
            self._run_each_axis(array, taps, items, out)
            return
        spec, settings = self.spec, get_settings()
        if self.allows_fixed_point and self._run_fixed_point(array, taps, out, settings):
            return
        rows, columns = [_IDENTITY_TAPS if axis is None else taps[axis] for axis in self.axes]
        canonical_shape = (
            self.source_count,
            spec.plane_count,
            spec.rows.length,
            spec.columns.length * spec.channel_count,
        )
        if compiled := self._get_compiled(settings):
            if not array.flags.c_contiguous and not _has_contiguous_rows(array, canonical_shape[3]):
                array = (_copy_numbers if array.dtype.kind in "iuf" else make_contiguous)(array)
            compiled.run(array.reshape(canonical_shape), rows, columns, items, out, settings)
            return
        source = array.reshape(*canonical_shape[:3], spec.columns.length, spec.channel_count)
        target = out.reshape(
            -1,
            spec.plane_count,
            spec.rows.output_count,
            spec.columns.output_count,
            spec.channel_count,
        )
        with self.profile.measure_time(), np.errstate(all="ignore"):
            resample_numpy(spec, source, rows, columns, items, target)

    def _run_fixed_point(
        self, array: Array, taps: Mapping[int, Taps], out: Array, settings: Settings
    ) -> bool:
        """Try the integer passes, which equal the float ones, and return whether they ran."""
        ((axis, axis_taps),) = taps.items()
        if not isinstance(axis_taps, FixedPointTaps) or not self._should_compile():
            return False
        from opsrt.engine.routines.resampling.fixed_point import resample_fixed_point

        return resample_fixed_point(array, axis, axis_taps, out, settings)

    def _should_compile(self) -> bool:
        return self.profile.should_compile(_INSTRUCTION_COUNT, self.cost * _NUMPY_SECONDS_PER_TAP)

    def _run_each_axis(
        self, array: Array, taps: Mapping[int, Taps], items: Array, out: Array
    ) -> None:
        """Resample two non-adjacent axes separately, starting with the one that shrinks most."""
        first, second = sorted(taps, key=lambda axis: self.shape[axis] / array.shape[axis])
        source_indices, identity_items = (
            (items, np.arange(len(items))) if self.has_items else (None, None)
        )
        intermediate = resample(
            array, {first: taps[first]}, dtype=self.spec.sum_dtype, items=source_indices
        )
        resample(intermediate, {second: taps[second]}, items=identity_items, out=out)

    def _get_compiled(self, settings: Settings) -> CompiledResampling | None:
        """Return the compiled form, or None if the NumPy engine should run this call."""
        if settings.engine == "numpy" or not self.is_compilable:
            return None
        if self.compiled is None and self._should_compile():
            from opsrt.engine.routines.resampling.compiled import CompiledResampling, can_compile

            self.is_compilable = can_compile(self.spec)
            self.compiled = CompiledResampling(self.spec, self.cost) if self.is_compilable else None
        return self.compiled


def _has_contiguous_rows(array: Array, length: int) -> bool:
    """Return whether each run of ``length`` elements is contiguous, as in a crop of an image."""
    inner_size = 1
    for size, stride in zip(array.shape[::-1], array.strides[::-1], strict=True):
        if inner_size < length and size > 1 and stride != inner_size * array.itemsize:
            return False
        inner_size *= size
    return True
