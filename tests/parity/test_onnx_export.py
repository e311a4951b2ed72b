"""Exported models give the results of NumPy, Pillow and the ops, in ONNX Runtime and reloaded."""

import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx.helper import make_node, tensor_dtype_to_np_dtype
from PIL import Image
from scipy import special

import opsrt
import opsrt.onnx
from benchmarks.kernels.corpus import KERNELS
from opsrt import Spec, ops
from opsrt.core.dtypes import TEXT
from opsrt.onnx.export.mapping_table import has_export_rule
from opsrt.onnx.export.transcendental import TRANSCENDENTAL_FORMULAS
from opsrt.onnx.tensors import get_dtype
from opsrt.testing.call_under_test import list_outputs
from opsrt.testing.export import compare_exported_call, draw_bounded_calls, run_with_importer
from tests.support import import_peer, list_builtin_ops

onnxruntime = import_peer("onnxruntime")

KERNEL_NAMES = """softmax layer_norm gelu cross_entropy rotary_halves adam_step black_scholes
    pairwise_3d kmeans_assign box_iou jacobi_2d jacobi_interior laplacian_roll laplacian_pad
    slope_gradient average_cumsum average_window ndvi_masked color_matmul mandelbrot_real interp
    fake_quantize leaky_float16 nan_zscore""".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def use_interpreter():
    with opsrt.config(engine="numpy", threads=1), np.errstate(all="ignore"):
        yield


def widen_bfloat16_interface(model):
    """Return a copy of `model` with float32 for the bfloat16 that ONNX Runtime cannot exchange."""
    model = onnx.load_from_string(model.SerializeToString())
    graph, types = model.graph, onnx.TensorProto
    for is_input, infos in (True, graph.input), (False, graph.output):
        for info in infos:
            if info.type.tensor_type.elem_type == types.BFLOAT16:
                inner, outer = info.name, f"{info.name}_float32"
                info.name, info.type.tensor_type.elem_type = outer, types.FLOAT
                if is_input:
                    graph.node.insert(0, make_node("Cast", [outer], [inner], to=types.BFLOAT16))
                else:
                    graph.node.append(make_node("Cast", [inner], [outer], to=types.FLOAT))
    return model


def run_with_onnxruntime(model, arrays):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    widened = widen_bfloat16_interface(model)
    session = onnxruntime.InferenceSession(widened.SerializeToString(), options)
    feeds = {
        info.name: np.array(x, tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type), order="C")
        for info, x in zip(widened.graph.input, arrays, strict=True)
    }
    dtypes = (get_dtype(info.type.tensor_type.elem_type) for info in model.graph.output)
    return list(map(np.astype, session.run(None, feeds), dtypes))


def assert_exports(function, *arrays, specs=None, rtol=0, atol=0):
    """Require both runtimes to give what `function` gives on `arrays`, and return the model."""
    model = opsrt.onnx.export_graph(opsrt.trace(function, *(specs or arrays)))
    onnx.checker.check_model(model, full_check=True)
    expected = list(map(np.asarray, list_outputs(function(*arrays))))
    for run_model in run_with_onnxruntime, run_with_importer:
        for index, pair in enumerate(zip(run_model(model, arrays), expected, strict=True)):
            message = f"output {index} in {run_model.__name__}"
            if pair[1].dtype.kind == "f":
                np.testing.assert_allclose(*pair, rtol, atol, err_msg=message, strict=True)
            else:
                np.testing.assert_array_equal(*pair, message, strict=True)
    return model


def hide_sizes(*arrays):
    return [Spec([None] * x.ndim, x.dtype) for x in arrays]


