import itertools
from functools import partial

import numpy as np
import pytest

from opsrt import ops
from tests.parity.nn.support import assert_matches_torch, make_arrays, torch
from tests.support import import_peer

functional = torch.nn.functional
LOGITS, TARGETS = make_arrays((3, 4, 5), (3, 4, 5))
PROBABILITIES, SOFT_LABELS = (1 / (1 + np.exp(-array)) for array in (LOGITS, TARGETS))
BINARY_LABELS = (TARGETS > 0).astype(float)
WEIGHTS = np.array([2, 0, 0.5]).reshape(3, 1, 1)


def compute_pairwise_loss(predictions, labels):
    errors = (predictions - labels).flatten(1).T
    pairs = [(first - second) ** 2 for first, second in itertools.combinations(errors, 2)]
    return 2 * torch.stack(pairs).mean(0)[:, None, None]


def compute_cross_entropy(logits, labels, **options):
    moved = logits.movedim(-1, 1), labels.movedim(-1, 1)
    return functional.cross_entropy(*moved, reduction="none", **options)


def bind_unreduced(function, **options):
    return partial(function, reduction="none", **options)


# Each op, its unreduced losses in PyTorch, and its predictions and labels.
WEIGHTED_LOSSES = {
    "squared": (ops.mean_sqerr_loss, bind_unreduced(functional.mse_loss), LOGITS, TARGETS),
    "absolute": (ops.absolute_difference_loss, bind_unreduced(functional.l1_loss), LOGITS, TARGETS),
    "huber": (
        partial(ops.huber_loss, delta=0.7),
        bind_unreduced(functional.huber_loss, delta=0.7),
        *(LOGITS, TARGETS),
    ),
    "hinge": (
        ops.hinge_loss,
        lambda x, y: functional.margin_ranking_loss(x, 0 * x, 2 * y - 1, 1, reduction="none"),
        *(LOGITS, BINARY_LABELS),
    ),
    "log": (
        partial(ops.log_loss, epsilon=0),
        bind_unreduced(functional.binary_cross_entropy),
        *(PROBABILITIES, SOFT_LABELS),
    ),
    "poisson": (
        partial(ops.log_poisson_loss, full=True),
        bind_unreduced(functional.poisson_nll_loss, full=True),
        *(LOGITS, SOFT_LABELS * 3),
    ),
    "cosine": (
        partial(ops.cosine_distance_loss, axis=1),
        lambda x, y: 1 - torch.linalg.vecdot(x, y, dim=1)[:, None],
        *(LOGITS, TARGETS),
    ),
    "pairwise": (ops.mean_pairwssqerr_loss, compute_pairwise_loss, LOGITS, TARGETS),
    "sigmoid": (
        partial(ops.sigm_cross_entropy_loss, label_smoothing=0.2),
        lambda x, y: functional.binary_cross_entropy_with_logits(
            x, 0.8 * y + 0.1, reduction="none"
        ),
        *(LOGITS.round(), BINARY_LABELS),  # some logits are exactly 0
    ),
}


@pytest.mark.parametrize("case", WEIGHTED_LOSSES.values(), ids=WEIGHTED_LOSSES)
def test_weighted_loss_matches_pytorch(case):
    loss, torch_loss, predictions, labels = case
    assert_matches_torch(
        partial(loss, reduction="none"),
        lambda x, weights, y: torch_loss(x, y) * weights,
        *(predictions, WEIGHTS, labels),
    )


@pytest.mark.parametrize(
    ("reduction", "tensorflow_name"),
    [("sum", "SUM"), ("weighted_mean", "MEAN"), ("nonzero_mean", "SUM_BY_NONZERO_WEIGHTS")],
)
@pytest.mark.parametrize("weights", [WEIGHTS, BINARY_LABELS, np.array(3.0), WEIGHTS * 0])
def test_reduction_matches_tensorflow(reduction, tensorflow_name, weights):
    losses = import_peer("tensorflow").compat.v1.losses
    mode = getattr(losses.Reduction, tensorflow_name)
    expected = losses.mean_squared_error(TARGETS, LOGITS, weights, reduction=mode)
    actual = ops.mean_sqerr_loss(LOGITS, weights, TARGETS, reduction=reduction)
    np.testing.assert_allclose(actual, expected, 1e-6)  # TensorFlow computes in float32


def test_softmax_cross_entropy_matches_pytorch():
    labels = SOFT_LABELS / SOFT_LABELS.sum(-1, keepdims=True)
    assert_matches_torch(
        partial(ops.softmax_cross_entropy_loss, reduction="sum", label_smoothing=0.1),
        lambda x, weights, y: (compute_cross_entropy(x, y, label_smoothing=0.1) * weights).sum(),
        *(LOGITS, WEIGHTS[..., 0], labels),
    )
    assert_matches_torch(
        partial(ops.softmax_cross_entropy_loss_with_logits, axis=1),
        bind_unreduced(functional.cross_entropy),
        *(LOGITS, BINARY_LABELS),
    )


def test_sparse_cross_entropy_matches_pytorch():
    labels = TARGETS.argmax(-1)
    assert_matches_torch(
        partial(ops.sparse_softmax_cross_entropy_loss_with_logits, labels),
        lambda x: functional.cross_entropy(
            x.movedim(-1, 1), torch.tensor(labels), reduction="none"
        ),
        LOGITS,
    )


def test_weighted_cross_entropy_matches_pytorch():
    weight = np.arange(5.0)
    assert_matches_torch(
        lambda y, x: ops.weighted_cross_entropy_with_logits(y, x, weight),
        lambda y, x: functional.binary_cross_entropy_with_logits(
            x, y, pos_weight=torch.tensor(weight), reduction="none"
        ),
        *(SOFT_LABELS, LOGITS),
    )


def test_l2_loss_matches_pytorch():
    assert_matches_torch(ops.l2_loss, lambda x: torch.linalg.vector_norm(x) ** 2 / 2, LOGITS)
