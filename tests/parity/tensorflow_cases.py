"""TensorFlow functions to compare with their imported graphs, each followed by its inputs."""

import numpy as np

from tests.support import import_peer

tf = import_peer("tensorflow")
raw = tf.raw_ops
rng = np.random.default_rng(0)
X, Y = rng.uniform(0.1, 0.9, (2, 4, 6)).astype(np.float32)
I, J = np.int32([[7, -7, 0], [-8, 9, 40]]), np.int32([[2, 2, 3], [-3, 33, 5]])  # noqa: E741
IMAGE = rng.random((2, 8, 6, 3), np.float32)
SQUARE = IMAGE[:, 1, :3] + 2 * np.eye(3, dtype=np.float32)
UINT8_IMAGE = (IMAGE * 255).astype(np.uint8)
IDS, ROWS = np.int32([0, 0, 2, 2]), np.int32([[1], [3], [1]])
BOXES = np.float32([[0, 0, 0.5, 0.6], [0.1, 0, 0.5, 0.6], [0.4, 0.4, 0.9, 0.8], [0, 0.5, 0.3, 0.9]])
WORDS = np.array([b" To be,or", b"", "É,,ß x".encode()], object)

UNARY = (
    "Abs Neg Sign Square Floor Ceil Rint Round Sqrt Rsqrt Exp Expm1 Log Log1p Erf Sin Cos Tan Asin "
    "Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNan IsInf IsFinite ZerosLike OnesLike Reciprocal"
)
BINARY = "Add AddV2 Sub Mul Div FloorDiv FloorMod Mod TruncateMod Maximum Minimum SquaredDifference"
BINARY += " Less LessEqual Greater GreaterEqual Equal NotEqual"
METHODS = "bilinear nearest bicubic area gaussian lanczos3 lanczos5 mitchellcubic"


def bind_raw_op(name, *keywords, **attributes):
    """Return the raw op as a function of the arrays that it takes under keywords."""
    return lambda *arrays: getattr(raw, name)(
        **dict(zip(keywords, arrays, strict=True)), **attributes
    )


def make_raw_cases(names, keywords, *arrays, **attributes):
    return [(bind_raw_op(name, *keywords.split(), **attributes), *arrays) for name in names.split()]


FILTERS = rng.standard_normal((3, 2, 3, 3)).astype(np.float32)
EXPLICIT_PADS = [[0, 0], [2, 1], [0, 1], [0, 0]]


def apply_windows(x, weights, padding):
    """Apply every convolution and pooling to the images `x`, and to the same as one volume."""
    size, steps, volume, kernel = [1, 3, 2, 1], [1, 2, 2, 1], x[None], weights[None]
    planes, volumes = (
        tf.nn.conv2d(x, weights, 2, padding),
        tf.nn.conv3d(volume, kernel, [1, *steps], padding),
    )
    return [
        tf.nn.conv2d(x, weights, 1, padding, dilations=2),
        tf.nn.conv2d_transpose(planes, weights, tf.shape(x), 2, padding),
        tf.nn.conv3d_transpose(volumes, kernel, tf.shape(volume), [1, *steps], padding),
        tf.nn.depthwise_conv2d(x, weights, steps, padding),
        tf.nn.dilation2d(x, weights[..., 0], steps, padding, "NHWC", [1, 1, 2, 1]),
        [pool(x, size, steps, padding) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)],
        [pool(volume, 2, 3, padding) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
        raw.MaxPoolV2(input=x, ksize=size, strides=steps, padding=padding),
        tf.nn.max_pool_with_argmax(
            x, size, steps, padding, include_batch_in_index=padding == "SAME"
        ),
    ]


CONVOLUTION_CASES = [
    (lambda x: apply_windows(x, FILTERS, "SAME"), IMAGE),
    (lambda x: apply_windows(x, FILTERS, "VALID"), IMAGE),
    (lambda x, weights: tf.nn.conv2d(x, weights, [2, 1], EXPLICIT_PADS), IMAGE, FILTERS),
    (
        lambda x: [
            tf.nn.max_pool2d(-x, 3, 2, EXPLICIT_PADS),
            tf.nn.conv1d(x[0], FILTERS[0], 2, "SAME"),
        ],
        IMAGE,
    ),
]


