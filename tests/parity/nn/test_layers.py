from functools import partial

import numpy as np
import pytest

from opsrt import ops
from tests.parity.nn.support import assert_matches_torch, make_arrays, torch

functional = torch.nn.functional
X, GAIN, BIAS, MEAN = make_arrays((2, 4, 3, 5), 4, 4, 4)
VARIANCE = np.abs(GAIN)


def compute_rational_tanh(x):
    y = 2 * x / 3
    return 1.7159 * y.sign() * (1 - 1 / (1 + y.abs() + y**2 + 1.41645 * y**4))


UNARY_CASES = {
    "cube": (ops.cube, lambda x: x.pow(3)),
    "hardtanh": (ops.hardtanh, functional.hardtanh),
    "rationaltanh": (ops.rationaltanh, compute_rational_tanh),
    "rectifiedtanh": (ops.rectifiedtanh, lambda x: x.tanh().relu()),
    "thresholdedrelu": (
        partial(ops.thresholdedrelu, threshold=0.5),
        lambda x: functional.threshold(x, 0.5, 0),
    ),
    "crelu": (ops.crelu, lambda x: torch.cat([x, -x], -1).relu()),
    "standardize": (
        partial(ops.standardize, axis=(2, 3), epsilon=0.1),
        partial(functional.instance_norm, eps=0.1),
    ),
    "lrn": (
        partial(ops.lrn, radius=1, bias=2, alpha=0.1, beta=0.75, axis=1),
        partial(functional.local_response_norm, size=3, alpha=0.3, beta=0.75, k=2),
    ),
    "lrn with an even window": (
        partial(ops.lrn, radius=(2, 1), alpha=0.25, axis=1),
        partial(functional.local_response_norm, size=4, alpha=1, beta=0.5),
    ),
    "embedding_lookup": (
        lambda x: ops.embedding_lookup(x[0, :, 0], [[3, 0], [3, 1]]),
        lambda x: functional.embedding(torch.tensor([[3, 0], [3, 1]]), x[0, :, 0]),
    ),
}


@pytest.mark.parametrize("functions", UNARY_CASES.values(), ids=UNARY_CASES)
def test_unary_op_matches_pytorch(functions):
    assert_matches_torch(*functions, X)


def test_prelu_matches_pytorch():
    assert_matches_torch(partial(ops.prelu, shared_axes=(2, 3)), functional.prelu, X, GAIN)


def test_layer_norm_matches_pytorch():
    assert_matches_torch(
        partial(ops.layer_norm, epsilon=1e-5),
        lambda x, gain, bias: functional.layer_norm(x, [4], gain, bias),
        *(X.swapaxes(1, 3), GAIN, BIAS),
    )
    assert_matches_torch(
        partial(ops.layer_norm, axis=(1, 2, 3)),
        lambda x, gain, bias: functional.group_norm(x, 1, gain, bias, eps=0),
        *(X, GAIN, BIAS),
    )


def test_inference_batch_norm_matches_pytorch():
    def normalize_in_pytorch(x, gain, bias):
        return functional.batch_norm(x, torch.tensor(MEAN), torch.tensor(VARIANCE), gain, bias)

    def normalize_fused(x, gain, bias):
        options = {"data_format": "NCHW", "epsilon": 1e-5}
        return ops.fused_batch_norm(x, gain, bias, MEAN, VARIANCE, **options).y

    def normalize(x, gain, bias):
        return ops.batchnorm(x, MEAN, VARIANCE, gain, bias, axis=1)

    assert_matches_torch(normalize, normalize_in_pytorch, X, GAIN, BIAS)
    assert_matches_torch(normalize_fused, normalize_in_pytorch, X, GAIN, BIAS)


def test_training_batch_norm_matches_pytorch():
    def normalize_in_pytorch(x, gain, bias):
        y = functional.batch_norm(x, None, None, gain, bias, training=True, eps=1e-3)
        return y, x.mean((0, 2, 3)), x.var((0, 2, 3))

    normalize = partial(ops.fused_batch_norm, data_format="NCHW")
    assert_matches_torch(normalize, normalize_in_pytorch, X, GAIN, BIAS)


def test_dense_layers_match_pytorch():
    x, weights, bias = make_arrays((2, 3, 5), (4, 5), 4)
    transposed = partial(ops.xw_plus_b, transpose_weights=True)
    assert_matches_torch(transposed, functional.linear, x, weights, bias)
    assert_matches_torch(
        ops.relu_layer, lambda x, w, b: torch.addmm(b, x, w).relu(), x[0], weights.T, bias
    )
    add_bias = partial(ops.biasadd, channels_first=True)
    assert_matches_torch(add_bias, lambda x, bias: x + bias[:, None, None], X, BIAS)


MASK = np.array([[1, 1, 0, 1, 0], [0, 1, 1, 1, 1]])


@pytest.mark.parametrize("scaled", [False, True])
def test_attention_matches_pytorch(scaled):
    def attend_in_pytorch(*inputs):
        mask = torch.tensor(MASK[:, None, None] == 1)
        return functional.scaled_dot_product_attention(
            *(x.mT for x in inputs), mask, scale=None if scaled else 1
        ).mT

    inputs = make_arrays((2, 3, 4, 6), (2, 3, 4, 5), (2, 3, 7, 5))
    attend = partial(ops.dot_product_attention, mask=MASK, scaled=scaled)
    assert_matches_torch(attend, attend_in_pytorch, *inputs)


def test_multi_head_attention_matches_pytorch():
    def attend_in_pytorch(queries, keys, values, *weights):
        output, attention = functional.multi_head_attention_forward(
            *(x.permute(2, 0, 1) for x in (queries, keys, values)),
            *(6, 2, torch.cat([w.flatten(0, 1) for w in weights[:3]]), None, None, None, False, 0),
            *(weights[3].T, None),
            key_padding_mask=torch.tensor(MASK == 0),
            average_attn_weights=False,
        )
        return output.permute(1, 2, 0), attention.mT

    inputs = make_arrays((2, 6, 4), (2, 6, 5), (2, 6, 5), *[(2, 3, 6)] * 3, (6, 6))
    attend = partial(ops.multi_head_dot_product_attention, mask=MASK, with_weights=True)
    assert_matches_torch(attend, attend_in_pytorch, *inputs)
