"""Behaviour that all linear filters share: empty images, plans, gradients and fusion."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.filters.support import KERNELS
from tests.ops.image.support import BORDERS, SOBEL, correlate, make_random_image

BLURS = {"box3x3": [1, 1, 1], "gaussian3x3": [1, 2, 1], "gaussian5x5": [1, 4, 6, 4, 1]}


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0), (4, 5, 0), (0, 4, 5, 3)])
@pytest.mark.parametrize("border", BORDERS)
def test_empty_images(shape, border):
    image = np.zeros(shape, np.uint8)
    results = *ops.derivative(image, border=border), ops.gaussian5x5(image, border=border)
    assert [result.shape for result in results] == [shape] * 3


@pytest.mark.parametrize(
    ("op", "options", "y", "x"),
    [
        (ops.derivative, {"direction": "x"}, 1, 1),
        (ops.sobel, {"size": 7}, 3, 3),
        (ops.gaussian5x5, {}, 2, 2),
        (ops.convolution, {"kernel": KERNELS["separable"]}, 2, 1),
        (ops.convolution, {"kernel": KERNELS["oblong"]}, 1, 3),
    ],
)
def test_plan_reports_border_and_valid_region(op, options, y, x):
    with opsrt.config(engine="numpy"):
        plan = op.configure(opsrt.Spec((20, 30), "uint8"), border="undefined", **options)
    assert plan.border == (y, x, y, x)
    assert plan.valid_region == (slice(y, 20 - y), slice(x, 30 - x))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    "op",
    [
        ops.derivative,
        partial(ops.sobel, size=7, direction="y"),
        ops.scharr,
        ops.box3x3,
        ops.gaussian5x5,
        partial(ops.convolution, kernel=KERNELS["oblong"], scale=7, flip=True),
    ],
)
def test_each_gradient_rule_is_the_transpose_of_its_filter(op, border):
    for shape in (1, 1), (2, 3), (2, 8, 9, 2), (0, 3):
        image = make_random_image(shape, "float64")
        out, pullback = opsrt.vjp(partial(op, border=border), image)
        weights = make_random_image(np.shape(out), "float64", 1)
        (gradient,) = pullback(tuple(weights) if isinstance(out, tuple) else weights)
        assert np.sum(gradient * image) == pytest.approx(np.sum(weights * out), 1e-10, 1e-10)


def test_chained_filters_compile_to_one_loop(engine):
    def detect_edges(image):
        return ops.magnitude(*ops.sobel(ops.gaussian5x5(image)), norm="l1") > 300

    image = make_random_image((13, 75))
    report = opsrt.explain(detect_edges, image)
    assert (len(report.loops), report.buffers, report.is_compiled) == (1, [], True)
    blurred = correlate(image, np.outer(BLURS["gaussian5x5"], BLURS["gaussian5x5"])) // 256
    magnitudes = abs(correlate(blurred, SOBEL[3])) + abs(correlate(blurred, SOBEL[3].T))
    assert_array_equal(opsrt.fuse(detect_edges)(image), magnitudes > 300)
