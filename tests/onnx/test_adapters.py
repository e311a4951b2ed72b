"""Values for which ONNX's function bodies, or ONNX Runtime, are not a usable reference."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import opsrt
import opsrt.onnx


def run_node(op_type, *inputs, opset=21, **attributes):
    names = [f"input{index}" for index in range(len(inputs))]
    return opsrt.onnx.from_node(helper.make_node(op_type, names, ["y"], **attributes), opset)(
        *inputs
    )


@pytest.mark.parametrize(
    "values",
    [
        np.float32([1000.1, 1000.2, 1000.3, 1000.4]),
        np.full(256, 777.7, np.float32),
        np.full(333, 777.7, np.float32),
        np.float16([-900, 300, 500, 800]),
    ],
    ids=["large mean", "constant", "constant of odd length", "variance overflows float16"],
)
@pytest.mark.parametrize("kind", ["Layer", "Instance", "Group", "MeanVariance"])
def test_normalization_does_not_cancel_or_overflow(kind, values):
    parameters = np.ones(1, values.dtype), np.zeros(1, values.dtype)
    attributes = {"Group": {"num_groups": 1}, "MeanVariance": {"axes": [2]}}.get(kind, {})
    exact = values.astype(float) - values.astype(float).mean()
    if kind == "MeanVariance":
        parameters, expected = (), exact / (exact.std() + 1e-9)
    else:
        expected = exact / np.sqrt(exact.var() + 1e-5)
    actual = run_node(f"{kind}Normalization", values[None, None], *parameters, **attributes)
    assert actual.dtype == values.dtype
    np.testing.assert_allclose(actual[0, 0], expected, 4 * np.finfo(values.dtype).eps, 1e-6)


def test_resize_rounds_interpolated_integers():
    inputs = np.uint8([0, 3]), np.float32([]), np.float32([2])
    assert run_node("Resize", *inputs, mode="linear").tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [2.0**-127, 1, 2, 2, 2.0**127, np.nan]),
        ({"round_mode": "down"}, [2.0**-127, 1, 1, 1, 2.0**127, np.nan]),
        ({"round_mode": "nearest", "saturate": 0}, [np.nan, 1, 1, 2, np.nan, np.nan]),
    ],
)
def test_cast_to_float8e8m0_follows_the_specification(attributes, expected):
    x = np.float32([0, 1, 1.25, 1.5, np.inf, np.nan])
    actual = run_node("Cast", x, opset=24, to=TensorProto.FLOAT8E8M0, **attributes)
    assert actual.dtype == ml_dtypes.float8_e8m0fnu
    np.testing.assert_array_equal(actual.astype(float), expected)


SIGNAL = np.ones((1, 8, 1), np.float32)


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "message"),
    [
        ("BitCast", [np.int16([1, 2])], {"to": TensorProto.FLOAT, "opset": 26}, "bit width"),
        ("Cast", [np.array(["one"])], {"to": TensorProto.FLOAT}, "one"),
        ("DFT", [SIGNAL, np.int64(0)], {}, "positive"),
        ("DFT", [np.ones((1, 8, 3))], {}, "1 or 2"),
        ("STFT", [SIGNAL, np.int64(0)], {}, "frame_step"),
        ("MelWeightMatrix", [8, 16, 100, 0.0, 90.0], {}, "edges"),
        ("GroupNormalization", [SIGNAL, [1.0], [0.0]], {"num_groups": 3}, "num_groups"),
    ],
)
def test_rejects_invalid_arguments(op_type, inputs, attributes, message):
    with pytest.raises(opsrt.OpError, match=message):
        run_node(op_type, *inputs, **attributes)


@pytest.mark.parametrize(
    ("op_type", "inputs", "expected"),
    [
        ("RMSNormalization", [np.float16([-600, 600]), np.float16([2])], [-2, 2]),
        ("LogCumSumExp", [np.float32([1000, 1000]), np.int64(0)], [1000, 1000 + np.log(2)]),
        ("Celu", [np.float32([-1e-10, 1000])], [-1e-10, 1000]),
        ("SwiGLU", [np.float32([-1000, 1000]), np.float32([3, 3])], [0, 3000]),
        ("Attention", [np.full((1, 1, 2, 1), 1000, np.float32)] * 3, [1000, 1000]),
    ],
)
def test_function_body_handles_extreme_magnitudes(op_type, inputs, expected):
    np.testing.assert_allclose(run_node(op_type, *inputs, opset=29).ravel(), expected, 1e-6)