def make_batch_norm_case(name, image, **attributes):
    def normalize(x, *parameters):
        keywords = "x", "scale", "offset", "mean", "variance"
        return bind_raw_op(name, *keywords, **attributes)(x, *parameters)[:3]

    return normalize, image, *X[:, :3]


def make_weights(*shapes):
    return [rng.uniform(-1, 1, shape).astype(np.float32) for shape in shapes]


LSTM_INPUTS = "x cs_prev h_prev w wci wcf wco b"
LSTM_ARRAYS = make_weights((4, 2), (4, 2), (8, 8), 2, 2, 2, 8)
LSTM_OPTIONS = {"use_peephole": True, "cell_clip": 0.4, "forget_bias": 0.5}

# At least one use of every mapped node type.
NODE_CASES = [
    *CONVOLUTION_CASES,
    *make_raw_cases(UNARY, "x", X * 4 - 2),
    *make_raw_cases("Lgamma Digamma", "x", X * 4 - 2),
    *make_raw_cases("Igamma Igammac Polygamma", "a x", np.ceil(X * 4), Y * 3),
    *make_raw_cases("Zeta", "x q", X + 1, Y),
    *make_raw_cases("Betainc", "a b x", X * 3, X[::-1], Y),
    *make_raw_cases("TruncateDiv", "x y", I, J),
    *make_raw_cases("TruncateDiv", "x y", X, Y - 0.5),
    *make_raw_cases("Cholesky MatrixSquareRoot", "input", SQUARE @ SQUARE.mT),
    *make_raw_cases("MatrixDeterminant LogMatrixDeterminant Lu Qr", "input", SQUARE[:, ::-1]),
    *make_raw_cases("MatrixInverse", "input", SQUARE, adjoint=True),
    *make_raw_cases(
        "MatrixSolve MatrixTriangularSolve", "matrix rhs", SQUARE, IMAGE[:, 0, :3], adjoint=True
    ),
    *make_raw_cases("MatrixSolveLs", "matrix rhs", X, Y, l2_regularizer=0.5),
    (lambda x: [tf.abs(factor) for factor in tf.linalg.svd(x)], X),
    (lambda x: tf.linalg.svd(x, compute_uv=False), X),
    (lambda x, y: [tf.einsum("ik,jk->ij", x, y), tf.einsum("...i,...i->...", x, y)], X, Y),
    (lambda x: [tf.linalg.diag(x), tf.linalg.diag(x[0], num_rows=8, padding_value=2)], X),
    (lambda x: [tf.linalg.set_diag(x, -tf.linalg.diag_part(x)), tf.linalg.band_part(x, 1, -1)], X),
    (lambda x: [raw.Diag(diagonal=x[:1]), raw.DiagPart(input=x[:, :4])], X),
    *make_raw_cases("Cross", "a b", I, J),
    *make_raw_cases("NthElement", "input", X, n=1, reverse=True),
    *make_raw_cases("Roll", "input", X, shift=[1, -8], axis=[0, 1]),
    *make_raw_cases("ListDiff", "x y", J.ravel(), IDS),
    *make_raw_cases("InvertPermutation", "x", np.int32([2, 0, 3, 1])),
    *make_raw_cases("LinSpace", "start stop", np.float32(1), np.float32(-2), num=7),
    *make_raw_cases("Bitcast", "input", X, type=tf.uint8),
    *make_raw_cases("SpaceToBatch", "input", IMAGE, paddings=[[1, 1], [0, 2]], block_size=2),
    *make_raw_cases(
        "BatchToSpace", "input", X.reshape(4, 2, 3, 1), crops=I[:, :2] % 2, block_size=2
    ),
    *make_raw_cases("FakeQuantWithMinMaxArgs", "inputs", X, min=0.2, max=0.7, num_bits=3),
    *make_raw_cases("FakeQuantWithMinMaxVars", "inputs", X - 0.5, min=-0.2, max=0.3),
    *make_raw_cases(
        "FakeQuantWithMinMaxVarsPerChannel",
        "inputs min max",
        X - 0.5,
        -Y[0],
        Y[1],
        narrow_range=True,
    ),
    *make_raw_cases(BINARY, "x y", I, J),
    *make_raw_cases(f"{BINARY} RealDiv DivNoNan Pow Atan2", "x y", X, Y - 0.5),
    *make_raw_cases("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", "x y", I, J),
    *make_raw_cases("LogicalAnd LogicalOr", "x y", I > 0, J > 2),
    *make_raw_cases("Relu Relu6 Elu Selu Softplus Softsign LeakyRelu", "features", X * 20 - 9),
    *make_raw_cases("Softmax LogSoftmax", "logits", X),
    *make_raw_cases("L2Loss", "t", X),
    *make_raw_cases("LRN", "input", IMAGE, depth_radius=1, bias=2, alpha=0.5, beta=0.75),
    make_batch_norm_case("FusedBatchNorm", IMAGE),
    make_batch_norm_case("FusedBatchNormV2", IMAGE, exponential_avg_factor=0.1),
    make_batch_norm_case("FusedBatchNormV3", IMAGE.swapaxes(1, 3), data_format="NCHW"),
    make_batch_norm_case("FusedBatchNormV3", IMAGE, is_training=False, epsilon=0.1),
    *make_raw_cases("SoftmaxCrossEntropyWithLogits", "features labels", X, Y),
    *make_raw_cases("SparseSoftmaxCrossEntropyWithLogits", "features labels", X, IDS),
    *make_raw_cases(
        "GRUBlockCell", "x h_prev w_ru w_c b_ru b_c", X, *make_weights((4, 2), (8, 4), (8, 2), 4, 2)
    ),
    *make_raw_cases("LSTMBlockCell", LSTM_INPUTS, X, *LSTM_ARRAYS, cell_clip=-1),
    *make_raw_cases("LSTMBlockCell", LSTM_INPUTS, X, *LSTM_ARRAYS, **LSTM_OPTIONS),
    *make_raw_cases(
        "BlockLSTM", LSTM_INPUTS, np.stack([X, Y]), *LSTM_ARRAYS, seq_len_max=2, **LSTM_OPTIONS
    ),
    *make_raw_cases("Sum Prod Max Min Mean", "input axis", I, np.int32([1])),
    *make_raw_cases("Sum Mean EuclideanNorm", "input", X, axis=[0], keep_dims=True),
    *make_raw_cases("All Any", "input", I > 0, axis=[1]),
    *make_raw_cases("ArgMax ArgMin", "input dimension", X, np.int32(1)),
    *make_raw_cases("Cumsum Cumprod", "x", X, axis=1, reverse=True, exclusive=True),
    *make_raw_cases("Identity Snapshot Shape Size Rank", "input", X),
    *make_raw_cases(
        "SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd", "data segment_ids", X, IDS
    ),
    *make_raw_cases(
        "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd",
        "data segment_ids",
        *(X, IDS - 1),
        num_segments=3,
    ),
    *make_raw_cases(
        "TensorScatterAdd TensorScatterSub TensorScatterUpdate",
        "tensor indices updates",
        X,
        ROWS,
        Y[:3],
    ),
    *make_raw_cases("Unique UniqueWithCounts", "x", J.ravel()),
    *make_raw_cases("BatchMatMul BatchMatMulV2", "x y", X[None], Y[None], adj_y=True),
    *make_raw_cases(
        "ResizeBilinear ResizeBicubic ResizeNearestNeighbor ResizeArea",
        "images",
        IMAGE.astype(float),
        size=[5, 9],
        align_corners=True,
    ),
    *make_raw_cases("RGBToHSV HSVToRGB", "images", IMAGE),
    *make_raw_cases("StringLower StringUpper StringStrip StringLength", "input", WORDS),
    (
        lambda x, y: [
            tf.sigmoid(x),
            tf.add_n([x, y, x]),
            tf.nn.bias_add(x, y[0]),
            tf.identity_n([x, y]),
        ],
        X,
        Y,
    ),
    (lambda i: [tf.bitwise.invert(i), ~(i > 0), tf.cast(i, tf.uint8), tf.where(i > 0)], I),
    (lambda x, y: [tf.where(x > y, x, y), raw.Select(condition=x[:, 0] > 0.5, x=x, y=y)], X, Y),
    (
        lambda x: [
            raw.ClipByValue(t=x, clip_value_min=0.3, clip_value_max=0.6),
            x @ tf.transpose(x),
        ],
        X,
    ),
    (
        lambda x: [
            tf.range(tf.shape(x)[1]),
            tf.fill(tf.shape(x), 2),
            tf.broadcast_to(x, [2, 4, 6]),
        ],
        X,
    ),
    (
        lambda x: [
            x[1:, None, ::-2],
            tf.slice(x, [1, 2], [-1, 3]),
            tf.squeeze(tf.expand_dims(x, 1)),
        ],
        X,
    ),
    (
        lambda x: [
            tf.reverse(x, [0]),
            tf.tile(x, [2, 1]),
            tf.concat([x, x], 1),
            tf.stack([x, x], 1),
        ],
        X,
    ),
    (
        lambda x: [
            tf.unstack(x, 4),
            tf.split(x, 2, 1),
            tf.split(x, [1, -1], 1),
            tf.reshape(x, [-1, 3]),
        ],
        X,
    ),
    (
        lambda x: [
            tf.pad(x, [[1, 0], [2, 1]], *options) for options in ([], ["CONSTANT", 7], ["REFLECT"])
        ],
        X,
    ),
    (
        lambda x: tf.batch_to_space(
            tf.space_to_batch(x, [2, 2], [[0, 2], [0, 0]]), [2, 1], [[1, 0], [0, 0]]
        ),
        IMAGE,
    ),
    (lambda x: [y := tf.nn.space_to_depth(x, 2), tf.nn.depth_to_space(y + 1, 2)], IMAGE),
    (
        lambda x, r: [tf.gather(x, r, axis=1), tf.gather_nd(x, r), tf.scatter_nd(r, x[:3], [5, 6])],
        X,
        ROWS,
    ),
    (lambda x, i: [tf.reverse_sequence(x, i, 1, 0), tf.dynamic_partition(x, i, 3)], X, IDS),
    (
        lambda x, i: [tf.math.in_top_k(i, x, 2), tf.one_hot(i - 1, 3, 5, 2), tf.math.top_k(x, 2)],
        X,
        IDS,
    ),
    (lambda x: tf.dynamic_stitch([[0, 2, 4, 6], [1, 3, 5, 0]], [x, -x]), X),
    (lambda i: [tf.math.bincount(i), raw.Bincount(arr=i, size=2, weights=[0.5] * 4)], IDS),
    (
        lambda i: raw.SparseToDense(
            sparse_indices=i[1:3], output_shape=[4], sparse_values=5, default_value=1
        ),
        IDS,
    ),
    (lambda x: tf.histogram_fixed_width(x, [0.2, 0.8], 4), X),
    (
        lambda x: [
            tf.image.rgb_to_yuv(x),
            tf.image.rgb_to_grayscale(x),
            tf.image.adjust_hue(x, 0.2),
        ],
        IMAGE,
    ),
    (lambda x: [tf.image.adjust_saturation(x, 1.5), tf.image.adjust_contrast(x, 2)], IMAGE),
    (lambda x: [tf.image.per_image_standardization(x), tf.image.central_crop(x, 0.5)], UINT8_IMAGE),
    (lambda x, b: tf.image.crop_and_resize(x, b, [0, 1, 1, 0], [3, 4]), UINT8_IMAGE, BOXES),
    (
        lambda x, b: tf.image.draw_bounding_boxes(x, tf.reshape(b, [2, 2, 4]), [[1.0, 0, 0]]),
        IMAGE,
        BOXES,
    ),
    (lambda x, b: raw.DrawBoundingBoxes(images=x, boxes=tf.reshape(b, [2, 2, 4])), IMAGE, BOXES),
    (lambda x: tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 1, 1], [1] * 4, "SAME"), IMAGE),
    (lambda b, s: tf.image.non_max_suppression(b, s[:, 0], 3, 0.5, 0.15), BOXES, X),
    (
        lambda b, s: raw.NonMaxSuppressionV2(
            boxes=b, scores=s[:, 0], max_output_size=3, iou_threshold=0.5
        ),
        BOXES,
        X,
    ),
    (lambda x: tf.image.non_max_suppression_overlaps(x[:, :4], x[:, 5], 3), X),
    *[
        (
            lambda x, m=method, a=antialias: tf.image.resize(x[0], [5, 4], m, antialias=a),
            UINT8_IMAGE,
        )
        for method in METHODS.split()
        for antialias in (False, True)
    ],
    *make_raw_cases("StringSplitV2", "input", WORDS, sep=","),
    *make_raw_cases("StringSplitV2", "input", WORDS, sep="", maxsplit=1),
    *make_raw_cases("StringSplit", "input", WORDS, delimiter=", "),
    (
        lambda s: [
            (r := tf.strings.split(s)).values,
            r.row_splits,
            r.to_tensor(),
            r.with_row_splits_dtype(tf.int32).to_tensor(b"?", shape=[None, 1]),
        ],
        WORDS,
    ),
    (lambda s: [tf.strings.join([s, s], "-"), s + s, tf.strings.substr(s, 0, 2)], WORDS),
    (lambda s: [tf.strings.regex_replace(s, p, "_") for p in ("[,o]", tf.identity(" +"))], WORDS),
    (lambda s: [tf.strings.regex_full_match(s, p) for p in (".*x", tf.identity(""))], WORDS),
    (lambda s: tf.strings.ngrams(s, 2, pad_values=("<", ">")), WORDS),
    (lambda s: tf.strings.to_hash_bucket_fast(s, 7), WORDS),
    *make_raw_cases("Bucketize", "input", X, boundaries=[0.3, 0.6]),
    (lambda s: tf.strings.to_number(s), np.array([b"1.5", b"-2"], object)),
]

