"""The ``gradients`` contract: ``opsrt.vjp`` against central differences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import opsrt
from opsrt.core.dtypes import Array
from opsrt.core.markers import SurrogateGradient
from opsrt.engine.ir.types import is_float
from opsrt.errors import GradientError
from opsrt.testing.call_under_test import CallUnderTest
from opsrt.testing.comparisons import ContractViolationError
from opsrt.testing.values import limit_magnitudes

# By item size in bytes: the step of the differences, and the relative error allowed.
_STEPS_AND_TOLERANCES = {8: (1e-6, 1e-5), 4: (1e-3, 1e-2)}
# Tried in order until the results are finite, since logarithms and the like have a limited domain.
_DOMAIN_MAPPINGS: tuple[Callable[[Array], Array], ...] = (
    lambda x: x,
    lambda x: 0.1 + np.abs(x) % 0.8,
    lambda x: 1.1 + np.abs(x),
)


def check_gradients(call: CallUnderTest) -> None:
    """Gradients match central differences in float64, away from non-differentiable points.

    This covers each float input that has a rule and, with ``jit=True``, each one for which
    ``opsrt.vjp`` derives a gradient, unless it is marked ``SurrogateGradient()``.
    """
    if not any(is_float(result.dtype) for result in call.results):
        return
    indices = [
        index
        for index, name in enumerate(call.array_names)
        if is_float(call.arrays[index].dtype) and (call.op.jit or name in call.op.gradients)
    ]
    # The gradient must not raise on the call as drawn, with its dtypes, NaNs and empty arrays.
    ones = [np.ones_like(result) for result in call.results]
    indices = list(_compute_gradients(call, indices, ones))
    surrogates = {slot.name for slot in call.op.slots if slot.get_marker(SurrogateGradient)}
    call.verified_gradients.update(surrogates)
    indices = [index for index in indices if call.array_names[index] not in surrogates]
    rng = call.make_rng()
    if indices and (smooth_call := _move_to_smooth_point(call, indices, rng)):
        for index in indices:
            if _check_directional_derivative(smooth_call, index, indices, rng):
                call.verified_gradients.add(call.array_names[index])


def compute_rule_gradients(call: CallUnderTest) -> dict[str, Array]:
    """Return, by name, the gradient of each float input with a rule, for fixed cotangents."""
    if not any(is_float(result.dtype) for result in call.results):
        return {}
    rng, gradients = call.make_rng(), {}
    cotangents = [
        rng.uniform(0.5, 1.5, x.shape).astype(x.dtype) for x in call.results if is_float(x.dtype)
    ]
    for index, name in enumerate(call.array_names):
        if name in call.op.gradients and is_float(call.arrays[index].dtype):
            gradients[name] = np.asarray(_compute_gradients(call, [index], cotangents)[index])
    return gradients


def _compute_gradients(
    call: CallUnderTest, indices: Sequence[int], cotangents: list[Array]
) -> dict[int, Array]:
    """Return the gradient of ``call.arrays[index]`` for each of ``indices`` that has one.

    One ``vjp`` serves them all, so that an op with many inputs is planned only once.
    """

    def call_op(*primals: Any) -> list[Any]:
        arrays = dict(enumerate(call.arrays)) | dict(zip(indices, primals, strict=True))
        args, kwargs = call.substitute_arrays(list(arrays.values()))
        result = call.op(*args, **kwargs)
        outputs = result if isinstance(result, tuple) else [result]
        return [output for output in outputs if is_float(output.dtype)]

    if not indices:
        return {}
    try:
        _, pullback = opsrt.vjp(call_op, *[call.arrays[index] for index in indices])
        gradients = pullback([x for x in cotangents if is_float(x.dtype)])
    except GradientError:
        if len(indices) > 1:
            parts = [_compute_gradients(call, [index], cotangents) for index in indices]
            return {index: gradient for part in parts for index, gradient in part.items()}
        if call.array_names[indices[0]] in call.op.gradients:
            raise
        return {}
    return dict(zip(indices, gradients, strict=True))


def _move_to_smooth_point(
    call: CallUnderTest, indices: Sequence[int], rng: np.random.Generator
) -> CallUnderTest | None:
    """Return a call near ``call``, in float64 where possible, whose results are finite.

    Random offsets move the arrays at ``indices`` away from ties and round numbers, where ops such
    as ``maximum`` are not differentiable.
    """
    accepted_dtypes = {slot.name: slot.dtypes for slot in call.op.slots}
    for map_to_domain in _DOMAIN_MAPPINGS:
        arrays = []
        for index, array in enumerate(map(limit_magnitudes, call.arrays)):
            if is_float(array.dtype) and "float64" in accepted_dtypes[call.array_names[index]]:
                array = array.astype(float)
            if index in indices:
                offsets = rng.uniform(0.01, 0.02, array.shape)
                array = np.asarray(map_to_domain(array) + offsets, array.dtype)
            arrays.append(array)
        moved = call.try_arrays(arrays)
        if moved and all(np.isfinite(x).all() for x in moved.results if is_float(x.dtype)):
            return moved
    return None


def _evaluate_neighbors(
    call: CallUnderTest, index: int, offset: Array
) -> list[tuple[Array, Array]] | None:
    """Return each output at ``call.arrays[index]`` minus and plus ``offset``.

    Return ``None`` if the op rejects either point, or if an output's shape changes.
    """
    results = []
    for sign in -1, 1:
        arrays = list(call.arrays)
        arrays[index] = np.asarray(arrays[index] + sign * offset, arrays[index].dtype)
        neighbor = call.try_arrays(arrays)
        if not neighbor or [x.shape for x in neighbor.results] != [x.shape for x in call.results]:
            return None
        results.append(neighbor.results)
    return list(zip(*results, strict=True))


def _weight_differences(
    neighbors: list[tuple[Array, Array]], cotangents: list[Array], step: float
) -> Array:
    """Return the vector of each float output element's central difference times its cotangent."""
    terms = [
        np.where(cotangent != 0, cotangent * (after - before), 0).astype(float).ravel()
        for (before, after), cotangent in zip(neighbors, cotangents, strict=True)
        if is_float(cotangent.dtype)
    ]
    return np.asarray(np.concatenate(terms) / (2 * step))


