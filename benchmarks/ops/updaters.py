"""Benchmarks of one optimizer step, in place on every side, and of gradient clipping."""

import itertools
from functools import partial

import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.ops.network_cases import Layer, build_layer_rows, check_close, make_normal_arrays
from benchmarks.peers import copy_aligned
from opsrt import ops

TITLE = "Updaters and clipping"
SIZE, RATE, EPSILON = 4_000_000, 0.01, 1e-12
ADAM = {"beta1_power": 0.9, "lr": RATE, "beta1": 0.9, "beta2": 0.999, "epsilon": EPSILON}

# For each op: its attributes and number of state arrays, PyTorch's optimizer (fused if it can be),
# and TensorFlow's kernel with the names of its state variables.
UPDATERS = {
    "nesterovs_updater": (
        {"learning_rate": RATE},
        partial(torch.optim.SGD, lr=RATE, momentum=0.9, nesterov=True, fused=True),
        partial(tf.raw_ops.ResourceApplyMomentum, lr=RATE, momentum=0.9, use_nesterov=True),
        ["accum"],
    ),
    "ada_grad_updater": (
        {"learning_rate": RATE, "epsilon": EPSILON},
        partial(torch.optim.Adagrad, lr=RATE, eps=EPSILON, fused=True),
        partial(tf.raw_ops.ResourceApplyAdagradV2, lr=RATE, epsilon=EPSILON),
        ["accum"],
    ),
    "ada_delta_updater": (
        {},
        partial(torch.optim.Adadelta, rho=0.95),
        partial(tf.raw_ops.ResourceApplyAdadelta, lr=1.0, rho=0.95, epsilon=1e-6),
        ["accum", "accum_update"],
    ),
    "adam_updater": (
        {"learning_rate": RATE, "epsilon": EPSILON},
        partial(torch.optim.Adam, lr=RATE, eps=EPSILON / 0.001**0.5, fused=True),
        partial(tf.raw_ops.ResourceApplyAdam, beta2_power=0.999, **ADAM),
        ["m", "v"],
    ),
    "ams_grad_updater": (
        {"learning_rate": RATE, "epsilon": EPSILON},
        partial(torch.optim.Adam, lr=RATE, eps=EPSILON / 0.001**0.5, amsgrad=True, fused=True),
        partial(tf.raw_ops.ResourceApplyAdamWithAmsgrad, beta2_power=0.999, **ADAM),
        ["m", "v", "vhat"],
    ),
    "ada_max_updater": (
        {"learning_rate": RATE, "epsilon": EPSILON},
        partial(torch.optim.Adamax, lr=RATE, eps=EPSILON),
        partial(tf.raw_ops.ResourceApplyAdaMax, **ADAM),
        ["m", "v"],
    ),
}


def make_opsrt_step(name, attributes, parameters, gradient, state_count):
    """Return a function that applies the update to `parameters`, fused with the updater."""
    updater, iterations = opsrt.get(name), itertools.count()
    counts_iterations = "iteration" in updater.signature.slots
    state = [copy_aligned(np.zeros_like(parameters)) for _ in range(state_count)]

    @opsrt.fuse
    def apply_update(parameters, gradient, *state, **counter):
        update, *new_state = updater(gradient, *state, **attributes, **counter)
        return parameters - update, *new_state

    def run_step():
        counter = {"iteration": next(iterations)} if counts_iterations else {}
        apply_update(parameters, gradient, *state, **counter, out=(parameters, *state))
        return parameters

    return run_step


def make_pytorch_step(make_optimizer, parameters, gradient):
    tensor = torch.from_numpy(parameters)
    tensor.grad = torch.from_numpy(gradient)
    optimizer = make_optimizer([tensor])

    def run_step():
        optimizer.step()
        return parameters

    return run_step


def make_tensorflow_step(kernel, state_names, parameters, gradient):
    variables = {name: tf.Variable(np.zeros_like(parameters)) for name in state_names}
    variables["var"], tensor = tf.Variable(parameters), tf.constant(gradient)

    def run_step():
        kernel(grad=tensor, **{name: variable.handle for name, variable in variables.items()})
        return variables["var"]  # converting it to NumPy would copy it

    return run_step


def build_step_case(name):
    attributes, make_optimizer, kernel, state_names = UPDATERS[name]
    start, gradient = make_normal_arrays(SIZE, SIZE)
    step = make_opsrt_step(name, attributes, copy_aligned(start), gradient, len(state_names))
    peers = {
        "PyTorch": make_pytorch_step(make_optimizer, copy_aligned(start), gradient),
        "TensorFlow": make_tensorflow_step(kernel, state_names, start, gradient),
    }

    def check_first_step(result, peer_result, peer_name):
        check_close(result - start, np.asarray(peer_result) - start, peer_name)

    return BenchmarkCase(step, peers, check_agreement=check_first_step)


def clip_in_pytorch(x):
    return x * (1 / torch.dot(x, x).sqrt()).clamp(max=1)


LAYERS = {
    "apply_sgd": Layer(
        partial(make_normal_arrays, SIZE, SIZE),
        partial(ops.apply_sgd, learning_rate=RATE),
        partial(torch.sub, alpha=RATE),
        lambda parameters, gradient: parameters - RATE * gradient,
        gradient_count=0,
    ),
    "clipbynorm": Layer(
        partial(make_normal_arrays, SIZE),
        partial(ops.clipbynorm, clip_norm=1),
        clip_in_pytorch,
        lambda x: tf.clip_by_global_norm([x], 1)[0][0],
    ),
}


def build_rows():
    for name in UPDATERS:
        yield BenchmarkRow(name, "4M float32, in place", partial(build_step_case, name), True)
    for name, layer in LAYERS.items():
        yield from build_layer_rows(name, "4M float32", layer)
