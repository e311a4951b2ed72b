"""Compares an op's values and gradients with those of a PyTorch function."""

import numpy as np

import opsrt
from tests.support import import_peer

torch = import_peer("torch")


def make_arrays(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape) for shape in shapes]


def list_outputs(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def assert_close(actual, expected):
    for actual_output, expected_output in zip(*map(list_outputs, (actual, expected)), strict=True):
        expected_output = np.asarray(expected_output)
        np.testing.assert_allclose(actual_output, expected_output, 1e-10, 1e-12, strict=True)


def assert_matches_torch(function, torch_function, *arrays):
    """Compare the outputs, and the gradients of all `arrays` for random cotangents."""
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    expected = list_outputs(torch_function(*tensors))
    assert_close(function(*arrays), [output.detach() for output in expected])
    cotangents = make_arrays(*(output.shape for output in expected))
    _, pullback = opsrt.vjp(lambda *inputs: list_outputs(function(*inputs)), *arrays)
    gradients = torch.autograd.grad(expected, tensors, list(map(torch.tensor, cotangents)))
    assert_close(pullback(cotangents), gradients)
