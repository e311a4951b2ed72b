"""Augmentation parameters that change on every call, or differ for each image of a batch."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from opsrt.runtime import llvm_jit

IMAGES = np.random.default_rng(0).random((3, 3, 8, 3))
COLOR_OPS = [ops.adjust_hue, ops.adjust_saturation, ops.adjust_contrast_v2]
CASES = [
    *((op, np.array([0.2, 0.9, 0.5])) for op in COLOR_OPS),
    (partial(ops.gaussian_blur, size=5), np.array([0.3, 2, 1.1])),
    (partial(ops.crop, size=(2, 4)), np.array([[0, 4], [1, 0], [1, 3]])),
]


@pytest.mark.parametrize(("op", "values"), [*CASES, (ops.gaussian_blur, np.array([0, 2, 0.5]))])
def test_batch_equals_a_loop_over_its_images(op, values):
    assert_array_equal(op(IMAGES, values), np.stack(list(map(op, IMAGES, values))))


@pytest.mark.parametrize(("op", "values"), CASES)
def test_new_values_compile_nothing(op, values, monkeypatch):
    with opsrt.config(engine="compiled"):
        op(IMAGES, values)
        op(IMAGES, values[0].tolist())
        monkeypatch.setattr(llvm_jit, "wrap_entry_point", pytest.fail)
        monkeypatch.setattr(llvm_jit, "load_function", pytest.fail)
        op(IMAGES, values[::-1] // 2)
        op(IMAGES, values[1].tolist())


@pytest.mark.parametrize("op", COLOR_OPS)
def test_gradients_equal_those_of_each_image(op):
    values, grad = np.array([0.2, 0.9, 0.5]), IMAGES[::-1] - 0.5
    actual = opsrt.vjp(op, IMAGES, values)[1](grad)
    for k, image in enumerate(IMAGES):
        expected = opsrt.vjp(op, image, np.array(values[k]))[1](grad[k])
        assert_allclose(actual[0][k], expected[0], 1e-12)
        assert_allclose(actual[1][k], expected[1], 1e-12)


@pytest.mark.parametrize(("op", "values"), CASES)
def test_values_must_match_the_batch(op, values):
    for images in IMAGES[:2], IMAGES[0]:
        with pytest.raises(opsrt.ShapeError):
            op(images, values)
