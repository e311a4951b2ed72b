"""Optimizer steps. Each updater returns the update to subtract from the parameters, and its state.

The hyperparameters are numbers, which a call by slot passes as scalar inputs or in ``targs``.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from opsrt import Arg, Array, Between, Floats, Like
from opsrt.ops.nn.declarations import declare_layer
from opsrt.ops.nn.shape_patterns import ShapePatterns

type State = Annotated[Floats, Like("gradient")]
type Hyperparameter = Annotated[float, Arg("t")]
type Decay = Annotated[float, Between(0, 1), Arg("t")]
# Bias correction divides by 1 - beta1 ** step.
type FirstMomentDecay = Annotated[float, Between(0, math.nextafter(1, 0)), Arg("t")]
type Iteration = Annotated[int, Between(0)]


class MomentumStep(NamedTuple):
    update: Array
    velocity: Array


class AdaGradStep(NamedTuple):
    update: Array
    sum_of_squares: Array


class RmsPropStep(NamedTuple):
    update: Array
    second_moment: Array


class AdaDeltaStep(NamedTuple):
    update: Array
    second_moment: Array
    update_second_moment: Array


class AdamStep(NamedTuple):
    update: Array
    second_moment: Array
    first_moment: Array


class AdaMaxStep(NamedTuple):
    update: Array
    max_magnitude: Array
    first_moment: Array


class AmsGradStep(NamedTuple):
    update: Array
    second_moment: Array
    first_moment: Array
    max_second_moment: Array


def _make_patterns(fields: tuple[str, ...]) -> ShapePatterns:
    """Return the patterns of an updater whose result has ``fields``: the update, then its state."""
    return ShapePatterns(dict.fromkeys(["gradient", *fields[1:]], "..."), ("...",) * len(fields))


def _update_average(average: Array, value: Array, decay: float) -> Array:
    return decay * average + (1 - decay) * value


def _correct_learning_rate(rate: float, beta1: float, beta2: float, iteration: int) -> float:
    """Return ``rate`` times the bias corrections of moments that decay by the two betas."""
    return rate * math.sqrt(1 - beta2 ** (iteration + 1)) / (1 - beta1 ** (iteration + 1))


@declare_layer(ShapePatterns({"gradient": "..."}, "..."))
def sgd_updater(gradient: Floats, learning_rate: Hyperparameter = 1e-3) -> Floats:
    """Return the update of plain gradient descent, ``learning_rate * gradient``.

    >>> ops.sgd_updater([2.0, -4.0], learning_rate=0.5)
    array([ 1., -2.])
    """
    return learning_rate * gradient


@declare_layer(
    ShapePatterns({"parameters": "...", "gradient": "..."}, "..."), aliases=["ApplyGradientDescent"]
)
def apply_sgd(
    parameters: Floats,
    gradient: Annotated[Floats, Like("parameters")],
    learning_rate: Hyperparameter = 1e-3,
) -> Floats:
    """Return ``parameters - learning_rate * gradient``. ``out=parameters`` updates them in place.

    >>> ops.apply_sgd([1.0, 1.0], [2.0, -4.0], learning_rate=0.5)
    array([0., 3.])
    """
    return parameters - learning_rate * gradient


@declare_layer(_make_patterns(MomentumStep._fields))
def nesterovs_updater(
    gradient: Floats,
    velocity: State,
    learning_rate: Hyperparameter = 0.1,
    momentum: Hyperparameter = 0.9,
) -> MomentumStep:
    """Return the update to subtract for Nesterov's momentum, and the new ``velocity``.

    >>> ops.nesterovs_updater([1.0], [0.0], learning_rate=1, momentum=0.5)
    MomentumStep(update=array([1.5]), velocity=array([-1.]))
    """
    step = learning_rate * gradient
    velocity = momentum * velocity - step
    return MomentumStep(step - momentum * velocity, velocity)


@declare_layer(_make_patterns(AdaGradStep._fields))
def ada_grad_updater(
    gradient: Floats,
    sum_of_squares: State,
    learning_rate: Hyperparameter = 0.1,
    epsilon: Hyperparameter = 1e-6,
) -> AdaGradStep:
    """Return AdaGrad's update to subtract, and the new sum of the squared gradients.

    The update is ``learning_rate * gradient / (sqrt(sum_of_squares) + epsilon)``.

    >>> ops.ada_grad_updater([3.0], [16.0], learning_rate=1, epsilon=0)
    AdaGradStep(update=array([0.6]), sum_of_squares=array([25.]))
    """
    sum_of_squares = sum_of_squares + np.square(gradient)
    update = learning_rate * gradient / (np.sqrt(sum_of_squares) + epsilon)
    return AdaGradStep(update, sum_of_squares)


@declare_layer(_make_patterns(RmsPropStep._fields))
def rms_prop_updater(
    gradient: Floats,
    second_moment: State,
    learning_rate: Hyperparameter = 0.1,
    decay: Decay = 0.95,
    epsilon: Hyperparameter = 1e-8,
) -> RmsPropStep:
    """Return RMSProp's update to subtract, and the new moving average of the squared gradients.

    The update is ``learning_rate * gradient / (sqrt(second_moment) + epsilon)``.

    >>> ops.rms_prop_updater([4.0], [0.0], learning_rate=1, decay=0.75, epsilon=0)
    RmsPropStep(update=array([2.]), second_moment=array([4.]))
    """
    second_moment = _update_average(second_moment, np.square(gradient), decay)
    update = learning_rate * gradient / (np.sqrt(second_moment) + epsilon)
    return RmsPropStep(update, second_moment)


@declare_layer(_make_patterns(AdaDeltaStep._fields))
def ada_delta_updater(
    gradient: Floats,
    second_moment: State,
    update_second_moment: State,
    rho: Decay = 0.95,
    epsilon: Hyperparameter = 1e-6,
) -> AdaDeltaStep:
    """Return AdaDelta's update to subtract, and the new moving averages, which decay by ``rho``.

    ``second_moment`` averages the squared gradients, and ``update_second_moment`` the squared
    updates.

    >>> ops.ada_delta_updater([4.0], [0.0], [1.0], rho=0.75, epsilon=0).update
    array([2.])
    """
    second_moment = _update_average(second_moment, np.square(gradient), rho)
    update = gradient * np.sqrt((update_second_moment + epsilon) / (second_moment + epsilon))
    update_second_moment = _update_average(update_second_moment, np.square(update), rho)
    return AdaDeltaStep(update, second_moment, update_second_moment)


@declare_layer(_make_patterns(AdamStep._fields))
def adam_updater(
    gradient: Floats,
    second_moment: State,
    first_moment: State,
    learning_rate: Hyperparameter = 1e-3,
    beta1: FirstMomentDecay = 0.9,
    beta2: Decay = 0.999,
    epsilon: Hyperparameter = 1e-8,
    *,
    iteration: Iteration = 0,
) -> AdamStep:
    """Return Adam's update to subtract, and the new moments. ``iteration`` counts from 0.

    As in TensorFlow, ``epsilon`` is added to the root of ``second_moment`` before its bias
    correction. PyTorch adds it afterwards.

    >>> ops.adam_updater([5.0, -0.1], [0, 0], [0, 0]).update.round(6)
    array([ 0.001, -0.001])
    """
    first_moment = _update_average(first_moment, gradient, beta1)
    second_moment = _update_average(second_moment, np.square(gradient), beta2)
    rate = _correct_learning_rate(learning_rate, beta1, beta2, iteration)
    update = rate * first_moment / (np.sqrt(second_moment) + epsilon)
    return AdamStep(update, second_moment, first_moment)


@declare_layer(_make_patterns(AmsGradStep._fields))
def ams_grad_updater(
    gradient: Floats,
    second_moment: State,
    first_moment: State,
    max_second_moment: State,
    learning_rate: Hyperparameter = 1e-3,
    beta1: FirstMomentDecay = 0.9,
    beta2: Decay = 0.999,
    epsilon: Hyperparameter = 1e-8,
    *,
    iteration: Iteration = 0,
) -> AmsGradStep:
    """Return the step of ``adam_updater``, scaled by the largest second moment so far.

    >>> ops.ams_grad_updater([1.0], [0], [0], [0.1]).update.round(6)
    array([0.0001])
    """
    first_moment = _update_average(first_moment, gradient, beta1)
    second_moment = _update_average(second_moment, np.square(gradient), beta2)
    max_second_moment = np.maximum(max_second_moment, second_moment)
    rate = _correct_learning_rate(learning_rate, beta1, beta2, iteration)
    update = rate * first_moment / (np.sqrt(max_second_moment) + epsilon)
    return AmsGradStep(update, second_moment, first_moment, max_second_moment)


@declare_layer(_make_patterns(AdamStep._fields))
def nadam_updater(
    gradient: Floats,
    second_moment: State,
    first_moment: State,
    learning_rate: Hyperparameter = 1e-3,
    beta1: FirstMomentDecay = 0.9,
    beta2: Decay = 0.999,
    epsilon: Hyperparameter = 1e-8,
    *,
    iteration: Iteration = 0,
) -> AdamStep:
    """Return the step of ``adam_updater`` with Nesterov's momentum.

    This is ND4J's form. Unlike those of Keras and PyTorch, it has no momentum schedule and no bias
    correction of ``second_moment``.

    >>> ops.nadam_updater([1.0], [0], [0], learning_rate=1, beta1=0.5, beta2=0, epsilon=0).update
    array([1.5])
    """
    first_moment = _update_average(first_moment, gradient, beta1)
    second_moment = _update_average(second_moment, np.square(gradient), beta2)
    rate = _correct_learning_rate(learning_rate, beta1, 0.0, iteration)
    lookahead = _update_average(first_moment, gradient, beta1)
    update = rate * lookahead / (np.sqrt(second_moment) + epsilon)
    return AdamStep(update, second_moment, first_moment)


@declare_layer(_make_patterns(AdaMaxStep._fields))
def ada_max_updater(
    gradient: Floats,
    max_magnitude: State,
    first_moment: State,
    learning_rate: Hyperparameter = 1e-3,
    beta1: FirstMomentDecay = 0.9,
    beta2: Decay = 0.999,
    epsilon: Hyperparameter = 1e-8,
    *,
    iteration: Iteration = 0,
) -> AdaMaxStep:
    """Return the step of ``adam_updater``, scaled by a decaying maximum of ``|gradient|``.

    ``epsilon`` is added to the divisor, as in TensorFlow. ND4J adds 1e-32 instead.

    >>> ops.ada_max_updater([5.0, -0.1], [0, 0], [0, 0]).update.round(6)
    array([ 0.001, -0.001])
    """
    first_moment = _update_average(first_moment, gradient, beta1)
    max_magnitude = np.maximum(beta2 * max_magnitude, np.abs(gradient))
    rate = _correct_learning_rate(learning_rate, beta1, 0.0, iteration)
    return AdaMaxStep(rate * first_moment / (max_magnitude + epsilon), max_magnitude, first_moment)
