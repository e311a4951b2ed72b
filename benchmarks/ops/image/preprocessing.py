"""Resizes and crops for a model's input, and a training augmentation in DataLoader workers."""

from collections import deque
from functools import partial

import numpy as np
import torch
from PIL import Image
from torchvision.transforms.v2 import functional

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from benchmarks.peers import make_torch_peer
from opsrt import ops

TITLE = "Model preprocessing"

SIDE, BLUR_SIZE, SAMPLE_COUNT, BATCH_SIZE = 224, 13, 256, 16
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def check_resized_agree(actual, expected, peer_name):
    """Pillow's pixels are identical. torchvision's weights are coarser."""
    assert np.allclose(actual.astype(int), expected, 0, 0 if peer_name == "Pillow" else 2)


def build_resize_case(shape, method):
    image = load_photograph(shape, 3)
    # Pillow is timed on its own image type, without conversions.
    pillow_method = Image.Resampling[method.upper()]
    peers = {"Pillow": partial(Image.fromarray(image).resize, (SIDE, SIDE), pillow_method)}
    if method in ("bilinear", "bicubic"):
        peers["torchvision"] = make_torch_peer(
            lambda x: functional.resize(x.permute(2, 0, 1), [SIDE, SIDE], pillow_method).permute(
                1, 2, 0
            ),
            image,
        )
    function = partial(ops.pil_resize, image, (SIDE, SIDE), method=method)
    return BenchmarkCase(function, peers, check_agreement=check_resized_agree)


def load_batch():
    return load_photograph((64 * 256, 256), 3).reshape(64, 256, 256, 3)


def build_center_crop_case():
    images = load_batch()

    def crop_and_copy(batch):
        return (
            functional.center_crop(batch.permute(0, 3, 1, 2), SIDE).permute(0, 2, 3, 1).contiguous()
        )

    function = partial(ops.center_crop, images, SIDE)
    peers = {"torchvision": make_torch_peer(crop_and_copy, images)}
    return BenchmarkCase(function, peers, transferred=[function()] * 2)


def build_crop_case():
    images, offsets = load_batch(), np.random.default_rng(0).integers(0, 33, (64, 2))

    def stack_crops(stack, batch):
        return stack(
            [batch[k, y : y + SIDE, x : x + SIDE] for k, (y, x) in enumerate(offsets.tolist())]
        )

    function = partial(ops.crop, images, offsets, SIDE)
    peers = {
        "PyTorch": make_torch_peer(partial(stack_crops, torch.stack), images),
        "NumPy": partial(stack_crops, np.stack, images),
    }
    return BenchmarkCase(function, peers, transferred=[function()] * 2)


def compute_gray(image):
    return image[0] * 0.2989 + image[1] * 0.587 + image[2] * 0.114


@opsrt.fuse
def brighten(image, factor):
    """Return the (H, W, 3) uint8 `image` times `factor`, as (3, H, W) floats from 0 to 1."""
    return np.minimum(image.transpose(2, 0, 1).astype(np.float32) * (factor / 255), 1)


@opsrt.fuse
def jitter_and_normalize(image, mean_gray, contrast, saturation, hue):
    """Apply torchvision's colour adjustments to the (3, H, W) `image`, and normalise it."""
    image = np.clip((image - mean_gray) * contrast + mean_gray, 0, 1)
    gray = compute_gray(image)
    image = np.clip((image - gray) * saturation + gray, 0, 1)
    return (ops.adjust_hue(image, hue, axis=0) - MEAN[:, None, None]) / STD[:, None, None]


@opsrt.config(threads=1)  # as PyTorch does in each worker
def augment_with_opsrt(crop, is_flipped, sigma, brightness, contrast, saturation, hue):
    image = ops.pil_resize(crop, (SIDE, SIDE))
    image = ops.gaussian_blur(image, sigma, size=BLUR_SIZE, border="reflect")
    image = brighten(image[:, ::-1] if is_flipped else image, np.float32(brightness))
    mean_gray = compute_gray(image.mean((1, 2)))
    amounts = map(np.float32, (contrast, saturation, hue))
    return torch.from_numpy(jitter_and_normalize(image, mean_gray, *amounts))