SIGNED = X * 8 - 4
EMPTY = np.empty((0, 3, 4), np.float32)
DIVIDENDS, DIVISORS = np.float32([1, 2, 0.5, -1, 0.3]), np.float32([0.1])
RANGES = (0, 1, 0.01), (0.3, 0.9, 0.1), (0.1, 4.1, 0.1), (5, -1, -1.5), (2, 2, 1)

# Graphs made by TensorFlow's Python operators and composite functions.
PYTHON_CASES = [
    *[
        (lambda x, y: [x // y, x % y, x / y, -x, abs(x), x**2], *pair)
        for pair in [(DIVIDENDS, DIVISORS), (DIVIDENDS.astype(float), np.array([0.1])), (I, J)]
    ],
    (lambda x, y: [x == 0, x != 7, x == y, x != y[:, :1], x == y[:, :2], x != y[:, :2]], I, J),
    (lambda s: [s == b"", s != s[0]], WORDS),
    (lambda x, y: [(x > 0) & (y > 2), (x > 0) | (y > 2), (x > 0) ^ (y > 2), x & y, ~x], I, J),
    (lambda x: [x[..., -1], x[-1, ::-1], x[:, None, 1:-1], x[x > 0.5], x[5:]], X),
    *[(lambda x: tf.range(x[0], x[1], x[2]), np.float32(bounds)) for bounds in RANGES],
    (lambda x: [tf.range(x[0], x[1], -3), tf.range(0.0, 1.0, 0.01)], np.int32([9, -2])),
    (lambda x: tf.linspace(x[0], x[1], 5), X),
    (lambda x: tf.nn.silu(x * 3) + 1, SIGNED),
    (lambda x: [y := x * 3, tf.nn.silu(y)], SIGNED),
    (
        lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.crelu(x), tf.math.log_sigmoid(x)],
        SIGNED,
    ),
    (lambda x: [tf.nn.softmax(x, 0), tf.nn.log_softmax(x, 1), tf.nn.l2_normalize(x, 1)], IMAGE),
    (lambda x: [tf.nn.moments(x, [0, 1]), tf.math.reduce_std(x, 1), tf.reduce_logsumexp(x)], IMAGE),
    (lambda x: tf.nn.batch_normalization(x, *tf.nn.moments(x, [0]), 1.0, 2.0, 1e-3), X),
    (lambda x, y: tf.nn.sigmoid_cross_entropy_with_logits(x, y), X, SIGNED),
    (lambda x: [tf.norm(x), tf.norm(x, 1, 0), tf.clip_by_norm(x, 2), tf.math.count_nonzero(x)], X),
    (lambda x: [tf.reduce_mean(x, 1), tf.reduce_sum(x), tf.reduce_max(x, []), tf.argmax(x)], I),
    (
        lambda x: [tf.clip_by_value(x, -1, 2), tf.saturate_cast(x * 99, tf.uint8), tf.round(x)],
        SIGNED,
    ),
    (
        lambda x, y: [
            function(x, y)
            for function in (tf.math.xlogy, tf.math.xlog1py, tf.math.xdivy, tf.math.multiply_no_nan)
        ],
        np.float32([0, 0, 2, np.inf]),
        np.float32([0, -1, 3, 0]),
    ),
    (lambda x: [tf.reshape(x, [0, -1]), tf.reshape(x, [tf.shape(x)[0], -1, 2])], EMPTY),
    (lambda x: [tf.reduce_sum(x, 0), tf.reduce_max(x, 0), tf.concat([x, x], 1), x[:, 1]], EMPTY),
    (lambda x: [tf.sort(x), tf.argsort(x, 0, "DESCENDING"), tf.boolean_mask(x, x[:, 0] > 0.5)], X),
    (lambda x, i: [tf.repeat(x, i, 0), tf.repeat(x, 2, 1), tf.sequence_mask(i)], X, IDS),
    (lambda x, i: [tf.gather(x, i, batch_dims=1), tf.nn.embedding_lookup(x, i)], X, IDS[:, None]),
    (lambda x, i: tf.math.unsorted_segment_mean(x, i, 4), X, IDS),
    (lambda x: [tf.meshgrid(x[0], x[:, 0]), tf.tensordot(x, x, [[0], [0]]), tf.zeros_like(x)], X),
    (lambda x: [tf.linalg.matvec(x, x[0]), tf.linalg.matrix_transpose(x), x @ x[:3, :, None]], X),
    (lambda x: [tf.broadcast_dynamic_shape(tf.shape(x), [3, 1, 1]), tf.ones(tf.shape(x))], X),
    (lambda x: [tf.ensure_shape(x, [4, None]), tf.debugging.check_numerics(x, "bad")], X),
    (lambda x: [raw.PreventGradient(input=x), raw.PlaceholderWithDefault(input=x, shape=None)], X),
    (
        lambda x: [tf.image.flip_left_right(x), tf.image.transpose(x), tf.image.total_variation(x)],
        IMAGE,
    ),
    (lambda x: [tf.image.convert_image_dtype(x, tf.uint8), tf.image.image_gradients(x)], IMAGE),
    (lambda x: [tf.image.resize_with_crop_or_pad(x, 4, 9), tf.image.adjust_gamma(x, 2)], IMAGE),
    (
        lambda x: [tf.image.convert_image_dtype(x, tf.float32), tf.image.psnr(x, x // 2, 255)],
        UINT8_IMAGE,
    ),
]
