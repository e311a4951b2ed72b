from functools import partial

import numpy as np
import pytest

from opsrt import ops
from tests.parity.nn.support import assert_close, assert_matches_torch, make_arrays, torch
from tests.support import import_peer

tf = import_peer("tensorflow")
START, *GRADIENTS = make_arrays(*[(3, 4)] * 5)
RATE, BETA1, BETA2, EPSILON = 0.1, 0.8, 0.6, 0.01
ADAM = {"learning_rate": RATE, "beta1": BETA1, "beta2": BETA2, "epsilon": EPSILON}


def run_updater(updater, state_count, counts_iterations=False):
    """Return `START` after a step for each of `GRADIENTS`, from a state of zeros."""
    parameters, state = START, [np.zeros_like(START)] * state_count
    for iteration, gradient in enumerate(GRADIENTS):
        keywords = {"iteration": iteration} if counts_iterations else {}
        update, *state = updater(gradient, *state, **keywords)
        parameters = parameters - update
    return parameters


@pytest.mark.parametrize(
    ("updater", "state_count", "optimizer", "options"),
    [
        (lambda gradient: [ops.sgd_updater(gradient, RATE)], 0, "SGD", {}),
        (partial(ops.nesterovs_updater, momentum=0.7), 1, "SGD", {"momentum": 0.7, "nesterov": 1}),
        (partial(ops.ada_grad_updater, epsilon=0.01), 1, "Adagrad", {"eps": 0.01}),
        (partial(ops.rms_prop_updater, epsilon=0.01), 1, "RMSprop", {"alpha": 0.95, "eps": 0.01}),
        (partial(ops.ada_delta_updater, rho=0.7), 2, "Adadelta", {"rho": 0.7, "lr": 1}),
    ],
)
def test_steps_match_pytorch(updater, state_count, optimizer, options):
    parameters = torch.tensor(START)
    torch_optimizer = getattr(torch.optim, optimizer)([parameters], **{"lr": RATE} | options)
    for gradient in GRADIENTS:
        parameters.grad = torch.tensor(gradient)
        torch_optimizer.step()
    assert_close(run_updater(updater, state_count), parameters)


@pytest.mark.parametrize(
    ("updater", "kernel", "state_names"),
    [
        (ops.adam_updater, "ResourceApplyAdam", ["m", "v"]),
        (ops.ams_grad_updater, "ResourceApplyAdamWithAmsgrad", ["m", "v", "vhat"]),
        (ops.ada_max_updater, "ResourceApplyAdaMax", ["m", "v"]),
        (ops.nadam_updater, "ResourceApplyAdam", ["m", "v"]),
    ],
)
def test_adam_family_matches_tensorflow(updater, kernel, state_names):
    variables = {name: tf.Variable(0 * START) for name in state_names} | {"var": tf.Variable(START)}
    for step, gradient in enumerate(GRADIENTS, 1):
        numbers = {"lr": RATE, "beta1": BETA1, "beta2": BETA2, "epsilon": EPSILON}
        numbers["beta1_power"] = BETA1**step
        if updater is not ops.ada_max_updater:
            # A power of 0 disables the bias correction of the second moment.
            numbers["beta2_power"] = 0 if updater is ops.nadam_updater else BETA2**step
        getattr(tf.raw_ops, kernel)(
            grad=gradient,
            **{name: variable.handle for name, variable in variables.items()},
            **{name: np.float64(number) for name, number in numbers.items()},
            **({"use_nesterov": True} if updater is ops.nadam_updater else {}),
        )
    actual = run_updater(partial(updater, **ADAM), len(state_names), counts_iterations=True)
    assert_close(actual, variables["var"])


def test_apply_sgd_matches_pytorch():
    expected = partial(torch.sub, alpha=RATE)
    assert_matches_torch(partial(ops.apply_sgd, learning_rate=RATE), expected, START, GRADIENTS[0])


@pytest.mark.parametrize("limit", [1.5, 100.0])
def test_clipping_matches_tensorflow(limit):
    for axis in None, (0,), (1,):
        expected = tf.clip_by_norm(START, limit, axis)
        assert_close(ops.clipbynorm(START, clip_norm=limit, axis=axis), expected)
    clipped, norm = tf.clip_by_global_norm(GRADIENTS, limit)
    assert_close(ops.clip_by_global_norm(*GRADIENTS, clip_norm=limit), [*clipped, norm])
    single = START.astype(np.float32)
    expected = tf.compat.v1.clip_by_average_norm(single, limit / 10)
    np.testing.assert_allclose(ops.clipbyavgnorm(single, clip_norm=limit / 10), expected, 1e-6)
