"""The manual's preprocessing, crops and suppression by class against Pillow and torchvision."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data

from opsrt import ops
from tests.support import ROOT, import_peer
from tests.test_docs import read_examples

torch, torchvision = import_peer("torch"), import_peer("torchvision")

PHOTOS = [data.astronaut(), data.chelsea(), data.rocket(), data.coffee().swapaxes(0, 1)[:, :250]]


@pytest.fixture(scope="module")
def manual():
    """Return the names that the manual's page on preprocessing defines, up to the ResNet."""
    names = {}
    for example in read_examples(ROOT / "docs" / "preprocessing.md"):
        if "preprocess_for_resnet" not in names:
            exec(example, names)
    return names


def test_resnet_input_is_identical_to_torchvision(manual, engine):
    transform = torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms()
    expected = [transform(Image.fromarray(photo)).numpy() for photo in PHOTOS]
    assert_array_equal(manual["preprocess_for_resnet"](PHOTOS), np.stack(expected), strict=True)


def test_vit_input_is_identical_to_the_steps_of_its_processor(manual, engine):
    """The processor resizes with Pillow, rescales in float64, and normalises in float32."""
    resized = [Image.fromarray(photo).resize((224, 224), Image.BILINEAR) for photo in PHOTOS]
    expected = (np.float32(np.stack(resized) * (1 / 255)) - 0.5) / 0.5
    assert_array_equal(
        manual["preprocess_for_vit"](PHOTOS), np.moveaxis(expected, 3, 1), strict=True
    )


@pytest.mark.parametrize("size", range(101, 105))
def test_shorter_side_and_center_crop(size):
    functional = torchvision.transforms.functional
    for photo in PHOTOS:
        expected = functional.center_crop(functional.resize(Image.fromarray(photo), size), 96)
        assert_array_equal(ops.center_crop(ops.pil_resize(photo, size), 96), expected)


def test_suppression_by_class():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 200, (1500, 2))
    boxes = np.hstack([corners, corners + rng.uniform(10, 90, (1500, 2))])
    inputs = boxes, rng.random(1500), rng.integers(0, 6, 1500)
    expected = torchvision.ops.batched_nms(*map(torch.from_numpy, inputs), 0.4)
    assert_array_equal(ops.non_max_suppression_by_class(*inputs, 1500, 0.4), expected)