def _check_directional_derivative(
    call: CallUnderTest, index: int, indices: Sequence[int], rng: np.random.Generator
) -> bool:
    """Test the gradient for ``call.arrays[index]`` along a random direction.

    ``indices`` are all the inputs that are differentiated.
    Return whether the test was conclusive.
    """
    point, name = call.arrays[index], call.array_names[index]
    item_size = min(array.itemsize for array in (point, *call.results) if is_float(array.dtype))
    if item_size not in _STEPS_AND_TOLERANCES or not point.size:
        return False
    step, tolerance = _STEPS_AND_TOLERANCES[item_size]
    direction = rng.uniform(0.5, 1, point.shape) * rng.choice([-1, 1], point.shape)
    neighbors = _evaluate_neighbors(call, index, step * direction)
    if neighbors is None:
        return False

    # An output element with a large second difference is not smooth here: its cotangent is 0.
    cotangents, allowed_error = [], 0.0
    for center, (before, after) in zip(call.results, neighbors, strict=True):
        cotangent = np.zeros_like(center)
        if is_float(center.dtype):
            noise = 8 * np.finfo(center.dtype).eps * (np.abs(center).max(initial=0) + 1)
            second_difference = np.abs(after - 2 * center + before)
            is_smooth = second_difference <= tolerance * np.abs(after - before) + noise
            cotangent[...] = np.where(is_smooth, rng.uniform(0.5, 1.5, center.shape), 0)
            allowed_error += noise / step * np.sqrt(is_smooth.sum())
        cotangents.append(cotangent)
    terms = _weight_differences(neighbors, cotangents, step)
    expected, allowed_error = terms.sum(), allowed_error + tolerance * np.abs(terms).sum()

    gradient = _compute_gradients(call, indices, cotangents).get(index)
    if gradient is None:
        return False
    actual = float(np.sum(gradient * direction))
    if abs(actual - expected) <= allowed_error:
        return any(cotangent.any() for cotangent in cotangents)
    # The chain rule has no value at an inner singularity, such as the square root of a variance
    # that is identically 0, even if the op as a whole is smooth.
    if not np.isfinite(actual) and name not in call.op.gradients:
        return False
    # Differences that change with the step are dominated by rounding or by a discontinuity.
    neighbors = _evaluate_neighbors(call, index, 2.7 * step * direction)
    if neighbors is None:
        return False
    uncertainty = abs(_weight_differences(neighbors, cotangents, 2.7 * step).sum() - expected)
    if abs(actual - expected) <= allowed_error + 10 * uncertainty:
        return False
    raise ContractViolationError(
        f"along a random direction, the gradient for {name!r} gives a derivative of {actual:.8g}, "
        f"but central differences give {expected:.8g}"
    )
