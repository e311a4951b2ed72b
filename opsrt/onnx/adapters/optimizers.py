"""The optimizers of ONNX's training domain.

Each takes a learning rate, an update count, and then several tensors to optimize, their gradients
and their states, grouped by kind. It returns the new tensors and states, also grouped by kind.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.onnx.adapters.table import register

_DOMAIN = "ai.onnx.preview.training"


def _update_each_tensor(
    update: Callable[..., Sequence[Any]], inputs: Sequence[Any], kind_count: int
) -> list[Any]:
    """Apply ``update`` to each tensor's ``kind_count`` inputs, and group the results by kind."""
    tensor_count, remainder = divmod(len(inputs), kind_count)
    if remainder or not tensor_count:
        raise ArgumentError(
            f"needs {kind_count} inputs for each tensor after R and T, got {len(inputs)} in all"
        )
    results = [update(*inputs[index::tensor_count]) for index in range(tensor_count)]
    return [output for outputs in zip(*results, strict=True) for output in outputs]


@register("Momentum", domain=_DOMAIN)
def _convert_momentum(
    rate: Any,
    count: Any,
    *inputs: Any,
    alpha: float,
    beta: float,
    mode: Literal["standard", "nesterov"],
    norm_coefficient: float,
) -> Any:
    def update_tensor(x: Any, gradient: Any, velocity: Any) -> Any:
        gradient = gradient + norm_coefficient * x
        velocity = alpha * velocity + np.where(count > 0, beta * gradient, gradient)
        step = velocity if mode == "standard" else gradient + alpha * velocity
        return x - cast(rate, x.dtype) * step, velocity

    return _update_each_tensor(update_tensor, inputs, 3)


@register("Adagrad", domain=_DOMAIN, op="ada_grad_updater")
def _convert_adagrad(
    rate: Any,
    count: Any,
    *inputs: Any,
    decay_factor: float = 0.0,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
) -> Any:
    decayed_rate = rate / (1 + cast(count, np.float64) * decay_factor)

    def update_tensor(x: Any, gradient: Any, sum_of_squares: Any) -> Any:
        step = ops.ada_grad_updater(gradient + norm_coefficient * x, sum_of_squares, 1, epsilon)
        return x - cast(decayed_rate, x.dtype) * step.update, step.sum_of_squares

    return _update_each_tensor(update_tensor, inputs, 3)


@register("Adam", domain=_DOMAIN, op="adam_updater")
def _convert_adam(
    rate: Any,
    count: Any,
    *inputs: Any,
    alpha: float = 0.9,
    beta: float = 0.999,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
    norm_coefficient_post: float = 0.0,
) -> Any:
    """``count`` is a tensor, so the bias correction is computed here and not by the op."""
    exponent = np.maximum(cast(count, np.float64), 1)
    correction = np.sqrt(1 - beta**exponent) / (1 - alpha**exponent)
    corrected_rate = rate * np.where(count > 0, correction, 1)

    def update_tensor(x: Any, gradient: Any, first_moment: Any, second_moment: Any) -> Any:
        gradient = gradient + norm_coefficient * x
        step = ops.adam_updater(gradient, second_moment, first_moment, beta1=alpha, beta2=beta)
        direction = step.first_moment / (np.sqrt(step.second_moment) + epsilon)
        x = (1 - norm_coefficient_post) * (x - cast(corrected_rate, x.dtype) * direction)
        return x, step.first_moment, step.second_moment

    return _update_each_tensor(update_tensor, inputs, 4)
