"""Calls of every supported ONNX operator, for comparison with ONNX Runtime.

A case gives its arguments by their names in the schema, so each becomes an input or an attribute
as the opset requires. It applies to the schema versions that declare all of its arguments.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper, parser


class Case(NamedTuple):
    inputs: tuple
    arguments: dict
    output_count: int
    opsets: range
    excluded_dtypes: tuple  # those for which ONNX Runtime fails or departs from the specification


CASES = {}
HALF, INTEGER_DTYPES = ("float16",), ("int32", "uint8")


def add_case(op_types, *inputs, output_count=1, since=7, until=21, exclude=(), **arguments):
    for op_type in op_types.split():
        case = Case(inputs, arguments, output_count, range(since, until + 1), exclude)
        CASES.setdefault(op_type, []).append(case)


def floats(*values):
    return np.float32(values)


def ints(*values):
    return np.int64(values)


rng = np.random.default_rng(0)
X = (rng.standard_normal((2, 3, 4)) * 4).astype(np.float32)
POSITIVE = np.abs(X) + 1
ROW = floats(2, -3, 1.5, 5)
MATRIX = X[0]
IMAGE = (rng.standard_normal((2, 4, 5, 10)) * 4).astype(np.float32)
SPECIAL = floats(-np.inf, -100, -2.5, -0.5, -0.0, 0, 0.5, 1, 1.5, 2.5, 100, np.inf, np.nan)
TIES = floats(1, 3, 3, 0, 2, 2, 0, 0, 1, 3, 3, 0).reshape(3, 4)
INTEGERS = np.int32([[7, -7, 0, 5], [-8, 9, 40, -1]])
BYTES = rng.integers(0, 256, (3, 4)).astype(np.uint8)
WORDS = np.array(["a b  c", "", " é,x"], object)
EMPTY = np.empty((0, 3, 4), np.float32)
NO_FLOATS = floats()

# Elementwise operators
for values in X, SPECIAL:
    add_case("Abs Neg Floor Ceil Round Sqrt Reciprocal Exp Log Erf Sin Cos Tan Asin Acos", values)
    add_case("Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNaN IsInf Identity", values)
    add_case("Sign", values, exclude=HALF)
for values in X, SPECIAL[1:-2]:
    add_case("Relu Sigmoid Softplus Softsign Mish LeakyRelu Elu Selu HardSigmoid Gelu", values)
    add_case("Celu HardSwish ThresholdedRelu Shrink", values)
add_case("LeakyRelu Elu Selu HardSigmoid Celu ThresholdedRelu", X, alpha=0.7)
add_case("Gelu", X, approximate="tanh")
add_case("Shrink", X, lambd=1.5, bias=0.5)
add_case("IsInf", SPECIAL, detect_negative=0)
add_case("Add Sub Mul Div Less LessOrEqual Greater GreaterOrEqual PRelu", X, ROW)
add_case("Equal", INTEGERS, INTEGERS[0])
add_case("Equal", TIES, TIES[0], since=11)
add_case("Equal", WORDS, WORDS[:1], since=19)
add_case("Pow", POSITIVE, floats(2))
add_case("Pow", X, np.int32([3]), since=12)
add_case("Pow", INTEGERS, floats(2), since=12)
add_case("Mod", X, ROW, fmod=1)
add_case("Mod BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, np.int32([2, 2, 3, -3]))
add_case("BitwiseNot", INTEGERS)
add_case("BitShift", BYTES, np.uint8([0, 1, 3, 7]), direction="LEFT")
add_case("BitShift", BYTES, np.uint8([0, 1, 3, 7]), direction="RIGHT")
add_case("And Or Xor", X > 0, ROW > 0)
add_case("Not", X > 0)
add_case("Max Min Sum Mean", X, -X, POSITIVE)
add_case("Max Min Sum Mean", X, ROW, since=8)
add_case("Max Min", SPECIAL, SPECIAL[::-1], since=12)
add_case("Where", X > 0, X, ROW)
add_case("Clip", SPECIAL[1:-2], min=-1.0, max=2.0)
add_case("Clip", X, min=2.0, max=1.0, since=11)
add_case("Clip", SPECIAL[:-1], max=2.0, until=10)
add_case("Clip", X, max=2.0)
add_case("Dropout", X)
add_case("Dropout", X, ratio=0.3, output_count=2, since=12)

# Casts
for code in TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.DOUBLE:
    add_case("Cast", X, to=code)
    add_case("Cast", np.array(["12", "-3", "0", "7.5"], object), to=code, since=9)
add_case("Cast", INTEGERS, to=TensorProto.UINT8)
add_case("Cast", np.array(["1e-5", "-INF", "+inf", "NaN"], object), to=TensorProto.FLOAT, since=9)
for values in SPECIAL, floats(0.1, 1e20, 1 / 3), INTEGERS, X > 0:
    add_case("Cast", values, to=TensorProto.STRING, since=9)
add_case("CastLike", X, INTEGERS)

# Reductions
REDUCTIONS = "ReduceSum ReduceMax ReduceMin ReduceProd ReduceMean ReduceL1 ReduceL2 ReduceSumSquare"
for op_types, values in (REDUCTIONS + " ReduceLogSumExp", X), ("ReduceLogSum", POSITIVE):
    add_case(op_types, values[:, :2, :2])
    add_case(op_types, values, axes=[0, -1], keepdims=0)
    add_case(op_types, values, noop_with_empty_axes=1)
add_case("ReduceSum ReduceProd ReduceMax ReduceMin ReduceL2", EMPTY, axes=[0], since=18)
add_case("ReduceLogSumExp", X + 1000, axes=[1], exclude=HALF)
add_case("ReduceMax ReduceMin", X > 3, axes=[1], since=20)
add_case("GlobalAveragePool GlobalMaxPool", IMAGE)
add_case("ArgMax ArgMin", TIES)
add_case("ArgMax ArgMin", TIES, axis=1, keepdims=0, select_last_index=1)
add_case("CumSum", X, axis=1)
add_case("CumSum", X, axis=-1, exclusive=1, reverse=1)
add_case("Softmax LogSoftmax Hardmax", X)
add_case("Softmax LogSoftmax Hardmax", X * 30, axis=0)
add_case("Softmax LogSoftmax Hardmax", TIES, axis=-1)

# Matrix products and quantization
add_case("MatMul", X, MATRIX.T)
add_case("MatMul", X, ROW)
add_case("Gemm", MATRIX, MATRIX, ROW, transA=1, alpha=0.5, beta=2.0)
add_case("Gemm", MATRIX, MATRIX, transB=1, since=11)
add_case("Einsum", X, MATRIX, equation="...ij,kj->...ik")
add_case("Einsum", MATRIX, equation="ij->j")
add_case("Det", np.float32([[[2, 1], [-1, 3]], [[0, 4], [1, 5]]]))
add_case("QuantizeLinear", SPECIAL[1:-2], np.float32(1))
add_case("QuantizeLinear", X, np.float32(0.05), np.int8(-3))
add_case("QuantizeLinear", X, floats(0.1, 0.2, 0.02), np.uint8([0, 128, 9]), since=13)
add_case("QuantizeLinear", MATRIX, POSITIVE[0, :, :2] / 50, block_size=3, output_dtype=3)
add_case("DequantizeLinear", BYTES, np.float32(0.05), np.uint8(100))
add_case("DequantizeLinear", BYTES, ROW, BYTES[0], axis=-1)
add_case("DequantizeLinear", BYTES, POSITIVE[0, :, :2], BYTES[:, :2], block_size=2)
add_case("DequantizeLinear", INTEGERS, np.float32(0.5))
for values in X, POSITIVE, X * 0:
    add_case("DynamicQuantizeLinear", values, output_count=3)
add_case("MatMulInteger", BYTES, BYTES.T, np.uint8(200), BYTES[:, 0])
SCALE_AND_ZERO = np.float32(0.02), np.uint8(120)
add_case("QLinearMatMul", BYTES, *SCALE_AND_ZERO, BYTES.T, *SCALE_AND_ZERO, *SCALE_AND_ZERO)

# Normalizations and losses
VARIANCE = np.abs(ROW)
add_case("BatchNormalization", IMAGE, ROW, -ROW, ROW / 2, VARIANCE, epsilon=0.1)
add_case("BatchNormalization", X, MATRIX, X[1], -MATRIX, POSITIVE[0], spatial=0)
add_case("BatchNormalization", IMAGE, ROW, -ROW, ROW, VARIANCE, training_mode=1, output_count=3)
add_case("InstanceNormalization", IMAGE, ROW, -ROW, epsilon=0.1)
add_case("GroupNormalization", IMAGE, ROW[:2], ROW[2:], num_groups=2, until=20)
add_case("GroupNormalization", IMAGE, ROW, -ROW, num_groups=2, since=21)
add_case("LayerNormalization", X, ROW, -ROW, output_count=3)
add_case("LayerNormalization", X, MATRIX, axis=1, epsilon=0.1)
add_case("LayerNormalization", X, ROW, ROW[:1], axis=1)
add_case("LayerNormalization", X, X[:, :1], X[:1])
add_case("MeanVarianceNormalization", IMAGE, exclude=("double", *HALF))
add_case("MeanVarianceNormalization", IMAGE, axes=[0, 1, 2, 3], exclude=("double", *HALF))
add_case("LpNormalization", X)
add_case("LpNormalization", TIES * [[1], [0], [1]], axis=1, p=1)
LOSSES, LABELS = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", ints(0, 2, 1, 1, 2, 0, 0, 1)
for reduction in "none", "sum", "mean":
    add_case(LOSSES, X * 30, LABELS.reshape(2, 4), reduction=reduction)
    add_case(LOSSES, MATRIX.T, ints(0, -100, 2, 1), ROW[:3], reduction=reduction, ignore_index=-100)
add_case("LRN", IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0)
add_case("LRN", IMAGE, size=5)

# Recurrent layers: X has 2 steps, a batch of 3 and 4 features, and each layer has 2 units.
for op_type, gate_count, names, options in [
    ("RNN", 1, ["ScaledTanh", "Affine"], {}),
    ("GRU", 3, ["ScaledTanh", "Softsign", "Sigmoid", "Affine"], {"linear_before_reset": 1}),
    ("LSTM", 4, ["Sigmoid", "ScaledTanh", "Tanh", "HardSigmoid", "Relu", "Softplus"], {}),
]:
    shapes = (2 * gate_count, 4), (2 * gate_count, 2), (4 * gate_count,), (3, 2), (3, 2), (6,)
    W, R, B, *state = (rng.uniform(-1, 1, (2, *shape)).astype(np.float32) for shape in shapes)
    common = {"hidden_size": 2, "output_count": 2 + (op_type == "LSTM"), "exclude": ("double",)}
    add_case(op_type, X, W[:1], R[:1], **common)
    add_case(op_type, X, W[:1], R[:1], B[:1], direction="reverse", clip=0.7, **common)
    inputs = X / 4, W, R, B, np.int32([2, 0, 1]), *state[: 3 if op_type == "LSTM" else 1]
    common["direction"] = "bidirectional"
    add_case(op_type, *inputs, **common)
    parameters = {"activation_alpha": [0.9, 0.3], "activation_beta": [0.5, 0.4]}
    add_case(op_type, *inputs, activations=names, **parameters, **options, **common)
add_case("LSTM", *inputs, input_forget=1, **common)

# Shapes
add_case("Shape Size Transpose Flatten", X)
add_case("Shape", X, start=-2, end=9)
add_case("Transpose", X, perm=[1, 0, 2])
add_case("Flatten", EMPTY, axis=2)
add_case("Flatten", X, axis=-1, since=11)
add_case("Reshape", X, shape=[0, -1])
add_case("Reshape", EMPTY, shape=[4, 0], allowzero=1)
add_case("Squeeze", X[:1, :, :1])
add_case("Squeeze", X[:1, :, :1], axes=[2])
add_case("Unsqueeze", X, axes=[4, 0])
add_case("Unsqueeze", X, axes=[-1, 1], since=11)
add_case("Concat", X, X[:, :1], X[:, :0], axis=1)
add_case("Split", X, axis=2, output_count=2, until=17)
add_case("Split", X, axis=1, split=[1, 0, 2], output_count=3)
add_case("Split", IMAGE, axis=-1, num_outputs=3, output_count=3)
add_case("Slice", X, starts=[1, -3], ends=[2**40, -1], axes=[1, 2])
add_case("Slice", X, starts=[-1, -9, 9], ends=[-(2**40), -99, 0], steps=[-1, -1, -2])
add_case("Tile", X, repeats=[2, 1, 0])
add_case("Tile", X, repeats=[1, 2, 3])
add_case("Expand", X[:, :1], shape=[2, 1, 5, 1])
add_case("Pad", X, pads=[0, 1, 2, 1, 0, 1], value=1.5)
add_case("Pad", X, pads=[0, -1, 2, 0, 1, -1], constant_value=2.0)
add_case("Pad", X, pads=[1, 2], axes=[-1])
add_case("Pad", X, pads=[0, 1, 2, 0, 2, 1], mode="reflect")
add_case("Pad", X, pads=[0, -1, 2, 0, 2, 1], mode="edge")
add_case("Pad", X, pads=[0, 1, 2, 0, 2, 1], mode="wrap", since=19)
add_case("CenterCropPad", X, shape=[5, 1], axes=[1, 2])
add_case("SpaceToDepth", IMAGE[:, :, :4], blocksize=2)
add_case("DepthToSpace", np.concat([IMAGE, -IMAGE], 1), blocksize=2)
add_case("DepthToSpace", np.concat([IMAGE, -IMAGE], 1), blocksize=2, mode="CRD")
add_case("Trilu", X)
add_case("Trilu", X, k=-1, upper=0)
add_case("EyeLike", MATRIX, k=1)
add_case("EyeLike", MATRIX, dtype=TensorProto.INT64)
add_case("Constant", value=numpy_helper.from_array(X))
add_case("Constant", value_ints=[1, 2])
add_case("ConstantOfShape", ints(2, 3))
add_case("ConstantOfShape", ints(), value=numpy_helper.from_array(ints(7)))
for bounds in (0, 1, 0.01), (0.3, 0.9, 0.1), (0.1, 4.1, 0.1), (5, -1, -1.5), (3, 1, 1):
    add_case("Range", *floats(*bounds), exclude=INTEGER_DTYPES)
add_case("Range", *ints(10, -3, -4))

# Indexing
INDICES = ints(2, 0, 1, 1, 0, 2, 2, 0).reshape(2, 4)
add_case("Gather", X, INDICES, axis=1)
add_case("Gather", X, np.int32(-1), axis=-1, since=11)
add_case("GatherElements", MATRIX, INDICES[:, :3] - 3)
add_case("GatherND", X, ints(1, -1, 0, 2).reshape(2, 2))
add_case("GatherND", X, ints(-1, 1).reshape(2, 1), batch_dims=1)
add_case("Scatter", MATRIX, INDICES, X[1, :2], until=10)
add_case("ScatterElements", MATRIX, INDICES - 3, X[1, :2])
add_case("ScatterND", MATRIX, ints(-1, 0)[:, None], X[1, :2])
for reduction, since in ("add", 16), ("mul", 16), ("max", 18), ("min", 18):
    options = {"reduction": reduction, "since": since, "exclude": HALF}
    add_case("ScatterElements", MATRIX, INDICES, X[1, :2], axis=1, **options)
    add_case("ScatterND", MATRIX, ints(1, 1)[:, None], X[1, :2], **options)
add_case("ScatterND", MATRIX > 0, ints(1, 1)[:, None], X[1, :2] > 0, reduction="add")
add_case("OneHot", INDICES - 1, np.int64(2), floats(-1, 5), axis=1, since=11)
add_case("OneHot", INDICES, np.int64(2), floats(0, 1))
add_case("TopK", TIES, k=3, output_count=2)
add_case("TopK", TIES, K=[2], axis=0, output_count=2)
add_case("TopK", TIES, K=[3], largest=0, output_count=2)
for is_sorted in 0, 1:
    add_case("Unique", TIES, sorted=is_sorted, output_count=4)
    add_case("Unique", TIES[[2, 1, 0]], axis=0, sorted=is_sorted, output_count=4)
    add_case("Unique", TIES, axis=-1, sorted=is_sorted, output_count=4)
add_case("Compress", X, ROW > 0)
add_case("Compress", X, ROW[:3] > 0, axis=2)
add_case("NonZero", TIES)
add_case("ReverseSequence", X, ints(3, 1), batch_axis=0, time_axis=1)
BOXES = floats(0, 0, 5, 6, 1, 0, 5, 6, 9, 8, 4, 4, 0, 5, 3, 9).reshape(1, 4, 4)
for is_centered in 0, 1:
    add_case("NonMaxSuppression", BOXES, X[:1], ints(3), floats(0.4), center_point_box=is_centered)
add_case("NonMaxSuppression", BOXES, X[:1], ints(2), floats(0.5), floats(0))

# Resizing. ONNX Runtime truncates interpolated integers, which ONNX's reference rounds.
LINEAR = {"mode": "linear", "exclude": INTEGER_DTYPES}
for mode in "nearest", "linear":
    add_case("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], mode=mode, until=9)
    add_case("Resize", IMAGE, scales=[1.0, 1.0, 1.6, 0.7], mode=mode, until=10)
TRANSFORMS = "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
for mode in "nearest", "linear", "cubic":
    for transform in TRANSFORMS:
        options = {"mode": mode, "coordinate_transformation_mode": transform, "since": 11}
        options["exclude"] = () if mode == "nearest" else INTEGER_DTYPES
        add_case("Resize", IMAGE, NO_FLOATS, floats(1, 1, 1.75, 0.75), **options)
        add_case("Resize", IMAGE, NO_FLOATS, NO_FLOATS, ints(2, 4, 1, 16), **options)
for nearest_mode in "round_prefer_ceil", "floor", "ceil":
    add_case("Resize", IMAGE, NO_FLOATS, floats(1, 1, 2, 0.5), nearest_mode=nearest_mode)
add_case("Resize", IMAGE, scales=[1.0, 1.0, 1.0, 0.7], since=13, **LINEAR)
add_case("Resize", IMAGE, sizes=[2, 4, 3, 4], antialias=1, **LINEAR)
CUBIC = LINEAR | {"mode": "cubic"}
add_case("Resize", IMAGE, sizes=[2, 4, 8, 7], exclude_outside=1, since=13, **CUBIC)
add_case("Resize", IMAGE, sizes=[4, 4], axes=[2, 3], keep_aspect_ratio_policy="not_larger")
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
ROI = floats(0, 0, 0.2, 0.1, 1, 1, 0.9, 1.3)
add_case("Resize", IMAGE, ROI, NO_FLOATS, ints(2, 4, 3, 5), **LINEAR, **CROP)

# Signals
SIGNAL = IMAGE.reshape(2, -1, 2)[:, :12]
add_case("DFT", SIGNAL, axis=1)
add_case("DFT", SIGNAL, dft_length=8, axis=1, inverse=1)
add_case("DFT", SIGNAL[..., :1], dft_length=16, axis=1, onesided=1)
add_case("STFT", SIGNAL[..., :1], frame_step=3, window=ROW)
add_case("STFT", SIGNAL[..., :1], frame_step=2, frame_length=5, onesided=0)
add_case("HannWindow HammingWindow BlackmanWindow", np.int64(9))
add_case("HannWindow HammingWindow BlackmanWindow", np.int64(9), periodic=0)
add_case("MelWeightMatrix", *ints(10, 64, 16000), *floats(20, 7600))
for align_corners in 0, 1:
    add_case("AffineGrid", X[:, :2, :3], ints(2, 1, 3, 4), align_corners=align_corners)

# Convolution and pooling
FILTERS, BIAS = rng.standard_normal((6, 4, 3, 2)).astype(np.float32), floats(1, -2, 3, 0, 5, 7)
WINDOWS = [{"strides": [2, 3], "auto_pad": name} for name in ("SAME_UPPER", "SAME_LOWER", "VALID")]
WINDOWS += [{}, {"strides": [1, 2], "pads": [2, 0, 1, 1], "dilations": [2, 3]}]
for window in WINDOWS:
    add_case("Conv", IMAGE, FILTERS, BIAS, **window)
    add_case("MaxPool", IMAGE, kernel_shape=[3, 3], **window)
    add_case("AveragePool LpPool", IMAGE, kernel_shape=[3, 3], **window)
    add_case("ConvTranspose", IMAGE, FILTERS.reshape(4, 3, 3, 4), BIAS, group=2, **window)
add_case("Conv", IMAGE, FILTERS[:, :2], group=2, kernel_shape=[3, 2])
add_case("Conv", X, FILTERS[:, :1, :, 0], group=3, pads=[2, 0])
add_case("ConvTranspose", IMAGE, FILTERS[:4], strides=[2, 3], output_padding=[1, 2])
add_case("ConvTranspose", IMAGE, FILTERS[:4], strides=[2, 2], output_shape=[10, 19])
for include in 0, 1:
    CEIL = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 0, 1], "ceil_mode": 1}
    add_case("AveragePool", IMAGE, count_include_pad=include, **CEIL)
    add_case("MaxPool", IMAGE, storage_order=include, output_count=2, **CEIL)
add_case("LpPool", IMAGE, kernel_shape=[2, 2], p=3)
add_case("GlobalAveragePool GlobalMaxPool GlobalLpPool", IMAGE)
add_case("MaxUnpool", X, np.arange(24).reshape(X.shape) * 2 + 1, kernel_shape=[2], strides=[2])
QUANTIZED = [rng.integers(0, 256, x.shape).astype(np.uint8) for x in (IMAGE, FILTERS)]
add_case("ConvInteger", *QUANTIZED, np.uint8(7), np.uint8(130), pads=[1, 0, 1, 1])
add_case(
    "QLinearConv",
    *(QUANTIZED[0], np.float32(0.02), np.uint8(120)),
    *(QUANTIZED[1], np.abs(BIAS) / 300 + 0.01, np.uint8(128)),
    *(np.float32(0.3), np.uint8(100), np.int32(BIAS * 500)),
    strides=[2, 1],
)
add_case("Col2Im", IMAGE[:, :, 0], ints(4, 4), ints(2, 2), strides=[2, 1], pads=[0, 1, 0, 1])
GRID = rng.uniform(-2.5, 2.5, (2, 3, 6, 2)).astype(np.float32)
for padding_mode in "zeros", "border", "reflection":
    SAMPLING = {"padding_mode": padding_mode, "exclude": INTEGER_DTYPES + ("double", *HALF)}
    add_case("GridSample", IMAGE, GRID, mode="bilinear", align_corners=1, until=19, **SAMPLING)
    for mode in "linear", "nearest", "cubic":
        add_case("GridSample", IMAGE, GRID, mode=mode, since=20, **SAMPLING)
REGIONS = floats(0, 0, 9, 4, 2.5, 1, 3, 1.2, -4, 2, 14, 9).reshape(3, 4), ints(1, 0, 1)
add_case("RoiAlign", IMAGE, *REGIONS, output_height=2, output_width=3, spatial_scale=0.9)
add_case("RoiAlign", IMAGE, *REGIONS, output_width=2, mode="max", sampling_ratio=2)

# Strings
add_case("StringConcat", WORDS, WORDS[:1])
add_case("RegexFullMatch", WORDS, pattern=r".*\w")
add_case("StringSplit", WORDS, output_count=2)
add_case("StringSplit", WORDS[::2], delimiter=" ", maxsplit=1, output_count=2)

# Control flow
BRANCHES = {
    "then_branch": parser.parse_graph("a () => (float[2] y) <float[2] c = {1, 2}> { y = Neg(c) }"),
    "else_branch": parser.parse_graph("b () => (float[2] z) <float[2] d = {3, 4}> { z = Exp(d) }"),
}
for condition in np.True_, np.False_:
    add_case("If", condition, **BRANCHES)
BODY = parser.parse_graph("""
    body (float[3] state, float[3] item) => (float[3] total, float[3] output) {
        total = Add(state, item)
        output = Mul(total, item)
    }""")
SCAN = {"body": BODY, "num_scan_inputs": 1, "output_count": 2, "since": 9}
SCAN["exclude"] = ("double", *HALF, *INTEGER_DTYPES)  # the body declares float32
add_case("Scan", ROW[:3], IMAGE.reshape(-1, 4)[:20, :3], scan_output_directions=[1], **SCAN)
AXES = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [1]}
add_case("Scan", ROW[:3], MATRIX, **AXES, **SCAN)