@pytest.mark.parametrize("name", KERNEL_NAMES)
def test_user_kernel(name):
    arrays = KERNELS[name].build_inputs(small=True)
    tolerance = {2: 2e-3, 4: 1e-5, 8: 1e-12}[arrays[0].itemsize]
    assert_exports(KERNELS[name].function, *arrays, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", [x for x in list_builtin_ops() if has_export_rule(opsrt.get(x))])
def test_builtin_op(name, request):
    """Compare drawn calls until one with non-empty results exports, or 30 with --deep."""
    remaining_count = 30 if request.config.getoption("--deep") else 1
    runners, is_exported = [run_with_onnxruntime, run_with_importer], False
    for call in draw_bounded_calls(opsrt.get(name), remaining_count + 12):
        # With unknown sizes if the kernel allows them, except in every second call.
        choices = (True, False) if remaining_count % 2 else (False,)
        if any(compare_exported_call(call, runners, is_dynamic=choice) for choice in choices):
            is_exported, remaining_count = True, remaining_count - bool(call.results[0].size)
        if not remaining_count:
            break
    if not is_exported:
        pytest.skip("no drawn call can be exported")


def assign_slices(x):
    y = x.copy()
    y[1:-1, ::2] = x[:-2, ::2] * 2
    y[0] = 7
    return y


def scatter_rows(x):
    rows = np.array([0, 2, 2, 1])
    assigned, total, largest = x.copy(), x.copy(), x.copy()
    assigned[rows] = x[rows[::-1]]
    np.add.at(total, rows, x[rows[::-1]])
    np.maximum.at(largest, (rows, rows), x[rows, 0])
    return assigned, total, largest


ARRAY_FUNCTIONS = {
    "views": lambda x: (x[::-1, 1::2], x[-1], x.T[None], x[:, -2::-2], x[1:1], x.reshape(-1)),
    "broadcast": lambda x: np.broadcast_to(x[:, None], (x.shape[0], 3, x.shape[1])),
    "windows": lambda x: sliding_window_view(x, (2, 3))[::2],
    "diagonal": lambda x: np.diagonal(x, 1),
    "pads": lambda x: [
        np.pad(x, ((1, 9), (7, 2)), mode)
        for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
    ],
    "assignment": assign_slices,
    "gather": lambda x: (x[[0, -1], [2, 1]], x[:, [[1, 0]]]),
    "scatter": scatter_rows,
    "reductions": lambda x: (
        x.sum(0),
        x.max(1),
        x.min(),
        x.prod(0),
        x.argmax(1),
        x.any(0),
        x.all(1),
    ),
    "scans": lambda x: x.cumsum(1),
    "products": lambda x: x @ x.T,
    "sizes": lambda x: (x * (x.shape[0] // 3), x / (x.shape[1] / 4), np.arange(x.shape[0])),
}


@pytest.mark.parametrize("dtype", ["float32", "int16", "uint64"])
@pytest.mark.parametrize("name", ARRAY_FUNCTIONS)
def test_primitive(name, dtype):
    x = np.random.default_rng(0).integers(-9, 9, (4, 6)).astype(dtype)
    if dtype == "float32":
        x[2, 0] = np.nan
    specs = hide_sizes(x) if dtype == "float32" and name not in ("diagonal", "windows") else None
    assert_exports(ARRAY_FUNCTIONS[name], x, specs=specs, rtol=1e-6)


def test_running_products_and_extrema():
    x = np.float32([[1, -2, 3, 0.5, 5, np.nan, 2]])
    assert_exports(lambda x: (x.cumprod(1), np.maximum.accumulate(x, 1)), x)


BINARY_UFUNCS = """add subtract multiply maximum minimum floor_divide remainder fmod less not_equal
    logical_xor""".split()  # noqa: SIM905


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_integer_functions_are_exact(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, 63, 64, -1, -7]).astype(dtype)
    x = np.concatenate([values, np.array([limits.min, limits.max, limits.max // 3 * 2], dtype)])

    def apply_functions(x, y):
        names = [*BINARY_UFUNCS, "left_shift", "right_shift", "bitwise_xor"]
        results = [getattr(np, name)(x, y) for name in names]
        reducers = np.add, np.multiply, np.maximum, np.minimum, np.bitwise_xor
        results += [ufunc.reduce((x ^ y) | 1, 0, dtype) for ufunc in reducers]
        return [*results, np.sign(x), -x, abs(x), ~x, x // 3, x >> 2, x ** (y & 63)]

    assert_exports(apply_functions, x[:, None], x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_functions_keep_their_precision(dtype):
    magnitudes = [0, 1e-20, 1e-7, 0.01, 0.3, 0.5, 0.9, 1, 1.5, 1.99, 2.01, 3.3, 8, 30, 1e20, np.inf]
    x = np.array([*magnitudes, *np.negative(magnitudes), np.nan], dtype)
    names = [*TRANSCENDENTAL_FORMULAS, *BINARY_UFUNCS, "copysign", "sign", "trunc", "isfinite"]
    ufuncs = [getattr(np, name, None) or getattr(special, name) for name in names]
    limits = np.finfo(dtype)
    # Just below 2, erfc is the difference of 1 and erf, which loses 8 bits.
    assert_exports(
        lambda x, y: [ufunc(*(x, y)[: ufunc.nin]) for ufunc in ufuncs],
        *(x[:, None], x),
        rtol=500 * limits.eps,
        atol=limits.tiny,
    )


def test_gradient_exports():
    x = np.random.default_rng(0).normal(size=(3, 4))
    assert_exports(opsrt.grad(lambda x: np.tanh(x[1:] @ x.T).max(1).sum()), x, atol=1e-12)


@pytest.mark.parametrize("method", ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"])
def test_one_model_gives_pillow_pixels_at_every_size(method):
    def preprocess(image):
        return ops.pil_resize(image, (9, 14), method=method)

    model = opsrt.onnx.export_graph(opsrt.trace(preprocess, Spec((None, None, 3), "uint8")))
    for height, width in (31, 47), (80, 15), (5, 6), (9, 40), (1, 14):
        image = np.random.default_rng(height).integers(0, 256, (height, width, 3), "uint8")
        expected = Image.fromarray(image).resize((14, 9), Image.Resampling[method.upper()])
        np.testing.assert_array_equal(run_with_onnxruntime(model, [image])[0], expected)
    assert_exports(preprocess, image)


@pytest.mark.parametrize("shape", [(40, 67, 3), (53, 30, 3)])
def test_shorter_side_and_center_crop_with_unknown_sizes(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, "uint8")
    specs = [Spec((None, None, 3), "uint8")]
    assert_exports(lambda x: ops.center_crop(ops.pil_resize(x, 20), 15), image, specs=specs)


IMAGES = np.random.default_rng(0).normal(size=(2, 4, 7, 8)).astype(np.float32)
FILTERS = np.random.default_rng(1).normal(size=(3, 3, 4, 4)).astype(np.float32)
BOXES = np.float32([[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6], [0, 1, 2, 3]])
WORDS = np.array(["a,b", "", "c,,é,"], TEXT)
COUNTERPARTS = {
    "Softmax": (lambda x: ops.softmax(x, axis=1), IMAGES),
    "Conv": (lambda x: ops.conv_nd(x, FILTERS, strides=2, padding="same"), IMAGES),
    "ConvTranspose": (lambda x: ops.conv_transpose_nd(x, FILTERS, strides=2, pads=1), IMAGES),
    "MaxPool": (lambda x: ops.max_pool_nd(np.log(x), kernel_size=2, pads=1), IMAGES),
    "AveragePool": (lambda x: ops.avg_pool_nd(x, kernel_size=3, pads=1), IMAGES),
    "Resize": (lambda x: ops.image_resize(x, (9, 3)), IMAGES),
    "TopK": (lambda x: ops.top_k(np.sqrt(x), 6), IMAGES),
    "NonMaxSuppression": (lambda x: ops.non_max_suppression(x, x[:, 3], 3), BOXES),
    "StringSplit": (lambda x: ops.string_split(x, sep=","), WORDS),
    "StringConcat": (lambda x: ops.string_join(x, x, separator="-"), WORDS),
}


@pytest.mark.parametrize("op_type", COUNTERPARTS)
def test_op_exports_as_its_counterpart(op_type):
    function, x = COUNTERPARTS[op_type]
    has_fixed_sizes = op_type in ("ConvTranspose", "NonMaxSuppression")
    specs = [Spec((None, *x.shape[1:]), x.dtype)] if has_fixed_sizes else hide_sizes(x)
    model = assert_exports(function, x, specs=specs, rtol=1e-5, atol=1e-5)
    assert op_type in {node.op_type for node in model.graph.node}