def augment_with_torchvision(crop, is_flipped, sigma, *amounts, color_dtype):
    """Resize in uint8, and then blur and adjust the colours in `color_dtype`."""
    brightness, contrast, saturation, hue = amounts
    image = functional.resize(torch.from_numpy(crop).permute(2, 0, 1), [SIDE, SIDE]).contiguous()
    image = functional.horizontal_flip(image) if is_flipped else image
    image = functional.gaussian_blur(
        functional.to_dtype(image, color_dtype, True), BLUR_SIZE, sigma
    )
    image = functional.adjust_contrast(functional.adjust_brightness(image, brightness), contrast)
    image = functional.adjust_hue(functional.adjust_saturation(image, saturation), hue)
    return functional.normalize(functional.to_dtype(image, scale=True), MEAN, STD, inplace=True)


class AugmentedPhotographs(torch.utils.data.Dataset):
    """Random crops of a 500x375 photograph, passed to `augment` with random parameters."""

    def __init__(self, augment):
        self.augment, self.photograph = augment, load_photograph((375, 500), 3)

    def __getitem__(self, seed):
        rng = np.random.default_rng(seed)
        height, width = rng.integers(120, self.photograph.shape[:2])
        top, left = rng.integers(np.subtract(self.photograph.shape[:2], (height, width)))
        crop = self.photograph[top : top + height, left : left + width]
        amounts = *rng.uniform(0.6, 1.4, 3).tolist(), rng.uniform(-0.1, 0.1)
        return self.augment(crop, rng.random() < 0.5, rng.uniform(0.1, 2), *amounts)


class FreshSeeds(torch.utils.data.Sampler):
    """Yields `SAMPLE_COUNT` new seeds in each epoch, so that no parameters are repeated."""

    def __init__(self):
        self.next_seed = 0

    def __iter__(self):
        for _ in range(SAMPLE_COUNT):
            self.next_seed += 1
            yield self.next_seed


def make_epoch_runner(augment):
    """Return a function that runs an epoch, with a worker per core, and returns its last batch."""
    loader = torch.utils.data.DataLoader(
        AugmentedPhotographs(augment),
        BATCH_SIZE,
        sampler=FreshSeeds(),
        num_workers=opsrt.get_settings().threads,
        multiprocessing_context="fork",
        persistent_workers=True,
    )
    return lambda: deque(loader, maxlen=1).pop().numpy()


def check_batches_agree(actual, expected, peer_name):
    """Compare in 8-bit levels. In uint8, torchvision rounds down after each of four adjustments."""
    errors = np.abs(actual - expected) * STD[:, None, None] * 255
    assert errors.mean() < (3 if "uint8" in peer_name else 0.5)


def build_augmentation_case():
    peers = {
        f"torchvision, {name}": make_epoch_runner(
            partial(augment_with_torchvision, color_dtype=getattr(torch, name))
        )
        for name in ("uint8", "float32")
    }
    function = make_epoch_runner(augment_with_opsrt)
    return BenchmarkCase(function, peers, check_agreement=check_batches_agree)


def build_rows():
    for name, shape, methods in [
        ("500x375", (375, 500), ["bilinear", "bicubic", "lanczos", "nearest"]),
        ("1080p", "1080p", ["bilinear", "bicubic"]),
    ]:
        for method in methods:
            yield BenchmarkRow(
                "pil_resize",
                f"{name} RGB to 224x224, {method}",
                partial(build_resize_case, shape, method),
                headline=(name, method) == ("500x375", "bilinear"),
            )
    yield BenchmarkRow("center_crop", "64 of 256x256 RGB", build_center_crop_case, headline=True)
    yield BenchmarkRow("crop", "64 of 256x256 RGB", build_crop_case, headline=True)
    yield BenchmarkRow(
        "random crop, flip, blur and colour jitter",
        f"{SAMPLE_COUNT} images in DataLoader workers",
        build_augmentation_case,
    )
